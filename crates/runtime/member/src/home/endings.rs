//! Ending a job, and deleting what it leaves. None of it needs the job's plan or a running daemon.

use std::time::Duration;

use hushmath_job::Job;
use hushmath_net::{Member, Peer, Role, Traffic};
use hushmath_proto::ending::Kind;
use hushmath_proto::key_holder_client::KeyHolderClient;
use hushmath_proto::proxy_client::ProxyClient;
use hushmath_proto::{Definition, JobRef};
use hushmath_store::JobId;
use prost::Message;

use super::Home;
use crate::hash::hash;
use crate::life_cycle::{MAX_GRACE_SECONDS, Milestone};
use crate::stored::{self, decode};
use crate::threads::blocking;
use crate::transfer::response_of;
use crate::{Error, ErrorKind, Result, roster};

/// The kind of fact that notes a job whose key holder has yet to hear that it is over. Its owner is
/// the job's id in hex, and it holds the job's members. It is kept under an id of its own, so that
/// it outlasts a purge.
const PENDING_CLOSE: &str = "untold";
const CLOSE_TIMEOUT: Duration = Duration::from_secs(5);

#[doc(hidden)]
impl Home {
    /// Ends a job in whatever state, unless it has ended, and deletes its inputs and keys. Its key
    /// holder hears of that through [`Home::send_pending_close`].
    pub fn end_job(&self, id: &JobId, kind: Kind, cause: &str) -> Result<()> {
        let store = &self.store;
        let job = self.stored(id);
        let ending = stored::ending(kind, job.with_caveat(cause)?, self.clock.now());
        match store.end_job(id, &ending) {
            // The objects then go first, to make room for the database's journal.
            Err(hushmath_store::Error::DiskFull { .. }) => {
                job.delete_all_but_replies()?;
                store.end_job(id, &ending)?
            }
            ended => ended?,
        };
        job.delete_all_but_replies()?;
        let stored = store.job(id)?.and_then(|job| job.definition);
        let Some(definition) = stored.as_deref().map(decode::<Definition>).transpose()? else {
            return Ok(());
        };
        if self.has_key_holder(&definition)? && !job.has_reached(Milestone::Closed)? {
            let members = Definition { members: definition.members, ..Definition::default() };
            store.put_once(
                &pending(),
                PENDING_CLOSE,
                &hex::encode(id),
                &members.encode_to_vec(),
            )?;
        }
        Ok(())
    }

    /// The jobs that [`Home::send_pending_close`] has work for.
    pub fn pending_closes(&self) -> Result<Vec<JobId>> {
        let facts = self.store.facts(&pending(), PENDING_CLOSE)?;
        Ok(facts.iter().filter_map(|(id, _)| hex::decode(id).ok()?.try_into().ok()).collect())
    }

    /// Has the other daemons delete the keys of a job that [`Home::end_job`] ended, if that is still
    /// to do.
    pub async fn send_pending_close(&self, id: JobId) -> Result<()> {
        let store = self.store.clone();
        let noted = blocking(move || {
            Ok(store.fact(&pending(), PENDING_CLOSE, &hex::encode(id))?.zip(store.job(&id)?))
        });
        let Some((members, ended)) = noted.await? else { return Ok(()) };
        let members = roster::members(&decode(&members)?)?;
        // After the longest grace period, the others have deleted the keys by themselves.
        if let Some(own) = self.among(&members)
            && self.clock.now() < ended.expires_at.saturating_add(MAX_GRACE_SECONDS)
        {
            let mut outcome = Ok(());
            for holder in members.iter().filter(|member| holds_keys(member, || true)) {
                let peer = own.dial(holder, &Traffic::default())?;
                let call = tokio::time::timeout(CLOSE_TIMEOUT, close_at(&peer, holder.role, id));
                let silent = |_| Err(Error::temporary(format!("{} does not answer", holder.name)));
                outcome = outcome.and(call.await.unwrap_or_else(silent));
            }
            outcome?;
        }
        let home = self.clone();
        blocking(move || {
            home.stored(&id).mark_closed()?;
            Ok(home.store.delete_fact(&pending(), PENDING_CLOSE, &hex::encode(id))?)
        })
        .await
    }

    /// Whether this is the server of a job whose keys another daemon stores.
    fn has_key_holder(&self, definition: &Definition) -> Result<bool> {
        let members = roster::members(definition)?;
        let server = members.iter().find(|member| member.role == Role::Server).cloned();
        let is_holder = |member: &Member| holds_keys(member, || has_join(definition));
        Ok(self.among(server.as_slice()).is_some() && members.iter().any(is_holder))
    }
}

/// Has a dealer, an enclave's host or a proxy delete a job's keys for good.
pub async fn close_at(holder: &Peer, role: Role, job: JobId) -> Result<()> {
    let job = JobRef { job_id: job.into(), statement: None };
    let response = match role {
        Role::Proxy => ProxyClient::new(holder.channel()).close(job).await,
        _ => KeyHolderClient::new(holder.channel()).close(job).await,
    };
    match response_of(holder, response) {
        // It never had the job, or has deleted it by itself.
        Err(error) if matches!(error.kind(), ErrorKind::NotReady | ErrorKind::Ended) => Ok(()),
        closed => closed.map(drop),
    }
}

/// Whether a stored job has `align = "join"`.
fn has_join(definition: &Definition) -> bool {
    Job::from_canonical(&definition.job).is_ok_and(|job| job.aligns_by_join())
}

/// A proxy holds keys only as a helper of a join.
fn holds_keys(member: &Member, has_join: impl Fn() -> bool) -> bool {
    matches!(member.role, Role::Dealer | Role::Enclave) || member.role == Role::Proxy && has_join()
}

/// The id that the facts of [`PENDING_CLOSE`] are kept under.
fn pending() -> JobId {
    hash("hushmath untold key holders 1", [])
}
