//! The last helper's record of which tag has which token.
//!
//! Tokens are given out in order, so the record is the list of tags. Each party adds one object to
//! it, which has the number of earlier tags, and then the tags that were new in its list.

use std::time::{Duration, Instant};

use hushmath_daemon::Session;
use hushmath_join::{Ledger, Point};
use hushmath_member::Result;
use hushmath_member::life_cycle::objects::JOIN_TAGS;

use super::state::{forgotten, refuse};
use super::{Joined, lists};

/// Looking tags up and storing the new ones is quicker if many are shared, and the server sees the
/// pause. So it is drawn out to a time that depends only on the job, and is several times as long.
const LEAST_TIME: Duration = Duration::from_millis(30);
const TIME_PER_POSITION: Duration = Duration::from_micros(1);

impl Joined {
    /// Gives the index of each tag's token, once that is durable. The server says which parties are
    /// `placed`, and the job ends if the record lacks one: their tokens would be given out again.
    pub(super) fn assign_tokens(
        &self,
        session: &Session,
        party: usize,
        tags: &[Point],
        placed: &[String],
    ) -> Result<Vec<u32>> {
        let end = Instant::now() + LEAST_TIME + TIME_PER_POSITION * self.join.positions();
        let (mut ledger, recorded) = self.ledger(session)?;
        if !placed.iter().all(|name| recorded.contains(&name.as_str())) {
            return Err(session.abort(forgotten()));
        }
        let earlier = ledger.tags().len();
        let assigned = ledger.assign(tags).map_err(|error| refuse(session, "the server", error))?;
        let new = &ledger.tags()[earlier..];
        let name = session.party_name(party);
        // A retry brings the same tags, so none of them is new unless another's object is gone.
        if recorded.contains(&name) && !new.is_empty() {
            return Err(session.abort(forgotten()));
        }
        session.object_made_once(JOIN_TAGS, name, |object| {
            object.append(&(earlier as u32).to_le_bytes())?;
            Ok(lists::records(new).try_for_each(|record| object.append(record))?)
        })?;
        std::thread::sleep(end.saturating_duration_since(Instant::now()));
        Ok(assigned)
    }

    /// The record so far, and the parties that are in it.
    fn ledger<'a>(&self, session: &'a Session) -> Result<(Ledger, Vec<&'a str>)> {
        let mut parts = Vec::new();
        for &party in self.join.parties() {
            let name = session.party_name(party);
            if let Some(object) = session.home.store.object(&session.roster.id, JOIN_TAGS, name)? {
                let earlier = object.read(0)?.try_into().map_or(u32::MAX, u32::from_le_bytes);
                parts.push((earlier as usize, object.len(), name));
            }
        }
        // One that added no tag comes before the next that added any.
        parts.sort_unstable();
        let mut tags = Vec::new();
        for &(earlier, _, name) in &parts {
            if earlier != tags.len() {
                return Err(session.abort(forgotten()));
            }
            lists::append_stored(&session.object(JOIN_TAGS, name)?, 1, &mut tags)?;
        }
        let ledger = Ledger::new(&self.scheme(&session.roster), tags);
        let ledger = ledger.map_err(|_| session.abort(forgotten()))?;
        Ok((ledger, parts.into_iter().map(|(.., name)| name).collect()))
    }
}
