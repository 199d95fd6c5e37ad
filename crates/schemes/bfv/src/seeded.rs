//! Ciphertexts of half the size, which only the holder of the secret key can make.

use hushmath_ring::{Coefficients, Ntt, Poly, Seed, Small};
use rand::{CryptoRng, Rng};

use crate::wire::{self, Kind, ReadPoly};
use crate::{Ciphertext, Context, Plaintext, Result, SecretKey};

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
        let body = self.body_for(mask.to_ntt(), rng)?;
        let ciphertext = Ciphertext::from_zero(&self.context, [body, mask], plaintext)?;
        Ok(SeededCiphertext { ciphertext, seed })
    }

    /// Gives e - a·s, which with a fresh uniform `mask` a is an encryption of zero.
    #[doc(hidden)]
    pub fn body_for(
        &self,
        mut mask: Poly<Ntt>,
        rng: &mut impl CryptoRng,
    ) -> Result<Poly<Coefficients>> {
        mask.mul_assign(&self.poly)?;
        let mut body = mask.into_coefficients();
        body.negate();
        body.add_small(&Small::error(body.basis(), rng))?;
        Ok(body)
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
            let modulus_index = wire::modulus_index(context, reader)?;
            let (basis, seed) = (&context.top_level()?.basis, reader.array()?);
            let body = reader.poly(basis)?;
            let parts = vec![body, Poly::expand(basis, &seed)];
            Ok(Self { ciphertext: Ciphertext::new(context, modulus_index, parts), seed })
        })
    }
}
