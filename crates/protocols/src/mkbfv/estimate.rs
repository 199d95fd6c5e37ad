//! The time and memory that a job under `mkbfv` should take, and the progress that follows from the
//! times.

use hushmath_daemon::Session;
use hushmath_member::instance::{Estimate, PartyRows, Resources};

use super::Mkbfv;
use super::proxy::BATCH;
use crate::estimate::{CORES, with_common_work};
use crate::meter::Meter;
use crate::slots::{Prices, Sizing, Work};

/// The CPU seconds for each byte of an uploaded key: to make and send it, to check and store it,
/// and to load it.
const MAKE_KEY_BYTE: f64 = 4e-9;
const RECEIVE_KEY_BYTE: f64 = 3e-9;
const LOAD_KEY_BYTE: f64 = 2e-9;

/// The daemons' stages between the last upload and the last reply.
#[derive(Clone, Copy)]
pub(super) enum Stage {
    Evaluate,
    /// Making one receiver's reply.
    Release,
}

impl Mkbfv {
    pub(super) fn resources(&self) -> Estimate {
        let (rows, prices) = (self.plan.most_rows(), self.prices());
        let parties = self.parameters.parties();
        // A party holds a batch of keys.
        let largest_key =
            self.parts.iter().flatten().map(|part| part.bytes(&self.parameters)).max();
        let batch = (2 * CORES * largest_key.unwrap_or(0)) as f64;
        let party = |party| {
            let records = self.sizing.layout.records(PartyRows::most(&self.plan, party)) as f64;
            let keys = self.key_bytes(party, |_| true) as f64;
            Resources::new(records * prices.encrypt + keys * MAKE_KEY_BYTE, keys.min(batch))
        };
        let decryptions = (self.most_reply_records() as f64 + 1.0) * parties as f64;
        let masks = (self.parts.len() + 2) * self.parameters.ciphertext_memory(parties);
        let receiver = Resources::new(decryptions * prices.decrypt, masks as f64);

        let uploads = self.sizing.layout.all_records(&rows) as f64 * prices.receive
            + self.all_key_bytes() * RECEIVE_KEY_BYTE;
        let [evaluate, release] = self.stages(&rows);
        let receivers = self.plan.job().receivers().len() as f64;
        let seconds = uploads + evaluate.seconds + receivers * release.seconds;
        let keys = self.parts.len().min(CORES) * self.key_memory();
        let products = usize::from(self.sizing.keys.relinearization) * CORES;
        let question = (self.most_reply_records() as f64 / BATCH as f64).min(1.0);
        let memory = evaluate.memory
            + (keys + products * self.parameters.product_memory()) as f64
            + question * self.question_memory() as f64;
        let daemons = Resources::new(seconds, memory);
        with_common_work(&self.plan, party, receiver, daemons)
    }

    /// A meter for a stage. Its steps are the ciphertexts that the stage loads or stores.
    pub(super) fn meter<'a>(
        &self,
        session: &'a Session,
        row_counts: &[u64],
        stage: Stage,
    ) -> Meter<'a> {
        Meter::of_stage(session, self.stages(row_counts), stage as usize)
    }

    /// The work of each [`Stage`].
    fn stages(&self, row_counts: &[u64]) -> [Work; 2] {
        let prices = self.prices();
        let replies = self.sizing.reply_layout(&self.plan, row_counts).count();
        // An output has a part for each party, and each proxy that is asked works on all parts.
        let parts = self.parameters.parties() as f64;
        let asked = self.parameters.threshold() as f64;
        let Sizing { circuit, outputs, .. } = self.sizing.for_rows(row_counts);
        // The sizing has walked the same circuit, so this walk cannot fail.
        let mut evaluate = Work::of(circuit, outputs, row_counts, prices).unwrap_or_default();
        evaluate.seconds +=
            replies as f64 * parts * prices.prepare + self.all_key_bytes() * LOAD_KEY_BYTE;
        [evaluate, Work::each(replies, parts * asked * prices.release / 2.0)]
    }

    fn all_key_bytes(&self) -> f64 {
        (0..self.parameters.parties()).map(|party| self.key_bytes(party, |_| true) as f64).sum()
    }

    fn prices(&self) -> Prices {
        Prices::multi_key(&self.sizing.parameters, self.parameters.parties())
    }
}
