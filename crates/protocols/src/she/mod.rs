//! Switchable homomorphic encryption, after Lim, Tople, Saxena and Chang: the receiver makes the
//! keys, parties encrypt, and a server computes with the help of proxies.

mod backend;
mod estimate;
mod keys;
mod participant;
mod proxy;
mod server;

use std::sync::{Arc, OnceLock};

use hushmath_daemon::driver::SingleServer;
use hushmath_job::Plan;
use hushmath_member::daemons::DaemonSpec;
use hushmath_member::instance::{Cost, Estimate, Needs, PartyRows, ProtocolInstance, Trust};
use hushmath_member::life_cycle::{LifeCycle, Prerequisite};
use hushmath_member::{Error, Result, Roles};
use hushmath_net::Role;
use hushmath_she::{Counts, Declaration, Forms, Parameters, ProxyShare};
use parking_lot::Mutex;

use crate::classify::{SchemeError, operation_failed};
use crate::proxy::ProxyProtocol;
use crate::roles;
use crate::slots::Layout;

const PARAMETERS: Parameters = Parameters::STANDARD;
/// The version of the records of uploads and replies.
const VERSION: u8 = 1;
/// How many rows of an input or output one record has. Stored datasets depend on this.
const BLOCK_ROWS: usize = 512;
/// Room in a record for what describes its ciphertexts.
const RECORD_OVERHEAD: usize = 64;
/// The memory for the evaluator's tables, and for the work that it puts off.
const WORKING_BYTES: u64 = 400 << 20;

/// The roles of this protocol for one job.
pub(crate) fn roles(plan: Arc<Plan>) -> Result<Roles> {
    let instance = Arc::new(She::new(plan)?);
    Ok(roles::common(&instance)
        .with::<dyn SingleServer>(instance.clone())
        .with::<dyn ProxyProtocol>(instance))
}

/// One job under `she`.
pub(crate) struct She {
    plan: Arc<Plan>,
    layout: Layout,
    dry_run: OnceLock<Result<DryRun>>,
    /// A proxy caches here the sealed share that it was last sent, and the opened share, whose
    /// tables take time to build.
    share: Mutex<Option<(Vec<u8>, Arc<ProxyShare>)>>,
}

/// What a dry run of the plan finds.
struct DryRun {
    /// The range of each input, and the forms that it is uploaded in.
    declarations: Vec<Declaration>,
    /// How many steps take the proxies' help.
    counts: Counts,
}

impl She {
    pub(crate) fn new(plan: Arc<Plan>) -> Result<Self> {
        let widths = plan
            .circuit()
            .inputs()
            .iter()
            .map(|input| input.range.start().bits().max(input.range.end().bits()));
        if let Some(bits) = widths.max().filter(|&bits| bits > PARAMETERS.value_bits()) {
            return Err(Error::invalid(format!(
                "a value that one party computes can need {bits} bits, past the limit of {} under \
                 protocol she",
                PARAMETERS.value_bits()
            ))
            .with_remedy("narrow the ranges, or lower the exponents"));
        }
        Ok(She {
            layout: Layout::new(
                &plan,
                plan.circuit(),
                vec![1; plan.circuit().inputs().len()],
                BLOCK_ROWS,
            ),
            plan,
            dry_run: OnceLock::new(),
            share: Mutex::default(),
        })
    }

    fn dry_run(&self) -> Result<&DryRun> {
        self.dry_run
            .get_or_init(|| backend::dry_run(&self.plan, &self.plan.most_rows()))
            .as_ref()
            .map_err(Clone::clone)
    }

    /// The forms that an input is uploaded in. A plan whose dry run fails will fail when it is run,
    /// whatever this gives.
    fn forms(&self, input: usize) -> Forms {
        self.dry_run().map_or(Forms::Both, |dry_run| dry_run.declarations[input].forms())
    }
}

impl ProtocolInstance for She {
    fn daemons(&self) -> Vec<DaemonSpec> {
        crate::proxy::daemons(self.plan.job().proxies())
    }

    fn parameters(&self) -> Vec<u8> {
        let forms = (0..self.plan.circuit().inputs().len())
            .map(|input| PARAMETERS.record_bytes(self.forms(input)));
        let sizes = [PARAMETERS.modulus_bits(), self.plan.job().proxies()].into_iter().chain(forms);
        [VERSION].into_iter().chain(sizes.flat_map(|size| (size as u32).to_le_bytes())).collect()
    }

    fn trust(&self) -> Trust {
        let private_unless = "the server colludes with every proxy, or with the receiver";
        let assumes = "The daemons and the receiver are trusted to follow the protocol, and the \
            parties to be truthful. If the last proxy cheats, it and the receiver can read rows.";
        let daemons = vec![
            (
                "server",
                "the job, who calls when, any public row counts, ciphertexts, and one share of the \
                 key",
            ),
            (
                "each proxy",
                "the job, one share of the key, and how many masked values it helps with",
            ),
        ];
        Trust::new(private_unless, assumes, daemons)
    }

    fn cost(&self) -> Cost {
        let circuit = self.plan.circuit();
        let rows = self.plan.most_rows();
        let proxies = self.plan.job().proxies() as u64;
        let mut upload_bytes = vec![0; rows.len()];
        for (index, input) in circuit.inputs().iter().enumerate() {
            let values = input.shape.rows.map_or(1, |_| self.plan.row_limit(input.party));
            upload_bytes[input.party] += values * PARAMETERS.record_bytes(self.forms(index)) as u64;
        }
        let counts = self.dry_run().map(|dry_run| dry_run.counts).unwrap_or_default();
        let products = counts.mixed_products + counts.interactive_products;
        let outputs: u64 = circuit.outputs().iter().map(|output| output.shape.count(&rows)).sum();
        let named_parameters = vec![
            ("modulus_bits", PARAMETERS.modulus_bits() as u64),
            ("proxies", proxies),
            ("switches", counts.switches),
            ("interactive_products", products),
        ];
        let reply_bytes = outputs * PARAMETERS.ciphertext_bytes() as u64;
        // The last proxy answers each step with a ciphertext. The server sends less for a switch and
        // more for a product, once to that proxy and twice to each other.
        let asked = (counts.switches / 2).saturating_add(products.saturating_mul(3));
        let ciphertexts = asked.saturating_mul(2 * proxies - 1).max(estimate::steps(counts));
        let daemon_bytes = ciphertexts.saturating_mul(PARAMETERS.ciphertext_bytes() as u64);
        Cost::new(named_parameters, upload_bytes, reply_bytes, daemon_bytes)
            .with_round_trips(self.round_trips(counts))
    }

    fn estimate(&self) -> Estimate {
        self.resources()
    }

    fn needs(&self, role: Role) -> Needs {
        if role != Role::Server {
            return Needs { disk: 0, memory: WORKING_BYTES / 4 };
        }
        let cost = self.cost();
        let inputs = self.plan.circuit().inputs();
        // An output over rows holds on to its inputs while it waits.
        let waits = self.plan.circuit().outputs().iter().any(|output| output.shape.rows.is_some());
        let held = if waits { backend::ROWS_AT_ONCE } else { BLOCK_ROWS };
        let block: u64 = inputs
            .iter()
            .map(|input| {
                input.shape.rows.map_or(1, |_| self.plan.row_limit(input.party).min(held as u64))
            })
            .sum();
        Needs {
            disk: cost.upload_bytes.iter().sum::<u64>() + 2 * cost.reply_bytes,
            memory: WORKING_BYTES + 2 * block * PARAMETERS.record_bytes(Forms::Both) as u64,
        }
    }

    fn longest_record(&self) -> usize {
        PARAMETERS.max_message_bytes().max(BLOCK_ROWS * PARAMETERS.record_bytes(Forms::Both))
            + RECORD_OVERHEAD
    }

    fn upload_records(&self, upload: PartyRows) -> u64 {
        self.layout.records(upload)
    }

    fn life_cycle(&self) -> LifeCycle {
        LifeCycle { prerequisite: Prerequisite::ReceiverKey, ..LifeCycle::SINGLE_SERVER }
    }
}

/// What comes from peers is checked as it arrives, so this is about a member's own.
impl SchemeError for hushmath_she::Error {
    fn into_error(self) -> Error {
        match self {
            hushmath_she::Error::Link { cause, .. } => Error::temporary(cause),
            hushmath_she::Error::Reply { proxy, flaw } => {
                Error::malformed(&format!("proxy {}", proxy + 1), flaw)
            }
            error => operation_failed(error),
        }
    }
}

#[cfg(test)]
mod tests {
    use hushmath_job::Job;

    use super::*;

    #[test]
    fn the_server_plans_memory_for_all_the_rows_that_an_output_lets_wait() {
        let rows_planned = |output: &str| {
            let party = "{ max_rows = 5000, columns.x = { min = 0, max = 9 } }";
            let text = format!(
                "name = 't'\nprotocol = 'she'\nreceivers = ['r']\nalign = 'position'\n\
                 parties.a = {party}\nparties.b = {party}\noutputs.y = '{output}'"
            );
            let plan = Plan::new(Job::parse("job.toml", &text).unwrap()).unwrap();
            let memory = She::new(Arc::new(plan)).unwrap().needs(Role::Server).memory;
            (memory - WORKING_BYTES) as usize / (2 * PARAMETERS.record_bytes(Forms::Both))
        };
        assert!(rows_planned("a.x * b.x") >= backend::ROWS_AT_ONCE);
        assert!(rows_planned("dot(a.x, b.x)") < backend::ROWS_AT_ONCE);
    }
}
