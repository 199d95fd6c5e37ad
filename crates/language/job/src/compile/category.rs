//! Categories and their labels.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::rc::Rc;

use hushmath_table::fold;

use super::cell::{Category, Cell, Secret};
use super::cut::Intervals;
use super::presence::Presence;
use super::{Compiler, Operand};
use crate::error::{Checked, shorten, suggest};
use crate::graph::NodeId;
use crate::shape::{Column, Part, Shaped};
use crate::syntax::Comparison;

/// Where the labels of a category are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Labels {
    Declared {
        party: usize,
        column: usize,
    },
    /// They are those of the [`Derived`] category with this index.
    Derived(usize),
}

/// A category that an expression has made.
#[derive(PartialEq, Eq, Hash)]
pub(super) struct Derived {
    pub labels: Rc<[String]>,
    /// For each label, a node that is 1 in the rows that have it. All are 0 in a missing cell.
    /// There are none if a party computes the code directly, as it would read a declared one.
    pub indicators: Option<Vec<NodeId>>,
    pub intervals: Option<Intervals>,
}

/// Every [`Derived`] category of a job. Equal ones have one index.
#[derive(Default)]
pub(super) struct DerivedCategories {
    list: Vec<Rc<Derived>>,
    indices: HashMap<Rc<Derived>, usize>,
}

impl DerivedCategories {
    pub(super) fn insert(&mut self, derived: Derived) -> Labels {
        Labels::Derived(*self.indices.entry(Rc::new(derived)).or_insert_with_key(|derived| {
            self.list.push(Rc::clone(derived));
            self.list.len() - 1
        }))
    }

    pub(super) fn get(&self, labels: Labels) -> Option<&Derived> {
        match labels {
            Labels::Declared { .. } => None,
            Labels::Derived(index) => Some(&self.list[index]),
        }
    }
}

impl<'job> Compiler<'job> {
    /// The category with these labels, each of which is in the rows where its indicator is 1.
    pub(super) fn category_of(
        &mut self,
        labels: Rc<[String]>,
        indicators: Vec<NodeId>,
        intervals: Option<Intervals>,
        present: Presence,
    ) -> Category {
        let codes = indicators.iter().zip(0..);
        let codes: Vec<NodeId> = codes.map(|(&id, code)| self.graph.scale(id, code)).collect();
        let labels =
            self.derived.insert(Derived { labels, indicators: Some(indicators), intervals });
        Category {
            code: self.graph.add_all(codes),
            present: present.exact,
            labels,
            lineage: present.lineage,
        }
    }

    /// A category as it is, or a condition as one with the labels `false` and `true`.
    pub(super) fn as_category(&mut self, cell: &Cell) -> Option<Category> {
        let condition = match *cell {
            Cell::Category(category) => return Some(category),
            Cell::Secret(secret) if self.check_condition(cell).is_ok() => secret,
            _ => return None,
        };
        let present = self.choose_presence(condition.present, &[]);
        let values = [self.graph.not(condition.value), condition.value];
        let indicators = values.map(|value| self.graph.multiply(value, present)).into();
        let labels = ["false", "true"].map(String::from).into();
        let present = Presence::of(present).with(condition.present.lineage);
        Some(self.category_of(labels, indicators, None, present))
    }

    pub(super) fn compare_category(
        &mut self,
        test: Comparison,
        category: Category,
        other: &Cell,
    ) -> Checked<Cell> {
        let (same, present) = match other {
            Cell::Label(label) => (self.has_label(category, label)?, category.presence()),
            Cell::Category(other) => {
                let (mut matches, theirs) = (Vec::new(), self.codes(*other)?);
                for (label, ours) in self.codes(category)? {
                    let Some(&theirs) = theirs.get(&label) else { continue };
                    let both = [self.has_code(category, ours), self.has_code(*other, theirs)];
                    matches.push(self.graph.multiply_all(both));
                }
                let same = self.graph.one_of(matches);
                (same, self.all_present(&[category.presence(), other.presence()]))
            }
            _ => {
                return Err(self.fault(
                    "a category does not compare with a number",
                    "put the label in quotes: == '1'",
                ));
            }
        };
        let value = if test == Comparison::Equal { same } else { self.graph.not(same) };
        Ok(Cell::Secret(Secret { value, scale: 0, present }))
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
        if let Some(indicators) = self.indicators(category) {
            return indicators[code];
        }
        let code = self.graph.constant(code);
        self.graph.equal(category.code, code)
    }

    /// The factor that [`Self::has_code`] needs in order to be 0 in a missing cell.
    pub(super) fn missing_factor(&self, category: Category) -> NodeId {
        if self.indicators(category).is_some() { NodeId::ONE } else { category.present }
    }

    fn indicators(&self, category: Category) -> Option<&[NodeId]> {
        self.derived.get(category.labels)?.indicators.as_deref()
    }

    pub(super) fn labels(&self, category: Category) -> Cow<'job, [String]> {
        match category.labels {
            Labels::Derived(index) => self.derived.list[index].labels.to_vec().into(),
            Labels::Declared { party, column } => {
                self.job.parties[party].schema.columns[column].labels().into()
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

    /// Refuses a column whose parts are not all labels, all dates or all numbers.
    pub(super) fn check_uniform(&self, column: &Column<Cell>) -> Checked<()> {
        let kind = |part: &Part<Cell>| match part.cell {
            Cell::Category(_) => "labels",
            Cell::Date(_) => "dates",
            _ => "numbers",
        };
        let kinds: Vec<&str> =
            column.iter().map(kind).collect::<BTreeSet<_>>().into_iter().collect();
        if kinds.len() > 1 {
            return Err(self.fault(
                format!("this mixes {} in one column", kinds.join(" and ")),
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
