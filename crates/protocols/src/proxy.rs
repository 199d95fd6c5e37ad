//! A proxy's service, and the server's calls to it. What is asked is up to the protocol.

use std::sync::Arc;

use hushmath_daemon::{Registry, Session};
use hushmath_member::daemons::DaemonSpec;
use hushmath_member::error::peer_message;
use hushmath_member::home::close_at;
use hushmath_member::life_cycle::Fact;
use hushmath_member::threads::{blocking, parallel_map, wait};
use hushmath_member::transfer::{
    self, Incoming, LONGEST_MESSAGE, RpcResult, Streamed, response_of,
};
use hushmath_member::{Error, ErrorKind, Result};
use hushmath_net::{Member, Peer, Role, caller};
use hushmath_proto::proxy_client::ProxyClient;
use hushmath_proto::proxy_server::{Proxy, ProxyServer};
use hushmath_proto::{Chunk, Definition, JobRef, KeysDeleted, ProxyOpened, Upload, UploadHeader};
use tonic::service::Routes;
use tonic::{Request, Response, Streaming};

use crate::question;

/// What a protocol does at a proxy.
pub(crate) trait ProxyProtocol: Send + Sync {
    /// Answers the server's question about the result of a receiver, which is given by its index in
    /// the job. It may block.
    fn answer(
        &self,
        session: &Session,
        receiver: usize,
        question: Incoming,
    ) -> Result<Vec<Vec<u8>>>;
}

pub(crate) fn add_service(routes: Routes, registry: Arc<Registry>) -> Routes {
    routes
        .add_service(ProxyServer::new(Service(registry)).max_decoding_message_size(LONGEST_MESSAGE))
}

/// The daemons of a job with one server and this many proxies.
pub(crate) fn daemons(proxies: usize) -> Vec<DaemonSpec> {
    let proxy =
        |number| DaemonSpec { name: format!("proxy{number}"), ..DaemonSpec::sole(Role::Proxy) };
    [DaemonSpec::sole(Role::Server)].into_iter().chain((1..=proxies).map(proxy)).collect()
}

/// Has the proxies that are up look at a new job, so that one that must refuse it does so at the
/// first join.
pub(crate) fn announce(session: &Session) -> Result<()> {
    if !session.stored().owners(Fact::Joined)?.is_empty() {
        return Ok(());
    }
    let opened = parallel_map(session.roster.all(Role::Proxy).collect(), |proxy| {
        ProxyLink::open(session, proxy).map(drop)
    });
    opened
        .into_iter()
        .filter_map(Result::err)
        .find(|error| error.kind() == ErrorKind::Invalid)
        .map_or(Ok(()), Err)
}

/// Has every proxy delete what it stored for a job's join, if the job has one.
pub(crate) fn close(session: &Session) -> Result<()> {
    let helpers = session.roster.all(Role::Proxy).filter(|_| session.job.plan().join().is_some());
    let close = |proxy| wait(close_at(&session.dial(proxy)?, Role::Proxy, session.roster.id));
    parallel_map(helpers.collect(), close).into_iter().collect()
}

/// A proxy at which a job is open. Its methods block.
pub(crate) struct ProxyLink<'a> {
    session: &'a Session,
    peer: Peer,
}

impl<'a> ProxyLink<'a> {
    pub(crate) fn open(session: &'a Session, proxy: &Member) -> Result<Self> {
        let peer = session.dial(proxy)?;
        response_of(&peer, wait(ProxyClient::new(peer.channel()).open(session.definition())))?;
        Ok(ProxyLink { session, peer })
    }

    /// Sends the records of a question about a receiver's result, and gives those of the answer.
    pub(crate) fn ask(&self, receiver: &str, records: Vec<Vec<u8>>) -> Result<Incoming> {
        let header = UploadHeader {
            job_id: self.session.roster.id.into(),
            owner: receiver.to_owned(),
            ..UploadHeader::default()
        };
        let call = async |stream| ProxyClient::new(self.peer.channel()).ask(stream).await;
        question::send(self.session, &self.peer, header, records, call)
    }
}

struct Service(Arc<Registry>);

#[tonic::async_trait]
impl Proxy for Service {
    type AskStream = Streamed<Chunk>;

    async fn open(&self, request: Request<Definition>) -> RpcResult<ProxyOpened> {
        let caller = caller(&request)?;
        let registry = Arc::clone(&self.0);
        blocking(move || registry.open(request.get_ref(), &caller, Role::Server)).await?;
        Ok(Response::new(ProxyOpened {}))
    }

    async fn ask(&self, request: Request<Streaming<Upload>>) -> RpcResult<Streamed<Chunk>> {
        let caller = caller(&request)?;
        let registry = Arc::clone(&self.0);
        let (header, question) = Incoming::upload(request.into_inner()).await?;
        let records = blocking(move || {
            let session = registry.find(&header.job_id, &caller, Role::Server)?;
            session.is_live()?;
            let receivers = session.job.plan().job().receivers();
            let receiver = receivers.iter().position(|name| *name == header.owner);
            let receiver = receiver
                .ok_or_else(|| Error::not_a_receiver(&peer_message(&header.owner), receivers))?;
            let question = question.limit(session.instance()?.longest_record());
            session.role::<dyn ProxyProtocol>()?.answer(&session, receiver, question)
        });
        let records = records.await?;
        Ok(Response::new(transfer::reply(|sink| records.into_iter().try_for_each(sink))))
    }

    async fn close(&self, request: Request<JobRef>) -> RpcResult<KeysDeleted> {
        let caller = caller(&request)?;
        let registry = Arc::clone(&self.0);
        blocking(move || registry.find(&request.get_ref().job_id, &caller, Role::Server)?.close())
            .await?;
        Ok(Response::new(KeysDeleted {}))
    }
}
