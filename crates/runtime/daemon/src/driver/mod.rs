//! Takes a job through its life cycle at its coordinator: reads the facts, does the step that they
//! call for, and goes round again.

pub(crate) mod datasets;
pub(crate) mod join;
mod permit;
pub(crate) mod repair;
mod roles;
mod single_server;
#[cfg(test)]
mod tests;
mod transitions;
mod uploads;

use std::sync::Arc;
use std::sync::atomic::Ordering;

use hushmath_member::life_cycle::{JobFacts, Stage, Step, objects};
use hushmath_member::{Error, Result};
use hushmath_proto::ending::Kind;

pub use self::permit::ComputePermit;
pub use self::repair::{check_input, with_repair_advice};
pub use self::roles::{Coordinator, FirstHelper, Interaction, Player, SingleServer};
pub use self::transitions::{deliver, restart_grace};
pub(crate) use self::transitions::{end_if_unpaired, propagate_abort};
pub use self::uploads::Uploads;
use crate::Session;

/// The key under which a session keeps the driver's last error. No peer has this name.
pub const DRIVER: &str = "";
/// How often one run retries a step, so that a disk that damages all it writes cannot make it loop.
const MAX_REPAIRS: usize = 8;

/// Does in the background whatever the job's facts call for. A failure is kept as the session's
/// last error, and housekeeping tries again.
pub(crate) fn advance(session: &Arc<Session>) {
    if session.queued.swap(true, Ordering::SeqCst) {
        return;
    }
    let session = Arc::clone(session);
    tokio::spawn(async move {
        let _guard = session.driver.lock().await;
        session.queued.store(false, Ordering::SeqCst);
        let changes_before = *session.applied_changes.lock();
        let outcome = drive(&session).await;
        // A change since then may have mended what failed, and has queued a run that will tell. A
        // player's run lasts for its whole job, so its failure counts in any case.
        let changes = session.applied_changes.lock();
        if *changes == changes_before || session.role::<dyn Player>().is_ok() {
            session.set_last_error(DRIVER, outcome.as_ref().err());
        }
    });
}

/// Like [`advance`], after a participant's change. Whatever stalled the job may be mended by now, so
/// the participant hears only how a new run goes.
pub(crate) fn advance_afresh(session: &Arc<Session>) {
    let mut changes = session.applied_changes.lock();
    *changes += 1;
    session.set_last_error(DRIVER, None);
    advance(session);
}

/// Runs steps until the job waits or is closed. It cannot spin: a step that succeeds records a
/// fact, or ends the job, and only [`MAX_REPAIRS`] failures are retried.
async fn drive(session: &Arc<Session>) -> Result<()> {
    let life_cycle = session.instance()?.life_cycle();
    let mut failures = 0;
    let mut is_migrated = false;
    let mut permit = None;
    loop {
        let facts = session.off_thread(read_facts).await?;
        let migrated = match is_migrated || facts.has_ended {
            true => Ok(()),
            false => session.off_thread(|session| session.coordinator()?.migrate(session)).await,
        };
        is_migrated = migrated.is_ok();
        // A migration changes objects and no facts, so those that were just read still hold.
        let outcome = match migrated.map(|()| life_cycle.next_step(session.job.plan(), &facts)) {
            Err(error) => Err(error),
            Ok(Step::Wait | Step::Rest) => return Ok(()),
            Ok(Step::Close) => {
                drop(permit);
                return session.off_thread(close).await;
            }
            Ok(Step::Run(stage)) => {
                run(session, stage, facts, permit.take()).await.map(|kept| permit = kept)
            }
            Ok(Step::EndUnpaired(unpaired)) => {
                end(session, Kind::Unpaired, unpaired.to_string()).await
            }
            Ok(Step::Finish) => end(session, Kind::Done, String::new()).await,
        };
        if let Err(error) = outcome {
            failures += 1;
            session.off_thread(move |session| recover(session, error, failures)).await?;
        }
    }
}

/// Positions or a reply that cannot be opened count as not made, so that they are made again while
/// the job is live.
fn read_facts(session: &Session) -> Result<JobFacts> {
    let mut facts = session.stored().read(session.job.plan())?;
    facts.attendance.answered.retain(|receiver| session.object(objects::REPLY, receiver).is_ok());
    facts.placed.retain(|party| !join::has_lost_positions(session, party));
    Ok(facts)
}

/// Runs one stage. [`Stage::Evaluate`] hands its permit on to the next, since a job that is half
/// computed would otherwise queue again behind every job that has yet to begin.
async fn run(
    session: &Arc<Session>,
    stage: Stage,
    facts: JobFacts,
    permit: Option<ComputePermit>,
) -> Result<Option<ComputePermit>> {
    match stage {
        Stage::Join => {
            drop(permit);
            join::place_next(session, facts).await?;
        }
        Stage::Evaluate => return single_server::evaluate(session, facts, permit).await.map(Some),
        Stage::Prepare => single_server::prepare(session, facts, permit).await?,
        Stage::Release => {
            drop(permit);
            single_server::release(session, facts).await?;
        }
        Stage::Interact => {
            drop(permit);
            session.role::<dyn Player>()?.interact(Arc::clone(session)).await?;
        }
    }
    Ok(None)
}

async fn end(session: &Arc<Session>, kind: Kind, cause: String) -> Result<()> {
    let end = move |session: &Session| session.change(|transition| transition.end(kind, cause));
    session.off_thread(end).await.map(drop)
}

/// Handles the failure of a step. It succeeds if the driver can go on, because it has discarded a
/// damaged object that the step can make again, or because the job has ended.
fn recover(session: &Session, error: Error, failures: usize) -> Result<()> {
    let repaired =
        if failures <= MAX_REPAIRS { repair::discard_damaged(session, error) } else { Err(error) };
    repaired.or_else(|error| {
        let error = propagate_abort(session, error);
        session.stored().ending()?.map(drop).ok_or(error)
    })
}

/// Deletes the inputs and keys of a job that has ended, here and at the other daemons.
fn close(session: &Session) -> Result<()> {
    session.stored().delete_all_but_replies()?;
    session.coordinator()?.close(session)?;
    session.stored().mark_closed()?;
    let cause = session.stored().ending()?.map(|ending| ending.cause).unwrap_or_default();
    let colon = if cause.is_empty() { "" } else { ": " };
    session
        .info(format_args!("the job is over, and its inputs and keys are deleted{colon}{cause}"));
    Ok(())
}
