//! The changes that participants make to a job.

use std::sync::Arc;

use hushmath_net::{Member, PublicKey, Role};
use hushmath_proto::{AcceptedInput, JobStatus, UploadHeader};
use prost::Message;
use tonic::Response;

use super::driver::{DRIVER, end_if_unpaired, end_like, note_step};
use super::mend::{self, remaking};
use super::{INPUT, JOINED, RECEIVER, REPLY, accepted, advance, datasets, endings, status};
use crate::daemon::{Registry, Session};
use crate::hash::fingerprint;
use crate::threads::blocking;
use crate::transfer::{Answer, Incoming};
use crate::{Error, ErrorKind, Result};

/// Makes a participant's change, moves the job on, and tells where it then stands. All of it runs
/// to its end even if the caller hangs up.
pub(super) async fn act(
    session: Arc<Session>,
    caller: PublicKey,
    change: impl FnOnce(&Session, &Member) -> Result<()> + Send + 'static,
) -> Answer<JobStatus> {
    let acted = blocking(move || {
        let member = session.caller(&caller, Role::Party)?;
        if let Err(error) = change(&session, member) {
            let error = end_like(&session, error);
            if error.kind() == ErrorKind::Ended {
                advance(&session);
            }
            return Err(error);
        }
        // Whatever stalled the job may be mended by now, and the caller should hear how a new try goes.
        session.note_trouble(DRIVER, None);
        advance(&session);
        status(&session, member)
    });
    Ok(Response::new(acted.await?))
}

pub(super) fn join(session: &Session, member: &Member) -> Result<()> {
    if session.ending()?.is_some() {
        return Ok(());
    }
    if session.fact(JOINED, &member.name)?.is_none() {
        remaking(session, || session.scheme()?.open(session))?;
    }
    session.change(|transition| {
        party(session, member)
            .map_or(Ok(()), |party| datasets::attach(session, transition, party))?;
        transition.record(JOINED, &member.name, &[])?;
        note_step(session, transition)
    })
}

pub(super) fn publish_key(session: &Session, member: &Member, records: Incoming) -> Result<()> {
    let (receiver, scheme) = (receiver(session, member)?, session.scheme()?);
    let key = records.limit(scheme.longest_record()).only()?;
    let accept = || {
        mend::discard_damaged_key(session, receiver)?;
        remaking(session, || scheme.accept_key(session, receiver, &key))
    };
    let standing = match session.fact(RECEIVER, receiver)? {
        Some(standing) => {
            let is_needed = session.ending()?.is_none() && session.fact(REPLY, receiver)?.is_none();
            if is_needed && standing == fingerprint(&key) {
                accept()?;
            }
            standing
        }
        None => {
            session.is_live()?;
            accept()?;
            session
                .change(|transition| transition.record(RECEIVER, receiver, &fingerprint(&key)))?
        }
    };
    if standing == fingerprint(&key) { Ok(()) } else { Err(Error::changed_key(receiver)) }
}

/// An upload is an attempt with an object of its own. Recording its fact is what accepts it. Only
/// one that is found damaged is ever replaced.
pub(super) fn submit(
    registry: &Registry,
    session: &Session,
    member: &Member,
    header: UploadHeader,
    records: Incoming,
) -> Result<()> {
    let (party, name, scheme) = (party(session, member)?, &member.name, session.scheme()?);
    let declared = &session.job.plan().job().parties()[party];
    let already_accepted = || match accepted(session, name)? {
        Some(input) if input.input_tag != header.input_tag => Err(Error::changed_input(declared)),
        standing => Ok(standing),
    };
    let _turn = session.uploading.of(member.key).try_acquire_owned().map_err(|_| {
        Error::temporary(format!(
            "`{name}` has several uploads to this job in progress; end them, and try again"
        ))
    })?;
    let damaged = already_accepted()?;
    if let Some(input) = &damaged {
        if mend::check_input(session, party, input).is_ok() {
            return Ok(());
        }
        check_replacement(input, &header)?;
    }
    let allowed = session.job.plan().public_row_counts(party);
    if header.input_tag.len() != 32 || !allowed.contains(&header.rows) {
        return Err(Error::malformed(name, "a tag or a row count that the job does not allow"));
    }
    if header.key_fingerprint != fingerprint(&input_key(session)?) {
        return Err(Error::invalid(
            "the input is encrypted under another key than the job's; submit it again",
        ));
    }

    if declared.dataset().is_some() && damaged.is_none() {
        registry.check_stored(member, &session.roster.id, scheme.cost().upload_bytes[party])?;
    }

    let fresh = || format!("{name}-{}", hex::encode(rand::random::<[u8; 8]>()));
    let attempt = damaged.as_ref().map_or_else(fresh, |input| input.attempt.clone());
    let mut upload =
        session.home.store.create(&datasets::shelf(session, party), INPUT, &attempt)?;
    let mut records = records.limit(scheme.longest_record());
    for index in 0..scheme.upload_records(party, header.rows) {
        let record = records.next()?;
        scheme
            .check_record(session, (party, header.rows), index, &record)
            .map_err(|error| Error::malformed(name, error))?;
        upload.append(&record)?;
    }
    records.finish()?;
    if let Some(input) = damaged {
        return mend::replace_input(session, party, &input, upload);
    }

    let (input_tag, key_fingerprint) = (header.input_tag.clone(), header.key_fingerprint.clone());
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
                transition.record(INPUT, name, &input.encode_to_vec())?;
                end_if_unpaired(session, transition)?;
            }
        }
        session.info(format_args!("accepted the input of {name}"));
        note_step(session, transition)
    })
}

/// Checks that an upload can stand for the damaged one that `input` describes.
fn check_replacement(input: &AcceptedInput, header: &UploadHeader) -> Result<()> {
    if header.key_fingerprint.is_empty() {
        return Err(Error::new(ErrorKind::NotReady, "the stored input is damaged; send it again"));
    }
    if (header.rows, &header.key_fingerprint) != (input.rows, &input.key_fingerprint) {
        return Err(Error::invalid(
            "the stored input is damaged, and was under another key or had other rows than this one; cancel the job, \
             and delete the dataset if it is one",
        ));
    }
    Ok(())
}

pub(super) fn cancel(session: &Session, member: &Member) -> Result<()> {
    endings::cancel(&session.home.store, &session.roster.id, &member.name)?;
    session.abandon();
    Ok(())
}

/// A job that has ended makes no keys.
pub(super) fn input_key(session: &Session) -> Result<Vec<u8>> {
    match session.is_live()? {
        true => remaking(session, || session.scheme()?.input_key(session)),
        false => Err(Error::just_finished()),
    }
}

pub(super) fn party(session: &Session, member: &Member) -> Result<usize> {
    session.job.plan().job().party(&member.name).ok_or_else(|| Error::not_a_party(&member.name))
}

pub(super) fn receiver<'a>(session: &Session, member: &'a Member) -> Result<&'a str> {
    let receivers = session.job.plan().job().receivers();
    if receivers.contains(&member.name) {
        Ok(&member.name)
    } else {
        Err(Error::not_a_receiver(&member.name, receivers))
    }
}
