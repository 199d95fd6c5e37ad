//! Who has done what in a job, and so whether it can be computed. Daemons and clients both decide
//! that here: a daemon from its facts, and a client from the status that it is sent.

use std::collections::BTreeSet;

use hushmath_job::Job;
use hushmath_proto::JobStatus;

/// What a job needs before its joint step, besides its inputs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Prerequisite {
    /// The inputs are enough. A receiver can join later, and only its own reply waits for it.
    Inputs,
    /// The receiver must have published its key. Parties encrypt under it, so their inputs wait
    /// too.
    ReceiverKey,
    /// Every participant must have joined.
    Everyone,
}

/// The participants that have taken each step, by name.
#[derive(Clone, Debug, Default)]
pub struct Attendance {
    /// Those that have approved the job.
    pub joined: BTreeSet<String>,
    /// The parties whose input is accepted, here or at another coordinator.
    pub submitted: BTreeSet<String>,
    /// The receivers that have published a key.
    pub keyed: BTreeSet<String>,
    /// The receivers whose reply is released.
    pub answered: BTreeSet<String>,
    /// Whether a receiver has closed the survey, so that no further party is waited for.
    pub is_closed: bool,
}

impl Attendance {
    /// The parties that have yet to submit, in the job's order.
    pub fn missing_inputs<'a>(&self, job: &'a Job) -> Vec<&'a str> {
        let parties = job.parties().iter().map(|party| party.name());
        parties.filter(|name| !self.is_closed && !self.submitted.contains(*name)).collect()
    }

    /// Whether the joint step has all the inputs that it will ever have.
    pub fn has_final_inputs(&self, job: &Job) -> bool {
        self.missing_inputs(job).is_empty()
    }

    /// The receivers that have yet to join, in the job's order.
    pub fn missing_receivers<'a>(&self, job: &'a Job, prerequisite: Prerequisite) -> Vec<&'a str> {
        let is_missing = |name: &&str| match prerequisite {
            // A party joins when it submits, and is waited for as a party.
            Prerequisite::Everyone => job.party(name).is_none() && !self.joined.contains(*name),
            _ => !self.keyed.contains(*name),
        };
        job.receivers().iter().map(String::as_str).filter(is_missing).collect()
    }

    /// Whether every party and receiver has approved the job.
    pub fn has_everyone(&self, job: &Job) -> bool {
        job.participants().all(|name| self.joined.contains(name))
    }

    /// Whether the joint step has nobody left to wait for.
    pub fn can_compute(&self, job: &Job, prerequisite: Prerequisite) -> bool {
        self.has_final_inputs(job)
            && (prerequisite == Prerequisite::Inputs
                || self.missing_receivers(job, prerequisite).is_empty())
    }
}

impl From<&JobStatus> for Attendance {
    fn from(status: &JobStatus) -> Self {
        let set = |names: &[String]| names.iter().cloned().collect();
        Attendance {
            joined: set(&status.joined),
            submitted: set(&status.submitted),
            keyed: set(&status.keyed),
            answered: set(&status.answered),
            is_closed: status.is_closed,
        }
    }
}
