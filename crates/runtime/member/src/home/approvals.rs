//! The rosters that a participant has approved. It keeps to their keys, whatever becomes of
//! `network.toml`.

use hushmath_job::Job;
use hushmath_net::{Member, Role};
use hushmath_store::NewJob;
use prost::Message;

use super::Home;
use crate::daemons::member_for;
use crate::error::listed;
use crate::hash::hash;
use crate::life_cycle::MAX_GRACE_SECONDS;
use crate::roster::{self, Roster};
use crate::stored::decode;
use crate::{Error, PreparedJob, Result};

/// How many seconds this host's clock may be ahead of the server's.
const CLOCK_SLACK: u64 = 24 * 60 * 60;

#[doc(hidden)]
impl Home {
    /// Keeps the roster of a job that this participant has joined, unless one is kept already.
    pub fn approve(&self, job: &Job, roster: &Roster, expires_at: u64) -> Result<()> {
        let definition = roster.definition().encode_to_vec();
        let new = NewJob {
            id: roster.id,
            name_key: approval_key(&job.canonical()),
            definition,
            expires_at,
        };
        Ok(self.store.open_job(new).map(drop)?)
    }

    /// What [`Home::approve`] has kept of a job.
    pub fn approval(&self, job: &Job) -> Result<Option<hushmath_store::JobRow>> {
        Ok(self.store.latest_with_name_key(&approval_key(&job.canonical()))?)
    }

    /// Refuses a file that states no `dealer` or no `min_count`, if this participant has joined that
    /// job only with a dealer, or with a count of 1. The file would open a second job, where the first
    /// is most likely meant.
    pub fn check_defaults(&self, job: &Job) -> Result<()> {
        let is_meant = |canonical: &str| {
            let other = self.store.latest_with_name_key(&approval_key(canonical))?;
            let is_joined = other.is_some_and(|other| other.definition.is_some());
            Ok::<_, Error>(is_joined && self.approval(job)?.is_none())
        };
        for canonical in job.canonicals_with_dealer() {
            if is_meant(&canonical)? {
                return Err(Error::invalid(
                    "you joined this job with a dealer, but a file that states no `dealer` has none",
                )
                .with_remedy(
                    "write `dealer = true` under `[options]` to go on with that job, or give the \
                     file another `name` to start a new one",
                ));
            }
        }
        let Some(canonical) = job.canonical_without_withholding() else { return Ok(()) };
        if !is_meant(&canonical)? {
            return Ok(());
        }
        let count = job.min_count();
        Err(Error::invalid(format!(
            "you joined this job with nothing withheld, but a file that states no `min_count` \
             withholds groups of fewer than {count} rows"
        ))
        .with_remedy(format!(
            "write `min_count = 1` at the top of the file to go on with that job, or \
             `min_count = {count}` to start a new one"
        )))
    }

    /// The daemons that this participant would use for a job. It keeps to the keys that it
    /// approved, but follows a daemon to a new address.
    pub fn daemons_for(&self, job: &PreparedJob) -> Result<Vec<Member>> {
        let network = self.network();
        let pinned = self.approval(job.plan().job())?.and_then(|held| held.definition);
        let Some(approved) = pinned else {
            let specs = job.instance()?.daemons();
            let file = self.network_file();
            return specs
                .iter()
                .map(|spec| member_for(&network, spec, &specs, &file).cloned())
                .collect();
        };
        let mut daemons = roster::members(&decode(&approved)?)?;
        daemons.retain(|member| member.role != Role::Party);
        for daemon in &mut daemons {
            if let Some(entry) = network.by_key(&daemon.key).or_else(|| network.get(&daemon.name)) {
                daemon.address = entry.address.clone().or(daemon.address.take());
                daemon.owner = entry.owner.clone();
                daemon.attestation = entry.attestation.clone();
            }
        }
        Ok(daemons)
    }

    /// The home with the key that it has in the job, and its entry there.
    pub fn as_participant(&self, job: &Job, roster: &Roster) -> Result<(Home, Member)> {
        if let Some(home) = self.in_job(roster)
            && let Some(member) = roster.by_key(&home.identity().public_key())
            && member.role == Role::Party
        {
            return Ok((home, member.clone()));
        }
        let name = self.member()?.name;
        let participants = job.participants().collect::<Vec<_>>();
        Err(match participants.contains(&name.as_str()) {
            true => Error::invalid(format!(
                "the job has a key for `{name}` that this home does not hold"
            ))
            .with_remedy("use a backup that has it, or change the job's `name`"),
            false => Error::invalid(format!("`{name}` is no party or receiver of this job"))
                .with_remedy(format!("use the home of one of: {}", listed(&participants))),
        })
    }

    /// Deletes the keys of jobs whose replies the server has deleted too.
    pub fn forget_expired(&self) -> Result<()> {
        for job in self.store.each_job()? {
            let job = job?;
            let needed_until = job.expires_at.saturating_add(MAX_GRACE_SECONDS + CLOCK_SLACK);
            if job.definition.is_some() && needed_until < self.clock.now() {
                self.store.end_job(&job.id, &[])?;
                self.store.purge(&job.id)?;
            }
        }
        Ok(())
    }
}

/// The key that an approval is stored under. It leaves out the members, since a participant must
/// find the roster that it approved from the job file alone.
fn approval_key(canonical: &str) -> [u8; 32] {
    hash("hushmath approved job 1", [canonical.as_bytes()])
}
