//! The changes that participants make to a job.

use std::sync::Arc;

use hushmath_member::hash::fingerprint;
use hushmath_member::life_cycle::Fact;
use hushmath_member::roster::is_invited;
use hushmath_member::threads::blocking;
use hushmath_member::transfer::{Incoming, RpcResult};
use hushmath_member::{Error, ErrorKind, Result};
use hushmath_net::{Member, PublicKey, Role};
use hushmath_proto::event::Kind;
use hushmath_proto::{JobStatus, Statement};
use prost::Message;
use tokio::sync::OwnedSemaphorePermit;
use tonic::Response;

use super::inputs::withdraw;
use super::status::status;
use crate::Session;
use crate::driver::join::accept_list;
use crate::driver::repair::{self, with_repair};
use crate::driver::{advance, advance_afresh, datasets, propagate_abort, restart_grace};

/// Makes a participant's change, moves the job on, and tells where it then stands. All of it runs
/// to its end even if the caller hangs up.
pub(super) async fn apply_change(
    session: Arc<Session>,
    caller: PublicKey,
    change: impl FnOnce(&Session, &Member) -> Result<()> + Send + 'static,
) -> RpcResult<JobStatus> {
    let applied = blocking(move || {
        let member = &session.caller(&caller, Role::Party)?;
        if let Err(error) = change(&session, member) {
            let error = propagate_abort(&session, error);
            if error.kind() == ErrorKind::Ended {
                advance(&session);
            }
            return Err(error);
        }
        advance_afresh(&session);
        status(&session, member)
    });
    Ok(Response::new(applied.await?))
}

/// Records that a participant approves the job. A party's stored dataset becomes its input, and the
/// key of a survey's party is pinned.
pub(super) fn join(session: &Session, member: &Member, statement: Option<Statement>) -> Result<()> {
    let (stored, name) = (session.stored(), &member.name);
    // A party that comes too late for a survey has no part in it, unless it receives the result.
    if stored.ending()?.is_some() || stored.is_closed()? && receiver(session, member).is_err() {
        return Ok(());
    }
    let approval = session.event(Kind::Approved, member, statement)?;
    if stored.fact(Fact::Joined, name)?.is_none() {
        with_repair(session, || session.coordinator()?.open(session))?;
        if is_invited(session.job.plan().job(), member) {
            session.coordinator()?.enrol(session, &approval)?;
        }
    }
    session.change(|transition| {
        party(session, member)
            .map_or(Ok(()), |party| datasets::attach(session, transition, party))?;
        if session.is_live()? && stored.approval(name)?.is_none() {
            transition.log(&approval, &[(Fact::Joined, name, Some(&approval.encode_to_vec()))])?;
            session.info(format_args!("{name} joined"));
        }
        restart_grace(session, transition)
    })
}

/// Accepts a receiver's key. Sending the same key again repairs a damaged copy.
pub(super) fn publish_key(session: &Session, member: &Member, records: Incoming) -> Result<()> {
    let receiver = receiver(session, member)?;
    let coordinator = session.coordinator()?;
    let key = records.limit(coordinator.longest_record()).only()?;
    let accept = || {
        repair::discard_damaged_key(session, receiver)?;
        with_repair(session, || coordinator.accept_key(session, receiver, &key))
    };
    let recorded = match session.stored().fact(Fact::ReceiverKey, receiver)? {
        Some(recorded) => {
            let is_needed = session.stored().ending()?.is_none()
                && session.stored().fact(Fact::Reply, receiver)?.is_none();
            if is_needed && recorded == fingerprint(&key) {
                accept()?;
            }
            recorded
        }
        None => {
            session.is_live()?;
            accept()?;
            session.change(|transition| {
                transition.record(Fact::ReceiverKey, receiver, &fingerprint(&key))
            })?
        }
    };
    if recorded == fingerprint(&key) { Ok(()) } else { Err(Error::changed_key(receiver)) }
}

/// Checks and stores a joined party's list of so many blinded row keys.
pub(super) fn send_key_list(
    session: &Session,
    member: &Member,
    keys: u64,
    records: Incoming,
) -> Result<()> {
    let party = party(session, member)?;
    let _permit = upload_permit(session, member)?;
    accept_list(session, party, keys, records)
}

pub(super) fn upload_permit(session: &Session, member: &Member) -> Result<OwnedSemaphorePermit> {
    session.uploading.of(member.key).try_acquire_owned().map_err(|_| {
        Error::temporary(format!("`{}` has several uploads to this job in progress", member.name))
            .with_remedy("end them, and try again")
    })
}

/// Ends the job, or withdraws the input of a survey's party.
pub(super) fn cancel(
    session: &Session,
    member: &Member,
    statement: Option<Statement>,
) -> Result<()> {
    if is_invited(session.job.plan().job(), member) {
        return withdraw(session, member, statement);
    }
    let was_live = session.stored().ending()?.is_none();
    session.stored().cancel(session.event(Kind::Cancelled, member, statement)?)?;
    session.abandon();
    if was_live {
        session.info(format_args!("{} cancelled the job", member.name));
    }
    Ok(())
}

/// Makes the inputs that a survey has its final ones, if they are a quorum.
pub(super) fn close(
    session: &Session,
    member: &Member,
    statement: Option<Statement>,
) -> Result<()> {
    let (job, stored) = (session.job.plan().job(), session.stored());
    let quorum = job.min_parties().ok_or_else(Error::no_survey)?;
    receiver(session, member).map_err(|_| Error::not_a_closer(&member.name, job.receivers()))?;
    check_joined(session, member)?;
    let closing = session.event(Kind::Closed, member, statement)?;
    session.change(|transition| {
        if !session.is_live()? || stored.has_final_inputs(job)? {
            return Ok(());
        }
        let count = stored.count(Fact::Input)?;
        if count < quorum {
            let cause = format!("not ready: the survey has {count} of the {quorum} inputs that its `min_parties` asks for");
            return Err(Error::new(ErrorKind::NotReady, cause).with_remedy("close it when more parties have submitted"));
        }
        transition.log(&closing, &[(Fact::InputsClosed, "", Some(&[]))])?;
        session.info(format_args!("{} closed the survey with {count} of {} parties", member.name, job.parties().len()));
        restart_grace(session, transition)
    })
}

/// Refuses a survey's party whose key is not pinned yet, or is not the one that it calls with.
pub(super) fn check_joined(session: &Session, member: &Member) -> Result<()> {
    match session.member(&member.name)?.key == member.key {
        true => Ok(()),
        false => Err(Error::changed_key(&member.name)),
    }
}

/// The key that parties encrypt under. It is refused once the job has ended, since it may have to
/// be made.
pub(super) fn input_key(session: &Session) -> Result<Vec<u8>> {
    session.check_live()?;
    with_repair(session, || session.coordinator()?.input_key(session))
}

/// A member's index among the job's parties.
pub(super) fn party(session: &Session, member: &Member) -> Result<usize> {
    session.job.plan().job().party(&member.name).ok_or_else(|| Error::not_a_party(&member.name))
}

/// A member's name, if it is a receiver of the job.
pub(super) fn receiver<'a>(session: &Session, member: &'a Member) -> Result<&'a str> {
    let receivers = session.job.plan().job().receivers();
    if receivers.contains(&member.name) {
        Ok(&member.name)
    } else {
        Err(Error::not_a_receiver(&member.name, receivers))
    }
}
