//! Splits delimited text into rows, a chunk at a time.
//!
//! The `csv` crate hides three things that decide whether a file is refused: empty lines, a quote
//! that never closes, and the line number where lines end in a bare carriage return.

use encoding_rs::{Decoder, Encoding, UTF_8, UTF_16BE, UTF_16LE};

use crate::Error;
use crate::error::Origin;
use crate::row::{Form, MAX_ROW_BYTES, Row, Span, Visitor};
use crate::source::Input;

const CHUNK_BYTES: usize = 64 << 10;
/// A spreadsheet may save all of its million empty rows. Endless ones must still be refused.
const MAX_EMPTY_ROWS: u64 = 1 << 21;
const MAX_EMPTY_BYTES: usize = 64 << 20;
const QUOTE_REMEDY: &str = "close it, and write a quote inside quotes twice";

pub(crate) struct Delimited<'a> {
    input: Input<'a>,
    /// UTF-8 stands for Windows-1252 too: the two agree on every delimiter.
    encoding: &'static Encoding,
    byte_order_mark: usize,
}

impl<'a> Delimited<'a> {
    /// `start` is the input's first bytes.
    pub(crate) fn new(input: Input<'a>, start: &[u8]) -> Self {
        let (encoding, byte_order_mark) =
            Encoding::for_bom(start).unwrap_or_else(|| (unmarked_encoding(start), 0));
        Self { input, encoding, byte_order_mark }
    }

    /// Visits the rows from the first. With no delimiter, each line is one cell.
    pub(crate) fn scan(
        &mut self,
        delimiter: Option<u8>,
        origin: &Origin,
        visit: &mut Visitor<'_>,
    ) -> Result<(), Error> {
        let mut decoder =
            (self.encoding != UTF_8).then(|| self.encoding.new_decoder_without_bom_handling());
        let mut offset = self.byte_order_mark as u64;
        let (mut buffer, mut spans) = (Vec::new(), Vec::new());
        let (mut line, mut empty_rows, mut empty_bytes) = (1, 0, 0);
        loop {
            // An unfinished row is split again from its start; doubling keeps that linear.
            let wanted = CHUNK_BYTES.max(buffer.len());
            let read = self.fill(offset, wanted, &mut decoder, &mut buffer)?;
            let is_first = offset == self.byte_order_mark as u64;
            offset += read as u64;
            if is_first && is_binary(&buffer) {
                return Err(origin
                    .fault("this is a binary file, not text; save it as CSV or .xlsx")
                    .into());
            }
            let splitter =
                Splitter { delimiter: delimiter.unwrap_or(b'\n'), is_last: read < wanted };
            let mut rest = &buffer[..];
            while !rest.is_empty() {
                let refuse = |message: String| Err(origin.fault(message).on(line).into());
                let (length, lines) = match splitter.row(rest, &mut spans) {
                    Ok((length, lines)) if length <= MAX_ROW_BYTES => (length, lines),
                    Err(Stop::Unfinished | Stop::InQuotes)
                        if !splitter.is_last && rest.len() <= MAX_ROW_BYTES =>
                    {
                        break;
                    }
                    Err(Stop::InQuotes | Stop::StrayQuote) => {
                        return refuse(format!(
                            "a quote opens in column {} and is not closed; {QUOTE_REMEDY}",
                            spans.len() + 1
                        ));
                    }
                    _ => {
                        return refuse(format!(
                            "the row is longer than the limit of {} MiB; \
                             check that this is a table, and leave out its long texts",
                            MAX_ROW_BYTES >> 20
                        ));
                    }
                };
                let row = Row { line, bytes: rest, spans: &spans };
                (empty_rows, empty_bytes) = match row.filled().next() {
                    Some(_) => (0, 0),
                    None => (empty_rows + 1, empty_bytes + length),
                };
                if empty_rows > MAX_EMPTY_ROWS || empty_bytes > MAX_EMPTY_BYTES {
                    return refuse(format!(
                        "the run of empty rows is past the limit of {MAX_EMPTY_ROWS} rows or {} MiB; \
                         remove them",
                        MAX_EMPTY_BYTES >> 20
                    ));
                }
                if visit(&row)?.is_break() {
                    return Ok(());
                }
                line += lines;
                rest = &rest[length..];
            }
            if splitter.is_last {
                return Ok(());
            }
            buffer.drain(..buffer.len() - rest.len());
        }
    }

    /// Appends the text of `wanted` bytes of input, and returns how many there were.
    fn fill(
        &mut self,
        offset: u64,
        wanted: usize,
        decoder: &mut Option<Decoder>,
        buffer: &mut Vec<u8>,
    ) -> Result<usize, Error> {
        let start = buffer.len();
        let read = self.input.read_at(offset, wanted, buffer)?;
        if let Some(decoder) = decoder {
            let encoded = buffer.split_off(start);
            // Two bytes of UTF-16 give three at most, and the decoder holds back less than four.
            buffer.resize(start + 2 * read + 16, 0);
            let (_, _, written, _) =
                decoder.decode_to_utf8(&encoded, &mut buffer[start..], read < wanted);
            buffer.truncate(start + written);
        }
        Ok(read)
    }
}

/// Digits, delimiters and line ends in UTF-16 each have a zero byte, always on the same side.
fn unmarked_encoding(start: &[u8]) -> &'static Encoding {
    let zeros = |side| start.iter().skip(side).step_by(2).filter(|&&byte| byte == 0).count();
    match (zeros(0), zeros(1)) {
        (even, odd) if odd > 4 * even + start.len() / 16 => UTF_16LE,
        (even, odd) if even > 4 * odd + start.len() / 16 => UTF_16BE,
        _ => UTF_8,
    }
}

/// Random bytes are one ninth control characters. Text from a database may have a stray few.
fn is_binary(start: &[u8]) -> bool {
    let controls =
        start.iter().filter(|byte| byte.is_ascii_control() && !byte.is_ascii_whitespace());
    controls.count() > 2 + start.len() / 32
}

struct Splitter {
    delimiter: u8,
    /// Whether the input ends where the text does.
    is_last: bool,
}

enum Stop {
    Unfinished,
    InQuotes,
    /// Quoted lines end in the middle of a cell: most likely whole rows were swallowed.
    StrayQuote,
}

impl Splitter {
    /// Finds the cells of the first row of `text`, and returns its length and its count of lines.
    #[inline]
    fn row(&self, text: &[u8], spans: &mut Vec<Span>) -> Result<(usize, u64), Stop> {
        spans.clear();
        let (mut start, mut lines) = (0, 1);
        loop {
            let mut end = self.cell_end(text, start);
            let mut span = Span { column: spans.len(), range: start..end, form: Form::Plain };
            if let [b'"', quoted @ ..] = text[start..end].trim_ascii_start() {
                let open = end - quoted.len();
                let close = closing_quote(text, open).ok_or(Stop::InQuotes)?;
                let breaks = line_breaks(&text[open..close]);
                end = self.cell_end(text, close + 1);
                if text[close + 1..end].trim_ascii().is_empty() {
                    (span.range, span.form) = (open..close, Form::Quoted);
                } else if breaks == 0 {
                    span.range = start..end;
                } else {
                    return Err(Stop::StrayQuote);
                }
                lines += breaks;
            }
            spans.push(span);
            match text[end..] {
                [] | [b'\r'] | [b'\r', b'\r'] if !self.is_last => return Err(Stop::Unfinished),
                [] => return Ok((end, lines)),
                // What a program that writes CRLF makes of it in Windows' text mode.
                [b'\r', b'\r', b'\n', ..] => return Ok((end + 3, lines)),
                [b'\r', b'\n', ..] => return Ok((end + 2, lines)),
                [b'\r' | b'\n', ..] => return Ok((end + 1, lines)),
                _ => start = end + 1,
            }
        }
    }

    /// Looks at eight bytes at a time: most cells are shorter, and too short for `memchr` to pay.
    #[inline]
    fn cell_end(&self, text: &[u8], mut start: usize) -> usize {
        const ONES: u64 = u64::from_le_bytes([1; 8]);
        let ends = [self.delimiter, b'\n', b'\r'];
        while let Some(&word) = text[start..].first_chunk() {
            // The lowest bit that survives marks the first zero byte of a difference.
            let zeros = |difference: u64| difference.wrapping_sub(ONES) & !difference & (ONES << 7);
            let [a, b, c] =
                ends.map(|end| zeros(u64::from_le_bytes(word) ^ (ONES * u64::from(end))));
            match a | b | c {
                0 => start += 8,
                found => return start + found.trailing_zeros() as usize / 8,
            }
        }
        start + text[start..].iter().take_while(|byte| !ends.contains(byte)).count()
    }
}

fn closing_quote(text: &[u8], mut position: usize) -> Option<usize> {
    loop {
        position += text[position..].iter().position(|&byte| byte == b'"')?;
        if text.get(position + 1) != Some(&b'"') {
            return Some(position);
        }
        position += 2;
    }
}

fn line_breaks(text: &[u8]) -> u64 {
    let ends_line =
        |&at: &usize| text[at] == b'\n' || text[at] == b'\r' && text.get(at + 1) != Some(&b'\n');
    (0..text.len()).filter(ends_line).count() as u64
}
