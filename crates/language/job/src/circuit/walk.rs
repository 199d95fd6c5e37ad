//! Evaluates a circuit in any kind of arithmetic, through the [`Backend`] trait.

use std::collections::HashMap;
use std::ops::Range;

use num_bigint::BigInt;

use super::extreme::{greater, greatest};
use super::rank::{ByProducts, KeptRows, Ranking, descend};
use super::schedule::{Action, Order, schedule};
use super::{Circuit, Gate, LocalFunction, Test};

/// Consecutive rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Block {
    /// The first row, counted from zero. It is a multiple of [`Backend::block_rows`].
    pub start: u64,
    /// The number of rows. It is zero only in the one block of a table with no rows.
    pub rows: u64,
}

/// An arithmetic in which a circuit can run: clear integers, ciphertexts, shares or noise bounds.
///
/// A value is a single one or a block of rows. The two operands of a sum or product have the same
/// shape, and every operation works lane by lane.
pub trait Backend: Sized {
    /// What a wire carries.
    type Value;
    /// Why an operation can fail.
    type Error;

    /// How many rows to take at a time, which is at least one.
    fn block_rows(&self) -> u64;
    /// One of [`Circuit::inputs`]. `block` is `None` for a single value.
    fn input(&mut self, index: usize, block: Option<Block>) -> Result<Self::Value, Self::Error>;
    /// Takes one of [`Circuit::outputs`]. The blocks of one output come in order.
    fn output(
        &mut self,
        index: usize,
        block: Option<Block>,
        value: &Self::Value,
    ) -> Result<(), Self::Error>;
    /// `a + b`.
    fn add(&mut self, a: &Self::Value, b: &Self::Value) -> Result<Self::Value, Self::Error>;
    /// `value * factor`.
    fn scale(&mut self, value: &Self::Value, factor: &BigInt) -> Result<Self::Value, Self::Error>;
    /// `value + constant`.
    fn shift(&mut self, value: &Self::Value, constant: &BigInt)
    -> Result<Self::Value, Self::Error>;
    /// The product of each pair.
    fn multiply(
        &mut self,
        pairs: &[(&Self::Value, &Self::Value)],
    ) -> Result<Vec<Self::Value>, Self::Error>;
    /// A single value, repeated in each of `rows` rows.
    fn spread(&mut self, value: &Self::Value, rows: u64) -> Result<Self::Value, Self::Error>;
    /// The sum of a block's rows, as a single value.
    fn sum(&mut self, value: &Self::Value) -> Result<Self::Value, Self::Error>;
    /// The answer to each test, of a value whose magnitude has at most the bits given.
    fn test(
        &mut self,
        tests: &[(Test, &Self::Value, u64)],
    ) -> Result<Vec<Self::Value>, Self::Error>;
    /// Some of a block's rows, as a block. Only circuits with tests need it.
    fn gather(&mut self, value: &Self::Value, rows: Range<u64>)
    -> Result<Self::Value, Self::Error>;
    /// Puts a block by for [`Backend::ranked`], which alone is given the result.
    fn keep(&mut self, block: &Self::Value) -> Result<Self::Value, Self::Error> {
        self.scale(block, &BigInt::from(1))
    }
    /// The result of each ranking. By default the rows must come as bits, and stay in memory.
    fn ranked(
        &mut self,
        rankings: &[Ranking<'_, Self::Value>],
    ) -> Result<Vec<Self::Value>, Self::Error> {
        descend(self, rankings, &mut ByProducts::new(rankings))
    }
    /// A function of values that have one shape. Only the back end for the clear is asked, since a
    /// joint step takes the result as a party's input.
    fn local(&mut self, _: &LocalFunction, _: &[&Self::Value]) -> Result<Self::Value, Self::Error> {
        unreachable!("a joint step has no local function")
    }
}

impl Circuit {
    /// Computes `outputs`, which are indices into [`Circuit::outputs`], and only what they need.
    ///
    /// # Panics
    ///
    /// If `row_counts` lacks an entry for a party, or the back end answers a batch with too few values.
    pub fn walk<B: Backend>(
        &self,
        outputs: &[usize],
        row_counts: &[u64],
        order: Order,
        backend: &mut B,
    ) -> Result<(), B::Error> {
        let mut walker =
            Walker { circuit: self, backend, values: HashMap::new(), kept: HashMap::new() };
        for pass in schedule(self, outputs, order) {
            let rows = pass.rows.and_then(|shape| shape.rows).map(|party| row_counts[party]);
            let (total, stride) = (rows.unwrap_or(0), walker.backend.block_rows().max(1));
            for start in (0..total.div_ceil(stride).max(1)).map(|index| index * stride) {
                let block = rows.map(|_| Block { start, rows: stride.min(total - start) });
                for step in &pass.steps {
                    match step.action {
                        Action::Compute(ref wires) => walker.compute(wires, block)?,
                        Action::Output(index) => walker.backend.output(
                            index,
                            block,
                            &walker.values[&self.outputs[index].wire],
                        )?,
                    }
                    walker.forget(&step.last_used);
                }
            }
            walker.forget(&pass.last_used);
        }
        Ok(())
    }
}

struct Walker<'a, B: Backend> {
    circuit: &'a Circuit,
    backend: &'a mut B,
    /// The value of each live wire. A sum or maximum whose pass is running has its value over the
    /// blocks so far.
    values: HashMap<usize, B::Value>,
    /// The blocks of each live [`Gate::Keep`], each with its number of rows.
    kept: HashMap<usize, Vec<(u64, B::Value)>>,
}

impl<B: Backend> Walker<'_, B> {
    fn compute(&mut self, wires: &[usize], block: Option<Block>) -> Result<(), B::Error> {
        let (backend, values) = (&mut *self.backend, &self.values);
        let gates = wires.iter().map(|&wire| &self.circuit.wires[wire].gate);
        let rows = block.map_or(1, |block| block.rows);
        let so_far = values.get(&wires[0]);
        let results = match &self.circuit.wires[wires[0]].gate {
            Gate::Input(index) => vec![backend.input(*index, block)?],
            Gate::Add(a, b) => vec![backend.add(&values[a], &values[b])?],
            Gate::Scale(a, factor) => vec![backend.scale(&values[a], factor)?],
            Gate::Shift(a, constant) => vec![backend.shift(&values[a], constant)?],
            Gate::Spread(a, _) => vec![backend.spread(&values[a], rows)?],
            Gate::Multiply(..) => {
                let pair = |gate: &Gate| {
                    if let Gate::Multiply(a, b) = gate {
                        Some((&values[a], &values[b]))
                    } else {
                        None
                    }
                };
                backend.multiply(&gates.filter_map(pair).collect::<Vec<_>>())?
            }
            Gate::Test(..) => {
                let test = |gate: &Gate| {
                    if let Gate::Test(test, a, bits) = gate {
                        Some((*test, &values[a], *bits))
                    } else {
                        None
                    }
                };
                backend.test(&gates.filter_map(test).collect::<Vec<_>>())?
            }
            Gate::Sum(a) => {
                let sum = backend.sum(&values[a])?;
                vec![if let Some(so_far) = so_far { backend.add(so_far, &sum)? } else { sum }]
            }
            Gate::Max(..) => self.maxima(wires, rows)?,
            Gate::Keep(a) => {
                let block = backend.keep(&values[a])?;
                self.kept.entry(wires[0]).or_default().push((rows, block));
                Vec::new()
            }
            Gate::Ranked { .. } => self.rankings(wires)?,
            Gate::Local(function, operands) => {
                let operands: Vec<_> = operands.iter().map(|wire| &values[wire]).collect();
                vec![backend.local(function, &operands)?]
            }
        };
        self.values.extend(wires.iter().copied().zip(results));
        Ok(())
    }

    /// The value of each [`Gate::Max`] after one more block of `rows` rows.
    fn maxima(&mut self, wires: &[usize], rows: u64) -> Result<Vec<B::Value>, B::Error> {
        let (backend, values) = (&mut *self.backend, &self.values);
        let (mut blocks, mut floors, mut so_far) = (Vec::new(), Vec::new(), Vec::new());
        for wire in wires {
            if let Gate::Max(a, floor, bits) = &self.circuit.wires[*wire].gate {
                blocks.push((&values[a], *bits));
                floors.push(floor);
                so_far.extend(values.get(wire).map(|value| (value, *bits)));
            }
        }
        if rows == 0 {
            let mut floor = |index: usize| {
                let zero = backend.sum(blocks[index].0)?;
                backend.shift(&zero, floors[index])
            };
            return (0..wires.len()).map(&mut floor).collect();
        }
        let best = greatest(backend, &blocks, rows)?;
        if so_far.is_empty() { Ok(best) } else { greater(backend, &so_far, &best) }
    }

    fn rankings(&mut self, wires: &[usize]) -> Result<Vec<B::Value>, B::Error> {
        let gates = || wires.iter().map(|&wire| &self.circuit.wires[wire].gate);
        // A single value takes part as a block of one row.
        let mut singles = HashMap::new();
        for gate in gates() {
            for digit in gate.operands().skip(1).filter(|digit| !self.kept.contains_key(digit)) {
                let row = self.backend.spread(&self.values[&digit], 1)?;
                singles.insert(digit, vec![(1, self.backend.keep(&row)?)]);
            }
        }
        let blocks_of = |digit: &usize| self.kept.get(digit).unwrap_or_else(|| &singles[digit]);
        let mut rankings = Vec::new();
        for gate in gates() {
            let Gate::Ranked { parts, position, scale } = gate else { continue };
            let mut blocks = Vec::new();
            for part in parts {
                for (index, &(rows, _)) in blocks_of(&part[0]).iter().enumerate() {
                    let digits = part.iter().map(|digit| &blocks_of(digit)[index].1).collect();
                    blocks.extend((rows > 0).then_some(KeptRows { rows, digits }));
                }
            }
            rankings.push(Ranking { blocks, position: &self.values[position], scale: *scale });
        }
        self.backend.ranked(&rankings)
    }

    fn forget(&mut self, wires: &[usize]) {
        for wire in wires {
            self.values.remove(wire);
            self.kept.remove(wire);
        }
    }
}
