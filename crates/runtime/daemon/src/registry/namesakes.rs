//! Keeps a member out of two live jobs of one name, which are called namesakes. That is what a job
//! file that differs from the others' would lead to.
//!
//! Names are not reserved: to a member that has no part in a job, that job looks like none.

use std::time::{Duration, Instant};

use hushmath_member::stored::decode;
use hushmath_member::threads::wait;
use hushmath_member::transfer::response_of;
use hushmath_member::{Error, ErrorKind, Result, roster};
use hushmath_net::{PublicKey, Role};
use hushmath_proto::players_client::PlayersClient;
use hushmath_proto::{Definition, StatusRequest};
use hushmath_store::JobId;
use hushmath_text::printable;

use super::Registry;

/// How long an invitation is kept after it was last repeated. A player asks about a job every
/// second or so, for as long as it waits for it.
const INVITATION_LIFETIME: Duration = Duration::from_secs(60);

/// A job that another player has opened and asks about, which this player's owner has not joined.
#[derive(Clone, Copy)]
pub(super) struct Invitation {
    job: JobId,
    first: Instant,
    latest: Instant,
}

impl Registry {
    /// The other live jobs here that have this name, by its hash.
    pub(super) fn namesakes(&self, id: &JobId, name: &[u8; 32]) -> Result<Vec<JobId>> {
        let mut live = self.home.store.live_jobs()?;
        let held = self.held.read();
        live.retain(|other| other != id && held.get(other).is_some_and(|job| job.name == *name));
        Ok(live)
    }

    /// The first of these jobs that is live and has the caller as a member, under any of its keys.
    pub(super) fn first_live_with(
        &self,
        caller: &PublicKey,
        jobs: &[JobId],
    ) -> Result<Option<Definition>> {
        let network = self.home.network();
        let keys = network.by_key(caller).into_iter().flat_map(|entry| entry.keys());
        let keys: Vec<PublicKey> = keys.chain([*caller]).collect();
        for id in jobs {
            let has_caller = |job: &super::JobEntry| keys.iter().any(|key| job.has(key, &network));
            let is_member = self.held.read().get(id).is_some_and(has_caller);
            if is_member && let Some(job) = self.home.store.job(id)? {
                match job.definition.filter(|_| job.ending.is_none()) {
                    Some(definition) => return decode(&definition).map(Some),
                    None => continue,
                }
            }
        }
        Ok(None)
    }

    /// Notes that another player asks about a job that is not open here.
    pub(super) fn note_invitation(&self, player: &PublicKey, job: JobId, name: [u8; 32]) {
        if self.home.caller(player, |role| role == Role::Player).is_ok() {
            let now = Instant::now();
            let mut invitations = self.invitations.lock();
            let before = invitations.get(&(name, *player)).filter(|before| before.job == job);
            let first = before.map_or(now, |before| before.first);
            invitations.insert((name, *player), Invitation { job, first, latest: now });
        }
    }

    pub(super) fn forget_invitations(&self) {
        self.invitations
            .lock()
            .retain(|_, invitation| invitation.latest.elapsed() < INVITATION_LIFETIME);
    }

    /// Refuses a job if another player asked about a namesake earlier, and says that it is still
    /// live. Each player opens a job by itself, so the first job of a name may be open only at
    /// others.
    pub(super) fn check_invitations(&self, id: &JobId, name: &[u8; 32]) -> Result<()> {
        let mut invitations: Vec<(PublicKey, Invitation)> = (self.invitations.lock().iter())
            .filter(|((other, _), _)| other == name)
            .map(|((_, player), invitation)| (*player, *invitation))
            .collect();
        invitations.sort_by_key(|(_, invitation)| invitation.first);
        for (player, invitation) in invitations.iter().take_while(|(_, other)| other.job != *id) {
            // If that job has since been opened here, this player knows its state without asking.
            let is_known = self.home.store.job(&invitation.job)?.is_some();
            let player = self.home.network().by_key(player).cloned();
            let Some(player) = player.filter(|_| !is_known) else { continue };
            let peer = self.home.dial(&player, &self.traffic)?;
            let request =
                StatusRequest { job_id: invitation.job.into(), ..StatusRequest::default() };
            match response_of(&peer, wait(PlayersClient::new(peer.channel()).get_status(request))) {
                Ok(response) if response.ending.is_none() => {
                    return Err(Error::invalid(format!(
                        "a different job of this name is open at {}, and you are in it",
                        player.name
                    ))
                    .with_remedy(REMEDY));
                }
                Err(error) if error.kind() == ErrorKind::Temporary => return Err(error),
                _ => {}
            }
        }
        Ok(())
    }
}

const REMEDY: &str = "Use the file that it was opened with, have it cancelled by a receiver or by this daemon's operator, or change your job's `name`";

/// The error for a member of the `live` job that brings another job of the same `name`.
pub(super) fn refusal(name: &str, live: &Definition, theirs: &Definition) -> Error {
    Error::invalid(format!(
        "a different job named `{name}` is open, and you are in it: {}",
        printable(&roster::difference(live, theirs))
    ))
    .with_remedy(REMEDY)
}

/// The error for such a member that only asks about the other job, so that just its id is known.
pub(super) fn short_refusal() -> Error {
    Error::invalid("a different job of this name is open, and you are in it").with_remedy(REMEDY)
}
