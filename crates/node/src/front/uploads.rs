//! The accepted inputs of a job, for its joint step to read.

use std::collections::HashMap;
use std::sync::Arc;

use hushmath_proto::AcceptedInput;
use hushmath_store::Reader;
use parking_lot::Mutex;

use super::INPUT;
use crate::Result;
use crate::daemon::Session;

/// A job can have more parties than a process may have open files.
const MOST_OPEN: usize = 64;

pub(crate) struct Uploads<'a> {
    session: &'a Session,
    /// By party.
    inputs: Vec<Option<AcceptedInput>>,
    open: Mutex<HashMap<usize, Arc<Reader>>>,
}

impl<'a> Uploads<'a> {
    /// Those that this daemon has accepted.
    pub(crate) fn of(session: &'a Session) -> Result<Self> {
        Ok(Uploads::new(session, super::driver::inputs(session)?))
    }

    pub(super) fn new(session: &'a Session, inputs: Vec<Option<AcceptedInput>>) -> Self {
        Uploads { session, inputs, open: Mutex::default() }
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
        let attempt = self.inputs[party].as_ref().map_or("", |input| &input.attempt);
        let reader = Arc::new(self.session.object(INPUT, attempt)?);
        open.insert(party, Arc::clone(&reader));
        Ok(reader)
    }
}
