//! Inputs that outlive their job.
//!
//! A dataset is stored under an id of its own, which no job has and so nothing expires: its upload as
//! an object, and then a fact that accepts it. A job that names it takes that upload for its input.

use hushmath_net::{Member, PublicKey, Role};
use hushmath_proto::{AcceptedInput, Dataset};
use hushmath_store::{JobId, ObjectName, Store};
use prost::Message;

use super::driver::end_if_unpaired;
use super::{INPUT, accepted};
use crate::daemon::{Session, Transition};
use crate::error::quoted;
use crate::hash::hash;
use crate::stored::decode;
use crate::{Error, Home, Result};

const DATASET: &str = "dataset";

/// Where a party's upload for this job is kept.
pub(super) fn shelf(session: &Session, party: usize) -> JobId {
    let name = session.job.plan().job().parties()[party].dataset();
    name.map_or(session.roster.id, |name| id(&session.roster.members[party].key, name))
}

/// Accepts an upload as the party's dataset, unless another job has just done so.
pub(super) fn create(
    session: &Session,
    party: usize,
    name: &str,
    input: AcceptedInput,
) -> Result<()> {
    let (store, owner) = (&session.home.store, &session.roster.members[party].key);
    let dataset =
        Dataset { name: name.to_owned(), terms: terms(session, party)?, input: Some(input) };
    store.put_once(&catalogue(owner), DATASET, name, &[])?;
    Ok(store.put_once(&id(owner, name), DATASET, "", &dataset.encode_to_vec()).map(drop)?)
}

/// Takes the party's dataset for its input, if the job names one and it is stored.
pub(super) fn attach(session: &Session, transition: &Transition<'_>, party: usize) -> Result<()> {
    let (declared, owner) =
        (&session.job.plan().job().parties()[party], &session.roster.members[party]);
    let Some(name) = declared.dataset() else { return Ok(()) };
    let (None, Some(dataset)) =
        (accepted(session, &owner.name)?, find(&session.home.store, &owner.key, name)?)
    else {
        return Ok(());
    };

    let (ours, input) = (terms(session, party)?, dataset.input.unwrap_or_default());
    let only_in = |one: &[String], other: &[String]| {
        one.iter().find(|line| !other.contains(line)).map(|line| quoted(line))
    };
    let difference = match (only_in(&dataset.terms, &ours), only_in(&ours, &dataset.terms)) {
        (Some(line), _) => format!("was stored with `{line}`"),
        (_, Some(line)) => format!("was stored without `{line}`"),
        _ if !session.job.plan().public_row_counts(party).contains(&input.rows) => {
            format!("has {} rows", input.rows)
        }
        _ => {
            transition.record(INPUT, &owner.name, &input.encode_to_vec())?;
            return end_if_unpaired(session, transition);
        }
    };
    Err(Error::invalid(format!(
        "the dataset `{name}` does not fit this job: it {difference}. Cancel the job and declare the dataset as it was stored, or name a new one"
    )))
}

/// Those under the owner's former keys too, each with the id that it is stored under.
pub(super) fn list(store: &Store, owner: &Member) -> Result<Vec<(JobId, Dataset)>> {
    let mut datasets = Vec::new();
    for key in owner.keys() {
        for (name, _) in store.facts(&catalogue(&key), DATASET)? {
            datasets.extend(find(store, &key, &name)?.map(|dataset| (id(&key, &name), dataset)));
        }
    }
    Ok(datasets)
}

pub(super) fn delete(store: &Store, owner: &Member, name: &str) -> Result<()> {
    let mut is_known = false;
    for key in owner.keys() {
        if store.fact(&catalogue(&key), DATASET, name)?.is_some() {
            is_known = true;
            store.purge(&id(&key, name))?;
        }
    }
    if !is_known {
        return Err(Error::invalid(format!(
            "the caller has no dataset `{}` here; `hushmath dataset list` shows those it has",
            quoted(name)
        )));
    }
    Ok(())
}

/// The size of a member's datasets.
pub(crate) fn bytes(home: &Home, owner: &Member) -> Result<u64> {
    let network = home.network();
    let datasets = list(&home.store, network.by_key(&owner.key).unwrap_or(owner))?;
    datasets.iter().map(|(id, _)| Ok(home.store.object_bytes(id)?)).sum()
}

/// Whether the upload that a job took for a party's input is still that party's dataset.
pub(super) fn is_kept(session: &Session, party: usize, input: &AcceptedInput) -> Result<bool> {
    let dataset = at(&session.home.store, &shelf(session, party))?;
    Ok(dataset.and_then(|dataset| dataset.input).is_some_and(|kept| kept.attempt == input.attempt))
}

/// The uploads of everybody's datasets.
pub(super) fn uploads(store: &Store) -> Result<Vec<ObjectName>> {
    let mut names = Vec::new();
    for id in store.ids_with(DATASET)? {
        let input = at(store, &id)?.and_then(|dataset| dataset.input);
        names.extend(input.map(|input| ObjectName::new(&id, INPUT, &input.attempt)));
    }
    Ok(names)
}

/// The dataset that is stored under an id.
pub(crate) fn at(store: &Store, id: &JobId) -> Result<Option<Dataset>> {
    store.fact(id, DATASET, "")?.map(|stored| decode(&stored)).transpose()
}

fn find(store: &Store, owner: &PublicKey, name: &str) -> Result<Option<Dataset>> {
    at(store, &id(owner, name))
}

/// What every job over the dataset must have alike, a line each.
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

fn id(owner: &PublicKey, name: &str) -> JobId {
    hash("hushmath dataset 1", [&owner.as_bytes()[..], name.as_bytes()])
}

/// Has a fact for each name that the owner has ever used.
fn catalogue(owner: &PublicKey) -> JobId {
    hash("hushmath dataset names 1", [&owner.as_bytes()[..]])
}
