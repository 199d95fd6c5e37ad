//! The vectors of x86-64, and their instructions.
#![allow(unsafe_code, reason = "an instruction may run only on a processor that has it")]

use std::arch::x86_64::*;
use std::ops::{Add, BitAnd, BitOr, BitXor, Shl, Shr, Sub};

use bytemuck::cast;
use zeroize::Zeroize;

use super::multiplier::{Doubles, Multiplier};
use super::vector::Vector;

/// Defines a vector. Its field is private and only `detect` makes one from nothing, so each value
/// proves that the processor has the `features`.
macro_rules! vector {
    (
        $(#[$doc:meta])*
        $name:ident([u64; $lanes:literal] in $register:ty),
        features: [$($feature:tt),*],
        splat: $splat:ident,
        equals: $equals:expr,
        operators: [$($operator:ident::$method:ident = $intrinsic:ident),*],
        shifts: [$($shift:ident::$shift_method:ident = $shift_intrinsic:ident),*],
    ) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug)]
        pub(crate) struct $name($register);

        impl Vector for $name {
            const LANES: usize = $lanes;

            fn detect() -> Option<Self> {
                let is_present = $(is_x86_feature_detected!($feature))&&*;
                is_present.then(|| Self(bytemuck::Zeroable::zeroed()))
            }

            #[inline(always)]
            fn vectorize<T>(self, work: impl FnOnce() -> T) -> T {
                $(#[target_feature(enable = $feature)])*
                fn enabled<T>(work: impl FnOnce() -> T) -> T {
                    work()
                }
                // SAFETY: `self` proves the instructions present.
                unsafe { enabled(work) }
            }

            #[inline(always)]
            fn splat(self, value: u64) -> Self {
                // SAFETY: `self` proves the instruction present.
                Self(unsafe { $splat(value as i64) })
            }

            #[inline(always)]
            fn equals(self, other: Self) -> Self {
                // SAFETY: `self` proves the instructions present.
                Self(unsafe { $equals(self.0, other.0) })
            }

            #[inline(always)]
            fn lanes(&self) -> &[u64] {
                bytemuck::cast_ref::<_, [u64; $lanes]>(&self.0)
            }

            #[inline(always)]
            fn lanes_mut(&mut self) -> &mut [u64] {
                bytemuck::cast_mut::<_, [u64; $lanes]>(&mut self.0)
            }
        }

        impl Zeroize for $name {
            fn zeroize(&mut self) {
                self.lanes_mut().iter_mut().zeroize();
            }
        }

        $(impl $operator for $name {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                // SAFETY: `self` proves the instruction present.
                Self(unsafe { $intrinsic(self.0, other.0) })
            }
        })*

        $(impl $shift<u32> for $name {
            type Output = Self;

            #[inline(always)]
            fn $shift_method(self, bits: u32) -> Self {
                // SAFETY: `self` proves the instruction present.
                Self(unsafe { $shift_intrinsic(self.0, self.splat(bits.into()).0) })
            }
        })*
    };
}

/// Defines a vector of AVX-512 that needs these `features` too.
macro_rules! vector_of_512_bits {
    ($(#[$doc:meta])* $name:ident, features: [$($feature:tt),*]) => {
        vector! {
            $(#[$doc])*
            $name([u64; 8] in __m512i),
            features: ["avx512f", "avx512dq" $(, $feature)*],
            splat: _mm512_set1_epi64,
            equals: |a, b| _mm512_movm_epi64(_mm512_cmpeq_epi64_mask(a, b)),
            operators: [
                Add::add = _mm512_add_epi64,
                Sub::sub = _mm512_sub_epi64,
                BitAnd::bitand = _mm512_and_si512,
                BitOr::bitor = _mm512_or_si512,
                BitXor::bitxor = _mm512_xor_si512
            ],
            shifts: [Shl::shl = _mm512_sllv_epi64, Shr::shr = _mm512_srlv_epi64],
        }
    };
}

/// Lets a vector multiply as doubles, with instructions that its features include.
macro_rules! doubles {
    ($name:ident, $sub:ident, $mul_add:ident) => {
        impl Doubles for $name {
            #[inline(always)]
            fn sub_doubles(self, other: Self) -> Self {
                // SAFETY: `self` proves the instruction present.
                Self(cast(unsafe { $sub(cast(self.0), cast(other.0)) }))
            }

            #[inline(always)]
            fn mul_add_doubles(self, factor: Self, term: Self) -> Self {
                // SAFETY: `self` proves the instruction present.
                Self(cast(unsafe { $mul_add(cast(self.0), cast(factor.0), cast(term.0)) }))
            }
        }
    };
}

vector_of_512_bits! {
    /// Eight lanes that multiply integers of 52 bits.
    Ifma, features: ["avx512ifma"]
}

impl Multiplier for Ifma {
    const HIGH_SHIFT: u32 = 1;
    const EXCESS: [u64; 2] = [0, 0];
    const LOW_IS_SIGNED: bool = false;

    #[inline(always)]
    fn add_product([lows, highs]: [Self; 2], a: Self, b: Self) -> [Self; 2] {
        // SAFETY: each argument proves the instructions present.
        unsafe {
            [
                Self(_mm512_madd52lo_epu64(lows.0, a.0, b.0)),
                Self(_mm512_madd52hi_epu64(highs.0, a.0, b.0)),
            ]
        }
    }
}

vector_of_512_bits! {
    /// Eight lanes that multiply doubles.
    Avx512, features: []
}
doubles!(Avx512, _mm512_sub_pd, _mm512_fmadd_pd);

vector! {
    /// Four lanes that multiply doubles.
    Avx2([u64; 4] in __m256i),
    features: ["avx2", "fma"],
    splat: _mm256_set1_epi64x,
    equals: _mm256_cmpeq_epi64,
    operators: [
        Add::add = _mm256_add_epi64,
        Sub::sub = _mm256_sub_epi64,
        BitAnd::bitand = _mm256_and_si256,
        BitOr::bitor = _mm256_or_si256,
        BitXor::bitxor = _mm256_xor_si256
    ],
    shifts: [Shl::shl = _mm256_sllv_epi64, Shr::shr = _mm256_srlv_epi64],
}
doubles!(Avx2, _mm256_sub_pd, _mm256_fmadd_pd);
