//! The accepted inputs of a job, for its joint step to read.

use std::collections::HashMap;
use std::sync::Arc;

use hushmath_proto::AcceptedInput;
use hushmath_store::Reader;
use parking_lot::Mutex;

use super::{INPUT, datasets};
use crate::Result;
use crate::daemon::Session;

/// A job can have more parties than a process may have open files.
const MOST_OPEN: usize = 64;

pub(crate) struct Uploads<'a> {
    session: &'a Session,
    /// By party.
    inputs: Vec<Option<AcceptedInput>>,
    /// Of the objects to read, if not the uploads themselves.
    derived: Option<&'static str>,
    open: Mutex<HashMap<usize, Arc<Reader>>>,
}

impl<'a> Uploads<'a> {
    /// Those that this daemon has accepted.
    pub(crate) fn of(session: &'a Session) -> Result<Self> {
        Ok(Uploads::new(session, super::driver::inputs(session)?))
    }

    pub(super) fn new(session: &'a Session, inputs: Vec<Option<AcceptedInput>>) -> Self {
        Uploads { session, inputs, derived: None, open: Mutex::default() }
    }

    /// The objects of this kind, which are owned by the parties' indices, in place of the uploads.
    pub(crate) fn derived(&self, kind: &'static str) -> Self {
        Uploads { derived: Some(kind), ..Uploads::new(self.session, self.inputs.clone()) }
    }

    /// One record of a party's upload.
    pub(crate) fn read(&self, party: usize, index: u64) -> Result<Vec<u8>> {
        Ok(self.reader(party)?.read(index as usize)?)
    }

    fn reader(&self, party: usize) -> Result<Arc<Reader>> {
        let mut open = self.open.lock();
        if let Some(reader) = open.get(&party) {
            return Ok(Arc::clone(reader));
        }
        if open.len() == MOST_OPEN {
            open.clear();
        }
        let reader = Arc::new(self.open(party)?);
        open.insert(party, Arc::clone(&reader));
        Ok(reader)
    }

    fn open(&self, party: usize) -> Result<Reader> {
        let (session, store) = (self.session, &self.session.home.store);
        let attempt = self.inputs[party].as_ref().map_or("", |input| &input.attempt);
        match (self.derived, session.job.plan().job().parties()[party].dataset()) {
            (Some(kind), _) => session.object(kind, &party.to_string()),
            (None, None) => session.object(INPUT, attempt),
            (None, Some(name)) => store
                .object(&datasets::shelf(session, party), INPUT, attempt)?
                .ok_or_else(|| session.abort(format!("the dataset `{name}` was deleted"))),
        }
    }
}
