//! Who takes part in a job, and the id that follows from it.

use std::collections::HashSet;

use hushmath_job::{Job, NO_DEALER, Party};
use hushmath_net::{Member, Network, PublicKey, Role};
use hushmath_proto::{Definition, FindRequest, JobRef};
use hushmath_store::JobId;

use crate::daemons::member_for;
use crate::error::listed;
use crate::hash::hash;
use crate::{Error, PreparedJob, Result};

/// A job's members with their keys: the parties, then the other receivers, then the daemons.
///
/// The parties of a survey are *invited*: each has its key pinned only when it joins, and is no part
/// of the job's id. The daemons' rosters lack them, and one's own roster has it last.
pub struct Roster {
    /// A hash of the job's canonical form, and of its members' names and keys.
    pub id: JobId,
    /// A hash of the job's name and its members' names. A coordinator has one live job for each.
    pub name_key: [u8; 32],
    /// A hash of the job's name alone.
    pub name_hash: [u8; 32],
    /// The members, in the order given above.
    pub members: Vec<Member>,
    /// How many of the members the job was opened with.
    founders: usize,
    canonical: String,
    /// The [`PreparedJob::digest`] that the job was opened with.
    pub plan_digest: Vec<u8>,
}

impl Roster {
    /// Looks the job's members up in `network`, which messages call `file`.
    pub fn from_network(job: &PreparedJob, network: &Network, file: &str) -> Result<Roster> {
        let mut members = Vec::new();
        for name in founding_participants(job.plan().job()) {
            match network.get(name) {
                Some(member) if member.role == Role::Party => members.push(member.clone()),
                Some(member) => {
                    let role = member.role;
                    return Err(Error::invalid(format!(
                        "{file} has `{name}` as a {role}, but parties and receivers need role \
                         \"party\""
                    )));
                }
                None => {
                    return Err(Error::invalid(format!("{file} has no member `{name}`"))
                        .with_remedy("add the entry that `hushmath keygen` printed for it"));
                }
            }
        }
        let specs = job.instance()?.daemons();
        for spec in &specs {
            members.push(member_for(network, spec, &specs, file)?.clone());
        }
        Ok(Roster::new(job.plan().job(), members, job.digest()?))
    }

    /// The roster that a caller proposes, if `network` agrees on every member. A key may be a
    /// former one. Addresses come from `network` alone.
    pub fn verified(job: &PreparedJob, proposed: &[Member], network: &Network) -> Result<Roster> {
        let verify = |member: &Member| match network.get(&member.name) {
            Some(known) if known.stands_for(member) => {
                let mut entry = known.clone();
                entry.key = member.key;
                entry.former_keys.clear();
                Ok(entry)
            }
            known => Err(Error::invalid(format!(
                "its network.toml has {} `{}`",
                if known.is_some() { "another key or role for" } else { "no member" },
                member.name
            ))
            .with_remedy("have its operator compare that entry with yours")),
        };
        let verified = Network::new(proposed.iter().map(verify).collect::<Result<_>>()?)?;
        Roster::from_network(job, &verified, "the job's list of members")
    }

    /// The roster that this member stored when it first took up the job. If the job's plan has
    /// changed since, the error says that the job has ended.
    pub fn pinned(job: &PreparedJob, definition: &Definition) -> Result<Roster> {
        if definition.plan_digest != job.digest()? {
            return Err(Error::plan_changed());
        }
        Roster::stored(job.plan().job(), definition)
    }

    /// Like [`Roster::pinned`], but without a check of the plan, for work that does not depend on
    /// it.
    pub(crate) fn stored(job: &Job, definition: &Definition) -> Result<Roster> {
        Ok(Roster::new(job, members(definition)?, definition.plan_digest.clone()))
    }

    fn new(job: &Job, members: Vec<Member>, plan_digest: Vec<u8>) -> Roster {
        let canonical = job.canonical();
        let founders = members.iter().take_while(|member| !is_invited(job, member)).count();
        let daemons = members.iter().filter(|member| member.role != Role::Party);
        let names = job.participants().chain(daemons.map(|daemon| daemon.name.as_str()));
        let mut names: Vec<&[u8]> = names.map(str::as_bytes).collect();
        names.sort_unstable();
        let name_key =
            hash("hushmath job slot 1", [job.name().as_bytes()].into_iter().chain(names));
        let id = job_id(
            &canonical,
            members[..founders].iter().map(|member| (&member.name, &member.key.as_bytes()[..])),
        );
        let name_hash = name_hash(job);
        Roster { id, name_key, name_hash, members, founders, canonical, plan_digest }
    }

    /// The roster as one member has it, which adds that member if it is invited.
    pub fn with_own(mut self, job: &Job, own: Member) -> Roster {
        self.members.extend(is_invited(job, &own).then_some(own));
        self
    }

    /// The job and its members with their addresses, for this member to store.
    pub fn definition(&self) -> Definition {
        let member = |member: &Member| hushmath_proto::Member {
            address: member.address.as_ref().map(ToString::to_string),
            ..public_member(member)
        };
        Definition {
            job: self.canonical.clone(),
            members: self.members.iter().map(member).collect(),
            plan_digest: self.plan_digest.clone(),
            ..Definition::default()
        }
    }

    /// The job and its members without their addresses, to send to a daemon.
    pub fn public_definition(&self) -> Definition {
        let mut definition = self.definition();
        definition.members.truncate(self.founders);
        definition.members.iter_mut().for_each(|member| member.address = None);
        definition
    }

    /// The message that names this job in a call.
    pub fn reference(&self) -> JobRef {
        JobRef { job_id: self.id.into(), statement: None }
    }

    /// The message that asks a coordinator for the job that was opened under this name key.
    pub fn find_request(&self) -> FindRequest {
        let players = self.all(Role::Player).map(|player| player.name.clone()).collect();
        FindRequest { slot: self.name_key.into(), players }
    }

    /// The member that has this key in the job.
    pub fn by_key(&self, key: &PublicKey) -> Option<&Member> {
        self.members.iter().find(|member| member.key == *key)
    }

    /// The member that has this name.
    pub fn named(&self, name: &str) -> Result<&Member> {
        let member = self.members.iter().find(|member| member.name == name);
        member.ok_or_else(|| {
            Error::invalid(format!(
                "`{}` is not a member of this job",
                hushmath_text::printable(name)
            ))
        })
    }

    /// The first member that has this role.
    pub fn with_role(&self, role: Role) -> Result<&Member> {
        let member = self.members.iter().find(|member| member.role == role);
        member.ok_or_else(|| Error::invalid(format!("this job has no {role}")))
    }

    /// The members that have this role, in the job's order.
    pub fn all(&self, role: Role) -> impl Iterator<Item = &Member> {
        self.members.iter().filter(move |member| member.role == role)
    }

    /// A member's index among those of its role.
    pub fn index(&self, role: Role, key: &PublicKey) -> Result<usize> {
        self.all(role)
            .position(|member| member.key == *key)
            .ok_or_else(|| Error::invalid(format!("this is no {role} of the job")))
    }

    /// The daemon that a participant talks to: its own player, or else the server.
    pub fn coordinator_of(&self, participant: &Member) -> Result<&Member> {
        let player = self
            .all(Role::Party)
            .zip(self.all(Role::Player))
            .find(|(owner, _)| owner.key == participant.key);
        player.map_or_else(|| self.with_role(Role::Server), |(_, player)| Ok(player))
    }
}

/// The parties of a survey. Another job has none that are invited.
pub fn invited(job: &Job) -> &[Party] {
    job.min_parties().map_or(&[], |_| job.parties())
}

/// Whether a member is a party of a survey.
pub fn is_invited(job: &Job, member: &Member) -> bool {
    member.role == Role::Party && invites(job, &member.name)
}

/// Whether the job is a survey, and has a party of this name.
pub fn invites(job: &Job, name: &str) -> bool {
    invited(job).iter().any(|party| party.name() == name)
}

/// The participants whose keys are pinned when a job opens.
pub(crate) fn founding_participants(job: &Job) -> impl Iterator<Item = &str> {
    job.participants().skip(invited(job).len())
}

/// The id of the job that a caller defines. It checks no key, which takes long for many.
pub fn id_of(definition: &Definition) -> JobId {
    job_id(&definition.job, definition.members.iter().map(|member| (&member.name, &member.key[..])))
}

/// The id of the job that has this canonical form and these members.
fn job_id<'a>(canonical: &'a str, members: impl Iterator<Item = (&'a String, &'a [u8])>) -> JobId {
    let members = members.flat_map(|(name, key)| [name.as_bytes(), key]);
    hash("hushmath job id 1", [canonical.as_bytes()].into_iter().chain(members))
}

/// A hash of the job's name, by which a daemon finds other jobs of that name.
pub fn name_hash(job: &Job) -> [u8; 32] {
    hash("hushmath job name 1", [job.name().as_bytes()])
}

/// A member's entry as it is sent to others, without its address.
pub fn public_member(member: &Member) -> hushmath_proto::Member {
    let name = member.name.clone();
    let role = member.role.to_string();
    hushmath_proto::Member { name, role, key: member.key.as_bytes().to_vec(), address: None }
}

/// Parses and checks the members of a definition.
pub fn members(definition: &Definition) -> Result<Vec<Member>> {
    let member = |member: &hushmath_proto::Member| {
        hushmath_net::check_name(&member.name)?;
        let mut entry =
            Member::new(&member.name, member.role.parse()?, PublicKey::from_bytes(&member.key)?);
        entry.address = member.address.as_deref().map(str::parse).transpose()?;
        Ok(entry)
    };
    definition.members.iter().map(member).collect()
}

/// The `min_count` of each of two canonical forms, if they differ in that and in nothing else.
pub fn differing_min_counts(forms: [&str; 2]) -> Option<[u64; 2]> {
    let count_in = |line: &str| line.strip_prefix("min_count = ")?.parse().ok();
    let [ours, theirs] = forms.map(|form| form.lines().filter(|line| count_in(line).is_none()));
    let counts = forms.map(|form| form.lines().find_map(count_in).unwrap_or(1));
    (counts[0] != counts[1] && ours.eq(theirs)).then_some(counts)
}

/// Says how two definitions differ, for a message to the member that sent `theirs`.
pub fn difference(ours: &Definition, theirs: &Definition) -> String {
    if let Some([ours, theirs]) = differing_min_counts([&ours.job, &theirs.job]) {
        return format!("it has `min_count = {ours}` where yours has `min_count = {theirs}`");
    }
    // Under `spdz`, only a job without a dealer has a line for that.
    let no_dealer = &format!("{NO_DEALER}\n");
    if ours.job != theirs.job
        && ours.job.replace(no_dealer, "") == theirs.job.replace(no_dealer, "")
    {
        let [ours, theirs] = [ours, theirs].map(|each| !each.job.contains(no_dealer));
        return format!(
            "it has `dealer = {ours}` under `[options]` where yours has `dealer = {theirs}`"
        );
    }
    let participants_only_in = |one: &Definition, other: &Definition| {
        let other: HashSet<&str> = other.members.iter().map(|member| &*member.name).collect();
        let parties = one.members.iter().filter(|member| member.role == Role::Party.to_string());
        let names = parties.map(|member| &*member.name).filter(|name| !other.contains(name));
        Some(listed(&names.collect::<Vec<_>>())).filter(|names| !names.is_empty())
    };
    let only_in = |text: &'_ str, other: &str| {
        let other: HashSet<&str> = other.lines().collect();
        let line = text.lines().find(|line| !other.contains(line))?;
        Some(line.chars().take(200).collect::<String>())
    };
    let differing = match (participants_only_in(ours, theirs), participants_only_in(theirs, ours)) {
        (None, None) => (only_in(&ours.job, &theirs.job), only_in(&theirs.job, &ours.job)),
        participants => participants,
    };
    match differing {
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
