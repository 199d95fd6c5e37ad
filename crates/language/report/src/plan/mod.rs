//! What a plan says: what each party brings, who learns what, and what to mind.

mod inputs;
mod warnings;

use std::io::{self, Write};

use hushmath_job::{Coverage, Disclosure, Job, Let, Plan, legible, legible_name};

pub use self::inputs::{bounds, names, spellings};
pub use self::warnings::{Warning, Wording, warnings, wording};
use crate::outline::{Item, Section, quotation};

/// All that a plan says of privacy. The sections about the `daemons` depend on the protocol and the
/// deployment, and so are the caller's.
pub fn sections(plan: &Plan, daemons: Vec<Section>) -> Vec<Section> {
    let (job, disclosures) = (plan.job(), plan.disclosures());
    let mut sections = vec![
        inputs::section(plan),
        Section::new("Settings", settings(job).into_iter().map(Item::prose)),
        Section::new("Definitions", plan.lets().iter().map(definition)),
        outputs(job, &disclosures),
    ];
    sections.extend(daemons);
    sections.push(Section::new("Mind", warnings(job, &disclosures).into_iter().map(warning)));
    sections
}

/// Writes a plan for a terminal, starting with the job's fingerprint.
pub fn write_text(out: &mut dyn Write, job: &Job, sections: &[Section]) -> io::Result<()> {
    writeln!(out, "Fingerprint {}", hex::encode(job.fingerprint()))?;
    writeln!(out, "Job {}, under protocol {}", legible_name(job.name()), job.protocol())?;
    for line in job.description().unwrap_or_default().lines() {
        writeln!(out, "{}", quotation(line))?;
    }
    sections.iter().try_for_each(|section| section.write(out))
}

/// The job's `align`, if it has one.
pub fn align(job: &Job) -> Option<&'static str> {
    job.aligns_by_position().then_some("position").or(job.aligns_by_join().then_some("join"))
}

fn settings(job: &Job) -> Vec<String> {
    let align = align(job).map(|align| format!(r#"align = "{align}""#));
    let exact_keys = job.aligns_by_join().then(|| match job.exact_keys() {
        true => "exact_keys = true: keys match only if they are spelt alike".to_owned(),
        false => "exact_keys = false: keys match whatever their letter case, and however a number or a date is written".to_owned(),
    });
    let min_count = job.selects_rows().then(|| format!("min_count = {}", job.min_count()));
    let min_parties = job.min_parties().map(|quorum| {
        format!("min_parties = {quorum}: a receiver can close the job once so many have submitted. Every party and receiver can see who submits, replaces or withdraws, and when")
    });
    let options = job.options().into_iter().map(|(option, value)| format!("{option} = {value}"));

    align.into_iter().chain(exact_keys).chain(min_count).chain(min_parties).chain(options).collect()
}

fn definition(definition: &Let) -> Item {
    let unused = if definition.is_used { "" } else { ": no output uses this" };
    Item::line(unused).about(format!("{} = {}", legible(&definition.name), definition.expression))
}

fn outputs(job: &Job, outputs: &[Disclosure]) -> Section {
    let title = format!("What the receivers learn ({})", job.receivers().join(", "));
    let mut section = Section::new(title, outputs.iter().map(|disclosure| output(job, disclosure)));
    section.notes.extend(job.aligns_by_join().then_some(
        "Of those rows, an aggregate leaves out any that a missing cell or its `where` excludes.",
    ));
    section.notes.push("Nobody else learns any output.");
    section
}

fn output(job: &Job, output: &Disclosure) -> Item {
    let Disclosure { name, expression, shape, covers, operands, can_be_withheld, .. } = output;
    let coverage = |Coverage { aggregate, rows, .. }: &Coverage| match covers.len() == 1
        && aggregate == expression
    {
        true => Item::line(format!("over {rows}")),
        false => Item::quoting(format!("`{aggregate}` is over {rows}")),
    };
    let withheld =
        format!("withheld where it would show a group of fewer than {} rows", job.min_count());
    Item::line(format!(": {shape}"))
        .about(format!("{} = {expression}", legible_name(name)))
        .with(covers.iter().map(coverage))
        .with(operands.iter().map(|operand| Item::quoting(format!("also {operand}"))))
        .with(can_be_withheld.then(|| Item::line(withheld)))
}

fn warning(Warning { outputs, text }: Warning) -> Item {
    match outputs {
        Some(outputs) => Item::line(":").about(outputs).with([Item::prose(text)]),
        None => Item::prose(text),
    }
}
