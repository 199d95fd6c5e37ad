//! The two ends of the back: from the cut's ciphertexts to shares, and from shares to the result's
//! ciphertexts.

use std::ops::Range;

use hushmath_bfv::Ciphertext;
use hushmath_job::circuit::Block;
use hushmath_twoparty::{Channel, Key, Shares};
use rayon::prelude::*;
use zeroize::Zeroizing;

use super::backend::{Back, Failure};
use super::cut::CutOutput;
use super::scratch::Extent;
use crate::classify::Classify;
use crate::slots::{chunks, rows_in, width};

/// One ciphertext of the cut that holds several lanes or blocks, as shares in the scratch space.
#[derive(Default)]
pub(super) struct Converted {
    chunk: Option<u64>,
    /// The blocks of the first lane, then those of the second, and so on.
    blocks: Vec<Extent>,
}

impl<C: Channel> Back<'_, C> {
    /// The shares of one block of an input.
    pub(super) fn load(&mut self, input: usize, block: Option<Block>) -> Result<Shares, Failure> {
        let (index, lane) = self.cut.places[input];
        let output = &self.cut.outputs[index];
        let Block { start, rows } = block.unwrap_or(Block { start: 0, rows: 1 });
        let degree = self.degree();
        let chunk = start / degree as u64;
        if output.shape.lanes == 1 && self.block_rows >= degree as u64 {
            let slots = self.split(index, chunk..chunk + chunks(rows, degree))?;
            return self.lane(output, &slots, 0, rows as usize);
        }

        let block_rows = self.block_rows as usize;
        let held = rows_in(output.shape.count(self.row_counts), chunk, degree);
        let blocks = held.div_ceil(block_rows).max(1);
        if self.converted[index].chunk != Some(chunk) {
            let slots = self.split(index, chunk..chunk + 1)?;
            let mut free = std::mem::take(&mut self.converted[index].blocks).into_iter();
            for lane in 0..output.shape.lanes {
                let shares = self.lane(output, &slots, lane, held)?;
                for first in (0..blocks).map(|block| block * block_rows) {
                    let bytes = shares.slice(first..held.min(first + block_rows)).to_bytes();
                    let extent = self.scratch.replace(free.next().unwrap_or_default(), &bytes)?;
                    self.converted[index].blocks.push(extent);
                }
            }
            self.converted[index].chunk = Some(chunk);
        }
        let block = (start % degree as u64) as usize / block_rows;
        let extent = self.converted[index].blocks[lane * blocks + block];
        Ok(Shares::from_bytes(&self.scratch.read(extent)?, output.primes)?)
    }

    /// Takes one block of an output of the back, and makes the ciphertexts that it completes.
    pub(super) fn store(
        &mut self,
        root: usize,
        block: Option<Block>,
        shares: &Shares,
    ) -> Result<(), Failure> {
        let (index, degree) = (self.reply_places[root], self.degree());
        let output = &self.detour.circuits.reply.outputs()[index];
        let pending = &mut self.pending[index];
        pending.push((root, shares.clone()));
        let is_last = match block {
            Some(block) => block.start + block.rows == output.shape.count(self.row_counts),
            None => pending.len() == output.shape.lanes,
        };
        let is_full =
            block.is_some_and(|block| (block.start + block.rows).is_multiple_of(degree as u64));
        if !is_last && !is_full {
            return Ok(());
        }
        // Lanes are in the order of their roots, and blocks stay in the order in which they came.
        pending.sort_by_key(|&(root, _)| root);
        let slots = Shares::concat(std::mem::take(pending).iter().map(|(_, shares)| shares));
        for (prime, residues) in
            slots.residues()[..self.detour.long.primes(output)].iter().enumerate()
        {
            for first in (0..residues.len().max(1)).step_by(degree) {
                let residues = &residues[first..residues.len().min(first + degree)];
                if let Some(ciphertext) = self.party.join(self.key, prime, residues)? {
                    (self.sink)(index, &ciphertext)?;
                }
            }
        }
        Ok(())
    }

    /// This side's residues of all slots of some ciphertexts of a cut output, for each prime.
    fn split(
        &mut self,
        index: usize,
        chunks: Range<u64>,
    ) -> Result<Zeroizing<Vec<Vec<u64>>>, Failure> {
        let (mut slots, read) = (Zeroizing::new(Vec::new()), self.read);
        for prime in 0..self.cut.outputs[index].primes {
            let mut ciphertexts = Vec::new();
            if let Key::Server { context, .. } = self.key {
                let load =
                    |chunk| Ciphertext::from_bytes(context, &read(index, prime, chunk)?).classify();
                ciphertexts = chunks.clone().into_par_iter().map(load).collect::<Result<_, _>>()?;
            }
            let count = (chunks.end - chunks.start) as usize;
            slots.push(self.party.split(self.key, prime, count, ciphertexts)?);
        }
        Ok(slots)
    }

    /// The first `rows` values in one lane of `slots`.
    fn lane(
        &self,
        output: &CutOutput,
        slots: &[Vec<u64>],
        lane: usize,
        rows: usize,
    ) -> Result<Shares, Failure> {
        let rows = if output.unsummed { usize::MAX } else { rows };
        let of_prime = |slots: &Vec<u64>| {
            slots[lane..].iter().step_by(width(output.shape.lanes)).take(rows).copied().collect()
        };
        let shares = Shares::from_residues(slots.iter().map(of_prime).collect())?;
        Ok(if output.unsummed { self.party.sum(&shares) } else { shares })
    }

    fn degree(&self) -> usize {
        self.detour.parameters().degree()
    }
}
