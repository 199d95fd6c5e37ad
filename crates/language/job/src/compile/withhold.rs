//! Withholds the cells of aggregates that cover fewer than `min_count` rows.
//!
//! Whether a cell is shown can depend on any other aggregate of the job. So aggregates and what is
//! revealed of them are only recorded at first. Once every output is compiled, each cell gets a flag
//! that is 1 if it is shown. The receiver is then given each value times the flags of its
//! [`Lineage`], and the product of those flags, and so learns only zeros of a withheld value.

use std::collections::HashMap;

use super::Compiler;
use super::aggregate::{Sample, Segment};
use super::held::Read;
use super::lineage::Lineage;
use super::subdivide::Selection;
use crate::error::{Checked, Span};
use crate::finish::{Shown, StepId};
use crate::graph::{NodeId, Owner};
use crate::shape::Part;

/// What the compiler has recorded for [`Compiler::withhold`].
#[derive(Default)]
pub(super) struct Withholding {
    /// Each cell, and the node that is 1 if it has enough rows.
    cells: Vec<(Lineage, NodeId)>,
    /// The aggregates that could be subtracted from one another.
    pub selections: Vec<Selection>,
    pending: Vec<PendingOpening>,
    /// The first aggregate in the file that is covered and does not lie within one party.
    pub joint: Option<Span>,
}

/// One value of an aggregate that `min_count` covers.
#[derive(Clone)]
pub(super) struct CoveredCell {
    /// The set that holds just this cell.
    pub id: Lineage,
    /// How many rows it covers. Where a key has several rows it counts keys, in units.
    pub count: NodeId,
    /// The index of each segment in which it has rows, and the node that is 1 in those.
    pub weights: Vec<(usize, NodeId)>,
    /// This is 1 if those are at least `min_count`.
    pub is_large: NodeId,
}

/// The cells of one aggregate, as [`Compiler::cover`] adds them.
pub(super) struct Cover {
    /// Whether `min_count` covers the aggregate. If not, it gets no cells.
    is_covered: bool,
    /// What a key counts for.
    unit: u64,
    /// Whether it is over a concatenation that is paired with another party, whose one row for a
    /// key then stands in each member's segment.
    shares_keys: bool,
    /// Each cell with all its rows, and with those in its support.
    pub cells: Vec<[CoveredCell; 2]>,
}

/// A secret that the receiver is given unless it is withheld.
struct PendingOpening {
    step: StepId,
    read: Read,
    origin: Span,
}

impl Compiler<'_> {
    pub(super) fn new_cover<C>(&self, rows: &[Part<C>], is_covered: bool) -> Cover {
        let shares_keys = rows.iter().all(|row| self.is_joined(row))
            && rows.iter().any(|row| row.range != row.spaces);
        Cover {
            is_covered,
            unit: self.unit(rows.iter().map(Part::rows)),
            shares_keys,
            cells: Vec::new(),
        }
    }

    /// Makes the rows of `sample` a cell that can be withheld, and adds it to the sample's lineage.
    pub(super) fn cover(&mut self, sample: &mut Sample, cover: &mut Cover) -> Checked<()> {
        let Cover { is_covered: true, unit, shares_keys, .. } = *cover else { return Ok(()) };
        self.spend(sample.segments.len() as u64)?;
        let mut rows = |within_support| {
            let (mut weights, mut counts) = (Vec::new(), Vec::new());
            for &Segment { index, rows, mut weight, support, .. } in &sample.segments {
                if within_support {
                    weight = self.within_range(weight, support);
                }
                weights.push((index, weight));
                counts.push(self.keys_in(rows, weight, unit));
            }
            (self.graph.add_all(counts), weights)
        };
        let whole = rows(false);
        let has_support = sample.segments.iter().any(|segment| segment.support != NodeId::ONE);
        let supported = if has_support { rows(true) } else { whole.clone() };
        let size = match &sample.segments[..] {
            [first, _, ..] if shares_keys => {
                let has_row = self.graph.any(supported.1.iter().map(|&(_, weight)| weight));
                self.sum_over(first.rows, has_row)
            }
            _ => supported.0,
        };
        let is_small = self.is_few(size, unit);
        let (id, is_large) = (self.lineages.new_cell(), self.graph.not(is_small));
        self.withholding.cells.push((id, is_large));
        sample.lineage = self.lineages.union([sample.lineage, id]);
        let cell = |(count, weights)| CoveredCell { id, count, weights, is_large };
        cover.cells.push([whole, supported].map(cell));
        Ok(())
    }

    /// Notes the covered aggregate at `span` unless one party can compute all of `nodes` alone.
    pub(super) fn note_if_joint(&mut self, nodes: Vec<NodeId>, span: Span) {
        let is_first = self.withholding.joint.is_none_or(|first| span.start < first.start);
        if is_first && self.graph.owner_of(nodes.into_iter()) == Owner::Joint {
            self.withholding.joint = Some(span);
        }
    }

    /// The step that will read a secret, unless a cell of its lineage is withheld.
    pub(super) fn reveal_if_shown(&mut self, read: Read) -> Checked<StepId> {
        let step = self.finish.reserve(self.graph.node(read.node), read.scale);
        self.holding.note_opened(step, read);
        self.open_if_shown(step, read);
        self.spend(4)?;
        Ok(step)
    }

    /// The same, for a step that is reserved already.
    pub(super) fn open_if_shown(&mut self, step: StepId, read: Read) {
        self.opening.nodes.push(read.node);
        self.withholding.pending.push(PendingOpening { step, read, origin: self.graph.origin });
    }

    /// Decides which cells are shown, and opens what [`Self::reveal_if_shown`] has recorded.
    pub(super) fn withhold(&mut self) -> Checked<()> {
        let mut flags: HashMap<Lineage, NodeId> = self.withholding.cells.iter().copied().collect();
        let mut guarded: HashMap<Lineage, NodeId> = HashMap::new();
        for (cell, shown) in self.guard_against_subtraction()? {
            let both = guarded.get(&cell).map(|&earlier| self.graph.multiply(earlier, shown));
            guarded.insert(cell, both.unwrap_or(shown));
        }
        flags.extend(guarded);

        for pending in std::mem::take(&mut self.withholding.pending) {
            let PendingOpening { step, read: Read { node, scale, lineage }, origin } = pending;
            self.graph.origin = origin;
            if !flags.contains_key(&lineage) {
                let cells = self.cells_of(lineage)?;
                let all = self.graph.multiply_all(cells.iter().map(|cell| flags[cell]));
                flags.insert(lineage, all);
            }
            let flag = flags[&lineage];
            let masked = self.graph.multiply(node, flag);
            self.within_limits()?;
            let value = self.read(masked, scale);
            let shown = match flag {
                NodeId::ONE => Shown::Always,
                NodeId::ZERO => Shown::Never,
                _ => Shown::If(self.finish.open(flag, self.graph.node(flag), origin)),
            };
            self.finish.settle(step, value, shown);
        }
        Ok(())
    }
}
