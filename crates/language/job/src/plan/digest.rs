//! A plan's digest.

use std::io::{self, Write};

use sha2::{Digest, Sha256};

use super::Plan;
use crate::circuit::{Circuit, Gate, RankScale, Shape, Test};
use crate::graph::{Fold, Op, Source};

impl Plan {
    /// Members compare this before they work together. It covers what every local step computes and
    /// how the joint step uses it, so two releases that plan a job differently notice.
    pub fn digest(&self) -> [u8; 32] {
        let mut hasher = Sha256::new_with_prefix("hushmath plan 1\n");
        // Writing to a hash cannot fail.
        let _ = self.describe(&mut hasher);
        hasher.finalize().into()
    }

    fn describe(&self, text: &mut impl Write) -> io::Result<()> {
        for node in &self.program.nodes {
            match &node.op {
                Op::Constant(value) => write!(text, "constant {value:x}"),
                Op::Source(party, Source::Column(column)) => {
                    write!(text, "column {party} {column}")
                }
                Op::Source(party, Source::Present(column)) => {
                    write!(text, "present {party} {column}")
                }
                Op::Source(party, Source::Key) => write!(text, "key {party}"),
                Op::Source(party, Source::RowNumber) => write!(text, "row {party}"),
                Op::Source(party, Source::RowCount) => write!(text, "rows {party}"),
                Op::Source(party, Source::KeyDigest(limb)) => write!(text, "keys {party} {limb}"),
                Op::Source(party, Source::One) => write!(text, "one {party}"),
                Op::Source(party, Source::Ones) => write!(text, "ones {party}"),
                Op::Linear(constant, terms) => {
                    write!(text, "linear {constant:x}")?;
                    terms.iter().try_for_each(|(_, factor)| write!(text, " {factor:x}"))
                }
                Op::Product(factors) => {
                    factors.iter().try_for_each(|(_, exponent)| write!(text, "^{exponent}"))
                }
                Op::Test(test, _) => write!(text, "{}", test_name(*test)),
                Op::PerKey(Fold::Sum, ..) => write!(text, "sum by key"),
                Op::PerKey(Fold::Max, ..) => write!(text, "max by key"),
                Op::Sum(_) => write!(text, "sum"),
                Op::Max(_, floor) => write!(text, "max {floor:x}"),
                Op::Ranked(ranking) => describe_ranking(ranking.parts.len(), ranking.scale, text),
                Op::Local(function, _) => write!(text, "{function}"),
            }?;
            node.op
                .operands()
                .iter()
                .try_for_each(|operand| write!(text, " #{}", operand.index()))?;
            writeln!(text)?;
        }
        if let Some(join) = self.join() {
            for &party in join.parties() {
                write!(text, "join {party} {} ", join.set_of(party))?;
            }
            writeln!(text, "{}", join.positions())?;
        }
        describe_circuit(&self.circuit, text)?;
        self.fits_rows_of.map_or(Ok(()), |party| write!(text, "fitted to {party}"))
    }
}

pub(super) fn describe_circuit(circuit: &Circuit, text: &mut impl Write) -> io::Result<()> {
    for wire in &circuit.wires {
        match &wire.gate {
            Gate::Input(index) => circuit.inputs[*index]
                .nodes
                .iter()
                .try_for_each(|node| write!(text, "#{}", node.index())),
            Gate::Add(a, b) => write!(text, "add {a} {b}"),
            Gate::Scale(a, factor) => write!(text, "scale {a} {factor:x}"),
            Gate::Shift(a, constant) => write!(text, "shift {a} {constant:x}"),
            Gate::Multiply(a, b) => write!(text, "multiply {a} {b}"),
            Gate::Spread(a, _) => write!(text, "spread {a}"),
            Gate::Sum(a) => write!(text, "sum {a}"),
            Gate::Test(test, a, bits) => write!(text, "{} {a} {bits}", test_name(*test)),
            Gate::Max(a, floor, bits) => write!(text, "max {a} {floor:x} {bits}"),
            Gate::Local(function, wires) => write!(text, "{function} {wires:?}"),
            Gate::Keep(a) => write!(text, "keep {a}"),
            gate @ Gate::Ranked { parts, scale, .. } => {
                describe_ranking(parts.len(), *scale, text)?;
                gate.operands().try_for_each(|wire| write!(text, " {wire}"))
            }
        }?;
        let Shape { lanes, rows } = wire.shape;
        writeln!(text, " {lanes} {}", rows.map_or(0, |party| party + 1))?;
    }
    for output in &circuit.outputs {
        writeln!(text, "output {} {} {}", output.wire, output.bits, output.is_guard)?;
    }
    let mut roots = circuit.outputs.iter().flat_map(|output| &output.roots);
    roots.try_for_each(|root| write!(text, "{root} "))
}

fn describe_ranking(parts: usize, scale: RankScale, text: &mut impl Write) -> io::Result<()> {
    let RankScale { unit, value_bits, position_bits } = scale;
    write!(text, "ranked {parts} {unit} {value_bits} {position_bits}")
}

fn test_name(test: Test) -> &'static str {
    match test {
        Test::Negative => "negative",
        Test::Zero => "zero",
    }
}
