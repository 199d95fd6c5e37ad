//! The computation graph: every secret integer of a job, with its bounds and with who can compute
//! it.
//!
//! Equal computations are one node. Sums and products are kept flat, with each party's operands
//! gathered into one node that the party computes alone. That moves as much work as possible out of
//! the joint step.

mod algebra;
mod bounds;
mod cases;
mod keys;
mod local;
mod ranking;
mod reduce;

use std::collections::HashMap;
use std::sync::Arc;

use num_bigint::BigInt;

pub(crate) use self::bounds::Bounds;
pub(crate) use self::cases::EqualityProver;
pub(crate) use self::keys::Fold;
pub use self::ranking::RankScale;
pub(crate) use self::ranking::{RankedPart, Ranking, WeightedRows};
use crate::error::Span;
use crate::formula::LocalFunction;
use crate::pairing::Pairing;

/// The most bits that any intermediate value may have.
pub(crate) const MAX_BITS: u64 = 4096;
/// How much work planning may take, in units of about one operand. It keeps a refusal within
/// a second and a few hundred megabytes.
const BUDGET: u64 = 6_000_000;
const NODE_COST: u64 = 8;

/// The index of a node. A node's operands all have lower ids.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct NodeId(u32);

impl NodeId {
    pub(crate) const ZERO: NodeId = NodeId(0);
    pub(crate) const ONE: NodeId = NodeId(1);

    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Op {
    Constant(BigInt),
    /// Something that is read from the table of this space.
    Source(usize, Source),
    /// A constant, plus multiples of nodes.
    Linear(BigInt, Vec<(NodeId, BigInt)>),
    /// A product of powers of nodes.
    Product(Vec<(NodeId, u32)>),
    Test(Test, NodeId),
    Sum(NodeId),
    /// The greatest of a node's rows; or, if there are none, a floor that no row is below.
    Max(NodeId, BigInt),
    /// The value at a rank among the rows of some nodes.
    Ranked(Box<Ranking>),
    /// For each key of a party, what a node over the rows of its file comes to in that key's rows.
    /// If `min_count` is to see a `where` in it, the last node is 1 in the rows that pass.
    PerKey(Fold, NodeId, Option<NodeId>),
    /// A function of nodes that one party computes, and that the joint step could not.
    Local(Arc<LocalFunction>, Vec<NodeId>),
}

/// A question about a value, answered with 1 or 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Test {
    /// Is it below zero?
    Negative,
    /// Is it zero?
    Zero,
}

/// What a party reads off its table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Source {
    /// The value in this column, or zero where the cell is missing.
    Column(usize),
    /// Whether the cell in this column is present, as 1 or 0.
    Present(usize),
    /// Whether the party has a key at this position of a join, as 1 or 0.
    Key,
    /// The row's number, counted from zero.
    RowNumber,
    RowCount,
    /// The number 1, as an input. A circuit has no wires for constants.
    One,
    /// The same in every row.
    Ones,
    /// The 16-bit limb with this index of the digest of its row keys.
    KeyDigest(usize),
}

/// Who can compute a node.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Owner {
    Anyone,
    Party(usize),
    Joint,
}

#[derive(Clone, Debug)]
pub(crate) struct Node {
    pub op: Op,
    pub bounds: Bounds,
    pub owner: Owner,
    /// A space over whose rows the node varies. Any others are paired with that one.
    pub rows: Option<usize>,
    /// The expression that first needed it.
    pub origin: Span,
}

/// A limit that the job has passed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ExceededLimit {
    Bits,
    Work,
}

/// Builds the nodes. Past a limit it records the [`ExceededLimit`] and returns zero for every node, so
/// that callers need to check only once an expression is done.
pub(crate) struct Graph {
    nodes: Vec<Node>,
    known: HashMap<Op, NodeId>,
    spaces: Vec<Space>,
    /// What [`Graph::at_empty_position`] has found so far.
    at_empty_positions: HashMap<NodeId, NodeId>,
    /// For a node that is zero where it is missing, its presence and its bounds elsewhere.
    where_present: HashMap<NodeId, (NodeId, Bounds)>,
    spent: u64,
    pub exceeded: Option<ExceededLimit>,
    /// The expression being compiled.
    pub origin: Span,
}

/// What the graph knows of one of the [`Pairing`]'s spaces.
struct Space {
    party: usize,
    /// The space with a row for each of that party's keys.
    key_space: usize,
    row_counts: Bounds,
    /// If its rows are the positions of a join, how many of them the party can hold.
    joined_keys: Option<u64>,
}

impl Node {
    /// Whether its rows are read from a table, and not computed from others at the same place.
    pub(crate) fn is_read(&self) -> bool {
        matches!(
            self.op,
            Op::PerKey(..) | Op::Source(_, Source::Column(_) | Source::Present(_) | Source::Key)
        )
    }
}

impl Op {
    pub(crate) fn operands(&self) -> Vec<NodeId> {
        match self {
            Op::Constant(_) | Op::Source(..) => Vec::new(),
            Op::Linear(_, terms) => terms.iter().map(|&(id, _)| id).collect(),
            Op::Product(factors) => factors.iter().map(|&(id, _)| id).collect(),
            Op::Test(_, id) | Op::Sum(id) | Op::Max(id, _) | Op::PerKey(_, id, _) => vec![*id],
            Op::Ranked(ranking) => ranking.operands(),
            Op::Local(_, operands) => operands.clone(),
        }
    }

    /// The same operation on other nodes.
    pub(crate) fn renumbered(&self, number: impl Fn(NodeId) -> usize) -> Op {
        let new = |id: &NodeId| NodeId(number(*id) as u32);
        match self {
            Op::Constant(_) | Op::Source(..) => self.clone(),
            Op::Linear(constant, terms) => Op::Linear(
                constant.clone(),
                terms.iter().map(|(id, factor)| (new(id), factor.clone())).collect(),
            ),
            Op::Product(factors) => {
                Op::Product(factors.iter().map(|(id, exponent)| (new(id), *exponent)).collect())
            }
            Op::Test(test, id) => Op::Test(*test, new(id)),
            Op::Sum(id) => Op::Sum(new(id)),
            Op::PerKey(fold, id, _) => Op::PerKey(*fold, new(id), None),
            Op::Max(id, floor) => Op::Max(new(id), floor.clone()),
            Op::Ranked(ranking) => Op::Ranked(Box::new(ranking.renumbered(new))),
            Op::Local(function, operands) => {
                Op::Local(Arc::clone(function), operands.iter().map(new).collect())
            }
        }
    }
}

impl Graph {
    pub(crate) fn new(pairing: &Pairing) -> Self {
        let space = |space: usize| {
            let (party, rows) = (pairing.party_of(space), pairing.row_count(space));
            Space {
                party,
                key_space: pairing.key_space(party),
                row_counts: Bounds::new(*rows.start(), *rows.end()),
                joined_keys: pairing.joined_keys(space),
            }
        };
        let mut graph = Graph {
            nodes: Vec::new(),
            known: HashMap::new(),
            spaces: (0..pairing.spaces()).map(space).collect(),
            at_empty_positions: HashMap::new(),
            where_present: HashMap::new(),
            spent: 0,
            exceeded: None,
            origin: Span::default(),
        };
        graph.constant(0);
        graph.constant(1);
        graph
    }

    pub(crate) fn into_nodes(self) -> Vec<Node> {
        self.nodes
    }

    pub(crate) fn nodes(&self) -> &[Node] {
        &self.nodes
    }

    pub(crate) fn node(&self, id: NodeId) -> &Node {
        &self.nodes[id.index()]
    }

    pub(crate) fn bounds(&self, id: NodeId) -> &Bounds {
        &self.node(id).bounds
    }

    pub(crate) fn as_constant(&self, id: NodeId) -> Option<&BigInt> {
        match &self.node(id).op {
            Op::Constant(value) => Some(value),
            _ => None,
        }
    }

    pub(crate) fn constant(&mut self, value: impl Into<BigInt>) -> NodeId {
        let value = value.into();
        self.intern(Op::Constant(value.clone()), Bounds::exactly(value))
    }

    pub(crate) fn source(&mut self, space: usize, source: Source, bounds: Bounds) -> NodeId {
        self.intern(Op::Source(space, source), bounds)
    }

    /// A source that a dataset holds. Its party has no local step, so all that uses it is joint.
    pub(crate) fn stored(&mut self, party: usize, source: Source, bounds: Bounds) -> NodeId {
        let (id, op) = (NodeId(self.nodes.len() as u32), Op::Source(party, source));
        let rows = matches!(source, Source::Column(_) | Source::Present(_)).then_some(party);
        self.known.insert(op.clone(), id);
        self.nodes.push(Node { op, bounds, owner: Owner::Joint, rows, origin: self.origin });
        id
    }

    pub(crate) fn row_count(&mut self, space: usize) -> NodeId {
        self.source(space, Source::RowCount, self.spaces[space].row_counts.clone())
    }

    pub(crate) fn row_number(&mut self, space: usize) -> NodeId {
        let last = &self.spaces[space].row_counts.most - 1;
        self.source(space, Source::RowNumber, Bounds::new(0, last))
    }

    /// Records what is known of a node beyond interval arithmetic. It must hold for all inputs,
    /// since other expressions share the node.
    pub(crate) fn narrow(&mut self, id: NodeId, bounds: &Bounds) -> NodeId {
        if self.exceeded.is_none() {
            self.nodes[id.index()].bounds = self.bounds(id).intersection(bounds);
        }
        id
    }

    /// Counts `work` against the budget, and says whether to go on.
    pub(crate) fn spend(&mut self, work: u64) -> bool {
        self.spent = self.spent.saturating_add(work);
        if self.spent > BUDGET {
            self.exceeded.get_or_insert(ExceededLimit::Work);
        }
        self.exceeded.is_none()
    }

    fn too_wide(&mut self) -> NodeId {
        self.exceeded.get_or_insert(ExceededLimit::Bits);
        NodeId::ZERO
    }

    /// The node for an operation, which is added unless an equal one exists.
    fn intern(&mut self, op: Op, bounds: Bounds) -> NodeId {
        if bounds.bits() > MAX_BITS {
            return self.too_wide();
        }
        if bounds.least == bounds.most && !matches!(op, Op::Constant(_)) {
            return self.constant(bounds.least);
        }
        let operands = op.operands();
        let weight = 1 + bounds.bits() / 256;
        if !self.spend((1 + operands.len() as u64) * weight) {
            return NodeId::ZERO;
        }
        if let Some(&id) = self.known.get(&op) {
            return self.narrow(id, &bounds);
        }
        self.spend(NODE_COST * weight);
        let (owner, rows) = match op {
            Op::Source(space, Source::RowCount | Source::One | Source::KeyDigest(_)) => {
                (Owner::Party(self.spaces[space].party), None)
            }
            Op::Source(space, _) => (Owner::Party(self.spaces[space].party), Some(space)),
            Op::PerKey(_, id, _) => {
                let Node { owner, rows, .. } = *self.node(id);
                (owner, rows.map(|space| self.spaces[space].key_space))
            }
            Op::Sum(id) | Op::Max(id, _) => (self.node(id).owner, None),
            Op::Ranked(_) => (self.owner_of(operands.iter().copied()), None),
            _ => (
                self.owner_of(operands.iter().copied()),
                operands.iter().find_map(|&id| self.node(id).rows),
            ),
        };
        let id = NodeId(self.nodes.len() as u32);
        self.known.insert(op.clone(), id);
        self.nodes.push(Node { op, bounds, owner, rows, origin: self.origin });
        id
    }

    pub(crate) fn owner_of(&self, ids: impl Iterator<Item = NodeId>) -> Owner {
        ids.map(|id| self.node(id).owner).fold(Owner::Anyone, Owner::with)
    }
}

impl Owner {
    /// Who can compute both what this owner can, and what `other` can.
    fn with(self, other: Owner) -> Owner {
        match (self, other) {
            (Owner::Anyone, owner) | (owner, Owner::Anyone) => owner,
            _ if self == other => self,
            _ => Owner::Joint,
        }
    }
}
