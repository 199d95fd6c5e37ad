//! Multi-key BFV with threshold re-encryption, after Nakashima and others: each party encrypts
//! under keys that it made alone, and splits them between each receiver and the proxies. A server
//! computes, and any `threshold` of the proxies re-encrypt the result.

mod estimate;
mod masker;
mod participant;
mod parts;
mod proxy;
mod quorum;
mod server;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use hushmath_daemon::driver::SingleServer;
use hushmath_job::Plan;
use hushmath_member::daemons::DaemonSpec;
use hushmath_member::instance::{Cost, Estimate, Needs, PartyRows, ProtocolInstance, Trust};
use hushmath_member::roster::Roster;
use hushmath_member::{Result, Roles};
use hushmath_mkbfv::{Context, Parameters};
use hushmath_net::Role;
use parking_lot::Mutex;

use self::parts::KeyPart;
use crate::classify::Classify;
use crate::proxy::ProxyProtocol;
use crate::slots::Sizing;
use crate::{join, roles, slots};

/// The version of the order of an upload's records, and of a reply's.
const VERSION: u8 = 1;
/// Room in a record for what describes its ciphertext.
const RECORD_OVERHEAD: usize = 64;

/// The roles of this protocol for one job.
pub(crate) fn roles(plan: Arc<Plan>) -> Result<Roles> {
    let instance = Arc::new(Mkbfv::new(plan)?);
    Ok(join::with_roles(roles::common(&instance), &instance.plan, instance.clone())
        .with::<dyn SingleServer>(instance.clone())
        .with::<dyn ProxyProtocol>(instance))
}

/// One job under `mkbfv`.
pub(crate) struct Mkbfv {
    plan: Arc<Plan>,
    parameters: Parameters,
    sizing: Sizing,
    /// For each plaintext prime, the keys that each party with an input under it uploads.
    parts: Vec<Vec<KeyPart>>,
    /// The context that was made last, with the id of the job that its common reference strings
    /// come from.
    context: Mutex<Option<([u8; 32], Context)>>,
}

impl Mkbfv {
    pub(crate) fn new(plan: Arc<Plan>) -> Result<Self> {
        let job = plan.job();
        let chosen = Parameters::choose(
            slots::value_bits(plan.circuit()),
            job.parties().len(),
            job.proxies(),
            job.threshold(),
            |model| slots::noise(&plan, plan.circuit(), model),
        );
        let parameters = match chosen {
            Err(hushmath_mkbfv::Error::Bfv(hushmath_bfv::Error::TooDeep)) => {
                return Err(slots::too_deep(&plan));
            }
            chosen => chosen.classify()?,
        };
        let model = parameters.noise_model();
        let sizing = Sizing::of_plan(&plan, parameters.bfv().clone(), model)?;
        let parts = sizing
            .outputs
            .iter()
            .map(|outputs| Ok(KeyPart::list(job, &slots::keys(&plan, outputs, &model)?)))
            .collect::<Result<_>>()?;
        Ok(Mkbfv { plan, parameters, sizing, parts, context: Mutex::default() })
    }

    fn context(&self, roster: &Roster) -> Result<Context> {
        let mut cached = self.context.lock();
        let context = match cached.take().filter(|(id, _)| *id == roster.id) {
            Some((_, context)) => context,
            None => Context::new(&self.parameters, &roster.id).classify()?,
        };
        Ok(cached.insert((roster.id, context)).1.clone())
    }

    fn most_reply_records(&self) -> u64 {
        self.sizing.reply_layout(&self.plan, &self.plan.most_rows()).count()
    }

    fn key_bytes(&self, party: usize, wanted: impl Fn(&KeyPart) -> bool) -> u64 {
        self.parts_of(party)
            .filter(|(_, part)| wanted(part))
            .map(|(_, part)| part.bytes(&self.parameters) as u64)
            .sum()
    }

    /// A question and its answers are each held packed and unpacked.
    fn question_memory(&self) -> u64 {
        let parameters = &self.parameters;
        let each = parameters.request_bytes(parameters.parties())
            + parameters.threshold() * parameters.answer_bytes();
        (4 * proxy::BATCH * each) as u64
    }

    /// The bytes of all parties' evaluation keys under one prime.
    fn key_memory(&self) -> usize {
        let (parameters, keys) = (&self.parameters, &self.sizing.keys);
        let each = usize::from(keys.relinearization) * parameters.relinearization_key_memory()
            + keys.rotations.len() * parameters.rotation_key_memory();
        parameters.parties() * each
    }

    fn server_memory(&self, threads: usize) -> u64 {
        let parameters = &self.parameters;
        let parties = self.parameters.parties();
        let each_prime = self.key_memory() as u64
            + self.sizing.peak_ciphertexts * parameters.ciphertext_memory(parties) as u64;
        self.parts.len().min(threads) as u64 * each_prime
            + (threads * parameters.product_memory()) as u64
            + self.question_memory()
    }
}

impl ProtocolInstance for Mkbfv {
    fn daemons(&self) -> Vec<DaemonSpec> {
        crate::proxy::daemons(self.parameters.proxies())
    }

    fn parameters(&self) -> Vec<u8> {
        [vec![VERSION], self.parameters.to_bytes()].concat()
    }

    fn trust(&self) -> Trust {
        let private_unless = "a receiver colludes with as many proxies as the threshold";
        let assumes = "The daemons are trusted to follow the protocol, and the parties to be \
            truthful. An organisation that runs the server and also receives, or has a receiver on \
            its side, can read inputs undetected by altering its server or its upload. If paired \
            parties' sets of keys differ, a server that kept its random numbers can, with a \
            receiver, read the outputs over the wrongly paired rows.";
        let daemons = vec![
            (
                "server",
                "the job, who calls when, any public row counts, and ciphertexts and sealed keys \
                 that it cannot open",
            ),
            (
                "each proxy",
                "the job, any public row counts, its shares of the parties' keys, and \
                 random-looking parts of the encrypted result",
            ),
        ];
        Trust::new(private_unless, assumes, daemons)
    }

    fn cost(&self) -> Cost {
        let parameters = &self.parameters;
        let parties = self.parameters.parties();
        let upload = |party| {
            self.key_bytes(party, |_| true)
                + self.sizing.layout.records(PartyRows::most(&self.plan, party))
                    * parameters.fresh_bytes() as u64
        };
        let masks: u64 = (0..parties)
            .map(|party| self.key_bytes(party, |part| *part == KeyPart::Mask { receiver: 0 }))
            .sum();
        let members = [
            ("proxies", parameters.proxies() as u64),
            ("threshold", parameters.threshold() as u64),
        ];
        let asked = parameters
            .answer_bytes()
            .max(parameters.threshold() * parameters.request_bytes(parties));
        let named_parameters = [self.sizing.named_parameters(), members.into()].concat();
        let upload_bytes = (0..parties).map(upload).collect();
        let reply_bytes =
            masks + self.most_reply_records() * parameters.reencrypted_bytes(parties) as u64;
        let daemon_bytes =
            self.most_reply_records() * (self.plan.job().receivers().len() * asked) as u64;
        let questions = self.most_reply_records().div_ceil(proxy::BATCH as u64);
        Cost::new(named_parameters, upload_bytes, reply_bytes, daemon_bytes)
            .with_round_trips(questions * self.plan.job().receivers().len() as u64)
    }

    fn estimate(&self) -> Estimate {
        self.resources()
    }

    fn needs(&self, role: Role) -> Needs {
        if role != Role::Server {
            let keys = self.parameters.parties() * self.parameters.proxy_key_memory();
            return Needs { disk: 0, memory: self.question_memory() + keys as u64 };
        }
        let cost = self.cost();
        let receivers = self.plan.job().receivers().len() as u64;
        let delegations =
            (0..self.parameters.parties()).map(|party| self.key_bytes(party, KeyPart::is_sealed));
        Needs {
            disk: cost.upload_bytes.into_iter().chain(delegations).sum::<u64>()
                + (1 + receivers) * cost.reply_bytes,
            memory: self.server_memory(1),
        }
    }

    fn longest_record(&self) -> usize {
        let parameters = &self.parameters;
        let keys = self.parts.iter().flatten().map(|part| part.bytes(parameters));
        let others = [
            parameters.fresh_bytes(),
            parameters.answer_bytes(),
            parameters.reencrypted_bytes(parameters.parties()),
        ];
        keys.chain(others).max().unwrap_or(0) + RECORD_OVERHEAD
    }

    fn upload_records(&self, upload: PartyRows) -> u64 {
        self.key_records(upload.party) + self.sizing.for_upload(upload.rows).layout.records(upload)
    }
}
