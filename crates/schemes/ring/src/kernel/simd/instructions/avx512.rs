//! Doubles in 512-bit vectors, on x86-64.

use std::arch::x86_64::*;

use bytemuck::cast;

use super::{Avx2, Simd};

/// AVX-512 F and DQ. A vector has eight lanes, which are two groups.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Avx512(pub(in crate::kernel) Avx2);

features!(Avx512: "avx512f", "avx512dq");

impl Avx512 {
    pub(in crate::kernel) fn detect() -> Option<Self> {
        Avx2::detect().filter(|_| Self::is_present()).map(Self)
    }

    /// Returns one vector with the first groups of `a` and `b`, and one with their second groups.
    #[inline(always)]
    fn pair_groups(self, a: __m512d, b: __m512d) -> (__m512d, __m512d) {
        // SAFETY: `self` proves the instruction present.
        unsafe { (_mm512_shuffle_f64x2::<0x44>(a, b), _mm512_shuffle_f64x2::<0xee>(a, b)) }
    }
}

impl Simd for Avx512 {
    type Vector = __m512d;
    type Words = [u64; 8];
    const LANES: usize = 8;

    #[inline(always)]
    fn vectorize<T>(self, work: impl FnOnce() -> T) -> T {
        self.with_features(work)
    }

    #[inline(always)]
    fn splat(self, value: f64) -> __m512d {
        // SAFETY: `self` proves the instructions present.
        unsafe { _mm512_set1_pd(value) }
    }

    #[inline(always)]
    fn splat_groups(self, values: &[f64], stride: usize) -> __m512d {
        // SAFETY: `self` proves the instructions present.
        unsafe { _mm512_mask_blend_pd(0xf0, self.splat(values[0]), self.splat(values[stride])) }
    }

    #[inline(always)]
    fn prefetch<T>(self, address: *const T) {
        self.0.prefetch(address);
    }

    instructions! {
        Self::Vector:
        fn add(a, b) = _mm512_add_pd;
        fn sub(a, b) = _mm512_sub_pd;
        fn mul(a, b) = _mm512_mul_pd;
        fn mul_add(a, b, c) = _mm512_fmadd_pd;
        fn neg_mul_add(a, b, c) = _mm512_fnmadd_pd;
    }

    #[inline(always)]
    fn doubles(self, words: [u64; 8]) -> __m512d {
        // SAFETY: `self` proves the instructions present.
        unsafe { _mm512_cvtepi64_pd(cast(words)) }
    }

    #[inline(always)]
    fn residues(self, a: __m512d, p: __m512d) -> [u64; 8] {
        // SAFETY: `self` proves the instructions present.
        unsafe {
            let negative = _mm512_cmp_pd_mask::<_CMP_LT_OQ>(a, _mm512_setzero_pd());
            cast(_mm512_cvttpd_epi64(_mm512_mask_add_pd(a, negative, a, p)))
        }
    }

    #[inline(always)]
    fn deinterleave(self, [a, b, c, d]: [__m512d; 4]) -> [__m512d; 4] {
        let ((first, second), (third, fourth)) = (self.pair_groups(a, c), self.pair_groups(b, d));
        [first, second, third, fourth]
    }

    #[inline(always)]
    fn interleave(self, [first, second, third, fourth]: [__m512d; 4]) -> [__m512d; 4] {
        let ((a, c), (b, d)) = (self.pair_groups(first, second), self.pair_groups(third, fourth));
        [a, b, c, d]
    }

    #[inline(always)]
    fn transpose(self, [a, b, c, d]: [__m512d; 4]) -> [__m512d; 4] {
        let low: __m512i = cast([0u64, 1, 8, 9, 4, 5, 12, 13]);
        let high: __m512i = cast([2u64, 3, 10, 11, 6, 7, 14, 15]);
        // SAFETY: `self` proves the instructions present.
        unsafe {
            let (even_ab, odd_ab) = (_mm512_unpacklo_pd(a, b), _mm512_unpackhi_pd(a, b));
            let (even_cd, odd_cd) = (_mm512_unpacklo_pd(c, d), _mm512_unpackhi_pd(c, d));
            [
                _mm512_permutex2var_pd(even_ab, low, even_cd),
                _mm512_permutex2var_pd(odd_ab, low, odd_cd),
                _mm512_permutex2var_pd(even_ab, high, even_cd),
                _mm512_permutex2var_pd(odd_ab, high, odd_cd),
            ]
        }
    }
}
