//! The gRPC service of a helper other than the server.

use std::sync::Arc;

use hushmath_daemon::Registry;
use hushmath_member::threads::blocking;
use hushmath_member::transfer::{self, Incoming, LONGEST_MESSAGE, RpcResult, Streamed};
use hushmath_member::{Error, ErrorKind};
use hushmath_net::{Role, caller};
use hushmath_proto::join_helper_server::{JoinHelper, JoinHelperServer};
use hushmath_proto::{Chunk, Definition, HelperOpened, Upload};
use tonic::service::Routes;
use tonic::{Request, Response, Streaming};

use super::Joined;
use super::state::forgotten;

pub(crate) fn add_service(routes: Routes, registry: Arc<Registry>) -> Routes {
    let service = JoinHelperServer::new(Service(registry));
    routes.add_service(service.max_decoding_message_size(LONGEST_MESSAGE))
}

struct Service(Arc<Registry>);

#[tonic::async_trait]
impl JoinHelper for Service {
    type AskStream = Streamed<Chunk>;

    async fn open(&self, request: Request<Definition>) -> RpcResult<HelperOpened> {
        let caller = caller(&request)?;
        let registry = Arc::clone(&self.0);
        blocking(move || registry.open(request.get_ref(), &caller, Role::Server)).await?;
        Ok(Response::new(HelperOpened {}))
    }

    async fn ask(&self, request: Request<Streaming<Upload>>) -> RpcResult<Streamed<Chunk>> {
        let caller = caller(&request)?;
        let registry = Arc::clone(&self.0);
        let (header, records) = Incoming::upload(request.into_inner()).await?;
        let found = blocking(move || registry.find(&header.job_id, &caller, Role::Server));
        // The server opens the job before it deals the tokens, and never again.
        let session = found.await.map_err(|error| match error.kind() {
            ErrorKind::NotReady => Error::ended(forgotten()),
            _ => error,
        })?;
        Ok(Response::new(transfer::reply(move |sink| {
            session.role::<Joined>()?.answer(&session, &header.owner, records, sink)
        })))
    }
}
