//! The daemons' programs.

use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, FromArgMatches};
use hushmath_net::{Address, Role};
use hushmath_node::{Daemon, Home, Options};
use tokio::signal::unix::{SignalKind, signal};

use crate::enclave::SIMULATED;
use crate::terminal::shown;
use crate::{Error, Result};

/// Serves jobs until it is stopped. It logs to standard error.
#[derive(Args)]
#[command(version)]
struct Arguments {
    /// The daemon's home, from `hushmath keygen` or `hushmath init`
    #[arg(long)]
    home: PathBuf,
    /// Where to listen, if not at its address in network.toml
    #[arg(long, value_name = "HOST:PORT")]
    listen: Option<Address>,
    /// How long after its first join a job is deleted, such as 12h or 90d
    #[arg(long, value_name = "TIME", default_value = "30d", value_parser = humantime::parse_duration)]
    expire_after: Duration,
}

/// What only an enclave's host takes.
#[derive(Args)]
struct Hosting {
    /// The image that network.toml pins, from `make enclave`
    #[arg(long, value_name = "FILE")]
    enclave_image: Option<PathBuf>,
    /// Where to get the collateral of quotes: a PCCS, or Intel's service
    #[arg(long, value_name = "URL", default_value_t = Options::default().pccs)]
    pccs: String,
}

pub(crate) async fn serve(role: Role) -> Result<()> {
    let command = clap::Command::new(format!("hushmath-{role}"));
    let command = if role == Role::Enclave { Hosting::augment_args(command) } else { command };
    let matches = Arguments::augment_args(command).get_matches();
    let arguments = Arguments::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    tracing_subscriber::fmt()
        .with_writer(std::io::stderr)
        .with_target(false)
        .log_internal_errors(false)
        .init();

    let home = Home::open(&arguments.home)?;
    let member = home.member()?.clone();
    if member.role != role {
        let (home, name, theirs) = (shown(&arguments.home), member.name, member.role);
        return Err(Error::invalid(format!(
            "{home} is the home of `{name}`, whose role is {theirs}; give hushmath-{role} a home with the role {role}"
        )));
    }
    let mut options = Options::default();
    (options.listen, options.job_lifetime) = (arguments.listen, arguments.expire_after);
    if role == Role::Enclave {
        let hosting = Hosting::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
        (options.enclave_image, options.pccs) = (hosting.enclave_image, hosting.pccs);
    }
    if member.attestation.simulated {
        tracing::warn!("{SIMULATED}");
    }
    let stopped = stop_signal([SignalKind::interrupt(), SignalKind::terminate()])?;
    let daemon = Daemon::start(home, options).await?;
    tracing::info!("{} is listening on {}", member.name, daemon.address());
    stopped.await;
    tracing::info!("stopping");
    daemon.stop().await
}

/// Catches `signals` from now on. The future gives the number of the first that comes.
pub(crate) fn stop_signal<const N: usize>(
    signals: [SignalKind; N],
) -> Result<impl Future<Output = i32>> {
    let mut caught = Vec::new();
    for kind in signals {
        caught.push((
            kind,
            signal(kind)
                .map_err(|error| Error::temporary(format!("cannot catch signals: {error}")))?,
        ));
    }
    Ok(std::future::poll_fn(move |context| {
        let first = caught.iter_mut().find_map(|(kind, signal)| {
            signal.poll_recv(context).is_ready().then(|| kind.as_raw_value())
        });
        first.map_or(std::task::Poll::Pending, std::task::Poll::Ready)
    }))
}
