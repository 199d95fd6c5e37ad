//! What a form of PREFHE gives the key holder's service and the server's calls to it.

use bytes::Bytes;
use hushmath_daemon::Session;
use hushmath_job::Plan;
use hushmath_keyholder::{ReleasePolicy, Request};
use hushmath_member::instance::{PartyRows, ProtocolInstance};
use hushmath_member::roster::Roster;
use hushmath_member::transfer::{Incoming, Sink};
use hushmath_member::{Error, Result};
use hushmath_net::{Identity, Role};
use hushmath_proto::Question;
use hushmath_store::Writer;
use zeroize::Zeroizing;

use super::Link;
use crate::prefhe_sgx::Host;

/// A protocol in which one key holder has the common secret key of a job.
pub(crate) trait KeyHolderProtocol: ProtocolInstance {
    /// The role of the daemon that the server asks for keys.
    fn holder(&self) -> Role {
        Role::Dealer
    }
    /// Writes a new common secret, its signed public key, and then the evaluation keys. A daemon
    /// that hosts an `enclave` has the enclave make them.
    fn deal(
        &self,
        policy: ReleasePolicy,
        signer: &Identity,
        enclave: Option<&Host>,
        keys: &mut Writer,
    ) -> Result<()>;
    /// Takes the key holder's part in the job's detour, when the parties have these row counts.
    fn compare(
        &self,
        _: &Session,
        _: &CommonSecret<'_>,
        _row_counts: &[u64],
        _: &mut Link<'_>,
    ) -> Result<()> {
        Err(Error::not_in_protocol())
    }
    /// Gives, for each ciphertext of a question, the encrypted factors that blind it by the
    /// result's guards.
    fn blinding_factors(
        &self,
        _: &CommonSecret<'_>,
        _: &Question,
        _guards: Bytes,
    ) -> Result<Vec<Vec<u8>>> {
        Err(Error::not_in_protocol())
    }
    /// How many records of the result follow a question. It refuses one that is not about exactly
    /// one of the batches that the plan's result is cut into.
    fn asked_records(&self, question: &Question) -> Result<usize>;
    /// A bound on the bytes of each of those records, and of the answer to one. A record is mostly
    /// a *half*: the part of a ciphertext that decryption multiplies by the secret key.
    fn longest_half(&self) -> usize;
    /// Gives the key holder's answer to those records, if its policy allows the request. The same
    /// arguments must give the same bytes.
    fn reencrypt(
        &self,
        secret: &CommonSecret<'_>,
        request: Request<'_>,
        question: &Question,
        records: &[Bytes],
    ) -> Result<Vec<Vec<u8>>>;
    /// How many records the evaluation keys take.
    fn evaluation_records(&self) -> usize;
    /// Checks the encoding of the common public key or a receiver's, without its signature.
    fn check_public_key(&self, key: &[u8]) -> Result<()>;
}

/// A dealer that turns the key of a party's masks into ciphertexts for the server.
pub(crate) trait KeystreamDealer: Send + Sync {
    /// Reads the party's sealed key from the stream `sealed_key`, and gives `sink` a ciphertext for
    /// each record that was masked with it. `secret` is the job's common secret key.
    fn keystream(
        &self,
        session: &Session,
        upload: PartyRows,
        secret: &[u8],
        sealed_key: Incoming,
        sink: &mut Sink<'_>,
    ) -> Result<()>;
}

/// A job's common secret, as its key holder's daemon has it.
pub(crate) struct CommonSecret<'a> {
    pub policy: ReleasePolicy,
    /// The secret key, or its sealed form, as [`KeyHolderProtocol::deal`] wrote it.
    pub stored: Zeroizing<Vec<u8>>,
    /// The enclave that it is sealed to, if any.
    pub enclave: Option<&'a Host>,
}

/// What a key holder may do in a job: which server may ask it, and for which receivers. That leaves
/// out those that are parties of a survey, since they are not in its roster.
pub(crate) fn policy(plan: &Plan, roster: &Roster) -> Result<ReleasePolicy> {
    let receivers = plan.job().receivers().iter().filter_map(|name| roster.named(name).ok());
    Ok(ReleasePolicy {
        job: roster.id,
        server: roster.with_role(Role::Server)?.key,
        receivers: receivers.map(|receiver| receiver.key).collect(),
    })
}

pub(super) fn protocol(session: &Session) -> Result<&(dyn KeyHolderProtocol + 'static)> {
    session.role()
}
