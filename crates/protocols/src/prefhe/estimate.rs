//! The time and memory that a PREFHE job should take, and the progress that follows from the times.

use hushmath_daemon::Session;
use hushmath_member::instance::{Estimate, PartyRows, Resources};

use super::Prefhe;
use crate::estimate::{CORES, with_common_work};
use crate::meter::Meter;
use crate::slots::{Part, Prices, Work};

/// Making, sending and loading a key, in CPU seconds for each byte of [`Prefhe::key_bytes`].
const KEY_BYTE: f64 = 8e-9;
/// Carrying a byte between the daemons, in CPU seconds at both ends together.
const LINK_BYTE: f64 = 2e-9;

/// The daemons' stages between the last upload and the last reply.
#[derive(Clone, Copy)]
pub(super) enum Stage {
    /// Under `prefhe-lite`, having the dealer encrypt the parties' keystreams.
    Keystreams,
    Evaluate,
    /// Walking the back of a detour. Its steps are the bytes that the daemons exchange.
    Detour,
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
            let records = self.layout(upload).records(upload) as f64;
            match is_masked {
                true => Resources::new(self.uploads.bytes(self, upload) as f64 * KEY_BYTE, 0.0),
                false => Resources::new(records * prices.encrypt, held(records)),
            }
        };
        let replies = self.reply_records(&rows) as f64;
        let receiver = Resources::new(prices.encrypt + replies * prices.decrypt, held(replies));

        let uploads = self.all_records(&rows) as f64 * prices.receive;
        let [keystreams, evaluate, detour, prepare, release] = self.stages(&rows);
        let seconds = keys * KEY_BYTE
            + uploads
            + keystreams.seconds
            + evaluate.seconds
            + detour.seconds
            + prepare.seconds
            + self.plan.job().receivers().len() as f64 * release.seconds;
        // Keys and a question's ciphertexts are held both packed and unpacked.
        let memory = evaluate.memory.max(detour.memory) + 2.0 * (keys + self.batch_bytes() as f64);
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
    fn stages(&self, row_counts: &[u64]) -> [Work; 5] {
        let prices = self.prices();
        let masked = u64::from(self.uploads.takes_keystream());
        let inputs = self.all_records(row_counts);
        let replies = self.reply_records(row_counts);
        // Masked inputs are added to their keystreams as they are loaded.
        let mut evaluate =
            Work { seconds: (masked * inputs) as f64 * prices.plain, ..Work::default() };
        for Part { sizing, outputs, .. } in self.parts(row_counts) {
            // The sizing has walked the same circuit, so this walk cannot fail.
            let part = Work::of(&sizing.circuit, &outputs, row_counts, prices).unwrap_or_default();
            evaluate.seconds += part.seconds;
            evaluate.transfers += part.transfers;
            evaluate.memory = evaluate.memory.max(part.memory);
        }
        let back = self.back_work(row_counts);
        let detour = Work {
            seconds: back.cost.nanoseconds as f64 * 1e-9 + back.cost.bytes as f64 * LINK_BYTE,
            transfers: back.cost.bytes,
            memory: back.memory as f64,
        };
        let blinding = self.most_checks() as f64 * (prices.encrypt + prices.plain)
            + self.plan.circuit().guards().len() as f64 * prices.plain;
        [
            Work::each(masked * inputs, prices.encrypt),
            evaluate,
            detour,
            Work::each(replies, prices.prepare + blinding),
            Work::each(replies, prices.release),
        ]
    }

    /// How many ciphertexts all parties' inputs take.
    pub(super) fn all_records(&self, row_counts: &[u64]) -> u64 {
        let uploads = row_counts.iter().enumerate().map(|(party, &rows)| PartyRows { party, rows });
        uploads.map(|upload| self.layout(upload).records(upload)).sum()
    }

    fn prices(&self) -> Prices {
        Prices::single_key(&self.sizing.parameters)
    }
}
