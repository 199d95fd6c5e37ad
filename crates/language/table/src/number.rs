//! Parses numbers as people write them, exactly.

use std::cmp::Ordering;

use crate::row::{Cell, CellKind};
use crate::scaled::Scaled;
use crate::text::to_half_width;

/// Bounds and values, once scaled, have at most this many digits.
pub const MAX_DIGITS: u32 = 36;
/// At most this many of them are decimals.
pub const MAX_DECIMALS: u32 = 18;

/// One more digit is kept than any value has, which is enough to round by.
const KEPT_DIGITS: u32 = MAX_DIGITS + 1;

const POWERS_OF_TEN: [u128; 39] = {
    let mut powers = [1; 39];
    let mut index = 1;
    while index < powers.len() {
        powers[index] = powers[index - 1] * 10;
        index += 1;
    }
    powers
};

/// A number with this many digits may be a printed float. An error of less than one part in
/// `10^NOISE_DIGITS` is then taken for rounding noise.
const FLOAT_DIGITS: usize = 15;
const NOISE_DIGITS: usize = 12;

/// The character between a number's whole part and its fraction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DecimalMark {
    /// `1,234.5`
    Point,
    /// `1.234,5`
    Comma,
}

/// Orders numbers by their sign, the place of their first digit, and their digits aligned to the
/// left.
pub(crate) type SortKey = (i32, i32, i128);

/// The number `digits * 10^exponent`, with a sign.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Number {
    negative: bool,
    /// This is below `10^KEPT_DIGITS`.
    digits: u128,
    exponent: i32,
    /// Whether digits other than zero were dropped from the end.
    truncated: bool,
    /// Whether it is known not to be a printed float, so that none of its digits is noise.
    is_exact: bool,
}

/// What a number's spelling says about the decimal mark.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum MarkHint {
    /// It reads the same under either mark.
    Neutral,
    /// It can be read only with this mark.
    Shows(DecimalMark),
    /// It is like `1,234` or `1.234`, and was parsed as if this separator were the decimal mark.
    Ambiguous(DecimalMark),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ScaleError {
    TooLarge,
    TooPrecise,
}

#[inline(always)]
pub(crate) fn parse(cell: &Cell<'_>) -> Option<(Number, MarkHint)> {
    if let Some(Scaled { digits, scale }) = cell.scaled() {
        let (negative, digits, exponent) =
            (digits < 0, digits.unsigned_abs().into(), -i32::from(scale));
        let number = Number { negative, digits, exponent, truncated: false, is_exact: true };
        return Some((number, MarkHint::Neutral));
    }
    let (number, hint) = parse_plain(cell.bytes).or_else(|| parse_text(&cell.text()))?;
    let number = Number { is_exact: cell.kind == CellKind::Exact, ..number };
    Some((number, if cell.kind.is_number() { MarkHint::Neutral } else { hint }))
}

/// Reads the digits that `text` starts with, if there are from 1 to 18, and gives what follows.
#[inline(always)]
pub(crate) fn leading_digits(text: &[u8]) -> Option<(i64, &[u8])> {
    let (mut number, mut rest) = (0i64, text);
    while let [digit @ b'0'..=b'9', after @ ..] = rest {
        (number, rest) = (number.wrapping_mul(10).wrapping_add((digit & 15).into()), after);
    }
    (1..=18).contains(&(text.len() - rest.len())).then_some((number, rest))
}

pub(crate) fn parse_boolean(text: &str) -> Option<bool> {
    text.eq_ignore_ascii_case("true")
        .then_some(true)
        .or(text.eq_ignore_ascii_case("false").then_some(false))
}

/// Like [`parse_boolean`], but also takes the words for yes and no, which count only in a column from
/// 0 to 1.
pub(crate) fn parse_flag(text: &str) -> Option<bool> {
    let is_among = |words: [&str; 3]| words.iter().any(|word| word.eq_ignore_ascii_case(text));
    parse_boolean(text)
        .or(is_among(["t", "yes", "y"]).then_some(true))
        .or(is_among(["f", "no", "n"]).then_some(false))
}

impl Number {
    pub(crate) fn negated(self) -> Self {
        Self { negative: !self.negative, ..self }
    }

    /// The value of an ambiguous number with this `separator`, once the decimal `mark` is known.
    pub(crate) fn with_mark(self, separator: DecimalMark, mark: DecimalMark) -> Self {
        if separator == mark { self } else { Self { exponent: self.exponent + 3, ..self } }
    }

    /// The number times `10^decimals`, of magnitude `10^MAX_DIGITS` at most.
    #[inline(always)]
    pub(crate) fn scaled(&self, decimals: u32, round: bool) -> Result<i128, ScaleError> {
        let shift = self.exponent + decimals as i32;
        let power = POWERS_OF_TEN.get(shift.unsigned_abs() as usize);
        let magnitude = if shift == 0 || self.digits == 0 {
            self.digits
        } else if shift > 0 {
            power.and_then(|power| power.checked_mul(self.digits)).ok_or(ScaleError::TooLarge)?
        } else {
            // Any divisor past the table is more than twice the digits, as this one is.
            let divisor = power.copied().unwrap_or(u128::MAX);
            let (quotient, remainder) = (self.digits / divisor, self.digits % divisor);
            let is_exact = remainder == 0 && !self.truncated;
            if !round && !is_exact && !self.is_noise(remainder, divisor) {
                return Err(ScaleError::TooPrecise);
            }
            let up_on_tie = self.truncated || quotient % 2 == 1;
            quotient + u128::from(2 * remainder + u128::from(up_on_tie) > divisor)
        };
        if magnitude >= POWERS_OF_TEN[MAX_DIGITS as usize] {
            return Err(ScaleError::TooLarge);
        }
        Ok(if self.negative { -(magnitude as i128) } else { magnitude as i128 })
    }

    /// The fewest decimals that hold it, a float's noise aside.
    pub(crate) fn decimals(&self) -> u32 {
        let fits = |&decimals: &u32| self.scaled(decimals, false) != Err(ScaleError::TooPrecise);
        (0..=MAX_DECIMALS).find(fits).unwrap_or(u32::MAX)
    }

    pub(crate) fn compare(&self, other: &Self) -> Ordering {
        self.sort_key().cmp(&other.sort_key())
    }

    /// A key that two numbers share exactly if they are equal, or `None` if digits were dropped.
    pub(crate) fn exact_sort_key(&self) -> Option<SortKey> {
        (!self.truncated).then(|| self.sort_key())
    }

    fn sort_key(&self) -> SortKey {
        let Some(log) = self.digits.checked_ilog10() else { return (0, 0, 0) };
        let aligned = (self.digits * POWERS_OF_TEN[(KEPT_DIGITS - 1 - log) as usize]) as i128;
        let sign = if self.negative { -1 } else { 1 };
        (sign, sign * (self.exponent + log as i32), i128::from(sign) * aligned)
    }

    /// Whether only a float's noise keeps the digits from being a multiple of `divisor`. In a
    /// very large number, what is a hundredth of the last declared digit or more is no noise.
    fn is_noise(&self, remainder: u128, divisor: u128) -> bool {
        let error = remainder.min(divisor - remainder);
        !self.is_exact
            && self.digits >= POWERS_OF_TEN[FLOAT_DIGITS - 1]
            && error <= self.digits / POWERS_OF_TEN[NOISE_DIGITS]
            && error < divisor / 100
    }

    /// Appends a digit to `digits`, or drops it and scales up the rest.
    fn push(&mut self, digit: u8) {
        if self.digits < POWERS_OF_TEN[KEPT_DIGITS as usize - 1] {
            self.digits = self.digits * 10 + u128::from(digit - b'0');
        } else {
            self.exponent += 1;
            self.truncated |= digit != b'0';
        }
    }
}

/// A fast path for the common spelling: a minus, up to 19 digits and one mark. It agrees with
/// [`parse_any`] wherever it succeeds.
#[inline(always)]
fn parse_plain(bytes: &[u8]) -> Option<(Number, MarkHint)> {
    let unsigned = bytes.strip_prefix(b"-").unwrap_or(bytes);
    if unsigned.len() > 19 || !unsigned.first()?.is_ascii_digit() {
        return None;
    }
    let (mut digits, mut mark) = (0u64, None);
    for (index, &byte) in unsigned.iter().enumerate() {
        if byte.is_ascii_digit() {
            digits = digits.wrapping_mul(10).wrapping_add(u64::from(byte - b'0'));
        } else if mark.replace((index, mark_of(byte.into())?)).is_some() {
            return None;
        }
    }
    let (decimals, hint) = mark.map_or((0, MarkHint::Neutral), |(index, mark)| {
        let decimals = unsigned.len() - index - 1;
        (decimals, single_separator_hint(mark, &unsigned[..index], decimals))
    });
    let negative = unsigned.len() < bytes.len();
    Some((
        Number {
            negative,
            digits: digits.into(),
            exponent: -(decimals as i32),
            ..Number::default()
        },
        hint,
    ))
}

#[cold]
pub(crate) fn parse_text(text: &str) -> Option<(Number, MarkHint)> {
    match text.is_ascii() {
        true => parse_any(text),
        false => parse_any(&text.chars().map(to_half_width).collect::<String>()),
    }
}

/// Parses every spelling of a number. The row limit keeps `text` far below 2^30 bytes, so exponents
/// cannot overflow.
fn parse_any(text: &str) -> Option<(Number, MarkHint)> {
    let (negative, text) = split_sign(text);
    let (mantissa, exponent) = match text.split_once(['e', 'E']) {
        Some((mantissa, exponent)) => (mantissa, Some(parse_exponent(exponent)?)),
        None => (text, None),
    };
    // The last point or comma is the decimal mark, unless it occurs twice.
    let last =
        mantissa.rfind(['.', ',']).filter(|&at| !mantissa[..at].contains(&mantissa[at..=at]));
    let (whole, mark, fraction) = match last {
        Some(at) => (&mantissa[..at], mark_of(mantissa.as_bytes()[at].into()), &mantissa[at + 1..]),
        None => (mantissa, None, ""),
    };
    let separator = whole.chars().find(|character| !character.is_ascii_digit());
    if whole.len() + fraction.len() == 0
        || !all_digits(fraction)
        || separator.is_some_and(|separator| !is_grouped(whole, separator))
    {
        return None;
    }
    let hint = match (mark, separator) {
        (Some(mark), None) if exponent.is_none() => {
            single_separator_hint(mark, whole.as_bytes(), fraction.len())
        }
        (Some(mark), _) => MarkHint::Shows(mark),
        (None, Some('.')) => MarkHint::Shows(DecimalMark::Comma),
        (None, Some(',')) => MarkHint::Shows(DecimalMark::Point),
        (None, _) => MarkHint::Neutral,
    };
    let exponent = exponent.unwrap_or(0) - fraction.len() as i32;
    let mut number = Number { negative, exponent, ..Number::default() };
    mantissa.bytes().filter(u8::is_ascii_digit).for_each(|digit| number.push(digit));
    Some((number, hint))
}

fn parse_exponent(text: &str) -> Option<i32> {
    let (negative, digits) = split_sign(text);
    // The cap is far past what the digits of one cell could make up for.
    let magnitude = || {
        digits.bytes().fold(0, |sum, digit| (sum * 10 + i32::from(digit - b'0')).min(100_000_000))
    };
    (!digits.is_empty() && all_digits(digits))
        .then(|| if negative { -magnitude() } else { magnitude() })
}

fn split_sign(text: &str) -> (bool, &str) {
    match text.strip_prefix(['-', '\u{2212}']) {
        Some(rest) => (true, rest),
        None => (false, text.strip_prefix('+').unwrap_or(text)),
    }
}

/// Whether `whole` is in groups of three, or of two before the last three as in India.
fn is_grouped(whole: &str, separator: char) -> bool {
    let groups: Vec<_> = whole.split(separator).collect();
    let [first, middle @ .., last] = &groups[..] else { return false };
    let in_groups_of =
        |size| (1..=size).contains(&first.len()) && middle.iter().all(|group| group.len() == size);
    matches!(separator, ',' | '.' | ' ' | '\u{a0}' | '\u{2009}' | '\u{202f}' | '\'' | '\u{2019}')
        && groups.iter().all(|group| all_digits(group))
        && !first.starts_with('0')
        && last.len() == 3
        && (in_groups_of(3) || separator == ',' && in_groups_of(2))
}

/// What a number with exactly one point or comma says about the decimal mark.
#[inline]
fn single_separator_hint(mark: DecimalMark, whole: &[u8], decimals: usize) -> MarkHint {
    match (whole, decimals) {
        (_, 0) => MarkHint::Neutral,
        ([b'1'..=b'9', rest @ ..], 3) if rest.len() < 3 => MarkHint::Ambiguous(mark),
        _ => MarkHint::Shows(mark),
    }
}

#[inline]
fn mark_of(character: char) -> Option<DecimalMark> {
    match character {
        '.' => Some(DecimalMark::Point),
        ',' => Some(DecimalMark::Comma),
        _ => None,
    }
}

fn all_digits(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
}
