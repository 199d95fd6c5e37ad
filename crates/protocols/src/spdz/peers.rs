//! What players ask of one another outside the protocol: how the job stands, and to be listened to.

use std::sync::Arc;
use std::time::Duration;

use hushmath_daemon::driver::restart_grace;
use hushmath_daemon::{Registry, Session, long_poll, own_log};
use hushmath_member::audit::empty_log;
use hushmath_member::error::peer_message;
use hushmath_member::life_cycle::Fact;
use hushmath_member::threads::{blocking, wait};
use hushmath_member::transfer::{RpcResult, Streamed, response_of};
use hushmath_member::{Error, ErrorKind, Result, roster};
use hushmath_net::{Member, Role, caller};
use hushmath_proto::ending::Kind;
use hushmath_proto::players_client::PlayersClient;
use hushmath_proto::players_server::{Players, PlayersServer};
use hushmath_proto::{Chunk, Definition, FindRequest, JobRef, JobStatus, Log, StatusRequest};
use tokio::task::JoinSet;
use tonic::service::Routes;
use tonic::{Request, Response};

use super::{Spdz, links};

/// The pause between two calls doubles from the first to the second while they fail.
const SHORTEST_PAUSE: Duration = Duration::from_millis(20);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);

pub(crate) fn add_service(routes: Routes, registry: Arc<Registry>) -> Routes {
    routes.add_service(PlayersServer::new(Service(registry)))
}

/// Follows the job at every other player, until what it gives is dropped.
pub(super) fn watch(session: &Arc<Session>) -> JoinSet<Result<()>> {
    let players = session.roster.all(Role::Player).zip(session.roster.all(Role::Party));
    let others = players.filter(|(player, _)| player.key != session.home.identity().public_key());
    others
        .map(|(player, owner)| follow(Arc::clone(session), player.clone(), owner.name.clone()))
        .collect()
}

/// Asks another player for its log of the job.
pub(super) fn log_of(session: &Session, player: &Member) -> Result<Log> {
    let peer = session.dial(player)?;
    let definition = session.roster.public_definition();
    response_of(&peer, wait(PlayersClient::new(peer.channel()).audit(definition)))
}

struct Service(Arc<Registry>);

#[tonic::async_trait]
impl Players for Service {
    type ListenStream = Streamed<Chunk>;

    async fn find(&self, request: Request<FindRequest>) -> RpcResult<Definition> {
        let registry = Arc::clone(&self.0);
        let caller = registry.home().caller(&caller(&request)?, |role| role == Role::Player)?;
        Ok(Response::new(
            blocking(move || registry.find_definition(&caller, &request.get_ref().slot)).await?,
        ))
    }

    async fn get_status(&self, request: Request<StatusRequest>) -> RpcResult<JobStatus> {
        long_poll(&self.0, request, Role::Player).await
    }

    async fn audit(&self, request: Request<Definition>) -> RpcResult<Log> {
        let (caller, registry) = (caller(&request)?, Arc::clone(&self.0));
        let log = blocking(move || {
            match registry.find(&roster::id_of(request.get_ref()), &caller, Role::Player) {
                Err(error) if error.kind() == ErrorKind::NotReady => {
                    registry.home().caller(&caller, |role| role == Role::Player)?;
                    empty_log(registry.home(), request.get_ref())
                }
                session => own_log(&*session?),
            }
        });
        Ok(Response::new(log.await?))
    }

    async fn listen(&self, request: Request<JobRef>) -> RpcResult<Streamed<Chunk>> {
        let caller = caller(&request)?;
        let registry = Arc::clone(&self.0);
        let messages = blocking(move || {
            let session = registry.find(&request.get_ref().job_id, &caller, Role::Player)?;
            if !session.is_live()? {
                return Err(Error::ended("the job is over"));
            }
            let spdz = session.role::<Spdz>()?;
            let (outbox, messages) = links::outbox(&spdz.parameters);
            spdz.listeners.lock()[session.roster.index(Role::Player, &caller)?] = Some(outbox);
            session.notify_change();
            Ok(messages)
        });
        Ok(Response::new(messages.await?))
    }
}

async fn follow(session: Arc<Session>, player: Member, owner: String) -> Result<()> {
    let mut peer = session.dial(&player)?;
    let mut seen = None;
    let mut pause = SHORTEST_PAUSE;
    loop {
        let request = StatusRequest {
            job_id: session.roster.id.into(),
            slot: session.roster.name_hash.into(),
            seen: seen.take(),
        };
        let response =
            response_of(&peer, PlayersClient::new(peer.channel()).get_status(request).await);
        if response.as_ref().is_err_and(|error| error.kind() != ErrorKind::NotReady) {
            // `network.toml` may have another address for it by now.
            peer = session.dial(&player)?;
        }
        pause = if response.is_ok() { SHORTEST_PAUSE } else { LONGEST_PAUSE.min(2 * pause) };
        let learnt = session
            .off_thread({
                let player = player.clone();
                let owner = owner.clone();
                move |session| learn(session, &player, &owner, response)
            })
            .await;
        seen = learnt.clone().unwrap_or_default();
        let reported = seen.as_ref().map(|status| &status.trouble).filter(|text| !text.is_empty());
        let reported = reported
            .map(|text| Error::temporary(format!("{}: {}", player.name, peer_message(text))));
        session.set_last_error(&player.name, learnt.err().or(reported).as_ref());
        tokio::time::sleep(pause).await;
    }
}

/// Records what a peer's status says. A player is believed about its own owner, and that the job
/// has ended, since it could stop the job anyway.
fn learn(
    session: &Session,
    player: &Member,
    owner: &str,
    response: Result<JobStatus>,
) -> Result<Option<JobStatus>> {
    let response = match response {
        Err(error) if error.kind() == ErrorKind::NotReady => return Ok(None),
        Err(error) if error.kind() == ErrorKind::Ended => {
            let cause = peer_message(error.cause_of_ending().unwrap_or_default());
            return session.change(|transition| transition.end(Kind::Aborted, cause)).map(|_| None);
        }
        response => response?,
    };
    session.change(|transition| {
        for (fact, names) in
            [(Fact::Joined, &response.joined), (Fact::SubmittedElsewhere, &response.submitted)]
        {
            if names.iter().any(|name| name == owner) {
                transition.record(fact, owner, &[])?;
            }
        }
        match response.ending.as_ref().filter(|ending| ending.kind() != Kind::Done) {
            Some(ending) => transition
                .end(
                    ending.kind(),
                    format!("{} reports: {}", player.name, peer_message(&ending.cause)),
                )
                .map(drop),
            None => restart_grace(session, transition),
        }
    })?;
    Ok(Some(response))
}
