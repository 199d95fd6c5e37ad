//! Where each value of the cut lies in the server's ciphertexts, given the real row counts.

use std::collections::{BTreeMap, BTreeSet};

use hushmath_job::circuit::{RowBound, Shape};

use super::Detour;
use crate::slots::Part;

/// The outputs of the fronts that a job's row counts call for. Both daemons derive the same.
pub(super) struct Cut {
    /// The guards come first.
    pub outputs: Vec<CutOutput>,
    /// For each input of the back, its index in `outputs`, and its lane there.
    pub places: Vec<(usize, usize)>,
}

/// One output of one front.
pub(super) struct CutOutput {
    bound: RowBound,
    /// Its index among the outputs of that front.
    index: usize,
    /// How many plaintext primes it is under.
    pub primes: usize,
    pub shape: Shape,
    /// Whether each lane's value is the sum of that lane's slots.
    pub unsummed: bool,
}

impl Detour {
    /// Lays out the cut. What takes rows comes from the front that suits their count, and all else
    /// from that for long tables.
    pub(super) fn cut(&self, row_counts: &[u64]) -> Cut {
        let bound_of = |input: usize| {
            let party = self.circuits.rows_behind(input);
            party.map_or(RowBound::LONG, |party| RowBound::of(row_counts[party]))
        };
        let guard = |index| CutOutput {
            bound: RowBound::LONG,
            index,
            primes: self.long.outputs.len(),
            shape: self.long.circuit.outputs()[index].shape,
            unsummed: false,
        };
        let inputs = self.circuits.back.inputs().len();
        let outputs = self.long.circuit.guards().map(guard).collect();
        let mut cut = Cut { outputs, places: vec![(0, 0); inputs] };
        for bound in (0..inputs).map(bound_of).collect::<BTreeSet<_>>() {
            let front = self.front(bound);
            let outputs = front.circuit.values().iter().enumerate();
            for (index, output) in outputs.filter(|(_, output)| bound_of(output.roots[0]) == bound)
            {
                for (lane, &input) in output.roots.iter().enumerate() {
                    cut.places[input] = (cut.outputs.len(), lane);
                }
                let takes_rows = self.circuits.rows_behind(output.roots[0]).is_some();
                let unsummed = takes_rows && output.shape.rows.is_none();
                let primes = front.primes(output);
                cut.outputs.push(CutOutput { bound, index, primes, shape: output.shape, unsummed });
            }
        }
        cut
    }

    /// What each front contributes to the cut. An output is stored under its index in the cut.
    pub(in crate::prefhe) fn parts(&self, row_counts: &[u64]) -> Vec<Part<'_>> {
        let mut parts = BTreeMap::new();
        for (in_cut, output) in self.cut(row_counts).outputs.into_iter().enumerate() {
            let part = parts.entry(output.bound).or_insert_with(|| {
                let sizing = self.front(output.bound);
                let outputs = vec![Vec::new(); sizing.outputs.len()];
                Part { sizing, outputs, numbers: vec![0; sizing.circuit.outputs().len()] }
            });
            part.outputs[..output.primes].iter_mut().for_each(|outputs| outputs.push(output.index));
            part.numbers[output.index] = in_cut;
        }
        parts.into_values().collect()
    }
}
