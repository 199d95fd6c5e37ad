//! The daemons that a job needs, and which members of a network they are.

use hushmath_net::{Member, Network, Role};

use crate::approval::own_slot;
use crate::error::listed;
use crate::stored::decode;
use crate::{Error, Home, Prepared, Result, roster};

/// A daemon that a job needs.
pub(crate) struct Seat {
    /// What it is usually called.
    pub name: String,
    pub role: Role,
    /// Of a player.
    pub owner: Option<String>,
}

impl Seat {
    /// The job's only daemon in this role.
    pub(crate) fn sole(role: Role) -> Seat {
        Seat { name: role.to_string(), role, owner: None }
    }
}

/// A home keeps to the keys that it approved, but follows a daemon to a new address.
pub(crate) fn daemons_of(home: &Home, job: &Prepared) -> Result<Vec<Member>> {
    let network = home.network();
    let pinned = home.store.latest_in_slot(&own_slot(job))?.and_then(|held| held.definition);
    let Some(approved) = pinned else {
        let (seats, file) = (job.scheme()?.daemons(), home.network_file());
        return seats.iter().map(|seat| daemon(&network, seat, &seats, &file).cloned()).collect();
    };
    let mut daemons = roster::members(&decode(&approved)?)?;
    daemons.retain(|member| member.role != Role::Party);
    for daemon in &mut daemons {
        if let Some(entry) = network.by_key(&daemon.key).or_else(|| network.get(&daemon.name)) {
            daemon.address = entry.address.clone().or(daemon.address.take());
            (daemon.owner, daemon.attestation) = (entry.owner.clone(), entry.attestation.clone());
        }
    }
    Ok(daemons)
}

/// A player goes by its owner. Other daemons go by their usual names, or else, if the network has
/// just as many in their role as the job needs, by the order of their names.
pub(crate) fn daemon<'a>(
    network: &'a Network,
    seat: &Seat,
    seats: &[Seat],
    file: &str,
) -> Result<&'a Member> {
    let Seat { name, role, owner } = seat;
    let alike: Vec<&String> = seats
        .iter()
        .filter(|other| (other.role, &other.owner) == (*role, owner))
        .map(|other| &other.name)
        .collect();
    let mut candidates: Vec<&Member> = network
        .members()
        .iter()
        .filter(|member| (member.role, &member.owner) == (*role, owner))
        .collect();
    candidates.sort_by_key(|member| &member.name);
    let named = |name: &String| candidates.iter().copied().find(|member| member.name == *name);
    let found = match alike.iter().all(|name| named(name).is_some()) {
        true => named(name),
        false => candidates
            .iter()
            .zip(&alike)
            .find(|(_, usual)| **usual == name)
            .map(|(member, _)| *member)
            .filter(|_| candidates.len() == alike.len()),
    };
    found.ok_or_else(|| {
        let of = owner.as_ref().map(|owner| format!(" with owner `{owner}`")).unwrap_or_default();
        let remedy = if candidates.len() < alike.len() {
            format!("add the entry that `hushmath keygen --role {role}` prints")
        } else {
            format!("name those for jobs {}", listed(&alike))
        };
        Error::invalid(format!(
            "the job needs {} of role {role}{of}, and {file} has {}; {remedy}",
            alike.len(),
            candidates.len()
        ))
    })
}
