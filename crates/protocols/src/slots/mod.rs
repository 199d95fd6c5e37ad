//! Running a plan's circuit in the slots of BFV ciphertexts.
//!
//! A wire of w lanes takes W slots a row, W being w rounded up to a power of two: slot r·W + l
//! holds lane l of row r. A single value fills every row of one ciphertext, so that spreading it
//! over rows costs nothing. A sum over rows is left spread over its slots, for the receiver to add
//! up, unless a further product needs the total.
//!
//! A *guard* is an output that is zero exactly if the parties' row keys match. Every other output
//! is *blinded* by adding a random multiple of each guard, so that rows which do not pair give
//! nothing away.
//!
//! [`backend::SlotBackend`] has the logic of the slots once, for ciphertexts and for bounds on
//! their noise.

mod backend;
mod bounds;
mod encrypted;
mod fitted;
mod layout;
mod masking;
mod reply;
mod reply_layout;
mod scheme;
mod stored_result;
mod upload;
mod work;

use std::sync::Arc;

use hushmath_bfv::{Noise, Parameters};
use hushmath_job::circuit::{Circuit, Output};
use hushmath_job::{Plan, Protocol};
use hushmath_keyholder::EvaluationKeys;
use hushmath_member::{Error, Result};

pub(crate) use self::encrypted::Evaluation;
pub(crate) use self::layout::{InputChunk, Layout, RecordContents, residues};
pub(crate) use self::masking::{blind, mask_output};
pub(crate) use self::reply::Decrypted;
pub(crate) use self::reply_layout::{PlannedCiphertext, ReplyLayout};
pub(crate) use self::scheme::{BfvCiphertext, Keys, NoiseBounds};
pub(crate) use self::stored_result::StoredResult;
pub(crate) use self::work::{Prices, Work};
use crate::classify::Classify;

/// The parameters of a circuit, and what follows from them.
pub(crate) struct Sizing {
    /// The plan's circuit, or a part of its detour.
    pub circuit: Arc<Circuit>,
    pub parameters: Parameters,
    /// A bound on the noise of any output, just before it is released.
    pub noise: Noise,
    pub keys: EvaluationKeys,
    /// The most ciphertexts that the joint step holds at once, for one plaintext prime.
    pub peak_ciphertexts: u64,
    /// For each plaintext prime, the outputs that are wide enough to need it, guards first.
    pub outputs: Vec<Vec<usize>>,
    /// For each output, whether the receiver gets its value as the sum of its slots.
    unsummed: Vec<bool>,
    pub layout: Layout,
    fitted: Option<Box<fitted::Fitted>>,
}

/// Some outputs of one circuit, which are computed and stored together.
pub(crate) struct Part<'a> {
    pub sizing: &'a Sizing,
    /// For each plaintext prime, those that are computed under it.
    pub outputs: Vec<Vec<usize>>,
    /// For each output of the circuit, the number that it is stored under.
    pub numbers: Vec<usize>,
}

impl Sizing {
    /// The parameters must have been chosen for [`value_bits`] and [`noise`].
    pub(crate) fn new(
        plan: &Plan,
        circuit: &Arc<Circuit>,
        parameters: Parameters,
        model: &dyn NoiseBounds,
    ) -> Result<Self> {
        let bounds::Requirements { noise, keys, peak_ciphertexts, unsummed } =
            bounds::requirements(plan, circuit, &every_output(circuit), model)?;
        parameters.moduli_for(value_bits(circuit)).classify()?;
        let (outputs, layout) = place(plan, circuit, &parameters);
        let circuit = Arc::clone(circuit);
        Ok(Sizing {
            circuit,
            parameters,
            noise,
            keys,
            peak_ciphertexts,
            outputs,
            unsummed,
            layout,
            fitted: None,
        })
    }

    /// The same parameters for another circuit, which must need no more of them. A receiver gets none
    /// of its outputs as a sum of slots.
    pub(crate) fn for_circuit(&self, plan: &Plan, circuit: &Arc<Circuit>) -> Sizing {
        let (outputs, layout) = place(plan, circuit, &self.parameters);
        Sizing {
            circuit: Arc::clone(circuit),
            parameters: self.parameters.clone(),
            keys: self.keys.clone(),
            unsummed: vec![false; circuit.outputs().len()],
            outputs,
            layout,
            fitted: None,
            ..*self
        }
    }

    /// How many plaintext primes an output that is no guard is computed under.
    pub(crate) fn primes(&self, output: &Output) -> usize {
        primes(&self.parameters, output)
    }

    /// The parameters by name, as a job's cost shows them.
    pub(crate) fn named_parameters(&self) -> Vec<(&'static str, u64)> {
        let parameters = &self.parameters;
        vec![
            ("ring_degree", parameters.degree() as u64),
            ("modulus_bits", parameters.total_modulus_bits().into()),
            ("modulus_bits_allowed", parameters.security_limit_bits().into()),
            ("plaintext_primes", parameters.plaintext_moduli().len() as u64),
            ("product_depth", self.circuit.depth().into()),
            ("rotation_keys", self.keys.rotations.len() as u64),
        ]
    }
}

/// The outputs under each plaintext prime, and the layout of the inputs that they need.
fn place(plan: &Plan, circuit: &Circuit, parameters: &Parameters) -> (Vec<Vec<usize>>, Layout) {
    let guards: Vec<usize> = circuit.guards().collect();
    let mut outputs = vec![guards; parameters.plaintext_moduli().len()];
    for (index, value) in circuit.values().iter().enumerate() {
        outputs[..primes(parameters, value)].iter_mut().for_each(|outputs| outputs.push(index));
    }
    let mut primes = vec![0; circuit.inputs().len()];
    for input in outputs.iter().flat_map(|outputs| circuit.inputs_of(outputs)) {
        primes[input] += 1;
    }
    (outputs, Layout::new(plan, circuit, primes, parameters.degree()))
}

fn primes(parameters: &Parameters, output: &Output) -> usize {
    parameters.moduli_for(output.bits as u32).unwrap_or(parameters.plaintext_moduli().len())
}

/// The bits of the widest output.
pub(crate) fn value_bits(circuit: &Circuit) -> u32 {
    circuit.values().iter().map(|output| output.bits as u32).max().unwrap_or(0)
}

/// A bound on the noise of any output just before it is released, to choose parameters by. It is
/// zero for a circuit that slots cannot run, which [`Sizing::new`] then refuses.
pub(crate) fn noise(plan: &Plan, circuit: &Circuit, model: &impl NoiseBounds) -> Noise {
    bounds::requirements(plan, circuit, &every_output(circuit), model)
        .map_or(Noise::ZERO, |requirements| requirements.noise)
}

/// The evaluation keys that computing these outputs takes.
pub(crate) fn keys(
    plan: &Plan,
    outputs: &[usize],
    model: &impl NoiseBounds,
) -> Result<EvaluationKeys> {
    Ok(bounds::requirements(plan, plan.circuit(), outputs, model)?.keys)
}

/// Refuses a plan that no secure parameters hold.
pub(crate) fn too_deep(plan: &Plan) -> Error {
    let deep = plan
        .protocols()
        .into_iter()
        .filter(|protocol| matches!(protocol, Protocol::Prefhe | Protocol::Spdz | Protocol::She));
    let deep: Vec<&str> = deep.map(Protocol::name).collect();
    let instead = if deep.is_empty() {
        String::new()
    } else {
        format!("use protocol {}; or ", deep.join(" or "))
    };
    plan.too_deep(&format!("{instead}lower the exponents, or split the job")).into()
}

fn every_output(circuit: &Circuit) -> Vec<usize> {
    (0..circuit.outputs().len()).collect()
}

/// The slots that a row of `lanes` takes.
pub(crate) fn width(lanes: usize) -> usize {
    lanes.next_power_of_two()
}

/// How many of `count` rows or slots are in one of the ciphertexts that they take.
pub(crate) fn rows_in(count: u64, chunk: u64, degree: usize) -> usize {
    count.saturating_sub(chunk * degree as u64).min(degree as u64) as usize
}

/// How many ciphertexts `rows` take. An empty column takes one too. The planner gives several lanes
/// only to rows that fit one, so a party with more is in a job that cannot pair.
pub(crate) fn chunks(rows: u64, degree: usize) -> u64 {
    rows.div_ceil(degree as u64).max(1)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::job;

    #[test]
    fn a_circuit_whose_noise_cannot_be_bounded_gets_no_sizing() {
        let sizing = |output: &str| {
            let rest = format!("align = 'position'\noutputs.y = '{output}'");
            let plan = Plan::new(job("spdz", 9, "", &rest)).unwrap();
            let parameters = Parameters::for_depth(1, 16).unwrap();
            Sizing::new(&plan, plan.circuit(), parameters.clone(), &parameters.noise_model())
                .map(drop)
        };
        sizing("a.x * b.x").unwrap();
        assert!(sizing("a.x < b.x").unwrap_err().cause().contains("cannot compare"));
    }
}
