//! The programs of Hushmath: the command line `hushmath`, and the daemons.
//!
//! This library only lets them and the Python module share code. To embed Hushmath, use `hushmath-node`.

mod arguments;
mod commands;
mod daemon;
mod enclave;
mod files;
mod program;
mod terminal;
#[doc(hidden)]
pub mod work;

#[cfg(any(test, fuzzing))]
pub use commands::pool::fuzzing;

use hushmath_node::Error;

#[doc(hidden)]
pub use self::arguments::flag;
#[doc(hidden)]
pub use self::program::{daemon_main, main};

type Result<T, E = Error> = std::result::Result<T, E>;
