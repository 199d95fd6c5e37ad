//! PREFHE, after Yakupoglu and Rohloff: parties encrypt under a common key that a dealer or an
//! enclave holds, a server computes, and the key holder re-encrypts the result to each receiver.

mod cipher;
#[cfg(test)]
mod coalition;
mod detour;
mod estimate;
#[cfg(any(test, fuzzing))]
pub(crate) mod fuzzing;
mod holder;
mod instance;
mod keystream;
mod lite;
mod participant;
mod release;
mod server;
#[cfg(test)]
mod tests;
mod upload;

use std::sync::{Arc, OnceLock};

use hushmath_bfv::{Context, Parameters};
use hushmath_daemon::driver::SingleServer;
use hushmath_enclave::{EnclaveConfig, MAX_KEY_BYTES, MAX_OUTPUTS_PER_CALL};
use hushmath_job::circuit::RowBound;
use hushmath_job::{Plan, Protocol};
use hushmath_keyholder::ReleasePolicy;
use hushmath_member::instance::PartyRows;
use hushmath_member::{Error, Result, Roles};
use hushmath_net::Role;
use hushmath_text::size;

use self::detour::{BackWork, Detour};
use self::lite::Masked;
use self::upload::{Encrypted, UploadStrategy};
use crate::classify::Classify;
use crate::key_holder::{KeyHolderProtocol, KeystreamDealer};
use crate::slots::{Layout, Sizing};
use crate::{join, roles, slots};

/// One question to the key holder covers about this many bytes of ciphertexts, at most.
const BATCH_BYTES: usize = 8 << 20;

/// The roles of this protocol for one job.
pub(crate) fn roles(plan: Arc<Plan>) -> Result<Roles> {
    let instance = Arc::new(Prefhe::new(plan)?);
    let roles = join::with_roles(roles::common(&instance), &instance.plan, instance.clone())
        .with::<dyn SingleServer>(instance.clone())
        .with::<dyn KeyHolderProtocol>(instance.clone());
    Ok(if instance.uploads.takes_keystream() {
        roles.with::<dyn KeystreamDealer>(instance)
    } else {
        roles
    })
}

/// One job under `prefhe`, `prefhe-lite` or `prefhe-sgx`.
pub(crate) struct Prefhe {
    plan: Arc<Plan>,
    /// The sizing of the result. Without a detour it is that of the inputs too.
    sizing: Sizing,
    /// A job takes this if it compares, or has more levels of products than ciphertexts can hold.
    detour: Option<Detour>,
    uploads: &'static dyn UploadStrategy,
    /// Who holds the common secret: the dealer, or under `prefhe-sgx` the enclave.
    holder: Role,
    /// This is made on first use, since `plan` and `status` can do without its costly tables.
    context: OnceLock<Result<Context>>,
}

impl Prefhe {
    pub(crate) fn new(plan: Arc<Plan>) -> Result<Self> {
        let in_enclave = plan.job().protocol() == Protocol::PrefheSgx;
        let direct = if plan.compares() { None } else { direct_sizing(&plan)? };
        let (sizing, detour) = match direct {
            Some(sizing) => (sizing, None),
            None if in_enclave => return Err(slots::too_deep(&plan)),
            None => Detour::new(&plan).map(|detour| (detour.reply(), Some(detour)))?,
        };
        let parameters = &sizing.parameters;
        if in_enclave && parameters.switching_key_bytes() > MAX_KEY_BYTES {
            let [needed, room] =
                [parameters.switching_key_bytes(), MAX_KEY_BYTES].map(|bytes| size(bytes as u64));
            return Err(Error::invalid(format!(
                "the job's keys take {needed} each, and the enclave has room for {room}"
            ))
            .with_remedy("use fewer levels of products, or protocol prefhe"));
        }
        Ok(Prefhe {
            holder: if in_enclave { Role::Enclave } else { Role::Dealer },
            uploads: match plan.job().protocol() {
                Protocol::PrefheLite => &Masked,
                _ => &Encrypted,
            },
            sizing,
            detour,
            plan,
            context: OnceLock::new(),
        })
    }

    /// The sizing of the circuit whose inputs a party with so many rows uploads.
    fn inputs(&self, rows: u64) -> &Sizing {
        match &self.detour {
            Some(detour) => detour.front(RowBound::of(rows)),
            None => self.sizing.for_upload(rows),
        }
    }

    /// The order of the ciphertexts in an upload.
    fn layout(&self, upload: PartyRows) -> &Layout {
        &self.inputs(upload.rows).layout
    }

    /// What the back of the detour takes, which is nothing if the job has none.
    fn back_work(&self, row_counts: &[u64]) -> BackWork {
        self.detour.as_ref().map(|detour| detour.work(row_counts)).unwrap_or_default()
    }

    /// What an enclave is told about the job.
    pub(crate) fn config(&self, policy: ReleasePolicy) -> EnclaveConfig {
        let parameters = self.sizing.parameters.clone();
        let keys = self.sizing.keys.clone();
        EnclaveConfig { policy, parameters, keys }
    }

    pub(crate) fn context(&self) -> Result<&Context> {
        self.context
            .get_or_init(|| Context::new(&self.sizing.parameters).classify())
            .as_ref()
            .map_err(Clone::clone)
    }

    /// How many output ciphertexts one question is about. A dealer's stored record of what it has
    /// released depends on this.
    fn batch_size(&self) -> usize {
        (BATCH_BYTES / self.sizing.parameters.ciphertext_bytes()).clamp(1, MAX_OUTPUTS_PER_CALL)
    }

    /// Whether the circuit has guards: outputs that are zero exactly if the parties' row keys
    /// match.
    fn is_guarded(&self) -> bool {
        !self.plan.circuit().guards().is_empty()
    }
}

/// The sizing that runs the whole joint step on ciphertexts, unless it is too deep for that.
fn direct_sizing(plan: &Arc<Plan>) -> Result<Option<Sizing>> {
    let circuit = plan.circuit();
    let noise = |model: &_| slots::noise(plan, circuit, model);
    let parameters = match Parameters::choose(slots::value_bits(circuit), noise) {
        Err(hushmath_bfv::Error::TooDeep) => return Ok(None),
        chosen => chosen.classify()?,
    };
    let model = parameters.noise_model();
    Sizing::of_plan(plan, parameters, model).map(Some)
}
