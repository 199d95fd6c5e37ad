//! What every daemon does: listen, admit members, and keep jobs until they expire.

mod about;
mod limits;
mod memory;
mod metrics;
mod queries;
mod registry;
mod session;
mod turns;
mod upkeep;

use std::net::SocketAddr;
use std::num::NonZeroU32;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use hushmath_net::{Address, Gate, Limits, Listener, Role, Traffic, serve, serve_monitor};
use tokio::sync::oneshot;
use tokio::task::JoinHandle;

pub(crate) use self::about::VERSION;
pub(crate) use self::memory::limit as memory_limit;
pub(crate) use self::registry::Registry;
pub(crate) use self::session::{Session, Transition};
pub(crate) use self::turns::Turns;
pub(crate) use self::upkeep::HOUSEKEEPING;
use crate::threads::blocking;
use crate::{Error, Home, Result, protocols};

/// A daemon's settings.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// Where to listen, if not at the daemon's address in `network.toml`.
    pub listen: Option<Address>,
    /// Where to serve health, metrics and reflection to anybody, in plain HTTP.
    pub monitor: Option<Address>,
    /// How many jobs that one member opened may be open. If not given, it is 100 at a server or a
    /// player, and else there is no limit.
    pub max_jobs: Option<usize>,
    /// How many bytes one member's jobs and datasets may take. All pools together have as many.
    pub max_stored: u64,
    /// How many links one member may have open, and how many calls in progress.
    pub max_connections: NonZeroU32,
    /// How many calls one member may make in a second.
    pub max_rate: NonZeroU32,
    /// How many queries one member may put to a server's pools, all together, in a day of UTC.
    pub max_queries: NonZeroU32,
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
            monitor: None,
            max_jobs: None,
            max_stored: 100_000_000_000,
            max_connections: Limits::default().connections,
            max_rate: Limits::default().calls_per_second,
            max_queries: const { NonZeroU32::new(10_000).unwrap() },
            job_lifetime: Duration::from_secs(30 * 24 * 60 * 60),
            enclave_image: None,
            pccs: "https://api.trustedservices.intel.com".to_owned(),
        }
    }
}

/// A running daemon. Dropping it stops it too, but does not wait for that.
pub struct Daemon {
    address: SocketAddr,
    monitor_address: Option<SocketAddr>,
    registry: Arc<Registry>,
    gate: Arc<Gate>,
    stop: oneshot::Sender<()>,
    task: JoinHandle<Result<()>>,
}

impl Daemon {
    /// Serves in the role that the home has in its `network.toml`, and takes up the jobs that it
    /// held when it last stopped.
    pub async fn start(home: Home, options: Options) -> Result<Daemon> {
        let member = home.member()?;
        let address = member.address.as_ref().map(|own| options.listen.as_ref().unwrap_or(own));
        let address = address.cloned().ok_or_else(|| {
            Error::invalid(format!("`{}` is a party, and parties run no daemon", member.name))
        })?;
        let store = home.store.clone();
        let lock = blocking(move || Ok(store.lock()?)).await?;
        let listener = Listener::bind(&address).await?;
        let monitor = match &options.monitor {
            Some(address) => Some(Listener::bind(address).await?),
            None => None,
        };
        let (address, monitor_address) =
            (listener.local_addr(), monitor.as_ref().map(Listener::local_addr));

        let limits =
            Limits { connections: options.max_connections, calls_per_second: options.max_rate };
        let traffic = listener.traffic();
        let registry = Arc::new(blocking(move || Registry::load(home, options, traffic)).await?);
        let admitting = Arc::clone(&registry);
        let gate =
            Gate::new(&registry.home.identities(), move |key| admitting.admits(key), limits)?;
        let standard = about::standard_routes()?;
        let routes = protocols::services(member.role)
            .iter()
            .fold(about::add_service(standard.clone(), Arc::clone(&registry)), |routes, add| {
                add(routes, Arc::clone(&registry))
            });

        let (stop, stopped) = oneshot::channel();
        let (measured, counted) = (Arc::clone(&registry), Arc::clone(&gate));
        let monitored = async move {
            let Some(monitor) = monitor else { return std::future::pending().await };
            serve_monitor(monitor, standard, move || metrics::render(&measured, &counted)).await
        };
        let (served, kept) =
            (serve(listener, Arc::clone(&gate), routes, stopped), Arc::clone(&registry));
        let task = tokio::spawn(async move {
            let served = tokio::select! {
                served = served => served,
                never = monitored => match never {},
                never = upkeep::keep_house(&kept) => match never {},
            };
            kept.stop();
            drop(lock);
            Ok(served?)
        });
        Ok(Daemon { address, monitor_address, registry, gate, stop, task })
    }

    /// Reads the home's keys and `network.toml` again. If they are unsound, nothing changes. Where
    /// it listens, and which enclave it hosts, change only with a new start.
    pub async fn reload(&self) -> Result<()> {
        let (registry, gate) = (Arc::clone(&self.registry), Arc::clone(&self.gate));
        blocking(move || {
            registry.home.reload()?;
            Ok(gate.answer_as(&registry.home.identities())?)
        })
        .await
    }

    /// Where it serves health and metrics, if it does.
    pub fn monitor_address(&self) -> Option<SocketAddr> {
        self.monitor_address
    }

    /// Where it listens.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// The bytes that it has sent and received.
    pub fn traffic(&self) -> &Traffic {
        &self.registry.traffic
    }

    /// Stops serving. All that it acknowledged is durable, and a later start goes on from there.
    pub async fn stop(self) -> Result<()> {
        drop(self.stop);
        self.task.await.map_err(Error::temporary)?
    }
}

/// Whether participants talk to daemons of this role.
pub(crate) fn is_front(role: Role) -> bool {
    matches!(role, Role::Server | Role::Player)
}
