//! The NTT and its inverse. Each pass does two layers (radix 4), and the passes go depth first so
//! that the later ones run in cache.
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
use bytemuck::{Zeroable, cast, cast_slice_mut};

use super::lanes::Prime;
use super::{Operands, Simd, Transform, words, words_mut};
use crate::Modulus;
use crate::kernel::twiddles::Twiddles;

/// The four quarters of a node's span, at one offset.
type Quad<S> = [<S as Simd>::Vector; 4];
/// The twiddles of a node and of its two children.
type Family<S> = [<S as Simd>::Vector; 3];

/// The span of a node that lies in one group of four vectors. Spans are counted in values.
const LEAF: usize = 16;
/// The span at which the forward transform reduces.
pub(super) const REDUCING_SPAN: usize = 256;
/// Spans up to this fit in the first-level cache, and go breadth first.
const CACHED_SPAN: usize = 1024;

pub(in crate::kernel) struct Tables<S: Simd> {
    simd: S,
    modulus: Modulus,
    forward: Direction<S>,
    inverse: Direction<S>,
    /// 1/N, and the inverse twiddle of node 1 over N.
    normalizers: [f64; 2],
}

/// The twiddles of the forward or of the inverse transform, laid out for vector loads.
struct Direction<S: Simd> {
    /// The twiddles of the nodes that span at least eight values.
    nodes: Vec<f64>,
    /// The families of the nodes that span four values, one to a lane.
    lanes: Vec<Family<S>>,
}

impl<S: Simd> Tables<S> {
    pub(in crate::kernel) fn new(simd: S, modulus: Modulus, twiddles: &Twiddles) -> Self {
        let last = modulus.multiply(twiddles.normalizer, twiddles.inverse[1]);
        Self {
            simd,
            modulus,
            forward: Direction::new(modulus, &twiddles.forward),
            inverse: Direction::new(modulus, &twiddles.inverse),
            normalizers: [twiddles.normalizer, last].map(|w| modulus.centre(w) as f64),
        }
    }
}

impl<S: Simd> Transform<S> for Tables<S> {
    #[inline(always)]
    fn simd(&self) -> S {
        self.simd
    }

    #[inline(always)]
    fn modulus(&self) -> Modulus {
        self.modulus
    }

    #[inline(always)]
    fn forward(&self, limb: &mut [u64], source: Option<&[u64]>) {
        let (simd, prime) = (self.simd, Prime::new(self.simd, self.modulus));
        let finish = inlined!(move |span: &mut [S::Words]| {
            for x in span {
                *x = prime.residues(prime.reduce(cast(*x)));
            }
        });
        match source.map(words::<S>) {
            Some(source) => {
                self.forward_with(
                    limb,
                    inlined!(move |at, _| simd.doubles(source[at])),
                    Operands::NONE,
                    finish,
                );
            }
            None => self.forward_with(
                limb,
                inlined!(move |_, x| simd.doubles(x)),
                Operands::NONE,
                finish,
            ),
        }
    }

    #[inline(always)]
    fn forward_with(
        &self,
        limb: &mut [u64],
        read: impl Fn(usize, S::Words) -> S::Vector,
        operands: Operands,
        mut finish: impl FnMut(&mut [S::Words]),
    ) {
        let (simd, prime, table) = (self.simd, Prime::new(self.simd, self.modulus), &self.forward);
        let parts = top_parts(limb.len());
        let limb = words_mut::<S>(limb);
        let step = limb.len() / parts;
        if parts == 2 {
            let twiddle = simd.splat(table.nodes[1]);
            let (low, high) = limb.split_at_mut(step);
            for (at, (x, y)) in low.iter_mut().zip(high).enumerate() {
                let (sum, difference) =
                    forward_butterfly(prime, read(at, *x), read(at + step, *y), twiddle);
                (*x, *y) = (cast(sum), cast(difference));
            }
        } else {
            let (family, mut at) = (table.family(simd, 1), 0);
            let step = inlined!(|mut quads: [Quad<S>; 2]| {
                for quad in &mut quads {
                    for (quarter, x) in quad.iter_mut().enumerate() {
                        *x = read(at + quarter * step, cast(*x));
                    }
                    at += 1;
                }
                forward_radix4(prime, quads, [family; 2])
            });
            pass::<S>(limb, step);
        }
        let mut finish = |span: &mut [S::Words]| simd.vectorize(inlined!(|| finish(span)));
        for (node, span) in (parts..).zip(limb.chunks_exact_mut(step)) {
            table.descend(&prime, span, node, operands, &mut finish);
        }
    }

    #[inline(always)]
    fn inverse(&self, limb: &mut [u64]) {
        let (simd, prime, table) = (self.simd, Prime::new(self.simd, self.modulus), &self.inverse);
        let parts = top_parts(limb.len());
        let limb = words_mut::<S>(limb);
        for (node, span) in (parts..).zip(limb.chunks_exact_mut(limb.len() / parts)) {
            table.ascend(&prime, span, node);
        }
        // The last layer multiplies both outputs, of bound at most 16/3, which leaves them under p.
        let [plain, twisted] = self.normalizers;
        let finish = inlined!(|x, y| {
            let sum = prime.multiply(simd.add(x, y), simd.splat(plain));
            let difference = prime.multiply(simd.sub(x, y), simd.splat(twisted));
            (prime.residues(sum), prime.residues(difference))
        });
        if parts == 2 {
            let (low, high) = limb.split_at_mut(limb.len() / 2);
            for (x, y) in low.iter_mut().zip(high) {
                (*x, *y) = finish(cast(*x), cast(*y));
            }
        } else {
            let [_, left, right] = table.family(simd, 1);
            let step = inlined!(|mut quads: [Quad<S>; 2]| {
                for quad in &mut quads {
                    let (a, b) = inverse_butterfly(prime, quad[0], quad[1], left);
                    let (c, d) = inverse_butterfly(prime, quad[2], quad[3], right);
                    let ((a, c), (b, d)) = (finish(a, c), finish(b, d));
                    *quad = cast([a, b, c, d]);
                }
                quads
            });
            pass::<S>(limb, step);
        }
    }
}

/// How many parts the top pass splits a limb into, so that each is a power of four.
fn top_parts(degree: usize) -> usize {
    if degree.ilog2().is_multiple_of(2) { 4 } else { 2 }
}

impl<S: Simd> Direction<S> {
    const GROUPS: usize = S::LANES / 4;

    fn new(modulus: Modulus, twiddles: &[u64]) -> Self {
        let twiddle = |node: usize| modulus.centre(twiddles[node]) as f64;
        let quarter = twiddles.len() / 4;
        let mut lanes = vec![Family::<S>::zeroed(); quarter / S::LANES];
        for (node, family) in (quarter..).step_by(S::LANES).zip(&mut lanes) {
            let family: &mut [f64] = cast_slice_mut(family);
            for (lane, k) in (node..node + S::LANES).enumerate() {
                for (member, k) in [k, 2 * k, 2 * k + 1].into_iter().enumerate() {
                    family[member * S::LANES + lane] = twiddle(k);
                }
            }
        }
        Self { nodes: (0..quarter).map(twiddle).collect(), lanes }
    }

    #[inline(always)]
    fn family(&self, simd: S, node: usize) -> Family<S> {
        let (own, children) = (self.nodes[node], &self.nodes[2 * node..2 * node + 2]);
        [simd.splat(own), simd.splat(children[0]), simd.splat(children[1])]
    }

    /// The families of the leaves from `node` on, one to a group.
    #[inline(always)]
    fn group_family(&self, simd: S, node: usize) -> Family<S> {
        let own = &self.nodes[node..node + Self::GROUPS];
        let children = &self.nodes[2 * node..2 * node + 2 * Self::GROUPS];
        [
            simd.splat_groups(own, 1),
            simd.splat_groups(children, 2),
            simd.splat_groups(&children[1..], 2),
        ]
    }

    /// The families of the grandchildren of the leaves from `node` on, one to a lane.
    #[inline(always)]
    fn lane_family(&self, node: usize) -> Family<S> {
        self.lanes[node / Self::GROUPS - self.lanes.len()]
    }

    /// Runs the forward layers from `node` down to the leaves.
    fn descend(
        &self,
        prime: &Prime<S>,
        span: &mut [S::Words],
        node: usize,
        operands: Operands,
        finish: &mut dyn FnMut(&mut [S::Words]),
    ) {
        prime
            .simd
            .vectorize(inlined!(move || self.forward_passes(*prime, span, node, operands, finish)));
    }

    #[inline(always)]
    fn forward_passes(
        &self,
        prime: Prime<S>,
        span: &mut [S::Words],
        node: usize,
        operands: Operands,
        finish: &mut dyn FnMut(&mut [S::Words]),
    ) {
        let simd = prime.simd;
        let (mut length, mut first) = (span.len() * S::LANES, node);
        while length > LEAF {
            for (node, part) in (first..).zip(span.chunks_exact_mut(length / S::LANES)) {
                let families = [self.family(simd, node); 2];
                if length == REDUCING_SPAN {
                    let step = inlined!(|mut quads: [Quad<S>; 2]| {
                        quads[0][0] = prime.reduce(quads[0][0]);
                        quads[1][0] = prime.reduce(quads[1][0]);
                        forward_radix4(prime, quads, families)
                    });
                    pass::<S>(part, step);
                } else {
                    pass::<S>(part, inlined!(|quads| forward_radix4(prime, quads, families)));
                }
            }
            (length, first) = (length / 4, first * 4);
            if length >= CACHED_SPAN {
                for (node, part) in (first..).zip(span.chunks_exact_mut(length / S::LANES)) {
                    self.descend(&prime, part, node, operands, finish);
                }
                return;
            }
        }
        let across_vectors = inlined!(|[x, y]: [Quad<S>; 2], [a, b]: [usize; 2]| {
            let families = [self.group_family(simd, a), self.group_family(simd, b)];
            forward_radix4(prime, [simd.deinterleave(x), simd.deinterleave(y)], families)
        });
        Self::leaf_pass(simd, span, first, None, across_vectors);
        let across_lanes = inlined!(|[x, y]: [Quad<S>; 2], [a, b]: [usize; 2]| {
            let families = [self.lane_family(a), self.lane_family(b)];
            let [x, y] = forward_radix4(prime, [simd.transpose(x), simd.transpose(y)], families);
            [simd.interleave(x), simd.interleave(y)]
        });
        Self::leaf_pass(simd, span, first, Some(operands), across_lanes);
        finish(span);
    }

    /// Runs the inverse layers from the leaves, which hold residues, up to `node`.
    fn ascend(&self, prime: &Prime<S>, span: &mut [S::Words], node: usize) {
        prime.simd.vectorize(inlined!(move || self.inverse_passes(*prime, span, node)));
    }

    #[inline(always)]
    fn inverse_passes(&self, prime: Prime<S>, span: &mut [S::Words], node: usize) {
        let (simd, whole) = (prime.simd, span.len() * S::LANES);
        let mut length = whole;
        if whole > CACHED_SPAN {
            for (node, part) in (4 * node..).zip(span.chunks_exact_mut(span.len() / 4)) {
                self.ascend(&prime, part, node);
            }
        } else {
            let first = node * (whole / LEAF);
            let across_lanes = inlined!(|mut quads: [Quad<S>; 2], [a, b]: [usize; 2]| {
                for x in quads.as_flattened_mut() {
                    *x = simd.doubles(cast(*x));
                }
                let quads = [simd.deinterleave(quads[0]), simd.deinterleave(quads[1])];
                let [x, y] =
                    inverse_radix4(prime, quads, [self.lane_family(a), self.lane_family(b)]);
                [simd.transpose(x), simd.transpose(y)]
            });
            Self::leaf_pass(simd, span, first, None, across_lanes);
            let across_vectors = inlined!(|quads, [a, b]: [usize; 2]| {
                let families = [self.group_family(simd, a), self.group_family(simd, b)];
                let [x, y] = inverse_radix4(prime, quads, families);
                [simd.interleave(x), simd.interleave(y)]
            });
            Self::leaf_pass(simd, span, first, None, across_vectors);
            length = 4 * LEAF;
        }
        while length <= whole {
            let parts = span.chunks_exact_mut(length / S::LANES);
            for (node, part) in (node * (whole / length)..).zip(parts) {
                let families = [self.family(simd, node); 2];
                pass::<S>(part, inlined!(|quads| inverse_radix4(prime, quads, families)));
            }
            length *= 4;
        }
    }

    /// Applies `step` to the leaves from `first` on, two quads at a time, with the first leaf of each.
    #[inline(always)]
    fn leaf_pass(
        simd: S,
        span: &mut [S::Words],
        first: usize,
        operands: Option<Operands>,
        step: impl Fn([Quad<S>; 2], [usize; 2]) -> [Quad<S>; 2],
    ) {
        for (index, pair) in span.as_chunks_mut::<8>().0.iter_mut().enumerate() {
            if let Some(operands) = operands {
                operands.prefetch(simd, pair);
            }
            let node = first + 2 * Self::GROUPS * index;
            *pair = cast(step(cast(*pair), [node, node + Self::GROUPS]));
        }
    }
}

/// Applies `step` across the quarters of `span`, at two offsets at a time.
#[inline(always)]
fn pass<S: Simd>(span: &mut [S::Words], mut step: impl FnMut([Quad<S>; 2]) -> [Quad<S>; 2]) {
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

/// Cooley and Tukey's butterfly.
#[inline(always)]
fn forward_butterfly<S: Simd>(
    prime: Prime<S>,
    x: S::Vector,
    y: S::Vector,
    twiddle: S::Vector,
) -> (S::Vector, S::Vector) {
    let product = prime.multiply(y, twiddle);
    (prime.simd.add(x, product), prime.simd.sub(x, product))
}

/// Gentleman and Sande's butterfly.
#[inline(always)]
fn inverse_butterfly<S: Simd>(
    prime: Prime<S>,
    x: S::Vector,
    y: S::Vector,
    twiddle: S::Vector,
) -> (S::Vector, S::Vector) {
    (prime.simd.add(x, y), prime.multiply(prime.simd.sub(x, y), twiddle))
}

/// Runs two layers of forward butterflies on each quad.
#[inline(always)]
pub(super) fn forward_radix4<S: Simd>(
    prime: Prime<S>,
    mut quads: [Quad<S>; 2],
    families: [Family<S>; 2],
) -> [Quad<S>; 2] {
    for (x, [own, ..]) in quads.iter_mut().zip(families) {
        (x[0], x[2]) = forward_butterfly(prime, x[0], x[2], own);
        (x[1], x[3]) = forward_butterfly(prime, x[1], x[3], own);
    }
    for (x, [_, left, right]) in quads.iter_mut().zip(families) {
        (x[0], x[1]) = forward_butterfly(prime, x[0], x[1], left);
        (x[2], x[3]) = forward_butterfly(prime, x[2], x[3], right);
    }
    quads
}

/// Runs two layers of inverse butterflies on each quad, and reduces the sum of all four.
#[inline(always)]
pub(super) fn inverse_radix4<S: Simd>(
    prime: Prime<S>,
    mut quads: [Quad<S>; 2],
    families: [Family<S>; 2],
) -> [Quad<S>; 2] {
    for (x, [_, left, right]) in quads.iter_mut().zip(families) {
        (x[0], x[1]) = inverse_butterfly(prime, x[0], x[1], left);
        (x[2], x[3]) = inverse_butterfly(prime, x[2], x[3], right);
    }
    for (x, [own, ..]) in quads.iter_mut().zip(families) {
        (x[0], x[2]) = inverse_butterfly(prime, x[0], x[2], own);
        (x[1], x[3]) = inverse_butterfly(prime, x[1], x[3], own);
        x[0] = prime.reduce(x[0]);
    }
    quads
}
