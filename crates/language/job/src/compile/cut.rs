//! `cut`, `year` and `month`, which turn a number or a date into a category of intervals.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use chrono::{Datelike, Months, NaiveDate};
use hushmath_table::day_text;
use num_bigint::BigInt;
use num_rational::BigRational;

use super::category::Derived;
use super::cell::{Category, Cell, Secret};
use super::date::DayRange;
use super::presence::Presence;
use super::subdivide::Argument;
use super::{Compiler, Value};
use crate::decimal::power_of_ten;
use crate::error::Checked;
use crate::graph::{NodeId, Owner};
use crate::shape::Shaped;
use crate::syntax::{Expression, ExpressionKind};

/// How a category divides the values of a number or a date.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Intervals {
    pub of: Argument,
    /// Where each interval but the first begins, in ascending order.
    pub breaks: Rc<[BigRational]>,
}

/// A unit of the calendar.
#[derive(Clone, Copy)]
pub(super) enum Period {
    Year,
    Month,
}

impl Intervals {
    /// If each of these intervals lies within one of `outer`, the index of that one.
    pub(super) fn within(&self, outer: &Intervals) -> Option<Vec<usize>> {
        let is_finer = outer.breaks.iter().all(|at| self.breaks.binary_search(at).is_ok());
        let later = self.breaks.iter().map(|start| outer.breaks.partition_point(|at| at <= start));
        is_finer.then(|| [0].into_iter().chain(later).collect())
    }
}

impl Compiler<'_> {
    /// Compiles `cut(value, list)`.
    #[inline(never)]
    pub(super) fn cut(&mut self, value: Value, list: &Expression) -> Checked<Value> {
        let (span, mut has_dates) = (self.graph.origin, false);
        value.each_cell(&mut |cell, _| has_dates |= matches!(cell, Cell::Date(_)));
        let example = match has_dates {
            true => "cut(d, [date('2024-04-01'), date('2024-10-01')])",
            false => "cut(x, [40, 65])",
        };
        let ExpressionKind::List(items) = &list.kind else {
            let remedy = format!("write it as {example}");
            return Err(list.span.fault("`cut` needs its breaks in square brackets", remedy));
        };
        let (mut texts, mut breaks) = (Vec::new(), Vec::new());
        for item in items {
            let Some((text, at)) = self.break_at(item, has_dates)? else {
                let kind = if has_dates {
                    "dates must be a fixed day"
                } else {
                    "numbers must be a constant number"
                };
                return Err(self.fault(
                    format!("a break between {kind}"),
                    format!("write it out, as in {example}"),
                ));
            };
            if breaks.last().is_some_and(|last| *last >= at) {
                return Err(self.fault(
                    "this break is not above the one before it",
                    "list each break once, in ascending order",
                ));
            }
            texts.push(text);
            breaks.push(at);
        }
        let first = texts.first().map(|text| format!("<{text}"));
        let inner = texts.windows(2).map(|pair| format!("[{},{})", pair[0], pair[1]));
        let last = texts.last().map(|text| format!(">={text}"));
        self.graph.origin = span;
        self.in_intervals(
            value,
            first.into_iter().chain(inner).chain(last).collect(),
            breaks.into(),
        )
    }

    /// The text and the value of a break, if it is a constant of the right kind.
    fn break_at(
        &mut self,
        item: &Expression,
        is_date: bool,
    ) -> Checked<Option<(String, BigRational)>> {
        let Shaped::Scalar(cell) = self.evaluate(item)? else { return Ok(None) };
        let constant = cell.number().and_then(|number| self.as_constant(&Cell::Secret(number)));
        let Some(number) = constant else { return Ok(None) };
        let text = match cell {
            Cell::Date(date) => day_text(date.range.first).filter(|_| is_date),
            _ => (!is_date).then(|| number.to_string()),
        };
        Ok(text.map(|text| (text, BigRational::new(number.digits, power_of_ten(number.scale)))))
    }

    /// Compiles `year` or `month`, which has a label for each one that any part of `value` can be in.
    pub(super) fn period(&mut self, period: Period, value: Value) -> Checked<Value> {
        let mut ranges = BTreeSet::new();
        value.each_cell(&mut |cell, _| ranges.extend([DayRange::of([cell])]));
        let mut starts = BTreeMap::new();
        for range in ranges {
            let range = range.ok_or_else(|| {
                self.fault(
                    "this needs a date",
                    "declare the column as { min = 2024-01-01, max = 2025-12-31 }",
                )
            })?;
            self.check_calendar(range)?;
            for day in period.starts(range) {
                self.spend(8)?;
                starts.insert(day, period.label(day));
            }
        }
        // A year's first month begins with the year, so that months always subdivide years.
        let pairs = starts.keys().zip(starts.keys().skip(1));
        let breaks = pairs.map(|(before, day)| match day.with_month(1) {
            Some(new_year) if new_year > *before => new_year,
            _ => *day,
        });
        let breaks = breaks.map(|day| BigInt::from(day.to_epoch_days()).into()).collect();
        self.in_intervals(value, starts.into_values().collect(), breaks)
    }

    fn in_intervals(
        &mut self,
        value: Value,
        labels: Rc<[String]>,
        breaks: Rc<[BigRational]>,
    ) -> Checked<Value> {
        self.zip(vec![value], &mut |compiler, cells| {
            let number = cells[0].number().map_or_else(|| compiler.secret(&cells[0]), Ok)?;
            compiler.interval_of(number, &labels, &breaks).map(Cell::Category)
        })
    }

    fn interval_of(
        &mut self,
        number: Secret,
        labels: &Rc<[String]>,
        breaks: &Rc<[BigRational]>,
    ) -> Checked<Category> {
        self.spend(2 * labels.len() as u64 * (1 + u64::from(number.scale / 8)))?;
        let (labels, unit) = (Rc::clone(labels), power_of_ten(number.scale));
        let starts: Vec<BigInt> =
            breaks.iter().map(|at| (at * &unit).ceil().to_integer()).collect();
        let intervals = Some(Intervals { of: number.into(), breaks: Rc::clone(breaks) });
        let (present, lineage) =
            (self.choose_presence(number.present, &[]), number.present.lineage);
        if let Owner::Party(_) = self.graph.node(number.value).owner {
            let labels = self.derived.insert(Derived { labels, indicators: None, intervals });
            return Ok(Category {
                code: self.graph.bucket(number.value, &starts),
                present,
                labels,
                lineage,
            });
        }
        let mut is_below = vec![NodeId::ZERO];
        for start in starts {
            let start = self.graph.constant(start);
            is_below.push(self.graph.less(number.value, start));
        }
        is_below.push(NodeId::ONE);
        let indicator = |pair: &[NodeId]| {
            let is_between = self.graph.but_not(pair[1], pair[0]);
            self.graph.multiply(is_between, present)
        };
        let indicators = is_below.windows(2).map(indicator).collect();
        Ok(self.category_of(labels, indicators, intervals, Presence::of(present).with(lineage)))
    }
}

impl Period {
    /// The first day of each period that has a day of `range`.
    fn starts(self, range: DayRange) -> impl Iterator<Item = NaiveDate> {
        let day = i32::try_from(range.first).ok().and_then(NaiveDate::from_epoch_days);
        let (first, months) = match self {
            Period::Year => (day.and_then(|day| day.with_ordinal(1)), 12),
            Period::Month => (day.and_then(|day| day.with_day(1)), 1),
        };
        std::iter::successors(first, move |day| day.checked_add_months(Months::new(months)))
            .take_while(move |day| i128::from(day.to_epoch_days()) <= range.last)
    }

    fn label(self, start: NaiveDate) -> String {
        match self {
            Period::Year => format!("{:04}", start.year()),
            Period::Month => format!("{:04}-{:02}", start.year(), start.month()),
        }
    }
}
