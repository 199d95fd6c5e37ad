//! The private join at a job's server: it takes one list of blinded row keys from each joined
//! party, and stores the encrypted positions that the helpers give for it.

use std::sync::Arc;

use hushmath_member::life_cycle::objects::{KEY_LIST, POSITIONS};
use hushmath_member::life_cycle::{Fact, JobFacts};
use hushmath_member::transfer::Incoming;
use hushmath_member::{Error, Result};
use hushmath_store::ObjectName;
use sha2::{Digest, Sha256};

use super::permit::ComputePermit;
use super::repair::check_input;
use super::roles::FirstHelper;
use crate::Session;

/// Accepts a party's list of so many `keys`. The same list again replaces a damaged copy.
pub(crate) fn accept_list(
    session: &Session,
    party: usize,
    keys: u64,
    records: Incoming,
) -> Result<()> {
    let (store, job) = (&session.home.store, &session.roster.id);
    let name = session.party_name(party);
    let helper = session.role::<dyn FirstHelper>()?;
    let mut list = store.create(job, KEY_LIST, name)?;
    let digest = helper.receive_list(session, party, keys, records, &mut list)?;
    session.change(|transition| {
        let stored = ObjectName::new(job, KEY_LIST, name);
        match session.stored().fact(Fact::Listed, name)? {
            Some(listed) if listed != digest => return Err(other_keys(name)),
            Some(_) if store.check_object(&stored).is_ok() => return Ok(()),
            // A crash can have left a list that was never accepted.
            _ => store.delete_object(&stored)?,
        }
        transition.commit(list)?;
        transition.record(Fact::Listed, name, &digest)?;
        session.info(format_args!("accepted the keys of {name}"));
        Ok(())
    })
}

/// Has the helpers place the list of one party that has no positions yet.
pub(super) async fn place_next(session: &Arc<Session>, facts: JobFacts) -> Result<()> {
    let permit = ComputePermit::take().await;
    let place = move |session: &Session| {
        let Some(name) = facts.unplaced().next() else { return Ok(()) };
        let party = session.job.plan().job().party(name).ok_or_else(|| Error::not_a_party(name))?;
        let (store, job) = (&session.home.store, &session.roster.id);
        let (list, mut positions) =
            (session.object(KEY_LIST, name)?, store.create(job, POSITIONS, name)?);
        let mut digest = Sha256::new();
        session.role::<dyn FirstHelper>()?.place(
            session,
            party,
            &list,
            &permit,
            &mut |record| {
                digest.update(&record);
                Ok(positions.append(&record)?)
            },
        )?;
        let digest = digest.finalize();
        let is_kept = session.change(|transition| {
            if session.stored().fact(Fact::Placed, name)?.is_some_and(|placed| placed != *digest) {
                return Ok(false);
            }
            // Positions that a crash left without their fact are never used, since the last helper
            // was not told to remember them.
            store.delete_object(&ObjectName::new(job, POSITIONS, name))?;
            transition.commit(positions)?;
            transition.record(Fact::Placed, name, &digest).map(|_| true)
        })?;
        if !is_kept {
            let cause =
                format!("the helpers of the join gave `{name}` other positions than before");
            return Err(session.abort(cause));
        }
        session.info(format_args!("placed the keys of {name}"));
        Ok(())
    };
    session.off_thread(place).await
}

/// Whether positions that were made for a party cannot be opened, and so are to be made again. A
/// party whose input is accepted and sound needs them only to replace it, and then sends its list again.
pub(crate) fn has_lost_positions(session: &Session, name: &str) -> bool {
    let (job, stored) = (session.job.plan().job(), session.stored());
    let has_sound_input =
        || check_input(session, job.party(name)?, &stored.input(name).ok()??).ok();
    let can_replace = || {
        let list = ObjectName::new(stored.id, KEY_LIST, name);
        matches!(stored.has_final_inputs(job), Ok(false))
            && stored.store.check_object(&list).is_ok()
    };
    session.object(POSITIONS, name).is_err() && (has_sound_input().is_none() || can_replace())
}

/// Checks that a joined party's upload is laid out by the positions that it has here. It could be
/// by others if the daemons' homes were put back to an earlier time while it worked.
pub(crate) fn check_placement(session: &Session, party: usize, placement: &[u8]) -> Result<()> {
    let name = session.party_name(party);
    let is_joined = session.job.plan().is_joined(party);
    if is_joined && session.stored().fact(Fact::Placed, name)?.as_deref() != Some(placement) {
        return Err(Error::invalid(
            "the input is not laid out by the positions that the join gave",
        )
        .with_remedy("submit it again"));
    }
    Ok(())
}

fn other_keys(party: &str) -> Error {
    Error::invalid(format!(
        "`{party}` has sent other row keys to this job, and a second list could show which keys \
         are shared"
    ))
    .with_remedy("submit a table with the same keys, or cancel the job and give it a new `name`")
}
