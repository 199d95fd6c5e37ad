//! The programs of Hushmath: the command line `hushmath`, and the daemons.
//!
//! This library only lets them share code. To embed Hushmath, use `hushmath-node`.

mod arguments;
mod commands;
mod daemon;
mod enclave;
mod files;
mod progress;
mod render;
mod terminal;

#[cfg(any(test, fuzzing))]
pub use commands::pool::fuzzing;

use clap::Parser;
use hushmath_node::{Error, ErrorKind};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

/// An upload holds one while it lasts, so there are many more than one member's calls can take.
const BLOCKING_THREADS: usize = 4096;

type Result<T, E = Error> = std::result::Result<T, E>;

#[doc(hidden)]
pub fn main() -> ! {
    let arguments = arguments::Arguments::parse();
    exit_after(commands::dispatch(arguments.command))
}

#[doc(hidden)]
pub fn daemon_main(role: hushmath_net::Role) -> ! {
    exit_after(daemon::serve(role))
}

/// Exits without waiting for threads that are still at work: all that was acknowledged is durable.
fn exit_after(work: impl Future<Output = Result<()>>) -> ! {
    // Many systems allow 1,024 open files unless asked for more, which a few members' links would use up.
    let most = getrlimit(Resource::Nofile).maximum;
    let _ = setrlimit(Resource::Nofile, Rlimit { current: most, maximum: most });
    // Memory holds keys and inputs.
    let _ = setrlimit(Resource::Core, Rlimit { current: Some(0), maximum: Some(0) });
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .enable_all()
        .max_blocking_threads(BLOCKING_THREADS)
        .build()
        .map_err(|error| Error::temporary(format!("cannot start threads: {error}")));
    let Err(error) =
        runtime.as_ref().map_err(Error::clone).and_then(|runtime| runtime.block_on(work))
    else {
        std::process::exit(0)
    };
    terminal::tell(format_args!("error: {error}"));
    std::process::exit(match error.kind() {
        ErrorKind::Invalid => 2,
        ErrorKind::NotReady => 3,
        ErrorKind::Ended => 4,
        _ => 1,
    })
}
