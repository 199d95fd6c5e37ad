//! Reads all columns of a file by their places, whether or not it has a header.

use std::ops::ControlFlow;

use crate::document::{Document, View};
use crate::error::Heading;
use crate::layout::{Layout, scan_head};
use crate::{Column, Error, Schema, Source, Table, number, read, survey};

/// The comma comes last, since it may stand inside a number.
const DELIMITERS: [u8; 4] = *b";\t|,";

impl Table {
    /// Reads every column as the one column of `each` is declared, and `max_columns` at most.
    /// A first line with any number in it is data, since taking it for a header could drop a row.
    #[doc(hidden)]
    pub fn read_by_position(
        source: &Source,
        each: &Schema,
        max_columns: usize,
    ) -> Result<Self, Error> {
        each.check()?;
        Document::read(source, |document| {
            let layout = match without_header(document)? {
                Some(layout) => layout,
                None => survey::layout(document)?,
            };
            if layout.headings.len() > max_columns {
                let message = format!("a row has {max_columns} columns at most; leave out some");
                return Err(layout.origin.fault(message).into());
            }
            let columns: Vec<Column> =
                each.columns.iter().cycle().take(layout.headings.len()).cloned().collect();
            let schema = Schema::new(columns, each.min_rows, each.max_rows);
            document.require_readable(&layout.headings)?;
            read::read_columns(document, &schema, &layout, &layout.headings)?.finish(&source.stop)
        })
    }
}

fn without_header(document: &mut Document<'_>) -> Result<Option<Layout>, Error> {
    let (mut has_number, mut split) = (false, None);
    for view in DELIMITERS.map(View::Split) {
        if !document.views.contains(&view) {
            continue;
        }
        scan_head(document, &view, |row| {
            if row.is_blank() {
                return ControlFlow::Continue(());
            }
            has_number |= row.filled().any(|cell| number::parse(&cell).is_some());
            if row.spans.len() > 1 || view == View::Split(b',') {
                split.get_or_insert((view.clone(), row.spans.len()));
            }
            ControlFlow::Break(())
        })?;
    }
    Ok(split.filter(|_| has_number).map(|(view, width)| Layout {
        view,
        origin: document.origin.clone(),
        line: 0,
        headings: (0..width).map(|index| Heading { index, text: String::new() }).collect(),
        width,
    }))
}
