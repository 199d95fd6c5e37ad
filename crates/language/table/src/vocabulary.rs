//! The spellings that a job declares for a column: its labels, `aliases` and `missing`.

use std::collections::HashMap;
use std::hash::Hash;

use hushmath_text::quoted;

use crate::day::{self, DayReader};
use crate::number::{self, MarkHint, Number, SortKey};
use crate::row::{Cell, CellKind};
use crate::text::fold;
use crate::{Column, DecimalMark, Kind, date};

/// How many spellings, beyond the declared ones, are cached instead of being folded again.
const CACHED_SPELLINGS: usize = 1024;
const CACHED_BYTES: usize = 256;

/// A scaled number or a label's index, or `None` for a missing cell.
pub(crate) type Value = Option<i128>;

impl Column {
    /// Checks that its labels, `missing`, `aliases` and `format` agree, or gives cause and remedy.
    #[doc(hidden)]
    pub fn check_spellings(&self) -> Result<(), String> {
        Vocabulary::new(self).map(drop)
    }
}

#[derive(Default)]
pub(crate) struct Vocabulary {
    /// The `format` of labels that are dates.
    format: Option<String>,
    folded: HashMap<String, Value>,
    /// The matches by [`loose`] text and by numeric value. An entry is `None` if spellings of two
    /// different values collide in it.
    loose: HashMap<String, Option<Value>>,
    numbers: foldhash::HashMap<SortKey, Option<Value>>,
    /// In a column of dates, the days that stand for something else, such as 9999-12-31.
    days: foldhash::HashMap<i128, Value>,
    cache: foldhash::HashMap<Vec<u8>, Value>,
}

impl Vocabulary {
    /// Fails, with the cause and a remedy, if the declarations contradict each other.
    pub(crate) fn new(column: &Column) -> Result<Self, String> {
        let days = DayReader::of(column);
        let format = column.format.clone().filter(|_| days.is_none());
        let mut vocabulary = Self { format, ..Self::default() };
        for (label, index) in column.labels().iter().zip(0..) {
            vocabulary.insert(label, Some(index));
        }
        if days.is_some() && !column.format.as_deref().is_none_or(day::is_format) {
            return Err("`format` does not describe a date; \
                        give one with day, month and year, like \"%d/%m/%Y\""
                .into());
        }
        if let Some(format) = &vocabulary.format
            && (column.labels().is_empty()
                || !column.labels().iter().all(|label| date::round_trips(label, format)))
        {
            return Err(
                "`format` does not fit the column; give a format with day, month and year, \
                        like \"%d/%m/%Y\", and `min` and `max`, or `values`, that are dates"
                    .into(),
            );
        }
        let mut declared: Vec<_> = column.missing.iter().map(|text| (text, None)).collect();
        for (alias, meaning) in &column.aliases {
            let value = match column.kind {
                Kind::Category { .. } => vocabulary.folded.get(&fold(meaning)).copied().flatten(),
                Kind::Number { date: true, .. } => date::parse_day(meaning),
                Kind::Number { decimals, .. } => {
                    declared_number(meaning).and_then(|number| number.scaled(decimals, false).ok())
                }
            };
            if value.is_none() || !column.admits(value) {
                return Err(format!(
                    "the alias {} stands for {}, which the column cannot hold; \
                     write the file's spelling on the left, and the job's value on the right",
                    quoted(alias),
                    quoted(meaning)
                ));
            }
            declared.push((alias, value));
        }
        for (text, value) in declared {
            let day = days.as_ref().and_then(|days| days.parse(text));
            let of_day = day.and_then(|day| vocabulary.days.insert(day, value));
            if vocabulary.insert(text, value).or(of_day).is_some_and(|other| other != value) {
                return Err(format!(
                    "{} has two meanings; list it once among `values`, `aliases` and `missing`",
                    quoted(text)
                ));
            }
        }
        Ok(vocabulary)
    }

    /// What a cell's text stands for, if it is declared.
    #[inline]
    pub(crate) fn word(&mut self, cell: &Cell<'_>) -> Option<Value> {
        if self.is_empty() {
            return None;
        }
        self.cache.get(cell.bytes).copied().or_else(|| self.look_up(cell))
    }

    #[cold]
    fn look_up(&mut self, cell: &Cell<'_>) -> Option<Value> {
        // A typed number need not be spelt, unless some declared spelling has its value.
        if cell.kind.is_number()
            && self.format.is_none()
            && !self.numbers.contains_key(&number::parse(cell)?.0.exact_sort_key()?)
        {
            return None;
        }
        let text = cell.text();
        let format = self.format.as_ref().filter(|_| !matches!(cell.kind, CellKind::Date { .. }));
        let day = format.and_then(|format| date::from_format(&text, format));
        let text = day.unwrap_or_else(|| fold(&text));
        let value =
            self.folded.get(&text).copied().or_else(|| *self.loose.get(&loose(&text))?)?;
        if self.cache.len() < self.folded.len() + CACHED_SPELLINGS
            && cell.bytes.len() <= CACHED_BYTES
        {
            self.cache.insert(cell.bytes.to_vec(), value);
        }
        Some(value)
    }

    /// What a number stands for, if it is declared in any spelling.
    #[inline]
    pub(crate) fn number(&self, number: &Number) -> Option<Value> {
        if self.has_numbers() { *self.numbers.get(&number.exact_sort_key()?)? } else { None }
    }

    /// What a day stands for, which is itself unless it is declared in any spelling.
    pub(crate) fn day(&self, day: i128) -> Value {
        self.days.get(&day).copied().unwrap_or(Some(day))
    }

    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.folded.is_empty()
    }

    #[inline]
    pub(crate) fn has_numbers(&self) -> bool {
        !self.numbers.is_empty()
    }

    /// Adds a spelling, and returns what it stood for before, if anything.
    fn insert(&mut self, text: &str, value: Value) -> Option<Value> {
        let text = fold(text);
        insert_loosely(&mut self.loose, loose(&text), value);
        if let Some(sort_key) = declared_number(&text).and_then(|number| number.exact_sort_key()) {
            insert_loosely(&mut self.numbers, sort_key, value);
        }
        self.folded.insert(text, value)
    }
}

fn insert_loosely<K: Eq + Hash>(
    map: &mut HashMap<K, Option<Value>, impl std::hash::BuildHasher>,
    key: K,
    value: Value,
) {
    let entry = map.entry(key).or_insert(Some(value));
    *entry = entry.filter(|&other| other == value);
}

/// Folded text with one kind of apostrophe, or a date in its one spelling.
fn loose(text: &str) -> String {
    date::from_iso(text).unwrap_or_else(|| text.replace(['’', '‘', 'ʼ'], "'"))
}

/// Parses a number from a job file, which always has a decimal point.
fn declared_number(text: &str) -> Option<Number> {
    Some(match number::parse_text(text)? {
        (number, MarkHint::Ambiguous(separator)) => number.with_mark(separator, DecimalMark::Point),
        (number, _) => number,
    })
}
