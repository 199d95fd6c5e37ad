//! What every daemon does: listen, admit members, and keep jobs until they expire.

mod registry;
mod session;

use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use hushmath_net::{Address, Listener, Role, Traffic, serve};
use tokio::sync::oneshot;
use tokio::task::JoinHandle;
use tonic::service::Routes;

pub(crate) use self::registry::Registry;
pub(crate) use self::session::{Session, Transition};
use crate::prefhe_sgx::Host;
use crate::transfer::blocking;
use crate::{Error, Home, Result, front, scheme};

/// How often a daemon looks for expired jobs and retries stalled ones.
const HOUSEKEEPING: Duration = Duration::from_secs(2);

/// A daemon's settings.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// Where to listen, if not at the daemon's address in `network.toml`.
    pub listen: Option<Address>,
    /// How long a job is kept from its first join, finished or not.
    pub job_lifetime: Duration,
    /// For an enclave's host: the `.sgxs` file that `network.toml` pins.
    pub enclave_image: Option<PathBuf>,
    /// For an enclave's host: the URL of the service that has its quotes' collateral.
    pub pccs: String,
}

impl Default for Options {
    fn default() -> Self {
        Options {
            listen: None,
            job_lifetime: Duration::from_secs(30 * 24 * 60 * 60),
            enclave_image: None,
            pccs: "https://api.trustedservices.intel.com".to_owned(),
        }
    }
}

/// A running daemon. Dropping it stops it too, but does not wait for that.
pub struct Daemon {
    address: SocketAddr,
    traffic: Traffic,
    stop: oneshot::Sender<()>,
    task: JoinHandle<Result<()>>,
}

impl Daemon {
    /// Serves in the role that the home has in its `network.toml`, and takes up the jobs that it
    /// held when it last stopped.
    pub async fn start(home: Home, options: Options) -> Result<Daemon> {
        let member = home.member()?.clone();
        let services = scheme::services(member.role);
        let address = member.address.as_ref().map(|own| options.listen.as_ref().unwrap_or(own));
        let address = address.cloned().ok_or_else(|| {
            Error::invalid(format!("`{}` is a party, and parties run no daemon", member.name))
        })?;
        let lock = home.store.lock()?;
        let listener = Listener::bind(&address).await?;
        let (address, traffic, identity) =
            (listener.local_addr(), listener.traffic(), home.identity.clone());

        let dialled = traffic.clone();
        let registry = blocking(move || {
            let host = || Host::start(&member, &home.network_file(), &options);
            let enclave = (member.role == Role::Enclave).then(host).transpose()?;
            Registry::load(home, member.role, options.job_lifetime, dialled, enclave).map(Arc::new)
        })
        .await?;
        let routes = services
            .iter()
            .fold(Routes::default(), |routes, add| add(routes, Arc::clone(&registry)));
        let admit = {
            let registry = Arc::clone(&registry);
            Arc::new(move |key: &_| registry.admits(key))
        };
        let (stop, stopped) = oneshot::channel();
        let task = tokio::spawn(async move {
            let served = tokio::select! {
                served = serve(listener, &identity, admit, routes, stopped) => served,
                never = keep_house(&registry) => match never {},
            };
            registry.stop();
            drop(lock);
            Ok(served?)
        });
        Ok(Daemon { address, traffic, stop, task })
    }

    /// Where it listens.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// The bytes that it has sent and received.
    pub fn traffic(&self) -> &Traffic {
        &self.traffic
    }

    /// Stops serving. All that it acknowledged is durable, and a later start goes on from there.
    pub async fn stop(self) -> Result<()> {
        drop(self.stop);
        self.task.await.map_err(Error::temporary)?
    }
}

async fn keep_house(registry: &Arc<Registry>) -> std::convert::Infallible {
    loop {
        let registry = Arc::clone(registry);
        let chores = blocking(move || {
            registry.expire()?;
            registry.unsettled().iter().for_each(front::advance);
            Ok(())
        });
        if let Err(error) = chores.await {
            tracing::warn!("housekeeping failed: {error}");
        }
        tokio::time::sleep(HOUSEKEEPING).await;
    }
}
