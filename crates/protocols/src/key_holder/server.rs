//! The server's side: its calls to the key holder, and the keys that it stores. All of them block.

use bytes::Bytes;
use hushmath_daemon::Session;
use hushmath_keyholder::Purpose;
use hushmath_member::hash::fingerprint;
use hushmath_member::home::close_at;
use hushmath_member::instance::PartyRows;
use hushmath_member::life_cycle::objects::{KEYS, RECEIVER_KEY, REENCRYPTION};
use hushmath_member::threads::{parallel_map, wait};
use hushmath_member::transfer::{Incoming, RpcResult, response_of};
use hushmath_member::{Error, Result};
use hushmath_net::{Member, Peer, PublicKey, Role};
use hushmath_proto::key_holder_client::KeyHolderClient;
use hushmath_proto::{Chunk, Evidence, Question, Upload, UploadHeader};
use hushmath_store::Reader;
use prost::Message;
use tokio_stream::StreamExt;
use tokio_stream::wrappers::ReceiverStream;
use tonic::Streaming;
use tonic::transport::Channel;

use super::link::{Link, longest_message, outbox};
use super::protocol::protocol;
use super::without_signature;
use crate::classify::Classify;
use crate::question;

const CALLS_AT_ONCE: usize = 2;

type Client = KeyHolderClient<Channel>;

/// Gives the signed common key and the evaluation keys, and fetches them the first time.
pub(crate) fn stored_keys(session: &Session) -> Result<Reader> {
    session.object_made_once(KEYS, "common", |stored| {
        let protocol = protocol(session)?;
        let member = holder(session)?;
        let peer = session.dial(member)?;
        let chunks = response_of(&peer, wait(client(&peer).open(session.definition())))?;
        let mut records = Incoming::reply(&peer, chunks, protocol.longest_record());
        let public = records.next_record()?;
        match member.role {
            // Its signature is for the parties to check, each by its own network.toml.
            Role::Enclave => protocol.check_public_key(without_signature(&public)),
            _ => check_signed(session, Purpose::Common, &member.key, &public),
        }
        .map_err(|error| Error::malformed(peer.name(), error))?;
        stored.append(&public)?;
        for _ in 0..protocol.evaluation_records() {
            stored.append(&records.next_record()?)?;
        }
        records.finish()
    })
}

/// Gives the common public key, with the key holder's signature.
pub(crate) fn common_key(session: &Session) -> Result<Vec<u8>> {
    Ok(stored_keys(session)?.read(0)?)
}

/// Fetches the attestation by which the enclave's host shows that an enclave made the common key.
pub(crate) fn evidence(session: &Session) -> Result<Evidence> {
    let host = session.dial(session.roster.with_role(Role::Enclave)?)?;
    response_of(&host, wait(client(&host).attest(session.roster.reference())))
}

/// Checks a receiver's key, and stores it.
pub(crate) fn accept_key(session: &Session, receiver: &str, key: &[u8]) -> Result<()> {
    check_signed(session, Purpose::Receiver, &session.member(receiver)?.key, key)?;
    let stored =
        session.object_made_once(RECEIVER_KEY, receiver, |stored| Ok(stored.append(key)?))?;
    if stored.read(0)? == key { Ok(()) } else { Err(Error::changed_key(receiver)) }
}

/// Migrates a job of format version 1, whose re-encryption keys open every input to a receiver.
pub(crate) fn delete_reencryption_keys(session: &Session) -> Result<()> {
    let mut found = false;
    for receiver in session.job.plan().job().receivers() {
        if let Some(stored) =
            session.home.store.object(&session.roster.id, REENCRYPTION, receiver)?
        {
            accept_key(session, receiver, &stored.read(0)?)?;
            found = true;
        }
    }
    if found { session.delete_objects(REENCRYPTION) } else { Ok(()) }
}

/// Gives `ask(0)`, `ask(1)` and so on, of which a few at a time wait for the key holder together.
pub(crate) fn ask_each<T: Send>(
    count: usize,
    ask: impl Fn(usize) -> Result<T> + Sync,
) -> impl Iterator<Item = Result<T>> {
    let group = move |start: usize| (start..count.min(start + CALLS_AT_ONCE)).collect();
    (0..count).step_by(CALLS_AT_ONCE).flat_map(move |start| parallel_map(group(start), &ask))
}

/// Has the key holder re-encrypt the `records` of one batch of the result to a receiver. Gives an
/// answer for each ciphertext.
pub(crate) fn ask_release(
    session: &Session,
    receiver: &str,
    question: &Question,
    records: Vec<Vec<u8>>,
) -> Result<Vec<Bytes>> {
    let signed = session.object(RECEIVER_KEY, receiver)?.read(0)?;
    let records = [question.encode_to_vec(), signed].into_iter().chain(records).collect();
    let header = UploadHeader { owner: receiver.to_owned(), ..UploadHeader::default() };
    let answers =
        ask(session, header, records, async |mut client, stream| client.release(stream).await)?;
    answers.limit(protocol(session)?.longest_half()).exactly(question.count as usize)
}

/// Gives the encrypted factors that blind the ciphertexts of a question. `guards` is the request
/// for the key holder's shares of the guards.
pub(crate) fn ask_blinding_factors(
    session: &Session,
    question: &Question,
    guards: &[u8],
) -> Result<Incoming> {
    let records = vec![question.encode_to_vec(), guards.to_vec()];
    ask(session, UploadHeader::default(), records, async |mut client, stream| {
        client.blind(stream).await
    })
}

/// Gives the encrypted keystream of an upload, whose key the party has sealed to the dealer.
pub(crate) fn ask_keystream(
    session: &Session,
    upload: PartyRows,
    sealed_key: Vec<u8>,
) -> Result<Incoming> {
    let owner = session.party_name(upload.party).to_owned();
    let header = UploadHeader { owner, rows: upload.rows, ..UploadHeader::default() };
    ask(session, header, vec![sealed_key], async |mut client, stream| {
        client.keystream(stream).await
    })
}

/// Opens a stream to the key holder for the job's detour, and runs `work` on it. `progress` is told
/// the bytes of each message.
pub(crate) fn compare(
    session: &Session,
    row_counts: &[u64],
    progress: &dyn Fn(u64) -> Result<()>,
    work: impl FnOnce(&mut Link<'_>) -> Result<()>,
) -> Result<()> {
    let peer = session.dial(holder(session)?)?;
    let header =
        Upload { header: Some(addressed(session, UploadHeader::default())?), data: Bytes::new() };
    let (outbox, chunks) = outbox();
    let chunks = chunks.map_while(|data| Some(Upload { header: None, data: data.ok()? }));
    let call = async {
        response_of(&peer, client(&peer).compare(tokio_stream::once(header).chain(chunks)).await)
    };
    let chunks = wait(session.unless_abandoned(call))?;
    let incoming = Incoming::reply(&peer, chunks, longest_message(protocol(session)?));
    let mut link =
        Link { session, peer: "the dealer", outbox: &outbox, incoming, progress, failure: None };
    link.send_record(
        Question { rows: row_counts.to_vec(), ..Question::default() }.encode_to_vec(),
    )?;
    work(&mut link)
}

/// Has the key holder delete the job's keys.
pub(crate) fn close(session: &Session) -> Result<()> {
    let holder = holder(session)?;
    wait(close_at(&session.dial(holder)?, holder.role, session.roster.id))
}

/// Sends the key holder `records`.
fn ask(
    session: &Session,
    header: UploadHeader,
    records: Vec<Vec<u8>>,
    call: impl AsyncFnOnce(Client, ReceiverStream<Upload>) -> RpcResult<Streaming<Chunk>>,
) -> Result<Incoming> {
    let peer = session.dial(holder(session)?)?;
    let header = addressed(session, header)?;
    question::send(session, &peer, header, records, async |stream| {
        call(client(&peer), stream).await
    })
}

/// Adds the job's id and its key's fingerprint to a header.
fn addressed(session: &Session, header: UploadHeader) -> Result<UploadHeader> {
    let key_fingerprint = fingerprint(&common_key(session)?);
    Ok(UploadHeader { job_id: session.roster.id.into(), key_fingerprint, ..header })
}

pub(super) fn holder(session: &Session) -> Result<&Member> {
    session.roster.with_role(protocol(session)?.holder())
}

fn check_signed(
    session: &Session,
    purpose: Purpose,
    owner: &PublicKey,
    signed: &[u8],
) -> Result<()> {
    protocol(session)?
        .check_public_key(purpose.verify_bytes(owner, &session.roster.id, signed).classify()?)
}

pub(super) fn client(peer: &Peer) -> Client {
    KeyHolderClient::new(peer.channel())
}
