//! The transforms, two layers to a pass, and depth first so that later passes run in cache.
//!
//! Between passes a limb holds the bits of doubles. A twiddle is centred, so by
//! [`Prime::multiply`] a factor of bound b <= 8 gives a product of bound 1/2 + b/16.
//!
//! **Forward.** A layer takes the bound b to 17b/16 + 1/2. From 1, that is under 7 after eight
//! layers. A pass that first reduces the one quarter that it never multiplies
//! ends under 5/2, provided that it starts under 7. The pass on spans of 256 does so: at most eight
//! layers precede it, and six follow, which end under 8.
//!
//! **Inverse.** If a pass starts under 4/3, it multiplies nothing above 16/3. It reduces its sum of
//! four. Its sum of two products is under 2 (1/2 + 1/6) = 4/3, and its other outputs are products.

use std::arch::x86_64::*;

use bytemuck::cast;

use super::lanes::{Prime, Vector, Words, doubles};
use crate::Modulus;
use crate::kernel::Twiddles;

/// The four quarters of a node's span, at one offset.
type Quad = [Vector; 4];
/// The twiddles of a node and of its two children.
type Family = [Vector; 3];

/// The span, in vectors, that the passes inside [`Direction::leaves`] start from.
const LEAF: usize = 4;
/// The span, in vectors, at which the forward transform reduces.
pub(super) const REDUCING_SPAN: usize = 64;
/// Spans of up to this many vectors fit in the first-level cache, and go breadth first.
const CACHED_SPAN: usize = 256;

pub(in crate::kernel) struct Tables {
    pub(super) modulus: Modulus,
    forward: Direction,
    inverse: Direction,
    /// 1/N, and the inverse twiddle of node 1 over N.
    normalizers: [f64; 2],
}

struct Direction {
    /// The twiddles of the nodes that span at least two vectors.
    nodes: Vec<f64>,
    /// For each run of four vectors, the families of the four nodes that span one vector each.
    leaves: Vec<Family>,
}

impl Tables {
    pub(in crate::kernel) fn new(modulus: Modulus, twiddles: &Twiddles) -> Self {
        let last = modulus.multiply(twiddles.normalizer, twiddles.inverse[1]);
        Self {
            modulus,
            forward: Direction::new(modulus, &twiddles.forward),
            inverse: Direction::new(modulus, &twiddles.inverse),
            normalizers: [twiddles.normalizer, last].map(|w| modulus.centre(w) as f64),
        }
    }

    #[target_feature(enable = "avx2,fma")]
    pub(in crate::kernel) fn forward(&self, limb: &mut [u64], source: Option<&[u64]>) {
        let prime = Prime::new(self.modulus);
        let finish = move |span: &mut [Words]| {
            span.iter_mut().for_each(|x| *x = prime.residues(prime.reduce(cast(*x))));
        };
        match source.map(|source| source.as_chunks().0) {
            Some(source) => self.forward_with(limb, move |at, _| doubles(source[at]), finish),
            None => self.forward_with(limb, |_, x| doubles(x), finish),
        }
    }

    /// Transforms what `read` gives for each vector's index and contents, which must be under 1.
    /// `finish` gets the result a span at a time, in order, as doubles under 8.
    #[inline]
    #[target_feature(enable = "avx2,fma")]
    pub(super) fn forward_with(
        &self,
        limb: &mut [u64],
        read: impl Fn(usize, Words) -> Vector,
        mut finish: impl FnMut(&mut [Words]),
    ) {
        let (prime, table) = (Prime::new(self.modulus), &self.forward);
        let limb = limb.as_chunks_mut().0;
        let parts = top_parts(limb.len());
        let step = limb.len() / parts;
        if parts == 2 {
            let twiddle = _mm256_set1_pd(table.nodes[1]);
            let (low, high) = limb.split_at_mut(step);
            for (at, (x, y)) in low.iter_mut().zip(high).enumerate() {
                let (sum, difference) = spread(prime, read(at, *x), read(at + step, *y), twiddle);
                (*x, *y) = (cast(sum), cast(difference));
            }
        } else {
            let (family, mut at) = (table.family(1), 0);
            pass(limb, |mut quads| {
                for quad in &mut quads {
                    for (quarter, x) in quad.iter_mut().enumerate() {
                        *x = read(at + quarter * step, cast(*x));
                    }
                    at += 1;
                }
                spread_twice(prime, quads, [family; 2])
            });
        }
        for (node, span) in (parts..).zip(limb.chunks_exact_mut(step)) {
            table.descend(prime, span, node, &mut finish);
        }
    }

    #[target_feature(enable = "avx2,fma")]
    pub(in crate::kernel) fn inverse(&self, limb: &mut [u64]) {
        let (prime, table) = (Prime::new(self.modulus), &self.inverse);
        let limb = limb.as_chunks_mut().0;
        let parts = top_parts(limb.len());
        for (node, span) in (parts..).zip(limb.chunks_exact_mut(limb.len() / parts)) {
            table.ascend(prime, span, node);
        }
        // The last layer multiplies both outputs, of bound at most 16/3, which leaves them under p.
        let [plain, twisted] = self.normalizers;
        let finish = |x, y| {
            let sum = prime.multiply(_mm256_add_pd(x, y), _mm256_set1_pd(plain));
            let difference = prime.multiply(_mm256_sub_pd(x, y), _mm256_set1_pd(twisted));
            (prime.residues(sum), prime.residues(difference))
        };
        if parts == 2 {
            let (low, high) = limb.split_at_mut(limb.len() / 2);
            for (x, y) in low.iter_mut().zip(high) {
                (*x, *y) = finish(cast(*x), cast(*y));
            }
        } else {
            let [_, left, right] = table.family(1);
            pass(limb, |mut quads| {
                for quad in &mut quads {
                    let (a, b) = gather(prime, quad[0], quad[1], left);
                    let (c, d) = gather(prime, quad[2], quad[3], right);
                    let ((a, c), (b, d)) = (finish(a, c), finish(b, d));
                    *quad = cast([a, b, c, d]);
                }
                quads
            });
        }
    }
}

/// How many parts the top pass splits a limb into, so that each is a power of four.
fn top_parts(vectors: usize) -> usize {
    if vectors.ilog2().is_multiple_of(2) { 4 } else { 2 }
}

impl Direction {
    fn new(modulus: Modulus, twiddles: &[u64]) -> Self {
        let twiddle = |node: usize| modulus.centre(twiddles[node]) as f64;
        let quarter = twiddles.len() / 4;
        let leaves = (quarter..2 * quarter).step_by(4).map(|first| {
            let nodes = [first, first + 1, first + 2, first + 3];
            cast([nodes, nodes.map(|k| 2 * k), nodes.map(|k| 2 * k + 1)].map(|n| n.map(twiddle)))
        });
        Self { nodes: (0..quarter).map(twiddle).collect(), leaves: leaves.collect() }
    }

    #[inline]
    #[target_feature(enable = "avx2,fma")]
    fn family(&self, node: usize) -> Family {
        let (own, children) = (self.nodes[node], &self.nodes[2 * node..2 * node + 2]);
        [_mm256_set1_pd(own), _mm256_set1_pd(children[0]), _mm256_set1_pd(children[1])]
    }

    /// The forward layers from `node` down.
    #[target_feature(enable = "avx2,fma")]
    fn descend(
        &self,
        prime: Prime,
        span: &mut [Words],
        node: usize,
        finish: &mut dyn FnMut(&mut [Words]),
    ) {
        let (mut length, mut first) = (span.len(), node);
        while length > LEAF {
            for (node, part) in (first..).zip(span.chunks_exact_mut(length)) {
                let families = [self.family(node); 2];
                if length == REDUCING_SPAN {
                    pass(part, |mut quads| {
                        quads[0][0] = prime.reduce(quads[0][0]);
                        quads[1][0] = prime.reduce(quads[1][0]);
                        spread_twice(prime, quads, families)
                    });
                } else {
                    pass(part, |quads| spread_twice(prime, quads, families));
                }
            }
            (length, first) = (length / 4, first * 4);
            if length >= CACHED_SPAN {
                for (node, part) in (first..).zip(span.chunks_exact_mut(length)) {
                    self.descend(prime, part, node, finish);
                }
                return;
            }
        }
        self.leaf_pass(span, first, |quads, [a, b]| {
            spread_twice(prime, quads, [self.family(a), self.family(b)])
        });
        self.leaf_pass(span, first, |[x, y], [a, b]| {
            spread_twice(prime, [transpose(x), transpose(y)], [self.leaf(a), self.leaf(b)])
        });
        finish(span);
    }

    /// The inverse layers up to `node`, which start from residues.
    #[target_feature(enable = "avx2,fma")]
    fn ascend(&self, prime: Prime, span: &mut [Words], node: usize) {
        let mut length = span.len();
        if length > CACHED_SPAN {
            for (node, part) in (4 * node..).zip(span.chunks_exact_mut(length / 4)) {
                self.ascend(prime, part, node);
            }
        } else {
            let first = node * (length / LEAF);
            self.leaf_pass(span, first, |quads, [a, b]| {
                let quads = each(quads, |x| doubles(cast(x)));
                let [x, y] = gather_twice(prime, quads, [self.leaf(a), self.leaf(b)]);
                [transpose(x), transpose(y)]
            });
            self.leaf_pass(span, first, |quads, [a, b]| {
                gather_twice(prime, quads, [self.family(a), self.family(b)])
            });
            length = 4 * LEAF;
        }
        while length <= span.len() {
            for (node, part) in (node * (span.len() / length)..).zip(span.chunks_exact_mut(length))
            {
                let families = [self.family(node); 2];
                pass(part, |quads| gather_twice(prime, quads, families));
            }
            length *= 4;
        }
    }

    /// The twiddles inside the vectors of `node`, which spans four.
    #[inline]
    fn leaf(&self, node: usize) -> Family {
        self.leaves[node - self.leaves.len()]
    }

    /// Applies `step` to the nodes from `first` on that span four vectors, two at a time.
    #[inline]
    #[target_feature(enable = "avx2,fma")]
    fn leaf_pass(
        &self,
        span: &mut [Words],
        first: usize,
        step: impl Fn([Quad; 2], [usize; 2]) -> [Quad; 2],
    ) {
        for (index, pair) in span.as_chunks_mut::<8>().0.iter_mut().enumerate() {
            let node = first + 2 * index;
            *pair = cast(step(cast(*pair), [node, node + 1]));
        }
    }
}

/// Applies `step` across the quarters of `span`, at two offsets at a time.
#[inline]
#[target_feature(enable = "avx2,fma")]
fn pass(span: &mut [Words], mut step: impl FnMut([Quad; 2]) -> [Quad; 2]) {
    let pairs = span.as_chunks_mut::<2>().0;
    let quarter = pairs.len() / 4;
    let (a, rest) = pairs.split_at_mut(quarter);
    let (b, rest) = rest.split_at_mut(quarter);
    let (c, d) = rest.split_at_mut(quarter);
    for (((a, b), c), d) in a.iter_mut().zip(b).zip(c).zip(d) {
        let quads = step(cast([[a[0], b[0], c[0], d[0]], [a[1], b[1], c[1], d[1]]]));
        [[a[0], b[0], c[0], d[0]], [a[1], b[1], c[1], d[1]]] = cast(quads);
    }
}

#[inline]
#[target_feature(enable = "avx2,fma")]
fn each(mut quads: [Quad; 2], change: impl Fn(Vector) -> Vector) -> [Quad; 2] {
    for x in quads.as_flattened_mut() {
        *x = change(*x);
    }
    quads
}

/// Cooley and Tukey's butterfly.
#[inline]
#[target_feature(enable = "avx2,fma")]
fn spread(prime: Prime, x: Vector, y: Vector, twiddle: Vector) -> (Vector, Vector) {
    let product = prime.multiply(y, twiddle);
    (_mm256_add_pd(x, product), _mm256_sub_pd(x, product))
}

/// Gentleman and Sande's butterfly.
#[inline]
#[target_feature(enable = "avx2,fma")]
fn gather(prime: Prime, x: Vector, y: Vector, twiddle: Vector) -> (Vector, Vector) {
    (_mm256_add_pd(x, y), prime.multiply(_mm256_sub_pd(x, y), twiddle))
}

#[inline]
#[target_feature(enable = "avx2,fma")]
pub(super) fn spread_twice(prime: Prime, mut quads: [Quad; 2], families: [Family; 2]) -> [Quad; 2] {
    for (x, [own, ..]) in quads.iter_mut().zip(families) {
        (x[0], x[2]) = spread(prime, x[0], x[2], own);
        (x[1], x[3]) = spread(prime, x[1], x[3], own);
    }
    for (x, [_, left, right]) in quads.iter_mut().zip(families) {
        (x[0], x[1]) = spread(prime, x[0], x[1], left);
        (x[2], x[3]) = spread(prime, x[2], x[3], right);
    }
    quads
}

#[inline]
#[target_feature(enable = "avx2,fma")]
pub(super) fn gather_twice(prime: Prime, mut quads: [Quad; 2], families: [Family; 2]) -> [Quad; 2] {
    for (x, [_, left, right]) in quads.iter_mut().zip(families) {
        (x[0], x[1]) = gather(prime, x[0], x[1], left);
        (x[2], x[3]) = gather(prime, x[2], x[3], right);
    }
    for (x, [own, ..]) in quads.iter_mut().zip(families) {
        (x[0], x[2]) = gather(prime, x[0], x[2], own);
        (x[1], x[3]) = gather(prime, x[1], x[3], own);
        x[0] = prime.reduce(x[0]);
    }
    quads
}

#[inline]
#[target_feature(enable = "avx2,fma")]
fn transpose([a, b, c, d]: Quad) -> Quad {
    let (even_ab, odd_ab) = (_mm256_unpacklo_pd(a, b), _mm256_unpackhi_pd(a, b));
    let (even_cd, odd_cd) = (_mm256_unpacklo_pd(c, d), _mm256_unpackhi_pd(c, d));
    [
        _mm256_permute2f128_pd::<0x20>(even_ab, even_cd),
        _mm256_permute2f128_pd::<0x20>(odd_ab, odd_cd),
        _mm256_permute2f128_pd::<0x31>(even_ab, even_cd),
        _mm256_permute2f128_pd::<0x31>(odd_ab, odd_cd),
    ]
}
