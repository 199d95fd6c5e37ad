//! Dates, which are numbers of days with arithmetic of their own.

use hushmath_table::{day_text, parse_day};
use num_bigint::BigInt;
use num_traits::{Signed, ToPrimitive};

use super::cell::{Cell, Secret};
use super::presence::Presence;
use super::{Compiler, Value};
use crate::error::{Checked, Fault};
use crate::finish::{Step, StepId};
use crate::shape::Shaped;
use crate::syntax::Operator;

/// A secret date. A quantile can fall between two days, and keeps that fraction until it is printed.
#[derive(Clone, Copy, Debug)]
pub(super) struct Date {
    /// The days since 1970-01-01.
    pub days: Secret,
    pub range: DayRange,
}

/// The first and the last day that a date can be. Unlike the bounds of its node, these take no
/// account of missing cells.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct DayRange {
    pub first: i128,
    pub last: i128,
}

impl DayRange {
    /// The range that holds the dates among `cells`, if there are any.
    pub(super) fn of<'c>(cells: impl IntoIterator<Item = &'c Cell>) -> Option<DayRange> {
        let ranges = cells.into_iter().filter_map(|cell| match cell {
            Cell::Date(date) => Some(date.range),
            _ => None,
        });
        ranges.reduce(|a, b| DayRange { first: a.first.min(b.first), last: a.last.max(b.last) })
    }
}

impl Compiler<'_> {
    /// Compiles `date('2024-06-01')`.
    pub(super) fn date_constant(&mut self, argument: &Value) -> Checked<Value> {
        let day = match argument {
            Shaped::Scalar(Cell::Label(text)) => parse_day(text),
            _ => None,
        };
        let day = day.ok_or_else(|| {
            self.fault(
                "`date` needs a day of the calendar, in quotes",
                "write it as date('2024-06-01')",
            )
        })?;
        let days = Secret { value: self.graph.constant(day), scale: 0, present: Presence::ALWAYS };
        Ok(Shaped::Scalar(Cell::Date(Date { days, range: DayRange { first: day, last: day } })))
    }

    /// Applies an operator of which one operand at least is a date.
    pub(super) fn date_binary(&mut self, operator: Operator, a: &Cell, b: &Cell) -> Checked<Cell> {
        match (operator, a, b) {
            (Operator::Subtract | Operator::Compare(_), Cell::Date(a), Cell::Date(b)) => {
                self.secret_binary(operator, a.days, b.days).map(Cell::Secret)
            }
            (Operator::Compare(_), ..) => Err(self.not_all_dates()),
            (Operator::Add | Operator::Subtract, Cell::Date(date), days)
            | (Operator::Add, days, Cell::Date(date))
                if !matches!(days, Cell::Date(_)) =>
            {
                self.moved(operator, *date, self.secret(days)?).map(Cell::Date)
            }
            _ => Err(self.fault(
                "a date only compares with a date, subtracts from one, or takes days added or subtracted",
                "turn it into days first, as in `d - date('2024-01-01')`",
            )),
        }
    }

    /// A date plus or minus some days.
    fn moved(&mut self, operator: Operator, date: Date, days: Secret) -> Checked<Date> {
        if days.scale > 0 {
            return Err(
                self.fault("only whole days can move a date", "round them, as in `round(x, 0)`")
            );
        }
        let clamped = |bound: &BigInt| {
            bound.to_i64().unwrap_or(if bound.is_negative() { i64::MIN } else { i64::MAX })
        };
        let bounds = self.graph.bounds(days.value);
        let [least, most] = [&bounds.least, &bounds.most].map(|bound| i128::from(clamped(bound)));
        let DayRange { first, last } = date.range;
        let range = match operator {
            Operator::Add => DayRange { first: first + least, last: last + most },
            _ => DayRange { first: first - most, last: last - least },
        };
        Ok(Date { days: self.secret_binary(operator, date.days, days)?, range })
    }

    /// If any of `cells` is a date, the range of them all, and each as its number of days.
    pub(super) fn as_days<'c>(
        &self,
        cells: impl IntoIterator<Item = &'c Cell> + Clone,
    ) -> Checked<Option<(DayRange, Vec<Cell>)>> {
        let Some(range) = DayRange::of(cells.clone()) else { return Ok(None) };
        let days = |cell: &Cell| match cell {
            Cell::Date(date) => Ok(Cell::Secret(date.days)),
            _ => Err(self.not_all_dates()),
        };
        Ok(Some((range, cells.into_iter().map(days).collect::<Checked<_>>()?)))
    }

    /// A number of days as a date.
    pub(super) fn dated(&self, days: &Cell, range: DayRange) -> Checked<Cell> {
        Ok(Cell::Date(Date { days: self.secret(days)?, range }))
    }

    /// Hands a date to the receiver as an output.
    pub(super) fn reveal_date(&mut self, Date { days, range }: Date) -> Checked<StepId> {
        self.check_calendar(range)?;
        if days.scale > 0 {
            self.operands.insert("the fraction of a day, if a date falls between two".into());
        }
        let days = self.reveal(&Cell::Secret(days))?;
        self.step(Step::Date(days))
    }

    /// Refuses a range with days that have no name.
    pub(super) fn check_calendar(&self, range: DayRange) -> Checked<()> {
        if day_text(range.first).and(day_text(range.last)).is_none() {
            return Err(self.fault(
                "the declared ranges let this date leave the years 1 to 9999",
                "narrow the range of the days that move it",
            ));
        }
        Ok(())
    }

    fn not_all_dates(&self) -> Fault {
        self.fault(
            "this mixes a date with something else",
            "write a fixed day as date('2024-06-01')",
        )
    }
}
