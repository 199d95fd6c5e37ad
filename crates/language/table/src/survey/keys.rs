//! What a sample's column would be like as a key.

use std::collections::BTreeSet;
use std::hash::BuildHasher;

use foldhash::quality::FixedState;

use crate::key;

const KEPT_HASHES: usize = 256;

/// The cells of a column, taken as keys.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SurveyKeys {
    /// How many differ.
    pub distinct: u64,
    /// The most rows that have the same one.
    pub most_rows: u64,
    /// The least hashes of their normal forms. Up to the lower of two columns' last hashes, a key
    /// that both have is in both sets.
    hashes: BTreeSet<u64>,
}

impl SurveyKeys {
    /// An estimate of how much of the smaller of two columns is also in the other, in per cent.
    pub fn percent_shared(&self, other: &Self) -> usize {
        let full = [self, other].into_iter().filter(|keys| keys.hashes.len() == KEPT_HASHES);
        let last = full.filter_map(|keys| keys.hashes.last().copied()).min().unwrap_or(u64::MAX);
        let fewer = self.hashes.range(..=last).count().min(other.hashes.range(..=last).count());
        100 * self.hashes.intersection(&other.hashes).count() / fewer.max(1)
    }

    /// Takes the `nth` row, counted from 1, of an encoded key.
    pub(super) fn add(&mut self, key: &[u8], nth: u64) {
        self.most_rows = self.most_rows.max(nth);
        if nth == 1 {
            self.distinct += 1;
            self.hashes.insert(FixedState::default().hash_one(key::rough_form(key)));
            if self.hashes.len() > KEPT_HASHES {
                self.hashes.pop_last();
            }
        }
    }
}
