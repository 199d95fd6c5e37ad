//! How far a job has come.

use hushmath_proto::JobStatus;
use hushmath_proto::ending::Kind;
use hushmath_text::printable;

use crate::error::listed;
use crate::scheme::Awaits;
use crate::{Error, ErrorKind, Prepared};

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
    /// The receivers that have yet to join. Under most protocols only their own replies wait for them.
    pub waiting_for_join: Vec<String>,
    /// The receivers that can fetch the result.
    pub answered: Vec<String>,
    /// How often the protocol was interrupted and began afresh.
    pub restarts: u32,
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
    /// The daemons cannot go on for now, for this reason. They keep trying.
    Stalled(String),
    /// Every receiver can fetch the result, or the job has ended early and this one can.
    Done,
    /// It has ended without a result for this member, for this reason.
    Ended(String),
}

impl Status {
    /// Keeps only names that the job has, so that nothing from the server is shown unchecked.
    pub(crate) fn new(job: &Prepared, told: &JobStatus) -> Status {
        let awaits = job.scheme().map_or(Awaits::Inputs, |scheme| scheme.awaits());
        let job = job.plan().job();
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
        let waiting_for_join = match awaits == Awaits::Everyone {
            true => {
                pick(&mut receivers().filter(|name| job.party(name).is_none()), &told.joined, false)
            }
            false => pick(&mut receivers(), &told.keyed, false),
        };
        let can_compute = waiting_for_input.is_empty()
            && (waiting_for_join.is_empty() || awaits == Awaits::Inputs);
        let stage = match &told.ending {
            Some(ending) if ending.kind() == Kind::Done => Stage::Done,
            Some(ending) => Stage::Ended(printable(&ending.cause).into_owned()),
            None if !told.trouble.is_empty() => {
                Stage::Stalled(printable(&told.trouble).into_owned())
            }
            None if can_compute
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
            waiting_for_join,
            restarts: told.restarts,
            answered: pick(&mut receivers(), &told.answered, true),
            expires_at: (told.expires_at > 0).then_some(told.expires_at.max(told.kept_until)),
        }
    }

    /// Where it stands, in words.
    #[doc(hidden)]
    pub fn standing(&self) -> String {
        let standing = match &self.stage {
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
                    .map(|(names, act)| format!("{} to {act}", listed(names)));
                format!("waiting for {}", waits.collect::<Vec<_>>().join(", and for "))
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

    /// Why a job that stands so does not give what was asked of it.
    #[doc(hidden)]
    pub fn refusal(&self) -> Error {
        self.refusal_with("ask again later, or use `--wait`")
    }

    pub(crate) fn refusal_with(&self, remedy: &str) -> Error {
        match &self.stage {
            Stage::Ended(cause) => Error::ended(cause),
            Stage::Stalled(_) => Error::temporary(format!("the job is {}", self.standing())),
            _ => {
                Error::new(ErrorKind::NotReady, format!("not ready: {}; {remedy}", self.standing()))
            }
        }
    }
}
