//! Bridges between async code, blocking code and rayon.

use rayon::prelude::*;
use tokio::runtime::Handle;

use crate::{Error, Result};

/// Runs `work` on a thread that may block.
pub async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    tokio::task::spawn_blocking(work)
        .await
        .map_err(|error| Error::temporary(format!("work was cut short: {error}")))?
}

/// Waits for `future` from inside [`blocking`].
pub fn wait<F: Future>(future: F) -> F::Output {
    Handle::current().block_on(future)
}

/// Maps `work` over `items` with a thread for each, from inside [`blocking`]. It is for work that
/// waits for peers, which would hold up rayon's threads.
pub fn parallel_map<T: Send, U: Send>(
    items: Vec<T>,
    work: impl Fn(T) -> Result<U> + Sync,
) -> Vec<Result<U>> {
    let runtime = Handle::current();
    let work = &|item| {
        let _inside = runtime.enter();
        work(item)
    };
    std::thread::scope(|scope| {
        let threads: Vec<_> =
            items.into_iter().map(|item| scope.spawn(move || work(item))).collect();
        threads
            .into_iter()
            .map(|thread| thread.join().unwrap_or_else(|_| Err(Error::bug("a thread failed"))))
            .collect()
    })
}

/// Makes `count` items in parallel, a batch at a time, and hands them to `take` in order. The next
/// batch is made while one is taken.
pub fn in_batches<T: Send>(
    count: u64,
    make: impl Fn(u64) -> Result<T> + Sync,
    mut take: impl FnMut(T) -> Result<()>,
) -> Result<()> {
    let step = 2 * rayon::current_num_threads();
    let mut made = Vec::new();
    for start in (0..count).step_by(step) {
        let (batch, mut next) = (start..count.min(start + step as u64), Ok(Vec::new()));
        rayon::in_place_scope(|scope| {
            scope.spawn(|_| next = batch.into_par_iter().map(&make).collect());
            made.into_iter().try_for_each(&mut take)
        })?;
        made = next?;
    }
    made.into_iter().try_for_each(take)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn batches_come_whole_and_in_order_and_stop_at_a_failure() {
        let run = |count, unmade, refused| {
            let fail_at =
                |index, bad| if index == bad { Err(Error::invalid(index)) } else { Ok(index) };
            let mut taken = Vec::new();
            let take = |index| fail_at(index, refused).map(|index| taken.push(index));
            let outcome = in_batches(count, |index| fail_at(index, unmade), take);
            assert!(taken.iter().copied().eq(0..taken.len() as u64));
            outcome.map(|()| taken.len() as u64).map_err(|error| error.to_string())
        };
        for count in [0, 1, 8, 1001] {
            assert_eq!(run(count, count, count), Ok(count));
        }
        assert_eq!(run(1001, 1000, 1001), Err("1000".into()));
        assert_eq!(run(1001, 1001, 1000), Err("1000".into()));
        assert_eq!(run(1001, 6, 1001), Err("6".into()));
    }
}
