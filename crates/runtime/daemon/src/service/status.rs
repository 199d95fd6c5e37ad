//! How a job stands, as its coordinator tells a member.

use hushmath_member::Result;
use hushmath_member::life_cycle::{Attendance, Fact, Milestone, expiry};
use hushmath_net::{Member, Role};
use hushmath_proto::ending::Kind;
use hushmath_proto::{Ending, JobStatus};

use crate::Session;
use crate::driver::DRIVER;
use crate::driver::join::has_lost_positions;

/// The job's state as `caller` may see it.
pub(super) fn status(session: &Session, caller: &Member) -> Result<JobStatus> {
    let job = session.stored();
    // An ending is read first, since the facts that come before it must show with it.
    let ending = match job.ending()? {
        Some(ending) if ending.kind() != Kind::Done && job.has_reply(&caller.name)? => {
            Some(Ending { kind: Kind::Done.into(), ..Ending::default() })
        }
        ending => ending,
    };
    // Players show each other's errors, which must not come back to them.
    let last_error = if caller.role == Role::Player {
        session.last_error_of(DRIVER)
    } else {
        session.last_error()
    };
    let stored = if job.count(Fact::GraceBegan)? > 0 { job.store.job(job.id)? } else { None };
    let kept_until = stored.map(|stored| expiry(job.store, Role::Server, &stored));
    let kept_until = kept_until.transpose()?.filter(|until| *until > session.expires_at);
    let is_evaluated = job.has_reached(Milestone::Evaluated)?;
    let Attendance { joined, submitted, keyed, answered, is_closed } = job.attendance()?;
    // Preparing and releasing the result count too, while a receiver waits for them.
    let is_computed = is_evaluated && keyed.is_subset(&answered);
    let placement = job.fact(Fact::Placed, &caller.name)?;
    let placement = placement.filter(|_| !has_lost_positions(session, &caller.name));
    let is_placing =
        !is_evaluated && placement.is_none() && job.fact(Fact::Listed, &caller.name)?.is_some();
    Ok(JobStatus {
        percent_placed: is_placing.then(|| session.percent_placed(&caller.name)),
        placement: placement.unwrap_or_default(),
        is_closed,
        joined: Vec::from_iter(joined),
        submitted: Vec::from_iter(submitted),
        keyed: Vec::from_iter(keyed),
        answered: Vec::from_iter(answered),
        restarts: job.owners(Fact::Attempt)?.len().saturating_sub(1) as u32,
        trouble: last_error.filter(|_| ending.is_none()).unwrap_or_default(),
        ending,
        percent_computed: if is_computed { 100 } else { session.percent_computed() },
        expires_at: session.expires_at,
        kept_until: kept_until.unwrap_or_default(),
        input_tag: job.input(&caller.name)?.unwrap_or_default().input_tag,
        key_fingerprint: job.fact(Fact::ReceiverKey, &caller.name)?.unwrap_or_default(),
    })
}
