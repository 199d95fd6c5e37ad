//! The clock by which jobs expire, daily limits reset and attestation quotes go stale.

use std::time::{Duration, UNIX_EPOCH};

use tokio::sync::watch;

/// The last second that RFC 3339 can write.
pub(crate) const LAST_SECOND: u64 = 253_402_300_799;

/// A time in seconds since 1970, in RFC 3339.
pub fn timestamp(seconds: u64) -> String {
    let time = UNIX_EPOCH + Duration::from_secs(seconds.min(LAST_SECOND));
    humantime::format_rfc3339_seconds(time).to_string()
}

/// The system's clock, which a test can move ahead so that it need not wait. Clones show the same
/// time.
#[derive(Clone, Debug, Default)]
pub struct Clock {
    ahead: watch::Sender<Duration>,
}

impl Clock {
    /// The time since 1970.
    pub fn since_epoch(&self) -> Duration {
        UNIX_EPOCH.elapsed().unwrap_or_default() + *self.ahead.borrow()
    }

    /// The whole seconds since 1970.
    pub fn now(&self) -> u64 {
        self.since_epoch().as_secs()
    }

    /// Moves the clock ahead, and wakes those who sleep on it.
    pub fn advance(&self, by: Duration) {
        self.ahead.send_modify(|ahead| *ahead += by);
    }

    /// Waits for `pause` to pass, or for the clock to be moved.
    pub async fn sleep(&self, pause: Duration) {
        let _ = tokio::time::timeout(pause, self.ahead.subscribe().changed()).await;
    }
}
