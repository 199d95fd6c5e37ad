//! The product of two limbs in two halves, from whichever multiplier a processor has.

use super::vector::Vector;

/// A vector that multiplies numbers under 2^51 + 2^18.
///
/// A product is `low + high·2^(51 + HIGH_SHIFT)`. The halves come with a known excess, which is cheaper
/// to take off a sum than off each term.
pub(crate) trait Multiplier: Vector {
    const HIGH_SHIFT: u32;
    /// What `add_product` adds beyond the low half and the high half, modulo 2^64.
    const EXCESS: [u64; 2];
    /// If not, a low half is in 0..2^52. If so, it is at most 2^50 in magnitude.
    const LOW_IS_SIGNED: bool;

    /// Adds the low half and the high half of ab to their sums.
    fn add_product(sums: [Self; 2], a: Self, b: Self) -> [Self; 2];
}

/// A vector whose lanes can also be read as doubles.
pub(crate) trait Doubles: Vector {
    fn sub_doubles(self, other: Self) -> Self;

    /// `self·factor + term`, rounded once.
    fn mul_add_doubles(self, factor: Self, term: Self) -> Self;
}

/// The doubles from here to twice this are the integers, and their bits count up with them.
const UNITS: f64 = (1u64 << 52) as f64;
/// Likewise, these are the multiples of 2^51.
const HIGH: f64 = (1u128 << 103) as f64;
const LOW: f64 = 1.5 * UNITS;

/// The product is under 2^103, so adding `HIGH` rounds it to a multiple of 2^51, which is the high half.
/// A second fused product gives the rounding error, exactly and beside `LOW`. Every double here is an
/// integer, so none is subnormal, which could take longer.
impl<V: Doubles> Multiplier for V {
    const HIGH_SHIFT: u32 = 0;
    const EXCESS: [u64; 2] = [LOW.to_bits(), HIGH.to_bits()];
    const LOW_IS_SIGNED: bool = true;

    #[inline(always)]
    fn add_product([lows, highs]: [Self; 2], a: Self, b: Self) -> [Self; 2] {
        let units = a.splat(UNITS.to_bits());
        let (a, b) = ((a | units).sub_doubles(units), (b | units).sub_doubles(units));
        let high = a.mul_add_doubles(b, a.splat(HIGH.to_bits()));
        let low = a.mul_add_doubles(b, a.splat((HIGH + LOW).to_bits()).sub_doubles(high));
        [lows + low, highs + high]
    }
}
