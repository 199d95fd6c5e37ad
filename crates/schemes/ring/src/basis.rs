//! An RNS basis: a ring degree and a list of primes, with their NTT tables.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use num_bigint::BigUint;

use crate::kernel::{self, Field, Kernel};
use crate::{Error, Modulus, Result};

/// The ring Z_Q\[X\] / (X^N + 1), with Q given by its primes. Clones and slices share their tables.
#[derive(Clone)]
pub struct Basis {
    degree: usize,
    fields: Arc<[Arc<Field>]>,
}

impl Basis {
    /// The kernels' bounds on sums of products assume no more primes than this.
    const MAX_PRIMES: usize = 128;

    /// Builds the tables for distinct primes that are 1 mod 2N, for N from 128 to 65536.
    pub fn new(degree: usize, primes: &[u64]) -> Result<Self> {
        Self::with_kernel(degree, primes, Kernel::detect())
    }

    /// Like [`Self::new`], but on the kernel that [`crate::kernel_name`] would call `name`, for
    /// benchmarks. Returns `None` if this processor lacks that kernel.
    #[doc(hidden)]
    pub fn on_kernel(name: &str, degree: usize, primes: &[u64]) -> Option<Result<Self>> {
        let kernel = Kernel::supported().find(|kernel| kernel.name() == name)?;
        Some(Self::with_kernel(degree, primes, kernel))
    }

    /// Checks that a basis can have this degree.
    pub fn check_degree(degree: usize) -> Result<()> {
        let supported = degree.is_power_of_two() && (128..=65536).contains(&degree);
        if supported { Ok(()) } else { Err(Error::Degree(degree)) }
    }

    pub(crate) fn with_kernel(degree: usize, primes: &[u64], kernel: Kernel) -> Result<Self> {
        Self::check_degree(degree)?;
        let field =
            |&prime| Ok(Arc::new(Field::new(kernel, Modulus::for_degree(prime, degree)?, degree)));
        Self::from_fields(degree, primes.iter().map(field).collect::<Result<_>>()?)
    }

    fn from_fields(degree: usize, fields: Arc<[Arc<Field>]>) -> Result<Self> {
        let basis = Self { degree, fields };
        let distinct = basis.moduli().enumerate().all(|(i, q)| basis.index_of(q) == Some(i));
        if distinct && (1..=Self::MAX_PRIMES).contains(&basis.fields.len()) {
            Ok(basis)
        } else {
            Err(Error::Basis)
        }
    }

    /// Returns the basis of the primes at these positions.
    pub fn slice(&self, range: Range<usize>) -> Result<Self> {
        Self::from_fields(self.degree, self.fields.get(range).ok_or(Error::Basis)?.into())
    }

    /// Returns the basis of these primes followed by `other`'s.
    pub fn join(&self, other: &Self) -> Result<Self> {
        if self.degree != other.degree {
            return Err(Error::Mismatch);
        }
        Self::from_fields(self.degree, self.fields.iter().chain(&*other.fields).cloned().collect())
    }

    /// N, the number of coefficients.
    pub fn degree(&self) -> usize {
        self.degree
    }

    /// The primes, in the order of a polynomial's limbs.
    pub fn moduli(&self) -> impl ExactSizeIterator<Item = Modulus> + '_ {
        self.fields.iter().map(|field| field.modulus())
    }

    /// Q, the product of the primes.
    pub fn product(&self) -> BigUint {
        self.moduli().map(Modulus::value).product()
    }

    /// Where a transformed limb keeps the value at ψ^`exponent`, for an odd exponent. Here ψ is the
    /// limb's fixed root of X^N + 1.
    pub fn position(&self, exponent: usize) -> usize {
        kernel::position(exponent, self.degree)
    }

    pub(crate) fn fields(&self) -> &[Arc<Field>] {
        &self.fields
    }

    pub(crate) fn kernel(&self) -> Kernel {
        self.fields[0].kernel()
    }

    pub(crate) fn index_of(&self, modulus: Modulus) -> Option<usize> {
        self.moduli().position(|own| own == modulus)
    }
}

impl PartialEq for Basis {
    fn eq(&self, other: &Self) -> bool {
        self.degree == other.degree && self.moduli().eq(other.moduli())
    }
}

impl Eq for Basis {}

impl fmt::Debug for Basis {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let primes: Vec<u64> = self.moduli().map(Modulus::value).collect();
        f.debug_struct("Basis").field("degree", &self.degree).field("primes", &primes).finish()
    }
}
