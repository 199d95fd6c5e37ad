//! The key holder behind gRPC, which is S2 in Yakupoglu and Rohloff's PREFHE paper. A dealer runs
//! it with its secret on disk. An enclave's host passes the same calls on, and stores the secret
//! sealed.

use std::sync::Arc;

use hushmath_daemon::{PerMemberLimit, Registry, Session};
use hushmath_keyholder::ReleasePolicy;
use hushmath_member::hash::{fingerprint, hash};
use hushmath_member::instance::PartyRows;
use hushmath_member::life_cycle::Fact;
use hushmath_member::roster::is_invited;
use hushmath_member::threads::blocking;
use hushmath_member::transfer::{self, Incoming, LONGEST_MESSAGE, RpcResult, Sink, Streamed};
use hushmath_member::{Error, ErrorKind, Result};
use hushmath_net::{PublicKey, Role, caller};
use hushmath_proto::key_holder_server::{self, KeyHolderServer};
use hushmath_proto::{
    Chunk, Definition, Event, Events, Evidence, JobRef, KeysDeleted, Noted, Question, Upload,
    UploadHeader,
};
use hushmath_store::Reader;
use tokio_stream::StreamExt;
use tonic::service::Routes;
use tonic::{Request, Response, Streaming};
use zeroize::Zeroizing;

use super::link::{DETOURS_AT_ONCE, Link, Outbox, longest_message, outbox};
use super::protocol::protocol;
use super::quorum::{accept_approvals, accept_quorum, check_quorum};
use super::{CommonSecret, KeyHolderProtocol, KeystreamDealer};
use crate::classify::Classify;
use crate::prefhe_sgx::Host;

/// The kind of the one object that has the common secret, the signed public key, and then the
/// evaluation keys.
const KEYS: &str = "keys";
const SECRET_RECORD: usize = 0;
const PUBLIC_KEY_RECORD: usize = 1;
/// The facts that record, for each receiver, a hash of the row counts and a hash of each batch that
/// was re-encrypted.
const RELEASED: Fact = Fact::OfProtocol("released");

pub(crate) fn add_service(
    routes: Routes,
    registry: Arc<Registry>,
    enclave: Option<Host>,
) -> Routes {
    // A broken link leaves a detour behind for a while, beside the one that replaces it.
    let detours = Arc::new(PerMemberLimit::new(2 * DETOURS_AT_ONCE));
    let service = Service { registry, enclave: enclave.map(Arc::new), detours };
    routes.add_service(KeyHolderServer::new(service).max_decoding_message_size(LONGEST_MESSAGE))
}

#[derive(Clone)]
struct Service {
    registry: Arc<Registry>,
    /// The enclave, if this daemon hosts one. It ends when the service is dropped.
    enclave: Option<Arc<Host>>,
    /// This limits the detours in progress, since each takes much memory.
    detours: Arc<PerMemberLimit>,
}

/// A call from the server that begins with a [`Question`].
struct QuestionCall<'a> {
    session: &'a Session,
    caller: PublicKey,
    /// The member that the header names.
    owner: String,
    secret: CommonSecret<'a>,
    question: Question,
    /// What follows the question.
    records: Incoming,
}

impl<'a> QuestionCall<'a> {
    fn new(
        session: &'a Session,
        caller: PublicKey,
        header: UploadHeader,
        enclave: Option<&'a Host>,
        records: Incoming,
    ) -> Result<Self> {
        let mut records = records.limit(live_protocol(session)?.longest_record());
        check_quorum(session)?;
        let stored = Zeroizing::new(keys_with_fingerprint(session, &header)?.read(SECRET_RECORD)?);
        let secret = CommonSecret { policy: policy(session)?, stored, enclave };
        let question = records.message()?;
        Ok(QuestionCall { session, caller, owner: header.owner, secret, question, records })
    }
}

impl Service {
    async fn note(
        &self,
        request: Request<Events>,
        accept: fn(&Session, &[Event]) -> Result<()>,
    ) -> RpcResult<Noted> {
        let (caller, registry) = (caller(&request)?, Arc::clone(&self.registry));
        let Events { job_id, events } = request.into_inner();
        let noted = blocking(move || {
            let session = find(&registry, &job_id, &caller)?;
            live_protocol(&session).and_then(|_| accept(&session, &events))
        });
        Ok(Response::new(noted.await.map(|()| Noted {})?))
    }

    async fn answer(
        &self,
        request: Request<Streaming<Upload>>,
        work: fn(QuestionCall<'_>) -> Result<Vec<Vec<u8>>>,
    ) -> RpcResult<Streamed<Chunk>> {
        let caller = caller(&request)?;
        let Service { registry, enclave, .. } = self.clone();
        let (header, records) = Incoming::upload(request.into_inner()).await?;
        let answers = blocking(move || {
            let session = &*find(&registry, &header.job_id, &caller)?;
            work(QuestionCall::new(session, caller, header, enclave.as_deref(), records)?)
        });
        let answers = answers.await?;
        Ok(Response::new(transfer::reply(|sink| answers.into_iter().try_for_each(sink))))
    }
}

#[tonic::async_trait]
impl key_holder_server::KeyHolder for Service {
    type OpenStream = Streamed<Chunk>;
    type KeystreamStream = Streamed<Chunk>;
    type CompareStream = Streamed<Chunk>;
    type BlindStream = Streamed<Chunk>;
    type ReleaseStream = Streamed<Chunk>;

    async fn open(&self, request: Request<Definition>) -> RpcResult<Streamed<Chunk>> {
        let caller = caller(&request)?;
        let Service { registry, enclave, .. } = self.clone();
        let keys = blocking(move || {
            let session = &*registry.open(request.get_ref(), &caller, Role::Server)?;
            let protocol = live_protocol(session)?;
            let signer = session.home.identity();
            session.object_made_once(KEYS, "common", |keys| {
                protocol.deal(policy(session)?, &signer, enclave.as_deref(), keys)
            })
        })
        .await?;
        Ok(Response::new(transfer::reply(move |sink| {
            (PUBLIC_KEY_RECORD..keys.len()).try_for_each(|index| sink(keys.read(index)?))
        })))
    }

    async fn enrol(&self, request: Request<Events>) -> RpcResult<Noted> {
        self.note(request, accept_approvals).await
    }

    async fn show_quorum(&self, request: Request<Events>) -> RpcResult<Noted> {
        self.note(request, accept_quorum).await
    }

    async fn compare(&self, request: Request<Streaming<Upload>>) -> RpcResult<Streamed<Chunk>> {
        let caller = caller(&request)?;
        let Service { registry, enclave, detours } = self.clone();
        let (header, records) = Incoming::upload(request.into_inner()).await?;
        let turn = detours.of(caller).acquire_owned().await;
        let (outbox, chunks) = outbox();
        tokio::task::spawn_blocking(move || {
            let compared = find(&registry, &header.job_id, &caller).and_then(|session| {
                compare(
                    QuestionCall::new(&session, caller, header, enclave.as_deref(), records)?,
                    &outbox,
                )
            });
            drop(turn);
            // If nobody is listening, nobody needs to know.
            let _ = compared.map_err(|error| outbox.try_send(Err(error.into())));
        });
        Ok(Response::new(Box::pin(chunks.map(|data| data.map(|data| Chunk { data })))))
    }

    async fn blind(&self, request: Request<Streaming<Upload>>) -> RpcResult<Streamed<Chunk>> {
        self.answer(request, blinding_factors).await
    }

    async fn release(&self, request: Request<Streaming<Upload>>) -> RpcResult<Streamed<Chunk>> {
        self.answer(request, release).await
    }

    async fn keystream(&self, request: Request<Streaming<Upload>>) -> RpcResult<Streamed<Chunk>> {
        let caller = caller(&request)?;
        let registry = Arc::clone(&self.registry);
        let (header, records) = Incoming::upload(request.into_inner()).await?;
        Ok(Response::new(transfer::reply(move |sink| {
            keystream(&*find(&registry, &header.job_id, &caller)?, &header, records, sink)
        })))
    }

    async fn attest(&self, request: Request<JobRef>) -> RpcResult<Evidence> {
        let caller = caller(&request)?;
        let Service { registry, enclave, .. } = self.clone();
        let evidence = blocking(move || {
            let session = find(&registry, &request.get_ref().job_id, &caller)?;
            let host = enclave.as_deref().ok_or_else(|| Error::invalid("this is no enclave"))?;
            live_protocol(&session)?;
            host.evidence(&session.object(KEYS, "common")?.read(SECRET_RECORD)?)
        });
        Ok(Response::new(evidence.await?))
    }

    async fn close(&self, request: Request<JobRef>) -> RpcResult<KeysDeleted> {
        let caller = caller(&request)?;
        let registry = Arc::clone(&self.registry);
        blocking(move || registry.find(&request.get_ref().job_id, &caller, Role::Server)?.close())
            .await?;
        Ok(Response::new(KeysDeleted {}))
    }
}

fn compare(call: QuestionCall<'_>, outbox: &Outbox) -> Result<()> {
    let QuestionCall { session, secret, question, records, .. } = call;
    let protocol = protocol(session)?;
    let incoming = records.limit(longest_message(protocol));
    let progress = &|_| session.check_wanted();
    session.info("comparing with the server");
    let mut link = Link { session, peer: "the server", outbox, incoming, progress, failure: None };
    protocol.compare(session, &secret, &question.rows, &mut link)
}

fn blinding_factors(call: QuestionCall<'_>) -> Result<Vec<Vec<u8>>> {
    let QuestionCall { session, secret, question, records, .. } = call;
    protocol(session)?.blinding_factors(&secret, &question, records.only()?)
}

/// Re-encrypts one batch. It records durably what it was asked before it answers, and from then on
/// answers only that, so that a server that was restored or that runs twice releases no second
/// result. It does not stop a server that cheats: a single crafted half gives that server and a
/// receiver the common secret.
fn release(call: QuestionCall<'_>) -> Result<Vec<Vec<u8>>> {
    let QuestionCall { session, caller, owner, mut secret, question, mut records } = call;
    let (protocol, job) = (protocol(session)?, session.job.plan().job());
    let receiver = session.member(&owner)?;
    if is_invited(job, &receiver) && job.receivers().contains(&owner) {
        secret.policy.receivers.push(receiver.key);
    }
    let signed = records.next_record()?;
    let request =
        hushmath_keyholder::Request { caller: &caller, receiver: &receiver.key, signed: &signed };
    secret.policy.verified_receiver_key(request).classify()?;
    let halves =
        records.limit(protocol.longest_half()).exactly(protocol.asked_records(&question)?)?;
    let answers = protocol.reencrypt(&secret, request, &question, &halves)?;

    let rows: Vec<u8> = question.rows.iter().flat_map(|rows| rows.to_le_bytes()).collect();
    let batch = format!("{owner} {} {}", question.prime, question.first);
    let digests = [
        (owner.clone(), hash("released rows 1", [&rows[..]])),
        (batch, hash("released halves 1", halves.iter().map(|half| &half[..]))),
    ];
    session.change(|transition| {
        if transition.record(Fact::ReceiverKey, &owner, &fingerprint(&signed))?
            != fingerprint(&signed)
        {
            return Err(Error::changed_key(&owner));
        }
        if !transition.record_answered(RELEASED, &digests)? {
            return Err(Error::ended(format!(
                "it has released another result of this job to `{owner}`, and a second one could \
                 give inputs away"
            )));
        }
        Ok(answers)
    })
}

fn keystream(
    session: &Session,
    header: &UploadHeader,
    records: Incoming,
    sink: &mut Sink<'_>,
) -> Result<()> {
    live_protocol(session)?;
    check_quorum(session)?;
    let dealer = session.role::<dyn KeystreamDealer>()?;
    let plan = session.job.plan();
    let party = plan
        .job()
        .party(&header.owner)
        .filter(|&party| plan.public_row_counts(party).contains(&header.rows))
        .ok_or_else(|| Error::malformed("the caller", "an input that the job does not have"))?;
    let secret = Zeroizing::new(keys_with_fingerprint(session, header)?.read(SECRET_RECORD)?);
    dealer.keystream(session, PartyRows { party, rows: header.rows }, &secret, records, sink)
}

/// Finds a job that the server has opened here before.
fn find(registry: &Registry, job: &[u8], caller: &PublicKey) -> Result<Arc<Session>> {
    registry
        .find(job, caller, Role::Server)
        .map_err(|error| if error.kind() == ErrorKind::NotReady { lost_key() } else { error })
}

/// Gives the job's keys, if they are those whose fingerprint the server has sent.
fn keys_with_fingerprint(session: &Session, header: &UploadHeader) -> Result<Reader> {
    let keys = session.object(KEYS, "common")?;
    if fingerprint(&keys.read(PUBLIC_KEY_RECORD)?) == header.key_fingerprint {
        Ok(keys)
    } else {
        Err(lost_key())
    }
}

/// Gives the protocol of a live job. A job that is over never gets keys again.
fn live_protocol(session: &Session) -> Result<&(dyn KeyHolderProtocol + 'static)> {
    if !session.is_live()? {
        return Err(Error::ended("the job is over, and its keys are deleted"));
    }
    protocol(session)
}

fn policy(session: &Session) -> Result<ReleasePolicy> {
    super::policy(session.job.plan(), &session.roster)
}

fn lost_key() -> Error {
    Error::temporary("it no longer has the key that this job's inputs are under")
        .with_remedy("restore its home from a backup, or cancel the job")
}
