//! The outputs on a page, as tables with their charts.

use hushmath_job::Value;
use hushmath_text::printable;
use maud::{Markup, html};

use super::bars::Bars;
use super::outline::prose;
use super::{heat_map, intervals};
use crate::figure::{Figure, SHOWN_DIGITS};
use crate::report::Report;
use crate::table::{Block, Table};

/// A table is cut at these sizes, past which a browser is slow. The page then says so.
const MOST_CELLS: usize = 20_000;
const MOST_COLUMNS: usize = 200;
/// A table with more rows scrolls within the page, and has an overview if it can.
const LONG: usize = 40;

pub(super) fn results(report: &Report<'_>) -> Markup {
    let disclosures = report.plan.disclosures();
    let mut expressions = disclosures.iter().map(|output| output.expression.as_str());
    html! {
        @for block in report.blocks() {
            section.card {
                @match block {
                    Block::Singles(singles) => (single_figures(&singles, &mut expressions)),
                    Block::Tables(name, tables) => {
                        h3 { (printable(name)) }
                        p.expression { code { (expressions.next().unwrap_or_default()) } }
                        @for table in &tables { (boxed(name, table)) }
                        @for chart in tables.iter().filter_map(intervals::chart) { (chart) }
                    },
                }
            }
        }
        ul.note {
            @if let Some(reason) = report.why_withheld() {
                li { em { (Value::WITHHELD) } ": " (prose(&reason)) "." }
            }
            @if report.has(|cell| *cell == Value::Null) {
                li { em { "null" } ": there is no such value, as with a mean of no rows or a division by zero." }
            }
            li {
                "Exact decimals are shown in full, and other numbers to " (SHOWN_DIGITS)
                " significant digits or to a whole number. CSV and JSON have every digit."
            }
        }
    }
}

fn single_figures<'a>(
    singles: &[(&str, Figure<'_>)],
    expressions: &mut impl Iterator<Item = &'a str>,
) -> Markup {
    let tails = Tails::of(singles.iter().map(|(_, figure)| figure.clone()));
    html! {
        div.scroll tabindex="0" role="group" aria-label="Single figures" {
            table.singles {
                thead.unseen { tr { th scope="col" { "output" } th scope="col" { "value" } } }
                tbody {
                    @for ((name, figure), expression) in singles.iter().zip(expressions) {
                        tr {
                            th scope="row" { strong { (printable(name)) } " " code { (expression) } }
                            (tails.cell(figure))
                        }
                    }
                }
            }
        }
    }
}

/// A table in a box that scrolls, after its overview if it has one.
fn boxed(name: &str, table: &Table<'_>) -> Markup {
    let (height, width) = (table.rows().count(), table.width());
    if height == 0 || width == 0 {
        return html! { p.note { "No rows." } };
    }
    let columns = width.min(MOST_COLUMNS);
    let rows = height.min(MOST_CELLS / columns);
    html! {
        @if height > LONG && let Some(map) = heat_map::chart(table) { (map) }
        div.scroll.long[rows > LONG] tabindex="0" role="group" aria-label=(printable(name)) {
            (figures(table, rows, columns))
        }
        @if (rows, columns) != (height, width) {
            p.note.cut {
                "Only the first " (rows) " of " (height) " rows"
                @if columns < width { " and " (columns) " of " (width) " columns" }
                " are shown. CSV and JSON have them all."
            }
        }
    }
}

/// The start of a table, with a bar in each row if it has one figure for each group.
fn figures(table: &Table<'_>, rows: usize, columns: usize) -> Markup {
    let rows: Vec<_> = table.rows().take(rows).collect();
    let tails = |column| Tails::of(rows.iter().map(|row| table.figure(row, column)));
    let tails: Vec<Tails> = (0..columns).map(tails).collect();
    let bars = Bars::new(table);
    html! {
        table.charted[bars.is_some()].record[table.label_headers.is_empty()] {
            thead {
                tr {
                    @for header in &table.label_headers { th.label scope="col" { (printable(header)) } }
                    @for column in 0..columns { th scope="col" { (table.header(column)) } }
                    @if let Some(bars) = &bars { th.chart scope="col" { (bars.header()) } }
                }
            }
            tbody {
                @for (index, row) in rows.iter().enumerate() {
                    // The labels that a row shares with the one above are dimmed.
                    @let above = rows[..index].last().into_iter().flat_map(|above| above.labels());
                    @let repeated = above.zip(row.labels()).take_while(|(a, b)| a == b).count();
                    tr.continued[repeated > 0] {
                        @for (level, label) in table.labels(row).enumerate() {
                            th.repeated[level < repeated] scope="row" { (printable(label)) }
                        }
                        @for (column, tails) in tails.iter().enumerate() {
                            (tails.cell(&table.figure(row, column)))
                        }
                        @if let Some(bars) = &bars { td.chart { (bars.bar(row)) } }
                    }
                }
            }
        }
    }
}

/// What the longest number of a column has after its whole part. The style sheet adds unseen room
/// for what another lacks of that, so that the points line up and a copied number is still whole.
struct Tails([usize; Tails::CHARACTERS.len()]);

impl Tails {
    /// All digits are equally wide, so `0` stands for any.
    const CHARACTERS: [char; 4] = ['.', '0', 'e', '-'];
    /// A number with more decimals than this sticks out, so that it cannot push all others aside.
    const MOST: usize = 24;

    fn of<'a>(figures: impl Iterator<Item = Figure<'a>>) -> Self {
        Tails(figures.fold([0; _], |most, figure| {
            let counts = Tails::count(&figure);
            std::array::from_fn(|kind| counts[kind].clamp(most[kind], Tails::MOST))
        }))
    }

    fn count(figure: &Figure<'_>) -> [usize; Tails::CHARACTERS.len()] {
        let tail = figure.tail().unwrap_or_default().chars();
        let tail = tail.map(|character| if character.is_ascii_digit() { '0' } else { character });
        Tails::CHARACTERS.map(|kind| tail.clone().filter(|&character| character == kind).count())
    }

    fn cell(&self, figure: &Figure<'_>) -> Markup {
        let lacking = Tails::CHARACTERS.iter().zip(self.0).zip(Tails::count(figure));
        let room: String = lacking
            .flat_map(|((&kind, most), count)| {
                std::iter::repeat_n(kind, most.saturating_sub(count))
            })
            .collect();
        match figure {
            Figure::Number(text) => {
                html! { td data-room=[(!room.is_empty()).then_some(room)] { (text) } }
            }
            Figure::Date(date) => html! { td { (date) } },
            Figure::Withheld | Figure::Null => html! { td.absent { (figure.text()) } },
        }
    }
}
