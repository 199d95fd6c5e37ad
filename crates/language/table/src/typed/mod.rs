//! Tables whose columns have names and types: Parquet files and Arrow streams.
//!
//! Their values are written out as the cells of rows, so that the same rules apply to them and to
//! text files. There is no header to find, and every row is data.

#[cfg(feature = "arrow")]
pub(crate) mod arrow;
mod block;
pub(crate) mod parquet;
mod zone;

use std::collections::BTreeSet;
use std::ops::ControlFlow;

use self::block::Block;
use crate::Error;
use crate::error::Heading;
use crate::row::Row;
use crate::stop::Stop;

/// What some columns hold that no job can declare.
const NESTED: &str = "lists or other nested values";
const TIMES_OF_DAY: &str = "times of day";
const DURATIONS: &str = "durations";

/// One column, as its table describes it.
pub(crate) struct Field {
    pub(crate) name: String,
    pub(crate) class: Class,
}

#[derive(PartialEq, Eq)]
pub(crate) enum Class {
    Text,
    /// Numbers, truth values, dates and the like, which have one reading.
    Value,
    /// A type that no job can declare, with what it holds in printable words, such as "lists".
    Unreadable(String),
}

/// Gets the values out of one format.
trait Decoder {
    /// Goes to the first row, and takes only these columns from now on. `may_repeat` says whether
    /// it may be called again.
    fn start(&mut self, columns: &[usize], may_repeat: bool) -> Result<(), Error>;

    /// Replaces the block's rows with the next ones, if any, or returns false at the end.
    fn fill(&mut self, block: &mut Block) -> Result<bool, Error>;
}

pub(crate) struct Typed<'a> {
    fields: Vec<Field>,
    /// The number of rows, if that is known before they are read.
    pub(crate) rows: Option<u64>,
    decoder: Box<dyn Decoder + 'a>,
    /// The columns that a scan reads, in ascending order.
    selected: Vec<usize>,
    may_repeat: bool,
}

impl<'a> Typed<'a> {
    fn new(fields: Vec<Field>, rows: Option<u64>, decoder: impl Decoder + 'a) -> Self {
        let is_readable = |&index: &usize| !matches!(fields[index].class, Class::Unreadable(_));
        let selected = (0..fields.len()).filter(is_readable).collect();
        Self { fields, rows, decoder: Box::new(decoder), selected, may_repeat: true }
    }

    pub(crate) fn fields(&self) -> &[Field] {
        &self.fields
    }

    /// Why a column cannot be read, with a remedy.
    pub(crate) fn objection(&self, heading: &Heading) -> Option<String> {
        let Class::Unreadable(what) = &self.fields[heading.index].class else { return None };
        Some(format!("the column holds {what}; convert it to numbers, dates or text"))
    }

    /// Has scans read only the `used` columns, which may not be unreadable. Each comes with whether
    /// a late text in it can change what an early one meant, and so call for a second scan.
    ///
    /// `with_names` adds the first and the last other column of text, where a row that is a total
    /// is called one. The last is where pandas keeps its index.
    pub(crate) fn select(&mut self, used: &[(usize, bool)], with_names: bool) -> &[usize] {
        let is_text = |index: &usize| self.fields[*index].class == Class::Text;
        self.may_repeat = used.iter().any(|(index, is_open)| *is_open && is_text(index));
        let mut selected: BTreeSet<_> = used.iter().map(|&(index, _)| index).collect();
        if with_names {
            let mut others =
                (0..self.fields.len()).filter(|at| !selected.contains(at) && is_text(at));
            let names = [others.next(), others.next_back()];
            selected.extend(names.into_iter().flatten());
        }
        self.selected = selected.into_iter().collect();
        &self.selected
    }

    /// Visits the rows, which are counted from 1.
    pub(crate) fn scan(
        &mut self,
        stop: &Stop,
        mut visit: impl FnMut(&Row<'_>) -> Result<ControlFlow<()>, Error>,
    ) -> Result<(), Error> {
        self.decoder.start(&self.selected, self.may_repeat)?;
        let (mut block, mut line) = (Block::new(&self.selected), 0);
        while self.decoder.fill(&mut block)? {
            stop.check()?;
            for row in 0..block.rows() {
                line += 1;
                if let ControlFlow::Break(()) = visit(&block.row(row, line))? {
                    return Ok(());
                }
            }
        }
        Ok(())
    }
}

/// What an extension type of Arrow holds, if its stored values do not mean what they seem to. A
/// period of pandas, for one, is stored as a count.
fn foreign_extension(name: &str) -> Option<String> {
    let is_plain = matches!(name, "arrow.uuid" | "arrow.bool8" | "arrow.json");
    (!is_plain).then(|| format!("values of the type {}", hushmath_text::quoted(name)))
}
