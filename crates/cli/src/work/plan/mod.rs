//! A plan: what a data owner approves.

mod estimate;
mod json;
mod sections;

use std::cell::OnceCell;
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
    /// Those about privacy and about running it, which the text and the page share.
    sections: OnceCell<[Vec<Section>; 2]>,
}

impl Description {
    /// With a `home`, it names the daemons that the home would use.
    pub fn new(job: Arc<Prepared>, home: Option<&Path>) -> Result<Description> {
        let daemons = home.map(|home| job.daemons(&Home::open(home)?)).transpose()?;
        Ok(Description { job, daemons, sections: OnceCell::new() })
    }

    /// Writes it for a terminal.
    pub fn write_text(&self, out: &mut dyn Write) -> io::Result<()> {
        write_text(out, self.job.plan().job(), &self.sections().concat())
    }

    /// Writes it as a page.
    pub fn write_page(&self, out: &mut dyn Write) -> io::Result<()> {
        let [privacy, running] = self.sections();
        plan_page(out, self.job.plan().job(), privacy, running)
    }

    /// It as a program reads it.
    pub fn json(&self) -> serde_json::Value {
        json::report(&self.job, self.daemons.as_deref())
    }

    fn sections(&self) -> &[Vec<Section>; 2] {
        self.sections.get_or_init(|| {
            [privacy(&self.job, self.daemons.as_deref()), sections::running(&self.job)]
        })
    }
}

/// The other protocols that could run the job: those that this build has, and those that it lacks.
fn alternatives(job: &Prepared) -> [Vec<&'static str>; 2] {
    let others = job.alternatives();
    let names =
        |built| others.iter().filter(move |other| other.1 == built).map(|other| other.0.name());
    [true, false].map(|built| names(built).collect())
}
