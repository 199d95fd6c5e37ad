//! Runs of rows that have nothing but digits in every cell, as long columns of counts and
//! measurements do. They have no spelling to work out, and are read several times as fast as others.

use std::cell::Cell;

use crate::Error;
use crate::number::leading_digits;

/// The text after a row of digits. Whoever visits that row may take the rows like it that follow.
pub(crate) struct Following<'a> {
    text: &'a [u8],
    delimiter: u8,
    /// How many rows have been taken, and their length with the line end before each.
    taken: Cell<(u64, usize)>,
}

impl<'a> Following<'a> {
    /// `text` starts at the row's line end, and may stop anywhere.
    #[inline]
    pub(crate) fn new(text: &'a [u8], delimiter: u8) -> Self {
        Self { text, delimiter, taken: Cell::default() }
    }

    #[inline]
    pub(crate) fn taken(&self) -> (u64, usize) {
        self.taken.get()
    }

    /// Offers `take` each next row that fills `cells` exactly, until it declines one.
    #[inline(always)]
    pub(crate) fn take_while(
        &self,
        cells: &mut [i64],
        mut take: impl FnMut(&[i64]) -> Result<bool, Error>,
    ) -> Result<(), Error> {
        let (mut rows, mut rest) = (0, self.text);
        while let Some(after) = self.read_row(rest, cells)
            && take(cells)?
        {
            (rows, rest) = (rows + 1, after);
        }
        self.taken.set((rows, self.text.len() - rest.len()));
        Ok(())
    }

    /// Reads one line end and one row, and gives the text from the row's own line end on.
    #[inline(always)]
    fn read_row(&self, text: &'a [u8], cells: &mut [i64]) -> Option<&'a [u8]> {
        let ([b'\n', text @ ..] | [b'\r', b'\n', text @ ..]) = text else { return None };
        let (first, others) = cells.split_first_mut()?;
        let mut rest;
        (*first, rest) = leading_digits(text)?;
        for cell in others {
            (*cell, rest) = leading_digits(rest.strip_prefix(&[self.delimiter])?)?;
        }
        matches!(rest, [b'\r' | b'\n', ..]).then_some(rest)
    }
}
