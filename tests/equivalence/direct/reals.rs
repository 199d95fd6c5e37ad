//! Roots, logarithms and exponentials to many more decimals than are printed, and rounding.

use num_bigint::BigInt;
use num_rational::BigRational;
use num_traits::{One, Signed, Zero};

use super::Direct;
use super::answer::scaled;
use crate::features::Corner;

/// Decimals to which a root is taken. A logarithm or an exponential has nearly as many.
pub(crate) const DECIMALS: u32 = 200;
/// The series add up whole multiples of 2 to the minus this.
const BITS: u64 = 640;

impl Direct<'_> {
    pub(super) fn root(&mut self, square: &BigRational) -> Option<BigRational> {
        let shift = BigInt::from(10).pow(DECIMALS);
        let widened = square.numer() * square.denom() * &shift * &shift;
        let root = (!square.is_negative()).then(|| widened.sqrt())?;
        self.met.rounded |= &root * &root != widened;
        Some(BigRational::new(root, square.denom() * shift))
    }

    pub(super) fn log(&mut self, x: &BigRational) -> Option<BigRational> {
        self.meet(Corner::NoLogarithm, !x.is_positive());
        if !x.is_positive() {
            return None;
        }
        self.met.rounded |= !x.is_one();
        // With as many bits above the line as below, the ratio lies between a half and two.
        let (above, below) = (x.numer().bits(), x.denom().bits());
        let near_one = log_of_ratio(x.numer() << below, x.denom() << above);
        let twos = log_of_ratio(2.into(), 1.into()) * (BigInt::from(above) - below);
        Some(fraction(near_one + twos))
    }

    pub(super) fn exp(&mut self, x: &BigRational) -> BigRational {
        self.met.rounded |= !x.is_zero();
        // The series is taken at less than 1, and each halving is undone by squaring.
        let halvings = x.to_integer().bits();
        let small = (x.numer() << BITS) / (x.denom() << halvings);
        let (mut sum, mut term) = (BigInt::zero(), BigInt::one() << BITS);
        for index in 1u32.. {
            sum += &term;
            term = ((term * &small) >> BITS) / index;
            if term.is_zero() {
                break;
            }
        }
        fraction((0..halvings).fold(sum, |power, _| (&power * &power) >> BITS))
    }

    /// The nearest number with so many decimals, and the even one of two.
    pub(super) fn round(&mut self, x: &BigRational, decimals: u32) -> BigRational {
        let units = x / scaled(1, decimals);
        let (below, rest) = (units.floor().to_integer(), &units - units.floor());
        self.meet(Corner::Tie, rest == scaled(5, 1));
        let goes_up = rest > scaled(5, 1) || rest == scaled(5, 1) && below.bit(0);
        scaled(below + u8::from(goes_up), decimals)
    }
}

/// The logarithm of a / b is twice z + z^3 / 3 + z^5 / 5 + ..., where z is (a - b) / (a + b).
fn log_of_ratio(a: BigInt, b: BigInt) -> BigInt {
    if a < b {
        return -log_of_ratio(b, a);
    }
    let mut power = ((&a - &b) << BITS) / (a + b);
    let (square, mut sum, mut divisor) = ((&power * &power) >> BITS, BigInt::zero(), 1u32);
    while !power.is_zero() {
        sum += &power / divisor;
        (power, divisor) = ((power * &square) >> BITS, divisor + 2);
    }
    sum * 2
}

fn fraction(multiples: BigInt) -> BigRational {
    BigRational::new(multiples, BigInt::one() << BITS)
}
