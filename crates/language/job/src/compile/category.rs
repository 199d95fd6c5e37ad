//! Categories and their labels.

use std::borrow::Cow;
use std::collections::BTreeMap;

use hushmath_table::{Kind, fold};

use super::cell::{Category, Cell, Secret};
use super::presence::Presence;
use super::{Compiler, Operand};
use crate::error::{Checked, shorten, suggest};
use crate::graph::{Bounds, NodeId};
use crate::shape::{Column, Shaped};
use crate::syntax::Comparison;

/// Where the labels of a category are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Labels {
    Declared {
        party: usize,
        column: usize,
    },
    /// They are those of the compiler's [`Merged`] category with this index.
    Merged(usize),
}

/// A category that `coalesce` has made of others.
#[derive(PartialEq)]
pub(super) struct Merged {
    pub labels: Vec<String>,
    /// For each label, a node that is 1 in the rows that have it. All are 0 in a missing cell.
    pub indicators: Vec<NodeId>,
}

impl<'job> Compiler<'job> {
    pub(super) fn merged_category(&mut self, merged: Merged, present: NodeId) -> Category {
        let codes = merged.indicators.iter().zip(0..);
        let codes: Vec<NodeId> = codes.map(|(&id, code)| self.graph.scale(id, code)).collect();
        self.graph.spend(self.merged.len() as u64);
        let index = self.merged.iter().position(|known| *known == merged).unwrap_or_else(|| {
            self.merged.push(merged);
            self.merged.len() - 1
        });
        Category { code: self.graph.add_all(codes), present, labels: Labels::Merged(index) }
    }

    pub(super) fn compare_category(
        &mut self,
        test: Comparison,
        category: Category,
        other: &Cell,
    ) -> Checked<Cell> {
        let (same, present) = match other {
            Cell::Label(label) => (self.has_label(category, label)?, category.present),
            Cell::Category(other) => {
                let (mut matches, theirs) = (Vec::new(), self.codes(*other)?);
                for (label, ours) in self.codes(category)? {
                    let Some(&theirs) = theirs.get(&label) else { continue };
                    let both = [self.has_code(category, ours), self.has_code(*other, theirs)];
                    matches.push(self.graph.multiply_all(both));
                }
                let same = self.graph.add_all(matches);
                let same = self.graph.narrow(same, &Bounds::new(0, 1));
                (same, self.graph.multiply(category.present, other.present))
            }
            _ => {
                return Err(self.fault(
                    "a category does not compare with a number",
                    "put the label in quotes: == '1'",
                ));
            }
        };
        let value = if test == Comparison::Equal { same } else { self.graph.not(same) };
        Ok(Cell::Secret(Secret { value, scale: 0, present: Presence::of(present) }))
    }

    fn has_label(&mut self, category: Category, label: &str) -> Checked<NodeId> {
        self.spend(fold_cost(label))?;
        let code = self.codes(category)?.remove(&fold(label));
        Ok(code.map_or(NodeId::ZERO, |code| self.has_code(category, code)))
    }

    /// The code of each label, by its folded form.
    fn codes(&mut self, category: Category) -> Checked<BTreeMap<String, usize>> {
        let labels = self.labels(category);
        self.spend(labels.iter().map(|label| fold_cost(label)).sum())?;
        Ok(labels.iter().map(|label| fold(label)).zip(0..).collect())
    }

    pub(super) fn has_code(&mut self, category: Category, code: usize) -> NodeId {
        if let Labels::Merged(index) = category.labels {
            return self.merged[index].indicators[code];
        }
        let code = self.graph.constant(code);
        self.graph.equal(category.code, code)
    }

    pub(super) fn labels(&self, category: Category) -> Cow<'job, [String]> {
        match category.labels {
            Labels::Merged(index) => self.merged[index].labels.clone().into(),
            Labels::Declared { party, column } => {
                match &self.job.parties[party].schema.columns[column].kind {
                    Kind::Category { labels } => labels.into(),
                    Kind::Number { .. } => Cow::default(),
                }
            }
        }
    }

    /// Refuses a label that no party declares, since it is a misspelling and not a condition that
    /// never holds.
    pub(super) fn check_labels(&self, [a, b]: [Operand; 2]) -> Checked<()> {
        for (literal, other) in [(a, b), (b, a)] {
            let Shaped::Scalar(Cell::Label(label)) = literal.value else { continue };
            let mut columns = BTreeMap::new();
            other.value.each_cell(&mut |cell, _| {
                if let Cell::Category(category) = cell {
                    columns.entry(category.labels).or_insert_with(|| self.labels(*category));
                }
            });
            let mut known: Vec<&str> =
                columns.values().flat_map(|labels| labels.iter()).map(String::as_str).collect();
            let wanted = fold(label);
            if !known.is_empty() && !known.iter().any(|known| fold(known) == wanted) {
                known.sort_unstable();
                known.dedup();
                return Err(literal.span.fault(
                    format!("'{}' is not a declared label", shorten(label)),
                    suggest(label, known),
                ));
            }
        }
        Ok(())
    }

    /// Refuses a column that has labels from some parties and numbers from others.
    pub(super) fn check_uniform(&self, column: &Column<Cell>) -> Checked<()> {
        let categories =
            column.iter().filter(|part| matches!(part.cell, Cell::Category(_))).count();
        if categories != 0 && categories != column.len() {
            return Err(self.fault(
                "this mixes labels and numbers in one column",
                "declare it alike for every party",
            ));
        }
        Ok(())
    }
}

/// The work of folding a label, in the units of the planner's budget.
pub(super) fn fold_cost(label: &str) -> u64 {
    2 + label.len() as u64 / if label.is_ascii() { 16 } else { 2 }
}
