//! Tracks the cells of covered aggregates that a value was computed from. The value is withheld if
//! any of them is.

use std::collections::{HashMap, HashSet};

use super::Compiler;
use crate::error::Checked;

/// A set of cells. A *cell* is here one value of an aggregate that `min_count` covers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Lineage(u32);

impl Lineage {
    /// The lineage of a value that is never withheld.
    pub(super) const NONE: Lineage = Lineage(0);
}

/// Every [`Lineage`] of a job.
pub(super) struct Lineages {
    /// The sets that each is the union of, in order. A single cell has none.
    parts: Vec<Vec<Lineage>>,
    unions: HashMap<Vec<Lineage>, Lineage>,
}

impl Default for Lineages {
    fn default() -> Self {
        Lineages { parts: vec![Vec::new()], unions: HashMap::new() }
    }
}

impl Lineages {
    /// The set that holds just one new cell.
    pub(super) fn new_cell(&mut self) -> Lineage {
        self.push(Vec::new())
    }

    pub(super) fn union(&mut self, sets: impl IntoIterator<Item = Lineage>) -> Lineage {
        let mut sets: Vec<Lineage> = sets.into_iter().filter(|&set| set != Lineage::NONE).collect();
        sets.sort_unstable();
        sets.dedup();
        let Some((&last, others)) = sets.split_last() else { return Lineage::NONE };
        let parts = &self.parts[last.0 as usize];
        if others.iter().all(|set| parts.binary_search(set).is_ok()) {
            return last;
        }
        if let Some(&known) = self.unions.get(&sets) {
            return known;
        }
        let union = self.push(sets.clone());
        self.unions.insert(sets, union);
        union
    }

    fn push(&mut self, parts: Vec<Lineage>) -> Lineage {
        self.parts.push(parts);
        Lineage(self.parts.len() as u32 - 1)
    }
}

impl Compiler<'_> {
    /// The single cells in a set that is not empty.
    pub(super) fn cells_of(&mut self, set: Lineage) -> Checked<Vec<Lineage>> {
        let (mut cells, mut seen, mut stack) = (Vec::new(), HashSet::new(), vec![set]);
        let mut work = 0;
        while let Some(set) = stack.pop() {
            let parts = &self.lineages.parts[set.0 as usize];
            cells.extend(parts.is_empty().then_some(set));
            stack.extend(parts.iter().filter(|&&part| seen.insert(part)));
            work += parts.len() as u64;
        }
        self.spend(work)?;
        Ok(cells)
    }
}
