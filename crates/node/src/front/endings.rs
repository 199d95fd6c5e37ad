//! Ending a job, and deleting what it leaves. None of it needs the job's plan or a running daemon.

use std::time::Duration;

use hushmath_net::{Member, Role, Traffic};
use hushmath_proto::ending::Kind;
use hushmath_proto::key_holder_client::KeyHolderClient;
use hushmath_proto::{Definition, JobRef};
use hushmath_store::{JobId, ObjectName, Store};
use prost::Message;

use super::{CLOSED, MILESTONE, RELEASING, REPLY};
use crate::hash::hash;
use crate::retention::LONGEST_GRACE;
use crate::stored::{self, decode};
use crate::threads::blocking;
use crate::transfer::answer;
use crate::{Error, ErrorKind, Home, Result, now, roster};

/// A fact for each job whose key holder has yet to hear that it is over, owned by the job's id in
/// hex. It has the job's members, and is kept under an id of its own so that it outlasts a purge.
const UNTOLD: &str = "untold";
const TIME_TO_TELL: Duration = Duration::from_secs(5);

/// Ends a job for a participant, which may not keep the result from other receivers once one has it.
pub(super) fn cancel(store: &Store, job: &JobId, participant: &str) -> Result<()> {
    let ending = stored::ending(Kind::Cancelled, format!("`{participant}` cancelled the job"));
    let standing = store.end_job_unless(job, &ending, &[REPLY, RELEASING])?;
    standing.map(drop).ok_or_else(|| {
        Error::invalid(
            "the job has released its result, so it is too late for a participant to cancel it; if it is still open, \
             this daemon's operator can end it with `hushmath jobs cancel`",
        )
    })
}

/// Ends a job in whatever state, unless it has ended, and deletes its inputs and keys. Its key
/// holder is told by [`tell_key_holder`].
pub(crate) fn end(home: &Home, job: &JobId, kind: Kind, cause: &str) -> Result<()> {
    let store = &home.store;
    let ending = stored::ending(kind, with_caveat(store, job, cause)?);
    match store.end_job(job, &ending) {
        // The objects then go first, to make room for the database's journal.
        Err(hushmath_store::Error::DiskFull { .. }) => {
            delete_all_but_replies(store, job)?;
            store.end_job(job, &ending)?
        }
        ended => ended?,
    };
    delete_all_but_replies(store, job)?;
    let stored = store.job(job)?.and_then(|job| job.definition);
    let Some(definition) = stored.as_deref().map(decode::<Definition>).transpose()? else {
        return Ok(());
    };
    if has_key_holder(home, &definition)? && !is_closed(store, job)? {
        let members = Definition { members: definition.members, ..Definition::default() };
        store.put_once(&untold(), UNTOLD, &hex::encode(job), &members.encode_to_vec())?;
    }
    Ok(())
}

/// Adds to the cause of an ending that a result may have left elsewhere, if one may have.
pub(crate) fn with_caveat(store: &Store, job: &JobId, cause: &str) -> Result<String> {
    Ok(match store.fact(job, RELEASING, "")? {
        Some(_) => format!("{cause}; a receiver may have its result even so"),
        None => cause.to_owned(),
    })
}

/// A reply that was released can be fetched however the job ends, until it is purged.
pub(super) fn delete_all_but_replies(store: &Store, job: &JobId) -> Result<()> {
    let receivers = store.facts(job, REPLY)?;
    let replies: Vec<ObjectName> =
        receivers.iter().map(|(receiver, _)| ObjectName::new(job, REPLY, receiver)).collect();
    Ok(store.delete_other_objects(job, &replies)?)
}

/// Whether a job's inputs and keys are deleted, here and at the other daemons.
pub(crate) fn is_closed(store: &Store, job: &JobId) -> Result<bool> {
    Ok(store.fact(job, MILESTONE, CLOSED)?.is_some())
}

/// The jobs that [`tell_key_holder`] has work for.
pub(crate) fn untold_jobs(store: &Store) -> Result<Vec<JobId>> {
    let facts = store.facts(&untold(), UNTOLD)?;
    Ok(facts.iter().filter_map(|(id, _)| hex::decode(id).ok()?.try_into().ok()).collect())
}

/// Has the dealer or the enclave delete the keys of a job that [`end`] ended, if that is still to do.
pub(crate) async fn tell_key_holder(home: &Home, job: JobId) -> Result<()> {
    let store = home.store.clone();
    let pending = blocking(move || {
        Ok(store.fact(&untold(), UNTOLD, &hex::encode(job))?.zip(store.job(&job)?))
    });
    let Some((members, ended)) = pending.await? else { return Ok(()) };
    let members = roster::members(&decode(&members)?)?;
    let holder = members.iter().find(|member| holds_keys(member));
    // After the longest grace, it has deleted them unasked.
    if let Some((own, holder)) = home.among(&members).zip(holder)
        && now() < ended.expires_at.saturating_add(LONGEST_GRACE)
    {
        let peer = own.dial(holder, &Traffic::default())?;
        let mut calls = KeyHolderClient::new(peer.channel());
        let call = tokio::time::timeout(TIME_TO_TELL, calls.close(JobRef { job_id: job.into() }));
        let silent = |_| Error::temporary(format!("{} does not answer", holder.name));
        match answer(&peer, call.await.map_err(silent)?) {
            // It never had the job, or has deleted it by itself.
            Err(error) if matches!(error.kind(), ErrorKind::NotReady | ErrorKind::Ended) => {}
            closed => drop(closed?),
        }
    }
    let store = home.store.clone();
    blocking(move || {
        match store.put_once(&job, MILESTONE, CLOSED, &[]) {
            Ok(_) | Err(hushmath_store::Error::Purged(_)) => {}
            Err(error) => return Err(error.into()),
        }
        Ok(store.delete_fact(&untold(), UNTOLD, &hex::encode(job))?)
    })
    .await
}

/// Whether this is the server of a job whose keys another daemon stores.
fn has_key_holder(home: &Home, definition: &Definition) -> Result<bool> {
    let members = roster::members(definition)?;
    let server = members.iter().find(|member| member.role == Role::Server).cloned();
    Ok(home.among(server.as_slice()).is_some() && members.iter().any(holds_keys))
}

fn holds_keys(member: &Member) -> bool {
    matches!(member.role, Role::Dealer | Role::Enclave)
}

fn untold() -> JobId {
    hash("hushmath untold key holders 1", [])
}
