//! Turns the cells of one of the key's columns into parts of keys.

use hushmath_text::quoted;

use super::numeral::Numeral;
use super::{encode, normal, put};
use crate::cells::MarkChoice;
use crate::error::{Heading, Message};
use crate::marks::{self, Marks};
use crate::number::MarkHint;
use crate::row::{Cell, CellKind};
use crate::text::is_missing;
use crate::{DecimalMark, Schema, date};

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
        }
    }

    /// Appends the cell's part to `key`.
    pub(crate) fn read(
        &mut self,
        cell: &Cell<'_>,
        line: u64,
        key: &mut RowKey,
    ) -> Result<(), Message> {
        let mut text = cell.text();
        self.require(&text)?;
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
        let normal = match Numeral::parse(&plain) {
            Some(numeral) => {
                self.only_dates = false;
                self.number(numeral, &text, cell.kind == CellKind::Number)?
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

    /// The fault of a column of dates like `01/02/2026`, with its line. Among other keys, such a
    /// text is a code.
    pub(crate) fn finish(&self) -> Option<(String, u64)> {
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
        text: &str,
        is_number_cell: bool,
    ) -> Result<String, Message> {
        if numeral.looks_rounded(text, is_number_cell) {
            return Err(format!(
                "the key {} looks rounded, as by a spreadsheet, and without its last digits it \
                 would match the wrong row or none; export the keys again from their source, as text",
                quoted(text)
            )
            .into());
        }
        match (numeral.hint, self.choice) {
            _ if is_number_cell => numeral.apply(DecimalMark::Point),
            (MarkHint::Neutral, _) => {}
            (MarkHint::Shows(mark), _) => self.shown.insert(mark),
            (_, MarkChoice::Given(mark) | MarkChoice::Inferred(Some(mark))) => numeral.apply(mark),
            (MarkHint::Ambiguous(separator), MarkChoice::Pending) => {
                self.ambiguous_marks.insert(separator);
            }
            (_, MarkChoice::Inferred(None)) => return Err(marks::ambiguity(text).into()),
        }
        Ok(numeral.normal())
    }
}
