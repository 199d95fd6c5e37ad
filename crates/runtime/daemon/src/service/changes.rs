//! The changes that participants make to a job.

use std::sync::Arc;

use hushmath_member::hash::fingerprint;
use hushmath_member::instance::PartyRows;
use hushmath_member::life_cycle::Fact;
use hushmath_member::life_cycle::objects::INPUT;
use hushmath_member::threads::blocking;
use hushmath_member::transfer::{Incoming, RpcResult};
use hushmath_member::{Error, ErrorKind, Result};
use hushmath_net::{Member, PublicKey, Role};
use hushmath_proto::{AcceptedInput, JobStatus, UploadHeader};
use prost::Message;
use tokio::sync::OwnedSemaphorePermit;
use tonic::Response;

use super::status::status;
use crate::driver::join::{accept_list, check_placement};
use crate::driver::repair::{self, with_repair};
use crate::driver::{DRIVER, advance, datasets, end_if_unpaired, propagate_abort, restart_grace};
use crate::{Registry, Session};

/// Makes a participant's change, moves the job on, and tells where it then stands. All of it runs
/// to its end even if the caller hangs up.
pub(super) async fn apply_change(
    session: Arc<Session>,
    caller: PublicKey,
    change: impl FnOnce(&Session, &Member) -> Result<()> + Send + 'static,
) -> RpcResult<JobStatus> {
    let applied = blocking(move || {
        let member = session.caller(&caller, Role::Party)?;
        if let Err(error) = change(&session, member) {
            let error = propagate_abort(&session, error);
            if error.kind() == ErrorKind::Ended {
                advance(&session);
            }
            return Err(error);
        }
        // Whatever stalled the job may be repaired by now, and the caller should hear how a new try
        // goes.
        session.set_last_error(DRIVER, None);
        advance(&session);
        status(&session, member)
    });
    Ok(Response::new(applied.await?))
}

/// Records that a participant approves the job. A party's stored dataset becomes its input.
pub(super) fn join(session: &Session, member: &Member) -> Result<()> {
    if session.stored().ending()?.is_some() {
        return Ok(());
    }
    if session.stored().fact(Fact::Joined, &member.name)?.is_none() {
        with_repair(session, || session.coordinator()?.open(session))?;
    }
    session.change(|transition| {
        party(session, member)
            .map_or(Ok(()), |party| datasets::attach(session, transition, party))?;
        transition.record(Fact::Joined, &member.name, &[])?;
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

/// Checks and stores a party's upload. Each attempt has an object of its own, and recording its
/// fact is what accepts it. An accepted upload is replaced only if it is found damaged.
pub(super) fn submit(
    registry: &Registry,
    session: &Session,
    member: &Member,
    header: UploadHeader,
    records: Incoming,
) -> Result<()> {
    let party = party(session, member)?;
    let name = &member.name;
    let coordinator = session.coordinator()?;
    let declared = &session.job.plan().job().parties()[party];
    let already_accepted = || match session.stored().input(name)? {
        Some(input) if input.input_tag != header.input_tag => Err(Error::changed_input(declared)),
        recorded => Ok(recorded),
    };
    let _permit = upload_permit(session, member)?;
    let damaged = already_accepted()?;
    if let Some(input) = &damaged {
        if repair::check_input(session, party, input).is_ok() {
            return Ok(());
        }
        check_replacement(input, &header)?;
    }
    let allowed = session.job.plan().public_row_counts(party);
    if header.input_tag.len() != 32 || !allowed.contains(&header.rows) {
        return Err(Error::malformed(name, "a tag or a row count that the job does not allow"));
    }
    check_placement(session, party, &header.placement)?;
    if header.key_fingerprint != fingerprint(&input_key(session)?) {
        return Err(Error::invalid("the input is encrypted under another key than the job's")
            .with_remedy("submit it again"));
    }

    if declared.dataset().is_some() && damaged.is_none() {
        registry.check_stored(
            member,
            &session.roster.id,
            coordinator.cost().upload_bytes[party],
        )?;
    }

    let fresh = || format!("{name}-{}", hex::encode(rand::random::<[u8; 8]>()));
    let attempt = damaged.as_ref().map_or_else(fresh, |input| input.attempt.clone());
    let mut upload =
        session.home.store.create(&datasets::storage_id(session, party), INPUT, &attempt)?;
    let mut records = records.limit(coordinator.longest_record());
    let shape = PartyRows { party, rows: header.rows };
    for index in 0..coordinator.upload_records(shape) {
        let record = records.next_record()?;
        coordinator
            .check_record(session, shape, index, &record)
            .map_err(|error| Error::malformed(name, error))?;
        upload.append(&record)?;
    }
    records.finish()?;
    if let Some(input) = damaged {
        return repair::replace_input(session, party, &input, upload);
    }

    let input_tag = header.input_tag.clone();
    let key_fingerprint = header.key_fingerprint.clone();
    let input = AcceptedInput { input_tag, rows: header.rows, attempt, key_fingerprint };
    session.change(|transition| {
        if already_accepted()?.is_some() {
            return Ok(());
        }
        transition.commit(upload)?;
        match declared.dataset() {
            Some(dataset) => {
                datasets::create(session, party, dataset, input)?;
                datasets::attach(session, transition, party)?;
                // Another job's upload may have come first.
                already_accepted()?;
            }
            None => {
                transition.record(Fact::Input, name, &input.encode_to_vec())?;
                end_if_unpaired(session, transition)?;
            }
        }
        session.info(format_args!("accepted the input of {name}"));
        restart_grace(session, transition)
    })
}

fn upload_permit(session: &Session, member: &Member) -> Result<OwnedSemaphorePermit> {
    session.uploading.of(member.key).try_acquire_owned().map_err(|_| {
        Error::temporary(format!("`{}` has several uploads to this job in progress", member.name))
            .with_remedy("end them, and try again")
    })
}

/// Checks that an upload can stand for the damaged one that `input` describes.
fn check_replacement(input: &AcceptedInput, header: &UploadHeader) -> Result<()> {
    if header.key_fingerprint.is_empty() {
        return Err(Error::new(ErrorKind::NotReady, "the stored input is damaged")
            .with_remedy("send it again"));
    }
    if (header.rows, &header.key_fingerprint) != (input.rows, &input.key_fingerprint) {
        return Err(Error::invalid(
            "the stored input is damaged, and was under another key or had other rows than this \
             one",
        )
        .with_remedy("cancel the job, and delete the dataset if it is one"));
    }
    Ok(())
}

pub(super) fn cancel(session: &Session, member: &Member) -> Result<()> {
    session.stored().cancel(&member.name)?;
    session.abandon();
    Ok(())
}

/// The key that parties encrypt under. It is refused once the job has ended, since it may have to
/// be made.
pub(super) fn input_key(session: &Session) -> Result<Vec<u8>> {
    match session.is_live()? {
        true => with_repair(session, || session.coordinator()?.input_key(session)),
        false => Err(Error::just_finished()),
    }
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
