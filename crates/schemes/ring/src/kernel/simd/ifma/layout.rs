//! How a run of 16 values lies in two vectors during the last three layers of a transform.

use bytemuck::cast;

use super::lanes::Vector;
use crate::kernel::simd::Ifma;

/// For each lane of the two vectors, which value of the run it holds.
type Layout = [usize; 16];

/// For each lane of the two vectors, the lane that it is taken from.
pub(super) type Shuffle = [u64; 16];

/// The shuffles before each of the forward layers, and the one after the last.
pub(super) const FORWARD: [Shuffle; 4] =
    shuffles([NATURAL, layer(2, false), layer(4, false), layer(8, false), STORED]);
/// The same for the inverse layers, which read the forward twiddles from the other end.
pub(super) const INVERSE: [Shuffle; 4] =
    shuffles([STORED, layer(8, true), layer(4, true), layer(2, true), NATURAL]);

const NATURAL: Layout = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15];
/// The order of [`crate::kernel::position`].
const STORED: Layout = [0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15];

#[inline(always)]
pub(super) fn shuffle(ifma: Ifma, [x, y]: [Vector; 2], shuffle: Shuffle) -> [Vector; 2] {
    let [first, second] = cast(shuffle);
    [ifma.pick(x, first, y), ifma.pick(x, second, y)]
}

/// The layout for a layer with this many nodes in a run. A butterfly takes the same lane of both
/// vectors, and the lanes cycle through the nodes, as a repeated load of their twiddles does.
const fn layer(nodes: usize, mirrored: bool) -> Layout {
    let (mut layout, mut slot, half) = ([0; 16], 0, 8 / nodes);
    while slot < 16 {
        let (vector, lane) = (slot / 8, slot % 8);
        let node = if mirrored { nodes - 1 - lane % nodes } else { lane % nodes };
        layout[slot] = (2 * node + vector) * half + lane / nodes;
        slot += 1;
    }
    layout
}

/// The shuffles from each layout to the next.
const fn shuffles(layouts: [Layout; 5]) -> [Shuffle; 4] {
    let (mut shuffles, mut index) = ([[0; 16]; 4], 0);
    while index < 4 * 16 {
        let (step, slot) = (index / 16, index % 16);
        while layouts[step][shuffles[step][slot] as usize] != layouts[step + 1][slot] {
            shuffles[step][slot] += 1;
        }
        index += 1;
    }
    shuffles
}
