//! Ciphertexts of half the size, which only the holder of the secret key can make.

use hushmath_ring::{Ntt, Poly, Seed};
use rand::{CryptoRng, Rng};

use crate::wire::{self, Kind, ReadPoly};
use crate::{Ciphertext, Context, Error, Plaintext, Result, SecretKey};

/// A fresh encryption whose encoding has a seed in place of the uniform part c1.
#[derive(Clone, Debug)]
pub struct SeededCiphertext {
    ciphertext: Ciphertext,
    seed: Seed,
}

impl SecretKey {
    /// Like [`Self::encrypt`], for a ciphertext that is to be sent.
    pub fn encrypt_seeded(
        &self,
        plaintext: &Plaintext,
        rng: &mut impl CryptoRng,
    ) -> Result<SeededCiphertext> {
        let seed = rng.random();
        let zero = self.encrypt_zero(&self.context.top_level()?.basis, &seed, 0, rng)?;
        let parts = zero.map(Poly::into_coefficients).into();
        let mut ciphertext = Ciphertext::new(&self.context, plaintext.modulus_index, parts);
        ciphertext.add_plain(plaintext)?;
        Ok(SeededCiphertext { ciphertext, seed })
    }
}

impl SeededCiphertext {
    /// The ciphertext, to compute on.
    pub fn into_ciphertext(self) -> Ciphertext {
        self.ciphertext
    }

    /// A canonical encoding of fixed size, about half as long as a ciphertext's.
    pub fn to_bytes(&self) -> Vec<u8> {
        let body = &self.ciphertext.parts[0];
        let size = wire::KEY_HEADER + 1 + body.basis().packed_bytes();
        let mut bytes = wire::begin(&self.ciphertext.context, Kind::SeededCiphertext, size);
        bytes.push(self.ciphertext.modulus_index() as u8);
        bytes.extend(self.seed);
        body.pack(&mut bytes);
        bytes
    }

    /// Reads what [`Self::to_bytes`] wrote under the same parameters.
    pub fn from_bytes(context: &Context, bytes: &[u8]) -> Result<Self> {
        wire::decode(context, Kind::SeededCiphertext, bytes, |reader| {
            let modulus_index = usize::from(reader.u8()?);
            if modulus_index >= context.parameters().plaintext_moduli().len() {
                return Err(Error::Malformed("there is no such plaintext prime"));
            }
            let (basis, seed) = (&context.top_level()?.basis, reader.array()?);
            let body = reader.poly(basis)?;
            let parts = vec![body, Poly::<Ntt>::uniform(basis, &seed, 0).into_coefficients()];
            Ok(Self { ciphertext: Ciphertext::new(context, modulus_index, parts), seed })
        })
    }
}
