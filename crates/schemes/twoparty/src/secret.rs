//! Holding secrets, and choosing by them without a branch.

use cmov::Cmov;
use zeroize::{DefaultIsZeroes, Zeroizing};

/// A list that is wiped when dropped. Wiping a `Vec` would take a second pass, byte by byte.
pub(crate) type Secret<T> = Zeroizing<Box<[T]>>;

pub(crate) fn zeros<T: DefaultIsZeroes>(len: usize) -> Secret<T> {
    Zeroizing::new(vec![T::default(); len].into())
}

/// Returns `one` if `bit` is 1 and `zero` if it is 0, in constant time.
#[inline]
pub(crate) fn choose(bit: u64, mut zero: u64, one: u64) -> u64 {
    zero.cmovnz(&one, bit as u8);
    zero
}

/// A word whose lowest `width` bits are set, for a width of 1 to 64.
#[inline]
pub(crate) fn low_bits(width: u32) -> u64 {
    u64::MAX >> (64 - width)
}
