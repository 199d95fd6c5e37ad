//! Who a job's callers are. A survey's parties are not in its roster: each is known by this
//! daemon's `network.toml`, and keeps the key that it first joined with.

use hushmath_member::audit::{check_event, event};
use hushmath_member::roster::{Roster, invites, is_invited};
use hushmath_member::{Error, Home, Result};
use hushmath_net::{Member, PublicKey, Role};
use hushmath_proto::event::Kind;
use hushmath_proto::{Event, Statement};

use super::Session;

impl Session {
    /// The caller, if it is a member of the job in this role. A participant must still be in
    /// `network.toml` too.
    pub(crate) fn caller(&self, key: &PublicKey, role: Role) -> Result<Member> {
        let member = match self.roster.by_key(key) {
            Some(member) => Some(member.clone()),
            None if role == Role::Party => self.invited(key)?,
            None => None,
        };
        let member =
            member.filter(|member| member.role == role).ok_or_else(|| not_allowed(role))?;
        if role == Role::Party {
            self.check_listed(&member)?;
        }
        check_coordinator(&self.roster, &self.home, key).map(|()| member)
    }

    /// The party of a survey that `network.toml` gives this key. It fails if that party has joined
    /// with another.
    pub fn invited(&self, key: &PublicKey) -> Result<Option<Member>> {
        let network = self.home.network();
        let entry = network.by_key(key).filter(|entry| is_invited(self.job.plan().job(), entry));
        let Some(Member { name, .. }) = entry else { return Ok(None) };
        match self.stored().approval(name)? {
            Some(approval) if approval.key != key.as_bytes() => Err(Error::changed_key(name)),
            _ => Ok(Some(Member::new(name, Role::Party, *key))),
        }
    }

    /// The member that has this name, with its key in the job.
    pub fn member(&self, name: &str) -> Result<Member> {
        if !invites(self.job.plan().job(), name) {
            return self.roster.named(name).cloned();
        }
        let unknown = || {
            Error::invalid(format!("`{name}` has not joined this survey"))
                .with_remedy("have it `join` first")
        };
        let approval = self.stored().approval(name)?.ok_or_else(unknown)?;
        Ok(Member::new(name, Role::Party, PublicKey::from_bytes(&approval.key)?))
    }

    /// The name of the party with this index.
    pub fn party_name(&self, party: usize) -> &str {
        self.job.plan().job().parties()[party].name()
    }

    /// Fails if the operator has taken a member of the job out of `network.toml`.
    pub fn check_listed(&self, member: &Member) -> Result<()> {
        self.home.network().by_key(&member.key).map(drop).ok_or_else(|| {
            Error::invalid(format!(
                "its network.toml no longer has `{}` with the key that is in this job",
                member.name
            ))
            .with_remedy(
                "its operator can put that key back, under `former_keys` if it has changed",
            )
        })
    }

    /// The event of what a member does now, once its statement is checked. A survey takes nothing
    /// unsigned, since its key holder goes by the signatures.
    pub(crate) fn event(
        &self,
        kind: Kind,
        member: &Member,
        statement: Option<Statement>,
    ) -> Result<Event> {
        if statement.is_none() && self.job.plan().job().min_parties().is_some() {
            return Err(Error::malformed(
                &member.name,
                "a call to a survey without a signed statement",
            ));
        }
        let event = event(kind, member, self.home.clock.now(), statement);
        check_event(&self.roster.id, &event, &member.key).map(|()| event)
    }
}

/// Refuses a participant whose coordinator this daemon is not: a player works for its owner alone.
pub(crate) fn check_coordinator(roster: &Roster, home: &Home, caller: &PublicKey) -> Result<()> {
    match roster.by_key(caller).filter(|member| member.role == Role::Party) {
        Some(participant)
            if roster.coordinator_of(participant)?.key != home.identity().public_key() =>
        {
            Err(Error::invalid(format!(
                "`{}` takes part through `{}` alone",
                participant.name,
                roster.coordinator_of(participant)?.name
            )))
        }
        _ => Ok(()),
    }
}

pub(crate) fn not_allowed(role: Role) -> Error {
    match role {
        Role::Party => Error::invalid("the caller is no party or receiver of this job")
            .with_remedy("use the home of one"),
        _ => Error::invalid(format!("only the job's {role} may make this call")),
    }
}
