//! Walks the back on row counts, to find what it costs and how many rows it can take at a time.

use std::convert::Infallible;
use std::ops::Range;
use std::rc::Rc;

use hushmath_job::circuit::{Backend, Block, Candidates, Order, Ranking, SEARCHES, Test, descend};
use hushmath_twoparty::Cost;
use num_bigint::BigInt;

use super::Detour;
use super::cut::Cut;
use super::ranking::BATCH_ROWS;
use super::scratch::MEMORY_BYTES;
use crate::slots::chunks;

/// Blocks are as long as this many residues on all live wires allow.
const RESIDUES_AT_ONCE: u64 = 1 << 22;
const BLOCK_ROWS: Range<u64> = 16..1 << 17;
/// A batch's operands and results are held beside the live wires, so a residue takes this many bytes.
const RESIDUE_BYTES: u64 = 3 * 8;
/// The most that the oblivious transfers and the link's queues hold, with what the allocator keeps.
const BUFFER_BYTES: u64 = 160 << 20;

/// What the back takes, when the parties have some row counts.
#[derive(Default)]
pub(in crate::prefhe) struct BackWork {
    /// The time and the traffic of both daemons together.
    pub cost: Cost,
    /// How many ciphertexts the server stores for the cut.
    pub cut_ciphertexts: u64,
    /// The bytes that each daemon puts by for rankings.
    pub scratch_bytes: u64,
    /// The bytes in memory at each daemon.
    pub memory: u64,
}

impl Detour {
    pub(in crate::prefhe) fn work(&self, row_counts: &[u64]) -> BackWork {
        let (cut, parameters) = (self.cut(row_counts), self.parameters());
        let ciphertexts = |rows, primes: usize| chunks(rows, parameters.degree()) * primes as u64;
        let cut_ciphertexts = cut
            .outputs
            .iter()
            .map(|output| ciphertexts(output.shape.count(row_counts), output.primes))
            .sum();
        let reply = self.circuits.reply.values().iter();
        let reply = reply
            .map(|output| ciphertexts(output.shape.count(row_counts), self.long.primes(output)));
        let Counter { cost, scratch_bytes, .. } = self.count(&cut, row_counts, self.block_rows());
        let ends = Cost::split(cut_ciphertexts, parameters) + Cost::join(reply.sum(), parameters);
        let cost = Cost::connect() + cost + ends;
        let rows = row_counts.iter().copied().max().unwrap_or(0).min(self.block_rows());
        let memory = RESIDUE_BYTES * self.residues_per_row() * rows
            + scratch_bytes.min(MEMORY_BYTES as u64)
            + (cost.bytes / 2).min(BUFFER_BYTES);
        BackWork { cost, cut_ciphertexts, scratch_bytes, memory }
    }

    /// How many rows the daemons take at a time. It follows from the plan alone, since they must
    /// agree on it.
    pub(super) fn block_rows(&self) -> u64 {
        let rows = RESIDUES_AT_ONCE / self.residues_per_row();
        1 << rows.clamp(BLOCK_ROWS.start, BLOCK_ROWS.end).ilog2()
    }

    /// The most residues that the live wires have for each row of a block, and one at least.
    fn residues_per_row(&self) -> u64 {
        *self.residues_per_row.get_or_init(|| {
            // With two rows, a maximum has all its kinds of wire.
            let rows = vec![2; self.plan.job().parties().len()];
            let wires = self.count(&self.cut(&self.plan.most_rows()), &rows, 2).most_live_wires;
            wires.max(1) * self.parameters().plaintext_moduli().len() as u64
        })
    }

    fn count<'a>(&'a self, cut: &'a Cut, row_counts: &[u64], block_rows: u64) -> Counter<'a> {
        let mut counter = Counter {
            detour: self,
            cut,
            block_rows,
            cost: Cost::default(),
            scratch_bytes: 0,
            live_wires: Rc::default(),
            most_live_wires: 0,
        };
        let back = &self.circuits.back;
        let outputs: Vec<usize> = (0..back.outputs().len()).collect();
        let Ok(()) = back.walk(&outputs, row_counts, Order::ByLevel, &mut counter);
        counter
    }
}

/// A back end that takes all rows as one block, and adds up what the real one would spend.
struct Counter<'a> {
    detour: &'a Detour,
    cut: &'a Cut,
    block_rows: u64,
    cost: Cost,
    scratch_bytes: u64,
    /// Each live wire over rows holds a reference to this.
    live_wires: Rc<()>,
    most_live_wires: u64,
}

/// What is known of the value on a wire.
#[derive(Clone)]
struct Wire {
    rows: u64,
    primes: usize,
    is_of_bit: bool,
    _live: Option<Rc<()>>,
}

impl<'a> Counter<'a> {
    fn wire(&mut self, rows: u64, primes: usize, is_of_bit: bool) -> Wire {
        let _live = (rows > 1).then(|| Rc::clone(&self.live_wires));
        self.most_live_wires = self.most_live_wires.max(Rc::strong_count(&self.live_wires) as u64);
        Wire { rows, primes, is_of_bit, _live }
    }

    fn moduli(&self) -> &'a [u64] {
        self.detour.parameters().plaintext_moduli()
    }

    /// Adds the cost of steps that run side by side, once for each block of `rows`.
    fn spend(&mut self, rows: u64, steps: impl IntoIterator<Item = Cost>) {
        let (mut total, mut exchanges) = (Cost::default(), 0);
        for step in steps {
            (total, exchanges) = (total + step, step.exchanges.max(exchanges));
        }
        let exchanges = exchanges.max(rows.div_ceil(self.block_rows));
        self.cost += Cost { exchanges, ..total };
    }
}

impl Backend for Counter<'_> {
    type Value = Wire;
    type Error = Infallible;

    fn block_rows(&self) -> u64 {
        u64::MAX
    }

    fn input(&mut self, index: usize, block: Option<Block>) -> Result<Wire, Infallible> {
        let primes = self.cut.outputs[self.cut.places[index].0].primes;
        Ok(self.wire(block.map_or(1, |block| block.rows), primes, false))
    }

    fn output(&mut self, _: usize, _: Option<Block>, _: &Wire) -> Result<(), Infallible> {
        Ok(())
    }

    fn add(&mut self, a: &Wire, b: &Wire) -> Result<Wire, Infallible> {
        Ok(self.wire(a.rows, a.primes.min(b.primes), false))
    }

    fn scale(&mut self, wire: &Wire, _: &BigInt) -> Result<Wire, Infallible> {
        self.spread(wire, wire.rows)
    }

    fn shift(&mut self, wire: &Wire, _: &BigInt) -> Result<Wire, Infallible> {
        self.spread(wire, wire.rows)
    }

    fn multiply(&mut self, pairs: &[(&Wire, &Wire)]) -> Result<Vec<Wire>, Infallible> {
        let (mut steps, mut general) = (Vec::new(), vec![0; self.moduli().len()]);
        for (a, b) in pairs {
            let primes = a.primes.min(b.primes);
            match a.is_of_bit || b.is_of_bit {
                true => steps.push(Cost::select(a.rows, &self.moduli()[..primes])),
                false => general[primes - 1] += a.rows,
            }
        }
        for (primes, count) in (1..).zip(general).filter(|&(_, count)| count > 0) {
            steps.push(match self.detour.encrypts_products(count) {
                true => Cost::multiply_encrypted(count, self.detour.parameters(), primes),
                false => Cost::multiply(count, &self.moduli()[..primes]),
            });
        }
        self.spend(pairs.first().map_or(0, |pair| pair.0.rows), steps);
        Ok(pairs.iter().map(|(a, b)| self.wire(a.rows, a.primes.min(b.primes), false)).collect())
    }

    fn spread(&mut self, wire: &Wire, rows: u64) -> Result<Wire, Infallible> {
        Ok(self.wire(rows, wire.primes, wire.is_of_bit))
    }

    fn sum(&mut self, wire: &Wire) -> Result<Wire, Infallible> {
        Ok(self.wire(1, wire.primes, false))
    }

    fn test(&mut self, tests: &[(Test, &Wire, u64)]) -> Result<Vec<Wire>, Infallible> {
        let moduli = self.moduli();
        let cost = |&(test, wire, bits): &(Test, &Wire, u64)| {
            let answers = match test {
                Test::Negative => Cost::is_negative(wire.rows, bits as u32),
                Test::Zero => Cost::is_zero(wire.rows, bits as u32),
            };
            answers + Cost::to_shares(wire.rows, moduli)
        };
        self.spend(tests.first().map_or(0, |test| test.1.rows), tests.iter().map(cost));
        Ok(tests.iter().map(|test| self.wire(test.1.rows, moduli.len(), true)).collect())
    }

    fn gather(&mut self, wire: &Wire, rows: Range<u64>) -> Result<Wire, Infallible> {
        Ok(self.wire(rows.end - rows.start, wire.primes, false))
    }

    fn keep(&mut self, block: &Wire) -> Result<Wire, Infallible> {
        // Its shares take a word for each prime, and its bits at most as much again.
        let bytes = block.rows.saturating_mul(2 * 8 * block.primes as u64);
        self.scratch_bytes = self.scratch_bytes.saturating_add(bytes);
        Ok(self.wire(1, block.primes, false))
    }

    fn ranked(&mut self, rankings: &[Ranking<'_, Wire>]) -> Result<Vec<Wire>, Infallible> {
        let rows =
            |ranking: &Ranking<'_, Wire>| ranking.blocks.iter().map(|block| block.rows).sum();
        let mut candidates = RankedRows(rankings.iter().map(rows).collect());
        let bits = rankings.iter().map(|ranking| ranking.scale.value_bits as u32);
        self.spend(
            0,
            candidates.0.iter().zip(bits).map(|(&rows, bits)| Cost::decompose(rows, bits)),
        );
        descend(self, rankings, &mut candidates)
    }
}

/// The number of rows of each ranking.
struct RankedRows(Vec<u64>);

impl Candidates<Counter<'_>> for RankedRows {
    fn count_ones(
        &mut self,
        counter: &mut Counter<'_>,
        active: &[usize],
        _: u64,
    ) -> Result<Vec<Wire>, Infallible> {
        let rows = SEARCHES as u64 * active.iter().map(|&ranking| self.0[ranking]).sum::<u64>();
        counter.spend(0, [Cost::and(rows) * 2 + Cost::count(rows, rows.min(BATCH_ROWS as u64))]);
        Ok(vec![counter.wire(1, counter.moduli().len(), false); SEARCHES * active.len()])
    }

    fn narrow(
        &mut self,
        _: &mut Counter<'_>,
        _: &[usize],
        _: u64,
        _: &[Wire],
    ) -> Result<(), Infallible> {
        Ok(())
    }
}
