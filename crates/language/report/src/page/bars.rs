//! The chart of a value for each group. It is the last column of the table, so that the two share their labels.

use hushmath_job::Entry;
use hushmath_table::parse_day;
use maud::{Markup, html};

use super::axis::Axis;
use crate::figure::{Figure, approximately};
use crate::table::{Columns, Kind, Row, Table};

pub(super) struct Bars<'a> {
    table: &'a Table<'a>,
    axis: Axis,
}

impl<'a> Bars<'a> {
    /// Gives `None` unless the table has one figure for each group, and some of them can be drawn.
    pub(super) fn new(table: &'a Table<'a>) -> Option<Self> {
        if table.kind != Kind::Entries || !matches!(table.columns, Columns::One) {
            return None;
        }
        let values = table.rows().filter_map(|row| position(table, &row));
        let axis = match table.entry {
            Entry::Date => Axis::of_days(values),
            _ => Axis::with_zero(values),
        };
        Some(Bars { table, axis: axis? })
    }

    pub(super) fn header(&self) -> Markup {
        html! { svg role="img" aria-label="Chart of the values" height="20" { (self.axis.ticks(1)) } }
    }

    /// A bar from zero, or a dot for a date. A cell without a value has a broken line over the whole axis.
    pub(super) fn bar(&self, row: &Row<'_>) -> Markup {
        let axis = &self.axis;
        html! {
            svg aria-hidden="true" height="18" {
                @match (position(self.table, row), self.table.entry) {
                    (Some(day), Entry::Date) => circle cx=(axis.at(day)) cy="9" r="4.5" {},
                    (Some(value), _) => {
                        rect.negative[value < 0.0] x=(axis.at(value.min(0.0))) width=(axis.length(value.abs())) y="2" height="14" rx="2" {}
                        (axis.zero(18))
                    },
                    (None, _) => line.gap x1="0" x2="100%" y1="9" y2="9" {},
                }
            }
        }
    }
}

fn position(table: &Table<'_>, row: &Row<'_>) -> Option<f64> {
    match table.figure(row, 0) {
        Figure::Date(date) => parse_day(date).map(|day| day as f64),
        _ => approximately(table.cell(row, 0)),
    }
}
