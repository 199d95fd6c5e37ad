//! The public facts of a join: who is in it, and how many positions it has.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use hushmath_table::MAX_CELLS;

use crate::error::Checked;
use crate::file::{Job, Party};
use crate::limits::MAX_POSITIONS;

/// The parties whose rows a job with `align = "join"` matches by key.
///
/// Each of them lays its rows out in a table of [`Join::positions`] rows, in which equal keys have
/// equal positions. All its cells are missing at the other positions.
#[derive(Clone, Debug)]
pub struct Join {
    parties: Vec<usize>,
    members: BTreeMap<usize, Member>,
    positions: u32,
}

#[derive(Clone, Debug)]
struct Member {
    key_counts: RangeInclusive<u64>,
    set: usize,
}

impl Join {
    /// The indices of the parties that some output pairs, in ascending order.
    pub fn parties(&self) -> &[usize] {
        &self.parties
    }

    /// The number of positions, which is the sum of those parties' most keys.
    pub fn positions(&self) -> u32 {
        self.positions
    }

    /// How many keys a party may have, or `None` if it is not joined.
    pub fn key_counts(&self, party: usize) -> Option<RangeInclusive<u64>> {
        self.members.get(&party).map(|member| member.key_counts.clone())
    }

    /// The first of the parties that this one is paired with, directly or not, itself included.
    /// Keys match only within such a set.
    pub fn set_of(&self, party: usize) -> usize {
        self.members.get(&party).map_or(party, |member| member.set)
    }

    /// The join of these sets of paired parties, if there are any.
    pub(crate) fn new(job: &Job, sets: &[Vec<usize>]) -> Checked<Option<Join>> {
        let mut members = BTreeMap::new();
        for set in sets {
            for &party in set {
                let key_counts = job.parties[party].key_counts();
                members.insert(party, Member { key_counts, set: set[0] });
            }
        }
        let joined = || members.keys().map(|&party| &job.parties[party]);
        let Some(largest) = joined().max_by_key(|party| party.most_keys()) else { return Ok(None) };
        let total: u64 = joined().map(|party| party.most_keys()).sum();
        let positions = u32::try_from(total).ok().filter(|&total| total <= MAX_POSITIONS);
        let Some(positions) = positions else {
            return Err(largest.span.fault(
                format!(
                    "the joined parties can have {total} keys together, past the limit of 20 million positions in a join"
                ),
                "lower `max_rows`, or `max_keys` where a key has several rows",
            ));
        };
        let columns = |party: &Party| party.schema.columns.len() as u64;
        if let Some(wide) = joined().find(|party| total * columns(party) > MAX_CELLS) {
            return Err(wide.span.fault(
                format!(
                    "the join's {total} positions times the {} columns of `{}` pass the limit of 100 million cells a party",
                    columns(wide),
                    wide.name()
                ),
                "lower `max_rows` or `max_keys`, or declare only the columns that the outputs use",
            ));
        }
        Ok(Some(Join { parties: members.keys().copied().collect(), members, positions }))
    }
}
