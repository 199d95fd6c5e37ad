//! What one reduction keeps of its rows. It sees only those that one of its terms selects.

use num_bigint::BigInt;
use num_traits::{Signed, Zero};

use crate::Integers;
use crate::graph::Test;

/// A reduction over rows, each of which has the value `base` plus its terms.
pub(super) struct Total {
    state: State,
    base: BigInt,
    /// How many rows `state` has taken with their base.
    rows_seen: u64,
    /// The rows and values of each term in the current block.
    terms: Vec<(Vec<usize>, Integers)>,
}

/// A kind of reduction, with its result so far.
pub(super) enum State {
    Sum(BigInt),
    /// How many rows are below zero.
    Negatives(BigInt),
    Max(BigInt),
    /// The rows that are not zero, for a ranking.
    Kept(Integers),
    MaxByKey(KeyMaxima),
}

/// The sum of each key's greatest row, where no row is negative.
#[derive(Default)]
pub(super) struct KeyMaxima {
    of_earlier_keys: BigInt,
    key: u64,
    of_key: BigInt,
}

impl Total {
    pub(super) fn new(state: State, base: BigInt) -> Self {
        Total { state, base, rows_seen: 0, terms: Vec::new() }
    }

    /// Takes a term's values in some rows of a block. It returns true, once a block, if
    /// [`Total::end_block`] must follow.
    pub(super) fn add_term(&mut self, rows: &[usize], values: Integers) -> bool {
        match &mut self.state {
            State::Sum(sum) => {
                *sum += values.sum();
                false
            }
            _ => {
                self.terms.push((rows.to_vec(), values));
                self.terms.len() == 1
            }
        }
    }

    /// Adds up the block's terms row by row. For a maximum by key, `keys` numbers each row's key.
    pub(super) fn end_block(&mut self, keys: &[u64]) {
        let (rows, values) = match <[_; 1]>::try_from(std::mem::take(&mut self.terms)) {
            Ok([only]) => only,
            Err(terms) => {
                let mut all: Vec<usize> = terms.iter().flat_map(|term| &term.0).copied().collect();
                all.sort();
                all.dedup();
                let mut sums = Integers::from(vec![0; all.len()]);
                for (rows, values) in &terms {
                    let place = |row| all.partition_point(|other| other < row);
                    sums.add_at(&rows.iter().map(place).collect::<Vec<_>>(), values);
                }
                (all, sums)
            }
        };
        let values = values.add(&Integers::repeat(&self.base, rows.len()));
        self.rows_seen += rows.len() as u64;
        match &mut self.state {
            State::Sum(sum) => *sum += values.sum(),
            State::Negatives(count) => *count += values.test(Test::Negative).sum(),
            State::Max(best) => *best = values.iter().fold(std::mem::take(best), BigInt::max),
            State::Kept(kept) => kept.append(&values.without_zeros()),
            State::MaxByKey(maxima) => {
                rows.iter()
                    .zip(values.iter())
                    .for_each(|(&row, value)| maxima.add(keys[row], value));
            }
        }
    }

    /// The result over so many rows, which is a single value unless it is for a ranking.
    pub(super) fn finish(self, rows: u64) -> Integers {
        let (base, others) = (self.base, rows - self.rows_seen);
        let value = match self.state {
            State::Sum(sum) => sum + base * others,
            State::Negatives(count) => count + if base.is_negative() { others } else { 0 },
            State::Max(best) if others == 0 => best,
            State::Max(best) => best.max(base),
            State::Kept(mut kept) => {
                if !base.is_zero() {
                    kept.append(&Integers::repeat(&base, others as usize));
                }
                return kept;
            }
            State::MaxByKey(maxima) => maxima.of_earlier_keys + maxima.of_key,
        };
        Integers::repeat(&value, 1)
    }
}

impl KeyMaxima {
    fn add(&mut self, key: u64, value: BigInt) {
        if std::mem::replace(&mut self.key, key) != key {
            self.of_earlier_keys += std::mem::take(&mut self.of_key);
        }
        self.of_key = value.max(std::mem::take(&mut self.of_key));
    }
}
