//! What every member derives from a PREFHE job: its daemons, whom it trusts, and its sizes.

use hushmath_keyholder::SIGNATURE_BYTES;
use hushmath_member::daemons::DaemonSpec;
use hushmath_member::instance::{Cost, Estimate, Needs, PartyRows, ProtocolInstance, Trust};
use hushmath_net::Role;

use super::Prefhe;
use super::upload::SERVER_SEES;

/// Room in a record for what describes its ciphertext or key.
const RECORD_OVERHEAD: usize = 64 + SIGNATURE_BYTES;

/// Unpacked, a key or a ciphertext takes up to this many times its bytes.
const UNPACKED: u64 = 3;

impl ProtocolInstance for Prefhe {
    fn daemons(&self) -> Vec<DaemonSpec> {
        vec![DaemonSpec::sole(Role::Server), DaemonSpec::sole(self.holder)]
    }

    fn parameters(&self) -> Vec<u8> {
        let mut bytes = self.sizing.parameters.to_bytes();
        bytes.extend(self.detour.iter().flat_map(|detour| detour.digest()));
        bytes
    }

    fn trust(&self) -> Trust {
        if self.holder == Role::Enclave {
            let assumes = "The server and the enclave's host are trusted to follow the protocol, \
                and the parties to be truthful. Either daemon can spoil the result by cheating, \
                and with a receiver on its side the server can then read inputs undetected. A \
                simulated enclave protects nothing.";
            let host = "the job, any public row counts, the receivers' public keys, and a half of \
                the encrypted result that looks random; the job's secret key stays inside SGX, \
                which each party checks before it encrypts";
            return Trust::new(
                "SGX is broken",
                assumes,
                vec![("server", SERVER_SEES), ("enclave", host)],
            );
        }
        let assumes = "The daemons are trusted to follow the protocol, and the parties to be \
            truthful. A daemon that cheats can spoil the result. An organisation that runs a \
            daemon and also receives, or has a receiver on its side, can read inputs undetected by \
            altering its daemon or its upload.";
        Trust::new("the server and the dealer collude", assumes, self.uploads.views())
    }

    fn cost(&self) -> Cost {
        let parameters = &self.sizing.parameters;
        let upload = |party| self.uploads.bytes(self, PartyRows::most(&self.plan, party));
        let ciphertexts = self.most_reply_records();
        let receivers = self.plan.job().receivers().len() as u64;
        let ciphertext_bytes = parameters.ciphertext_bytes() as u64;
        let reply_bytes = ciphertexts * parameters.released_bytes() as u64;
        let from_holder = parameters.public_key_bytes() as u64
            + (self.sizing.keys.count() * parameters.seeded_key_bytes()) as u64
            + self.keystream_bytes()
            + ciphertexts * self.most_checks() * ciphertext_bytes
            + receivers * reply_bytes;
        // A question has the receiver's key and the guards' half, beside a half for each
        // ciphertext.
        let questions =
            ciphertexts.div_ceil(self.batch_size() as u64).max(self.sizing.outputs.len() as u64);
        let from_server =
            receivers * (questions * ciphertext_bytes + ciphertexts * ciphertext_bytes / 2);
        let named_parameters = self.inputs(u64::MAX).named_parameters();
        let upload_bytes = (0..self.plan.job().parties().len()).map(upload).collect();
        // In a detour the server sends somewhat more than the dealer.
        let back = self.back_work(&self.plan.most_rows()).cost;
        let daemon_bytes = from_holder.max(from_server).saturating_add(back.bytes / 5 * 3);
        // The server asks once for each keystream, and for each batch's blinding and release.
        let keystreams =
            u64::from(self.uploads.takes_keystream()) * self.plan.job().parties().len() as u64;
        let round_trips = keystreams + questions * (u64::from(self.is_guarded()) + receivers);
        Cost::new(named_parameters, upload_bytes, reply_bytes, daemon_bytes)
            // Both send at once in an exchange, so it takes half a round trip.
            .with_round_trips(round_trips + back.exchanges / 2)
    }

    fn estimate(&self) -> Estimate {
        self.resources()
    }

    fn needs(&self, role: Role) -> Needs {
        let parameters = &self.sizing.parameters;
        let back = self.back_work(&self.plan.most_rows());
        if role != Role::Server {
            let memory =
                UNPACKED * (2 * parameters.switching_key_bytes() as u64 + self.batch_bytes());
            return Needs {
                disk: self.key_bytes() + back.scratch_bytes,
                memory: memory + back.memory,
            };
        }
        let cost = self.cost();
        let receivers = self.plan.job().receivers().len() as u64;
        Needs {
            disk: self.key_bytes()
                + self.keystream_bytes()
                + cost.upload_bytes.iter().sum::<u64>()
                + back.scratch_bytes
                + (back.cut_ciphertexts + 2 * self.most_reply_records())
                    * parameters.ciphertext_bytes() as u64
                + receivers * (parameters.public_key_bytes() as u64 + cost.reply_bytes),
            memory: self.server_memory(1) + back.memory,
        }
    }

    fn longest_record(&self) -> usize {
        let parameters = &self.sizing.parameters;
        parameters
            .switching_key_bytes()
            .max(parameters.public_key_bytes())
            .max(parameters.ciphertext_bytes())
            + RECORD_OVERHEAD
    }

    fn upload_records(&self, upload: PartyRows) -> u64 {
        self.uploads.records(self, upload)
    }
}

impl Prefhe {
    /// The bytes of all the ciphertexts that the dealer makes, when every party brings its most
    /// rows.
    fn keystream_bytes(&self) -> u64 {
        let records =
            u64::from(self.uploads.takes_keystream()) * self.all_records(&self.plan.most_rows());
        records * self.sizing.parameters.seeded_ciphertext_bytes() as u64
    }

    fn most_reply_records(&self) -> u64 {
        self.reply_records(&self.plan.most_rows())
    }

    pub(super) fn reply_records(&self, row_counts: &[u64]) -> u64 {
        self.sizing.reply_layout(&self.plan, row_counts).count()
    }

    /// How many ciphertexts the key holder sends to blind one output ciphertext, at most.
    pub(super) fn most_checks(&self) -> u64 {
        u64::from(self.is_guarded()) * hushmath_keyholder::checks(&self.sizing.parameters, 0) as u64
    }

    /// A bound on the bytes of the common public key and the evaluation keys.
    pub(super) fn key_bytes(&self) -> u64 {
        (self.sizing.keys.count() as u64 + 1) * self.sizing.parameters.switching_key_bytes() as u64
    }

    /// The bytes of the ciphertexts that a daemon holds for one question.
    pub(super) fn batch_bytes(&self) -> u64 {
        let ciphertexts = self.most_reply_records().min(self.batch_size() as u64);
        ciphertexts * (2 + self.most_checks()) * self.sizing.parameters.ciphertext_bytes() as u64
    }

    pub(super) fn server_memory(&self, threads: usize) -> u64 {
        let each_prime = self.sizing.peak_ciphertexts
            * self.sizing.parameters.ciphertext_bytes() as u64
            + self.batch_bytes();
        UNPACKED * (self.key_bytes() + self.sizing.outputs.len().min(threads) as u64 * each_prime)
    }
}
