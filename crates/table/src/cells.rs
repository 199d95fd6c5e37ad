//! Turns the cells of one declared column into its values.

use std::collections::HashMap;

use hushmath_text::counted;

use crate::error::Heading;
use crate::marks::{self, Marks};
use crate::number::{self, Hint, Number, Unfit};
use crate::row::{Cell, Form};
use crate::schema::out_of_range;
use crate::text::{fold, is_missing, listed, quoted, suggestion};
use crate::{Column, DecimalMark, Kind};

/// Spellings of labels, beyond the declared ones, that are remembered rather than folded again.
const REMEMBERED_SPELLINGS: usize = 1024;
const REMEMBERED_BYTES: usize = 256;

/// How to read `1,234` and `1.234` in a column.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Ruling {
    /// The user named the mark.
    Told(DecimalMark),
    /// Nothing is known yet: read them as fractions, and note the doubt.
    Pending,
    /// The whole file has been seen. With no mark, they are refused.
    Settled(Option<DecimalMark>),
}

pub(crate) struct ColumnReader<'a> {
    column: &'a Column,
    pub(crate) heading: &'a Heading,
    ruling: Ruling,
    /// The first mark that a cell showed, and that cell's line.
    shown: Option<(DecimalMark, u64)>,
    /// The separators of the numbers read while in doubt.
    pub(crate) doubts: Marks,
    /// The labels by their folded forms, and by the bytes that the file has spelt them with.
    labels: HashMap<String, i128>,
    spellings: foldhash::HashMap<Vec<u8>, i128>,
}

/// Why a cell has no value. Only the few that are listed are put into words.
#[derive(Clone, Copy)]
pub(crate) enum Problem {
    Unrecognised,
    NotAdmitted(Option<i128>),
    Unfit(Unfit),
    Doubtful,
    OtherMark(DecimalMark),
}

impl<'a> ColumnReader<'a> {
    pub(crate) fn new(column: &'a Column, heading: &'a Heading, ruling: Ruling) -> Self {
        let labels = column.labels().iter().map(|label| fold(label)).zip(0..).collect();
        Self {
            column,
            heading,
            ruling,
            shown: None,
            doubts: Marks::default(),
            labels,
            spellings: HashMap::default(),
        }
    }

    pub(crate) fn shown(&self) -> Option<DecimalMark> {
        self.shown.map(|(mark, _)| mark)
    }

    #[inline]
    pub(crate) fn read(&mut self, cell: &Cell<'_>, line: u64) -> Result<Option<i128>, Problem> {
        let value = match self.column.kind {
            Kind::Category { .. } => self.label(cell),
            Kind::Number { min, max, decimals, round } => match number::parse(cell) {
                Some((number, hint)) => Some(
                    self.resolve(number, hint, line)?
                        .scaled(decimals, round)
                        .map_err(Problem::Unfit)?,
                ),
                None if (min, max) == (0, 10i128.pow(decimals)) => {
                    number::parse_truth(&cell.text()).map(|truth| max * i128::from(truth))
                }
                None => None,
            },
        };
        if value.is_none() && !is_missing(&cell.text()) {
            return Err(Problem::Unrecognised);
        }
        if self.column.admits(value) { Ok(value) } else { Err(Problem::NotAdmitted(value)) }
    }

    /// The cause and the remedy. `unit` is what the file calls a line.
    pub(crate) fn explain(&self, problem: Problem, cell: &Cell<'_>, unit: &str) -> String {
        let text = cell.text();
        let shown = quoted(&text);
        match (problem, &self.column.kind) {
            _ if cell.form == Form::Broken => text.into_owned(),
            (Problem::NotAdmitted(value), _) => self.column.objection(value),
            _ if fold(&text) == fold(&self.heading.text) => {
                "the header appears again; keep one header and one table in the file".into()
            }
            (_, Kind::Category { labels }) => format!(
                "{shown} is not a declared label{}; use one of {}, or add it to `values`",
                suggestion(&text, labels),
                listed(labels)
            ),
            (Problem::Unfit(Unfit::TooLarge), &Kind::Number { min, max, decimals, .. }) => {
                out_of_range(&shown, min, max, decimals)
            }
            (Problem::Unfit(Unfit::TooPrecise), &Kind::Number { decimals, .. }) => format!(
                "{shown} has more than the {} declared; raise `decimals`, or set `round = true`",
                counted(decimals.into(), "decimal")
            ),
            (Problem::Doubtful, _) => format!(
                "{shown} is ambiguous: it can be read in two ways, as {} or with three decimals; \
                 {}",
                text.replace([',', '.'], ""),
                marks::REMEDY
            ),
            (Problem::OtherMark(mark), _) => {
                let other = match (self.ruling, self.shown) {
                    (Ruling::Told(_), _) | (_, None) => "--decimal-mark says otherwise".into(),
                    (_, Some((first, line))) => {
                        format!("{unit} {line} for a decimal {}", marks::name(first))
                    }
                };
                format!(
                    "{shown} is written for a decimal {}, but {other}; \
                     write the whole column one way",
                    marks::name(mark)
                )
            }
            (Problem::Unrecognised, _) => {
                format!("{shown} is not a number; {}", number_remedy(&text, cell.form))
            }
        }
    }

    #[inline]
    fn resolve(&mut self, number: Number, hint: Hint, line: u64) -> Result<Number, Problem> {
        match (hint, self.ruling) {
            (Hint::Silent, _) => Ok(number),
            (Hint::Shows(mark), ruling) => {
                let expected = match ruling {
                    Ruling::Told(told) => told,
                    _ => self.shown.get_or_insert((mark, line)).0,
                };
                if mark == expected { Ok(number) } else { Err(Problem::OtherMark(mark)) }
            }
            (Hint::Doubtful(separator), Ruling::Told(mark) | Ruling::Settled(Some(mark))) => {
                Ok(number.settled(separator, mark))
            }
            (Hint::Doubtful(_), Ruling::Settled(None)) => Err(Problem::Doubtful),
            (Hint::Doubtful(separator), Ruling::Pending) => match self.shown() {
                Some(mark) => Ok(number.settled(separator, mark)),
                None => {
                    self.doubts.insert(separator);
                    Ok(number)
                }
            },
        }
    }

    #[inline]
    fn label(&mut self, cell: &Cell<'_>) -> Option<i128> {
        if let Some(&index) = self.spellings.get(cell.bytes) {
            return Some(index);
        }
        let index = *self.labels.get(&fold(&cell.text()))?;
        // The same bytes with a quote in them are another text once they are inside quotes.
        if self.spellings.len() < self.labels.len() + REMEMBERED_SPELLINGS
            && cell.bytes.len() <= REMEMBERED_BYTES
            && !cell.bytes.contains(&b'"')
        {
            self.spellings.insert(cell.bytes.to_vec(), index);
        }
        Some(index)
    }
}

fn number_remedy(text: &str, form: Form) -> &'static str {
    if form == Form::Date {
        "the cell is a date or a time, so format it as a number if it is one"
    } else if number::parse_truth(text).is_some() {
        "true and false need a column with `min = 0` and `max = 1`"
    } else if text.ends_with('%') {
        "remove the percent sign, and write either the percentage or the fraction"
    } else if text.contains(['$', '€', '£', '¥', '₹', '(']) || text.ends_with('-') {
        "save the column as plain numbers, with no currency sign and any minus in front"
    } else {
        "write it like 1234.5, or leave a missing value empty"
    }
}
