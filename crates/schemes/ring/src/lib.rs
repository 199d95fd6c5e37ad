//! **Internal to Hushmath: any release may change it.**
//!
//! Arithmetic in Z_Q\[X\] / (X^N + 1), for lattice cryptography.
//!
//! Q is a product of word-sized primes, a [`Basis`]. A [`Poly`] keeps one *limb* of N residues for
//! each, either as [`Coefficients`] or after the number-theoretic transform ([`Ntt`]), where a
//! product costs one multiplication per residue. A [`Converter`] moves polynomials between bases,
//! and divides with rounding. Hot loops run on AVX-512, AVX2 or NEON where the processor has them,
//! and in plain Rust elsewhere, with identical results. Nothing here starts a thread.
//!
//! ```
//! use hushmath_ring::{Basis, Poly, primes_below};
//!
//! let primes: Vec<u64> = primes_below(1 << 49, 1024).take(2).collect();
//! let basis = Basis::new(1024, &primes)?;
//!
//! // (1 + X^1023) * 3X = -3 + 3X, since X^1024 = -1.
//! let mut left = vec![0.into(); 1024];
//! (left[0], left[1023]) = (1.into(), 1.into());
//! let left = Poly::from_integers(&basis, &left)?.into_ntt();
//! let right = Poly::from_integers(&basis, &[0.into(), 3.into()])?.into_ntt();
//! let product = left.product(&right)?.into_coefficients().to_integers();
//! assert_eq!(product[..3], [(-3).into(), 3.into(), 0.into()]);
//! # Ok::<(), hushmath_ring::Error>(())
//! ```
//!
//! # Secrets
//!
//! What is sampled from the caller's generator is *secret*, and so is whatever is computed from a
//! secret, until [`Poly::declassify`]. Secrets are wiped when dropped, and no polynomial prints
//! its contents. Residues steer no branch or index, except in functions on big integers and
//! those of [`Modulus`], which are for public values.

mod basis;
mod bits;
mod buffer;
mod convert;
mod error;
mod gadget;
mod generator;
mod kernel;
mod modulus;
mod packing;
mod poly;
mod reducer;
mod sample;
#[cfg(test)]
mod tests;

pub use basis::Basis;
pub use convert::Converter;
pub use error::Error;
use error::Result;
pub use generator::Generator;
pub use modulus::{Modulus, primes_below, primes_from};
pub use packing::{pack_residues, packed_bytes, packed_residue_bytes, unpack_residues};
pub use poly::{Coefficients, Ntt, Poly};
pub use reducer::Reducer;
pub use sample::{Seed, Small};

/// The instructions that the hot loops use on this processor: `avx512-ifma`, `avx512`, `avx2`,
/// `neon` or `portable`.
pub fn kernel_name() -> &'static str {
    kernel::Kernel::detect().name()
}
