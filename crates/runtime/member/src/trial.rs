//! Homes for all of a job's members at once.

use std::net::TcpListener;
use std::path::Path;

use hushmath_net::{Address, Attestation, Identity, Member, Network, Role};
use hushmath_store::write_private;
use hushmath_text::{printable, shown};
use rayon::ThreadPoolBuilder;
use rayon::prelude::*;

use crate::daemons::DaemonSpec;
use crate::error::listed;
use crate::home::NETWORK_FILE;
use crate::{Error, Home, Result};

const HOMES_AT_ONCE: usize = 8;

/// Makes a ready home `dir/<name>` for each participant and daemon, and gives the members.
///
/// A daemon that is not in `addresses` gets a free port on loopback. `attestation` is asked only if
/// one of the daemons hosts an enclave.
pub fn create_homes(
    participants: &[&str],
    daemons: Vec<DaemonSpec>,
    dir: &Path,
    addresses: &[(String, Address)],
    attestation: impl Fn() -> Result<Attestation>,
) -> Result<Vec<Member>> {
    for (index, (name, _)) in addresses.iter().enumerate() {
        if !daemons.iter().any(|daemon| daemon.name == *name) {
            let names = listed(&daemons.iter().map(|daemon| &daemon.name).collect::<Vec<_>>());
            return Err(Error::invalid(format!("`{}` is no daemon of this job", printable(name)))
                .with_remedy(format!("give addresses for: {names}")));
        }
        if addresses[..index].iter().any(|(earlier, _)| earlier == name) {
            return Err(
                Error::invalid(format!("`{name}` is given two addresses")).with_remedy("keep one")
            );
        }
    }

    // Each port is held until all are chosen, so that no two daemons get the same.
    let mut members = Vec::new();
    let mut listeners = Vec::new();
    let participants = participants.iter().map(|&name| DaemonSpec {
        name: name.to_owned(),
        role: Role::Party,
        owner: None,
    });
    for DaemonSpec { name, role, owner } in participants.chain(daemons) {
        let address = match addresses.iter().find(|(daemon, _)| *daemon == name) {
            Some((_, address)) => Some(address.clone()),
            None if role == Role::Party => None,
            None => Some(free_port(&mut listeners)?),
        };
        if dir.join(&name).exists() {
            let home = shown(&dir.join(&name));
            return Err(Error::invalid(format!(
                "{home} exists already, and homes are never replaced"
            ))
            .with_remedy("choose another folder"));
        }
        let attestation = if role == Role::Enclave { attestation()? } else { Default::default() };
        let mut member = Member::new(name, role, Identity::generate().public_key());
        member.address = address;
        member.owner = owner;
        member.attestation = attestation;
        members.push(member);
    }
    // The network is checked with placeholder keys, so that a bad address is found before anything
    // is written.
    Network::new(members.clone())?;

    // Making a home is mostly waiting for the disk, so this takes none of the threads that compute.
    let threads = ThreadPoolBuilder::new().num_threads(members.len().min(HOMES_AT_ONCE)).build();
    let threads =
        threads.map_err(|error| Error::temporary(format!("cannot start threads: {error}")))?;
    threads.install(|| {
        members.par_iter_mut().try_for_each(|member| {
            Home::create(dir.join(&member.name)).map(|key| member.key = key)
        })?;
        let network = Network::new(members.clone())?.to_toml();
        members.par_iter().try_for_each(|member| {
            write_private(dir.join(&member.name).join(NETWORK_FILE), network.as_bytes())
        })?;
        Ok(members)
    })
}

fn free_port(listeners: &mut Vec<TcpListener>) -> Result<Address> {
    let failed = |error| {
        Error::temporary(format!("cannot find a free port on loopback: {error}"))
            .with_remedy("try again")
    };
    let listener = TcpListener::bind("127.0.0.1:0").map_err(failed)?;
    let address = listener.local_addr().map_err(failed)?;
    listeners.push(listener);
    Ok(address.into())
}
