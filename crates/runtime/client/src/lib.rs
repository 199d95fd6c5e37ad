//! **Internal to Hushmath: any release may change it. Use `hushmath-node`.**
//!
//! How parties and receivers take part in a job. A [`Client`] approves it, submits a
//! [`Contribution`], follows its [`Status`] and fetches the result. It leaves all cryptography to
//! the protocol's [`Participant`].

mod audit;
mod client;
mod contribution;
mod participant;
mod roster;
mod status;

pub use self::audit::{AuditRecord, AuditedEvent};
pub use self::client::{Client, Progress, Submitted};
pub use self::contribution::Contribution;
pub use self::participant::{JoinedParty, KeysOfParty, Participant, ParticipantContext, in_range};
pub use self::status::{Stage, Status};
