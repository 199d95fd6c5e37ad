//! A row of a text file, a sheet or a typed table, before its cells are interpreted.

use std::borrow::Cow;
use std::ops::{ControlFlow, Range};

use crate::Error;
use crate::digits::Following;
use crate::scaled::Scaled;
use crate::text::trim;

/// The most bytes of text in one row.
pub(crate) const MAX_ROW_BYTES: usize = 4 << 20;

pub(crate) const BACKSLASH_REMEDY: &str = "it has a quote behind a backslash, so save the file \
     with such quotes doubled (in R, with write.csv or qmethod = \"double\")";

/// Takes the rows of a file in order, and says whether it wants more.
pub(crate) type Visitor<'a> = dyn FnMut(&Row<'_>) -> Result<ControlFlow<()>, Error> + 'a;

pub(crate) struct Row<'a> {
    /// The line on which it starts, counted from 1.
    pub(crate) line: u64,
    pub(crate) bytes: &'a [u8],
    /// Its cells, by ascending column. A sheet leaves out its empty cells, so that gaps cost
    /// nothing.
    pub(crate) spans: &'a [Span],
    /// This is there if it is a line of text with only digits in each cell.
    pub(crate) following: Option<&'a Following<'a>>,
}

/// Where a cell's text lies in its row's bytes, and what else is known of the cell.
#[derive(Clone)]
pub(crate) struct Span {
    pub(crate) column: usize,
    pub(crate) range: Range<usize>,
    pub(crate) kind: CellKind,
    pub(crate) is_formula: bool,
    /// Whether it repeats a merged cell from above, and stands after one of the row's own. Merged
    /// cells that come first name a group of rows, as in an index or a pivot table.
    pub(crate) is_merged_copy: bool,
}

/// The cells of a row that is being put together.
#[derive(Default)]
pub(crate) struct RowBuffer {
    pub(crate) bytes: Vec<u8>,
    pub(crate) spans: Vec<Span>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum CellKind {
    Plain,
    /// Text that stood in quotes.
    Quoted,
    /// A typed table's text. It has been decoded, and no quote in it was escaped.
    Text,
    /// A float, such as a sheet's number, written with a decimal point whatever the user's locale.
    Number,
    /// A typed table's float that is too large to hold every whole number.
    Rounded,
    /// A typed table's whole number or decimal, in which every digit is meant.
    Exact,
    /// Like `Exact`, but its bytes are those of a [`Scaled`], and only its text is spelt.
    Scaled,
    /// A time in UTC, whose day depends on a zone that its file does not record.
    Instant,
    /// A date or time, in ISO form, with the fraction of a second that its text leaves out.
    Date {
        milliseconds: u16,
    },
    /// A cell that has no usable value. Its text, which is printable, says why.
    Unusable,
}

#[derive(Clone, Copy)]
pub(crate) struct Cell<'a> {
    pub(crate) column: usize,
    pub(crate) bytes: &'a [u8],
    pub(crate) kind: CellKind,
    pub(crate) is_formula: bool,
    pub(crate) is_merged_copy: bool,
}

impl CellKind {
    /// Whether the cell may be in another encoding, or have escaped quotes.
    pub(crate) fn is_raw_text(self) -> bool {
        matches!(self, Self::Plain | Self::Quoted)
    }

    /// Whether the cell is a number by its type, so that it has a decimal point.
    #[inline]
    pub(crate) fn is_number(self) -> bool {
        matches!(self, Self::Number | Self::Rounded | Self::Exact | Self::Scaled)
    }
}

impl Span {
    #[inline]
    pub(crate) fn new(column: usize, range: Range<usize>, kind: CellKind) -> Self {
        Self { column, range, kind, is_formula: false, is_merged_copy: false }
    }
}

impl RowBuffer {
    #[inline]
    pub(crate) fn push(&mut self, column: usize, text: &[u8], kind: CellKind) {
        let range = self.bytes.len()..self.bytes.len() + text.len();
        self.spans.push(Span::new(column, range, kind));
        self.bytes.extend_from_slice(text);
    }

    pub(crate) fn clear(&mut self) {
        self.bytes.clear();
        self.spans.clear();
    }

    pub(crate) fn row(&self, line: u64) -> Row<'_> {
        Row { line, bytes: &self.bytes, spans: &self.spans, following: None }
    }
}

impl<'a> Row<'a> {
    #[inline]
    pub(crate) fn cell(&self, column: usize) -> Cell<'a> {
        let span = self.spans.get(column).filter(|span| span.column == column).or_else(|| {
            self.spans.get(self.spans.binary_search_by_key(&column, |span| span.column).ok()?)
        });
        span.map_or(Cell::plain(column, ""), |span| self.at(span))
    }

    /// The cells that hold more than space.
    #[inline]
    pub(crate) fn filled(&self) -> impl DoubleEndedIterator<Item = Cell<'a>> {
        self.spans.iter().map(|span| self.at(span)).filter(|cell| !cell.is_empty())
    }

    /// Whether no cell holds more than space.
    #[inline(always)]
    pub(crate) fn is_blank(&self) -> bool {
        self.spans.iter().all(|span| self.at(span).is_empty())
    }

    #[inline]
    fn at(&self, span: &Span) -> Cell<'a> {
        let Span { column, kind, is_formula, is_merged_copy, .. } = *span;
        Cell { column, bytes: &self.bytes[span.range.clone()], kind, is_formula, is_merged_copy }
    }
}

impl<'a> Cell<'a> {
    pub(crate) fn plain(column: usize, text: &'a str) -> Self {
        Self {
            column,
            bytes: text.as_bytes(),
            kind: CellKind::Plain,
            is_formula: false,
            is_merged_copy: false,
        }
    }

    #[inline]
    pub(crate) fn scaled(&self) -> Option<Scaled> {
        if self.kind == CellKind::Scaled { Scaled::read(self.bytes) } else { None }
    }

    /// The trimmed text, with U+FFFD for what does not decode.
    pub(crate) fn text(&self) -> Cow<'a, str> {
        if let Some(number) = self.scaled() {
            return number.text().into();
        }
        match String::from_utf8_lossy(self.bytes) {
            Cow::Borrowed(text) => trim(text).into(),
            Cow::Owned(text) => trim(&text).to_owned().into(),
        }
    }

    /// Whether it holds no more than space. The first byte mostly tells.
    #[inline(always)]
    pub(crate) fn is_empty(&self) -> bool {
        self.bytes.first().is_none_or(|byte| !byte.is_ascii_graphic() && self.is_space())
    }

    #[cold]
    fn is_space(self) -> bool {
        self.text().is_empty()
    }
}

/// Whether `text` has a quote as R's `write.table` escapes it.
pub(crate) fn has_escaped_quote(text: &[u8]) -> bool {
    text.windows(2).any(|pair| pair == br#"\""#)
}
