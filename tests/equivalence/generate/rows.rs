//! The rows that an expression ranges over, and their columns.

use rand::prelude::*;

use super::{Frame, Generator, Setting};
use crate::expression::Expression::{self, Call, Column, Group};

impl Generator<'_> {
    /// Rows from the setting's sources, of which there is one at least.
    pub(super) fn rows(&mut self, setting: &Setting) -> Setting {
        let group = &self.parties.group;
        let has_group =
            !group.is_empty() && group.iter().all(|member| setting.sources.contains(member));
        if has_group && self.roll(2) == 0 {
            return self.rows_of_the_group(setting);
        }
        if self.parties.by_key {
            return self.keyed_rows(setting);
        }
        let (sources, paired) = (&setting.sources, self.paired(setting));
        setting.with(match self.roll(8) {
            0..4 if !paired.is_empty() => Frame::Rows(paired),
            0..5 => Frame::Rows(vec![self.pick(sources)]),
            5 | 6 => Frame::Stack(sources.iter().copied().map(Some).collect()),
            _ => {
                let part = |_| (self.roll(4) != 0).then(|| self.pick(sources));
                Frame::Stack((0..3).map(part).collect())
            }
        })
    }

    /// The group's rows, which in a join may be paired with another party's.
    fn rows_of_the_group(&mut self, setting: &Setting) -> Setting {
        let (group, paired) = (self.parties.group.clone(), self.paired(setting));
        if self.parties.are_joined()
            && paired.contains(&group[0])
            && group.len() > 1
            && self.roll(2) == 0
        {
            return setting.with(Frame::Beside(group, vec![self.pick(&paired)]));
        }
        setting.with(Frame::Stack(group.into_iter().map(Some).collect()))
    }

    /// As much of the setting as the protocol can compare.
    pub(super) fn comparable(&mut self, setting: &Setting) -> Setting {
        if self.compares { setting.clone() } else { self.local(setting) }
    }

    /// A part of the setting in which each value is one party's alone.
    pub(super) fn local(&mut self, setting: &Setting) -> Setting {
        match &setting.frame {
            Frame::Rows(parties) => {
                let party = self.pick(parties);
                let sources = setting.sources.iter().copied().filter(|&other| other == party);
                Setting { frame: Frame::Rows(vec![party]), sources: sources.collect() }
            }
            Frame::Beside(members, others) => {
                let side = self.pick(&sides(members, others));
                self.local(&setting.with(side))
            }
            Frame::Stack(_) => setting.bare(),
            frame => {
                let sources = setting.sources.choose(self.random).into_iter().copied().collect();
                Setting { frame: frame.clone(), sources }
            }
        }
    }

    /// Whether each of its values is a row of some party's table, with that row's categories.
    pub(super) fn has_columns(&self, setting: &Setting) -> bool {
        let is_plain = |party: usize| !self.parties.pairs_per_key(party);
        match &setting.frame {
            Frame::Rows(parties) => parties.iter().copied().any(is_plain),
            Frame::Stack(parts) => parts.iter().all(|part| part.is_some_and(is_plain)),
            Frame::Beside(members, others) => {
                sides(members, others).into_iter().any(|side| self.has_columns(&setting.with(side)))
            }
            Frame::Unpaired(_) => true,
            Frame::Scalar | Frame::Grades | Frame::Truths | Frame::Nested => false,
        }
    }

    pub(super) fn paired(&self, setting: &Setting) -> Vec<usize> {
        self.parties
            .paired
            .iter()
            .copied()
            .filter(|party| setting.sources.contains(party))
            .collect()
    }

    /// For a category, [`Self::has_columns`] must hold.
    pub(super) fn column(&mut self, setting: &Setting, name: &'static str) -> Expression {
        let (all, is_category) = (self.parties, ["team", "grade"].contains(&name));
        let is_plain = |party: &usize| !all.pairs_per_key(*party);
        match &setting.frame {
            Frame::Rows(parties) => {
                let holders =
                    parties.iter().copied().filter(|party| !is_category || is_plain(party));
                let party = self.pick(&holders.collect::<Vec<_>>());
                self.pairing_column(party, name)
            }
            Frame::Stack(parts) => {
                let parts: Vec<usize> = parts.iter().copied().flatten().collect();
                if parts == all.group && parts.iter().all(is_plain) && self.roll(4) != 0 {
                    let has_keys = all.by_key && all.paired.contains(&parts[0]);
                    let name =
                        if has_keys && name == "y" && self.roll(3) == 0 { "key" } else { name };
                    let columns = parts.iter().map(|&party| Column(Some(party), name));
                    return Group(name, Call("concat", columns.collect()).into());
                }
                if parts == self.everyone() && parts.iter().all(is_plain) {
                    return Column(None, name);
                }
                Call(
                    "concat",
                    parts.iter().map(|&party| self.pairing_column(party, name)).collect(),
                )
            }
            Frame::Beside(members, others) => {
                let mut sides = sides(members, others).map(|frame| setting.with(frame)).to_vec();
                sides.retain(|side| !is_category || self.has_columns(side));
                let side = self.pick(&sides);
                self.column(&side, name)
            }
            &Frame::Unpaired(party) => Column(Some(party), name),
            Frame::Scalar | Frame::Grades | Frame::Truths | Frame::Nested => {
                unreachable!("these have no columns")
            }
        }
    }
}

/// The two sides of a [`Frame::Beside`].
fn sides(members: &[usize], others: &[usize]) -> [Frame; 2] {
    [Frame::Stack(members.iter().copied().map(Some).collect()), Frame::Rows(others.to_vec())]
}
