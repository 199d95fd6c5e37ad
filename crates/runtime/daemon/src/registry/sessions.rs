//! The one session of each job, and making it again from the store.

use std::sync::{Arc, Weak};
use std::time::Instant;

use hushmath_job::Job;
use hushmath_member::roster::Roster;
use hushmath_member::stored::decode;
use hushmath_member::{Error, ErrorKind, PreparedJob, Result};
use hushmath_proto::Definition;
use hushmath_proto::ending::Kind;
use hushmath_store::{JobId, JobRow};

use super::Registry;
use crate::Session;

impl Registry {
    /// A job's session, which is rebuilt from the store if none is in use.
    pub(super) fn session(&self, id: &JobId) -> Result<Arc<Session>> {
        if let Some(session) = self.touch(id) {
            return Ok(session);
        }
        // This must not wait for a job that is not stored yet. Its opener may be asking another
        // player, who is asking this one.
        let stored = self.home.store.job(id)?.ok_or_else(Error::unknown_job)?;
        self.planning.with(*id, || self.touch(id).map_or_else(|| self.rebuild(stored), Ok))
    }

    /// Gives a job's session if it is in use, and notes that it has been used again.
    fn touch(&self, id: &JobId) -> Option<Arc<Session>> {
        let session = self.sessions.lock().get(id).and_then(Weak::upgrade)?;
        self.recent.lock().insert(*id, (Arc::clone(&session), Instant::now()));
        Some(session)
    }

    fn rebuild(&self, stored: JobRow) -> Result<Arc<Session>> {
        let definition: Definition = decode(&stored.definition.ok_or_else(Error::purged)?)?;
        // The job had a plan when it was opened, so if it is invalid now, the planner has changed.
        let job = self.protocols.prepare(Job::from_canonical(&definition.job)?).map_err(|error| {
            if error.kind() == ErrorKind::Invalid { Error::plan_changed() } else { error }
        });
        let job = job.map(|job| job.as_opened(&definition.plan_digest));
        let resumed = job.and_then(|job| Ok((Roster::pinned(&job, &definition)?, job)));
        if let Some(cause) = resumed.as_ref().err().and_then(Error::cause_of_ending) {
            self.home.end_job(&stored.id, Kind::Aborted, cause)?;
        }
        let (roster, job) = resumed?;
        self.remember(job, roster, stored.expires_at)
    }

    /// Makes the session of a job that has none. The caller holds the job's lock in `planning`.
    pub(super) fn remember(
        &self,
        job: PreparedJob,
        roster: Roster,
        expires_at: u64,
    ) -> Result<Arc<Session>> {
        let (id, home) = (roster.id, self.home_in(&roster)?);
        let session = Arc::new(Session::new(home, job, roster, expires_at, self.traffic.clone()));
        self.sessions.lock().insert(id, Arc::downgrade(&session));
        self.recent.lock().insert(id, (Arc::clone(&session), Instant::now()));
        Ok(session)
    }
}
