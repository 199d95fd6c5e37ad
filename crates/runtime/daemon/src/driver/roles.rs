//! What a protocol does at the daemon that participants talk to.
//!
//! These steps are called on threads that may block, and hand heavy work to rayon. Each may be
//! repeated after a crash.

use std::pin::Pin;
use std::sync::Arc;

use hushmath_member::instance::{PartyRows, ProtocolInstance};
use hushmath_member::transfer::{Incoming, Sink};
use hushmath_member::{Error, Result};
use hushmath_net::Member;
use hushmath_proto::{Event, Evidence, Log};
use hushmath_store::{Reader, Writer};

use super::permit::ComputePermit;
use super::uploads::Uploads;
use crate::Session;

/// How a server or a player answers its participants.
pub trait Coordinator: ProtocolInstance {
    /// Brings what an earlier version stored for a live job up to date, before any stage runs.
    /// It may change objects, but none of the facts that the next step depends on.
    fn migrate(&self, _: &Session) -> Result<()> {
        Ok(())
    }
    /// Does what must be done before a first join is acknowledged.
    fn open(&self, _: &Session) -> Result<()> {
        Ok(())
    }
    /// Has the other daemons pin the key of a survey's party, before its join is acknowledged.
    fn enrol(&self, _: &Session, _approval: &Event) -> Result<()> {
        Err(Error::not_in_protocol())
    }
    /// The key that parties encrypt under, if there is one.
    fn input_key(&self, _: &Session) -> Result<Vec<u8>> {
        Ok(Vec::new())
    }
    /// The attestation that shows a party that an enclave made that key.
    fn evidence(&self, _: &Session) -> Result<Evidence> {
        Err(Error::not_in_protocol())
    }
    /// Checks a receiver's key, and makes durable all that its reply will need.
    fn accept_key(&self, _: &Session, receiver: &str, key: &[u8]) -> Result<()> {
        if key.is_empty() {
            Ok(())
        } else {
            Err(Error::malformed(receiver, "a key that the protocol has no use for"))
        }
    }
    /// Checks one record of an upload, so that the joint step cannot fail on it.
    fn check_record(
        &self,
        session: &Session,
        upload: PartyRows,
        index: u64,
        record: &[u8],
    ) -> Result<()>;
    /// Has the other daemons delete what they stored for a job that has ended.
    fn close(&self, _: &Session) -> Result<()> {
        Ok(())
    }
}

/// A server as the first helper of a private join, which takes each list through the others.
pub trait FirstHelper: Send + Sync {
    /// Checks the form of a party's list of so many `keys`, and writes it to `list`. Returns a hash
    /// that is the same whenever the party sends the same keys.
    fn receive_list(
        &self,
        session: &Session,
        party: usize,
        keys: u64,
        records: Incoming,
        list: &mut Writer,
    ) -> Result<[u8; 32]>;
    /// Gives `sink` the encrypted positions of a party's `list`, the same bytes every time.
    fn place(
        &self,
        session: &Session,
        party: usize,
        list: &Reader,
        permit: &ComputePermit,
        sink: &mut Sink<'_>,
    ) -> Result<()>;
}

/// The stages of a server that holds every input.
pub trait SingleServer: Send + Sync {
    /// The bytes that the stages before the release take on so many threads, or zero if the number
    /// of threads does not matter.
    fn memory(&self, _threads: usize) -> u64 {
        0
    }
    /// Runs the joint step, and makes its result durable.
    fn evaluate(
        &self,
        session: &Session,
        row_counts: &[u64],
        uploads: &Uploads<'_>,
        permit: &ComputePermit,
    ) -> Result<()>;
    /// Keeps what a release needs of the uploads, which are about to be deleted, and deletes what
    /// else was made from them.
    fn retire_uploads(&self, _: &Session, _: &Uploads<'_>) -> Result<()> {
        Ok(())
    }
    /// Does the work on the result that all receivers share, and makes it durable.
    fn prepare(&self, _: &Session, _row_counts: &[u64], _: &ComputePermit) -> Result<()> {
        Ok(())
    }
    /// Writes one receiver's reply. It has no [`ComputePermit`], so it may wait, and must take
    /// little memory.
    fn release(
        &self,
        session: &Session,
        receiver: &str,
        row_counts: &[u64],
        reply: &mut Writer,
    ) -> Result<()>;
}

/// The stage of a player, which computes together with the other participants' players.
pub trait Player: Send + Sync {
    /// Asks another of the job's players for its log.
    fn log_of(&self, session: &Session, player: &Member) -> Result<Log>;
    /// Takes a live job to its end, and succeeds only once it has ended. It waits for the other
    /// players, so it is async and must not block.
    fn interact(&self, session: Arc<Session>) -> Interaction;
}

/// A player's work on a job, from the first join to the ending.
pub type Interaction = Pin<Box<dyn Future<Output = Result<()>> + Send>>;

impl Session {
    pub(crate) fn coordinator(&self) -> Result<&(dyn Coordinator + 'static)> {
        self.role()
    }
}
