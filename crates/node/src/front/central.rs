//! How a job runs where one server holds every input.

mod turn;

use std::sync::Arc;

use hushmath_proto::ReplyHeader;
use hushmath_store::Writer;

pub(crate) use self::turn::Turn;
use super::driver::{deliver, end_if_unpaired, inputs};
use super::{EVALUATED, INPUT, MILESTONE, RECEIVER, REPLY, Uploads, owners};
use crate::Result;
use crate::daemon::{Session, memory_limit};
use crate::scheme::{Awaits, Running, Scheme};

/// A milestone: the uploads are deleted, and only the releases are left to do.
const PREPARED: &str = "prepared";

/// The steps of such a server, in their order. Each may be repeated after a crash.
pub(crate) trait Central: Scheme {
    /// What the steps before the release take on so many threads, in bytes, if that depends on them.
    fn memory(&self, _threads: usize) -> Option<u64> {
        None
    }
    /// Runs the joint step, and makes its result durable.
    fn evaluate(
        &self,
        session: &Session,
        row_counts: &[u64],
        uploads: &Uploads<'_>,
        turn: &Turn,
    ) -> Result<()>;
    /// The uploads are about to be deleted: keeps what a release needs of them, and deletes what
    /// else was made from them.
    fn retire_uploads(&self, _: &Session, _: &Uploads<'_>) -> Result<()> {
        Ok(())
    }
    /// Does the work on the result that all receivers share, and makes it durable.
    fn prepare(&self, _: &Session, _row_counts: &[u64], _: &Turn) -> Result<()> {
        Ok(())
    }
    /// Writes one receiver's reply. It has no [`Turn`], so it may wait, and must take little memory.
    fn release(
        &self,
        session: &Session,
        receiver: &str,
        row_counts: &[u64],
        reply: &mut Writer,
    ) -> Result<()>;
}

/// Once all inputs are there, evaluates, and releases to the receivers that have joined.
pub(crate) fn run_central<S: Central>(session: Arc<Session>) -> Running {
    Box::pin(async move {
        if !session.off_thread(has_all_inputs).await? {
            return Ok(());
        }
        if session.off_thread(|session| session.fact(MILESTONE, PREPARED)).await?.is_none() {
            let turn = Turn::take().await;
            session
                .off_thread(move |session| compute(session, session.scheme_as::<S>()?, &turn))
                .await?;
        }
        session.off_thread(|session| release(session, session.scheme_as::<S>()?)).await
    })
}

fn has_all_inputs(session: &Session) -> Result<bool> {
    // Again, in case of a crash between accepting an input and looking at its rows.
    session.change(|transition| end_if_unpaired(session, transition))?;
    let is_keyed =
        session.scheme()?.awaits() == Awaits::Inputs || !owners(session, RECEIVER)?.is_empty();
    Ok(is_keyed && session.ending()?.is_none() && inputs(session)?.iter().all(Option::is_some))
}

fn compute(session: &Session, scheme: &impl Central, turn: &Turn) -> Result<()> {
    let (rows, uploads) = (row_counts(session)?, Uploads::of(session)?);
    let reach =
        |milestone| session.change(|transition| transition.record(MILESTONE, milestone, &[]));
    let steps = || {
        if session.fact(MILESTONE, EVALUATED)?.is_none() {
            scheme.evaluate(session, &rows, &uploads, turn)?;
            reach(EVALUATED)?;
            session.info("computed");
        }
        scheme.retire_uploads(session, &uploads)?;
        session.delete_objects(&[INPUT])?;
        scheme.prepare(session, &rows, turn)?;
        reach(PREPARED).map(drop)
    };
    turn::within_memory(memory_limit(), |threads| scheme.memory(threads).unwrap_or(0), steps)
}

fn release(session: &Session, scheme: &impl Central) -> Result<()> {
    let rows = row_counts(session)?;
    for (receiver, key_fingerprint) in session.home.store.facts(&session.roster.id, RECEIVER)? {
        deliver(
            session,
            (&receiver, ReplyHeader { key_fingerprint, rows: rows.clone() }),
            |reply| scheme.release(session, &receiver, &rows, reply),
            || Ok(owners(session, REPLY)?.len() == session.job.plan().job().receivers().len()),
        )?;
    }
    Ok(())
}

fn row_counts(session: &Session) -> Result<Vec<u64>> {
    Ok(inputs(session)?.iter().flatten().map(|input| input.rows).collect())
}
