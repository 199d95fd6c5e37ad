//! Lists of exact integers.

use std::borrow::Cow;
use std::ops::Range;

use num_bigint::BigInt;
use num_integer::Integer;
use num_traits::{One, Signed, ToPrimitive, Zero};

use crate::graph::Test;

/// Integers of any size, held in 128 bits for as long as they all fit.
#[derive(Clone)]
pub struct Integers(Storage);

#[derive(Clone)]
enum Storage {
    Small(Vec<i128>),
    Big(Vec<BigInt>),
}

use Storage::{Big, Small};

impl Default for Integers {
    fn default() -> Self {
        Integers(Small(Vec::new()))
    }
}

impl From<Vec<i128>> for Integers {
    fn from(values: Vec<i128>) -> Self {
        Integers(Small(values))
    }
}

impl FromIterator<BigInt> for Integers {
    fn from_iter<I: IntoIterator<Item = BigInt>>(values: I) -> Self {
        let mut integers = Integers::default();
        values.into_iter().for_each(|value| integers.push(value));
        integers
    }
}

impl Integers {
    /// Iterates over the integers.
    pub fn iter(&self) -> impl Iterator<Item = BigInt> {
        (0..self.len()).filter_map(|index| self.get(index))
    }

    /// Appends an integer.
    pub fn push(&mut self, value: BigInt) {
        match (&mut self.0, value.to_i128()) {
            (Small(values), Some(small)) => values.push(small),
            (Big(values), _) => values.push(value),
            (Small(values), None) => {
                self.0 = Big(values.iter().map(|&small| small.into()).chain([value]).collect())
            }
        }
    }

    /// The residue of each integer modulo `modulus`, which must not be zero. `reduce` gives it for
    /// those that fit 64 bits. Wider ones are divided, in a time that depends on them.
    pub fn residues(&self, modulus: u64, reduce: impl Fn(i64) -> u64) -> Vec<u64> {
        match &self.0 {
            Small(values) => {
                let reduce = |&value: &i128| match i64::try_from(value) {
                    Ok(value) => reduce(value),
                    Err(_) => value.rem_euclid(modulus.into()) as u64,
                };
                values.iter().map(reduce).collect()
            }
            Big(values) => {
                let modulus = BigInt::from(modulus);
                values
                    .iter()
                    .map(|value| value.mod_floor(&modulus).to_u64().unwrap_or_default())
                    .collect()
            }
        }
    }

    pub(crate) fn get(&self, index: usize) -> Option<BigInt> {
        match &self.0 {
            Small(values) => values.get(index).map(|&value| value.into()),
            Big(values) => values.get(index).cloned(),
        }
    }

    /// The integer at `index`, if it fits 128 bits.
    pub(crate) fn small(&self, index: usize) -> Option<i128> {
        match &self.0 {
            Small(values) => values.get(index).copied(),
            Big(values) => values.get(index)?.to_i128(),
        }
    }

    /// The integers, if they all fit 128 bits.
    pub(crate) fn to_small(&self) -> Option<Vec<i128>> {
        match &self.0 {
            Small(values) => Some(values.clone()),
            Big(values) => values.iter().map(ToPrimitive::to_i128).collect(),
        }
    }

    pub(crate) fn len(&self) -> usize {
        match &self.0 {
            Small(values) => values.len(),
            Big(values) => values.len(),
        }
    }

    pub(crate) fn repeat(value: &BigInt, count: usize) -> Self {
        Integers(
            value
                .to_i128()
                .map_or_else(|| Big(vec![value.clone(); count]), |small| Small(vec![small; count])),
        )
    }

    pub(crate) fn append(&mut self, other: &Integers) {
        match (&mut self.0, &other.0) {
            (Small(values), Small(more)) => values.extend(more),
            _ => other.big().iter().for_each(|value| self.push(value.clone())),
        }
    }

    pub(crate) fn slice(&self, range: Range<usize>) -> Self {
        Integers(match &self.0 {
            Small(values) => Small(values[range].to_vec()),
            Big(values) => Big(values[range].to_vec()),
        })
    }

    /// The integers with these indices.
    pub(crate) fn at(&self, indices: &[usize]) -> Self {
        count_work(indices.len());
        Integers(match &self.0 {
            Small(values) => Small(indices.iter().map(|&index| values[index]).collect()),
            Big(values) => Big(indices.iter().map(|&index| values[index].clone()).collect()),
        })
    }

    pub(crate) fn without_zeros(&self) -> Self {
        Integers(match &self.0 {
            Small(values) => Small(values.iter().copied().filter(|&value| value != 0).collect()),
            Big(values) => Big(values.iter().filter(|value| !value.is_zero()).cloned().collect()),
        })
    }

    pub(crate) fn sort_descending(&mut self) {
        match &mut self.0 {
            Small(values) => values.sort_unstable_by(|a, b| b.cmp(a)),
            Big(values) => values.sort_unstable_by(|a, b| b.cmp(a)),
        }
    }

    pub(crate) fn add(&self, other: &Integers) -> Self {
        self.combine(other, i128::overflowing_add, |a, b| a + b)
    }

    /// Adds `other` to the integers with these indices, which are distinct.
    pub(crate) fn add_at(&mut self, indices: &[usize], other: &Integers) {
        fn put<T>(values: &mut [T], indices: &[usize], new: Vec<T>) {
            indices.iter().zip(new).for_each(|(&index, value)| values[index] = value);
        }
        let sums = self.at(indices).add(other);
        match (&mut self.0, sums) {
            (Small(values), Integers(Small(sums))) => put(values, indices, sums),
            (Big(values), sums) => put(values, indices, sums.big().into_owned()),
            (Small(_), _) => {
                self.0 = Big(self.big().into_owned());
                self.add_at(indices, other);
            }
        }
    }

    pub(crate) fn multiply(&self, other: &Integers) -> Self {
        let small = |a: i128, b: i128| match (i64::try_from(a), i64::try_from(b)) {
            (Ok(a), Ok(b)) => (i128::from(a) * i128::from(b), false),
            _ => a.overflowing_mul(b),
        };
        self.combine(other, small, |a, b| a * b)
    }

    pub(crate) fn scale(self, factor: &BigInt) -> Self {
        if factor.is_one() { self } else { self.multiply(&Integers::repeat(factor, self.len())) }
    }

    /// Raises each integer to a power, which is at least 1.
    pub(crate) fn power(self, exponent: u32) -> Self {
        match exponent {
            0 | 1 => self,
            _ if exponent.is_multiple_of(2) => self.multiply(&self).power(exponent / 2),
            _ => self.multiply(&self.clone().power(exponent - 1)),
        }
    }

    pub(crate) fn sum(&self) -> BigInt {
        count_work(self.len());
        let small = match &self.0 {
            Small(values) => values.iter().try_fold(0i128, |sum, &value| sum.checked_add(value)),
            Big(_) => None,
        };
        small.map_or_else(|| self.big().iter().sum(), BigInt::from)
    }

    pub(crate) fn test(&self, test: Test) -> Self {
        fn answers<T: Signed + Zero>(values: &[T], test: Test) -> Vec<i128> {
            values
                .iter()
                .map(|value| {
                    if test == Test::Zero { value.is_zero() } else { value.is_negative() }.into()
                })
                .collect()
        }
        count_work(self.len());
        match &self.0 {
            Small(values) => answers(values, test).into(),
            Big(values) => answers(values, test).into(),
        }
    }

    fn combine(
        &self,
        other: &Self,
        small: impl Fn(i128, i128) -> (i128, bool),
        big: fn(&BigInt, &BigInt) -> BigInt,
    ) -> Self {
        count_work(self.len());
        if let (Small(ours), Small(theirs)) = (&self.0, &other.0) {
            let mut overflowed = false;
            let note = |(value, overflow)| {
                overflowed |= overflow;
                value
            };
            let values: Vec<i128> =
                ours.iter().zip(theirs).map(|(&a, &b)| small(a, b)).map(note).collect();
            if !overflowed {
                return values.into();
            }
        }
        Integers(Big(self.big().iter().zip(other.big().iter()).map(|(a, b)| big(a, b)).collect()))
    }

    fn big(&self) -> Cow<'_, [BigInt]> {
        match &self.0 {
            Small(values) => values.iter().map(|&value| value.into()).collect(),
            Big(values) => Cow::Borrowed(values),
        }
    }
}

#[cfg(test)]
thread_local! {
    /// How many integers this thread has computed on. Tests measure work by it, and not by time.
    pub(crate) static WORK: std::cell::Cell<usize> = const { std::cell::Cell::new(0) };
}

fn count_work(_integers: usize) {
    #[cfg(test)]
    WORK.set(WORK.get() + _integers);
}
