//! Turns the cells of one declared column into its values.

use hushmath_text::{Setting, counted, quoted};

use crate::day::{self, DayReader};
use crate::document::View;
use crate::error::{Heading, Message, Origin};
use crate::marks::Marks;
use crate::number::{MarkHint, Number, ScaleError};
use crate::row::{BACKSLASH_REMEDY, Cell, CellKind, has_escaped_quote};
use crate::text::{
    fold, garbled, is_garbled, is_missing_label, is_missing_number, listed, suggestion,
};
use crate::vocabulary::{Value, Vocabulary};
use crate::{Column, DecimalMark, Error, Kind, marks, money, number};

/// What is known of a column's decimal mark, which decides how `1,234` and `1.234` are read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum MarkChoice {
    /// The user named the mark.
    Given(DecimalMark),
    /// Nothing is known yet, so such numbers are read as fractions, and their separator is noted.
    Pending,
    /// The whole file has been seen. If it showed no mark, such numbers are refused.
    Inferred(Option<DecimalMark>),
}

pub(crate) struct ColumnReader<'a> {
    pub(crate) column: &'a Column,
    pub(crate) heading: &'a Heading,
    choice: MarkChoice,
    /// The first decimal mark that a cell showed unambiguously, and that cell's line.
    shown: Option<(DecimalMark, u64)>,
    /// The separators of the ambiguous numbers that were read before any mark was known.
    pub(crate) ambiguous_marks: Marks,
    /// The first currency that a cell had, and that cell's line.
    currency: Option<(String, u64)>,
    vocabulary: Vocabulary,
    /// The scaled value of 1, if the column [takes digits](Self::takes_digits).
    one: Option<i64>,
    /// This is there if the column holds dates.
    pub(crate) days: Option<DayReader>,
}

/// Why a cell cannot be read. It holds no message, since only the first few errors are ever shown.
#[derive(Clone, Copy)]
pub(crate) enum CellError {
    Unrecognised,
    NotAdmitted(Value),
    ScaleError(ScaleError),
    Ambiguous,
    OtherMark(DecimalMark),
    OtherCurrency,
    /// A number in merged cells could belong to each row, like an age, or to all of them together,
    /// like an invoice's sum.
    Merged,
}

impl<'a> ColumnReader<'a> {
    pub(crate) fn new(
        column: &'a Column,
        heading: &'a Heading,
        choice: MarkChoice,
    ) -> Result<Self, Error> {
        let vocabulary = Vocabulary::new(column)
            .map_err(|why| Error::Schema(format!("in column {}, {why}", quoted(&column.name))))?;
        let ambiguous_marks = Marks::default();
        let one = match column.kind {
            Kind::Number { decimals, date: false, .. } if vocabulary.is_empty() => {
                10i64.checked_pow(decimals)
            }
            _ => None,
        };
        Ok(Self {
            column,
            heading,
            one,
            choice,
            shown: None,
            ambiguous_marks,
            currency: None,
            vocabulary,
            days: DayReader::of(column),
        })
    }

    pub(crate) fn shown(&self) -> Option<DecimalMark> {
        self.shown.map(|(mark, _)| mark)
    }

    pub(crate) fn presumes_point(&self, view: &View) -> bool {
        let decimals =
            if let Kind::Number { decimals, .. } = self.column.kind { decimals } else { 0 };
        marks::presumes_point(view, decimals, self.currency.is_some())
    }

    #[inline(always)]
    pub(crate) fn read(&mut self, cell: &Cell<'_>, line: u64) -> Result<Value, CellError> {
        match self.whole_number(cell) {
            Some(value) => Ok(Some(value)),
            None => self.read_any(cell, line),
        }
    }

    /// The commonest cell: digits alone, within the range of a column that declares no spellings.
    #[inline(always)]
    fn whole_number(&self, cell: &Cell<'_>) -> Option<i128> {
        if cell.kind != CellKind::Plain || cell.is_merged_copy || !self.takes_digits() {
            return None;
        }
        let (digits, []) = number::leading_digits(cell.bytes)? else { return None };
        self.value_of(digits)
    }

    /// Whether digits in this column can stand for nothing but their number.
    #[inline(always)]
    pub(crate) fn takes_digits(&self) -> bool {
        self.one.is_some()
    }

    /// The value of such digits, if it is within the column's range.
    #[inline(always)]
    pub(crate) fn value_of(&self, digits: i64) -> Option<i128> {
        let value = i128::from(digits) * i128::from(self.one?);
        self.column.admits(Some(value)).then_some(value)
    }

    #[inline(never)]
    fn read_any(&mut self, cell: &Cell<'_>, line: u64) -> Result<Value, CellError> {
        let value = match self.vocabulary.word(cell) {
            Some(value) => value,
            None if self.days.is_some() => self.day(cell)?,
            None => match number::parse(cell) {
                Some((number, hint)) => self.number(number, hint, line)?,
                None => self.text(&cell.text(), line)?,
            },
        };
        if cell.is_merged_copy && value.is_some() && self.column.kind.is_amount() {
            return Err(CellError::Merged);
        }
        if self.column.admits(value) { Ok(value) } else { Err(CellError::NotAdmitted(value)) }
    }

    /// The message for an error, with its cause and remedy.
    pub(crate) fn explain(&self, problem: CellError, cell: &Cell<'_>, origin: &Origin) -> Message {
        let unit = origin.unit;
        let text = cell.text();
        let shown = quoted(&text);
        let plain = match (problem, &self.column.kind) {
            _ if cell.kind == CellKind::Unusable => text.into_owned(),
            (CellError::NotAdmitted(value), _) => return self.column.rejection_message(value),
            _ if cell.kind.is_raw_text() && is_garbled(&text) => garbled(&text),
            _ if cell.kind.is_raw_text() && has_escaped_quote(cell.bytes) => {
                format!("{shown} is not as declared; {BACKSLASH_REMEDY}")
            }
            _ if fold(&text) == fold(&self.heading.text) => {
                "the header appears again; keep one header and one table in the file".into()
            }
            (CellError::Unrecognised | CellError::ScaleError(_), Kind::Category { labels }) => {
                return Message::mismatch(
                    format!("{shown} is not a declared label{}", suggestion(&text, labels)),
                    format!(
                        "use one of {}, or add it to `values`, `aliases` or `missing`",
                        listed(labels)
                    ),
                );
            }
            (CellError::ScaleError(ScaleError::TooLarge), &Kind::Number { min, max, .. }) => {
                return self.column.out_of_range(&shown, min, max);
            }
            (CellError::ScaleError(ScaleError::TooPrecise), &Kind::Number { decimals, .. }) => {
                let declared = counted(decimals.into(), "decimal");
                return Message::mismatch(
                    format!("{shown} has more than the {declared} declared"),
                    "raise `decimals`, or set `round = true`",
                );
            }
            (CellError::Ambiguous, _) => marks::ambiguity(&text),
            (CellError::OtherMark(mark), _) => {
                let other = match (self.choice, self.shown) {
                    (MarkChoice::Given(_), _) | (_, None) => {
                        format!("{} says otherwise", Setting::DecimalMark)
                    }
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
            (CellError::OtherCurrency, _) => {
                let (first, line) = self.currency.clone().unwrap_or_default();
                format!(
                    "{shown} has another currency than the {} of {unit} {line}; \
                     convert the whole column to one",
                    quoted(&first)
                )
            }
            (CellError::Merged, _) => format!(
                "{shown} is merged with the cell above, and could count once or for each row; \
                 unmerge the cells, and give each row its own number"
            ),
            (CellError::Unrecognised, _) => match &self.days {
                Some(days) => return days.explain(cell),
                None => return self.not_a_number(&text, cell.kind, origin.is_typed),
            },
        };
        Message::Plain(plain)
    }

    #[inline(always)]
    fn number(&mut self, number: Number, hint: MarkHint, line: u64) -> Result<Value, CellError> {
        if matches!(self.column.kind, Kind::Category { .. }) && !self.vocabulary.has_numbers() {
            return Err(CellError::Unrecognised);
        }
        let number = self.resolve(number, hint, line)?;
        match (self.vocabulary.number(&number), &self.column.kind) {
            (Some(value), _) => Ok(value),
            (None, &Kind::Number { decimals, round, .. }) => {
                number.scaled(decimals, round).map(Some).map_err(CellError::ScaleError)
            }
            (None, Kind::Category { .. }) => Err(CellError::Unrecognised),
        }
    }

    /// Reads a cell of a column of dates that is no declared spelling.
    fn day(&mut self, cell: &Cell<'_>) -> Result<Value, CellError> {
        let text = cell.text();
        let declared = || self.vocabulary.number(&number::parse(cell)?.0);
        if let Some(value) = self.vocabulary.has_numbers().then(declared).flatten() {
            return Ok(value);
        }
        match self.days.as_mut().and_then(|days| days.read(cell, &text)) {
            Some(day) => Ok(self.vocabulary.day(day)),
            None if is_missing_number(&text) => Ok(None),
            None => Err(CellError::Unrecognised),
        }
    }

    /// Reads a cell that is neither a declared spelling nor a plain number.
    #[cold]
    fn text(&mut self, text: &str, line: u64) -> Result<Value, CellError> {
        if matches!(self.column.kind, Kind::Category { .. }) {
            return if is_missing_label(text) { Ok(None) } else { Err(CellError::Unrecognised) };
        } else if is_missing_number(text) {
            return Ok(None);
        } else if let (Some(one), Some(truth)) = (self.one_if_flag(), number::parse_flag(text)) {
            return Ok(Some(one * i128::from(truth)));
        }
        let amount = money::parse(text).ok_or(CellError::Unrecognised)?;
        if let Some(currency) = amount.currency
            && self.currency.get_or_insert_with(|| (currency.clone(), line)).0 != currency
        {
            return Err(CellError::OtherCurrency);
        }
        self.number(amount.number, amount.hint, line)
    }

    /// The scaled value of 1, if the column's range is 0 to 1, so that it accepts yes and no.
    fn one_if_flag(&self) -> Option<i128> {
        match self.column.kind {
            Kind::Number { min: 0, max, decimals, .. } if max == 10i128.pow(decimals) => Some(max),
            _ => None,
        }
    }

    fn not_a_number(&self, text: &str, kind: CellKind, is_typed: bool) -> Message {
        let cause = format!("{} is not a number", quoted(text));
        if matches!(kind, CellKind::Date { .. }) && !is_typed {
            format!("{cause}; the cell is a date or a time, so format it as a number if it is one")
                .into()
        } else if day::plain(text).is_some() {
            Message::mismatch(cause, "a column of dates has bounds like `min = 2024-01-01`")
        } else if number::parse_flag(text).is_some() {
            Message::mismatch(cause, "yes and no need a column with `min = 0` and `max = 1`")
        } else if text.ends_with('%') {
            format!(
                "{cause}; remove the percent sign, and write either the percentage or the fraction"
            )
            .into()
        } else if self.one_if_flag().is_some() {
            Message::mismatch(
                cause,
                "write 1 or 0, or say what it stands for in the column's `aliases` or `missing`",
            )
        } else {
            Message::mismatch(
                cause,
                "write it like 1234.5, or say what it stands for in the column's `missing` or `aliases`",
            )
        }
    }

    /// Applies the column's decimal mark to a number, and learns the mark from it if it shows one.
    #[inline]
    fn resolve(&mut self, number: Number, hint: MarkHint, line: u64) -> Result<Number, CellError> {
        match (hint, self.choice) {
            (MarkHint::Neutral, _) => Ok(number),
            (MarkHint::Shows(mark), choice) => {
                let expected = match choice {
                    MarkChoice::Given(given) => given,
                    _ => self.shown.get_or_insert((mark, line)).0,
                };
                if mark == expected { Ok(number) } else { Err(CellError::OtherMark(mark)) }
            }
            (
                MarkHint::Ambiguous(separator),
                MarkChoice::Given(mark) | MarkChoice::Inferred(Some(mark)),
            ) => Ok(number.with_mark(separator, mark)),
            (MarkHint::Ambiguous(_), MarkChoice::Inferred(None)) => Err(CellError::Ambiguous),
            (MarkHint::Ambiguous(separator), MarkChoice::Pending) => match self.shown() {
                Some(mark) => Ok(number.with_mark(separator, mark)),
                None => {
                    self.ambiguous_marks.insert(separator);
                    Ok(number)
                }
            },
        }
    }
}
