//! The steps of a plan that run in the clear.

use std::collections::HashMap;

use hushmath_table::Table;

use super::Plan;
use crate::circuit::{Circuit, Lowering, Order};
use crate::clear::{ClearBackend, Tables};
use crate::graph::NodeId;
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

const OR_JOIN: &str = r#", or put `align = "join"` at the top of the job"#;

pub(super) const CLEAR_BLOCK_ROWS: usize = 2048;

impl Plan {
    /// The first part of a party's local step, on a table that was read with its [`Plan::schema`]:
    /// the index of each of its [`Circuit::inputs`] that is a single value, and that value lane by lane.
    #[doc(hidden)]
    pub fn local_singles(
        &self,
        party: usize,
        table: &Table,
    ) -> Result<Vec<(usize, Vec<Integers>)>, hushmath_table::Error> {
        let (singles, roots) = local_inputs(&self.circuit, party, false);
        let mut values = self.collect(&roots, &self.own_tables(party, table, &roots)?)?.into_iter();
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
    /// value for each row. It takes the table that [`Plan::arrange`] gives, or in a join
    /// [`Plan::place`].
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
        let (inputs, (columns, roots)) = (&joint.inputs, local_inputs(joint, party, true));
        let tables = self.arranged_tables(party, table, &roots)?;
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
        self.walk_clear(&roots, &tables, block_rows, &mut gather)
    }

    /// Checks the public row counts known so far, by party. That of a paired party with several
    /// rows a key is its number of keys. A join takes any.
    pub fn check_row_counts(&self, row_counts: &[Option<u64>]) -> Result<(), Unpaired> {
        for class in self.pairings().into_iter().filter(|_| self.join().is_none()) {
            let is_keyed = |&party: &usize| !self.job.parties[party].schema.key.is_empty();
            let or_join = if class.iter().all(is_keyed) { OR_JOIN } else { "" };
            let mut known = class.into_iter().filter_map(|party| {
                Some((self.job.parties[party].name(), (*row_counts.get(party)?)?))
            });
            let Some((first, rows)) = known.next() else { continue };
            if let Some((other, theirs)) = known.find(|&(_, theirs)| theirs != rows) {
                return Err(Unpaired(format!(
                    "`{first}` has {rows} and `{other}` has {theirs}; paired parties need the same rows, so agree on them first{or_join}"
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
        Unpaired(format!(
            "the parties' sets of keys differ; agree on the set of keys, and on how they are spelled{OR_JOIN}"
        ))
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
            // Only one of a party's two spaces has public rows.
            &row_counts[..self.job.parties.len()].repeat(2),
        )
    }

    /// The answer, computed in the clear from every party's table, each read with its [`Plan::schema`].
    ///
    /// # Panics
    ///
    /// If there is not a table for each party.
    pub fn run_clear(&self, tables: &[Table]) -> Result<Outputs, RunError> {
        let row_count = |(party, table): (usize, &Table)| {
            Some(if self.counts_keys(party) { table.key_count() } else { table.rows() })
        };
        self.check_row_counts(&tables.iter().enumerate().map(row_count).collect::<Vec<_>>())?;
        for class in self.pairings().into_iter().filter(|_| self.join().is_none()) {
            let digests: Vec<_> =
                class.into_iter().filter_map(|party| tables[party].key_digest()).collect();
            if digests.windows(2).any(|pair| pair[0] != pair[1]) {
                return Err(self.keys_differ().into());
            }
        }
        assert_eq!(tables.len(), self.job.parties.len(), "each party needs a table");
        let roots = self.roots();
        let tables = self.all_tables(tables, &roots)?;
        let opened = self.collect(&roots, &tables)?;
        Ok(self.finish_openings(&opened.iter().collect::<Vec<_>>(), &tables.row_counts))
    }

    fn finish_openings(&self, opened: &[&Integers], row_counts: &[u64]) -> Outputs {
        let order = self.file_order();
        let steps: Vec<_> = order.iter().map(|&index| &self.program.outputs[index].steps).collect();
        let names = order.iter().map(|&index| self.job.outputs[index].name.clone());
        names.zip(finish::evaluate(&self.program.finish, &steps, opened, row_counts)).collect()
    }

    /// All values of each of `roots`.
    pub(super) fn collect(
        &self,
        roots: &[NodeId],
        tables: &Tables<'_>,
    ) -> Result<Vec<Integers>, hushmath_table::Error> {
        let mut values = vec![Integers::default(); roots.len()];
        self.walk_clear(roots, tables, CLEAR_BLOCK_ROWS, &mut |index, more| {
            values[index].append(more);
            Ok::<_, hushmath_table::Error>(())
        })?;
        Ok(values)
    }

    /// Computes `roots` block by block. `sink` gets the index of each, and its values.
    pub(super) fn walk_clear<E: From<hushmath_table::Error>>(
        &self,
        roots: &[NodeId],
        tables: &Tables<'_>,
        block_rows: usize,
        sink: &mut dyn FnMut(usize, &Integers) -> Result<(), E>,
    ) -> Result<(), E> {
        let (nodes, pairing) = (&self.program.nodes, &self.program.pairing);
        let circuit = &Lowering::clear(nodes, pairing, roots, &tables.singles);
        // A wire has the rows of a representative, whose table a party need not have.
        let mut row_counts = tables.row_counts.clone();
        for (space, &rows) in tables.row_counts.iter().enumerate().filter(|(_, rows)| **rows > 0) {
            row_counts[pairing.representative(space)] = rows;
        }
        let mut clear =
            ClearBackend { circuit, nodes, tables, block_rows, sink, cursors: HashMap::new() };
        let outputs: Vec<usize> = (0..roots.len()).collect();
        circuit.walk(&outputs, &row_counts, Order::DepthFirst, &mut clear)
    }
}

/// The indices of a party's inputs of one kind, and the nodes of their lanes.
pub(super) fn local_inputs(
    joint: &Circuit,
    party: usize,
    by_row: bool,
) -> (Vec<usize>, Vec<NodeId>) {
    let indices = inputs_from(joint, party, by_row);
    let roots = indices.iter().flat_map(|&index| &joint.inputs[index].nodes).copied().collect();
    (indices, roots)
}

/// The indices of a party's inputs that have a value for each row, or else of its single values.
fn inputs_from(joint: &Circuit, party: usize, by_row: bool) -> Vec<usize> {
    let is_wanted = |&index: &usize| {
        let input = &joint.inputs[index];
        input.party == party && input.shape.rows.is_some() == by_row
    };
    (0..joint.inputs.len()).filter(is_wanted).collect()
}
