//! How far a job has come.

use hushmath_job::Job;
use hushmath_proto::JobStatus;
use hushmath_proto::ending::Kind;
use hushmath_table::printable;

use crate::error::listed;
use crate::{Error, ErrorKind};

/// How far a job has come, as its server tells.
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
    /// The receivers that have yet to join. Only their own replies wait for them.
    pub waiting_for_join: Vec<String>,
    /// The receivers that can fetch the result.
    pub answered: Vec<String>,
    /// When it will be deleted, in seconds since 1970; `None` until somebody has joined.
    pub expires_at: Option<u64>,
}

/// Where a job stands.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Stage {
    /// For inputs, or for receivers to join.
    Waiting,
    /// The joint step is this many percent done.
    Computing(u32),
    /// The server cannot go on for now, for this reason. It keeps trying.
    Stalled(String),
    /// Every receiver can fetch the result.
    Done,
    /// It has ended without a result, for this reason.
    Ended(String),
}

impl Status {
    /// Keeps only names that the job has, so that nothing from the server is shown unchecked.
    pub(crate) fn new(job: &Job, told: &JobStatus) -> Status {
        let parties = || job.parties().iter().map(|party| party.name());
        let receivers = || job.receivers().iter().map(String::as_str);
        let pick = |names: &mut dyn Iterator<Item = &str>,
                    among: &[String],
                    wanted: bool|
         -> Vec<String> {
            let among: std::collections::HashSet<&str> = among.iter().map(String::as_str).collect();
            names.filter(|name| among.contains(name) == wanted).map(str::to_owned).collect()
        };
        let waiting_for_input = pick(&mut parties(), &told.submitted, false);
        let stage = match &told.ending {
            Some(ending) if ending.kind() == Kind::Done => Stage::Done,
            Some(ending) => Stage::Ended(printable(&ending.cause).into_owned()),
            None if !told.trouble.is_empty() => {
                Stage::Stalled(printable(&told.trouble).into_owned())
            }
            None if waiting_for_input.is_empty()
                && (told.percent_computed < 100 || told.answered.len() < told.keyed.len()) =>
            {
                Stage::Computing(told.percent_computed.min(100))
            }
            None => Stage::Waiting,
        };
        Status {
            stage,
            joined: pick(&mut job.participants(), &told.joined, true),
            submitted: pick(&mut parties(), &told.submitted, true),
            waiting_for_input,
            waiting_for_join: pick(&mut receivers(), &told.keyed, false),
            answered: pick(&mut receivers(), &told.answered, true),
            expires_at: (told.expires_at > 0).then_some(told.expires_at),
        }
    }

    /// Why a receiver that has joined has no result.
    pub fn no_result(&self) -> Error {
        let not_ready = |what| {
            Error::new(
                ErrorKind::NotReady,
                format!("no result yet: {what}; ask again later, or use `--wait`"),
            )
        };
        match &self.stage {
            Stage::Ended(cause) => Error::ended(cause),
            Stage::Stalled(cause) => {
                Error::temporary(format!("the server cannot go on for now: {cause}"))
            }
            _ if self.waiting_for_input.is_empty() => {
                not_ready("the server is computing".to_owned())
            }
            _ => not_ready(format!("waiting for input from {}", listed(&self.waiting_for_input))),
        }
    }
}
