//! Statistics of one column of a sample, in bounded memory.

use std::cmp::{max_by, min_by};
use std::collections::{BTreeMap, BTreeSet};

use hushmath_text::quoted;

use super::dates::Dates;
use super::{Content, SurveyKeys};
use crate::DecimalMark::{self, Comma, Point};
use crate::document::View;
use crate::marks::{self, Marks};
use crate::money;
use crate::number::{self, MAX_DECIMALS, MAX_DIGITS, MarkHint, Number};
use crate::row::{Cell, CellKind};
use crate::text::{fold, garbled, is_garbled, is_missing_label, is_missing_number};

const MAX_LABELS: usize = 50;
const MAX_LABEL_BYTES: usize = 200;

#[derive(Default)]
pub(super) struct ColumnStats {
    pub(super) present: u64,
    pub(super) is_no_key: bool,
    pub(super) keys: SurveyKeys,
    numbers: u64,
    booleans: u64,
    /// The number of cells like `None`, which are missing among numbers and a label among words.
    nones: u64,
    currencies: BTreeSet<String>,
    first_garbled: Option<String>,
    /// The range of the numbers if the decimal mark is a point, and if it is a comma.
    extents: [Option<Extent>; 2],
    shown: Marks,
    ambiguous_marks: Marks,
    /// The first ambiguous number and the first text, each with its line, ready for a message.
    first_ambiguous: Option<String>,
    first_text: Option<String>,
    dates: Dates,
    /// Whether a cell is neither a date nor missing, after which no more dates are looked for.
    is_not_dates: bool,
    has_date_cells: bool,
    has_instants: bool,
    has_errors: bool,
    /// Each label's first spelling by its folded form, until there are too many labels.
    labels: BTreeMap<String, String>,
    is_not_labels: bool,
}

#[derive(Clone, Copy)]
struct Extent {
    least: Number,
    greatest: Number,
    decimals: u32,
}

impl ColumnStats {
    pub(super) fn add(&mut self, cell: &Cell<'_>, text: &str, line: u64) {
        if is_missing_label(text) {
            return;
        }
        self.present += 1;
        self.has_date_cells |= matches!(cell.kind, CellKind::Date { .. });
        self.is_no_key |= cell.kind == CellKind::Rounded;
        self.has_instants |= cell.kind == CellKind::Instant;
        self.has_errors |= cell.kind == CellKind::Unusable;
        let example = || format!("{} in row {line}", quoted(text));
        if is_garbled(text) {
            self.first_garbled.get_or_insert_with(|| garbled(text));
        }
        let amount = || {
            let amount = money::parse(text)?;
            self.currencies.extend(amount.currency.filter(|_| self.currencies.len() < 2));
            Some((amount.number, amount.hint))
        };
        match number::parse(cell).or_else(amount) {
            Some((number, hint)) => {
                self.numbers += 1;
                self.is_no_key |= number.decimals() > 0;
                let mut readings = [number; 2];
                match hint {
                    MarkHint::Neutral => {}
                    MarkHint::Shows(mark) => self.shown.insert(mark),
                    MarkHint::Ambiguous(separator) => {
                        self.ambiguous_marks.insert(separator);
                        self.first_ambiguous.get_or_insert_with(example);
                        readings = [Point, Comma].map(|mark| number.with_mark(separator, mark));
                    }
                }
                for (extent, number) in self.extents.iter_mut().zip(readings) {
                    *extent = Some(Extent::including(*extent, number));
                }
            }
            None if number::parse_boolean(text).is_some() => self.booleans += 1,
            None if is_missing_number(text) => self.nones += 1,
            None => drop(self.first_text.get_or_insert_with(example)),
        }
        self.is_not_dates = self.is_not_dates
            || !is_missing_number(text) && (self.numbers > 0 || !self.dates.add(cell, text));
        self.add_label(text);
    }

    pub(super) fn could_be_key(&self, rows: u64) -> bool {
        self.holds_keys(rows) && self.keys.most_rows == 1
    }

    pub(super) fn holds_keys(&self, rows: u64) -> bool {
        rows > 0
            && self.present == rows
            && !self.is_no_key
            && !self.has_errors
            && self.first_garbled.is_none()
    }

    pub(super) fn has_missing(&self, rows: u64) -> bool {
        self.present < rows || self.nones > 0 && (self.first_text.is_none() || !self.is_not_dates)
    }

    pub(super) fn presumes_point(&self, view: &View) -> bool {
        let decimals = self.extents[0].map_or(0, |extent| extent.decimals);
        marks::presumes_point(view, decimals, !self.currencies.is_empty())
    }

    /// The decimal mark that it shows, if it is a column of numbers.
    pub(super) fn shown(&self) -> Option<DecimalMark> {
        self.shown.only().filter(|_| self.numbers + self.nones == self.present)
    }

    pub(super) fn ambiguous_marks(&self) -> Marks {
        self.ambiguous_marks
    }

    pub(super) fn content(&self, mark: Option<DecimalMark>, rows: u64) -> Content {
        let other = |reason: &str| Content::Other(reason.into());
        if let Some(reason) = &self.first_garbled {
            return other(reason);
        }
        match (self.extents[usize::from(mark == Some(Comma))], &self.first_text) {
            _ if self.present == self.nones => other("it has no values"),
            _ if self.has_errors => other("it has cells with errors, or with no exact value"),
            _ if self.has_instants => {
                other("it holds times with no time zone; convert them to dates")
            }
            _ if !self.is_not_dates => self.dates.content(),
            _ if self.has_date_cells => other("it holds dates or times, but not dates alone"),
            _ if self.booleans + self.nones == self.present => Content::Booleans,
            (Some(extent), None) => self.numbers(extent, mark).unwrap_or_else(Content::Other),
            (_, Some(text)) if self.numbers > self.present / 2 => {
                Content::Other(format!("it holds numbers, but also text such as {text}"))
            }
            _ if !self.is_not_labels && (self.labels.len() as u64) < self.present => {
                Content::Labels(self.labels.values().cloned().collect())
            }
            _ if self.could_be_key(rows) => Content::Identifiers,
            _ => other("it holds text that is neither a few repeated labels nor a key"),
        }
    }

    fn numbers(&self, extent: Extent, mark: Option<DecimalMark>) -> Result<Content, String> {
        if self.booleans > 0 {
            return Err("it mixes numbers with true and false".into());
        }
        if self.currencies.len() > 1 {
            return Err("it mixes currencies".into());
        }
        if !self.shown.is_empty() && (mark.is_none() || self.shown.only() != mark) {
            return Err("its numbers do not all have the expected decimal mark".into());
        }
        if let (Some(doubt), None) = (&self.first_ambiguous, mark) {
            return Err(format!("{doubt} can be read in two ways; {}", marks::remedy()));
        }
        let decimals = extent.decimals.min(MAX_DECIMALS);
        let scaled = |number: Number| {
            number
                .scaled(decimals, true)
                .map_err(|_| format!("its numbers need more than {MAX_DIGITS} digits"))
        };
        let (least, greatest) = (scaled(extent.least)?, scaled(extent.greatest)?);
        Ok(Content::Numbers { least, greatest, decimals, round: extent.decimals > decimals })
    }

    fn add_label(&mut self, text: &str) {
        if self.is_not_labels {
            return;
        }
        if text.len() <= MAX_LABEL_BYTES {
            self.labels.entry(fold(text)).or_insert_with(|| text.into());
        }
        if text.len() > MAX_LABEL_BYTES || self.labels.len() > MAX_LABELS {
            self.is_not_labels = true;
            self.labels.clear();
        }
    }
}

impl Extent {
    fn including(extent: Option<Self>, number: Number) -> Self {
        let Self { least, greatest, decimals } =
            extent.unwrap_or(Self { least: number, greatest: number, decimals: 0 });
        Self {
            least: min_by(least, number, Number::compare),
            greatest: max_by(greatest, number, Number::compare),
            decimals: decimals.max(number.decimals()),
        }
    }
}
