//! Packs a circuit anew for the rows that its tables really have.
//!
//! A plan is made before any rows are counted, so its circuit has room for `max_rows`. With many
//! groups and few rows, nearly all slots of nearly all ciphertexts would then be empty.

use std::sync::Arc;

use super::{Plan, joint_circuit};
use crate::circuit::{Circuit, Gate, Leaves, RowBound, packs};
use crate::compile::Program;

/// A circuit is packed anew if short tables take this much off its cost.
const LEAST_SAVING: usize = 24;

impl Plan {
    /// The party by whose row count the members choose a [`Plan::fitted_circuit`], if they do. Those
    /// that are paired with it know that count from their own tables. The inputs of all others are
    /// the same in every such circuit.
    #[doc(hidden)]
    pub fn fits_rows_of(&self) -> Option<usize> {
        self.fits_rows_of
    }

    /// The joint step for tables within `bound`, if that is cheaper than the plan's own circuit.
    #[doc(hidden)]
    pub fn fitted_circuit(&self, bound: RowBound) -> Option<Circuit> {
        let circuit = self.packed_for(self.fits_rows_of?, bound);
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
            public_spaces: self.public_spaces.clone(),
            fits_rows_of: None,
        })
    }

    /// Of all sets of paired parties, only the one with the most inputs is fitted.
    pub(super) fn party_to_fit(&self) -> Option<usize> {
        let mut columns = vec![0; self.job.parties.len()];
        self.circuit
            .inputs
            .iter()
            .filter_map(|input| input.shape.rows)
            .for_each(|party| columns[party] += 1);
        // A join has as many positions whatever the tables hold.
        if let Some(join) = self.join() {
            join.parties().iter().for_each(|&party| columns[party] = 0);
        }
        let party = (0..columns.len()).max_by_key(|&party| columns[party])?;
        let cost = self.circuit.cost();
        let pays = || self.packed_for(party, RowBound::of(0)).cost() + LEAST_SAVING <= cost;
        (columns[party] > 0 && cost > LEAST_SAVING && pays()).then_some(party)
    }

    /// Packs anew the outputs that only `party` and those paired with it contribute to. The others
    /// keep their lanes and their order, and so do the inputs of all other parties.
    fn packed_for(&self, party: usize, bound: RowBound) -> Circuit {
        let (Program { nodes, pairing, .. }, circuit) = (&*self.program, &self.circuit);
        let mut needs_others = Vec::new();
        for wire in &circuit.wires {
            let needs = match wire.gate {
                Gate::Input(input) => {
                    let space = self.public_spaces[circuit.inputs[input].party];
                    pairing.party_of(pairing.representative(space)) != party
                }
                ref gate => gate.operands().any(|operand| needs_others[operand]),
            };
            needs_others.push(needs);
        }
        let (kept, free): (Vec<_>, Vec<_>) =
            circuit.values().iter().partition(|output| needs_others[output.wire]);
        let free: Vec<usize> = free.into_iter().flat_map(|output| &output.roots).copied().collect();
        let packed = packs(nodes, pairing, &self.roots(), &free, |_| bound.rows());
        let packs = kept.into_iter().map(|output| output.roots.clone()).chain(packed);
        joint_circuit(&self.program, Leaves::Local, packs.collect())
    }
}
