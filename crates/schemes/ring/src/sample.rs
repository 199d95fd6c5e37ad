//! Random polynomials.

use std::fmt;

use num_bigint::BigUint;
use rand::{CryptoRng, RngCore, SeedableRng};
use rand_chacha::ChaCha20Rng;
use zeroize::Zeroizing;

use crate::bits::{self, COINS};
use crate::{Basis, Coefficients, Error, Generator, Poly, Result};

/// The seed from which a public uniform polynomial is expanded, and which is sent in its place.
pub type Seed = [u8; 32];

/// A secret polynomial with tiny coefficients, which are the same modulo every prime.
#[derive(Clone)]
pub struct Small(Zeroizing<Vec<i8>>);

impl Small {
    /// The variance of [`Self::error`], whose deviation is thus 3.24.
    pub const ERROR_VARIANCE: f64 = COINS as f64 / 4.0;

    /// Coefficients uniform in {-1, 0, 1}.
    pub fn ternary(basis: &Basis, rng: &mut impl CryptoRng) -> Self {
        // The first eight base-3 digits of a 64-bit fraction are within 2^-51 of uniform.
        Self::draw::<1>(basis, rng, |random, batch| {
            for (out, &[mut fraction]) in batch.iter_mut().zip(random) {
                for coefficient in out {
                    let tripled = u128::from(fraction) * 3;
                    *coefficient = (tripled >> 64) as i8 - 1;
                    fraction = tripled as u64;
                }
            }
        })
    }

    /// Coefficients from the centred binomial distribution on -21..=21.
    pub fn error(basis: &Basis, rng: &mut impl CryptoRng) -> Self {
        Self::draw(basis, rng, |random, batch| bits::toss(basis.kernel(), random, batch))
    }

    /// Takes these coefficients, lowest first.
    pub fn from_coefficients(coefficients: Vec<i8>) -> Self {
        Self(Zeroizing::new(coefficients))
    }

    /// The coefficients, lowest first.
    pub fn coefficients(&self) -> &[i8] {
        &self.0
    }

    /// Makes the coefficients in batches, every eight of them from `WORDS` random words.
    fn draw<const WORDS: usize>(
        basis: &Basis,
        rng: &mut impl CryptoRng,
        make: impl Fn(&[[u64; WORDS]], &mut [[i8; 8]]),
    ) -> Self {
        let mut small = Self::from_coefficients(vec![0; basis.degree()]);
        let mut random = Zeroizing::new([[0; WORDS]; 256]);
        for batch in small.0.as_chunks_mut().0.chunks_mut(random.len()) {
            fill_words(random[..batch.len()].as_flattened_mut(), rng);
            make(&*random, batch);
        }
        small
    }
}

impl fmt::Debug for Small {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Small").finish_non_exhaustive()
    }
}

impl<F> Poly<F> {
    /// A public uniform polynomial. One seed gives an independent one for each `stream`, and the
    /// same one on every platform.
    pub fn uniform(basis: &Basis, seed: &Seed, stream: u64) -> Self {
        let mut rng = ChaCha20Rng::from_seed(*seed);
        rng.set_stream(stream);
        let mut poly = Self::dirty(basis, false);
        for (field, limb) in poly.limbs_mut() {
            let modulus = field.modulus();
            limb.fill_with(|| {
                loop {
                    let candidate = rng.next_u64() >> (64 - modulus.bits());
                    if candidate < modulus.value() {
                        break candidate;
                    }
                }
            });
        }
        poly
    }

    /// Like [`Self::uniform`] and several times as fast, but with another result. That is only for
    /// what is sent, since stored keys have seeds for [`Self::uniform`].
    pub fn expand(basis: &Basis, seed: &Seed) -> Self {
        let mut rng = Generator::from_seed(*seed);
        let mut poly = Self::dirty(basis, false);
        for (field, limb) in poly.limbs_mut() {
            let (prime, spare) = (field.modulus().value(), 64 - field.modulus().bits());
            for part in limb.chunks_mut(2048) {
                fill_words(part, &mut rng);
                part.iter_mut().for_each(|word| *word >>= spare);
            }
            // A prime is mostly so near a power of two that nothing is drawn again.
            if field.check_reduced(limb).is_err() {
                for residue in limb {
                    while *residue >= prime {
                        *residue = rng.next_u64() >> spare;
                    }
                }
            }
        }
        poly
    }
}

impl Poly<Coefficients> {
    /// The residues of `small`.
    pub fn from_small(basis: &Basis, small: &Small) -> Result<Self> {
        let mut poly = Self::zero(basis);
        poly.add_small(small)?;
        Ok(poly)
    }

    /// Adds `small`.
    pub fn add_small(&mut self, small: &Small) -> Result<()> {
        if small.0.len() != self.basis().degree() {
            return Err(Error::Mismatch);
        }
        self.secret = true;
        self.limbs_mut().for_each(|(field, limb)| field.add_small(limb, &small.0));
        Ok(())
    }

    /// A secret polynomial with coefficients uniform in -2^`bits`..2^`bits`, for flooding noise.
    pub fn wide_uniform(basis: &Basis, bits: u16, rng: &mut impl CryptoRng) -> Self {
        const DIGIT: usize = 48;
        let (bits, one) = (usize::from(bits), BigUint::from(1u8));
        let mut poly = Self::dirty(basis, true);
        for (field, limb) in poly.limbs_mut() {
            limb.fill(field.modulus().negate(field.modulus().reduce(&(&one << bits))));
        }
        let mut digits = Zeroizing::new(vec![0; basis.degree()]);
        for shift in (0..=bits).step_by(DIGIT) {
            fill_words(&mut digits, rng);
            let width = DIGIT.min(bits + 1 - shift);
            digits.iter_mut().for_each(|digit| *digit >>= 64 - width);
            for (field, limb) in poly.limbs_mut() {
                field.add_scaled(limb, &digits, field.modulus().reduce(&(&one << shift)));
            }
        }
        poly
    }
}

fn fill_words(words: &mut [u64], rng: &mut impl CryptoRng) {
    rng.fill_bytes(bytemuck::cast_slice_mut(words));
    words.iter_mut().for_each(|word| *word = u64::from_le(*word));
}
