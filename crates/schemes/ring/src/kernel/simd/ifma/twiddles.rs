//! The twiddles, grouped by the step of a pass that needs them.

use std::array::from_fn;

use super::lanes::Vector;
use crate::kernel::simd::Ifma;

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

    /// The factor of one of the nodes that lie `level` below the first, in every lane.
    #[inline(always)]
    pub(super) fn get(&self, ifma: Ifma, level: usize, index: usize) -> [Vector; 2] {
        let [w, ratio] = self.0[(1 << level) - 1 + index];
        [ifma.repeat(&[w]), ifma.repeat(&[ratio])]
    }
}

/// The factors of the last three layers for [`RUNS`] runs, with their two halves apart. The last
/// layer comes first, so that no load straddles a cache line.
#[repr(align(64))]
pub(super) struct Leaves([[u64; 14 * RUNS]; 2]);

impl Leaves {
    /// Takes the node that spans all the runs.
    pub(super) fn new(factors: &[[u64; 2]], node: usize) -> Self {
        let mut halves = [[0; 14 * RUNS]; 2];
        let layers = [8, 4, 2].map(|nodes| &factors[node * nodes * RUNS..][..nodes * RUNS]);
        for (index, factor) in layers.into_iter().flatten().enumerate() {
            [halves[0][index], halves[1][index]] = *factor;
        }
        Self(halves)
    }

    /// The factors of a run's 2, 4 or 8 nodes, for `level` 0, 1 or 2, repeated across the lanes.
    #[inline(always)]
    pub(super) fn get(&self, ifma: Ifma, level: usize, run: usize) -> [Vector; 2] {
        let nodes = 2 << level;
        let start = (16 - 2 * nodes) * RUNS + run * nodes;
        [ifma.repeat(&self.0[0][start..][..nodes]), ifma.repeat(&self.0[1][start..][..nodes])]
    }
}
