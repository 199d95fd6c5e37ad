//! Doubles in 256-bit vectors, on x86-64.

use std::arch::x86_64::*;

use bytemuck::cast;

use super::Simd;

/// AVX2 with FMA. A vector has four lanes, which are one group.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Avx2(());

features!(Avx2: "avx2", "fma");

impl Avx2 {
    /// Adding an integer under 2^52 to this double puts that integer in its low 52 bits.
    const INTEGER: f64 = (1u64 << 52) as f64;

    pub(in crate::kernel) fn detect() -> Option<Self> {
        Self::is_present().then_some(Self(()))
    }
}

impl Simd for Avx2 {
    type Vector = __m256d;
    type Words = [u64; 4];
    const LANES: usize = 4;

    #[inline(always)]
    fn vectorize<T>(self, work: impl FnOnce() -> T) -> T {
        self.with_features(work)
    }

    #[inline(always)]
    fn splat(self, value: f64) -> __m256d {
        // SAFETY: `self` proves the instructions present.
        unsafe { _mm256_set1_pd(value) }
    }

    #[inline(always)]
    fn prefetch<T>(self, address: *const T) {
        for offset in (0..size_of::<T>()).step_by(64) {
            // SAFETY: a prefetch cannot fault, and the program never sees what it reads.
            unsafe { _mm_prefetch::<_MM_HINT_T0>(address.cast::<i8>().wrapping_add(offset)) }
        }
    }

    instructions! {
        Self::Vector:
        fn add(a, b) = _mm256_add_pd;
        fn sub(a, b) = _mm256_sub_pd;
        fn mul(a, b) = _mm256_mul_pd;
        fn mul_add(a, b, c) = _mm256_fmadd_pd;
        fn neg_mul_add(a, b, c) = _mm256_fnmadd_pd;
    }

    #[inline(always)]
    fn doubles(self, words: [u64; 4]) -> __m256d {
        let integer = self.splat(Self::INTEGER);
        // SAFETY: `self` proves the instructions present.
        self.sub(unsafe { _mm256_or_pd(cast(words), integer) }, integer)
    }

    #[inline(always)]
    fn residues(self, a: __m256d, p: __m256d) -> [u64; 4] {
        let integer = self.splat(Self::INTEGER);
        // SAFETY: `self` proves the instructions present.
        unsafe {
            let negative = _mm256_cmp_pd::<_CMP_LT_OQ>(a, _mm256_setzero_pd());
            let offset = _mm256_blendv_pd(integer, self.add(integer, p), negative);
            cast(_mm256_xor_pd(self.add(a, offset), integer))
        }
    }

    #[inline(always)]
    fn transpose(self, [a, b, c, d]: [__m256d; 4]) -> [__m256d; 4] {
        // SAFETY: `self` proves the instructions present.
        unsafe {
            let (even_ab, odd_ab) = (_mm256_unpacklo_pd(a, b), _mm256_unpackhi_pd(a, b));
            let (even_cd, odd_cd) = (_mm256_unpacklo_pd(c, d), _mm256_unpackhi_pd(c, d));
            [
                _mm256_permute2f128_pd::<0x20>(even_ab, even_cd),
                _mm256_permute2f128_pd::<0x20>(odd_ab, odd_cd),
                _mm256_permute2f128_pd::<0x31>(even_ab, even_cd),
                _mm256_permute2f128_pd::<0x31>(odd_ab, odd_cd),
            ]
        }
    }
}
