//! Prints a job's result.

use hushmath_job::Outputs;
use hushmath_node::{Member, Prepared};
use hushmath_report::{Origin, Report};

use super::plan::privacy;
use crate::Result;
use crate::arguments::Format;
use crate::terminal::{emit, now};

/// Takes the outputs with the parties that took part. Only the page names the `daemons`.
pub(super) fn print(
    prepared: &Prepared,
    (outputs, parties): (&Outputs, &[String]),
    origin: Origin,
    daemons: Option<&[Member]>,
    format: Format,
) -> Result<()> {
    let now = now();
    let report = Report::new(prepared.plan(), outputs, origin, &now).with_parties(parties);
    emit(|out| match format {
        Format::Table => report.write_table(out),
        Format::Csv => report.write_csv(out),
        Format::Json => report.write_json(out),
        Format::Html => report.write_page(out, &privacy(prepared, daemons)),
    })
}
