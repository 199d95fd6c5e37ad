//! The passes of the inverse transform.
//!
//! A butterfly multiplies a difference, which must not be negative. Rather than add a multiple of P
//! each time, a node leaves its values near a centre that depends on its place among its siblings:
//!
//! | Operands | Difference | Sum |
//! |---|---|---|
//! | near -1 and 1 | 0..4P | -2P..2P |
//! | near 1 and 3 | 0..4P | 2P..6P |
//! | those two sums | 0..8P | 0..8P |
//!
//! So four siblings lie near -1, 1, 1 and 3, and two near 1 and 3. A sum of four is reduced at
//! once, and every sum when its pass ends.

use std::array::from_fn;

use bytemuck::cast;

use super::lanes::{Near, Prime, Steps, Vector, divisor, factor};
use super::layout::{self, MIRRORED};
use super::{BLOCK, Column, Family, Position, RUNS, Simd, Tables, Words, layer, pass, unrolled};
use crate::Modulus;
use crate::kernel::twiddles::{Twiddles, mirror};

const CENTRES: [i64; 3] = [-1, 1, 3];

/// The index in [`CENTRES`] for one of this many siblings.
#[inline(always)]
fn place(index: usize, siblings: usize) -> usize {
    index % 2 + if siblings == 2 { 1 } else { index / 2 % 2 }
}

pub(super) struct Constants {
    near: [Near; 3],
    steps: [Steps; 3],
    /// The centres for the lanes of the lowest layer, and of the next.
    lowest: Near,
    next: Near,
    /// The centres for the lanes of the third layer, in an even run and in an odd one.
    third: [Near; 2],
    /// The divisor over N as a factor, and the top twiddles multiplied by it.
    scale: [Vector; 2],
    scaled: Family,
    /// The top twiddles over the divisor.
    unscaled: Family,
}

impl Constants {
    pub(super) fn new(modulus: Modulus, twiddles: &Twiddles) -> Self {
        // `first` is the index of the run's first node among its siblings.
        let lanes = |level, first: usize, siblings| {
            let centre =
                |lane| CENTRES[place(first + layout::node(&MIRRORED, level, lane), siblings)];
            Near::new(modulus, from_fn(centre))
        };
        let scale = modulus.multiply(twiddles.normalizer, divisor(modulus));
        Self {
            near: CENTRES.map(|k| Near::new(modulus, [k; 8])),
            steps: CENTRES.map(|k| Steps::new(modulus, k)),
            lowest: lanes(2, 0, 4),
            next: lanes(1, 0, 2),
            third: [lanes(0, 0, 8), lanes(0, 2, 8)],
            scale: cast(factor(modulus, scale).map(|word| [word; 8])),
            scaled: Family::scaled_top(modulus, twiddles, scale),
            unscaled: Family::scaled_top(modulus, twiddles, modulus.invert(divisor(modulus))),
        }
    }

    /// Runs all but the top one of the layers that join `R` parts. `mirror` gives the family with
    /// a butterfly's twiddle, and `reduce` takes the sums of four.
    #[inline(always)]
    fn lower_layers<'a, const R: usize>(
        &self,
        prime: Prime,
        columns: &mut [Column<R>; 2],
        mirror: impl Fn(Position) -> &'a Family,
        reduce: impl Fn(Vector, Near) -> Vector,
    ) {
        let mut run = inlined!(|level: usize| {
            let step = inlined!(|pair, at: Position| {
                let twiddle = mirror(at).get(prime.ifma, level, (1 << level) - 1 - at.node);
                butterfly(prime, pair, twiddle, self.near[place(at.node, 1 << level)])
            });
            layer(columns, level, step);
        });
        run(2);
        run(1);
        if R == 8 {
            unrolled::<4>(inlined!(|index| {
                let sum = &mut columns[index / 2][index % 2 * R / 2];
                *sum = reduce(*sum, self.near[place(index % 2, 2)]);
            }));
        }
    }

    /// Runs the layers that join `R` parts, and leaves each column near the centre of its place.
    #[inline(always)]
    fn layers<const R: usize>(
        &self,
        prime: Prime,
        columns: &mut [Column<R>; 2],
        mirrors: [&Family; 2],
        places: [usize; 2],
    ) {
        let reduce = inlined!(|sum, near| prime.reduce(sum, near));
        self.lower_layers(prime, columns, inlined!(|at| mirrors[at.column]), reduce);
        let step = inlined!(|pair, Position { column, .. }| {
            let (twiddle, place) = (mirrors[column].get(prime.ifma, 0, 0), places[column]);
            let [sum, product] = butterfly(prime, pair, twiddle, self.near[place]);
            [prime.step(sum, self.steps[place]), product]
        });
        layer(columns, 0, step);
    }
}

impl Tables {
    /// Runs the layers from the leaves, which hold residues, up to each part of `node`. It takes the
    /// last part first, and so reads the twiddles in their order.
    #[inline(always)]
    pub(super) fn ascend_parts(&self, span: &mut [Words], node: usize, parts: usize) {
        for (index, part) in span.chunks_exact_mut(span.len() / parts).enumerate().rev() {
            self.ascend(part, node * parts + index, place(index, parts));
        }
    }

    /// Runs the top three layers, divides by N, and leaves residues.
    #[inline(always)]
    pub(super) fn last_pass(&self, limb: &mut [Words]) {
        let (prime, ifma, family) = (*self.prime, self.ifma(), self.family(1));
        let constants = &*self.inverse;
        // The scale joins each value in its first product, and only a node's first pair has had none.
        let mirror =
            inlined!(|at: Position| if at.offset == 0 { &constants.scaled } else { &family });
        let reduce =
            inlined!(|sum, near: Near| prime.add_product(near.centre, sum, constants.scale));
        let top = inlined!(|[x, y]: [Vector; 2], _| {
            let twiddle = constants.unscaled.get(ifma, 0, 0);
            [prime.divide(ifma.add(x, y)), prime.multiply(ifma.sub(y, x), twiddle)]
        });
        let step = inlined!(|_, columns: &mut [Column<8>; 2]| {
            constants.lower_layers(prime, columns, mirror, reduce);
            layer(columns, 0, top);
        });
        pass(limb, step);
    }

    fn ascend(&self, span: &mut [Words], node: usize, own_place: usize) {
        self.ifma().vectorize(inlined!(move || {
            let blocks = span.len() / BLOCK;
            if blocks > 8 {
                self.ascend_parts(span, node, 2);
                return self.join::<2>(span, node, own_place);
            }
            for (index, block) in span.as_chunks_mut::<BLOCK>().0.iter_mut().enumerate().rev() {
                let place = if blocks == 1 { own_place } else { place(index, blocks) };
                self.inverse_leaves(block, node * blocks + index);
                self.join::<8>(block, node * blocks + index, place);
            }
            match blocks {
                2 => self.join::<2>(&mut span[..2 * BLOCK], node, own_place),
                4 => self.join::<4>(&mut span[..4 * BLOCK], node, own_place),
                8 => self.join::<8>(&mut span[..8 * BLOCK], node, own_place),
                _ => {}
            }
        }));
    }

    /// Joins the `R` parts of a node.
    #[inline(always)]
    fn join<const R: usize>(&self, span: &mut [Words], node: usize, place: usize) {
        let (prime, constants, family) = (*self.prime, &*self.inverse, self.family(mirror(node)));
        pass::<R>(
            span,
            inlined!(|_, columns| constants.layers(prime, columns, [&family; 2], [place; 2])),
        );
    }

    /// Runs the first six layers on a block of residues.
    #[inline(always)]
    fn inverse_leaves(&self, block: &mut [Words; BLOCK], node: usize) {
        let (prime, ifma, constants) = (*self.prime, self.ifma(), &*self.inverse);
        let (families, leaves) = self.block_twiddles(mirror(node));
        ifma.avx512.prefetch(std::ptr::from_ref(families).wrapping_add(1));
        // Residues are near 1/2, and the sum of two is near 1.
        let one = constants.near[1].centre;
        let shift = ifma.sub(constants.lowest.centre, one);
        let pairs = block.as_chunks_mut::<{ 2 * RUNS }>().0.iter_mut().enumerate().rev();
        for ((index, words), ([b, a], leaves)) in
            pairs.zip(families.as_chunks().0.iter().zip(leaves))
        {
            let before = words.as_ptr().wrapping_sub(BLOCK).cast::<[Words; 2]>();
            let mut runs: [[Vector; 2]; RUNS] = cast(*words);
            let twiddle = inlined!(|level, index| leaves.get(prime, level, RUNS - 1 - index));
            unrolled::<RUNS>(inlined!(|index| {
                let run = &mut runs[index];
                let [x, y] = layout::inverse(ifma, *run, 2);
                let difference = ifma.sub(ifma.add(y, one), x);
                let product =
                    prime.add_product(constants.lowest.centre, difference, twiddle(2, index));
                *run = [ifma.add(ifma.add(x, y), shift), product];
            }));
            unrolled::<RUNS>(inlined!(|index| {
                let run = &mut runs[index];
                ifma.avx512.prefetch(before.wrapping_add(index));
                let pair = layout::inverse(ifma, *run, 1);
                *run = butterfly(prime, pair, twiddle(1, index), constants.next);
            }));
            unrolled::<RUNS>(inlined!(|index| {
                let run = &mut runs[index];
                let (pair, near) = (layout::inverse(ifma, *run, 0), constants.third[index % 2]);
                let [sum, product] = butterfly(prime, pair, twiddle(0, index), near);
                *run = layout::restore(ifma, [prime.reduce(sum, near), product]);
            }));
            let mut columns: [Column<8>; 2] = cast(runs);
            constants.layers(
                prime,
                &mut columns,
                [a, b],
                [place(2 * index, 8), place(2 * index + 1, 8)],
            );
            *words = cast(columns);
        }
    }
}

/// Gentleman and Sande's butterfly, given minus its twiddle and where to leave the product.
#[inline(always)]
fn butterfly(prime: Prime, [x, y]: [Vector; 2], twiddle: [Vector; 2], near: Near) -> [Vector; 2] {
    [prime.ifma.add(x, y), prime.add_product(near.centre, prime.ifma.sub(y, x), twiddle)]
}
