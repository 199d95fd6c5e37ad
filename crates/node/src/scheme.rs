//! What a protocol adds to the life cycle that all jobs share.
//!
//! A protocol's methods block. They are called on threads that may, and hand heavy work to rayon.

use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use hushmath_job::Outputs;
use hushmath_job::circuit::Output;
use hushmath_net::{Peer, Role};
use num_bigint::BigInt;
use zeroize::Zeroizing;

use crate::daemon::Session;
use crate::dealt::Dealt;
use crate::roster::Roster;
use crate::seat::Seat;
use crate::transfer::{Incoming, Sink};
use crate::{Contribution, Cost, Error, Home, Result, Trust};

/// What a daemon must have free for a job, in bytes.
pub(crate) struct Needs {
    pub disk: u64,
    pub memory: u64,
}

/// One job under one protocol.
pub(crate) trait Scheme: Participant + Front + std::any::Any + Send + Sync {
    fn daemons(&self) -> Vec<Seat>;
    /// All that members must agree on beyond the plan.
    fn parameters(&self) -> Vec<u8>;
    fn trust(&self) -> Trust;
    fn cost(&self) -> Cost;
    /// About what the daemons spend when every party brings its most rows, if that is long.
    fn cpu_time(&self) -> Option<Duration> {
        None
    }
    fn needs(&self, role: Role) -> Needs;
    /// No record that is sent for the job is longer.
    fn longest_record(&self) -> usize;
    /// How many records a party uploads.
    fn upload_records(&self, party: usize, rows: u64) -> u64;
    fn awaits(&self) -> Awaits {
        Awaits::Inputs
    }
    /// Its keys, if it is a form of PREFHE.
    fn dealt(&self) -> Option<&dyn Dealt> {
        None
    }
    /// A proxy's answer to the server's question about the result of a receiver, by its index.
    fn answer(&self, _: &Session, _receiver: usize, _question: Incoming) -> Result<Vec<Vec<u8>>> {
        Err(Error::invalid("the job's protocol has no proxies"))
    }
}

/// What a job needs before its joint step.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Awaits {
    Inputs,
    /// The receiver's key too, which even the inputs wait for.
    ReceiverKey,
    /// That every participant has joined, too.
    Everyone,
}

/// A participant, as it takes part in one job.
pub(crate) struct Own<'a> {
    pub roster: &'a Roster,
    pub home: &'a Home,
}

/// The steps of parties and receivers.
pub(crate) trait Participant {
    /// A new secret for a receiver to keep, and the key for it to publish, if the protocol has such.
    fn receiver_keys(&self, _: &Own<'_>) -> Result<(Zeroizing<Vec<u8>>, Vec<u8>)> {
        Ok(Default::default())
    }
    /// Checks what `front` gave for [`Front::input_key`], and gives the part that an upload needs.
    fn verified_key(&self, _: &Own<'_>, _front: &Peer, key: Bytes) -> Result<Bytes> {
        Ok(key)
    }
    /// Protects a party's values. `key` is from [`Self::verified_key`].
    fn upload(
        &self,
        own: &Own<'_>,
        key: &[u8],
        contribution: &Contribution,
        sink: &mut Sink<'_>,
    ) -> Result<()>;
    /// Decrypts a reply, and finishes the outputs.
    fn open_reply(
        &self,
        own: &Own<'_>,
        secret: &[u8],
        row_counts: &[u64],
        reply: &mut Incoming,
    ) -> Result<Outputs>;
}

/// An opened value, if honest members could have computed it.
pub(crate) fn in_range(value: BigInt, output: &Output) -> Result<BigInt> {
    if value.bits() > output.bits {
        return Err(Error::ended(
            "a result is outside what the declared ranges allow, so a member broke the protocol",
        ));
    }
    Ok(value)
}

pub(crate) type Running = Pin<Box<dyn Future<Output = Result<()>> + Send>>;

/// The steps of the daemon that participants talk to. Each may be repeated after a crash.
pub(crate) trait Front {
    /// Does what must be done before a first join is acknowledged.
    fn open(&self, _: &Session) -> Result<()> {
        Ok(())
    }
    /// The key that parties encrypt under, if there is one.
    fn input_key(&self, _: &Session) -> Result<Vec<u8>> {
        Ok(Vec::new())
    }
    /// Checks a receiver's key, and makes durable all that its reply will need.
    fn accept_key(&self, _: &Session, receiver: &str, key: &[u8]) -> Result<()> {
        if key.is_empty() {
            Ok(())
        } else {
            Err(Error::malformed(receiver, "a key that the protocol has no use for"))
        }
    }
    /// Checks one record of a party's upload of `rows`, so that the joint step cannot fail on it.
    fn check_record(
        &self,
        session: &Session,
        upload: (usize, u64),
        index: u64,
        record: &[u8],
    ) -> Result<()>;
    /// Takes a live job as far as it can go.
    fn run(&self, session: Arc<Session>) -> Running;
    /// Deletes what the protocol stored for the job, here and at the other daemons.
    fn close(&self, _: &Session) -> Result<()> {
        Ok(())
    }
}
