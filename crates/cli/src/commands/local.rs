//! The commands that have every party's file at hand: `check` and `run`.

use hushmath_job::RunError;
use hushmath_node::Trial;
use hushmath_report::{Origin, padding};
use hushmath_text::{counted, size};

use super::deployment::{self, Usage};
use super::{answer, pairing};
use crate::arguments::{Enclave, Local};
use crate::progress::Bar;
use crate::terminal::tell;
use crate::{Error, Result, summary};

/// With more parties than this, the summary has one line for all parties.
const MOST_LINES: usize = 12;

pub(super) fn check(arguments: &Local) -> Result<()> {
    let prepared = arguments.job.prepare()?;
    let (plan, job) = (prepared.plan(), prepared.plan().job());
    let paths = arguments.paths(job)?;
    let tables = arguments.tables(&prepared, &paths)?;
    let mut given = tables.iter();
    let by_party: Vec<_> = paths.iter().map(|path| path.and_then(|_| given.next())).collect();
    for (party, table) in by_party.iter().enumerate() {
        let Some(table) = table else { continue };
        summary::show(plan, party, table)?;
    }
    pairing::check(plan, &by_party)?;
    if let Some(missing) = without_file(job, &paths) {
        tell(format_args!(
            "Job {} is valid. To answer it in the clear, add {missing}.",
            job.name()
        ));
        return Ok(());
    }
    let bar = Bar::doing("check", "computing in the clear");
    let mut given = tables.into_iter();
    let table = |(party, path): (usize, &Option<_>)| {
        path.and_then(|_| given.next()).map_or_else(|| plan.empty_table(party), Ok)
    };
    let tables = paths.iter().enumerate().map(table).collect::<Result<Vec<_>, _>>()?;
    let outputs = plan.run_clear(&tables).map_err(|error| match error {
        RunError::Table(error) => error.into(),
        other => Error::invalid(other),
    })?;
    drop(bar);
    answer::print(
        &prepared,
        (&outputs, &with_file(job, &paths)),
        Origin::Clear,
        None,
        arguments.format,
    )
}

pub(super) async fn run(arguments: &Local, enclave: &Enclave) -> Result<()> {
    let started = std::time::Instant::now();
    let prepared = arguments.job.prepare()?;
    let job = prepared.plan().job();
    prepared.trust()?;
    let mut trial = Trial::default();
    if let Some(enclave) = enclave.for_job(&prepared)? {
        enclave.check()?;
        trial.enclave = enclave;
    }
    let paths = arguments.paths(job)?;
    if let Some(missing) = without_file(job, &paths) {
        let who = job.min_parties().map_or("every party needs".to_owned(), |quorum| {
            format!("at least {quorum} parties need")
        });
        return Err(Error::invalid(format!("{who} a file; add {missing}")));
    }
    let tables = arguments.tables(&prepared, &paths)?;
    pairing::warn_of_no_overlap(prepared.plan(), &tables)?;
    let mut given = tables.into_iter();
    let tables = paths.iter().map(|path| path.and_then(|_| given.next())).collect();
    let outcome = deployment::run(&prepared, &trial, tables).await?;
    let origin = Origin::Trial(outcome.job_id);
    answer::print(
        &prepared,
        (&outcome.outputs, &with_file(job, &paths)),
        origin,
        None,
        arguments.format,
    )?;

    let mut lines = outcome.participants;
    if lines.len() > MOST_LINES {
        let all = Usage { name: counted(lines.len() as u64, "participant"), ..Usage::default() };
        lines = vec![lines.iter().fold(all, Usage::plus)];
    }
    let participants = lines.len();
    lines.extend(outcome.daemons);
    let width = lines.iter().map(|usage| usage.name.len()).max().unwrap_or(0);
    tell(format_args!(
        "\nJob {} under {} took {:.2} s.",
        job.name(),
        job.protocol(),
        started.elapsed().as_secs_f64()
    ));
    for (index, Usage { name, time, sent, received, .. }) in lines.iter().enumerate() {
        let (clock, gap) = (if index < participants { "   " } else { "CPU" }, padding(name, width));
        tell(format_args!(
            "  {name}{gap}  {:6.2} s {clock}  sent {:>9}  received {:>9}",
            time.as_secs_f64(),
            size(*sent),
            size(*received)
        ));
    }
    Ok(())
}

/// The names of the parties that have a file.
fn with_file(job: &hushmath_job::Job, paths: &[Option<&std::path::Path>]) -> Vec<String> {
    let given = job.parties().iter().zip(paths).filter(|(_, path)| path.is_some());
    given.map(|(party, _)| party.name().to_owned()).collect()
}

/// The flags that would give enough further parties a file, if the job has too few.
fn without_file(job: &hushmath_job::Job, paths: &[Option<&std::path::Path>]) -> Option<String> {
    let lacking =
        job.min_parties().unwrap_or(paths.len()).saturating_sub(paths.iter().flatten().count());
    let missing = job.parties().iter().zip(paths).filter(|(_, path)| path.is_none()).take(lacking);
    let flags: Vec<String> =
        missing.map(|(party, _)| format!("--input {}=FILE", party.name())).collect();
    let more = if flags.len() > MOST_LINES { " and so on" } else { "" };
    (!flags.is_empty()).then(|| format!("{}{more}", flags[..flags.len().min(MOST_LINES)].join(" ")))
}
