//! The changes of a job's state that stages and participants' calls share.

use hushmath_member::audit::event;
use hushmath_member::error::peer_message;
use hushmath_member::life_cycle::{Fact, objects};
use hushmath_member::{Error, Result};
use hushmath_proto::ReplyHeader;
use hushmath_proto::ending::Kind;
use hushmath_proto::event::Kind as EventKind;
use hushmath_store::Writer;
use prost::Message;

use crate::{Session, Transition};

/// Makes a receiver's reply durable, with the records that `write` adds, and then releases it. The
/// last reply ends the job as done, before anybody who waits for it is woken.
pub fn deliver(
    session: &Session,
    receiver: &str,
    header: &ReplyHeader,
    is_last: bool,
    write: impl FnOnce(&mut Writer) -> Result<()>,
) -> Result<()> {
    session.object_made_once(objects::REPLY, receiver, |reply| {
        reply.append(&header.encode_to_vec())?;
        write(reply)
    })?;
    session.change(|transition| {
        if session.stored().fact(Fact::Reply, receiver)?.is_none() {
            let released = event(
                EventKind::Released,
                &session.member(receiver)?,
                session.home.clock.now(),
                None,
            );
            transition.log(&released, &[(Fact::Reply, receiver, Some(&[]))])?;
            session.info(format_args!("released the result to {receiver}"));
        }
        if is_last { transition.end(Kind::Done, "").map(drop) } else { Ok(()) }
    })
}

/// Starts the grace period afresh after the job's last input, and after each later join.
pub fn restart_grace(session: &Session, transition: &Transition<'_>) -> Result<()> {
    let stored = session.stored();
    if stored.has_final_inputs(session.job.plan().job())? && stored.ending()?.is_none() {
        let joined = stored.count(Fact::Joined)?;
        let now = session.home.clock.now();
        transition.record(Fact::GraceBegan, &joined.to_string(), &now.to_be_bytes())?;
    }
    Ok(())
}

/// Ends the job if the inputs so far cannot pair. The driver would too, but only after the party
/// whose input shows it had been told that all is well.
pub(crate) fn end_if_unpaired(session: &Session, transition: &Transition<'_>) -> Result<()> {
    let plan = session.job.plan();
    if plan.pairings().is_empty() {
        return Ok(());
    }
    match plan.check_row_counts(&session.stored().accepted_rows(plan.job())?) {
        Ok(()) => Ok(()),
        Err(unpaired) => transition.end(Kind::Unpaired, unpaired).map(drop),
    }
}

/// Ends the job here if `error` says that it has ended at a daemon that it cannot do without.
pub(crate) fn propagate_abort(session: &Session, error: Error) -> Error {
    let Some(cause) = error.cause_of_ending() else { return error };
    let outcome = session.change(|transition| {
        Ok(match session.stored().ending()? {
            Some(_) => error.clone(),
            None => Error::ended(transition.end(Kind::Aborted, peer_message(cause))?.cause),
        })
    });
    outcome.unwrap_or_else(|failure| failure)
}
