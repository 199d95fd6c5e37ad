//! The instructions that the kernel needs, with a file for each instruction set.

// An intrinsic is unsafe to call unless the processor is known to have it.
#![allow(unsafe_code)]

use bytemuck::Pod;
use zeroize::Zeroize;

/// Gives a token, from one list of its features, the means to find them and to compile for them.
#[cfg(target_arch = "x86_64")]
macro_rules! features {
    ($token:ty: $($feature:tt),+) => {
        impl $token {
            fn is_present() -> bool {
                $(is_x86_feature_detected!($feature))&&+
            }

            /// Does what [`Simd::vectorize`](super::Simd::vectorize) does.
            #[inline(always)]
            pub(crate) fn with_features<T>(self, work: impl FnOnce() -> T) -> T {
                $(#[target_feature(enable = $feature)])+
                fn enabled<T>(work: impl FnOnce() -> T) -> T {
                    work()
                }
                // SAFETY: `self` proves the instructions present.
                unsafe { enabled(work) }
            }
        }
    };
}

/// A token whose existence proves that this processor has a set of SIMD instructions.
///
/// A vector is made of *groups* of four lanes, which the last layers of a transform keep apart.
/// The provided shuffles suit a vector of one group.
pub(in crate::kernel) trait Simd: Copy {
    type Vector: Pod + Zeroize;
    /// A vector in memory: residues, or between the passes of a transform the bits of doubles.
    type Words: Pod;
    const LANES: usize;

    /// Compiles `work` for these instructions. Only what is inlined into it gains, and a vector
    /// operation anywhere else is a slow call.
    fn vectorize<T>(self, work: impl FnOnce() -> T) -> T;

    /// Asks for the `T` at this address, which need not be valid, to be brought into the cache.
    #[inline(always)]
    fn prefetch<T>(self, _address: *const T) {}

    fn splat(self, value: f64) -> Self::Vector;
    /// Fills group g with `values[g * stride]`.
    #[inline(always)]
    fn splat_groups(self, values: &[f64], _stride: usize) -> Self::Vector {
        self.splat(values[0])
    }

    fn add(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    fn sub(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    fn mul(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    /// ab + c, rounded once.
    fn mul_add(self, a: Self::Vector, b: Self::Vector, c: Self::Vector) -> Self::Vector;
    /// c - ab, rounded once.
    fn neg_mul_add(self, a: Self::Vector, b: Self::Vector, c: Self::Vector) -> Self::Vector;

    /// Converts integers under 2^52 to doubles.
    fn doubles(self, words: Self::Words) -> Self::Vector;
    /// Converts values in -p..p to integer residues in 0..p.
    fn residues(self, a: Self::Vector, p: Self::Vector) -> Self::Words;

    /// Rearranges consecutive runs of 16 values, so that run g lies in group g of the four vectors.
    #[inline(always)]
    fn deinterleave(self, runs: [Self::Vector; 4]) -> [Self::Vector; 4] {
        runs
    }
    /// Undoes [`Self::deinterleave`].
    #[inline(always)]
    fn interleave(self, groups: [Self::Vector; 4]) -> [Self::Vector; 4] {
        groups
    }
    /// Transposes the 4 x 4 matrix in each group.
    fn transpose(self, rows: [Self::Vector; 4]) -> [Self::Vector; 4];
}

/// Defines methods that are one instruction each.
#[cfg(target_arch = "x86_64")]
macro_rules! instructions {
    ($vector:ty: $($(#[$doc:meta])* $scope:vis fn $name:ident($($argument:ident),*) = $intrinsic:path;)*) => {$(
        $(#[$doc])*
        #[inline(always)]
        $scope fn $name(self, $($argument: $vector),*) -> $vector {
            // SAFETY: `self` proves the instruction present.
            unsafe { $intrinsic($($argument),*) }
        }
    )*};
}

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
#[cfg(target_arch = "x86_64")]
mod ifma;
#[cfg(target_arch = "aarch64")]
mod neon;

#[cfg(target_arch = "aarch64")]
pub(crate) use self::neon::Neon;
#[cfg(target_arch = "x86_64")]
pub(crate) use self::{avx2::Avx2, avx512::Avx512, ifma::Ifma};
