//! Secret and public keys: encryption and decryption.

use std::fmt;

use hushmath_ring::{Basis, Coefficients, Ntt, Poly, Seed, Small};
use rand::{CryptoRng, Rng};
use zeroize::Zeroizing;

use crate::wire::{self, Kind, ReadPoly};
use crate::{Ciphertext, Context, Error, Noise, Plaintext, Result};

/// A ternary polynomial s. It is wiped when dropped.
pub struct SecretKey {
    pub(crate) context: Context,
    pub(crate) coefficients: Small,
    /// The secret in NTT form, modulo QP.
    pub(crate) poly: Poly<Ntt>,
}

impl SecretKey {
    /// Draws a new key.
    pub fn generate(context: &Context, rng: &mut impl CryptoRng) -> Result<Self> {
        Self::new(context, Small::ternary(context.key_basis(), rng))
    }

    /// Draws a public key for this secret. Each call gives a different one.
    pub fn public_key(&self, rng: &mut impl CryptoRng) -> Result<PublicKey> {
        let seed = rng.random();
        let mut parts = self.encrypt_zero(self.context.key_basis(), &seed, 0, rng)?;
        parts[0].declassify();
        Ok(PublicKey { context: self.context.clone(), seed, parts })
    }

    /// Encrypts with fresh randomness. The result has less noise than a public-key encryption.
    pub fn encrypt(&self, plaintext: &Plaintext, rng: &mut impl CryptoRng) -> Result<Ciphertext> {
        let zero = self.encrypt_zero(&self.context.top_level()?.basis, &rng.random(), 0, rng)?;
        Ciphertext::from_zero(&self.context, zero.map(Poly::into_coefficients), plaintext)
    }

    /// Decrypts a ciphertext of two or three parts. Under another key, or with too much noise, the
    /// result is meaningless, and nothing shows it.
    pub fn decrypt(&self, ciphertext: &Ciphertext) -> Result<Plaintext> {
        self.context.round(ciphertext.modulus_index(), &self.phase(ciphertext)?)
    }

    /// The distance of a ciphertext from the plaintext that it decrypts to, to compare with bounds.
    ///
    /// This is for tests: it takes variable time, and its result tells something about the key.
    pub fn measure_noise(&self, ciphertext: &Ciphertext) -> Result<Noise> {
        Ok(self.context.remainder(ciphertext.modulus_index(), self.phase(ciphertext)?))
    }

    /// Encodes the key itself, without encryption. Store the bytes as a secret.
    pub fn to_bytes(&self) -> Zeroizing<Vec<u8>> {
        let coefficients = self.coefficients.coefficients();
        let size = wire::HEADER + coefficients.len();
        let mut bytes = Zeroizing::new(wire::begin(&self.context, Kind::SecretKey, size));
        bytes.extend(coefficients.iter().map(|&coefficient| coefficient as u8));
        bytes
    }

    /// Reads what [`Self::to_bytes`] wrote under the same parameters.
    pub fn from_bytes(context: &Context, bytes: &[u8]) -> Result<Self> {
        wire::decode(context, Kind::SecretKey, bytes, |reader| {
            let bytes = reader.take(context.parameters().degree())?;
            if bytes.iter().fold(false, |bad, byte| bad | (byte.wrapping_add(1) > 2)) {
                return Err(Error::Malformed("the secret is not ternary"));
            }
            Self::new(context, Small::from_coefficients(bytes.iter().map(|&b| b as i8).collect()))
        })
    }

    /// The secret in NTT form, modulo QP.
    #[doc(hidden)]
    pub fn poly(&self) -> &Poly<Ntt> {
        &self.poly
    }

    /// Returns the encryption of zero (e - a·s, a) modulo some primes of QP, with a expanded from
    /// the seed.
    #[doc(hidden)]
    pub fn encrypt_zero(
        &self,
        basis: &Basis,
        seed: &Seed,
        stream: u64,
        rng: &mut impl CryptoRng,
    ) -> Result<[Poly<Ntt>; 2]> {
        let mask = Poly::uniform(basis, seed, stream);
        let mut body = Poly::from_small(basis, &Small::error(basis, rng))?.into_ntt();
        body.sub_assign(&mask.product(&self.poly)?)?;
        Ok([body, mask])
    }

    fn new(context: &Context, coefficients: Small) -> Result<Self> {
        let poly = Poly::from_small(context.key_basis(), &coefficients)?.into_ntt();
        Ok(Self { context: context.clone(), coefficients, poly })
    }

    /// Computes the phase c0 + c1·s + c2·s² by Horner's rule.
    fn phase(&self, ciphertext: &Ciphertext) -> Result<Poly<Coefficients>> {
        self.context.check_same(&ciphertext.context)?;
        let mut sum = ciphertext.parts[1].to_ntt();
        if let Some(third) = ciphertext.parts.get(2) {
            sum.add_assign(&third.to_ntt().product(&self.poly)?)?;
        }
        sum.mul_assign(&self.poly)?;
        let mut phase = sum.into_coefficients();
        phase.add_assign(&ciphertext.parts[0])?;
        Ok(phase)
    }
}

impl fmt::Debug for SecretKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SecretKey").finish_non_exhaustive()
    }
}

/// An encryption of zero, with which anyone can encrypt, or make a re-encryption key, to its owner.
#[derive(Clone, Debug)]
pub struct PublicKey {
    pub(crate) context: Context,
    pub(crate) seed: Seed,
    /// The parts lie modulo QP and not just Q, because re-encryption keys are made from them.
    parts: [Poly<Ntt>; 2],
}

impl PublicKey {
    /// Encrypts with fresh randomness.
    pub fn encrypt(&self, plaintext: &Plaintext, rng: &mut impl CryptoRng) -> Result<Ciphertext> {
        let zero = self.encrypt_zero(&self.context.top_level()?.basis, rng)?;
        Ciphertext::from_zero(&self.context, zero, plaintext)
    }

    /// An encoding of [`public_key_bytes`](crate::Parameters::public_key_bytes) bytes.
    pub fn to_bytes(&self) -> Vec<u8> {
        let size = self.context.parameters().public_key_bytes();
        let mut bytes = wire::begin(&self.context, Kind::PublicKey, size);
        bytes.extend(self.seed);
        self.parts[0].pack(&mut bytes);
        bytes
    }

    /// Reads what [`Self::to_bytes`] wrote under the same parameters.
    pub fn from_bytes(context: &Context, bytes: &[u8]) -> Result<Self> {
        wire::decode(context, Kind::PublicKey, bytes, |reader| {
            let (basis, seed) = (context.key_basis(), reader.array()?);
            let parts = [reader.poly(basis)?, Poly::uniform(basis, &seed, 0)];
            Ok(Self { context: context.clone(), seed, parts })
        })
    }

    pub(crate) fn encrypt_zero(
        &self,
        basis: &Basis,
        rng: &mut impl CryptoRng,
    ) -> Result<[Poly<Coefficients>; 2]> {
        rerandomize(&self.parts, basis, rng)
    }
}

/// Makes a fresh encryption of zero from a public key: each part times a ternary u, plus an error.
pub fn rerandomize(
    parts: &[Poly<Ntt>; 2],
    basis: &Basis,
    rng: &mut impl CryptoRng,
) -> Result<[Poly<Coefficients>; 2]> {
    let blind = Poly::from_small(basis, &Small::ternary(basis, rng))?.into_ntt();
    let mut hide = |part| -> Result<_> {
        let mut hidden = blind.product(part)?.into_coefficients();
        hidden.add_small(&Small::error(basis, rng))?;
        Ok(hidden)
    };
    Ok([hide(&parts[0])?, hide(&parts[1])?])
}
