//! Every helper but the last.

use curve25519_dalek::Scalar;
use curve25519_dalek::constants::RISTRETTO_BASEPOINT_POINT;
use zeroize::Zeroizing;

use crate::base::Base;
use crate::derive::Key;
use crate::error::Result;
use crate::grant::Grant;
use crate::group::{Group, Point, with_group};
use crate::join::Join;
use crate::lists::{
    Ciphertext, Progress, decode_halves, half, multiply, replace_by_doubles,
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
        with_group!(self.join.backend, |group| {
            replace_by_doubles(group, &mut tokens, progress, |positions, _| {
                let points = group.decode(&self.join.position_hash.points(group, positions))?;
                Ok(group.multiply(points, &eighth))
            })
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
        multiply(self.join.backend, &mut tokens, &self.token_factor(), progress)?;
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
        multiply(
            self.join.backend,
            &mut list,
            &Zeroizing::new(*grant.factor * *tag_factor),
            progress,
        )?;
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
        self.renew(grant, Some(base), list, progress)
    }

    /// The first helper's reply to the party, in the order that [`Self::forward`] was given.
    pub fn reply(
        &self,
        grant: &Grant,
        list: Vec<Ciphertext>,
        progress: &mut Progress,
    ) -> Result<Vec<Ciphertext>> {
        self.renew(grant, None, list, progress)
    }

    /// Divides ciphertexts by sᵢ, re-randomises them, and undoes the shuffle. The first helper
    /// needs no `base`: its first halves are divided already, and so are multiples of B.
    fn renew(
        &self,
        grant: &Grant,
        base: Option<&Base>,
        mut list: Vec<Ciphertext>,
        progress: &mut Progress,
    ) -> Result<Vec<Ciphertext>> {
        grant.check(&self.join, &list)?;
        let input = list.as_flattened().as_flattened();
        let encoded_base = base.map(Base::to_bytes).unwrap_or_default();
        let randomness =
            self.secrets.derive("re-randomise", &[&grant.to_bytes(), &encoded_base, input]);
        let factor = self.back_factor();
        with_group!(self.join.backend, |group| {
            let first_base =
                group.table(&base.map_or(RISTRETTO_BASEPOINT_POINT, |base| base.point));
            let public_key = group.table(&grant.public_key);
            replace_tuples_by_doubles(group, &mut list, progress, |indices, old| {
                let [mut first, second] = decode_halves(group, old)?;
                if base.is_some() {
                    first = group.multiply(first, &factor);
                }
                let (second, k) = (group.multiply(second, &factor), randomness.scalars(indices));
                Ok([
                    group.add(first, &group.multiply_base(&first_base, &k)),
                    group.add(second, &group.multiply_base(&public_key, &k)),
                ])
            })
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
