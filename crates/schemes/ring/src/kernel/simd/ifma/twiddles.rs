//! The twiddles, grouped by the step of a pass that needs them.

use std::array::from_fn;

use bytemuck::cast;

use super::lanes::{Prime, Vector, factor};
use super::layout::{self, LAYERS};
use crate::Modulus;
use crate::kernel::simd::{Ifma, Simd};
use crate::kernel::twiddles::Twiddles;

/// How many runs of 16 values go through the last three layers together.
pub(super) const RUNS: usize = 8;

/// The factors of a node, of its two children, and of its four grandchildren.
#[derive(Clone, Copy)]
pub(super) struct Family([[u64; 2]; 7]);

impl Family {
    pub(super) fn new(factors: &[[u64; 2]], node: usize) -> Self {
        Self(from_fn(|index| {
            let level = (index + 1).ilog2();
            factors[((node - 1) << level) + index + 1]
        }))
    }

    /// The family of node 1, with every twiddle multiplied by `scale`.
    pub(super) fn scaled_top(modulus: Modulus, twiddles: &Twiddles, scale: u64) -> Self {
        Self(from_fn(|index| factor(modulus, modulus.multiply(twiddles.forward[index + 1], scale))))
    }

    /// The factor of one of the nodes that lie `level` below the first, in every lane.
    #[inline(always)]
    pub(super) fn get(&self, ifma: Ifma, level: usize, index: usize) -> [Vector; 2] {
        let [w, ratio] = self.0[(1 << level) - 1 + index];
        [ifma.splat(w), ifma.splat(ratio)]
    }
}

/// The factors of the last three layers for [`RUNS`] runs.
pub(super) struct Leaves([Run; RUNS]);

#[repr(align(64))]
struct Run {
    /// Both words of the factors for the first two layers, whose lanes repeat after four.
    upper: [[[u64; 4]; 2]; 2],
    /// The second words for the last layer. Computing the first costs less than caching them.
    ratios: [u64; 8],
}

impl Leaves {
    /// Takes the node that spans all the runs.
    pub(super) fn new(factors: &[[u64; 2]], node: usize) -> Self {
        Self(from_fn(|index| {
            let run = node * RUNS + index;
            let factor = |level: usize, lane| {
                factors[(run << (level + 1)) + layout::node(&LAYERS, level, lane)]
            };
            Run {
                upper: from_fn(|level| from_fn(|word| from_fn(|lane| factor(level, lane)[word]))),
                ratios: from_fn(|lane| factor(2, lane)[1]),
            }
        }))
    }

    /// The factors for the lanes of a run, in the layer at `level`.
    ///
    /// This also prefetches their place in the next leaves. The processor does not do so early
    /// enough, and all at once they would stall it.
    #[inline(always)]
    pub(super) fn get(&self, prime: Prime, level: usize, run: usize) -> [Vector; 2] {
        let (ifma, run) = (prime.ifma, &self.0[run]);
        let lines = std::ptr::from_ref(run).wrapping_add(RUNS).cast::<Vector>();
        ifma.avx512.prefetch(lines.wrapping_add(level));
        match run.upper.get(level) {
            Some([w, ratio]) => [ifma.repeat(w), ifma.repeat(ratio)],
            None => prime.factor(cast(run.ratios)),
        }
    }
}
