//! Finds the delimiter or sheet, and the header row, from the shapes of a file's first rows.

use std::collections::BTreeSet;
use std::ops::ControlFlow;

use crate::document::{Document, View};
use crate::layout::{Layout, scan_head};
use crate::row::CellKind;
use crate::text::is_missing_label;
use crate::{Error, money, number};

/// A gap further down than this is taken to lie in the data.
const TITLE_ROWS: usize = 10;

pub(crate) fn layout(document: &mut Document<'_>) -> Result<Layout, Error> {
    if let Some(mut layout) = Layout::typed(document) {
        // This is what pandas calls an index that has no name, and so no header in its text files.
        layout.headings.retain(|heading| !heading.text.starts_with("__index_level_"));
        let none = || document.origin.fault("the table has no columns; give one that has").into();
        return if layout.headings.is_empty() { Err(none()) } else { Ok(layout) };
    }
    let (mut heads, mut refusal) = (Vec::new(), None);
    for view in document.views.clone() {
        let (head, refused) = Head::read(document, view)?;
        refusal = refusal.or(refused);
        heads.extend(Some(head).filter(|head| !head.rows.is_empty()));
    }
    if heads.iter().any(|head| matches!(head.view, View::Split(_))) {
        let best = heads.iter().filter_map(Head::fitness).max();
        heads.retain(|head| best.is_some() && head.fitness() == best);
        if heads.is_empty() {
            heads.push(Head::read(document, View::Lines)?.0);
        }
    } else if heads.iter().any(|head| head.fitness().is_some()) {
        // A sheet of notes is ignored when another has a table of several columns.
        heads.retain(|head| head.fitness().is_some());
    }
    let head = match &heads[..] {
        [head] if !head.rows.is_empty() => head,
        [] | [_] => return Err(refusal.unwrap_or_else(|| document.empty().into())),
        _ => return Err(document.ambiguous(heads.iter().map(|head| &head.view)).into()),
    };

    let origin = document.origin_of(&head.view);
    let line = head.header().map_err(|message| origin.fault(message))?.line;
    let mut layout = None;
    scan_head(document, &head.view, |row| {
        if row.line < line {
            return ControlFlow::Continue(());
        }
        layout = Some(Layout::new(&head.view, &origin, row));
        ControlFlow::Break(())
    })?;
    layout.ok_or_else(|| document.empty())?.refined(document)
}

/// The first rows of a view that are not empty.
struct Head {
    view: View,
    rows: Vec<RowShape>,
}

struct RowShape {
    line: u64,
    width: usize,
    /// The columns with a number, a truth value, a date or a mark for a missing value.
    values: Vec<usize>,
    /// The columns with any other text.
    words: Vec<usize>,
    precedes_gap: bool,
}

impl Head {
    fn read(document: &mut Document<'_>, view: View) -> Result<(Self, Option<Error>), Error> {
        let (mut rows, mut first, origin) =
            (Vec::<RowShape>::new(), None, document.origin_of(&view));
        let refusal = scan_head(document, &view, |row| {
            let mut shape = RowShape {
                line: row.line,
                width: row.spans.len(),
                values: vec![],
                words: vec![],
                precedes_gap: false,
            };
            for cell in row.filled() {
                let text = cell.text();
                let is_value = matches!(cell.kind, CellKind::Date { .. } | CellKind::Unusable)
                    || number::parse(&cell).is_some()
                    || money::parse(&text).is_some()
                    || number::parse_boolean(&text).is_some()
                    || is_missing_label(&text);
                if is_value { &mut shape.values } else { &mut shape.words }.push(cell.column);
            }
            match rows.last_mut() {
                // Excel may name the delimiter on a first line of its own.
                None if row.cell(0).bytes.starts_with(b"sep=") => {}
                _ if shape.filled() > 0 => {
                    first.get_or_insert_with(|| Layout::new(&view, &origin, row));
                    rows.push(shape);
                }
                Some(last) => last.precedes_gap = true,
                None => {}
            }
            ControlFlow::Continue(())
        })?;
        // Row names would put each value one column to the right of its header.
        if let Some(first) = first.map(|first| first.refined(document)).transpose()?
            && first.width > rows[0].width
        {
            let header = &mut rows[0];
            header.width += 1;
            header.words.iter_mut().chain(&mut header.values).for_each(|column| *column += 1);
        }
        Ok((Self { view, rows }, refusal))
    }

    /// Scores the view, if it splits the header and most rows below it. Scores compare by the
    /// number of rows that it splits, then by whether all are of one width, and then by the
    /// header's width.
    fn fitness(&self) -> Option<(usize, bool, usize)> {
        let header =
            self.header().ok().or_else(|| self.full_rows().find(|row| !row.words.is_empty()))?;
        let body: Vec<_> = self.rows.iter().filter(|row| row.line > header.line).collect();
        let split = body.iter().filter(|row| row.width > 1).count();
        let is_even = body.iter().all(|row| row.width == header.width);
        let margin = split.checked_sub(body.len() - split)?;
        (header.width > 1).then_some((margin, is_even, header.width))
    }

    /// The header is the fullest row of words above the first value in a column of values.
    fn header(&self) -> Result<&RowShape, String> {
        let mut value_columns: BTreeSet<_> =
            self.tail().iter().flat_map(|row| &row.values).collect();
        for column in self.tail().iter().flat_map(|row| &row.words) {
            value_columns.remove(column);
        }
        let has_values =
            |row: &RowShape| row.values.iter().any(|column| value_columns.contains(column));
        let mut rows: Vec<_> =
            self.full_rows().skip_while(|row| row.words.is_empty() || has_values(row)).collect();
        rows.truncate(rows.iter().position(|row| has_values(row)).unwrap_or(rows.len()));
        let most = rows.iter().map(|row| row.filled()).max();
        rows.retain(|row| Some(row.filled()) == most);
        // Titles are often set off by an empty row. In a table of words alone, so may be the header.
        let all_words = value_columns.is_empty();
        if !all_words && let Some(title) = rows.windows(2).rposition(|pair| pair[0].precedes_gap) {
            rows.drain(..=title);
        }
        match rows[..] {
            [] => {
                // Some names may be numbers, such as years, if a word stands over values too.
                let names_values =
                    |row: &&RowShape| row.words.iter().any(|column| value_columns.contains(column));
                let none =
                    "no row looks like a header; put a row of names, not numbers, above the data";
                self.full_rows().next().filter(names_values).ok_or_else(|| none.into())
            }
            [header] => Ok(header),
            [header, next, ..] if all_words && (!header.precedes_gap || next.precedes_gap) => {
                Ok(header)
            }
            [first, second, ..] => Err(format!(
                "the header could be row {} or row {}; leave one row of names above the data",
                first.line, second.line
            )),
        }
    }

    /// The rows that fill more than half of the columns in use, as titles do not.
    fn full_rows(&self) -> impl Iterator<Item = &RowShape> {
        let used: BTreeSet<_> =
            self.tail().iter().flat_map(|row| row.values.iter().chain(&row.words)).collect();
        let used = used.len();
        // Of two columns, the first may be an index that has no name in the header.
        self.rows.iter().filter(move |row| 2 * row.filled() > used || used == 2 && row.words == [1])
    }

    /// The rows taken to be data: the later half of those below any titles set off by a gap.
    fn tail(&self) -> &[RowShape] {
        let possible_titles = &self.rows[..self.rows.len().saturating_sub(2).min(TITLE_ROWS)];
        let titles =
            possible_titles.iter().rposition(|row| row.precedes_gap).map_or(0, |at| at + 1);
        &self.rows[titles.midpoint(self.rows.len())..]
    }
}

impl RowShape {
    fn filled(&self) -> usize {
        self.values.len() + self.words.len()
    }
}
