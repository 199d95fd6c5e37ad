//! **Internal to Hushmath: any release may change it. Use `hushmath-node`.**
//!
//! What every member of a job has, be it a client or a daemon: a [`Home`], the job's
//! [roster](roster::Roster), and the [life cycle](life_cycle) that all jobs follow. It knows a
//! protocol only as a [`ProtocolInstance`](instance::ProtocolInstance).
//!
//! ```
//! use hushmath_member::{Error, ErrorKind};
//!
//! let error = Error::invalid("the job has no party `acme`").with_remedy("check its spelling");
//! assert_eq!((error.kind(), error.remedy()), (ErrorKind::Invalid, Some("check its spelling")));
//! assert_eq!(error.to_string(), "the job has no party `acme`; check its spelling");
//! ```

pub mod audit;
mod clock;
pub mod daemons;
pub mod error;
pub mod hash;
pub mod home;
pub mod instance;
pub mod life_cycle;
mod prepared;
pub mod roster;
pub mod stored;
pub mod threads;
pub mod transfer;
pub mod trial;

pub use self::clock::{Clock, timestamp};
pub use self::error::{Error, ErrorKind, Result};
pub use self::hash::short_id;
pub use self::home::Home;
pub use self::prepared::{PreparedJob, Roles, RolesBuilder};

/// The version of Hushmath, which all its crates share.
pub const VERSION: &str = env!("CARGO_PKG_VERSION");
