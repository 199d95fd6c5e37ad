//! `hushmath plan`: what a data owner approves.

mod estimate;
mod json;
mod text;
mod warnings;

use std::path::Path;

use hushmath_job::{Job, Plan};
use hushmath_node::{Home, Prepared};
use hushmath_table::Column;

use crate::Result;
use crate::arguments::Report;
use crate::terminal::{emit, emit_json};

pub(super) fn plan(job: &Prepared, home: Option<&Path>, format: Report) -> Result<()> {
    let daemons = home.map(|home| job.daemons(&Home::open(home)?)).transpose()?;
    match format {
        Report::Text => emit(|out| text::write(out, job, daemons.as_deref())),
        Report::Json => emit_json(&json::report(job, daemons.as_deref())),
    }
}

fn alternatives(job: &Prepared, built: bool) -> Vec<&'static str> {
    job.alternatives()
        .into_iter()
        .filter(|other| other.1 == built)
        .map(|(protocol, _)| protocol.name())
        .collect()
}

/// The header that a column is read from, whether or not the job gives one.
fn header(column: &Column) -> &str {
    column.header.as_ref().unwrap_or(&column.name)
}

fn is_joined(plan: &Plan, party: usize) -> bool {
    plan.join().is_some_and(|join| join.key_counts(party).is_some())
}

/// The job's `align`, if it has one.
fn align(job: &Job) -> Option<&'static str> {
    job.aligns_by_position().then_some("position").or(job.aligns_by_join().then_some("join"))
}

fn name(plan: &Plan, party: usize) -> &str {
    plan.job().parties()[party].name()
}

fn names<'a>(plan: &'a Plan, parties: &[usize]) -> Vec<&'a str> {
    parties.iter().map(|&party| name(plan, party)).collect()
}
