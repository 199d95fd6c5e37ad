//! The field of p = 2^255 − 19, with an element in each lane.
//!
//! The types keep the limbs' bounds: only an [`Element`] is multiplied, and only [`sum`] adds.

use std::hint::black_box;
use std::ops::{Add, Mul, Neg, Sub};

use zeroize::Zeroize;

use super::limbs::{self, LIMB_BITS, Limbs, P, split, times_19};
use super::multiplier::Multiplier;
use super::vector::{Words, vectorized};

/// An element with tight limbs. Its value is under 2p.
#[derive(Clone, Copy)]
pub(crate) struct Element<V: Multiplier>(pub(super) Limbs<V>);

/// An element with wide limbs, such as a product that has not been carried yet.
#[derive(Clone, Copy)]
pub(super) struct Wide<V: Multiplier>(pub(super) Limbs<V>);

/// The sum of `plus`, less that of `minus`, with one round of carries.
///
/// The limbs of 2^10·p are nearly 2^61, and so over those of `minus`. No limb of the sum reaches 2^62.
#[inline(always)]
pub(super) fn sum<V: Multiplier, const PLUS: usize, const MINUS: usize>(
    plus: [Wide<V>; PLUS],
    minus: [Wide<V>; MINUS],
) -> Element<V> {
    const { assert!(0 < PLUS && PLUS <= 3 && MINUS <= 3) };
    let mut total = plus[0].0;
    for (i, limb) in total.iter_mut().enumerate() {
        for term in &plus[1..] {
            *limb = *limb + term.0[i];
        }
        if MINUS > 0 {
            *limb = *limb + limb.splat(P[i] << 10);
        }
        for term in &minus {
            *limb = *limb - term.0[i];
        }
    }
    Element(limbs::carry(total))
}

impl<V: Multiplier> Wide<V> {
    #[inline(always)]
    pub(super) fn carry(self) -> Element<V> {
        Element(limbs::carry(self.0))
    }
}

impl<V: Multiplier> Element<V> {
    /// The element in the low 255 bits.
    #[inline(always)]
    pub(super) fn from_words(words: Words<V>) -> Self {
        let mut limbs = [words[0]; 5];
        for (i, limb) in limbs.iter_mut().enumerate() {
            let (word, shift) = place_of(i);
            *limb = words[word] >> shift;
            if shift + LIMB_BITS > 64 {
                *limb = *limb | words[word + 1] << (64 - shift);
            }
            *limb = split(*limb).0;
        }
        Self(limbs)
    }

    /// The same number in every lane.
    #[inline(always)]
    pub(super) fn constant(vector: V, [a, b, c, d]: [u64; 4]) -> Self {
        Self::from_words([vector.splat(a), vector.splat(b), vector.splat(c), vector.splat(d)])
    }

    #[inline(always)]
    pub(super) fn zero(vector: V) -> Self {
        Self([vector.splat(0); 5])
    }

    #[inline(always)]
    pub(super) fn one(vector: V) -> Self {
        Self::constant(vector, [1, 0, 0, 0])
    }

    /// Some vector, to make others from.
    #[inline(always)]
    pub(super) fn vector(&self) -> V {
        self.0[0]
    }

    /// The value under p.
    pub(super) fn to_words(self) -> Words<V> {
        let vector = self.vector();
        vectorized!(vector, {
            // The value is at least p just if adding 19 carries out of bit 255.
            let mut carry = vector.splat(19);
            for limb in self.0 {
                carry = split(limb + carry).1;
            }
            // If so, adding 19 and dropping that bit subtracts p.
            carry = times_19(carry);
            let mut words = [vector.splat(0); 4];
            for (i, &limb) in self.0.iter().enumerate() {
                let (word, shift) = place_of(i);
                let kept;
                (kept, carry) = split(limb + carry);
                words[word] = words[word] | kept << shift;
                if shift + LIMB_BITS > 64 {
                    words[word + 1] = kept >> (64 - shift);
                }
            }
            words
        })
    }

    /// A mask of the lanes that hold zero.
    #[inline(always)]
    pub(super) fn is_zero(self) -> V {
        let [a, b, c, d] = self.to_words();
        (a | b | c | d).equals(a.splat(0))
    }

    /// A mask of the lanes whose value under p is odd, which RFC 9496 calls negative.
    #[inline(always)]
    pub(super) fn is_negative(self) -> V {
        let (lowest, one) = (self.to_words()[0], self.vector().splat(1));
        (lowest & one).equals(one)
    }

    /// `other` in the lanes of the mask, and `self` in the rest.
    #[inline(always)]
    pub(super) fn replace_if(mut self, mask: V, other: &Self) -> Self {
        // A compiler that knew this for a mask could branch on it, or skip the loads that it hides.
        let mask = black_box(mask);
        for (limb, other) in self.0.iter_mut().zip(other.0) {
            *limb = *limb ^ (*limb ^ other) & mask;
        }
        self
    }

    #[inline(always)]
    pub(super) fn negate_if(self, mask: V) -> Self {
        self.replace_if(mask, &-self)
    }

    #[inline(always)]
    pub(super) fn abs(self) -> Self {
        self.negate_if(self.is_negative())
    }

    #[inline(always)]
    pub(super) fn wide(self) -> Wide<V> {
        Wide(self.0)
    }

    #[inline(always)]
    pub(super) fn wide_product(&self, other: &Self) -> Wide<V> {
        Wide(limbs::product(&self.0, &other.0))
    }

    #[inline(always)]
    pub(super) fn wide_square(&self) -> Wide<V> {
        Wide(limbs::square(&self.0))
    }

    pub(super) fn square(self) -> Self {
        self.square_times(1)
    }

    /// The power p − 2, which is the inverse of anything but zero.
    pub(super) fn invert(self) -> Self {
        self.power_for_root().square_times(3) * self.square() * self
    }

    /// The power (p − 5) / 8 = 2^252 − 3, from which square roots follow.
    pub(super) fn power_for_root(self) -> Self {
        // The exponent of `ones_n` is n ones in binary.
        let ones_2 = self.square() * self;
        let ones_4 = ones_2.square_times(2) * ones_2;
        let ones_5 = ones_4.square() * self;
        let ones_10 = ones_5.square_times(5) * ones_5;
        let ones_20 = ones_10.square_times(10) * ones_10;
        let ones_25 = ones_20.square_times(5) * ones_5;
        let ones_50 = ones_25.square_times(25) * ones_25;
        let ones_100 = ones_50.square_times(50) * ones_50;
        let ones_200 = ones_100.square_times(100) * ones_100;
        let ones_250 = ones_200.square_times(50) * ones_50;
        ones_250.square_times(2) * self
    }

    fn square_times(self, times: u32) -> Self {
        vectorized!(self.vector(), {
            let mut power = self;
            for _ in 0..times {
                power = power.wide_square().carry();
            }
            power
        })
    }
}

/// The word that has a limb's lowest bit, and that bit's place in it.
#[inline(always)]
fn place_of(limb: usize) -> (usize, u32) {
    let bit = limb as u32 * LIMB_BITS;
    (bit as usize / 64, bit % 64)
}

impl<V: Multiplier> Add for Element<V> {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        vectorized!(self.vector(), sum([self.wide(), other.wide()], []))
    }
}

impl<V: Multiplier> Sub for Element<V> {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        vectorized!(self.vector(), sum([self.wide()], [other.wide()]))
    }
}

impl<V: Multiplier> Neg for Element<V> {
    type Output = Self;

    #[inline(always)]
    fn neg(self) -> Self {
        Self::zero(self.vector()) - self
    }
}

impl<V: Multiplier> Mul for Element<V> {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        vectorized!(self.vector(), self.wide_product(&other).carry())
    }
}

impl<V: Multiplier> Zeroize for Element<V> {
    fn zeroize(&mut self) {
        self.0.zeroize();
    }
}
