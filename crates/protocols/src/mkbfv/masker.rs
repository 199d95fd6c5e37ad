//! The result on its way from the joint step to the disk.

use hushmath_member::{Error, Result};
use hushmath_mkbfv::{Ciphertext, Context, PublicKey};
use hushmath_store::Writer;
use prost::Message;
use rayon::prelude::*;

use crate::classify::Classify;
use crate::slots::{PlannedCiphertext, ReplyLayout, mask_output};

/// Blinds, masks and prepares the result under one plaintext prime, a batch at a time.
pub(super) struct OutputMasker<'a> {
    context: &'a Context,
    layout: ReplyLayout<'a>,
    keys: &'a [PublicKey],
    stored: &'a mut Writer,
    guards: Vec<Ciphertext>,
    queue: Vec<(PlannedCiphertext, Ciphertext)>,
    /// For each output, how many of its ciphertexts have come.
    chunks: Vec<u64>,
}

impl<'a> OutputMasker<'a> {
    pub(super) fn new(
        context: &'a Context,
        layout: ReplyLayout<'a>,
        keys: &'a [PublicKey],
        stored: &'a mut Writer,
    ) -> Self {
        let chunks = vec![0; layout.sizing.circuit.outputs().len()];
        OutputMasker {
            context,
            layout,
            keys,
            stored,
            guards: Vec::new(),
            queue: Vec::new(),
            chunks,
        }
    }

    /// Takes the next ciphertext of an output. All guards must come first.
    pub(super) fn push(&mut self, output: usize, ciphertext: &Ciphertext) -> Result<()> {
        let guards = self.layout.sizing.circuit.guards();
        let is_guard = guards.contains(&output);
        if is_guard {
            self.guards.push(ciphertext.clone());
        } else if self.guards.len() < guards.len() {
            return Err(Error::bug("an output came before the guards that blind it"));
        }
        if !is_guard || (Some(output) == self.layout.verdict() && ciphertext.modulus_index() == 0) {
            self.queue.push((self.layout.planned(output, self.chunks[output]), ciphertext.clone()));
            self.chunks[output] += 1;
        }
        if is_guard || self.queue.len() < 4 * rayon::current_num_threads() {
            Ok(())
        } else {
            self.flush()
        }
    }

    /// Masks and stores the ciphertexts that are waiting.
    pub(super) fn flush(&mut self) -> Result<()> {
        let context = self.context;
        let guards = &self.guards;
        let keys = self.keys;
        let noise = self.layout.sizing.noise;
        let prepare = |(planned, mut ciphertext): (PlannedCiphertext, Ciphertext)| {
            mask_output(context.bfv(), guards, planned.shown, &mut ciphertext)?;
            Ok(planned
                .with(ciphertext.prepare(keys, noise, &mut rand::rng()).classify()?.to_bytes()))
        };
        let records: Vec<_> = self.queue.par_drain(..).map(prepare).collect::<Result<_>>()?;
        records.iter().try_for_each(|record| Ok(self.stored.append(&record.encode_to_vec())?))
    }
}
