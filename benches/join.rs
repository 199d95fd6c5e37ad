//! The private join of two parties that share half their keys, with two helpers.
//!
//! Times are the process's CPU time, so they cover every thread, and other load hardly changes them.
//! Each step is timed alone, and then the whole join. An element is a key, or a position for the tokens.

// A benchmark that cannot run should stop.
#![allow(clippy::unwrap_used)]

mod clock;

use std::hint::black_box;
use std::ops::ControlFlow;

use criterion::{Criterion, SamplingMode, Throughput};
use hushmath_join::{Helper, Join, LastHelper, Ledger, Party, Result};

use self::clock::cpu_time;

const KEYS: u32 = 5_000;
const POSITIONS: u32 = 2 * KEYS;

fn main() {
    let criterion = &mut Criterion::default().sample_size(10).configure_from_args();
    run(&mut Timed(criterion));
    Timed(criterion).step("whole join", POSITIONS, || {
        run(&mut Untimed);
        Ok(())
    });
    criterion.final_summary();
}

fn go_on(_: usize) -> ControlFlow<()> {
    ControlFlow::Continue(())
}

fn run(steps: &mut impl Steps) {
    let join = Join::new([0; 32], POSITIONS);
    let (helper, last) = (Helper::new(&join, &[1; 32]), LastHelper::new(&join, &[2; 32]));
    let tokens = steps.step("first_tokens", POSITIONS, || helper.first_tokens(&mut go_on));
    let tokens =
        steps.step("keep_tokens", POSITIONS, || last.keep_tokens(tokens.clone(), &mut go_on));

    let mut ledger = Ledger::new(&join, Vec::new()).unwrap();
    for (index, first_key) in [(1, 0), (2, KEYS / 2)] {
        let party = Party::new(&join, &[index; 32], 2, KEYS).unwrap();
        let (near, far) = (party.grant(0), party.grant(1));
        let keys = (first_key..first_key + KEYS).map(u32::to_le_bytes);
        let name = |step| format!("party {index}/{step}");
        let list = steps.step(&name("blind"), KEYS, || party.blind(keys.clone(), &mut go_on));
        let list =
            steps.step(&name("forward"), KEYS, || helper.forward(&near, list.clone(), &mut go_on));
        let tags = steps.step(&name("tags"), KEYS, || last.tags(&far, list.clone(), &mut go_on));
        let assigned = ledger.assign(&tags).unwrap();
        let list = steps.step(&name("encrypt"), KEYS, || {
            last.encrypt(&far, &helper.base(), &tokens, &assigned, &mut go_on)
        });
        let list =
            steps.step(&name("reply"), KEYS, || helper.reply(&near, list.clone(), &mut go_on));
        black_box(steps.step(&name("positions"), KEYS, || party.positions(&list, &mut go_on)));
    }
}

/// A way to run the steps of a join.
trait Steps {
    fn step<T>(&mut self, name: &str, elements: u32, run: impl Fn() -> Result<T>) -> T;
}

struct Untimed;

impl Steps for Untimed {
    fn step<T>(&mut self, _: &str, _: u32, run: impl Fn() -> Result<T>) -> T {
        run().unwrap()
    }
}

struct Timed<'a>(&'a mut Criterion);

impl Steps for Timed<'_> {
    fn step<T>(&mut self, name: &str, elements: u32, run: impl Fn() -> Result<T>) -> T {
        let mut group = self.0.benchmark_group("join");
        group.sampling_mode(SamplingMode::Flat).throughput(Throughput::Elements(elements.into()));
        group.bench_function(name, |bencher| {
            bencher.iter_custom(|iterations| {
                let start = cpu_time();
                (0..iterations).for_each(|_| drop(black_box(run().unwrap())));
                cpu_time() - start
            });
        });
        group.finish();
        run().unwrap()
    }
}
