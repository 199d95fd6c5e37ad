//! The subspace VOLE of SoftSpokenOT (Roy, ePrint 2022/192), with the repetition code and k = 4.
//!
//! Each of 32 trees gives the receiver a random column u and four columns v, and gives the sender
//! v ⊕ δ·u for four bits δ of its secret Δ. The first tree's u is the receiver's choices, and it
//! sends how each other u differs. Row by row, the sender then holds q, and the receiver q ⊕ choice·Δ.
//!
//! A receiver that sent wrong differences could learn Δ, so it also sends a universal hash of u and
//! a digest of the hashes of every v. The hash is drawn from the differences (Fiat and Shamir), so a
//! batch is one message. It has 192 bits, since a cheat can try many draws in private. One more tile
//! than is used pads it, so that it shows nothing of the choices.

use std::array;

use subtle::ConstantTimeEq;
use zeroize::{Zeroize, Zeroizing};

use super::stock::Batch;
use super::tree::DEPTH;
use super::{Domain, base};
use crate::error::check_length;
use crate::kernel::{self, Block, CHECKS, Cipher, Column, Folded, Streams, TILE, Tile, xor};
use crate::secret::{Secret, choose, zeros};
use crate::{Error, Result};

pub(super) const TREES: usize = base::TRANSFERS / DEPTH;

/// The bytes that a tile adds to a message.
const TILE_BYTES: usize = (TREES - 1) * size_of::<Column>();

/// The bytes of the hash of the choices, and of the digest.
const PROOF_BYTES: usize = size_of::<Hash>() + 32;

/// A tree's keys stay in the cache while it works on this many tiles.
const TILES_AT_ONCE: usize = 8;

type Hash = [u64; CHECKS];

/// The length of the message that makes `count` transfers, a multiple of [`TILE`].
pub(crate) const fn message_bytes(count: usize) -> usize {
    (count / TILE + 1) * TILE_BYTES + PROOF_BYTES
}

/// What both roles have.
pub(super) struct Trees {
    domain: Domain,
    streams: Vec<Streams>,
    /// How many tiles the streams have given. It numbers the transfers, so no tweak comes twice.
    tiles: u64,
}

impl Trees {
    pub(super) fn new(domain: Domain, streams: Vec<Streams>) -> Self {
        Self { domain, streams, tiles: 0 }
    }

    /// Calls `place` with the number of a tile, the number of a tree, and their columns. It sees a
    /// tile's trees in order.
    fn expand(&self, tiles: usize, mut place: impl FnMut(usize, usize, &Folded)) {
        let mut folded = Zeroizing::new([Folded::default(); TILES_AT_ONCE]);
        for start in (0..tiles).step_by(TILES_AT_ONCE) {
            let folded = &mut folded[..TILES_AT_ONCE.min(tiles - start)];
            for (tree, streams) in self.streams.iter().enumerate() {
                streams.fold(self.tiles + start as u64, folded);
                (start..).zip(folded.iter()).for_each(|(tile, folded)| place(tile, tree, folded));
            }
        }
    }

    /// Hashes each column of the matrix, and then the choices if there are any. It transposes the
    /// tiles on the way, and returns them as a batch without the last one, which pads the hashes.
    fn finish(
        &mut self,
        differences: &[u8],
        mut matrix: Secret<u64>,
        choices: Secret<u64>,
    ) -> (Zeroizing<Vec<Hash>>, Batch) {
        let mut challenge =
            self.domain.stream("challenge", &[&self.tiles.to_le_bytes(), differences]);
        let mut key = [0; 16];
        challenge.fill(&mut key);
        let (tiles, choice_columns) = (as_tiles(&mut matrix), choices.as_chunks().0);
        let used = tiles.len() - 1;
        let mut drawn = vec![[[[0; 8]; TILE / 64]; CHECKS]; used];
        challenge.fill(drawn.as_flattened_mut().as_flattened_mut().as_flattened_mut());
        let mut sums = Zeroizing::new([[0; CHECKS]; base::TRANSFERS + 1]);
        for (index, (tile, drawn)) in tiles.iter_mut().zip(drawn).enumerate() {
            let coefficients = drawn.map(|column| column.map(u64::from_le_bytes));
            let (of_tile, of_choices) = sums.split_at_mut(tile.len());
            kernel::accumulate(tile, &coefficients, of_tile);
            let choices = choice_columns.get(index..=index).unwrap_or_default();
            kernel::accumulate(choices, &coefficients, of_choices);
            kernel::transpose(tile);
        }
        let pads = tiles[used].iter().chain(choice_columns.last());
        let hashes = sums
            .iter()
            .zip(pads)
            .map(|(sums, pad)| array::from_fn(|check| kernel::reduce(sums[check]) ^ pad[check]));
        let hashes = Zeroizing::new(hashes.collect());
        let (first, cipher) = (self.tiles * TILE as u64, Cipher::new(u128::from_le_bytes(key)));
        self.tiles += used as u64 + 1;
        (hashes, Batch { rows: matrix, choices, cipher, first, unused: 0..used * TILE })
    }

    fn digest(&self, hashes: &[Hash]) -> [u8; 32] {
        let mut bytes = to_bytes(hashes.as_flattened());
        let digest = self.domain.hash("digest", &[&bytes]);
        bytes.as_mut_slice().zeroize();
        digest
    }
}

/// The side that gets a random choice, and the pad that it chooses, in each transfer.
pub(super) struct Receiver(pub(super) Trees);

impl Receiver {
    /// Makes `count` transfers, a multiple of [`TILE`], and the message for the sender.
    pub(super) fn extend(&mut self, count: usize) -> (Batch, Vec<u8>) {
        self.extend_with(count, |_| ())
    }

    /// Lets a test `alter` the differences as a cheat would, before the challenge is drawn.
    pub(super) fn extend_with(
        &mut self,
        count: usize,
        alter: impl FnOnce(&mut [u8]),
    ) -> (Batch, Vec<u8>) {
        let tiles = count / TILE + 1;
        let (mut matrix, mut choices) = (zeros(tiles * TILE * 2), zeros(tiles * TILE / 64));
        let mut message = vec![0; message_bytes(count)];
        let (differences, proof) = message.split_at_mut(tiles * TILE_BYTES);
        let (columns, chosen) = (as_tiles(&mut matrix), choices.as_chunks_mut().0);
        let sent = differences.as_chunks_mut().0.as_chunks_mut().0;
        self.0.expand(tiles, |tile, tree, (u, v)| {
            columns[tile].as_chunks_mut().0[tree] = *v;
            match tree {
                0 => chosen[tile] = *u,
                _ => {
                    sent[tile * (TREES - 1) + tree - 1] =
                        xor(*u, chosen[tile]).map(u64::to_le_bytes)
                }
            }
        });
        alter(differences);
        let (hashes, batch) = self.0.finish(differences, matrix, choices);
        let (of_columns, of_choices) = hashes.split_at(base::TRANSFERS);
        let hash = to_bytes(of_choices.as_flattened());
        proof.copy_from_slice(&[&hash[..], &self.0.digest(of_columns)].concat());
        (batch, message)
    }
}

/// The side that gets both pads of each transfer.
pub(super) struct Sender {
    trees: Trees,
    pub(super) delta: Zeroizing<Block>,
    /// Each bit of Δ, spread over a word.
    masks: Zeroizing<[u64; base::TRANSFERS]>,
}

impl Sender {
    pub(super) fn new(trees: Trees, delta: u128) -> Self {
        let masks = array::from_fn(|bit| choose((delta >> bit) as u64 & 1, 0, u64::MAX));
        let delta = Zeroizing::new([delta as u64, (delta >> 64) as u64]);
        Self { trees, delta, masks: Zeroizing::new(masks) }
    }

    /// Makes the transfers of the receiver's next message, if it passes the check.
    pub(super) fn extend(&mut self, count: usize, message: &[u8]) -> Result<Batch> {
        check_length(message, message_bytes(count))?;
        let tiles = count / TILE + 1;
        let (differences, proof) = message.split_at(tiles * TILE_BYTES);
        let (mut matrix, sent) = (zeros(tiles * TILE * 2), differences.as_chunks().0.as_chunks().0);
        let columns = as_tiles(&mut matrix);
        self.trees.expand(tiles, |tile, tree, (_, w)| {
            let difference: Column = match tree {
                0 => Column::default(),
                _ => sent[tile * (TREES - 1) + tree - 1].map(u64::from_le_bytes),
            };
            for (bit, &w) in (DEPTH * tree..).zip(w) {
                columns[tile][bit] = xor(w, difference.map(|word| word & self.masks[bit]));
            }
        });
        let (mut hashes, batch) = self.trees.finish(differences, matrix, zeros(0));
        let (of_choices, digest) = proof.split_at(size_of::<Hash>());
        let of_choices: Hash =
            array::from_fn(|word| u64::from_le_bytes(of_choices.as_chunks().0[word]));
        for (hash, mask) in hashes.iter_mut().zip(self.masks.iter()) {
            *hash = xor(*hash, of_choices.map(|word| word & mask));
        }
        let consistent = self.trees.digest(&hashes).ct_eq(digest);
        if consistent.into() { Ok(batch) } else { Err(Error::CheckFailed) }
    }
}

fn as_tiles(matrix: &mut [u64]) -> &mut [Tile] {
    matrix.as_chunks_mut().0.as_chunks_mut().0
}

fn to_bytes(words: &[u64]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}
