//! One cell as a reader sees it.

use std::borrow::Cow;

use hushmath_job::{Entry, Value};

/// The significant digits of a number that the receiver has rounded.
const ROUNDED_DIGITS: usize = 17;
/// The significant digits that a table shows of such a number.
pub(crate) const SHOWN_DIGITS: usize = 6;
/// A rounded number below this power of ten is written with an exponent.
const LEAST_PLAIN_POWER: i64 = -4;
/// A tail probability is never zero, so a zero is one that a float could not hold.
const UNDERFLOW: &str = "<1e-300";

/// What a table shows in a cell.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Figure<'a> {
    Number(Cow<'a, str>),
    Date(&'a str),
    Withheld,
    Null,
}

impl<'a> Figure<'a> {
    /// `field` is the cell's name, if it is part of a record.
    pub(crate) fn new(cell: &'a Value, entry: &Entry, field: Option<&str>) -> Self {
        let Value::Number(text) = cell else { return Figure::Null };
        match entry {
            _ if cell.is_withheld() => Figure::Withheld,
            Entry::Date => Figure::Date(text),
            Entry::Exact => Figure::Number(text.into()),
            _ if field == Some("p") && text == "0" => Figure::Number(UNDERFLOW.into()),
            _ => Figure::Number(shortened(text).map_or(text.into(), Cow::Owned)),
        }
    }

    pub(crate) fn text(&self) -> &str {
        match self {
            Figure::Number(text) => text,
            Figure::Date(text) => text,
            Figure::Withheld => Value::WITHHELD,
            Figure::Null => "null",
        }
    }

    /// What follows a number's whole part: its point, its decimals and its exponent.
    pub(crate) fn tail(&self) -> Option<&str> {
        let Figure::Number(text) = self else { return None };
        Some(text.find(['.', 'e']).map_or("", |point| &text[point..]))
    }
}

/// A cell's value, for drawing it.
pub(crate) fn approximately(cell: &Value) -> Option<f64> {
    let Value::Number(text) = cell else { return None };
    text.parse().ok().filter(|number: &f64| number.is_finite())
}

/// A float, written as a table writes a rounded number.
pub(crate) fn rounded(number: f64) -> String {
    let scientific = format!("{number:.*e}", ROUNDED_DIGITS - 1);
    shortened(&scientific).unwrap_or_else(|| number.to_string())
}

/// Rounds a number that was rounded already to [`SHOWN_DIGITS`], or to a whole number if that has
/// more. Zeros at the end stay, to show that it is not exact. Gives `None` for an exact decimal.
fn shortened(text: &str) -> Option<String> {
    let (sign, magnitude) = text.split_at(usize::from(text.starts_with('-')));
    let (mantissa, exponent) = magnitude.split_once('e').unwrap_or((magnitude, "0"));
    let written = || mantissa.bytes().filter(u8::is_ascii_digit);
    let zeros = written().take_while(|&digit| digit == b'0').count();
    if written().count() - zeros != ROUNDED_DIGITS {
        return None;
    }
    let digits = written().fold(0, |digits, digit| digits * 10 + u64::from(digit - b'0'));
    let whole = mantissa.find('.').unwrap_or(mantissa.len());
    // This is the power of ten that the first digit stands for.
    let mut power = exponent.parse::<i64>().ok()? + whole as i64 - zeros as i64 - 1;

    let is_plain = |power| (LEAST_PLAIN_POWER..ROUNDED_DIGITS as i64).contains(&power);
    let length = |power| match is_plain(power) {
        true => (power + 1).max(SHOWN_DIGITS as i64) as usize,
        false => SHOWN_DIGITS,
    };
    let unit = 10u64.pow((ROUNDED_DIGITS - length(power)) as u32);
    let mut kept = ((digits + unit / 2) / unit).to_string();
    if kept.len() > length(power) {
        power += 1;
        kept.truncate(length(power));
    }
    Some(match power {
        _ if !is_plain(power) => format!("{sign}{}.{}e{power}", &kept[..1], &kept[1..]),
        ..0 => format!("{sign}0.{}{kept}", "0".repeat((-power - 1) as usize)),
        _ => match kept.split_at(power as usize + 1) {
            (whole, "") => format!("{sign}{whole}"),
            (whole, decimals) => format!("{sign}{whole}.{decimals}"),
        },
    })
}

#[cfg(test)]
mod tests {
    use rand::prelude::*;

    use super::*;

    fn shown(text: &str, entry: Entry, field: Option<&str>) -> String {
        Figure::new(&Value::Number(text.into()), &entry, field).text().to_owned()
    }

    #[test]
    fn a_rounded_number_keeps_six_digits_and_its_whole_part() {
        for (text, expected) in [
            ("0.66666666666666667", "0.666667"),
            ("-33.333333333333333", "-33.3333"),
            ("1.5000000333333333", "1.50000"),
            ("123456.66666666667", "123457"),
            ("98765432.666666667", "98765433"),
            ("33333333333333333", "33333333333333333"),
            ("3.3333333333333333e29", "3.33333e29"),
            ("0.00033333333333333333", "0.000333333"),
            ("-0.000033333333333333333", "-3.33333e-5"),
            ("6.6666666666666667e-400", "6.66667e-400"),
            ("0.99999999999999999", "1.00000"),
            ("99999.966666666667", "100000"),
            ("999999.66666666667", "1000000"),
            ("9999999999999999.7", "10000000000000000"),
            ("0.000099999999666666667", "0.000100000"),
            ("9.9999999666666667e20", "1.00000e21"),
        ] {
            assert_eq!(shown(text, Entry::Finished, None), expected);
        }
    }

    #[test]
    fn an_exact_decimal_is_shown_in_full() {
        for text in ["0", "-7", "0.0009765625", "1789260.35", "0.123456789012345678901"] {
            assert_eq!(shown(text, Entry::Finished, None), text);
        }
        assert_eq!(shown("123456789012345.67", Entry::Exact, None), "123456789012345.67");
    }

    #[test]
    fn only_a_probability_of_zero_is_an_underflow() {
        assert_eq!(shown("0", Entry::Record, Some("p")), "<1e-300");
        assert_eq!(shown("0", Entry::Record, Some("t")), "0");
    }

    #[test]
    fn rounding_agrees_with_that_of_floats() {
        let mut random = StdRng::seed_from_u64(1);
        for _ in 0..5000 {
            let number = random.random_range(-1.0..1.0) * 10f64.powi(random.random_range(-20..25));
            let expected = match (1e6..1e17).contains(&number.abs()) {
                true => number.round(),
                false => format!("{number:.5e}").parse().unwrap(),
            };
            assert_eq!(rounded(number).parse::<f64>().unwrap(), expected, "{number}");
        }
    }
}
