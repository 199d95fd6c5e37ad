//! The rules of a join: which keys an aggregate ranges over, and what must not leave it.

use super::cell::Cell;
use super::{Compiler, Value};
use crate::error::Checked;
use crate::graph::NodeId;
use crate::shape::{Column, Part, Shaped};

impl Compiler<'_> {
    /// The factor that keeps a product of `factors` to the keys that `part` ranges over. It is 1 if
    /// the product is zero elsewhere anyway, as it is outside a join.
    pub(super) fn range_factor<C>(&mut self, part: &Part<C>, factors: &[NodeId]) -> NodeId {
        if !self.is_joined(part) {
            return NodeId::ONE;
        }
        let is_implied = match &*part.range {
            _ if part.range == part.spaces => self.graph.vanishes(factors.iter().copied()),
            &[member] => factors.iter().any(|&id| self.graph.is_zero_if(id, member, false)),
            _ => false,
        };
        if is_implied { NodeId::ONE } else { self.graph.any_has_key(&part.range) }
    }

    /// `id` times a factor such as [`Self::range_factor`]. One that is 1 adds nothing to the plan.
    pub(super) fn within_range(&mut self, id: NodeId, range: NodeId) -> NodeId {
        if range == NodeId::ONE { id } else { self.graph.multiply(id, range) }
    }

    /// Whether a column pairs the rows of several parties of a join.
    pub(super) fn crosses_join<C>(&self, column: &Column<C>) -> bool {
        self.job.aligns_by_join() && column.iter().any(|part| part.spaces.len() > 1)
    }

    pub(super) fn is_joined<C>(&self, part: &Part<C>) -> bool {
        part.rows().is_some_and(|space| self.pairing.is_joined(space))
    }

    /// Refuses what `shows` something of single rows, if those are the positions of a join.
    pub(super) fn keep_in_join(&self, rows: Option<usize>, shows: &str) -> Checked<()> {
        let Some(space) = rows.filter(|&space| self.pairing.is_joined(space)) else {
            return Ok(());
        };
        let name = self.job.parties[self.pairing.party_of(space)].name();
        Err(self.fault(
            format!(
                "only aggregates leave a join, since its rows would tell a party which of its keys matched, and this {shows} of `{name}`"
            ),
            "use an aggregate such as `sum`, `count` or `max`, and divide last",
        ))
    }

    /// Marks a concatenation if it is missing only where a member lacks the key. Asking whether it
    /// is missing is then asking for that.
    pub(super) fn note_asking_for_key(&mut self, value: &mut Value) {
        let Shaped::Column(column) = value else { return };
        let mut is_key = |part: &Part<Cell>| {
            let Some(present) = part.cell.presence() else { return false };
            self.is_joined(part) && present.exact == self.graph.any_has_key(&part.range)
        };
        if column.len() > 1 && column.iter().all(&mut is_key) {
            column.iter_mut().for_each(|part| part.asks_for_key = true);
        }
    }

    /// Refuses a concatenation that is paired with another party, if it was asked for its keys.
    pub(super) fn check_asking_for_key<C>(&self, column: &Column<C>) -> Checked<()> {
        if column.iter().any(|part| part.asks_for_key && part.range != part.spaces) {
            return Err(self.fault(
                "this asks whether a concatenation has a key, but paired with another party it ranges over its members' own keys, so it always has",
                "ask each member, as in `present(a.key) or present(b.key)`",
            ));
        }
        Ok(())
    }
}
