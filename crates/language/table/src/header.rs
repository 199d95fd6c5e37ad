//! Finds the delimiter or sheet, and the row, under which a file has the headers that a job names.

use std::collections::{HashMap, HashSet};
use std::ops::ControlFlow;

use hushmath_text::quoted;

use crate::cells::{CellError, ColumnReader, MarkChoice};
use crate::document::{Document, View};
use crate::error::{Faults, Heading, Message};
use crate::layout::{Layout, scan_head};
use crate::row::Row;
use crate::text::{fold, garbled, is_garbled, is_missing, listed, suggestion};
use crate::vocabulary::Vocabulary;
use crate::{Column, Error, Kind, Schema, number};

/// Returns the layout, and the headings of the schema's columns followed by those of its key.
pub(crate) fn locate(
    document: &mut Document<'_>,
    schema: &Schema,
) -> Result<(Layout, Vec<Heading>), Error> {
    let wanted: HashSet<_> = schema.headings().map(fold).collect();
    if let Some(layout) = Layout::typed(document) {
        let headings = match_headings(&layout, schema, &wanted)?;
        return Ok((narrowed(layout, document, schema, &headings)?, headings));
    }
    let (mut candidates, mut refusal) = (Vec::new(), None);
    for view in document.views.clone() {
        let (candidate, refused) = best_row(document, &view, schema, &wanted)?;
        candidates.extend(candidate);
        refusal = refusal.or(refused);
    }

    let most = candidates.iter().map(|candidate| candidate.found).max().unwrap_or(0);
    if most == 0
        && let Some(refusal) = refusal
    {
        return Err(refusal);
    }
    let best = candidates.into_iter().filter(|row| row.found == most);
    let mut layouts =
        best.map(|row| row.layout.refined(document)).collect::<Result<Vec<_>, _>>()?;
    // A header that some delimiter splits is not a header of one column.
    if layouts.iter().any(|layout| layout.view != View::Lines) {
        layouts.retain(|layout| layout.view != View::Lines);
    }
    layouts.dedup_by(|a, b| a.view == b.view);
    if most == wanted.len() && layouts.len() > 1 {
        return Err(document.ambiguous(layouts.iter().map(|layout| &layout.view)).into());
    }
    let widest = layouts.into_iter().rev().max_by_key(|layout| layout.headings.len());
    let layout = widest.ok_or_else(|| document.empty())?;
    let headings = match_headings(&layout, schema, &wanted)?;
    Ok((layout, headings))
}

/// Has a typed table read no more columns than the schema needs, which are under `headings`.
fn narrowed(
    mut layout: Layout,
    document: &mut Document<'_>,
    schema: &Schema,
    headings: &[Heading],
) -> Result<Layout, Error> {
    document.require_readable(headings)?;
    let seeks_totals = !document.source.keeps_totals
        && schema.columns.iter().any(|column| column.kind.is_amount());
    // Only numbers and dates can be written in ways that a later cell settles.
    let is_open = |column: &Column| {
        !matches!(column.kind, Kind::Category { .. })
            || Vocabulary::new(column).is_ok_and(|vocabulary| vocabulary.has_numbers())
    };
    let open = schema.columns.iter().map(is_open).chain(std::iter::repeat(!schema.exact_keys));
    let used: Vec<_> = headings.iter().map(|heading| heading.index).zip(open).collect();
    if let Some(typed) = document.typed() {
        let selected = typed.select(&used, seeks_totals);
        layout.headings.retain(|heading| selected.binary_search(&heading.index).is_ok());
    }
    Ok(layout)
}

struct Candidate {
    layout: Layout,
    /// How many of the wanted headers the row has.
    found: usize,
}

/// Finds the first row with every wanted header, or else the one that comes closest. Also returns
/// the error that ended the scan, if any.
fn best_row(
    document: &mut Document<'_>,
    view: &View,
    schema: &Schema,
    wanted: &HashSet<String>,
) -> Result<(Option<Candidate>, Option<Error>), Error> {
    let origin = document.origin_of(view);
    let mut best: Option<Candidate> = None;
    let refusal = scan_head(document, view, |row| {
        let filled = row.filled().count();
        if filled == 0 {
            return ControlFlow::Continue(());
        }
        let texts = row.filled().map(|cell| fold(&cell.text()));
        let found = texts.filter(|text| wanted.contains(text)).collect::<HashSet<_>>().len();
        let is_better = match &best {
            None => true,
            // A title may be the very name of a column. Until data follows, a later row may
            // still turn out to be the header.
            Some(best) if best.found == wanted.len() => {
                if best.layout.headings.len() > 1 || holds_value(row, &best.layout, schema) {
                    return ControlFlow::Break(());
                }
                found == best.found
            }
            Some(best) => {
                found > best.found
                    || best.found == 0 && filled > 1 && best.layout.headings.len() == 1
            }
        };
        if is_better {
            best = Some(Candidate { layout: Layout::new(view, &origin, row), found });
        }
        ControlFlow::Continue(())
    })?;
    Ok((best, refusal))
}

/// Whether `row` could be data under a header of one cell.
fn holds_value(row: &Row<'_>, layout: &Layout, schema: &Schema) -> bool {
    let mut cells = layout.headings.iter().map(|heading| row.cell(heading.index));
    !schema.key.is_empty()
        || cells.any(|cell| {
            let text = cell.text();
            let heading = Heading { index: cell.column, text: String::new() };
            let is_value = |column| {
                ColumnReader::new(column, &heading, MarkChoice::Pending).is_ok_and(|mut reader| {
                    !matches!(reader.read(&cell, row.line), Err(CellError::Unrecognised))
                })
            };
            number::parse(&cell).is_some()
                || number::parse_boolean(&text).is_some()
                || !text.is_empty() && (is_missing(&text) || schema.columns.iter().any(is_value))
        })
}

fn match_headings(
    layout: &Layout,
    schema: &Schema,
    wanted: &HashSet<String>,
) -> Result<Vec<Heading>, Error> {
    let (mut by_name, mut all, mut unused) = (HashMap::<_, Vec<_>>::new(), Vec::new(), Vec::new());
    for heading in &layout.headings {
        all.push(&heading.text);
        match fold(&heading.text) {
            name if wanted.contains(&name) => by_name.entry(name).or_default().push(heading),
            _ => unused.push(&heading.text),
        }
    }
    let (mut headings, mut faults) = (Vec::new(), Faults::default());
    for (position, name) in schema.headings().enumerate() {
        let fault = |message: Message| layout.origin.fault(message).on(layout.line);
        match by_name.get(&fold(name)).map_or(&[][..], Vec::as_slice) {
            [heading] => headings.push((*heading).clone()),
            [first, second, ..] => faults.add(|| {
                let message = format!(
                    "duplicate header, also in column {}; rename or remove one of the two",
                    first.index + 1
                );
                fault(message.into()).under(second)
            }),
            [] => faults.add(|| {
                let is_text = layout.view != View::Typed;
                if let Some(header) = unused.iter().find(|header| is_text && is_garbled(header))
                    && !name.is_ascii()
                {
                    return fault(format!(
                        "there is no column {}, and {}",
                        quoted(name),
                        garbled(header)
                    ).into());
                } else if let [only] = all[..]
                    && is_text
                    && fold(only)
                        .split([' ', ':', '~', '^'])
                        .any(|word| word.trim_matches('"') == fold(name))
                {
                    return fault(Message::mismatch(format!("there is no column {}, and the header is the one cell {}", quoted(name), quoted(only)), "save the file with a comma, semicolon, tab or pipe as its delimiter, or set `header`"));
                }
                let setting =
                    if position < schema.columns.len() { "set `header`" } else { "correct `key`" };
                if all.is_empty() {
                    return fault(format!("there is no column {}, nor any other", quoted(name)).into());
                }
                let holder = if is_text { "header" } else { "table" };
                fault(Message::mismatch(format!("there is no column {}{}", quoted(name), suggestion(name, &unused)), format!("the {holder} has {}, so rename one or {setting} in the job", listed(&all))))
            }),
        }
    }
    faults.into_result().map(|()| headings)
}
