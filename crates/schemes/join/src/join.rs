//! What all members of a join agree on.

use crate::derive::Key;
use crate::error::{Error, Result};
use crate::group::{Backend, Group, Point};
use crate::lists::{check_length, check_points};
use crate::position::PositionHash;

/// The public description of one join.
#[derive(Clone)]
pub struct Join {
    positions: u32,
    pub(crate) root: Key,
    pub(crate) position_hash: PositionHash,
    key_hash: Key,
    pub(crate) backend: Backend,
}

impl Join {
    /// Describes a join. No two joins have the same `id`, and `positions` is the sum of the most keys
    /// that each party may have.
    pub fn new(id: [u8; 32], positions: u32) -> Self {
        let root = Key::of_join(&id);
        let (position_hash, key_hash) = (PositionHash::new(&root), root.derive("key", &[]));
        Self { positions, root, position_hash, key_hash, backend: Backend::fastest() }
    }

    /// How many positions the common table has.
    pub fn positions(&self) -> u32 {
        self.positions
    }

    /// The source of all secrets of the member that has this role and seed.
    pub(crate) fn secrets(&self, role: &str, seed: &[u8; 32]) -> Key {
        self.root.derive(role, &[seed, &self.positions.to_le_bytes()])
    }

    /// H(key) for each key. Nobody knows a relation between two of these points.
    pub(crate) fn key_points<G: Group>(&self, group: G, keys: &[&[u8]]) -> G::Points {
        group.map(&self.key_hash.wide_hashes(keys.iter()))
    }

    /// Checks a list that should have a token for each position.
    pub(crate) fn check_tokens(&self, tokens: &[Point]) -> Result<()> {
        check_length(tokens.len(), self.positions)?;
        check_points(tokens)
    }

    /// Checks that so many keys can each have a position.
    pub(crate) fn check_room(&self, keys: usize) -> Result<()> {
        if keys <= self.positions as usize { Ok(()) } else { Err(Error::TooManyKeys) }
    }
}
