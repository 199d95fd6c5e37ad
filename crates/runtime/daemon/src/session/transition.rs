//! Changes of a job's stored state, one at a time.

use hushmath_member::life_cycle::{Fact, Milestone};
use hushmath_member::stored::{self, decode};
use hushmath_member::{Error, Result};
use hushmath_proto::ending::Kind;
use hushmath_proto::{Ending, Event};
use hushmath_store::Writer;
use parking_lot::MutexGuard;
use prost::Message;

use super::Session;

/// The right to change a job's stored state.
pub struct Transition<'a> {
    pub(super) session: &'a Session,
    pub(super) _held: MutexGuard<'a, ()>,
}

impl Transition<'_> {
    /// Makes an object durable, unless the job has ended.
    pub(crate) fn commit(&self, object: Writer) -> Result<()> {
        self.session.check_live()?;
        Ok(object.commit().map(drop)?)
    }

    /// Records a fact, unless it is recorded already, and returns the value that is stored.
    pub fn record(&self, fact: Fact, owner: &str, value: &[u8]) -> Result<Vec<u8>> {
        self.session.is_live()?;
        match self.session.stored().fact(fact, owner)? {
            Some(recorded) => Ok(recorded),
            None => Ok(self.put(fact, &[(owner, value)])?.concat()),
        }
    }

    /// Stores facts that have no value yet, and returns the values that are stored.
    fn put(&self, fact: Fact, values: &[(&str, &[u8])]) -> Result<Vec<Vec<u8>>> {
        let (store, job) = (&self.session.home.store, &self.session.roster.id);
        let kind = fact.stored_name();
        // The operator can end a job from another process, so the store checks again.
        if let Some(recorded) = store.put_while_live(job, kind, values)? {
            return Ok(recorded);
        }
        // A job that is done still takes facts.
        self.session.is_live()?;
        values.iter().map(|(owner, value)| Ok(store.put_once(job, kind, owner, value)?)).collect()
    }

    /// Adds an event to the job's log, and in the same commit sets the facts that it changes, or
    /// deletes those with no value. So the log has all that happened, and nothing else.
    pub(crate) fn log(&self, event: &Event, changes: &[(Fact, &str, Option<&[u8]>)]) -> Result<()> {
        let session = self.session;
        let (number, encoded) =
            (format!("{:08}", session.stored().count(Fact::Event)?), event.encode_to_vec());
        let logged = (Fact::Event, number.as_str(), Some(&encoded[..]));
        let edits = changes.iter().chain([&logged]);
        let edits: Vec<_> =
            edits.map(|&(fact, owner, value)| (fact.stored_name(), owner, value)).collect();
        match session.home.store.edit_while_live(&session.roster.id, &edits)? {
            true => Ok(()),
            false => session.is_live().and(Err(Error::just_finished())),
        }
    }

    /// Records a hash of each request that the daemon is about to answer, under the request's name.
    /// It returns false if a different request was answered under one of those names.
    pub fn record_answered(&self, fact: Fact, digests: &[(String, [u8; 32])]) -> Result<bool> {
        self.session.is_live()?;
        let mut new = Vec::new();
        for (name, digest) in digests {
            match self.session.stored().fact(fact, name)? {
                Some(recorded) if recorded != digest => return Ok(false),
                Some(_) => {}
                None => new.push((name.as_str(), &digest[..])),
            }
        }
        Ok(new.is_empty() || self.put(fact, &new)?.iter().eq(new.iter().map(|(_, digest)| digest)))
    }

    /// Records that the job has passed a milestone.
    pub fn reach(&self, milestone: Milestone) -> Result<()> {
        self.record(Fact::Milestone, milestone.stored_name(), &[]).map(drop)
    }

    /// Ends the job, unless it has ended already, and returns the ending that is stored.
    pub fn end(&self, kind: Kind, cause: impl ToString) -> Result<Ending> {
        let ending = stored::ending(kind, cause, self.session.home.clock.now());
        let recorded = self.session.home.store.end_job(&self.session.roster.id, &ending)?;
        self.session.abandon();
        decode(&recorded)
    }
}
