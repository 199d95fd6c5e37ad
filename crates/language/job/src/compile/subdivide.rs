//! Withholds a further cell where subtracting the shown ones from a total would leave a small group.
//!
//! An *inner* aggregate subdivides an *outer* one over the same argument if it adds `by` columns,
//! finer intervals to one, or conditions to its `where`. In a join, a party's column brings the condition that the
//! party has the key. If the rows of an outer cell that lie in no shown inner cell
//! number from 1 to `min_count` - 1, the smallest shown inner cell there is withheld too. "Shown"
//! means here that a cell has enough rows, so the order of the aggregates has no effect.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use super::Compiler;
use super::category::Labels;
use super::cell::{Category, Cell, Secret};
use super::lineage::Lineage;
use super::presence::Presence;
use super::withhold::CoveredCell;
use crate::error::{Checked, Span};
use crate::graph::{NodeId, Op};
use crate::shape::{Axis, Part};

/// The rows that a `count`, `sum`, `mean`, `var`, `stddev` or `ttest` runs over.
pub(super) struct Selection {
    pub segments: Vec<SelectedRows>,
    pub axes: Arc<[Axis]>,
    /// Its cells, in the order of those axes. An aggregate over whole tables has none.
    pub cells: Vec<CoveredCell>,
    pub span: Span,
    /// Whether its rows are only those in the support of its argument.
    pub within_support: bool,
}

/// The part of a [`Selection`] that lies in one party's rows, or in a single row.
#[derive(Clone)]
pub(super) struct SelectedRows {
    pub space: Option<usize>,
    pub argument: Argument,
    /// The rows in which the argument is present and the `where` is true.
    pub counted: Presence,
    /// The factor that keeps those to the keys that it ranges over, in a join.
    pub range: NodeId,
    pub by: Vec<Category>,
    /// The spaces that it is computed from.
    pub spaces: Arc<[usize]>,
}

impl SelectedRows {
    /// Takes the cells of an aggregate's operands, of which the first is its argument.
    pub(super) fn of(
        row: &Part<Vec<Cell>>,
        by: Vec<Category>,
        counted: Presence,
        range: NodeId,
    ) -> Option<Self> {
        Some(SelectedRows {
            space: row.rows(),
            argument: Argument::of(&row.cell[0])?,
            counted,
            range,
            by,
            spaces: Arc::clone(&row.spaces),
        })
    }
}

/// What tells one argument from another, however each is written.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Argument {
    Number { value: NodeId, scale: u32, present: NodeId },
    Category(Labels),
}

impl Argument {
    fn of(cell: &Cell) -> Option<Argument> {
        match cell {
            Cell::Category(category) => Some(Argument::Category(category.labels)),
            _ => cell.number().map(Argument::from),
        }
    }
}

impl From<Secret> for Argument {
    fn from(Secret { value, scale, present }: Secret) -> Self {
        Argument::Number { value, scale, present: present.exact }
    }
}

/// How a [`Selection`] divides the rows of its argument, segment by segment.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Division {
    /// A row counts if none of these nodes is zero.
    conditions: Vec<BTreeSet<NodeId>>,
    /// The spaces of a join whose parties all have the key of each row that counts.
    keyed: Vec<Vec<usize>>,
    ranges: Vec<NodeId>,
    /// The category of each `by` column in each segment.
    by: Vec<Vec<Labels>>,
}

/// The aggregates over one argument that divide its rows alike, and so have the same cells.
struct Class<'a> {
    division: Division,
    selections: Vec<&'a Selection>,
}

impl Compiler<'_> {
    /// The flags of the cells that subdivide others, each of which is 1 if its cell is shown.
    pub(super) fn guard_against_subtraction(&mut self) -> Checked<Vec<(Lineage, NodeId)>> {
        let selections = std::mem::take(&mut self.withholding.selections);
        let families = grouped(&selections, |selection| {
            let argument = |rows: &SelectedRows| {
                (rows.space.map(|space| self.pairing.representative(space)), rows.argument)
            };
            let mut arguments: Vec<_> = selection.segments.iter().map(argument).collect();
            // In a join, one party's column can be paired with each member of a concatenation.
            if let [(Some(space), _), ..] = arguments[..]
                && self.pairing.is_joined(space)
                && arguments.iter().all(|argument| *argument == arguments[0])
            {
                arguments.truncate(1);
            }
            (arguments, selection.within_support)
        });
        let mut flags = Vec::new();
        for (_, family) in families.into_iter().filter(|(_, family)| family.len() > 1) {
            let classes = grouped(family, |selection| self.division(selection));
            let classes: Vec<Class> = classes
                .into_iter()
                .map(|(division, selections)| Class { division, selections })
                .collect();
            for inner in &classes {
                let covered = inner.selections.iter().filter(|inner| !inner.cells.is_empty());
                let Some(first) = covered.clone().next() else { continue };
                self.graph.origin = first.span;
                let mut outers = Vec::new();
                for outer in classes.iter().filter(|&outer| !std::ptr::eq(outer, inner)) {
                    if self.has_fewer_rows(&inner.division, &outer.division)? {
                        let cells = self.inner_cells(inner, outer)?;
                        outers.extend(cells.map(|cells| (outer.selections[0], cells)));
                    }
                }
                let shown = self.shown_within(first, outers)?;
                for selection in covered {
                    let cells = selection.cells.iter().map(|cell| cell.id);
                    flags.extend(cells.zip(shown.iter().copied()));
                }
            }
        }
        Ok(flags)
    }

    fn division(&mut self, selection: &Selection) -> Division {
        let segments = selection.segments.iter();
        Division {
            conditions: segments.clone().map(|rows| self.conditions(rows)).collect(),
            keyed: segments.clone().map(|rows| self.keyed(rows)).collect(),
            ranges: segments.clone().map(|rows| rows.range).collect(),
            by: (0..selection.axes.len())
                .map(|column| segments.clone().map(|rows| rows.by[column].labels).collect())
                .collect(),
        }
    }

    fn conditions(&mut self, rows: &SelectedRows) -> BTreeSet<NodeId> {
        let roots = rows.by.iter().map(|by| by.present).chain([rows.counted.exact]);
        roots.flat_map(|root| self.factors(root)).collect()
    }

    fn keyed(&mut self, rows: &SelectedRows) -> Vec<usize> {
        let labelled = rows.by.iter().map(|by| by.present);
        let conditions: Vec<_> =
            [rows.counted.exact].into_iter().chain(labelled).chain([rows.range]).collect();
        let is_needed = |&space: &usize| {
            self.pairing.is_joined(space)
                && conditions.iter().any(|&id| self.graph.is_zero_if(id, space, false))
        };
        rows.spaces.iter().copied().filter(is_needed).collect()
    }

    /// Whether `condition` holds wherever the party of one of these joined spaces has the key.
    fn follows_from_keys(&mut self, condition: NodeId, keyed: &[usize]) -> bool {
        keyed.iter().any(|&space| {
            let fails = self.graph.not(condition);
            self.graph.is_zero_if(fails, space, true)
        })
    }

    /// The nodes that `root` is a product of. Those of `p and q` are those of `p` and those of `q`.
    pub(super) fn factors(&mut self, root: NodeId) -> BTreeSet<NodeId> {
        let (mut factors, mut stack) = (BTreeSet::new(), vec![root]);
        while let Some(id) = stack.pop().filter(|_| self.graph.spend(1)) {
            match &self.graph.node(id).op {
                Op::Product(parts) => stack.extend(parts.iter().map(|&(part, _)| part)),
                Op::Linear(constant, terms) if terms.len() == 1 && *constant == 0.into() => {
                    stack.push(terms[0].0);
                }
                _ => factors.extend((id != NodeId::ONE).then_some(id)),
            }
        }
        factors
    }

    /// Whether `outer` counts every row that `inner` does.
    fn has_fewer_rows(&mut self, inner: &Division, outer: &Division) -> Checked<bool> {
        // An outer aggregate with one segment holds all those of a concatenation that it pairs with.
        if ![1, inner.conditions.len()].contains(&outer.conditions.len()) {
            return Ok(false);
        }
        let mut work = 1;
        let segments = inner.conditions.iter().zip(&inner.keyed);
        let is_within =
            segments.zip(outer.conditions.iter().cycle()).all(|((inner, keyed), outer)| {
                work += outer.len() as u64;
                inner.contains(&NodeId::ZERO)
                    || outer.difference(inner).all(|&id| self.follows_from_keys(id, keyed))
            });
        self.spend(work)?;
        Ok(is_within)
    }

    /// The places of the inner cells that lie in each outer cell, if the labels of the inner cells
    /// decide that.
    fn inner_cells(&mut self, inner: &Class, outer: &Class) -> Checked<Option<Vec<Vec<usize>>>> {
        let (inner_axes, outer_axes) = (&inner.selections[0].axes, &outer.selections[0].axes);
        let mut columns = Vec::new();
        for theirs in &outer.division.by {
            let ours = inner.division.by.iter().zip(inner_axes.iter());
            self.spend(
                ours.clone().map(|(ours, axis)| (ours.len() + axis.labels.len()) as u64).sum(),
            )?;
            let found = ours.enumerate().find_map(|(column, (ours, axis))| {
                Some((column, self.outer_labels(ours, theirs, axis)?))
            });
            let Some(found) = found else { return Ok(None) };
            columns.push(found);
        }
        let count = |axes: &[Axis]| axes.iter().map(|axis| axis.labels.len()).product::<usize>();
        self.spend((count(inner_axes) + count(outer_axes)) as u64)?;
        let mut cells = vec![Vec::new(); count(outer_axes)];
        for place in 0..count(inner_axes) {
            let labels = Axis::labels_at(inner_axes, place);
            let labels = columns.iter().map(|(column, outer)| outer[labels[*column]]);
            cells[Axis::place_of(outer_axes, labels)].push(place);
        }
        Ok(Some(cells))
    }

    /// For each label of the `by` column `inner`, the label that its rows have in `outer`. That
    /// follows if they are the same category, or if `inner` cuts the same values more finely.
    fn outer_labels(&self, inner: &[Labels], outer: &[Labels], axis: &Axis) -> Option<Vec<usize>> {
        let mut pairs = inner.iter().zip(outer.iter().cycle());
        if pairs.clone().all(|(inner, outer)| inner == outer) {
            return Some((0..axis.labels.len()).collect());
        }
        let intervals = |labels: &Labels| self.derived.get(*labels)?.intervals.as_ref();
        let (fine, coarse) = (intervals(inner.first()?)?, intervals(outer.first()?)?);
        let is_alike = pairs.all(|(inner, outer)| {
            intervals(inner).zip(intervals(outer)).is_some_and(|(inner, outer)| {
                inner.of == outer.of && inner.breaks == fine.breaks && outer.breaks == coarse.breaks
            })
        });
        fine.within(coarse).filter(|labels| is_alike && labels.len() == axis.labels.len())
    }

    /// For each of an aggregate's cells, a node that is 1 if it is shown beside some outer
    /// aggregates. Each comes with the places of the inner cells that lie in each of its own.
    fn shown_within(
        &mut self,
        inner: &Selection,
        outers: Vec<(&Selection, Vec<Vec<usize>>)>,
    ) -> Checked<Vec<NodeId>> {
        let cells = &inner.cells[..];
        let mut factors: Vec<Vec<NodeId>> = cells.iter().map(|cell| vec![cell.is_large]).collect();
        let shown_rows = |cell: &CoveredCell| self.graph.multiply(cell.count, cell.is_large);
        let shown_rows: Vec<NodeId> =
            cells.iter().filter(|_| !outers.is_empty()).map(shown_rows).collect();
        // Sets of inner cells, each with a node that is 1 if they leave no small rest of an outer cell.
        let mut safe_sets = Vec::new();
        for (outer, sets) in outers {
            let counts =
                self.rows_subtract(outer, inner).then(|| self.counts(outer)).transpose()?;
            for (cell, places) in sets.into_iter().enumerate() {
                let alone = places.first().filter(|_| places.len() == 1 && !outer.axes.is_empty());
                let safe = match (&counts, alone) {
                    (None, _) => self.safe_by_keys(outer, cell, inner, &places)?,
                    (Some(counts), Some(&place)) => {
                        self.leaves_no_small_rest(counts[cell], shown_rows[place])
                    }
                    (Some(counts), None) => {
                        let shown =
                            self.graph.add_all(places.iter().map(|&place| shown_rows[place]));
                        self.leaves_no_small_rest(counts[cell], shown)
                    }
                };
                match alone {
                    Some(&place) => factors[place].push(safe),
                    None => safe_sets.push((places, safe)),
                }
            }
        }
        for (places, safe) in grouped(safe_sets, |(places, _)| places.clone()) {
            let is_safe = self.graph.multiply_all(safe.into_iter().map(|(_, safe)| safe));
            let set: Vec<_> =
                places.iter().map(|&place| (&cells[place], shown_rows[place])).collect();
            let spared = self.spare_all_but_smallest(&set, is_safe);
            places.into_iter().zip(spared).for_each(|(place, spared)| factors[place].push(spared));
        }
        let shown = factors.into_iter().map(|factors| self.graph.multiply_all(factors)).collect();
        self.within_limits()?;
        Ok(shown)
    }

    /// Whether the rest of an outer cell is its count less those of the shown inner cells.
    fn rows_subtract(&self, outer: &Selection, inner: &Selection) -> bool {
        let mut segments = outer.segments.iter().zip(&inner.segments);
        outer.segments.len() == inner.segments.len()
            && self.unit(outer.segments.iter().map(|rows| rows.space)) == 1
            && segments.all(|(outer, inner)| [NodeId::ONE, inner.range].contains(&outer.range))
    }

    /// A node that is 1 if the inner cells at `places` leave no small rest of one cell of `outer`.
    fn safe_by_keys(
        &mut self,
        outer: &Selection,
        cell: usize,
        inner: &Selection,
        places: &[usize],
    ) -> Checked<NodeId> {
        self.spend((outer.segments.len() * places.len().max(1)) as u64)?;
        let mut weights = vec![NodeId::ZERO; outer.segments.len()];
        if outer.axes.is_empty() {
            weights = outer.segments.iter().map(|rows| self.weight_of(rows)).collect();
        } else {
            outer.cells[cell]
                .weights
                .iter()
                .for_each(|&(segment, weight)| weights[segment] = weight);
        }
        Ok(self.leaves_no_few_keys(outer, &weights, inner, places))
    }

    /// The node that is 1 in the rows that an aggregate with no `by` counts.
    fn weight_of(&mut self, rows: &SelectedRows) -> NodeId {
        let counted = self.choose_presence(rows.counted, &[]);
        self.within_range(counted, rows.range)
    }

    /// How many rows each cell of an aggregate covers.
    fn counts(&mut self, selection: &Selection) -> Checked<Vec<NodeId>> {
        self.spend(selection.segments.len() as u64)?;
        if !selection.cells.is_empty() {
            return Ok(selection.cells.iter().map(|cell| cell.count).collect());
        }
        let mut sums = Vec::new();
        for rows in &selection.segments {
            let counted = self.weight_of(rows);
            sums.push(self.sum_over(rows.space, counted));
        }
        Ok(vec![self.graph.add_all(sums)])
    }

    /// A node that is 1 if `total` exceeds `shown` by nothing, or by `min_count` or more.
    fn leaves_no_small_rest(&mut self, total: NodeId, shown: NodeId) -> NodeId {
        let rest = self.graph.subtract(total, shown);
        let least = self.graph.constant(self.job.min_count());
        let (is_few, is_none) = (self.graph.less(rest, least), self.graph.less(rest, NodeId::ONE));
        let is_small = self.graph.but_not(is_few, is_none);
        self.graph.not(is_small)
    }

    /// For each cell, a node that is 0 if it is the first of the smallest shown cells and `is_safe`
    /// is 0. Each comes with its count if it is shown, and else with zero.
    fn spare_all_but_smallest(
        &mut self,
        cells: &[(&CoveredCell, NodeId)],
        is_safe: NodeId,
    ) -> Vec<NodeId> {
        if cells.len() <= 1 || is_safe == NodeId::ONE {
            return vec![is_safe; cells.len()];
        }
        // Cells rank by their counts and then by their places, and those that are not shown rank
        // last. So no two ranks are equal.
        let most = cells.iter().map(|&(_, rows)| &self.graph.bounds(rows).most).max();
        let last = most.cloned().unwrap_or_default() + 1u8;
        let mut ranks = Vec::new();
        for (place, &(cell, rows)) in cells.iter().enumerate() {
            let is_small = self.graph.not(cell.is_large);
            let penalty = self.graph.scale(is_small, last.clone());
            let size = self.graph.add(rows, penalty);
            let spread = self.graph.scale(size, cells.len());
            ranks.push(self.graph.shift(spread, place));
        }
        let (lowest, nobody) = (self.least_of(&ranks), self.graph.constant(-1));
        let chosen = self.graph.select(is_safe, nobody, lowest);
        let spare = |rank| {
            let is_chosen = self.graph.equal(rank, chosen);
            self.graph.not(is_chosen)
        };
        ranks.into_iter().map(spare).collect()
    }

    /// The least of some nodes, by a balanced tree of comparisons.
    fn least_of(&mut self, nodes: &[NodeId]) -> NodeId {
        if nodes.len() < 2 {
            return nodes.first().copied().unwrap_or(NodeId::ZERO);
        }
        let (early, late) = nodes.split_at(nodes.len() / 2);
        let (early, late) = (self.least_of(early), self.least_of(late));
        let is_less = self.graph.less(late, early);
        self.graph.select(is_less, late, early)
    }
}

/// Gathers the items that have the same key, in the order of first mention.
fn grouped<T, K: Clone + Eq + std::hash::Hash>(
    items: impl IntoIterator<Item = T>,
    mut key: impl FnMut(&T) -> K,
) -> Vec<(K, Vec<T>)> {
    let (mut places, mut groups) = (HashMap::new(), Vec::new());
    for item in items {
        let place = *places.entry(key(&item)).or_insert_with_key(|key: &K| {
            groups.push((key.clone(), Vec::new()));
            groups.len() - 1
        });
        groups[place].1.push(item);
    }
    groups
}
