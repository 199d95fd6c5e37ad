//! How every program starts and exits.

use std::ffi::OsString;

use clap::Parser;
use hushmath_text::Setting;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use crate::work::{error_json, exit_code};
use crate::{Error, Result, arguments, commands, daemon, terminal};

/// An upload holds one while it lasts, so there are many more than one member's calls can take.
const BLOCKING_THREADS: usize = 4096;

/// Runs the command line. The first of the `words` is the program's name.
pub fn main(words: impl IntoIterator<Item = OsString>) -> ! {
    let words = arguments::spelt_out(words.into_iter().collect());
    let in_json = arguments::asks_for_json(&words);
    let arguments = arguments::Arguments::try_parse_from(words).unwrap_or_else(|error| {
        if in_json && error.use_stderr() {
            let message = error.to_string();
            emit_error(&Error::invalid(message.trim_start_matches("error: ").trim_end()));
        }
        error.exit()
    });
    exit_after(commands::dispatch(arguments.command), in_json)
}

/// Runs the daemon of a role.
pub fn daemon_main(role: hushmath_net::Role, words: impl IntoIterator<Item = OsString>) -> ! {
    exit_after(daemon::serve(role, words.into_iter().collect()), false)
}

/// Exits without waiting for threads that are still at work: all that was acknowledged is durable.
fn exit_after(work: impl Future<Output = Result<()>>, in_json: bool) -> ! {
    Setting::spell_with(arguments::flag);
    // Many systems allow 1,024 open files unless asked for more, which a few members' links would use up.
    let most = getrlimit(Resource::Nofile).maximum;
    let _ = setrlimit(Resource::Nofile, Rlimit { current: most, maximum: most });
    let runtime = forbid_core_dumps().and_then(|()| {
        tokio::runtime::Builder::new_multi_thread()
            .enable_all()
            .max_blocking_threads(BLOCKING_THREADS)
            .build()
            .map_err(|error| Error::temporary(format!("cannot start threads: {error}")))
    });
    let Err(error) =
        runtime.as_ref().map_err(Error::clone).and_then(|runtime| runtime.block_on(work))
    else {
        std::process::exit(0)
    };
    terminal::tell(format_args!("error: {error}"));
    if in_json {
        emit_error(&error);
    }
    std::process::exit(exit_code(&error))
}

/// Puts an error where a program expects its JSON, unless the command has put an answer there.
fn emit_error(error: &Error) {
    if !terminal::has_emitted() {
        let _ = terminal::emit_json(&serde_json::json!({"error": error_json(error)}));
    }
}

/// Memory holds keys and inputs. Linux ignores the limit where it pipes dumps to a collector, so
/// the process is made non-dumpable too, which also keeps its user's debuggers out. Starting another
/// program undoes that, and each of ours does it again.
fn forbid_core_dumps() -> Result<()> {
    let failed = |error| Error::temporary(format!("cannot turn core dumps off: {error}"));
    #[cfg(any(target_os = "linux", target_os = "freebsd"))]
    {
        use rustix::process::{DumpableBehavior::NotDumpable, set_dumpable_behavior};
        #[cfg(target_os = "linux")]
        set_dumpable_behavior(NotDumpable).map_err(failed)?;
        #[cfg(target_os = "freebsd")]
        set_dumpable_behavior(None, NotDumpable).map_err(failed)?;
    }
    setrlimit(Resource::Core, Rlimit { current: Some(0), maximum: Some(0) }).map_err(failed)
}
