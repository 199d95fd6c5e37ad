//! Moves a job on as far as it can go, and cleans up after it.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use hushmath_proto::ending::Kind;
use hushmath_proto::{AcceptedInput, ReplyHeader};
use hushmath_store::{JobId, Store, Writer};
use prost::Message;

use super::{CLOSED, INPUT, MILESTONE, RELEASING, REPLY, owners};
use crate::daemon::{Session, Transition};
use crate::error::quoted;
use crate::stored::{self, decode};
use crate::{Error, Result};

/// The driver's name among a job's troubles.
pub(super) const DRIVER: &str = "";

/// Does in the background whatever the job's facts call for. A failure is kept as the job's
/// trouble, and housekeeping tries again.
pub(crate) fn advance(session: &Arc<Session>) {
    if session.queued.swap(true, Ordering::SeqCst) {
        return;
    }
    let session = Arc::clone(session);
    tokio::spawn(async move {
        let _turn = session.driver.lock().await;
        session.queued.store(false, Ordering::SeqCst);
        session.note_trouble(DRIVER, drive(&session).await.as_ref().err());
    });
}

/// Makes a receiver's reply durable, with the records that `write` adds, and then releases it.
/// `is_last` says whether the job is thereby done.
pub(crate) fn deliver(
    session: &Session,
    (receiver, header): (&str, ReplyHeader),
    write: impl FnOnce(&mut Writer) -> Result<()>,
    is_last: impl FnOnce() -> Result<bool>,
) -> Result<()> {
    session.object_made_once(REPLY, receiver, |reply| {
        reply.append(&header.encode_to_vec())?;
        write(reply)
    })?;
    session.change(|transition| {
        transition.record(REPLY, receiver, &[])?;
        if is_last()? { transition.end(Kind::Done, "").map(drop) } else { Ok(()) }
    })
}

/// Ends the job if the inputs so far cannot pair.
pub(super) fn end_if_unpaired(session: &Session, transition: &Transition<'_>) -> Result<()> {
    let row_counts: Vec<Option<u64>> =
        inputs(session)?.into_iter().map(|input| input.map(|input| input.rows)).collect();
    match session.job.plan().check_row_counts(&row_counts) {
        Ok(()) => Ok(()),
        Err(unpaired) => transition.end(Kind::Unpaired, unpaired).map(drop),
    }
}

/// Ends the job here if `error` says that it has ended at a daemon that it cannot do without.
/// An ending deletes the replies that receivers may yet fetch, so a job that has one only stalls.
pub(super) fn end_like(session: &Session, error: Error) -> Error {
    let Some(cause) = error.cause_of_ending() else { return error };
    let outcome = session.change(|transition| {
        Ok(if session.ending()?.is_some() {
            error.clone()
        } else if owners(session, REPLY)?.is_empty() {
            Error::ended(transition.end(Kind::Aborted, quoted(cause))?.cause)
        } else {
            Error::temporary(cause)
        })
    });
    outcome.unwrap_or_else(|failure| failure)
}

/// By party.
pub(super) fn inputs(session: &Session) -> Result<Vec<Option<AcceptedInput>>> {
    let stored: HashMap<String, Vec<u8>> =
        session.home.store.facts(&session.roster.id, INPUT)?.into_iter().collect();
    let parties = session.job.plan().job().parties();
    parties
        .iter()
        .map(|party| stored.get(party.name()).map(|input| decode(input)).transpose())
        .collect()
}

async fn drive(session: &Arc<Session>) -> Result<()> {
    let close = || session.off_thread(close_if_ended);
    if close().await? {
        return Ok(());
    }
    let ran = session.scheme()?.run(Arc::clone(session)).await;
    let ran = session.off_thread(|session| ran.map_err(|error| end_like(session, error))).await;
    // An ending stops a computation, which is then no trouble.
    if close().await? { Ok(()) } else { ran }
}

/// Whether a job's inputs and keys are deleted, here and at the other daemons.
pub(crate) fn is_closed(store: &Store, job: &JobId) -> Result<bool> {
    Ok(store.fact(job, MILESTONE, CLOSED)?.is_some())
}

/// Ends a job that has released nothing. `who` completes "... cancelled the job".
pub(crate) fn cancel(store: &Store, job: &JobId, who: &str) -> Result<()> {
    let ending = stored::ending(Kind::Cancelled, format!("{who} cancelled the job"));
    let standing = store.end_job_unless(job, &ending, &[REPLY, RELEASING])?;
    standing.map(drop).ok_or_else(|| {
        Error::invalid("the job has released its result, so it is too late to cancel it")
    })
}

/// Deletes the inputs and the daemons' keys of a job that has ended. Says whether it has.
fn close_if_ended(session: &Session) -> Result<bool> {
    let Some(ending) = session.ending()? else { return Ok(false) };
    if !is_closed(&session.home.store, &session.roster.id)? && session.expires_at > crate::now() {
        session.delete_objects(if ending.kind() == Kind::Done {
            &[INPUT]
        } else {
            &[INPUT, REPLY]
        })?;
        session.scheme()?.close(session)?;
        session.home.store.put_once(&session.roster.id, MILESTONE, CLOSED, &[])?;
        session.info("the job is over, and its inputs and keys are deleted");
    }
    Ok(true)
}
