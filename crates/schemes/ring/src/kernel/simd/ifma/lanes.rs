//! Modular arithmetic on vectors of 52-bit integers.
//!
//! A lane is read modulo 2^52. Its top twelve bits hold stray carries, which the multiplier ignores.
//! It holds an integer v either as it is, or *encoded* as v / p modulo 2^52, for the prime p. Both
//! forms add and subtract. A product costs three multiplications, but two if it is left encoded, and
//! one more reduces it fully.
//!
//! Bounds are on v, in units of P, the largest multiple of p under 2^49. So 8P < 2^52. A value is
//! *near* k if it lies within P of kP. What is multiplied, decoded or reduced must lie in 0..8P.

use std::arch::x86_64::__m512i;

use bytemuck::cast;

use crate::Modulus;
use crate::kernel::simd::Ifma;
use crate::modulus::wrapping_inverse;

pub(super) type Vector = __m512i;

/// The words that stand for a factor w. Each is made from u, the residue of -w.
#[derive(Clone, Copy)]
pub(super) struct Factor {
    /// u + p.
    plain: u64,
    /// -u, encoded.
    pub(super) encoded: u64,
    /// The ceiling of 2^52 u / p. Rounding up centres Shoup's product, which is then smaller than p
    /// in magnitude.
    pub(super) ratio: u64,
}

impl Factor {
    pub(super) fn new(modulus: Modulus, w: u64) -> Self {
        let (p, u) = (modulus.value(), modulus.negate(w));
        Self {
            plain: u + p,
            encoded: u.wrapping_neg().wrapping_mul(wrapping_inverse(p)),
            ratio: (u128::from(u) << 52).div_ceil(p.into()) as u64,
        }
    }

    #[inline(always)]
    pub(super) fn splat(&self, ifma: Ifma) -> Factors {
        [ifma.splat(self.encoded), ifma.splat(self.ratio)]
    }
}

/// The encoded word and the ratio of a factor for each lane.
pub(super) type Factors = [Vector; 2];

/// -2^52 modulo p, which [`Prime::reduce`] divides by.
pub(super) fn divisor(modulus: Modulus) -> u64 {
    modulus.negate(1 << 52)
}

/// kP.
pub(super) fn units(modulus: Modulus, k: i64) -> i64 {
    k * ((1 << Modulus::MAX_BITS) / modulus.value() * modulus.value()) as i64
}

/// kP for the k of each lane, encoded.
pub(super) fn encoded_units(modulus: Modulus, k: [i64; 8]) -> Vector {
    cast(k.map(|k| units(modulus, k) / modulus.value() as i64))
}

/// A prime's constants, in every lane.
#[derive(Clone, Copy)]
pub(super) struct Prime {
    pub(super) ifma: Ifma,
    value: Vector,
    negated: Vector,
    inverse: Vector,
    less_one: Vector,
}

impl Prime {
    pub(super) fn new(ifma: Ifma, modulus: Modulus) -> Self {
        let p = modulus.value();
        let [value, negated, inverse, less_one] =
            [p, p.wrapping_neg(), wrapping_inverse(p), p - 1].map(|x| cast([x; 8]));
        Self { ifma, value, negated, inverse, less_one }
    }

    /// Subtracts from `sum` a value near 0 that is congruent to aw.
    ///
    /// Shoup's quotient is added to `a`, which saves clearing a register. The p in the factor makes
    /// up for that.
    #[inline(always)]
    pub(super) fn subtract_product(self, sum: Vector, a: Vector, w: &Factor) -> Vector {
        let ifma = self.ifma;
        let sum = ifma.add_low(sum, a, ifma.splat(w.plain));
        ifma.add_low(sum, ifma.add_high(a, a, ifma.splat(w.ratio)), self.negated)
    }

    /// Adds to an encoded `sum` a value near 0 that is congruent to aw. Encoding cancels the p that
    /// Shoup's quotient would be multiplied by.
    #[inline(always)]
    pub(super) fn add_product(self, sum: Vector, a: Vector, [encoded, ratio]: Factors) -> Vector {
        self.ifma.add_high(self.ifma.add_low(sum, a, encoded), a, ratio)
    }

    /// Adds `a` to an encoded `sum`.
    #[inline(always)]
    pub(super) fn encode(self, sum: Vector, a: Vector) -> Vector {
        self.ifma.add_low(sum, a, self.inverse)
    }

    /// Multiplies by p. Adding the value to p - 1 times itself saves clearing a register.
    #[inline(always)]
    pub(super) fn decode(self, encoded: Vector) -> Vector {
        self.ifma.add_low(encoded, encoded, self.less_one)
    }

    /// Adds to `sum` the residue of an encoded value over the [`divisor`].
    ///
    /// This is Montgomery's reduction. If m encodes v, the high half of mp is (mp - v) / 2^52, which
    /// is under p and so needs no correction.
    #[inline(always)]
    pub(super) fn reduce(self, sum: Vector, encoded: Vector) -> Vector {
        self.ifma.add_high(sum, encoded, self.value)
    }

    #[inline(always)]
    pub(super) fn zero(self) -> Vector {
        self.ifma.splat(0)
    }
}
