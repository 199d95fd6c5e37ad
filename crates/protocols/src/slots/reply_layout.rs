//! The output ciphertexts of a reply, as the plan has them.
//!
//! Under each plaintext prime they come in the order of the outputs, and an output's in the order
//! of its rows. If the parties have keys, a blinded guard goes ahead of all as the *verdict* on
//! whether those match. The server and the daemons that it asks each derive this from the plan.

use hushmath_bfv::Shown;
use hushmath_job::Plan;
use hushmath_member::Result;
use hushmath_proto::{OutputCiphertext, Question};

use super::{Sizing, chunks, rows_in};
use crate::question::{Batches, unplanned};

/// What the plan says of one output ciphertext.
#[derive(Clone, Copy)]
pub(crate) struct PlannedCiphertext {
    pub output: usize,
    /// Its index among the ciphertexts of its output.
    pub chunk: u64,
    /// The slots that the receiver may see. The others are masked.
    pub shown: Shown,
}

impl PlannedCiphertext {
    /// Gives the record for this place, with the encoded ciphertext in it.
    pub(crate) fn with(self, ciphertext: Vec<u8>) -> OutputCiphertext {
        let unsummed = matches!(self.shown, Shown::Sums { .. });
        OutputCiphertext { output: self.output as u32, unsummed, ciphertext: ciphertext.into() }
    }
}

/// The output ciphertexts of a reply to a plan, when the parties have these row counts.
#[derive(Clone, Copy)]
pub(crate) struct ReplyLayout<'a> {
    pub sizing: &'a Sizing,
    pub plan: &'a Plan,
    pub row_counts: &'a [u64],
}

impl Sizing {
    pub(crate) fn reply_layout<'a>(
        &'a self,
        plan: &'a Plan,
        row_counts: &'a [u64],
    ) -> ReplyLayout<'a> {
        ReplyLayout { sizing: self.for_rows(row_counts), plan, row_counts }
    }

    /// Gives the ciphertexts that a question is about, if it is one of the [`ReplyLayout::batches`]
    /// of this size.
    pub(crate) fn asked(
        &self,
        plan: &Plan,
        question: &Question,
        size: usize,
    ) -> Result<Vec<PlannedCiphertext>> {
        let prime = question.prime as usize;
        let first = question.first as usize;
        let mut asked = Vec::new();
        if plan.allows_row_counts(&question.rows)
            && prime < self.outputs.len()
            && first.is_multiple_of(size)
        {
            asked.extend(
                self.reply_layout(plan, &question.rows).under(prime).skip(first).take(size),
            );
        }
        if asked.is_empty() || asked.len() != question.count as usize {
            return Err(unplanned());
        }
        Ok(asked)
    }
}

impl ReplyLayout<'_> {
    /// The guard whose ciphertext is the verdict.
    pub(crate) fn verdict(self) -> Option<usize> {
        self.sizing.circuit.guards().next()
    }

    /// How many ciphertexts there are under all primes.
    pub(crate) fn count(self) -> u64 {
        let primes = 0..self.sizing.outputs.len();
        primes.flat_map(|prime| self.outputs(prime)).map(|output| self.chunks(output)).sum()
    }

    /// The ciphertexts under one prime, `size` at a time, each batch with the question that names
    /// it.
    pub(crate) fn batches(
        self,
        prime: usize,
        size: usize,
    ) -> Vec<(Question, Vec<PlannedCiphertext>)> {
        let planned: Vec<PlannedCiphertext> = self.under(prime).collect();
        let batches = Batches { prime, ciphertexts: planned.len() as u64, size };
        batches.questions(self.row_counts).zip(planned.chunks(size).map(Vec::from)).collect()
    }

    /// What the plan says of one ciphertext of an output.
    pub(crate) fn planned(self, output: usize, chunk: u64) -> PlannedCiphertext {
        let planned = &self.sizing.circuit.outputs()[output];
        let degree = self.sizing.parameters.degree();
        let lanes = planned.shape.lanes;
        let shown = match planned.shape.rows {
            // The verdict is all zeros or all uniform, and takes no mask.
            _ if planned.is_guard => Shown::Rows { lanes, rows: degree },
            Some(party) => {
                Shown::Rows { lanes, rows: rows_in(self.row_counts[party], chunk, degree) }
            }
            None if self.sizing.unsummed[output] => Shown::Sums { lanes },
            None => Shown::Rows { lanes, rows: 1 },
        };
        PlannedCiphertext { output, chunk, shown }
    }

    /// How many ciphertexts an output takes under each of its primes.
    pub(super) fn chunks(self, output: usize) -> u64 {
        let rows = self.sizing.circuit.outputs()[output].shape.rows;
        chunks(rows.map_or(0, |party| self.row_counts[party]), self.sizing.parameters.degree())
    }

    fn under(self, prime: usize) -> impl Iterator<Item = PlannedCiphertext> {
        self.outputs(prime).flat_map(move |output| {
            (0..self.chunks(output)).map(move |chunk| self.planned(output, chunk))
        })
    }

    fn outputs(self, prime: usize) -> impl Iterator<Item = usize> {
        let values = &self.sizing.outputs[prime][self.sizing.circuit.guards().len()..];
        self.verdict().filter(|_| prime == 0).into_iter().chain(values.iter().copied())
    }
}
