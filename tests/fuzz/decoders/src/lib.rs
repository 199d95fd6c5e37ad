//! What each of Hushmath's public decoders must do with any input.
//!
//! Each function gives a [`Target`](hushmath_mutation::Target), which this crate's tests and the
//! fuzzers in `tests/fuzz/fuzzers` both run. A private decoder has its target in its own crate's
//! `fuzzing` module.
//!
//! ```
//! hushmath_decoders::network().test(50);
//! ```

#![allow(clippy::unwrap_used, reason = "a panic is how a finding is reported")]

mod bfv;
mod job;
mod join;
mod mkbfv;
mod network;
mod packed;
mod pool;
mod records;
#[cfg(all(feature = "sgx", target_os = "linux", target_arch = "x86_64"))]
mod sgx;
#[cfg(feature = "she")]
mod she;
mod spdz;
mod table;
#[cfg(feature = "tfhe")]
mod tfhe;
mod twoparty;
mod workbook;

use rand::SeedableRng;
use rand::rngs::StdRng;

pub use crate::bfv::bfv;
pub use crate::job::job;
pub use crate::join::join;
pub use crate::mkbfv::mkbfv;
pub use crate::network::network;
pub use crate::packed::packed;
pub use crate::pool::pool;
pub use crate::records::records;
#[cfg(all(feature = "sgx", target_os = "linux", target_arch = "x86_64"))]
pub use crate::sgx::sgx;
#[cfg(feature = "she")]
pub use crate::she::she;
pub use crate::spdz::spdz;
pub use crate::table::table;
#[cfg(feature = "tfhe")]
pub use crate::tfhe::{tfhe, tfhe_keys};
pub use crate::twoparty::twoparty;
pub use crate::workbook::workbook;

const MIB: usize = 1 << 20;

/// Keys are the same on every run, so that a fuzzer's finding can be run again.
fn seeded() -> StdRng {
    StdRng::seed_from_u64(1)
}

/// Leaks a fixture, so that several checks can borrow it until the process ends.
fn leaked<T>(value: T) -> &'static T {
    Box::leak(Box::new(value))
}
