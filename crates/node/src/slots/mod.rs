//! Running a plan's circuit in the slots of BFV ciphertexts.
//!
//! A wire of w lanes takes W slots a row, W being w rounded up to a power of two: slot r·W + l
//! holds lane l of row r. A single value fills every row of one ciphertext, so that spreading it
//! over rows costs nothing. A sum over rows is left spread over its slots, for the receiver to add
//! up, unless a further product needs it whole.
//!
//! [`backend::Slotted`] has that logic once, for ciphertexts and for bounds on their noise.

mod backend;
mod bounds;
mod encrypted;
mod layout;
mod masks;

use std::collections::BTreeSet;

use hushmath_bfv::{Noise, Parameters};
use hushmath_job::Plan;
use hushmath_keyholder::EvaluationKeys;

pub(crate) use self::encrypted::{Keys, evaluate};
pub(crate) use self::layout::{Layout, interleave};
pub(crate) use self::masks::{Blinding, Collector, mask};
use crate::Result;

/// The parameters of a plan, and what follows from them.
pub(crate) struct Sizing {
    pub parameters: Parameters,
    /// Of any output, just before it is released.
    pub noise: Noise,
    pub keys: EvaluationKeys,
    /// The most ciphertexts that the joint step holds at once, for one plaintext prime.
    pub held: u64,
    /// For each plaintext prime, the outputs that are wide enough to need it, guards first.
    pub outputs: Vec<Vec<usize>>,
    pub layout: Layout,
}

impl Sizing {
    pub(crate) fn new(plan: &Plan) -> Result<Self> {
        let all = plan.circuit().outputs();
        let bits = all
            .iter()
            .filter(|output| !output.is_guard)
            .map(|output| output.bits as u32)
            .max()
            .unwrap_or(0);
        let parameters = match Parameters::choose(bits, |model| bounds::survey(plan, model).noise) {
            Err(hushmath_bfv::Error::TooDeep) => {
                let others: BTreeSet<&str> =
                    plan.protocols().into_iter().map(|protocol| protocol.name()).collect();
                let deep: Vec<&str> =
                    ["spdz", "she"].into_iter().filter(|name| others.contains(name)).collect();
                let instead = if deep.is_empty() {
                    String::new()
                } else {
                    format!("use protocol {}; or ", deep.join(" or "))
                };
                return Err(plan
                    .too_deep(&format!("{instead}lower the exponents, or split the job"))
                    .into());
            }
            chosen => chosen?,
        };
        let bounds::Survey { noise, keys, held } = bounds::survey(plan, &parameters.noise_model());

        let mut outputs = vec![Vec::new(); parameters.plaintext_moduli().len()];
        let (guards, values): (Vec<usize>, Vec<usize>) =
            (0..all.len()).partition(|&index| all[index].is_guard);
        outputs.iter_mut().for_each(|outputs| outputs.extend(&guards));
        for index in values {
            let primes = parameters.moduli_for(all[index].bits as u32)?;
            outputs[..primes].iter_mut().for_each(|outputs| outputs.push(index));
        }
        let layout = Layout::new(plan, &outputs, parameters.degree());
        Ok(Sizing { parameters, noise, keys, held, outputs, layout })
    }
}

/// The slots that a row of `lanes` takes.
fn width(lanes: usize) -> usize {
    lanes.next_power_of_two()
}

/// How many ciphertexts `rows` take. Even no rows take one. The planner gives several lanes only to
/// rows that fit one, so a party with more is in a job that cannot pair.
fn chunks(rows: u64, degree: usize) -> u64 {
    rows.div_ceil(degree as u64).max(1)
}
