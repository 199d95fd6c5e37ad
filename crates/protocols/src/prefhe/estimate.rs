//! The time and memory that a PREFHE job should take, and the progress that follows from the times.

use hushmath_daemon::Session;
use hushmath_member::instance::{Estimate, PartyRows, Resources};

use super::Prefhe;
use crate::estimate::{CORES, with_common_work};
use crate::meter::Meter;
use crate::slots::{Prices, Work};

/// Making, sending and loading a key, in CPU seconds for each byte of [`Prefhe::key_bytes`].
const KEY_BYTE: f64 = 8e-9;

/// The daemons' stages between the last upload and the last reply.
#[derive(Clone, Copy)]
pub(super) enum Stage {
    /// Under `prefhe-lite`, making the inputs' ciphertexts.
    Unmask,
    Evaluate,
    Prepare,
    /// Making one receiver's reply.
    Release,
}

impl Prefhe {
    pub(super) fn resources(&self) -> Estimate {
        let (rows, prices) = (self.plan.most_rows(), self.prices());
        let is_masked = self.uploads.takes_keystream();
        let keys = self.key_bytes() as f64;
        // A participant has a key, and a few ciphertexts for each core.
        let ciphertext = self.sizing.parameters.ciphertext_bytes() as f64;
        let held = |records: f64| ciphertext * (12.0 + 2.0 * records.min(4.0 * CORES as f64));
        let party = |party| {
            let upload = PartyRows::most(&self.plan, party);
            let records = self.sizing.layout.records(upload) as f64;
            match is_masked {
                true => Resources::new(self.uploads.bytes(self, upload) as f64 * KEY_BYTE, 0.0),
                false => Resources::new(records * prices.encrypt, held(records)),
            }
        };
        let replies = self.reply_records(&rows) as f64;
        let receiver = Resources::new(prices.encrypt + replies * prices.decrypt, held(replies));

        let uploads = self.sizing.layout.all_records(&rows) as f64 * prices.receive;
        let [unmask, evaluate, prepare, release] = self.stages(&rows);
        let seconds = keys * KEY_BYTE
            + uploads
            + unmask.seconds
            + evaluate.seconds
            + prepare.seconds
            + self.plan.job().receivers().len() as f64 * release.seconds;
        // Keys and a question's ciphertexts are held both packed and unpacked.
        let memory = evaluate.memory + 2.0 * (keys + self.batch_bytes() as f64);
        with_common_work(&self.plan, party, receiver, Resources::new(seconds, memory))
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
    fn stages(&self, row_counts: &[u64]) -> [Work; 4] {
        let prices = self.prices();
        let masked = u64::from(self.uploads.takes_keystream());
        let inputs = self.sizing.layout.all_records(row_counts);
        let replies = self.reply_records(row_counts);
        // The sizing has walked the same circuit, so this walk cannot fail.
        let evaluate = Work::of(self.plan.circuit(), &self.sizing.outputs, row_counts, prices);
        let blinding = self.most_checks() as f64 * (prices.encrypt + prices.plain)
            + self.plan.circuit().guards().len() as f64 * prices.plain;
        [
            Work::each(masked * inputs, prices.encrypt + prices.plain),
            evaluate.unwrap_or_default(),
            Work::each(replies, prices.prepare + blinding),
            Work::each(replies, prices.release),
        ]
    }

    fn prices(&self) -> Prices {
        Prices::single_key(&self.sizing.parameters)
    }
}
