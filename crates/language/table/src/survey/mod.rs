//! Describes a file for which there is no schema yet, so that one can be drafted.

mod dates;
mod guess;
mod keys;
mod stats;

use std::collections::HashMap;
use std::ops::ControlFlow;

pub(crate) use self::guess::layout;
pub use self::keys::SurveyKeys;
use self::stats::ColumnStats;
use crate::document::{Document, View};
use crate::error::Faults;
use crate::layout::{BodyRow, Expectations, Layout};
use crate::marks::{self, Marks};
use crate::sort::Sorter;
use crate::text::{fold, garbled, is_garbled};
use crate::{Column, Error, Kind, MAX_CELLS, Schema, Source, key, read};

/// As many as a sheet has.
const MAX_COLUMNS: usize = 16_384;

/// What a file holds. Its texts come from the file: show them through
/// [`printable`](hushmath_text::printable).
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Survey {
    /// The sheet that was read, if the file is a workbook.
    pub sheet: Option<String>,
    /// The line taken for the header, counted from 1. It is 0 for a Parquet file.
    pub header_line: u64,
    /// The rows below the header that are not empty.
    pub rows: u64,
    /// The columns that have a header, in the file's order.
    pub columns: Vec<SurveyColumn>,
}

/// One column of a [`Survey`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SurveyColumn {
    /// Its header, trimmed.
    pub header: String,
    /// Whether any cell is missing.
    pub has_missing: bool,
    /// Whether it could be a key: every row has a whole number or a text that no other has.
    pub could_be_key: bool,
    /// Its cells as keys, if every row has a whole number or a text, repeated or not.
    pub keys: Option<SurveyKeys>,
    /// What its cells hold.
    pub content: Content,
}

/// What the cells of a column hold, missing ones aside.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Content {
    /// Numbers, scaled by `10^decimals` as in [`Kind::Number`](crate::Kind::Number).
    Numbers {
        /// The least of them.
        least: i128,
        /// The greatest of them.
        greatest: i128,
        /// The fewest decimals that hold them all, up to the limit of 18.
        decimals: u32,
        /// Whether some have more decimals than that limit, and need rounding.
        round: bool,
    },
    /// Dates, as days since 1970-01-01.
    Dates {
        /// The earliest of them.
        earliest: i128,
        /// The latest of them.
        latest: i128,
        /// The column's `format`, if some have the year last and the month as a number.
        format: Option<&'static str>,
    },
    /// `true` and `false`, which a column from 0 to 1 reads.
    Booleans,
    /// A few texts, some of them repeated: each as first spelt, in alphabetical order.
    Labels(Vec<String>),
    /// Texts that all differ.
    Identifiers,
    /// Nothing that a job can declare as it stands, with the reason, which is printable.
    Other(String),
}

/// Finds the header of a file without being told its names, and describes the columns below it.
///
/// ```
/// use hushmath_table::{Content, Source, survey};
///
/// let found = survey(&Source::from_bytes("pay.csv", "Payroll\nid;pay\nA;12,5\nB;-3\n"))?;
/// assert_eq!((found.header_line, found.rows), (2, 2));
/// let pay = Content::Numbers { least: -30, greatest: 125, decimals: 1, round: false };
/// assert_eq!(found.columns[1].content, pay);
/// # Ok::<(), hushmath_table::Error>(())
/// ```
pub fn survey(source: &Source) -> Result<Survey, Error> {
    Document::read(source, describe)
}

fn describe(document: &mut Document<'_>) -> Result<Survey, Error> {
    let source = document.source;
    let layout = layout(document)?;
    if layout.headings.len() > MAX_COLUMNS {
        let message = format!("a sample may have {MAX_COLUMNS} columns at most; leave out some");
        return Err(layout.origin.fault(message).on(layout.line).into());
    }
    let (rows, all_stats) = count(document, &layout)?;

    let mut uses = HashMap::<_, usize>::new();
    layout.headings.iter().for_each(|heading| *uses.entry(fold(&heading.text)).or_default() += 1);
    let shown: Marks = all_stats.iter().filter_map(ColumnStats::shown).collect();
    let columns = layout.headings.iter().zip(&all_stats).map(|(heading, stats)| {
        let mark = source.decimal_mark.or_else(|| {
            marks::infer_mark(
                stats.shown(),
                shown,
                stats.ambiguous_marks(),
                stats.presumes_point(&layout.view),
            )
        });
        let is_unique = uses.get(&fold(&heading.text)) == Some(&1);
        let is_named = is_unique && !is_garbled(&heading.text);
        SurveyColumn {
            header: heading.text.clone(),
            has_missing: stats.has_missing(rows),
            could_be_key: is_named && stats.could_be_key(rows),
            keys: (is_named && stats.holds_keys(rows)).then(|| stats.keys.clone()),
            content: if let Some(why) = document.objection(heading) {
                Content::Other(why)
            } else if is_garbled(&heading.text) {
                Content::Other(garbled(&heading.text))
            } else if is_unique {
                stats.content(mark, rows)
            } else {
                Content::Other("another column has the same header".into())
            },
        }
    });
    let columns: Vec<_> = columns.collect();
    refuse_totals(document, &layout, &columns)?;
    let sheet = matches!(layout.view, View::Sheet(_)).then(|| layout.view.name().to_owned());
    Ok(Survey { sheet, header_line: layout.line, rows, columns })
}

/// Refuses a sample with rows of totals, which would stretch the drafted range and add a label.
fn refuse_totals(
    document: &mut Document<'_>,
    layout: &Layout,
    columns: &[SurveyColumn],
) -> Result<(), Error> {
    let numbers = columns.iter().zip(&layout.headings).filter_map(|(column, heading)| {
        let Content::Numbers { least, greatest, decimals, round } = column.content else {
            return None;
        };
        let kind = Kind::number(least, greatest, decimals, round);
        Some((Column::new(&column.header, kind), heading.clone()))
    });
    let (columns, headings): (_, Vec<_>) = numbers.unzip();
    let schema = Schema::new(columns, 0, MAX_CELLS);
    match read::read_columns(document, &schema, layout, &headings)?.totals {
        faults if faults.is_empty() => Ok(()),
        faults => Err(Error::Refused { faults, more: 0 }),
    }
}

/// The number of rows, and the statistics of each column.
fn count(document: &mut Document<'_>, layout: &Layout) -> Result<(u64, Vec<ColumnStats>), Error> {
    let mut all_stats: Vec<_> = layout.headings.iter().map(|_| ColumnStats::default()).collect();
    let (mut rows, mut faults) = (0, Faults::default());
    // Each possible key is prefixed with its column's number, so that one sort finds all repeats.
    let (mut sorter, mut entry) = (Sorter::default(), Vec::new());
    let stated_rows = document.rows().unwrap_or(0);
    layout.scan(document, Expectations::default(), |record| {
        rows += u64::from(!matches!(record, BodyRow::Gap));
        if rows.max(stated_rows).saturating_mul(all_stats.len() as u64) > MAX_CELLS {
            let message = format!("too many cells: the limit is {MAX_CELLS}; use a smaller sample");
            return Err(layout.origin.fault(message).into());
        }
        match record {
            BodyRow::Gap => {}
            BodyRow::Malformed(line, defect) => faults.add(|| layout.explain(line, defect)),
            BodyRow::WellFormed(row) => {
                for ((position, heading), stats) in
                    (0u16..).zip(&layout.headings).zip(&mut all_stats)
                {
                    let cell = row.cell(heading.index);
                    let text = cell.text();
                    stats.add(&cell, &text, row.line);
                    if stats.holds_keys(rows) {
                        entry.clear();
                        entry.extend(position.to_be_bytes());
                        stats.is_no_key = key::encode(&text, &mut entry).is_err();
                        sorter.push(&entry, position.into(), &[]).map_err(Error::Temporary)?;
                    }
                }
            }
        }
        Ok(ControlFlow::Continue(()))
    })?;
    faults.into_result()?;

    entry.clear();
    let mut run = 0;
    let sorted = sorter.drain(|next| {
        run = if next.key == entry { run + 1 } else { 1 };
        all_stats[next.line as usize].keys.add(&next.key[size_of::<u16>()..], run);
        entry.clone_from(&next.key);
        document.source.stop.check_io()
    });
    sorted.map_err(Error::of_sort)?;
    Ok((rows, all_stats))
}
