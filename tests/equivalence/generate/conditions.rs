//! Conditions, and what becomes of missing cells in them.

use rand::prelude::*;

use super::{COMPARISONS, Generator, Setting};
use crate::expression::Expression::{self, Call, Label, Prefix};

impl Generator<'_> {
    pub(super) fn condition(&mut self, setting: &Setting, size: u32) -> Expression {
        let (less, equality) = (size.saturating_sub(1), self.pick(&["==", "!="]));
        match self.roll(if self.parties.by_key { 16 } else { 12 }) {
            12.. => self.presence(setting, less),
            11 if self.has_columns(setting) => self.about_a_category(setting),
            10 => {
                let setting = self.comparable(setting);
                let [left, right] = self.two_dates(&setting, less);
                left.infix(self.pick(COMPARISONS), right)
            }
            0 if size > 0 => Prefix("not", self.condition(setting, less).into()),
            1 | 2 if size > 0 => {
                let operator = self.pick(&["and", "or"]);
                self.condition(setting, less).infix(operator, self.condition(setting, less))
            }
            3 if self.has_columns(setting) => self.column(setting, "flag"),
            4 if self.has_columns(setting) => {
                self.column(setting, "team").infix(equality, self.column(setting, "grade"))
            }
            5 if self.has_columns(setting) => {
                let labels = self.parties.list[0].column("grade").labels.clone();
                self.column(setting, "grade").infix(equality, Label(self.pick(&labels).into()))
            }
            _ => {
                let setting = self.comparable(setting);
                let [left, right] = self.pair(&setting, less);
                left.infix(self.pick(COMPARISONS), right)
            }
        }
    }

    /// A use of `and`, `or` and `if` on columns that often have missing cells.
    pub(super) fn about_missing_cells(&mut self, totals: &Setting, size: u32) -> Expression {
        let rows = self.rows(totals);
        let (condition, x) = (self.logic(&rows, size), self.leaf(&rows, 0));
        let (argument, filter) = match self.roll(5) {
            0 if self.parties.by_key => (condition, None),
            0 => return condition,
            1 => (condition.infix("*", x), None),
            2 => {
                let mut branches = vec![x, self.literal()];
                branches.shuffle(self.random);
                (Call("if", [vec![condition], branches].concat()), None)
            }
            _ => (x, Some(condition.into())),
        };
        let function = self.pick(&["sum", "sum", "count", "mean"]);
        let by = self.has_columns(&rows) && self.roll(4) == 0;
        let by = by.then(|| self.column(&rows, "grade").into());
        Expression::Aggregate { function, arguments: vec![argument], filter, by }
    }

    pub(super) fn logic(&mut self, setting: &Setting, size: u32) -> Expression {
        let Some(less) = size.checked_sub(1) else {
            let is_flag = self.has_columns(setting) && self.roll(2) == 0;
            return if is_flag { self.column(setting, "flag") } else { self.condition(setting, 0) };
        };
        let sizes = [less, less / 2, 0];
        let [first, second, third] = sizes.map(|size| self.logic(setting, size));
        match self.roll(6) {
            0 => Call("if", vec![second, first, third]),
            1 => Prefix("not", first.infix(self.pick(&["and", "or"]), second).into()),
            _ => first.infix(self.pick(&["and", "or"]), second),
        }
    }
}
