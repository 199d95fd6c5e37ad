//! What every form of PREFHE shares, whatever its cryptography: how the key holder's keys reach
//! the server and the parties.

mod service;

use bytes::Bytes;
use hushmath_job::Plan;
use hushmath_keyholder::{Purpose, SIGNATURE_BYTES, Terms};
use hushmath_net::{Identity, Member, Peer, PublicKey, Role};
use hushmath_proto::key_holder_client::KeyHolderClient;
use hushmath_proto::{Chunk, Evidence, Upload, UploadHeader};
use hushmath_store::{Reader, Writer};
use tokio_stream::wrappers::ReceiverStream;
use tonic::Streaming;
use tonic::transport::Channel;

pub(crate) use self::service::add_service;
use crate::daemon::Session;
use crate::hash::fingerprint;
use crate::roster::Roster;
use crate::scheme::{Own, Scheme};
use crate::threads::wait;
use crate::transfer::{self, Answer, Incoming, answer};
use crate::{Error, ErrorKind, Result};

/// One object: the signed common public key, and then the evaluation keys.
const KEYS: &str = "keys";
/// An object for each receiver: its signed public key, and the re-encryption key to it.
const REENCRYPTION: &str = "reencryption";

/// A protocol whose dealer holds one common key for a job.
pub(crate) trait Dealt: Scheme {
    /// The role of the daemon that the server asks for keys.
    fn holder(&self) -> Role {
        Role::Dealer
    }
    /// Writes a new common secret, its signed public key, and then the evaluation keys.
    fn deal(&self, terms: Terms, signer: &Identity, keys: &mut Writer) -> Result<()>;
    /// A re-encryption key from `secret`, if the terms allow the request.
    fn issue(&self, terms: Terms, secret: &[u8], request: Request<'_>) -> Result<Vec<u8>>;
    /// How many records the evaluation keys take.
    fn evaluation_records(&self) -> usize;
    /// Checks the encoding of the common public key or a receiver's, without its signature.
    fn check_public_key(&self, key: &[u8]) -> Result<()>;
    fn check_reencryption_key(&self, key: &[u8]) -> Result<()>;
}

/// For a re-encryption key to the public key in `signed`.
pub(crate) struct Request<'a> {
    pub caller: &'a PublicKey,
    pub receiver: &'a PublicKey,
    pub signed: &'a [u8],
}

pub(crate) fn terms(plan: &Plan, roster: &Roster) -> Result<Terms> {
    let receivers = plan.job().receivers().iter().map(|name| Ok(roster.named(name)?.key));
    Ok(Terms {
        job: roster.id,
        server: roster.with_role(Role::Server)?.key,
        receivers: receivers.collect::<Result<_>>()?,
    })
}

/// At a party: the encoded key in what the server passed on.
pub(crate) fn verified_common_key(own: &Own<'_>, signed: Bytes) -> Result<Bytes> {
    let dealer = own.roster.with_role(Role::Dealer)?;
    let key = Purpose::Common.verify_bytes(&dealer.key, &own.roster.id, &signed);
    key.map(|key| signed.slice_ref(key)).map_err(|_| {
        Error::invalid(format!(
            "the server passed on a key that `{}` did not sign for this job; nothing was sent",
            dealer.name
        ))
    })
}

/// At the server: the signed common key and the evaluation keys, fetched the first time.
pub(crate) fn stored_keys(session: &Session) -> Result<Reader> {
    session.object_made_once(KEYS, "common", |stored| {
        let (scheme, member) = (scheme(session)?, holder(session)?);
        let dealer = session.dial(member)?;
        let chunks = answer(&dealer, wait(calls(&dealer).open(session.definition())))?;
        let mut records = Incoming::reply(&dealer, chunks, scheme.longest_record());
        let public = records.next()?;
        match member.role {
            // Its signature is for the parties to check, each by its own network.toml.
            Role::Enclave => {
                scheme.check_public_key(&public[..public.len().saturating_sub(SIGNATURE_BYTES)])
            }
            _ => check_signed(session, Purpose::Common, &member.key, &public),
        }
        .map_err(|error| Error::malformed(dealer.name(), error))?;
        stored.append(&public)?;
        for _ in 0..scheme.evaluation_records() {
            stored.append(&records.next()?)?;
        }
        records.finish()
    })
}

/// With the key holder's signature.
pub(crate) fn common_key(session: &Session) -> Result<Vec<u8>> {
    Ok(stored_keys(session)?.read(0)?)
}

/// What the enclave's host shows for the common key.
pub(crate) fn evidence(session: &Session) -> Result<Evidence> {
    let host = session.dial(session.roster.with_role(Role::Enclave)?)?;
    answer(&host, wait(calls(&host).attest(session.roster.reference())))
}

/// Checks a receiver's key, and stores it with the dealer's re-encryption key to it.
pub(crate) fn accept_key(session: &Session, receiver: &str, key: &[u8]) -> Result<()> {
    check_signed(session, Purpose::Receiver, &session.roster.named(receiver)?.key, key)?;
    let stored = session.object_made_once(REENCRYPTION, receiver, |stored| {
        let call = |mut calls: KeyHolderClient<Channel>, records| async move {
            calls.reencryption(records).await
        };
        let issued = ask_dealer(session, (receiver, 0), key.to_vec(), call)?.only()?;
        scheme(session)?
            .check_reencryption_key(&issued)
            .map_err(|error| Error::malformed("the key holder", error))?;
        stored.append(key)?;
        Ok(stored.append(&issued)?)
    })?;
    if stored.read(0)? == key { Ok(()) } else { Err(Error::changed_key(receiver)) }
}

/// The two records that [`accept_key`] stored.
pub(crate) fn receivers_keys(session: &Session, receiver: &str) -> Result<Reader> {
    session.object(REENCRYPTION, receiver)
}

/// Deletes the job's keys, at the server and at the dealer.
pub(crate) fn close(session: &Session) -> Result<()> {
    session.delete_objects(&[REENCRYPTION, KEYS])?;
    let dealer = session.dial(holder(session)?)?;
    match answer(&dealer, wait(calls(&dealer).close(session.roster.reference()))) {
        // It never had the job, or has deleted it by itself.
        Err(error) if matches!(error.kind(), ErrorKind::NotReady | ErrorKind::Ended) => Ok(()),
        closed => closed.map(drop),
    }
}

/// Passes a member's record on to the dealer.
pub(crate) fn ask_dealer<F: Future<Output = Answer<Streaming<Chunk>>>>(
    session: &Session,
    (owner, rows): (&str, u64),
    record: Vec<u8>,
    call: impl FnOnce(KeyHolderClient<Channel>, ReceiverStream<Upload>) -> F,
) -> Result<Incoming> {
    let dealer = session.dial(holder(session)?)?;
    let header = UploadHeader {
        job_id: session.roster.id.into(),
        key_fingerprint: fingerprint(&common_key(session)?),
        owner: owner.to_owned(),
        rows,
        ..UploadHeader::default()
    };
    let call = |records| async { answer(&dealer, call(calls(&dealer), records).await) };
    let chunks = wait(transfer::upload(header, |sink| sink(record), call))?;
    Ok(Incoming::reply(&dealer, chunks, session.scheme()?.longest_record()))
}

fn scheme(session: &Session) -> Result<&dyn Dealt> {
    session.scheme()?.dealt().ok_or_else(Error::not_in_protocol)
}

fn holder(session: &Session) -> Result<&Member> {
    session.roster.with_role(scheme(session)?.holder())
}

fn check_signed(
    session: &Session,
    purpose: Purpose,
    owner: &PublicKey,
    signed: &[u8],
) -> Result<()> {
    scheme(session)?.check_public_key(purpose.verify_bytes(owner, &session.roster.id, signed)?)
}

fn calls(dealer: &Peer) -> KeyHolderClient<Channel> {
    KeyHolderClient::new(dealer.channel())
}
