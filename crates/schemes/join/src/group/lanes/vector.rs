//! What the arithmetic needs of a SIMD vector.

use std::ops::{Add, BitAnd, BitOr, BitXor, Shl, Shr, Sub};

use zeroize::Zeroize;

/// A number of 256 bits in each lane, with its lowest word first.
pub(crate) type Words<V> = [V; 4];

/// Lanes of 64 bits, whose arithmetic wraps. A *mask* has all bits of a lane set, or none.
///
/// A vector exists only if the processor has its instructions, so a new one is made from another.
pub(crate) trait Vector:
    Copy
    + Sync
    + Zeroize
    + Add<Output = Self>
    + Sub<Output = Self>
    + BitAnd<Output = Self>
    + BitOr<Output = Self>
    + BitXor<Output = Self>
    + Shl<u32, Output = Self>
    + Shr<u32, Output = Self>
{
    const LANES: usize;

    /// The first vector, if this processor has the instructions.
    fn detect() -> Option<Self>;

    /// Compiles `work` for these instructions. Only what is inlined into it gains, and a vector
    /// operation anywhere else is a slow call.
    fn vectorize<T>(self, work: impl FnOnce() -> T) -> T;

    fn splat(self, value: u64) -> Self;

    /// A mask of the lanes that are equal.
    fn equals(self, other: Self) -> Self;

    fn lanes(&self) -> &[u64];

    fn lanes_mut(&mut self) -> &mut [u64];

    /// Reads a little-endian number into each lane, or zero if they run out.
    fn load<'a>(self, numbers: impl IntoIterator<Item = &'a [u8; 32]>) -> Words<Self> {
        let mut words = [self.splat(0); 4];
        for (lane, number) in numbers.into_iter().enumerate() {
            for (word, bytes) in words.iter_mut().zip(number.as_chunks().0) {
                word.lanes_mut()[lane] = u64::from_le_bytes(*bytes);
            }
        }
        words
    }

    /// Writes each lane's number to the next slot, while there is one.
    fn store<'a>(words: &Words<Self>, slots: impl Iterator<Item = &'a mut [u8; 32]>) {
        for (lane, slot) in (0..Self::LANES).zip(slots) {
            for (word, bytes) in words.iter().zip(slot.as_chunks_mut().0) {
                *bytes = word.lanes()[lane].to_le_bytes();
            }
        }
    }
}

/// Runs a block with the instructions of a vector, and everything in it inlined.
macro_rules! vectorized {
    ($vector:expr, $work:expr) => {
        $vector.vectorize(
            #[inline(always)]
            || $work,
        )
    };
}
pub(super) use vectorized;
