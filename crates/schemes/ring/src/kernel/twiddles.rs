//! The twiddle factors of the NTT, and the order in which it leaves its values.

use crate::Modulus;

/// The constants of a transform. Its butterflies form a binary tree: node 1 spans the limb, and
/// nodes 2k and 2k + 1 span the halves of node k. Each table has a twiddle for each node.
pub(super) struct Twiddles {
    pub(super) forward: Vec<u64>,
    /// The inverse of each forward twiddle.
    pub(super) inverse: Vec<u64>,
    /// The factor 1/N that the inverse transform applies last.
    pub(super) normalizer: u64,
}

impl Twiddles {
    pub(super) fn new(modulus: Modulus, degree: usize) -> Self {
        let root = modulus.root(degree);
        let mut forward = vec![0; degree];
        let mut power = 1;
        for exponent in 0..degree {
            forward[reverse_bits(exponent, degree)] = power;
            power = modulus.multiply(power, root);
        }
        let inverse = (1..degree).map(|node| modulus.value() - forward[mirror(node)]);
        let inverse = std::iter::once(1).chain(inverse).collect();
        Self { forward, inverse, normalizer: modulus.invert(degree as u64) }
    }
}

/// The node that is as far from the other end of its level. The two have exponents that add up to N,
/// and ψ^N = -1, so the twiddle of one is minus the inverse of the other's.
#[inline(always)]
pub(super) fn mirror(node: usize) -> usize {
    (3 << node.ilog2()) - 1 - node
}

/// Where the forward transform leaves the value at ψ^`exponent`: in bit-reversed order, but with
/// each run of 16 transposed as a 4 x 4 matrix, which saves the vector kernel from undoing that.
pub(crate) fn position(exponent: usize, degree: usize) -> usize {
    let index = reverse_bits(exponent / 2 % degree, degree);
    (index & !15) | ((index & 3) << 2) | ((index >> 2) & 3)
}

fn reverse_bits(index: usize, degree: usize) -> usize {
    index.reverse_bits() >> (usize::BITS - degree.ilog2())
}
