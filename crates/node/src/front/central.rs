//! How a job runs where one server holds every input.

use std::sync::Arc;

use hushmath_proto::ReplyHeader;
use hushmath_store::Writer;
use tokio::sync::Semaphore;

use super::driver::{deliver, end_if_unpaired, inputs};
use super::{EVALUATED, MILESTONE, RECEIVER, REPLY, Uploads, owners};
use crate::Result;
use crate::daemon::Session;
use crate::scheme::{Awaits, Running, Scheme};
use crate::threads::blocking;

/// Each computation uses every core, so more at once would only take more memory. A second one
/// keeps a short job from waiting for a long one.
static COMPUTATIONS: Semaphore = Semaphore::const_new(2);

/// The steps of such a server. Each may be repeated after a crash.
pub(crate) trait Central: Scheme {
    /// Runs the joint step, and makes its result durable.
    fn evaluate(&self, session: &Session, row_counts: &[u64], uploads: &Uploads<'_>) -> Result<()>;
    /// Writes one receiver's reply.
    fn release(
        &self,
        session: &Session,
        receiver: &str,
        row_counts: &[u64],
        uploads: &Uploads<'_>,
        reply: &mut Writer,
    ) -> Result<()>;
}

/// Once all inputs are there, evaluates, and releases to the receivers that have joined.
pub(crate) fn run_central<S: Central>(session: Arc<Session>) -> Running {
    Box::pin(async move {
        if session.off_thread(has_all_inputs).await? {
            let _permit = COMPUTATIONS.acquire().await;
            blocking(move || compute(&session, session.scheme_as::<S>()?)).await?;
        }
        Ok(())
    })
}

fn has_all_inputs(session: &Session) -> Result<bool> {
    // Again, in case of a crash between accepting an input and looking at its rows.
    session.change(|transition| end_if_unpaired(session, transition))?;
    let is_keyed =
        session.scheme()?.awaits() == Awaits::Inputs || !owners(session, RECEIVER)?.is_empty();
    Ok(is_keyed && session.ending()?.is_none() && inputs(session)?.iter().all(Option::is_some))
}

fn compute(session: &Session, scheme: &impl Central) -> Result<()> {
    let inputs = inputs(session)?;
    let rows: Vec<u64> = inputs.iter().flatten().map(|input| input.rows).collect();
    let uploads = Uploads::new(session, inputs);
    if session.fact(MILESTONE, EVALUATED)?.is_none() {
        scheme.evaluate(session, &rows, &uploads)?;
        session.change(|transition| transition.record(MILESTONE, EVALUATED, &[]))?;
        session.info("computed");
    }
    for (receiver, key_fingerprint) in session.home.store.facts(&session.roster.id, RECEIVER)? {
        deliver(
            session,
            (&receiver, ReplyHeader { key_fingerprint, rows: rows.clone() }),
            |reply| scheme.release(session, &receiver, &rows, &uploads, reply),
            || Ok(owners(session, REPLY)?.len() == session.job.plan().job().receivers().len()),
        )?;
    }
    Ok(())
}
