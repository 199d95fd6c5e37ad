//! Brings a key into the cache while a transform computes what it will be multiplied by. Keys are
//! too large to stay there, and a transform leaves the memory idle.

use super::Simd;

/// How far two operands lie from the limb that is being transformed, in bytes.
#[derive(Clone, Copy)]
pub(in crate::kernel) struct Operands([usize; 2]);

impl Operands {
    /// The limb itself, which is in the cache already.
    pub(super) const NONE: Self = Self([0; 2]);

    pub(super) fn new(limb: &[u64], operands: [&[u64]; 2]) -> Self {
        let address = |words: &[u64]| words.as_ptr().addr();
        Self(operands.map(|operand| address(operand).wrapping_sub(address(limb))))
    }

    /// Prefetches the operands for this part of the limb.
    #[inline(always)]
    pub(super) fn prefetch<T>(self, simd: impl Simd, part: *const T) {
        let [first, second] = self.0;
        simd.prefetch(part.wrapping_byte_add(first));
        simd.prefetch(part.wrapping_byte_add(second));
    }
}
