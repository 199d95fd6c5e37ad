//! Ciphertexts, and everything that can be done to them without a secret.

use hushmath_ring::{Coefficients, Converter, Poly};
use rand::CryptoRng;

use crate::context::PlaintextMaps;
use crate::wire::{self, Kind, ReadPoly};
use crate::{Context, Error, Noise, Plaintext, PublicKey, Result};
use crate::{ReencryptionKey, RelinearizationKey, RotationKey};

/// An encrypted [`Plaintext`].
///
/// It has two parts (polynomials), or three after a product and until it is relinearized. Sums and
/// operations with plaintexts take either, so a sum of products needs only one relinearization.
/// Operands must have the same parameters, plaintext prime and number of primes, which is checked.
/// They must also be under the same key, which cannot be checked.
#[derive(Clone, Debug)]
#[must_use]
pub struct Ciphertext {
    pub(crate) context: Context,
    modulus_index: usize,
    pub(crate) parts: Vec<Poly<Coefficients>>,
}

impl Ciphertext {
    /// Which plaintext prime the slots are residues of.
    pub fn modulus_index(&self) -> usize {
        self.modulus_index
    }

    /// How many primes of Q are left.
    pub fn primes(&self) -> usize {
        self.parts[0].limbs().len()
    }

    /// Whether this is a product that still has three parts.
    pub fn needs_relinearization(&self) -> bool {
        self.parts.len() > 2
    }

    /// Adds `other`, slot by slot.
    pub fn add_assign(&mut self, other: &Self) -> Result<()> {
        self.update(other, Poly::add_assign)
    }

    /// Subtracts `other`, slot by slot.
    pub fn sub_assign(&mut self, other: &Self) -> Result<()> {
        self.update(other, Poly::sub_assign)
    }

    /// Changes the sign of every slot, and leaves the noise as large as it was.
    pub fn negate(&mut self) {
        self.parts.iter_mut().for_each(Poly::negate);
    }

    /// Adds `plaintext`, slot by slot.
    pub fn add_plain(&mut self, plaintext: &Plaintext) -> Result<()> {
        let scaled = self.maps_for(plaintext)?.scale_up.apply(&plaintext.poly)?;
        self.parts[0].add_assign(&scaled)?;
        self.parts[0].declassify();
        Ok(())
    }

    /// Multiplies by `plaintext`, slot by slot.
    pub fn multiply_plain(&mut self, plaintext: &Plaintext) -> Result<()> {
        let factor = self.maps_for(plaintext)?.lift.apply(&plaintext.poly)?.into_ntt();
        for part in &mut self.parts {
            let mut product = part.to_ntt();
            product.mul_assign(&factor)?;
            *part = product.into_coefficients();
            part.declassify();
        }
        Ok(())
    }

    /// Multiplies every slot by a public residue of the plaintext prime. Noise grows by the
    /// magnitude of its representative nearest to zero.
    pub fn multiply_scalar(&mut self, residue: u64) -> Result<()> {
        let t = self.context.parameters().plaintext_moduli()[self.modulus_index];
        if residue >= t {
            return Err(Error::OutOfRange("the scalar"));
        }
        for part in &mut self.parts {
            part.scale(|q| if residue > t / 2 { q.negate(t - residue) } else { residue });
        }
        Ok(())
    }

    /// Brings three parts back to two, and leaves two as they are.
    pub fn relinearize(&mut self, key: &RelinearizationKey) -> Result<()> {
        if let Some(third) = self.parts.get(2) {
            let switched = key.0.switch(&self.context, third)?;
            self.parts.truncate(2);
            for (part, switched) in self.parts.iter_mut().zip(&switched) {
                part.add_assign(switched)?;
            }
        }
        Ok(())
    }

    /// Permutes the slots by the key's rotation.
    pub fn rotate(&mut self, key: &RotationKey) -> Result<()> {
        self.context.check_same(&key.key.context)?;
        let exponent = key.rotation().exponent(&self.context)?;
        let [body, mask] = self.two_parts()?;
        let mut parts = key.key.switch(&self.context, &mask.automorphism(exponent)?)?;
        parts[0].add_assign(&body.automorphism(exponent)?)?;
        self.parts = parts.into();
        Ok(())
    }

    /// Re-encrypts the ciphertext to the receiver that `key` was made for.
    ///
    /// The noise then tells that receiver about the old secret and the computation. Unless the
    /// receiver is trusted with both, use [`Self::release`].
    pub fn reencrypt(&mut self, key: &ReencryptionKey) -> Result<()> {
        let [body, mask] = self.two_parts()?;
        let mut parts = key.0.switch(&self.context, mask)?;
        parts[0].add_assign(body)?;
        self.parts = parts.into();
        Ok(())
    }

    /// Switches to the modulus of the first `primes` primes, which is smaller and faster.
    /// [`switched_noise`](crate::Parameters::switched_noise) bounds the result.
    pub fn switch_down(&mut self, primes: usize) -> Result<()> {
        let [body, mask] = self.two_parts()?;
        if !(1..=self.primes()).contains(&primes) {
            return Err(Error::OutOfRange("the number of primes"));
        }
        if primes < self.primes() {
            let basis = body.basis();
            let (kept, dropped) = (basis.slice(0..primes)?, basis.slice(primes..self.primes())?);
            let divide = Converter::scale(&1u8.into(), &dropped, &kept)?;
            self.parts = vec![divide.apply(body)?, divide.apply(mask)?];
        }
        Ok(())
    }

    /// Makes a small ciphertext for `receiver` that reveals the slots and nothing of how they were
    /// computed (circuit privacy).
    ///
    /// It is re-encrypted, added to a fresh encryption of zero, flooded, and switched down. `bound`
    /// must bound the noise as it is now, with all primes of Q; the noise of the first two steps is
    /// added here, and the flood is at least 2^40 N times the total. Mask any slot that is not an
    /// output beforehand. Store the result: many releases of one ciphertext average the flood away.
    pub fn release(
        &self,
        key: &ReencryptionKey,
        receiver: &PublicKey,
        bound: Noise,
        rng: &mut impl CryptoRng,
    ) -> Result<Self> {
        key.check_receiver(receiver)?;
        let mut moved = self.clone();
        moved.reencrypt(key)?;
        moved.release_to_owner(receiver, bound, rng)
    }

    /// Like [`Self::release`], for a ciphertext that is under the receiver's key already.
    pub fn release_to_owner(
        self,
        receiver: &PublicKey,
        bound: Noise,
        rng: &mut impl CryptoRng,
    ) -> Result<Self> {
        let mut released = self.rerandomized(receiver, bound, rng)?;
        released.add_flood(released.context.noise_model().flood_bits(bound), rng)?;
        released.switch_down(released.context.parameters().released_primes())?;
        Ok(released)
    }

    /// An encoding whose size is fixed by the numbers of parts and of primes.
    pub fn to_bytes(&self) -> Vec<u8> {
        let polys = self.parts.len() * self.parts[0].basis().packed_bytes();
        let mut bytes =
            wire::begin(&self.context, Kind::Ciphertext, wire::CIPHERTEXT_HEADER + polys);
        bytes.extend([self.modulus_index, self.parts.len(), self.primes()].map(|n| n as u8));
        self.parts.iter().for_each(|part| part.pack(&mut bytes));
        bytes
    }

    /// Reads what [`Self::to_bytes`] wrote under the same parameters.
    pub fn from_bytes(context: &Context, bytes: &[u8]) -> Result<Self> {
        wire::decode(context, Kind::Ciphertext, bytes, |reader| {
            let modulus_index = wire::modulus_index(context, reader)?;
            let [parts, primes] = reader.array()?.map(usize::from);
            let parameters = context.parameters();
            if !(2..=3).contains(&parts)
                || !(1..=parameters.ciphertext_moduli().len()).contains(&primes)
            {
                return Err(Error::Malformed("its shape does not suit the parameters"));
            }
            let basis = &context.level(primes)?.basis;
            let parts = (0..parts).map(|_| reader.poly(basis)).collect::<Result<_>>()?;
            Ok(Self::new(context, modulus_index, parts))
        })
    }

    #[doc(hidden)]
    pub fn new(
        context: &Context,
        modulus_index: usize,
        mut parts: Vec<Poly<Coefficients>>,
    ) -> Self {
        parts.iter_mut().for_each(Poly::declassify);
        Self { context: context.clone(), modulus_index, parts }
    }

    #[doc(hidden)]
    pub fn parts(&self) -> &[Poly<Coefficients>] {
        &self.parts
    }

    #[doc(hidden)]
    pub fn parts_mut(&mut self) -> &mut Vec<Poly<Coefficients>> {
        &mut self.parts
    }

    /// Adds a plaintext to a fresh encryption of zero.
    pub(crate) fn from_zero(
        context: &Context,
        zero: [Poly<Coefficients>; 2],
        plaintext: &Plaintext,
    ) -> Result<Self> {
        let mut ciphertext = Self::new(context, plaintext.modulus_index, zero.into());
        ciphertext.add_plain(plaintext).map(|()| ciphertext)
    }

    pub(crate) fn two_parts(&self) -> Result<&[Poly<Coefficients>; 2]> {
        self.parts[..].try_into().map_err(|_| Error::NeedsRelinearization)
    }

    fn maps_for(&self, plaintext: &Plaintext) -> Result<&PlaintextMaps> {
        self.context.check_same(&plaintext.context)?;
        if self.modulus_index != plaintext.modulus_index {
            return Err(Error::ModulusMismatch);
        }
        Ok(&self.context.level(self.primes())?.plaintext[self.modulus_index])
    }

    pub(crate) fn check_compatible(&self, other: &Self) -> Result<()> {
        self.context.check_same(&other.context)?;
        let same = (self.modulus_index, self.primes()) == (other.modulus_index, other.primes());
        if same { Ok(()) } else { Err(Error::ModulusMismatch) }
    }

    fn update<E>(
        &mut self,
        other: &Self,
        apply: impl Fn(&mut Poly<Coefficients>, &Poly<Coefficients>) -> std::result::Result<(), E>,
    ) -> Result<()>
    where
        Error: From<E>,
    {
        self.check_compatible(other)?;
        if self.parts.len() < other.parts.len() {
            self.parts.push(Poly::zero(other.parts[0].basis()));
        }
        Ok(self.parts.iter_mut().zip(&other.parts).try_for_each(|(a, b)| apply(a, b))?)
    }
}
