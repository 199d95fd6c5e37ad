//! Walks a circuit on ciphertexts.

use hushmath_bfv::{Context, Rotation};
use hushmath_job::circuit::{Block, Circuit, Order};
use num_bigint::BigInt;
use num_integer::Integer;
use num_traits::ToPrimitive;
use rayon::prelude::*;

use super::backend::{Slots, Slotted};
use super::{Cipher, chunks, rows_in};
use crate::Result;

/// A block has two ciphertexts for each thread, up to this many.
pub(super) const MOST_CHUNKS_AT_ONCE: usize = 16;

/// Computes `outputs` under one plaintext prime.
///
/// `load` gives one ciphertext of an input, by its index among that input's. `store` takes the
/// ciphertexts of the outputs, each with whether its value is the sum of its slots.
pub(crate) fn evaluate<C: Cipher>(
    circuit: &Circuit,
    (prime, outputs): (usize, &[usize]),
    row_counts: &[u64],
    (context, keys): (&Context, &C::Keys),
    load: &(dyn Fn(usize, u64) -> Result<C> + Sync),
    store: &mut dyn FnMut(usize, &C, bool) -> Result<()>,
) -> Result<()> {
    let modulus = context.parameters().plaintext_moduli()[prime];
    let slots = Encrypted { context, keys, prime, modulus, load, store };
    circuit.walk(outputs, row_counts, Order::DepthFirst, &mut Slotted { circuit, slots })
}

struct Encrypted<'a, C: Cipher> {
    context: &'a Context,
    keys: &'a C::Keys,
    prime: usize,
    modulus: u64,
    load: &'a (dyn Fn(usize, u64) -> Result<C> + Sync),
    store: &'a mut dyn FnMut(usize, &C, bool) -> Result<()>,
}

impl<C: Cipher> Encrypted<'_, C> {
    fn residue(&self, value: &BigInt) -> u64 {
        value.mod_floor(&self.modulus.into()).to_u64().unwrap_or_default()
    }
}

/// Changes a copy of each ciphertext, on all cores.
fn each<C: Cipher>(
    chunks: &[C],
    change: impl Fn(usize, &mut C) -> Result<()> + Sync,
) -> Result<Vec<C>> {
    let changed = |(index, chunk): (usize, &C)| {
        let mut chunk = chunk.clone();
        change(index, &mut chunk)?;
        Ok(chunk)
    };
    chunks.par_iter().enumerate().map(changed).collect()
}

impl<C: Cipher> Slots for Encrypted<'_, C> {
    type Cipher = Vec<C>;

    fn degree(&self) -> usize {
        self.context.parameters().degree()
    }

    fn block_rows(&self) -> u64 {
        (self.degree() * (2 * rayon::current_num_threads()).min(MOST_CHUNKS_AT_ONCE)) as u64
    }

    fn load(&mut self, input: usize, block: Option<Block>) -> Result<Vec<C>> {
        let Block { start, rows } = block.unwrap_or(Block { start: 0, rows: 0 });
        let (first, load) = (start / self.degree() as u64, self.load);
        (first..first + chunks(rows, self.degree()))
            .into_par_iter()
            .map(|chunk| load(input, chunk))
            .collect()
    }

    fn store(&mut self, output: usize, chunks: &Vec<C>, unsummed: bool) -> Result<()> {
        chunks.iter().try_for_each(|chunk| (self.store)(output, chunk, unsummed))
    }

    fn add(&mut self, a: &Vec<C>, b: &Vec<C>) -> Result<Vec<C>> {
        each(a, |index, chunk| chunk.add_assign(&b[index]))
    }

    fn scale(&mut self, chunks: &Vec<C>, factor: &BigInt) -> Result<Vec<C>> {
        let factor = self.residue(factor);
        each(chunks, |_, chunk| chunk.multiply_scalar(factor))
    }

    /// The prime is 1 modulo the divisor, so minus (t - 1) / divisor is its inverse.
    fn divide(&mut self, chunks: &Vec<C>, divisor: usize) -> Result<Vec<C>> {
        self.scale(chunks, &-BigInt::from((self.modulus - 1) / divisor as u64))
    }

    fn shift(&mut self, chunks: &Vec<C>, constant: &BigInt, slots: u64) -> Result<Vec<C>> {
        let (constant, context, prime, degree) =
            (self.residue(constant), self.context, self.prime, self.degree());
        each(chunks, |index, chunk| {
            chunk.add_plain(
                &context.encode(prime, &vec![constant; rows_in(slots, index as u64, degree)])?,
            )
        })
    }

    fn truncate(&mut self, chunks: &Vec<C>, slots: u64) -> Result<Vec<C>> {
        let (context, prime, degree) = (self.context, self.prime, self.degree());
        each(chunks, |index, chunk| match rows_in(slots, index as u64, degree) {
            kept if kept == degree => Ok(()),
            kept => chunk.multiply_plain(&context.encode(prime, &vec![1; kept])?),
        })
    }

    fn multiply(&mut self, a: &Vec<C>, b: &Vec<C>) -> Result<Vec<C>> {
        let keys = self.keys;
        a.par_iter().zip(b).map(|(a, b)| a.multiply(b, keys)).collect()
    }

    fn relinearize(&mut self, chunks: &Vec<C>) -> Result<Vec<C>> {
        let keys = self.keys;
        each(chunks, |_, chunk| chunk.relinearize(keys))
    }

    fn rotate(&mut self, chunks: &Vec<C>, rotation: Rotation) -> Result<Vec<C>> {
        let keys = self.keys;
        each(chunks, |_, chunk| chunk.rotate(rotation, keys))
    }

    fn repeat(&mut self, single: &Vec<C>, rows: u64) -> Result<Vec<C>> {
        Ok(vec![single[0].clone(); chunks(rows, self.degree()) as usize])
    }

    fn fold(&mut self, chunks: &Vec<C>) -> Result<Vec<C>> {
        let mut total = chunks[0].clone();
        chunks[1..].iter().try_for_each(|chunk| total.add_assign(chunk))?;
        Ok(vec![total])
    }
}
