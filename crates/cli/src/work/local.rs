//! The work that has every party's table at hand: `check` and `run`.

use std::sync::Arc;

use hushmath_job::{Job, Outputs, RunError};
use hushmath_node::{Prepared, Trial};
use hushmath_report::Origin;
use hushmath_table::Table;
use serde_json::{Map, Value, json};

use super::answer::Answer;
use super::console::Console;
use super::deployment::{self, Spent};
use super::progress::Bar;
use super::{pairing, summary};
use crate::terminal::now;
use crate::{Error, Result};

/// What a check has found, if it found no fault.
pub struct Checked {
    /// The job, what was read from each table, and the parties whose tables an answer lacks.
    pub findings: Value,
    /// The answer in the clear, if there were tables enough.
    pub answer: Option<Answer>,
}

/// The first parties that would have to be added to those `given`, for the job to have an answer.
pub fn lacking(job: &Job, given: impl IntoIterator<Item = usize>) -> Vec<&str> {
    let mut absent: Vec<_> = job.parties().iter().map(|party| Some(party.name())).collect();
    let count = given.into_iter().filter_map(|party| absent[party].take()).count();
    let wanted = job.min_parties().unwrap_or(absent.len()).saturating_sub(count);
    absent.into_iter().flatten().take(wanted).collect()
}

/// The refusal of a run in which too few parties have `what`: a file or a table.
pub fn too_few(job: &Job, what: &str) -> Error {
    Error::invalid(match job.min_parties() {
        Some(quorum) => format!("at least {quorum} parties need a {what}"),
        None => format!("every party needs a {what}"),
    })
}

/// Sums up the tables, checks that they pair, and answers the job in the clear if it can.
pub fn check(
    console: &Console,
    prepared: &Arc<Prepared>,
    tables: Vec<Option<Table>>,
) -> Result<Checked> {
    let (plan, job) = (prepared.plan(), prepared.plan().job());
    let mut inputs = Map::new();
    for (party, table) in tables.iter().enumerate() {
        let Some(table) = table else { continue };
        let summary = summary::show(console, plan, party, table)?;
        inputs.insert(job.parties()[party].name().to_owned(), summary);
    }
    pairing::check(console, plan, &tables)?;
    let lacking = lacking(job, (0..tables.len()).filter(|&party| tables[party].is_some()));
    let fingerprint = hex::encode(job.fingerprint());
    let findings = json!({
        "job": {"name": job.name(), "protocol": job.protocol().name(), "fingerprint": fingerprint},
        "inputs": inputs,
        "lacking": lacking,
    });
    if !lacking.is_empty() {
        return Ok(Checked { findings, answer: None });
    }

    let _bar = Bar::doing(console, "check", "computing in the clear");
    let parties = with_table(job, &tables);
    let table = |(party, table): (_, Option<_>)| table.map_or_else(|| plan.empty_table(party), Ok);
    let tables = tables.into_iter().enumerate().map(table).collect::<Result<Vec<_>, _>>()?;
    let outputs = plan.run_clear(&tables).map_err(|error| match error {
        RunError::Table(error) => error.into(),
        other => Error::invalid(other),
    })?;
    Ok(Checked { findings, answer: Some(answer(prepared, outputs, parties, Origin::Clear)) })
}

/// Runs a job with a process for each daemon, which starts while `read` gives the tables. If
/// `interrupted` comes first, this stops them, removes the homes, and gives that future's output.
pub async fn run<T>(
    console: &Console,
    prepared: &Arc<Prepared>,
    trial: &Trial,
    read: impl FnOnce() -> Result<Vec<Option<Table>>> + Send + 'static,
    interrupted: impl Future<Output = T>,
) -> Result<Result<(Answer, Spent), T>> {
    let (user, job) = (console.clone(), Arc::clone(prepared));
    let reading = tokio::task::spawn_blocking(move || {
        let tables = read()?;
        pairing::warn_of_no_overlap(&user, job.plan(), &tables).map(|()| tables)
    });
    let mut parties = Vec::new();
    let tables = async {
        let tables = reading.await.map_err(Error::temporary)??;
        parties = with_table(prepared.plan().job(), &tables);
        Ok(tables)
    };
    let outcome = deployment::run(console, prepared, trial, tables, interrupted).await?;
    Ok(outcome.map(|outcome| {
        (answer(prepared, outcome.outputs, parties, Origin::Trial(outcome.job_id)), outcome.spent)
    }))
}

fn answer(job: &Arc<Prepared>, outputs: Outputs, parties: Vec<String>, origin: Origin) -> Answer {
    Answer { job: Arc::clone(job), outputs, parties, origin, daemons: None, finished_at: now() }
}

/// The names of the parties that have a table.
fn with_table(job: &Job, tables: &[Option<Table>]) -> Vec<String> {
    let given = job.parties().iter().zip(tables).filter(|(_, table)| table.is_some());
    given.map(|(party, _)| party.name().to_owned()).collect()
}
