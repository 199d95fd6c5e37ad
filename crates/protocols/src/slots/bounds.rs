//! Walks a circuit on noise bounds, to choose parameters and to size the flooding.

use std::rc::Rc;

use hushmath_bfv::{Noise, Rotation};
use hushmath_job::Plan;
use hushmath_job::circuit::{Block, Circuit, Order};
use hushmath_keyholder::EvaluationKeys;
use hushmath_member::Result;
use num_bigint::BigInt;
use num_traits::ToPrimitive;

use super::backend::{SlotBackend, Slots};
use super::encrypted::MOST_CHUNKS_AT_ONCE;
use super::{NoiseBounds, chunks};

/// What computing some outputs demands of the parameters, the keys and the memory.
pub(super) struct Requirements {
    /// A bound on the noise of any of the outputs, once it is blinded and masked.
    pub noise: Noise,
    pub keys: EvaluationKeys,
    /// The most ciphertexts that are in memory at once.
    pub peak_ciphertexts: u64,
    /// For each output, whether its value is left as the sum of its slots.
    pub unsummed: Vec<bool>,
}

/// The walk assumes the most rows that the job allows, so that the bound says nothing about the
/// data.
pub(super) fn requirements(
    plan: &Plan,
    circuit: &Circuit,
    outputs: &[usize],
    model: &dyn NoiseBounds,
) -> Result<Requirements> {
    let unsummed = vec![false; circuit.outputs().len()];
    let requirements = Requirements {
        noise: Noise::ZERO,
        keys: EvaluationKeys::default(),
        peak_ciphertexts: 0,
        unsummed,
    };
    let mut backend = SlotBackend {
        circuit,
        slots: Bounds { model, requirements, singles: Rc::default(), blocks: Rc::default() },
    };

    // A walk that stopped short would understate the noise, and so the flood.
    circuit.walk(outputs, &plan.most_rows(), Order::DepthFirst, &mut backend)?;

    let mut requirements = backend.slots.requirements;
    let guards = circuit.guards().len() as u64;
    if guards > 0 {
        // This allows for any plaintext, and a uniform one takes under an eighth of it. The rest
        // covers a key holder's blinding: at most four fresh ciphertexts, each times one residue.
        let guard = model.add(input(model), input(model));
        requirements.noise =
            model.add(requirements.noise, model.sum_of(model.multiply_plain(guard), guards));
    }
    Ok(Requirements {
        noise: model.add_plain(requirements.noise),
        peak_ciphertexts: requirements.peak_ciphertexts + guards,
        ..requirements
    })
}

/// The noise of an input's ciphertext, to which the server may have added masked values.
fn input(model: &dyn NoiseBounds) -> Noise {
    model.add_plain(model.fresh())
}

struct Bounds<'a> {
    model: &'a dyn NoiseBounds,
    requirements: Requirements,
    /// Each live bound holds a reference to one of these two, so their reference counts tell how
    /// many there are.
    singles: Rc<()>,
    blocks: Rc<()>,
}

/// A bound on the noise of each of `chunks` ciphertexts.
struct Bound {
    noise: Noise,
    chunks: u64,
    alive: Rc<()>,
    /// A product keeps its factors in memory, as it does on ciphertexts.
    _factors: Option<[Rc<()>; 2]>,
}

impl Bounds<'_> {
    fn bound(&mut self, noise: Noise, chunks: u64) -> Result<Bound> {
        let peak_ciphertexts =
            Rc::strong_count(&self.singles) + Rc::strong_count(&self.blocks) * MOST_CHUNKS_AT_ONCE;
        self.requirements.peak_ciphertexts =
            self.requirements.peak_ciphertexts.max(peak_ciphertexts as u64);
        Ok(Bound {
            noise,
            chunks,
            alive: Rc::clone(if chunks > 1 { &self.blocks } else { &self.singles }),
            _factors: None,
        })
    }
}

impl Slots for Bounds<'_> {
    type Ciphertexts = Bound;

    fn degree(&self) -> usize {
        self.model.degree()
    }

    fn block_rows(&self) -> u64 {
        u64::MAX
    }

    fn load(&mut self, _: usize, block: Option<Block>) -> Result<Bound> {
        self.bound(input(self.model), chunks(block.map_or(0, |block| block.rows), self.degree()))
    }

    fn store(&mut self, output: usize, bound: &Bound, unsummed: bool) -> Result<()> {
        self.requirements.unsummed[output] = unsummed;
        self.requirements.noise = self.requirements.noise.max(bound.noise);
        Ok(())
    }

    fn add(&mut self, a: &Bound, b: &Bound) -> Result<Bound> {
        self.bound(self.model.add(a.noise, b.noise), a.chunks)
    }

    fn scale(&mut self, bound: &Bound, factor: &BigInt) -> Result<Bound> {
        self.bound(
            self.model
                .multiply_scalar(bound.noise, factor.magnitude().to_u64().unwrap_or(u64::MAX)),
            bound.chunks,
        )
    }

    fn divide(&mut self, bound: &Bound, _: usize) -> Result<Bound> {
        self.bound(self.model.multiply_scalar(bound.noise, u64::MAX), bound.chunks)
    }

    fn shift(&mut self, bound: &Bound, _: &BigInt, _: u64) -> Result<Bound> {
        self.bound(self.model.add_plain(bound.noise), bound.chunks)
    }

    fn truncate(&mut self, bound: &Bound, _: u64) -> Result<Bound> {
        self.bound(self.model.multiply_plain(bound.noise), bound.chunks)
    }

    fn multiply(&mut self, a: &Bound, b: &Bound) -> Result<Bound> {
        let _factors = Some([a, b].map(|factor| Rc::clone(&factor.alive)));
        Ok(Bound { _factors, ..self.bound(self.model.multiply(a.noise, b.noise), a.chunks)? })
    }

    fn relinearize(&mut self, bound: &Bound) -> Result<Bound> {
        self.requirements.keys.relinearization = true;
        self.bound(self.model.relinearize(bound.noise), bound.chunks)
    }

    fn rotate(&mut self, bound: &Bound, rotation: Rotation) -> Result<Bound> {
        if !self.requirements.keys.rotations.contains(&rotation) {
            self.requirements.keys.rotations.push(rotation);
        }
        self.bound(self.model.rotate(bound.noise), bound.chunks)
    }

    fn repeat(&mut self, bound: &Bound, rows: u64) -> Result<Bound> {
        self.bound(bound.noise, chunks(rows, self.degree()))
    }

    fn fold(&mut self, bound: &Bound) -> Result<Bound> {
        self.bound(self.model.sum_of(bound.noise, bound.chunks), 1)
    }
}
