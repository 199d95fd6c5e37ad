//! PREFHE: parties encrypt under a common key that a dealer or an enclave holds, a server computes,
//! and the result is re-encrypted to each receiver.

#[cfg(any(test, fuzzing))]
pub(crate) mod fuzzing;
mod keys;
mod lite;
mod participant;
mod server;
#[cfg(test)]
mod tests;

use std::sync::{Arc, OnceLock};

use hushmath_bfv::{Context, Parameters};
use hushmath_enclave::{Charter, LONGEST_KEY};
use hushmath_job::{Plan, Protocol};
use hushmath_keyholder::SIGNATURE_BYTES;
use hushmath_net::Role;
use hushmath_text::size;

pub(crate) use self::lite::PARCEL_BYTES;
use crate::roster::Roster;
use crate::scheme::{Needs, Scheme};
use crate::seat::Seat;
use crate::slots::{self, Sizing};
use crate::{Cost, Error, Result, Trust, dealt};

/// Room in a record for what describes its ciphertext or key.
const RECORD_OVERHEAD: usize = 64 + SIGNATURE_BYTES;

pub(crate) struct Prefhe {
    plan: Arc<Plan>,
    sizing: Sizing,
    /// Whether the protocol is `prefhe-lite`.
    pub lite: bool,
    /// Who holds the common secret: the dealer, or under `prefhe-sgx` the enclave.
    holder: Role,
    /// Its tables take time and memory that `plan` and `status` can do without.
    context: OnceLock<Result<Context>>,
}

impl Prefhe {
    pub(crate) fn new(plan: Arc<Plan>) -> Result<Self> {
        let parameters = match Parameters::choose(slots::value_bits(&plan), |model| {
            slots::noise(&plan, model)
        }) {
            Err(hushmath_bfv::Error::TooDeep) => return Err(slots::too_deep(&plan)),
            chosen => chosen?,
        };
        let in_enclave = plan.job().protocol() == Protocol::PrefheSgx;
        if in_enclave && parameters.switching_key_bytes() > LONGEST_KEY {
            let [needed, room] =
                [parameters.switching_key_bytes(), LONGEST_KEY].map(|bytes| size(bytes as u64));
            return Err(Error::invalid(format!(
                "the job's keys take {needed} each, and the enclave has room for {room}; use fewer levels of products, or protocol prefhe"
            )));
        }
        let model = parameters.noise_model();
        Ok(Prefhe {
            holder: if in_enclave { Role::Enclave } else { Role::Dealer },
            lite: plan.job().protocol() == Protocol::PrefheLite,
            sizing: Sizing::new(&plan, parameters, &model)?,
            plan,
            context: OnceLock::new(),
        })
    }

    /// What an enclave is told about the job.
    pub(crate) fn charter(&self, roster: &Roster) -> Result<Charter> {
        let (parameters, keys) = (self.sizing.parameters.clone(), self.sizing.keys.clone());
        Ok(Charter { terms: dealt::terms(&self.plan, roster)?, parameters, keys })
    }

    pub(crate) fn context(&self) -> Result<&Context> {
        self.context
            .get_or_init(|| Ok(Context::new(&self.sizing.parameters)?))
            .as_ref()
            .map_err(Clone::clone)
    }

    /// Of the ciphertexts of a party's input, when it brings its most rows.
    fn input_bytes(&self, party: usize) -> u64 {
        self.sizing.layout.records(party, self.plan.schema(party).max_rows)
            * self.sizing.parameters.ciphertext_bytes() as u64
    }

    /// Of all ciphertexts that the dealer makes.
    fn keystream_bytes(&self) -> u64 {
        (0..self.plan.job().parties().len())
            .filter(|_| self.lite)
            .map(|party| self.input_bytes(party))
            .sum()
    }

    fn most_reply_records(&self) -> u64 {
        self.sizing.all_pieces(&self.plan, &self.plan.most_rows())
    }
}

impl Scheme for Prefhe {
    fn daemons(&self) -> Vec<Seat> {
        vec![Seat::sole(Role::Server), Seat::sole(self.holder)]
    }

    fn parameters(&self) -> Vec<u8> {
        self.sizing.parameters.to_bytes()
    }

    fn trust(&self) -> Trust {
        let server = "the job, who calls when, any public row counts, and ciphertexts that it has no key for";
        let dealer = "the job and the receivers' public keys; it holds the job's secret key, and never sees a ciphertext";
        let plain = Trust {
            private_unless: "the server colludes with the dealer or with a receiver",
            assumes: "The daemons are trusted to follow the protocol, and the parties to be truthful.",
            daemons: vec![("server", server), ("dealer", dealer)],
        };
        if self.holder == Role::Enclave {
            let host = "the job and the receivers' public keys; the job's secret key stays inside SGX, which each party checks before it encrypts";
            return Trust {
                private_unless: "SGX is broken, or the server colludes with a receiver",
                assumes: "The server is trusted to follow the protocol, and the parties to be truthful. A simulated enclave protects nothing.",
                daemons: vec![("server", server), ("enclave", host)],
            };
        }
        if self.lite {
            let server = "the job, who calls when, any public row counts, and masked values and ciphertexts that it has no key for";
            let dealer = "the job, any public row counts and the receivers' public keys; it holds the keys of the job and of the masks, and never sees an upload";
            return Trust { daemons: vec![("server", server), ("dealer", dealer)], ..plain };
        }
        plain
    }

    fn cost(&self) -> Cost {
        let parameters = &self.sizing.parameters;
        let upload = |party| match self.lite {
            true => self.masked_bytes(party, self.plan.schema(party).max_rows),
            false => self.input_bytes(party),
        };
        Cost {
            security_bits: 128,
            parameters: self.sizing.figures(&self.plan),
            upload_bytes: (0..self.plan.job().parties().len()).map(upload).collect(),
            reply_bytes: self.most_reply_records() * parameters.released_bytes() as u64,
            daemon_bytes: self.keystream_bytes()
                + (self.sizing.keys.count() + self.plan.job().receivers().len()) as u64
                    * parameters.switching_key_bytes() as u64,
        }
    }

    fn needs(&self, role: Role) -> Needs {
        let (parameters, receivers) =
            (&self.sizing.parameters, self.plan.job().receivers().len() as u64);
        let (key, ciphertext) =
            (parameters.switching_key_bytes() as u64, parameters.ciphertext_bytes() as u64);
        let keys = (self.sizing.keys.count() as u64 + 1) * key;
        // Unpacked, a key or a ciphertext takes up to this many times its bytes.
        let unpacked = 3;
        if role != Role::Server {
            return Needs { disk: keys, memory: 2 * unpacked * key };
        }
        let cost = self.cost();
        let at_once = self.sizing.outputs.len().min(rayon::current_num_threads()) as u64;
        Needs {
            disk: keys
                + self.keystream_bytes()
                + cost.upload_bytes.iter().sum::<u64>()
                + self.most_reply_records() * ciphertext
                + receivers * (2 * key + cost.reply_bytes),
            memory: unpacked * (keys + at_once * self.sizing.held * ciphertext),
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

    fn upload_records(&self, party: usize, rows: u64) -> u64 {
        u64::from(self.lite) + self.sizing.layout.records(party, rows)
    }

    fn dealt(&self) -> Option<&dyn dealt::Dealt> {
        Some(self)
    }
}
