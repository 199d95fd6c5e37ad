//! Exact modular arithmetic on four doubles.
//!
//! Every double here is an integer of magnitude under 2^53, or the rounded half of an exact product.
//! Bounds are magnitudes in units of U = 2^49, which exceeds every prime p. No value is ever
//! subnormal, so no instruction's time depends on it.

use std::arch::x86_64::*;

use crate::Modulus;
use crate::kernel::ROUNDER;

pub(super) type Vector = __m256d;

/// Four words in memory: residues, or between the passes of a transform the bits of doubles.
pub(super) type Words = [u64; 4];

/// The double whose low 52 bits are an integer added to it.
const INTEGER: f64 = (1u64 << 52) as f64;

/// A prime in every lane.
#[derive(Clone, Copy)]
pub(super) struct Prime {
    value: Vector,
    pub(super) reciprocal: Vector,
}

impl Prime {
    #[inline]
    #[target_feature(enable = "avx2,fma")]
    pub(super) fn new(modulus: Modulus) -> Self {
        let p = modulus.value() as f64;
        Self { value: _mm256_set1_pd(p), reciprocal: _mm256_set1_pd(1.0 / p) }
    }

    /// For |ab| <= 4Up, a value congruent to ab of magnitude at most p/2 + |ab| / 8U.
    ///
    /// `ratio` is rounded twice, each time by at most 2^-53 of itself, which gives the second term.
    /// `low` is the exact rest of the product. The other steps are exact because their results are
    /// integers under 2^53. Pass a constant as `b`, so that `ratio` is computed outside the loop.
    #[inline]
    #[target_feature(enable = "avx2,fma")]
    pub(super) fn multiply(self, a: Vector, b: Vector) -> Vector {
        let high = _mm256_mul_pd(a, b);
        let low = _mm256_fmsub_pd(a, b, high);
        let ratio = _mm256_mul_pd(b, self.reciprocal);
        _mm256_add_pd(_mm256_fnmadd_pd(nearest(a, ratio), self.value, high), low)
    }

    /// For |a| <= 4Up, a congruent value of magnitude at most p/2 + |a| / 16U. For |a| < 8U that is
    /// the centred residue, as p is odd.
    #[inline]
    #[target_feature(enable = "avx2,fma")]
    pub(super) fn reduce(self, a: Vector) -> Vector {
        _mm256_fnmadd_pd(nearest(a, self.reciprocal), self.value, a)
    }

    /// The residues in 0..p of values in -p..p.
    #[inline]
    #[target_feature(enable = "avx2,fma")]
    pub(super) fn residues(self, a: Vector) -> Words {
        let integer = _mm256_set1_pd(INTEGER);
        let negative = _mm256_cmp_pd::<_CMP_LT_OQ>(a, _mm256_setzero_pd());
        let offset = _mm256_blendv_pd(integer, _mm256_add_pd(integer, self.value), negative);
        bytemuck::cast(_mm256_xor_pd(_mm256_add_pd(a, offset), integer))
    }
}

/// The integer nearest to ab, for |ab| <= 4U.
#[inline]
#[target_feature(enable = "avx2,fma")]
pub(super) fn nearest(a: Vector, b: Vector) -> Vector {
    let rounder = _mm256_set1_pd(ROUNDER);
    _mm256_sub_pd(_mm256_fmadd_pd(a, b, rounder), rounder)
}

/// The doubles equal to four integers under 2^52.
#[inline]
#[target_feature(enable = "avx2,fma")]
pub(super) fn doubles(words: Words) -> Vector {
    let integer = _mm256_set1_pd(INTEGER);
    _mm256_sub_pd(_mm256_or_pd(bytemuck::cast(words), integer), integer)
}

/// An exact sum of a value under U and up to [`Self::TERMS`] products, each at most U² / 4 and
/// at most Up / 4, at two fused operations and two additions a product.
///
/// `high` stays between 2^101 and 2^102, where doubles are U apart. What it rounds off a product,
/// at most U/2, goes to `low`, which therefore stays under 7U.
#[derive(Clone, Copy)]
pub(super) struct Sum {
    high: Vector,
    low: Vector,
}

impl Sum {
    pub(super) const TERMS: usize = 12;
    const OFFSET: f64 = (3u128 << 100) as f64;

    #[inline]
    #[target_feature(enable = "avx2,fma")]
    pub(super) fn new(start: Vector) -> Self {
        Self { high: _mm256_set1_pd(Self::OFFSET), low: start }
    }

    #[inline]
    #[target_feature(enable = "avx2,fma")]
    pub(super) fn add_product(&mut self, a: Vector, b: Vector) {
        let high = _mm256_fmadd_pd(a, b, self.high);
        let taken = _mm256_sub_pd(high, self.high);
        *self = Self { high, low: _mm256_add_pd(self.low, _mm256_fmsub_pd(a, b, taken)) };
    }

    /// The centred residue. The high part reduces to under 0.7U, which keeps the total under 8U.
    #[inline]
    #[target_feature(enable = "avx2,fma")]
    pub(super) fn reduce(self, prime: Prime) -> Vector {
        let high = prime.reduce(_mm256_sub_pd(self.high, _mm256_set1_pd(Self::OFFSET)));
        prime.reduce(_mm256_add_pd(high, self.low))
    }
}
