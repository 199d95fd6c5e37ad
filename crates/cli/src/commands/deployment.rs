//! A whole deployment on this machine: fresh homes, and a process for each daemon.

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use hushmath_job::Outputs;
use hushmath_node::{Client, Home, Prepared, Trial};
use hushmath_table::Table;
use tokio::signal::unix::SignalKind;
use tokio::task::JoinSet;

use super::processes::Deployment;
use crate::daemon::stop_signal;
use crate::progress::Bar;
use crate::{Error, Result};

const PARTICIPANTS_AT_ONCE: usize = 4;

pub(super) struct Outcome {
    pub job_id: [u8; 32],
    pub outputs: Outputs,
    pub participants: Vec<Usage>,
    pub daemons: Vec<Usage>,
}

/// What one member spent.
#[derive(Default)]
pub(super) struct Usage {
    pub name: String,
    /// The id of its process, if it is a daemon.
    pub process: u32,
    /// A daemon's CPU time, or the time that a participant took to join and submit.
    pub time: Duration,
    pub sent: u64,
    pub received: u64,
}

impl Usage {
    pub(super) fn plus(self, other: &Usage) -> Usage {
        Usage {
            time: self.time + other.time,
            sent: self.sent + other.sent,
            received: self.received + other.received,
            ..self
        }
    }
}

/// Runs a job on a table for each party, or for those that take part in a survey.
pub(super) async fn run(
    job: &Arc<Prepared>,
    trial: &Trial,
    tables: Vec<Option<Table>>,
) -> Result<Outcome> {
    let interrupted =
        stop_signal([SignalKind::interrupt(), SignalKind::terminate(), SignalKind::hangup()])?;
    let deployment = Deployment::start(job, trial).await?;
    let outcome = tokio::select! {
        outcome = take_part(job, deployment.dir.path(), tables) => outcome,
        signal = interrupted => {
            deployment.stop().await;
            std::process::exit(128 + signal)
        }
    };
    let daemons = deployment.stop().await;
    Ok(Outcome { daemons, ..outcome? })
}

async fn take_part(job: &Arc<Prepared>, dir: &Path, tables: Vec<Option<Table>>) -> Result<Outcome> {
    let (mut tables, receiver) = (tables.into_iter(), &job.plan().job().receivers()[0]);
    // The receiver joins first, since under some protocols the receiver makes the key that parties encrypt under.
    let home = Home::open(dir.join(receiver))?;
    let client = Client::new(home.clone(), Arc::clone(job)).await?.waiting();
    let (started, bar) = (Instant::now(), Bar::doing(receiver, "joining"));
    client.join().await?;
    drop(bar);
    let joining = started.elapsed();
    let (mut running, mut finished) = (JoinSet::new(), Vec::new());
    for (index, name) in job.plan().job().participants().enumerate() {
        let table = tables.next().flatten();
        if table.is_none() && !job.plan().job().receivers().iter().any(|receiver| receiver == name)
        {
            continue;
        }
        if running.len() == PARTICIPANTS_AT_ONCE {
            finished.extend(
                running.join_next().await.transpose().map_err(Error::temporary)?.transpose()?,
            );
        }
        let client = Client::new(home.open_sibling(&dir.join(name))?, Arc::clone(job)).await?;
        running.spawn(async move { Ok::<_, Error>((index, contribute(client, table).await?)) });
    }
    while let Some(next) = running.join_next().await {
        finished.push(next.map_err(Error::temporary)??);
    }
    finished.sort_by_key(|(index, _)| *index);
    let mut participants: Vec<Usage> = finished.into_iter().map(|(_, usage)| usage).collect();

    if job.plan().job().min_parties().is_some() {
        client.close().await?;
    }
    let bar = Bar::new(receiver);
    let outputs = client.clone().on_progress(bar.client()).result().await?;
    for usage in participants.iter_mut().filter(|usage| usage.name == *receiver) {
        *usage = std::mem::take(usage).plus(&Usage { time: joining, ..traffic_of(&client) });
    }
    Ok(Outcome { job_id: client.job_id(), outputs, participants, daemons: Vec::new() })
}

async fn contribute(client: Client, table: Option<Table>) -> Result<Usage> {
    let step = if table.is_some() { "preparing the upload" } else { "joining" };
    let (started, bar) = (Instant::now(), Bar::doing(client.name(), step));
    let client = client.on_progress(bar.client());
    match table {
        Some(table) => client.submit(Arc::new(table)).await.map(drop)?,
        None => client.join().await.map(drop)?,
    }
    Ok(Usage { time: started.elapsed(), ..traffic_of(&client) })
}

fn traffic_of(client: &Client) -> Usage {
    Usage {
        name: client.name().to_owned(),
        sent: client.traffic().sent(),
        received: client.traffic().received(),
        ..Usage::default()
    }
}
