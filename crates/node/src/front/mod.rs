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
pub(crate) mod find;
mod uploads;

use hushmath_net::Member;
use hushmath_proto::{AcceptedInput, JobStatus};

pub(crate) use self::calls::{add_service, long_poll};
pub(crate) use self::central::{Central, Turn, run_central};
pub(crate) use self::datasets::bytes as dataset_bytes;
pub(crate) use self::driver::{advance, cancel, deliver, is_closed};
pub(crate) use self::uploads::Uploads;
use crate::Result;
use crate::daemon::Session;
use crate::stored::decode;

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
/// A fact and an object for each receiver.
pub(crate) const REPLY: &str = "reply";
/// Facts about the whole job, with these as their owners.
pub(crate) const MILESTONE: &str = "milestone";
const EVALUATED: &str = "evaluated";
const CLOSED: &str = "closed";
/// One fact, where a result can leave before any reply is durable here.
pub(crate) const RELEASING: &str = "releasing";

/// The job's state as `caller` may see it.
fn status(session: &Session, caller: &Member) -> Result<JobStatus> {
    // An ending is read first, since the facts that come before it must show with it.
    let ending = session.ending()?;
    let evaluated = session.fact(MILESTONE, EVALUATED)?.is_some();
    Ok(JobStatus {
        joined: owners(session, JOINED)?,
        submitted: [owners(session, INPUT)?, owners(session, SUBMITTED_ELSEWHERE)?].concat(),
        restarts: owners(session, ATTEMPT)?.len().saturating_sub(1) as u32,
        keyed: owners(session, RECEIVER)?,
        answered: owners(session, REPLY)?,
        trouble: session.trouble().filter(|_| ending.is_none()).unwrap_or_default(),
        ending,
        percent_computed: if evaluated { 100 } else { session.percent_computed() },
        expires_at: session.expires_at,
        input_tag: accepted(session, &caller.name)?.unwrap_or_default().input_tag,
        key_fingerprint: session.fact(RECEIVER, &caller.name)?.unwrap_or_default(),
    })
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
