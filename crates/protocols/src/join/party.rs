//! A party blinds its row keys, and decrypts their positions.

use hushmath_client::{JoinedParty, KeysOfParty, ParticipantContext};
use hushmath_join::Party;
use hushmath_member::transfer::Incoming;
use hushmath_member::{Error, Result};
use zeroize::Zeroizing;

use super::{GRANT_CONTEXT, Joined, helpers, lists, reporting};
use crate::classify::operation_failed;

impl JoinedParty for Joined {
    fn key_list(
        &self,
        context: &ParticipantContext<'_>,
        keys: KeysOfParty<'_>,
    ) -> Result<Vec<Vec<u8>>> {
        let party = self.party(context, &keys)?;
        let mut records = Vec::new();
        for (index, helper) in helpers(context.roster).into_iter().enumerate() {
            let (grant, job) = (party.grant(index).to_bytes(), &context.roster.id);
            let sealed = context.home.identity().seal(&helper.key, GRANT_CONTEXT, &[job], &grant);
            records.push(sealed.map_err(Error::invalid)?);
        }

        // Parties that no output pairs hash their keys apart, so no helper learns their overlap.
        let set = (self.join.set_of(keys.party) as u32).to_le_bytes();
        let mut read = Ok(());
        let hashed = keys.table.keys().map_while(|key| {
            let (key, _) = key.map_err(|error| read = Err(error)).ok()?;
            Some([&set[..], &key].concat())
        });
        let report = counting(&keys, keys.table.key_count());
        let list = reporting(report, |progress| party.blind(hashed, progress), operation_failed);
        read?;
        records.extend(lists::records(&list?).map(Vec::from));
        Ok(records)
    }

    fn positions(
        &self,
        context: &ParticipantContext<'_>,
        keys: KeysOfParty<'_>,
        mut reply: Incoming,
    ) -> Result<Vec<u32>> {
        let count = keys.table.key_count();
        let sender = reply.sender().to_owned();
        let encrypted = lists::read(count as usize, &sender, || reply.next_record())?;
        reply.finish()?;
        let party = self.party(context, &keys)?;
        reporting(
            counting(&keys, count),
            |progress| party.positions(&encrypted, progress),
            |error| Error::ended(format!("the helpers of the join sent {error}")),
        )
    }
}

impl Joined {
    /// The party's secrets follow from its private key, the job and its set of keys. So a retry sends
    /// the same list, even from a restored home, while a list of other keys is unrelated to it.
    fn party(&self, context: &ParticipantContext<'_>, keys: &KeysOfParty<'_>) -> Result<Party> {
        let count = keys.table.key_count();
        let is_allowed = self.key_counts(keys.party)?.contains(&count);
        let digest = keys.table.key_digest().filter(|_| is_allowed).ok_or_else(|| {
            Error::invalid("the table does not have the keys that the job declares")
                .with_remedy("read it with the plan's schema for this party")
        })?;
        let roster = context.roster;
        let seed = context.home.identity().mac("join seed 1", &[&roster.id, &digest]);
        Party::new(&self.scheme(roster), &Zeroizing::new(seed), helpers(roster).len(), count as u32)
            .map_err(operation_failed)
    }
}

/// Adds up the items that are done, and reports them against `total`.
fn counting(keys: &KeysOfParty<'_>, total: u64) -> impl FnMut(usize) -> Result<()> {
    let mut done = 0;
    move |items| {
        done += items as u64;
        (keys.progress)(done, total);
        Ok(())
    }
}
