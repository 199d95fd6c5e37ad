//! Exact decimal numbers.

use std::fmt;

use num_bigint::BigInt;
use num_integer::Integer;
use num_rational::BigRational;
use num_traits::{Signed, Zero};

/// No number has more decimals than this, nor a literal more digits.
pub(crate) const MAX_DIGITS: u32 = 1200;

/// The number `digits / 10^scale`, with no trailing zero after the point.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Decimal {
    pub digits: BigInt,
    pub scale: u32,
}

impl Decimal {
    pub(crate) fn new(mut digits: BigInt, mut scale: u32) -> Self {
        // A machine word's worth of zeros at a time, and then one at a time.
        for zeros in [19, 1] {
            let power = 10u64.pow(zeros);
            while scale >= zeros && (&digits % power).is_zero() {
                digits /= power;
                scale -= zeros;
            }
        }
        Decimal { digits, scale }
    }

    /// Reads `-12.5`, `.5` or `1e3`. Gives `None` for other text and past [`MAX_DIGITS`].
    pub(crate) fn parse(text: &str) -> Option<Self> {
        let (mantissa, exponent) = match text.split_once(['e', 'E']) {
            Some((mantissa, exponent)) => (mantissa, exponent.parse::<i32>().ok()?),
            None => (text, 0),
        };
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let scale = fraction.len() as i64 - i64::from(exponent);
        let longest = (mantissa.len() as i64 - scale.min(0)).max(scale);
        if longest > i64::from(MAX_DIGITS) || !fraction.bytes().all(|byte| byte.is_ascii_digit()) {
            return None;
        }
        let digits: BigInt = format!("{whole}{fraction}").parse().ok()?;
        Some(Decimal::new(digits * power_of_ten((-scale).max(0) as u32), scale.max(0) as u32))
    }

    /// The fraction as a decimal, if its expansion ends.
    pub(crate) fn from_fraction(numerator: &BigInt, denominator: &BigInt) -> Option<Self> {
        if denominator.is_zero() {
            return None;
        }
        let mut rest = (denominator / numerator.gcd(denominator)).abs();
        let twos = rest.trailing_zeros()?;
        rest >>= twos;
        let mut fives = 0;
        while (&rest % 5u8).is_zero() {
            rest /= 5u8;
            fives += 1;
        }
        let scale = u32::try_from(twos.max(fives)).ok()?;
        (rest == BigInt::from(1))
            .then(|| Decimal { digits: numerator * power_of_ten(scale) / denominator, scale })
    }
}

impl fmt::Display for Decimal {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&with_point(&self.digits, self.scale as usize))
    }
}

/// `digits` with a point before the last `scale` of them.
pub(crate) fn with_point(digits: &BigInt, scale: usize) -> String {
    let mut text = digits.magnitude().to_string();
    if scale > 0 {
        text.insert_str(0, &"0".repeat((scale + 1).saturating_sub(text.len())));
        text.insert(text.len() - scale, '.');
    }
    if digits.is_negative() {
        text.insert(0, '-');
    }
    text
}

/// `10^exponent`, for an exponent of either sign.
pub(crate) fn ten_to(exponent: i32) -> BigRational {
    BigRational::from(BigInt::from(10)).pow(exponent)
}

pub(crate) fn power_of_ten(exponent: u32) -> BigInt {
    BigInt::from(10).pow(exponent)
}
