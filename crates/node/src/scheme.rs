//! What a protocol adds to the life cycle that all jobs share, and the list of protocols.
//!
//! A protocol's methods block. They are called on threads that may, and hand heavy work to rayon.

use std::sync::Arc;

use hushmath_job::{Outputs, Plan, Protocol};
use hushmath_net::{Identity, Role};
use hushmath_store::Writer;
use hushmath_table::Table;
use zeroize::Zeroizing;

use crate::Result;
use crate::daemon::Session;
use crate::prefhe::Prefhe;
use crate::roster::Roster;
use crate::server::Uploads;
use crate::transfer::{Incoming, Sink};

/// Gives `None` for a protocol that this build does not have.
pub(crate) fn prepare(plan: &Arc<Plan>) -> Option<Result<Arc<dyn Scheme>>> {
    builder(plan.job().protocol()).map(|build| build(Arc::clone(plan)))
}

pub(crate) fn is_built(protocol: Protocol) -> bool {
    builder(protocol).is_some()
}

type Builder = fn(Arc<Plan>) -> Result<Arc<dyn Scheme>>;

fn builder(protocol: Protocol) -> Option<Builder> {
    match protocol {
        Protocol::Prefhe => Some(|plan| Ok(Arc::new(Prefhe::new(plan)?))),
        _ => None,
    }
}

/// Whom the parties of a job have to trust.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Trust {
    /// Completes "Inputs stay private unless".
    pub private_unless: &'static str,
    /// What else is taken on trust, as a sentence.
    pub assumes: &'static str,
    /// Each daemon, and what it sees.
    pub daemons: Vec<(&'static str, &'static str)>,
}

/// A job's parameters, and its sizes in bytes when every party brings its most rows.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Cost {
    /// The security level, in bits.
    pub security_bits: u32,
    /// The scheme's parameters by name.
    pub parameters: Vec<(&'static str, u64)>,
    /// What each party uploads.
    pub upload_bytes: Vec<u64>,
    /// What each receiver downloads.
    pub reply_bytes: u64,
}

/// What a daemon must have free for a job, in bytes.
pub(crate) struct Needs {
    pub disk: u64,
    pub memory: u64,
}

/// One job under one protocol.
pub(crate) trait Scheme: Participant + Server + std::any::Any + Send + Sync {
    /// Their usual names and their roles. Participants talk to the first.
    fn daemons(&self) -> Vec<(String, Role)>;
    /// All that members must agree on beyond the plan.
    fn parameters(&self) -> Vec<u8>;
    fn trust(&self) -> Trust;
    fn cost(&self) -> Cost;
    fn needs(&self, role: Role) -> Needs;
    /// No record that is sent for the job is longer.
    fn longest_record(&self) -> usize;
    /// How many records a party uploads.
    fn upload_records(&self, party: usize, rows: u64) -> u64;
}

/// The steps of parties and receivers.
pub(crate) trait Participant {
    /// A new secret for a receiver to keep, and the key for it to publish.
    fn receiver_keys(
        &self,
        roster: &Roster,
        identity: &Identity,
    ) -> Result<(Zeroizing<Vec<u8>>, Vec<u8>)>;
    /// Runs a party's local step, and encrypts under `key`, which came through the server.
    fn upload(
        &self,
        roster: &Roster,
        key: &[u8],
        party: usize,
        table: &Table,
        sink: &mut Sink<'_>,
    ) -> Result<()>;
    /// Decrypts a reply, and finishes the outputs.
    fn open_reply(
        &self,
        secret: &[u8],
        row_counts: &[u64],
        reply: &mut Incoming,
    ) -> Result<Outputs>;
}

/// The steps of the server. Each may be repeated after a crash.
pub(crate) trait Server {
    /// Gets the job's keys, and gives the one that parties encrypt under.
    fn common_key(&self, session: &Session) -> Result<Vec<u8>>;
    /// Checks a receiver's key, and makes durable all that [`Server::release`] will need for it.
    fn accept_key(&self, session: &Session, receiver: &str, key: &[u8]) -> Result<()>;
    /// Checks one record of a party's upload, so that the joint step cannot fail on it.
    fn check_record(&self, party: usize, index: u64, record: &[u8]) -> Result<()>;
    /// Runs the joint step, and makes its result durable.
    fn evaluate(&self, session: &Session, row_counts: &[u64], uploads: &Uploads<'_>) -> Result<()>;
    /// Writes one receiver's reply.
    fn release(
        &self,
        session: &Session,
        receiver: &str,
        row_counts: &[u64],
        reply: &mut Writer,
    ) -> Result<()>;
    /// Deletes what the protocol stored for the job, here and at the other daemons.
    fn close(&self, session: &Session) -> Result<()>;
}
