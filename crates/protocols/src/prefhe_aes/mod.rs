//! PREFHE-AES, after Yakupoglu and Rohloff: parties upload AES ciphertexts, which the server
//! deciphers under encryption. It runs on TFHE.

mod dealer;
mod participant;
mod program;
mod server;

use std::sync::Arc;

use hushmath_daemon::driver::SingleServer;
use hushmath_job::Plan;
use hushmath_member::daemons::DaemonSpec;
use hushmath_member::instance::{
    Cost, Estimate, Needs, PartyRows, ProtocolInstance, Resources, Trust,
};
use hushmath_member::{Error, Result, Roles};
use hushmath_net::Role;
use hushmath_proto::Question;
use hushmath_tfhe::prefhe::{self as tfhe, EvaluationKey, Program, PublicKey};

use crate::classify::{Classify, SchemeError, operation_failed};
use crate::estimate::with_common_work;
use crate::key_holder::KeyHolderProtocol;
use crate::question::Batches;
use crate::roles;

/// The average CPU seconds of a bootstrap, as `benches/aes.rs` measures it on an AMD EPYC core with
/// AVX2.
const BOOTSTRAP: f64 = 0.032;
/// The CPU seconds to make the job's keys, and to expand them for the evaluation and again for
/// sanitising.
const SETUP: f64 = 6.0;
/// What the dealer sends the server when the job opens.
const KEY_BYTES: u64 = (PublicKey::BYTES + EvaluationKey::BYTES) as u64;
/// How many results one question to the dealer is about. Its stored record of what it has released
/// depend on this.
const BATCH: usize = 64;

/// The roles of this protocol for one job.
pub(crate) fn roles(plan: Arc<Plan>) -> Result<Roles> {
    let instance = Arc::new(PrefheAes::new(plan)?);
    Ok(roles::common(&instance)
        .with::<dyn SingleServer>(instance.clone())
        .with::<dyn KeyHolderProtocol>(instance))
}

/// One job under `prefhe-aes`.
pub(crate) struct PrefheAes {
    plan: Arc<Plan>,
    /// The joint step when every party brings its most rows.
    largest: Program,
    /// The bytes of each party's upload when it brings its most rows.
    most_upload_bytes: Vec<u64>,
}

impl PrefheAes {
    pub(crate) fn new(plan: Arc<Plan>) -> Result<Self> {
        let upload = |party| {
            let layout =
                program::layout(plan.circuit(), party, plan.row_limit(party)).classify()?;
            Ok(layout.upload_bytes(party))
        };
        Ok(PrefheAes {
            largest: program::record(plan.circuit(), &plan.most_rows()).classify()?,
            most_upload_bytes: (0..plan.job().parties().len())
                .map(upload)
                .collect::<Result<_>>()?,
            plan,
        })
    }
}

impl ProtocolInstance for PrefheAes {
    fn daemons(&self) -> Vec<DaemonSpec> {
        vec![DaemonSpec::sole(Role::Server), DaemonSpec::sole(Role::Dealer)]
    }

    fn parameters(&self) -> Vec<u8> {
        let parameters = tfhe::PARAMETERS.map(|(_, value)| value);
        parameters
            .iter()
            .chain(&self.most_upload_bytes)
            .flat_map(|value| value.to_le_bytes())
            .collect()
    }

    fn trust(&self) -> Trust {
        let private_unless = "the server and the dealer collude";
        let assumes = "The daemons are trusted to follow the protocol, and the parties to be \
            truthful. The server and a receiver together may learn a little from the result's \
            noise, and more the longer it is. A daemon that cheats can spoil the result. An \
            organisation that runs a daemon and also receives, or has a receiver on its side, can \
            read inputs undetected by altering its daemon or its upload.";
        let daemons = vec![
            (
                "server",
                "the job, who calls when, any public row counts, and AES and TFHE ciphertexts that \
                 it has no key for",
            ),
            (
                "dealer",
                "the job, any public row counts and the receivers' public keys; it holds the job's \
                 secret key, and of the encrypted result sees only a half that looks random",
            ),
        ];
        Trust::new(private_unless, assumes, daemons)
    }

    fn cost(&self) -> Cost {
        let work =
            [("aes_blocks", self.largest.aes_blocks()), ("bootstraps", self.largest.bootstraps())];
        let receivers = self.plan.job().receivers().len() as u64;
        let answers = self.largest.result_bytes().saturating_mul(receivers);
        let masks = self.largest.prepared_bytes().saturating_mul(receivers);
        let named_parameters = [&tfhe::PARAMETERS[..], &work].concat();
        let upload_bytes = self.most_upload_bytes.clone();
        let reply_bytes = self.largest.result_bytes();
        let daemon_bytes = answers.saturating_add(KEY_BYTES).max(masks);
        Cost::new(named_parameters, upload_bytes, reply_bytes, daemon_bytes).with_round_trips(
            self.largest.results().div_ceil(BATCH as u64).saturating_mul(receivers),
        )
    }

    /// A participant's own cryptography takes milliseconds. A party holds its upload whole.
    fn estimate(&self) -> Estimate {
        let party = |party: usize| Resources::new(0.0, 2.0 * self.most_upload_bytes[party] as f64);
        let seconds = SETUP + self.largest.bootstraps() as f64 * BOOTSTRAP;
        let daemons = Resources::new(seconds, self.needs(Role::Server).memory as f64);
        with_common_work(&self.plan, party, Resources::default(), daemons)
    }

    fn needs(&self, role: Role) -> Needs {
        let Cost { upload_bytes, reply_bytes, .. } = self.cost();
        if role != Role::Server {
            // This memory is for making the keys. A re-encryption key and the widest batch take no
            // more.
            return Needs { disk: KEY_BYTES, memory: 3 * KEY_BYTES };
        }
        let prepared = self.largest.prepared_bytes();
        let results = reply_bytes.saturating_mul(1 + self.plan.job().receivers().len() as u64);
        Needs {
            disk: upload_bytes
                .into_iter()
                .chain([results, prepared])
                .fold(KEY_BYTES, u64::saturating_add),
            memory: [reply_bytes, prepared]
                .into_iter()
                .fold(self.largest.memory(), u64::saturating_add),
        }
    }

    fn longest_record(&self) -> usize {
        let upload = self.most_upload_bytes.iter().copied().max().unwrap_or(0);
        EvaluationKey::BYTES.max(upload as usize)
    }

    fn upload_records(&self, _: PartyRows) -> u64 {
        1
    }
}

/// What the server asks the dealer for each receiver.
fn questions(program: &Program, row_counts: &[u64]) -> impl Iterator<Item = Question> {
    Batches { prime: 0, ciphertexts: program.results(), size: BATCH }.questions(row_counts)
}

/// A fault in a peer's object is reported where that is read, so this is about a member's own.
impl SchemeError for tfhe::Error {
    fn into_error(self) -> Error {
        match self {
            tfhe::Error::Stopped => Error::temporary(self),
            _ => operation_failed(self),
        }
    }
}
