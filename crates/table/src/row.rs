//! A row as either kind of file gives it, before its cells mean anything.

use std::borrow::Cow;
use std::ops::{ControlFlow, Range};

use encoding_rs::WINDOWS_1252;

use crate::Error;
use crate::text::trim;

/// The most text in one row.
pub(crate) const MAX_ROW_BYTES: usize = 4 << 20;

/// Takes the rows of a file in order, and says whether it wants more.
pub(crate) type Visitor<'a> = dyn FnMut(&Row<'_>) -> Result<ControlFlow<()>, Error> + 'a;

pub(crate) struct Row<'a> {
    /// Where it starts, counted from 1.
    pub(crate) line: u64,
    pub(crate) bytes: &'a [u8],
    /// By ascending column. A sheet leaves out its empty cells, so that gaps cost nothing.
    pub(crate) spans: &'a [Span],
}

#[derive(Clone)]
pub(crate) struct Span {
    pub(crate) column: usize,
    pub(crate) range: Range<usize>,
    pub(crate) form: Form,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Form {
    Plain,
    /// The inside of a pair of quotes, where a quote is written twice.
    Quoted,
    /// A sheet's number, written with a decimal point whatever the user's locale.
    Number,
    /// A sheet's date or time, in ISO form.
    Date,
    /// A sheet's cell that has no usable value. Its text, which is printable, says why.
    Broken,
}

#[derive(Clone, Copy)]
pub(crate) struct Cell<'a> {
    pub(crate) column: usize,
    pub(crate) bytes: &'a [u8],
    pub(crate) form: Form,
}

impl<'a> Row<'a> {
    #[inline]
    pub(crate) fn cell(&self, column: usize) -> Cell<'a> {
        let span = self.spans.get(column).filter(|span| span.column == column).or_else(|| {
            self.spans.get(self.spans.binary_search_by_key(&column, |span| span.column).ok()?)
        });
        span.map_or(Cell { column, bytes: &[], form: Form::Plain }, |span| self.at(span))
    }

    /// The cells that hold more than space.
    #[inline]
    pub(crate) fn filled(&self) -> impl DoubleEndedIterator<Item = Cell<'a>> {
        self.spans.iter().map(|span| self.at(span)).filter(|cell| !cell.is_empty())
    }

    #[inline]
    fn at(&self, span: &Span) -> Cell<'a> {
        Cell { column: span.column, bytes: &self.bytes[span.range.clone()], form: span.form }
    }
}

impl<'a> Cell<'a> {
    /// The trimmed text. Each cell finds its own encoding, so one stray byte late in a file does
    /// not change how the rest was read.
    pub(crate) fn text(&self) -> Cow<'a, str> {
        let text = match str::from_utf8(self.bytes) {
            Ok(text) => Cow::Borrowed(trim(text)),
            Err(_) => {
                trim(&WINDOWS_1252.decode_without_bom_handling(self.bytes).0).to_owned().into()
            }
        };
        if self.form == Form::Quoted && text.contains('"') {
            return text.replace("\"\"", "\"").into();
        }
        text
    }

    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.bytes.first().is_none_or(|byte| !byte.is_ascii_graphic() && self.text().is_empty())
    }
}
