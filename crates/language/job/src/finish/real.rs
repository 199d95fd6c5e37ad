//! The numbers that a receiver computes with: fractions, their square roots, and rounded numbers.

use std::cmp::Ordering;

use num_bigint::BigInt;
use num_integer::Integer;
use num_rational::BigRational;
use num_traits::{One, Signed, ToPrimitive, Zero};

use super::series::{self, magnitude};
use crate::decimal::{Decimal, power_of_ten, ten_to, with_point};
use crate::syntax::Operator;

const SIGNIFICANT_DIGITS: i64 = 17;
/// A rounded number lies between 2 to this power and its inverse.
const MAX_MAGNITUDE: i64 = 1 << 16;
/// A rounded number above 2 to this power may have no known decimals, so `round` leaves it alone.
const MAX_ROUNDED_MAGNITUDE: i64 = 512;

/// The number `factor * sqrt(radicand)`.
///
/// Products and quotients of such numbers stay exact, so that a correlation of 1 prints as `1`.
/// A sum of unlike roots, a root of a root, a logarithm or an exponential is rounded to the
/// `precision` in bits that is given.
#[derive(Clone, Debug)]
pub(crate) struct Real {
    factor: BigRational,
    /// This is 1, or else not a perfect square.
    radicand: BigInt,
    exact: bool,
}

impl From<BigRational> for Real {
    fn from(factor: BigRational) -> Self {
        Real { factor, radicand: BigInt::one(), exact: true }
    }
}

impl From<bool> for Real {
    fn from(condition: bool) -> Self {
        Real::scaled(u8::from(condition).into(), 0)
    }
}

impl Real {
    pub(crate) fn scaled(digits: BigInt, scale: u32) -> Self {
        Real::from(if scale == 0 {
            digits.into()
        } else {
            BigRational::new(digits, power_of_ten(scale))
        })
    }

    /// The number `units / 10^decimals`.
    pub(crate) fn from_units(units: BigInt, decimals: i32) -> Self {
        Real::from(ten_to(-decimals) * units)
    }

    /// A rounded number with this value, if that is finite.
    pub(crate) fn approximately(value: f64) -> Option<Real> {
        BigRational::from_float(value).map(Real::inexact)
    }

    /// The nearest float, give or take its last bit. Past their range it is infinite or zero.
    pub(crate) fn to_f64(&self) -> f64 {
        self.rounded(128).to_f64().unwrap_or(f64::NAN)
    }

    /// About log2 of the number's size.
    pub(crate) fn magnitude(&self) -> i64 {
        magnitude(&self.factor) + self.radicand.bits() as i64 / 2
    }

    pub(crate) fn as_fraction(&self) -> Option<&BigRational> {
        (self.exact && self.radicand.is_one()).then_some(&self.factor)
    }

    pub(crate) fn sign(&self) -> Ordering {
        self.factor.numer().cmp(&BigInt::ZERO)
    }

    pub(crate) fn negate(&self) -> Real {
        Real { factor: -&self.factor, ..self.clone() }
    }

    pub(crate) fn absolute(&self) -> Real {
        Real { factor: self.factor.abs(), ..self.clone() }
    }

    pub(crate) fn add(&self, other: &Real, precision: u64) -> Real {
        if self.factor.is_zero() || other.factor.is_zero() {
            return if self.factor.is_zero() { other.clone() } else { self.clone() };
        }
        if self.exact && other.exact {
            let ratio = match self.radicand == other.radicand {
                true => Some(BigRational::one()),
                false => exact_root(&(&self.radicand * &other.radicand))
                    .map(|root| BigRational::new(root, self.radicand.clone())),
            };
            if let Some(ratio) = ratio {
                return Real::new(
                    &self.factor + &other.factor * ratio,
                    self.radicand.clone(),
                    true,
                );
            }
        }
        let (a, b) = (self.rounded(precision), other.rounded(precision));
        let sum = &a + b;
        // What is left when all but the last guard bits cancel is only rounding.
        let cancelled = magnitude(&sum) < magnitude(&a) - precision as i64 + 64;
        Real::inexact(if cancelled { BigRational::zero() } else { sum })
    }

    pub(crate) fn multiply(&self, other: &Real) -> Real {
        Real::new(
            &self.factor * &other.factor,
            &self.radicand * &other.radicand,
            self.exact && other.exact,
        )
    }

    pub(crate) fn divide(&self, other: &Real) -> Option<Real> {
        let inverse =
            (!other.factor.is_zero()).then(|| (&other.factor * &other.radicand).recip())?;
        Some(self.multiply(&Real { factor: inverse, ..other.clone() }))
    }

    /// The result of an operator of the language, or `None` for `null`.
    pub(crate) fn binary(&self, operator: Operator, other: &Real, precision: u64) -> Option<Real> {
        let difference = || self.add(&other.negate(), precision);
        let result = match operator {
            Operator::Add => self.add(other, precision),
            Operator::Subtract => difference(),
            Operator::Multiply | Operator::And => self.multiply(other),
            Operator::Divide => self.divide(other)?,
            Operator::Or => Real::from(self.sign().is_ne() || other.sign().is_ne()),
            Operator::Compare(comparison) => Real::from(comparison.holds(difference().sign())),
        };
        result.trimmed(precision)
    }

    pub(crate) fn power(&self, exponent: u32, precision: u64) -> Option<Real> {
        if !self.exact && exponent > 1 {
            let half = self.power(exponent / 2, precision)?;
            let rest = self.power(exponent % 2, precision)?;
            return half.multiply(&half).multiply(&rest).trimmed(precision);
        }
        let factor = num_traits::Pow::pow(&self.factor, exponent) * self.radicand.pow(exponent / 2);
        Some(Real::new(factor, self.radicand.pow(exponent % 2), self.exact || exponent == 0))
    }

    /// Drops the digits of a rounded number that mean nothing, which every product would double.
    /// Past [`MAX_MAGNITUDE`] it overflows to `None`, or underflows to zero.
    fn trimmed(self, precision: u64) -> Option<Real> {
        match self.magnitude() {
            _ if self.exact => Some(self),
            large if large > MAX_MAGNITUDE => None,
            small if small < -MAX_MAGNITUDE => Some(Real::from(false)),
            _ => Some(Real::inexact(self.rounded(precision))),
        }
    }

    /// The natural logarithm, if the number is positive.
    pub(crate) fn log(&self, precision: u64) -> Option<Real> {
        if self.sign().is_le() {
            return None;
        }
        // A rounded number can be 1 in all but its guard bits.
        if self.add(&Real::from(true).negate(), precision).sign().is_eq() {
            return Some(Real::from(false));
        }
        Some(Real::inexact(match self.radicand.is_one() {
            true => series::log(&self.factor, precision),
            false => series::log(&self.square(), precision) / BigInt::from(2),
        }))
    }

    /// `e` to this power. It overflows and underflows like [`Real::trimmed`].
    pub(crate) fn exp(&self, precision: u64) -> Option<Real> {
        match self.sign() {
            Ordering::Equal => Some(Real::from(true)),
            sign if self.magnitude() > i64::from(MAX_MAGNITUDE.ilog2()) + 1 => {
                sign.is_lt().then(|| Real::from(false))
            }
            _ => Real::inexact(series::exp(&self.rounded(precision), precision)).trimmed(precision),
        }
    }

    /// The nearest number with so many decimals, half to even.
    pub(crate) fn round(&self, decimals: i32, precision: u64) -> Real {
        if !self.exact && self.magnitude() > MAX_ROUNDED_MAGNITUDE {
            return self.clone();
        }
        Real::from_units(self.units(decimals, precision), decimals)
    }

    /// The number times `10^decimals`, to the nearest whole number, half to even. A rounded number
    /// is a tie if it is one in all but its guard bits, as `exp(log(2.5))` is.
    pub(crate) fn units(&self, decimals: i32, precision: u64) -> BigInt {
        let nearest = self.digits(decimals.into());
        // A tie has been rounded away from zero, and an exact root is never one.
        let is_tie_with = |neighbour: i32| {
            let half = BigRational::new(&nearest * 2 + neighbour, 2.into()) / ten_to(decimals);
            (!self.exact || self.radicand.is_one())
                && self.absolute().add(&Real::from(-half), precision).sign().is_eq()
        };
        let step = [-1, 1].into_iter().find(|&step| nearest.is_odd() && is_tie_with(step));
        let even = &nearest + step.unwrap_or(0);
        if self.factor.is_negative() { -even } else { even }
    }

    pub(crate) fn root(&self, precision: u64) -> Option<Real> {
        if self.factor.is_negative() {
            return None;
        }
        let square = self.as_fraction().cloned().unwrap_or_else(|| self.rounded(precision));
        let factor = BigRational::new(BigInt::one(), square.denom().clone());
        Some(Real::new(factor, square.numer() * square.denom(), self.as_fraction().is_some()))
    }

    /// Every digit of a decimal that ends, and 17 significant digits of any other number.
    pub(crate) fn text(&self) -> String {
        if let Some(decimal) = self
            .as_fraction()
            .and_then(|exact| Decimal::from_fraction(exact.numer(), exact.denom()))
        {
            return decimal.to_string();
        }
        // log10(2) is just above 0.3, so this starts near the leading digit's place.
        let mut leading = self.magnitude() * 30103 / 100000;
        let digits = loop {
            let digits = self.digits(SIGNIFICANT_DIGITS - 1 - leading);
            match (digits.to_string().len() as i64).cmp(&SIGNIFICANT_DIGITS) {
                Ordering::Greater => leading += 1,
                // Rounding up can reach 10^16 one place too high, so look at the next digit as well.
                _ if (self.digits(SIGNIFICANT_DIGITS - leading).to_string().len() as i64)
                    <= SIGNIFICANT_DIGITS =>
                {
                    leading -= 1
                }
                _ => break if self.factor.is_negative() { -digits } else { digits },
            }
        };
        match leading {
            -7..SIGNIFICANT_DIGITS => {
                with_point(&digits, (SIGNIFICANT_DIGITS - 1 - leading) as usize)
            }
            _ => format!("{}e{leading}", with_point(&digits, SIGNIFICANT_DIGITS as usize - 1)),
        }
    }

    fn new(factor: BigRational, radicand: BigInt, exact: bool) -> Real {
        if factor.is_zero() || radicand.is_zero() {
            return Real::from(false);
        }
        match exact_root(&radicand) {
            Some(root) if !root.is_one() => {
                Real { factor: factor * root, radicand: BigInt::one(), exact }
            }
            _ => Real { factor, radicand, exact },
        }
    }

    fn inexact(value: BigRational) -> Real {
        Real::new(value, BigInt::one(), false)
    }

    fn square(&self) -> BigRational {
        &self.factor * &self.factor * &self.radicand
    }

    /// The magnitude times `10^shift`, to the nearest whole number.
    fn digits(&self, shift: i64) -> BigInt {
        let (mut numerator, mut denominator) =
            (self.factor.numer().abs(), self.factor.denom().clone());
        *(if shift < 0 { &mut denominator } else { &mut numerator }) *=
            power_of_ten(shift.unsigned_abs() as u32);
        let doubled = (numerator.pow(2) * &self.radicand * 4u8 / denominator.pow(2)).sqrt();
        (doubled + 1) / 2
    }

    fn rounded(&self, precision: u64) -> BigRational {
        let shift = (precision as i64 - magnitude(&self.factor)).max(0) as u64;
        let root = (&self.radicand << (2 * precision)).sqrt();
        let scaled = ((self.factor.numer() * root) << shift) / (self.factor.denom() << precision);
        series::times_power_of_two(scaled, -(shift as i64))
    }
}

fn exact_root(square: &BigInt) -> Option<BigInt> {
    Some(square.sqrt()).filter(|root| &(root * root) == square)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fraction(numerator: i128, denominator: i128) -> Real {
        BigRational::new(numerator.into(), denominator.into()).into()
    }

    fn root(square: i128) -> Real {
        fraction(square, 1).root(256).unwrap()
    }

    #[test]
    fn prints_decimals_whole_and_other_numbers_to_17_digits() {
        assert_eq!(fraction(-1, 1024).text(), "-0.0009765625");
        assert_eq!(fraction(2, 3).text(), "0.66666666666666667");
        assert_eq!(fraction(-100, 3).text(), "-33.333333333333333");
        assert_eq!(fraction(10i128.pow(30), 3).text(), "3.3333333333333333e29");
        assert_eq!(fraction(1, 3 * 10i128.pow(20)).text(), "3.3333333333333333e-21");
        assert_eq!(root(2).text(), "1.4142135623730950");
    }

    #[test]
    fn rounding_near_a_power_of_ten_keeps_17_digits() {
        let third = 3 * 10i128.pow(17);
        assert_eq!(fraction(third - 4, third).text(), "0.99999999999999999");
        assert_eq!(fraction(third - 1, third).text(), "1.0000000000000000");
    }

    #[test]
    fn roots_stay_exact_where_they_can() {
        assert_eq!(fraction(1, 100).root(256).unwrap().text(), "0.1");
        assert_eq!(root(2).multiply(&root(8)).text(), "4");
        assert_eq!(root(8).add(&root(2).negate(), 256).divide(&root(2)).unwrap().text(), "1");
        let sum = root(2).add(&root(3), 256);
        assert_eq!(sum.text(), "3.1462643699419723");
        assert_eq!(sum.add(&root(3).negate(), 256).add(&root(2).negate(), 256).text(), "0");
        assert!(fraction(-1, 4).root(256).is_none());
    }
}
