//! Who takes part in a job, and the id that follows from it.

use hushmath_job::Job;
use hushmath_net::{Member, Network, Peer, PublicKey, Role, Traffic};
use hushmath_proto::Definition;
use hushmath_store::JobId;
use sha2::{Digest, Sha256};

use crate::error::listed;
use crate::{Error, Home, Prepared, Result};

/// A job's members with their keys: the parties, then the other receivers, then the daemons.
pub(crate) struct Roster {
    pub id: JobId,
    /// Only one job with this name and these members' names may be live at a daemon.
    pub slot: [u8; 32],
    pub members: Vec<Member>,
    canonical: String,
    pub plan_digest: Vec<u8>,
}

impl Roster {
    /// The job's members as `network` has them. `file` names it in messages.
    pub(crate) fn from_network(job: &Prepared, network: &Network, file: &str) -> Result<Roster> {
        let mut members = Vec::new();
        for name in job.plan().job().participants() {
            match network.get(name) {
                Some(member) if member.role == Role::Party => members.push(member.clone()),
                Some(member) => {
                    let role = member.role;
                    return Err(Error::invalid(format!(
                        "{file} has `{name}` as a {role}, but parties and receivers need role \"party\""
                    )));
                }
                None => {
                    return Err(Error::invalid(format!(
                        "{file} has no member `{name}`; add the entry that `hushmath keygen` printed for it"
                    )));
                }
            }
        }
        for (name, role) in job.scheme()?.daemons() {
            members.push(daemon(network, &name, role, file)?.clone());
        }
        Ok(Roster::new(job.plan().job(), members, job.digest()?))
    }

    /// The roster that a caller proposes, if `network` agrees on every member. Addresses come from
    /// `network` alone.
    pub(crate) fn vouched(
        job: &Prepared,
        proposed: &[Member],
        network: &Network,
    ) -> Result<Roster> {
        let vouch = |member: &Member| match network.get(&member.name) {
            Some(known) if (known.key, known.role) == (member.key, member.role) => {
                Ok(known.clone())
            }
            known => Err(Error::invalid(format!(
                "its network.toml has {} `{}`; have its operator compare that entry with yours",
                if known.is_some() { "another key or role for" } else { "no member" },
                member.name
            ))),
        };
        let vouched = Network::new(proposed.iter().map(vouch).collect::<Result<_>>()?)?;
        Roster::from_network(job, &vouched, "the job's list of members")
    }

    /// The roster that this member pinned when it first took up the job.
    pub(crate) fn pinned(job: &Prepared, definition: &Definition) -> Result<Roster> {
        if definition.plan_digest != job.digest()? {
            return Err(Error::invalid(
                "this job was opened by a version of Hushmath that plans it differently; finish it with that version, or change its `name`",
            ));
        }
        Ok(Roster::new(job.plan().job(), members(definition)?, definition.plan_digest.clone()))
    }

    fn new(job: &Job, members: Vec<Member>, plan_digest: Vec<u8>) -> Roster {
        let canonical = job.canonical();
        let mut names: Vec<&[u8]> = members.iter().map(|member| member.name.as_bytes()).collect();
        names.sort_unstable();
        let slot = hash("hushmath job slot 1", [job.name().as_bytes()].into_iter().chain(names));
        Roster { id: job_id(&canonical, &members), slot, members, canonical, plan_digest }
    }

    /// With the addresses, for this member to store.
    pub(crate) fn definition(&self) -> Definition {
        let member = |member: &Member| hushmath_proto::Member {
            name: member.name.clone(),
            role: member.role.to_string(),
            key: member.key.as_bytes().to_vec(),
            address: member.address.as_ref().map(ToString::to_string),
        };
        Definition {
            job: self.canonical.clone(),
            members: self.members.iter().map(member).collect(),
            plan_digest: self.plan_digest.clone(),
        }
    }

    pub(crate) fn public_definition(&self) -> Definition {
        let mut definition = self.definition();
        definition.members.iter_mut().for_each(|member| member.address = None);
        definition
    }

    pub(crate) fn by_key(&self, key: &PublicKey) -> Option<&Member> {
        self.members.iter().find(|member| member.key == *key)
    }

    pub(crate) fn named(&self, name: &str) -> Result<&Member> {
        let member = self.members.iter().find(|member| member.name == name);
        member.ok_or_else(|| {
            Error::invalid(format!(
                "`{}` is not a member of this job",
                hushmath_table::printable(name)
            ))
        })
    }

    pub(crate) fn with_role(&self, role: Role) -> Result<&Member> {
        let member = self.members.iter().find(|member| member.role == role);
        member.ok_or_else(|| Error::invalid(format!("this job has no {role}")))
    }

    /// A link to one of the job's daemons. Its key is the pinned one, but it may have moved.
    pub(crate) fn dial(&self, role: Role, home: &Home, traffic: &Traffic) -> Result<Peer> {
        let pinned = self.with_role(role)?;
        Ok(Peer::new(&home.identity, home.network.by_key(&pinned.key).unwrap_or(pinned), traffic)?)
    }
}

pub(crate) fn job_id(canonical: &str, members: &[Member]) -> JobId {
    let members = members.iter().flat_map(|member| [member.name.as_bytes(), member.key.as_bytes()]);
    hash("hushmath job id 1", [canonical.as_bytes()].into_iter().chain(members))
}

pub(crate) fn members(definition: &Definition) -> Result<Vec<Member>> {
    let member = |member: &hushmath_proto::Member| {
        hushmath_net::check_name(&member.name)?;
        Ok(Member {
            name: member.name.clone(),
            role: member.role.parse()?,
            key: PublicKey::from_bytes(&member.key)?,
            address: member.address.as_deref().map(str::parse).transpose()?,
            owner: None,
        })
    };
    definition.members.iter().map(member).collect()
}

/// How two definitions differ, in words.
pub(crate) fn difference(ours: &Definition, theirs: &Definition) -> String {
    let only_in = |text: &'_ str, other: &str| {
        let other: std::collections::HashSet<&str> = other.lines().collect();
        let line = text.lines().find(|line| !other.contains(line))?;
        Some(line.chars().take(200).collect::<String>())
    };
    match (only_in(&ours.job, &theirs.job), only_in(&theirs.job, &ours.job)) {
        (Some(ours), Some(theirs)) => format!("it has `{ours}` where yours has `{theirs}`"),
        (Some(ours), None) => format!("it has `{ours}`, and yours does not"),
        (None, Some(theirs)) => format!("yours has `{theirs}`, and it does not"),
        (None, None) if ours.job != theirs.job => "its parties are in another order".to_owned(),
        (None, None) => {
            let differs = |member: &&hushmath_proto::Member| {
                !theirs.members.iter().any(|other| {
                    (&other.name, &other.role, &other.key)
                        == (&member.name, &member.role, &member.key)
                })
            };
            let names: Vec<&str> =
                ours.members.iter().filter(differs).map(|member| member.name.as_str()).collect();
            format!(
                "its entry differs from your network.toml for: {}",
                if names.is_empty() { "the list of members".into() } else { listed(&names) }
            )
        }
    }
}

/// SHA-256 of `parts`, each with its length.
pub(crate) fn hash<'a>(context: &'a str, parts: impl IntoIterator<Item = &'a [u8]>) -> [u8; 32] {
    let mut hasher = Sha256::new();
    for part in [context.as_bytes()].into_iter().chain(parts) {
        hasher.update((part.len() as u64).to_le_bytes());
        hasher.update(part);
    }
    hasher.finalize().into()
}

/// Names a published key.
pub(crate) fn fingerprint(key: &[u8]) -> Vec<u8> {
    Sha256::digest(key).to_vec()
}

/// The member with the daemon's usual name, or else the only one in its role.
fn daemon<'a>(network: &'a Network, name: &str, role: Role, file: &str) -> Result<&'a Member> {
    let candidates: Vec<&Member> =
        network.members().iter().filter(|member| member.role == role).collect();
    match (candidates.iter().find(|member| member.name == name), candidates.as_slice()) {
        (Some(member), _) | (None, [member]) => Ok(member),
        (None, []) => Err(Error::invalid(format!(
            "{file} has no {role}, which this job needs; add its entry"
        ))),
        (None, _) => Err(Error::invalid(format!(
            "{file} has several members of role {role}; name the one for jobs `{name}`"
        ))),
    }
}
