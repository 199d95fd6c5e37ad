//! The expressions of jobs that join, or that have several rows a key.

use rand::prelude::*;

use super::{ARITHMETIC, By, Frame, Generator, Setting};
use crate::expression::Expression::{self, Call, Column, Prefix};

impl Generator<'_> {
    /// An output with nothing in it that has a value for each row.
    pub(super) fn aggregated_output(&mut self, everyone: &Setting) -> Expression {
        let setting = everyone.with(if self.roll(4) == 0 { Frame::Grades } else { Frame::Scalar });
        let size = self.random.random_range(1..=2);
        match self.roll(20) {
            0..3 => self.secret(&setting, size),
            3 => self.finished(&setting, size - 1),
            4 => self.irrational(everyone),
            5 | 6 => self.about_missing_cells(everyone, size),
            7 => self.concatenation_of_pairs(everyone),
            8 | 9 => self.across_all_paired(everyone),
            10 | 11 => self.grouped_rows(everyone),
            _ => {
                let functions = [
                    "sum", "sum", "count", "count", "mean", "var", "dot", "dot", "min", "max",
                    "median", "quantile", "linreg",
                ];
                let (function, by) =
                    (self.pick(&functions), self.pick(&[By::Nothing, By::Nothing, By::Anything]));
                self.aggregate(function, everyone, by, size - 1)
            }
        }
    }

    /// An aggregate whose only `where` is that of a value by key.
    pub(crate) fn filtered_only_by_key(&mut self, party: usize) -> Expression {
        let [argument, filter] =
            [self.pick(&["x", "y"]), "flag"].map(|name| Column(Some(party), name).into());
        let function = self.pick(&["sum", "count", "max"]);
        let arguments =
            vec![Expression::PerKey { party, function, argument, filter: Some(filter) }];
        let function = self.pick(&["sum", "mean"]);
        Expression::Aggregate { function, arguments, filter: None, by: None }
    }

    /// Rows that go by their keys, from the setting's sources.
    pub(super) fn keyed_rows(&mut self, setting: &Setting) -> Setting {
        let (party, mut paired) = (self.pick(&setting.sources), self.paired(setting));
        match self.roll(8) {
            0..4 if !paired.is_empty() => {
                paired.shuffle(self.random);
                paired.truncate(self.pick(&[2, 3, 4, 4]));
                paired.sort_unstable();
                setting.with(Frame::Rows(paired))
            }
            4 | 5 if paired.len() > 1 && self.parties.are_joined() => {
                let others = vec![self.pick(&paired), self.pick(&paired)];
                if paired.len() > 2 && self.roll(3) != 0 {
                    paired.retain(|member| *member != others[0]);
                }
                setting.with(Frame::Beside(paired, others))
            }
            // Its rows stay in its local step, since the joint step may have those of its keys.
            0..7 if self.parties.pairs_per_key(party) => {
                Setting { frame: Frame::Unpaired(party), sources: vec![party] }
            }
            0..6 => setting.with(Frame::Rows(vec![party])),
            _ => setting.with(Frame::Stack(setting.sources.iter().copied().map(Some).collect())),
        }
    }

    /// `present` or `coalesce`.
    pub(super) fn about_presence(&mut self, setting: &Setting, size: u32) -> Expression {
        if self.roll(3) == 0 {
            return self.presence(setting, size);
        }
        let mut arguments = self.pair(setting, size).to_vec();
        if self.roll(3) == 0 {
            arguments.push(self.literal());
        }
        Call("coalesce", arguments)
    }

    pub(super) fn presence(&mut self, setting: &Setting, size: u32) -> Expression {
        let present = match &setting.frame {
            Frame::Rows(parties) | Frame::Beside(_, parties) => {
                let party = self.pick(parties);
                if self.parties.paired.contains(&party) && self.roll(3) != 0 {
                    Column(Some(party), "key")
                } else {
                    self.secret(&setting.with(Frame::Rows(parties.clone())), size)
                }
            }
            _ => self.secret(setting, size),
        }
        .inside("present");
        if self.roll(3) == 0 { Prefix("not", present.into()) } else { present }
    }

    /// A party's column as it pairs with others, which has one row for each key.
    pub(super) fn pairing_column(&mut self, party: usize, name: &'static str) -> Expression {
        let is_number = ["x", "y"].contains(&name);
        if self.parties.by_key
            && self.parties.paired.contains(&party)
            && is_number
            && self.roll(8) == 0
        {
            return Column(Some(party), "key");
        }
        if !self.parties.pairs_per_key(party) {
            return Column(Some(party), name);
        }
        let own = Setting { frame: Frame::Unpaired(party), sources: Vec::new() };
        let (function, argument) = if is_number && self.roll(12) == 0 {
            ("count", Column(Some(party), "day"))
        } else if is_number {
            let size = self.roll(4) / 3;
            (self.pick(&["sum", "sum", "count", "min", "max"]), self.secret(&own, size))
        } else {
            (self.pick(&["min", "max"]), Column(Some(party), name))
        };
        // A `where` has `min_count` cover the aggregate around it, which may span parties.
        let may_filter = self.compares || self.parties.min_count == 1;
        let filter = (self.roll(3) == 0 && may_filter).then(|| self.condition(&own, 0).into());
        Expression::PerKey { party, function, argument: argument.into(), filter }
    }

    /// An aggregate that names every party that may be paired.
    fn across_all_paired(&mut self, totals: &Setting) -> Expression {
        let mut terms = Vec::new();
        for party in self.paired(totals) {
            let column = self.leaf(&totals.with(Frame::Rows(vec![party])), 0);
            terms.push(match self.roll(4) {
                0 => column,
                1 => column.inside("present"),
                _ => Call("coalesce", vec![column, self.literal()]),
            });
        }
        let argument = terms.into_iter().reduce(|all, term| all.infix(self.pick(ARITHMETIC), term));
        let function = self.pick(&["sum", "count", "mean"]);
        Expression::Aggregate {
            function,
            arguments: vec![argument.unwrap()],
            filter: None,
            by: None,
        }
    }

    /// Groups of one party's own rows, where `min_count` has to count keys.
    fn grouped_rows(&mut self, totals: &Setting) -> Expression {
        let party =
            *totals.sources.iter().max_by_key(|&&party| self.parties.list[party].rows).unwrap();
        let function = self.pick(&["sum", "count", "mean", "median"]);
        let by = Some(Column(Some(party), "team").into());
        Expression::Aggregate {
            function,
            arguments: vec![Column(Some(party), "x")],
            filter: None,
            by,
        }
    }

    /// An aggregate of a concatenation whose parts each pair two parties.
    fn concatenation_of_pairs(&mut self, totals: &Setting) -> Expression {
        let paired = self.paired(totals);
        let part = |_| {
            let [left, right] = ["x", "y"].map(|name| {
                let party = self.pick(&paired);
                self.pairing_column(party, name)
            });
            match self.roll(3) {
                0 => Call("coalesce", vec![left, right]),
                _ => left.infix(self.pick(ARITHMETIC), right),
            }
        };
        let arguments = vec![Call("concat", (0..2).map(part).collect())];
        let function = self.pick(&["sum", "count", "mean"]);
        Expression::Aggregate { function, arguments, filter: None, by: None }
    }
}
