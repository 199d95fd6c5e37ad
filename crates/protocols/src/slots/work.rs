//! Walks a circuit on counts of ciphertexts, to estimate its time and memory.

use std::cell::Cell;
use std::rc::Rc;

use hushmath_bfv::{Parameters, Rotation};
use hushmath_job::circuit::{Block, Circuit, Order};
use hushmath_member::Result;
use num_bigint::BigInt;

use super::backend::{SlotBackend, Slots};
use super::chunks;
use crate::estimate::CORES;

/// The ciphertexts of a block, on the machine that estimates are for.
const CHUNKS_AT_ONCE: u64 = 2 * CORES as u64;
/// The polynomials that a prime's tables and an operation's temporaries are worth in memory.
const OTHER_POLYNOMIALS: u64 = 40;

/// The CPU seconds that an operation takes on one ciphertext under one key.
///
/// Each is a number of nanoseconds for every *word*: a coefficient modulo one prime of Q. A key
/// switch also grows with the number of those primes.
#[derive(Clone, Copy)]
pub(crate) struct Prices {
    degree: usize,
    limbs: usize,
    /// The most keys that a ciphertext can be under.
    most_keys: usize,
    /// Encoding, encrypting and sending, at a party or a dealer.
    pub encrypt: f64,
    /// Receiving, checking and storing, at the server.
    pub receive: f64,
    /// Masking and flooding an output, at the server.
    pub prepare: f64,
    /// Re-encrypting an output for one receiver, at all daemons together.
    pub release: f64,
    /// Receiving, decrypting and decoding, at a receiver.
    pub decrypt: f64,
    /// Reading from the disk, or writing to it.
    pub copy: f64,
    add: f64,
    /// A sum or product with a plaintext, which is encoded first.
    pub plain: f64,
    /// A product takes this for each key of each factor.
    factor: f64,
    relinearize: f64,
    rotate: f64,
}

impl Prices {
    pub(crate) fn single_key(parameters: &Parameters) -> Self {
        let limbs = parameters.ciphertext_moduli().len() as f64;
        let word = parameters.degree() as f64 * limbs * 1e-9;
        let switch = 4.0 * limbs * word;
        Prices {
            degree: parameters.degree(),
            limbs: parameters.ciphertext_moduli().len(),
            most_keys: 1,
            encrypt: 35.0 * word,
            receive: 15.0 * word,
            prepare: 100.0 * word,
            release: 150.0 * word,
            decrypt: 15.0 * word,
            copy: 6.0 * word,
            add: 2.0 * word,
            plain: 12.0 * word,
            factor: 18.0 * word,
            relinearize: switch,
            rotate: switch,
        }
    }

    /// A fresh ciphertext has half the size here, and a product is relinearized as it is made.
    pub(crate) fn multi_key(parameters: &Parameters, parties: usize) -> Self {
        let single = Prices::single_key(parameters);
        Prices {
            most_keys: parties,
            encrypt: 0.7 * single.encrypt,
            receive: 0.7 * single.receive,
            factor: single.factor + 4.0 * single.relinearize,
            relinearize: 0.0,
            ..single
        }
    }
}

/// What computing some outputs takes.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Work {
    pub seconds: f64,
    /// How many ciphertexts are loaded or stored. An input is loaded in each pass that needs it.
    pub transfers: u64,
    /// The most bytes that are held at once, without the keys.
    pub memory: f64,
}

impl Work {
    /// A stage that spends the same time on each of its ciphertexts, and holds next to none.
    pub(crate) fn each(transfers: u64, price: f64) -> Work {
        Work { seconds: transfers as f64 * price, transfers, memory: 0.0 }
    }

    /// The work under all plaintext primes, given the outputs under each.
    pub(crate) fn of(
        circuit: &Circuit,
        outputs: &[Vec<usize>],
        row_counts: &[u64],
        prices: Prices,
    ) -> Result<Work> {
        let slots = Counter { prices, work: Work::default(), held: Rc::default(), most_held: 0 };
        let mut backend = SlotBackend { circuit, slots };
        for outputs in outputs {
            circuit.walk(outputs, row_counts, Order::DepthFirst, &mut backend)?;
        }
        let Counter { work, most_held, .. } = backend.slots;
        // Each core can work under a prime of its own.
        let polynomials = outputs.len().min(CORES) as f64 * (most_held + OTHER_POLYNOMIALS) as f64;
        let memory = polynomials * (prices.degree * prices.limbs * size_of::<u64>()) as f64;
        Ok(Work { memory, ..work })
    }
}

struct Counter {
    prices: Prices,
    work: Work,
    /// The polynomials of all values that are alive.
    held: Rc<Cell<u64>>,
    most_held: u64,
}

/// Some ciphertexts, each under at most this many keys.
#[derive(Clone, Copy)]
struct Count {
    chunks: u64,
    keys: usize,
}

impl Count {
    /// The polynomials that one block of these has.
    fn polynomials(self) -> u64 {
        self.chunks.min(CHUNKS_AT_ONCE) * (self.keys as u64 + 1)
    }
}

/// A value, which counts as held until it is dropped.
struct Held {
    count: Count,
    held: Rc<Cell<u64>>,
}

impl Drop for Held {
    fn drop(&mut self) {
        self.held.set(self.held.get() - self.count.polynomials());
    }
}

impl Counter {
    /// Charges a price for each ciphertext and each of its keys.
    fn charge(&mut self, price: f64, count: Count) {
        self.work.seconds += price * count.chunks as f64 * count.keys as f64;
    }

    /// Makes a value at a price.
    fn make(&mut self, price: f64, count: Count) -> Result<Held> {
        self.charge(price, count);
        self.held.set(self.held.get() + count.polynomials());
        self.most_held = self.most_held.max(self.held.get());
        Ok(Held { count, held: Rc::clone(&self.held) })
    }

    fn transfer(&mut self, count: Count) -> Result<Held> {
        self.work.transfers = self.work.transfers.saturating_add(count.chunks);
        self.make(self.prices.copy, count)
    }

    fn joined(&self, a: Count, b: Count) -> Count {
        Count { chunks: a.chunks, keys: self.prices.most_keys.min(a.keys + b.keys) }
    }
}

impl Slots for Counter {
    type Ciphertexts = Held;

    fn degree(&self) -> usize {
        self.prices.degree
    }

    fn block_rows(&self) -> u64 {
        u64::MAX
    }

    fn load(&mut self, _: usize, block: Option<Block>) -> Result<Held> {
        let chunks = chunks(block.map_or(0, |block| block.rows), self.degree());
        self.transfer(Count { chunks, keys: 1 })
    }

    fn store(&mut self, _: usize, value: &Held, _: bool) -> Result<()> {
        self.transfer(value.count).map(drop)
    }

    fn add(&mut self, a: &Held, b: &Held) -> Result<Held> {
        self.make(self.prices.add, self.joined(a.count, b.count))
    }

    fn scale(&mut self, value: &Held, _: &BigInt) -> Result<Held> {
        self.make(self.prices.add, value.count)
    }

    fn divide(&mut self, value: &Held, _: usize) -> Result<Held> {
        self.make(self.prices.add, value.count)
    }

    fn shift(&mut self, value: &Held, _: &BigInt, _: u64) -> Result<Held> {
        self.charge(self.prices.plain, Count { keys: 1, ..value.count });
        self.make(self.prices.add, value.count)
    }

    /// Only the last ciphertext has slots to clear. The others are copied.
    fn truncate(&mut self, value: &Held, _: u64) -> Result<Held> {
        self.charge(self.prices.plain, Count { chunks: 1, ..value.count });
        self.make(self.prices.add, value.count)
    }

    fn multiply(&mut self, a: &Held, b: &Held) -> Result<Held> {
        self.charge(self.prices.factor, a.count);
        self.charge(self.prices.factor, b.count);
        self.make(self.prices.add, self.joined(a.count, b.count))
    }

    fn relinearize(&mut self, value: &Held) -> Result<Held> {
        self.make(self.prices.relinearize, value.count)
    }

    fn rotate(&mut self, value: &Held, _: Rotation) -> Result<Held> {
        self.make(self.prices.rotate, value.count)
    }

    fn repeat(&mut self, value: &Held, rows: u64) -> Result<Held> {
        self.make(self.prices.add, Count { chunks: chunks(rows, self.degree()), ..value.count })
    }

    fn fold(&mut self, value: &Held) -> Result<Held> {
        self.charge(self.prices.add, value.count);
        self.make(self.prices.add, Count { chunks: 1, ..value.count })
    }
}

#[cfg(test)]
mod tests {
    use hushmath_job::Plan;

    use super::*;
    use crate::testing::job;

    #[test]
    fn an_input_counts_in_each_pass_that_loads_it_and_a_product_costs_more_than_a_sum() {
        let parameters = Parameters::for_depth(1, 16).unwrap();
        let rows = 10 * parameters.degree();
        let work = |output: &str| {
            let rest = format!("align = 'position'\noutputs.y = '{output}'");
            let plan = Plan::new(job("prefhe", rows, "", &rest)).unwrap();
            let prices = Prices::single_key(&parameters);
            Work::of(plan.circuit(), &[vec![0]], &plan.most_rows(), prices).unwrap()
        };
        assert_eq!(work("dot(a.x, b.x)").transfers, 21);
        assert_eq!(work("a.x * b.x").transfers, 30);
        assert_eq!(work("(a.x + b.x) * dot(a.x, b.x)").transfers, 50);
        assert!(work("a.x * b.x").seconds > 2.0 * work("a.x + b.x").seconds);
    }
}
