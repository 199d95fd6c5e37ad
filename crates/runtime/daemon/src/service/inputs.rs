//! Accepting a party's input, replacing it and withdrawing it.
//!
//! Each attempt at an upload has an object of its own, and one commit of the facts decides which is
//! the party's input. That commit and the closing of a survey hold the same lock, and each first
//! checks that the inputs are not final. So a change is wholly in the result or wholly out of it.

use hushmath_member::hash::fingerprint;
use hushmath_member::instance::PartyRows;
use hushmath_member::life_cycle::Fact;
use hushmath_member::life_cycle::objects::INPUT;
use hushmath_member::stored::decode;
use hushmath_member::transfer::Incoming;
use hushmath_member::{Error, ErrorKind, Result};
use hushmath_net::Member;
use hushmath_proto::event::Kind;
use hushmath_proto::{AcceptedInput, Event, Revisions, Statement, UploadHeader};
use hushmath_store::{ObjectName, Writer};
use prost::Message;

use super::changes::{check_joined, input_key, party, upload_permit};
use crate::driver::join::check_placement;
use crate::driver::{datasets, end_if_unpaired, repair, restart_grace};
use crate::{Registry, Session, Transition};

/// How often a party may replace or withdraw its input, since the job's log keeps each time.
const MAX_REVISIONS: u32 = 20;

/// What an upload is to the input that its party has.
enum Purpose {
    First,
    /// It has the same values as this one.
    Repeat(AcceptedInput),
    /// It takes the place of this one.
    Replacement(AcceptedInput),
}

/// Checks and stores a party's upload. The same values again mend a copy that is damaged.
pub(super) fn submit(
    registry: &Registry,
    session: &Session,
    member: &Member,
    header: UploadHeader,
    records: Incoming,
) -> Result<()> {
    let (party, name) = (party(session, member)?, &member.name);
    let dataset = session.job.plan().job().parties()[party].dataset();
    let _permit = upload_permit(session, member)?;
    delete_superseded(session, name)?;
    if let Purpose::Repeat(input) = purpose(session, party, &header)? {
        if repair::check_input(session, party, &input).is_ok() {
            return Ok(());
        }
        check_mends(&input, &header)?;
        let upload = receive(session, party, &header, &input.attempt, records)?;
        return repair::replace_input(session, party, &input, upload);
    }
    check_joined(session, member)?;
    let mut event = session.event(Kind::Submitted, member, header.statement.clone())?;
    if header.statement.as_ref().is_some_and(|statement| statement.detail != header.input_tag) {
        return Err(Error::malformed(name, "a statement about another input"));
    }
    if dataset.is_some() {
        let bytes = session.coordinator()?.cost().upload_bytes[party];
        registry.check_stored(member, &session.roster.id, bytes)?;
    }

    let attempt = format!("{name}-{}", hex::encode(rand::random::<[u8; 8]>()));
    let upload = receive(session, party, &header, &attempt, records)?;
    let UploadHeader { input_tag, rows, key_fingerprint, statement, .. } = header.clone();
    let input = AcceptedInput { input_tag, rows, attempt, key_fingerprint, statement };
    session.change(|transition| {
        let replaced = match purpose(session, party, &header)? {
            Purpose::Repeat(_) => return Ok(()),
            Purpose::First => None,
            Purpose::Replacement(replaced) => Some(replaced),
        };
        transition.commit(upload)?;
        event.time = session.home.clock.now();
        if let Some(replaced) = replaced {
            event.set_kind(Kind::Replaced);
            supersede(session, transition, &event, replaced, Some(&input))?;
            session.info(format_args!("{name} replaced its input"));
            return Ok(());
        }
        match dataset {
            Some(dataset) => {
                datasets::create(
                    session,
                    party,
                    dataset,
                    AcceptedInput { statement: None, ..input },
                )?;
                datasets::attach(session, transition, party)?;
                // Another job's upload may have come first.
                purpose(session, party, &header)?;
                if session.is_live()? {
                    transition.log(&event, &[])?;
                }
            }
            None => {
                transition.log(&event, &[(Fact::Input, name, Some(&input.encode_to_vec()))])?;
                end_if_unpaired(session, transition)?;
            }
        }
        session.info(format_args!("accepted the input of {name}"));
        restart_grace(session, transition)
    })
}

/// Takes the input of a survey's party out, if it has one.
pub(super) fn withdraw(
    session: &Session,
    member: &Member,
    statement: Option<Statement>,
) -> Result<()> {
    let (stored, name) = (session.stored(), &member.name);
    let event = session.event(Kind::Withdrawn, member, statement)?;
    session.change(|transition| {
        let Some(input) = stored.input(name)? else { return delete_superseded(session, name) };
        check_joined(session, member)?;
        if !session.is_live()? || stored.has_final_inputs(session.job.plan().job())? {
            return Err(Error::invalid(format!("the survey is closed, so it is too late for `{name}` to withdraw"))
                .with_remedy("until a result is released, the server's operator can end it with `hushmath jobs cancel`"));
        }
        supersede(session, transition, &event, input, None)?;
        session.info(format_args!("{name} withdrew its input"));
        Ok(())
    })
}

/// What an upload with this header is, as the job now stands, unless it must be refused.
fn purpose(session: &Session, party: usize, header: &UploadHeader) -> Result<Purpose> {
    let (plan, stored) = (session.job.plan(), session.stored());
    let declared = &plan.job().parties()[party];
    let name = declared.name();
    let purpose = match stored.input(name)? {
        None => Purpose::First,
        Some(input) if input.input_tag == header.input_tag => return Ok(Purpose::Repeat(input)),
        Some(input) if input.input_tag == header.replaces && declared.dataset().is_none() => {
            session.instance()?.life_cycle().check_replaces(plan.job())?;
            Purpose::Replacement(input)
        }
        Some(_) => return Err(Error::changed_input(declared)),
    };
    if stored.has_final_inputs(plan.job())? {
        return Err(Error::late_input(plan.job(), name));
    }
    if revisions(session, name)?.count >= MAX_REVISIONS {
        return Err(Error::invalid(format!(
            "`{name}` has reached the limit of {MAX_REVISIONS} changes of its input"
        ))
        .with_remedy("to compute with other values, change the job's `name`"));
    }
    // A first input that cannot pair ends the job. A replacement must not cost a job that could finish.
    if matches!(purpose, Purpose::Replacement(_)) {
        let mut rows = stored.accepted_rows(plan.job())?;
        rows[party] = Some(header.rows);
        plan.check_row_counts(&rows).map_err(|unpaired| {
            Error::invalid(unpaired).with_remedy("The input that was accepted before stands")
        })?;
    }
    Ok(purpose)
}

/// Checks an upload's header and its records, and writes them to an object that is not yet committed.
fn receive(
    session: &Session,
    party: usize,
    header: &UploadHeader,
    attempt: &str,
    records: Incoming,
) -> Result<Writer> {
    let (plan, coordinator) = (session.job.plan(), session.coordinator()?);
    let name = session.party_name(party);
    if header.input_tag.len() != 32 || !plan.public_row_counts(party).contains(&header.rows) {
        return Err(Error::malformed(name, "a tag or a row count that the job does not allow"));
    }
    check_placement(session, party, &header.placement)?;
    if header.key_fingerprint != fingerprint(&input_key(session)?) {
        return Err(Error::invalid("the input is encrypted under another key than the job's")
            .with_remedy("submit it again"));
    }
    let mut upload =
        session.home.store.create(&datasets::storage_id(session, party), INPUT, attempt)?;
    let mut records = records.limit(coordinator.longest_record());
    let shape = PartyRows { party, rows: header.rows };
    for index in 0..coordinator.upload_records(shape) {
        let record = records.next_record()?;
        coordinator
            .check_record(session, shape, index, &record)
            .map_err(|error| Error::malformed(name, error))?;
        upload.append(&record)?;
    }
    records.finish().map(|()| upload)
}

/// Checks that an upload can stand for the damaged one that `input` describes.
fn check_mends(input: &AcceptedInput, header: &UploadHeader) -> Result<()> {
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

/// Puts `new`, or nothing, in the place of the `old` input of an event's party.
fn supersede(
    session: &Session,
    transition: &Transition<'_>,
    event: &Event,
    old: AcceptedInput,
    new: Option<&AcceptedInput>,
) -> Result<()> {
    let name = event.member.as_str();
    delete_superseded(session, name)?;
    let revised = Revisions { count: revisions(session, name)?.count + 1, attempt: old.attempt };
    let (revised, new) = (revised.encode_to_vec(), new.map(Message::encode_to_vec));
    transition.log(
        event,
        &[(Fact::Input, name, new.as_deref()), (Fact::Revised, name, Some(&revised))],
    )?;
    delete_superseded(session, name)
}

/// Deletes the upload that a party gave up last. A retry does so too, in case a crash came first.
fn delete_superseded(session: &Session, party: &str) -> Result<()> {
    let Revisions { count: 1.., attempt } = revisions(session, party)? else { return Ok(()) };
    Ok(session.home.store.delete_object(&ObjectName::new(&session.roster.id, INPUT, &attempt))?)
}

fn revisions(session: &Session, party: &str) -> Result<Revisions> {
    decode(&session.stored().fact(Fact::Revised, party)?.unwrap_or_default())
}
