//! Reads the parties' tables.

use hushmath_job::Job;
use hushmath_node::Prepared;
use hushmath_table::{DecimalMark, Source, Table};
use hushmath_text::{Setting, printable};
use rayon::prelude::*;

use super::console::Console;
use super::progress::Bar;
use crate::{Error, Result};

/// How many tables' faults one error lists.
const LISTED_TABLES: usize = 10;

/// What a user has said of how to read one table.
pub struct ReadSettings<'a> {
    /// The sheet of a workbook.
    pub sheet: Option<&'a str>,
    /// The encoding of a text file.
    pub encoding: Option<&'a str>,
    /// The decimal mark, as a word or a sign.
    pub decimal_mark: Option<&'a str>,
    /// Whether a row that adds up others is data.
    pub keep_totals: bool,
}

impl ReadSettings<'_> {
    /// The source with these settings. It fails if the decimal mark is none.
    pub fn apply(&self, source: Source) -> Result<Source> {
        let source = self.sheet.into_iter().fold(source, Source::sheet);
        let source = self.encoding.into_iter().fold(source, Source::encoding);
        let source = if self.keep_totals { source.keep_totals() } else { source };
        match self.decimal_mark {
            None => Ok(source),
            Some("point" | ".") => Ok(source.decimal_mark(DecimalMark::Point)),
            Some("comma" | ",") => Ok(source.decimal_mark(DecimalMark::Comma)),
            Some(other) => {
                let cause = format!("{} cannot be `{}`", Setting::DecimalMark, printable(other));
                Err(Error::invalid(cause).with_remedy("give `point` or `comma`"))
            }
        }
    }
}

/// The index of a party that the user has named in `argument`.
pub fn party_named(job: &Job, name: &str, argument: &str) -> Result<usize> {
    job.party(name).ok_or_else(|| {
        let names: Vec<&str> = job.parties().iter().map(|party| party.name()).take(20).collect();
        let name = printable(name);
        Error::invalid(format!("{argument} names `{name}`, which is no party of the job"))
            .with_remedy(format!("use one of: {}", names.join(", ")))
    })
}

/// Reads the sources of some parties, which are given with their indices, all at once.
pub fn read_tables(
    console: &Console,
    job: &Prepared,
    sources: Vec<(usize, Source)>,
) -> Vec<(usize, Result<Table>)> {
    let read = |(party, source)| (party, read_table(console, job, party, source));
    sources.into_par_iter().map(read).collect()
}

pub(super) fn read_table(
    console: &Console,
    job: &Prepared,
    party: usize,
    source: Source,
) -> Result<Table> {
    let bar = Bar::new(console, job.plan().job().parties()[party].name());
    let source = source.on_progress(bar.reading()).stop_when(console.stop_flag());
    Ok(Table::read(&source, &job.plan().schema(party))?)
}

/// The table of each party that has one, or else the faults of all that were refused.
pub fn all_read(job: &Job, mut read: Vec<(usize, Result<Table>)>) -> Result<Vec<Option<Table>>> {
    read.sort_by_key(|(party, _)| *party);
    let mut tables: Vec<_> = job.parties().iter().map(|_| None).collect();
    let mut errors = Vec::new();
    for (party, outcome) in read {
        outcome.map_or_else(|error| errors.push(error), |table| tables[party] = Some(table));
    }
    errors.into_iter().take(LISTED_TABLES).reduce(Error::and).map_or(Ok(tables), Err)
}
