//! The passes of the inverse transform.
//!
//! A pass takes residues, leaves its products encoded, and ends by reducing every value. Only the
//! first butterfly of a node works on values that have had no product yet, and are not encoded.
//!
//! A butterfly multiplies a difference, which must not be negative. Rather than add a multiple of P
//! each time, every reduction and every product starts from one that suits its place among its
//! siblings: [`FLOORS`] and [`CENTRES`]. Then all differences, and the last sums, lie in 0..8P.

use std::array::from_fn;

use bytemuck::cast;

use super::lanes::{Factors, Prime, Vector, encoded_units, units};
use super::layout::{self, MIRRORED};
use super::{
    BLOCK, Column, Family, Position, RUNS, Simd, Tables, Top, Words, layer, pass, unrolled, update,
};
use crate::Modulus;
use crate::kernel::twiddles::{Twiddles, mirror};

/// What is added to the residues of eight siblings, in units of P. Fewer take the last of these.
pub(super) const FLOORS: [i64; 8] = [-2, -1, 0, 1, -1, 0, 1, 2];
/// What the products of four siblings lie near. Fewer take the last of these.
pub(super) const CENTRES: [i64; 4] = [-1, 1, 1, 3];

pub(super) struct Constants {
    floors: [Vector; 8],
    centres: [Vector; 4],
    /// The centres for the lanes of a run in each of the lowest three layers, from the top down.
    lanes: [Vector; 3],
    /// What takes the sums of the lowest layer, which are near 1, to those centres.
    shift: Vector,
    unit: Vector,
    top: Top,
}

impl Constants {
    pub(super) fn new(modulus: Modulus, twiddles: &Twiddles) -> Self {
        let lanes = |level: usize, shift: i64| {
            let siblings = &CENTRES[4 - (1 << level)..];
            let centre = |lane| siblings[layout::node(&MIRRORED, level, lane) % siblings.len()];
            encoded_units(modulus, from_fn(|lane| centre(lane) + shift))
        };
        Self {
            floors: FLOORS.map(|k| cast([units(modulus, k); 8])),
            centres: CENTRES.map(|k| encoded_units(modulus, [k; 8])),
            lanes: from_fn(|level| lanes(level, 0)),
            shift: lanes(2, -1),
            unit: cast([units(modulus, 1); 8]),
            top: Top::new(modulus, twiddles, twiddles.normalizer),
        }
    }

    #[inline(always)]
    fn floor(&self, index: usize, siblings: usize) -> Vector {
        self.floors[8 - siblings + index]
    }

    /// Runs the layers that join `R` parts, and leaves residues above each column's floor. `mirror`
    /// gives the family with a butterfly's twiddle, and `encode` takes the sum of all the parts.
    #[inline(always)]
    fn join<'a, const R: usize>(
        &self,
        prime: Prime,
        columns: &mut [Column<R>; 2],
        mirror: impl Fn(Position) -> &'a Family,
        encode: impl Fn(Vector) -> Vector,
        floors: [Vector; 2],
    ) {
        let mut run = inlined!(|level: usize| {
            let step = inlined!(|pair, at: Position| {
                let twiddle = mirror(at).get(level, (1 << level) - 1 - at.node).splat(prime.ifma);
                let centre = self.centres[4 - (1 << level) + at.node];
                butterfly(prime, pair, at.offset > 0, twiddle, centre)
            });
            layer(columns, level, step);
        });
        run(2);
        run(1);
        run(0);
        update(
            columns,
            inlined!(
                |x, column, i| prime.reduce(floors[column], if i == 0 { encode(x) } else { x })
            ),
        );
    }

    /// Joins the parts of nodes below the top one.
    #[inline(always)]
    fn join_lower<const R: usize>(
        &self,
        prime: Prime,
        columns: &mut [Column<R>; 2],
        mirrors: [&Family; 2],
        floors: [Vector; 2],
    ) {
        let encode = inlined!(|sum| prime.encode(prime.zero(), sum));
        self.join(prime, columns, inlined!(|at| mirrors[at.column]), encode, floors);
    }
}

impl Tables {
    /// Runs the layers from the leaves, which hold residues, up to each part of `node`. It takes the
    /// last part first, and so reads the twiddles in their order.
    #[inline(always)]
    pub(super) fn ascend_parts(&self, span: &mut [Words], node: usize, parts: usize) {
        for (index, part) in span.chunks_exact_mut(span.len() / parts).enumerate().rev() {
            self.ascend(part, node * parts + index, self.inverse.floor(index, parts));
        }
    }

    /// Runs the top three layers, divides by N, and leaves residues.
    #[inline(always)]
    pub(super) fn last_pass(&self, limb: &mut [Words]) {
        let (prime, constants, top) = (*self.prime, &*self.inverse, &self.inverse.top);
        let encode = inlined!(|sum| prime.add_product(
            constants.centres[3],
            sum,
            top.scale.splat(prime.ifma)
        ));
        let step = inlined!(|_, columns: &mut [Column<8>; 2]| {
            constants.join(
                prime,
                columns,
                inlined!(|at| top.family(at)),
                encode,
                [prime.zero(); 2],
            );
        });
        pass(limb, step);
    }

    fn ascend(&self, span: &mut [Words], node: usize, own_floor: Vector) {
        self.ifma().with_features(inlined!(move || {
            let blocks = span.len() / BLOCK;
            if blocks > 8 {
                self.ascend_parts(span, node, 2);
                return self.join::<2>(span, node, own_floor);
            }
            for (index, block) in span.as_chunks_mut::<BLOCK>().0.iter_mut().enumerate().rev() {
                let floor = if blocks == 1 { own_floor } else { self.inverse.floor(index, blocks) };
                self.inverse_leaves(block, node * blocks + index);
                self.join::<8>(block, node * blocks + index, floor);
            }
            match blocks {
                2 => self.join::<2>(&mut span[..2 * BLOCK], node, own_floor),
                4 => self.join::<4>(&mut span[..4 * BLOCK], node, own_floor),
                8 => self.join::<8>(&mut span[..8 * BLOCK], node, own_floor),
                _ => {}
            }
        }));
    }

    /// Joins the `R` parts of a node.
    #[inline(always)]
    fn join<const R: usize>(&self, span: &mut [Words], node: usize, floor: Vector) {
        let (prime, constants, family) = (*self.prime, &*self.inverse, self.family(mirror(node)));
        let step = inlined!(|_, columns: &mut [Column<R>; 2]| constants.join_lower(
            prime,
            columns,
            [family; 2],
            [floor; 2]
        ));
        pass(span, step);
    }

    /// Runs the first six layers on a block of residues. In the first three, sums are encoded too.
    #[inline(always)]
    fn inverse_leaves(&self, block: &mut [Words; BLOCK], node: usize) {
        let (prime, ifma, constants) = (*self.prime, self.ifma(), &*self.inverse);
        let (families, leaves) = self.block_twiddles(mirror(node));
        ifma.avx512.prefetch(std::ptr::from_ref(families).wrapping_add(1));
        let pairs =
            block.as_chunks_mut::<{ 2 * RUNS }>().0.iter_mut().zip(constants.floors.as_chunks().0);
        let twiddles = families.as_chunks().0.iter().zip(leaves);
        for ((words, &floors), ([b, a], leaves)) in pairs.rev().zip(twiddles) {
            let before = words.as_ptr().wrapping_sub(BLOCK).cast::<[Words; 2]>();
            let mut runs: [[Vector; 2]; RUNS] = cast(*words);
            let mut layer = inlined!(|level: usize| {
                unrolled::<RUNS>(inlined!(|index| {
                    let [x, y] = layout::inverse(ifma, runs[index], level);
                    let (twiddles, centres) =
                        (leaves.get(ifma, level, RUNS - 1 - index), constants.lanes[level]);
                    runs[index] = if level == 2 {
                        ifma.avx512.prefetch(before.wrapping_add(index));
                        let difference = ifma.sub(ifma.add(y, constants.unit), x);
                        let sum = prime.encode(constants.shift, ifma.add(x, y));
                        [sum, prime.add_product(centres, difference, twiddles)]
                    } else {
                        butterfly(prime, [x, y], true, twiddles, centres)
                    };
                }));
            });
            layer(2);
            layer(1);
            layer(0);
            unrolled::<RUNS>(inlined!(|index| runs[index] = layout::restore(ifma, runs[index])));
            let mut columns: [Column<8>; 2] = cast(runs);
            update(&mut columns, inlined!(|x, _, i| prime.reduce(constants.floor(i, 8), x)));
            constants.join_lower(prime, &mut columns, [a, b], floors);
            *words = cast(columns);
        }
    }
}

/// Gentleman and Sande's butterfly, given minus its twiddle. The product is encoded and near
/// `centre`, and the sum has the form of the operands.
#[inline(always)]
fn butterfly(
    prime: Prime,
    [x, y]: [Vector; 2],
    encoded: bool,
    twiddle: Factors,
    centre: Vector,
) -> [Vector; 2] {
    let difference = prime.ifma.sub(y, x);
    let difference = if encoded { prime.decode(difference) } else { difference };
    [prime.ifma.add(x, y), prime.add_product(centre, difference, twiddle)]
}
