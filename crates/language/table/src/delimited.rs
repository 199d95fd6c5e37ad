//! Reads delimited text, such as CSV, as rows.
//!
//! The `csv` crate finds the cells. It passes over empty lines and faulty quotes, which decide
//! whether a file is refused, so each record is also compared with the text that it came from.

use std::collections::VecDeque;
use std::io::{self, Read};

use csv::{ByteRecord, Reader, ReaderBuilder};

use crate::Error;
use crate::error::Origin;
use crate::row::{
    BACKSLASH_REMEDY, CellKind, MAX_ROW_BYTES, Row, RowBuffer, Span, Visitor, has_escaped_quote,
};
use crate::source::Input;
use crate::text::encoding_remedy;

const CHUNK_BYTES: usize = 64 << 10;
/// A spreadsheet may save all of its million empty rows. Endless ones must still be refused.
const MAX_EMPTY_ROWS: u64 = 1 << 21;
const MAX_EMPTY_BYTES: usize = 64 << 20;

/// Visits the rows from the first. One empty row stands for a run of empty lines.
pub(crate) fn scan(
    input: &mut Input<'_>,
    delimiter: u8,
    origin: &Origin,
    visit: &mut Visitor<'_>,
) -> Result<(), Error> {
    let (source, mut start) = (input.source, Vec::new());
    let mut text = input.text()?;
    let read = text.by_ref().take(CHUNK_BYTES as u64).read_to_end(&mut start);
    read.map_err(|cause| source.failure(cause))?;
    if is_binary(&start) {
        let message = format!(
            "this is a binary file, or UTF-16 with no byte-order mark; \
             save it as CSV or .xlsx. If it is text, {}",
            encoding_remedy()
        );
        return Err(origin.fault(message).into());
    }
    // A line end is put in front, so that the first row follows one as all others do.
    let text = b"\n".chain(&start[..]).chain(text);
    let mut reader = csv_reader(
        RecordingReader { text, kept: Vec::new(), used: 0, has_quotes: false },
        delimiter,
    );
    let mut splitter = Splitter::new(delimiter);
    let (mut line, mut unused, mut empty_rows, mut empty_bytes) = (0, 0, 0, 0);
    loop {
        let before = reader.position().byte();
        let has_row = reader.read_byte_record(&mut splitter.record).map_err(|error| match error
            .into_kind()
        {
            csv::ErrorKind::Io(cause) => source.failure(cause),
            other => source.failure(io::Error::other(format!("{other:?}"))),
        })?;
        // The record before this one left its line end unused.
        let length = (reader.position().byte() - before) as usize + unused;
        let has_quotes = reader.get_ref().has_quotes;
        let (gap, written) = reader.get_mut().take_row(length);
        unused = length - gap.len() - written.len();

        let (first_empty, breaks) = (line + 1, line_breaks(gap));
        line += breaks;
        empty_rows += breaks.saturating_sub(1);
        if empty_rows > MAX_EMPTY_ROWS || empty_bytes > MAX_EMPTY_BYTES || gap.len() > MAX_ROW_BYTES
        {
            let message = format!(
                "the run of empty rows is past the limit of {MAX_EMPTY_ROWS} rows or {} MiB; \
                 remove them",
                MAX_EMPTY_BYTES >> 20
            );
            return Err(origin.fault(message).on(first_empty).into());
        }
        splitter.cells.clear();
        if breaks > 1 && visit(&splitter.cells.row(first_empty))?.is_break() || !has_row {
            return Ok(());
        }

        let (row, inner_breaks) = match has_quotes && written.contains(&b'"') {
            true => {
                splitter.split_quoted(written).map_err(|why| origin.fault(why).on(line))?;
                (splitter.cells.row(line), line_breaks(written))
            }
            false => (splitter.bare_row(line), 0),
        };
        if length > MAX_ROW_BYTES {
            let message = format!(
                "the row is longer than the limit of {} MiB; \
                 check that this is a table, and leave out its long texts",
                MAX_ROW_BYTES >> 20
            );
            return Err(origin.fault(message).on(line).into());
        }
        (empty_rows, empty_bytes) = match row.is_blank() {
            false => (0, 0),
            true => (empty_rows + 1, empty_bytes + length),
        };
        if visit(&row)?.is_break() {
            return Ok(());
        }
        line += inner_breaks;
    }
}

fn csv_reader<R: Read>(text: R, delimiter: u8) -> Reader<R> {
    let mut builder = ReaderBuilder::new();
    builder.delimiter(delimiter).has_headers(false).flexible(true).buffer_capacity(CHUNK_BYTES);
    builder.from_reader(text)
}

/// Guesses from the share of control characters, which is one ninth in random bytes. Text from a
/// database may have a stray few.
fn is_binary(start: &[u8]) -> bool {
    let controls =
        start.iter().filter(|byte| byte.is_ascii_control() && !byte.is_ascii_whitespace());
    controls.count() > 2 + start.len() / 32
}

/// A reader that keeps a copy of what it hands to `csv`, until that row has been taken. It reports
/// the end of the input once a row is too long.
struct RecordingReader<R> {
    text: R,
    kept: Vec<u8>,
    used: usize,
    has_quotes: bool,
}

impl<R> RecordingReader<R> {
    /// The line ends at the start of the next `length` bytes, and the row that follows them.
    #[inline]
    fn take_row(&mut self, length: usize) -> (&[u8], &[u8]) {
        let text = &self.kept[self.used..][..length];
        let is_text = |byte: &u8| !matches!(byte, b'\r' | b'\n');
        let start = text.iter().position(is_text).unwrap_or(length);
        let end = text.iter().rposition(is_text).map_or(length, |last| last + 1);
        self.used += end;
        (&text[..start], &text[start..end])
    }
}

impl<R: Read> Read for RecordingReader<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.kept.drain(..std::mem::take(&mut self.used));
        let read = if self.kept.len() > MAX_ROW_BYTES { 0 } else { self.text.read(buffer)? };
        self.kept.extend_from_slice(&buffer[..read]);
        self.has_quotes = self.kept.contains(&b'"');
        Ok(read)
    }
}

/// Makes a row's cells from its record.
struct Splitter {
    delimiter: u8,
    record: ByteRecord,
    cells: RowBuffer,
    /// Reads a row again without the spaces before its quotes, which hide them from `csv`.
    unpadded: Reader<VecDeque<u8>>,
}

impl Splitter {
    fn new(delimiter: u8) -> Self {
        let unpadded = csv_reader(VecDeque::new(), delimiter);
        Self { delimiter, record: ByteRecord::new(), cells: RowBuffer::default(), unpadded }
    }

    /// The row of a record that had no quotes.
    #[inline]
    fn bare_row(&mut self, line: u64) -> Row<'_> {
        for column in 0..self.record.len() {
            let range = self.record.range(column).unwrap_or_default();
            self.cells.spans.push(Span {
                column,
                range,
                kind: CellKind::Plain,
                is_formula: false,
                is_merged_copy: false,
            });
        }
        Row { line, bytes: self.record.as_slice(), spans: &self.cells.spans }
    }

    fn split_quoted(&mut self, written: &[u8]) -> Result<(), String> {
        let is_padded =
            |cell: &[u8]| !cell.starts_with(b"\"") && cell.trim_ascii_start().starts_with(b"\"");
        if self.record.iter().any(is_padded) {
            let unpadded = without_padding(written, self.delimiter);
            self.unpadded.get_mut().extend(unpadded.iter().chain(b"\n"));
            self.unpadded.read_byte_record(&mut self.record).map_err(|error| error.to_string())?;
            self.check_quotes(&unpadded)
        } else {
            self.check_quotes(written)
        }
    }

    /// Checks the record's cells against the quotes that were `written`, and stores them. A cell
    /// that goes on after its closing quote is kept as written, so that `"1"2` is not a number. If
    /// it spans lines, it has most likely swallowed whole rows, and is refused.
    fn check_quotes(&mut self, written: &[u8]) -> Result<(), String> {
        let mut rest = written;
        for (column, cell) in self.record.iter().enumerate() {
            let unclosed = || {
                let remedy = match has_escaped_quote(written) {
                    true => BACKSLASH_REMEDY,
                    false => "close it, and write a quote inside quotes twice",
                };
                format!("a quote opens in column {} and is not closed; {remedy}", column + 1)
            };
            let (mut length, mut text, mut kind) = (cell.len(), cell, CellKind::Plain);
            if let [b'"', inside @ ..] = rest {
                let (end, doubled) = closing_quote(inside).ok_or_else(unclosed)?;
                length += 2 + doubled;
                if cell.get(end - doubled..).unwrap_or_default().trim_ascii().is_empty() {
                    kind = CellKind::Quoted;
                } else if line_breaks(cell) == 0 {
                    text = rest.get(..length).unwrap_or(rest);
                } else {
                    return Err(unclosed());
                }
            }
            self.cells.push(column, text, kind);
            rest = rest.get(length + 1..).unwrap_or_default();
        }
        Ok(())
    }
}

/// The place of the first quote that is not doubled, and the number of doubled ones before it.
fn closing_quote(text: &[u8]) -> Option<(usize, usize)> {
    let (mut place, mut doubled) = (0, 0);
    loop {
        place += text[place..].iter().position(|&byte| byte == b'"')?;
        if text.get(place + 1) != Some(&b'"') {
            return Some((place, doubled));
        }
        (place, doubled) = (place + 2, doubled + 1);
    }
}

/// Removes the spaces between a delimiter and an opening quote.
fn without_padding(written: &[u8], delimiter: u8) -> Vec<u8> {
    let mut text = Vec::with_capacity(written.len());
    let (mut is_inside, mut has_closed) = (false, false);
    for part in written.split_inclusive(|&byte| byte == b'"') {
        // Outside quotes, one that comes first in its cell opens them.
        let before = part.strip_suffix(b"\"").filter(|_| !is_inside);
        let is_solid = |&byte: &u8| byte == delimiter || !byte.is_ascii_whitespace();
        let start = before.and_then(|before| match before.iter().rposition(is_solid) {
            Some(last) => (before[last] == delimiter).then_some(last + 1),
            None => (text.is_empty() || has_closed && before.is_empty()).then_some(0),
        });
        match start {
            Some(start) => text.extend(part[..start].iter().chain(b"\"")),
            None => text.extend_from_slice(part),
        }
        (has_closed, is_inside) = (is_inside, start.is_some());
    }
    text
}

/// Counts line ends. CR CR LF counts once, since that is what CRLF becomes in Windows' text mode.
#[inline]
fn line_breaks(text: &[u8]) -> u64 {
    if let b"\n" | b"\r\n" = text {
        return 1;
    }
    let ends_line = |&at: &usize| match text[at..] {
        [b'\r', b'\n', ..] | [b'\r', b'\r', b'\n', ..] => false,
        _ => matches!(text[at], b'\r' | b'\n'),
    };
    (0..text.len()).filter(ends_line).count() as u64
}
