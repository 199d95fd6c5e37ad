//! Carries `min_count` through `by = key`, so that gathering a party's rows by key hides from it
//! neither a `where` on those rows nor their total.
//!
//! The *support* of a value by key is the keys that have a row which passes its `where`.

use std::sync::Arc;

use super::Compiler;
use super::aggregate::{Aggregate, Sample, Segment};
use super::presence::Presence;
use super::subdivide::{Argument, SelectedRows, Selection};
use super::withhold::CoveredCell;
use crate::error::Span;
use crate::graph::{NodeId, Op};
use crate::shape::Axis;

impl Compiler<'_> {
    /// The support of a node, if it is a value by key that has a `where`.
    fn support(&mut self, id: NodeId) -> Option<NodeId> {
        let node = self.graph.node(id);
        let Op::PerKey(_, _, Some(filter)) = node.op else { return None };
        Some(self.graph.has_row_by_key(filter, self.pairing.party_of(node.rows?)))
    }

    /// The one column that a rounded formula is a function of, as `x` is for `log(x + 1)`.
    fn sole_operand(&self, id: NodeId) -> Option<NodeId> {
        let Op::Local(function, operands) = &self.graph.node(id).op else { return None };
        let values = function.values().into_iter().map(|(index, _)| operands[index]);
        let mut columns: Vec<NodeId> =
            values.filter(|&id| self.graph.node(id).rows.is_some()).collect();
        columns.dedup();
        let (&[column], false) = (&columns[..], function.is_condition()) else { return None };
        self.sole_term(column)
    }

    /// The one node that `id` is made of, apart from constants and from flags that it is multiplied by.
    fn sole_term(&self, mut id: NodeId) -> Option<NodeId> {
        loop {
            let op = &self.graph.node(id).op;
            let mut parts = op.operands();
            match op {
                Op::Linear(..) => {}
                Op::Product(_) => parts.retain(|&part| !self.graph.bounds(part).within(0, 1)),
                _ => return Some(id),
            }
            [id] = parts.try_into().ok()?;
        }
    }

    /// Sets the support of each segment. Returns whether the arguments, or the rows that are
    /// `counted`, have a value by key with a `where` as a factor.
    pub(super) fn note_support(
        &mut self,
        aggregate: Aggregate,
        sample: &mut Sample,
        counted: &[Presence],
    ) -> bool {
        let mut is_filtered = false;
        for (segment, counted) in sample.segments.iter_mut().zip(counted) {
            let mut supports = Vec::new();
            let mut roots = [aggregate.factors(&segment.values), vec![counted.exact]].concat();
            roots.reverse();
            while let Some(root) = roots.pop() {
                let factors = self.factors(root);
                roots.extend(factors.iter().flat_map(|&id| self.graph.formula_factors(id)));
                roots.extend(factors.iter().filter_map(|&id| self.sole_operand(id)));
                supports.extend(factors.into_iter().filter_map(|id| self.support(id)));
            }
            is_filtered |= !supports.is_empty();
            segment.support = self.graph.multiply_all(supports);
        }
        is_filtered
    }

    /// Records an aggregate for the rule against subtracting. If it has `supports`, one for each
    /// segment, a rest must be small neither in all its keys nor in those of the support.
    pub(super) fn select(
        &mut self,
        segments: Vec<SelectedRows>,
        supports: &[NodeId],
        (axes, cells): (Arc<[Axis]>, Vec<[CoveredCell; 2]>),
        span: Span,
    ) {
        let (whole, supported) = cells.into_iter().map(<(_, _)>::from).unzip();
        if supports.iter().any(|&support| support != NodeId::ONE) {
            let mut segments = segments.clone();
            for (rows, &support) in segments.iter_mut().zip(supports) {
                rows.counted = rows.counted.map(|id| self.within_range(id, support));
            }
            let selection = Selection {
                segments,
                axes: Arc::clone(&axes),
                cells: supported,
                span,
                within_support: true,
            };
            self.withholding.selections.push(selection);
        }
        let selection = Selection { segments, axes, cells: whole, span, within_support: false };
        self.withholding.selections.push(selection);
    }

    /// A sum or count over a party's rows is also the total of those by key. This records it as
    /// such, for aggregates over them to subdivide.
    pub(super) fn select_by_key(
        &mut self,
        aggregate: Aggregate,
        sample: &Sample,
        counted: &[Presence],
        has_filter: bool,
        span: Span,
    ) {
        let revealed: &[Aggregate] = match aggregate {
            Aggregate::Sum => &[Aggregate::Sum],
            Aggregate::Count => &[Aggregate::Count],
            _ if aggregate.can_be_subtracted() => &[Aggregate::Sum, Aggregate::Count],
            _ => &[],
        };
        for &total in revealed {
            let scale = if total == Aggregate::Count { 0 } else { sample.scales[0] };
            let segments = sample.segments.iter().zip(counted);
            let segments = segments.map(|(segment, &counted)| {
                self.rows_by_key(total, segment, (counted, has_filter), scale)
            });
            if let Some((segments, supports)) = segments.collect::<Option<(_, Vec<_>)>>() {
                self.select(segments, &supports, Default::default(), span);
            }
        }
    }

    /// The rows that `sum(total(x, by = key))` runs over and their support, if the party can
    /// compute that.
    fn rows_by_key(
        &mut self,
        total: Aggregate,
        segment: &Segment,
        (counted, has_filter): (Presence, bool),
        scale: u32,
    ) -> Option<(SelectedRows, NodeId)> {
        let party = segment.rows.filter(|&space| self.pairing.repeats_keys(space))?;
        let segment = Segment { weight: self.choose_presence(counted, &[]), ..segment.clone() };
        let (value, present) = self.fold(total, &segment, has_filter, party).ok()?;
        let support = self.support(value).unwrap_or(NodeId::ONE);
        let space = self.pairing.key_space(party);
        let rows = SelectedRows {
            space: Some(space),
            argument: Argument::Number { value, scale, present },
            counted: Presence::of(present),
            range: NodeId::ONE,
            by: Vec::new(),
            spaces: [space].into(),
        };
        Some((rows, support))
    }
}
