//! Nodes that only a party can compute. They enter the joint step as that party's inputs.

use std::sync::Arc;

use num_bigint::BigInt;

use super::{Bounds, Graph, NodeId, Op, Owner};
use crate::formula::LocalFunction;

impl Graph {
    /// How many of the ascending `breaks` are at most `id`. A party finds that by a binary search,
    /// while the joint step would need a test for each break.
    pub(crate) fn bucket(&mut self, id: NodeId, breaks: &[BigInt]) -> NodeId {
        if self.node(id).owner == Owner::Joint {
            let reached = |next: &BigInt| {
                let next = self.constant(next.clone());
                let is_below = self.less(id, next);
                self.not(is_below)
            };
            let reached: Vec<NodeId> = breaks.iter().map(reached).collect();
            return self.add_all(reached);
        }
        self.spend(breaks.len() as u64);
        let function = LocalFunction::bucket(breaks);
        let Bounds { least, most } = self.bounds(id).clone();
        let bounds = Bounds::new(function.apply(&[least]), function.apply(&[most]));
        self.local(Arc::new(function), vec![id], bounds)
    }

    /// The `function` of some `operands`, all of which one party must be able to compute.
    pub(crate) fn local(
        &mut self,
        function: Arc<LocalFunction>,
        operands: Vec<NodeId>,
        bounds: Bounds,
    ) -> NodeId {
        let constants = operands.iter().map(|&id| self.as_constant(id).cloned());
        match constants.collect::<Option<Vec<_>>>() {
            Some(constants) => self.constant(function.apply(&constants)),
            None => self.intern(Op::Local(function, operands), bounds),
        }
    }
}
