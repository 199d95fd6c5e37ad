//! What makes a decrypted result show its outputs and nothing else, and reading it back.

use hushmath_bfv::{Context, Parameters};
use hushmath_job::Integers;
use hushmath_job::circuit::{Circuit, Shape};
use rand::CryptoRng;
use rand::distr::{Distribution, Uniform};
use zeroize::Zeroizing;

use super::{Cipher, Sizing, chunks, rows_in, width};
use crate::scheme::in_range;
use crate::{Error, Result};

/// Adds a uniform residue to every slot that is no output. If the lanes are `unsummed`, it adds
/// residues that total zero in each lane, so that only their sums show.
///
/// `chunk` is the ciphertext's index among those of its output.
pub(super) fn mask(
    context: &Context,
    ciphertext: &mut impl Cipher,
    (shape, unsummed): (Shape, bool),
    (row_counts, chunk): (&[u64], u64),
    rng: &mut impl CryptoRng,
) -> Result<()> {
    let prime = ciphertext.modulus_index();
    let modulus = context.parameters().plaintext_moduli()[prime];
    let mut masks = uniform(context, prime, rng)?;
    let shown = rows_shown(shape, row_counts, chunk, masks.len());
    for lane in 0..shape.lanes {
        masks[lane..].iter_mut().step_by(width(shape.lanes)).take(shown).for_each(|mask| *mask = 0);
        if unsummed {
            masks[lane] = (modulus - lane_sum(&masks, shape, lane, modulus)) % modulus;
        }
    }
    ciphertext.add_plain(&context.encode(prime, &masks)?)
}

/// The guards of a result under one plaintext prime.
pub(super) struct Blinding<C>(pub Vec<C>);

impl<C: Cipher> Blinding<C> {
    /// Adds each guard times fresh uniform residues. That changes nothing if all guards are zero,
    /// and else makes every slot uniform, since a guard has its value in every slot.
    pub(crate) fn apply(
        &self,
        context: &Context,
        ciphertext: &mut C,
        rng: &mut impl CryptoRng,
    ) -> Result<()> {
        for guard in &self.0 {
            let mut blind = guard.clone();
            blind.multiply_plain(
                &context.encode(
                    guard.modulus_index(),
                    &uniform(context, guard.modulus_index(), rng)?,
                )?,
            )?;
            ciphertext.add_assign(&blind)?;
        }
        Ok(())
    }
}

/// Puts the outputs together from decrypted slots.
pub(crate) struct Collector<'a> {
    circuit: &'a Circuit,
    parameters: &'a Parameters,
    row_counts: &'a [u64],
    /// By output, and then by prime.
    parts: Vec<Vec<Part>>,
}

#[derive(Default)]
struct Part {
    chunks: u64,
    /// Row by row, and lane by lane within a row.
    residues: Vec<u64>,
}

impl<'a> Collector<'a> {
    pub(crate) fn new(circuit: &'a Circuit, sizing: &'a Sizing, row_counts: &'a [u64]) -> Self {
        let mut parts: Vec<Vec<Part>> = circuit.values().iter().map(|_| Vec::new()).collect();
        for &output in sizing.outputs.iter().flatten() {
            parts.get_mut(output).into_iter().for_each(|parts| parts.push(Part::default()));
        }
        Collector { circuit, parameters: &sizing.parameters, row_counts, parts }
    }

    /// Takes the next ciphertext of an output. Gives `None` if the output has no more.
    pub(crate) fn push(
        &mut self,
        output: usize,
        prime: usize,
        unsummed: bool,
        slots: &[u64],
    ) -> Option<()> {
        let done = self.parts.get(output)?.get(prime)?.chunks;
        let (shape, modulus) =
            (self.circuit.outputs()[output].shape, self.parameters.plaintext_moduli()[prime]);
        if done == self.chunks_of(output) || unsummed && shape.rows.is_some() {
            return None;
        }
        let part = &mut self.parts[output][prime];
        if unsummed {
            part.residues
                .extend((0..shape.lanes).map(|lane| lane_sum(slots, shape, lane, modulus)));
        } else {
            let rows = slots.chunks(width(shape.lanes)).take(rows_shown(
                shape,
                self.row_counts,
                done,
                slots.len(),
            ));
            part.residues.extend(rows.flat_map(|row| &row[..shape.lanes]));
        }
        part.chunks += 1;
        Some(())
    }

    /// The lanes of each output, once all their ciphertexts have been pushed.
    pub(crate) fn finish(self) -> Result<Vec<Vec<Integers>>> {
        let combine = |(parts, output): (Vec<Part>, &hushmath_job::circuit::Output)| {
            let mut lanes = vec![Integers::default(); output.shape.lanes];
            for index in 0..parts[0].residues.len() {
                let residues: Vec<u64> = parts.iter().map(|part| part.residues[index]).collect();
                let value = in_range(self.parameters.combine(&residues)?, output)?;
                lanes[index % output.shape.lanes].push(value);
            }
            Ok(lanes)
        };
        self.parts.into_iter().zip(self.circuit.outputs()).map(combine).collect()
    }

    fn chunks_of(&self, output: usize) -> u64 {
        let rows =
            self.circuit.outputs()[output].shape.rows.map_or(0, |party| self.row_counts[party]);
        chunks(rows, self.parameters.degree())
    }
}

/// How many rows of outputs one ciphertext has.
fn rows_shown(shape: Shape, row_counts: &[u64], chunk: u64, degree: usize) -> usize {
    shape.rows.map_or(1, |party| rows_in(row_counts[party], chunk, degree))
}

fn lane_sum(slots: &[u64], shape: Shape, lane: usize, modulus: u64) -> u64 {
    (slots[lane..].iter().step_by(width(shape.lanes)).map(|&slot| u128::from(slot)).sum::<u128>()
        % u128::from(modulus)) as u64
}

fn uniform(
    context: &Context,
    prime: usize,
    rng: &mut impl CryptoRng,
) -> Result<Zeroizing<Vec<u64>>> {
    let residues = Uniform::new(0, context.parameters().plaintext_moduli()[prime])
        .map_err(Error::temporary)?;
    Ok(Zeroizing::new(residues.sample_iter(rng).take(context.parameters().degree()).collect()))
}
