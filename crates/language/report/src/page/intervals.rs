//! The chart of estimates with their 95% intervals: a model's coefficients, or a test's difference.

use std::collections::HashMap;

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

/// Draws the first `most` rows, if the table has estimates. They are its first column.
pub(super) fn chart(table: &Table<'_>, most: usize) -> Option<Markup> {
    let Columns::Named(fields) = &table.columns else { return None };
    let rows: Vec<_> = table.rows().take(most).map(|row| (interval(table, &row), row)).collect();
    // Terms have different units, so each has its own axis. That is the same in every group.
    let mut ends: HashMap<_, Vec<f64>> = HashMap::new();
    for (interval, row) in &rows {
        if let Some(Interval { low, high, .. }) = *interval {
            ends.entry(&row.own_label).or_default().extend([low, high]);
        }
    }
    let axis = |(term, ends): (_, Vec<f64>)| Some((term, Axis::with_zero(ends.into_iter())?));
    let axes: HashMap<_, Axis> = ends.into_iter().filter_map(axis).collect();
    (!axes.is_empty()).then(|| html! {
        figure.intervals {
            figcaption {
                @if table.kind == Kind::Terms {
                    "Estimates with their 95% intervals, each term on its own scale"
                } @else {
                    "The " (fields[0]) " with its 95% interval"
                }
            }
            @for (interval, row) in &rows {
                div {
                    span.term {
                        @for label in row.labels() { bdi { (printable(label)) } }
                        @if table.label_headers.is_empty() { (fields[0]) }
                    }
                    @match (interval, axes.get(&row.own_label)) {
                        (Some(interval), Some(axis)) => (draw(interval, axis, &table.figure(row, 0))),
                        _ => span.absent {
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

fn draw(&Interval { low, estimate, high }: &Interval, axis: &Axis, shown: &Figure<'_>) -> Markup {
    let range = format!("{} to {}", rounded(low), rounded(high));
    html! {
        svg role="img" aria-label={ (shown.text()) ", from " (range) } height="42" {
            (axis.ticks(22))
            (axis.zero("22"))
            line.interval x1=(axis.at(low)) x2=(axis.at(high)) y1="11" y2="11" {}
            circle cx=(axis.at(estimate)) cy="11" r="4.5" {}
        }
        span.range { (range) }
    }
}
