//! The value at a given rank among the rows of several parties, on which quantiles are built.

use num_bigint::BigInt;
use num_traits::ToPrimitive;

use super::{BUDGET, Bounds, Graph, NodeId, Op, Owner, Source, Test};

/// Values of up to this many bits are ranked by cumulative counts, if each party can make its own.
const MOST_BITS_COUNTED: u64 = 8;
/// All parties together make at most this many counts for one ranking.
const MOST_COUNTS: u64 = 1 << 13;

/// A search among rows that are sorted from the greatest down, and followed by zeros without end.
///
/// Its result is `unit` times the value at the zero-based rank `position / unit`. Between two ranks
/// it is interpolated linearly.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Ranking {
    pub parts: Vec<RankedPart>,
    /// A single value that is not negative.
    pub position: NodeId,
    pub scale: RankScale,
}

/// The public numbers of a search by rank.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct RankScale {
    /// How much one rank is worth in the position.
    pub unit: u64,
    /// Every row's value is at least zero, and below 2 to this power.
    pub value_bits: u64,
    /// The position, and `unit` times any number of the rows, are below 2 to this power. That still
    /// holds one rank further.
    pub position_bits: u64,
}

/// All rows of one party, or a single row.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct RankedPart {
    pub value: NodeId,
    /// The bits of the value, lowest first, if the protocol wants them ready-made.
    pub bits: Vec<NodeId>,
}

/// Some of the rows to rank.
#[derive(Clone, Copy)]
pub(crate) struct WeightedRows {
    /// The space whose rows these are, or `None` for a single row.
    pub rows: Option<usize>,
    /// This is never negative.
    pub value: NodeId,
    /// This is 1 in the rows that count, and 0 in the others, which then rank last.
    pub weight: NodeId,
}

impl Ranking {
    pub(super) fn operands(&self) -> Vec<NodeId> {
        let parts = self.parts.iter().flat_map(|part| [&part.value].into_iter().chain(&part.bits));
        parts.copied().chain([self.position]).collect()
    }

    pub(super) fn renumbered(&self, new: impl Fn(&NodeId) -> NodeId) -> Ranking {
        let part = |part: &RankedPart| RankedPart {
            value: new(&part.value),
            bits: part.bits.iter().map(&new).collect(),
        };
        let parts = self.parts.iter().map(part).collect();
        Ranking { parts, position: new(&self.position), scale: self.scale }
    }
}

impl Graph {
    /// The result of a [`Ranking`] of `segments`. With `in_bits`, the joint step is handed each
    /// value bit by bit.
    pub(crate) fn ranked(
        &mut self,
        segments: &[WeightedRows],
        position: NodeId,
        unit: u64,
        in_bits: bool,
    ) -> NodeId {
        let mut masked: Vec<(WeightedRows, NodeId)> = Vec::new();
        for &segment in segments {
            let value = self.multiply(segment.value, segment.weight);
            masked.extend((value != NodeId::ZERO).then_some((segment, value)));
        }
        let mosts = masked.iter().map(|(segment, _)| &self.bounds(segment.value).most);
        let Some(most) = mosts.max().cloned() else { return NodeId::ZERO };
        // A value that is the same in all rows is repeated by the party that has those rows.
        let owner = |&(segment, value): &(WeightedRows, NodeId)| {
            let repeater = segment.rows.filter(|_| self.node(value).rows.is_none());
            self.node(value).owner.with(
                repeater.map_or(Owner::Anyone, |space| Owner::Party(self.spaces[space].party)),
            )
        };
        let owners: Vec<Owner> = masked.iter().map(owner).collect();
        let each_is_local = !owners.contains(&Owner::Joint);
        let owner = owners.into_iter().fold(self.node(position).owner, Owner::with);
        let is_joint = owner == Owner::Joint;
        let bounds = Bounds::new(0, &most * unit);
        // Counts take many nodes, so a job with many cells turns to rows before its budget runs out.
        if is_joint
            && each_is_local
            && most.bits() <= MOST_BITS_COUNTED
            && (masked.len() as u64) << most.bits() <= MOST_COUNTS
            && self.spent < BUDGET / 4
        {
            let result = self.ranked_by_counts(&masked, most.bits(), position, unit);
            return self.narrow(result, &bounds);
        }

        let helper = if let Owner::Party(party) = owner { party } else { 0 };
        let rows = |segment: &WeightedRows| {
            segment.rows.and_then(|space| self.spaces[space].row_counts.most.to_u64()).unwrap_or(1)
        };
        let rows: BigInt = masked.iter().map(|(segment, _)| rows(segment)).sum();
        let furthest = (rows * unit).max(self.bounds(position).most.clone()) + unit;
        let scale = RankScale { unit, value_bits: most.bits(), position_bits: furthest.bits() };
        let mut part = |(segment, value): (WeightedRows, NodeId)| {
            let mut bits = Vec::new();
            if in_bits && is_joint {
                let unmasked = self.unfolded(segment.value, segment.rows, helper);
                bits = self.bits_of(unmasked, scale.value_bits);
                bits.iter_mut().for_each(|bit| *bit = self.multiply(*bit, segment.weight));
            }
            RankedPart { value: self.unfolded(value, segment.rows, helper), bits }
        };
        let parts = masked.into_iter().map(&mut part).collect();
        let position = self.unfolded(position, None, helper);
        self.intern(Op::Ranked(Box::new(Ranking { parts, position, scale })), bounds)
    }

    /// Ranks by a table of how many rows are at least each value. Every party makes that table in
    /// its local step, so the joint step sees no rows, and no row count.
    fn ranked_by_counts(
        &mut self,
        parts: &[(WeightedRows, NodeId)],
        bits: u64,
        position: NodeId,
        unit: u64,
    ) -> NodeId {
        // No search looks at the entry for zero.
        let mut table = vec![NodeId::ZERO];
        for below in 0..(1u64 << bits) - 1 {
            let below = self.constant(below);
            let mut count = |&(segment, value): &(WeightedRows, NodeId)| {
                let is_above = self.less(below, value);
                segment.rows.map_or(is_above, |party| self.sum(is_above, party))
            };
            let counts: Vec<NodeId> = parts.iter().map(&mut count).collect();
            table.push(self.add_all(counts));
        }
        let next = self.shift(position, unit);
        let (first, as_great) = self.search_table(table.clone(), position, unit);
        let (second, _) = self.search_table(table, next, unit);
        // If the two values differ, then the first is that of the last row that is as great.
        let passed = self.scale(as_great, unit);
        let (fraction, gap) = (self.subtract(next, passed), self.subtract(first, second));
        let (whole, descent) = (self.scale(first, unit), self.multiply(fraction, gap));
        self.subtract(whole, descent)
    }

    /// The last index whose entry, times `unit`, is above `position`, and that entry. Each step
    /// keeps one half of the table.
    fn search_table(
        &mut self,
        mut table: Vec<NodeId>,
        position: NodeId,
        unit: u64,
    ) -> (NodeId, NodeId) {
        let mut index = NodeId::ZERO;
        while table.len() > 1 {
            let upper = table.split_off(table.len() / 2);
            let rows = self.scale(upper[0], unit);
            let is_upper = self.less(position, rows);
            let step = self.scale(is_upper, upper.len());
            index = self.add(index, step);
            for (lower, upper) in table.iter_mut().zip(upper) {
                *lower = self.select(is_upper, upper, *lower);
            }
        }
        (index, table[0])
    }

    /// The lowest `count` bits of a value that has no others, lowest first. None is a constant.
    fn bits_of(&mut self, mut rest: NodeId, count: u64) -> Vec<NodeId> {
        let mut bits = Vec::new();
        for place in (0..count).rev() {
            let weight = BigInt::from(1) << place;
            let gap = self.shift(rest, -&weight);
            let is_clear = self.intern(Op::Test(Test::Negative, gap), Bounds::new(0, 1));
            let bit = self.not(is_clear);
            bits.push(bit);
            if place > 0 {
                let taken = self.scale(bit, weight.clone());
                rest = self.subtract(rest, taken);
                self.narrow(rest, &Bounds::new(0, weight - 1));
            }
        }
        bits.reverse();
        bits
    }

    /// A node equal to `id` that is no constant, and that varies over `rows` if there are any. A
    /// constant single value becomes an input of the party `helper`.
    pub(super) fn unfolded(&mut self, id: NodeId, rows: Option<usize>, helper: usize) -> NodeId {
        let (party, source) = match rows {
            Some(party) if self.node(id).rows.is_none() => (party, Source::Ones),
            None if self.as_constant(id).is_some() => (helper, Source::One),
            _ => return id,
        };
        // Bounds that are wider than they need be keep the one from being folded.
        let one = self.source(party, source, Bounds::new(0, 1));
        let lower = self.shift(id, -1);
        self.add(lower, one)
    }
}
