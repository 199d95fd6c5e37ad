//! Packs a circuit anew for the rows that its tables really have.
//!
//! A plan is made before any rows are counted, so its circuit has room for `max_rows`. With many
//! groups and few rows, nearly all slots of nearly all ciphertexts would then be empty.

use std::sync::Arc;

use super::{Plan, joint_circuit};
use crate::circuit::{Circuit, Leaves, RowBound, packs};

/// A circuit is packed anew if it costs at least this much, and short tables at least halve that.
const LEAST_COST: usize = 32;

impl Plan {
    /// The party by whose row count the members choose a [`Plan::fitted_circuit`], if they do. All
    /// parties with an input are paired with it, so each knows that count from its own table.
    #[doc(hidden)]
    pub fn fits_rows_of(&self) -> Option<usize> {
        self.fits_rows_of
    }

    /// The joint step for tables within `bound`, if that is cheaper than the plan's own circuit.
    #[doc(hidden)]
    pub fn fitted_circuit(&self, bound: RowBound) -> Option<Circuit> {
        let packs =
            packs(&self.program.nodes, &self.program.pairing, &self.roots(), |_| bound.rows());
        let circuit = joint_circuit(&self.program, Leaves::Local, packs);
        (circuit.cost() < self.circuit.cost()).then_some(circuit)
    }

    /// The plan that a job of format version 1 was opened with, if that differs. Such a job keeps it,
    /// since its uploads and replies are laid out by it.
    #[doc(hidden)]
    pub fn former(&self) -> Option<Plan> {
        self.fits_rows_of.map(|_| Plan {
            job: Arc::clone(&self.job),
            program: Arc::clone(&self.program),
            circuit: Arc::clone(&self.circuit),
            public_rows: self.public_rows.clone(),
            fits_rows_of: None,
        })
    }

    pub(super) fn party_to_fit(&self) -> Option<usize> {
        let (inputs, cost) = (&self.circuit.inputs, self.circuit.cost());
        let party = inputs.iter().find_map(|input| input.shape.rows)?;
        let all_paired =
            inputs.iter().all(|input| self.program.pairing.representative(input.party) == party);
        let pays =
            || self.fitted_circuit(RowBound::of(0)).is_some_and(|short| 2 * short.cost() <= cost);
        (all_paired && cost >= LEAST_COST && pays()).then_some(party)
    }
}
