//! A requester's side: its key, its queries, and the reading of replies.

use std::fmt;

use rand::CryptoRng;
use tfhe::core_crypto::prelude::*;
use zeroize::Zeroizing;

use super::ciphertext::{Glwe, Lwe};
use super::matching::{THRESHOLD, WEIGHT};
use super::parameters::{FINE_STEP, PROBE_BASE, PROBE_LEVELS, STEP, TAG, TAG_LENGTH, zeros};
use super::sum::BASE;
use super::wire::{self, Kind};
use super::{Bit, Distance, EnrolmentKey, Error, MAX_BITS, Query, Result, Totals, at_most};
use crate::lattice::{DEGREE, INTEGERS, Secret, binary_secret, seeder};

/// A requester's decryption key and tag. Both are wiped when dropped.
pub struct SecretKey {
    /// A binary polynomial.
    key: Secret,
    pub(super) tag: Secret,
}

impl SecretKey {
    /// Draws a new key and a new tag.
    pub fn generate(rng: &mut dyn CryptoRng) -> Self {
        let tag = Secret::new((0..TAG_LENGTH).map(|_| rng.next_u64()).collect());
        Self { key: binary_secret(DEGREE, rng), tag }
    }

    /// Draws a key for contributors. Each call gives a different one, and all of them work.
    pub fn enrolment_key(&self, rng: &mut dyn CryptoRng) -> EnrolmentKey {
        EnrolmentKey { tag: self.tag.clone(), zero: self.encrypt(&[], rng) }
    }

    /// Asks for templates at a distance of at most `within` from `probe`. The server learns neither.
    pub fn match_query(
        &self,
        probe: &[bool],
        within: u32,
        rng: &mut dyn CryptoRng,
    ) -> Result<Query> {
        at_most(probe.len(), MAX_BITS, "bits")?;
        let (mut signs, mut reference) = (zeros(DEGREE), zeros(TAG.end));
        for index in 0..MAX_BITS {
            let bit = u64::from(probe.get(index).copied().unwrap_or(false));
            reference[WEIGHT] += bit * FINE_STEP;
            // X^-i equals -X^(N - i), except for i = 0.
            let negative = bit ^ u64::from(index > 0);
            signs[(DEGREE - index) % DEGREE] = 1u64.wrapping_sub(2 * negative);
        }
        reference[THRESHOLD] = u64::from(within).min(MAX_BITS as u64) * FINE_STEP;
        Ok(self.query(&signs, reference, rng))
    }

    /// Asks for the totals of rows.
    pub fn sum_query(&self, rng: &mut dyn CryptoRng) -> Query {
        self.query(&[], zeros(TAG.end), rng)
    }

    /// Decrypts a bit, or fails with [`Error::Invalid`].
    pub fn decrypt_bit(&self, bit: &Bit) -> Result<bool> {
        Ok(self.decrypt(&bit.0, STEP, 1)? == 1)
    }

    /// Decrypts the distance to a record under this key. For another record the result is random,
    /// or an error.
    pub fn decrypt_distance(&self, distance: &Distance) -> Result<u32> {
        Ok(self.decrypt(&distance.0, FINE_STEP, MAX_BITS as u64)? as u32)
    }

    /// Decrypts the total of each column, or fails with [`Error::Invalid`].
    pub fn decrypt_totals(&self, totals: &Totals) -> Result<Vec<u64>> {
        let join = |total: u64, digit| Ok(total * BASE + self.decrypt(digit, STEP, BASE - 1)?);
        totals.0.iter().map(|digits| digits.iter().rev().try_fold(0, join)).collect()
    }

    /// Encodes the key and its tag, without encryption. Store the bytes as a secret.
    pub fn to_bytes(&self) -> Zeroizing<Vec<u8>> {
        wire::write(Kind::SecretKey, &[&self.tag, &self.key]).into()
    }

    /// Reads what [`Self::to_bytes`] wrote.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let [tag, key] = wire::read(Kind::SecretKey, bytes, [TAG_LENGTH, DEGREE])?.map(Secret::new);
        if key.iter().fold(0, |bits, word| bits | word) > 1 {
            return Err(Error::Malformed("the secret is not binary"));
        }
        Ok(Self { key, tag })
    }

    pub(super) fn ring_key(&self) -> GlweSecretKey<&[u64]> {
        GlweSecretKey::from_container(&self.key, INTEGERS.polynomial_size)
    }

    /// Computes a ciphertext's phase: the encrypted point of the torus, plus its noise.
    pub(super) fn phase(&self, ciphertext: &Lwe) -> u64 {
        decrypt_lwe_ciphertext(&self.ring_key().as_lwe_secret_key(), &ciphertext.view()).0
    }

    fn decrypt(&self, ciphertext: &Lwe, step: u64, most: u64) -> Result<u64> {
        let value = self.phase(ciphertext).wrapping_add(step / 2) >> step.ilog2();
        if value <= most { Ok(value) } else { Err(Error::Invalid) }
    }

    /// The library encrypts only constants as GGSW, so this adds the gadget's multiples of `signs`
    /// to encryptions of zero, in the library's order: the finest level first, mask before body.
    fn query(&self, signs: &[u64], mut reference: Secret, rng: &mut dyn CryptoRng) -> Query {
        let mut probe = Vec::new();
        for level in (1..=PROBE_LEVELS.0).rev() {
            for part in [0, DEGREE] {
                let mut row = self.encrypt(&[], rng);
                for (word, sign) in row.0[part..].iter_mut().zip(signs) {
                    *word = word.wrapping_add(sign << (64 - level * PROBE_BASE.0));
                }
                probe.extend(row.0);
            }
        }
        reference[TAG].copy_from_slice(&self.tag);
        Query { probe, reference: self.encrypt(&reference, rng) }
    }

    fn encrypt(&self, message: &[u64], rng: &mut dyn CryptoRng) -> Glwe {
        let mut ciphertext = Glwe::zero();
        ciphertext.0[DEGREE..][..message.len()].copy_from_slice(message);
        let seeds = &mut seeder(rng);
        let generator =
            &mut EncryptionRandomGenerator::<DefaultRandomGenerator>::new(seeds.seed(), seeds);
        let (key, noise) = (self.ring_key(), INTEGERS.glwe_noise_distribution);
        encrypt_glwe_ciphertext_assign(&key, &mut ciphertext.view_mut(), noise, generator);
        ciphertext
    }
}

impl fmt::Debug for SecretKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SecretKey").finish_non_exhaustive()
    }
}
