//! Finds the keys that a job was opened with, for a participant that comes after one has changed.

use hushmath_member::roster::{self, Roster};
use hushmath_member::stored::decode;
use hushmath_member::threads::{parallel_map, wait};
use hushmath_member::transfer::{LONGEST_MESSAGE, response_of};
use hushmath_member::{Error, ErrorKind, Result};
use hushmath_net::{Member, Role, Traffic};
use hushmath_proto::players_client::PlayersClient;
use hushmath_proto::{Definition, FindRequest};

use super::Registry;

impl Registry {
    /// Finds a job's definition for a participant. Its player has the job only once the participant
    /// has joined, and so asks the other players.
    pub(crate) fn find_definition_anywhere(
        &self,
        caller: &Member,
        request: FindRequest,
    ) -> Result<Definition> {
        let home = &self.home;
        let own = home.member()?;
        let network = home.network();
        let found = self.find_definition(caller, &request.slot);
        if own.role != Role::Player || !found.as_ref().is_err_and(is_unknown) {
            return found;
        }
        let others = request
            .players
            .iter()
            .take(self.protocols.max_players())
            .filter_map(|name| network.get(name));
        let others = others.filter(|other| other.role == Role::Player && other.name != own.name);
        let mut answers = parallel_map(others.collect(), |player| {
            let peer = home.dial(player, &Traffic::default())?;
            let mut calls =
                PlayersClient::new(peer.channel()).max_decoding_message_size(LONGEST_MESSAGE);
            response_of(&peer, wait(calls.find(request.clone())))
        });
        // A definition comes first, and then any failure, since a player that cannot be asked may
        // have the job.
        answers.sort_by_key(|response| response.as_ref().err().map(is_unknown));
        answers.into_iter().next().unwrap_or(found)
    }

    /// Refuses a roster with former keys, unless the job is already open under them. Each player
    /// opens a job by itself, and one that used former keys while another used the current ones
    /// would wait for ever.
    pub(super) fn check_former_keys(&self, roster: &Roster, opener: &Member) -> Result<()> {
        let network = self.home.network();
        let is_former = |member: &&Member| {
            network.by_key(&member.key).is_some_and(|entry| entry.key != member.key)
        };
        let Some(outdated) = roster.members.iter().find(is_former) else { return Ok(()) };
        match self.find_definition_anywhere(opener, roster.find_request()) {
            Ok(open) if roster::id_of(&open) == roster.id => Ok(()),
            Err(error) if !is_unknown(&error) => Err(error),
            _ => Err(Error::invalid(format!(
                "its network.toml has a newer key for `{}`",
                outdated.name
            ))
            .with_remedy("put that entry into yours")),
        }
    }

    /// The job that was last opened here under a name key. One in which the caller has no part
    /// looks like none, since that key can be guessed.
    pub fn find_definition(&self, caller: &Member, name_key: &[u8]) -> Result<Definition> {
        let name_key = name_key
            .try_into()
            .map_err(|_| Error::malformed("the caller", "a slot that is not 32 bytes long"))?;
        let job = self.home.store.latest_with_name_key(name_key)?.ok_or_else(Error::unknown_job)?;
        let stored: Definition = decode(&job.definition.ok_or_else(Error::unknown_job)?)?;
        let members = roster::members(&stored)?;
        let is_caller = |member: &Member| {
            member.name == caller.name && caller.keys().any(|key| key == member.key)
        };
        let is_invited = self.held.read().get(&job.id).is_some_and(|held| held.invites(caller));
        if !(is_invited || members.iter().any(is_caller)) {
            return Err(Error::unknown_job());
        }
        let members = members.iter().map(roster::public_member).collect();
        Ok(Definition {
            job: stored.job,
            members,
            plan_digest: stored.plan_digest,
            ..Definition::default()
        })
    }
}

fn is_unknown(error: &Error) -> bool {
    error.kind() == ErrorKind::NotReady
}
