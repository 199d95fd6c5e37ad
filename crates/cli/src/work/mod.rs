//! The work behind the commands that the Python module has too.
//!
//! Nothing here parses an argument or prints. Results are returned, and all else goes to a [`Console`].

mod answer;
mod console;
pub(crate) mod deployment;
mod failure;
mod job;
mod local;
mod member;
mod pairing;
pub mod plan;
pub(crate) mod processes;
mod progress;
mod summary;
mod tables;

pub use self::answer::Answer;
pub use self::console::{Console, Note};
pub use self::deployment::Spent;
pub use self::failure::{error_json, exit_code};
pub(crate) use self::job::prepare;
pub use self::job::{parse_fingerprint, read_job};
pub use self::local::{Checked, check, lacking, run, too_few};
pub(crate) use self::member::SIMULATED;
pub use self::member::{Participant, Standing};
pub use self::processes::start_again_with;
pub use self::tables::{ReadSettings, all_read, party_named, read_tables};
