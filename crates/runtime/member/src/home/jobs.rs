//! The jobs in a home, as its operator lists, cancels and purges them.
//!
//! These work on the store, so a daemon need not run. One that does notices within seconds.

use hushmath_job::{Job, Protocol};
use hushmath_net::{Peer, Role, Traffic};
use hushmath_proto::ending::Kind;
use hushmath_proto::jobs_client::JobsClient;
use hushmath_proto::{Definition, Ending, JobRef, StatusRequest};
use hushmath_text::Setting;

use super::Home;
use crate::audit::Act;
use crate::error::{listed, peer_message};
use crate::life_cycle::{Fact, expiry};
use crate::roster::{Roster, is_invited};
use crate::stored::decode;
use crate::transfer::response_of;
use crate::{Error, ErrorKind, Result, short_id};

/// The fewest hex digits that name a job.
const SHORTEST_ID: usize = 6;

/// A job of which a home holds more than a tombstone.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct HeldJob {
    /// The hash of its canonical form and its members' keys.
    pub id: [u8; 32],
    /// The `name` in its job file.
    pub name: String,
    /// The `protocol` in its job file.
    pub protocol: Protocol,
    /// What this home knows of it.
    pub state: JobState,
    /// At a daemon, the member whose limits it counts against.
    pub opener: Option<String>,
    /// The size of its files here.
    pub bytes: u64,
    /// When it will be deleted, in seconds since 1970.
    pub expires_at: u64,
    /// At a server or player, the receivers whose replies it has released.
    pub answered: Vec<String>,
    /// Whether this member is a party of a survey, and so only withdraws when it cancels.
    pub is_invited: bool,
}

/// What a home knows of a job.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum JobState {
    /// It has not ended here. Only servers, players and PREFHE's key holders learn of a job's end.
    Open,
    /// It has given its result.
    Done,
    /// It has ended before every receiver had a result, for this reason.
    Ended(String),
}

impl Home {
    /// Its jobs, the oldest first.
    pub fn jobs(&self) -> Result<Vec<HeldJob>> {
        let mut jobs = Vec::new();
        let own = self.member().ok();
        let role = own.as_ref().map_or(Role::Party, |own| own.role);
        for stored in self.store.each_job()? {
            let stored = stored?;
            let Some(definition) = &stored.definition else { continue };
            let Definition { job: canonical, opener, .. } = decode(definition)?;
            let job = Job::from_canonical(&canonical)?;
            jobs.push(HeldJob {
                id: stored.id,
                name: job.name().to_owned(),
                protocol: job.protocol(),
                state: match stored.ending.as_deref().map(decode::<Ending>).transpose()? {
                    None => JobState::Open,
                    Some(ending) if ending.kind() == Kind::Done => JobState::Done,
                    Some(ending) => JobState::Ended(peer_message(&ending.cause)),
                },
                opener: Some(opener).filter(|name| !name.is_empty()),
                bytes: self.store.object_bytes(&stored.id)?,
                expires_at: expiry(&self.store, role, &stored)?,
                answered: self.stored(&stored.id).owners(Fact::Reply)?.into_iter().collect(),
                is_invited: own.as_ref().is_some_and(|own| is_invited(&job, own)),
            });
        }
        Ok(jobs)
    }

    /// The one job with this name, or whose id starts with these hex digits.
    pub fn job(&self, name_or_id: &str) -> Result<HeldJob> {
        let mut jobs = self.jobs()?;
        let is_id = |job: &HeldJob| {
            name_or_id.len() >= SHORTEST_ID && hex::encode(job.id).starts_with(name_or_id)
        };
        jobs.retain(|job| job.name == name_or_id || is_id(job));
        let asked = peer_message(name_or_id);
        let ids: Vec<_> = jobs.iter().map(|job| short_id(&job.id)).collect();
        match (jobs.pop(), jobs.is_empty()) {
            (Some(job), true) => Ok(job),
            (Some(_), false) => Err(Error::invalid(format!("`{asked}` fits several jobs"))
                .with_remedy(format!("give one of the ids {}", listed(&ids)))),
            (None, _) => Err(Error::invalid(format!("this home holds no job `{asked}`"))
                .with_remedy("give a name or an id that `hushmath jobs list` shows")),
        }
    }

    /// Ends a job. A daemon's operator can do so in any state: the inputs and keys are deleted, and
    /// replies that were released stay until a purge. Any other daemon than a server or player only
    /// withdraws, and a result may be released without it. A participant asks its server or player,
    /// which refuses once a result is out; a party of a survey only withdraws its input.
    pub async fn cancel_job(&self, job: &HeldJob) -> Result<()> {
        let member = self.member()?;
        if member.role == Role::Party {
            let (home, coordinator) = self.coordinator_of(job)?;
            let statement = Some(Act::Cancel.state(&home, &job.id, &member.name, &[]));
            let response = JobsClient::new(coordinator.channel())
                .cancel(JobRef { job_id: job.id.into(), statement })
                .await;
            return response_of(&coordinator, response).map(drop).or_else(unless_ended);
        }
        let cause = format!("the operator of `{}` cancelled the job", member.name);
        self.end_job(&job.id, Kind::Cancelled, &cause)?;
        // If this fails, the daemon keeps trying.
        let _ = self.send_pending_close(job.id).await;
        Ok(())
    }

    /// Deletes all that the home holds of a job that has ended, results and receivers' keys
    /// included. A tombstone stays, and refuses the job for good. With `force`, a participant does
    /// not ask whether it has ended.
    pub async fn purge_job(&self, job: &HeldJob, force: bool) -> Result<()> {
        let is_party = self.member()?.role == Role::Party;
        if job.state == JobState::Open
            && !(is_party && (force || self.has_ended_at_coordinator(job).await?))
        {
            let open =
                Error::invalid(format!("job {} ({}) has not ended", job.name, short_id(&job.id)));
            return Err(open.with_remedy(match is_party {
                true => format!(
                    "cancel it first, or add `{}` to give up this member's part in it",
                    Setting::Force
                ),
                false => "cancel it first".to_owned(),
            }));
        }
        let end = || self.end_job(&job.id, Kind::Cancelled, "the job was purged");
        // On a full disk, deleting the replies can be the only way to make room for the ending.
        end().or_else(|_| {
            self.store.delete_all_objects(&job.id).map_err(Error::from).and_then(|()| end())
        })?;
        self.store.purge(&job.id)?;
        // If this fails, the daemon keeps trying.
        let _ = self.send_pending_close(job.id).await;
        Ok(())
    }

    async fn has_ended_at_coordinator(&self, job: &HeldJob) -> Result<bool> {
        let (_, coordinator) = self.coordinator_of(job)?;
        let request = StatusRequest { job_id: job.id.into(), ..StatusRequest::default() };
        let response = JobsClient::new(coordinator.channel()).get_status(request).await;
        match response_of(&coordinator, response) {
            Ok(response) => Ok(response.ending.is_some()),
            Err(error) => unless_ended(error).map(|()| true).map_err(|error| {
                Error::new(error.kind(), error)
                    .with_remedy(format!("or add `{}` if the job has ended", Setting::Force))
            }),
        }
    }

    /// A participant's home with its key in a job, and its link to its server or player. This needs
    /// no plan of the job.
    fn coordinator_of(&self, job: &HeldJob) -> Result<(Home, Peer)> {
        let stored = self.store.job(&job.id)?.and_then(|job| job.definition);
        let definition: Definition = decode(&stored.ok_or_else(Error::purged)?)?;
        let job = Job::from_canonical(&definition.job)?;
        let roster = Roster::stored(&job, &definition)?;
        let (home, member) = self.as_participant(&job, &roster)?;
        let coordinator = home.dial(roster.coordinator_of(&member)?, &Traffic::default())?;
        Ok((home, coordinator))
    }
}

/// Treats the error that a job has already ended as a success.
fn unless_ended(error: Error) -> Result<()> {
    if error.kind() == ErrorKind::Ended { Ok(()) } else { Err(error) }
}
