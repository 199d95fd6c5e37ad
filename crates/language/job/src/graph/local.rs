//! Nodes that only a party can compute. They enter the joint step as that party's inputs.

use std::cell::Cell;
use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use num_bigint::BigInt;
use num_traits::{One, Signed, Zero};

use super::{BUDGET, Bounds, Graph, NODE_COST, NodeId, Op};
use crate::formula::{LocalFunction, OperandRange};

impl Graph {
    /// How many of the ascending `breaks` are at most `id`, which one party must be able to compute.
    /// It finds that by a binary search, while the joint step would need a test for each break.
    pub(crate) fn bucket(&mut self, id: NodeId, breaks: &[BigInt]) -> NodeId {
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
            Some(constants) => {
                let value = self.apply(&function, &constants);
                self.constant(value.unwrap_or_default())
            }
            None => self.intern(Op::Local(function, operands), bounds),
        }
    }

    /// The `function` of some known `values`, unless that uses up the budget.
    pub(super) fn apply(&mut self, function: &LocalFunction, values: &[BigInt]) -> Option<BigInt> {
        let left = BUDGET.saturating_sub(self.spent);
        let allowance = Cell::new(left);
        let result = function.apply_within(values, &allowance);
        let work = if result.is_some() { left - allowance.get() } else { left };
        self.spend(work + function.terms() as u64);
        result
    }

    /// Records that `id` is within `bounds` where `present` is 1, and is zero elsewhere.
    pub(crate) fn note_zero_unless(&mut self, id: NodeId, present: NodeId, bounds: Bounds) {
        if present != NodeId::ONE {
            self.where_present.insert(id, (present, bounds));
        }
    }

    /// What `root` can be in the rows where `present` is 1. Its bounds say less, since they allow
    /// for the zeros that stand for missing cells.
    pub(crate) fn range_where(&mut self, root: NodeId, present: NodeId) -> OperandRange {
        let flags = self.flags_of(present);
        let mut found: HashMap<NodeId, (Bounds, BigInt)> = HashMap::new();
        for id in self.arithmetic_behind(root) {
            let (bounds, gap) = self.range_of(id, &flags, &found);
            // The bounds are empty only if no row has all the flags.
            let bounds = Some(bounds.intersection(self.bounds(id)))
                .filter(|bounds| bounds.least <= bounds.most)
                .unwrap_or_else(|| self.bounds(id).clone());
            let gap = gap.max(gap_of(&bounds));
            found.insert(id, (bounds, gap));
        }
        let (Bounds { least, most }, gap) = self.known_range(root, &found);
        OperandRange { least, most, gap }
    }

    /// `root`, and what it is added up and multiplied from, operands first.
    fn arithmetic_behind(&mut self, root: NodeId) -> BTreeSet<NodeId> {
        let (mut found, mut stack) = (BTreeSet::new(), vec![root]);
        while let Some(id) = stack.pop().filter(|_| self.spend(NODE_COST)) {
            let op = &self.node(id).op;
            if found.insert(id) && matches!(op, Op::Linear(..) | Op::Product(_)) {
                stack.extend(op.operands());
            }
        }
        found
    }

    /// The bounds of a node where all `flags` are 1, and its least magnitude there other than zero.
    fn range_of(
        &self,
        id: NodeId,
        flags: &BTreeSet<NodeId>,
        found: &HashMap<NodeId, (Bounds, BigInt)>,
    ) -> (Bounds, BigInt) {
        match (&self.node(id).op, self.where_present.get(&id)) {
            _ if flags.contains(&id) => (Bounds::new(1, 1), BigInt::one()),
            (_, Some((present, bounds))) => {
                let is_present = self.flags_of(*present).is_subset(flags);
                (if is_present { bounds } else { self.bounds(id) }.clone(), gap_of(bounds))
            }
            (Op::Linear(constant, terms), _) => {
                let (mut sum, mut gap) = (Bounds::exactly(constant.clone()), BigInt::one());
                for (term, factor) in terms {
                    let (bounds, its_gap) = self.known_range(*term, found);
                    sum.add_multiple(&bounds, factor);
                    if terms.len() == 1 && constant.is_zero() {
                        gap = its_gap * factor.abs();
                    }
                }
                (sum, gap)
            }
            (Op::Product(factors), _) => {
                let (mut product, mut gap) = (Bounds::new(1, 1), BigInt::one());
                for &(factor, exponent) in factors {
                    let (bounds, its_gap) = self.known_range(factor, found);
                    product = product.times(&bounds.power(exponent));
                    gap *= its_gap.pow(exponent);
                }
                (product, gap)
            }
            _ => self.known_range(id, found),
        }
    }

    fn known_range(
        &self,
        id: NodeId,
        found: &HashMap<NodeId, (Bounds, BigInt)>,
    ) -> (Bounds, BigInt) {
        let bounds = self.bounds(id);
        found.get(&id).cloned().unwrap_or_else(|| (bounds.clone(), gap_of(bounds)))
    }

    /// Conditions that all hold exactly where one party's `condition` does.
    fn flags_of(&self, condition: NodeId) -> BTreeSet<NodeId> {
        let is_flag = |&(id, _): &(NodeId, u32)| self.bounds(id).within(0, 1);
        match &self.node(condition).op {
            Op::Product(factors) if factors.iter().all(is_flag) => {
                factors.iter().map(|&(id, _)| id).collect()
            }
            _ => BTreeSet::from([condition]),
        }
    }

    /// The operands of a rounded formula that make it zero or missing by being zero.
    pub(crate) fn formula_factors(&self, id: NodeId) -> Vec<NodeId> {
        let Op::Local(function, operands) = &self.node(id).op else { return Vec::new() };
        function.factors().into_iter().map(|index| operands[index]).collect()
    }
}

/// The least magnitude other than zero that the bounds allow.
fn gap_of(bounds: &Bounds) -> BigInt {
    BigInt::one().max(bounds.least.clone()).max(-&bounds.most)
}
