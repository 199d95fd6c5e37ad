//! Logs who was refused what, for all services, and within a bound that no caller can raise.

use std::collections::HashMap;
use std::convert::Infallible;
use std::time::Duration;

use hushmath_member::Home;
use hushmath_member::error::peer_message;
use hushmath_net::Refusal;
use hushmath_text::clipped;
use parking_lot::Mutex;
use tonic::Code;

/// How many of one caller's refusals are logged in a [`PERIOD`]. The rest are counted.
const LINES: u64 = 100;
const PERIOD: Duration = Duration::from_secs(600);
/// Anybody can make keys, so those that `network.toml` lacks count as one caller.
const STRANGERS: &str = "keys that are not in network.toml";

/// The log of a daemon's refusals.
pub(crate) struct RefusalLog {
    home: Home,
    /// Each caller's refusals in this period.
    counts: Mutex<HashMap<String, u64>>,
}

impl RefusalLog {
    pub(crate) fn new(home: Home) -> Self {
        RefusalLog { home, counts: Mutex::default() }
    }

    pub(crate) fn record(&self, Refusal { key, path, status, .. }: Refusal) {
        let call = path.map(|path| path.strip_prefix("/hushmath.v1.").unwrap_or(path));
        if status.code() == Code::NotFound && call.is_some_and(is_poll) {
            return;
        }
        let network = self.home.network();
        let name = network.by_key(&key).map(|member| member.name.as_str());
        let account = name.unwrap_or(STRANGERS);
        let count = *self
            .counts
            .lock()
            .entry(account.to_owned())
            .and_modify(|count| *count += 1)
            .or_insert(1);
        if count <= LINES {
            let caller = name.map_or_else(|| key.to_string(), str::to_owned);
            let (call, cause) =
                (call.map(|call| clipped(call, 80)), peer_message(status.message()));
            let what = if call.is_some() { "call" } else { "connection" };
            tracing::info!(caller, call, cause, "refused a {what}");
        } else if count == LINES + 1 {
            let minutes = PERIOD.as_secs() / 60;
            tracing::warn!(
                caller = account,
                "too many refusals: only counting them, for up to {minutes} minutes"
            );
        }
    }

    /// Starts one period after another, until it is dropped.
    pub(crate) async fn run(&self) -> Infallible {
        loop {
            self.home.clock.sleep(PERIOD).await;
            self.end_period();
        }
    }

    /// Logs how many refusals were left out, and gives each caller its lines again.
    pub(crate) fn end_period(&self) {
        let counts = std::mem::take(&mut *self.counts.lock());
        for (caller, count) in counts.into_iter().filter(|(_, count)| *count > LINES) {
            tracing::warn!(caller, count = count - LINES, "refusals were left out of the log");
        }
    }
}

/// Whether a call only asks if something is there yet, so that "not ready" is an ordinary answer.
fn is_poll(call: &str) -> bool {
    call.ends_with("/GetStatus") || call.ends_with("/Find") || call == "Players/Listen"
}
