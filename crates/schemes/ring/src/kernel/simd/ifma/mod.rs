//! The NTT and its inverse on integers, for processors with IFMA. A butterfly is about five
//! instructions here, reductions included, and over eight on doubles.
//!
//! A pass does up to three layers (radix 8), which is as many as 52 bits allow between reductions.
//! The passes go depth first, so that the later ones run in cache. Bounds are those of [`lanes`].

mod forward;
mod inverse;
mod lanes;
mod layout;
#[cfg(test)]
mod tests;
mod twiddles;

use bytemuck::cast;

use self::lanes::{Factor, Prime, Vector, units};
use self::twiddles::{Family, Leaves, RUNS, Top};
use super::{Avx512, Ifma, Operands, Simd, Transform, words, words_mut};
use crate::Modulus;
use crate::kernel::twiddles::Twiddles;

/// A vector in memory.
type Words = <Avx512 as Simd>::Words;
/// The vectors at one offset in each of the `R` parts of a node.
type Column<const R: usize> = [Vector; R];

/// How many vectors a node spans when nine layers remain.
const BLOCK: usize = 64;
/// The first pass splits a limb in eight, and each part must have a whole block.
pub(in crate::kernel) const MIN_DEGREE: usize = 8 * BLOCK * Avx512::LANES;

/// The inverse transform uses the forward twiddles of mirrored nodes, which halves the tables.
pub(in crate::kernel) struct Tables {
    modulus: Modulus,
    prime: Box<Prime>,
    forward: Box<forward::Constants>,
    inverse: Box<inverse::Constants>,
    /// The family of each node that spans at least eight vectors, from node 1 on.
    families: Vec<Family>,
    leaves: Vec<Leaves>,
}

impl Tables {
    pub(in crate::kernel) fn new(ifma: Ifma, modulus: Modulus, twiddles: &Twiddles) -> Self {
        let factors: Vec<_> = twiddles.forward.iter().map(|&w| Factor::new(modulus, w)).collect();
        let count = factors.len() / (16 * RUNS);
        Self {
            modulus,
            prime: Box::new(Prime::new(ifma, modulus)),
            forward: Box::new(forward::Constants::new(modulus, twiddles)),
            inverse: Box::new(inverse::Constants::new(modulus, twiddles)),
            families: (1..factors.len() / 32).map(|node| Family::new(&factors, node)).collect(),
            leaves: (count..2 * count).map(|node| Leaves::new(&factors, node)).collect(),
        }
    }

    #[inline(always)]
    pub(in crate::kernel) fn ifma(&self) -> Ifma {
        self.prime.ifma
    }

    #[inline(always)]
    fn family(&self, node: usize) -> &Family {
        &self.families[node - 1]
    }

    /// The twiddles of the last six layers, for the block that `node` spans.
    #[inline(always)]
    fn block_twiddles(&self, node: usize) -> (&[Family; 8], &[Leaves; BLOCK / (2 * RUNS)]) {
        let families = self.families[7..].as_chunks().0;
        let leaves = self.leaves.as_chunks().0;
        (&families[node - 1], &leaves[node - leaves.len()])
    }
}

impl Transform<Avx512> for Tables {
    #[inline(always)]
    fn simd(&self) -> Avx512 {
        self.ifma().avx512
    }

    #[inline(always)]
    fn modulus(&self) -> Modulus {
        self.modulus
    }

    #[inline(always)]
    fn forward(&self, limb: &mut [u64], source: Option<&[u64]>) {
        let limb = words_mut::<Avx512>(limb);
        match source.map(words::<Avx512>) {
            Some(source) => self.first_pass::<false>(limb, inlined!(|at, _| cast(source[at]))),
            None => self.first_pass::<false>(limb, inlined!(|_, x| x)),
        }
        self.descend_parts::<true>(limb, 1, 8, Operands::NONE, &mut |_| {});
    }

    #[inline(always)]
    fn forward_with(
        &self,
        limb: &mut [u64],
        read: impl Fn(usize, Words) -> <Avx512 as Simd>::Vector,
        operands: Operands,
        mut finish: impl FnMut(&mut [Words]),
    ) {
        let (simd, limb) = (self.simd(), words_mut::<Avx512>(limb));
        // Adding 2^52 to a double puts it in the low 52 bits.
        let offset = simd.splat(((1 << 52) + units(self.modulus, 4)) as f64);
        self.first_pass::<true>(limb, inlined!(|at, x| cast(simd.add(read(at, cast(x)), offset))));
        let mut finish = |span: &mut [Words]| simd.vectorize(inlined!(|| finish(span)));
        self.descend_parts::<false>(limb, 1, 8, operands, &mut finish);
    }

    #[inline(always)]
    fn inverse(&self, limb: &mut [u64]) {
        let limb = words_mut::<Avx512>(limb);
        self.ascend_parts(limb, 1, 8);
        self.last_pass(limb);
    }
}

/// Applies `step` to the columns of `span`, two at a time, with the offset of the first. One column
/// alone has too few independent butterflies to hide their latency.
#[inline(always)]
fn pass<const R: usize>(span: &mut [Words], step: impl Fn(usize, &mut [Column<R>; 2])) {
    let pairs = span.as_chunks_mut::<2>().0;
    let length = pairs.len() / R;
    for at in 0..length {
        let mut columns = [[cast([0u64; 8]); R]; 2];
        for i in 0..R {
            [columns[0][i], columns[1][i]] = cast(pairs[at + i * length]);
        }
        step(2 * at, &mut columns);
        for i in 0..R {
            pairs[at + i * length] = cast([columns[0][i], columns[1][i]]);
        }
    }
}

/// Where a butterfly lies in its layer.
#[derive(Clone, Copy)]
struct Position {
    column: usize,
    /// The index of its node among those of the column.
    node: usize,
    /// Its index among the butterflies of that node.
    offset: usize,
}

/// Applies `butterfly` to the pairs of the layer that lies `level` below the node of each column, if
/// the columns reach that far. It is also told where the pair lies.
#[inline(always)]
fn layer<const R: usize>(
    columns: &mut [Column<R>; 2],
    level: usize,
    butterfly: impl Fn([Vector; 2], Position) -> [Vector; 2],
) {
    let half = R >> (level + 1);
    if half > 0 {
        unrolled::<R>(inlined!(|pair| {
            let (column, pair) = (pair / (R / 2), pair % (R / 2));
            let (x, node, i) = (&mut columns[column], pair / half, pair + pair / half * half);
            [x[i], x[i + half]] =
                butterfly([x[i], x[i + half]], Position { column, node, offset: pair % half });
        }));
    }
}

/// Replaces each vector of both columns, given its column and its index there.
#[inline(always)]
fn update<const R: usize>(
    columns: &mut [Column<R>; 2],
    new: impl Fn(Vector, usize, usize) -> Vector,
) {
    unrolled::<R>(inlined!(|i| {
        (columns[0][i], columns[1][i]) = (new(columns[0][i], 0, i), new(columns[1][i], 1, i));
    }));
}

/// Calls `body` for each index under `N`. Vectors stay in registers only if such loops are unrolled,
/// which the compiler does not promise.
#[inline(always)]
fn unrolled<const N: usize>(mut body: impl FnMut(usize)) {
    macro_rules! calls {
        ($($index:literal)*) => { $(if $index < N { body($index) })* };
    }
    const { assert!(N <= 8) };
    calls!(0 1 2 3 4 5 6 7);
}
