//! Whether a printed output is the answer.

use hushmath_job::Value;
use num_bigint::BigInt;
use num_rational::BigRational;
use num_traits::{Signed, Zero};

use crate::direct::{Answer, Cell, DECIMALS, scaled};

/// `rounded` says that `answer` rests on a root, logarithm or exponential that was rounded.
pub(crate) fn agrees(value: &Value, answer: &Answer, rounded: bool) -> bool {
    let cell = |value: &Value, cell: &Cell| match (value, cell) {
        (Value::Null, Cell::Missing) => true,
        _ if value.is_withheld() => *cell == Cell::Withheld,
        (Value::Number(text), Cell::Number(number)) => prints(text, number, rounded),
        (Value::Number(text), Cell::About { value, tolerance }) => {
            (text.parse::<f64>().unwrap() - value).abs() <= *tolerance
        }
        (Value::Number(text), Cell::Label(date)) => text == date,
        _ => false,
    };
    match (value, answer) {
        (_, Answer::Scalar(expected)) => cell(value, expected),
        (Value::Column(values), Answer::Column(cells)) => pairwise(values, cells, cell),
        // A regression's coefficients are null or withheld as a whole.
        (Value::Null | Value::Number(_), Answer::Column(cells)) => {
            cells.len() > 1 && cells.iter().all(|expected| cell(value, expected))
        }
        (Value::Matrix(values), Answer::Matrix(rows, _)) => {
            pairwise(values, rows, |values, cells| pairwise(values, cells, cell))
        }
        (Value::Groups(values), Answer::Groups(groups)) => {
            pairwise(values, groups, |(label, value), (expected, answer)| {
                label == expected && agrees(value, answer, rounded)
            })
        }
        _ => false,
    }
}

fn pairwise<A, B>(a: &[A], b: &[B], agree: impl Fn(&A, &B) -> bool) -> bool {
    a.len() == b.len() && a.iter().zip(b).all(|(a, b)| agree(a, b))
}

/// A decimal that ends prints whole, and any other number rounded to 17 significant digits.
fn prints(text: &str, number: &BigRational, rounded: bool) -> bool {
    let (mantissa, exponent) = text.split_once('e').unwrap_or((text, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let digits: BigInt = format!("{whole}{fraction}").parse().unwrap();
    let unit = scaled(10, 0).pow(exponent.parse::<i32>().unwrap() - fraction.len() as i32);
    let error = (&unit * &digits - number).abs();
    let ends = (BigInt::from(10).pow(number.denom().bits() as u32) % number.denom()).is_zero();
    if ends && !rounded {
        return error.is_zero() && !fraction.ends_with('0');
    }
    // Roots may multiply out, or cancel, to a decimal that ends.
    let is_exact = rounded && error <= scaled(1, DECIMALS / 2) * (number.abs() + scaled(1, 0));
    is_exact || digits.magnitude().to_string().len() == 17 && error * scaled(2, 0) <= unit
}
