//! The commands that have every party's file at hand: `check` and `run`.

use std::sync::Arc;
use std::time::Instant;

use hushmath_job::Job;
use hushmath_node::Trial;
use hushmath_report::padding;
use hushmath_table::Source;
use hushmath_text::{counted, size};
use tokio::signal::unix::SignalKind;

use super::print;
use crate::Result;
use crate::arguments::{Enclave, Format, Local, check_distinct};
use crate::daemon::stop_signal;
use crate::terminal::{emit_json, tell};
use crate::work::processes::Usage;
use crate::work::{self, Checked, Console, Spent};

/// With more parties than this, the summary has one line for all parties.
const MOST_LINES: usize = 12;
/// More homes than this take so long to make that a faulty file should be reported first.
const MOST_HOMES_WHILE_READING: usize = 10;

pub(super) fn check(arguments: &Local) -> Result<()> {
    let console = Console::terminal();
    let prepared = work::read_job(&console, &arguments.job.path, arguments.job.protocol)?;
    let job = prepared.plan().job();
    let sources = arguments.sources(job)?;
    let missing = flags_for_lacking(job, &sources);
    let tables = work::all_read(job, work::read_tables(&console, &prepared, sources))?;
    let Checked { findings, answer } = work::check(&console, &prepared, tables)?;
    if let Some(answer) = answer {
        return print::answer(&answer, arguments.format);
    }
    tell(format_args!("Job {} is valid. To answer it in the clear, add {missing}.", job.name()));
    if matches!(arguments.format, Format::Json) { emit_json(&findings) } else { Ok(()) }
}

pub(super) async fn run(arguments: &Local, enclave: &Enclave) -> Result<()> {
    let (started, console) = (Instant::now(), Console::terminal());
    let prepared = work::read_job(&console, &arguments.job.path, arguments.job.protocol)?;
    let job = prepared.plan().job();
    prepared.trust()?;
    let mut trial = Trial::default();
    if let Some(enclave) = enclave.for_job(&prepared)? {
        enclave.check()?;
        trial.enclave = enclave;
    }
    let sources = arguments.sources(job)?;
    let missing = flags_for_lacking(job, &sources);
    if !missing.is_empty() {
        return Err(work::too_few(job, "file").with_remedy(format!("add {missing}")));
    }
    let has_many_homes = sources.len() > MOST_HOMES_WHILE_READING;
    let read = {
        let (console, prepared) = (console.clone(), Arc::clone(&prepared));
        move || {
            work::all_read(prepared.plan().job(), work::read_tables(&console, &prepared, sources))
        }
    };
    let outcome = if has_many_homes {
        let tables = read()?;
        work::run(&console, &prepared, &trial, || Ok(tables), interruption()?).await?
    } else {
        work::run(&console, &prepared, &trial, read, interruption()?).await?
    };
    let (answer, Spent { participants: mut lines, daemons }) = outcome.unwrap_or_else(exit_on);
    print::answer(&answer, arguments.format)?;

    if lines.len() > MOST_LINES {
        let all = Usage { name: counted(lines.len() as u64, "participant"), ..Usage::default() };
        lines = vec![lines.iter().fold(all, Usage::plus)];
    }
    let participants = lines.len();
    lines.extend(daemons);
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

/// Catches the signals that stop a trial, so that it can remove its homes first.
pub(super) fn interruption() -> Result<impl Future<Output = i32>> {
    stop_signal([SignalKind::interrupt(), SignalKind::terminate(), SignalKind::hangup()])
}

/// Exits with the code that a shell gives a program which this signal has ended.
pub(super) fn exit_on<T>(signal: i32) -> T {
    std::process::exit(128 + signal)
}

impl Local {
    /// The file of each party that has one, with that party's index.
    fn sources(&self, job: &Job) -> Result<Vec<(usize, Source)>> {
        check_distinct(&self.input)?;
        let names: Vec<&str> = job.parties().iter().map(|party| party.name()).collect();
        let mut sources = Vec::new();
        for (name, path) in &self.input {
            let party = work::party_named(job, name, "--input")?;
            sources.push((party, self.reading.source(name, &names, path)?));
        }
        Ok(sources)
    }
}

/// The flags that would give enough further parties a file. There are none if the job has enough.
fn flags_for_lacking(job: &Job, sources: &[(usize, Source)]) -> String {
    let lacking = work::lacking(job, sources.iter().map(|(party, _)| *party));
    let flags = lacking.iter().take(MOST_LINES).map(|party| format!("--input {party}=FILE"));
    let more = (lacking.len() > MOST_LINES).then(|| "and so on".to_owned());
    flags.chain(more).collect::<Vec<_>>().join(" ")
}
