//! Aggregates, on their own and in families that subdivide one another.

use std::rc::Rc;

use rand::prelude::*;

use super::{Frame, Generator, Setting};
use crate::expression::Expression::{self, List, Number};
use crate::labels::labels;

/// What the `by` of an aggregate is to be.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum By {
    Nothing,
    Anything,
    Grade,
    Condition,
    GradeAndCondition,
}

/// What some aggregates of a job have in common, so that they subdivide one another.
#[derive(Clone)]
pub(crate) struct Family {
    argument: Expression,
    conditions: [Expression; 2],
    /// A `team` and something with two labels, or two groupings of one column.
    by: [Expression; 2],
}

impl Generator<'_> {
    pub(super) fn aggregate(
        &mut self,
        function: &'static str,
        setting: &Setting,
        by: By,
        size: u32,
    ) -> Expression {
        self.aggregate_of(Self::secret, function, setting, by, size)
    }

    /// An aggregate whose arguments come from `argument`.
    pub(super) fn aggregate_of(
        &mut self,
        argument: fn(&mut Self, &Setting, u32) -> Expression,
        function: &'static str,
        setting: &Setting,
        by: By,
        size: u32,
    ) -> Expression {
        let totals = setting.with(Frame::Scalar);
        let ranks = ["min", "max", "argmin", "argmax", "median", "quantile"].contains(&function);
        let totals = if ranks { self.comparable(&totals) } else { totals };
        let rows = match by {
            By::Nothing if size > 0 && self.roll(6) == 0 => {
                totals.with(self.pick(&[Frame::Grades, Frame::Grades, Frame::Nested]))
            }
            By::Nothing => self.rows(&totals),
            _ => self.rows_with_columns(&totals),
        };
        let count = match function {
            "dot" | "cov" | "corr" => 2,
            "linreg" => self.random.random_range(2..=3),
            _ => 1,
        };
        let less = size.saturating_sub(1);
        let mut arguments = match function {
            "count" if self.has_columns(&rows) && self.roll(3) == 0 => {
                vec![self.category(&rows.bare())]
            }
            _ => (0..count)
                .map(|index| argument(self, &rows, if index == 0 { size } else { less }))
                .collect(),
        };
        if function == "quantile" {
            let (digits, scale) = self.pick(&[(0, 0), (1, 0), (25, 2), (9, 1), (333, 3)]);
            arguments.push(Number(digits, scale));
        }
        let filter = self.filter(&rows, size);
        let by = match by {
            By::Nothing => None,
            By::Anything => Some(self.groupings(&rows)),
            By::Grade => Some(self.column(&rows, "grade")),
            By::Condition => Some(self.condition(&rows.bare(), 0)),
            By::GradeAndCondition => {
                let mut columns =
                    vec![self.column(&rows, "grade"), self.condition(&rows.bare(), 0)];
                columns.shuffle(self.random);
                Some(List(columns))
            }
        };
        Expression::Aggregate { function, arguments, filter, by: by.map(Rc::new) }
    }

    /// A `where`, now and then.
    pub(super) fn filter(&mut self, rows: &Setting, size: u32) -> Option<Rc<Expression>> {
        (self.roll(if size > 0 { 3 } else { 8 }) == 0).then(|| {
            // A comparison's operands are aggregates in turn, so the smallest filters have none.
            let setting = if size > 0 { rows.clone() } else { rows.bare() };
            self.condition(&setting, size.saturating_sub(1)).into()
        })
    }

    pub(super) fn rows_with_columns(&mut self, totals: &Setting) -> Setting {
        loop {
            let rows = self.rows(totals);
            if self.has_columns(&rows) {
                return rows;
            }
        }
    }

    /// An aggregate of the job's [`Family`], with some of its conditions and of its `by` columns.
    /// The first is over all rows.
    pub(crate) fn family_member(&mut self) -> Expression {
        let is_first = self.family.is_none();
        while self.family.is_none() {
            let totals = self.comparable(&self.totals());
            let rows = self.rows(&totals).bare();
            self.family = self.has_columns(&rows).then(|| Family {
                argument: self.leaf(&rows, 0),
                conditions: [self.condition(&rows, 0), self.logic(&rows, 1)],
                by: if self.roll(3) == 0 {
                    self.wide_and_narrow(&rows)
                } else {
                    [self.two_labels(&rows), self.column(&rows, "team")]
                },
            });
        }
        let Family { argument, mut conditions, by: [wide, narrow] } = self.family.clone().unwrap();
        conditions.shuffle(self.random);
        let conditions =
            conditions.into_iter().take(if is_first { 0 } else { self.pick(&[0, 0, 1, 1, 2]) });
        let function = self.pick(&["count", "sum", "sum", "mean", "var", "stddev"]);
        let (function, by) = match if is_first { 0 } else { self.roll(12) } {
            0..3 => (function, None),
            3..6 => (function, Some(narrow)),
            6 | 7 if labels(&wide, self.parties).len() == 2 => ("ttest", Some(wide)),
            6..10 => (function, Some(wide)),
            10 => (function, Some(self.listed(vec![wide, narrow]))),
            _ => (function, Some(self.listed(vec![narrow, wide]))),
        };
        Expression::Aggregate {
            function,
            arguments: vec![argument],
            filter: conditions.reduce(|all, next| all.infix("and", next)).map(Rc::new),
            by: by.map(Rc::new),
        }
    }
}
