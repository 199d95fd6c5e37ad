//! Keys that are numbers, with all their digits. This is part of the [normal form](super::normal),
//! so what it takes for a number, and how it writes one, must never change.

use super::normal::is_digits;
use crate::DecimalMark::{self, Comma, Point};
use crate::number::MarkHint;

/// A longer exponent is no float's, and the key is then text.
const EXPONENT_DIGITS: usize = 3;

/// Floats and spreadsheets keep this many digits.
const FLOAT_DIGITS: i32 = 15;

/// Spreadsheets save a number of this many digits as `1.23457E+11`.
const SHORTENED_DIGITS: i32 = 12;

pub(super) struct Numeral {
    negative: bool,
    /// The digits as written, from the first that is not zero.
    digits: String,
    /// How many digits stand before the decimal mark, once the exponent is applied.
    whole_digits: i32,
    has_exponent: bool,
    pub(super) hint: MarkHint,
}

impl Numeral {
    /// Parses a [`plain`](super::normal::plain) text. One like `1,234` is read as a fraction.
    pub(super) fn parse(text: &str) -> Option<Self> {
        let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
        let (mantissa, exponent) = match unsigned.split_once('e') {
            Some((mantissa, exponent)) => (mantissa, Some(parse_exponent(mantissa, exponent)?)),
            None => (unsigned, None),
        };
        // The last point or comma is the decimal mark, unless it occurs twice.
        let mark = mantissa.chars().rfind(|character| matches!(character, '.' | ','));
        let decimal = mark.filter(|&mark| mantissa.matches(mark).count() == 1);
        let (whole, fraction) =
            decimal.and_then(|mark| mantissa.split_once(mark)).unwrap_or((mantissa, ""));
        let is_whole = is_digits(whole) || is_grouped(whole);
        if !(is_whole && fraction.is_empty()
            || (is_whole || whole.is_empty()) && is_digits(fraction))
        {
            return None;
        }
        let could_be_grouped =
            exponent.is_none() && is_grouped(mantissa) && !whole.starts_with('0');
        let as_mark = |mark| if mark == '.' { Point } else { Comma };
        let hint = match (decimal.map(as_mark), mark) {
            (Some(mark), _) if could_be_grouped => MarkHint::Ambiguous(mark),
            (Some(mark), _) if !fraction.is_empty() => MarkHint::Shows(mark),
            (None, Some(separator)) => {
                MarkHint::Shows(if separator == '.' { Comma } else { Point })
            }
            _ => MarkHint::Neutral,
        };
        let digits = mantissa.chars().filter(char::is_ascii_digit);
        let digits: String = digits.skip_while(|&digit| digit == '0').collect();
        Some(Self {
            negative: text.starts_with('-'),
            whole_digits: digits.len() as i32 - fraction.len() as i32 + exponent.unwrap_or(0),
            digits,
            has_exponent: exponent.is_some(),
            hint,
        })
    }

    /// Settles a number like `1,234`.
    pub(super) fn apply(&mut self, mark: DecimalMark) {
        if matches!(self.hint, MarkHint::Ambiguous(separator) if separator != mark) {
            self.whole_digits += 3;
        }
    }

    /// The number in full, with a decimal point, and with no sign or zero that it does not need.
    pub(super) fn normal(&self) -> String {
        let digits = self.digits.trim_end_matches('0');
        let sign = if self.negative { "-" } else { "" };
        let zeros = |count: i32| "0".repeat(count as usize);
        match self.whole_digits {
            _ if digits.is_empty() => "0".into(),
            ..=0 => format!("{sign}0.{}{digits}", zeros(-self.whole_digits)),
            whole => match digits.split_at_checked(whole as usize) {
                Some((whole, fraction)) if !fraction.is_empty() => {
                    format!("{sign}{whole}.{fraction}")
                }
                _ => format!("{sign}{digits}{}", zeros(whole - digits.len() as i32)),
            },
        }
    }

    /// Whether it is like `1.23457e+11`. One such key can be exact, but a column of them is rounded.
    pub(super) fn is_shortened(&self, spelling: &str) -> bool {
        self.significant_digits() > 2 && self.is_padded(spelling)
    }

    /// Whether the program that wrote `spelling` is likely to have dropped its last digits.
    pub(super) fn looks_rounded(&self, spelling: &str, is_number_cell: bool) -> bool {
        let significant = self.significant_digits();
        if self.whole_digits > FLOAT_DIGITS && significant > 0 {
            return self.has_exponent || is_number_cell && significant <= FLOAT_DIGITS;
        }
        // R writes `1.2e+07` only where that is exact and shorter, and Java's `1.2E7` is exact too.
        // A fixed precision gives itself away by a form that saves no room, like `1.23457e+06`.
        let saves_no_room = spelling.len() as i32 > self.whole_digits;
        let is_from_sheet = spelling.contains("E+") && self.whole_digits >= SHORTENED_DIGITS;
        is_from_sheet && self.is_padded(spelling) || saves_no_room && self.is_shortened(spelling)
    }

    /// Whether a signed exponent in `spelling` supplies digits that were not written.
    fn is_padded(&self, spelling: &str) -> bool {
        (1..self.whole_digits).contains(&(self.digits.len() as i32))
            && (spelling.contains("E+") || spelling.contains("e+"))
    }

    fn significant_digits(&self) -> i32 {
        self.digits.trim_end_matches('0').len() as i32
    }
}

/// Programs write an exponent with a sign, or after a decimal mark. So `12e3` is a code.
fn parse_exponent(mantissa: &str, exponent: &str) -> Option<i32> {
    let digits = exponent.strip_prefix(['-', '+']);
    let digits = digits.or(mantissa.contains(['.', ',']).then_some(exponent))?;
    (is_digits(digits) && digits.len() <= EXPONENT_DIGITS).then(|| exponent.parse().ok())?
}

/// Whether `text` is digits in groups of three, or of two before the last three as in India.
fn is_grouped(text: &str) -> bool {
    let Some(separator) = text.chars().find(|character| ",. '".contains(*character)) else {
        return false;
    };
    let shape: Option<Vec<_>> =
        text.split(separator).map(|group| is_digits(group).then_some(group.len())).collect();
    match shape.as_deref() {
        Some([1..=3, rest @ ..]) if rest.iter().all(|&size| size == 3) => true,
        Some([1..=2, middle @ .., 3]) => separator == ',' && middle.iter().all(|&size| size == 2),
        _ => false,
    }
}
