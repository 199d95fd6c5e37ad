//! The dates in one column of a sample.

use std::collections::BTreeMap;

use super::Content;
use crate::day::{self, Order};
use crate::row::{Cell, CellKind};

#[derive(Default)]
pub(super) struct Dates {
    has_short_years: bool,
    order: Order,
    /// The earliest and the latest day under each format, and under `None` for those that need none.
    extents: BTreeMap<Option<&'static str>, (i128, i128)>,
}

impl Dates {
    /// Takes a cell that is no number, and says whether it is a date.
    pub(super) fn add(&mut self, cell: &Cell<'_>, text: &str) -> bool {
        if matches!(cell.kind, CellKind::Date { .. }) {
            self.order.add_date_cell();
        }
        let readings: Vec<_> = match day::plain(text) {
            Some(day) => vec![(None, day)],
            None => self.order.add(text).into_iter().map(|(form, day)| (Some(form), day)).collect(),
        };
        let is_short = readings.is_empty() && day::has_short_year(text);
        let is_date = is_short || !readings.is_empty();
        self.has_short_years |= is_short;
        for (format, day) in readings {
            let (earliest, latest) = self.extents.entry(format).or_insert((day, day));
            (*earliest, *latest) = (day.min(*earliest), day.max(*latest));
        }
        is_date
    }

    /// Describes a column that holds nothing but these.
    pub(super) fn content(&self) -> Content {
        let format = self.order.format();
        let is_settled = format.is_some() || self.extents.keys().all(Option::is_none);
        let extents = [None, format].into_iter().filter_map(|format| self.extents.get(&format));
        let extent = extents.copied().reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)));
        let doubt = match extent {
            _ if self.has_short_years => "have years of two digits",
            Some((earliest, latest)) if is_settled => {
                return Content::Dates { earliest, latest, format };
            }
            _ => "could have the day or the month first",
        };
        Content::Other(format!("its dates {doubt}; declare it with a `format`"))
    }
}
