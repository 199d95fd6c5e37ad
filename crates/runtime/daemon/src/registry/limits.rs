//! Whether a daemon has room for more, in all and for one member.

use std::collections::HashSet;
use std::sync::atomic::Ordering::Relaxed;

use hushmath_member::instance::Needs;
use hushmath_member::life_cycle::{datasets, is_coordinator};
use hushmath_member::{Error, ErrorKind, Result};
use hushmath_net::Member;
use hushmath_proto::Definition;
use hushmath_store::JobId;
use hushmath_text::{Setting, size};

use super::Registry;
use crate::memory;

/// How many open jobs one member may have at a coordinator, unless the operator says otherwise.
const DEFAULT_MAX_JOBS: usize = 100;

impl Registry {
    /// Refuses a new job that the host cannot hold, or that would take its opener past a limit.
    pub(super) fn check_room(
        &self,
        opener: &Member,
        id: &JobId,
        needs: &Needs,
        record_bytes: u64,
    ) -> Result<()> {
        for (what, needed, room) in [
            ("disk", needs.disk, self.home.store.total_bytes()?),
            ("memory", needs.memory, memory::limit()),
        ] {
            if needed > room {
                let needed = size(needed);
                let room = size(room);
                return Err(Error::invalid(format!(
                    "the job can need {needed} of {what} here, and there is {room}"
                ))
                .with_remedy("lower `max_rows`, or split the job"));
            }
        }
        let free = self.home.store.available_bytes()?;
        if needs.disk > free {
            return Err(Error::temporary(format!(
                "the disk is full: the job can need {} here, and {} is free",
                size(needs.disk),
                size(free)
            ))
            .with_remedy("try again once its operator has freed some space, or lower `max_rows`"));
        }
        // Only a coordinator has a limit by default. Other daemons are called on behalf of all
        // parties, and some never hear that a job has ended, so a limit there would let one party
        // shut out the rest.
        let default = if is_coordinator(self.role) { DEFAULT_MAX_JOBS } else { usize::MAX };
        let limit = self.options.max_jobs.unwrap_or(default);
        let opened = self.opened_by(&opener.name)?;
        if opened.iter().filter(|job| job.is_live).count() >= limit {
            self.refused_jobs.fetch_add(1, Relaxed);
            let cause =
                format!("`{}` is at the limit of {limit} open jobs for one member", opener.name);
            return Err(Error::temporary(cause).with_remedy(format!(
                "let one finish, cancel one, or have its operator raise `{}`",
                Setting::MaxJobs
            )));
        }
        self.check_quota(opener, &opened, id, needs.disk.saturating_add(record_bytes))
    }

    /// Refuses `more` bytes for a member if its datasets and its jobs, apart from the job `except`,
    /// leave no room for them.
    pub(crate) fn check_stored(&self, member: &Member, except: &JobId, more: u64) -> Result<()> {
        self.check_quota(member, &self.opened_by(&member.name)?, except, more)
    }

    fn check_quota(
        &self,
        member: &Member,
        opened: &[OpenedJob],
        except: &JobId,
        more: u64,
    ) -> Result<()> {
        let network = self.home.network();
        let mut used =
            datasets::bytes(&self.home.store, network.by_key(&member.key).unwrap_or(member))?;
        for job in opened.iter().filter(|job| job.id != *except) {
            let bytes = if job.is_live {
                job.planned_bytes
            } else {
                self.home.store.object_bytes(&job.id)?
            };
            used = used.saturating_add(bytes).saturating_add(job.record_bytes);
        }
        self.check_bytes(&format!("`{}`", member.name), used, more)
    }

    /// Refuses `more` bytes if they do not fit a quota of which `used` are taken. Messages name the
    /// quota's owner as `whose`.
    pub fn check_bytes(&self, whose: &str, used: u64, more: u64) -> Result<()> {
        let limit = self.options.max_stored;
        if used.saturating_add(more) <= limit {
            return Ok(());
        }
        self.refused_stored.fetch_add(1, Relaxed);
        Err(Error::new(
            if more > limit { ErrorKind::Invalid } else { ErrorKind::Temporary },
            format!(
                "this can take {} of disk, where {} of the {} for {whose} are taken",
                size(more),
                size(used),
                size(limit)
            ),
        )
        .with_remedy(format!(
            "store less, delete something, or have its operator raise `{}`",
            Setting::MaxStored
        )))
    }

    fn opened_by(&self, name: &str) -> Result<Vec<OpenedJob>> {
        let live: HashSet<JobId> = self.home.store.live_jobs()?.into_iter().collect();
        let held = self.held.read();
        let own = held.iter().filter(|(_, held)| held.opener == name);
        Ok(own
            .map(|(id, held)| OpenedJob {
                id: *id,
                is_live: live.contains(id),
                planned_bytes: held.planned_bytes,
                record_bytes: held.record_bytes,
            })
            .collect())
    }
}

/// What one job counts against the limits of the member that opened it.
struct OpenedJob {
    id: JobId,
    is_live: bool,
    planned_bytes: u64,
    record_bytes: u64,
}

/// Roughly the bytes that a job takes in the database until it is purged. Each member has a few
/// facts, of over a page each.
pub(super) fn record_bytes(definition: &Definition, invited: usize) -> u64 {
    (definition.job.len() + (8 << 10) * (definition.members.len() + invited)) as u64
}
