//! The gRPC service of a helper other than the server.

use std::sync::Arc;

use hushmath_daemon::{PerMemberLimit, Registry};
use hushmath_member::threads::blocking;
use hushmath_member::transfer::{self, Incoming, LONGEST_MESSAGE, RpcResult, Streamed};
use hushmath_net::{Role, caller};
use hushmath_proto::join_helper_server::{JoinHelper, JoinHelperServer};
use hushmath_proto::{Chunk, Definition, HelperOpened, Upload};
use tonic::service::Routes;
use tonic::{Request, Response, Streaming};

use super::Joined;

/// How many steps a helper takes at once for one server, over all of its jobs. Each holds its list.
const STEPS_AT_ONCE: usize = 4;

pub(crate) fn add_service(routes: Routes, registry: Arc<Registry>) -> Routes {
    let service =
        JoinHelperServer::new(Service { registry, steps: PerMemberLimit::new(STEPS_AT_ONCE) });
    routes.add_service(service.max_decoding_message_size(LONGEST_MESSAGE))
}

struct Service {
    registry: Arc<Registry>,
    steps: PerMemberLimit,
}

#[tonic::async_trait]
impl JoinHelper for Service {
    type AskStream = Streamed<Chunk>;

    async fn open(&self, request: Request<Definition>) -> RpcResult<HelperOpened> {
        let caller = caller(&request)?;
        let registry = Arc::clone(&self.registry);
        blocking(move || registry.open(request.get_ref(), &caller, Role::Server)).await?;
        Ok(Response::new(HelperOpened {}))
    }

    async fn ask(&self, request: Request<Streaming<Upload>>) -> RpcResult<Streamed<Chunk>> {
        let caller = caller(&request)?;
        let registry = Arc::clone(&self.registry);
        let (header, records) = Incoming::upload(request.into_inner()).await?;
        let turn = self.steps.of(caller).acquire_owned().await;
        Ok(Response::new(transfer::reply(move |sink| {
            let _turn = turn;
            let session = registry.find(&header.job_id, &caller, Role::Server)?;
            session.role::<Joined>()?.answer(&session, &header.owner, records, sink)
        })))
    }
}
