//! The last helper, which keeps the tokens and hands them out.

use zeroize::Zeroizing;

use crate::base::Base;
use crate::derive::Key;
use crate::error::{Error, Result};
use crate::grant::Grant;
use crate::group::{Group, Point, with_group};
use crate::join::Join;
use crate::lists::{
    Ciphertext, Progress, check_length, for_each_chunk, multiply, replace_tuples_by_doubles,
};
use crate::shuffle::shuffle;

/// The last helper of the chain. Its caller stores the tokens and the [`Ledger`](crate::Ledger)'s tags.
pub struct LastHelper {
    join: Join,
    secrets: Key,
}

impl LastHelper {
    /// The last helper whose secrets follow from `seed`.
    pub fn new(join: &Join, seed: &[u8; 32]) -> Self {
        Self { join: join.clone(), secrets: join.secrets("last helper", seed) }
    }

    /// Checks the tokens, and shuffles them into the secret order in which they are handed out.
    pub fn keep_tokens(
        &self,
        mut tokens: Vec<Point>,
        progress: &mut Progress,
    ) -> Result<Vec<Point>> {
        self.join.check_tokens(&tokens)?;
        for_each_chunk(&mut tokens, progress, |_, chunk| {
            with_group!(self.join.backend, |group| group.decode(chunk).map(drop))
        })?;
        shuffle(&self.secrets.derive("token order", &[tokens.as_flattened()]), &mut tokens);
        Ok(tokens)
    }

    /// Removes the last of a party's blinding, so that equal keys of all parties have equal tags.
    pub fn tags(
        &self,
        grant: &Grant,
        mut list: Vec<Point>,
        progress: &mut Progress,
    ) -> Result<Vec<Point>> {
        grant.check(&self.join, list.as_chunks::<1>().0)?;
        multiply(self.join.backend, &mut list, &grant.factor, progress)?;
        Ok(list)
    }

    /// Encrypts to the party the tokens at the indices that the ledger has assigned to its tags.
    pub fn encrypt(
        &self,
        grant: &Grant,
        base: &Base,
        tokens: &[Point],
        assigned: &[u32],
        progress: &mut Progress,
    ) -> Result<Vec<Ciphertext>> {
        check_length(tokens.len(), self.join.positions())?;
        let mut chosen = Zeroizing::new(Vec::with_capacity(assigned.len()));
        for &index in assigned {
            chosen.push(*tokens.get(index as usize).ok_or(Error::UnknownPosition)?);
        }
        grant.check(&self.join, chosen.as_chunks::<1>().0)?;

        // Each token has its own k. With one for all, a helper that had made related tokens would
        // find the same relations between the ciphertexts.
        let randomness = self
            .secrets
            .derive("encrypt", &[&grant.to_bytes(), &base.to_bytes(), chosen.as_flattened()]);
        drop(chosen);
        let mut list = vec![Ciphertext::default(); assigned.len()];
        // The doubling makes these encryptions of twice the tokens, which the first helper allows for.
        with_group!(self.join.backend, |group| {
            let (base, public_key) = (group.table(&base.point), group.table(&grant.public_key));
            replace_tuples_by_doubles(group, &mut list, progress, |indices, _| {
                let chosen = assigned[indices.clone()].iter().map(|&index| tokens[index as usize]);
                let tokens = group.decode(&Zeroizing::new(Vec::from_iter(chosen)))?;
                let k = randomness.scalars(indices);
                let masks = group.multiply_base(&public_key, &k);
                Ok([group.multiply_base(&base, &k), group.add(tokens, &masks)])
            })
        })?;
        Ok(list)
    }
}
