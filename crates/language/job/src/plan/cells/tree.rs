//! Sorts the rows of a block by their codes, and visits only the cells that have any.

use std::collections::BTreeMap;

use crate::Integers;

/// Entries, each of which is for the rows in which some columns have given values.
pub(super) struct Tree<T>(Vec<Branch<T>>);

struct Branch<T> {
    entries: Vec<T>,
    /// For each column that is looked at next, the branch of each of its values.
    next: BTreeMap<usize, BTreeMap<i128, usize>>,
}

impl<T> Default for Tree<T> {
    fn default() -> Self {
        Tree(vec![Branch::new()])
    }
}

impl<T> Branch<T> {
    fn new() -> Self {
        Branch { entries: Vec::new(), next: BTreeMap::new() }
    }
}

impl<T> Tree<T> {
    /// Adds an entry for the rows in which each column of `path` has its value.
    pub(super) fn insert(&mut self, path: impl Iterator<Item = (usize, i128)>, entry: T) {
        let mut branch = 0;
        for (column, value) in path {
            let new = self.0.len();
            branch = *self.0[branch].next.entry(column).or_default().entry(value).or_insert(new);
            if branch == new {
                self.0.push(Branch::new());
            }
        }
        self.0[branch].entries.push(entry);
    }

    /// The most entries and columns that one row can meet.
    pub(super) fn most_steps(&self) -> usize {
        // A branch comes after the one that leads to it.
        let mut steps = vec![0; self.0.len()];
        for (index, Branch { entries, next }) in self.0.iter().enumerate().rev() {
            let further = next.values().filter_map(|by| by.values().map(|&to| 1 + steps[to]).max());
            steps[index] = entries.len() + further.sum::<usize>();
        }
        steps[0]
    }

    /// Gives `visit` each entry that has rows in `block`, and those rows in ascending order.
    pub(super) fn visit(&self, block: &[Integers], mut visit: impl FnMut(&T, &[usize])) {
        let all = Vec::from_iter(0..block[0].len());
        let mut stack = Vec::from_iter((!all.is_empty()).then_some((0, all)));
        while let Some((branch, rows)) = stack.pop() {
            let Branch { entries, next } = &self.0[branch];
            entries.iter().for_each(|entry| visit(entry, &rows));
            for (&column, branches) in next {
                let codes = block[column].at(&rows);
                let branch_of = |index| branches.get(&codes.small(index)?).copied();
                let placed = rows.iter().enumerate();
                let mut placed: Vec<(usize, usize)> =
                    placed.filter_map(|(index, &row)| Some((branch_of(index)?, row))).collect();
                placed.sort_unstable();
                for same in placed.chunk_by(|a, b| a.0 == b.0) {
                    stack.push((same[0].0, same.iter().map(|&(_, row)| row).collect()));
                }
            }
        }
    }
}
