//! A job's result, with all that its formats show.

use std::io::{self, Write};
use std::sync::Arc;

use hushmath_job::Outputs;
use hushmath_node::{Member, Prepared};
use hushmath_report::{Origin, Report};

use super::plan::privacy;

/// A job's result.
pub struct Answer {
    pub(super) job: Arc<Prepared>,
    pub(super) outputs: Outputs,
    /// The parties that took part.
    pub(super) parties: Vec<String>,
    pub(super) origin: Origin,
    /// The daemons as a receiver's home knows them.
    pub(super) daemons: Option<Vec<Member>>,
    pub(super) finished_at: String,
}

impl Answer {
    /// The result, ready to be written as a table, as CSV or as JSON.
    pub fn report(&self) -> Report<'_> {
        Report::new(self.job.plan(), &self.outputs, self.origin, &self.finished_at)
            .with_parties(&self.parties)
    }

    /// Writes the page with the result, and with who learnt what.
    pub fn write_page(&self, out: &mut dyn Write) -> io::Result<()> {
        self.report().write_page(out, &privacy(&self.job, self.daemons.as_deref()))
    }
}
