//! Ciphertexts of half the size, which only the holder of the secret key can make.

use hushmath_ring::{Coefficients, Poly, Seed, Small};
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
        let (basis, seed) = (&self.context.top_level()?.basis, rng.random());
        let mask = Poly::<Coefficients>::expand(basis, &seed);
        let mut product = mask.to_ntt();
        product.mul_assign(&self.poly)?;
        let mut body = product.into_coefficients();
        body.negate();
        body.add_small(&Small::error(basis, rng))?;
        let ciphertext = Ciphertext::from_zero(&self.context, [body, mask], plaintext)?;
        Ok(SeededCiphertext { ciphertext, seed })
    }
}

impl SeededCiphertext {
    /// The ciphertext, to compute on.
    pub fn into_ciphertext(self) -> Ciphertext {
        self.ciphertext
    }

    /// A canonical encoding, about half as long as a ciphertext's. It is for sending: another release
    /// may not read it.
    pub fn to_bytes(&self) -> Vec<u8> {
        let size = self.ciphertext.context.parameters().seeded_ciphertext_bytes();
        let mut bytes = wire::begin(&self.ciphertext.context, Kind::SeededCiphertext, size);
        bytes.push(self.ciphertext.modulus_index() as u8);
        bytes.extend(self.seed);
        self.ciphertext.parts[0].pack(&mut bytes);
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
            let parts = vec![body, Poly::expand(basis, &seed)];
            Ok(Self { ciphertext: Ciphertext::new(context, modulus_index, parts), seed })
        })
    }
}
