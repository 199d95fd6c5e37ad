//! Exact modular arithmetic on vectors of doubles.
//!
//! Every double here is an integer of magnitude under 2^53, or the rounded half of an exact product.
//! Bounds are magnitudes in units of U = 2^49, which exceeds every prime p. No value is ever
//! subnormal, so no instruction's time depends on it.

use super::Simd;
use crate::Modulus;
use crate::kernel::operands::ROUNDER;

/// A prime and its reciprocal, broadcast to every lane.
#[derive(Clone, Copy)]
pub(super) struct Prime<S: Simd> {
    pub(super) simd: S,
    value: S::Vector,
    pub(super) reciprocal: S::Vector,
}

impl<S: Simd> Prime<S> {
    #[inline(always)]
    pub(super) fn new(simd: S, modulus: Modulus) -> Self {
        let p = modulus.value() as f64;
        Self { simd, value: simd.splat(p), reciprocal: simd.splat(1.0 / p) }
    }

    /// For |ab| <= 4Up, a value congruent to ab of magnitude at most p/2 + |ab| / 8U.
    ///
    /// `ratio` is rounded twice, each time by at most 2^-53 of itself, which gives the second term.
    /// `excess` is exactly what rounding added to the product. The other steps are exact because they
    /// give integers under 2^53. Pass a constant as `b`, so that `ratio` is computed outside the loop.
    #[inline(always)]
    pub(super) fn multiply(self, a: S::Vector, b: S::Vector) -> S::Vector {
        let simd = self.simd;
        let high = simd.mul(a, b);
        let excess = simd.neg_mul_add(a, b, high);
        let ratio = simd.mul(b, self.reciprocal);
        simd.sub(simd.neg_mul_add(nearest(simd, a, ratio), self.value, high), excess)
    }

    /// For |a| <= 4Up, a congruent value of magnitude at most p/2 + |a| / 16U. For |a| < 8U that is
    /// the centred residue, as p is odd.
    #[inline(always)]
    pub(super) fn reduce(self, a: S::Vector) -> S::Vector {
        self.simd.neg_mul_add(nearest(self.simd, a, self.reciprocal), self.value, a)
    }

    /// Converts values in -p..p to integer residues in 0..p.
    #[inline(always)]
    pub(super) fn residues(self, a: S::Vector) -> S::Words {
        self.simd.residues(a, self.value)
    }
}

/// The integer nearest to ab, for |ab| <= 4U.
#[inline(always)]
pub(super) fn nearest<S: Simd>(simd: S, a: S::Vector, b: S::Vector) -> S::Vector {
    let rounder = simd.splat(ROUNDER);
    simd.sub(simd.mul_add(a, b, rounder), rounder)
}

/// An exact sum of a value under U and up to [`Self::TERMS`] products, each at most U² / 4 and
/// at most Up / 4, at two fused operations and two additions a product.
///
/// `high` stays between 2^101 and 2^102, where doubles are U apart. What it rounds off a product,
/// at most U/2, goes to `low`, which therefore stays under 7U.
#[derive(Clone, Copy)]
pub(super) struct Sum<S: Simd> {
    high: S::Vector,
    low: S::Vector,
}

impl<S: Simd> Sum<S> {
    pub(super) const TERMS: usize = 12;
    const OFFSET: f64 = (3u128 << 100) as f64;

    #[inline(always)]
    pub(super) fn new(simd: S, start: S::Vector) -> Self {
        Self { high: simd.splat(Self::OFFSET), low: start }
    }

    #[inline(always)]
    pub(super) fn add_product(&mut self, simd: S, a: S::Vector, b: S::Vector) {
        let high = simd.mul_add(a, b, self.high);
        let taken = simd.sub(high, self.high);
        *self = Self { high, low: simd.sub(self.low, simd.neg_mul_add(a, b, taken)) };
    }

    /// Returns the centred residue of the sum. The high part reduces to under 0.7U, which keeps the
    /// total under 8U.
    #[inline(always)]
    pub(super) fn reduce(self, prime: Prime<S>) -> S::Vector {
        let simd = prime.simd;
        let high = prime.reduce(simd.sub(self.high, simd.splat(Self::OFFSET)));
        prime.reduce(simd.add(high, self.low))
    }
}
