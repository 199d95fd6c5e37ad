//! A plan: what a data owner approves.

mod estimate;
mod json;
mod sections;

use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;

use hushmath_node::{Home, Member, Prepared};
use hushmath_report::plan::write_text;
use hushmath_report::{Section, plan_page};

pub(super) use self::sections::privacy;
use crate::Result;

/// What a job reads, who learns what from it, and what it costs.
pub struct Description {
    job: Arc<Prepared>,
    daemons: Option<Vec<Member>>,
}

impl Description {
    /// With a `home`, it names the daemons that the home would use.
    pub fn new(job: Arc<Prepared>, home: Option<&Path>) -> Result<Description> {
        let daemons = home.map(|home| job.daemons(&Home::open(home)?)).transpose()?;
        Ok(Description { job, daemons })
    }

    /// Writes it for a terminal.
    pub fn write_text(&self, out: &mut dyn Write) -> io::Result<()> {
        write_text(out, self.job.plan().job(), &self.sections().concat())
    }

    /// Writes it as a page.
    pub fn write_page(&self, out: &mut dyn Write) -> io::Result<()> {
        let [privacy, running] = self.sections();
        plan_page(out, self.job.plan().job(), &privacy, &running)
    }

    /// It as a program reads it.
    pub fn json(&self) -> serde_json::Value {
        json::report(&self.job, self.daemons.as_deref())
    }

    fn sections(&self) -> [Vec<Section>; 2] {
        [privacy(&self.job, self.daemons.as_deref()), sections::running(&self.job)]
    }
}

fn alternatives(job: &Prepared, built: bool) -> Vec<&'static str> {
    job.alternatives()
        .into_iter()
        .filter(|other| other.1 == built)
        .map(|(protocol, _)| protocol.name())
        .collect()
}
