//! Word-sized primes: finding them, and arithmetic on public values.

use num_bigint::BigUint;

use crate::{Error, Result};

/// A prime that the kernels can work with.
///
/// Its methods take variable time: they are for constants and tables.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Modulus(u64);

impl Modulus {
    /// The widest prime. A double holds 53 bits, and lazy reduction needs the other four.
    pub const MAX_BITS: u32 = 49;

    /// Checks that `value` is a prime of 9 to [`Self::MAX_BITS`] bits.
    pub fn new(value: u64) -> Result<Self> {
        if (1 << 8..1 << Self::MAX_BITS).contains(&value) && is_prime(value) {
            Ok(Self(value))
        } else {
            Err(Error::Modulus(value))
        }
    }

    /// Like [`Self::new`], and also checks that the prime is 1 mod 2N, as an NTT of this degree
    /// needs.
    pub fn for_degree(value: u64, degree: usize) -> Result<Self> {
        let modulus = Self::new(value)?;
        if (value - 1).is_multiple_of((degree as u64).saturating_mul(2)) {
            Ok(modulus)
        } else {
            Err(Error::NoRoot(value))
        }
    }

    /// The prime itself.
    pub fn value(self) -> u64 {
        self.0
    }

    /// The bit length of the prime, which is also that of a packed residue.
    pub fn bits(self) -> u32 {
        self.0.ilog2() + 1
    }

    /// The residue of a big integer.
    pub fn reduce(self, value: &BigUint) -> u64 {
        let fold = |high, digit| ((u128::from(high) << 64 | digit) % u128::from(self.0)) as u64;
        value.iter_u64_digits().rev().map(u128::from).fold(0, fold)
    }

    /// The residue of `-a`.
    pub fn negate(self, a: u64) -> u64 {
        (self.0 - a % self.0) % self.0
    }

    /// The residue of `a * b`.
    pub fn multiply(self, a: u64, b: u64) -> u64 {
        (u128::from(a) * u128::from(b) % u128::from(self.0)) as u64
    }

    /// The inverse of `a`, or zero if it has none.
    pub fn invert(self, a: u64) -> u64 {
        self.power(a, self.0 - 2)
    }

    /// The representative of `a` that is nearest to zero.
    pub fn centre(self, a: u64) -> i64 {
        let a = a % self.0;
        a as i64 - if a > self.0 / 2 { self.0 as i64 } else { 0 }
    }

    pub(crate) fn power(self, mut base: u64, mut exponent: u64) -> u64 {
        let mut result = 1;
        while exponent > 0 {
            if exponent & 1 == 1 {
                result = self.multiply(result, base);
            }
            base = self.multiply(base, base);
            exponent >>= 1;
        }
        result
    }

    /// A root of X^degree + 1: the one given by the least quadratic non-residue. Encodings of
    /// transformed polynomials depend on this choice.
    pub(crate) fn root(self, degree: usize) -> u64 {
        let mut base = 2;
        while self.power(base, self.0 / 2) == 1 {
            base += 1;
        }
        self.power(base, self.0 / (2 * degree as u64))
    }
}

/// The primes under `limit` that suit a basis of this degree, largest first.
pub fn primes_below(limit: u64, degree: usize) -> impl Iterator<Item = u64> {
    candidates(0, limit, degree).rev().filter(|&value| is_prime(value))
}

/// The primes of at least `start` that suit a basis of this degree, smallest first.
pub fn primes_from(start: u64, degree: usize) -> impl Iterator<Item = u64> {
    candidates(start, u64::MAX, degree).filter(|&value| is_prime(value))
}

/// The inverse of an odd number modulo 2^64. The number is its own inverse modulo 8, and each of
/// Newton's steps doubles the bits.
pub(crate) fn wrapping_inverse(odd: u64) -> u64 {
    (0..5).fold(odd, |x, _| x.wrapping_mul(2u64.wrapping_sub(odd.wrapping_mul(x))))
}

/// The numbers in `start..limit` that are 1 mod 2N and of a supported width.
fn candidates(start: u64, limit: u64, degree: usize) -> impl DoubleEndedIterator<Item = u64> {
    let step = (degree.max(1) as u64).saturating_mul(2);
    let multiple = |bound: u64| (bound.clamp(1 << 8, 1 << Modulus::MAX_BITS) - 1).div_ceil(step);
    (multiple(start)..multiple(limit)).map(move |multiple| multiple * step + 1)
}

/// Miller and Rabin's test, for values above 23. These bases decide every value under 2^61.
fn is_prime(value: u64) -> bool {
    const BASES: [u64; 9] = [2, 3, 5, 7, 11, 13, 17, 19, 23];
    if BASES.iter().any(|&base| value.is_multiple_of(base)) {
        return false;
    }
    let modulus = Modulus(value);
    let twos = (value - 1).trailing_zeros();
    BASES.iter().all(|&base| {
        let first = modulus.power(base, (value - 1) >> twos);
        let squares = std::iter::successors(Some(first), |&x| Some(modulus.multiply(x, x)));
        first == 1 || squares.take(twos as usize).any(|x| x == value - 1)
    })
}
