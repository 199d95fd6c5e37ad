//! The slow way to a formula's value: exact for fractions and their roots, and otherwise with as
//! many bits as the row's numbers call for.

use std::cell::Cell;

use num_bigint::BigInt;

use super::evaluate::{Arithmetic, Outcome, evaluate};
use super::term::{Formula, Unary};
use crate::finish::Real;
use crate::syntax::Operator;

/// The width that is tried first, and the greatest. A number's *width* is how many bits lie between
/// its units and its first digit, or how many it has if it is a fraction.
const USUAL_WIDTH: u64 = 64;
const GREATEST_WIDTH: u64 = 4096;

/// The work that was allowed is used up.
#[derive(Debug)]
pub(super) struct OutOfWork;

/// The formula times `10^decimals` to the nearest whole number, or `None` where it is missing. Its
/// work is taken from the `allowance`, in the units of the planner's budget.
pub(super) fn units(
    formula: &Formula,
    operands: &[BigInt],
    decimals: i32,
    allowance: &Cell<u64>,
) -> Result<Option<BigInt>, OutOfWork> {
    let mut width = USUAL_WIDTH;
    loop {
        let precision = 256 + 2 * width + 4 * u64::from(decimals.max(0).unsigned_abs());
        let mut values = evaluate(&Precise { precision, allowance }, formula, operands)?;
        let widest = values.iter().flatten().map(width_of).max().unwrap_or(0).min(GREATEST_WIDTH);
        if widest <= width || values.iter().flatten().all(|value| value.as_fraction().is_some()) {
            return Ok(values.pop().flatten().map(|value| value.units(decimals, precision)));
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

/// The receiver's arithmetic, at a precision in bits.
struct Precise<'a> {
    precision: u64,
    allowance: &'a Cell<u64>,
}

impl Precise<'_> {
    /// Pays for so many steps, each of which takes time by the square of the precision.
    fn spend(&self, steps: u64) -> Result<(), OutOfWork> {
        let left = self.allowance.get().checked_sub(steps * (self.precision / 64).pow(2));
        left.map(|left| self.allowance.set(left)).ok_or(OutOfWork)
    }
}

impl Arithmetic for Precise<'_> {
    type Number = Real;
    type Error = OutOfWork;

    fn scaled(&self, digits: &BigInt, scale: u32) -> Result<Real, OutOfWork> {
        Ok(Real::scaled(digits.clone(), scale))
    }

    fn unary(&self, unary: Unary, a: &Real) -> Outcome<Self> {
        self.spend(if matches!(unary, Unary::Absolute | Unary::Root) { 1 } else { 16 })?;
        let precision = self.precision;
        Ok(match unary {
            Unary::Power(exponent) => a.power(exponent, precision),
            Unary::Absolute => Some(a.absolute()),
            Unary::Root => a.root(precision),
            Unary::Log => a.log(precision),
            Unary::Exp => a.exp(precision),
            Unary::Round(decimals) => {
                Some(Real::from_units(a.units(decimals, precision), decimals))
            }
        })
    }

    fn binary(&self, operator: Operator, a: &Real, b: &Real) -> Outcome<Self> {
        self.spend(1)?;
        Ok(a.binary(operator, b, self.precision))
    }

    fn is_zero(&self, a: &Real) -> Result<bool, OutOfWork> {
        Ok(a.sign().is_eq())
    }
}
