//! The outputs of a study: tables by several columns, dates, rounded rows, tests and models.

use super::categories::distinct;
use super::{ARITHMETIC, By, Frame, Generator, Setting};
use crate::expression::Expression::{self, Aggregate};
use crate::labels::labels;

impl Generator<'_> {
    pub(crate) fn study_output(&mut self) -> Expression {
        let (totals, size) = (self.totals(), self.roll(3) / 2);
        // A protocol that cannot compare withholds only within one party.
        let is_local = self.parties.min_count > 1 && self.roll(2) == 0;
        let totals = if is_local { self.comparable(&totals) } else { totals };
        let by = self.pick(&[By::Nothing, By::Anything]);
        match self.roll(22) {
            20.. => {
                let nested = totals.with(Frame::Nested);
                let [left, right] = self.pair(&nested, 0);
                let arguments = vec![left.infix(self.pick(ARITHMETIC), right)];
                Aggregate {
                    function: self.pick(&["sum", "mean"]),
                    arguments,
                    filter: None,
                    by: None,
                }
            }
            0..3 => {
                let function =
                    self.pick(&["count", "sum", "mean", "mean", "stddev", "max", "median"]);
                self.aggregate(function, &totals, By::Anything, size)
            }
            3 if size > 0 => self.finished(&totals.with(Frame::Nested), 0),
            3 => self.secret(&totals.with(Frame::Nested), 1),
            4..7 => self.about_dates(&totals, by, size),
            7..9 => {
                let function = self.pick(&["sum", "mean", "mean", "var", "max"]);
                self.aggregate_of(|this, rows, _| this.rounded(rows), function, &totals, by, 0)
            }
            9..11 if self.roll(4) == 0 => {
                let value = self.finished(&totals, size);
                self.round(value)
            }
            9..11 => self.transcendental(&totals),
            11..14 => self.test("ttest", &totals, size),
            14..17 => self.test("chisq", &totals, size),
            _ => self.test("lm", &totals, size),
        }
    }

    fn about_dates(&mut self, totals: &Setting, by: By, size: u32) -> Expression {
        let by_key = self.parties.by_key;
        let function = match self.roll(12) {
            0 if !by_key => {
                let rows = self.rows(totals);
                let date = self.date(&rows, size + 1);
                return if self.roll(4) == 0 { date.inside("present") } else { date };
            }
            1 => return self.date(totals, 1),
            2 if !by_key => self.pick(&["argmin", "argmax"]),
            3 => "count",
            _ => self.pick(&["min", "max", "median", "quantile"]),
        };
        let aggregate = self.aggregate_of(Self::date, function, totals, by, size);
        match self.roll(10) {
            0 if aggregate.is_date() => aggregate.infix("-", self.constant_date()),
            1 => aggregate.infix("+", Expression::Number(7, 0)),
            _ => aggregate,
        }
    }

    /// A `ttest`, a `chisq` or an `lm`.
    fn test(&mut self, function: &'static str, totals: &Setting, size: u32) -> Expression {
        let rows = self.rows_with_columns(totals);
        let (arguments, by) = match function {
            "ttest" => {
                let by = vec![self.two_labels(&rows)];
                (vec![self.secret(&rows, size)], Some(self.listed(by).into()))
            }
            "chisq" => (self.few_cells(&rows, 2), None),
            _ => {
                let predictors =
                    (0..self.pick(&[1, 1, 2, 2, 3])).map(|_| self.predictor(&rows)).collect();
                ([vec![self.secret(&rows, size)], distinct(predictors)].concat(), None)
            }
        };
        Aggregate { function, arguments, filter: self.filter(&rows, size), by }
    }

    fn predictor(&mut self, rows: &Setting) -> Expression {
        match self.roll(8) {
            0..3 => {
                let category = self.category(&rows.bare());
                if labels(&category, self.parties).len() > 4 {
                    self.predictor(rows)
                } else {
                    category
                }
            }
            3 => self.condition(&rows.bare(), 0),
            roll => self.secret(rows, roll / 7),
        }
    }
}
