//! The daemons' programs.

use std::ffi::OsString;
use std::num::NonZeroU32;
use std::path::PathBuf;
use std::time::Duration;

use bytesize::ByteSize;
use clap::{Args, FromArgMatches, ValueEnum};
use hushmath_net::{Address, Role};
use hushmath_node::{Daemon, Home, Options};
use hushmath_text::{shown, size};
use tokio::signal::unix::{Signal, SignalKind, signal};
use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use crate::work::SIMULATED;
use crate::{Error, Result};

/// Serves jobs until SIGTERM or SIGINT. SIGHUP reloads network.toml and the keys. It logs to standard error.
#[derive(Args)]
#[command(version = crate::arguments::version())]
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
    /// Where to serve /healthz, /metrics and gRPC health and reflection, to anybody and without TLS
    #[arg(long, value_name = "HOST:PORT")]
    monitor: Option<Address>,
    /// How to write the log
    #[arg(long, value_enum, default_value_t = LogFormat::Text)]
    log_format: LogFormat,
    /// How much to log: error, warn, info or debug
    #[arg(long, value_name = "LEVEL", default_value_t = Level::INFO)]
    log_level: Level,
    #[command(flatten)]
    limits: Limits,
}

#[derive(Args)]
#[command(next_help_heading = "Limits for each member")]
struct Limits {
    /// Open jobs that it opened [default: 100 at a server or player, else no limit]
    #[arg(long, value_name = "N")]
    max_jobs: Option<usize>,
    /// Disk for its jobs and datasets, such as 500MB; all pools together get as much
    #[arg(long, value_name = "SIZE", default_value = size(Options::default().max_stored))]
    max_stored: ByteSize,
    /// Open connections, and calls in progress
    #[arg(long, value_name = "N", default_value_t = Options::default().max_connections)]
    max_connections: NonZeroU32,
    /// Calls a second
    #[arg(long, value_name = "N", default_value_t = Options::default().max_rate)]
    max_rate: NonZeroU32,
    /// Queries to a server's pools in a day, from 00:00 UTC
    #[arg(long, value_name = "N", default_value_t = Options::default().max_queries)]
    max_queries: NonZeroU32,
}

#[derive(Clone, Copy, ValueEnum)]
enum LogFormat {
    Text,
    /// An object on each line
    Json,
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

pub(crate) async fn serve(role: Role, words: Vec<OsString>) -> Result<()> {
    let command = clap::Command::new(format!("hushmath-{role}"));
    let command = if role == Role::Enclave { Hosting::augment_args(command) } else { command };
    let matches = Arguments::augment_args(command).get_matches_from(words);
    let arguments = Arguments::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    let stopped = stop_signal([SignalKind::interrupt(), SignalKind::terminate()])?;
    let mut hangups = catch(SignalKind::hangup())?;
    start_logging(arguments.log_format, arguments.log_level);

    let home = Home::open(&arguments.home)?;
    let member = home.member()?;
    if member.role != role {
        let (home, name, theirs) = (shown(&arguments.home), member.name, member.role);
        return Err(Error::invalid(format!(
            "{home} is the home of `{name}`, whose role is {theirs}; give hushmath-{role} a home with the role {role}"
        )));
    }
    let mut options = Options::default();
    (options.listen, options.job_lifetime) = (arguments.listen, arguments.expire_after);
    let Limits { max_jobs, max_stored, max_connections, max_rate, max_queries } = arguments.limits;
    (options.monitor, options.max_jobs, options.max_stored) =
        (arguments.monitor, max_jobs, max_stored.0);
    (options.max_connections, options.max_rate) = (max_connections, max_rate);
    options.max_queries = max_queries;
    if role == Role::Enclave {
        let hosting = Hosting::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
        (options.enclave_image, options.pccs) = (hosting.enclave_image, hosting.pccs);
    }
    if member.attestation.simulated {
        tracing::warn!("{SIMULATED}");
    }
    let daemon = Daemon::start(home, options).await?;
    let monitor = daemon.monitor_address().map(tracing::field::display);
    tracing::info!(monitor, "{} is listening on {}", member.name, daemon.address());
    let mut stopped = std::pin::pin!(stopped);
    loop {
        tokio::select! {
            _ = &mut stopped => break,
            _ = hangups.recv() => match daemon.reload().await {
                Ok(()) => tracing::info!("reloaded network.toml and the keys"),
                Err(error) => tracing::error!(%error, "nothing was reloaded"),
            },
        }
    }
    tracing::info!("stopping");
    daemon.stop().await
}

fn start_logging(format: LogFormat, level: Level) {
    let lines = tracing_subscriber::fmt::layer()
        .with_writer(std::io::stderr)
        .with_target(false)
        .log_internal_errors(false);
    let lines = match format {
        LogFormat::Text => lines.boxed(),
        LogFormat::Json => lines.json().flatten_event(true).boxed(),
    };
    // What libraries say in more detail has not been checked for secrets.
    let wanted = Targets::new().with_target("hushmath", level).with_default(level.min(Level::WARN));
    tracing_subscriber::registry().with(lines).with(wanted).init();
}

fn catch(kind: SignalKind) -> Result<Signal> {
    signal(kind).map_err(|error| Error::temporary(format!("cannot catch signals: {error}")))
}

/// Catches `signals` from now on. The future gives the number of the first that comes.
pub(crate) fn stop_signal<const N: usize>(
    signals: [SignalKind; N],
) -> Result<impl Future<Output = i32>> {
    let mut caught = Vec::new();
    for kind in signals {
        caught.push((kind, catch(kind)?));
    }
    Ok(std::future::poll_fn(move |context| {
        let first = caught.iter_mut().find_map(|(kind, signal)| {
            signal.poll_recv(context).is_ready().then(|| kind.as_raw_value())
        });
        first.map_or(std::task::Poll::Pending, std::task::Poll::Ready)
    }))
}
