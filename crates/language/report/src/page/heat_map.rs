//! An overview of many groups, with a column for each label of the last `by` column and a row for the others.

use hushmath_text::printable;
use maud::{Markup, html};
use textwrap::core::display_width;

use super::axis::extent;
use crate::figure::{Figure, approximately, rounded};
use crate::table::{Columns, Kind, Row, Table};

/// Past this many rows or columns it would give no overview.
const MOST_LINES: usize = 120;
/// A label is cut to this many cells of a terminal. Each square has its labels in full as a tooltip.
const LABEL_WIDTH: usize = 26;
/// These are in pixels.
const CHARACTER: usize = 7;
const ROW_HEIGHT: usize = 15;
const ROOM: usize = 860;

/// Gives `None` unless the table has a number for each combination of two or more `by` columns.
pub(super) fn chart(table: &Table<'_>) -> Option<Markup> {
    let (last, outer) = table.label_headers.split_last()?;
    if table.kind != Kind::Entries || !matches!(table.columns, Columns::One) || outer.is_empty() {
        return None;
    }
    let cells: Vec<Row<'_>> = table.rows().collect();
    let lines: Vec<_> = cells.chunk_by(|a, b| a.by[..outer.len()] == b.by[..outer.len()]).collect();
    let first = lines.first().filter(|first| first.len().max(lines.len()) <= MOST_LINES)?;
    let value = |cell: &Row<'_>| approximately(table.cell(cell, 0));
    let shades = Shades::new(cells.iter().filter_map(value))?;

    let across: Vec<_> = first.iter().map(|cell| cut(cell.by[outer.len()])).collect();
    let down: Vec<_> =
        lines.iter().map(|line| cut(&line[0].by[..outer.len()].join(" / "))).collect();
    let room = |labels: &[String]| {
        8 + CHARACTER * labels.iter().map(|label| display_width(label)).max().unwrap_or(0)
    };
    let (left, top) = (room(&down), room(&across));
    let step = ((ROOM - left) / across.len()).clamp(13, 60);
    let (width, height) = (left + step * across.len(), top + ROW_HEIGHT * down.len());
    let caption = format!("Overview: {} in rows, {last} in columns", outer.join(" / "));
    Some(html! {
        figure.map {
            figcaption { (printable(&caption)) }
            div.scroll tabindex="0" role="group" aria-label="Overview" {
                svg role="img" aria-label="Heat map of the values in the table below" width=(width) height=(height) viewBox={ "0 0 " (width) " " (height) } {
                    @for (column, label) in across.iter().enumerate() {
                        text transform={ "translate(" (left + step * column + step / 2 + 3) " " (top - 6) ") rotate(-90)" } { (label) }
                    }
                    @for (index, (line, label)) in lines.iter().zip(&down).enumerate() {
                        @let y = top + ROW_HEIGHT * index;
                        text x=(left - 6) y=(y + 11) text-anchor="end" { (label) }
                        @for (column, cell) in line.iter().enumerate() {
                            @let figure = table.figure(cell, 0);
                            g transform={ "translate(" (left + step * column) " " (y) ")" } {
                                title { (printable(&cell.by.join(" / "))) ": " (figure.text()) }
                                (shades.square(value(cell), &figure, step - 1))
                            }
                        }
                    }
                }
            }
            (shades.legend())
        }
    })
}

/// The stronger a square's colour, the further its value is from zero.
struct Shades {
    least: f64,
    greatest: f64,
}

impl Shades {
    fn new(values: impl Iterator<Item = f64>) -> Option<Self> {
        extent(values).map(|(least, greatest)| Shades { least, greatest })
    }

    fn square(&self, value: Option<f64>, figure: &Figure<'_>, width: usize) -> Markup {
        // Where all values have one sign, the shades cover only the range that they take up.
        let nearest = 0f64.clamp(self.least, self.greatest).abs();
        let span = self.least.abs().max(self.greatest.abs()) - nearest;
        let share = |value: f64| if span > 0.0 { (value.abs() - nearest) / span } else { 1.0 };
        html! {
            @if let Some(value) = value {
                rect.negative[value < 0.0] width=(width) height=(ROW_HEIGHT - 1) opacity=(format!("{:.2}", 0.14 + 0.86 * share(value))) {}
            } @else {
                rect.empty width=(width) height=(ROW_HEIGHT - 1) {}
                path d={ "M" (width / 2 - 3) @if *figure == Figure::Withheld { " 4l6 6m0-6l-6 6" } @else { " 7h6" } } {}
            }
        }
    }

    fn legend(&self) -> Markup {
        let middle = (self.least < 0.0 && self.greatest > 0.0).then_some(0.0);
        let values = [Some(self.least), middle, Some(self.greatest)].into_iter().flatten();
        let shown = |value: f64| match value.fract() == 0.0 && value.abs() < 1e15 {
            true => value.to_string(),
            false => rounded(value),
        };
        let keys = values.map(|value| (Some(value), Figure::Number(shown(value).into())));
        html! {
            p.legend {
                @for (value, figure) in keys.chain([(None, Figure::Withheld), (None, Figure::Null)]) {
                    span {
                        svg aria-hidden="true" width="14" height="14" { (self.square(value, &figure, 14)) }
                        (figure.text())
                    }
                }
            }
        }
    }
}

/// Cuts a long label in the middle, since labels often differ only at one end.
fn cut(label: &str) -> String {
    let label = printable(label);
    if display_width(&label) <= LABEL_WIDTH {
        return label.into_owned();
    }
    let half = |characters: &mut dyn Iterator<Item = char>| {
        let mut width = 0;
        let fits = |character: &char| {
            width += display_width(character.encode_utf8(&mut [0; 4]));
            width < LABEL_WIDTH / 2
        };
        characters.take_while(fits).collect::<Vec<_>>()
    };
    let (start, end) = (half(&mut label.chars()), half(&mut label.chars().rev()));
    start.into_iter().chain(['\u{2026}']).chain(end.into_iter().rev()).collect()
}
