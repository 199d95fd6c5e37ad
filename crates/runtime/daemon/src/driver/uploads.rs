//! The accepted inputs of a job, for its joint step to read.

use std::collections::HashMap;
use std::sync::Arc;

use hushmath_member::Result;
use hushmath_member::hash::fingerprint;
use hushmath_member::life_cycle::objects::INPUT;
use hushmath_proto::AcceptedInput;
use hushmath_store::Reader;
use parking_lot::Mutex;

use super::datasets;
use crate::Session;

/// How many uploads are kept open. A job can have more parties than a process may have open files.
const MAX_OPEN_FILES: usize = 64;

/// A reader of the parties' uploads, which threads can share.
pub struct Uploads<'a> {
    session: &'a Session,
    /// Each party's input, if it is accepted here.
    inputs: Vec<Option<AcceptedInput>>,
    /// The kind of the objects to read in place of the uploads, if there is one.
    derived: Option<&'static str>,
    open: Mutex<HashMap<usize, Arc<Reader>>>,
}

impl<'a> Uploads<'a> {
    /// Reads the uploads that this daemon has accepted for a job.
    pub fn of(session: &'a Session) -> Result<Self> {
        Ok(Uploads::new(session, session.stored().inputs(session.job.plan().job())?))
    }

    fn new(session: &'a Session, inputs: Vec<Option<AcceptedInput>>) -> Self {
        Uploads { session, inputs, derived: None, open: Mutex::default() }
    }

    /// Reads objects of this kind in place of the uploads. Each is owned by its party's index.
    pub fn derived(&self, kind: &'static str) -> Self {
        Uploads { derived: Some(kind), ..Uploads::new(self.session, self.inputs.clone()) }
    }

    /// Whether the job is a survey that goes on without this party.
    pub fn is_absent(&self, party: usize) -> bool {
        self.session.job.plan().job().min_parties().is_some() && self.inputs[party].is_none()
    }

    /// One record of a party's upload.
    pub fn read(&self, party: usize, index: u64) -> Result<Vec<u8>> {
        Ok(self.reader(party)?.read(index as usize)?)
    }

    fn reader(&self, party: usize) -> Result<Arc<Reader>> {
        let mut open = self.open.lock();
        if let Some(reader) = open.get(&party) {
            return Ok(Arc::clone(reader));
        }
        if open.len() == MAX_OPEN_FILES {
            open.clear();
        }
        let reader = Arc::new(self.open(party)?);
        open.insert(party, Arc::clone(&reader));
        Ok(reader)
    }

    fn open(&self, party: usize) -> Result<Reader> {
        let session = self.session;
        if let Some(kind) = self.derived {
            return session.object(kind, &party.to_string());
        }
        let input = self.inputs[party].clone().unwrap_or_default();
        let declared = &session.job.plan().job().parties()[party];
        if let Some(name) = declared.dataset()
            && !datasets::is_current(session, party, &input)?
        {
            return Err(session.abort(format!("the dataset `{name}` was deleted")));
        }
        // If the server loses its copy of the keys, it fetches them again. They differ if the key
        // holder has lost its own too.
        if input.key_fingerprint != fingerprint(&session.coordinator()?.input_key(session)?) {
            let name = declared.name();
            return Err(
                session.abort(format!("the key that the input of `{name}` is under was lost"))
            );
        }
        Ok(session.home.store.existing_object(
            &datasets::storage_id(session, party),
            INPUT,
            &input.attempt,
        )?)
    }
}
