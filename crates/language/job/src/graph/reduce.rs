//! Reductions from rows to one value.

use num_bigint::BigInt;
use num_traits::Zero;

use super::{Bounds, Fold, Graph, NodeId, Op, Owner};

/// How many times a sum is pushed further into a joint expression. Each time can turn more of it
/// into local sums, but multiplies the work of planning.
const SUM_REWRITES: u32 = 4;

impl Graph {
    /// The sum of `id` over the rows of `space`.
    pub(crate) fn sum(&mut self, id: NodeId, space: usize) -> NodeId {
        self.sum_rewriting(id, space, SUM_REWRITES)
    }

    /// The greatest `id` in the rows of `space`, or `floor` if it has none. No row is below `floor`.
    pub(crate) fn max(&mut self, id: NodeId, space: usize, floor: &BigInt) -> NodeId {
        let floor_id = self.constant(floor.clone());
        let Some(space) = self.node(id).rows else {
            let count = self.row_count(space);
            let any = self.less(NodeId::ZERO, count);
            return self.select(any, id, floor_id);
        };
        let Bounds { least, most } = self.bounds(id);
        let least =
            if self.spaces[space].row_counts.least.is_zero() { floor } else { least.max(floor) };
        let bounds = Bounds::new(least.clone(), most.max(floor).clone());
        self.intern(Op::Max(id, floor.clone()), bounds)
    }

    /// The value of `id` in one row of `space`, or zero if it has no such row.
    pub(crate) fn pick(&mut self, id: NodeId, space: usize, row: u64) -> NodeId {
        let space = self.node(id).rows.unwrap_or(space);
        let (number, wanted) = (self.row_number(space), self.constant(row));
        let here = self.equal(number, wanted);
        let kept = self.multiply(id, here);
        let picked = self.sum(kept, space);
        let bounds = self.bounds(id).union(&Bounds::new(0, 0));
        self.narrow(picked, &bounds)
    }

    fn sum_rewriting(&mut self, id: NodeId, space: usize, rewrites: u32) -> NodeId {
        let Some(space) = self.node(id).rows else {
            let count = self.row_count(space);
            return self.multiply(count, id);
        };
        if let Op::PerKey(Fold::Sum, rows, _) = self.node(id).op {
            return self.sum_rewriting(rows, self.spaces[space].party, 0);
        }
        let mut row_counts = self.spaces[space].row_counts.clone();
        if self.spaces[space].joined_keys.is_some() {
            if self.node(id).owner != Owner::Joint {
                return self.sum_over_own_keys(id, space);
            }
            row_counts = self.positions_behind(id).unwrap_or(row_counts);
        }
        let bounds = self.bounds(id).times(&row_counts);
        if self.node(id).owner != Owner::Joint || rewrites == 0 || !self.spend(1) {
            return self.intern(Op::Sum(id), bounds);
        }
        let rewritten = match self.node(id).op.clone() {
            Op::Linear(constant, terms) => {
                let mut sums = vec![(self.row_count(space), constant)];
                for (term, factor) in terms {
                    sums.push((self.sum_rewriting(term, space, rewrites - 1), factor));
                }
                self.linear(BigInt::zero(), sums)
            }
            Op::Product(factors) if factors.iter().any(|&(id, _)| self.node(id).rows.is_none()) => {
                let powers = factors.into_iter().map(|(id, exponent)| (id, u64::from(exponent)));
                let (mut scalars, varying): (Vec<_>, Vec<_>) =
                    powers.partition(|&(id, _)| self.node(id).rows.is_none());
                let varying = self.product(varying);
                scalars.push((self.sum_rewriting(varying, space, rewrites - 1), 1));
                self.product(scalars)
            }
            _ => return self.intern(Op::Sum(id), bounds),
        };
        self.narrow(rewritten, &bounds)
    }

    /// The sum of one party's node over the positions of a join. What the other positions add is
    /// taken out of the [`Op::Sum`], so the party can compute that from its own rows, in any order.
    fn sum_over_own_keys(&mut self, id: NodeId, space: usize) -> NodeId {
        let elsewhere = self.at_empty_position(id);
        let (excess, positions) = (self.subtract(id, elsewhere), self.row_count(space));
        let keys = Bounds::new(0, self.spaces[space].joined_keys.unwrap_or_default());
        let own = self.intern(Op::Sum(excess), self.bounds(excess).times(&keys));
        let rest = self.multiply(positions, elsewhere);
        self.add(own, rest)
    }

    /// At how many positions of a join a product is not zero, if that follows from the most keys
    /// of a party that has a factor in it.
    fn positions_behind(&mut self, id: NodeId) -> Option<Bounds> {
        let Op::Product(factors) = self.node(id).op.clone() else { return None };
        let keys = |(factor, _): (NodeId, u32)| {
            let node = self.node(factor);
            let keys = self.spaces[node.rows.filter(|_| node.owner != Owner::Joint)?].joined_keys;
            keys.filter(|_| self.vanishes([factor]))
        };
        factors.into_iter().filter_map(keys).min().map(|keys| Bounds::new(0, keys))
    }
}
