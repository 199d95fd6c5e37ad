//! The calls of parties and receivers.

use std::sync::Arc;
use std::time::Duration;

use hushmath_member::life_cycle::objects::{POSITIONS, REPLY};
use hushmath_member::life_cycle::{Fact, datasets};
use hushmath_member::threads::blocking;
use hushmath_member::transfer::{self, Incoming, LONGEST_MESSAGE, RpcResult, Streamed};
use hushmath_member::{Error, ErrorKind, Home, Result};
use hushmath_net::{Member, PublicKey, Role, caller};
use hushmath_proto::jobs_server::{Jobs, JobsServer};
use hushmath_proto::{
    Chunk, DatasetList, DatasetsRequest, Definition, Evidence, FindRequest, JobRef, JobStatus,
    Logs, Statement, StatusRequest, Upload,
};
use tonic::service::Routes;
use tonic::{Request, Response, Streaming};

use super::audit::all_logs;
use super::changes::{
    apply_change, cancel, close, input_key, join, party, publish_key, receiver, send_key_list,
};
use super::inputs::submit;
use super::status::status;
use crate::driver::advance;
use crate::driver::repair::discard_damaged;
use crate::{Registry, Session};

const LONGEST_POLL: Duration = Duration::from_secs(60);

pub(super) fn add_service(routes: Routes, registry: Arc<Registry>) -> Routes {
    routes
        .add_service(JobsServer::new(Service(registry)).max_decoding_message_size(LONGEST_MESSAGE))
}

/// Answers a member in `role` that asks how a job stands, once that differs from what it has seen.
pub async fn long_poll(
    registry: &Arc<Registry>,
    request: Request<StatusRequest>,
    role: Role,
) -> RpcResult<JobStatus> {
    let key = caller(&request)?;
    let registry = Arc::clone(registry);
    let StatusRequest { job_id, slot: name_hash, seen } = request.into_inner();
    let session = blocking(move || registry.look_up(&job_id, &name_hash, &key, role)).await?;
    let mut changes = session.changes();
    let deadline = tokio::time::Instant::now() + LONGEST_POLL;
    loop {
        let session = Arc::clone(&session);
        let current = blocking(move || status(&session, &session.caller(&key, role)?)).await?;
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
    type FetchPositionsStream = Streamed<Chunk>;
    type FetchReplyStream = Streamed<Chunk>;

    async fn find(&self, request: Request<FindRequest>) -> RpcResult<Definition> {
        let caller = party_in_network(self.0.home(), &request)?;
        let registry = Arc::clone(&self.0);
        Ok(Response::new(
            blocking(move || registry.find_definition_anywhere(&caller, request.into_inner()))
                .await?,
        ))
    }

    async fn join(&self, request: Request<Definition>) -> RpcResult<JobStatus> {
        let key = caller(&request)?;
        let registry = Arc::clone(&self.0);
        let approval = request.get_ref().approval.clone();
        let session = blocking(move || registry.open(request.get_ref(), &key, Role::Party)).await?;
        apply_change(session, key, |session, member| join(session, member, approval)).await
    }

    async fn publish_key(&self, request: Request<Streaming<Upload>>) -> RpcResult<JobStatus> {
        let key = caller(&request)?;
        let (header, records) = Incoming::upload(request.into_inner()).await?;
        apply_change(self.session(header.job_id, key).await?, key, |session, member| {
            publish_key(session, member, records)
        })
        .await
    }

    async fn fetch_key(&self, request: Request<JobRef>) -> RpcResult<Streamed<Chunk>> {
        let key = caller(&request)?;
        let session = self.session(request.into_inner().job_id, key).await?;
        party(&session, &session.caller(&key, Role::Party)?)?;
        Ok(Response::new(transfer::reply(move |sink| sink(input_key(&session)?))))
    }

    async fn fetch_evidence(&self, request: Request<JobRef>) -> RpcResult<Evidence> {
        let key = caller(&request)?;
        let session = self.session(request.into_inner().job_id, key).await?;
        Ok(Response::new(
            session.off_thread(|session| session.coordinator()?.evidence(session)).await?,
        ))
    }

    async fn send_key_list(&self, request: Request<Streaming<Upload>>) -> RpcResult<JobStatus> {
        let key = caller(&request)?;
        let (header, records) = Incoming::upload(request.into_inner()).await?;
        apply_change(self.session(header.job_id, key).await?, key, move |session, member| {
            send_key_list(session, member, header.rows, records)
        })
        .await
    }

    async fn fetch_positions(&self, request: Request<JobRef>) -> RpcResult<Streamed<Chunk>> {
        let key = caller(&request)?;
        let session = self.session(request.into_inner().job_id, key).await?;
        let party = session.off_thread(move |session| {
            let member = &session.caller(&key, Role::Party)?;
            party(session, member)?;
            session.check_live()?;
            let placed = session.stored().fact(Fact::Placed, &member.name)?;
            let unready = || Error::new(ErrorKind::NotReady, "the caller has no positions yet");
            placed.map(|_| member.name.clone()).ok_or_else(unready)
        });
        let party = party.await?;
        Ok(Response::new(send_object(session, POSITIONS, party)))
    }

    async fn submit(&self, request: Request<Streaming<Upload>>) -> RpcResult<JobStatus> {
        let key = caller(&request)?;
        let registry = Arc::clone(&self.0);
        let (header, records) = Incoming::upload(request.into_inner()).await?;
        apply_change(
            self.session(header.job_id.clone(), key).await?,
            key,
            move |session, member| submit(&registry, session, member, header, records),
        )
        .await
    }

    async fn get_status(&self, request: Request<StatusRequest>) -> RpcResult<JobStatus> {
        long_poll(&self.0, request, Role::Party).await
    }

    async fn fetch_reply(&self, request: Request<JobRef>) -> RpcResult<Streamed<Chunk>> {
        let key = caller(&request)?;
        let session = self.session(request.into_inner().job_id, key).await?;
        let receiver = session.off_thread(move |session| {
            let member = session.caller(&key, Role::Party)?;
            let receiver = receiver(session, &member)?;
            if !session.stored().has_reply(receiver)? {
                session.is_live()?;
            }
            let unready = || Error::new(ErrorKind::NotReady, "the job has no result yet");
            session
                .stored()
                .fact(Fact::Reply, receiver)?
                .map(|_| receiver.to_owned())
                .ok_or_else(unready)
        });
        let receiver = receiver.await?;
        session.info(format_args!("{receiver} fetches its result"));
        Ok(Response::new(send_object(session, REPLY, receiver)))
    }

    async fn datasets(&self, request: Request<DatasetsRequest>) -> RpcResult<DatasetList> {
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

    async fn cancel(&self, request: Request<JobRef>) -> RpcResult<JobStatus> {
        self.act(request, cancel).await
    }

    async fn close(&self, request: Request<JobRef>) -> RpcResult<JobStatus> {
        self.act(request, close).await
    }

    async fn audit(&self, request: Request<JobRef>) -> RpcResult<Logs> {
        let key = caller(&request)?;
        let session = self.session(request.into_inner().job_id, key).await?;
        let logs = session.off_thread(move |session| {
            let name = session.caller(&key, Role::Party)?.name;
            session.info(format_args!("{name} fetches the audit record"));
            all_logs(session)
        });
        Ok(Response::new(Logs { logs: logs.await? }))
    }
}

impl Service {
    /// Makes a change that needs nothing but the caller's statement.
    async fn act(
        &self,
        request: Request<JobRef>,
        change: fn(&Session, &Member, Option<Statement>) -> Result<()>,
    ) -> RpcResult<JobStatus> {
        let key = caller(&request)?;
        let JobRef { job_id, statement } = request.into_inner();
        apply_change(self.session(job_id, key).await?, key, move |session, member| {
            change(session, member, statement)
        })
        .await
    }

    async fn session(&self, id: Vec<u8>, caller: PublicKey) -> Result<Arc<Session>> {
        let registry = Arc::clone(&self.0);
        blocking(move || registry.find(&id, &caller, Role::Party)).await
    }
}

/// Streams an object that the driver has made. If it is damaged, the driver makes it again.
fn send_object(session: Arc<Session>, kind: &'static str, owner: String) -> Streamed<Chunk> {
    transfer::reply(move |sink| {
        let sent = session
            .object(kind, &owner)
            .and_then(|object| (0..object.len()).try_for_each(|index| sink(object.read(index)?)));
        sent.or_else(|error| {
            discard_damaged(&session, error)?;
            advance(&session);
            Err(Error::temporary("the stored reply was damaged, and is being made again")
                .with_remedy("try again"))
        })
    })
}

/// The party that makes a call which is not about one open job. It must be in `network.toml`.
fn party_in_network<T>(home: &Home, request: &Request<T>) -> Result<Member> {
    let party = home.caller(&caller(request)?, |role| role == Role::Party)?;
    let own = home.member()?;
    if own.owner.is_some_and(|owner| owner != party.name) {
        return Err(Error::invalid(format!("`{}` works for its owner alone", own.name)));
    }
    Ok(party)
}
