//! Values that the receiver works out.

use rand::prelude::*;

use super::{By, COMPARISONS, Frame, Generator, Setting};
use crate::expression::Expression::{self, Call, Number, Power, Prefix};

impl Generator<'_> {
    /// A fraction that the receiver works out.
    pub(super) fn finished(&mut self, setting: &Setting, size: u32) -> Expression {
        let Some(less) = size.checked_sub(1) else {
            let function = self.pick(&["mean", "mean", "var", "cov"]);
            return match setting.by() {
                Some(by) if self.roll(3) != 0 => self.aggregate(function, setting, by, 1),
                _ => {
                    let [left, right] = self.pair(setting, 1);
                    left.infix("/", right)
                }
            };
        };
        let (first, totals) = (self.finished(setting, less), setting.with(Frame::Scalar));
        match self.roll(8) {
            0 => Power(first.into(), self.pick(&[0, 2, 3])),
            1 => Prefix("-", first.inside("abs").into()),
            2 => Call("poly", vec![self.coefficients(&totals), first]),
            3 => {
                let mut holds = first.infix(self.pick(COMPARISONS), self.literal());
                if self.roll(2) == 0 {
                    let other = self.finished(setting, 0).infix(">", self.finished(setting, 0));
                    holds = Prefix("not", holds.into()).infix(self.pick(&["and", "or"]), other);
                }
                Call("if", vec![holds, self.finished(setting, 0), self.literal()])
            }
            roll => {
                let second =
                    if roll < 6 { self.secret(&totals, 0) } else { self.finished(setting, less) };
                let mut pair = [first, second];
                pair.shuffle(self.random);
                let [left, right] = pair;
                left.infix(self.pick(&["+", "-", "*", "/"]), right)
            }
        }
    }

    /// Roots come last, since the direct evaluation only approximates them.
    pub(super) fn irrational(&mut self, totals: &Setting) -> Expression {
        let by = self.pick(&[By::Nothing, By::Nothing, By::Grade]);
        let [first, second] = [by, By::Nothing].map(|by| match self.roll(4) {
            0 => self.aggregate("stddev", totals, by, 1),
            1 => self.aggregate("corr", totals, by, 1),
            2 => self.secret(totals, 1).inside("sqrt"),
            _ => self.finished(totals, 0).inside("sqrt"),
        });
        match self.roll(6) {
            0 => first.inside("sqrt"),
            1..3 => first.infix(self.pick(&["+", "-", "*", "/"]), second),
            _ => first,
        }
    }

    /// `log` or `exp` of a finished value.
    pub(super) fn transcendental(&mut self, totals: &Setting) -> Expression {
        let setting = totals.with(self.pick(&[Frame::Scalar, Frame::Scalar, Frame::Grades]));
        let value =
            if self.roll(4) == 0 { self.secret(&setting, 1) } else { self.finished(&setting, 0) };
        let result = match self.roll(5) {
            0 => {
                let rows = self.rows(totals);
                let rows = self.local(&rows).bare();
                let logarithm = self.leaf(&rows, 0).inside("log");
                let arguments = vec![self.round(logarithm)];
                Expression::Aggregate { function: "mean", arguments, filter: None, by: None }
                    .inside("exp")
            }
            1 => {
                // This lies between -11 and 11, so that its exponential has a modest size.
                let divisor = Power(value.clone().into(), 2).infix("+", Number(2, 0));
                Number(30, 0).infix("*", value).infix("/", divisor).inside("exp")
            }
            _ => value.inside("log"),
        };
        match self.roll(8) {
            0 => self.round(result),
            1 => result.infix(self.pick(&["+", "*", "/"]), self.finished(totals, 0)),
            _ => result,
        }
    }
}
