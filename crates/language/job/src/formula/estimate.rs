//! The fast way to a formula's value, with machine numbers. It gives the true answer or none.

use std::cmp::Ordering;

use num_bigint::BigInt;
use num_traits::ToPrimitive;

use super::evaluate::{Arithmetic, Outcome, evaluate};
use super::term::{Formula, Unary};
use crate::syntax::Operator;

/// A bound on the relative error of up to three correctly rounded operations, with room for the
/// rounding of the bound itself.
const ROUNDING_ERROR: f64 = 3.0 * f64::EPSILON;
/// The same for the platform's `ln` and `exp`. Common libraries stay within one unit in the last
/// place, and this allows for 15.
const LIBRARY_ERROR: f64 = 16.0 * f64::EPSILON;

/// The estimate is too coarse to tell the answer.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct Undecided;

type Decided<T> = Result<T, Undecided>;

/// The formula times `10^decimals` to the nearest whole number, or `None` where it is missing.
pub(super) fn units(
    formula: &Formula,
    operands: &[BigInt],
    decimals: i32,
) -> Decided<Option<i128>> {
    value(formula, operands)?.map(|value| value.units(decimals)).transpose()
}

pub(super) fn is_present(formula: &Formula, operands: &[BigInt]) -> Decided<bool> {
    Ok(value(formula, operands)?.is_some())
}

fn value(formula: &Formula, operands: &[BigInt]) -> Decided<Option<Estimate>> {
    Ok(evaluate(&Machine, formula, operands)?.pop().flatten())
}

#[derive(Clone, Copy)]
enum Estimate {
    /// A numerator, and a positive denominator. They may have a common factor.
    Fraction(i128, i128),
    /// Finite bounds on the number.
    Between(f64, f64),
}

use Estimate::{Between, Fraction};

impl From<bool> for Estimate {
    fn from(condition: bool) -> Self {
        Fraction(condition.into(), 1)
    }
}

struct Machine;

impl Arithmetic for Machine {
    type Number = Estimate;
    type Error = Undecided;

    fn scaled(&self, digits: &BigInt, scale: u32) -> Decided<Estimate> {
        let whole = match digits.to_i128() {
            Some(small) => Fraction(small, 1),
            None => around([digits.to_f64().ok_or(Undecided)?], ROUNDING_ERROR)?,
        };
        whole.shifted(-i64::from(scale))
    }

    fn unary(&self, unary: Unary, a: &Estimate) -> Outcome<Self> {
        Ok(Some(match (unary, *a) {
            (Unary::Power(exponent), _) => a.power(exponent)?,
            (Unary::Absolute, _) if a.sign()?.is_lt() => a.negate()?,
            (Unary::Absolute, _) => *a,
            (Unary::Root, _) if a.sign()?.is_lt() => return Ok(None),
            (Unary::Root, _) => match a.exact_root() {
                Some(root) => root,
                None => around(a.ends().map(f64::sqrt), ROUNDING_ERROR)?,
            },
            (Unary::Log, _) if a.sign()?.is_le() => return Ok(None),
            (Unary::Log, Fraction(above, below)) if above == below => false.into(),
            (Unary::Log, _) => around(a.ends().map(f64::ln), LIBRARY_ERROR)?,
            (Unary::Exp, Fraction(0, _)) => true.into(),
            (Unary::Exp, _) => around(a.ends().map(f64::exp), LIBRARY_ERROR)?,
            (Unary::Round(decimals), _) => {
                Fraction(a.units(decimals)?, 1).shifted(-i64::from(decimals))?
            }
        }))
    }

    fn binary(&self, operator: Operator, &a: &Estimate, &b: &Estimate) -> Outcome<Self> {
        Ok(Some(match operator {
            Operator::Add => a.add(b)?,
            Operator::Subtract => a.add(b.negate()?)?,
            Operator::Multiply => a.multiply(b)?,
            Operator::Divide if b.sign()?.is_eq() => return Ok(None),
            Operator::Divide => a.multiply(b.reciprocal()?)?,
            Operator::Compare(comparison) => comparison.holds(a.add(b.negate()?)?.sign()?).into(),
            Operator::And | Operator::Or => return Err(Undecided),
        }))
    }

    fn is_zero(&self, a: &Estimate) -> Decided<bool> {
        Ok(a.sign()?.is_eq())
    }
}

impl Estimate {
    /// The number times `10^decimals`, to the nearest whole number, half to even.
    fn units(self, decimals: i32) -> Decided<i128> {
        match self.shifted(decimals.into())? {
            Fraction(above, below) => {
                let floor = above.div_euclid(below);
                let rest = above.rem_euclid(below);
                let goes_up = rest.cmp(&(below - rest)).then((floor & 1).cmp(&0)).is_gt();
                Ok(floor + i128::from(goes_up))
            }
            // Past 2^53 the bounds are different whole numbers, so the cast is exact.
            Between(low, high) if low.round_ties_even() == high.round_ties_even() => {
                Ok(low.round_ties_even() as i128)
            }
            Between(..) => Err(Undecided),
        }
    }

    fn sign(self) -> Decided<Ordering> {
        match self {
            Fraction(above, _) => Ok(above.cmp(&0)),
            Between(low, _) if low > 0.0 => Ok(Ordering::Greater),
            Between(_, high) if high < 0.0 => Ok(Ordering::Less),
            Between(..) => Err(Undecided),
        }
    }

    fn negate(self) -> Decided<Estimate> {
        Ok(match self {
            Fraction(above, below) => Fraction(above.checked_neg().ok_or(Undecided)?, below),
            Between(low, high) => Between(-high, -low),
        })
    }

    fn add(self, other: Estimate) -> Decided<Estimate> {
        let exact = || match (self, other) {
            (Fraction(a, b), Fraction(c, d)) if b == d => Some(Fraction(a.checked_add(c)?, b)),
            (Fraction(a, b), Fraction(c, d)) => {
                Some(Fraction(a.checked_mul(d)?.checked_add(c.checked_mul(b)?)?, b.checked_mul(d)?))
            }
            _ => None,
        };
        exact().map(Ok).unwrap_or_else(|| {
            let ([a, b], [c, d]) = (self.ends(), other.ends());
            around([a + c, b + d], ROUNDING_ERROR)
        })
    }

    fn multiply(self, other: Estimate) -> Decided<Estimate> {
        let exact = || match (self, other) {
            (Fraction(0, _), _) | (_, Fraction(0, _)) => Some(false.into()),
            (Fraction(a, b), Fraction(c, d)) => {
                Some(Fraction(a.checked_mul(c)?, b.checked_mul(d)?))
            }
            _ => None,
        };
        exact().map(Ok).unwrap_or_else(|| {
            let ([a, b], [c, d]) = (self.ends(), other.ends());
            around([a * c, a * d, b * c, b * d], ROUNDING_ERROR)
        })
    }

    /// The inverse of a number whose sign is known, and is not zero.
    fn reciprocal(self) -> Decided<Estimate> {
        match self {
            Fraction(above, below) => {
                Ok(Fraction(below * above.signum(), above.checked_abs().ok_or(Undecided)?))
            }
            Between(low, high) => around([1.0 / low, 1.0 / high], ROUNDING_ERROR),
        }
    }

    fn power(self, exponent: u32) -> Decided<Estimate> {
        if exponent < 2 {
            return Ok(if exponent == 0 { true.into() } else { self });
        }
        let half = self.power(exponent / 2)?;
        half.multiply(half)?.multiply(self.power(exponent % 2)?)
    }

    /// The number times `10^places`.
    fn shifted(self, places: i64) -> Decided<Estimate> {
        let exponent = places.unsigned_abs() as u32;
        let power = match 10i128.checked_pow(exponent) {
            Some(power) => Fraction(power, 1),
            None => Fraction(10, 1).power(exponent)?,
        };
        self.multiply(if places < 0 { power.reciprocal()? } else { power })
    }

    fn exact_root(self) -> Option<Estimate> {
        let Fraction(above, below) = self else { return None };
        let square = above.checked_mul(below)?;
        let root = square.checked_isqrt()?;
        (root * root == square).then_some(Fraction(root, below))
    }

    /// A float that is at most the number, and one that is at least it.
    fn ends(self) -> [f64; 2] {
        match self {
            Fraction(above, below) => {
                let quotient = above as f64 / below as f64;
                let error = quotient.abs() * ROUNDING_ERROR;
                [quotient - error, quotient + error]
            }
            Between(low, high) => [low, high],
        }
    }
}

/// Bounds on a number that lies among some `results`, each of which has this relative `error` or
/// has underflowed.
fn around<const COUNT: usize>(results: [f64; COUNT], error: f64) -> Decided<Estimate> {
    let margin = |result: f64| result.abs() * error + f64::MIN_POSITIVE;
    let low = results.into_iter().fold(f64::INFINITY, f64::min);
    let high = results.into_iter().fold(f64::NEG_INFINITY, f64::max);
    let (low, high) = (low - margin(low), high + margin(high));
    let is_finite = results.into_iter().chain([low, high]).all(f64::is_finite);
    if is_finite { Ok(Between(low, high)) } else { Err(Undecided) }
}
