//! The steps of a plan that run in the clear.

use std::collections::HashMap;

use hushmath_table::Table;

use super::Plan;
use crate::circuit::{Circuit, Lowering, Order};
use crate::clear::ClearBackend;
use crate::{Integers, Outputs, finish};

/// The parties' rows do not pair.
#[derive(Clone, Debug, thiserror::Error)]
#[error("the rows do not pair: {0}")]
pub struct Unpaired(String);

/// Why a job has no answer in the clear.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum RunError {
    /// A table could not be read back.
    #[error(transparent)]
    Table(#[from] hushmath_table::Error),
    /// The parties' rows do not pair.
    #[error(transparent)]
    Unpaired(#[from] Unpaired),
}

const CLEAR_BLOCK_ROWS: usize = 2048;

impl Plan {
    /// The first part of a party's local step, on a table that was read with its [`Plan::schema`]:
    /// the index of each of its [`Circuit::inputs`] that is a single value, and that value lane by lane.
    #[doc(hidden)]
    pub fn local_singles(
        &self,
        party: usize,
        table: &Table,
    ) -> Result<Vec<(usize, Vec<Integers>)>, hushmath_table::Error> {
        let (singles, circuit) = self.local_circuit(&self.circuit, party, false);
        let row_counts = vec![table.rows(); self.job.parties.len()];
        let mut values = self.collect(&circuit, &|_| table, &row_counts)?.into_iter();
        let lanes = |index: usize| {
            (index, values.by_ref().take(self.circuit.inputs[index].shape.lanes).collect())
        };
        Ok(singles.into_iter().map(lanes).collect())
    }

    /// Puts what [`Plan::local_singles`] gave into the lanes that the inputs of `joint` have. That
    /// is the plan's circuit, or the front of its detour.
    #[doc(hidden)]
    pub fn singles_for(
        &self,
        joint: &Circuit,
        party: usize,
        singles: &[(usize, Vec<Integers>)],
    ) -> Vec<(usize, Vec<Integers>)> {
        let by_node: HashMap<_, _> = singles
            .iter()
            .flat_map(|(input, lanes)| self.circuit.inputs[*input].nodes.iter().zip(lanes))
            .collect();
        let lanes = |index: usize| {
            (index, joint.inputs[index].nodes.iter().map(|node| by_node[node].clone()).collect())
        };
        inputs_from(joint, party, false).into_iter().map(lanes).collect()
    }

    /// The second part of a party's local step, which computes those inputs of `joint` that have a
    /// value for each row.
    ///
    /// `sink` gets the first `block_rows` rows of each in order, then the next, and so on. A table
    /// with no rows has one empty block.
    #[doc(hidden)]
    pub fn local_rows<E: From<hushmath_table::Error>>(
        &self,
        joint: &Circuit,
        party: usize,
        table: &Table,
        block_rows: usize,
        mut sink: impl FnMut(usize, Vec<Integers>) -> Result<(), E>,
    ) -> Result<(), E> {
        let (inputs, (columns, circuit)) = (&joint.inputs, self.local_circuit(joint, party, true));
        let row_counts = vec![table.rows(); self.job.parties.len()];
        let (mut turn, mut lanes) = (0, Vec::new());
        let mut gather = |_, values: &Integers| {
            let index = columns[turn % columns.len()];
            lanes.push(values.clone());
            if lanes.len() < inputs[index].shape.lanes {
                return Ok(());
            }
            turn += 1;
            sink(index, std::mem::take(&mut lanes))
        };
        self.walk_clear(&circuit, &|_| table, &row_counts, block_rows, &mut gather)
    }

    /// Checks the row counts known so far, by party.
    pub fn check_row_counts(&self, row_counts: &[Option<u64>]) -> Result<(), Unpaired> {
        for class in self.pairings() {
            let mut known = class.into_iter().filter_map(|party| {
                Some((self.job.parties[party].name(), (*row_counts.get(party)?)?))
            });
            let Some((first, rows)) = known.next() else { continue };
            if let Some((other, theirs)) = known.find(|&(_, theirs)| theirs != rows) {
                return Err(Unpaired(format!(
                    "`{first}` has {rows} and `{other}` has {theirs}; paired parties need the same rows, so agree on them first"
                )));
            }
        }
        Ok(())
    }

    /// Whether a job that ends with a result can have these public row counts, one for each party.
    #[doc(hidden)]
    pub fn allows_row_counts(&self, row_counts: &[u64]) -> bool {
        row_counts.len() == self.job.parties.len()
            && row_counts
                .iter()
                .enumerate()
                .all(|(party, rows)| self.public_row_counts(party).contains(rows))
            && self
                .check_row_counts(&row_counts.iter().copied().map(Some).collect::<Vec<_>>())
                .is_ok()
    }

    /// The error to report when a guard is not zero.
    #[doc(hidden)]
    pub fn keys_differ(&self) -> Unpaired {
        Unpaired("the parties' sets of keys differ; agree on the set of keys, and on how they are spelled".to_owned())
    }

    /// The receiver's step. `opened` has the lanes of each of the circuit's outputs but the guards,
    /// which come last, and `row_counts` the count of each party whose rows are public.
    ///
    /// # Panics
    ///
    /// If either is too short.
    #[doc(hidden)]
    pub fn finish(&self, opened: &[Vec<Integers>], row_counts: &[u64]) -> Outputs {
        self.finish_from(&self.circuit, opened, row_counts)
    }

    /// Like [`Plan::finish`], for the outputs of `joint`. That is the plan's circuit, or the reply
    /// of its detour.
    #[doc(hidden)]
    pub fn finish_from(
        &self,
        joint: &Circuit,
        opened: &[Vec<Integers>],
        row_counts: &[u64],
    ) -> Outputs {
        let mut places: Vec<(usize, &Integers)> = Vec::new();
        for (index, output) in joint.values().iter().enumerate() {
            let lanes = output.roots.iter().enumerate();
            places.extend(lanes.map(|(lane, &opening)| (opening, &opened[index][lane])));
        }
        places.sort_by_key(|&(opening, _)| opening);
        self.finish_openings(
            &places.into_iter().map(|(_, values)| values).collect::<Vec<_>>(),
            row_counts,
        )
    }

    /// The answer, computed in the clear from every party's table, each read with its [`Plan::schema`].
    ///
    /// # Panics
    ///
    /// If there is not a table for each party.
    pub fn run_clear(&self, tables: &[Table]) -> Result<Outputs, RunError> {
        let row_counts: Vec<u64> = tables.iter().map(Table::rows).collect();
        self.check_row_counts(&row_counts.iter().copied().map(Some).collect::<Vec<_>>())?;
        for class in self.pairings() {
            let digests: Vec<_> =
                class.into_iter().filter_map(|party| tables[party].key_digest()).collect();
            if digests.windows(2).any(|pair| pair[0] != pair[1]) {
                return Err(self.keys_differ().into());
            }
        }
        let roots = self.roots().into_iter();
        let circuit = Lowering::clear(&self.program.nodes, &self.program.pairing, roots);
        let opened = self.collect(&circuit, &|party| &tables[party], &row_counts)?;
        Ok(self.finish_openings(&opened.iter().collect::<Vec<_>>(), &row_counts))
    }

    /// The indices of a party's inputs of one kind, and the circuit that computes their lanes.
    fn local_circuit(&self, joint: &Circuit, party: usize, by_row: bool) -> (Vec<usize>, Circuit) {
        let indices = inputs_from(joint, party, by_row);
        let roots = indices.iter().flat_map(|&index| joint.inputs[index].nodes.iter().copied());
        let circuit = Lowering::clear(&self.program.nodes, &self.program.pairing, roots);
        (indices, circuit)
    }

    fn finish_openings(&self, opened: &[&Integers], row_counts: &[u64]) -> Outputs {
        let order = self.file_order();
        let steps: Vec<_> = order.iter().map(|&index| &self.program.outputs[index].steps).collect();
        let names = order.iter().map(|&index| self.job.outputs[index].name.clone());
        names.zip(finish::evaluate(&self.program.finish, &steps, opened, row_counts)).collect()
    }

    /// All values of each of the circuit's outputs.
    fn collect<'a>(
        &self,
        circuit: &Circuit,
        table: &dyn Fn(usize) -> &'a Table,
        row_counts: &[u64],
    ) -> Result<Vec<Integers>, hushmath_table::Error> {
        let mut values = vec![Integers::default(); circuit.outputs.len()];
        self.walk_clear(circuit, table, row_counts, CLEAR_BLOCK_ROWS, &mut |index, more| {
            values[index].append(more);
            Ok::<_, hushmath_table::Error>(())
        })?;
        Ok(values)
    }

    fn walk_clear<'a, E: From<hushmath_table::Error>>(
        &self,
        circuit: &Circuit,
        table: &dyn Fn(usize) -> &'a Table,
        row_counts: &[u64],
        block_rows: usize,
        sink: &mut dyn FnMut(usize, &Integers) -> Result<(), E>,
    ) -> Result<(), E> {
        let (nodes, table) = (&self.program.nodes, &|party| table(party));
        let mut clear =
            ClearBackend { circuit, nodes, table, block_rows, sink, cursors: HashMap::new() };
        circuit.walk(
            &(0..circuit.outputs.len()).collect::<Vec<_>>(),
            row_counts,
            Order::DepthFirst,
            &mut clear,
        )
    }
}

/// The indices of a party's inputs that have a value for each row, or else of its single values.
fn inputs_from(joint: &Circuit, party: usize, by_row: bool) -> Vec<usize> {
    let is_wanted = |&index: &usize| {
        let input = &joint.inputs[index];
        input.party == party && input.shape.rows.is_some() == by_row
    };
    (0..joint.inputs.len()).filter(is_wanted).collect()
}
