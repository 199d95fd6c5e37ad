//! The paper's S2: a key holder behind gRPC. A dealer runs it, with its secret on disk. An
//! enclave's host passes the same calls on, and stores the secret sealed.

use std::sync::Arc;

use hushmath_enclave::Charter;
use hushmath_keyholder::{Purpose, Terms};
use hushmath_net::{PublicKey, Role, caller};
use hushmath_proto::ending::Kind;
use hushmath_proto::key_holder_server::{self, KeyHolderServer};
use hushmath_proto::{Chunk, Definition, Evidence, JobRef, KeysDeleted, Upload, UploadHeader};
use hushmath_store::Reader;
use tonic::service::Routes;
use tonic::{Request, Response, Streaming};
use zeroize::Zeroizing;

use super::Dealt;
use crate::daemon::{Registry, Session};
use crate::hash::fingerprint;
use crate::prefhe::{PARCEL_BYTES, Prefhe};
use crate::threads::blocking;
use crate::transfer::{self, Answer, Incoming, LONGEST_MESSAGE, Sink, Streamed};
use crate::{Error, ErrorKind, Result};

/// One object: the common secret, the signed public key, and then the evaluation keys.
const KEYS: &str = "keys";
const SECRET: usize = 0;
const PUBLIC: usize = 1;
/// A fact for each receiver: the fingerprint of the one key that it is re-encrypted to.
const RECEIVER: &str = "receiver";

pub(crate) fn add_service(routes: Routes, registry: Arc<Registry>) -> Routes {
    routes.add_service(
        KeyHolderServer::new(Service(registry)).max_decoding_message_size(LONGEST_MESSAGE),
    )
}

struct Service(Arc<Registry>);

#[tonic::async_trait]
impl key_holder_server::KeyHolder for Service {
    type OpenStream = Streamed<Chunk>;
    type KeystreamStream = Streamed<Chunk>;
    type ReencryptionStream = Streamed<Chunk>;

    async fn open(&self, request: Request<Definition>) -> Answer<Streamed<Chunk>> {
        let (caller, registry) = (caller(&request)?, Arc::clone(&self.0));
        let keys = blocking(move || {
            make_keys(&registry, &*registry.open(request.get_ref(), &caller, Role::Server)?)
        })
        .await?;
        Ok(Response::new(transfer::reply(move |sink| {
            (PUBLIC..keys.len()).try_for_each(|index| sink(keys.read(index)?))
        })))
    }

    async fn reencryption(&self, request: Request<Streaming<Upload>>) -> Answer<Streamed<Chunk>> {
        let (caller, registry) = (caller(&request)?, Arc::clone(&self.0));
        let (header, records) = Incoming::upload(request.into_inner()).await?;
        let key = blocking(move || reencryption_key(&registry, &caller, &header, records));
        let key = key.await?;
        Ok(Response::new(transfer::reply(|sink| sink(key))))
    }

    async fn keystream(&self, request: Request<Streaming<Upload>>) -> Answer<Streamed<Chunk>> {
        let (caller, registry) = (caller(&request)?, Arc::clone(&self.0));
        let (header, records) = Incoming::upload(request.into_inner()).await?;
        Ok(Response::new(transfer::reply(move |sink| {
            keystream(&*find(&registry, &header.job_id, &caller)?, &header, records, sink)
        })))
    }

    async fn attest(&self, request: Request<JobRef>) -> Answer<Evidence> {
        let (caller, registry) = (caller(&request)?, Arc::clone(&self.0));
        let evidence = blocking(move || {
            let session = find(&registry, &request.get_ref().job_id, &caller)?;
            let host =
                registry.enclave.as_ref().ok_or_else(|| Error::invalid("this is no enclave"))?;
            live_scheme(&session)?;
            host.evidence(&session.object(KEYS, "common")?.read(SECRET)?)
        });
        Ok(Response::new(evidence.await?))
    }

    async fn close(&self, request: Request<JobRef>) -> Answer<KeysDeleted> {
        let (caller, registry) = (caller(&request)?, Arc::clone(&self.0));
        let closed = blocking(move || {
            let session = registry.find(&request.get_ref().job_id, &caller, Role::Server)?;
            session.change(|transition| transition.end(Kind::Done, ""))?;
            session.delete_objects(&[KEYS])?;
            session.info("the job is over, and its keys are deleted");
            Ok(KeysDeleted {})
        });
        Ok(Response::new(closed.await?))
    }
}

fn make_keys(registry: &Registry, session: &Session) -> Result<Reader> {
    let scheme = live_scheme(session)?;
    session.object_made_once(KEYS, "common", |keys| match &registry.enclave {
        Some(host) => host.deal(&charter(session)?, keys),
        None => scheme.deal(terms(session)?, &session.home.identity(), keys),
    })
}

fn reencryption_key(
    registry: &Registry,
    caller: &PublicKey,
    header: &UploadHeader,
    records: Incoming,
) -> Result<Vec<u8>> {
    let session = &*find(registry, &header.job_id, caller)?;
    let (scheme, receiver) = (live_scheme(session)?, session.roster.named(&header.owner)?);
    let signed = records.limit(scheme.longest_record()).only()?;
    let secret = Zeroizing::new(keys_named(session, header)?.read(SECRET)?);
    let request = super::Request { caller, receiver: &receiver.key, signed: &signed };
    let key = match &registry.enclave {
        Some(host) => host.issue(&charter(session)?, &secret, request)?,
        None => scheme.issue(terms(session)?, &secret, request)?,
    };
    let standing = session
        .change(|transition| transition.record(RECEIVER, &receiver.name, &fingerprint(&signed)))?;
    if standing == fingerprint(&signed) { Ok(key) } else { Err(Error::changed_key(&receiver.name)) }
}

fn keystream(
    session: &Session,
    header: &UploadHeader,
    records: Incoming,
    sink: &mut Sink<'_>,
) -> Result<()> {
    live_scheme(session)?;
    let (prefhe, plan, identity) =
        (session.scheme_as::<Prefhe>()?, session.job.plan(), &session.home.identity());
    let party = plan
        .job()
        .party(&header.owner)
        .filter(|&party| prefhe.lite && plan.public_row_counts(party).contains(&header.rows));
    let party = party
        .ok_or_else(|| Error::malformed("the caller", "an input that the job does not have"))?;
    let (parcel, signed) =
        (records.limit(PARCEL_BYTES).only()?, keys_named(session, header)?.read(PUBLIC)?);
    let common = Purpose::Common.verify(
        &identity.public_key(),
        &session.roster.id,
        prefhe.context()?,
        &signed,
    )?;
    prefhe.encrypt_keystream(
        (identity, &session.roster),
        &common,
        (party, header.rows),
        &parcel,
        sink,
    )
}

/// A job that the server has opened here before.
fn find(registry: &Registry, job: &[u8], caller: &PublicKey) -> Result<Arc<Session>> {
    registry
        .find(job, caller, Role::Server)
        .map_err(|error| if error.kind() == ErrorKind::NotReady { lost_key() } else { error })
}

/// The job's keys, if they are those that the server has.
fn keys_named(session: &Session, header: &UploadHeader) -> Result<Reader> {
    let keys = session.object(KEYS, "common")?;
    if fingerprint(&keys.read(PUBLIC)?) == header.key_fingerprint {
        Ok(keys)
    } else {
        Err(lost_key())
    }
}

/// A job that is over gets no keys, ever again.
fn live_scheme(session: &Session) -> Result<&dyn Dealt> {
    if !session.is_live()? {
        return Err(Error::ended("the job is over, and its keys are deleted"));
    }
    super::scheme(session)
}

fn terms(session: &Session) -> Result<Terms> {
    super::terms(session.job.plan(), &session.roster)
}

fn charter(session: &Session) -> Result<Charter> {
    session.scheme_as::<Prefhe>()?.charter(&session.roster)
}

fn lost_key() -> Error {
    Error::temporary(
        "it no longer has the key that this job's inputs are under; restore its home from a backup, or cancel the job",
    )
}
