//! A party, which brings keys and learns their positions.

use std::collections::HashSet;

use curve25519_dalek::{RistrettoPoint, Scalar};
use zeroize::Zeroizing;

use crate::derive::Key;
use crate::error::{Error, Result};
use crate::grant::Grant;
use crate::group::{Group, Point, with_group};
use crate::join::Join;
use crate::lists::{
    BATCH, Ciphertext, Progress, check_length, check_points, decode_halves, half,
    replace_by_doubles,
};
use crate::shuffle::{shuffle, unshuffle};

/// One party's side of a join.
pub struct Party {
    join: Join,
    secrets: Key,
    helpers: usize,
    keys: u32,
}

impl Party {
    /// The party whose secrets follow from `seed`, with `keys` distinct keys and a chain of at least
    /// two `helpers`. A seed is for one list of keys.
    pub fn new(join: &Join, seed: &[u8; 32], helpers: usize, keys: u32) -> Result<Self> {
        if helpers < 2 {
            return Err(Error::TooFewHelpers);
        }
        join.check_room(keys as usize)?;
        let shape: [&[u8]; 2] = [&(helpers as u64).to_le_bytes(), &keys.to_le_bytes()];
        let secrets = join.secrets("party", seed).derive("list", &shape);
        Ok(Self { join: join.clone(), secrets, helpers, keys })
    }

    /// What to seal to the helper at this place in the chain, counted from 0.
    ///
    /// # Panics
    ///
    /// If the chain has no such place.
    pub fn grant(&self, helper: usize) -> Grant {
        assert!(helper < self.helpers, "the chain has only {} helpers", self.helpers);
        let public_key = RistrettoPoint::mul_base(&self.secret_key());
        Grant { factor: self.factor(helper), public_key, keys: self.keys }
    }

    /// The list for the first helper. It holds only a few thousand of the keys at a time.
    pub fn blind(
        &self,
        mut keys: impl Iterator<Item = impl AsRef<[u8]>>,
        progress: &mut Progress,
    ) -> Result<Vec<Point>> {
        let mut product = Zeroizing::new(Scalar::ONE);
        (0..self.helpers).for_each(|helper| *product *= *self.factor(helper));
        let half = half(&Zeroizing::new(product.invert()));

        let mut list = vec![Point::default(); self.keys as usize];
        let mut taken = 0;
        for slots in list.chunks_mut(BATCH) {
            let batch: Vec<_> = keys.by_ref().take(slots.len()).collect();
            taken += batch.len();
            if batch.len() < slots.len() {
                check_length(taken, self.keys)?;
            }
            let batch: Vec<&[u8]> = batch.iter().map(AsRef::as_ref).collect();
            self.blind_batch(&batch, &half, slots, progress)?;
        }
        check_length(taken + keys.count(), self.keys)?;
        check_points(&list)?;
        // Callers sort their keys, and a helper could guess a key from its rank.
        shuffle(&self.order(), &mut list);
        Ok(list)
    }

    /// The position of each key, in the order that [`Self::blind`] was given.
    ///
    /// Its time does not depend on which they are, nor on how many the join has.
    pub fn positions(&self, reply: &[Ciphertext], progress: &mut Progress) -> Result<Vec<u32>> {
        check_length(reply.len(), self.keys)?;
        check_points(reply.as_flattened())?;
        let minus_key = Zeroizing::new(-*self.secret_key());
        let mut decrypted = Zeroizing::new(vec![Point::default(); reply.len()]);
        with_group!(self.join.backend, |group| {
            replace_by_doubles(group, &mut decrypted, progress, |indices, _| {
                let [first, second] = decode_halves(group, &reply[indices])?;
                Ok(group.add(group.multiply(first, &minus_key), &second))
            })
        })?;

        unshuffle(&self.order(), &mut decrypted);

        let mut seen = HashSet::with_capacity(reply.len());
        let position = |point| match self.join.position_hash.position(point) {
            Some(position) if position < self.join.positions() => {
                seen.insert(position).then_some(position).ok_or(Error::RepeatedPosition)
            }
            _ => Err(Error::UnknownPosition),
        };
        decrypted.iter().map(position).collect()
    }

    /// This is not generic, so that no caller's crate compiles the arithmetic again.
    fn blind_batch(
        &self,
        keys: &[&[u8]],
        half: &Scalar,
        slots: &mut [Point],
        progress: &mut Progress,
    ) -> Result<()> {
        with_group!(self.join.backend, |group| {
            replace_by_doubles(group, slots, progress, |indices, _| {
                Ok(group.multiply(self.join.key_points(group, &keys[indices]), half))
            })
        })
    }

    fn order(&self) -> Key {
        self.secrets.derive("order", &[])
    }

    /// uᵢ.
    fn factor(&self, helper: usize) -> Zeroizing<Scalar> {
        self.secrets.derive("blinding factor", &[]).scalar(helper)
    }

    /// The logarithm of Y.
    fn secret_key(&self) -> Zeroizing<Scalar> {
        self.secrets.derive("secret key", &[]).scalar(0)
    }
}
