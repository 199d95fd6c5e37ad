//! Nodes that have to do with keys: what the rows of one key come to, and the positions of a join
//! at which a party has no key.
//!
//! At such a position all that the party reads from its table is zero, and so is every
//! [`Op::PerKey`]. A position is *empty* if no party has a key there.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use num_bigint::BigInt;
use num_traits::{Signed, Zero};

use super::{Bounds, Graph, NodeId, Op, Owner, Source, Test};

/// How the rows of one key become one value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Fold {
    Sum,
    /// The greatest of values that are never negative.
    Max,
}

impl Graph {
    /// A node that is 1 in the rows of `space` for which its party has a key.
    pub(crate) fn has_key(&mut self, space: usize) -> NodeId {
        match self.spaces[space].joined_keys {
            Some(_) => self.source(space, Source::Key, Bounds::new(0, 1)),
            None => NodeId::ONE,
        }
    }

    /// A node that is 1 in the rows for which the party of any of `spaces` has a key.
    pub(crate) fn any_has_key(&mut self, spaces: &[usize]) -> NodeId {
        if spaces.is_empty() || spaces.iter().any(|&space| self.spaces[space].joined_keys.is_none())
        {
            return NodeId::ONE;
        }
        let keys: Vec<NodeId> = spaces.iter().map(|&space| self.has_key(space)).collect();
        self.any(keys)
    }

    /// For each key of `party`, the `fold` of `id` over its rows, of which there are up to `rows`.
    /// The party must be able to compute `id` alone.
    pub(crate) fn per_key(
        &mut self,
        fold: Fold,
        id: NodeId,
        filter: Option<NodeId>,
        party: usize,
        rows: u64,
    ) -> NodeId {
        let bounds = self.bounds(id).union(&Bounds::new(0, 0));
        let bounds = if fold == Fold::Sum { bounds.times(&Bounds::new(0, rows)) } else { bounds };
        let id = self.unfolded(id, Some(party), party);
        self.intern(Op::PerKey(fold, id, filter), bounds)
    }

    /// A node that is 1 for the keys of `party` that have a row with a `weight` of 1.
    pub(crate) fn has_row_by_key(&mut self, weight: NodeId, party: usize) -> NodeId {
        self.per_key(Fold::Max, weight, None, party, 1)
    }

    /// Whether a product of `factors` is provably zero at the empty positions of a join.
    pub(crate) fn vanishes(&mut self, factors: impl IntoIterator<Item = NodeId>) -> bool {
        factors.into_iter().any(|id| self.at_empty_position(id) == NodeId::ZERO)
    }

    /// The single value that `root` has at the empty positions of a join.
    pub(super) fn at_empty_position(&mut self, root: NodeId) -> NodeId {
        let mut values = std::mem::take(&mut self.at_empty_positions);
        for id in self.row_wise_behind(root, |id| values.contains_key(&id)) {
            let of = |id: NodeId| values.get(&id).copied().unwrap_or(id);
            let value = match self.node(id).op.clone() {
                Op::Linear(constant, terms) => self.linear(
                    constant,
                    terms.into_iter().map(|(term, factor)| (of(term), factor)).collect(),
                ),
                Op::Product(factors) => self.product(
                    factors.into_iter().map(|(factor, power)| (of(factor), power.into())).collect(),
                ),
                Op::Test(Test::Negative, operand) => self.less(of(operand), NodeId::ZERO),
                Op::Test(Test::Zero, operand) => self.equal(of(operand), NodeId::ZERO),
                Op::Local(function, operands) => {
                    let bounds = self.bounds(id).clone();
                    self.local(function, operands.into_iter().map(of).collect(), bounds)
                }
                Op::Source(_, Source::Ones) => NodeId::ONE,
                _ => NodeId::ZERO,
            };
            values.insert(id, value);
        }
        let value = values.get(&root).copied().unwrap_or(root);
        self.at_empty_positions = values;
        value
    }

    /// Whether `root` is provably zero wherever the party of the joined `space` has a key, or else
    /// wherever it has none.
    pub(crate) fn is_zero_if(&mut self, root: NodeId, space: usize, has_key: bool) -> bool {
        let mut known: HashMap<NodeId, BigInt> = HashMap::new();
        for id in self.row_wise_behind(root, |_| false) {
            let (node, of) = (self.node(id), |id: &NodeId| known.get(id));
            let value = match &node.op {
                Op::Linear(constant, terms) => terms
                    .iter()
                    .try_fold(constant.clone(), |sum, (id, factor)| Some(sum + of(id)? * factor)),
                Op::Product(factors)
                    if factors.iter().any(|(id, _)| of(id).is_some_and(Zero::is_zero)) =>
                {
                    Some(BigInt::ZERO)
                }
                Op::Product(factors) => {
                    factors.iter().map(|(id, power)| Some(of(id)?.pow(*power))).product()
                }
                Op::Test(Test::Negative, id) => of(id).map(|value| value.is_negative().into()),
                Op::Test(Test::Zero, id) => of(id).map(|value| value.is_zero().into()),
                Op::Local(function, operands) => {
                    let values = operands.iter().map(|id| of(id).cloned());
                    let (function, values) =
                        (Arc::clone(function), values.collect::<Option<Vec<_>>>());
                    values.and_then(|values| self.apply(&function, &values))
                }
                _ if node.rows != Some(space) => None,
                Op::Source(_, Source::Key) => Some(has_key.into()),
                _ => (!has_key).then_some(BigInt::ZERO),
            };
            known.extend(value.map(|value| (id, value)));
        }
        root == NodeId::ZERO || known.get(&root).is_some_and(Zero::is_zero)
    }

    /// A term over the positions of a join, without the factors that only say that another factor
    /// is not missing. A missing cell is zero anyway.
    pub(crate) fn without_needless_presence(&mut self, id: NodeId) -> NodeId {
        let Op::Product(factors) = self.node(id).op.clone() else { return id };
        if self.node(id).owner != Owner::Joint {
            let mut kept = Vec::new();
            for &(factor, power) in &factors {
                let others = factors.iter().map(|&(id, _)| id).filter(|&other| other != factor);
                if !self.is_implied(factor, others) {
                    kept.push((factor, power.into()));
                }
            }
            return self.product(kept);
        }
        if let Some(terms) = self.multiplied_out(&factors) {
            let lean = |(term, factor)| (self.without_needless_presence(term), factor);
            let terms = terms.into_iter().map(lean).collect();
            let (sum, bounds) = (self.linear(BigInt::ZERO, terms), self.bounds(id).clone());
            return self.narrow(sum, &bounds);
        }
        let lean = |(factor, power): (NodeId, u32)| match self.node(factor).owner {
            Owner::Joint => (factor, power.into()),
            _ => (self.without_needless_presence(factor), power.into()),
        };
        let factors = factors.into_iter().map(lean).collect();
        self.product(factors)
    }

    /// Whether `presence` is 1 wherever none of some `others` of the same party is zero.
    fn is_implied(&mut self, presence: NodeId, mut others: impl Iterator<Item = NodeId>) -> bool {
        match self.node(presence).op {
            Op::Source(_, Source::Key) => self.vanishes(others),
            Op::Source(party, Source::Present(column)) => {
                others.any(|id| self.node(id).op == Op::Source(party, Source::Column(column)))
            }
            _ => false,
        }
    }

    /// The terms of `(x + y) * p * q`, if one party has `x` and the presence `p`, and another `y`
    /// and `q`. Each is then a single product between the two, which saves a level of depth.
    fn multiplied_out(&mut self, factors: &[(NodeId, u32)]) -> Option<Vec<(NodeId, BigInt)>> {
        let &[(p, 1), (q, 1), (sum, 1)] = factors else { return None };
        let Op::Linear(constant, terms) = self.node(sum).op.clone() else { return None };
        let fits = |(presence, (term, _)): (NodeId, &(NodeId, BigInt))| {
            let presence = self.node(presence);
            matches!(presence.op, Op::Source(_, Source::Key | Source::Present(_)))
                && presence.owner == self.node(*term).owner
        };
        if !constant.is_zero() || terms.len() != 2 || ![p, q].into_iter().zip(&terms).all(fits) {
            return None;
        }
        Some(
            terms.into_iter().map(|(id, factor)| (self.multiply_all([id, p, q]), factor)).collect(),
        )
    }

    /// `root` and the nodes over the same rows that it is computed from, operands first. Those
    /// that are `known` are left out, with all that only they need.
    fn row_wise_behind(&mut self, root: NodeId, known: impl Fn(NodeId) -> bool) -> Vec<NodeId> {
        let (mut found, mut stack) = (BTreeSet::new(), vec![root]);
        while let Some(id) = stack.pop().filter(|_| self.spend(1)) {
            let node = self.node(id);
            if node.rows.is_some() && !known(id) && found.insert(id) && !node.is_read() {
                stack.extend(node.op.operands());
            }
        }
        found.into_iter().collect()
    }
}
