//! **Internal to Hushmath: any release may change it. Use `hushmath-node`.**
//!
//! What every daemon does, whatever the protocol. A [`Daemon`] admits members, its [`Registry`]
//! holds their jobs, and each job in use has a [`Session`]. At a coordinator, the [`driver`] takes
//! each job through its life cycle. The protocols come from a [`ProtocolTable`], and plug in
//! through the traits of their [`roles`](driver::Coordinator).

mod daemon;
pub mod driver;
mod keyed;
mod memory;
mod options;
mod per_member;
mod refusals;
mod registry;
mod reloads;
mod service;
mod session;
#[cfg(test)]
mod testing;

pub use self::daemon::Daemon;
pub use self::options::Options;
pub use self::per_member::PerMemberLimit;
pub use self::registry::{HOUSEKEEPING_INTERVAL, ProtocolTable, Registry};
pub use self::service::{long_poll, own_log};
pub use self::session::{Session, Transition};
