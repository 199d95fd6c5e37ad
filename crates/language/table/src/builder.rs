//! Gathers checked cells into a [`Table`], and makes the checks that span rows.

use std::io;

use hushmath_text::counted;

use crate::error::{Faults, Heading, Message, Origin};
use crate::key::{KeyReader, KeyedRows, RowKey};
use crate::row::Cell;
use crate::sort::Sorter;
use crate::spool::{Spool, put_number};
use crate::stop::Stop;
use crate::table::{Keys, encode_cell};
use crate::{Error, Fault, MAX_CELLS, Schema, Table};

const GATHERED_BYTES: usize = 4 << 10;

/// For each row, call `begin_row`, then add its cells and the parts of its key, and then call
/// `end_row`.
pub(crate) struct Builder<'a> {
    schema: &'a Schema,
    origin: &'a Origin,
    headings: &'a [Heading],
    key_headings: &'a [Heading],
    pub(crate) faults: Faults,
    rows: u64,
    most_rows: u64,
    cut_short: bool,
    line: u64,
    /// The current row's cells. Rows without keys gather here, and go to the spool together.
    row_cells: Vec<u8>,
    row_key: RowKey,
    key_parts: usize,
    /// Rows wait in the sorter if they have keys, and need no sorting if not.
    sorter: Sorter,
    cells: Spool,
}

impl<'a> Builder<'a> {
    pub(crate) fn new(
        schema: &'a Schema,
        origin: &'a Origin,
        headings: &'a [Heading],
        key_headings: &'a [Heading],
    ) -> Self {
        Self {
            schema,
            origin,
            headings,
            key_headings,
            faults: Faults::default(),
            rows: 0,
            most_rows: schema.max_rows.min(MAX_CELLS / schema.columns.len().max(1) as u64),
            cut_short: false,
            line: 0,
            row_cells: Vec::new(),
            row_key: RowKey::default(),
            key_parts: 0,
            sorter: Sorter::default(),
            cells: Spool::default(),
        }
    }

    /// Starts a row. It fails on the first row past a limit, since the input may have no end.
    #[inline]
    pub(crate) fn begin_row(&mut self, line: u64) -> Result<(), Fault> {
        self.rows += 1;
        self.line = line;
        if !self.key_headings.is_empty() {
            self.row_cells.clear();
            self.row_key.compared.clear();
            self.row_key.spelling.clear();
            self.key_parts = 0;
        }
        if self.rows > self.most_rows { Err(self.too_large_fault()) } else { Ok(()) }
    }

    /// Fails at once if an input of this many rows would pass a limit.
    pub(crate) fn expect_rows(&mut self, rows: u64) -> Result<(), Fault> {
        if rows <= self.most_rows {
            return Ok(());
        }
        self.rows = self.most_rows;
        self.begin_row(self.most_rows + 1)
    }

    #[cold]
    fn too_large_fault(&self) -> Fault {
        let max_rows = self.schema.max_rows;
        let Schema { max_keys, rows_per_key, .. } = *self.schema;
        let message = if rows_per_key > 1 && self.rows > max_keys.saturating_mul(rows_per_key) {
            Message::past_limit(
                "too many rows:",
                format!("allows {} of {rows_per_key} rows each", counted(max_keys, "key")),
                "remove some, or raise `max_keys` or `rows_per_key`",
            )
        } else if self.rows > max_rows {
            Message::past_limit(
                "too many rows:",
                format!("allows {max_rows}"),
                "remove some, or raise `max_rows`",
            )
        } else {
            format!("too many cells: the limit is {MAX_CELLS}; use fewer rows or columns").into()
        };
        self.origin.fault(message).on(self.line)
    }

    /// Adds a value that its column admits.
    #[inline(always)]
    pub(crate) fn cell(&mut self, value: Option<i128>) {
        put_number(&mut self.row_cells, encode_cell(value));
    }

    pub(crate) fn key_part(&mut self, reader: &mut KeyReader<'_>, cell: &Cell<'_>) {
        match reader.read(cell, self.line, &mut self.row_key) {
            Ok(()) => self.key_parts += 1,
            Err(message) => self.refuse_cell(reader.heading, || message),
        }
    }

    pub(crate) fn refuse_cell<M: Into<Message>>(
        &mut self,
        heading: &Heading,
        message: impl FnOnce() -> M,
    ) {
        self.faults.add(|| self.origin.fault(message()).on(self.line).under(heading));
    }

    #[inline]
    pub(crate) fn end_row(&mut self) -> Result<(), Error> {
        let stored = if self.key_headings.is_empty() {
            if self.row_cells.len() < GATHERED_BYTES { Ok(()) } else { self.spool_gathered() }
        } else if self.key_parts == self.key_headings.len() {
            let RowKey { compared, spelling } = &self.row_key;
            self.sorter.push_spelt(compared, spelling, self.line, &self.row_cells)
        } else {
            Ok(())
        };
        stored.map_err(Error::Temporary)
    }

    fn spool_gathered(&mut self) -> io::Result<()> {
        self.cells.append(&self.row_cells).map(|()| self.row_cells.clear())
    }

    /// Records why the rest of the input was not read.
    pub(crate) fn stop(&mut self, fault: Fault) {
        self.faults.add_past_limit(fault);
        self.cut_short = true;
    }

    pub(crate) fn finish(
        mut self,
        key_readers: &[KeyReader<'_>],
        stop: &Stop,
    ) -> Result<Table, Error> {
        for reader in key_readers {
            if let Some((message, line)) = reader.finish() {
                self.faults.add(|| self.origin.fault(message).on(line).under(reader.heading));
            }
        }
        if self.rows < self.schema.min_rows && !self.cut_short {
            self.faults.add_past_limit(self.origin.fault(Message::past_limit(
                format!("too few rows: found {}, and", counted(self.rows, "row")),
                format!("needs at least {}", self.schema.min_rows),
                "add some, or lower `min_rows`",
            )));
        }
        let keys = match self.key_headings {
            [] => self.spool_gathered().map(|()| Keys::default()).map_err(Error::Temporary)?,
            headings => KeyedRows::new(self.schema, self.origin, headings, &mut self.faults)
                .gather(self.sorter, &mut self.cells, stop)
                .map_err(Error::of_sort)?,
        };
        self.faults.into_result()?;
        let headers = self.headings.iter().map(|heading| heading.text.clone()).collect();
        let mut table = Table::new(self.cells, self.rows, headers, keys)?;
        table.stop = stop.clone();
        Ok(table)
    }
}
