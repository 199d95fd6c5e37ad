//! Dates, and the days between them.

use rand::prelude::*;

use super::{Frame, Generator, Setting};
use crate::expression::Expression::{self, Call, Column, Date};

impl Generator<'_> {
    pub(super) fn date(&mut self, setting: &Setting, size: u32) -> Expression {
        let Some(less) = size.checked_sub(1) else { return self.plain_date(setting) };
        match self.roll(6) {
            0 => self.days(setting).infix("+", self.date(setting, less)),
            1 | 2 => self.date(setting, less).infix(self.pick(&["+", "-"]), self.days(setting)),
            3 => {
                let [then, otherwise] = self.two_dates(setting, less);
                Call("if", vec![self.condition(setting, less), then, otherwise])
            }
            4 => Call("coalesce", self.two_dates(setting, less).into()),
            _ => self.plain_date(setting),
        }
    }

    /// Two dates, of which one may be a single one.
    pub(super) fn two_dates(&mut self, setting: &Setting, size: u32) -> [Expression; 2] {
        let other = match self.roll(6) {
            0 | 1 => self.constant_date(),
            2 => self.date(&setting.with(Frame::Scalar), 0),
            _ => self.date(setting, size),
        };
        let mut pair = [self.date(setting, size), other];
        pair.shuffle(self.random);
        pair
    }

    pub(super) fn days_between(&mut self, setting: &Setting, size: u32) -> Expression {
        let [left, right] = self.two_dates(setting, size);
        left.infix("-", right)
    }

    pub(super) fn constant_date(&mut self) -> Expression {
        Date(self.some_cell("day").0)
    }

    fn plain_date(&mut self, setting: &Setting) -> Expression {
        match (&setting.frame, setting.by()) {
            (Frame::Scalar, _) if setting.sources.is_empty() => self.constant_date(),
            (_, Some(by)) => {
                let function = self.pick(&["min", "max"]);
                self.aggregate_of(Self::date, function, setting, by, 0)
            }
            (Frame::Stack(parts), _) if parts.contains(&None) => {
                let part = |part: &Option<usize>| match part {
                    Some(_) => Column(*part, "day"),
                    None => self.constant_date(),
                };
                Call("concat", parts.iter().map(part).collect())
            }
            _ => self.column(setting, "day"),
        }
    }

    /// A whole number that keeps a date within a few centuries.
    fn days(&mut self, setting: &Setting) -> Expression {
        match self.roll(4) {
            0 => self.days_between(setting, 0),
            1 if self.has_columns(setting) => self.column(setting, "flag"),
            _ => Expression::signed(self.pick(&[0, 1, 1, 30, 366, -1, -59]), 0),
        }
    }
}
