//! Releasing a result when the re-encryption key must stay with the holder of the secret key.
//!
//! A re-encryption key and its receiver's secret together give the old secret, so whoever stores
//! the inputs must never hold one. Re-encryption is linear, and is split accordingly:
//!
//! 1. The server [prepares](Ciphertext::prepare) the result (c0, c1), and sends its [`Half`], c1.
//! 2. The key holder [re-encrypts](Half::reencrypt) (0, c1), and adds a mask of its own.
//! 3. The server [adds](Prepared::complete) c0.
//!
//! Each of the two adds flooding noise, which hides the ciphertext's own noise even if the other
//! colludes with the receiver.

use hushmath_codec::Reader;
use hushmath_ring::{Coefficients, Poly};
use rand::CryptoRng;

use crate::wire::{self, Kind, ReadPoly};
use crate::{Ciphertext, Context, Error, Noise, Plaintext, PublicKey, ReencryptionKey, Result};

/// A result that has been re-randomised and flooded, and awaits the key holder's answer. The server
/// keeps it.
#[derive(Clone, Debug)]
pub struct Prepared(Ciphertext);

/// The part c1 of a ciphertext that has just been re-randomised. It looks uniform whatever was
/// computed, even to a key holder that made a bad key, since that key's uniform part is a hash.
#[derive(Clone, Debug)]
pub struct Half {
    pub(crate) context: Context,
    pub(crate) modulus_index: usize,
    pub(crate) poly: Poly<Coefficients>,
}

impl Ciphertext {
    /// Adds a fresh encryption of zero under `key`, which this ciphertext is under, and floods c0.
    ///
    /// `bound` is as for [`Self::release`], and the same parameters serve. Mask any slot that is not
    /// an output beforehand. Store the result: many floods of one ciphertext average away.
    pub fn prepare(
        self,
        key: &PublicKey,
        bound: Noise,
        rng: &mut impl CryptoRng,
    ) -> Result<Prepared> {
        let mut flooded = self.rerandomized(key, bound, rng)?;
        flooded.add_half_flood(rng)?;
        Ok(Prepared(flooded))
    }

    /// Adds a fresh encryption of zero, after checking that noise up to `bound` leaves room for
    /// flooding.
    pub(crate) fn rerandomized(
        mut self,
        key: &PublicKey,
        bound: Noise,
        rng: &mut impl CryptoRng,
    ) -> Result<Self> {
        self.context.check_same(&key.context)?;
        self.check_releasable()?;
        if self.context.noise_model().required_modulus(bound) > self.context.parameters().modulus()
        {
            return Err(Error::TooNoisy);
        }
        self.add_zero(key, rng)?;
        Ok(self)
    }

    pub(crate) fn half(&self) -> Half {
        let (context, modulus_index) = (self.context.clone(), self.modulus_index());
        Half { context, modulus_index, poly: self.parts[1].clone() }
    }

    /// Checks that there are two parts, with all primes of Q.
    fn check_releasable(&self) -> Result<()> {
        self.two_parts()?;
        let all = self.context.parameters().ciphertext_moduli().len();
        if self.primes() == all { Ok(()) } else { Err(Error::ModulusMismatch) }
    }

    fn add_zero(&mut self, key: &PublicKey, rng: &mut impl CryptoRng) -> Result<()> {
        let zero = key.encrypt_zero(self.parts[0].basis(), rng)?;
        for (part, zero) in self.parts.iter_mut().zip(&zero) {
            part.add_assign(zero)?;
            part.declassify();
        }
        Ok(())
    }

    /// Adds one party's share of the flooding noise: the server's, or the key holder's.
    fn add_half_flood(&mut self, rng: &mut impl CryptoRng) -> Result<()> {
        let modulus = self.context.parameters().modulus();
        let bits = self.context.noise_model().half_flood_bits(modulus);
        self.add_flood(bits.ok_or(Error::TooNoisy)?, rng)
    }

    /// Adds noise that is uniform in -2^`bits`..2^`bits` to c0.
    pub(crate) fn add_flood(&mut self, bits: u32, rng: &mut impl CryptoRng) -> Result<()> {
        let bits = u16::try_from(bits).map_err(|_| Error::TooNoisy)?;
        let flood = Poly::wide_uniform(self.parts[0].basis(), bits, rng);
        self.parts[0].add_assign(&flood)?;
        self.parts[0].declassify();
        Ok(())
    }
}

impl Prepared {
    /// Returns the part c1, which is all that the key holder is sent.
    pub fn half(&self) -> Half {
        self.0.half()
    }

    /// Joins the key holder's answer from [`Half::reencrypt`] with c0. The result is under the
    /// receiver's key, like one from [`Ciphertext::release`].
    pub fn complete(&self, mut answer: Ciphertext) -> Result<Ciphertext> {
        answer.two_parts()?;
        let mut own = self.0.clone();
        own.parts[1] = Poly::zero(own.parts[0].basis());
        own.switch_down(own.context.parameters().released_primes())?;
        answer.add_assign(&own)?;
        Ok(answer)
    }

    /// An encoding of [`ciphertext_bytes`](crate::Parameters::ciphertext_bytes) bytes.
    pub fn to_bytes(&self) -> Vec<u8> {
        self.0.to_bytes()
    }

    /// Reads what [`Self::to_bytes`] wrote under the same parameters.
    pub fn from_bytes(context: &Context, bytes: &[u8]) -> Result<Self> {
        let ciphertext = Ciphertext::from_bytes(context, bytes)?;
        ciphertext.check_releasable().map(|()| Self(ciphertext))
    }
}

impl Half {
    /// Which plaintext prime the slots are residues of.
    pub fn modulus_index(&self) -> usize {
        self.modulus_index
    }

    /// The key holder's step: re-encrypts (0, c1), adds `mask`, a fresh encryption of zero and a
    /// flood, and switches down.
    ///
    /// The same flooding noise on two halves gives the secret key away, and many different floods
    /// on one half average out, so derive `rng` from a secret and the half. A half does not show
    /// where it comes from: a single crafted one gives its maker and the receiver the secret key,
    /// whatever the mask.
    pub fn reencrypt(
        &self,
        key: &ReencryptionKey,
        receiver: &PublicKey,
        mask: &Plaintext,
        rng: &mut impl CryptoRng,
    ) -> Result<Ciphertext> {
        key.check_receiver(receiver)?;
        let parts = key.0.switch(&self.context, &self.poly)?;
        let mut answer = Ciphertext::new(&self.context, self.modulus_index, parts.into());
        answer.add_plain(mask)?;
        answer.add_zero(receiver, rng)?;
        answer.add_half_flood(rng)?;
        answer.switch_down(self.context.parameters().released_primes())?;
        Ok(answer)
    }

    /// A canonical encoding of fixed size, about half as long as a ciphertext's.
    pub fn to_bytes(&self) -> Vec<u8> {
        self.begin(Kind::Half)
    }

    /// Reads what [`Self::to_bytes`] wrote under the same parameters.
    pub fn from_bytes(context: &Context, bytes: &[u8]) -> Result<Self> {
        wire::decode(context, Kind::Half, bytes, |reader| Self::read(context, reader))
    }

    pub(crate) fn begin(&self, kind: Kind) -> Vec<u8> {
        let size = wire::KEY_HEADER + 1 + self.poly.basis().packed_bytes();
        let mut bytes = wire::begin(&self.context, kind, size);
        bytes.push(self.modulus_index as u8);
        self.poly.pack(&mut bytes);
        bytes
    }

    pub(crate) fn read(context: &Context, reader: &mut Reader<'_>) -> Result<Self> {
        let modulus_index = wire::modulus_index(context, reader)?;
        let poly = reader.poly(&context.top_level()?.basis)?;
        Ok(Self { context: context.clone(), modulus_index, poly })
    }
}
