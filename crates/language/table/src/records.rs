//! Has `csv_core` find the records of delimited text, and keeps each one's text beside it.

use std::io::{self, Read};
use std::ops::Range;

use csv_core::{ReadRecordResult, Reader, ReaderBuilder};

use crate::row::MAX_ROW_BYTES;

pub(crate) const CHUNK_BYTES: usize = 64 << 10;

/// A parser, and the cells of the record that it read last.
pub(crate) struct Record {
    parser: Reader,
    /// Room for the cells' bytes, of which `length` are used.
    bytes: Vec<u8>,
    length: usize,
    /// Room for the cells' ends, of which `width` are used.
    ends: Vec<usize>,
    width: usize,
}

impl Record {
    pub(crate) fn new(delimiter: u8) -> Self {
        let parser = ReaderBuilder::new().delimiter(delimiter).build();
        Self { parser, bytes: vec![0; 256], length: 0, ends: vec![0; 16], width: 0 }
    }

    /// Reads the record that is the whole of `line`, which has its line end.
    pub(crate) fn read_line(&mut self, mut line: &[u8]) {
        (self.length, self.width) = (0, 0);
        while !self.read_on(&mut line) {}
    }

    /// The bytes of all cells.
    #[inline]
    pub(crate) fn bytes(&self) -> &[u8] {
        &self.bytes[..self.length]
    }

    /// Where each cell lies in those bytes.
    #[inline]
    pub(crate) fn ranges(&self) -> impl ExactSizeIterator<Item = Range<usize>> {
        let mut start = 0;
        self.ends[..self.width].iter().map(move |&end| std::mem::replace(&mut start, end)..end)
    }

    /// Whether each cell has digits, and nothing else.
    #[inline]
    pub(crate) fn is_all_digits(&self) -> bool {
        self.bytes().iter().all(u8::is_ascii_digit) && self.ranges().all(|range| !range.is_empty())
    }

    pub(crate) fn cells(&self) -> impl Iterator<Item = &[u8]> {
        self.ranges().map(|range| &self.bytes[range])
    }

    /// Takes more of the record from `text`, which is empty at the end of the input. Once it is
    /// finished, it returns true.
    #[inline(always)]
    fn read_on(&mut self, text: &mut &[u8]) -> bool {
        let (bytes, ends) = (&mut self.bytes[self.length..], &mut self.ends[self.width..]);
        let (outcome, read, length, width) = self.parser.read_record(text, bytes, ends);
        *text = &text[read..];
        self.length = self.length.wrapping_add(length);
        self.width = self.width.wrapping_add(width);
        match outcome {
            ReadRecordResult::Record | ReadRecordResult::End => return true,
            ReadRecordResult::InputEmpty => {}
            ReadRecordResult::OutputFull => self.bytes.resize(2 * self.bytes.len(), 0),
            ReadRecordResult::OutputEndsFull => self.ends.resize(2 * self.ends.len(), 0),
        }
        false
    }
}

/// The text that records are read from. It seems to end once a row is too long.
pub(crate) struct Lines<R> {
    text: R,
    kept: Vec<u8>,
    /// Where the last row ended, without its line end.
    used: usize,
    parsed: usize,
    has_quotes: bool,
}

/// The text of one record.
pub(crate) struct Written<'a> {
    /// The line ends before it.
    pub(crate) gap: &'a [u8],
    /// This is empty at the end of the input.
    pub(crate) row: &'a [u8],
    /// The length of both, and of the line end that follows.
    pub(crate) length: usize,
    pub(crate) has_quotes: bool,
    /// What has been read of the text after the row, from its line end on.
    pub(crate) after: &'a [u8],
}

impl<R: Read> Lines<R> {
    pub(crate) fn new(text: R) -> Self {
        Self { text, kept: Vec::new(), used: 0, parsed: 0, has_quotes: false }
    }

    /// Reads the next record.
    #[inline(always)]
    pub(crate) fn read(&mut self, record: &mut Record) -> io::Result<Written<'_>> {
        (record.length, record.width) = (0, 0);
        loop {
            if self.parsed == self.kept.len() {
                self.refill()?;
            }
            let mut rest = &self.kept[self.parsed..];
            let is_finished = record.read_on(&mut rest);
            self.parsed = self.kept.len() - rest.len();
            if is_finished {
                break;
            }
        }
        let text = &self.kept[self.used..self.parsed];
        let is_text = |byte: &u8| !matches!(byte, b'\r' | b'\n');
        let start = text.iter().position(is_text).unwrap_or(text.len());
        let end = text.iter().rposition(is_text).map_or(text.len(), |last| last + 1);
        self.used += end;
        let (gap, row) = text[..end].split_at(start);
        let has_quotes = self.has_quotes && row.contains(&b'"');
        Ok(Written { gap, row, length: text.len(), has_quotes, after: &self.kept[self.used..] })
    }

    /// Passes over whole rows at the start of [`Written::after`], up to the last one's line end.
    #[inline]
    pub(crate) fn skip(&mut self, length: usize) {
        self.used += length;
        self.parsed = self.parsed.max(self.used);
    }

    #[cold]
    fn refill(&mut self) -> io::Result<()> {
        self.kept.drain(..std::mem::take(&mut self.used));
        self.parsed = self.kept.len();
        if self.kept.len() <= MAX_ROW_BYTES {
            self.text.by_ref().take(CHUNK_BYTES as u64).read_to_end(&mut self.kept)?;
        }
        self.has_quotes = self.kept.contains(&b'"');
        Ok(())
    }
}
