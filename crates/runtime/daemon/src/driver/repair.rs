//! What is done about a stored object that is damaged or missing.
//!
//! A party sends its input again, and a receiver its published key. A daemon makes again what it
//! can. Nothing that a result was computed from changes once that result is there.

use hushmath_member::life_cycle::objects::{
    INPUT, KEYS, PRIMARY_KINDS, RECEIVER_KEY, REENCRYPTION,
};
use hushmath_member::life_cycle::{Repair, Stage};
use hushmath_member::{Error, Result};
use hushmath_proto::AcceptedInput;
use hushmath_store::{ObjectName, Writer};

use super::datasets;
use crate::Session;

/// If a step failed on an object that the daemon can make again, deletes that object, so that the
/// step can be retried. Otherwise it returns the error, with any advice from [`with_repair_advice`].
pub(crate) fn discard_damaged(session: &Session, error: Error) -> Result<()> {
    let store = &session.home.store;
    let Some(file) = error.damaged_file() else { return Err(error) };
    let Some(name) = store.object_at(&file.path)? else { return Err(error) };
    if Repair::of(store, &name)? != Repair::Remake {
        return Err(with_repair_advice(session, error));
    }
    session.warn(format_args!("{file}; making it again"));
    Ok(store.delete_object(&name)?)
}

/// Makes room for a key that a receiver publishes, if the stored copy is damaged.
pub(crate) fn discard_damaged_key(session: &Session, receiver: &str) -> Result<()> {
    for (kind, owner) in [(KEYS, ""), (RECEIVER_KEY, receiver), (REENCRYPTION, receiver)] {
        let store = &session.home.store;
        let name = ObjectName::new(&session.roster.id, kind, owner);
        if store.check_object(&name).is_err() {
            store.delete_object(&name)?;
        }
    }
    Ok(())
}

/// Runs a step that makes the objects that it lacks, and once more if one of them was damaged.
pub(crate) fn with_repair<T>(session: &Session, step: impl Fn() -> Result<T>) -> Result<T> {
    step().or_else(|error| discard_damaged(session, error).and_then(|()| step()))
}

/// If an error is about a damaged object, gives it the remedy that fits that object.
pub fn with_repair_advice(session: &Session, error: Error) -> Error {
    let advise = || {
        let store = &session.home.store;
        let file = error.damaged_file()?;
        let repair = Repair::of(store, &store.object_at(&file.path).ok()??).ok()?;
        Some(Error::temporary(file).with_remedy(repair.advice()))
    };
    advise().unwrap_or(error)
}

/// Checks all of a party's accepted upload for damage, unless the job has no more use for it.
pub fn check_input(session: &Session, party: usize, input: &AcceptedInput) -> Result<()> {
    let store = &session.home.store;
    let name = ObjectName::new(&datasets::storage_id(session, party), INPUT, &input.attempt);
    let checked = store.check_object(&name);
    if checked.is_ok() || !is_replaceable(session, party, input)? { Ok(()) } else { Ok(checked?) }
}

/// Puts an upload in the place of a party's damaged one.
pub(crate) fn replace_input(
    session: &Session,
    party: usize,
    input: &AcceptedInput,
    upload: Writer,
) -> Result<()> {
    // A server's computation must not read parts of both uploads, so this waits for the driver. A
    // player holds that lock all the while that it waits, but reads its input only once it is
    // online.
    let is_server = !session.instance()?.life_cycle().stages.contains(&Stage::Interact);
    let _driver = is_server.then(|| session.driver.blocking_lock());
    if check_input(session, party, input).is_ok() {
        return Ok(());
    }
    session.change(|_| {
        let store = &session.home.store;
        let job = &session.roster.id;
        if !is_replaceable(session, party, input)? {
            return Ok(());
        }
        // The new upload can be under other keys or masks than what was computed from the old one.
        if !session.stored().has_used_inputs()? {
            store.delete_other_kinds(job, &PRIMARY_KINDS)?;
        }
        upload.replace()?;
        let name = session.party_name(party);
        session.info(format_args!("replaced the damaged input of {name}"));
        Ok(())
    })
}

/// Whether an accepted upload is still needed, and so is worth replacing if it is damaged.
fn is_replaceable(session: &Session, party: usize, input: &AcceptedInput) -> Result<bool> {
    let declared = &session.job.plan().job().parties()[party];
    Ok(session.is_live()?
        && match declared.dataset() {
            Some(_) => datasets::is_current(session, party, input)?,
            None => {
                !session.stored().has_used_inputs()?
                    && session.stored().input(declared.name())?.as_ref() == Some(input)
            }
        })
}
