//! A party's table, after all the work whose duration the server must not observe.

use std::sync::Arc;

use hushmath_job::Integers;
use hushmath_job::circuit::Circuit;
use hushmath_member::instance::PartyRows;
use hushmath_member::{Error, PreparedJob, Result};
use hushmath_table::Table;

/// What a party hands to a job: its table, after the part of its local step that sums up rows.
///
/// That part takes time by the row, so a server that saw the pause would learn a row count that the
/// plan hides. It is therefore done before any call. What is left takes time by the row only if
/// the count is public.
pub struct Contribution {
    pub(crate) job: PreparedJob,
    pub(crate) party: usize,
    /// A hash of the table's values.
    pub(crate) digest: [u8; 32],
    /// Each input that is a single value, with its index in the circuit.
    singles: Vec<(usize, Vec<Integers>)>,
    /// The rows that are uploaded, which are kept only if their count is public.
    table: Option<Arc<Table>>,
    /// A joined party's table as it was read, for its keys. Until it has their positions, `table`
    /// has a row for each key.
    pub(crate) unplaced: Option<Arc<Table>>,
}

impl Contribution {
    /// Takes a `Prepared` job, and a table that was read with its plan's schema for this party. It
    /// blocks, and calls nobody.
    pub fn new(job: Arc<impl AsRef<PreparedJob>>, party: usize, table: Arc<Table>) -> Result<Self> {
        let job: PreparedJob = (*job).as_ref().clone();
        let plan = job.plan();
        if party >= plan.job().parties().len() {
            return Err(Error::invalid(format!("the job has no party with the index {party}")));
        }
        let singles = plan.local_singles(party, &table)?;
        let digest = table.digest();
        let unplaced = plan.is_joined(party).then(|| Arc::clone(&table));
        let table = plan.rows_are_public(party).then(|| plan.arrange(party, table)).transpose()?;
        Ok(Contribution { job, party, digest, singles, table, unplaced })
    }

    /// Lays a joined party's rows out at the positions of their keys.
    pub(crate) fn placed_at(self, positions: &[u32]) -> Result<Self> {
        let placed = self.table.map(|table| self.job.plan().place(self.party, &table, positions));
        Ok(Contribution { table: placed.transpose()?.map(Arc::new), unplaced: None, ..self })
    }
}

/// What a protocol needs of a contribution.
#[doc(hidden)]
impl Contribution {
    /// Its party, and the row count that the daemons are told.
    pub fn party_rows(&self) -> PartyRows {
        PartyRows { party: self.party, rows: self.table.as_ref().map_or(0, |table| table.rows()) }
    }

    /// Gives `sink` the index of each of the party's inputs, and its values lane by lane. Single
    /// values come first, and then the others, `block_rows` rows at a time.
    pub fn each_input(
        &self,
        block_rows: usize,
        sink: impl FnMut(usize, Vec<Integers>) -> Result<()>,
    ) -> Result<()> {
        self.each_input_of(self.job.plan().circuit(), block_rows, sink)
    }

    /// Like [`Contribution::each_input`], for the plan's circuit or the front of its detour.
    pub fn each_input_of(
        &self,
        circuit: &Circuit,
        block_rows: usize,
        mut sink: impl FnMut(usize, Vec<Integers>) -> Result<()>,
    ) -> Result<()> {
        let plan = self.job.plan();
        let singles = plan.singles_for(circuit, self.party, &self.singles);
        singles.into_iter().try_for_each(|(input, lanes)| sink(input, lanes))?;
        let rows = |table| plan.local_rows(circuit, self.party, table, block_rows, sink);
        self.table.as_deref().map_or(Ok(()), rows)
    }
}

#[cfg(test)]
mod tests {
    use hushmath_job::{Job, Plan};
    use hushmath_table::Columns;

    use super::*;

    #[test]
    fn nothing_reads_a_table_with_a_hidden_row_count_once_calls_can_begin() {
        for (output, is_hidden) in [("sum(a.x^2) + sum(b.x)", true), ("dot(a.x, b.x)", false)] {
            let align = if is_hidden { "" } else { "align = 'position'" };
            let party = "{ min_rows = 0, max_rows = 9, columns.x = { min = -3, max = 3 } }";
            let text = format!(
                "name = 't'\nprotocol = 'prefhe'\nreceivers = ['r']\n{align}\n\
                 parties.a = {party}\nparties.b = {party}\noutputs.y = '{output}'"
            );
            let plan = Arc::new(Plan::new(Job::parse("job.toml", &text).unwrap()).unwrap());
            let job = Arc::new(PreparedJob::new(plan, Err(Error::not_in_protocol())));
            let table = Columns::new().with("x", [1, -2, 3]).to_table(&job.plan().schema(0));
            let table = Arc::new(table.unwrap());
            let left = Arc::downgrade(&table);
            let contribution = Contribution::new(job, 0, table).unwrap();
            assert_eq!(left.upgrade().is_none(), is_hidden);

            let mut values = Vec::new();
            let note = |_, lanes: Vec<Integers>| {
                values.extend(lanes[0].iter());
                Ok(())
            };
            contribution.each_input(8, note).unwrap();
            let expected: &[i32] = if is_hidden { &[14] } else { &[1, -2, 3] };
            assert!(values.into_iter().eq(expected.iter().map(|&value| value.into())));
        }
    }
}
