//! The jobs in a home, as its operator lists, cancels and purges them.
//!
//! These work on the store, so a daemon need not run. One that does notices within seconds.

use std::sync::Arc;
use std::time::{Duration, Instant};

use hushmath_job::{Job, Protocol};
use hushmath_net::Role;
use hushmath_proto::ending::Kind;
use hushmath_proto::{Definition, Ending};

use super::Home;
use crate::daemon::{HOUSEKEEPING, is_front};
use crate::error::{listed, quoted};
use crate::stored::decode;
use crate::{Client, Error, ErrorKind, Prepared, Result, Stage, front, short_id};

/// The fewest hex digits that name a job.
const SHORTEST_ID: usize = 6;

/// A job of which a home holds more than a tombstone.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct HeldJob {
    /// The hash of its canonical form and its members' keys.
    pub id: [u8; 32],
    /// As its file has it.
    pub name: String,
    /// As its file has it.
    pub protocol: Protocol,
    /// What this home knows of it.
    pub state: JobState,
    /// At a daemon, the member whose limits it counts against.
    pub opener: Option<String>,
    /// The size of its files here.
    pub bytes: u64,
    /// When it will be deleted, in seconds since 1970.
    pub expires_at: u64,
    canonical: String,
}

/// What a home knows of a job.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum JobState {
    /// It has not ended here. Only servers, players and PREFHE's key holders learn of a job's end.
    Open,
    /// It has given its result.
    Done,
    /// It has ended without a result, for this reason.
    Ended(String),
}

impl Home {
    /// Its jobs, the oldest first.
    pub fn jobs(&self) -> Result<Vec<HeldJob>> {
        let mut jobs = Vec::new();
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
                    Some(ending) => JobState::Ended(quoted(&ending.cause)),
                },
                opener: Some(opener).filter(|name| !name.is_empty()),
                bytes: self.store.object_bytes(&stored.id)?,
                expires_at: stored.expires_at,
                canonical,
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
        let (asked, ids): (_, Vec<_>) =
            (quoted(name_or_id), jobs.iter().map(|job| short_id(&job.id)).collect());
        match (jobs.pop(), jobs.is_empty()) {
            (Some(job), true) => Ok(job),
            (Some(_), false) => Err(Error::invalid(format!(
                "`{asked}` fits several jobs; give one of the ids {}",
                listed(&ids)
            ))),
            (None, _) => Err(Error::invalid(format!(
                "this home holds no job `{asked}`; give a name or an id that `hushmath jobs list` shows"
            ))),
        }
    }

    /// Ends a job that has released nothing. A participant ends it at its server or player. Any other
    /// daemon than those only withdraws from it, and a result may be released without it.
    pub async fn cancel_job(&self, job: &HeldJob) -> Result<()> {
        let member = self.member()?;
        if member.role == Role::Party {
            return self.client(job).await?.cancel().await.map(drop);
        }
        front::cancel(&self.store, &job.id, &format!("the operator of `{}`", member.name))?;
        Ok(self.store.delete_all_objects(&job.id)?)
    }

    /// Deletes all that the home holds of a job that has ended, results and receivers' keys
    /// included. A tombstone stays, and refuses the job for good. With `force`, a participant does
    /// not ask whether it has ended.
    pub async fn purge_job(&self, job: &HeldJob, force: bool) -> Result<()> {
        let role = self.member()?.role;
        let has_ended = match role {
            Role::Party if force => true,
            Role::Party => match self.client(job).await?.status().await {
                Ok(status) => matches!(status.stage, Stage::Done | Stage::Ended(_)),
                Err(error) if error.kind() == ErrorKind::Ended => true,
                Err(error) => {
                    return Err(Error::new(
                        error.kind(),
                        format!("{error}; or add `--force` if the job has ended"),
                    ));
                }
            },
            _ => job.state != JobState::Open,
        };
        if !has_ended {
            return Err(Error::invalid(format!(
                "job {} ({}) has not ended; cancel it first",
                job.name,
                short_id(&job.id)
            )));
        }
        // A running daemon gets the time to have the job's keys deleted elsewhere too.
        let deadline = Instant::now() + 3 * HOUSEKEEPING;
        while is_front(role)
            && !front::is_closed(&self.store, &job.id)?
            && Instant::now() < deadline
        {
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
        self.store.end_job(&job.id, &[])?;
        Ok(self.store.purge(&job.id)?)
    }

    async fn client(&self, job: &HeldJob) -> Result<Client> {
        Client::new(self.clone(), Arc::new(Prepared::new(Job::from_canonical(&job.canonical)?)?))
            .await
    }
}
