//! `hushmath plan`: what a data owner approves.

mod estimate;
mod json;
mod sections;

use std::path::Path;

use hushmath_node::{Home, Prepared};
use hushmath_report::plan::write_text;
use hushmath_report::plan_page;

pub(super) use self::sections::privacy;
use crate::Result;
use crate::arguments::PlanFormat;
use crate::terminal::{emit, emit_json};

pub(super) fn plan(prepared: &Prepared, home: Option<&Path>, format: PlanFormat) -> Result<()> {
    let daemons = home.map(|home| prepared.daemons(&Home::open(home)?)).transpose()?;
    let (job, daemons) = (prepared.plan().job(), daemons.as_deref());
    let (privacy, running) = (|| privacy(prepared, daemons), || sections::running(prepared));
    match format {
        PlanFormat::Text => emit(|out| write_text(out, job, &[privacy(), running()].concat())),
        PlanFormat::Json => emit_json(&json::report(prepared, daemons)),
        PlanFormat::Html => emit(|out| plan_page(out, job, &privacy(), &running())),
    }
}

fn alternatives(job: &Prepared, built: bool) -> Vec<&'static str> {
    job.alternatives()
        .into_iter()
        .filter(|other| other.1 == built)
        .map(|(protocol, _)| protocol.name())
        .collect()
}
