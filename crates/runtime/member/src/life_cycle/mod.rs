//! The life cycle that every job follows at its coordinator, whatever the protocol. The coordinator
//! is the daemon that participants talk to: the job's server, or a participant's own player.
//!
//! A job's state is a set of [`Fact`]s. Each is recorded only after any object that it
//! refers to is durable, and none that a stage reads changes after that stage can begin. [`LifeCycle::next_step`] says what those facts call for, so a daemon that
//! has crashed goes on just as one that has not.

mod attendance;
pub mod datasets;
mod facts;
pub mod objects;
mod repair;
mod retention;
mod steps;
mod stored_job;

pub use self::attendance::{Attendance, Prerequisite};
pub use self::facts::{Fact, Milestone};
pub use self::repair::Repair;
pub(crate) use self::repair::required_objects;
pub(crate) use self::retention::MAX_GRACE_SECONDS;
pub use self::retention::expiry;
pub use self::steps::{JobFacts, LifeCycle, Stage, Step, is_coordinator};
pub use self::stored_job::StoredJob;
