//! The integer circuit of a job's joint step, and the walker that runs it against a [`Backend`].
//!
//! A wire carries one value or a value for each row, and has one or more *lanes*: computations of
//! the same form that travel side by side, so that they can share a ciphertext. Lanes never mix.

mod extreme;
mod lower;
mod pack;
mod rank;
mod schedule;
mod walk;

use std::ops::{Range, RangeInclusive};
use std::sync::Arc;

use num_bigint::BigInt;

pub(crate) use self::lower::{Leaves, Lowering};
pub use self::pack::RowBound;
pub(crate) use self::pack::packs;
pub use self::rank::{ByProducts, Candidates, KeptRows, Ranking, SEARCHES, descend, searches_of};
pub use self::schedule::Order;
pub use self::walk::{Backend, Block};
pub use crate::formula::LocalFunction;
use crate::graph::NodeId;
pub use crate::graph::{RankScale, Test};

/// The slots of a ciphertext that packing may assume. A wire's lanes, rounded up to a power of two,
/// are at most half of this, and a wire of several lanes has room for all its rows.
pub const PACKED_SLOTS: usize = 4096;

/// A circuit of integer additions, products, sums over rows and comparisons.
#[derive(Debug, Default)]
pub struct Circuit {
    /// The wires are in topological order: operands come before the gates that use them.
    pub(crate) wires: Vec<Wire>,
    pub(crate) inputs: Vec<Input>,
    pub(crate) outputs: Vec<Output>,
}

/// How many values a wire carries.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub struct Shape {
    /// How many computations travel on it side by side.
    pub lanes: usize,
    /// The party that has as many rows as the wire, or `None` for one value a lane.
    pub rows: Option<usize>,
}

/// What a party computes alone and hands to the joint step.
#[derive(Debug)]
#[non_exhaustive]
pub struct Input {
    /// The party's index in the job.
    pub party: usize,
    /// How many values it has.
    pub shape: Shape,
    /// No value is outside this.
    pub range: RangeInclusive<BigInt>,
    /// Its value, if it is one constant of the job that a party only hands in, such as a median's rank.
    pub constant: Option<BigInt>,
    /// The graph's node for each lane.
    pub(crate) nodes: Vec<NodeId>,
}

/// A result of the joint step.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Output {
    /// How many values it has.
    pub shape: Shape,
    /// Every value's magnitude is below 2 to this power.
    pub bits: u64,
    /// Whether this is a *guard*: an output that is zero if the keys of the parties' rows match,
    /// and is not for the receiver. Unless all guards are zero, the receiver must learn that and
    /// nothing else.
    pub is_guard: bool,
    /// For each lane, its index among the values that the circuit was made to compute. A guard has
    /// none.
    pub roots: Vec<usize>,
    pub(crate) wire: usize,
}

#[derive(Debug)]
pub(crate) struct Wire {
    pub gate: Gate,
    pub shape: Shape,
    /// The most products on any path from an input.
    pub depth: u32,
}

/// An operation on wires, which are given by their indices.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Gate {
    /// The input with this index.
    Input(usize),
    Add(usize, usize),
    Scale(usize, BigInt),
    Shift(usize, BigInt),
    Multiply(usize, usize),
    /// A wire's single value, repeated for each row of a party.
    Spread(usize, usize),
    Sum(usize),
    /// A test of a wire whose magnitude has at most this many bits.
    Test(Test, usize, u64),
    /// The maximum over a wire's rows. The other fields are the result if there are no rows, and
    /// the bits of a difference between two rows.
    Max(usize, BigInt, u64),
    /// All rows of a wire, put by for a [`Gate::Ranked`].
    Keep(usize),
    /// The result of a [`Ranking`]. Each part has its digits, which are kept rows or single values.
    Ranked {
        parts: Vec<Vec<usize>>,
        position: usize,
        scale: RankScale,
    },
    /// A function of wires that have one shape. Only circuits for the clear have it.
    Local(Arc<LocalFunction>, Vec<usize>),
}

impl Circuit {
    /// All parties' inputs.
    pub fn inputs(&self) -> &[Input] {
        &self.inputs
    }

    /// The outputs, guards last.
    pub fn outputs(&self) -> &[Output] {
        &self.outputs
    }

    /// The outputs that a receiver gets. Each has the index that it has in [`Circuit::outputs`].
    pub fn values(&self) -> &[Output] {
        &self.outputs[..self.guards().start]
    }

    /// The indices of the guards among the outputs.
    pub fn guards(&self) -> Range<usize> {
        self.outputs.partition_point(|output| !output.is_guard)..self.outputs.len()
    }

    /// The most products on any path through the circuit.
    pub fn depth(&self) -> u32 {
        self.wires.iter().map(|wire| wire.depth).max().unwrap_or(0)
    }

    /// Whether any gate compares.
    pub fn compares(&self) -> bool {
        let compares =
            |gate: &Gate| matches!(gate, Gate::Test(..) | Gate::Max(..) | Gate::Ranked { .. });
        self.wires.iter().any(|wire| compares(&wire.gate))
    }

    /// Whether any gate multiplies rows.
    pub fn multiplies_rows(&self) -> bool {
        self.wires
            .iter()
            .any(|wire| matches!(wire.gate, Gate::Multiply(..)) && wire.shape.rows.is_some())
    }

    /// A rough count of ciphertexts and products, to choose between two circuits.
    pub(crate) fn cost(&self) -> usize {
        let products =
            self.wires.iter().filter(|wire| matches!(wire.gate, Gate::Multiply(..))).count();
        self.inputs.len() + 2 * (products + self.outputs.len())
    }
}

impl Shape {
    /// How many values a lane has, when the parties have these row counts.
    pub fn count(self, row_counts: &[u64]) -> u64 {
        self.rows.map_or(1, |party| row_counts[party])
    }
}

impl Gate {
    pub(crate) fn operands(&self) -> impl DoubleEndedIterator<Item = usize> {
        let (first, second, parts) = match self {
            Gate::Input(_) => (None, None, &[][..]),
            Gate::Local(_, wires) => (None, None, std::slice::from_ref(wires)),
            Gate::Add(a, b) | Gate::Multiply(a, b) => (Some(a), Some(b), &[][..]),
            Gate::Scale(a, _)
            | Gate::Shift(a, _)
            | Gate::Spread(a, _)
            | Gate::Sum(a)
            | Gate::Test(_, a, _)
            | Gate::Max(a, ..)
            | Gate::Keep(a) => (Some(a), None, &[][..]),
            Gate::Ranked { parts, position, .. } => (Some(position), None, &parts[..]),
        };
        first.into_iter().chain(second).chain(parts.iter().flatten()).copied()
    }

    fn reduces(&self) -> bool {
        matches!(self, Gate::Sum(_) | Gate::Max(..) | Gate::Keep(_))
    }
}
