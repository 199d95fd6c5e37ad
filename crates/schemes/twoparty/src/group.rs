//! Constant-time arithmetic modulo a prime, and modulo a power of two.

use std::array;

use num_bigint::{BigInt, BigUint, Sign};
use zeroize::DefaultIsZeroes;

use crate::kernel::Block;
use crate::secret::choose;
use crate::{Bits, Error, Result};

/// A group in which values are shared, and masked by the pads of oblivious transfers.
pub(crate) trait Group: Copy {
    type Element: DefaultIsZeroes;

    /// How many blocks of a pad make one element.
    const BLOCKS: usize;

    /// The bits of an element in a message.
    fn width(self) -> u32;

    /// A uniform element, from uniform blocks with the indices `0..Self::BLOCKS`.
    fn uniform(self, block: impl Fn(usize) -> Block) -> Self::Element;

    /// The element 0 or 1.
    fn bit(bit: u64) -> Self::Element;

    fn add(self, a: Self::Element, b: Self::Element) -> Self::Element;

    fn subtract(self, a: Self::Element, b: Self::Element) -> Self::Element;

    /// Returns `one` if `bit` is 1 and `zero` if it is 0.
    fn choose(bit: u64, zero: Self::Element, one: Self::Element) -> Self::Element;

    fn write(self, element: Self::Element, message: &mut Bits);

    fn read(self, message: &Bits, start: usize) -> Result<Self::Element>;

    #[inline]
    fn negate(self, a: Self::Element) -> Self::Element {
        self.subtract(Self::bit(0), a)
    }
}

/// The integers modulo an odd number under 2^50.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Prime {
    pub(crate) value: u64,
    width: u32,
    /// Barrett's reciprocal, 2^(width + 63) / value.
    reciprocal: u64,
}

impl Prime {
    pub(crate) fn new(value: u64) -> Self {
        let width = value.ilog2() + 1;
        Self { value, width, reciprocal: ((1u128 << (width + 63)) / u128::from(value)) as u64 }
    }

    /// The residue of a public integer.
    pub(crate) fn residue(self, integer: &BigInt) -> u64 {
        let magnitude = (integer.magnitude() % self.value).iter_u64_digits().next().unwrap_or(0);
        if integer.sign() == Sign::Minus { self.negate(magnitude) } else { magnitude }
    }

    #[inline]
    pub(crate) fn reduce(self, a: u64) -> u64 {
        self.reduce_wide(a.into())
    }

    /// Multiplies a residue by any number under 2^60.
    #[inline]
    pub(crate) fn multiply(self, residue: u64, factor: u64) -> u64 {
        self.reduce_wide(u128::from(residue) * u128::from(factor))
    }

    /// Reduces a number under 2^(width + 60), whose quotient the estimate misses by at most two.
    #[inline]
    fn reduce_wide(self, a: u128) -> u64 {
        let top = (a >> (self.width - 1)) as u64;
        let quotient = ((u128::from(top) * u128::from(self.reciprocal)) >> 64) as u64;
        let rest = (a as u64).wrapping_sub(quotient.wrapping_mul(self.value));
        self.subtract(self.subtract(rest, self.value), self.value)
    }
}

impl Group for Prime {
    type Element = u64;

    const BLOCKS: usize = 1;

    fn width(self) -> u32 {
        self.width
    }

    /// Scales the block from 0..2^128 down to the modulus, with a bias under 2^-78.
    #[inline]
    fn uniform(self, block: impl Fn(usize) -> Block) -> u64 {
        let [low, high] = block(0).map(|word| u128::from(word) * u128::from(self.value));
        ((high + (low >> 64)) >> 64) as u64
    }

    #[inline]
    fn bit(bit: u64) -> u64 {
        bit
    }

    #[inline]
    fn add(self, a: u64, b: u64) -> u64 {
        self.subtract(a + b, self.value)
    }

    #[inline]
    fn subtract(self, a: u64, b: u64) -> u64 {
        let difference = a.wrapping_sub(b);
        choose(difference >> 63, difference, difference.wrapping_add(self.value))
    }

    #[inline]
    fn choose(bit: u64, zero: u64, one: u64) -> u64 {
        choose(bit, zero, one)
    }

    #[inline]
    fn write(self, element: u64, message: &mut Bits) {
        message.push(element, self.width);
    }

    #[inline]
    fn read(self, message: &Bits, start: usize) -> Result<u64> {
        let residue = message.field(start, self.width);
        if residue < self.value {
            Ok(residue)
        } else {
            Err(Error::Malformed("a residue is too large"))
        }
    }
}

/// An integer modulo 2^(64 L), lowest word first.
#[derive(Clone, Copy)]
pub(crate) struct Limbs<const L: usize>(pub(crate) [u64; L]);

impl<const L: usize> Limbs<L> {
    pub(crate) fn from_integer(integer: &BigUint) -> Self {
        let mut words = integer.iter_u64_digits();
        Self(array::from_fn(|_| words.next().unwrap_or(0)))
    }

    /// The bits from `start` up to the end of their word.
    #[inline]
    pub(crate) fn bits_from(&self, start: u32) -> u64 {
        self.0[start as usize / 64] >> (start % 64)
    }

    /// Returns `self · factor + term`.
    #[inline]
    pub(crate) fn multiply_add(self, factor: u64, term: u64) -> Self {
        let mut carry = term;
        Self(self.0.map(|word| {
            let low;
            (low, carry) = word.carrying_mul(factor, carry);
            low
        }))
    }

    #[inline]
    pub(crate) fn multiply(self, other: Self) -> Self {
        let mut product = [0; L];
        for (shift, factor) in other.0.into_iter().enumerate() {
            let mut carry = 0;
            for (sum, word) in product[shift..].iter_mut().zip(self.0) {
                (*sum, carry) = word.carrying_mul_add(factor, carry, *sum);
            }
        }
        Self(product)
    }
}

impl<const L: usize> Default for Limbs<L> {
    fn default() -> Self {
        Self([0; L])
    }
}

impl<const L: usize> DefaultIsZeroes for Limbs<L> {}

/// The integers modulo 2^`width`, for a width of 1 to 64 L. An element's higher bits mean nothing,
/// and are never sent.
#[derive(Clone, Copy)]
pub(crate) struct PowerOfTwo<const L: usize> {
    pub(crate) width: u32,
}

impl<const L: usize> PowerOfTwo<L> {
    /// How many bits of a word lie within the width.
    #[inline]
    fn bits_in(self, word: usize) -> u32 {
        self.width.saturating_sub(64 * word as u32).min(64)
    }
}

impl<const L: usize> Group for PowerOfTwo<L> {
    type Element = Limbs<L>;

    const BLOCKS: usize = L.div_ceil(2);

    fn width(self) -> u32 {
        self.width
    }

    #[inline]
    fn uniform(self, block: impl Fn(usize) -> Block) -> Limbs<L> {
        Limbs(array::from_fn(|word| block(word / 2)[word % 2]))
    }

    #[inline]
    fn bit(bit: u64) -> Limbs<L> {
        Limbs(array::from_fn(|word| if word == 0 { bit } else { 0 }))
    }

    #[inline]
    fn add(self, mut a: Limbs<L>, b: Limbs<L>) -> Limbs<L> {
        let mut carry = false;
        for (a, b) in a.0.iter_mut().zip(b.0) {
            (*a, carry) = a.carrying_add(b, carry);
        }
        a
    }

    #[inline]
    fn subtract(self, mut a: Limbs<L>, b: Limbs<L>) -> Limbs<L> {
        let mut borrow = false;
        for (a, b) in a.0.iter_mut().zip(b.0) {
            (*a, borrow) = a.borrowing_sub(b, borrow);
        }
        a
    }

    #[inline]
    fn choose(bit: u64, zero: Limbs<L>, one: Limbs<L>) -> Limbs<L> {
        Limbs(array::from_fn(|word| choose(bit, zero.0[word], one.0[word])))
    }

    #[inline]
    fn write(self, element: Limbs<L>, message: &mut Bits) {
        for word in (0..L).filter(|&word| self.bits_in(word) > 0) {
            message.push(element.0[word], self.bits_in(word));
        }
    }

    #[inline]
    fn read(self, message: &Bits, start: usize) -> Result<Limbs<L>> {
        Ok(Limbs(array::from_fn(|word| match self.bits_in(word) {
            0 => 0,
            width => message.field(start + 64 * word, width),
        })))
    }
}
