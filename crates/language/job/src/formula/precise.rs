//! The slow way to a formula's value: exact for fractions and their roots, and otherwise with as
//! many bits as the row's numbers call for.

use std::convert::Infallible;

use num_bigint::BigInt;

use super::evaluate::{Arithmetic, Outcome, evaluate};
use super::term::{Formula, Unary};
use crate::finish::Real;
use crate::syntax::Operator;

/// The width that is tried first, and the greatest. A number's *width* is how many bits lie between
/// its units and its first digit, or how many it has if it is a fraction.
const USUAL_WIDTH: u64 = 64;
const GREATEST_WIDTH: u64 = 4096;

/// The formula times `10^decimals` to the nearest whole number, or `None` where it is missing.
pub(super) fn units(formula: &Formula, operands: &[BigInt], decimals: i32) -> Option<BigInt> {
    let mut width = USUAL_WIDTH;
    loop {
        let precision = 256 + 2 * width + 4 * u64::from(decimals.max(0).unsigned_abs());
        let Ok(mut values) = evaluate(&Precise(precision), formula, operands);
        let widest = values.iter().flatten().map(width_of).max().unwrap_or(0).min(GREATEST_WIDTH);
        if widest <= width || values.iter().flatten().all(|value| value.as_fraction().is_some()) {
            return values.pop().flatten().map(|value| value.units(decimals, precision));
        }
        width = widest.next_power_of_two();
    }
}

fn width_of(number: &Real) -> u64 {
    match number.as_fraction() {
        Some(exact) => exact.numer().bits().max(exact.denom().bits()),
        None => number.magnitude().unsigned_abs(),
    }
}

/// The receiver's arithmetic, at this precision in bits.
struct Precise(u64);

impl Arithmetic for Precise {
    type Number = Real;
    type Error = Infallible;

    fn scaled(&self, digits: &BigInt, scale: u32) -> Result<Real, Infallible> {
        Ok(Real::scaled(digits.clone(), scale))
    }

    fn unary(&self, unary: Unary, a: &Real) -> Outcome<Self> {
        Ok(match unary {
            Unary::Power(exponent) => a.power(exponent, self.0),
            Unary::Absolute => Some(a.absolute()),
            Unary::Root => a.root(self.0),
            Unary::Log => a.log(self.0),
            Unary::Exp => a.exp(self.0),
            Unary::Round(decimals) => Some(Real::from_units(a.units(decimals, self.0), decimals)),
        })
    }

    fn binary(&self, operator: Operator, a: &Real, b: &Real) -> Outcome<Self> {
        Ok(a.binary(operator, b, self.0))
    }

    fn is_zero(&self, a: &Real) -> Result<bool, Infallible> {
        Ok(a.sign().is_eq())
    }
}
