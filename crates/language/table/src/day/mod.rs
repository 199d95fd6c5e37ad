//! Reads the cells of a column of dates as days since 1970-01-01.
//!
//! Keys have a reader of their own, which must never change. This one may learn new spellings.

mod forms;
mod order;

use std::ops::RangeInclusive;

use hushmath_text::quoted;

pub(crate) use self::forms::{is_format, plain};
pub(crate) use self::order::Order;
use crate::date::parse_day;
use crate::error::Message;
use crate::row::{Cell, CellKind};
use crate::{Column, Kind, number};

pub(crate) struct DayReader {
    /// The column's `format`, or the one that an earlier reading of the file settled.
    format: Option<String>,
    /// The declared range, which gives a year of two digits its century.
    range: RangeInclusive<i128>,
    order: Order,
}

impl DayReader {
    /// The reader of a column, if it holds dates.
    pub(crate) fn of(column: &Column) -> Option<Self> {
        let Kind::Number { min, max, date: true, .. } = column.kind else { return None };
        Some(Self { format: column.format.clone(), range: min..=max, order: Order::default() })
    }

    pub(crate) fn assume(&mut self, format: &str) {
        self.format = Some(format.to_owned());
    }

    /// The format that reads the cells like `31/01/2024` which were refused, if they settle it.
    pub(crate) fn settled_format(&self) -> Option<&'static str> {
        self.order.format()
    }

    pub(crate) fn read(&mut self, cell: &Cell<'_>, text: &str) -> Option<i128> {
        if matches!(cell.kind, CellKind::Date { .. }) {
            self.order.add_date_cell();
            return text.get(..10).and_then(parse_day).or_else(|| plain(text));
        } else if cell.kind == CellKind::Instant {
            return None;
        }
        let day = self.parse(text);
        if day.is_none() && self.format.is_none() {
            self.order.add(text);
        }
        day
    }

    pub(crate) fn parse(&self, text: &str) -> Option<i128> {
        let Some(format) = &self.format else { return plain(text) };
        match forms::formatted(text, format, &self.range)[..] {
            [day] => Some(day),
            [] if !forms::resembles_iso(format) => plain(text),
            _ => None,
        }
    }

    /// Why [`DayReader::read`] refused a cell.
    pub(crate) fn explain(&self, cell: &Cell<'_>) -> Message {
        let text = cell.text();
        if cell.kind == CellKind::Instant {
            return Message::Plain(format!(
                "the day of {} depends on a time zone, and the file records none; \
                 convert the column to dates before you save it",
                quoted(&text)
            ));
        }
        let formats = |formats: Vec<&str>| {
            let lines: Vec<_> =
                formats.iter().map(|form| format!("`format = \"{form}\"`")).collect();
            format!("give the column {}", lines.join(" or "))
        };
        let (full, short) = (order::fitting(&text), forms::with_short_year(&text));
        let (cause, remedy) = match &self.format {
            _ if matches!(cell.kind, CellKind::Date { .. }) => {
                ("is no day of the calendar".into(), "correct it".into())
            }
            Some(format) if forms::formatted(&text, format, &self.range).len() > 1 => (
                "could be in more than one century".into(),
                "write years with four digits, or narrow `min` and `max`".into(),
            ),
            _ if full.is_empty() && has_shape_of_day(&text) && plain(&text).is_none() => (
                "is no day of the calendar".into(),
                "correct it, or list it in the column's `missing`".into(),
            ),
            Some(format) if full.is_empty() && short.is_empty() => (
                format!("is not a date in the format {}", quoted(format)),
                "correct it, or say what it stands for in the column's `missing` or `aliases`"
                    .into(),
            ),
            Some(format) => (
                format!("is not a date in the format {}", quoted(format)),
                format!("correct it, or {}", formats([full, short].concat())),
            ),
            None if !full.is_empty() && self.order.has_date_cells() => (
                "is text among date cells, in which the spreadsheet may have swapped day and month"
                    .into(),
                format!("import the data again, or check those cells and {}", formats(full)),
            ),
            None if full.len() > 1 => {
                ("could have the day or the month first".into(), formats(full))
            }
            None if !full.is_empty() => (
                "is a date, but the column does not settle the order of day and month".into(),
                format!("write the whole column one way, and {}", formats(full)),
            ),
            None if !short.is_empty() => ("has a year of two digits".into(), formats(short)),
            None if number::parse(cell).is_some() => (
                "is a number, and programs count dates from different days".into(),
                format!(
                    "save it as a date, or {} for a spreadsheet's days, or \"%s\" for Unix time",
                    formats(vec![forms::EXCEL])
                ),
            ),
            None => (
                "is not a date".into(),
                "write it like 2024-01-31, or give the column a `format`, `missing` or `aliases`"
                    .to_owned(),
            ),
        };
        let cause: String = cause;
        Message::mismatch(format!("{} {cause}", quoted(&text)), remedy)
    }
}

/// Whether `text` is three numbers, of which the first or the last could be a year.
fn has_shape_of_day(text: &str) -> bool {
    let lengths: Vec<_> = text.split(['-', '/', '.']).map(str::len).take(4).collect();
    matches!(lengths[..], [4, 1..=2, 1..=2] | [1..=2, 1..=2, 4])
        && text.bytes().all(|byte| b"0123456789-/.".contains(&byte))
}

/// Whether `text` is a date that only a `format` with a year of two digits reads.
pub(crate) fn has_short_year(text: &str) -> bool {
    !forms::with_short_year(text).is_empty()
}
