//! The passes of the forward transform.
//!
//! Values lie in 0..8P between passes. A pass first brings those that its first layer does not
//! multiply near 4. Each of its layers then adds or subtracts a product, which is under P.
//!
//! The cheapest way to end with residues is [`Prime::divide`]. So the first pass multiplies by its
//! divisor, mostly through its twiddles.

use bytemuck::cast;

use super::lanes::{Prime, Steps, Vector, divisor, factor, unit};
use super::layout;
use super::{
    BLOCK, Column, Family, Operands, Position, RUNS, Simd, Tables, Words, layer, pass, unrolled,
};
use crate::Modulus;
use crate::kernel::twiddles::Twiddles;

/// Takes each block when its layers are done.
type Finish<'a> = &'a mut dyn FnMut(&mut [Words]);

pub(super) struct Constants {
    /// 4P, and the steps that lead near it.
    centre: Vector,
    steps: Steps,
    /// The divisor as a factor, and the top twiddles multiplied by it.
    scale: [Vector; 2],
    scaled: Family,
}

impl Constants {
    pub(super) fn new(modulus: Modulus, twiddles: &Twiddles) -> Self {
        Self {
            centre: cast([4 * unit(modulus); 8]),
            steps: Steps::new(modulus, 4),
            scale: cast(factor(modulus, divisor(modulus)).map(|word| [word; 8])),
            scaled: Family::scaled_top(modulus, twiddles, divisor(modulus)),
        }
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
        let (prime, ifma, constants) = (*self.prime, self.ifma(), &*self.forward);
        let (family, centre, length) = (self.family(1), constants.centre, limb.len() / 8);
        // A node's first vector is scaled already, and its twiddle scales the one that joins it.
        let twiddle = inlined!(|level, at: Position| match at.offset {
            0 => constants.scaled.get(ifma, level, at.node),
            _ => family.get(ifma, level, at.node),
        });
        let step = inlined!(|at, columns: &mut [Column<8>; 2]| {
            unrolled::<2>(inlined!(|column| {
                unrolled::<8>(inlined!(|i| {
                    let x = read(at + column + i * length, columns[column][i]);
                    columns[column][i] = match i {
                        0 => prime.add_product(centre, x, constants.scale),
                        1..4 if !NEAR => ifma.add(x, centre),
                        _ => x,
                    };
                }));
            }));
            layers(prime, columns, twiddle);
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
        self.ifma().vectorize(inlined!(move || {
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
        let (prime, steps, family) = (*self.prime, self.forward.steps, self.family(node));
        pass::<R>(span, inlined!(|_, columns| reduced_layers(prime, steps, columns, [&family; 2])));
    }

    /// Runs the last six layers on a block.
    #[inline(always)]
    fn forward_leaves<const RESIDUES: bool>(
        &self,
        block: &mut [Words; BLOCK],
        node: usize,
        operands: Operands,
    ) {
        let (prime, ifma, steps) = (*self.prime, self.ifma(), self.forward.steps);
        let (families, leaves) = self.block_twiddles(node);
        ifma.avx512.prefetch(std::ptr::from_ref(families).wrapping_add(1));
        let twiddles = families.as_chunks().0.iter().zip(leaves);
        for (words, ([a, b], leaves)) in block.as_chunks_mut::<16>().0.iter_mut().zip(twiddles) {
            let mut columns: [Column<8>; 2] = cast(*words);
            reduced_layers(prime, steps, &mut columns, [a, b]);
            let mut runs: [[Vector; 2]; RUNS] = cast(columns);
            let start = words.as_ptr();
            let mut layer = inlined!(|level: usize| {
                unrolled::<RUNS>(inlined!(|index| {
                    if !RESIDUES && level < 2 {
                        operands.prefetch(ifma.avx512, start.wrapping_add(level * RUNS + index));
                    }
                    let [x, y] = layout::forward(ifma, runs[index], level);
                    let x = if level == 0 { prime.step(x, steps) } else { x };
                    runs[index] = butterfly(prime, [x, y], leaves.get(prime, level, index));
                }));
            });
            layer(0);
            layer(1);
            layer(2);
            let finish = inlined!(|x| match RESIDUES {
                true => prime.divide(x),
                false => cast(ifma.avx512.doubles(cast(prime.divide(x)))),
            });
            unrolled::<RUNS>(inlined!(|index| {
                let [x, y] = layout::forward(ifma, runs[index], 3);
                runs[index] = [finish(x), finish(y)];
            }));
            *words = cast(runs);
        }
    }
}

#[inline(always)]
fn reduced_layers<const R: usize>(
    prime: Prime,
    steps: Steps,
    columns: &mut [Column<R>; 2],
    families: [&Family; 2],
) {
    for i in 0..R {
        columns[i % 2][i / 2] = prime.step(columns[i % 2][i / 2], steps);
    }
    layers(
        prime,
        columns,
        inlined!(|level, at: Position| families[at.column].get(prime.ifma, level, at.node)),
    );
}

#[inline(always)]
fn layers<const R: usize>(
    prime: Prime,
    columns: &mut [Column<R>; 2],
    twiddle: impl Fn(usize, Position) -> [Vector; 2],
) {
    let mut run = inlined!(|level| {
        layer(columns, level, inlined!(|pair, at| butterfly(prime, pair, twiddle(level, at))));
    });
    run(0);
    run(1);
    run(2);
}

/// Cooley and Tukey's butterfly.
#[inline(always)]
fn butterfly(prime: Prime, [x, y]: [Vector; 2], twiddle: [Vector; 2]) -> [Vector; 2] {
    let (twice, sum) = (prime.ifma.add(x, x), prime.add_product(x, y, twiddle));
    [sum, prime.ifma.sub(twice, sum)]
}
