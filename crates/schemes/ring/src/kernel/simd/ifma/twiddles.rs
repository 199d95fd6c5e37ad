//! The twiddles, grouped by the step of a pass that needs them.

use std::array::from_fn;
use std::ops::Range;

use super::lanes::{Vector, factor};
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
        [ifma.repeat(&[w]), ifma.repeat(&[ratio])]
    }
}

/// The factors of the last three layers for [`RUNS`] runs. For each of a factor's two words, a run
/// has four lanes for each of its first two layers, which repeat, and eight for the last.
#[repr(align(64))]
pub(super) struct Leaves([[[u64; 16]; 2]; RUNS]);

impl Leaves {
    const LANES: [Range<usize>; 3] = [0..4, 4..8, 8..16];

    /// Takes the node that spans all the runs.
    pub(super) fn new(factors: &[[u64; 2]], node: usize) -> Self {
        let mut runs = [[[0; 16]; 2]; RUNS];
        for (run, [w, ratio]) in (node * RUNS..).zip(&mut runs) {
            for (level, lanes) in Self::LANES.into_iter().enumerate() {
                for (lane, at) in lanes.enumerate() {
                    let node = (run << (level + 1)) + layout::node(&LAYERS, level, lane);
                    [w[at], ratio[at]] = factors[node];
                }
            }
        }
        Self(runs)
    }

    /// The factors for the lanes of a run, in the layer at `level`.
    ///
    /// This also prefetches their place in the next leaves. The processor does not do so early
    /// enough, and all at once they would stall it.
    #[inline(always)]
    pub(super) fn get(&self, ifma: Ifma, level: usize, run: usize) -> [Vector; 2] {
        let half = inlined!(|half: usize| {
            let words = &self.0[run][half][Self::LANES[level].clone()];
            if level > 0 {
                ifma.avx512.prefetch(words.as_ptr().wrapping_byte_add(size_of::<Self>()));
            }
            ifma.repeat(words)
        });
        [half(0), half(1)]
    }
}
