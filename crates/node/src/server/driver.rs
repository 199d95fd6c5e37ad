//! Moves a job on as far as it can go.

use std::collections::HashMap;
use std::sync::Arc;

use hushmath_proto::ending::Kind;
use hushmath_proto::{AcceptedInput, ReplyHeader};
use prost::Message;
use tokio::sync::Semaphore;

use super::{CLOSED, EVALUATED, INPUT, MILESTONE, RECEIVER, REPLY, Uploads, owners};
use crate::Result;
use crate::daemon::{Session, Transition};
use crate::stored::decode;
use crate::transfer::blocking;

/// Each computation uses every core, so more at once would only take more memory. A second one
/// keeps a short job from waiting for a long one.
static COMPUTATIONS: Semaphore = Semaphore::const_new(2);

/// Does in the background whatever the job's facts call for. A failure is kept as the job's
/// trouble, and housekeeping tries again.
pub(crate) fn advance(session: &Arc<Session>) {
    let session = Arc::clone(session);
    tokio::spawn(async move {
        let _turn = session.driver.lock().await;
        let trouble = drive(&session).await.err();
        let previous = std::mem::replace(&mut *session.trouble.lock(), trouble.clone());
        if let Some(error) = trouble.filter(|error| {
            previous.is_none_or(|previous| previous.to_string() != error.to_string())
        }) {
            tracing::warn!("job {}: {error}", session.label());
        }
        session.announce();
    });
}

async fn drive(session: &Arc<Session>) -> Result<()> {
    let step = |work: fn(&Session) -> Result<bool>| {
        let session = Arc::clone(session);
        blocking(move || work(&session))
    };
    let mut computed = Ok(true);
    if step(has_all_inputs).await? {
        let _permit = COMPUTATIONS.acquire().await;
        computed = step(compute).await;
    }
    // An ending stops a computation, which is then no trouble.
    if step(close_if_ended).await? { Ok(()) } else { computed.map(drop) }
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

fn has_all_inputs(session: &Session) -> Result<bool> {
    // Again, in case of a crash between accepting an input and looking at its rows.
    session.change(|transition| end_if_unpaired(session, transition))?;
    Ok(session.ending()?.is_none() && inputs(session)?.iter().all(Option::is_some))
}

/// Evaluates, and releases to the receivers that have joined. Says whether that was all of them.
fn compute(session: &Session) -> Result<bool> {
    let (scheme, inputs) =
        (session.scheme()?, inputs(session)?.into_iter().flatten().collect::<Vec<_>>());
    let rows: Vec<u64> = inputs.iter().map(|input| input.rows).collect();
    if session.fact(MILESTONE, EVALUATED)?.is_none() {
        scheme.evaluate(session, &rows, &Uploads::new(session, inputs))?;
        session.change(|transition| transition.record(MILESTONE, EVALUATED, &[]))?;
        tracing::info!("job {} computed", session.label());
    }
    for (receiver, key_fingerprint) in session.home.store.facts(&session.roster.id, RECEIVER)? {
        session.object_made_once(REPLY, &receiver, |reply| {
            reply.append(&ReplyHeader { key_fingerprint, rows: rows.clone() }.encode_to_vec())?;
            scheme.release(session, &receiver, &rows, reply)
        })?;
        session.change(|transition| {
            transition.record(REPLY, &receiver, &[])?;
            let everyone =
                owners(session, REPLY)?.len() == session.job.plan().job().receivers().len();
            if everyone { transition.end(Kind::Done, "").map(drop) } else { Ok(()) }
        })?;
    }
    Ok(session.ending()?.is_some())
}

/// Deletes the inputs and the daemons' keys of a job that has ended. Says whether it has.
fn close_if_ended(session: &Session) -> Result<bool> {
    let Some(ending) = session.ending()? else { return Ok(false) };
    if session.fact(MILESTONE, CLOSED)?.is_none() && session.expires_at > crate::now() {
        session.delete_objects(if ending.kind() == Kind::Done {
            &[INPUT]
        } else {
            &[INPUT, REPLY]
        })?;
        session.scheme()?.close(session)?;
        session.home.store.put_once(&session.roster.id, MILESTONE, CLOSED, &[])?;
        tracing::info!("job {} is over, and its inputs and keys are deleted", session.label());
    }
    Ok(true)
}

/// By party.
fn inputs(session: &Session) -> Result<Vec<Option<AcceptedInput>>> {
    let stored: HashMap<String, Vec<u8>> =
        session.home.store.facts(&session.roster.id, INPUT)?.into_iter().collect();
    let parties = session.job.plan().job().parties();
    parties
        .iter()
        .map(|party| stored.get(party.name()).map(|input| decode(input)).transpose())
        .collect()
}
