//! Reads delimited text, such as CSV, as rows.
//!
//! The parser passes over empty lines and faulty quotes, which decide whether a file is refused, so
//! each record is also compared with the text that it came from.

use std::io::Read;
use std::ops::ControlFlow;

use crate::Error;
use crate::digits::Following;
use crate::error::Origin;
use crate::records::{CHUNK_BYTES, Lines, Record, Written};
use crate::row::{
    BACKSLASH_REMEDY, CellKind, MAX_ROW_BYTES, Row, RowBuffer, Span, has_escaped_quote,
};
use crate::source::Input;
use crate::text::encoding_remedy;

/// A spreadsheet may save all of its million empty rows. Endless ones must still be refused.
const MAX_EMPTY_ROWS: u64 = 1 << 21;
const MAX_EMPTY_BYTES: usize = 64 << 20;

/// Visits the rows from the first. One empty row stands for a run of empty lines.
pub(crate) fn scan(
    input: &mut Input<'_>,
    delimiter: u8,
    origin: &Origin,
    mut visit: impl FnMut(&Row<'_>) -> Result<ControlFlow<()>, Error>,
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
    let mut lines = Lines::new(b"\n".chain(&start[..]).chain(text));
    let mut splitter = Splitter::new(delimiter);
    let (mut line, mut empty_rows, mut empty_bytes) = (0, 0, 0);
    loop {
        let Written { gap, row: written, length, has_quotes, after } =
            lines.read(&mut splitter.record).map_err(|cause| source.failure(cause))?;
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
        if breaks > 1 && visit(&RowBuffer::default().row(first_empty))?.is_break()
            || written.is_empty()
        {
            return Ok(());
        }

        let following = Following::new(after, delimiter);
        let (row, inner_breaks) = match has_quotes {
            true => {
                splitter.split_quoted(written).map_err(|why| origin.fault(why).on(line))?;
                (splitter.cells.row(line), line_breaks(written))
            }
            false => (splitter.bare_row(line, &following), 0),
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
        let (taken_rows, taken_bytes) = following.taken();
        lines.skip(taken_bytes);
        line += inner_breaks + taken_rows;
    }
}

/// Guesses from the share of control characters, which is one ninth in random bytes. Text from a
/// database may have a stray few.
fn is_binary(start: &[u8]) -> bool {
    let controls =
        start.iter().filter(|byte| byte.is_ascii_control() && !byte.is_ascii_whitespace());
    controls.count() > 2 + start.len() / 32
}

/// Makes a row's cells from its record.
struct Splitter {
    delimiter: u8,
    record: Record,
    /// The cells of a row with quotes.
    cells: RowBuffer,
    /// Those of a row without, which mostly differ from the row before only in where they lie.
    bare: Vec<Span>,
    /// Reads a row again without the spaces before its quotes, which hide them from the parser.
    unpadded: Option<Record>,
}

impl Splitter {
    fn new(delimiter: u8) -> Self {
        let record = Record::new(delimiter);
        Self { delimiter, record, cells: RowBuffer::default(), bare: Vec::new(), unpadded: None }
    }

    /// The row of a record that had no quotes.
    #[inline(always)]
    fn bare_row<'a>(&'a mut self, line: u64, following: &'a Following<'a>) -> Row<'a> {
        let ranges = self.record.ranges();
        if self.bare.len() != ranges.len() {
            let span = |column| Span::new(column, 0..0, CellKind::Plain);
            self.bare = (0..ranges.len()).map(span).collect();
        }
        self.bare.iter_mut().zip(ranges).for_each(|(span, range)| span.range = range);
        let following = self.record.is_all_digits().then_some(following);
        Row { line, bytes: self.record.bytes(), spans: &self.bare, following }
    }

    fn split_quoted(&mut self, written: &[u8]) -> Result<(), String> {
        self.cells.clear();
        let is_padded =
            |cell: &[u8]| !cell.starts_with(b"\"") && cell.trim_ascii_start().starts_with(b"\"");
        if !self.record.cells().any(is_padded) {
            return check_quotes(&self.record, written, &mut self.cells);
        }
        let unpadded = without_padding(written, self.delimiter);
        let record = self.unpadded.get_or_insert_with(|| Record::new(self.delimiter));
        record.read_line(&[&unpadded[..], b"\n"].concat());
        check_quotes(record, &unpadded, &mut self.cells)
    }
}

/// Checks a record against the quotes that were `written`, and stores its cells. A cell
/// that goes on after its closing quote is kept as written, so that `"1"2` is not a number. If
/// it spans lines, it has most likely swallowed whole rows, and is refused.
fn check_quotes(record: &Record, written: &[u8], cells: &mut RowBuffer) -> Result<(), String> {
    let mut rest = written;
    for (column, cell) in record.cells().enumerate() {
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
        cells.push(column, text, kind);
        rest = rest.get(length + 1..).unwrap_or_default();
    }
    Ok(())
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
