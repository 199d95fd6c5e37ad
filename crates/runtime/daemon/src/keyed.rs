//! A lock or a semaphore for each key, so that work on one key holds up no other.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::Arc;

use parking_lot::Mutex;

/// A value for each key, which lasts while somebody holds it.
pub(crate) struct Keyed<K, V>(Mutex<HashMap<K, Arc<V>>>);

impl<K: Eq + Hash, V> Keyed<K, V> {
    pub(crate) fn new() -> Self {
        Self(Mutex::default())
    }

    /// The value of `key` that others hold, or else a new one from `make`.
    pub(crate) fn share(&self, key: K, make: impl FnOnce() -> V) -> Arc<V> {
        let mut values = self.0.lock();
        values.retain(|_, value| Arc::strong_count(value) > 1);
        Arc::clone(values.entry(key).or_insert_with(|| Arc::new(make())))
    }
}

/// Locks for slow work that several callers may ask for at once.
pub(crate) type Locks<K> = Keyed<K, Mutex<()>>;

impl<K: Eq + Hash> Locks<K> {
    /// Runs `work` while it holds the lock of `key`.
    pub(crate) fn with<T>(&self, key: K, work: impl FnOnce() -> T) -> T {
        let lock = self.share(key, Mutex::default);
        let _guard = lock.lock();
        work()
    }
}
