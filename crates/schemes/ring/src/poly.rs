//! Polynomials, and arithmetic within one basis.

use std::fmt;
use std::marker::PhantomData;

use num_bigint::{BigInt, BigUint, Sign};
use zeroize::optimization_barrier;

use crate::buffer::Buffer;
use crate::kernel::Field;
use crate::modulus::wrapping_inverse;
use crate::{Basis, Error, Modulus, Result};

/// The form of a polynomial that is given by its coefficients.
#[derive(Debug)]
pub enum Coefficients {}

/// The form of a polynomial that is given by its values at the roots of X^N + 1, in the order of
/// [`Basis::position`].
#[derive(Debug)]
pub enum Ntt {}

/// A polynomial in the form `F`, as one limb of fully reduced residues for each prime.
///
/// The result of an operation lies in the basis of `self`. Other operands may have more primes,
/// in any order, and are then read modulo the primes of `self`. A failed operation changes nothing.
pub struct Poly<F> {
    basis: Basis,
    pub(crate) limbs: Vec<Buffer>,
    pub(crate) secret: bool,
    form: PhantomData<F>,
}

impl<F> Poly<F> {
    /// The zero polynomial.
    pub fn zero(basis: &Basis) -> Self {
        let mut zero = Self::dirty(basis, false);
        zero.limbs.iter_mut().for_each(|limb| limb.fill(0));
        zero
    }

    /// A secret polynomial whose limbs, zero at first, are written by `fill`.
    pub fn from_limbs(basis: &Basis, mut fill: impl FnMut(Modulus, &mut [u64])) -> Result<Self> {
        let mut poly = Self::zero(basis);
        poly.secret = true;
        for (field, limb) in poly.limbs_mut() {
            fill(field.modulus(), limb);
            field.check_reduced(limb)?;
        }
        Ok(poly)
    }

    /// The ring that this polynomial lies in.
    pub fn basis(&self) -> &Basis {
        &self.basis
    }

    /// The residues for each prime.
    pub fn limbs(&self) -> impl ExactSizeIterator<Item = &[u64]> {
        self.limbs.iter().map(|limb| &limb[..])
    }

    /// A copy modulo some of the primes.
    pub fn restrict(&self, basis: &Basis) -> Result<Self> {
        let sources = self.limbs_in(basis)?;
        let mut copy = Self::dirty(basis, self.secret);
        copy.limbs.iter_mut().zip(sources).for_each(|(limb, source)| limb.copy_from_slice(source));
        Ok(copy)
    }

    /// Declares this polynomial safe to publish. Neither it nor what is computed from it is then
    /// wiped.
    pub fn declassify(&mut self) {
        self.secret = false;
    }

    /// Declares this polynomial secret. Call it on a secret key after unpacking it.
    pub fn classify(&mut self) {
        self.secret = true;
    }

    /// Adds `other`.
    pub fn add_assign(&mut self, other: &Self) -> Result<()> {
        self.update(other, Field::add)
    }

    /// Subtracts `other`.
    pub fn sub_assign(&mut self, other: &Self) -> Result<()> {
        self.update(other, Field::subtract)
    }

    /// Changes the sign.
    pub fn negate(&mut self) {
        self.limbs_mut().for_each(|(field, limb)| field.negate(limb));
    }

    /// Multiplies by the public integer that is congruent to `factor(q)` modulo each prime q.
    pub fn scale(&mut self, factor: impl Fn(Modulus) -> u64) {
        self.limbs_mut().for_each(|(field, limb)| field.scale(limb, factor(field.modulus())));
    }

    /// Allocates a polynomial without clearing it. The caller must overwrite every residue.
    pub(crate) fn dirty(basis: &Basis, secret: bool) -> Self {
        let limbs = basis.moduli().map(|_| Buffer::dirty(basis.degree())).collect();
        Self { basis: basis.clone(), limbs, secret, form: PhantomData }
    }

    pub(crate) fn limbs_mut(&mut self) -> impl Iterator<Item = (&Field, &mut [u64])> {
        self.basis.fields().iter().zip(&mut self.limbs).map(|(f, limb)| (&**f, &mut limb[..]))
    }

    pub(crate) fn limb_for(&self, modulus: Modulus) -> Result<&[u64]> {
        Ok(&self.limbs[self.basis.index_of(modulus).ok_or(Error::Mismatch)?])
    }

    /// The limbs for the primes of `basis`, in its order.
    pub(crate) fn limbs_in(&self, basis: &Basis) -> Result<Vec<&[u64]>> {
        if basis.degree() != self.basis.degree() {
            return Err(Error::Mismatch);
        }
        basis.moduli().map(|modulus| self.limb_for(modulus)).collect()
    }

    fn update(&mut self, other: &Self, apply: impl Fn(&Field, &mut [u64], &[u64])) -> Result<()> {
        let operands = other.limbs_in(&self.basis)?;
        self.secret |= other.secret;
        self.limbs_mut().zip(operands).for_each(|((field, limb), other)| apply(field, limb, other));
        Ok(())
    }

    fn transform<G>(mut self, apply: impl Fn(&Field, &mut [u64])) -> Poly<G> {
        self.limbs_mut().for_each(|(field, limb)| apply(field, limb));
        let limbs = std::mem::take(&mut self.limbs);
        Poly { basis: self.basis.clone(), limbs, secret: self.secret, form: PhantomData }
    }
}

impl Poly<Coefficients> {
    /// A secret polynomial with these coefficients, lowest first, and zeros after them.
    pub fn from_integers(basis: &Basis, coefficients: &[BigInt]) -> Result<Self> {
        if coefficients.len() > basis.degree() {
            return Err(Error::Length { expected: basis.degree(), found: coefficients.len() });
        }
        Self::from_limbs(basis, |modulus, limb| {
            for (residue, value) in limb.iter_mut().zip(coefficients) {
                let size = modulus.reduce(value.magnitude());
                *residue = if value.sign() == Sign::Minus { modulus.negate(size) } else { size };
            }
        })
    }

    /// The secret polynomial Σ w_k · `rows[k]`, where the public w_k is congruent to `weight(k, q)`
    /// modulo each prime q. A row has N digits of at most [`Modulus::MAX_BITS`] bits.
    ///
    /// Unlike [`Self::from_integers`], this reads wide integers in constant time.
    pub fn from_digits(
        basis: &Basis,
        rows: &[&[u64]],
        weight: impl Fn(usize, Modulus) -> u64,
    ) -> Result<Self> {
        for row in rows {
            if row.len() != basis.degree() {
                return Err(Error::Length { expected: basis.degree(), found: row.len() });
            }
            if row.iter().fold(0, |bits, digit| bits | digit) >> Modulus::MAX_BITS != 0 {
                return Err(Error::Unreduced);
            }
        }
        let mut poly = Self::dirty(basis, true);
        for (field, limb) in poly.limbs_mut() {
            limb.fill(0);
            for (index, row) in rows.iter().enumerate() {
                field.add_scaled(limb, row, weight(index, field.modulus()));
            }
        }
        Ok(poly)
    }

    /// The coefficients, between -Q/2 and Q/2.
    pub fn to_integers(&self) -> Vec<BigInt> {
        let product = self.basis.product();
        let unit = |modulus: Modulus| {
            let others = &product / modulus.value();
            &others * modulus.invert(modulus.reduce(&others))
        };
        let units: Vec<BigUint> = self.basis.moduli().map(unit).collect();
        let half = &product >> 1u8;
        let offset = BigInt::from(half.clone());
        let coefficient = |index: usize| {
            let sum: BigUint = self.limbs().zip(&units).map(|(x, unit)| unit * x[index]).sum();
            BigInt::from((sum + &half) % &product) - &offset
        };
        (0..self.basis.degree()).map(coefficient).collect()
    }

    /// Applies the forward transform, in place.
    pub fn into_ntt(self) -> Poly<Ntt> {
        self.transform(|field, limb| field.forward(limb, None))
    }

    /// Returns the forward transform, and is faster than cloning and transforming in place.
    pub fn to_ntt(&self) -> Poly<Ntt> {
        let mut image = Poly::dirty(&self.basis, self.secret);
        for ((field, limb), source) in image.limbs_mut().zip(self.limbs()) {
            field.forward(limb, Some(source));
        }
        image
    }

    /// Substitutes X^`exponent` for X.
    pub fn automorphism(&self, exponent: usize) -> Result<Self> {
        if exponent.is_multiple_of(2) {
            return Err(Error::EvenExponent(exponent));
        }
        let inverse = wrapping_inverse(exponent as u64) as usize;
        let mut image = Self::dirty(&self.basis, self.secret);
        for ((field, limb), source) in image.limbs_mut().zip(self.limbs()) {
            field.automorphism(limb, source, inverse);
        }
        Ok(image)
    }
}

impl Poly<Ntt> {
    /// Applies the inverse transform, in place.
    pub fn into_coefficients(self) -> Poly<Coefficients> {
        self.transform(Field::inverse)
    }

    /// Multiplies by `other`.
    pub fn mul_assign(&mut self, other: &Self) -> Result<()> {
        self.update(other, Field::multiply)
    }

    /// The product with `other`.
    pub fn product(&self, other: &Self) -> Result<Self> {
        Self::sum_of_products(&self.basis, &[(self, other)])
    }

    /// The sum of the pairs' products in `basis`, in one pass and with one reduction for many terms.
    pub fn sum_of_products(basis: &Basis, pairs: &[(&Self, &Self)]) -> Result<Self> {
        let operands = pairs.iter().map(|(a, b)| Ok((a.limbs_in(basis)?, b.limbs_in(basis)?)));
        let operands = operands.collect::<Result<Vec<_>>>()?;
        let mut sum = Self::dirty(basis, pairs.iter().any(|(a, b)| a.secret || b.secret));
        for (index, (field, limb)) in sum.limbs_mut().enumerate() {
            let terms: Vec<_> = operands.iter().map(|(a, b)| (a[index], b[index])).collect();
            field.sum_of_products(limb, &terms);
        }
        Ok(sum)
    }
}

impl<F> Clone for Poly<F> {
    fn clone(&self) -> Self {
        let (basis, limbs) = (self.basis.clone(), self.limbs.clone());
        Self { basis, limbs, secret: self.secret, form: PhantomData }
    }
}

impl<F> Drop for Poly<F> {
    fn drop(&mut self) {
        if self.secret {
            for limb in &mut self.limbs {
                // This is several times as fast as volatile writes, which go word by word.
                limb.fill(0);
                optimization_barrier(&limb[..]);
            }
        }
    }
}

impl<F> fmt::Debug for Poly<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Poly").field("basis", &self.basis).finish_non_exhaustive()
    }
}
