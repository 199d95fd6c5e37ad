//! The logarithm and the exponential of a fraction, to any precision.
//!
//! They use only integers, so that every machine gets the same bits. A number with `bits` binary
//! places is held as an integer that is `2^bits` times as large.

use num_bigint::BigInt;
use num_rational::BigRational;
use num_traits::{One, ToPrimitive, Zero};

/// The places that absorb rounding. Each of at most 2^14 terms is off by a few units in the last
/// place, and `ln 2` is multiplied by less than 2^20.
const GUARD_BITS: u64 = 48;

/// The natural logarithm of a positive number, with a relative error below `2^-precision`.
pub(crate) fn log(x: &BigRational, precision: u64) -> BigRational {
    // Write x as `2^twos * above / below`, with that quotient from 2/3 to 4/3.
    let mut twos = magnitude(x);
    let (mut above, mut below) = (x.numer() << (-twos).max(0), x.denom() << twos.max(0));
    if &above * 3 > &below * 4 {
        (below, twos) = (below * 2, twos + 1);
    } else if &above * 3 < &below * 2 {
        (above, twos) = (above * 2, twos - 1);
    }
    let (difference, sum) = (&above - &below, above + below);
    // Near 1 the logarithm is tiny, and takes as many more places as it has leading zeros.
    let zeros = if twos == 0 { sum.bits() - difference.bits() } else { 0 };
    let bits = precision + zeros + GUARD_BITS;
    let mut logarithm = twice_atanh((difference << bits) / sum, bits);
    if twos != 0 {
        logarithm += ln_2(bits) * twos;
    }
    times_power_of_two(logarithm, -(bits as i64))
}

/// `e^x` with a relative error below `2^-precision`, for an `x` of magnitude below 2^19.
pub(crate) fn exp(x: &BigRational, precision: u64) -> BigRational {
    let bits = precision + GUARD_BITS;
    let (x, ln_2) = ((x.numer() << bits) / x.denom(), ln_2(bits));
    let (twos, rest) = (&x / &ln_2, x % ln_2);
    let (mut sum, mut term) = (BigInt::zero(), BigInt::one() << bits);
    for index in 1u32.. {
        sum += &term;
        term = ((term * &rest) >> bits) / index;
        if term.is_zero() {
            break;
        }
    }
    times_power_of_two(sum, twos.to_i64().unwrap_or_default() - bits as i64)
}

/// About log2 of the fraction's size: it is off by less than 1.
pub(crate) fn magnitude(fraction: &BigRational) -> i64 {
    fraction.numer().bits() as i64 - fraction.denom().bits() as i64
}

/// `mantissa * 2^exponent`.
pub(crate) fn times_power_of_two(mantissa: BigInt, exponent: i64) -> BigRational {
    let Some(zeros) = mantissa.trailing_zeros() else { return BigRational::zero() };
    let (odd, exponent) = (mantissa >> zeros, exponent + zeros as i64);
    BigRational::new_raw(odd << exponent.max(0), BigInt::one() << (-exponent).max(0))
}

fn ln_2(bits: u64) -> BigInt {
    twice_atanh((BigInt::one() << bits) / 3, bits)
}

/// `2 (z + z^3/3 + z^5/5 + ...)`, which is the logarithm of `(1 + z) / (1 - z)`, for a `z` of
/// magnitude up to 1/3.
fn twice_atanh(z: BigInt, bits: u64) -> BigInt {
    let (sign, mut power) = z.into_parts();
    let (square, mut sum, mut index) = ((&power * &power) >> bits, power.clone(), 1u32);
    while !power.is_zero() {
        (power, index) = ((power * &square) >> bits, index + 2);
        sum += &power / index;
    }
    BigInt::from_biguint(sign, sum * 2u8)
}
