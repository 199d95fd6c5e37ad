//! One job at one daemon.

mod members;
mod transition;

use std::collections::BTreeMap;
use std::fmt::Display;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::time::{Duration, Instant};

use hushmath_member::instance::ProtocolInstance;
use hushmath_member::life_cycle::StoredJob;
use hushmath_member::roster::Roster;
use hushmath_member::stored;
use hushmath_member::threads::blocking;
use hushmath_member::{Error, Home, PreparedJob, Result, short_id};
use hushmath_net::{Member, Peer, Traffic};
use hushmath_proto::Definition;
use hushmath_proto::ending::Kind;
use hushmath_store::{Reader, Writer};
use parking_lot::Mutex;
use tokio::sync::watch;

pub(crate) use self::members::{check_coordinator, not_allowed};
pub use self::transition::Transition;
use crate::PerMemberLimit;
use crate::keyed::Locks;

/// How many uploads one party may have in progress. A broken link leaves one behind for a while.
const UPLOADS_AT_ONCE: usize = 4;
/// A computation's progress wakes waiting members at most this often, since each status is read from
/// the store.
const PROGRESS_INTERVAL: Duration = Duration::from_millis(100);

/// A job that a daemon has opened. Its state is in the store; what is here can be rebuilt from
/// that.
pub struct Session {
    /// The daemon's home, with the key that it has in this job.
    pub home: Home,
    /// The job's plan, and its protocol's roles.
    pub job: PreparedJob,
    /// The job's members.
    pub roster: Roster,
    /// When the job expires unless a grace period extends it, in seconds since 1970.
    pub(crate) expires_at: u64,
    traffic: Traffic,
    /// This is held while the stored state changes.
    transitions: Mutex<()>,
    /// This is held by the task that runs the job's steps.
    pub(crate) driver: tokio::sync::Mutex<()>,
    /// Whether a task already waits for `driver`. It will see every change that is made until then.
    pub(crate) queued: AtomicBool,
    /// How many changes participants have made. It is held while the driver's last error is set.
    pub(crate) applied_changes: Mutex<u64>,
    /// A lock for each object that is being made, by kind and owner, since making one can take
    /// long.
    making: Locks<String>,
    /// This limits the uploads in progress, since each can fill the disk that was planned for it.
    pub(crate) uploading: PerMemberLimit,
    /// Why the job cannot go on, keyed by the task or the peer that has failed.
    last_errors: Mutex<BTreeMap<String, String>>,
    percent_computed: AtomicU32,
    progress_told: Mutex<Option<Instant>>,
    /// The party whose row keys the helpers of the join work on, and how far they are.
    placing: Mutex<(usize, u32)>,
    /// Whether the job has ended or the daemon has stopped, so that work on it is pointless.
    abandoned: AtomicBool,
    changes: watch::Sender<()>,
}

impl Session {
    pub(crate) fn new(
        home: Home,
        job: PreparedJob,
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
            applied_changes: Mutex::default(),
            making: Locks::new(),
            uploading: PerMemberLimit::new(UPLOADS_AT_ONCE),
            last_errors: Mutex::default(),
            percent_computed: AtomicU32::default(),
            progress_told: Mutex::default(),
            placing: Mutex::default(),
            abandoned: AtomicBool::default(),
            changes: watch::Sender::default(),
        }
    }

    /// What every member derives from the job under its protocol.
    pub fn instance(&self) -> Result<&(dyn ProtocolInstance + 'static)> {
        self.job.instance()
    }

    /// The protocol's steps for one role, if it has that role.
    pub fn role<R: ?Sized + Send + Sync + 'static>(&self) -> Result<&R> {
        self.job.role()
    }

    /// The job's facts.
    pub fn stored(&self) -> StoredJob<'_> {
        self.home.stored(&self.roster.id)
    }

    /// A link to another daemon of the job.
    pub fn dial(&self, daemon: &Member) -> Result<Peer> {
        self.home.dial(daemon, &self.traffic)
    }

    /// The message that opens the job at another daemon, for as long as it lives here.
    pub fn definition(&self) -> Definition {
        Definition {
            lifetime: self.expires_at.saturating_sub(self.home.clock.now()),
            ..self.roster.public_definition()
        }
    }

    /// Why the job cannot go on for now.
    pub(crate) fn last_error(&self) -> Option<String> {
        let last_errors = self.last_errors.lock();
        (!last_errors.is_empty())
            .then(|| last_errors.values().map(String::as_str).collect::<Vec<_>>().join("; and "))
    }

    /// The last error of one task or peer, unless it has since succeeded.
    pub(crate) fn last_error_of(&self, source: &str) -> Option<String> {
        self.last_errors.lock().get(source).cloned()
    }

    /// Sets or clears the last error of a task or a peer. A job shows as stalled while it has any.
    pub fn set_last_error(&self, source: &str, error: Option<&Error>) {
        let after = error.map(Error::to_string);
        let mut last_errors = self.last_errors.lock();
        let before = match &after {
            Some(message) => last_errors.insert(source.to_owned(), message.clone()),
            None => last_errors.remove(source),
        };
        if before != after {
            after.inspect(|message| self.warn(message));
            self.notify_change();
        }
    }

    /// Whether the job is still live, and not done. It fails if the job has ended without a result.
    pub fn is_live(&self) -> Result<bool> {
        match self.stored().ending()? {
            Some(ending) if ending.kind() != Kind::Done => Err(Error::ended(ending.cause)),
            ending => Ok(ending.is_none()),
        }
    }

    /// Fails unless the job is still live.
    pub(crate) fn check_live(&self) -> Result<()> {
        if self.is_live()? { Ok(()) } else { Err(Error::just_finished()) }
    }

    /// Runs a change of the stored state with no other under way, and wakes those who wait.
    pub fn change<T>(&self, change: impl FnOnce(&Transition<'_>) -> Result<T>) -> Result<T> {
        let outcome = change(&Transition { session: self, _held: self.transitions.lock() });
        self.notify_change();
        outcome
    }

    /// Ends the job for a cause that no retry would remove, and returns the error to stop with.
    pub fn abort(&self, cause: String) -> Error {
        let ended = self.change(|transition| transition.end(Kind::Aborted, cause));
        ended.map_or_else(|error| error, |ending| Error::ended(ending.cause))
    }

    /// A channel that signals each change of the job's state.
    pub fn changes(&self) -> watch::Receiver<()> {
        self.changes.subscribe()
    }

    /// Wakes all who wait on [`Session::changes`].
    pub fn notify_change(&self) {
        self.changes.send_replace(());
    }

    /// Notes how far the work on the inputs has come, up to the reply. Fails if there is no point in going on.
    pub fn report_progress(&self, done: u64, total: u64) -> Result<()> {
        let percent = percent(done, total);
        if self.percent_computed.fetch_max(percent, Ordering::Relaxed) < percent {
            self.notify_progress();
        }
        self.check_wanted()
    }

    /// Like [`Session::report_progress`], for the join's work on one party's row keys.
    pub fn report_placing(&self, party: usize, done: u64, total: u64) -> Result<()> {
        let now = (party, percent(done, total));
        if std::mem::replace(&mut *self.placing.lock(), now) != now {
            self.notify_progress();
        }
        self.check_wanted()
    }

    /// Wakes those who wait, unless progress has only just done so.
    fn notify_progress(&self) {
        let mut told = self.progress_told.lock();
        if told.is_none_or(|told| told.elapsed() >= PROGRESS_INTERVAL) {
            *told = Some(Instant::now());
            self.notify_change();
        }
    }

    /// Fails if the job has ended or the daemon stops, so that there is no point in going on.
    pub fn check_wanted(&self) -> Result<()> {
        match self.abandoned.load(Ordering::Relaxed) {
            true => Err(stopped()),
            false => Ok(()),
        }
    }

    pub(crate) fn percent_computed(&self) -> u32 {
        self.percent_computed.load(Ordering::Relaxed)
    }

    pub(crate) fn percent_placed(&self, party: &str) -> u32 {
        let (placing, percent) = *self.placing.lock();
        if self.party_name(placing) == party { percent } else { 0 }
    }

    /// Ends the job at a daemon that holds keys for its server, and deletes them.
    pub fn close(&self) -> Result<()> {
        self.change(|transition| transition.end(Kind::Done, ""))?;
        self.stored().delete_all_but_replies()?;
        self.info("the job is over, and its keys are deleted");
        Ok(())
    }

    /// Has the work on the job stop, because the job has ended or the daemon is stopping.
    pub(crate) fn abandon(&self) {
        self.abandoned.store(true, Ordering::Relaxed);
        self.notify_change();
    }

    /// Runs `work` on a thread that may block.
    pub async fn off_thread<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&Session) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let session = Arc::clone(self);
        blocking(move || work(&session)).await
    }

    /// Calls `check` now and after each change of the job, until it returns a value.
    pub async fn until<T: Send + 'static>(
        self: &Arc<Self>,
        check: impl Fn(&Session) -> Result<Option<T>> + Copy + Send + 'static,
    ) -> Result<T> {
        let mut changes = self.changes();
        loop {
            if let Some(found) = self.off_thread(check).await? {
                return Ok(found);
            }
            changes.changed().await.map_err(|_| stopped())?;
        }
    }

    /// Runs `work`, unless the job ends or the daemon stops first.
    pub async fn unless_abandoned<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        let mut changes = self.changes();
        tokio::select! {
            outcome = work => outcome,
            _ = changes.wait_for(|()| self.abandoned.load(Ordering::Relaxed)) => Err(stopped()),
        }
    }

    /// Opens one of the job's objects, which must be there.
    pub fn object(&self, kind: &str, owner: &str) -> Result<Reader> {
        Ok(self.home.store.existing_object(&self.roster.id, kind, owner)?)
    }

    /// Opens an object, which `write` first makes if there is none. A job that has ended gets no
    /// new one, so that nothing outlives the deletion that follows an ending.
    pub fn object_made_once(
        &self,
        kind: &str,
        owner: &str,
        write: impl FnOnce(&mut Writer) -> Result<()>,
    ) -> Result<Reader> {
        let commit = |writer| self.change(|transition| transition.commit(writer));
        self.making.with(format!("{kind} {owner}"), || {
            stored::object_made_once(&self.home.store, &self.roster.id, kind, owner, write, commit)
        })
    }

    /// Deletes all of the job's objects of one kind.
    pub fn delete_objects(&self, kind: &str) -> Result<()> {
        Ok(self.home.store.delete_objects(&self.roster.id, kind)?)
    }

    /// Logs an event with the job's name and id.
    pub fn info(&self, message: impl Display) {
        tracing::info!(
            job = self.job.plan().job().name(),
            id = short_id(&self.roster.id),
            "{message}"
        );
    }

    /// Logs a warning with the job's name and id.
    pub fn warn(&self, message: impl Display) {
        tracing::warn!(
            job = self.job.plan().job().name(),
            id = short_id(&self.roster.id),
            "{message}"
        );
    }
}

/// It stays below 100, which only a stored outcome reaches.
fn percent(done: u64, total: u64) -> u32 {
    (done.min(total) * 99 / total.max(1)) as u32
}

fn stopped() -> Error {
    Error::temporary("the computation was stopped")
}
