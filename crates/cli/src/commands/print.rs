//! Prints a result or a plan in the format that was asked for.

use crate::Result;
use crate::arguments::{Format, PlanFormat};
use crate::terminal::{emit, emit_json};
use crate::work::Answer;
use crate::work::plan::Description;

pub(super) fn answer(answer: &Answer, format: Format) -> Result<()> {
    emit(|out| match format {
        Format::Table => answer.report().write_table(out),
        Format::Csv => answer.report().write_csv(out),
        Format::Json => answer.report().write_json(out),
        Format::Html => answer.write_page(out),
    })
}

pub(super) fn plan(plan: &Description, format: PlanFormat) -> Result<()> {
    match format {
        PlanFormat::Text => emit(|out| plan.write_text(out)),
        PlanFormat::Json => emit_json(&plan.json()),
        PlanFormat::Html => emit(|out| plan.write_page(out)),
    }
}
