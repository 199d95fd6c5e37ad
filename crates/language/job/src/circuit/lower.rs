//! Turns nodes of the graph into gates.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap};
use std::sync::Arc;

use num_bigint::BigInt;
use num_traits::{One, Zero};

use super::{Circuit, Gate, Input, Output, Shape, Wire};
use crate::graph::{Bounds, Node, NodeId, Op, Owner, RankedPart, Source};
use crate::pairing::Pairing;

/// Which nodes become a circuit's inputs.
#[derive(Clone, Copy)]
pub(crate) enum Leaves<'a> {
    /// The inputs are what is read from a table, so the circuit is for computing in the clear.
    /// These single values are known already, and are inputs too. Its shapes name spaces, where
    /// those of other circuits name parties.
    Sources(&'a HashMap<NodeId, BigInt>),
    /// The inputs are the largest parts that one party can compute alone, so the circuit is the
    /// joint step.
    Local,
    /// Like `Local`, but multiples and shifts of one value share its input, so that few bits are
    /// sent.
    Narrow,
    /// The inputs are the nodes that are not marked here, and belong to no party.
    Before(&'a [bool]),
}

pub(crate) struct Lowering<'a> {
    nodes: &'a [Node],
    pairing: &'a Pairing,
    leaves: Leaves<'a>,
    circuit: Circuit,
    /// The wire of each *pack*, which is a list of nodes of the same structure, one to a lane.
    packs: HashMap<Vec<NodeId>, usize>,
    gates: HashMap<Gate, usize>,
}

impl<'a> Lowering<'a> {
    pub(crate) fn new(nodes: &'a [Node], pairing: &'a Pairing, leaves: Leaves<'a>) -> Self {
        Lowering {
            nodes,
            pairing,
            leaves,
            circuit: Circuit::default(),
            packs: HashMap::new(),
            gates: HashMap::new(),
        }
    }

    /// A circuit with one output for each of `roots`, for computing in the clear.
    pub(crate) fn clear(
        nodes: &'a [Node],
        pairing: &'a Pairing,
        roots: &[NodeId],
        known: &'a HashMap<NodeId, BigInt>,
    ) -> Circuit {
        let mut lowering = Lowering::new(nodes, pairing, Leaves::Sources(known));
        (0..roots.len()).for_each(|index| lowering.output(roots, vec![index]));
        lowering.finish()
    }

    /// Makes a source an input with these bounds, whether or not an output needs it.
    pub(crate) fn input(&mut self, source: NodeId, bounds: &Bounds) {
        let wire = self.lower(vec![source]);
        if let Gate::Input(index) = self.circuit.wires[wire].gate {
            self.circuit.inputs[index].range = bounds.least.clone()..=bounds.most.clone();
        }
    }

    /// Adds an output that has those of `roots` with the indices in `pack`, one to a lane.
    pub(crate) fn output(&mut self, roots: &[NodeId], pack: Vec<usize>) {
        self.push_output(pack.iter().map(|&index| roots[index]).collect(), pack);
    }

    pub(crate) fn guard(&mut self, guard: NodeId) {
        self.push_output(vec![guard], Vec::new());
    }

    fn push_output(&mut self, lanes: Vec<NodeId>, roots: Vec<usize>) {
        let bits = self.bits(&lanes);
        let wire = self.lower(lanes);
        let (shape, is_guard) = (self.circuit.wires[wire].shape, roots.is_empty());
        self.circuit.outputs.push(Output { shape, bits, is_guard, roots, wire });
    }

    pub(crate) fn finish(self) -> Circuit {
        self.circuit
    }

    /// Returns the wire of a pack, adding the gates that it needs. It does not recurse, since the
    /// graph can be as deep as the job file is long.
    fn lower(&mut self, root: Vec<NodeId>) -> usize {
        let mut stack = vec![root.clone()];
        while let Some(pack) = stack.pop() {
            if self.packs.contains_key(&pack) {
                continue;
            }
            let operands = self.operands(&pack);
            match operands
                .iter()
                .map(|operand| self.packs.get(operand).copied())
                .collect::<Option<Vec<usize>>>()
            {
                Some(wires) => {
                    let wire = self.emit(&pack, &operands, &wires);
                    self.packs.insert(pack, wire);
                }
                None => stack.extend([pack].into_iter().chain(operands.into_iter().rev())),
            }
        }
        self.packs[&root]
    }

    fn operands(&self, pack: &[NodeId]) -> Vec<Vec<NodeId>> {
        if self.provider(pack[0]).is_some() {
            return Vec::new();
        }
        let operands = |id: &NodeId| match &self.nodes[id.index()].op {
            Op::Ranked(ranking) => {
                let digits = ranking.parts.iter().flat_map(|part| self.digits(part));
                [ranking.position].into_iter().chain(digits.copied()).collect()
            }
            op => op.operands(),
        };
        let lanes: Vec<Vec<NodeId>> = pack.iter().map(operands).collect();
        (0..lanes[0].len()).map(|index| lanes.iter().map(|lane| lane[index]).collect()).collect()
    }

    /// The bits of a part if it has any, or else its value. The clear always takes the value.
    fn digits<'p>(&self, part: &'p RankedPart) -> &'p [NodeId] {
        match part.bits.is_empty() || matches!(self.leaves, Leaves::Sources(_)) {
            true => std::slice::from_ref(&part.value),
            false => &part.bits,
        }
    }

    /// The value of a node that is a constant, but was made a party's so that it is not folded.
    fn handed_in(&self, id: NodeId) -> Option<BigInt> {
        let is_one = |id: NodeId| {
            matches!(self.nodes[id.index()].op, Op::Source(_, Source::One | Source::Ones))
        };
        match &self.nodes[id.index()].op {
            Op::Linear(constant, terms) if terms.iter().all(|&(id, _)| is_one(id)) => {
                Some(terms.iter().fold(constant.clone(), |sum, (_, factor)| sum + factor))
            }
            _ => is_one(id).then(BigInt::one),
        }
    }

    /// The party that provides `id`, if it is a leaf.
    fn provider(&self, id: NodeId) -> Option<usize> {
        let node = &self.nodes[id.index()];
        match (self.leaves, node.owner, &node.op) {
            (Leaves::Before(marked), ..) => (!marked[id.index()]).then_some(0),
            (Leaves::Narrow, _, Op::Linear(_, terms)) if terms.len() == 1 => None,
            (Leaves::Local | Leaves::Narrow, Owner::Party(party), _)
            | (_, Owner::Party(party), Op::PerKey(..)) => Some(party),
            (Leaves::Sources(known), ..) if known.contains_key(&id) => Some(0),
            (_, _, &Op::Source(space, _)) => Some(self.pairing.party_of(space)),
            _ => None,
        }
    }

    fn emit(&mut self, pack: &[NodeId], operands: &[Vec<NodeId>], wires: &[usize]) -> usize {
        let node = &self.nodes[pack[0].index()];
        match (&node.op, self.provider(pack[0])) {
            (Op::Linear(constant, terms), None) => {
                let mut terms: Vec<_> =
                    wires.iter().zip(terms).map(|(&wire, (_, factor))| (wire, factor)).collect();
                // Single values come first, so that their total is spread over the rows only once.
                terms.sort_by_key(|&(wire, _)| self.circuit.wires[wire].shape.rows.is_some());
                let mut total = None;
                for (wire, factor) in terms {
                    let term = if factor.is_one() {
                        wire
                    } else {
                        self.gate(Gate::Scale(wire, factor.clone()))
                    };
                    total = Some(total.map_or(term, |total| self.binary(Gate::Add, total, term)));
                }
                let total = total.unwrap_or_default();
                if constant.is_zero() {
                    total
                } else {
                    self.gate(Gate::Shift(total, constant.clone()))
                }
            }
            (Op::Product(factors), None) => {
                self.product(wires.iter().zip(factors).map(|(&wire, &(_, power))| (wire, power)))
            }
            (Op::Test(test, _), None) => {
                self.gate(Gate::Test(*test, wires[0], self.bits(&operands[0])))
            }
            (Op::Sum(_), None) => self.gate(Gate::Sum(wires[0])),
            (Op::Max(_, floor), None) => {
                self.gate(Gate::Max(wires[0], floor.clone(), self.bits(&operands[0]) + 1))
            }
            (Op::Ranked(ranking), None) => {
                let (mut digits, mut parts) = (wires[1..].iter(), Vec::new());
                for part in &ranking.parts {
                    let part = digits.by_ref().take(self.digits(part).len());
                    let keep = |&wire: &usize| match self.circuit.wires[wire].shape.rows {
                        Some(_) => self.gate(Gate::Keep(wire)),
                        None => wire,
                    };
                    parts.push(part.map(keep).collect());
                }
                self.gate(Gate::Ranked { parts, position: wires[0], scale: ranking.scale })
            }
            (Op::Local(function, _), None) => {
                let rows = wires.iter().find_map(|&wire| self.circuit.wires[wire].shape.rows);
                let wires = wires.iter().map(|&wire| self.spread(wire, rows)).collect();
                self.gate(Gate::Local(Arc::clone(function), wires))
            }
            // This is a leaf. The graph folds constants into all nodes but local functions.
            (_, party) => {
                let rows = node.rows.map(|space| {
                    match (self.leaves, self.pairing.representative(space)) {
                        (Leaves::Sources(_), space) => space,
                        (_, space) => self.pairing.party_of(space),
                    }
                });
                let shape = Shape { lanes: pack.len(), rows };
                let lanes = pack.iter().map(|id| &self.nodes[id.index()].bounds);
                let Bounds { least, most } =
                    lanes.fold(node.bounds.clone(), |all, lane| all.union(lane));
                self.circuit.inputs.push(Input {
                    range: least..=most,
                    constant: (pack.len() == 1).then(|| self.handed_in(pack[0])).flatten(),
                    party: party.unwrap_or_default(),
                    shape,
                    nodes: pack.to_vec(),
                });
                self.circuit.wires.push(Wire {
                    gate: Gate::Input(self.circuit.inputs.len() - 1),
                    shape,
                    depth: 0,
                });
                self.circuit.wires.len() - 1
            }
        }
    }

    /// Multiplies the shallowest two factors again and again, which gives the least depth.
    fn product(&mut self, factors: impl Iterator<Item = (usize, u32)>) -> usize {
        let mut queue = BinaryHeap::new();
        for (mut square, mut exponent) in factors {
            while exponent > 0 {
                if exponent % 2 == 1 {
                    queue.push(Reverse((self.circuit.wires[square].depth, square)));
                }
                exponent /= 2;
                if exponent > 0 {
                    square = self.binary(Gate::Multiply, square, square);
                }
            }
        }
        let mut product = 0;
        while let Some(Reverse((_, first))) = queue.pop() {
            product = first;
            if let Some(Reverse((_, second))) = queue.pop() {
                let wire = self.binary(Gate::Multiply, first, second);
                queue.push(Reverse((self.circuit.wires[wire].depth, wire)));
            }
        }
        product
    }

    fn binary(&mut self, gate: fn(usize, usize) -> Gate, a: usize, b: usize) -> usize {
        let rows = self.circuit.wires[a].shape.rows.or(self.circuit.wires[b].shape.rows);
        let [a, b] = [a, b].map(|wire| self.spread(wire, rows));
        self.gate(gate(a, b))
    }

    /// A wire that has a value for each of `rows`, if there are any.
    fn spread(&mut self, wire: usize, rows: Option<usize>) -> usize {
        match (self.circuit.wires[wire].shape.rows, rows) {
            (None, Some(party)) => self.gate(Gate::Spread(wire, party)),
            _ => wire,
        }
    }

    fn gate(&mut self, gate: Gate) -> usize {
        let wires = &mut self.circuit.wires;
        *self.gates.entry(gate).or_insert_with_key(|gate| {
            let mut shape = wires[gate.operands().next().unwrap_or_default()].shape;
            match gate {
                Gate::Spread(_, party) => shape.rows = Some(*party),
                _ if gate.reduces() => shape.rows = None,
                _ => {}
            }
            let deepest = gate.operands().map(|wire| wires[wire].depth).max().unwrap_or(0);
            wires.push(Wire {
                gate: gate.clone(),
                shape,
                depth: deepest + u32::from(matches!(gate, Gate::Multiply(..))),
            });
            wires.len() - 1
        })
    }

    fn bits(&self, pack: &[NodeId]) -> u64 {
        pack.iter().map(|id| self.nodes[id.index()].bounds.bits()).max().unwrap_or(0)
    }
}
