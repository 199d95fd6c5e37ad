//! The keys of random parties, for jobs that join or have several rows a key.

use std::collections::BTreeSet;

use rand::prelude::*;

use crate::parties::pick;

/// How two sets of keys lie to each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Overlap {
    /// One of them is empty.
    Empty,
    Disjoint,
    Equal,
    Nested,
    Partial,
}

impl Overlap {
    pub(crate) const ALL: [Overlap; 5] =
        [Self::Empty, Self::Disjoint, Self::Equal, Self::Nested, Self::Partial];

    pub(crate) fn of(a: &BTreeSet<u32>, b: &BTreeSet<u32>) -> Overlap {
        match a.intersection(b).count() {
            _ if a.is_empty() || b.is_empty() => Self::Empty,
            0 => Self::Disjoint,
            _ if a == b => Self::Equal,
            shared if shared == a.len().min(b.len()) => Self::Nested,
            _ => Self::Partial,
        }
    }

    /// A set that is likely to lie so to `other`, which has no key above `universe`.
    pub(crate) fn draw(
        self,
        random: &mut StdRng,
        other: &BTreeSet<u32>,
        universe: u32,
    ) -> BTreeSet<u32> {
        let mut is_taken = |key: &u32| match self {
            Self::Empty => false,
            Self::Disjoint => !other.contains(key),
            Self::Equal => other.contains(key),
            Self::Nested => other.contains(key) && random.random_ratio(2, 3),
            Self::Partial => random.random_ratio(2, 3),
        };
        (0..universe).filter(|key| is_taken(key)).collect()
    }
}

/// The key of each row of a table that has these keys.
pub(crate) fn repeated(random: &mut StdRng, keys: &BTreeSet<u32>, rows_per_key: usize) -> Vec<u32> {
    keys.iter().flat_map(|&key| vec![key; random.random_range(1..=rows_per_key)]).collect()
}

/// One of the ways to write a key that a join takes for the same.
pub(crate) fn spelt(random: &mut StdRng, key: u32) -> String {
    if key.is_multiple_of(2) {
        pick(random, &[format!("{key}"), format!("00{key}"), format!("{key}.0")])
    } else {
        format!("{}{key}", pick(random, &["é", "É", "e\u{301}"]))
    }
}
