//! A whole deployment on this machine: fresh homes, and a process for each daemon.

use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use hushmath_job::Outputs;
use hushmath_node::{Client, Home, Prepared, Trial};
use hushmath_table::Table;
use tokio::sync::SetOnce;
use tokio::task::JoinSet;

use super::console::Console;
use super::processes::{Deployment, Usage};
use super::progress::Bar;
use crate::{Error, Result};

const PARTICIPANTS_AT_ONCE: usize = 4;

pub(crate) struct Outcome {
    pub job_id: [u8; 32],
    pub outputs: Outputs,
    pub spent: Spent,
}

/// What each member of a trial spent.
pub struct Spent {
    pub(crate) participants: Vec<Usage>,
    pub(crate) daemons: Vec<Usage>,
}

/// Runs a job on a table for each party, or for those that take part in a survey, unless
/// `interrupted` comes first.
pub(crate) async fn run<T>(
    console: &Console,
    job: &Arc<Prepared>,
    trial: &Trial,
    tables: impl Future<Output = Result<Vec<Option<Table>>>>,
    interrupted: impl Future<Output = T>,
) -> Result<Result<Outcome, T>> {
    let bar = Bar::doing(console, "daemons", "starting");
    let deployment = Deployment::start(job, trial).await?;
    drop(bar);
    console.add_temporary(deployment.dir.path().to_owned());
    let outcome = tokio::select! {
        biased;
        interruption = interrupted => Err(interruption),
        outcome = take_part(console, job, deployment.dir.path(), tables) => Ok(outcome),
    };
    let daemons = deployment.stop().await;
    match outcome {
        Ok(outcome) => {
            let mut outcome = outcome?;
            outcome.spent.daemons = daemons;
            Ok(Ok(outcome))
        }
        Err(interruption) => Ok(Err(interruption)),
    }
}

async fn take_part(
    console: &Console,
    job: &Arc<Prepared>,
    dir: &Path,
    tables: impl Future<Output = Result<Vec<Option<Table>>>>,
) -> Result<Outcome> {
    let receiver = &job.plan().job().receivers()[0];
    let home = Home::open(dir.join(receiver))?;
    let client = Client::new(home.clone(), Arc::clone(job)).await?.waiting();
    // The receiver joins while the tables are read, which has the daemons make the job's keys.
    let has_joined = Arc::new(SetOnce::new());
    let join = async {
        let (started, _bar) = (Instant::now(), Bar::doing(console, receiver, "joining"));
        client.join().await?;
        let _ = has_joined.set(());
        Ok(started.elapsed())
    };
    let contributions = async {
        let mut tables = tables.await?.into_iter();
        let (mut running, mut finished) = (JoinSet::new(), Vec::new());
        for (index, name) in job.plan().job().participants().enumerate() {
            let table = tables.next().flatten();
            if table.is_none()
                && !job.plan().job().receivers().iter().any(|receiver| receiver == name)
            {
                continue;
            }
            if running.len() == PARTICIPANTS_AT_ONCE {
                finished.extend(
                    running.join_next().await.transpose().map_err(Error::temporary)?.transpose()?,
                );
            }
            let client = Client::new(home.open_sibling(&dir.join(name))?, Arc::clone(job)).await?;
            // Under some protocols a party waits for the receiver, whose key it encrypts under.
            let contribution = contribute(console.clone(), client.waiting(), table);
            let own_join = (name == receiver).then(|| Arc::clone(&has_joined));
            running.spawn(async move {
                if let Some(has_joined) = own_join {
                    has_joined.wait().await;
                }
                Ok::<_, Error>((index, contribution.await?))
            });
        }
        while let Some(next) = running.join_next().await {
            finished.push(next.map_err(Error::temporary)??);
        }
        Ok::<_, Error>(finished)
    };
    let (mut finished, joining) = tokio::try_join!(biased; contributions, join)?;
    finished.sort_by_key(|(index, _)| *index);
    let mut participants: Vec<Usage> = finished.into_iter().map(|(_, usage)| usage).collect();

    if job.plan().job().min_parties().is_some() {
        client.close().await?;
    }
    let bar = Bar::new(console, receiver);
    let outputs = client.clone().on_progress(bar.client()).result().await?;
    for usage in participants.iter_mut().filter(|usage| usage.name == *receiver) {
        *usage = std::mem::take(usage).plus(&Usage { time: joining, ..traffic_of(&client) });
    }
    Ok(Outcome {
        job_id: client.job_id(),
        outputs,
        spent: Spent { participants, daemons: Vec::new() },
    })
}

async fn contribute(console: Console, client: Client, table: Option<Table>) -> Result<Usage> {
    let step = if table.is_some() { "preparing the upload" } else { "joining" };
    let (started, bar) = (Instant::now(), Bar::doing(&console, client.name(), step));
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
