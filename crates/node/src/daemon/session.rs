//! One job at one daemon.

use std::collections::{BTreeMap, HashMap};
use std::fmt::Display;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};

use hushmath_net::{Member, Peer, PublicKey, Role, Traffic};
use hushmath_proto::ending::Kind;
use hushmath_proto::{Definition, Ending};
use hushmath_store::{Reader, Writer};
use parking_lot::{Mutex, MutexGuard};
use tokio::sync::watch;

use super::Turns;
use crate::roster::Roster;
use crate::scheme::Scheme;
use crate::stored::{self, decode};
use crate::threads::blocking;
use crate::{Error, Home, Prepared, Result, short_id};

/// Of one party. A link that breaks leaves its upload in progress for a while.
const UPLOADS_AT_ONCE: usize = 4;

/// A job that a daemon has opened. Its state is in the store; what is here can be rebuilt from that.
pub(crate) struct Session {
    pub home: Home,
    pub job: Prepared,
    pub roster: Roster,
    pub expires_at: u64,
    traffic: Traffic,
    /// Held while the stored state changes.
    transitions: Mutex<()>,
    /// Held by whoever moves the job on.
    pub driver: tokio::sync::Mutex<()>,
    /// Set while somebody waits to be the driver, who will see all that happens until then.
    pub queued: AtomicBool,
    /// Held while an object is made, by kind and owner, since making one can take long.
    making: Mutex<HashMap<String, Arc<Mutex<()>>>>,
    /// Of the uploads in progress, each of which can fill its planned disk.
    pub uploading: Turns,
    /// Why it cannot be moved on, by what has failed.
    troubles: Mutex<BTreeMap<String, String>>,
    percent_computed: AtomicU32,
    /// Set once the job has ended or the daemon has stopped.
    abandoned: AtomicBool,
    changes: watch::Sender<()>,
}

impl Session {
    pub(crate) fn new(
        home: Home,
        job: Prepared,
        roster: Roster,
        expires_at: u64,
        traffic: Traffic,
    ) -> Self {
        Session {
            home,
            job,
            roster,
            expires_at,
            traffic,
            transitions: Mutex::default(),
            driver: tokio::sync::Mutex::default(),
            queued: AtomicBool::default(),
            making: Mutex::default(),
            uploading: Turns::new(UPLOADS_AT_ONCE),
            troubles: Mutex::default(),
            percent_computed: AtomicU32::default(),
            abandoned: AtomicBool::default(),
            changes: watch::Sender::default(),
        }
    }

    /// The caller, if it is a member of the job in this role. A participant must still be in
    /// `network.toml` too.
    pub(crate) fn caller(&self, key: &PublicKey, role: Role) -> Result<&Member> {
        let member = self
            .roster
            .by_key(key)
            .filter(|member| member.role == role)
            .ok_or_else(|| not_allowed(role))?;
        if role == Role::Party {
            self.check_listed(member)?;
        }
        check_front(&self.roster, &self.home, key).map(|()| member)
    }

    /// Fails if the operator has taken a member of the job out of `network.toml`.
    pub(crate) fn check_listed(&self, member: &Member) -> Result<()> {
        self.home.network().by_key(&member.key).map(drop).ok_or_else(|| {
            Error::invalid(format!(
                "its network.toml no longer has `{}` with the key that is in this job; its operator can put that key \
                 back, under `former_keys` if it has changed",
                member.name
            ))
        })
    }

    pub(crate) fn scheme(&self) -> Result<&dyn Scheme> {
        self.job.scheme()
    }

    /// For a protocol's own services, which can be called about any job.
    pub(crate) fn scheme_as<S: Scheme>(&self) -> Result<&S> {
        let scheme: &dyn std::any::Any = self.scheme()?;
        scheme.downcast_ref().ok_or_else(Error::not_in_protocol)
    }

    pub(crate) fn dial(&self, daemon: &Member) -> Result<Peer> {
        self.home.dial(daemon, &self.traffic)
    }

    /// What opens the job at another daemon, for as long as it lives here.
    pub(crate) fn definition(&self) -> Definition {
        Definition {
            lifetime: self.expires_at.saturating_sub(crate::now()),
            ..self.roster.public_definition()
        }
    }

    /// Why the job cannot go on for now.
    pub(crate) fn trouble(&self) -> Option<String> {
        let troubles = self.troubles.lock();
        (!troubles.is_empty())
            .then(|| troubles.values().map(String::as_str).collect::<Vec<_>>().join("; and "))
    }

    /// Why `what` last failed, if it did.
    pub(crate) fn trouble_with(&self, what: &str) -> Option<String> {
        self.troubles.lock().get(what).cloned()
    }

    /// Notes how `what` last went.
    pub(crate) fn note_trouble(&self, what: &str, error: Option<&Error>) {
        let (now, mut troubles) = (error.map(Error::to_string), self.troubles.lock());
        let before = match &now {
            Some(message) => troubles.insert(what.to_owned(), message.clone()),
            None => troubles.remove(what),
        };
        if before != now {
            now.inspect(|message| self.warn(message));
            self.announce();
        }
    }

    pub(crate) fn ending(&self) -> Result<Option<Ending>> {
        self.home
            .store
            .job(&self.roster.id)?
            .and_then(|job| job.ending)
            .map(|ending| decode(&ending))
            .transpose()
    }

    /// Fails if the job has ended without a result. Says whether it is still live.
    pub(crate) fn is_live(&self) -> Result<bool> {
        match self.ending()? {
            Some(ending) if ending.kind() != Kind::Done => Err(Error::ended(ending.cause)),
            ending => Ok(ending.is_none()),
        }
    }

    /// Runs a change of the stored state with no other under way, and wakes those who wait.
    pub(crate) fn change<T>(&self, change: impl FnOnce(&Transition<'_>) -> Result<T>) -> Result<T> {
        let outcome = change(&Transition { session: self, _held: self.transitions.lock() });
        self.announce();
        outcome
    }

    /// Ends the job for a cause that no retry would mend, and gives the error to stop with.
    pub(crate) fn abort(&self, cause: String) -> Error {
        let ended = self.change(|transition| transition.end(Kind::Aborted, cause));
        ended.map_or_else(|error| error, |ending| Error::ended(ending.cause))
    }

    pub(crate) fn changes(&self) -> watch::Receiver<()> {
        self.changes.subscribe()
    }

    pub(crate) fn announce(&self) {
        self.changes.send_replace(());
    }

    /// Notes how far the joint step has come. Fails if there is no point in going on.
    pub(crate) fn computed(&self, done: u64, total: u64) -> Result<()> {
        let percent = (done.min(total) * 99 / total.max(1)) as u32;
        if self.percent_computed.fetch_max(percent, Ordering::Relaxed) < percent {
            self.announce();
        }
        match self.abandoned.load(Ordering::Relaxed) {
            true => Err(stopped()),
            false => Ok(()),
        }
    }

    pub(crate) fn percent_computed(&self) -> u32 {
        self.percent_computed.load(Ordering::Relaxed)
    }

    pub(crate) fn abandon(&self) {
        self.abandoned.store(true, Ordering::Relaxed);
        self.announce();
    }

    /// Runs `work` on a thread that may block.
    pub(crate) async fn off_thread<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&Session) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let session = Arc::clone(self);
        blocking(move || work(&session)).await
    }

    /// Looks at the job after each change, until `look` finds something.
    pub(crate) async fn until<T: Send + 'static>(
        self: &Arc<Self>,
        look: impl Fn(&Session) -> Result<Option<T>> + Copy + Send + 'static,
    ) -> Result<T> {
        let mut changes = self.changes();
        loop {
            if let Some(found) = self.off_thread(look).await? {
                return Ok(found);
            }
            changes.changed().await.map_err(|_| stopped())?;
        }
    }

    /// Runs `work`, unless the job ends or the daemon stops first.
    pub(crate) async fn unless_abandoned<T>(
        &self,
        work: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        let mut changes = self.changes();
        tokio::select! {
            outcome = work => outcome,
            _ = changes.wait_for(|()| self.abandoned.load(Ordering::Relaxed)) => Err(stopped()),
        }
    }

    pub(crate) fn object(&self, kind: &str, owner: &str) -> Result<Reader> {
        Ok(self.home.store.existing_object(&self.roster.id, kind, owner)?)
    }

    /// An object, which `write` makes if there is none. A job that has ended gets no new one, so
    /// that nothing outlives the deletion that follows an ending.
    pub(crate) fn object_made_once(
        &self,
        kind: &str,
        owner: &str,
        write: impl FnOnce(&mut Writer) -> Result<()>,
    ) -> Result<Reader> {
        let making = Arc::clone(self.making.lock().entry(format!("{kind} {owner}")).or_default());
        let _alone = making.lock();
        stored::object_made_once(&self.home.store, &self.roster.id, kind, owner, write, |writer| {
            self.change(|transition| transition.commit(writer))
        })
    }

    pub(crate) fn fact(&self, kind: &str, owner: &str) -> Result<Option<Vec<u8>>> {
        Ok(self.home.store.fact(&self.roster.id, kind, owner)?)
    }

    pub(crate) fn delete_objects(&self, kinds: &[&str]) -> Result<()> {
        #[cfg(test)]
        crate::coalition::before_deletion(self);
        kinds
            .iter()
            .try_for_each(|kind| Ok(self.home.store.delete_objects(&self.roster.id, kind)?))
    }

    pub(crate) fn info(&self, message: impl Display) {
        tracing::info!(
            job = self.job.plan().job().name(),
            id = short_id(&self.roster.id),
            "{message}"
        );
    }

    pub(crate) fn warn(&self, message: impl Display) {
        tracing::warn!(
            job = self.job.plan().job().name(),
            id = short_id(&self.roster.id),
            "{message}"
        );
    }
}

/// The right to change a job's stored state.
pub(crate) struct Transition<'a> {
    session: &'a Session,
    _held: MutexGuard<'a, ()>,
}

impl Transition<'_> {
    pub(crate) fn commit(&self, object: Writer) -> Result<()> {
        if !self.session.is_live()? {
            return Err(Error::just_finished());
        }
        Ok(object.commit().map(drop)?)
    }

    /// Gives the value that stands, which is never replaced.
    pub(crate) fn record(&self, kind: &str, owner: &str, value: &[u8]) -> Result<Vec<u8>> {
        let (store, job) = (&self.session.home.store, &self.session.roster.id);
        self.session.is_live()?;
        if let Some(standing) = self.session.fact(kind, owner)? {
            return Ok(standing);
        }
        // The operator ends jobs from another process. One that is done still takes facts.
        match store.put_while_live(job, kind, owner, value)? {
            Some(standing) => Ok(standing),
            None => {
                self.session.is_live().and_then(|_| Ok(store.put_once(job, kind, owner, value)?))
            }
        }
    }

    /// The first ending stands.
    pub(crate) fn end(&self, kind: Kind, cause: impl ToString) -> Result<Ending> {
        let ending = stored::ending(kind, cause);
        let standing = self.session.home.store.end_job(&self.session.roster.id, &ending)?;
        self.session.abandon();
        decode(&standing)
    }
}

fn stopped() -> Error {
    Error::temporary("the computation was stopped")
}

/// A participant may call only its own front: a player works for its owner alone.
pub(super) fn check_front(roster: &Roster, home: &Home, caller: &PublicKey) -> Result<()> {
    match roster.by_key(caller).filter(|member| member.role == Role::Party) {
        Some(participant) if roster.front_of(participant)?.key != home.identity().public_key() => {
            Err(Error::invalid(format!(
                "`{}` takes part through `{}` alone",
                participant.name,
                roster.front_of(participant)?.name
            )))
        }
        _ => Ok(()),
    }
}

pub(crate) fn not_allowed(role: Role) -> Error {
    Error::invalid(match role {
        Role::Party => {
            "the caller is no party or receiver of this job; use the home of one".to_owned()
        }
        _ => format!("only the job's {role} may make this call"),
    })
}
