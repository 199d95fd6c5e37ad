//! Locks for slow work that several callers may ask for at once.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::Arc;

use parking_lot::Mutex;

/// A lock for each key, so that work on one key holds up no other.
#[derive(Default)]
pub(crate) struct Locks<K>(Mutex<HashMap<K, Arc<Mutex<()>>>>);

impl<K: Eq + Hash> Locks<K> {
    /// Runs `work` while it holds the lock of `key`.
    pub(crate) fn with<T>(&self, key: K, work: impl FnOnce() -> T) -> T {
        let mut locks = self.0.lock();
        locks.retain(|_, lock| Arc::strong_count(lock) > 1);
        let lock = Arc::clone(locks.entry(key).or_default());
        drop(locks);
        let _guard = lock.lock();
        work()
    }
}
