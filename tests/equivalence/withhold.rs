//! Which cells of an aggregate are withheld, straight from the rules.

use std::collections::{BTreeMap, BTreeSet};

use crate::direct::Cell;
use crate::expression::Expression;
use crate::labels::Grouping;
use crate::rows::{Row, key_count};

/// The rows that an aggregate runs over.
pub(crate) struct Selection {
    pub function: &'static str,
    /// Its first argument as written, and that argument's value in each row.
    pub argument: String,
    pub values: BTreeMap<Row, Cell>,
    /// Whether it pairs the rows of a join.
    pub is_joined: bool,
    /// Whether its rows are those of a concatenation.
    pub has_parts: bool,
    /// Whether that is paired with another party.
    pub shares_keys: bool,
    /// Whether its argument is a sum or count by key, and whether any operand has one with a `where`.
    pub is_by_key: bool,
    pub filters_by_key: bool,
    /// Whether it adds up a value by key with a `where`, just as it is, and the declarations settle
    /// neither the value nor the `where`.
    pub adds_filtered_keys: bool,
    /// Whether it runs over several rows of one key.
    pub repeats_keys: bool,
    /// The operands of `and` in its `where`.
    pub conditions: BTreeSet<String>,
    /// The columns that split its rows: its `by`, or the categories and flags of a `chisq` or `lm`.
    pub by: Vec<Grouping>,
    pub cells: Vec<Group>,
}

/// The rows behind one value of an aggregate.
pub(crate) struct Group {
    /// Its label in each `by` column.
    pub labels: Vec<String>,
    pub rows: BTreeSet<Row>,
    /// Those for which each value by key in the arguments has a row that passes its `where`.
    pub passing: BTreeSet<Row>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Verdict {
    Shown,
    /// It has too few rows.
    Small,
    /// It would leave too few rows if it were subtracted.
    Subtracted,
    /// It is `Subtracted` if two expressions that are written differently, and agree on these
    /// tables, are taken for the same. The planner does so for some, such as `x` and `x + 0`. The
    /// same goes for whether a value by key is a factor of the argument, or makes up a total.
    Undecided,
}

impl Selection {
    pub(crate) fn is_covered(&self) -> bool {
        self.filters_by_key || self.is_surely_covered()
    }

    fn is_surely_covered(&self) -> bool {
        self.is_joined
            || self.adds_filtered_keys
            || !self.by.is_empty()
            || !self.conditions.is_empty()
    }

    /// The verdict on each cell, in a job that has these aggregates.
    pub(crate) fn verdicts<'a>(
        &self,
        all: impl Iterator<Item = &'a Selection> + Clone,
        min_count: usize,
    ) -> Vec<Verdict> {
        let is_covered = min_count > 1 && self.is_covered();
        let is_small = |cell: &Group| {
            let rows = if self.adds_filtered_keys { &cell.passing } else { &cell.rows };
            is_covered && self.size(rows) < min_count
        };
        let verdict = |cell| if is_small(cell) { Verdict::Small } else { Verdict::Shown };
        let mut verdicts: Vec<Verdict> = self.cells.iter().map(verdict).collect();
        for outer in all.clone().filter(|outer| is_covered && self.lies_within(outer)) {
            let is_written = self.is_written_within(outer);
            for total in &outer.cells {
                let is_there = |cell: &Group| {
                    if is_written {
                        self.outer_labels(cell, outer).as_ref() == Some(&total.labels)
                    } else {
                        cell.rows.is_subset(&total.rows)
                    }
                };
                let shown = self
                    .cells
                    .iter()
                    .enumerate()
                    .filter(|(_, cell)| !is_small(cell) && is_there(cell));
                // An outer row that is paired with a concatenation may be in any of its parts.
                let place =
                    |row: &Row| if outer.has_parts { *row } else { Row { part: 0, ..*row } };
                let inner: BTreeSet<Row> =
                    shown.clone().flat_map(|(_, cell)| &cell.rows).map(place).collect();
                let is_left = |row: &&Row| !inner.contains(row);
                let rest = key_count(total.rows.iter().filter(is_left));
                let smallest = shown.min_by_key(|(_, cell)| key_count(&cell.rows));
                match smallest.filter(|_| (1..min_count).contains(&rest)) {
                    Some((index, _)) if is_written => {
                        verdicts[index] = Verdict::Subtracted;
                    }
                    Some((index, _)) if verdicts[index] == Verdict::Shown => {
                        verdicts[index] = Verdict::Undecided;
                    }
                    _ => {}
                }
            }
        }
        let has_total = |other: &Selection| other.repeats_keys && other.by.is_empty();
        let is_alike = |other: &&Selection| other.argument == self.argument;
        let may_subtract = self.is_by_key && all.clone().any(has_total)
            || self.filters_by_key && all.clone().filter(is_alike).count() > 1;
        for (verdict, cell) in verdicts.iter_mut().zip(&self.cells).filter(|_| is_covered) {
            let is_decided = match verdict {
                Verdict::Small => self.is_surely_covered(),
                _ => !may_subtract && self.size(&cell.passing) >= min_count,
            };
            *verdict = if is_decided { *verdict } else { Verdict::Undecided };
        }
        verdicts
    }

    /// What rule 1 counts.
    fn size(&self, rows: &BTreeSet<Row>) -> usize {
        let place = |row: &Row| if self.shares_keys { Row { part: 0, ..*row } } else { *row };
        key_count(&rows.iter().map(place).collect::<Vec<_>>())
    }

    /// Whether both add up the same values, and each of its cells is a part of an outer one.
    fn lies_within(&self, outer: &Selection) -> bool {
        let adds_up =
            |function| ["count", "sum", "mean", "var", "stddev", "ttest"].contains(&function);
        let has_place =
            |cell: &Group| outer.cells.iter().any(|total| cell.rows.is_subset(&total.rows));
        // In a join, a `where` or a `by` that names another party brings its keys along.
        let agrees = outer.values.iter().all(|(row, value)| self.values.get(row) == Some(value));
        adds_up(self.function)
            && adds_up(outer.function)
            && (self.is_written_within(outer) || agrees && self.cells.iter().all(has_place))
    }

    fn is_written_within(&self, outer: &Selection) -> bool {
        self.argument == outer.argument
            && self.conditions.is_superset(&outer.conditions)
            && self.outer_labels(&self.cells[0], outer).is_some()
    }

    /// The labels of the outer cell that has `cell`, if each outer column is subdivided here.
    fn outer_labels(&self, cell: &Group, outer: &Selection) -> Option<Vec<String>> {
        let label = |column| {
            self.by.iter().zip(&cell.labels).find_map(|(own, label)| own.widened(label, column))
        };
        outer.by.iter().map(label).collect()
    }
}

/// The operands of `and` in a condition, as text.
pub(crate) fn conjuncts(condition: &Expression) -> BTreeSet<String> {
    match condition {
        Expression::Let(_, inner) => conjuncts(inner),
        Expression::Infix(left, "and", right) => &conjuncts(left) | &conjuncts(right),
        _ => [condition.to_string()].into(),
    }
}
