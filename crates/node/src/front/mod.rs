//! The life cycle of a job at the daemon that participants talk to, whatever the protocol: the
//! job's server, or a participant's own player.
//!
//! The state is a set of facts, each recorded once, after the object that it vouches for is
//! durable. After a crash, [`advance`] reads them and does what is still to be done.

mod calls;
mod central;
mod changes;
mod datasets;
mod driver;
mod endings;
pub(crate) mod find;
mod mend;
mod uploads;

use hushmath_job::Job;
use hushmath_net::{Member, Role};
use hushmath_proto::ending::Kind;
use hushmath_proto::{AcceptedInput, Definition, Ending, JobStatus};
use hushmath_store::{ObjectName, Store};

pub(crate) use self::calls::{add_service, long_poll};
pub(crate) use self::central::{Central, Turn, run_central};
pub(crate) use self::datasets::{at as dataset_at, bytes as dataset_bytes};
pub(crate) use self::driver::{DRIVER, advance, deliver, has_every_input, note_step};
pub(crate) use self::endings::{end, is_closed, tell_key_holder, untold_jobs, with_caveat};
pub(crate) use self::mend::{Remedy, advised, check_input};
pub(crate) use self::uploads::Uploads;
use crate::daemon::Session;
use crate::stored::decode;
use crate::{Result, retention};

/// A fact for each participant that has approved the job.
pub(crate) const JOINED: &str = "joined";
/// A fact for each party: an [`AcceptedInput`], which names an object of the same kind.
const INPUT: &str = "input";
/// A fact for each party that has submitted to another front.
pub(crate) const SUBMITTED_ELSEWHERE: &str = "submitted-elsewhere";
/// A fact for each time that the protocol has begun.
pub(crate) const ATTEMPT: &str = "attempt";
/// A fact for each receiver: its key's fingerprint.
pub(crate) const RECEIVER: &str = "receiver";
/// One object: the key holder's signed public key and then the evaluation keys, or with no owner,
/// what the receiver published.
pub(crate) const KEYS: &str = "keys";
/// Under PREFHE, an object for each receiver: its signed public key.
pub(crate) const RECEIVER_KEY: &str = "receiver-key";
/// What format version 1 has instead: that key, and then the common secret encrypted to it.
pub(crate) const REENCRYPTION: &str = "reencryption";
/// A fact and an object for each receiver.
pub(crate) const REPLY: &str = "reply";
/// Facts about the whole job, with these as their owners.
pub(crate) const MILESTONE: &str = "milestone";
const EVALUATED: &str = "evaluated";
/// Under SPDZ, the one after which the job cannot begin again.
pub(crate) const ONLINE: &str = "online";
const CLOSED: &str = "closed";
/// One fact, where a result can leave before any reply is durable here.
pub(crate) const RELEASING: &str = "releasing";

/// The job's state as `caller` may see it.
fn status(session: &Session, caller: &Member) -> Result<JobStatus> {
    // An ending is read first, since the facts that come before it must show with it.
    let ending = match session.ending()? {
        Some(ending) if ending.kind() != Kind::Done && has_reply(session, &caller.name)? => {
            Some(Ending { kind: Kind::Done.into(), cause: String::new() })
        }
        ending => ending,
    };
    // Players show each other's troubles, which must not come back to them.
    let trouble =
        if caller.role == Role::Player { session.trouble_with(DRIVER) } else { session.trouble() };
    let (store, stored) = (&session.home.store, session.home.store.job(&session.roster.id)?);
    let kept_until = stored.map(|job| retention::expiry(store, Role::Server, &job)).transpose()?;
    let evaluated = session.fact(MILESTONE, EVALUATED)?.is_some();
    Ok(JobStatus {
        joined: owners(session, JOINED)?,
        submitted: [owners(session, INPUT)?, owners(session, SUBMITTED_ELSEWHERE)?].concat(),
        restarts: owners(session, ATTEMPT)?.len().saturating_sub(1) as u32,
        keyed: owners(session, RECEIVER)?,
        answered: owners(session, REPLY)?,
        trouble: trouble.filter(|_| ending.is_none()).unwrap_or_default(),
        ending,
        percent_computed: if evaluated { 100 } else { session.percent_computed() },
        expires_at: session.expires_at,
        kept_until: kept_until.filter(|until| *until > session.expires_at).unwrap_or_default(),
        input_tag: accepted(session, &caller.name)?.unwrap_or_default().input_tag,
        key_fingerprint: session.fact(RECEIVER, &caller.name)?.unwrap_or_default(),
    })
}

/// Whether a reply was released to a receiver, and is still here.
fn has_reply(session: &Session, receiver: &str) -> Result<bool> {
    let stored = || session.home.store.object(&session.roster.id, REPLY, receiver);
    Ok(session.fact(REPLY, receiver)?.is_some() && !matches!(stored(), Ok(None)))
}

/// The uploads and replies that facts vouch for, and that must be there.
pub(crate) fn vouched_for(store: &Store) -> Result<Vec<ObjectName>> {
    let mut names = datasets::uploads(store)?;
    for job in store.each_job()? {
        let hushmath_store::Job { id, definition: Some(definition), ending, .. } = job? else {
            continue;
        };
        let ending = ending.as_deref().map(decode::<Ending>).transpose()?;
        if ending.as_ref().is_none_or(|ending| ending.kind() == Kind::Done) {
            let receivers = store.facts(&id, REPLY)?;
            names.extend(receivers.iter().map(|(name, _)| ObjectName::new(&id, REPLY, name)));
        }
        if ending.is_some() || mend::has_used_inputs(store, &id)? {
            continue;
        }
        let job = Job::from_canonical(&decode::<Definition>(&definition)?.job)?;
        for (party, input) in store.facts(&id, INPUT)? {
            if job.party(&party).is_some_and(|party| job.parties()[party].dataset().is_none()) {
                names.push(ObjectName::new(&id, INPUT, &decode::<AcceptedInput>(&input)?.attempt));
            }
        }
    }
    Ok(names)
}

pub(crate) fn owners(session: &Session, kind: &str) -> Result<Vec<String>> {
    Ok(session
        .home
        .store
        .facts(&session.roster.id, kind)?
        .into_iter()
        .map(|(owner, _)| owner)
        .collect())
}

pub(crate) fn accepted(session: &Session, party: &str) -> Result<Option<AcceptedInput>> {
    session.fact(INPUT, party)?.map(|stored| decode(&stored)).transpose()
}
