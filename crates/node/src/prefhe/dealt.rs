//! What every form of PREFHE shares, whatever its cryptography: how the dealer's keys reach the
//! server and the parties.

use hushmath_keyholder::{Purpose, Terms};
use hushmath_net::{Identity, Peer, PublicKey, Role};
use hushmath_proto::key_holder_client::KeyHolderClient;
use hushmath_proto::{Chunk, JobRef, Upload, UploadHeader};
use hushmath_store::{Reader, Writer};
use tokio_stream::wrappers::ReceiverStream;
use tonic::transport::Channel;
use tonic::{Response, Status, Streaming};

use crate::daemon::Session;
use crate::roster::fingerprint;
use crate::scheme::{Own, Scheme};
use crate::transfer::{self, Incoming, answer, wait};
use crate::{Error, ErrorKind, Result};

/// One object: the signed common public key, and then the evaluation keys.
const KEYS: &str = "keys";
/// An object for each receiver: its signed public key, and the re-encryption key to it.
const REENCRYPTION: &str = "reencryption";

/// A protocol whose dealer holds one common key for a job.
pub(crate) trait Dealt: Scheme {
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

/// At a party: the encoded key in what the server passed on.
pub(crate) fn verified_common_key<'a>(own: &Own<'_>, signed: &'a [u8]) -> Result<&'a [u8]> {
    let dealer = own.roster.with_role(Role::Dealer)?;
    Purpose::Common.verify_bytes(&dealer.key, &own.roster.id, signed).map_err(|_| {
        Error::invalid(format!(
            "the server passed on a key that `{}` did not sign for this job; nothing was sent",
            dealer.name
        ))
    })
}

/// At the server: the signed common key and the evaluation keys, fetched the first time.
pub(crate) fn stored_keys(session: &Session) -> Result<Reader> {
    session.object_made_once(KEYS, "common", |stored| {
        let (scheme, member) = (scheme(session)?, session.roster.with_role(Role::Dealer)?);
        let dealer = session.dial(member)?;
        let chunks = answer(&dealer, wait(calls(&dealer).open(session.definition())))?;
        let mut records = Incoming::reply(&dealer, chunks, scheme.longest_record());
        let public = records.next()?;
        check_signed(session, Purpose::Common, &member.key, &public)
            .map_err(|error| Error::malformed(dealer.name(), error))?;
        stored.append(&public)?;
        for _ in 0..scheme.evaluation_records() {
            stored.append(&records.next()?)?;
        }
        records.finish()
    })
}

/// With the dealer's signature.
pub(crate) fn common_key(session: &Session) -> Result<Vec<u8>> {
    Ok(stored_keys(session)?.read(0)?)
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
            .map_err(|error| Error::malformed("the dealer", error))?;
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
    let dealer = session.dial(session.roster.with_role(Role::Dealer)?)?;
    match answer(&dealer, wait(calls(&dealer).close(JobRef { job_id: session.roster.id.into() }))) {
        // It never had the job, or has deleted it by itself.
        Err(error) if matches!(error.kind(), ErrorKind::NotReady | ErrorKind::Ended) => Ok(()),
        closed => closed.map(drop),
    }
}

/// Passes a member's record on to the dealer.
pub(super) fn ask_dealer<F: Future<Output = Result<Response<Streaming<Chunk>>, Status>>>(
    session: &Session,
    (owner, rows): (&str, u64),
    record: Vec<u8>,
    call: impl FnOnce(KeyHolderClient<Channel>, ReceiverStream<Upload>) -> F,
) -> Result<Incoming> {
    let dealer = session.dial(session.roster.with_role(Role::Dealer)?)?;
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

pub(super) fn scheme(session: &Session) -> Result<&dyn Dealt> {
    session
        .scheme()?
        .dealt()
        .ok_or_else(|| Error::invalid("this call is not part of the job's protocol"))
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
