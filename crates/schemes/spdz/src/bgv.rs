//! Packed BGV with one modulus Q. A ciphertext's plaintext is c0 + s·c1, centred, modulo p.

use hushmath_ring::{Basis, Coefficients, Ntt, Poly};
use num_bigint::BigUint;
use zeroize::Zeroizing;

use crate::field::{Field, Secrets};
use crate::random::Prg;
use crate::slots::Slots;
use crate::witness::Witness;
use crate::{Error, Parameters, Result};

/// The parameters, and the tables that follow from them.
pub(crate) struct Scheme {
    pub(crate) parameters: Parameters,
    pub(crate) basis: Basis,
    pub(crate) slots: Slots,
}

impl Scheme {
    pub(crate) fn new(parameters: &Parameters) -> Result<Self> {
        let basis = Basis::new(parameters.degree(), parameters.primes())?;
        Ok(Self { parameters: parameters.clone(), basis, slots: Slots::new(parameters.degree()) })
    }

    /// Draws a multiple of p that is wide enough to hide the noise of any product.
    pub(crate) fn flood(&self, random: &mut Prg) -> Poly<Coefficients> {
        times_p(Poly::wide_uniform(&self.basis, self.parameters.flood_bits(), random))
    }

    /// Finishes decryption: reduces the centred coefficients of `noisy` modulo p. It is exact for
    /// coefficients under 0.49 Q.
    ///
    /// With y_i the residue of x·(Q/q_i)^-1 modulo q_i, x is Σ y_i·Q/q_i - round(Σ y_i/q_i)·Q.
    pub(crate) fn plaintext(&self, mut noisy: Poly<Coefficients>) -> Secrets {
        let (product, degree) = (self.basis.product(), self.basis.degree());
        noisy.scale(|q| q.invert(q.reduce(&(&product / q.value()))));
        let mut sums = Zeroizing::new(vec![Field::ZERO; degree]);
        let mut fractions = Zeroizing::new(vec![0.5; degree]);
        for (q, limb) in self.basis.moduli().zip(noisy.limbs()) {
            let (weight, reciprocal) = (residue(&(&product / q.value())), 1.0 / q.value() as f64);
            for ((sum, fraction), &y) in sums.iter_mut().zip(fractions.iter_mut()).zip(limb) {
                *sum += weight * Field::new(y.into());
                *fraction += y as i64 as f64 * reciprocal;
            }
        }
        let excess = -residue(&product);
        for (sum, &fraction) in sums.iter_mut().zip(fractions.iter()) {
            *sum += excess * Field::new((fraction as u32).into());
        }
        sums
    }

    /// X^`exponent`, for an exponent under 2N.
    pub(crate) fn monomial(&self, exponent: usize) -> Result<Poly<Ntt>> {
        let degree = self.basis.degree();
        let mut monomial = Poly::<Coefficients>::from_limbs(&self.basis, |q, limb| {
            limb[exponent % degree] = if exponent < degree { 1 } else { q.negate(1) };
        })?;
        monomial.declassify();
        Ok(monomial.into_ntt())
    }
}

/// A public key (b, a), where b + s·a is p times an error.
pub(crate) struct PublicKey(pub(crate) [Poly<Ntt>; 2]);

impl PublicKey {
    pub(crate) fn encrypt(&self, witness: &Witness) -> Result<Ciphertext> {
        let [x, v, e] = witness.to_polys(self.0[0].basis())?.map(Poly::into_ntt);
        let mut parts = [x, e];
        for (part, key) in parts.iter_mut().zip(&self.0) {
            part.add_assign(&key.product(&v)?)?;
            part.declassify();
        }
        Ok(Ciphertext(parts))
    }
}

/// A BGV ciphertext (c0, c1), in NTT form.
pub(crate) struct Ciphertext(pub(crate) [Poly<Ntt>; 2]);

impl Ciphertext {
    /// Adds up each player's packed ciphertext. An empty message counts as zero.
    pub(crate) fn sum(basis: &Basis, messages: &[impl AsRef<[u8]>]) -> Result<Self> {
        let half = |index: usize| {
            let halves = messages.iter().map(AsRef::as_ref);
            sum_packed(
                basis,
                halves.map(|bytes| &bytes[index * bytes.len() / 2..][..bytes.len() / 2]),
            )
        };
        Ok(Self([half(0)?, half(1)?]))
    }

    /// Reads what `peer` packed.
    pub(crate) fn unpack(basis: &Basis, bytes: &[u8], peer: usize) -> Result<Self> {
        let (c0, c1) = bytes.split_at(bytes.len() / 2);
        Ok(Self([unpack(basis, c0, peer)?, unpack(basis, c1, peer)?]))
    }

    pub(crate) fn pack(&self) -> Vec<u8> {
        let mut bytes = Vec::with_capacity(2 * self.0[0].basis().packed_bytes());
        self.0.iter().for_each(|part| part.pack(&mut bytes));
        bytes
    }

    /// The three parts of a ciphertext of the product, which decrypts under (1, s, s²).
    pub(crate) fn product(&self, other: &Self) -> Result<[Poly<Ntt>; 3]> {
        let ([a0, a1], [b0, b1]) = (&self.0, &other.0);
        let middle = Poly::sum_of_products(a0.basis(), &[(a0, b1), (a1, b0)])?;
        Ok([a0.product(b0)?, middle, a1.product(b1)?])
    }
}

/// Adds up each player's packed polynomial. An empty message counts as zero.
pub(crate) fn sum_packed<'a, F>(
    basis: &Basis,
    messages: impl Iterator<Item = &'a [u8]>,
) -> Result<Poly<F>> {
    let mut sum = Poly::zero(basis);
    for (peer, bytes) in messages.enumerate().filter(|(_, bytes)| !bytes.is_empty()) {
        sum.add_assign(&unpack(basis, bytes, peer)?)?;
    }
    Ok(sum)
}

fn unpack<F>(basis: &Basis, bytes: &[u8], peer: usize) -> Result<Poly<F>> {
    Poly::unpack(basis, bytes).map_err(|_| Error::Malformed { peer })
}

pub(crate) fn times_p(mut poly: Poly<Coefficients>) -> Poly<Coefficients> {
    poly.scale(|q| q.reduce(&Field::MODULUS.into()));
    poly
}

fn residue(value: &BigUint) -> Field {
    let append = |high, digit: u64| high * Field::new(1 << 64) + Field::new(digit.into());
    value.iter_u64_digits().rev().fold(Field::ZERO, append)
}
