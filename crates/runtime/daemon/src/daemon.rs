//! Starting, reloading and stopping a daemon.

use std::net::SocketAddr;
use std::sync::Arc;

use hushmath_member::threads::blocking;
use hushmath_member::{Error, Home, Result};
use hushmath_net::{Admission, Limits, Listener, Traffic, serve, serve_monitor};
use tokio::sync::oneshot;
use tokio::task::JoinHandle;

use crate::refusals::RefusalLog;
use crate::reloads::Reloader;
use crate::{Options, ProtocolTable, Registry, service};

/// A running daemon. Dropping it stops it too, but does not wait for that.
pub struct Daemon {
    /// Where it listens.
    pub address: SocketAddr,
    /// Where it serves health and metrics, if it does.
    pub monitor_address: Option<SocketAddr>,
    /// The bytes that it has sent and received.
    pub traffic: Traffic,
    reloader: Arc<Reloader>,
    stop: oneshot::Sender<()>,
    task: JoinHandle<Result<()>>,
}

impl Daemon {
    /// Serves in the role that the home has in its `network.toml`, and takes up the jobs that it
    /// held when it last stopped.
    pub async fn start(
        home: Home,
        options: Options,
        protocols: Arc<dyn ProtocolTable>,
    ) -> Result<Daemon> {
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
        let address = listener.local_addr();
        let monitor_address = monitor.as_ref().map(Listener::local_addr);

        let limits =
            Limits { connections: options.max_connections, calls_per_second: options.max_rate };
        let traffic = listener.traffic();
        let standard = service::standard_routes()?;
        let routes = standard.clone();
        let (registry, routes) = blocking(move || {
            let registry = Arc::new(Registry::load(home, options, protocols, traffic)?);
            service::add_services(routes, &registry).map(|routes| (registry, routes))
        })
        .await?;
        let admitting = Arc::clone(&registry);
        let admission = Admission::new(
            &registry.home().identities(),
            move |key| admitting.admits(key),
            limits,
        )?;

        let refusals = Arc::new(RefusalLog::new(registry.home().clone()));
        let log = Arc::clone(&refusals);
        admission.on_refusal(move |refusal| log.record(refusal));

        // An edit that came since the home was opened found no daemon to tell.
        let reloader = Reloader::new(registry.home().clone(), Arc::clone(&admission));
        let (home, first) = (registry.home().clone(), Arc::clone(&reloader));
        let requests = blocking(move || {
            let requests = home.take_reload_requests()?;
            first.reload().map(|()| requests)
        })
        .await?;
        let reloading = Arc::clone(&reloader).serve(requests);

        let (stop, stopped) = oneshot::channel();
        let metrics = {
            let registry = Arc::clone(&registry);
            let admission = Arc::clone(&admission);
            move || registry.metrics(&admission)
        };
        let monitoring = async move {
            let Some(monitor) = monitor else { return std::future::pending().await };
            serve_monitor(monitor, standard, metrics).await
        };
        let serving = serve(listener, admission, routes, stopped);
        let housekeeper = Arc::clone(&registry);
        let task = tokio::spawn(async move {
            let served = tokio::select! {
                served = serving => served,
                never = monitoring => match never {},
                never = housekeeper.run_housekeeping() => match never {},
                never = reloading => match never {},
                never = refusals.run() => match never {},
            };
            refusals.end_period();
            housekeeper.stop();
            drop(lock);
            Ok(served?)
        });
        Ok(Daemon {
            address,
            monitor_address,
            traffic: registry.traffic.clone(),
            reloader,
            stop,
            task,
        })
    }

    /// Reads the home's keys and `network.toml` again. If they are invalid, nothing changes. Where
    /// it listens, and which enclave it hosts, change only with a new start.
    pub async fn reload(&self) -> Result<()> {
        let reloader = Arc::clone(&self.reloader);
        blocking(move || reloader.reload()).await
    }

    /// Stops serving. All that it acknowledged is durable, and a later start goes on from there.
    pub async fn stop(self) -> Result<()> {
        drop(self.stop);
        self.task.await.map_err(Error::temporary)?
    }
}
