//! How a run of 16 values lies in two vectors during the last three layers of a transform.
//!
//! A butterfly takes the same lane of both vectors. The layouts are chosen so that most shuffles
//! between them move whole halves or alternate lanes, for which there are cheaper instructions.

use bytemuck::cast;

use super::lanes::Vector;
use crate::kernel::simd::Ifma;

/// For each lane of the two vectors, which value of the run it holds.
pub(super) type Layout = [usize; 16];

/// For each lane of the two vectors, the lane that it is taken from.
type Shuffle = [u64; 16];

/// The layouts for the layers in which a run has two, four and eight nodes.
pub(super) const LAYERS: [Layout; 3] = layers([0; 3]);
/// The same with the nodes in reverse, since the inverse transform uses their mirrors' twiddles.
pub(super) const MIRRORED: [Layout; 3] = layers([0b1000, 0b1100, 0b1110]);

const NATURAL: Layout = layout([3, 2, 1, 0], 0);
/// The order of [`crate::kernel::position`].
const STORED: Layout = layout([1, 0, 3, 2], 0);

/// Rearranges a run for the forward layer at `level`, or with 3 for storing.
#[inline(always)]
pub(super) fn forward(ifma: Ifma, [x, y]: [Vector; 2], level: usize) -> [Vector; 2] {
    match level {
        0 => pick(ifma, [x, y], const { shuffle(NATURAL, LAYERS[0]) }),
        1 => [ifma.even_lanes(x, y), ifma.odd_lanes(x, y)],
        _ => [ifma.low_halves(x, y), ifma.high_halves(x, y)],
    }
}

/// Rearranges a run for the inverse layer at `level`.
#[inline(always)]
pub(super) fn inverse(ifma: Ifma, [x, y]: [Vector; 2], level: usize) -> [Vector; 2] {
    match level {
        2 => pick(ifma, [x, y], const { shuffle(STORED, MIRRORED[2]) }),
        1 => [ifma.high_halves(x, y), ifma.low_halves(x, y)],
        _ => [ifma.odd_lanes(x, y), ifma.even_lanes(x, y)],
    }
}

/// Puts a run back in order after the inverse layers.
#[inline(always)]
pub(super) fn restore(ifma: Ifma, run: [Vector; 2]) -> [Vector; 2] {
    pick(ifma, run, const { shuffle(MIRRORED[0], NATURAL) })
}

/// Which of its run's nodes a lane works on, in the layer at `level`.
pub(super) fn node(layouts: &[Layout; 3], level: usize, lane: usize) -> usize {
    layouts[level][lane] >> (3 - level)
}

const fn layers(flipped: [usize; 3]) -> [Layout; 3] {
    [
        layout([2, 0, 3, 1], flipped[0]),
        layout([1, 0, 3, 2], flipped[1]),
        layout([0, 1, 3, 2], flipped[2]),
    ]
}

/// `bits` says which bit of a value's index picks its vector, and which three its lane.
const fn layout(bits: [usize; 4], flipped: usize) -> Layout {
    let (mut layout, mut index) = ([flipped; 16], 0);
    while index < 4 * 16 {
        let (slot, bit) = (index / 4, index % 4);
        layout[slot] ^= (slot >> (3 - bit) & 1) << bits[bit];
        index += 1;
    }
    layout
}

const fn shuffle(from: Layout, to: Layout) -> Shuffle {
    let (mut shuffle, mut slot) = ([0; 16], 0);
    while slot < 16 {
        if from[shuffle[slot] as usize] == to[slot] {
            slot += 1;
        } else {
            shuffle[slot] += 1;
        }
    }
    shuffle
}

#[inline(always)]
fn pick(ifma: Ifma, [x, y]: [Vector; 2], shuffle: Shuffle) -> [Vector; 2] {
    let [first, second] = cast(shuffle);
    [ifma.pick(x, first, y), ifma.pick(x, second, y)]
}
