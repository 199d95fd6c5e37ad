//! Hushmath's daemons and their client.
//!
//! A member's [`Home`] holds its key and its state. A [`Daemon`] serves jobs from one; a [`Client`]
//! joins a job, submits to it and fetches its result. Both work on a [`Prepared`] job, which each
//! derives from the job file by itself. [`job`] reads that file and [`table`] a party's data, so a
//! program needs only this crate and tokio.
//!
//! ```
//! use std::sync::Arc;
//!
//! use hushmath_node::job::{Job, Value};
//! use hushmath_node::table::Columns;
//! use hushmath_node::{Client, Daemon, Home, Options, Prepared, Trial, create_trial_homes};
//!
//! # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let job = Arc::new(Prepared::new(Job::parse("area.toml", r#"
//!     name = "area"
//!     protocol = "prefhe"
//!     receivers = ["wide"]
//!     parties.wide = { max_rows = 1, columns.side = { min = 0, max = 100 } }
//!     parties.high = { max_rows = 1, columns.side = { min = 0, max = 100 } }
//!     outputs.area = "sum(wide.side * high.side)"
//! "#)?)?);
//! let dir = std::path::Path::new("homes");
//! # let scratch = tempfile::tempdir()?;
//! # let dir = scratch.path();
//! create_trial_homes(&job, dir, &Trial::default())?;
//! let home = |name| Home::open(dir.join(name));
//! let _server = Daemon::start(home("server")?, Options::default()).await?;
//! let _dealer = Daemon::start(home("dealer")?, Options::default()).await?;
//!
//! for (name, side) in [("wide", 6), ("high", 7)] {
//!     let client = Client::new(home(name)?, job.clone()).await?;
//!     client.submit_columns(Columns::new().with("side", [side])).await?;
//! }
//! let outputs = Client::new(home("wide")?, job).await?.result().await?;
//! assert_eq!(outputs[0].1, Value::Number("42".into()));
//! # Ok(()) }
//! ```
//!
//! Every async call needs a tokio 1 runtime, and Linux or macOS. What is hidden from
//! these pages is unsupported, and may change in any release.

mod daemon;
pub mod pool;
mod prepared;
mod trial;

#[doc(inline)]
pub use hushmath_client::{
    AuditRecord, AuditedEvent, Client, Contribution, Progress, Stage, Status, Submitted,
};
#[doc(inline)]
pub use hushmath_daemon::Options;
#[doc(inline)]
pub use hushmath_member::home::{
    Dataset, Edited, EntryChange, Finding, HeldJob, HeldKey, JobState, MemberEdit, OpenJobs,
    Verdict,
};
#[doc(inline)]
pub use hushmath_member::instance::{Cost, Estimate, Resources, Trust};
#[doc(inline)]
pub use hushmath_member::{Error, ErrorKind, Home};
#[doc(hidden)]
pub use hushmath_member::{short_id, timestamp};
#[doc(inline)]
pub use hushmath_net::{
    Address, Attestation, Fingerprint, Invalid, Measurement, Member, Network, PublicKey, Role,
    TcbStatus, Traffic,
};
#[doc(inline)]
pub use hushmath_protocols::EnclaveSetup;
#[cfg(fuzzing)]
pub use hushmath_protocols::fuzzing;
pub use {hushmath_job as job, hushmath_table as table};

pub use self::daemon::Daemon;
pub use self::prepared::Prepared;
pub use self::trial::{Trial, create_trial_homes};
