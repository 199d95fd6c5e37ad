//! What a computation consumes.

use std::collections::BTreeMap;
use std::iter::Sum;
use std::ops::{Add, AddAssign};

use crate::compare::{MASK_BITS, width};
use crate::range::{CHECKED_AT_ONCE, SHORT_LIST};

/// An amount of preprocessed material. Build one by adding up what each call needs; sums saturate.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Demand {
    /// Checked multiplication triples, not counting the one that makes each bit.
    pub triples: u64,
    /// Shared random bits.
    pub bits: u64,
    /// Shared random values that one player knows, by that player's index.
    pub masks: BTreeMap<usize, u64>,
}

impl Demand {
    /// For `count` products in [`multiply`](crate::Player::multiply).
    pub fn products(count: u64) -> Self {
        Self { triples: count, ..Self::default() }
    }

    /// For `count` values that `owner` gives to [`input`](crate::Player::input).
    pub fn inputs(owner: usize, count: u64) -> Self {
        Self { masks: [(owner, count)].into(), ..Self::default() }
    }

    /// For `count` values that `owner` gets from [`output`](crate::Player::output).
    pub fn outputs(owner: usize, count: u64) -> Self {
        Self::inputs(owner, count)
    }

    /// For the values that `owner` gives to one call of
    /// [`input_within`](crate::Player::input_within), whose ranges have `bits` bits in all.
    pub fn inputs_within(owner: usize, bits: u64) -> Self {
        // A value is never split between two checks, so a check may be that much short of full.
        let filled = (CHECKED_AT_ONCE - MASK_BITS) as u64;
        let (checks, rest) = (bits / filled, bits % filled);
        let full = Self::one_range_check(owner, filled as usize);
        Self::products(full.triples.saturating_mul(checks))
            + Self::inputs(owner, full.masks[&owner].saturating_mul(checks))
            + Self::one_range_check(owner, rest as usize)
    }

    /// For `count` values in [`is_negative`](crate::Player::is_negative).
    pub fn negative_tests(count: u64) -> Self {
        Self::negative_tests_within(count, u128::BITS)
    }

    /// For `count` values of `bits` bits in
    /// [`is_negative_within`](crate::Player::is_negative_within).
    pub fn negative_tests_within(count: u64, bits: u32) -> Self {
        // One product for each pair of bits, two for each join of the pairs, and one for the sign.
        let pairs = width(bits) / 2;
        Self::tests(count, pairs + 2 * (pairs - 1) + 1)
    }

    /// For `count` values in [`is_zero`](crate::Player::is_zero).
    pub fn zero_tests(count: u64) -> Self {
        Self::zero_tests_within(count, u128::BITS)
    }

    /// For `count` values of `bits` bits in [`is_zero_within`](crate::Player::is_zero_within).
    pub fn zero_tests_within(count: u64, bits: u32) -> Self {
        Self::tests(count, width(bits) - 1)
    }

    /// For `count` calls of [`all_zero`](crate::Player::all_zero), of any length.
    pub fn zero_checks(count: u64) -> Self {
        Self::products(count)
    }

    /// For inputting `bits` bits, and checking them all at once.
    pub(crate) fn one_range_check(owner: usize, bits: usize) -> Self {
        let halvings = bits.div_ceil(SHORT_LIST).next_power_of_two().ilog2();
        Self::inputs(owner, bits as u64 + 2 * u64::from(halvings))
            + Self::products(bits.div_ceil(1 << halvings) as u64)
    }

    fn tests(count: u64, products: usize) -> Self {
        let times = |each: usize| count.saturating_mul(each as u64);
        Self { bits: times(MASK_BITS), ..Self::products(times(products)) }
    }
}

impl AddAssign for Demand {
    fn add_assign(&mut self, other: Self) {
        self.triples = self.triples.saturating_add(other.triples);
        self.bits = self.bits.saturating_add(other.bits);
        for (owner, count) in other.masks {
            let total = self.masks.entry(owner).or_default();
            *total = total.saturating_add(count);
        }
    }
}

impl Add for Demand {
    type Output = Self;

    fn add(mut self, other: Self) -> Self {
        self += other;
        self
    }
}

impl Sum for Demand {
    fn sum<I: Iterator<Item = Self>>(demands: I) -> Self {
        demands.fold(Self::default(), Add::add)
    }
}
