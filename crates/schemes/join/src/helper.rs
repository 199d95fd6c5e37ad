//! Every helper but the last.

use curve25519_dalek::traits::MultiscalarMul;
use curve25519_dalek::{RistrettoPoint, Scalar};
use zeroize::Zeroizing;

use crate::base::Base;
use crate::derive::Key;
use crate::error::Result;
use crate::grant::Grant;
use crate::join::Join;
use crate::lists::{
    Ciphertext, Point, Progress, decode, half, multiply, replace_by_doubles,
    replace_tuples_by_doubles,
};
use crate::shuffle::{shuffle, unshuffle};

/// A helper that is not the last of the chain. It keeps nothing between calls.
pub struct Helper {
    join: Join,
    secrets: Key,
}

impl Helper {
    /// The helper whose secrets follow from `seed`.
    pub fn new(join: &Join, seed: &[u8; 32]) -> Self {
        Self { join: join.clone(), secrets: join.secrets("helper", seed) }
    }

    /// Starts the list of tokens, as the first helper does.
    pub fn first_tokens(&self, progress: &mut Progress) -> Result<Vec<Point>> {
        // Encoding, encrypting and decrypting will each double the point.
        let eighth = half(&half(&half(&self.token_factor())));
        let mut tokens = vec![Point::default(); self.join.positions() as usize];
        replace_by_doubles(&mut tokens, progress, |position, _| {
            Ok(self.join.position_hash.point(position as u32) * *eighth)
        })?;
        Ok(self.shuffled_tokens(tokens))
    }

    /// Passes on the tokens of the helper before this one.
    pub fn mix_tokens(
        &self,
        mut tokens: Vec<Point>,
        progress: &mut Progress,
    ) -> Result<Vec<Point>> {
        self.join.check_tokens(&tokens)?;
        multiply(&mut tokens, &self.token_factor(), progress)?;
        Ok(self.shuffled_tokens(tokens))
    }

    /// Passes a party's list on towards the last helper. Take only one grant and list from each party.
    pub fn forward(
        &self,
        grant: &Grant,
        mut list: Vec<Point>,
        progress: &mut Progress,
    ) -> Result<Vec<Point>> {
        grant.check(&self.join, list.as_chunks::<1>().0)?;
        let tag_factor = self.secrets.derive("tag factor", &[]).scalar(0);
        multiply(&mut list, &Zeroizing::new(*grant.factor * *tag_factor), progress)?;
        shuffle(&self.order(grant), &mut list);
        Ok(list)
    }

    /// The first helper's base, which every other helper needs for its ciphertexts.
    pub fn base(&self) -> Base {
        Base::new(&self.join, &self.back_factor(), &self.secrets.derive("base nonce", &[]))
    }

    /// Passes the encrypted tokens back, in the order that [`Self::forward`] was given. The first
    /// helper calls [`Self::reply`] in its place.
    pub fn back(
        &self,
        grant: &Grant,
        base: &Base,
        list: Vec<Ciphertext>,
        progress: &mut Progress,
    ) -> Result<Vec<Ciphertext>> {
        let factor = self.back_factor();
        let renew_first =
            |first, k: &Scalar| RistrettoPoint::multiscalar_mul([&*factor, k], [first, base.point]);
        self.renew(grant, &base.to_bytes(), renew_first, list, progress)
    }

    /// The first helper's reply to the party, in the order that [`Self::forward`] was given.
    pub fn reply(
        &self,
        grant: &Grant,
        list: Vec<Ciphertext>,
        progress: &mut Progress,
    ) -> Result<Vec<Ciphertext>> {
        self.renew(grant, &[], |first, k| first + RistrettoPoint::mul_base(k), list, progress)
    }

    /// Divides ciphertexts by sᵢ, re-randomises them, and undoes the shuffle. `renew_first` does the
    /// part for a first half, which depends on the encoded `base` and a fresh k.
    fn renew(
        &self,
        grant: &Grant,
        base: &[u8],
        renew_first: impl Fn(RistrettoPoint, &Scalar) -> RistrettoPoint + Sync,
        mut list: Vec<Ciphertext>,
        progress: &mut Progress,
    ) -> Result<Vec<Ciphertext>> {
        grant.check(&self.join, &list)?;
        let input = list.as_flattened().as_flattened();
        let randomness = self.secrets.derive("re-randomise", &[&grant.to_bytes(), base, input]);
        let factor = self.back_factor();
        replace_tuples_by_doubles(&mut list, progress, |index, [first, second]| {
            let (k, points) = (randomness.scalar(index), [decode(second)?, grant.public_key]);
            let second = RistrettoPoint::multiscalar_mul([&*factor, &*k], points);
            Ok([renew_first(decode(first)?, &k), second])
        })?;
        unshuffle(&self.order(grant), &mut list);
        Ok(list)
    }

    /// 1 / sᵢ, halved for the encoding.
    fn back_factor(&self) -> Zeroizing<Scalar> {
        half(&Zeroizing::new(self.token_factor().invert()))
    }

    /// sᵢ.
    fn token_factor(&self) -> Zeroizing<Scalar> {
        self.secrets.derive("token factor", &[]).scalar(0)
    }

    fn shuffled_tokens(&self, mut tokens: Vec<Point>) -> Vec<Point> {
        shuffle(&self.secrets.derive("token order", &[tokens.as_flattened()]), &mut tokens);
        tokens
    }

    /// The key of the shuffle of one party's list.
    fn order(&self, grant: &Grant) -> Key {
        self.secrets.derive("list order", &[&grant.to_bytes()])
    }
}
