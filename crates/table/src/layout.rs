//! Where a table lies in its file, and which of the rows below its header are sound.

use std::ops::ControlFlow;

use hushmath_text::counted;

use crate::document::{Document, View};
use crate::error::{Heading, Origin};
use crate::row::{Cell, Form, Row};
use crate::text::quoted;
use crate::{Error, Fault};

/// The header must be among this many rows that are not empty, and this much of their text.
const HEAD_ROWS: usize = 200;
const HEAD_BYTES: usize = 8 << 20;
const TOTALS: [&str; 9] =
    ["total", "totals", "grand total", "subtotal", "sum", "summe", "gesamt", "totaal", "totale"];

pub(crate) struct Layout {
    pub(crate) view: View,
    pub(crate) origin: Origin,
    pub(crate) line: u64,
    /// The header's cells that are not empty.
    pub(crate) headings: Vec<Heading>,
    /// The header's cells, the empty ones included.
    pub(crate) width: usize,
}

/// What the reader of a table knows that makes a row's meaning certain or doubtful.
#[derive(Clone, Copy, Default)]
pub(crate) struct Expectations {
    /// An empty line could be a row, since the file's one column may be empty.
    pub(crate) empty_lines_count: bool,
    /// The last column cannot be empty, so an empty cell after it has not been pushed there.
    pub(crate) last_is_required: bool,
}

/// A row below the header, or what stands in its place.
pub(crate) enum Record<'a> {
    Sound(&'a Row<'a>),
    Unsound(u64, Flaw),
}

#[derive(Clone, Copy)]
pub(crate) enum Flaw {
    /// The row has `width` cells, and the row on `line` has `expected`.
    Ragged {
        width: usize,
        expected: usize,
        line: u64,
    },
    EmptyLine,
}

/// Visits the rows that may be a view's header. Returns the fault that ended them early, if any:
/// under the wrong delimiter it means nothing.
pub(crate) fn scan_head(
    document: &mut Document<'_>,
    view: &View,
    mut visit: impl FnMut(&Row<'_>) -> ControlFlow<()>,
) -> Result<Option<Error>, Error> {
    let (mut rows, mut bytes) = (0, 0);
    let scanned = document.scan(view, &mut |row| {
        if row.filled().next().is_some() {
            rows += 1;
            bytes += row.spans.last().map_or(0, |span| span.range.end);
        }
        Ok(if rows > HEAD_ROWS || bytes > HEAD_BYTES { ControlFlow::Break(()) } else { visit(row) })
    });
    match scanned {
        Err(refusal @ Error::Refused { .. }) => Ok(Some(refusal)),
        other => other.map(|()| None),
    }
}

impl Layout {
    pub(crate) fn new(view: &View, origin: &Origin, header: &Row<'_>) -> Self {
        let heading =
            |cell: Cell<'_>| Heading { index: cell.column, text: cell.text().into_owned() };
        let width = header.spans.len();
        Self {
            view: if width == 1 && matches!(view, View::Split(_)) {
                View::Lines
            } else {
                view.clone()
            },
            origin: origin.clone(),
            line: header.line,
            headings: header.filled().map(heading).collect(),
            width,
        }
    }

    /// Visits what follows the header, but for empty rows. Returns the refusal of the last row if
    /// that looks like a total, with the column of the word that says so.
    pub(crate) fn scan(
        &self,
        document: &mut Document<'_>,
        expectations: Expectations,
        mut visit: impl FnMut(Record<'_>) -> Result<ControlFlow<()>, Error>,
    ) -> Result<Option<(usize, Fault)>, Error> {
        let (mut first, mut empty_line, mut total) = (None, None, None);
        document.scan(&self.view, &mut |row| {
            if row.line <= self.line {
                return Ok(ControlFlow::Continue(()));
            }
            let leading = row.filled().next();
            // A pair of quotes alone on a line is how programs write a lone empty cell.
            if leading.is_none()
                && !(expectations.empty_lines_count && row.cell(0).form == Form::Quoted)
            {
                empty_line.get_or_insert(row.line);
                return Ok(ControlFlow::Continue(()));
            }
            if let Some(line) = empty_line.take()
                && expectations.empty_lines_count
                && visit(Record::Unsound(line, Flaw::EmptyLine))?.is_break()
            {
                return Ok(ControlFlow::Break(()));
            }
            total = leading
                .filter(|cell| !cell.bytes[0].is_ascii_digit())
                .and_then(|cell| Some((cell.column, row.line, total_word(&cell)?)));
            visit(match self.raggedness(row, &mut first, expectations) {
                Some(flaw) => Record::Unsound(row.line, flaw),
                None => Record::Sound(row),
            })
        })?;
        Ok(total.map(|(column, line, word)| {
            let message = format!("the last row starts with {}, so it may add up the others; remove it, or move it up if it is data", quoted(word));
            (column, self.origin.fault(message).on(line))
        }))
    }

    pub(crate) fn explain(&self, line: u64, flaw: Flaw) -> Fault {
        let message = match flaw {
            Flaw::EmptyLine => {
                "in a table of one column, an empty row may be a missing value or a gap; \
                 write NA, or remove the row"
                    .into()
            }
            Flaw::Ragged { width, expected, line } => format!(
                "the row has {} but {} has {expected}, so its values may be in the wrong columns; \
                 {}",
                counted(width as u64, "cell"),
                if line == self.line { "the header".into() } else { format!("line {line}") },
                if width > expected {
                    format!("put quotes around any value with a {} in it", self.view.name())
                } else {
                    "give it every cell, even the empty ones, or remove it if it is not data".into()
                }
            ),
        };
        self.origin.fault(message).on(line)
    }

    /// `first` is the width and line of the first sound row. The header and the rows may differ
    /// by empty cells at the end, as long as the rows agree among themselves.
    #[inline]
    fn raggedness(
        &self,
        row: &Row<'_>,
        first: &mut Option<(usize, u64)>,
        expectations: Expectations,
    ) -> Option<Flaw> {
        let width = row.spans.len();
        let is_regular = width == self.width && first.is_some_and(|(first, _)| first == width);
        if is_regular || !matches!(self.view, View::Split(_)) {
            return None;
        }
        let named = self.headings.last().map_or(0, |heading| heading.index + 1);
        let reaches_past = |end| row.filled().next_back().is_some_and(|cell| cell.column >= end);
        if width < named || width > self.width && reaches_past(self.width) {
            return Some(Flaw::Ragged { width, expected: self.width, line: self.line });
        }
        let (expected, line) = *first.get_or_insert((width, row.line));
        let is_sound = width == expected || expectations.last_is_required && !reaches_past(named);
        (!is_sound).then_some(Flaw::Ragged { width, expected, line })
    }
}

#[inline]
fn total_word(cell: &Cell<'_>) -> Option<&'static str> {
    let word = cell.bytes.trim_ascii();
    let word = word.strip_suffix(b":").unwrap_or(word);
    TOTALS.into_iter().find(|total| total.as_bytes().eq_ignore_ascii_case(word))
}
