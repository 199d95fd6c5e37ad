//! What a job declares about one party's table.

use std::collections::BTreeMap;

use hushmath_text::quoted;

use crate::Error;
use crate::date::day_text;
use crate::error::Message;
use crate::number::{MAX_DECIMALS, MAX_DIGITS};
use crate::scaled::spell;
use crate::text::fold;

/// The most cells (rows times declared columns) that one table may hold.
pub const MAX_CELLS: u64 = 100_000_000;

/// The columns and the number of rows that a table must have.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Schema {
    /// The columns to read. The file may have others, and any order.
    pub columns: Vec<Column>,
    /// Headers of the columns that identify a row. If there are any, rows come out in their order.
    pub key: Vec<String>,
    /// The fewest rows allowed.
    pub min_rows: u64,
    /// The most rows allowed.
    pub max_rows: u64,
    /// The most distinct keys allowed.
    pub max_keys: u64,
    /// The most rows that may have the same key.
    pub rows_per_key: u64,
    /// Whether keys are equal only if they are spelt alike. If not, letter case, Unicode form and
    /// the way that a number or a date is written make no difference.
    pub exact_keys: bool,
}

/// One declared column.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Column {
    /// Its name in the job.
    pub name: String,
    /// Its header in the file, where that is not its name.
    pub header: Option<String>,
    /// What its cells hold.
    pub kind: Kind,
    /// Whether a cell may be missing.
    pub optional: bool,
    /// Texts that stand for a missing cell in the file, besides the usual ones.
    pub missing: Vec<String>,
    /// Texts in the file, each with the label or the number that it stands for.
    pub aliases: BTreeMap<String, String>,
    /// How the file writes labels that are ISO dates, as for `strftime`: `%d/%m/%Y`.
    pub format: Option<String>,
}

/// What the cells of a column hold.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Exact decimals, or dates. Bounds and values are scaled by `10^decimals`.
    #[non_exhaustive]
    Number {
        /// The least value allowed, above `-10^36`.
        min: i128,
        /// The greatest value allowed, below `10^36`.
        max: i128,
        /// Digits after the decimal mark, 18 at most.
        decimals: u32,
        /// Whether further digits are rounded, half to even, rather than refused.
        round: bool,
        /// Whether the cells are dates. Bounds and values are then whole days since 1970-01-01.
        date: bool,
    },
    /// One of a list of labels. The value is the label's index.
    Category {
        /// The labels, which must differ in more than case and spacing.
        labels: Vec<String>,
    },
}

impl Schema {
    /// A schema without a key.
    pub fn new(columns: Vec<Column>, min_rows: u64, max_rows: u64) -> Self {
        Schema {
            columns,
            key: Vec::new(),
            min_rows,
            max_rows,
            max_keys: u64::MAX,
            rows_per_key: 1,
            exact_keys: true,
        }
    }

    /// The headers of the columns, then those of the key.
    pub(crate) fn headings(&self) -> impl Iterator<Item = &str> {
        self.columns.iter().map(Column::heading).chain(self.key.iter().map(String::as_str))
    }

    /// Whether the column under `heading` declares `text` as a label.
    pub(crate) fn has_label(&self, heading: &str, text: &str) -> bool {
        let columns = self.columns.iter().filter(|column| fold(column.heading()) == fold(heading));
        columns.flat_map(Column::labels).any(|label| fold(label) == fold(text))
    }

    /// Checks the bounds that the arithmetic on cells relies on.
    pub(crate) fn check(&self) -> Result<(), Error> {
        if self.headings().next().is_none() {
            return Err(Error::Schema("a table needs at least one column; declare one".into()));
        }
        for column in &self.columns {
            if let Kind::Number { min, max, decimals, .. } = column.kind
                && (decimals > MAX_DECIMALS
                    || min.unsigned_abs().max(max.unsigned_abs()) >= 10u128.pow(MAX_DIGITS))
            {
                return Err(Error::Schema(format!(
                    "column {} may have at most {MAX_DIGITS} digits, {MAX_DECIMALS} of them decimals",
                    quoted(&column.name)
                )));
            }
        }
        Ok(())
    }
}

impl Kind {
    /// A [`Kind::Number`].
    pub fn number(min: i128, max: i128, decimals: u32, round: bool) -> Self {
        Kind::Number { min, max, decimals, round, date: false }
    }

    /// A [`Kind::Number`] of dates, whose bounds are days since 1970-01-01.
    pub fn date(min: i128, max: i128) -> Self {
        Kind::Number { min, max, decimals: 0, round: false, date: true }
    }

    /// Whether the cells are dates.
    pub fn is_date(&self) -> bool {
        matches!(self, Kind::Number { date: true, .. })
    }

    /// Whether the cells are numbers that can be added up, and so neither dates nor labels.
    #[doc(hidden)]
    #[inline]
    pub fn is_amount(&self) -> bool {
        matches!(self, Kind::Number { date: false, .. })
    }
}

impl Column {
    /// A column whose header is its name, and whose cells must all be filled.
    pub fn new(name: impl Into<String>, kind: Kind) -> Self {
        Column {
            name: name.into(),
            header: None,
            kind,
            optional: false,
            missing: Vec::new(),
            aliases: BTreeMap::new(),
            format: None,
        }
    }

    /// The header that it is read from, whether or not the job gives one.
    #[doc(hidden)]
    pub fn heading(&self) -> &str {
        self.header.as_deref().unwrap_or(&self.name)
    }

    /// Its labels, of which a column of numbers has none.
    #[doc(hidden)]
    pub fn labels(&self) -> &[String] {
        match &self.kind {
            Kind::Category { labels } => labels,
            Kind::Number { .. } => &[],
        }
    }

    #[inline]
    pub(crate) fn admits(&self, value: Option<i128>) -> bool {
        match (value, &self.kind) {
            (None, _) => self.optional,
            (Some(value), Kind::Number { min, max, .. }) => (*min..=*max).contains(&value),
            (Some(index), Kind::Category { labels }) => (0..labels.len() as i128).contains(&index),
        }
    }

    /// What is wrong with a value that the column does not admit.
    pub(crate) fn rejection_message(&self, value: Option<i128>) -> Message {
        match (value, &self.kind) {
            (None, _) => Message::mismatch(
                "the value is missing",
                "fill it in, or declare the column `optional = true`",
            ),
            (Some(value), &Kind::Number { min, max, .. }) => {
                self.out_of_range(&self.shown(value), min, max)
            }
            (Some(value), Kind::Category { .. }) => {
                format!("{value} is the index of no label").into()
            }
        }
    }

    pub(crate) fn out_of_range(&self, shown: &str, min: i128, max: i128) -> Message {
        Message::past_limit(
            format!("{shown} is out of range:"),
            format!("allows {} to {}", self.shown(min), self.shown(max)),
            "correct the value, or widen `min` and `max`",
        )
    }

    /// Writes a scaled number, a day or a label's index as a file would have it.
    #[doc(hidden)]
    pub fn shown(&self, value: i128) -> String {
        match &self.kind {
            Kind::Number { date: true, .. } => day_text(value).unwrap_or_else(|| value.to_string()),
            Kind::Number { decimals, .. } => decimal(value, *decimals),
            Kind::Category { labels } => {
                labels.get(value as usize).cloned().unwrap_or_else(|| value.to_string())
            }
        }
    }
}

/// Writes `scaled / 10^decimals` without trailing zeros.
fn decimal(scaled: i128, decimals: u32) -> String {
    let text = spell(&scaled.to_string(), decimals as i8);
    if decimals == 0 { text } else { text.trim_end_matches('0').trim_end_matches('.').to_owned() }
}
