//! Admission control: which keys may call a daemon, and the limits on each.

use std::collections::HashMap;
use std::num::NonZeroU32;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use governor::{DefaultDirectRateLimiter, Quota, RateLimiter};
use hushmath_text::Setting;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tonic::Status;

use crate::tls::Certificates;
use crate::{Error, Identity, PublicKey, tls};

/// The limits that a daemon puts on each caller's key.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// The most open connections, and also the most calls in progress.
    pub connections: NonZeroU32,
    /// The most new calls in a second. They may all come at once.
    pub calls_per_second: NonZeroU32,
}

impl Default for Limits {
    fn default() -> Self {
        Limits {
            connections: const { NonZeroU32::new(512).unwrap() },
            calls_per_second: const { NonZeroU32::new(1000).unwrap() },
        }
    }
}

/// A [`Admission`]'s counters, summed over all keys.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Counts {
    /// Links that are open now.
    pub connections: u64,
    /// Calls that were let in.
    pub calls: u64,
    /// Handshakes and calls of keys that are not admitted.
    pub refused_keys: u64,
    /// Links and calls beyond [`Limits::connections`].
    pub refused_connections: u64,
    /// Calls beyond [`Limits::calls_per_second`].
    pub refused_rate: u64,
}

/// A link or a call that ended in an error, whether admission or a service gave it.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Refusal<'a> {
    /// The key that the caller proved to hold.
    pub key: PublicKey,
    /// The call's path as the caller sent it, or `None` if the link itself was refused.
    pub path: Option<&'a str>,
    /// What the caller is told.
    pub status: &'a Status,
}

type Observer = Box<dyn Fn(Refusal) + Send + Sync>;

/// A daemon's admission control: its own certificates, the keys that it admits, and how much of its
/// limits each of those is using.
pub struct Admission {
    certificates: Arc<Certificates>,
    admit: Box<dyn Fn(&PublicKey) -> bool + Send + Sync>,
    observer: OnceLock<Observer>,
    limits: Limits,
    /// Only admitted keys get an entry.
    usage: Mutex<HashMap<PublicKey, Arc<Usage>>>,
    calls: AtomicU64,
    refused_keys: AtomicU64,
    refused_connections: AtomicU64,
    refused_rate: AtomicU64,
}

struct Usage {
    links: Arc<Semaphore>,
    calls: Arc<Semaphore>,
    rate: DefaultDirectRateLimiter,
}

impl Admission {
    /// `admit` is asked at each handshake and each call, and must not block.
    pub fn new(
        identities: &[Identity],
        admit: impl Fn(&PublicKey) -> bool + Send + Sync + 'static,
        limits: Limits,
    ) -> Result<Arc<Admission>, Error> {
        let admission = Admission {
            certificates: Arc::default(),
            admit: Box::new(admit),
            observer: OnceLock::new(),
            limits,
            usage: Mutex::default(),
            calls: AtomicU64::default(),
            refused_keys: AtomicU64::default(),
            refused_connections: AtomicU64::default(),
            refused_rate: AtomicU64::default(),
        };
        admission.set_identities(identities).map(|()| Arc::new(admission))
    }

    /// Replaces the daemon's own keys. A caller is shown the one that it has pinned, or else the
    /// first.
    pub fn set_identities(&self, identities: &[Identity]) -> Result<(), Error> {
        self.certificates.replace(identities)
    }

    /// Has `observer` told of every refusal from now on. It must not block, and only the first one
    /// given counts.
    pub fn on_refusal(&self, observer: impl Fn(Refusal) + Send + Sync + 'static) {
        self.observer.get_or_init(|| Box::new(observer));
    }

    /// The current counters, for the daemon's metrics.
    pub fn counts(&self) -> Counts {
        let usage = self.usage.lock().unwrap_or_else(PoisonError::into_inner);
        let open =
            |usage: &Arc<Usage>| (self.max_permits() - usage.links.available_permits()) as u64;
        Counts {
            connections: usage.values().map(open).sum(),
            calls: self.calls.load(Relaxed),
            refused_keys: self.refused_keys.load(Relaxed),
            refused_connections: self.refused_connections.load(Relaxed),
            refused_rate: self.refused_rate.load(Relaxed),
        }
    }

    /// The TLS settings that present the daemon's keys and admit only the keys that it knows.
    pub(crate) fn tls_config(self: Arc<Self>) -> Result<Arc<rustls::ServerConfig>, Error> {
        tls::server(Arc::clone(&self.certificates), move |key| {
            let admitted = self.admits(key);
            if !admitted {
                self.report(*key, None, &Status::unauthenticated("this key is not admitted"));
            }
            admitted
        })
    }

    pub(crate) fn report(&self, key: PublicKey, path: Option<&str>, status: &Status) {
        if let Some(observer) = self.observer.get() {
            observer(Refusal { key, path, status });
        }
    }

    pub(crate) fn admits(&self, key: &PublicKey) -> bool {
        let admitted = (self.admit)(key);
        self.refused_keys.fetch_add(u64::from(!admitted), Relaxed);
        admitted
    }

    /// Takes a permit for one more connection of this key, or refuses it.
    pub(crate) fn link(&self, key: PublicKey) -> Result<OwnedSemaphorePermit, Status> {
        self.acquire(&self.usage_of(key).links, "connections")
    }

    /// Takes a permit for one more call of this key, or refuses it.
    pub(crate) fn call(&self, key: PublicKey) -> Result<OwnedSemaphorePermit, Status> {
        let usage = self.usage_of(key);
        if usage.rate.check().is_err() {
            self.refused_rate.fetch_add(1, Relaxed);
            return Err(Status::resource_exhausted(format!(
                "the caller has passed the limit of {} calls a second for one member; try again, or have its \
                 operator raise `{}`",
                self.limits.calls_per_second,
                Setting::MaxRate
            )));
        }
        let permit = self.acquire(&usage.calls, "calls in progress")?;
        self.calls.fetch_add(1, Relaxed);
        Ok(permit)
    }

    fn acquire(
        &self,
        semaphore: &Arc<Semaphore>,
        what: &str,
    ) -> Result<OwnedSemaphorePermit, Status> {
        Arc::clone(semaphore).try_acquire_owned().map_err(|_| {
            self.refused_connections.fetch_add(1, Relaxed);
            Status::resource_exhausted(format!(
                "the caller is at the limit of {} {what} for one member; try again when one has ended, or have \
                 its operator raise `{}`",
                self.limits.connections, Setting::MaxConnections
            ))
        })
    }

    fn max_permits(&self) -> usize {
        (self.limits.connections.get() as usize).min(Semaphore::MAX_PERMITS)
    }

    fn usage_of(&self, key: PublicKey) -> Arc<Usage> {
        let semaphore = || Arc::new(Semaphore::new(self.max_permits()));
        let rate = || RateLimiter::direct(Quota::per_second(self.limits.calls_per_second));
        let fresh = || Arc::new(Usage { links: semaphore(), calls: semaphore(), rate: rate() });
        let mut usage = self.usage.lock().unwrap_or_else(PoisonError::into_inner);
        Arc::clone(usage.entry(key).or_insert_with(fresh))
    }
}
