//! Walks a circuit on row counts, to find what it takes from the preprocessing.

use std::convert::Infallible;
use std::ops::Range;

use hushmath_job::circuit::{Backend, Block, Order, Test};
use hushmath_spdz::Demand;
use num_bigint::BigInt;

use super::Spdz;
use super::values::RECORD_VALUES;

/// At most this many triples, bits or masks are made ahead. The rest are made as they are needed.
const MOST_IN_STOCK: u64 = 1 << 19;
/// The most rounds of a sign test. A zero test has one fewer.
const TEST_ROUNDS: u64 = 9;

impl Spdz {
    /// What the whole job takes from the preprocessing.
    pub(super) fn demand(&self, rows: &[u64]) -> Demand {
        let inputs = rows.iter().enumerate().map(|(party, &rows)| self.input_demand(party, rows));
        let outputs =
            self.receivers().map(|player| Demand::outputs(player, self.output_values(rows)));
        let guarded = !self.plan.circuit().guards().is_empty();
        inputs.chain(outputs).sum::<Demand>()
            + Demand::zero_checks(guarded.into())
            + self.count(rows).demand
    }

    /// Each record of an input is checked by itself, and all have about as many bits.
    fn input_demand(&self, party: usize, rows: u64) -> Demand {
        let records = self.input_values(party, rows).div_ceil(RECORD_VALUES as u64);
        let bits = self.input_bits(party, rows).div_ceil(records.max(1));
        let mut demand = Demand::inputs_within(party, bits);
        let counts = demand.masks.values_mut().chain([&mut demand.triples]);
        counts.for_each(|count| *count = count.saturating_mul(records));
        demand
    }

    /// As much of the job's demand as a player holds at once.
    pub(super) fn stock(&self, rows: &[u64]) -> Demand {
        let mut demand = self.demand(rows);
        let counts = demand.masks.values_mut().chain([&mut demand.triples, &mut demand.bits]);
        counts.for_each(|count| *count = MOST_IN_STOCK.min(*count));
        demand
    }

    /// A bound on the shares that the joint step holds for each row of a block.
    pub(super) fn shares_per_row(&self) -> u64 {
        self.shares(&vec![1; self.plan.job().parties().len()])
    }

    /// The shares on all wires of the joint step.
    pub(super) fn shares(&self, rows: &[u64]) -> u64 {
        self.count(rows).shares
    }

    /// The rounds of the joint step, if all rows fit one block.
    pub(super) fn online_rounds(&self, rows: &[u64]) -> u64 {
        self.count(rows).rounds
    }

    fn count(&self, rows: &[u64]) -> Counter {
        let circuit = self.plan.circuit();
        let mut counter = Counter::default();
        let outputs: Vec<usize> = (0..circuit.outputs().len()).collect();
        let Ok(()) = circuit.walk(&outputs, rows, Order::ByLevel, &mut counter);
        counter
    }
}

/// The triples that a demand takes, counting the one that makes each random bit.
pub(super) fn triples(demand: &Demand) -> u64 {
    demand.triples.saturating_add(demand.bits)
}

/// The bits of a compared value, as the SPDZ crate takes them.
pub(super) fn width(bits: u64) -> u32 {
    bits.try_into().unwrap_or(u32::MAX)
}

fn of_tests(test: Test, count: u64, bits: u64) -> Demand {
    match test {
        Test::Negative => Demand::negative_tests_within(count, width(bits)),
        Test::Zero => Demand::zero_tests_within(count, width(bits)),
    }
}

/// A back end whose values are row counts.
#[derive(Default)]
struct Counter {
    demand: Demand,
    shares: u64,
    rounds: u64,
}

impl Counter {
    fn wire(&mut self, rows: u64) -> Result<u64, Infallible> {
        self.shares = self.shares.saturating_add(rows);
        Ok(rows)
    }
}

impl Backend for Counter {
    type Value = u64;
    type Error = Infallible;

    fn block_rows(&self) -> u64 {
        u64::MAX
    }

    fn input(&mut self, _: usize, block: Option<Block>) -> Result<u64, Infallible> {
        self.wire(block.map_or(1, |block| block.rows))
    }

    fn output(&mut self, _: usize, _: Option<Block>, _: &u64) -> Result<(), Infallible> {
        Ok(())
    }

    fn add(&mut self, rows: &u64, _: &u64) -> Result<u64, Infallible> {
        self.wire(*rows)
    }

    fn scale(&mut self, rows: &u64, _: &BigInt) -> Result<u64, Infallible> {
        self.wire(*rows)
    }

    fn shift(&mut self, rows: &u64, _: &BigInt) -> Result<u64, Infallible> {
        self.wire(*rows)
    }

    fn multiply(&mut self, pairs: &[(&u64, &u64)]) -> Result<Vec<u64>, Infallible> {
        self.rounds += 1;
        self.demand += pairs.iter().map(|(rows, _)| Demand::products(**rows)).sum();
        pairs.iter().map(|(rows, _)| self.wire(**rows)).collect()
    }

    fn spread(&mut self, _: &u64, rows: u64) -> Result<u64, Infallible> {
        self.wire(rows)
    }

    fn sum(&mut self, _: &u64) -> Result<u64, Infallible> {
        Ok(1)
    }

    fn test(&mut self, tests: &[(Test, &u64, u64)]) -> Result<Vec<u64>, Infallible> {
        self.rounds += TEST_ROUNDS;
        self.demand += tests.iter().map(|&(test, rows, bits)| of_tests(test, *rows, bits)).sum();
        tests.iter().map(|(_, rows, _)| self.wire(**rows)).collect()
    }

    fn gather(&mut self, _: &u64, rows: Range<u64>) -> Result<u64, Infallible> {
        self.wire(rows.end - rows.start)
    }
}
