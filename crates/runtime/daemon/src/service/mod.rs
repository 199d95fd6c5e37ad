//! The gRPC services that are the same under every protocol.

mod about;
mod audit;
mod changes;
mod inputs;
mod jobs;
mod status;

use std::sync::Arc;

use hushmath_member::Result;
use hushmath_member::life_cycle::is_coordinator;
use tonic::service::Routes;

pub(crate) use self::about::standard_routes;
pub use self::audit::own_log;
pub use self::jobs::long_poll;
use crate::Registry;

/// Adds all the services of the daemon's role, the protocols' own included. It blocks.
pub(crate) fn add_services(routes: Routes, registry: &Arc<Registry>) -> Result<Routes> {
    let mut routes = about::add_service(routes, Arc::clone(registry));
    if is_coordinator(registry.role()) {
        routes = jobs::add_service(routes, Arc::clone(registry));
    }
    registry.protocols().add_services(routes, registry)
}
