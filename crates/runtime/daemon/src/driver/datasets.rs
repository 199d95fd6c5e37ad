//! A job that takes a stored dataset for a party's input, or stores that input as one.

use hushmath_member::error::peer_message;
use hushmath_member::life_cycle::{Fact, datasets};
use hushmath_member::{Error, Result};
use hushmath_net::Role;
use hushmath_proto::{AcceptedInput, Dataset};
use hushmath_store::JobId;
use prost::Message;

use super::transitions::end_if_unpaired;
use crate::{Session, Transition};

/// The id that a party's upload is stored under: its dataset's if it names one, and else the job's.
pub(crate) fn storage_id(session: &Session, party: usize) -> JobId {
    let name = session.job.plan().job().parties()[party].dataset();
    name.map_or(session.roster.id, |name| datasets::id(&session.roster.members[party].key, name))
}

/// Accepts an upload as the party's dataset, unless another job has just done so.
pub(crate) fn create(
    session: &Session,
    party: usize,
    name: &str,
    input: AcceptedInput,
) -> Result<()> {
    let store = &session.home.store;
    let owner = &session.roster.members[party].key;
    let dataset =
        Dataset { name: name.to_owned(), terms: terms(session, party)?, input: Some(input) };
    datasets::create(store, owner, &dataset)
}

/// Takes the party's dataset for its input, if the job names one and it is stored.
pub(crate) fn attach(session: &Session, transition: &Transition<'_>, party: usize) -> Result<()> {
    let declared = &session.job.plan().job().parties()[party];
    let Some(name) = declared.dataset() else { return Ok(()) };
    let owner = &session.roster.members[party];
    if session.stored().input(&owner.name)?.is_some() {
        return Ok(());
    }
    let Some(dataset) = datasets::find(&session.home.store, &owner.key, name)? else {
        return Ok(());
    };

    let ours = terms(session, party)?;
    let input = dataset.input.unwrap_or_default();
    let only_in = |one: &[String], other: &[String]| {
        one.iter().find(|line| !other.contains(line)).map(|line| peer_message(line))
    };
    let difference = match (only_in(&dataset.terms, &ours), only_in(&ours, &dataset.terms)) {
        (Some(line), _) => format!("was stored with `{line}`"),
        (_, Some(line)) => format!("was stored without `{line}`"),
        _ if !session.job.plan().public_row_counts(party).contains(&input.rows) => {
            format!("has {} rows", input.rows)
        }
        _ => {
            transition.record(Fact::Input, &owner.name, &input.encode_to_vec())?;
            return end_if_unpaired(session, transition);
        }
    };
    Err(Error::invalid(format!("the dataset `{name}` does not fit this job: it {difference}"))
        .with_remedy("Cancel the job and declare the dataset as it was stored, or name a new one"))
}

/// Whether the upload that a job took for a party's input is still that party's dataset.
pub(crate) fn is_current(session: &Session, party: usize, input: &AcceptedInput) -> Result<bool> {
    let dataset = datasets::at(&session.home.store, &storage_id(session, party))?;
    Ok(dataset.and_then(|dataset| dataset.input).is_some_and(|kept| kept.attempt == input.attempt))
}

/// What every job that uses the dataset must agree with, a line for each term.
fn terms(session: &Session, party: usize) -> Result<Vec<String>> {
    let job = session.job.plan().job();
    let mut lines = job.parties()[party].declarations();
    for receiver in job.receivers() {
        lines.push(format!("receiver {}", session.roster.named(receiver)?.key));
    }
    lines.push(format!("server {}", session.roster.with_role(Role::Server)?.key));
    lines.extend(
        session
            .roster
            .all(Role::Proxy)
            .zip(1..)
            .map(|(proxy, number)| format!("proxy {number} {}", proxy.key)),
    );
    Ok(lines)
}
