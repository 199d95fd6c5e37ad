//! Reads the home's keys and `network.toml` again, when the daemon is told to.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use hushmath_member::home::ReloadRequests;
use hushmath_member::threads::blocking;
use hushmath_member::{Home, Result};
use hushmath_net::Admission;
use parking_lot::Mutex;

/// How often the home is looked at for requests. `hushmath members` waits this long at most.
const POLL_INTERVAL: Duration = Duration::from_millis(200);

/// What a reload changes.
pub(crate) struct Reloader {
    home: Home,
    admission: Arc<Admission>,
    /// Held during a reload, so that an earlier reading never takes the place of a later one.
    turn: Mutex<()>,
}

impl Reloader {
    pub(crate) fn new(home: Home, admission: Arc<Admission>) -> Arc<Self> {
        Arc::new(Reloader { home, admission, turn: Mutex::default() })
    }

    pub(crate) fn reload(&self) -> Result<()> {
        let _turn = self.turn.lock();
        self.home.reload()?;
        Ok(self.admission.set_identities(&self.home.identities())?)
    }

    /// Answers the requests that edits of `network.toml` leave in the home, until it is dropped.
    pub(crate) async fn serve(self: Arc<Self>, requests: ReloadRequests) -> Infallible {
        let requests = Arc::new(requests);
        loop {
            tokio::time::sleep(POLL_INTERVAL).await;
            let (reloader, requests) = (Arc::clone(&self), Arc::clone(&requests));
            match blocking(move || requests.answer(|| reloader.reload())).await {
                Ok(false) => {}
                Ok(true) => tracing::info!("reloaded network.toml and the keys"),
                Err(error) => tracing::error!(%error, "nothing was reloaded"),
            }
        }
    }
}
