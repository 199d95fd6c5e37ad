//! Moves a job on as far as it can go, and cleans up after it.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use hushmath_proto::ending::Kind;
use hushmath_proto::{AcceptedInput, ReplyHeader};
use hushmath_store::Writer;
use prost::Message;

use super::endings::{delete_all_but_replies, is_closed};
use super::mend::{MOST_REMADE, discard_damaged};
use super::{CLOSED, INPUT, JOINED, MILESTONE, REPLY, SUBMITTED_ELSEWHERE, owners};
use crate::daemon::{Session, Transition};
use crate::error::quoted;
use crate::stored::decode;
use crate::{Error, Result, retention};

/// The driver's name among a job's troubles.
pub(crate) const DRIVER: &str = "";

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

/// Whether every party has submitted, here or to another front.
pub(crate) fn has_every_input(session: &Session) -> Result<bool> {
    let submitted = owners(session, INPUT)?.len() + owners(session, SUBMITTED_ELSEWHERE)?.len();
    Ok(submitted == session.job.plan().job().parties().len())
}

/// Keeps the job for a while after its last input, and after each participant that joins later.
pub(crate) fn note_step(session: &Session, transition: &Transition<'_>) -> Result<()> {
    if has_every_input(session)? && session.ending()?.is_none() {
        retention::note_step(transition, owners(session, JOINED)?.len())?;
    }
    Ok(())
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
pub(super) fn end_like(session: &Session, error: Error) -> Error {
    let Some(cause) = error.cause_of_ending() else { return error };
    let outcome = session.change(|transition| {
        Ok(match session.ending()? {
            Some(_) => error.clone(),
            None => Error::ended(transition.end(Kind::Aborted, quoted(cause))?.cause),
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
    let ran = run(session).await;
    let ran = session.off_thread(|session| ran.map_err(|error| end_like(session, error))).await;
    // An ending stops a computation, which is then no trouble.
    if close().await? { Ok(()) } else { ran }
}

/// Runs the protocol, and again whenever it fails on a damaged object that it can make anew.
async fn run(session: &Arc<Session>) -> Result<()> {
    for _ in 0..MOST_REMADE {
        let Err(error) = session.scheme()?.run(Arc::clone(session)).await else { return Ok(()) };
        session.off_thread(|session| discard_damaged(session, error)).await?;
    }
    session.scheme()?.run(Arc::clone(session)).await
}

/// Deletes the inputs and the daemons' keys of a job that has ended. Says whether it has.
fn close_if_ended(session: &Session) -> Result<bool> {
    let store = &session.home.store;
    let Some(job) = store.job(&session.roster.id)?.filter(|job| job.ending.is_some()) else {
        return Ok(false);
    };
    if job.definition.is_some() && !is_closed(store, &job.id)? {
        delete_all_but_replies(store, &job.id)?;
        session.scheme()?.close(session)?;
        store.put_once(&job.id, MILESTONE, CLOSED, &[])?;
        session.info("the job is over, and its inputs and keys are deleted");
    }
    Ok(true)
}
