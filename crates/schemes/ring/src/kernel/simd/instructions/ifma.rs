//! Integers of 52 bits in 512-bit vectors, on x86-64.

use std::arch::asm;
use std::arch::x86_64::*;

use bytemuck::cast;

use super::Avx512;

/// A token whose existence proves that this processor has AVX-512 with IFMA, which multiplies
/// the low 52 bits of two integers and ignores their other bits. It also has what the loops on
/// bits need, as all such processors do but Cannon Lake.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Ifma {
    pub(in crate::kernel) avx512: Avx512,
    _detected: (),
}

features!(Ifma: "avx512f", "avx512dq", "avx512ifma", "avx512bw", "avx512vbmi", "avx512vpopcntdq");

impl Ifma {
    pub(in crate::kernel) fn detect() -> Option<Self> {
        let avx512 = Avx512::detect().filter(|_| Self::is_present())?;
        Some(Self { avx512, _detected: () })
    }

    #[inline(always)]
    pub(in crate::kernel) fn splat(self, word: u64) -> __m512i {
        // SAFETY: `self` proves the instruction present.
        unsafe { _mm512_set1_epi64(word as i64) }
    }

    /// Fills both halves of a vector with these words.
    #[inline(always)]
    pub(in crate::kernel) fn repeat(self, words: &[u64; 4]) -> __m512i {
        // SAFETY: `self` proves the instruction present.
        unsafe { _mm512_broadcast_i64x4(cast(*words)) }
    }

    instructions! {
        __m512i:
        pub(in crate::kernel) fn add(a, b) = _mm512_add_epi64;
        pub(in crate::kernel) fn sub(a, b) = _mm512_sub_epi64;
        pub(in crate::kernel) fn even_lanes(a, b) = _mm512_unpacklo_epi64;
        pub(in crate::kernel) fn odd_lanes(a, b) = _mm512_unpackhi_epi64;
        pub(in crate::kernel) fn low_halves(a, b) = _mm512_shuffle_i64x2::<0x44>;
        pub(in crate::kernel) fn high_halves(a, b) = _mm512_shuffle_i64x2::<0xee>;
        /// Adds the low 52 bits of ab.
        pub(in crate::kernel) fn add_low(sum, a, b) = multiply_low;
        /// Adds the high 52 bits of ab.
        pub(in crate::kernel) fn add_high(sum, a, b) = multiply_high;
        /// Picks lanes of two vectors by the low four bits of each index.
        pub(in crate::kernel) fn pick(first, indices, second) = _mm512_permutex2var_epi64;
    }
}

/// Defines multiplications that the compiler keeps in their order. Given the intrinsics, it puts
/// dependent ones together and runs out of registers.
macro_rules! in_order {
    ($($name:ident = $instruction:literal;)*) => {$(
        #[inline]
        #[target_feature(enable = "avx512f,avx512ifma")]
        fn $name(mut sum: __m512i, a: __m512i, b: __m512i) -> __m512i {
            // SAFETY: this function's features include the instruction, which changes only `sum`.
            unsafe {
                asm!(
                    concat!($instruction, " {}, {}, {}"),
                    inlateout(zmm_reg) sum,
                    in(zmm_reg) a,
                    in(zmm_reg) b,
                    options(nomem, nostack, preserves_flags),
                );
            }
            sum
        }
    )*};
}

in_order! {
    multiply_low = "vpmadd52luq";
    multiply_high = "vpmadd52huq";
}
