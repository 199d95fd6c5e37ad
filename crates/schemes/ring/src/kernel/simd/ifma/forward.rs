//! The passes of the forward transform.
//!
//! Between passes, values are encoded and lie in 0..8P. A pass first reduces them, and leaves near 4
//! those that its first layer does not multiply. Each layer then adds or subtracts a product, which
//! is near 0. The first butterfly of a node gives values that the pass does not multiply again, so
//! its product is left encoded.

use bytemuck::cast;

use super::lanes::{Prime, Vector, encoded_units, units};
use super::{
    BLOCK, Column, Family, Operands, Position, RUNS, Simd, Tables, Top, Words, layer, layout, pass,
    unrolled, update,
};
use crate::Modulus;
use crate::kernel::twiddles::Twiddles;

/// Takes each block when its layers are done.
type Finish<'a> = &'a mut dyn FnMut(&mut [Words]);

pub(super) struct Constants {
    /// 4P, as it is and encoded.
    centre: Vector,
    encoded_centre: Vector,
    top: Top,
}

impl Constants {
    pub(super) fn new(modulus: Modulus, twiddles: &Twiddles) -> Self {
        Self {
            centre: cast([units(modulus, 4); 8]),
            encoded_centre: encoded_units(modulus, [4; 8]),
            top: Top::new(modulus, twiddles, 1),
        }
    }

    /// Reduces the columns, and runs the layers that split their nodes into `R` parts.
    #[inline(always)]
    fn split<const R: usize>(
        &self,
        prime: Prime,
        columns: &mut [Column<R>; 2],
        families: [&Family; 2],
    ) {
        let reduce = inlined!(|x, _, i| match i {
            0 => self.refresh(prime, x),
            _ if i < R / 2 => prime.reduce(self.centre, x),
            _ => prime.reduce(prime.zero(), x),
        });
        update(columns, reduce);
        layers(prime, columns, inlined!(|at| families[at.column]));
    }

    /// Reduces a value, and leaves it encoded and near 4.
    #[inline(always)]
    fn refresh(&self, prime: Prime, x: Vector) -> Vector {
        prime.encode(prime.zero(), prime.reduce(self.centre, x))
    }
}

impl Tables {
    /// Runs the top three layers on what `read` gives for each vector's index and contents. That is
    /// near 4 if `NEAR` is set, and otherwise a residue.
    #[inline(always)]
    pub(super) fn first_pass<const NEAR: bool>(
        &self,
        limb: &mut [Words],
        read: impl Fn(usize, Vector) -> Vector,
    ) {
        let (prime, ifma, length) = (*self.prime, self.ifma(), limb.len() / 8);
        let Constants { centre, encoded_centre, ref top } = *self.forward;
        let step = inlined!(|at, columns: &mut [Column<8>; 2]| {
            let load = inlined!(|x, column, i| {
                let x = read(at + column + i * length, x);
                match i {
                    0 => prime.add_product(encoded_centre, x, top.scale.splat(ifma)),
                    1..4 if !NEAR => ifma.add(x, centre),
                    _ => x,
                }
            });
            update(columns, load);
            layers(prime, columns, inlined!(|at| top.family(at)));
        });
        pass(limb, step);
    }

    /// Runs the remaining layers on each of the parts that a pass has split `node` into. It leaves
    /// residues if `RESIDUES` is set, and otherwise the bits of doubles.
    #[inline(always)]
    pub(super) fn descend_parts<const RESIDUES: bool>(
        &self,
        span: &mut [Words],
        node: usize,
        parts: usize,
        operands: Operands,
        finish: Finish<'_>,
    ) {
        for (node, part) in (node * parts..).zip(span.chunks_exact_mut(span.len() / parts)) {
            self.descend::<RESIDUES>(part, node, operands, finish);
        }
    }

    fn descend<const RESIDUES: bool>(
        &self,
        span: &mut [Words],
        node: usize,
        operands: Operands,
        finish: Finish<'_>,
    ) {
        self.ifma().with_features(inlined!(move || {
            let blocks = span.len() / BLOCK;
            match blocks {
                1 => {}
                2 => self.split::<2>(&mut span[..2 * BLOCK], node),
                4 => self.split::<4>(&mut span[..4 * BLOCK], node),
                8 => self.split::<8>(&mut span[..8 * BLOCK], node),
                _ => {
                    self.split::<2>(span, node);
                    return self.descend_parts::<RESIDUES>(span, node, 2, operands, finish);
                }
            }
            for (node, block) in (node * blocks..).zip(span.as_chunks_mut::<BLOCK>().0) {
                self.split::<8>(block, node);
                self.forward_leaves::<RESIDUES>(block, node, operands);
                finish(block);
            }
        }));
    }

    /// Splits a node into `R` parts.
    #[inline(always)]
    fn split<const R: usize>(&self, span: &mut [Words], node: usize) {
        let (prime, constants, family) = (*self.prime, &*self.forward, self.family(node));
        pass::<R>(span, inlined!(|_, columns| constants.split(prime, columns, [family; 2])));
    }

    /// Runs the last six layers on a block. In the last three, all products are left encoded.
    #[inline(always)]
    fn forward_leaves<const RESIDUES: bool>(
        &self,
        block: &mut [Words; BLOCK],
        node: usize,
        operands: Operands,
    ) {
        let (prime, ifma, constants) = (*self.prime, self.ifma(), &*self.forward);
        let (families, leaves) = self.block_twiddles(node);
        ifma.avx512.prefetch(std::ptr::from_ref(families).wrapping_add(1));
        let twiddles = families.as_chunks().0.iter().zip(leaves);
        for (words, ([a, b], leaves)) in block.as_chunks_mut::<16>().0.iter_mut().zip(twiddles) {
            let mut columns: [Column<8>; 2] = cast(*words);
            constants.split(prime, &mut columns, [a, b]);
            let mut runs: [[Vector; 2]; RUNS] = cast(columns);
            let start = words.as_ptr();
            let mut layer = inlined!(|level: usize| {
                unrolled::<RUNS>(inlined!(|index| {
                    if !RESIDUES && level < 2 {
                        operands.prefetch(ifma.avx512, start.wrapping_add(level * RUNS + index));
                    }
                    let [x, y] = layout::forward(ifma, runs[index], level);
                    let (x, y) = match level {
                        0 => (constants.refresh(prime, x), prime.reduce(prime.zero(), y)),
                        _ => (x, prime.decode(y)),
                    };
                    let twiddles = leaves.get(ifma, level, index);
                    runs[index] = butterfly(prime, x, prime.add_product(x, y, twiddles));
                }));
            });
            layer(0);
            layer(1);
            layer(2);
            let finish = inlined!(|x| {
                let residues = prime.reduce(prime.zero(), x);
                if RESIDUES { residues } else { cast(ifma.avx512.doubles(cast(residues))) }
            });
            unrolled::<RUNS>(inlined!(|index| {
                let [x, y] = layout::forward(ifma, runs[index], 3);
                runs[index] = [finish(x), finish(y)];
            }));
            *words = cast(runs);
        }
    }
}

/// Runs the layers on columns whose first values are encoded, and leaves all values so.
#[inline(always)]
fn layers<'a, const R: usize>(
    prime: Prime,
    columns: &mut [Column<R>; 2],
    family: impl Fn(Position) -> &'a Family,
) {
    let mut run = inlined!(|level| {
        let step = inlined!(|[x, y]: [Vector; 2], at: Position| {
            let twiddle = family(at).get(level, at.node);
            if at.offset == 0 {
                return butterfly(prime, x, prime.add_product(x, y, twiddle.splat(prime.ifma)));
            }
            let [difference, sum] = butterfly(prime, x, prime.subtract_product(x, y, twiddle));
            [sum, difference]
        });
        layer(columns, level, step);
    });
    run(0);
    run(1);
    run(2);
}

/// Completes Cooley and Tukey's butterfly: given x and x + t, it returns x + t and x - t.
#[inline(always)]
fn butterfly(prime: Prime, x: Vector, sum: Vector) -> [Vector; 2] {
    [sum, prime.ifma.sub(prime.ifma.add(x, x), sum)]
}
