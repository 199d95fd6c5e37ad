//! Writes typed values as cells, whose text is what a text file would have.

use std::io::Write;

use chrono::{Datelike, NaiveDate};
use half::f16;
use num_bigint::BigInt;

use super::zone::Zone;
use crate::date::YEARS;
use crate::row::{CellKind, Row, Span};
use crate::scaled::{Scaled, spell};

/// A block has about this many cells, so that it stays in the processor's cache.
const CELLS: usize = 2048;
/// A dictionary can put one long text in every cell.
const MAX_CELL_BYTES: usize = 4096;
/// The bytes of a decimal of 76 digits, which is the widest in Arrow.
const MAX_DECIMAL_BYTES: usize = 32;

pub(super) const SECONDS_A_DAY: i64 = 86_400;
pub(super) const NANOSECONDS: i64 = 1_000_000_000;

/// Some rows of the selected columns. After `begin`, write all cells of the first column, then all
/// of the second, and so on.
pub(super) struct Block {
    bytes: Vec<u8>,
    /// The cells, row by row.
    spans: Vec<Span>,
    width: usize,
    rows: usize,
    /// The span of the next cell, and where its text starts.
    next: usize,
    start: usize,
}

impl Block {
    pub(super) fn new(columns: &[usize]) -> Self {
        let span = |&column: &usize| Span {
            column,
            range: 0..0,
            kind: CellKind::Plain,
            is_formula: false,
            is_merged_copy: false,
        };
        let width = columns.len();
        let spans = columns.iter().map(span).cycle().take(width * Self::room(width)).collect();
        Self { bytes: Vec::new(), spans, width, rows: 0, next: 0, start: 0 }
    }

    fn room(width: usize) -> usize {
        (CELLS / width.max(1)).max(8)
    }

    /// Empties the block, and says how many of the `available` rows it takes.
    pub(super) fn begin(&mut self, available: usize) -> usize {
        self.bytes.clear();
        (self.rows, self.next, self.start) = (available.min(Self::room(self.width)), 0, 0);
        self.rows
    }

    pub(super) fn rows(&self) -> usize {
        self.rows
    }

    #[inline]
    pub(super) fn row(&self, row: usize, line: u64) -> Row<'_> {
        Row {
            line,
            bytes: &self.bytes,
            spans: &self.spans[row * self.width..][..self.width],
            following: None,
        }
    }

    #[inline]
    pub(super) fn missing(&mut self) {
        self.end_cell(CellKind::Plain);
    }

    #[inline]
    pub(super) fn boolean(&mut self, truth: bool) {
        self.cell(if truth { b"true" } else { b"false" }, CellKind::Plain);
    }

    #[inline]
    pub(super) fn integer(&mut self, value: impl Into<i128>) {
        self.decimal(value.into(), 0);
    }

    /// Writes `unscaled / 10^scale`.
    #[inline]
    pub(super) fn decimal(&mut self, unscaled: i128, scale: i8) {
        match i64::try_from(unscaled) {
            Ok(digits) => self.scaled(digits, scale),
            Err(_) => self.long(itoa::Buffer::new().format(unscaled), scale),
        }
    }

    /// Like [`Block::decimal`], from two's complement with the highest byte first.
    #[inline]
    pub(super) fn wide_decimal(&mut self, unscaled: &[u8], scale: i8) {
        match unscaled {
            [first, rest @ ..] if rest.len() < size_of::<i128>() => {
                let append = |value: i128, &byte: &u8| value << 8 | i128::from(byte);
                self.decimal(rest.iter().fold(first.cast_signed().into(), append), scale);
            }
            [_, ..] if unscaled.len() <= MAX_DECIMAL_BYTES => {
                self.long(&BigInt::from_signed_bytes_be(unscaled).to_string(), scale);
            }
            _ => self.unusable("the decimal has no digits, or more than 76; correct it"),
        }
    }

    #[inline]
    pub(super) fn double(&mut self, value: f64) {
        // Most floats are amounts in hundredths. No two decimals of 15 digits are the same float, so
        // such a decimal is the shortest, but for a last zero.
        let hundredths = (value * 100.0 + 0.5f64.copysign(value)) as i64;
        if value.abs() < 1e13 && hundredths as f64 / 100.0 == value && hundredths % 100 != 0 {
            let (digits, decimals) =
                if hundredths % 10 == 0 { (hundredths / 10, 1) } else { (hundredths, 2) };
            return self.scaled(digits, decimals);
        }
        self.float(value, f64::MANTISSA_DIGITS, || value);
    }

    #[inline]
    pub(super) fn single(&mut self, value: f32) {
        self.float(value.into(), f32::MANTISSA_DIGITS, || value);
    }

    pub(super) fn half(&mut self, value: f16) {
        let wide = value.to_f64();
        let rounded = (0..5).filter_map(|decimals| format!("{wide:.decimals$e}").parse().ok());
        let shortest = || rounded.into_iter().find(|&near| f16::from_f64(near) == value);
        self.float(wide, f16::MANTISSA_DIGITS, || shortest().unwrap_or(wide));
    }

    /// Writes a number of days since 1970-01-01.
    #[inline]
    pub(super) fn day(&mut self, days: i64) {
        match self.put_day(days) {
            Some(()) => self.end_cell(CellKind::Date { milliseconds: 0 }),
            None => self.beyond_calendar(),
        }
    }

    /// Writes a time that is counted in `ticks` since 1970, as a clock in its zone shows it.
    #[inline]
    pub(super) fn timestamp(&mut self, ticks: i64, ticks_a_second: i64, zone: &Zone) {
        let nanoseconds = ticks.rem_euclid(ticks_a_second) * (NANOSECONDS / ticks_a_second);
        self.moment(ticks.div_euclid(ticks_a_second), nanoseconds, zone);
    }

    /// Like [`Block::timestamp`], from a Unix time and the fraction of its second.
    #[inline]
    pub(super) fn moment(&mut self, seconds: i64, nanoseconds: i64, zone: &Zone) {
        let Some(offset) = zone.offset(seconds) else { return self.beyond_calendar() };
        let shown = seconds.saturating_add(offset.into());
        let time = shown.rem_euclid(SECONDS_A_DAY) as u32;
        if self.put_day(shown.div_euclid(SECONDS_A_DAY)).is_none() {
            return self.beyond_calendar();
        }
        let is_midnight = time == 0 && nanoseconds == 0;
        let has_offset = !matches!(zone, Zone::Local);
        if has_offset || !is_midnight {
            self.put_pairs(&[(b' ', time / 3600), (b':', time / 60 % 60), (b':', time % 60)]);
        }
        // These are the lengths that pandas writes. Writing to memory cannot fail.
        let _ = match (nanoseconds / 1000, nanoseconds % 1000) {
            (0, 0) => Ok(()),
            (microseconds, 0) => write!(self.bytes, ".{microseconds:06}"),
            _ => write!(self.bytes, ".{nanoseconds:09}"),
        };
        if has_offset {
            let (sign, size) = (if offset < 0 { b'-' } else { b'+' }, offset.unsigned_abs());
            self.put_pairs(&[(sign, size / 3600), (b':', size / 60 % 60)]);
        }
        self.end_cell(match zone {
            Zone::Unrecorded if !is_midnight => CellKind::Instant,
            _ => CellKind::Date { milliseconds: 0 },
        });
    }

    /// Writes what its table declares to be UTF-8.
    #[inline]
    pub(super) fn text(&mut self, text: &[u8]) {
        if text.len() > MAX_CELL_BYTES {
            let limit = MAX_CELL_BYTES >> 10;
            self.unusable(&format!("the text is longer than the limit of {limit} KiB; shorten it"));
        } else if text.is_ascii() || str::from_utf8(text).is_ok() {
            self.cell(text, CellKind::Text);
        } else {
            self.unusable("the text is not UTF-8; write the table again from decoded text");
        }
    }

    /// Writes bytes, if they are text. Others have no spelling that every party would choose.
    pub(super) fn binary(&mut self, bytes: &[u8]) {
        let start = &bytes[..bytes.len().min(MAX_CELL_BYTES)];
        let is_code = |byte: &u8| byte.is_ascii_control() && !byte.is_ascii_whitespace();
        if start.iter().any(is_code) || start == bytes && str::from_utf8(bytes).is_err() {
            self.unusable(
                "the bytes are not text; convert the column to text, such as hexadecimal",
            );
        } else {
            self.text(bytes);
        }
    }

    pub(super) fn uuid(&mut self, bytes: &[u8]) {
        for (index, byte) in bytes.iter().enumerate() {
            self.bytes.extend(matches!(index, 4 | 6 | 8 | 10).then_some(b'-'));
            self.bytes
                .extend([byte >> 4, byte & 15].map(|digit| b"0123456789abcdef"[digit as usize]));
        }
        self.end_cell(CellKind::Text);
    }

    #[inline]
    pub(super) fn cell(&mut self, text: &[u8], kind: CellKind) {
        self.bytes.extend_from_slice(text);
        self.end_cell(kind);
    }

    /// Writes a float whose type has `bits` significant bits. `narrow` gives a float that prints as
    /// the shortest decimal for that type.
    #[inline]
    fn float<F: zmij::Float>(&mut self, value: f64, bits: u32, narrow: impl FnOnce() -> F) {
        let is_exact = value.abs() < (1u64 << bits) as f64;
        if is_exact && value as i64 as f64 == value {
            self.integer(value as i64);
        } else if value.is_finite() {
            let kind = if is_exact { CellKind::Number } else { CellKind::Rounded };
            self.cell(zmij::Buffer::new().format_finite(narrow()).as_bytes(), kind);
        } else if value.is_nan() {
            self.missing();
        } else {
            self.unusable("the value is infinite; correct it, or make it missing");
        }
    }

    #[inline]
    fn scaled(&mut self, digits: i64, scale: i8) {
        Scaled { digits, scale }.write(&mut self.bytes);
        self.end_cell(CellKind::Scaled);
    }

    fn long(&mut self, integer: &str, scale: i8) {
        self.cell(spell(integer, scale).as_bytes(), CellKind::Exact);
    }

    #[inline]
    fn put_day(&mut self, days: i64) -> Option<()> {
        let day = NaiveDate::from_epoch_days(days.try_into().ok()?)?;
        let year = YEARS.contains(&day.year()).then(|| day.year().unsigned_abs())?;
        self.bytes.extend([year / 100, year % 100].map(pair).as_flattened());
        self.put_pairs(&[(b'-', day.month()), (b'-', day.day())]);
        Some(())
    }

    /// Appends numbers below 100, each with two digits and after its separator.
    #[inline]
    fn put_pairs(&mut self, parts: &[(u8, u32)]) {
        for &(separator, number) in parts {
            let [tens, ones] = pair(number);
            self.bytes.extend_from_slice(&[separator, tens, ones]);
        }
    }

    fn beyond_calendar(&mut self) {
        self.unusable("the date is outside the years 1 to 9999; correct it, or make it missing");
    }

    #[cold]
    fn unusable(&mut self, why: &str) {
        self.cell(why.as_bytes(), CellKind::Unusable);
    }

    #[inline]
    fn end_cell(&mut self, kind: CellKind) {
        let span = &mut self.spans[self.next];
        (span.range, span.kind) = (self.start..self.bytes.len(), kind);
        self.start = self.bytes.len();
        self.next += self.width;
        if self.next >= self.rows * self.width {
            self.next = self.next % self.width + 1;
        }
    }
}

#[inline]
fn pair(number: u32) -> [u8; 2] {
    [b'0' + (number / 10 % 10) as u8, b'0' + (number % 10) as u8]
}
