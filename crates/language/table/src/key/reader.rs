//! Turns the cells of one of the key's columns into parts of keys.

use hushmath_text::quoted;

use super::numeral::Numeral;
use super::{encode, normal, put};
use crate::DecimalMark::{Comma, Point};
use crate::cells::MarkChoice;
use crate::error::{Heading, Message};
use crate::marks::{self, Marks};
use crate::number::MarkHint;
use crate::row::{Cell, CellKind};
use crate::scaled::Scaled;
use crate::text::is_missing;
use crate::{Schema, date};

pub(crate) struct KeyReader<'a> {
    schema: &'a Schema,
    pub(crate) heading: &'a Heading,
    choice: MarkChoice,
    /// The decimal marks that keys showed unambiguously.
    pub(crate) shown: Marks,
    /// The separators of the ambiguous keys that were read before any mark was known.
    pub(crate) ambiguous_marks: Marks,
    /// Whether every key so far is a date, and the first that has no normal form, with its line.
    only_dates: bool,
    local_date: Option<(String, u64)>,
    /// The first key like `1.234` whose point only the file's other columns made a separator.
    dotted: Option<(String, u64)>,
    /// How many keys there are, how many are like `1.23457e+11`, and the first of those.
    keys: u64,
    shortened: u64,
    first_shortened: Option<(String, u64)>,
}

/// A row's key, encoded.
#[derive(Default)]
pub(crate) struct RowKey {
    /// What is compared: the normal form, or the spelling if keys are exact.
    pub(crate) compared: Vec<u8>,
    /// The spelling, unless keys are exact.
    pub(crate) spelling: Vec<u8>,
}

impl<'a> KeyReader<'a> {
    pub(crate) fn new(schema: &'a Schema, heading: &'a Heading, choice: MarkChoice) -> Self {
        Self {
            schema,
            heading,
            choice,
            shown: Marks::default(),
            ambiguous_marks: Marks::default(),
            only_dates: true,
            local_date: None,
            dotted: None,
            keys: 0,
            shortened: 0,
            first_shortened: None,
        }
    }

    /// Appends the cell's part to `key`.
    pub(crate) fn read(
        &mut self,
        cell: &Cell<'_>,
        line: u64,
        key: &mut RowKey,
    ) -> Result<(), Message> {
        // A typed whole number without a sign is its own normal form, and needs none of the checks.
        if let Some(Scaled { digits: number @ 0.., scale: 0 }) = cell.scaled() {
            let mut buffer = itoa::Buffer::new();
            let digits = buffer.format(number);
            put(digits, &mut key.compared);
            if !self.schema.exact_keys {
                put(digits, &mut key.spelling);
            }
            (self.keys, self.only_dates) = (self.keys + 1, false);
            return Ok(());
        }
        let mut text = cell.text();
        self.require(&text)?;
        if cell.kind == CellKind::Rounded {
            return Err(too_large(&text).into());
        }
        if self.schema.exact_keys {
            return Ok(encode(&text, &mut key.compared)?);
        }
        if let CellKind::Date { milliseconds: fraction @ 1.. } = cell.kind {
            let midnight = if text.contains(':') { "" } else { " 00:00:00" };
            text = format!("{text}{midnight}.{fraction:03}").into();
        }
        encode(&text, &mut key.spelling)?;
        let plain = normal::plain(&text);
        self.require(&plain)?;
        self.keys += 1;
        let normal = match Numeral::parse(&plain) {
            Some(numeral) => {
                self.only_dates = false;
                self.number(numeral, (&text, line), cell.kind)?
            }
            None => normal::date(&plain).unwrap_or_else(|| {
                self.only_dates = self.only_dates && date::is_local(&plain);
                self.local_date.get_or_insert_with(|| (text.into_owned(), line));
                plain
            }),
        };
        put(&normal, &mut key.compared);
        Ok(())
    }

    /// A fault that only the whole column shows, with its line.
    pub(crate) fn finish(&self) -> Option<(String, u64)> {
        if let Some((text, line)) = self.first_shortened.as_ref()
            && self.shortened > self.keys / 2
            && self.keys > 1
        {
            return Some((rounded(text), *line));
        }
        if let Some((text, line)) = self.dotted.as_ref().filter(|_| self.shown == Marks::default())
        {
            let message = format!(
                "the key {} could be a code, or a number with a separator of thousands; for a code \
                 set `exact_keys = true` at the top of the job, and for a number take the point out",
                quoted(text)
            );
            return Some((message, *line));
        }
        // Among other keys, a text like `01/02/2026` is a code.
        let (text, line) = self.local_date.as_ref().filter(|_| self.only_dates)?;
        let message = format!(
            "the keys are dates like {}, which another party's file may write or mean differently; \
             write them like 2026-01-31, or set `exact_keys = true` at the top of the job",
            quoted(text)
        );
        Some((message, *line))
    }

    fn require(&self, text: &str) -> Result<(), Message> {
        if text.is_empty() && !self.schema.exact_keys
            || is_missing(text) && !self.schema.has_label(&self.heading.text, text)
        {
            return Err("the key is missing; give every row a key, or remove the row".into());
        }
        Ok(())
    }

    fn number(
        &mut self,
        mut numeral: Numeral,
        (text, line): (&str, u64),
        kind: CellKind,
    ) -> Result<String, Message> {
        if numeral.looks_rounded(text, kind == CellKind::Number) {
            return Err(rounded(text).into());
        }
        if numeral.is_shortened(text) {
            self.shortened += 1;
            self.first_shortened.get_or_insert_with(|| (text.to_owned(), line));
        }
        match (numeral.hint, self.choice) {
            _ if kind.is_number() => numeral.apply(Point),
            (MarkHint::Neutral, _) => {}
            (MarkHint::Shows(mark), _) => self.shown.insert(mark),
            (MarkHint::Ambiguous(Point), MarkChoice::Inferred(Some(Comma))) => {
                self.dotted.get_or_insert_with(|| (text.to_owned(), line));
                numeral.apply(Comma);
            }
            (_, MarkChoice::Given(mark) | MarkChoice::Inferred(Some(mark))) => numeral.apply(mark),
            (MarkHint::Ambiguous(separator), MarkChoice::Pending) => {
                self.ambiguous_marks.insert(separator);
            }
            (_, MarkChoice::Inferred(None)) => return Err(marks::ambiguity(text).into()),
        }
        Ok(numeral.normal())
    }
}

fn too_large(key: &str) -> String {
    format!(
        "the key {} is a float too large to be exact, and with other last digits it would match the \
         wrong row or none; load the keys again from their source, as integers or text",
        quoted(key)
    )
}

fn rounded(key: &str) -> String {
    format!(
        "the key {} looks rounded, as by a spreadsheet, and without its last digits it would match \
         the wrong row or none; export the keys again from their source, as text",
        quoted(key)
    )
}
