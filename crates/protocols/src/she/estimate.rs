//! The time and memory that a job under `she` should take, and the progress that follows from the
//! times.

use hushmath_daemon::Session;
use hushmath_member::Result;
use hushmath_member::instance::{Estimate, ProtocolInstance, Resources};
use hushmath_net::Role;
use hushmath_she::{Counts, Forms};

use super::{PARAMETERS, She, backend};
use crate::estimate::with_common_work;
use crate::meter::{Meter, Span};

/// A party's CPU seconds for a value in each form, and for the tables of the key.
const PAILLIER: f64 = 0.0026;
const ELGAMAL: f64 = 0.0085;
const TABLES: f64 = 0.3;
const TABLE_BYTES: f64 = 20e6;
/// The receiver's CPU seconds for the key, which vary severalfold, and for each value.
const KEY: f64 = 4.0;
const DECRYPT: f64 = 0.013;
/// The CPU seconds of the server and one proxy for a switch and for a product.
const SWITCH: f64 = 0.03;
const PRODUCT: f64 = 0.13;
/// Each further proxy adds this many times as much.
const FURTHER_PROXY: f64 = 1.4;
/// The server's CPU seconds for each value of the inputs, and for each of the outputs.
const INPUT: f64 = 0.0002;
const SEAL: f64 = 0.0065;
/// An output's value takes this more if it comes from the proxies' answers.
const COMBINE: f64 = 0.02;
/// What the server holds for each value of an input, and for each step with the proxies.
const VALUE_BYTES: f64 = 5e3;
/// The proxies are asked about this many steps at a time.
const STEPS_AT_ONCE: u64 = 512;

/// The CPU seconds of the joint step, by where it reports them.
struct Times {
    inputs: f64,
    proxies: f64,
    outputs: f64,
}

impl She {
    pub(super) fn resources(&self) -> Estimate {
        let rows = self.plan.most_rows();
        let mut encrypting = vec![TABLES; rows.len()];
        for (index, input) in self.plan.circuit().inputs().iter().enumerate() {
            let price = match self.forms(index) {
                Forms::Paillier => PAILLIER,
                Forms::ElGamal => ELGAMAL,
                _ => PAILLIER + ELGAMAL,
            };
            encrypting[input.party] += input.shape.count(&rows) as f64 * price;
        }
        let party = |party: usize| Resources::new(encrypting[party], TABLE_BYTES);
        let outputs = self.output_values(&rows) as f64;
        let receiver = Resources::new(KEY + outputs * DECRYPT, 0.0);

        let counts = self.dry_run().map(|dry_run| dry_run.counts).unwrap_or_default();
        let times = self.times(&rows, counts);
        let held = (self.input_values(&rows) as f64 + steps(counts) as f64) * VALUE_BYTES;
        let daemons = Resources::new(
            TABLES + times.inputs + times.proxies + times.outputs,
            held.min(self.needs(Role::Server).memory as f64),
        );
        with_common_work(&self.plan, party, receiver, daemons)
    }

    /// The server asks the proxies in turn, and all but the last a second time, to open.
    pub(super) fn round_trips(&self, counts: Counts) -> u64 {
        let questions = counts.batches + steps(counts) / STEPS_AT_ONCE;
        questions.saturating_mul(2 * self.plan.job().proxies() as u64 - 1)
    }

    fn times(&self, rows: &[u64], counts: Counts) -> Times {
        let products = counts.mixed_products as f64 + counts.interactive_products as f64;
        let proxies = 1.0 + FURTHER_PROXY * (self.plan.job().proxies() - 1) as f64;
        let outputs = self.output_values(rows);
        Times {
            inputs: self.input_values(rows) as f64 * INPUT,
            proxies: proxies * (counts.switches as f64 * SWITCH + products * PRODUCT),
            outputs: outputs as f64 * SEAL + outputs.min(steps(counts)) as f64 * COMBINE,
        }
    }

    fn input_values(&self, rows: &[u64]) -> u64 {
        let inputs = self.plan.circuit().inputs().iter();
        inputs.map(|input| input.shape.count(rows)).fold(0, u64::saturating_add)
    }

    fn output_values(&self, rows: &[u64]) -> u64 {
        let outputs = self.plan.circuit().values().iter();
        outputs.map(|output| output.shape.count(rows)).fold(0, u64::saturating_add)
    }
}

/// How many steps take the proxies' help.
pub(super) fn steps(counts: Counts) -> u64 {
    counts
        .switches
        .saturating_add(counts.mixed_products)
        .saturating_add(counts.interactive_products)
}

/// The progress of the joint step. The evaluator puts its work off, so the inputs that it has read
/// say little, and most is told by the proxies' answers.
pub(super) struct Progress<'a> {
    /// Its steps are the microseconds that the work should take.
    meter: Meter<'a>,
    answer_byte: f64,
    output: f64,
}

impl<'a> Progress<'a> {
    pub(super) fn new(she: &She, session: &'a Session, rows: &[u64]) -> Result<Self> {
        let counts = backend::dry_run(&she.plan, rows)?.counts;
        let Times { inputs, proxies, outputs } = she.times(rows, counts);
        // The last proxy answers each step with a ciphertext, and a mixed product with two.
        let answers = steps(counts) as f64 + counts.mixed_products as f64;
        Ok(Progress {
            meter: Meter::new(session, Span::WHOLE, microseconds(inputs + proxies + outputs)),
            answer_byte: proxies / (answers.max(1.0) * PARAMETERS.ciphertext_bytes() as f64),
            output: outputs / she.output_values(rows).max(1) as f64,
        })
    }

    /// Counts values that were read. Like the others, this fails if the job is to stop.
    pub(super) fn read(&self, values: u64) -> Result<()> {
        self.meter.advance(microseconds(values as f64 * INPUT))
    }

    /// Counts bytes of the last proxy's answers.
    pub(super) fn answered(&self, bytes: usize) -> Result<()> {
        self.meter.advance(microseconds(bytes as f64 * self.answer_byte))
    }

    /// Counts values of the outputs.
    pub(super) fn sealed(&self, values: usize) -> Result<()> {
        self.meter.advance(microseconds(values as f64 * self.output))
    }
}

fn microseconds(seconds: f64) -> u64 {
    (seconds * 1e6) as u64
}
