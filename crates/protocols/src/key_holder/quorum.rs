//! A survey's parties and its quorum, which the server shows and the key holder checks.
//!
//! The key holder pins each party's key from its own `network.toml`, so the server cannot make up
//! parties. It accepts one set of signed inputs for good, so a server that was restored from before
//! the survey closed gets no answer about another.

use std::collections::BTreeMap;

use hushmath_daemon::Session;
use hushmath_member::audit::{check_event, event};
use hushmath_member::error::peer_message;
use hushmath_member::hash::hash;
use hushmath_member::life_cycle::Fact;
use hushmath_member::stored::decode;
use hushmath_member::threads::wait;
use hushmath_member::transfer::response_of;
use hushmath_member::{Error, Result};
use hushmath_net::PublicKey;
use hushmath_proto::event::Kind;
use hushmath_proto::{Event, Events};
use prost::Message;

use super::server::{client, holder};

/// The fact that holds, at the key holder, a hash of the inputs that count.
const QUORUM: Fact = Fact::OfProtocol("quorum");

/// Has the key holder pin the key of a party that approves a survey.
pub(crate) fn enrol(session: &Session, approval: &Event) -> Result<()> {
    let peer = session.dial(holder(session)?)?;
    let events = Events { job_id: session.roster.id.into(), events: vec![approval.clone()] };
    response_of(&peer, wait(client(&peer).enrol(events))).map(drop)
}

/// Shows the key holder the final inputs of a survey. It does nothing for another job.
pub(crate) fn show_quorum(session: &Session) -> Result<()> {
    let job = session.job.plan().job();
    if job.min_parties().is_none() {
        return Ok(());
    }
    let mut events = Vec::new();
    for (party, input) in job.parties().iter().zip(session.stored().inputs(job)?) {
        let Some(input) = input else { continue };
        events.push(event(Kind::Submitted, &session.member(party.name())?, 0, input.statement));
    }
    let peer = session.dial(holder(session)?)?;
    let events = Events { job_id: session.roster.id.into(), events };
    response_of(&peer, wait(client(&peer).show_quorum(events))).map(drop)
}

/// Pins the keys of the parties that signed these approvals.
pub(super) fn accept_approvals(session: &Session, approvals: &[Event]) -> Result<()> {
    approvals.iter().try_for_each(|approval| check_signed(session, approval, Kind::Approved))
}

/// Accepts the inputs that these submissions name as the survey's, if they are a quorum.
pub(super) fn accept_quorum(session: &Session, submissions: &[Event]) -> Result<()> {
    let quorum = session.job.plan().job().min_parties().ok_or_else(Error::not_in_protocol)?;
    let mut tags = BTreeMap::new();
    for submission in submissions {
        check_signed(session, submission, Kind::Submitted)?;
        tags.extend(
            submission
                .statement
                .iter()
                .map(|signed| (submission.member.as_bytes(), &signed.detail[..])),
        );
    }
    let count = tags.len();
    if count < quorum {
        return Err(Error::malformed(
            "the server",
            format!("{count} signed inputs, for a quorum of {quorum}"),
        ));
    }
    let digest = hash("hushmath quorum 1", tags.into_iter().flat_map(<[_; 2]>::from));
    let is_new = session.stored().fact(QUORUM, "")?.is_none();
    if session.change(|transition| transition.record(QUORUM, "", &digest))? != digest {
        return Err(Error::ended(
            "it has seen this survey closed with other inputs, and a second answer could give inputs away",
        ));
    }
    if is_new {
        session
            .info(format_args!("the survey is closed, with the signed inputs of {count} parties"));
    }
    Ok(())
}

/// Refuses to use the secret of a survey before its quorum is accepted.
pub(super) fn check_quorum(session: &Session) -> Result<()> {
    if session.job.plan().job().min_parties().is_some()
        && session.stored().fact(QUORUM, "")?.is_none()
    {
        return Err(Error::temporary("it has not been shown a quorum of signed inputs")
            .with_remedy("try again"));
    }
    Ok(())
}

/// Checks that a party of the survey signed an event of this kind, and pins that party's key if it
/// is not pinned yet. A key holder that was restored can have lost a pin.
fn check_signed(session: &Session, event: &Event, kind: Kind) -> Result<()> {
    if event.kind() != kind || event.statement.is_none() {
        return Err(Error::malformed("the server", "an event that no party signed"));
    }
    let (name, key) = (&event.member, PublicKey::from_bytes(&event.key)?);
    check_event(&session.roster.id, event, &key)?;
    let pinned = match session.stored().approval(name)? {
        Some(pinned) => pinned.key,
        None if session.invited(&key)?.is_some_and(|party| party.name == *name) => {
            let pinned = session.change(|transition| {
                transition.record(Fact::Joined, name, &event.encode_to_vec())
            })?;
            session.info(format_args!("{name} joined"));
            decode::<Event>(&pinned)?.key
        }
        None => {
            return Err(Error::invalid(format!(
                "its network.toml does not have the party `{}` with that key",
                peer_message(name)
            ))
            .with_remedy("have its operator enrol that party with `hushmath members add`"));
        }
    };
    if pinned == event.key { Ok(()) } else { Err(Error::changed_key(name)) }
}
