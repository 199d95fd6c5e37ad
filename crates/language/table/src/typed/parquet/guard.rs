//! Turns whatever goes wrong in the `parquet` crate into a message.

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

use hushmath_text::clipped;
use parquet::errors::{ParquetError, Result};

/// The crate's messages may quote a whole schema.
const SHOWN_CHARACTERS: usize = 120;

thread_local! {
    static IS_GUARDED: Cell<bool> = const { Cell::new(false) };
}

/// The cause and remedy for a file that is sound, but is not read.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct Refusal(String);

pub(super) fn refusal(message: impl Into<String>) -> ParquetError {
    ParquetError::External(Box::new(Refusal(message.into())))
}

pub(super) fn damage(what: &str) -> ParquetError {
    ParquetError::General(what.into())
}

/// Runs a decoder, and gives the cause and remedy if it fails or panics. Its state must not be used
/// after that.
///
/// The first call wraps the process's panic hook, so that these panics alone are not printed.
pub(super) fn guarded<T>(decode: impl FnOnce() -> Result<T>) -> Result<T, String> {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let print = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            if !IS_GUARDED.get() {
                print(panic);
            }
        }));
    });
    IS_GUARDED.set(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(decode));
    IS_GUARDED.set(false);
    outcome.unwrap_or_else(|_| Err(damage("it does not decode"))).map_err(|error| {
        let cause = match error {
            ParquetError::External(cause) if cause.is::<Refusal>() => return cause.to_string(),
            ParquetError::External(cause) => cause.to_string(),
            ParquetError::General(cause) | ParquetError::EOF(cause) => cause,
            other => other.to_string(),
        };
        let cause = clipped(&cause, SHOWN_CHARACTERS);
        format!("the Parquet file is damaged ({cause}); copy or save it again")
    })
}
