//! The chart of estimates with their 95% intervals: a model's coefficients, or a test's difference.

use hushmath_job::margin;
use hushmath_text::printable;
use maud::{Markup, html};

use super::axis::Axis;
use crate::figure::{Figure, approximately, rounded};
use crate::table::{Columns, Kind, Row, Table, field};

struct Interval {
    low: f64,
    estimate: f64,
    high: f64,
}

/// Gives `None` unless the table has estimates, which are then its first column. Terms have
/// different units, so each row has an axis of its own.
pub(super) fn chart(table: &Table<'_>) -> Option<Markup> {
    let Columns::Named(fields) = &table.columns else { return None };
    let drawn = |row: &Row<'_>| draw(&interval(table, row)?, &table.figure(row, 0));
    let rows: Vec<_> = table.rows().map(|row| (drawn(&row), row)).collect();
    rows.iter().any(|(drawn, _)| drawn.is_some()).then(|| html! {
        figure.intervals {
            figcaption {
                @if table.kind == Kind::Terms {
                    "Estimates with their 95% intervals, each term on its own scale"
                } @else {
                    "The " (fields[0]) " with its 95% interval"
                }
            }
            @for (drawn, row) in &rows {
                div {
                    span.term {
                        @for label in row.labels() { bdi { (printable(label)) } }
                        @if table.label_headers.is_empty() { (fields[0]) }
                    }
                    @match drawn {
                        Some(drawn) => (drawn),
                        None => span.absent {
                            @if table.figure(row, 0) == Figure::Withheld { "withheld" } @else { "no interval" }
                        },
                    }
                }
            }
        }
    })
}

fn interval(table: &Table<'_>, row: &Row<'_>) -> Option<Interval> {
    let number = |name| approximately(row.cells.named(name));
    let estimate = approximately(table.cell(row, 0))?;
    if table.kind != Kind::Terms {
        return Some(Interval { low: number("low")?, estimate, high: number("high")? });
    }
    let freedom = approximately(field(row.entry, "n"))? - row.terms() as f64;
    let margin = margin(number("se")?, freedom)?;
    Some(Interval { low: estimate - margin, estimate, high: estimate + margin })
}

fn draw(&Interval { low, estimate, high }: &Interval, shown: &Figure<'_>) -> Option<Markup> {
    let axis = Axis::with_zero([low, high].into_iter())?;
    let range = format!("{} to {}", rounded(low), rounded(high));
    Some(html! {
        svg role="img" aria-label={ (shown.text()) ", from " (range) } height="42" {
            (axis.ticks(22))
            (axis.zero(22))
            line.interval x1=(axis.at(low)) x2=(axis.at(high)) y1="11" y2="11" {}
            circle cx=(axis.at(estimate)) cy="11" r="4.5" {}
        }
        span.range { (range) }
    })
}
