//! Walks a circuit on ciphertexts.

use hushmath_bfv::{Ciphertext, Context, RelinearizationKey, Rotation, RotationKey};
use hushmath_job::circuit::{Block, Circuit, Order};
use num_bigint::BigInt;
use num_integer::Integer;
use num_traits::ToPrimitive;
use rayon::prelude::*;

use super::backend::{Slots, Slotted};
use super::chunks;
use crate::{Error, Result};

/// A block has two ciphertexts for each thread, up to this many.
pub(super) const MOST_CHUNKS_AT_ONCE: usize = 16;

/// The server's keys for the joint step.
pub(crate) struct Keys {
    pub context: Context,
    pub relinearization: Option<RelinearizationKey>,
    pub rotations: Vec<RotationKey>,
}

/// Computes `outputs` under one plaintext prime.
///
/// `load` gives one ciphertext of an input, by its index among that input's. `store` takes the
/// ciphertexts of the outputs, each with whether its value is the sum of its slots.
pub(crate) fn evaluate(
    circuit: &Circuit,
    (prime, outputs): (usize, &[usize]),
    row_counts: &[u64],
    keys: &Keys,
    load: &(dyn Fn(usize, u64) -> Result<Ciphertext> + Sync),
    store: &mut dyn FnMut(usize, &Ciphertext, bool) -> Result<()>,
) -> Result<()> {
    let modulus = keys.context.parameters().plaintext_moduli()[prime];
    let slots = Encrypted { keys, prime, modulus, load, store };
    circuit.walk(outputs, row_counts, Order::DepthFirst, &mut Slotted { circuit, slots })
}

struct Encrypted<'a> {
    keys: &'a Keys,
    prime: usize,
    modulus: u64,
    load: &'a (dyn Fn(usize, u64) -> Result<Ciphertext> + Sync),
    store: &'a mut dyn FnMut(usize, &Ciphertext, bool) -> Result<()>,
}

type Chunks = Vec<Ciphertext>;

impl Encrypted<'_> {
    fn residue(&self, value: &BigInt) -> u64 {
        value.mod_floor(&self.modulus.into()).to_u64().unwrap_or_default()
    }
}

/// Changes a copy of each ciphertext, on all cores.
fn each(
    chunks: &Chunks,
    change: impl Fn(usize, &mut Ciphertext) -> Result<(), hushmath_bfv::Error> + Sync,
) -> Result<Chunks> {
    let changed = |(index, chunk): (usize, &Ciphertext)| {
        let mut chunk = chunk.clone();
        change(index, &mut chunk)?;
        Ok(chunk)
    };
    chunks.par_iter().enumerate().map(changed).collect()
}

/// How many of the first `slots` are in ciphertext `index`.
fn share(slots: u64, index: usize, degree: usize) -> usize {
    slots.saturating_sub((index * degree) as u64).min(degree as u64) as usize
}

fn missing_key() -> Error {
    Error::temporary("a key that the plan needs is missing; please report this as a bug")
}

impl Slots for Encrypted<'_> {
    type Cipher = Chunks;

    fn degree(&self) -> usize {
        self.keys.context.parameters().degree()
    }

    fn block_rows(&self) -> u64 {
        (self.degree() * (2 * rayon::current_num_threads()).min(MOST_CHUNKS_AT_ONCE)) as u64
    }

    fn load(&mut self, input: usize, block: Option<Block>) -> Result<Chunks> {
        let Block { start, rows } = block.unwrap_or(Block { start: 0, rows: 0 });
        let (first, load) = (start / self.degree() as u64, self.load);
        (first..first + chunks(rows, self.degree()))
            .into_par_iter()
            .map(|chunk| load(input, chunk))
            .collect()
    }

    fn store(&mut self, output: usize, chunks: &Chunks, unsummed: bool) -> Result<()> {
        chunks.iter().try_for_each(|chunk| (self.store)(output, chunk, unsummed))
    }

    fn add(&mut self, a: &Chunks, b: &Chunks) -> Result<Chunks> {
        each(a, |index, chunk| chunk.add_assign(&b[index]))
    }

    fn scale(&mut self, chunks: &Chunks, factor: &BigInt) -> Result<Chunks> {
        let factor = self.residue(factor);
        each(chunks, |_, chunk| chunk.multiply_scalar(factor))
    }

    /// The prime is 1 modulo the divisor, so minus (t - 1) / divisor is its inverse.
    fn divide(&mut self, chunks: &Chunks, divisor: usize) -> Result<Chunks> {
        self.scale(chunks, &-BigInt::from((self.modulus - 1) / divisor as u64))
    }

    fn shift(&mut self, chunks: &Chunks, constant: &BigInt, slots: u64) -> Result<Chunks> {
        let (constant, context, prime, degree) =
            (self.residue(constant), &self.keys.context, self.prime, self.degree());
        each(chunks, |index, chunk| {
            chunk.add_plain(&context.encode(prime, &vec![constant; share(slots, index, degree)])?)
        })
    }

    fn truncate(&mut self, chunks: &Chunks, slots: u64) -> Result<Chunks> {
        let (context, prime, degree) = (&self.keys.context, self.prime, self.degree());
        each(chunks, |index, chunk| match share(slots, index, degree) {
            kept if kept == degree => Ok(()),
            kept => chunk.multiply_plain(&context.encode(prime, &vec![1; kept])?),
        })
    }

    fn multiply(&mut self, a: &Chunks, b: &Chunks) -> Result<Chunks> {
        a.par_iter().zip(b).map(|(a, b)| Ok(a.multiply(b)?)).collect()
    }

    fn relinearize(&mut self, chunks: &Chunks) -> Result<Chunks> {
        let key = self.keys.relinearization.as_ref().ok_or_else(missing_key)?;
        each(chunks, |_, chunk| chunk.relinearize(key))
    }

    fn rotate(&mut self, chunks: &Chunks, rotation: Rotation) -> Result<Chunks> {
        let key = self
            .keys
            .rotations
            .iter()
            .find(|key| key.rotation() == rotation)
            .ok_or_else(missing_key)?;
        each(chunks, |_, chunk| chunk.rotate(key))
    }

    fn repeat(&mut self, single: &Chunks, rows: u64) -> Result<Chunks> {
        Ok(vec![single[0].clone(); chunks(rows, self.degree()) as usize])
    }

    fn fold(&mut self, chunks: &Chunks) -> Result<Chunks> {
        let mut total = chunks[0].clone();
        chunks[1..].iter().try_for_each(|chunk| total.add_assign(chunk))?;
        Ok(vec![total])
    }
}
