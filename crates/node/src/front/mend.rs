//! What is done about a stored object that is damaged or missing.
//!
//! A party sends its input again, and a receiver its published key. A daemon makes again what it can.
//! Nothing that a result was computed from changes once that result is there.

use hushmath_proto::AcceptedInput;
use hushmath_store::{JobId, ObjectName, Store, Writer};

use super::{
    EVALUATED, INPUT, KEYS, MILESTONE, ONLINE, RECEIVER_KEY, REENCRYPTION, REPLY, datasets,
};
use crate::daemon::Session;
use crate::error::quoted;
use crate::scheme::Awaits;
use crate::{Error, Result};

/// The kinds that a front was given. It has computed all others from these.
const GIVEN: [&str; 4] = [INPUT, KEYS, RECEIVER_KEY, REENCRYPTION];
/// A disk that damages all that is written must not keep a step going round for ever.
pub(super) const MOST_REMADE: usize = 8;

/// How an object at a front can be mended.
#[derive(PartialEq, Eq)]
pub(crate) enum Remedy {
    /// This party submits again.
    Resubmit(String),
    /// The receiver joins again.
    Rejoin,
    /// The daemon makes it again.
    Remake,
    /// Only a backup has it.
    Restore,
}

impl Remedy {
    pub(crate) fn of(store: &Store, name: &ObjectName) -> Result<Remedy> {
        let job = store.job(&name.job)?;
        let (is_dataset, is_live) = (job.is_none(), job.is_some_and(|job| job.ending.is_none()));
        let is_early = is_live && !has_used_inputs(store, &name.job)?;
        Ok(match name.kind.as_str() {
            INPUT if is_dataset || is_early => {
                let party = name.owner.rsplit_once('-').map_or("", |(party, _)| party);
                Remedy::Resubmit(quoted(party))
            }
            _ if !is_live => Remedy::Restore,
            KEYS if name.owner.is_empty() => Remedy::Rejoin,
            RECEIVER_KEY | REENCRYPTION => Remedy::Rejoin,
            KEYS | REPLY => Remedy::Remake,
            _ if is_early => Remedy::Remake,
            _ => Remedy::Restore,
        })
    }

    /// What to tell whoever meets the damage.
    pub(crate) fn advice(&self) -> String {
        let backup = "copy the file back from a backup";
        match self {
            Remedy::Resubmit(party) => {
                format!("have `{party}` submit the same values again, or {backup}")
            }
            Remedy::Rejoin => format!("have the receiver `join` again, or {backup}"),
            Remedy::Remake => {
                format!("the daemon makes it again when it is next asked for, or else {backup}")
            }
            Remedy::Restore => format!("{backup}, or compute again under a new `name`"),
        }
    }
}

/// Whether a job's result rests on its inputs as they are stored, which then need not be kept.
pub(crate) fn has_used_inputs(store: &Store, job: &JobId) -> Result<bool> {
    let milestones = store.facts(job, MILESTONE)?;
    Ok(milestones.iter().any(|(milestone, _)| milestone == EVALUATED || milestone == ONLINE))
}

/// Takes a step's failure. If that was on an object that the daemon can make again, it deletes
/// the object, and the step can be tried again. Otherwise it fails likewise, as [`advised`].
pub(super) fn discard_damaged(session: &Session, error: Error) -> Result<()> {
    let store = &session.home.store;
    let Some(flaw) = error.flaw() else { return Err(error) };
    let Some(name) = store.object_at(&flaw.path)? else { return Err(error) };
    if Remedy::of(store, &name)? != Remedy::Remake {
        return Err(advised(session, error));
    }
    session.warn(format_args!("{flaw}; making it again"));
    Ok(store.delete_object(&name)?)
}

/// Makes room for a key that a receiver publishes, if the stored copy is damaged.
pub(super) fn discard_damaged_key(session: &Session, receiver: &str) -> Result<()> {
    for (kind, owner) in [(KEYS, ""), (RECEIVER_KEY, receiver), (REENCRYPTION, receiver)] {
        let (store, name) = (&session.home.store, ObjectName::new(&session.roster.id, kind, owner));
        if store.check_object(&name).is_err() {
            store.delete_object(&name)?;
        }
    }
    Ok(())
}

/// Runs a step that makes the objects that it lacks, and once more if one of them was damaged.
pub(super) fn remaking<T>(session: &Session, step: impl Fn() -> Result<T>) -> Result<T> {
    step().or_else(|error| discard_damaged(session, error).and_then(|()| step()))
}

/// Says how the damage that an error is about, if any, is mended.
pub(crate) fn advised(session: &Session, error: Error) -> Error {
    let advise = || {
        let (store, flaw) = (&session.home.store, error.flaw()?);
        let remedy = Remedy::of(store, &store.object_at(&flaw.path).ok()??).ok()?;
        Some(Error::temporary(format!("{flaw}; {}", remedy.advice())))
    };
    advise().unwrap_or(error)
}

/// Reads all of a party's accepted upload, if it is still of use.
pub(crate) fn check_input(session: &Session, party: usize, input: &AcceptedInput) -> Result<()> {
    let store = &session.home.store;
    let name = ObjectName::new(&datasets::shelf(session, party), INPUT, &input.attempt);
    let checked = store.check_object(&name);
    if checked.is_ok() || !is_mendable(session, party, input)? { Ok(()) } else { Ok(checked?) }
}

/// Puts an upload in the place of a party's damaged one.
pub(super) fn replace_input(
    session: &Session,
    party: usize,
    input: &AcceptedInput,
    upload: Writer,
) -> Result<()> {
    // A computation must not read some of each. A player reads its input only once it is online,
    // and is the driver all the while that it waits.
    let is_central = session.scheme()?.awaits() != Awaits::Everyone;
    let _driver = is_central.then(|| session.driver.blocking_lock());
    if check_input(session, party, input).is_ok() {
        return Ok(());
    }
    session.change(|_| {
        let (store, job) = (&session.home.store, &session.roster.id);
        if !is_mendable(session, party, input)? {
            return Ok(());
        }
        // The new upload can be under other keys or masks than what was computed from the old one.
        if !has_used_inputs(store, job)? {
            store.delete_other_kinds(job, &GIVEN)?;
        }
        upload.replace()?;
        let name = &session.roster.members[party].name;
        session.info(format_args!("replaced the damaged input of {name}"));
        Ok(())
    })
}

fn is_mendable(session: &Session, party: usize, input: &AcceptedInput) -> Result<bool> {
    Ok(session.is_live()?
        && match session.job.plan().job().parties()[party].dataset() {
            Some(_) => datasets::is_kept(session, party, input)?,
            None => !has_used_inputs(&session.home.store, &session.roster.id)?,
        })
}
