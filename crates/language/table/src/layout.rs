//! Where a table lies in its file, and which of the rows below its header are well formed.

use std::collections::HashSet;
use std::ops::ControlFlow;

use hushmath_text::counted;

use crate::document::{Document, View};
use crate::error::{Heading, Origin};
use crate::number::{self, MarkHint};
use crate::row::{BACKSLASH_REMEDY, Cell, CellKind, Row, has_escaped_quote};
use crate::text::trim;
use crate::typed::Field;
use crate::{DecimalMark, Error, Fault, money};

/// The header must be among this many rows that are not empty, and this much of their text.
const HEAD_ROWS: usize = 200;
const HEAD_BYTES: usize = 8 << 20;

pub(crate) struct Layout {
    pub(crate) view: View,
    pub(crate) origin: Origin,
    /// The header's line, or 0 if there is none.
    pub(crate) line: u64,
    /// The header's cells that are not empty.
    pub(crate) headings: Vec<Heading>,
    /// The number of the header's cells, the empty ones included.
    pub(crate) width: usize,
}

/// What the schema implies about rows that could otherwise be read in two ways.
#[derive(Clone, Copy, Default)]
pub(crate) struct Expectations {
    /// An empty row could be data, since there is no key and every declared column may be empty.
    pub(crate) empty_rows_count: bool,
    /// The last column cannot be empty, so an empty cell after it has not been pushed there.
    pub(crate) last_is_required: bool,
}

/// What a scan finds below the header.
pub(crate) enum BodyRow<'a> {
    WellFormed(&'a Row<'a>),
    /// The row on this line cannot be split into the header's columns with certainty.
    Malformed(u64, RowDefect),
    /// One or more empty rows, which come before the next row.
    Gap,
}

#[derive(Clone, Copy)]
pub(crate) enum RowDefect {
    /// The row has `width` cells, and the row on `line` has `expected`.
    Ragged { width: usize, expected: usize, line: u64 },
    /// A ragged row with a quote behind a backslash, which is the likely cause.
    Escaped,
    /// An empty row that could be either a gap or a row of missing values.
    EmptyRow,
}

/// Visits the first rows of a view, among which its header must be. An error in them is returned as
/// a value, since it means nothing if the delimiter is the wrong one.
pub(crate) fn scan_head(
    document: &mut Document<'_>,
    view: &View,
    mut visit: impl FnMut(&Row<'_>) -> ControlFlow<()>,
) -> Result<Option<Error>, Error> {
    let (mut rows, mut bytes) = (0, 0);
    let scanned = document.scan(view, None, |row| {
        if !row.is_blank() {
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
        Self {
            view: view.clone(),
            origin: origin.clone(),
            line: header.line,
            headings: header.filled().map(heading).collect(),
            width: header.spans.len(),
        }
    }

    /// The layout of a Parquet file or a frame, or `None` for any other document.
    pub(crate) fn typed(document: &mut Document<'_>) -> Option<Self> {
        let origin = document.origin.clone();
        let fields = document.typed()?.fields();
        let heading =
            |(index, field): (usize, &Field)| Heading { index, text: trim(&field.name).into() };
        let headings = fields.iter().enumerate().map(heading);
        let headings = headings.filter(|heading| !heading.text.is_empty()).collect();
        Some(Self { view: View::Typed, origin, line: 0, headings, width: fields.len() })
    }

    /// Corrects the layout from the rows below the header, which may have row names in front, or
    /// have only one column.
    pub(crate) fn refined(mut self, document: &mut Document<'_>) -> Result<Self, Error> {
        if !matches!(self.view, View::Split(_)) {
            return Ok(self);
        }
        if self.has_row_names(document)? {
            self.width += 1;
            self.headings.iter_mut().for_each(|heading| heading.index += 1);
        } else if self.width == 1 {
            self.view = View::Lines;
        }
        Ok(self)
    }

    /// Visits what follows the header.
    pub(crate) fn scan(
        &self,
        document: &mut Document<'_>,
        expectations: Expectations,
        mut visit: impl FnMut(BodyRow<'_>) -> Result<ControlFlow<()>, Error>,
    ) -> Result<(), Error> {
        let (mut first, mut has_gap, mut empty_row) = (None, false, None);
        let is_sheet = matches!(self.view, View::Sheet(_));
        let stop = &document.source.stop;
        if let Some(typed) = document.typed() {
            return typed.scan(stop, |row| visit(BodyRow::WellFormed(row)));
        }
        document.scan(
            &self.view,
            Some(self.line),
            #[inline(always)]
            |row| {
                stop.check()?;
                if row.line <= self.line {
                    return Ok(ControlFlow::Continue(()));
                }
                if row.is_blank() {
                    // In a table of several columns, a line with no delimiter is a gap, not a row of
                    // empty cells.
                    let could_be_data = expectations.empty_rows_count
                        && (is_sheet || row.spans.len().max(1) >= self.named_width());
                    // A pair of quotes alone on a line is how programs write a lone empty cell.
                    if !(could_be_data && self.width == 1 && row.cell(0).kind == CellKind::Quoted) {
                        has_gap = true;
                        empty_row = empty_row.or(could_be_data.then_some(row.line));
                        return Ok(ControlFlow::Continue(()));
                    }
                }
                if std::mem::take(&mut has_gap) {
                    let doubt =
                        empty_row.take().map(|line| BodyRow::Malformed(line, RowDefect::EmptyRow));
                    for record in doubt.into_iter().chain([BodyRow::Gap]) {
                        if visit(record)?.is_break() {
                            return Ok(ControlFlow::Break(()));
                        }
                    }
                }
                visit(match self.raggedness(row, &mut first, expectations) {
                    Some(_) if has_escaped_quote(row.bytes) => {
                        BodyRow::Malformed(row.line, RowDefect::Escaped)
                    }
                    Some(defect) => BodyRow::Malformed(row.line, defect),
                    None => BodyRow::WellFormed(row),
                })
            },
        )
    }

    pub(crate) fn explain(&self, line: u64, defect: RowDefect) -> Fault {
        let message = match defect {
            RowDefect::EmptyRow => {
                "an empty row may be a missing value or a gap, since every column is \
                 optional; write NA in it, or remove the row"
                    .into()
            }
            RowDefect::Escaped => {
                format!("the row does not split as the header does; {BACKSLASH_REMEDY}")
            }
            RowDefect::Ragged { width, expected, line } => format!(
                "the row has {} but {} has {expected}, so its values may be in the wrong columns; \
                 {}",
                counted(width as u64, "cell"),
                match line {
                    0 => "the first row".into(),
                    _ if line == self.line => "the header".into(),
                    _ => format!("line {line}"),
                },
                if width == expected + 1 && line == self.line && line > 0 {
                    format!(
                        "put quotes around any value with a {} in it, or give row names a header",
                        self.view.name()
                    )
                } else if width > expected {
                    format!("put quotes around any value with a {} in it", self.view.name())
                } else {
                    "give it every cell, even the empty ones, or remove it if it is not data".into()
                }
            ),
        };
        self.origin.fault(message).on(line)
    }

    /// Checks a row's width. `first` is the width and line of the first well-formed row. The header
    /// and the rows may differ by empty cells at the end, as long as the rows agree among
    /// themselves.
    #[inline(always)]
    fn raggedness(
        &self,
        row: &Row<'_>,
        first: &mut Option<(usize, u64)>,
        expectations: Expectations,
    ) -> Option<RowDefect> {
        let width = row.spans.len();
        let is_regular = width == self.width && first.is_some_and(|(first, _)| first == width);
        if is_regular || matches!(self.view, View::Sheet(_)) {
            return None;
        }
        let named = self.named_width();
        let reaches_past = |end| row.filled().next_back().is_some_and(|cell| cell.column >= end);
        if width < named || width > self.width && reaches_past(self.width) {
            return Some(RowDefect::Ragged { width, expected: self.width, line: self.line });
        }
        let (expected, line) = *first.get_or_insert((width, row.line));
        let is_well_formed =
            width == expected || expectations.last_is_required && !reaches_past(named);
        (!is_well_formed).then_some(RowDefect::Ragged { width, expected, line })
    }

    /// The number of cells up to the last that has a header.
    fn named_width(&self) -> usize {
        self.headings.last().map_or(0, |heading| heading.index + 1)
    }

    /// Whether the header is one cell short because R wrote a name before each row. The names all
    /// differ, and are in quotes or else no other cause of the extra cell fits the rows.
    fn has_row_names(&self, document: &mut Document<'_>) -> Result<bool, Error> {
        let (mut names, mut fits, mut is_shown) = (HashSet::new(), true, false);
        scan_head(document, &self.view, |row| {
            if row.line > self.line && !row.is_blank() {
                let (name, last) = (row.cell(0), row.cell(self.width));
                let is_quoted = name.kind == CellKind::Quoted;
                fits = row.spans.len() == self.width + 1
                    && (is_quoted || self.width > 1 && !last.is_empty())
                    && !name.is_empty()
                    && names.insert(name.bytes.to_vec());
                is_shown |= !last.is_empty()
                    && !has_escaped_quote(row.bytes)
                    && (is_quoted || self.view != View::Split(b',') || !may_split_a_number(row));
            }
            if fits { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        })?;
        Ok(fits && is_shown)
    }
}

/// Whether two neighbouring cells could be one number with a comma in it.
fn may_split_a_number(row: &Row<'_>) -> bool {
    let cells: Vec<_> = row.filled().collect();
    let shows_point =
        |cell| matches!(number::parse(cell), Some((_, MarkHint::Shows(DecimalMark::Point))));
    let has_point = cells.iter().any(shows_point);
    cells.windows(2).any(|pair| {
        money::parse(&format!("{},{}", pair[0].text(), pair[1].text()))
            .is_some_and(|amount| !has_point || amount.hint != MarkHint::Shows(DecimalMark::Comma))
    })
}
