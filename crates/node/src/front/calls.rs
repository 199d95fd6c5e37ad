//! The calls of parties and receivers.

use std::sync::Arc;
use std::time::Duration;

use hushmath_net::{Member, PublicKey, Role, caller};
use hushmath_proto::jobs_server::{Jobs, JobsServer};
use hushmath_proto::{
    AcceptedInput, Chunk, DatasetList, DatasetsRequest, Definition, Evidence, FindRequest, JobRef,
    JobStatus, StatusRequest, Upload, UploadHeader,
};
use prost::Message;
use tonic::service::Routes;
use tonic::{Request, Response, Streaming};

use super::driver::{DRIVER, end_if_unpaired, end_like};
use super::{INPUT, JOINED, RECEIVER, REPLY, accepted, advance, datasets, find, status};
use crate::daemon::{Registry, Session};
use crate::prefhe::dealt;
use crate::roster::fingerprint;
use crate::transfer::{self, Answer, Incoming, LONGEST_MESSAGE, Streamed, blocking};
use crate::{Error, ErrorKind, Home, Result};

const LONGEST_POLL: Duration = Duration::from_secs(60);

pub(crate) fn add_service(routes: Routes, registry: Arc<Registry>) -> Routes {
    routes
        .add_service(JobsServer::new(Service(registry)).max_decoding_message_size(LONGEST_MESSAGE))
}

/// Answers a member in `role` that asks how a job stands, once that differs from what it has seen.
pub(crate) async fn long_poll(
    registry: &Arc<Registry>,
    request: Request<StatusRequest>,
    role: Role,
) -> Answer<JobStatus> {
    let (key, registry) = (caller(&request)?, Arc::clone(registry));
    let StatusRequest { job_id, slot, seen } = request.into_inner();
    let session = blocking(move || registry.look_up(&job_id, &slot, &key, role)).await?;
    let (mut changes, deadline) = (session.changes(), tokio::time::Instant::now() + LONGEST_POLL);
    loop {
        let session = Arc::clone(&session);
        let current = blocking(move || status(&session, session.caller(&key, role)?)).await?;
        if seen.as_ref() != Some(&current)
            || tokio::time::timeout_at(deadline, changes.changed()).await.is_err()
        {
            return Ok(Response::new(current));
        }
    }
}

struct Service(Arc<Registry>);

#[tonic::async_trait]
impl Jobs for Service {
    type FetchKeyStream = Streamed<Chunk>;
    type FetchReplyStream = Streamed<Chunk>;

    async fn find(&self, request: Request<FindRequest>) -> Answer<Definition> {
        let home = self.0.home().clone();
        let caller = party_in_network(&home, &request)?;
        Ok(Response::new(
            blocking(move || find::anywhere(&home, &caller, request.into_inner())).await?,
        ))
    }

    async fn join(&self, request: Request<Definition>) -> Answer<JobStatus> {
        let (key, registry) = (caller(&request)?, Arc::clone(&self.0));
        let session = blocking(move || registry.open(request.get_ref(), &key, Role::Party)).await?;
        act(session, key, join).await
    }

    async fn publish_key(&self, request: Request<Streaming<Upload>>) -> Answer<JobStatus> {
        let key = caller(&request)?;
        let (header, records) = Incoming::upload(request.into_inner()).await?;
        act(self.session(header.job_id, key).await?, key, |session, member| {
            publish_key(session, member, records)
        })
        .await
    }

    async fn fetch_key(&self, request: Request<JobRef>) -> Answer<Streamed<Chunk>> {
        let key = caller(&request)?;
        let session = self.session(request.into_inner().job_id, key).await?;
        party(&session, session.caller(&key, Role::Party)?)?;
        Ok(Response::new(transfer::reply(move |sink| sink(input_key(&session)?))))
    }

    async fn fetch_evidence(&self, request: Request<JobRef>) -> Answer<Evidence> {
        let key = caller(&request)?;
        let session = self.session(request.into_inner().job_id, key).await?;
        Ok(Response::new(session.off_thread(dealt::evidence).await?))
    }

    async fn submit(&self, request: Request<Streaming<Upload>>) -> Answer<JobStatus> {
        let (key, registry) = (caller(&request)?, Arc::clone(&self.0));
        let (header, records) = Incoming::upload(request.into_inner()).await?;
        act(self.session(header.job_id.clone(), key).await?, key, move |session, member| {
            submit(&registry, session, member, header, records)
        })
        .await
    }

    async fn get_status(&self, request: Request<StatusRequest>) -> Answer<JobStatus> {
        long_poll(&self.0, request, Role::Party).await
    }

    async fn fetch_reply(&self, request: Request<JobRef>) -> Answer<Streamed<Chunk>> {
        let key = caller(&request)?;
        let session = self.session(request.into_inner().job_id, key).await?;
        let reply = blocking(move || {
            let receiver = receiver(&session, session.caller(&key, Role::Party)?)?;
            session.is_live()?;
            session
                .fact(REPLY, receiver)?
                .ok_or_else(|| Error::new(ErrorKind::NotReady, "the job has no result yet"))?;
            session.object(REPLY, receiver)
        });
        let reply = reply.await?;
        Ok(Response::new(transfer::reply(move |sink| {
            (0..reply.len()).try_for_each(|index| sink(reply.read(index)?))
        })))
    }

    async fn datasets(&self, request: Request<DatasetsRequest>) -> Answer<DatasetList> {
        let home = self.0.home().clone();
        let owner = party_in_network(&home, &request)?;
        let listed = blocking(move || {
            let delete = request.into_inner().delete;
            delete.map_or(Ok(()), |name| datasets::delete(&home.store, &owner, &name))?;
            Ok(datasets::list(&home.store, &owner)?
                .into_iter()
                .map(|(_, dataset)| dataset)
                .collect())
        });
        Ok(Response::new(DatasetList { datasets: listed.await? }))
    }

    async fn cancel(&self, request: Request<JobRef>) -> Answer<JobStatus> {
        let key = caller(&request)?;
        act(self.session(request.into_inner().job_id, key).await?, key, cancel).await
    }
}

impl Service {
    async fn session(&self, id: Vec<u8>, caller: PublicKey) -> Result<Arc<Session>> {
        let registry = Arc::clone(&self.0);
        blocking(move || registry.find(&id, &caller, Role::Party)).await
    }
}

/// Makes a participant's change, moves the job on, and tells where it then stands. All of it runs
/// to its end even if the caller hangs up.
async fn act(
    session: Arc<Session>,
    caller: PublicKey,
    change: impl FnOnce(&Session, &Member) -> Result<()> + Send + 'static,
) -> Answer<JobStatus> {
    let acted = blocking(move || {
        let member = session.caller(&caller, Role::Party)?;
        if let Err(error) = change(&session, member) {
            let error = end_like(&session, error);
            if error.kind() == ErrorKind::Ended {
                advance(&session);
            }
            return Err(error);
        }
        // Whatever stalled the job may be mended by now, and the caller should hear how a new try goes.
        session.note_trouble(DRIVER, None);
        advance(&session);
        status(&session, member)
    });
    Ok(Response::new(acted.await?))
}

fn join(session: &Session, member: &Member) -> Result<()> {
    if !session.is_live()? {
        return Ok(());
    }
    if session.fact(JOINED, &member.name)?.is_none() {
        session.scheme()?.open(session)?;
    }
    session.change(|transition| {
        party(session, member)
            .map_or(Ok(()), |party| datasets::attach(session, transition, party))?;
        transition.record(JOINED, &member.name, &[]).map(drop)
    })
}

fn publish_key(session: &Session, member: &Member, records: Incoming) -> Result<()> {
    let (receiver, scheme) = (receiver(session, member)?, session.scheme()?);
    let key = records.limit(scheme.longest_record()).only()?;
    let standing = match session.fact(RECEIVER, receiver)? {
        Some(standing) => standing,
        None => {
            session.is_live()?;
            scheme.accept_key(session, receiver, &key)?;
            session
                .change(|transition| transition.record(RECEIVER, receiver, &fingerprint(&key)))?
        }
    };
    if standing == fingerprint(&key) { Ok(()) } else { Err(Error::changed_key(receiver)) }
}

/// An upload is an attempt with an object of its own. Recording its fact is what accepts it.
fn submit(
    registry: &Registry,
    session: &Session,
    member: &Member,
    header: UploadHeader,
    records: Incoming,
) -> Result<()> {
    let (party, name, scheme) = (party(session, member)?, &member.name, session.scheme()?);
    let declared = &session.job.plan().job().parties()[party];
    let already_accepted = || match accepted(session, name)? {
        Some(input) if input.input_tag != header.input_tag => Err(Error::changed_input(declared)),
        standing => Ok(standing.is_some()),
    };
    if already_accepted()? {
        return Ok(());
    }
    let allowed = session.job.plan().public_row_counts(party);
    if header.input_tag.len() != 32 || !allowed.contains(&header.rows) {
        return Err(Error::malformed(name, "a tag or a row count that the job does not allow"));
    }
    if header.key_fingerprint != fingerprint(&input_key(session)?) {
        return Err(Error::invalid(
            "the input is encrypted under another key than the job's; submit it again",
        ));
    }

    if declared.dataset().is_some() {
        registry.check_stored(member, &session.roster.id, scheme.cost().upload_bytes[party])?;
    }

    let _turn = session.uploading.of(member.key).try_acquire_owned().map_err(|_| {
        Error::temporary(format!(
            "`{name}` has several uploads to this job in progress; end them, and try again"
        ))
    })?;

    let attempt = format!("{name}-{}", hex::encode(rand::random::<[u8; 8]>()));
    let mut upload =
        session.home.store.create(&datasets::shelf(session, party), INPUT, &attempt)?;
    let mut records = records.limit(scheme.longest_record());
    for index in 0..scheme.upload_records(party, header.rows) {
        let record = records.next()?;
        scheme
            .check_record(session, (party, header.rows), index, &record)
            .map_err(|error| Error::malformed(name, error))?;
        upload.append(&record)?;
    }
    records.finish()?;

    let (input_tag, key_fingerprint) = (header.input_tag.clone(), header.key_fingerprint.clone());
    let input = AcceptedInput { input_tag, rows: header.rows, attempt, key_fingerprint };
    session.change(|transition| {
        if already_accepted()? {
            return Ok(());
        }
        transition.commit(upload)?;
        match declared.dataset() {
            Some(dataset) => {
                datasets::create(session, party, dataset, input)?;
                datasets::attach(session, transition, party)?;
                // Another job's upload may have come first.
                already_accepted()?;
            }
            None => {
                transition.record(INPUT, name, &input.encode_to_vec())?;
                end_if_unpaired(session, transition)?;
            }
        }
        session.info(format_args!("accepted the input of {name}"));
        Ok(())
    })
}

fn cancel(session: &Session, member: &Member) -> Result<()> {
    super::cancel(&session.home.store, &session.roster.id, &format!("`{}`", member.name))?;
    session.abandon();
    Ok(())
}

/// The caller of what is not about one open job.
fn party_in_network<T>(home: &Home, request: &Request<T>) -> Result<Member> {
    let (party, own) =
        (home.caller(&caller(request)?, |role| role == Role::Party)?, home.member()?);
    if own.owner.is_some_and(|owner| owner != party.name) {
        return Err(Error::invalid(format!("`{}` works for its owner alone", own.name)));
    }
    Ok(party)
}

/// A job that has ended makes no keys.
fn input_key(session: &Session) -> Result<Vec<u8>> {
    match session.is_live()? {
        true => session.scheme()?.input_key(session),
        false => Err(Error::just_finished()),
    }
}

fn party(session: &Session, member: &Member) -> Result<usize> {
    session.job.plan().job().party(&member.name).ok_or_else(|| Error::not_a_party(&member.name))
}

fn receiver<'a>(session: &Session, member: &'a Member) -> Result<&'a str> {
    let receivers = session.job.plan().job().receivers();
    if receivers.contains(&member.name) {
        Ok(&member.name)
    } else {
        Err(Error::not_a_receiver(&member.name, receivers))
    }
}
