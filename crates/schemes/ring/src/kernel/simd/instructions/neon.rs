//! Doubles in pairs of 128-bit registers, on 64-bit Arm.

use std::arch::aarch64::*;

use bytemuck::cast;

use super::Simd;

/// NEON. A vector is two registers, so that its four lanes are one group. With 32 registers, that
/// leaves as many vectors as AVX2 has.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Neon(());

impl Neon {
    pub(in crate::kernel) fn detect() -> Option<Self> {
        // The whole program is then compiled for NEON, as it is by default on every such system.
        cfg!(target_feature = "neon").then_some(Self(()))
    }
}

/// Defines methods that apply an expression to each of the two registers.
macro_rules! on_both {
    ($($name:ident($($argument:ident),*) = $half:expr;)*) => {$(
        #[inline(always)]
        fn $name(self, $($argument: Self::Vector),*) -> Self::Vector {
            // SAFETY: `self` proves the instructions present.
            let half = inlined!(|$($argument),*| unsafe { $half });
            $(let $argument = halves($argument);)*
            cast([half($($argument[0]),*), half($($argument[1]),*)])
        }
    )*};
}

impl Simd for Neon {
    type Vector = [f64; 4];
    type Words = [u64; 4];
    const LANES: usize = 4;

    #[inline(always)]
    fn vectorize<T>(self, work: impl FnOnce() -> T) -> T {
        work()
    }

    #[inline(always)]
    fn splat(self, value: f64) -> Self::Vector {
        [value; 4]
    }

    on_both! {
        add(a, b) = vaddq_f64(a, b);
        sub(a, b) = vsubq_f64(a, b);
        mul(a, b) = vmulq_f64(a, b);
        mul_add(a, b, c) = vfmaq_f64(c, a, b);
        neg_mul_add(a, b, c) = vfmsq_f64(c, a, b);
    }

    #[inline(always)]
    fn doubles(self, words: [u64; 4]) -> Self::Vector {
        let [low, high]: [int64x2_t; 2] = cast(words);
        // SAFETY: `self` proves the instruction present.
        cast(unsafe { [vcvtq_f64_s64(low), vcvtq_f64_s64(high)] })
    }

    #[inline(always)]
    fn residues(self, a: Self::Vector, p: Self::Vector) -> [u64; 4] {
        // SAFETY: `self` proves the instructions present.
        let half = inlined!(|a, p| unsafe {
            vaddq_u64(cast(vcvtq_s64_f64(a)), vandq_u64(vcltzq_f64(a), vcvtq_u64_f64(p)))
        });
        let (a, p) = (halves(a), halves(p));
        cast([half(a[0], p[0]), half(a[1], p[1])])
    }

    #[inline(always)]
    fn transpose(self, rows: [Self::Vector; 4]) -> [Self::Vector; 4] {
        let [a, b, c, d]: [[float64x2_t; 2]; 4] = cast(rows);
        // SAFETY: `self` proves the instructions present.
        cast(unsafe {
            [
                [vzip1q_f64(a[0], b[0]), vzip1q_f64(c[0], d[0])],
                [vzip2q_f64(a[0], b[0]), vzip2q_f64(c[0], d[0])],
                [vzip1q_f64(a[1], b[1]), vzip1q_f64(c[1], d[1])],
                [vzip2q_f64(a[1], b[1]), vzip2q_f64(c[1], d[1])],
            ]
        })
    }
}

#[inline(always)]
fn halves(vector: [f64; 4]) -> [float64x2_t; 2] {
    cast(vector)
}
