//! A result on its way out, and at the receiver.
//!
//! A reply has the outputs under each prime in turn. If the parties have keys, a blinded guard goes
//! ahead of them as the verdict on whether those match.

use hushmath_bfv::Context;
use hushmath_job::{Outputs, Plan};
use hushmath_proto::Piece;
use rayon::prelude::*;

use super::masks::{Blinding, Collector, mask};
use super::{Cipher, Sizing, chunks};
use crate::{Error, Result};

/// Blinds and masks the result under one plaintext prime, a batch at a time.
pub(crate) struct Concealer<'a, C> {
    plan: &'a Plan,
    context: &'a Context,
    row_counts: &'a [u64],
    /// The last step of each ciphertext.
    seal: &'a (dyn Fn(C) -> Result<Vec<u8>> + Sync),
    sink: &'a mut dyn FnMut(Piece) -> Result<()>,
    blinding: Blinding<C>,
    queue: Vec<(Piece, C, u64)>,
    /// By output, how many ciphertexts have come.
    chunks: Vec<u64>,
}

impl<'a, C: Cipher> Concealer<'a, C> {
    pub(crate) fn new(
        (plan, context): (&'a Plan, &'a Context),
        row_counts: &'a [u64],
        seal: &'a (dyn Fn(C) -> Result<Vec<u8>> + Sync),
        sink: &'a mut dyn FnMut(Piece) -> Result<()>,
    ) -> Self {
        let chunks = vec![0; plan.circuit().outputs().len()];
        Concealer {
            plan,
            context,
            row_counts,
            seal,
            sink,
            blinding: Blinding(Vec::new()),
            queue: Vec::new(),
            chunks,
        }
    }

    /// All guards must come first.
    pub(crate) fn push(&mut self, output: usize, ciphertext: C, unsummed: bool) -> Result<()> {
        let outputs = self.plan.circuit().outputs();
        let is_guard = outputs[output].is_guard;
        if is_guard {
            if outputs.iter().zip(&self.chunks).any(|(other, &come)| !other.is_guard && come > 0) {
                return Err(Error::bug("a guard came too late to blind every output"));
            }
            self.blinding.0.push(ciphertext.clone());
        }
        if !is_guard || (Some(output) == verdict(self.plan) && ciphertext.modulus_index() == 0) {
            self.queue.push((
                Piece { output: output as u32, unsummed, ..Piece::default() },
                ciphertext,
                self.chunks[output],
            ));
            self.chunks[output] += 1;
        }
        if is_guard || self.queue.len() < 4 * rayon::current_num_threads() {
            Ok(())
        } else {
            self.flush()
        }
    }

    pub(crate) fn flush(&mut self) -> Result<()> {
        let Self { plan, context, row_counts, seal, blinding, .. } = &*self;
        let (plan, context, row_counts, seal) = (*plan, *context, *row_counts, *seal);
        let conceal = |(piece, ciphertext, chunk): &(Piece, C, u64)| {
            let (output, mut ciphertext, rng) = (
                &plan.circuit().outputs()[piece.output as usize],
                ciphertext.clone(),
                &mut rand::rng(),
            );
            blinding.apply(context, &mut ciphertext, rng)?;
            if !output.is_guard {
                mask(
                    context,
                    &mut ciphertext,
                    (output.shape, piece.unsummed),
                    (row_counts, *chunk),
                    rng,
                )?;
            }
            Ok(Piece { ciphertext: seal(ciphertext)?.into(), ..*piece })
        };
        let pieces: Vec<Piece> = self.queue.par_iter().map(conceal).collect::<Result<_>>()?;
        self.queue.clear();
        pieces.into_iter().try_for_each(&mut *self.sink)
    }
}

impl Sizing {
    /// How many ciphertexts a reply has under one prime.
    pub(crate) fn pieces(&self, plan: &Plan, prime: usize, row_counts: &[u64]) -> u64 {
        let outputs = self.outputs[prime].iter().map(|&output| &plan.circuit().outputs()[output]);
        let rows = outputs
            .filter(|output| !output.is_guard)
            .map(|output| output.shape.rows.map_or(0, |party| row_counts[party]));
        rows.map(|rows| chunks(rows, self.parameters.degree())).sum::<u64>()
            + u64::from(prime == 0 && verdict(plan).is_some())
    }

    pub(crate) fn all_pieces(&self, plan: &Plan, row_counts: &[u64]) -> u64 {
        (0..self.outputs.len()).map(|prime| self.pieces(plan, prime, row_counts)).sum()
    }

    /// The receiver's step. `next` gives each piece of a reply with its prime and its slots.
    pub(crate) fn open(
        &self,
        plan: &Plan,
        row_counts: &[u64],
        sender: &str,
        mut next: impl FnMut() -> Result<(Piece, usize, Vec<u64>)>,
    ) -> Result<Outputs> {
        let has_verdict = verdict(plan).is_some();
        if has_verdict && next()?.2.iter().any(|&slot| slot != 0) {
            return Err(Error::ended(plan.keys_differ()));
        }
        let mut collector = Collector::new(plan.circuit(), self, row_counts);
        for _ in u64::from(has_verdict)..self.all_pieces(plan, row_counts) {
            let (piece, prime, slots) = next()?;
            let taken = collector.push(piece.output as usize, prime, piece.unsummed, &slots);
            taken.ok_or_else(|| {
                Error::malformed(sender, "a ciphertext that the plan has no place for")
            })?;
        }
        Ok(plan.finish(&collector.finish()?, row_counts))
    }
}

fn verdict(plan: &Plan) -> Option<usize> {
    plan.circuit().guards().next()
}
