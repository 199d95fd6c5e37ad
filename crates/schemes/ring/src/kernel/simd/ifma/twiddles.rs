//! The twiddles, grouped by the step of a pass that needs them.

use std::array::from_fn;

use super::lanes::{Factor, Factors, divisor};
use super::layout::{self, LAYERS};
use super::{MIN_DEGREE, Position};
use crate::Modulus;
use crate::kernel::simd::{Ifma, Simd};
use crate::kernel::twiddles::Twiddles;

/// How many runs of 16 values go through the last three layers together.
pub(super) const RUNS: usize = 8;

/// The factors of a node, of its two children, and of its four grandchildren.
#[derive(Clone, Copy)]
pub(super) struct Family([Factor; 7]);

impl Family {
    pub(super) fn new(factors: &[Factor], node: usize) -> Self {
        Self(from_fn(|index| factors[((node - 1) << (index + 1).ilog2()) + index + 1]))
    }

    /// The factor of one of the nodes that lie `level` below the first.
    #[inline(always)]
    pub(super) fn get(&self, level: usize, index: usize) -> &Factor {
        &self.0[(1 << level) - 1 + index]
    }
}

/// The factors of the top pass, which also scales the limb to make up for every reduction's divisor.
pub(super) struct Top {
    pub(super) scale: Factor,
    scaled: Family,
    plain: Family,
}

impl Top {
    /// The limb will end up multiplied by `factor`.
    pub(super) fn new(modulus: Modulus, twiddles: &Twiddles, factor: u64) -> Self {
        // Each pass reduces once. There are four, and one more for each split of a part into blocks.
        // A part is halved until it has at most eight blocks, which one split then makes.
        let splits = match (twiddles.forward.len() / MIN_DEGREE).ilog2() {
            0 => 0,
            log_blocks => 1 + log_blocks.saturating_sub(3),
        };
        let scale = modulus.multiply(factor, modulus.power(divisor(modulus), (4 + splits).into()));
        let times = |scale, w| Factor::new(modulus, modulus.multiply(w, scale));
        let family = |scale| Family(from_fn(|index| times(scale, twiddles.forward[index + 1])));
        Self { scale: times(scale, 1), scaled: family(scale), plain: family(1) }
    }

    /// The family for a butterfly. Every value but one passes through exactly one product at the
    /// first offset of a node, so those twiddles carry the scale.
    #[inline(always)]
    pub(super) fn family(&self, at: Position) -> &Family {
        if at.offset == 0 { &self.scaled } else { &self.plain }
    }
}

/// The factors of the last three layers for [`RUNS`] runs, as their encoded words and their ratios.
pub(super) struct Leaves([[Words; 2]; RUNS]);

/// One word for each lane of each layer. Those of the first two layers repeat after four lanes.
#[repr(C, align(64))]
struct Words {
    upper: [[u64; 4]; 2],
    last: [u64; 8],
}

impl Leaves {
    /// Takes the node that spans all the runs.
    pub(super) fn new(factors: &[Factor], node: usize) -> Self {
        let words = |run: usize, pick: fn(Factor) -> u64| {
            let word = |level: usize, lane| {
                pick(factors[(run << (level + 1)) + layout::node(&LAYERS, level, lane)])
            };
            Words {
                upper: from_fn(|level| from_fn(|lane| word(level, lane))),
                last: from_fn(|lane| word(2, lane)),
            }
        };
        Self(from_fn(|index| {
            let run = node * RUNS + index;
            [words(run, |w| w.encoded), words(run, |w| w.ratio)]
        }))
    }

    /// The factors for the lanes of a run, in the layer at `level`.
    ///
    /// This also prefetches their place in the next leaves. The processor does not do so early
    /// enough, and all at once they would stall it.
    #[inline(always)]
    pub(super) fn get(&self, ifma: Ifma, level: usize, run: usize) -> Factors {
        let run = &self.0[run];
        if level < 2 {
            ifma.avx512
                .prefetch(std::ptr::from_ref(&run[level]).wrapping_byte_add(size_of::<Self>()));
        }
        let load = inlined!(|words: &Words| match words.upper.get(level) {
            Some(words) => ifma.repeat(words),
            None => bytemuck::cast(words.last),
        });
        [load(&run[0]), load(&run[1])]
    }
}
