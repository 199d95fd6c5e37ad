//! A joint step in two halves, for a protocol that computes on ciphertexts but compares on shares.
//!
//! The *front* runs on ciphertexts. It adds up the parties' single values, and takes shallow
//! products of paired rows and their sums. Its outputs are the *cut*. The *back* runs on shares, and
//! does all the rest: tests, what follows them, and whatever would cost ciphertexts a rotation or
//! much depth.

use std::sync::Arc;

use sha2::{Digest, Sha256};

use super::Plan;
use super::digest::describe_circuit;
use crate::circuit::{
    Circuit, Gate, Input, Leaves, Lowering, Output, PACKED_SLOTS, RowBound, Shape, Wire, packs,
};
use crate::graph::{Node, NodeId, Op, Owner};

/// The most levels of products in the front.
const FRONT_DEPTH: u32 = 2;

/// A plan's joint step, cut in two.
pub struct Detour {
    /// The circuit on shares. Its inputs are the cut, its outputs are the secrets that the receiver
    /// is given, and each wire has one lane.
    pub back: Circuit,
    /// The outputs of `back` side by side in lanes, and then the guards. It has no wires.
    pub reply: Arc<Circuit>,
    cut: Vec<CutValue>,
    widest: u64,
}

struct CutValue {
    node: NodeId,
    /// The back needs it modulo a number that holds any value of this many bits.
    bits: u64,
    /// The party over whose rows the front computes it, if it takes rows.
    rows: Option<usize>,
}

impl Detour {
    /// Cuts a plan's joint step.
    pub fn new(plan: &Plan) -> Detour {
        let (nodes, pairing) = (&plan.program.nodes, &plan.program.pairing);
        let in_back = in_back(nodes);
        let mut lowering = Lowering::new(nodes, pairing, Leaves::Before(&in_back));
        let roots = plan.roots();
        (0..roots.len()).for_each(|index| lowering.output(&roots, vec![index]));
        let back = lowering.finish();

        let needed = needed_bits(&back);
        let is_input = |&(wire, _): &(&Wire, &u64)| matches!(wire.gate, Gate::Input(_));
        let of_inputs = back.wires.iter().zip(&needed).filter(is_input).map(|(_, &bits)| bits);
        let value = |(input, bits): (&Input, u64)| {
            let node = input.nodes[0];
            let rows = match nodes[node.index()] {
                Node { op: Op::Sum(rows), owner: Owner::Joint, .. } => nodes[rows.index()].rows,
                Node { rows, .. } => rows,
            };
            CutValue { node, bits, rows: rows.map(|space| pairing.party_of(space)) }
        };
        let cut = back.inputs.iter().zip(of_inputs).map(value).collect();
        let widest = needed.into_iter().max().unwrap_or(0);
        Detour { reply: Arc::new(reply(&back, plan.circuit())), back, cut, widest }
    }

    /// The front for tables within `bound`. The root of each lane of an output is an input of the
    /// back, and the guards come last.
    ///
    /// A party's single inputs are the same under every bound. Its others serve only outputs over
    /// its own rows. So each party can go by the rows that it really has.
    pub fn front(&self, plan: &Plan, bound: RowBound) -> Circuit {
        let (nodes, pairing) = (&plan.program.nodes, &plan.program.pairing);
        let roots: Vec<NodeId> = self.cut.iter().map(|value| value.node).collect();
        let lowered = |packs: &[Vec<usize>]| {
            let mut lowering = Lowering::new(nodes, pairing, Leaves::Local);
            packs.iter().for_each(|pack| lowering.output(&roots, pack.clone()));
            lowering
        };
        let (rarest_inputs, mut chosen) = (rarest_inputs(nodes), Vec::new());
        for takes_rows in [false, true] {
            let mut part: Vec<usize> = (0..roots.len())
                .filter(|&index| self.cut[index].rows.is_some() == takes_rows)
                .collect();
            // Outputs that share an input come together, so that it need not be held for long.
            part.sort_by_key(|&index| rarest_inputs[roots[index].index()]);
            let packed = packs(nodes, pairing, &roots, &part, |_| bound.rows());
            let apart: Vec<_> = part.iter().map(|&index| vec![index]).collect();
            // Each output costs at least 1, so many of them need not be lowered apart to know.
            let cost = lowered(&packed).finish().cost();
            let is_cheaper = cost < part.len() || cost < lowered(&apart).finish().cost();
            chosen.extend(if is_cheaper { packed } else { apart });
        }
        let mut lowering = lowered(&chosen);
        plan.program.guards.iter().for_each(|&guard| lowering.guard(guard));
        let mut front = lowering.finish();
        for output in front.outputs.iter_mut().filter(|output| !output.is_guard) {
            output.bits = output.roots.iter().map(|&root| self.cut[root].bits).max().unwrap_or(0);
        }
        front
    }

    /// The party over whose rows the front computes an input of the back. That input is then a
    /// value for each row, or their sum.
    pub fn rows_behind(&self, input: usize) -> Option<usize> {
        self.cut[input].rows
    }

    /// Whether the front computes over any party's rows. If not, it is the same under every bound.
    pub fn takes_rows(&self) -> bool {
        self.cut.iter().any(|value| value.rows.is_some())
    }

    /// The bits of the widest value that the back tests or gives out, with the room that a test
    /// needs.
    pub fn widest(&self) -> u64 {
        self.widest
    }

    /// A hash by which members check that they cut the plan alike. `front` is that for long tables.
    pub fn digest(&self, front: &Circuit) -> [u8; 32] {
        let mut hasher = Sha256::new_with_prefix("hushmath detour 1\n");
        for circuit in [front, &self.back, &self.reply] {
            // Writing to a hash cannot fail.
            let _ = describe_circuit(circuit, &mut hasher);
        }
        hasher.finalize().into()
    }
}

/// For each node, whether the back computes it.
fn in_back(nodes: &[Node]) -> Vec<bool> {
    let (mut in_back, mut depths) = (vec![false; nodes.len()], vec![0; nodes.len()]);
    for (index, node) in nodes.iter().enumerate().filter(|(_, node)| node.owner == Owner::Joint) {
        let operands = node.op.operands();
        let each = |holds: fn(&Node) -> bool| operands.iter().all(|id| holds(&nodes[id.index()]));
        depths[index] = operands.iter().map(|id| depths[id.index()]).max().unwrap_or(0);
        let suits_front = match &node.op {
            Op::Linear(..) if node.rows.is_none() => each(|term| term.owner != Owner::Joint),
            Op::Linear(..) | Op::Sum(_) => each(|term| term.rows.is_some()),
            Op::Product(factors) => {
                let degree: u64 = factors.iter().map(|&(_, exponent)| u64::from(exponent)).sum();
                depths[index] += degree.next_power_of_two().ilog2();
                depths[index] <= FRONT_DEPTH && each(|factor| factor.rows.is_some())
            }
            _ => false,
        };
        in_back[index] = !suits_front || operands.iter().any(|id| in_back[id.index()]);
    }
    in_back
}

/// For each node, the input behind it that the fewest joint nodes use, as that number and its index.
fn rarest_inputs(nodes: &[Node]) -> Vec<(usize, usize)> {
    let mut uses = vec![0; nodes.len()];
    for node in nodes.iter().filter(|node| node.owner == Owner::Joint) {
        node.op.operands().iter().for_each(|id| uses[id.index()] += 1);
    }
    let mut rarest: Vec<(usize, usize)> = uses.into_iter().zip(0..).collect();
    for (index, node) in nodes.iter().enumerate().filter(|(_, node)| node.owner == Owner::Joint) {
        let operands = node.op.operands().into_iter().map(|id| rarest[id.index()]);
        rarest[index] = operands.min().unwrap_or_default();
    }
    rarest
}

/// For each wire of the back, the bits of the widest output or test that is computed from it by
/// arithmetic. A test needs one bit more than its operand has.
fn needed_bits(back: &Circuit) -> Vec<u64> {
    let mut wires = vec![0; back.wires.len()];
    back.outputs.iter().for_each(|output| wires[output.wire] = output.bits);
    for (index, wire) in back.wires.iter().enumerate().rev() {
        let needed = wires[index];
        let mut demand = |wire: usize, bits: u64| wires[wire] = wires[wire].max(bits);
        match &wire.gate {
            Gate::Test(_, operand, bits) => demand(*operand, bits + 1),
            Gate::Max(operand, _, bits) => demand(*operand, needed.max(bits + 1)),
            Gate::Ranked { parts, position, scale } => {
                parts.iter().flatten().for_each(|&part| demand(part, scale.value_bits + 1));
                demand(*position, needed.max(scale.position_bits + 1));
            }
            gate => gate.operands().for_each(|operand| demand(operand, needed)),
        }
    }
    wires
}

/// Puts single values side by side, and leaves each column by itself. A lane of a ciphertext must
/// have all its primes, so only values of the same width share one.
fn reply(back: &Circuit, whole: &Circuit) -> Circuit {
    let mut order: Vec<&Output> = back.outputs.iter().collect();
    order.sort_by_key(|output| (output.shape.rows, output.bits));
    let alike =
        |a: &&Output, b: &&Output| a.shape.rows.or(b.shape.rows).is_none() && a.bits == b.bits;
    let together = |pack: &[&Output]| Output {
        shape: Shape { lanes: pack.len(), rows: pack[0].shape.rows },
        roots: pack.iter().map(|output| output.roots[0]).collect(),
        ..pack[0].clone()
    };
    let packs = order.chunk_by(alike).flat_map(|alike| alike.chunks(PACKED_SLOTS / 2));
    let guards = whole.outputs[whole.guards()].iter().cloned();
    Circuit { outputs: packs.map(together).chain(guards).collect(), ..Circuit::default() }
}
