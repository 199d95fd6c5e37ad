//! The jobs that a daemon holds: opening them and finding them.

mod find;
mod housekeeping;
mod limits;
mod metrics;
mod namesakes;
mod queries;
mod sessions;
mod table;
#[cfg(test)]
mod tests;

use std::collections::{HashMap, HashSet};
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, Weak};
use std::time::Instant;

use hushmath_job::Job;
use hushmath_member::life_cycle::is_coordinator;
use hushmath_member::roster::{self, Roster};
use hushmath_member::stored::decode;
use hushmath_member::{Error, ErrorKind, Home, Result};
use hushmath_net::{Member, Network, PublicKey, Role, Traffic};
use hushmath_proto::Definition;
use hushmath_store::{JobId, NewJob, Opened};
use hushmath_text::Setting;
use parking_lot::{Mutex, RwLock};
use prost::Message;

pub use self::housekeeping::HOUSEKEEPING_INTERVAL;
use self::housekeeping::Statistics;
use self::limits::record_bytes;
use self::namesakes::Invitation;
pub use self::table::ProtocolTable;
use crate::keyed::Locks;
use crate::session::{check_coordinator, not_allowed};
use crate::{Options, Session};

/// Every job that one daemon holds.
pub struct Registry {
    home: Home,
    role: Role,
    options: Options,
    pub(crate) traffic: Traffic,
    protocols: Arc<dyn ProtocolTable>,
    /// Every job that is not yet purged.
    held: RwLock<HashMap<JobId, JobEntry>>,
    /// The sessions that are in use. There is never a second session of one job.
    sessions: Mutex<HashMap<JobId, Weak<Session>>>,
    /// The sessions that were used lately, and when, so that a series of calls plans a job only
    /// once.
    recent: Mutex<HashMap<JobId, (Arc<Session>, Instant)>>,
    /// A job's lock is held while it is planned. That can take seconds, and much memory, so callers
    /// who come together wait for one plan.
    planning: Locks<JobId>,
    /// This is held from checking the limits until a job is open.
    opening: Mutex<()>,
    /// At a player, the jobs that others ask about, by the hash of the job's name and who asks.
    invitations: Mutex<HashMap<([u8; 32], PublicKey), Invitation>>,
    statistics: Mutex<Statistics>,
    refused_jobs: AtomicU64,
    refused_stored: AtomicU64,
    refused_queries: AtomicU64,
}

/// What a daemon keeps in memory about each job that it holds, whether or not that has a session.
struct JobEntry {
    /// The job does not expire before this time, but a grace period may keep it for longer.
    expires_at: u64,
    /// The member whose limits the job counts against.
    opener: String,
    /// The most bytes that its objects can take.
    planned_bytes: u64,
    /// Roughly the bytes that it takes in the database.
    record_bytes: u64,
    /// These keys can open links whatever becomes of `network.toml`, if only to hear why they are
    /// refused.
    members: HashSet<PublicKey>,
    /// The names of its parties, if it is a survey.
    invited: HashSet<String>,
    /// The hash of its name.
    name: [u8; 32],
    /// The jobs of that name that were live when it was opened.
    namesakes: Vec<JobId>,
    /// Whether the daemon is known to have nothing to do for it until somebody calls.
    is_idle: bool,
}

impl JobEntry {
    /// Whether the job has this key, or has invited the party whose entry has it.
    fn has(&self, key: &PublicKey, network: &Network) -> bool {
        self.members.contains(key) || network.by_key(key).is_some_and(|entry| self.invites(entry))
    }

    /// Whether the job is a survey, and this member one of its parties.
    fn invites(&self, member: &Member) -> bool {
        member.role == Role::Party && self.invited.contains(&member.name)
    }
}

impl Registry {
    pub(crate) fn load(
        home: Home,
        options: Options,
        protocols: Arc<dyn ProtocolTable>,
        traffic: Traffic,
    ) -> Result<Self> {
        let member = home.member()?;
        let registry = Registry {
            protocols,
            role: member.role,
            home,
            options,
            traffic,
            held: RwLock::default(),
            sessions: Mutex::default(),
            recent: Mutex::default(),
            planning: Locks::new(),
            opening: Mutex::default(),
            invitations: Mutex::default(),
            statistics: Mutex::default(),
            refused_jobs: AtomicU64::default(),
            refused_stored: AtomicU64::default(),
            refused_queries: AtomicU64::default(),
        };
        for job in registry.home.store.each_job()? {
            let job = job?;
            registry.hold(&job, !is_coordinator(member.role) && job.ending.is_some())?;
        }
        Ok(registry)
    }

    /// The daemon's home.
    pub fn home(&self) -> &Home {
        &self.home
    }

    /// The daemon's role.
    pub fn role(&self) -> Role {
        self.role
    }

    /// The daemon's settings.
    pub fn options(&self) -> &Options {
        &self.options
    }

    pub(crate) fn protocols(&self) -> &dyn ProtocolTable {
        &*self.protocols
    }

    /// Whether a key may open a link to this daemon.
    pub(crate) fn admits(&self, key: &PublicKey) -> bool {
        self.home.network().by_key(key).is_some()
            || self.held.read().values().any(|held| held.members.contains(key))
    }

    /// The session of the job that `theirs` defines, which is opened if it is new. The caller must
    /// have `role` in it.
    pub fn open(
        &self,
        theirs: &Definition,
        caller: &PublicKey,
        role: Role,
    ) -> Result<Arc<Session>> {
        let id = roster::id_of(theirs);
        self.planning.with(id, || {
            let is_known =
                self.held.read().contains_key(&id) || self.home.store.job(&id)?.is_some();
            if is_known { Ok(()) } else { self.open_new(theirs, &id, caller, role) }
        })?;
        let session = self.find(&id, caller, role)?;
        if session.roster.plan_digest != theirs.plan_digest {
            return Err(plans_differ());
        }
        Ok(session)
    }

    /// The session of a job in which the caller has `role`.
    pub fn find(&self, id: &[u8], caller: &PublicKey, role: Role) -> Result<Arc<Session>> {
        let id: JobId = id
            .try_into()
            .map_err(|_| Error::malformed("the caller", "a job id that is not 32 bytes long"))?;
        if self.held.read().get(&id).is_some_and(|held| !held.has(caller, &self.home.network())) {
            return Err(not_allowed(role));
        }
        let session = self.session(&id)?;
        session.caller(caller, role)?;
        // Somebody with no part in an earlier job of this name may have opened this one.
        let earlier = self.held.read().get(&id).map(|held| held.namesakes.clone());
        if role == Role::Party
            && let Some(first) = self.first_live_with(caller, &earlier.unwrap_or_default())?
        {
            let name = session.job.plan().job().name();
            return Err(namesakes::refusal(name, &first, &session.roster.definition()));
        }
        Ok(session)
    }

    /// Like [`Registry::find`], but tells a job that nobody has joined from one that differs from
    /// the caller's live job of the same name. `name` is the hash of that name.
    pub(crate) fn look_up(
        &self,
        id: &[u8],
        name: &[u8],
        caller: &PublicKey,
        role: Role,
    ) -> Result<Arc<Session>> {
        let found = self.find(id, caller, role);
        if found.as_ref().is_err_and(|error| error.kind() == ErrorKind::NotReady)
            && let (Ok(id), Ok(name)) = (id.try_into(), name.try_into())
        {
            if self.first_live_with(caller, &self.namesakes(&id, &name)?)?.is_some() {
                return Err(namesakes::short_refusal());
            } else if role == Role::Player {
                self.note_invitation(caller, id, name);
            } else if self.is_owner(caller) {
                self.check_invitations(&id, &name)?;
            }
        }
        found
    }

    /// Whether this is the caller's own player.
    fn is_owner(&self, caller: &PublicKey) -> bool {
        let owner = self.home.member().ok().and_then(|own| own.owner);
        self.home.network().by_key(caller).is_some_and(|entry| Some(&entry.name) == owner.as_ref())
    }

    fn open_new(
        &self,
        theirs: &Definition,
        id: &JobId,
        caller: &PublicKey,
        role: Role,
    ) -> Result<()> {
        let (members, network) = (&roster::members(theirs)?, self.home.network());
        let founder = members.iter().find(|member| member.key == *caller);
        let opener = founder.or(network.by_key(caller)).filter(|member| member.role == role);
        let opener = opener.ok_or_else(|| not_allowed(role))?;
        let job = Job::from_canonical(&theirs.job).map_err(|_| plans_differ())?;
        if founder.is_none() && !roster::is_invited(&job, opener) {
            return Err(not_allowed(role));
        }
        let job =
            self.protocols.prepare(job).map_err(|_| plans_differ())?.as_opened(&theirs.plan_digest);
        let roster = Roster::verified(&job, members, &network)?;
        if roster.id != *id || roster.plan_digest != theirs.plan_digest {
            return Err(plans_differ());
        }
        let home = self.home_in(&roster)?;
        check_coordinator(&roster, &home, &opener.key)?;
        if self.role == Role::Player {
            self.check_former_keys(&roster, opener)?;
        }

        let name = job.plan().job().name();
        let needs = job.instance()?.needs(self.role);
        let check_name = || {
            // Only a coordinator checks names. Other daemons are called on behalf of all parties at
            // once, by a member of many jobs.
            let earlier = if is_coordinator(self.role) {
                self.namesakes(id, &roster.name_hash)?
            } else {
                Vec::new()
            };
            match self.first_live_with(&opener.key, &earlier)? {
                Some(first) => Err(namesakes::refusal(name, &first, theirs)),
                None => Ok(earlier),
            }
        };
        // If both checks fail, the one about a job that is open here gives the more helpful
        // refusal.
        self.check_invitations(id, &roster.name_hash)
            .or_else(|error| check_name().and(Err(error)))?;

        let _guard = self.opening.lock();
        let earlier = check_name()?;
        let invited = roster::invited(job.plan().job()).len();
        self.check_room(opener, id, &needs, record_bytes(theirs, invited))?;
        let definition = Definition {
            opener: opener.name.clone(),
            planned_bytes: needs.disk,
            lifetime: self.options.job_lifetime.as_secs().max(1),
            namesakes: earlier.into_iter().map(Vec::from).collect(),
            ..roster.definition()
        };
        let new = NewJob {
            id: roster.id,
            name_key: if is_coordinator(self.role) { roster.name_key } else { roster.id },
            definition: definition.encode_to_vec(),
            expires_at: self.home.clock.now().saturating_add(self.lifetime_of(theirs)?),
        };
        let stored = match self.home.store.open_job(new)? {
            Opened::New(stored) | Opened::Known(stored) => stored,
            Opened::NameTaken(live) => {
                let live = decode(&live.definition.unwrap_or_default())?;
                return Err(namesakes::refusal(name, &live, theirs));
            }
        };
        self.hold(&stored, true)?;
        self.remember(job, roster, stored.expires_at)?
            .info(format_args!("opened by {}", opener.name));
        Ok(())
    }

    /// How many seconds to keep a job. A daemon that holds keys for another keeps them as long as
    /// that one keeps the job.
    fn lifetime_of(&self, theirs: &Definition) -> Result<u64> {
        match (self.options.job_lifetime.as_secs(), theirs.lifetime) {
            (own, _) if is_coordinator(self.role) => Ok(own),
            (own, asked) if asked <= own => Ok(asked),
            (own, asked) => Err(Error::invalid(format!(
                "it keeps a job for {own} s, and is asked to for {asked} s"
            ))
            .with_remedy(format!("give it an `{}` as long as its caller's", Setting::JobLifetime))),
        }
    }

    fn home_in(&self, roster: &Roster) -> Result<Home> {
        self.home.in_job(roster).ok_or_else(|| {
            Error::invalid(format!(
                "the job names another {}, or a key that this one no longer holds",
                self.role
            ))
            .with_remedy("check its entry in network.toml")
        })
    }

    /// Adds a stored job to those in memory, unless it is purged.
    fn hold(&self, job: &hushmath_store::JobRow, is_idle: bool) -> Result<()> {
        let Some(definition) = &job.definition else { return Ok(()) };
        let definition: Definition = decode(definition)?;
        let members = roster::members(&definition)?.iter().map(|member| member.key).collect();
        let parsed = Job::from_canonical(&definition.job).ok();
        let invited = parsed.iter().flat_map(roster::invited).map(|party| party.name().to_owned());
        let invited: HashSet<String> = invited.collect();
        let record_bytes = record_bytes(&definition, invited.len());
        let Definition { opener, planned_bytes, namesakes, .. } = definition;
        let held = JobEntry {
            expires_at: job.expires_at,
            opener,
            planned_bytes,
            record_bytes,
            members,
            invited,
            name: parsed.as_ref().map(roster::name_hash).unwrap_or_default(),
            namesakes: namesakes.into_iter().filter_map(|id| id.try_into().ok()).collect(),
            is_idle,
        };
        self.held.write().insert(job.id, held);
        Ok(())
    }
}

fn plans_differ() -> Error {
    Error::invalid("this daemon plans the job differently from the caller")
        .with_remedy("run the same version of Hushmath everywhere")
}
