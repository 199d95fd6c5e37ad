//! The detour through shares, by which the server and the dealer compare values that neither sees.
//!
//! The server runs the *front* of the joint step on ciphertexts, and stores its outputs, which are
//! the *cut*. Both daemons turn those into additive shares, and walk the *back* together. Its outputs
//! become ciphertexts under the common key again, and are released like any result. No value is ever
//! opened to a daemon, so after a crash the back simply starts afresh.

mod backend;
#[cfg(test)]
mod cheating;
mod conversion;
mod cut;
mod daemons;
mod ranking;
mod scratch;
#[cfg(test)]
mod tests;
mod work;

use std::sync::{Arc, OnceLock};

use hushmath_bfv::Parameters;
use hushmath_job::Plan;
use hushmath_job::circuit::RowBound;
use hushmath_member::Result;
use hushmath_twoparty::product_noise;

pub(super) use self::daemons::CUT;
pub(super) use self::work::BackWork;
use crate::classify::Classify;
use crate::slots::{self, Sizing};

/// What every member derives from a job that takes the detour.
pub(super) struct Detour {
    plan: Arc<Plan>,
    circuits: hushmath_job::Detour,
    /// The front for long tables. Its noise and keys also cover the other fronts, which differ only
    /// in their lanes.
    long: Sizing,
    /// The front for each other bound on the rows, once a party has had so many.
    fronts: [OnceLock<Sizing>; RowBound::COUNT],
    /// Whether the parameters have room to multiply shares under encryption.
    multiplies_encrypted: bool,
    residues_per_row: OnceLock<u64>,
}

impl Detour {
    /// Cuts the plan, and chooses the parameters.
    pub(super) fn new(plan: &Arc<Plan>) -> Result<Detour> {
        let circuits = hushmath_job::Detour::new(plan);
        let front = Arc::new(circuits.front(plan, RowBound::LONG));
        let multiplies_encrypted = circuits.back.multiplies_rows();
        let noise = |model: &_| {
            let front = slots::noise(plan, &front, model);
            if multiplies_encrypted { front.max(product_noise(model)) } else { front }
        };
        let parameters = Parameters::choose(circuits.widest() as u32, noise).classify()?;
        let model = parameters.noise_model();
        let mut long = Sizing::new(plan, &front, parameters, &model)?;
        long.noise = noise(&model);
        let (plan, fronts) = (Arc::clone(plan), Default::default());
        Ok(Detour {
            plan,
            circuits,
            long,
            fronts,
            multiplies_encrypted,
            residues_per_row: OnceLock::new(),
        })
    }

    /// The sizing of the reply. Its ciphertexts are fresh, so the front's bound covers their noise.
    pub(super) fn reply(&self) -> Sizing {
        self.long.for_circuit(&self.plan, &self.circuits.reply)
    }

    /// The front that goes with tables within `bound`.
    pub(super) fn front(&self, bound: RowBound) -> &Sizing {
        if bound == RowBound::LONG || !self.circuits.takes_rows() {
            return &self.long;
        }
        self.fronts[bound.index()].get_or_init(|| {
            self.long.for_circuit(&self.plan, &Arc::new(self.circuits.front(&self.plan, bound)))
        })
    }

    /// A hash of where the plan is cut, on which all members must agree.
    pub(super) fn digest(&self) -> [u8; 32] {
        self.circuits.digest(&self.long.circuit)
    }

    fn parameters(&self) -> &Parameters {
        &self.long.parameters
    }
}
