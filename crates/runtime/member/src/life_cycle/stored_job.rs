//! One job's facts, as a home's store has them. None of this needs a running daemon.

use std::collections::{BTreeSet, HashMap};

use hushmath_job::{Job, Plan};
use hushmath_proto::ending::Kind;
use hushmath_proto::{AcceptedInput, Ending, Event};
use hushmath_store::{JobId, ObjectName, Store};
use prost::Message;

use super::attendance::Attendance;
use super::facts::{Fact, Milestone};
use super::objects::REPLY;
use super::steps::JobFacts;
use crate::stored::decode;
use crate::{Error, Result};

/// A view of one job in a store. Each call reads the store afresh.
#[derive(Clone, Copy)]
pub struct StoredJob<'a> {
    /// The store of the home that holds the job.
    pub store: &'a Store,
    /// The job's id.
    pub id: &'a JobId,
}

impl StoredJob<'_> {
    /// The value of one fact, if it is recorded.
    pub fn fact(self, fact: Fact, owner: &str) -> Result<Option<Vec<u8>>> {
        Ok(self.store.fact(self.id, fact.stored_name(), owner)?)
    }

    /// The owner and the value of each fact of a kind.
    pub(crate) fn facts(self, fact: Fact) -> Result<Vec<(String, Vec<u8>)>> {
        Ok(self.store.facts(self.id, fact.stored_name())?)
    }

    /// The owners of the facts of a kind.
    pub fn owners(self, fact: Fact) -> Result<BTreeSet<String>> {
        Ok(self.facts(fact)?.into_iter().map(|(owner, _)| owner).collect())
    }

    /// Reads all that the job's next step depends on. For a job that has ended, that leaves out who
    /// took part.
    pub fn read(self, plan: &Plan) -> Result<JobFacts> {
        // The ending is read first, so that all the facts that came before it show with it.
        let stored = self.store.job(self.id)?.ok_or_else(Error::unknown_job)?;
        let reached = self.owners(Fact::Milestone)?;
        let is_reached = |milestone: &Milestone| reached.contains(milestone.stored_name());
        let facts = JobFacts {
            has_ended: stored.ending.is_some(),
            is_purged: stored.definition.is_none(),
            milestones: Milestone::ALL.into_iter().filter(is_reached).collect(),
            ..JobFacts::default()
        };
        if facts.has_ended {
            return Ok(facts);
        }
        // The rows are read after the attendance, so that each party that has submitted has its
        // count.
        let attendance = self.attendance()?;
        let (listed, placed) = (self.owners(Fact::Listed)?, self.owners(Fact::Placed)?);
        // Until the inputs are final, only paired parties' counts matter, and a job can have many others.
        let job = plan.job();
        let accepted_rows = match attendance.has_final_inputs(job) || !plan.pairings().is_empty() {
            true => self.accepted_rows(job)?,
            false => vec![None; job.parties().len()],
        };
        Ok(JobFacts { attendance, listed, placed, accepted_rows, ..facts })
    }

    /// Who has done what.
    pub fn attendance(self) -> Result<Attendance> {
        // This is read first, since the inputs of a survey that is closed no longer change.
        let is_closed = self.is_closed()?;
        // Every call asks for these, and there is one for each party. Each is checked where it is used.
        let many = |fact: Fact| self.store.unchecked_owners(self.id, fact.stored_name());
        Ok(Attendance {
            is_closed,
            joined: many(Fact::Joined)?.into_iter().collect(),
            submitted: many(Fact::Input)?
                .into_iter()
                .chain(self.owners(Fact::SubmittedElsewhere)?)
                .collect(),
            keyed: self.owners(Fact::ReceiverKey)?,
            answered: self.owners(Fact::Reply)?,
        })
    }

    /// Whether a receiver has closed the survey.
    pub fn is_closed(self) -> Result<bool> {
        Ok(self.fact(Fact::InputsClosed, "")?.is_some())
    }

    /// How many facts of a kind there are.
    pub fn count(self, fact: Fact) -> Result<usize> {
        Ok(self.store.count_facts(self.id, fact.stored_name())?)
    }

    /// Whether the joint step has all the inputs that it will ever have. From then on none changes.
    pub fn has_final_inputs(self, job: &Job) -> Result<bool> {
        let inputs = self.count(Fact::Input)? + self.count(Fact::SubmittedElsewhere)?;
        Ok(inputs >= job.parties().len() || self.is_closed()?)
    }

    /// A participant's approval, if it has given one here and that was kept.
    pub fn approval(self, participant: &str) -> Result<Option<Event>> {
        let stored = self.fact(Fact::Joined, participant)?.filter(|stored| !stored.is_empty());
        stored.map(|stored| decode(&stored)).transpose()
    }

    /// The events of the job's log, in order.
    pub fn events(self) -> Result<Vec<Event>> {
        self.facts(Fact::Event)?.iter().map(|(_, stored)| decode(stored)).collect()
    }

    /// A party's input, if it is accepted here.
    pub fn input(self, party: &str) -> Result<Option<AcceptedInput>> {
        self.fact(Fact::Input, party)?.map(|stored| decode(&stored)).transpose()
    }

    /// For each party, its input if that is accepted here.
    pub fn inputs(self, job: &Job) -> Result<Vec<Option<AcceptedInput>>> {
        let stored: HashMap<String, Vec<u8>> = self.facts(Fact::Input)?.into_iter().collect();
        let inputs = job.parties().iter().map(|party| stored.get(party.name()));
        inputs.map(|input| input.map(|input| decode(input)).transpose()).collect()
    }

    /// For each party, its public row count if its input is accepted here.
    pub fn accepted_rows(self, job: &Job) -> Result<Vec<Option<u64>>> {
        Ok(self.inputs(job)?.into_iter().map(|input| input.map(|input| input.rows)).collect())
    }

    /// Whether the job has passed a milestone.
    pub fn has_reached(self, milestone: Milestone) -> Result<bool> {
        Ok(self.fact(Fact::Milestone, milestone.stored_name())?.is_some())
    }

    /// Whether a result rests on the inputs as they are stored, which then need not be kept.
    pub fn has_used_inputs(self) -> Result<bool> {
        Ok(self.has_reached(Milestone::Evaluated)? || self.has_reached(Milestone::Online)?)
    }

    /// Whether a reply was released to a receiver, and has not been deleted.
    pub fn has_reply(self, receiver: &str) -> Result<bool> {
        let stored = || self.store.object(self.id, REPLY, receiver);
        Ok(self.fact(Fact::Reply, receiver)?.is_some() && !matches!(stored(), Ok(None)))
    }

    /// The objects of the replies that were released.
    pub(crate) fn replies(self) -> Result<Vec<ObjectName>> {
        let receivers = self.owners(Fact::Reply)?;
        Ok(receivers.iter().map(|receiver| ObjectName::new(self.id, REPLY, receiver)).collect())
    }

    /// How the job has ended, if it has.
    pub fn ending(self) -> Result<Option<Ending>> {
        if self.store.is_live(self.id)? {
            return Ok(None);
        }
        let ending = self.store.job(self.id)?.and_then(|job| job.ending);
        ending.map(|ending| decode(&ending)).transpose()
    }

    /// Ends the job at a participant's request. That is refused once any receiver may have the
    /// result, so that no participant can keep it from the others.
    pub fn cancel(self, cancellation: Event) -> Result<()> {
        let ending = Ending {
            kind: Kind::Cancelled.into(),
            cause: format!("`{}` cancelled the job", cancellation.member),
            time: cancellation.time,
            cancellation: Some(cancellation),
        };
        let ending = ending.encode_to_vec();
        let released = [Fact::Reply, Fact::Releasing].map(Fact::stored_name);
        self.store.end_job_unless(self.id, &ending, &released)?.map(drop).ok_or_else(|| {
            Error::invalid(
                "the job has released its result, so it is too late for a participant to cancel it",
            )
            .with_remedy(
                "if it is still open, this daemon's operator can end it with \
                 `hushmath jobs cancel`",
            )
        })
    }

    /// Extends the cause of an ending with a warning, if a receiver may have got its result
    /// elsewhere.
    pub fn with_caveat(self, cause: &str) -> Result<String> {
        Ok(match self.fact(Fact::Releasing, "")? {
            Some(_) => format!("{cause}; a receiver may have its result even so"),
            None => cause.to_owned(),
        })
    }

    /// Deletes the job's objects, except for the replies that were released. Those can be fetched
    /// however the job ends, until it is purged.
    pub fn delete_all_but_replies(self) -> Result<()> {
        Ok(self.store.delete_other_objects(self.id, &self.replies()?)?)
    }

    /// Records [`Milestone::Closed`]. A job that was purged meanwhile needs no such note.
    pub fn mark_closed(self) -> Result<()> {
        let kind = Fact::Milestone.stored_name();
        let owner = Milestone::Closed.stored_name();
        match self.store.put_once(self.id, kind, owner, &[]) {
            Ok(_) | Err(hushmath_store::Error::Purged(_)) => Ok(()),
            Err(error) => Err(error.into()),
        }
    }
}
