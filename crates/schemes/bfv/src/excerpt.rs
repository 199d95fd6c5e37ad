//! Releasing some coefficients of a plaintext, and nothing of the others.

use std::ops::Range;

use hushmath_ring::{Coefficients, Modulus, Poly};
use num_bigint::BigInt;
use rand::CryptoRng;

use crate::parameters::magnitude;
use crate::wire::{self, Kind, ReadPoly};
use crate::{Ciphertext, Context, Error, Noise, Parameters, PublicKey, Result};

/// The most bits that an excerpt keeps of a coefficient. Seven more than the widest plaintext prime
/// has are enough for any noise that can be released.
const MAX_WIDTH: u32 = Modulus::MAX_BITS + 7;

/// A truncated ciphertext, from which only a range of the plaintext's coefficients can be
/// decrypted.
///
/// From a ciphertext (c0, c1) it keeps the whole mask c1, but of the body c0 only the top
/// [`Self::width`] bits of each coefficient in the range. The mask is freshly randomised, so those
/// bits are all that the receiver learns, even if it chose an operand that no honest encryption
/// gives. Adding a random plaintext to the other coefficients would not do that: it hides multiples
/// of Q/t, and leaves what lies between them.
#[derive(Clone, Debug)]
#[must_use]
pub struct Excerpt {
    context: Context,
    modulus_index: usize,
    start: usize,
    width: u32,
    /// The kept coefficients of c0, as fractions of the modulus in units of 2^-`width`.
    body: Vec<u64>,
    mask: Poly<Coefficients>,
}

impl Ciphertext {
    /// Like [`Self::release_to_owner`], for the coefficients in `range` alone.
    pub fn release_excerpt(
        self,
        range: Range<usize>,
        receiver: &PublicKey,
        bound: Noise,
        rng: &mut impl CryptoRng,
    ) -> Result<Excerpt> {
        let (context, modulus_index) = (self.context.clone(), self.modulus_index());
        if range.is_empty() || range.end > context.parameters().degree() {
            return Err(Error::OutOfRange("the range of coefficients"));
        }
        let released = self.release_to_owner(receiver, bound, rng)?;
        let [body, mask] = released.two_parts()?;
        let width = least_width(context.parameters(), bound)?;
        let round = |fraction: u64| fraction.wrapping_add(1 << (63 - width)) >> (64 - width);
        let body = fractions(body, range.clone()).into_iter().map(round).collect();
        Ok(Excerpt { context, modulus_index, start: range.start, width, body, mask: mask.clone() })
    }
}

impl Excerpt {
    /// The indices of the coefficients that can be decrypted.
    pub fn range(&self) -> Range<usize> {
        self.start..self.start + self.body.len()
    }

    /// How many bits of each coefficient are kept. With fewer, decryption could fail.
    pub fn width(&self) -> u32 {
        self.width
    }

    /// Expands it to a ciphertext that decrypts correctly in [`Self::range`], and to random values
    /// elsewhere.
    pub fn to_ciphertext(&self) -> Result<Ciphertext> {
        let (basis, mut body) = (self.mask.basis(), vec![BigInt::ZERO; self.start]);
        let modulus = BigInt::from(basis.product());
        body.extend(self.body.iter().map(|&fraction| (&modulus * fraction) >> self.width));
        let parts = vec![Poly::from_integers(basis, &body)?, self.mask.clone()];
        Ok(Ciphertext::new(&self.context, self.modulus_index, parts))
    }

    /// An encoding whose size is fixed by the length of the range.
    pub fn to_bytes(&self) -> Vec<u8> {
        let size = wire::HEADER + 10 + 8 * self.body.len() + self.mask.basis().packed_bytes();
        let mut bytes = wire::begin(&self.context, Kind::Excerpt, size);
        bytes.extend([self.modulus_index as u8, self.width as u8]);
        bytes.extend([self.start, self.body.len()].iter().flat_map(|&n| (n as u32).to_le_bytes()));
        bytes.extend(self.body.iter().flat_map(|fraction| fraction.to_le_bytes()));
        self.mask.pack(&mut bytes);
        bytes
    }

    /// Reads what [`Self::to_bytes`] wrote under the same parameters.
    pub fn from_bytes(context: &Context, bytes: &[u8]) -> Result<Self> {
        let parameters = context.parameters();
        wire::decode(context, Kind::Excerpt, bytes, |reader| {
            let modulus_index = wire::modulus_index(context, reader)?;
            let width = u32::from(reader.u8()?);
            let (start, length) = (reader.u32()? as usize, reader.u32()? as usize);
            if !(1..=MAX_WIDTH).contains(&width)
                || !(1..=parameters.degree().saturating_sub(start)).contains(&length)
            {
                return Err(Error::Malformed("its shape does not suit the parameters"));
            }
            let (words, _) = reader.take(8 * length)?.as_chunks();
            let body: Vec<u64> = words.iter().copied().map(u64::from_le_bytes).collect();
            if body.iter().any(|fraction| fraction >> width != 0) {
                return Err(Error::Malformed("a coefficient is wider than it says"));
            }
            let mask = reader.poly(&context.level(parameters.released_primes())?.basis)?;
            Ok(Self { context: context.clone(), modulus_index, start, width, body, mask })
        })
    }
}

/// Finds the fewest bits of each coefficient with which a released ciphertext still decrypts, once
/// the rounding error is added to its noise.
fn least_width(parameters: &Parameters, bound: Noise) -> Result<u32> {
    let (model, all) = (parameters.noise_model(), parameters.ciphertext_moduli());
    let kept = parameters.released_primes();
    let modulus = magnitude(&all[..kept]);
    // The noise under the flood is less than 2^-40 of the flood, which this factor covers.
    let flooded = Noise::shifted(1.0 + 1e-12, model.flood_bits(bound) as i32);
    // `fractions` loses a unit for each prime, and `Excerpt::to_ciphertext` rounds down.
    let inexact = modulus.product(Noise::shifted(kept as f64, -64)).plus(Noise::new(1.0));
    let noise = parameters.switched_noise(flooded, all.len(), kept)?.plus(inexact);
    let decrypts = |&width: &u32| {
        let rounding = modulus.product(Noise::shifted(0.5, -(width as i32)));
        model.modulus_for(noise.plus(rounding)) < modulus
    };
    (1..=MAX_WIDTH).find(decrypts).ok_or(Error::TooNoisy)
}

/// Public coefficients as fractions of their modulus Q, in units of 2^-64.
fn fractions(poly: &Poly<Coefficients>, range: Range<usize>) -> Vec<u64> {
    let (product, mut sums) = (poly.basis().product(), vec![0u64; range.len()]);
    // Modulo 1, x/Q is the sum over the primes q of (x·(Q/q)^-1 mod q) / q.
    for (prime, limb) in poly.basis().moduli().zip(poly.limbs()) {
        let inverse = prime.invert(prime.reduce(&(&product / prime.value())));
        for (sum, &residue) in sums.iter_mut().zip(&limb[range.clone()]) {
            let numerator = u128::from(prime.multiply(residue, inverse)) << 64;
            *sum = sum.wrapping_add((numerator / u128::from(prime.value())) as u64);
        }
    }
    sums
}

#[cfg(test)]
mod tests {
    use rand::rngs::StdRng;
    use rand::{Rng, SeedableRng};

    use super::*;
    use crate::SecretKey;

    #[test]
    fn an_excerpt_decrypts_in_its_range_under_any_flood_that_fits() {
        let rng = &mut StdRng::seed_from_u64(3);
        // The first is released modulo one prime, and the second modulo two.
        for (t, least) in [(65537, 17), (562_949_952_847_873, 50)] {
            let parameters = Parameters::insecure_new(1024, &[t], &[45; 3], &[45]).unwrap();
            let (context, model) = (Context::new(&parameters).unwrap(), parameters.noise_model());
            let secret = SecretKey::generate(&context, rng).unwrap();
            let public = secret.public_key(rng).unwrap();
            let values: Vec<u64> = (0..1024).map(|_| rng.random_range(0..t)).collect();
            let plaintext = context.encode_coefficients(0, &values).unwrap();
            let fresh = public.encrypt(&plaintext, rng).unwrap();
            let mut release =
                |range, bound| fresh.clone().release_excerpt(range, &public, bound, rng);

            let bounds = std::iter::successors(Some(model.fresh()), |bound| Some(bound.times(2.0)));
            let mut widths = Vec::new();
            for excerpt in bounds.map_while(|bound| release(24..1024, bound).ok()) {
                let excerpt = Excerpt::from_bytes(&context, &excerpt.to_bytes()).unwrap();
                let found = secret.decrypt(&excerpt.to_ciphertext().unwrap()).unwrap();
                assert_eq!(found.coefficients()[24..], values[24..]);
                assert!(found.coefficients()[..24].iter().zip(&values).all(|(a, b)| a != b));
                widths.push(excerpt.width());
            }
            assert!(widths.is_sorted() && widths[0] == least, "{widths:?}");
            for range in [5..5, 1000..1025] {
                assert!(matches!(release(range, model.fresh()), Err(Error::OutOfRange(_))));
            }
        }
    }
}
