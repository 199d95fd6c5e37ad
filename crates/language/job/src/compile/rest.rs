//! Counts for `min_count` where rows cannot simply be counted: where a key has several rows, and
//! where a join lets the cells of an inner aggregate reach beyond those of the outer one.
//!
//! A party can count its keys in some rows only if it can tell those rows by itself. Otherwise the
//! count is a lower bound, so that more is withheld and never less.

use super::Compiler;
use super::subdivide::Selection;
use crate::graph::NodeId;

/// The rows of an outer cell that lie in no shown inner cell.
#[derive(Clone, Copy)]
struct Rest {
    rows: NodeId,
    /// Two lower bounds on their keys, in units.
    keys: [NodeId; 2],
}

/// A cell's rows in one segment, and the node that is 1 if the cell is large enough to be shown.
#[derive(Clone, Copy)]
struct InnerRows {
    weight: NodeId,
    is_large: NodeId,
}

impl Compiler<'_> {
    /// What one key counts for in these spaces. It is the most rows that a key can have, so that a
    /// single row can count for its share of a key.
    pub(super) fn unit(&self, spaces: impl IntoIterator<Item = Option<usize>>) -> u64 {
        spaces.into_iter().map(|space| self.rows_per_key(space)).max().unwrap_or(1)
    }

    /// The keys that have a row with a `weight` of 1, times `unit`.
    pub(super) fn keys_in(&mut self, rows: Option<usize>, weight: NodeId, unit: u64) -> NodeId {
        match self.can_count_keys(rows, [weight]) {
            Some(party) => {
                let has_row = self.graph.has_row_by_key(weight, party);
                let keys = self.graph.sum(has_row, self.pairing.key_space(party));
                self.graph.scale(keys, unit)
            }
            None => {
                let count = self.sum_over(rows, weight);
                self.graph.scale(count, unit / self.rows_per_key(rows))
            }
        }
    }

    /// A node that is 1 unless `size` stands for at least `min_count` keys.
    pub(super) fn is_few(&mut self, size: NodeId, unit: u64) -> NodeId {
        let least = self.graph.constant((self.job.min_count() - 1) * unit + 1);
        self.graph.less(size, least)
    }

    /// A node that is 1 if the outer rows with these `weights`, one for each segment, have no keys
    /// or at least `min_count` outside the shown ones of the inner cells at `places`.
    pub(super) fn leaves_no_few_keys(
        &mut self,
        outer: &Selection,
        weights: &[NodeId],
        inner: &Selection,
        places: &[usize],
    ) -> NodeId {
        let unit = self.unit(outer.segments.iter().map(|rows| rows.space));
        let mut by_segment: Vec<Vec<InnerRows>> = vec![Vec::new(); inner.segments.len()];
        for cell in places.iter().map(|&place| &inner.cells[place]) {
            // A lone cell matters only if it is shown.
            let is_large = if places.len() == 1 { NodeId::ONE } else { cell.is_large };
            for &(segment, weight) in &cell.weights {
                by_segment[segment].push(InnerRows { weight, is_large });
            }
        }
        let mut rests = Vec::new();
        if outer.segments.len() < inner.segments.len() {
            // Each member of a concatenation can cover a key, so their cells can overlap.
            let mut factors = vec![weights[0]];
            for cells in &by_segment {
                let shown = self.in_any(cells, true);
                factors.push(self.graph.not(shown));
            }
            let weight = self.graph.multiply_all(factors);
            rests.push(self.rest_of(outer.segments[0].space, weight, &[], unit));
        } else {
            for ((rows, &weight), mut cells) in outer.segments.iter().zip(weights).zip(by_segment) {
                for cell in &mut cells {
                    cell.weight = self.graph.multiply(cell.weight, rows.range);
                }
                rests.push(self.rest_of(rows.space, weight, &cells, unit));
            }
        }
        let rows = self.graph.add_all(rests.iter().map(|rest| rest.rows));
        let mut factors = vec![self.graph.less(NodeId::ZERO, rows)];
        for bound in 0..2 {
            let keys = self.graph.add_all(rests.iter().map(|rest| rest.keys[bound]));
            factors.push(self.is_few(keys, unit));
        }
        let is_small = self.graph.multiply_all(factors);
        self.graph.not(is_small)
    }

    /// The rest of one segment. The `cells` lie within the rows of `weight`, and do not overlap.
    fn rest_of(
        &mut self,
        space: Option<usize>,
        weight: NodeId,
        cells: &[InnerRows],
        unit: u64,
    ) -> Rest {
        let less_shown = |compiler: &mut Self, count: &dyn Fn(&mut Self, NodeId) -> NodeId| {
            let mut shown = Vec::new();
            for cell in cells {
                let count = count(compiler, cell.weight);
                shown.push(compiler.graph.multiply(count, cell.is_large));
            }
            let (total, shown) = (count(compiler, weight), compiler.graph.add_all(shown));
            compiler.graph.subtract(total, shown)
        };
        let rows = less_shown(self, &|compiler, weight| compiler.sum_over(space, weight));
        let weights = cells.iter().map(|cell| cell.weight).chain([weight]);
        let Some(party) = self.can_count_keys(space, weights) else {
            return Rest {
                rows,
                keys: [self.graph.scale(rows, unit / self.rows_per_key(space)); 2],
            };
        };
        // Unless the party knows which cells are shown, the rest has at least the keys with a row
        // in no cell at all, and at least those with no row in a shown cell.
        let knows_shown = self.is_local(party, cells.iter().map(|cell| cell.is_large));
        let inside = self.in_any(cells, knows_shown);
        let outside = self.graph.but_not(weight, inside);
        let outside = self.keys_in(space, outside, unit);
        let unshown = match knows_shown {
            true => outside,
            false => less_shown(self, &|compiler, weight| compiler.keys_in(space, weight, unit)),
        };
        Rest { rows, keys: [outside, unshown] }
    }

    /// A node that is 1 in the rows of some cells that do not overlap, or only of the shown ones.
    fn in_any(&mut self, cells: &[InnerRows], only_shown: bool) -> NodeId {
        let weight = |cell: &InnerRows| match only_shown {
            true => self.graph.multiply(cell.weight, cell.is_large),
            false => cell.weight,
        };
        let weights: Vec<NodeId> = cells.iter().map(weight).collect();
        self.graph.one_of(weights)
    }

    /// The party of a space that repeats keys, if it can compute all of `weights` by itself.
    fn can_count_keys(
        &self,
        space: Option<usize>,
        weights: impl IntoIterator<Item = NodeId>,
    ) -> Option<usize> {
        space.filter(|&space| self.pairing.repeats_keys(space) && self.is_local(space, weights))
    }

    fn rows_per_key(&self, space: Option<usize>) -> u64 {
        let party = space.filter(|&space| self.pairing.repeats_keys(space));
        party.map_or(1, |party| self.job.parties[party].schema.rows_per_key)
    }
}
