//! `hushmath demo`: a study by three organisations whose made-up tables overlap in part.

use std::io::{self, Write};
use std::path::Path;

use hushmath_node::Prepared;
use hushmath_report::{Cell, Origin, Report, padding, paragraph};
use hushmath_table::{Source, Table};
use hushmath_text::size;
use rand::rngs::StdRng;
use rand::seq::SliceRandom;
use rand::{Rng, SeedableRng};

use super::local::{exit_on, interruption};
use crate::terminal::{emit, now};
use crate::work::{self, Console, Spent, deployment};
use crate::{Error, Result};

const JOB: &str = include_str!("demo.toml");
/// The people of the town, of whom each organisation knows only some.
const PEOPLE: usize = 1200;
/// Fewer people are in the drug trial than the job's `min_count`, so their cells are withheld.
const IN_TRIAL: usize = 3;

pub(super) async fn demo() -> Result<()> {
    let console = Console::terminal();
    let job = work::prepare(&console, Path::new("demo.toml"), JOB, None)?;
    let files = made_up_files();
    let tables = || -> Result<Vec<Table>> {
        let read = |(party, file): (usize, &String)| {
            Table::read(&Source::from_bytes("demo.csv", file.as_str()), &job.plan().schema(party))
        };
        Ok(files.iter().enumerate().map(read).collect::<Result<_, _>>()?)
    };
    emit(|out| introduce(out, &job, &files))?;

    let started = std::time::Instant::now();
    let given = std::future::ready(Ok(tables()?.into_iter().map(Some).collect()));
    let outcome =
        deployment::run(&console, &job, &Default::default(), given, interruption()?).await?;
    let outcome = outcome.unwrap_or_else(exit_on);
    let seconds = started.elapsed().as_secs_f64();
    let clear = job.plan().run_clear(&tables()?).map_err(Error::temporary)?;
    let (trust, now) = (job.trust()?, now());
    let report = Report::new(job.plan(), &outcome.outputs, Origin::Trial(outcome.job_id), &now);
    emit(|out| {
        who_saw_what(out, &outcome.spent, &trust.daemons)?;
        side_by_side(out, &report, &Report::new(job.plan(), &clear, Origin::Clear, &now))?;
        report.note_withheld(out)
    })?;
    if outcome.outputs != clear {
        return Err(Error::temporary(
            "the encrypted answer differs from the clear one; please report this as a bug",
        ));
    }
    emit(|out| {
        writeln!(
            out,
            "\nThe encrypted answer equals the clear one, digit for digit. It took {seconds:.1} s."
        )?;
        writeln!(out, "Nobody learnt which patients the files share.")?;
        writeln!(out, "The inputs stay private unless {}.", trust.private_unless)?;
        writeln!(
            out,
            "To start on your own files: hushmath new first.csv second.csv --out job.toml"
        )
    })
}

fn introduce(out: &mut dyn Write, job: &Prepared, files: &[String]) -> io::Result<()> {
    let question = "Do heart patients who stop their medication return to hospital more often, and at what cost? A hospital, a \
         pharmacy and an insurer each know a part of the answer. Their (made-up) patients overlap only in part, and none may \
         show the others a row, or even say who its patients are.";
    writeln!(out, "{}\n\nEach keeps its own file", paragraph("", question))?;
    for (party, file) in job.plan().job().parties().iter().zip(files) {
        let start: String = file.lines().take(3).map(|line| format!("{line:<22}")).collect();
        let patients = file.lines().count() - 1;
        writeln!(out, "  {:<9} {start}... {patients} patients", party.name())?;
    }
    writeln!(
        out,
        "\nThey agree on a job that joins the files on `patient`, and whose one receiver is the hospital"
    )?;
    job.plan().disclosures().iter().try_for_each(|output| {
        writeln!(out, "{}", paragraph("  ", &format!("{} = {}", output.name, output.expression)))
    })
}

fn who_saw_what(out: &mut dyn Write, spent: &Spent, daemons: &[(&str, &str)]) -> io::Result<()> {
    writeln!(out, "\nWho saw what")?;
    for (index, party) in spent.participants.iter().enumerate() {
        let more =
            if index == 0 { ", and the answer with the sums and counts behind it" } else { "" };
        let saw = format!("its own file{more}; it sent {}, encrypted", size(party.sent));
        writeln!(out, "{}", paragraph(&format!("  {:<9} ", party.name), &saw))?;
    }
    for usage in &spent.daemons {
        // A daemon has one entry for the protocol, and one for the join.
        let entries = daemons.iter().filter(|(name, _)| name.starts_with(&usage.name));
        let sees = entries.map(|(_, sees)| *sees).collect::<Vec<_>>().join("; also ");
        let saw = format!("(process {}, received {}) {sees}", usage.process, size(usage.received));
        writeln!(out, "{}", paragraph(&format!("  {:<9} ", usage.name), &saw))?;
    }
    Ok(())
}

fn side_by_side(out: &mut dyn Write, encrypted: &Report<'_>, clear: &Report<'_>) -> io::Result<()> {
    let lines = |report: &Report<'_>| -> io::Result<Vec<(String, String)>> {
        let mut lines = Vec::new();
        report.each_cell(|Cell { output, row, value, .. }| {
            let name = if row.is_empty() { output.to_owned() } else { format!("{output}: {row}") };
            lines.push((name, value.unwrap_or("null").to_owned()));
            Ok(())
        })?;
        Ok(lines)
    };
    let (encrypted, clear) = (lines(encrypted)?, lines(clear)?);
    let width = encrypted.iter().map(|(name, _)| name.len()).max().unwrap_or(0);
    writeln!(
        out,
        "\nThe answer{}    {:<22} pooled in the clear",
        padding("The answer", width),
        "under encryption"
    )?;
    encrypted.iter().zip(clear).try_for_each(|((name, ours), (_, theirs))| {
        writeln!(out, "  {name:<width$}  {ours:<22} {theirs}")
    })
}

/// Makes up the files of the hospital, the pharmacy and the insurer, each with its rows in another order.
fn made_up_files() -> [String; 3] {
    let mut rng = StdRng::seed_from_u64(1);
    let mut rows: [Vec<String>; 3] = Default::default();
    for patient in 1..=PEOPLE {
        let (refills, risk) = match rng.random_range(0..100) {
            _ if patient <= IN_TRIAL => ("in a trial", 0.1),
            0..55 => ("on time", 0.08),
            55..80 => ("late", 0.17),
            _ => ("stopped", 0.33),
        };
        let readmitted = u32::from(rng.random_bool(risk));
        let claims = rng.random_range(900..4000)
            + (risk * 6000.0) as u32
            + readmitted * rng.random_range(6000..18_000);
        let cells = [readmitted.to_string(), refills.to_owned(), claims.to_string()];
        for ((rows, cell), share) in rows.iter_mut().zip(cells).zip([0.65, 0.75, 0.7]) {
            if rng.random_bool(share) {
                rows.push(format!("P{patient:04},{cell}\n"));
            }
        }
    }
    rows.iter_mut().for_each(|rows| rows.shuffle(&mut rng));
    let headers = ["patient,readmitted\n", "patient,refills\n", "patient,claims\n"];
    std::array::from_fn(|party| headers[party].to_owned() + &rows[party].concat())
}
