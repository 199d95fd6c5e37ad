//! The life cycle of a job at its server, whatever the protocol.
//!
//! The state is a set of facts, each recorded once, after the object that it vouches for is
//! durable. After a crash, [`advance`] reads them and does what is still to be done.

mod calls;
mod driver;
mod uploads;

use hushmath_net::Member;
use hushmath_proto::{AcceptedInput, JobStatus};

pub(crate) use self::calls::routes;
pub(crate) use self::driver::advance;
pub(crate) use self::uploads::Uploads;
use crate::Result;
use crate::daemon::Session;
use crate::stored::decode;

/// A fact for each participant that has approved the job.
const JOINED: &str = "joined";
/// A fact for each party: an [`AcceptedInput`], which names an object of the same kind.
const INPUT: &str = "input";
/// A fact for each receiver: its key's fingerprint.
const RECEIVER: &str = "receiver";
/// A fact and an object for each receiver.
const REPLY: &str = "reply";
/// Facts about the whole job, with these as their owners.
const MILESTONE: &str = "milestone";
const EVALUATED: &str = "evaluated";
const CLOSED: &str = "closed";

/// The job's state as `caller` may see it.
fn status(session: &Session, caller: &Member) -> Result<JobStatus> {
    // An ending is read first, since the facts that come before it must show with it.
    let ending = session.ending()?;
    let evaluated = session.fact(MILESTONE, EVALUATED)?.is_some();
    Ok(JobStatus {
        joined: owners(session, JOINED)?,
        submitted: owners(session, INPUT)?,
        keyed: owners(session, RECEIVER)?,
        answered: owners(session, REPLY)?,
        trouble: session
            .trouble
            .lock()
            .as_ref()
            .filter(|_| ending.is_none())
            .map(ToString::to_string)
            .unwrap_or_default(),
        ending,
        percent_computed: if evaluated { 100 } else { session.percent_computed() },
        expires_at: session.expires_at,
        input_tag: accepted(session, &caller.name)?.unwrap_or_default().input_tag,
        key_fingerprint: session.fact(RECEIVER, &caller.name)?.unwrap_or_default(),
    })
}

fn owners(session: &Session, kind: &str) -> Result<Vec<String>> {
    Ok(session
        .home
        .store
        .facts(&session.roster.id, kind)?
        .into_iter()
        .map(|(owner, _)| owner)
        .collect())
}

fn accepted(session: &Session, party: &str) -> Result<Option<AcceptedInput>> {
    session.fact(INPUT, party)?.map(|stored| decode(&stored)).transpose()
}
