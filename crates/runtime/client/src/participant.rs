//! What a protocol does at parties and receivers.

use bytes::Bytes;
use hushmath_job::Outputs;
use hushmath_job::circuit::Output;
use hushmath_member::instance::ProtocolInstance;
use hushmath_member::roster::Roster;
use hushmath_member::transfer::{Incoming, Sink};
use hushmath_member::{Error, Home, Result};
use hushmath_net::Peer;
use hushmath_table::Table;
use num_bigint::BigInt;
use zeroize::Zeroizing;

use crate::Contribution;

/// A participant, as it takes part in one job.
pub struct ParticipantContext<'a> {
    /// The job's members.
    pub roster: &'a Roster,
    /// The participant's home, with the key that it has in the job.
    pub home: &'a Home,
}

/// The steps of parties and receivers. They are called on threads that may block, and hand heavy
/// work to rayon.
pub trait Participant: ProtocolInstance {
    /// Generates a receiver's secret key and the public key that it publishes. Both are empty if
    /// the protocol has no such keys.
    fn receiver_keys(&self, _: &ParticipantContext<'_>) -> Result<(Zeroizing<Vec<u8>>, Vec<u8>)> {
        Ok(Default::default())
    }
    /// Checks the key that the coordinator gave for inputs, and gives the part that an upload
    /// needs.
    fn verified_key(
        &self,
        _: &ParticipantContext<'_>,
        _coordinator: &Peer,
        key: Bytes,
    ) -> Result<Bytes> {
        Ok(key)
    }
    /// Encrypts or masks a party's values, and writes the upload's records to `sink`. `key` is from
    /// [`Self::verified_key`].
    fn upload(
        &self,
        context: &ParticipantContext<'_>,
        key: &[u8],
        contribution: &Contribution,
        sink: &mut Sink<'_>,
    ) -> Result<()>;
    /// Decrypts a reply, and finishes the outputs.
    fn open_reply(
        &self,
        context: &ParticipantContext<'_>,
        secret: &[u8],
        row_counts: &[u64],
        reply: &mut Incoming,
    ) -> Result<Outputs>;
}

/// A joined party's table, and how it reports work on its row keys.
pub struct KeysOfParty<'a> {
    /// The index of the party in the job.
    pub party: usize,
    /// Its table, as it was read.
    pub table: &'a Table,
    /// This is told how many items are done, out of how many.
    pub progress: &'a dyn Fn(u64, u64),
}

/// A party's steps in a private join. They block, and give the same for the same keys.
pub trait JoinedParty: Send + Sync {
    /// The records that carry the party's blinded keys to the helpers.
    fn key_list(
        &self,
        context: &ParticipantContext<'_>,
        keys: KeysOfParty<'_>,
    ) -> Result<Vec<Vec<u8>>>;
    /// Decrypts the position of each key from the helpers' reply.
    fn positions(
        &self,
        context: &ParticipantContext<'_>,
        keys: KeysOfParty<'_>,
        reply: Incoming,
    ) -> Result<Vec<u32>>;
}

/// Returns a decrypted value, unless it is larger than honest members could have computed.
pub fn in_range(value: BigInt, output: &Output) -> Result<BigInt> {
    if value.bits() > output.bits {
        return Err(Error::ended(
            "a result is outside what the declared ranges allow, so a member broke the protocol",
        ));
    }
    Ok(value)
}
