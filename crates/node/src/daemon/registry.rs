//! The jobs that a daemon holds: opening them, finding them and expiring them.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use bytesize::ByteSize;
use hushmath_job::Job;
use hushmath_net::{Member, PublicKey, Role, Traffic};
use hushmath_proto::ending::Kind;
use hushmath_proto::{Definition, Ending};
use hushmath_store::{JobId, NewJob, Opened};
use hushmath_table::printable;
use parking_lot::{Mutex, RwLock};
use prost::Message;

use super::session::{Session, check_front, not_allowed};
use crate::prefhe_sgx::Host;
use crate::roster::{self, Roster};
use crate::stored::decode;
use crate::{Error, ErrorKind, Home, Prepared, Result, now};

const EXPIRED: &str = "the job expired, and its data was deleted";

/// How long a session that nobody uses stays in memory.
const LINGER: Duration = Duration::from_secs(30);

pub(crate) struct Registry {
    home: Home,
    role: Role,
    lifetime: Duration,
    traffic: Traffic,
    /// Of a daemon that hosts one.
    pub enclave: Option<Host>,
    /// Every job that is not yet purged.
    held: RwLock<HashMap<JobId, Held>>,
    /// Those that are in use. There is never a second session of one job.
    sessions: Mutex<HashMap<JobId, Weak<Session>>>,
    /// Those used lately, and when, so that a series of calls plans a job once.
    recent: Mutex<HashMap<JobId, (Arc<Session>, Instant)>>,
}

struct Held {
    expires_at: u64,
    /// They stay admitted whatever becomes of `network.toml`.
    members: HashSet<PublicKey>,
    /// Whether the daemon is known to have nothing to do for it until somebody calls.
    settled: bool,
}

impl Registry {
    pub(super) fn load(
        home: Home,
        role: Role,
        lifetime: Duration,
        traffic: Traffic,
        enclave: Option<Host>,
    ) -> Result<Self> {
        let registry = Registry {
            home,
            role,
            lifetime,
            traffic,
            enclave,
            held: RwLock::default(),
            sessions: Mutex::default(),
            recent: Mutex::default(),
        };
        for job in registry.home.store.jobs()? {
            if let Some(definition) = job.definition {
                registry.hold(
                    job.id,
                    job.expires_at,
                    &roster::members(&decode(&definition)?)?,
                    !is_front(role),
                );
            }
        }
        Ok(registry)
    }

    pub(crate) fn home(&self) -> &Home {
        &self.home
    }

    pub(super) fn admits(&self, key: &PublicKey) -> bool {
        self.home.network.by_key(key).is_some()
            || self.held.read().values().any(|held| held.members.contains(key))
    }

    /// The job that `theirs` defines, opened if it is new. The caller must have `role` in it.
    pub(crate) fn open(
        &self,
        theirs: &Definition,
        caller: &PublicKey,
        role: Role,
    ) -> Result<Arc<Session>> {
        let members = roster::members(theirs)?;
        if !members.iter().any(|member| member.key == *caller && member.role == role) {
            return Err(not_allowed(role));
        }
        let id = roster::job_id(&theirs.job, &members);
        if self.home.store.job(&id)?.is_none() {
            self.open_new(theirs, &members, &id, caller)?;
        }
        let session = self.find(&id, caller, role)?;
        if session.roster.plan_digest != theirs.plan_digest {
            return Err(plans_differ());
        }
        Ok(session)
    }

    /// A job in which the caller has `role`.
    pub(crate) fn find(&self, id: &[u8], caller: &PublicKey, role: Role) -> Result<Arc<Session>> {
        let id: JobId = id
            .try_into()
            .map_err(|_| Error::malformed("the caller", "a job id that is not 32 bytes long"))?;
        if self.held.read().get(&id).is_some_and(|held| !held.members.contains(caller)) {
            return Err(not_allowed(role));
        }
        let session = self.session(&id)?;
        session.caller(caller, role)?;
        Ok(session)
    }

    /// Like [`Registry::find`], but tells a job that nobody has joined from one that differs from
    /// the live job in its `slot`.
    pub(crate) fn look_up(
        &self,
        id: &[u8],
        slot: &[u8],
        caller: &PublicKey,
        role: Role,
    ) -> Result<Arc<Session>> {
        match self.find(id, caller, role) {
            Err(unknown)
                if unknown.kind() == ErrorKind::NotReady && self.has_live_job(slot, caller)? =>
            {
                Err(Error::invalid(
                    "a different job of this name is open here for the same members; use the file that it was opened with",
                ))
            }
            found => found,
        }
    }

    fn has_live_job(&self, slot: &[u8], caller: &PublicKey) -> Result<bool> {
        let Ok(slot) = slot.try_into() else { return Ok(false) };
        let live = self.home.store.latest_in_slot(slot)?.filter(|job| job.ending.is_none());
        Ok(live.is_some_and(|job| {
            self.held.read().get(&job.id).is_some_and(|held| held.members.contains(caller))
        }))
    }

    /// The jobs to try to move on: after a start, all; later, those that stalled.
    pub(super) fn unsettled(&self) -> Vec<Arc<Session>> {
        let mut ids = Vec::new();
        for (id, held) in self.held.write().iter_mut() {
            ids.extend((!std::mem::replace(&mut held.settled, true)).then_some(*id));
        }
        let mut recent = self.recent.lock();
        // In this order: only a session that is in use can come into trouble.
        recent.retain(|_, (session, used)| {
            used.elapsed() < LINGER || Arc::strong_count(session) > 1 || session.trouble().is_some()
        });
        let is_stalled = |session: &&Arc<Session>| {
            session.driver.try_lock().is_ok() && session.trouble().is_some()
        };
        let stalled: Vec<_> =
            recent.values().map(|(session, _)| session).filter(is_stalled).cloned().collect();
        drop(recent);
        let resume = |id: JobId| {
            self.session(&id)
                .inspect_err(|error| tracing::warn!("job {}: {error}", hex::encode(id)))
                .ok()
        };
        ids.into_iter().filter_map(resume).chain(stalled).collect()
    }

    /// Deletes all but the tombstones of jobs that are past their time.
    pub(super) fn expire(&self) -> Result<()> {
        let due: Vec<JobId> = self
            .held
            .read()
            .iter()
            .filter(|(_, held)| held.expires_at <= now())
            .map(|(id, _)| *id)
            .collect();
        for id in due {
            let ending = Ending { kind: Kind::Expired.into(), cause: EXPIRED.to_owned() };
            self.home.store.end_job(&id, &ending.encode_to_vec())?;
            self.home.store.purge(&id)?;
            self.held.write().remove(&id);
            self.recent.lock().remove(&id);
            if let Some(session) =
                self.sessions.lock().remove(&id).and_then(|session| session.upgrade())
            {
                session.abandon();
            }
            tracing::info!("job {} expired", hex::encode(&id[..6]));
        }
        self.sessions.lock().retain(|_, session| session.strong_count() > 0);
        Ok(())
    }

    pub(super) fn stop(&self) {
        self.sessions
            .lock()
            .values()
            .filter_map(Weak::upgrade)
            .for_each(|session| session.abandon());
    }

    fn open_new(
        &self,
        theirs: &Definition,
        members: &[Member],
        id: &JobId,
        caller: &PublicKey,
    ) -> Result<()> {
        let job = Job::from_canonical(&theirs.job).map_err(|_| plans_differ())?;
        let job = Prepared::new(job).map_err(|_| plans_differ())?;
        let roster = Roster::vouched(&job, members, &self.home.network)?;
        if roster.id != *id || roster.plan_digest != theirs.plan_digest {
            return Err(plans_differ());
        }
        if roster.by_key(&self.home.identity.public_key()).is_none() {
            return Err(Error::invalid(format!(
                "the job names another {}; check its address in network.toml",
                self.role
            )));
        }
        check_front(&roster, &self.home, caller)?;
        self.check_room(&job)?;

        let definition = roster.definition().encode_to_vec();
        let new = NewJob {
            id: roster.id,
            slot: if is_front(self.role) { roster.slot } else { roster.id },
            definition,
            expires_at: now().saturating_add(self.lifetime_of(theirs)?),
        };
        let stored = match self.home.store.open_job(new)? {
            Opened::New(stored) | Opened::Known(stored) => stored,
            Opened::SlotTaken(live) => {
                let difference =
                    roster::difference(&decode(&live.definition.unwrap_or_default())?, theirs);
                return Err(Error::invalid(format!(
                    "a different job named `{}` is open for the same members: {}. Use the file that it was opened with, \
                     have it cancelled, or change your job's `name`",
                    job.plan().job().name(),
                    printable(&difference)
                )));
            }
        };
        self.hold(roster.id, stored.expires_at, &roster.members, true);
        tracing::info!("job {} opened", self.remember(job, roster, stored.expires_at).label());
        Ok(())
    }

    /// A daemon that keeps keys for another keeps them as long as that one keeps the job.
    fn lifetime_of(&self, theirs: &Definition) -> Result<u64> {
        match (self.lifetime.as_secs(), theirs.lifetime) {
            (own, _) if is_front(self.role) => Ok(own),
            (own, asked) if asked <= own => Ok(asked),
            (own, asked) => Err(Error::invalid(format!(
                "it keeps a job for {own} s, and is asked to for {asked} s; give it an `--expire-after` as long as its caller's"
            ))),
        }
    }

    fn check_room(&self, job: &Prepared) -> Result<()> {
        let needs = job.scheme()?.needs(self.role);
        for (what, needed, room) in [
            ("disk", needs.disk, self.home.store.available_bytes()?),
            ("memory", needs.memory, memory()),
        ] {
            if needed > room {
                let (needed, room) =
                    (ByteSize(needed).display().si(), ByteSize(room).display().si());
                return Err(Error::invalid(format!(
                    "the job can need {needed} of {what} here, and there is {room}; lower `max_rows`, or split the job"
                )));
            }
        }
        Ok(())
    }

    fn session(&self, id: &JobId) -> Result<Arc<Session>> {
        let in_use = self.sessions.lock().get(id).and_then(Weak::upgrade);
        if let Some(session) = in_use {
            self.recent.lock().insert(*id, (Arc::clone(&session), Instant::now()));
            return Ok(session);
        }
        let stored =
            self.home.store.job(id)?.ok_or_else(|| {
                Error::new(ErrorKind::NotReady, "nobody has joined this job here")
            })?;
        let definition: Definition =
            decode(&stored.definition.ok_or_else(|| Error::ended(EXPIRED))?)?;
        let job = Prepared::new(Job::from_canonical(&definition.job)?)?;
        let roster = Roster::pinned(&job, &definition)?;
        Ok(self.remember(job, roster, stored.expires_at))
    }

    fn remember(&self, job: Prepared, roster: Roster, expires_at: u64) -> Arc<Session> {
        let id = roster.id;
        let mut sessions = self.sessions.lock();
        let session = sessions.get(&id).and_then(Weak::upgrade);
        let session = session.unwrap_or_else(|| {
            Arc::new(Session::new(self.home.clone(), job, roster, expires_at, self.traffic.clone()))
        });
        sessions.insert(id, Arc::downgrade(&session));
        drop(sessions);
        self.recent.lock().insert(id, (Arc::clone(&session), Instant::now()));
        session
    }

    fn hold(&self, id: JobId, expires_at: u64, members: &[Member], settled: bool) {
        self.held.write().insert(
            id,
            Held {
                expires_at,
                members: members.iter().map(|member| member.key).collect(),
                settled,
            },
        );
    }
}

/// Whether participants talk to daemons of this role.
fn is_front(role: Role) -> bool {
    matches!(role, Role::Server | Role::Player)
}

fn plans_differ() -> Error {
    Error::invalid(
        "this daemon plans the job differently from the caller; run the same version of Hushmath everywhere",
    )
}

/// What this process may use in all: the host's memory, or its container's.
fn memory() -> u64 {
    let mut system = sysinfo::System::new();
    system.refresh_memory();
    let total = system.cgroup_limits().map_or(system.total_memory(), |limits| limits.total_memory);
    if total == 0 { u64::MAX } else { total }
}
