//! The inner loops over limbs. Each has a portable version, and a SIMD version for AVX2,
//! AVX-512 and NEON.
//!
//! Every loop takes and returns fully reduced residues, so the versions agree bit for bit, however
//! lazily each reduces on the way. Slices have a basis's degree as their length: a power of two, at
//! least 128.

mod operands;
mod portable;
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
mod simd;
mod twiddles;

use std::sync::OnceLock;

pub(crate) use self::operands::{Digit, Source, Target};
pub(crate) use self::portable::wrap;
#[cfg(target_arch = "x86_64")]
pub(crate) use self::simd::Ifma;
#[cfg(target_arch = "x86_64")]
use self::simd::{Avx2, Avx512, Simd, Transform};
#[cfg(target_arch = "aarch64")]
use self::simd::{Neon, Simd, Transform};
use self::twiddles::Twiddles;
pub(crate) use self::twiddles::position;
use crate::{Error, Modulus, Result};

/// A set of loops that this processor can run.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Kernel {
    Portable,
    #[cfg(target_arch = "x86_64")]
    Avx2(Avx2),
    #[cfg(target_arch = "x86_64")]
    Avx512(Avx512),
    #[cfg(target_arch = "x86_64")]
    Ifma(Ifma),
    #[cfg(target_arch = "aarch64")]
    Neon(Neon),
}

/// Calls the function of this name in the kernel's module.
macro_rules! dispatch {
    ($kernel:expr, $function:ident($($argument:expr),*)) => {
        match $kernel {
            Kernel::Portable => portable::$function($($argument),*),
            #[cfg(target_arch = "x86_64")]
            Kernel::Avx2(simd) => {
                simd.vectorize(#[inline(always)] move || simd::$function(simd, $($argument),*))
            }
            #[cfg(target_arch = "x86_64")]
            Kernel::Avx512(simd) | Kernel::Ifma(Ifma { avx512: simd, .. }) => {
                simd.vectorize(#[inline(always)] move || simd::$function(simd, $($argument),*))
            }
            #[cfg(target_arch = "aarch64")]
            Kernel::Neon(simd) => simd::$function(simd, $($argument),*),
        }
    };
}

/// Evaluates `$work` with a field's tables, and with its kernel's module as `$module`.
macro_rules! transform {
    ($field:expr, |$tables:ident $(, $module:ident)?| $work:expr) => {
        match $field.tables() {
            Tables::Portable($tables) => {
                $(use portable as $module;)?
                $work
            }
            #[cfg(target_arch = "x86_64")]
            Tables::Avx2($tables) => {
                $(use simd as $module;)?
                $tables.simd().vectorize(#[inline(always)] move || $work)
            }
            #[cfg(target_arch = "x86_64")]
            Tables::Avx512($tables) => {
                $(use simd as $module;)?
                $tables.simd().vectorize(#[inline(always)] move || $work)
            }
            #[cfg(target_arch = "x86_64")]
            Tables::Ifma($tables) => {
                $(use simd as $module;)?
                $tables.ifma().with_features(#[inline(always)] move || $work)
            }
            #[cfg(target_arch = "aarch64")]
            Tables::Neon($tables) => {
                $(use simd as $module;)?
                $work
            }
        }
    };
}

impl Kernel {
    /// The kernels that run here, slowest first.
    pub(crate) fn supported() -> impl Iterator<Item = Self> {
        let kernels = [
            Some(Self::Portable),
            #[cfg(target_arch = "x86_64")]
            Avx2::detect().map(Self::Avx2),
            #[cfg(target_arch = "x86_64")]
            Avx512::detect().map(Self::Avx512),
            #[cfg(target_arch = "x86_64")]
            Ifma::detect().map(Self::Ifma),
            #[cfg(target_arch = "aarch64")]
            Neon::detect().map(Self::Neon),
        ];
        kernels.into_iter().flatten()
    }

    /// Picks the fastest kernel that this processor supports. No other code makes that choice.
    pub(crate) fn detect() -> Self {
        Self::supported().last().unwrap_or(Self::Portable)
    }

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Portable => "portable",
            #[cfg(target_arch = "x86_64")]
            Self::Avx2(_) => "avx2",
            #[cfg(target_arch = "x86_64")]
            Self::Avx512(_) => "avx512",
            #[cfg(target_arch = "x86_64")]
            Self::Ifma(_) => "avx512-ifma",
            #[cfg(target_arch = "aarch64")]
            Self::Neon(_) => "neon",
        }
    }

    /// Runs plain code that the compiler may translate into AVX2, provided that the code is inlined.
    /// Its translations into AVX-512 are no faster, and those of packing are slower.
    pub(crate) fn vectorize<T>(self, work: impl FnOnce() -> T) -> T {
        match self {
            Self::Portable => work(),
            #[cfg(target_arch = "x86_64")]
            Self::Avx2(simd)
            | Self::Avx512(Avx512(simd))
            | Self::Ifma(Ifma { avx512: Avx512(simd), .. }) => simd.vectorize(work),
            #[cfg(target_arch = "aarch64")]
            Self::Neon(simd) => simd.vectorize(work),
        }
    }

    pub(crate) fn check_reduced(self, modulus: Modulus, residues: &[u64]) -> Result<()> {
        // The top bit ends up set if any residue has that bit itself, or exceeds p - 1.
        let largest = modulus.value() - 1;
        let signs = self.vectorize(
            #[inline(always)]
            || residues.iter().fold(0, |signs, &a| signs | a | largest.wrapping_sub(a)),
        );
        if signs >> 63 == 0 { Ok(()) } else { Err(Error::Unreduced) }
    }

    /// Fills each target with its weighted sum of the sources' y_i, their v, and its own row,
    /// as [`crate::convert`] defines them.
    pub(crate) fn convert(self, sources: &[Source<'_>], targets: &mut [Target<'_>]) {
        dispatch!(self, convert(sources, targets));
    }
}

/// A prime, with one kernel's transform tables for it.
pub(crate) struct Field {
    modulus: Modulus,
    kernel: Kernel,
    degree: usize,
    /// These are made on first use, since a process may never transform modulo this prime.
    tables: OnceLock<Tables>,
}

enum Tables {
    Portable(portable::Tables),
    #[cfg(target_arch = "x86_64")]
    Avx2(simd::Tables<Avx2>),
    #[cfg(target_arch = "x86_64")]
    Avx512(simd::Tables<Avx512>),
    #[cfg(target_arch = "x86_64")]
    Ifma(simd::ifma::Tables),
    #[cfg(target_arch = "aarch64")]
    Neon(simd::Tables<Neon>),
}

impl Tables {
    fn new(kernel: Kernel, modulus: Modulus, degree: usize) -> Self {
        let twiddles = Twiddles::new(modulus, degree);
        match kernel {
            Kernel::Portable => Tables::Portable(portable::Tables::new(modulus, &twiddles)),
            #[cfg(target_arch = "x86_64")]
            Kernel::Avx2(simd) => Tables::Avx2(simd::Tables::new(simd, modulus, &twiddles)),
            #[cfg(target_arch = "x86_64")]
            Kernel::Ifma(ifma) if degree >= simd::ifma::MIN_DEGREE => {
                Tables::Ifma(simd::ifma::Tables::new(ifma, modulus, &twiddles))
            }
            #[cfg(target_arch = "x86_64")]
            Kernel::Avx512(simd) | Kernel::Ifma(Ifma { avx512: simd, .. }) => {
                Tables::Avx512(simd::Tables::new(simd, modulus, &twiddles))
            }
            #[cfg(target_arch = "aarch64")]
            Kernel::Neon(simd) => Tables::Neon(simd::Tables::new(simd, modulus, &twiddles)),
        }
    }
}

impl Field {
    pub(crate) fn new(kernel: Kernel, modulus: Modulus, degree: usize) -> Self {
        Self { modulus, kernel, degree, tables: OnceLock::new() }
    }

    fn tables(&self) -> &Tables {
        self.tables.get_or_init(|| Tables::new(self.kernel, self.modulus, self.degree))
    }

    pub(crate) fn modulus(&self) -> Modulus {
        self.modulus
    }

    pub(crate) fn kernel(&self) -> Kernel {
        self.kernel
    }

    /// Writes the NTT of `source` to `limb`. With no source, it transforms `limb` in place.
    pub(crate) fn forward(&self, limb: &mut [u64], source: Option<&[u64]>) {
        transform!(self, |tables| tables.forward(limb, source));
    }

    pub(crate) fn inverse(&self, limb: &mut [u64]) {
        transform!(self, |tables| tables.inverse(limb));
    }

    /// Fills each sum with the inner product of the digits' NTTs and one part of their keys. There
    /// must be at least one digit.
    pub(crate) fn gadget_products(
        &self,
        sums: [&mut [u64]; 2],
        digits: &[Digit<'_>],
        scratch: &mut [u64],
    ) {
        transform!(self, |tables, kernel| kernel::gadget_products(tables, sums, digits, scratch));
    }

    /// Sets `limb` to (`own` - d) · `dropped.factor`, where d is the centred residue of `dropped`.
    pub(crate) fn divide(&self, limb: &mut [u64], own: &[u64], dropped: &Source<'_>) {
        dispatch!(self.kernel(), divide(self.modulus, limb, own, dropped));
    }

    /// Substitutes X^k for X, given the inverse of k modulo 2N.
    pub(crate) fn automorphism(&self, limb: &mut [u64], source: &[u64], inverse: usize) {
        let p = self.modulus.value();
        self.kernel().vectorize(
            #[inline(always)]
            move || portable::permute(p, limb, source, inverse),
        );
    }

    pub(crate) fn multiply(&self, limb: &mut [u64], other: &[u64]) {
        dispatch!(self.kernel(), multiply(self.modulus, limb, other));
    }

    pub(crate) fn sum_of_products(&self, limb: &mut [u64], terms: &[(&[u64], &[u64])]) {
        dispatch!(self.kernel(), sum_of_products(self.modulus, limb, terms));
    }

    pub(crate) fn scale(&self, limb: &mut [u64], factor: u64) {
        dispatch!(self.kernel(), scale(self.modulus, limb, factor));
    }

    /// Adds `factor` times `digits`, which need only be under 2^49.
    pub(crate) fn add_scaled(&self, limb: &mut [u64], digits: &[u64], factor: u64) {
        dispatch!(self.kernel(), add_scaled(self.modulus, limb, digits, factor));
    }

    pub(crate) fn add(&self, limb: &mut [u64], other: &[u64]) {
        self.zip(limb, other, |p, a, b| wrap((a + b).wrapping_sub(p), p));
    }

    pub(crate) fn subtract(&self, limb: &mut [u64], other: &[u64]) {
        self.zip(limb, other, |p, a, b| wrap(a.wrapping_sub(b), p));
    }

    pub(crate) fn add_small(&self, limb: &mut [u64], small: &[i8]) {
        self.zip(limb, small, |p, a, b| {
            wrap((a + wrap(i64::from(b) as u64, p)).wrapping_sub(p), p)
        });
    }

    /// Lifts `source` from the modulus `from`, which must be under 2p, by way of its centred
    /// values.
    pub(crate) fn shift(&self, limb: &mut [u64], source: &[u64], from: Modulus) {
        let q = from.value();
        self.zip(limb, source, move |p, _, x| wrap(portable::centre(x, q) as u64, p));
    }

    pub(crate) fn negate(&self, limb: &mut [u64]) {
        let p = self.modulus.value();
        self.kernel().vectorize(
            #[inline(always)]
            || limb.iter_mut().for_each(|a| *a = wrap(a.wrapping_neg(), p)),
        );
    }

    pub(crate) fn check_reduced(&self, limb: &[u64]) -> Result<()> {
        self.kernel.check_reduced(self.modulus, limb)
    }

    fn zip<T: Copy>(&self, limb: &mut [u64], other: &[T], combine: impl Fn(u64, u64, T) -> u64) {
        let p = self.modulus.value();
        self.kernel().vectorize(
            #[inline(always)]
            move || limb.iter_mut().zip(other).for_each(|(a, &b)| *a = combine(p, *a, b)),
        );
    }
}

/// The smallest and the largest prime of 9 bits and of 49 bits, for testing bounds.
#[cfg(test)]
fn extreme_moduli() -> [Modulus; 4] {
    [257, 509, (1 << 48) + 21, (1 << 49) - 81].map(|prime| Modulus::new(prime).unwrap())
}
