//! The keys that a party makes alone, and encryption.

use std::fmt;

use hushmath_bfv::shared::{ReadPoly, rerandomize};
use hushmath_bfv::{self as bfv, Plaintext, Rotation};
use hushmath_ring::{Coefficients, Ntt, Poly, Seed};
use rand::{CryptoRng, Rng};
use zeroize::Zeroizing;

use crate::label::{Kind, Label, per_party};
use crate::prf::{Prf, draw_seed};
use crate::{Ciphertext, Context, Result};

/// One party's secret s under one plaintext prime. It is wiped when dropped.
///
/// It is expanded from a seed together with the context, the prime and the party. No two instances
/// can therefore share a secret, even if the generator repeats itself.
pub struct SecretKey {
    pub(crate) label: Label,
    seed: Zeroizing<Seed>,
    pub(crate) bfv: bfv::SecretKey,
}

/// An encryption of zero under one party's key. The server needs every party's, to
/// [prepare](Ciphertext::prepare) a result.
#[derive(Clone, Debug)]
pub struct PublicKey {
    label: Label,
    seed: Seed,
    parts: [Poly<Ntt>; 2],
}

/// Lets anyone apply one rotation to one party's part of a ciphertext.
#[derive(Clone, Debug)]
pub struct RotationKey {
    label: Label,
    pub(crate) bfv: bfv::RotationKey,
}

impl SecretKey {
    /// Draws a key for the party of this index, under one plaintext prime.
    pub fn generate(
        context: &Context,
        party: usize,
        modulus_index: usize,
        rng: &mut impl CryptoRng,
    ) -> Result<Self> {
        Self::new(Label::new(context, party, modulus_index)?, draw_seed(rng))
    }

    /// Draws a public key for this secret.
    pub fn public_key(&self, rng: &mut impl CryptoRng) -> Result<PublicKey> {
        let seed = rng.random();
        let mut parts = self.bfv.encrypt_zero(&self.label.context.level()?.basis, &seed, 0, rng)?;
        parts[0].declassify();
        Ok(PublicKey { label: self.label.clone(), seed, parts })
    }

    /// Draws a key for one rotation.
    pub fn rotation_key(
        &self,
        rotation: Rotation,
        rng: &mut impl CryptoRng,
    ) -> Result<RotationKey> {
        Ok(RotationKey { label: self.label.clone(), bfv: self.bfv.rotation_key(rotation, rng)? })
    }

    /// Encrypts for [`Ciphertext::from_bytes`]. The uniform part travels as a seed, so this is half
    /// as long as an encryption under the public key.
    pub fn encrypt_to_bytes(
        &self,
        plaintext: &Plaintext,
        rng: &mut impl CryptoRng,
    ) -> Result<Vec<u8>> {
        let context = &self.label.context;
        let (basis, seed) = (&context.level()?.basis, rng.random());
        let mask = Poly::<Coefficients>::uniform(basis, &seed, 0).into_ntt();
        let body = self.bfv.body_for(mask, rng)?;
        let mut alone = bfv::Ciphertext::new(context.bfv(), self.label.modulus_index, vec![body]);
        alone.add_plain(plaintext)?;

        let mut bytes = self.label.begin(Kind::Fresh, context.parameters().fresh_bytes());
        bytes.extend(seed);
        alone.parts()[0].pack(&mut bytes);
        Ok(bytes)
    }

    /// Encodes the key itself, without encryption. Store the bytes as a secret.
    pub fn to_bytes(&self) -> Zeroizing<Vec<u8>> {
        let size = self.label.context.parameters().secret_key_bytes();
        let mut bytes = Zeroizing::new(self.label.begin(Kind::SecretKey, size));
        bytes.extend_from_slice(&*self.seed);
        bytes
    }

    /// Reads what [`Self::to_bytes`] wrote under the same context.
    pub fn from_bytes(context: &Context, bytes: &[u8]) -> Result<Self> {
        Label::read(context, Kind::SecretKey, bytes, |label, reader| {
            Self::new(label, Zeroizing::new(reader.array()?))
        })
    }

    /// Derives randomness that only this key's owner can compute.
    pub(crate) fn derive(&self, purpose: &str, input: &[u8]) -> Prf {
        derive(&self.label, &self.seed, purpose, input)
    }

    fn new(label: Label, seed: Zeroizing<Seed>) -> Result<Self> {
        let rng = &mut derive(&label, &seed, "secret", &[]);
        Ok(Self { bfv: bfv::SecretKey::generate(label.context.bfv(), rng)?, label, seed })
    }
}

impl PublicKey {
    /// Encrypts with fresh randomness.
    pub fn encrypt(&self, plaintext: &Plaintext, rng: &mut impl CryptoRng) -> Result<Ciphertext> {
        let mut ciphertext = self.encrypt_zero(rng)?;
        ciphertext.add_plain(plaintext)?;
        Ok(ciphertext)
    }

    /// An encoding of [`public_key_bytes`](crate::Parameters::public_key_bytes) bytes.
    pub fn to_bytes(&self) -> Vec<u8> {
        let size = self.label.context.parameters().public_key_bytes();
        let mut bytes = self.label.begin(Kind::PublicKey, size);
        bytes.extend(self.seed);
        self.parts[0].pack(&mut bytes);
        bytes
    }

    /// Reads what [`Self::to_bytes`] wrote under the same context.
    pub fn from_bytes(context: &Context, bytes: &[u8]) -> Result<Self> {
        Label::read(context, Kind::PublicKey, bytes, |label, reader| {
            let (basis, seed) = (&context.level()?.basis, reader.array()?);
            Ok(Self { label, seed, parts: [reader.poly(basis)?, Poly::uniform(basis, &seed, 0)] })
        })
    }

    pub(crate) fn encrypt_zero(&self, rng: &mut impl CryptoRng) -> Result<Ciphertext> {
        let parts = rerandomize(&self.parts, self.parts[0].basis(), rng)?;
        Ok(Ciphertext::new(self.label.clone(), parts.into()))
    }
}

impl RotationKey {
    /// The rotation that this key is for.
    pub fn rotation(&self) -> Rotation {
        self.bfv.rotation()
    }

    /// An encoding of [`rotation_key_bytes`](crate::Parameters::rotation_key_bytes) bytes.
    pub fn to_bytes(&self) -> Vec<u8> {
        let size = self.label.context.parameters().rotation_key_bytes();
        let mut bytes = self.label.begin(Kind::RotationKey, size);
        self.bfv.write(&mut bytes);
        bytes
    }

    /// Reads what [`Self::to_bytes`] wrote under the same context.
    pub fn from_bytes(context: &Context, bytes: &[u8]) -> Result<Self> {
        Label::read(context, Kind::RotationKey, bytes, |label, reader| {
            Ok(Self { label, bfv: bfv::RotationKey::read(context.bfv(), reader)? })
        })
    }
}

per_party!(SecretKey, "secret key");
per_party!(PublicKey, "public key");
per_party!(RotationKey, "rotation key");

impl fmt::Debug for SecretKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SecretKey").field("label", &self.label).finish_non_exhaustive()
    }
}

fn derive(label: &Label, seed: &Seed, purpose: &str, input: &[u8]) -> Prf {
    let owner = [label.modulus_index as u8, label.party() as u8];
    Prf::new(purpose, [&seed[..], label.context.digest(), &owner, input])
}
