//! Transfers that were made ahead, and their hashing to pads when they are used.

use std::collections::VecDeque;
use std::ops::Range;

use crate::kernel::{Block, Cipher};
use crate::secret::Secret;

/// Transfers are used in multiples of this, so that their choices are whole words.
pub(crate) const UNIT: usize = 64;

/// The transfers of one message of the extension.
pub(super) struct Batch {
    /// Two words for each transfer.
    pub(super) rows: Secret<u64>,
    /// A bit for each transfer. The sender has none.
    pub(super) choices: Secret<u64>,
    /// Each batch hashes under a key of its own, so that work on one is no help against another.
    pub(super) cipher: Cipher,
    /// The number of the first transfer.
    pub(super) first: u64,
    pub(super) unused: Range<usize>,
}

impl Batch {
    /// Hashes the [`UNIT`] rows from `start` on, each XORed with `offset`.
    pub(super) fn hash(&self, start: usize, offset: Block, pads: &mut [Block]) {
        let rows = &self.rows.as_chunks().0[start..start + UNIT];
        self.cipher.hash(rows, offset, self.first + start as u64, pads);
    }
}

/// The unused transfers of one role, oldest first.
#[derive(Default)]
pub(super) struct Stock(VecDeque<Batch>);

impl Stock {
    pub(super) fn len(&self) -> usize {
        self.0.iter().map(|batch| batch.unused.len()).sum()
    }

    pub(super) fn push(&mut self, batch: Batch) {
        self.0.push_back(batch);
    }

    /// Uses up a [`UNIT`] of transfers for each of the `wanted` numbers, while the stock lasts.
    /// `visit` gets that number, a batch, and where in it the unit starts.
    pub(super) fn drain(
        &mut self,
        wanted: &mut Range<usize>,
        mut visit: impl FnMut(usize, &Batch, usize),
    ) {
        while let Some(batch) = self.0.front_mut()
            && let Some(unit) = wanted.next()
        {
            visit(unit, batch, batch.unused.start);
            batch.unused.start += UNIT;
            if batch.unused.is_empty() {
                self.0.pop_front();
            }
        }
    }
}

/// One pad of each of a [`UNIT`] of transfers.
#[derive(Clone, Copy)]
pub(crate) struct Pads<'a>(pub(super) &'a [[Block; UNIT]]);

impl Pads<'_> {
    #[inline]
    pub(crate) fn block(self, transfer: usize, block: usize) -> Block {
        self.0[block][transfer]
    }

    /// The same bit of every transfer's pad.
    #[inline]
    pub(crate) fn bits(self, bit: usize) -> u64 {
        let pads = self.0[0].iter().enumerate();
        pads.fold(0, |word, (transfer, pad)| word | (pad[0] >> bit & 1) << transfer)
    }
}
