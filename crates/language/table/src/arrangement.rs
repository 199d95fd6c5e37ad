//! Lays rows out at given positions, as a join needs them.

use std::io;

use crate::sort::Sorter;
use crate::spool::{Spool, put_number};
use crate::table::{Keys, encode_cell};
use crate::{Error, Table};

/// A table without a key whose rows are given in any order, in memory that does not grow with it.
pub struct Arrangement {
    width: usize,
    sorter: Sorter,
    row: Vec<u8>,
}

impl Arrangement {
    /// An empty arrangement of `width` columns.
    pub fn new(width: usize) -> Self {
        Self { width, sorter: Sorter::default(), row: Vec::new() }
    }

    /// Puts a row at `position`, counted from 0. It needs a cell for each column, and every value's
    /// magnitude must be below `2^126`.
    pub fn push(&mut self, position: u64, cells: &[Option<i128>]) -> Result<(), Error> {
        let is_too_large = |value: &i128| value.unsigned_abs() >= 1 << 126;
        if cells.len() != self.width || cells.iter().flatten().any(is_too_large) {
            return Err(Error::Schema("a row does not fit the table that it is put in".into()));
        }
        self.row.clear();
        cells.iter().for_each(|&cell| put_number(&mut self.row, encode_cell(cell)));
        self.sorter.push(&position.to_be_bytes(), position, &self.row).map_err(Error::Temporary)
    }

    /// The table of `rows` rows, with every cell missing where no row was put. It fails if two rows
    /// were put at one position, or one past the end.
    pub fn finish(mut self, rows: u64) -> Result<Table, Error> {
        self.row.clear();
        (0..self.width).for_each(|_| put_number(&mut self.row, encode_cell(None)));
        let pad = |cells: &mut Spool, count: u64| -> io::Result<()> {
            (0..count).try_for_each(|_| cells.append(&self.row))
        };
        let (mut cells, mut next, mut fits) = (Spool::default(), 0, true);
        let placed = self.sorter.drain(|entry| {
            fits &= (next..rows).contains(&entry.line);
            if fits {
                pad(&mut cells, entry.line - next)?;
                cells.append(&entry.cells)?;
                next = entry.line + 1;
            }
            Ok(())
        });
        placed.and_then(|()| pad(&mut cells, rows - next)).map_err(Error::Temporary)?;
        if !fits {
            return Err(Error::Schema(format!(
                "the positions of the rows are not distinct numbers below {rows}"
            )));
        }
        Table::new(cells, rows, vec![String::new(); self.width], Keys::default())
    }
}
