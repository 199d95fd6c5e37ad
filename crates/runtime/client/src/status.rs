//! How far a job has come.

use std::collections::BTreeSet;

use hushmath_job::Party;
use hushmath_member::error::listed;
use hushmath_member::life_cycle::{Attendance, Prerequisite};
use hushmath_member::{Error, ErrorKind, PreparedJob};
use hushmath_proto::JobStatus;
use hushmath_proto::ending::Kind;
use hushmath_text::{Setting, printable};

/// How far a job has come, as the caller's server or player tells.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Status {
    /// Where it stands.
    pub stage: Stage,
    /// The participants that have approved it.
    pub joined: Vec<String>,
    /// The parties whose input is accepted.
    pub submitted: Vec<String>,
    /// The parties that have yet to submit.
    pub waiting_for_input: Vec<String>,
    /// The receivers that have yet to join. Under most protocols only their own replies wait for
    /// them.
    pub waiting_for_join: Vec<String>,
    /// The receivers that can fetch the result.
    pub answered: Vec<String>,
    /// The quorum of a survey, with which a receiver can close it.
    pub min_parties: Option<usize>,
    /// How often the protocol was interrupted and began afresh.
    pub restarts: u32,
    /// When it will be deleted, in seconds since 1970; `None` until somebody has joined.
    pub expires_at: Option<u64>,
}

/// Where a job stands.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Stage {
    /// It waits for inputs, or for receivers to join.
    Waiting,
    /// The helpers of the join are this many percent of the way through the caller's row keys.
    Matching(u32),
    /// The daemons are this many percent of the way from the last input to the reply.
    Computing(u32),
    /// The daemons cannot go on for now, for this reason. They keep trying.
    Stalled(String),
    /// Every receiver can fetch the result, or the job has ended early and this one can.
    Done,
    /// It has ended without a result for this member, for this reason.
    Ended(String),
}

impl Status {
    /// Reads a coordinator's response. It keeps only names that the job has, so that nothing from
    /// the coordinator is shown unchecked.
    #[doc(hidden)]
    pub fn new(job: &PreparedJob, response: &JobStatus) -> Status {
        let prerequisite = job
            .instance()
            .map_or(Prerequisite::Inputs, |instance| instance.life_cycle().prerequisite);
        let job = job.plan().job();
        let attendance = Attendance::from(response);
        let owned = |names: Vec<&str>| names.into_iter().map(str::to_owned).collect();
        let among = |names: Vec<&str>, set: &BTreeSet<String>| {
            owned(names.into_iter().filter(|name| set.contains(*name)).collect())
        };
        let can_compute = attendance.can_compute(job, prerequisite);
        let stage = match &response.ending {
            Some(ending) if ending.kind() == Kind::Done => Stage::Done,
            Some(ending) => Stage::Ended(printable(&ending.cause).into_owned()),
            None if !response.trouble.is_empty() => {
                Stage::Stalled(printable(&response.trouble).into_owned())
            }
            None if response.percent_placed.is_some() => {
                Stage::Matching(response.percent_placed().min(100))
            }
            None if can_compute
                && (response.percent_computed < 100
                    || response.answered.len() < response.keyed.len()) =>
            {
                Stage::Computing(response.percent_computed.min(100))
            }
            None => Stage::Waiting,
        };
        Status {
            stage,
            joined: among(job.participants().collect(), &attendance.joined),
            submitted: among(
                job.parties().iter().map(Party::name).collect(),
                &attendance.submitted,
            ),
            waiting_for_input: owned(attendance.missing_inputs(job)),
            waiting_for_join: owned(attendance.missing_receivers(job, prerequisite)),
            min_parties: job.min_parties(),
            restarts: response.restarts,
            answered: among(
                job.receivers().iter().map(String::as_str).collect(),
                &attendance.answered,
            ),
            expires_at: (response.expires_at > 0)
                .then_some(response.expires_at.max(response.kept_until)),
        }
    }

    /// Where it stands, in words.
    #[doc(hidden)]
    pub fn standing(&self) -> String {
        let standing = match &self.stage {
            Stage::Matching(percent) => format!("matching this party's keys ({percent}%)"),
            Stage::Computing(percent) => format!("computing ({percent}%)"),
            Stage::Stalled(cause) => format!("stalled for now: {cause}"),
            Stage::Done => "the result is ready".to_owned(),
            Stage::Ended(cause) => return format!("ended without a result: {cause}"),
            Stage::Waiting => {
                // To submit is also to join.
                let mut only_join = self.waiting_for_join.clone();
                only_join.retain(|name| !self.waiting_for_input.contains(name));
                let waits = [(&self.waiting_for_input, "submit"), (&only_join, "join")];
                let waits = waits
                    .iter()
                    .filter(|(names, _)| !names.is_empty())
                    .map(|(names, action)| format!("{} to {action}", listed(names)));
                let waits = waits.collect::<Vec<_>>().join(", and for ");
                format!("waiting for {waits}{}", self.quorum_note().unwrap_or_default())
            }
        };
        match self.restarts {
            0 => standing,
            restarts => format!(
                "{standing} (it was interrupted, and started afresh: attempt {})",
                u64::from(restarts) + 1
            ),
        }
    }

    /// How an open survey stands against its quorum.
    fn quorum_note(&self) -> Option<String> {
        let (quorum, count) = (self.min_parties?, self.submitted.len());
        (!self.waiting_for_input.is_empty()).then(|| match count >= quorum {
            true => format!(" (with {count} in, a receiver can `close` the survey without them)"),
            false => format!(" ({count} in, of a quorum of {quorum})"),
        })
    }

    /// The error for a caller that wanted a result from a job with this status.
    #[doc(hidden)]
    pub fn refusal(&self) -> Error {
        self.refusal_with(format!("ask again later, or use `{}`", Setting::Wait))
    }

    pub(crate) fn refusal_with(&self, remedy: String) -> Error {
        match &self.stage {
            Stage::Ended(cause) => Error::ended(cause),
            Stage::Stalled(_) => Error::temporary(format!("the job is {}", self.standing())),
            _ => Error::new(ErrorKind::NotReady, format!("not ready: {}", self.standing()))
                .with_remedy(remedy),
        }
    }
}
