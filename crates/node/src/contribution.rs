//! A party's table, after all the work on it that must not be timed.

use std::sync::Arc;

use hushmath_job::Integers;
use hushmath_table::Table;

use crate::{Error, Prepared, Result};

/// What a party hands to a job: its table, after the part of its local step that sums up rows.
///
/// That part takes time by the row, so a server that saw the pause would learn a row count that the
/// plan hides. It is therefore done before any call. What is left takes time by the row only if
/// the count is public.
pub struct Contribution {
    pub(crate) job: Arc<Prepared>,
    pub(crate) party: usize,
    /// Of the table's values.
    pub(crate) digest: [u8; 32],
    /// Each input that is a single value, with its index in the circuit.
    singles: Vec<(usize, Vec<Integers>)>,
    /// Kept only if its row count is public.
    table: Option<Arc<Table>>,
}

impl Contribution {
    /// For a table that was read with the plan's schema for this party. It blocks, and calls nobody.
    pub fn new(job: Arc<Prepared>, party: usize, table: Arc<Table>) -> Result<Self> {
        let plan = job.plan();
        if party >= plan.job().parties().len() {
            return Err(Error::invalid(format!("the job has no party with the index {party}")));
        }
        let (singles, digest) = (plan.local_singles(party, &table)?, table.digest());
        let table = plan.rows_are_public(party).then_some(table);
        Ok(Contribution { job, party, digest, singles, table })
    }

    /// The row count that the daemons are told, which is zero if it is hidden.
    pub(crate) fn public_rows(&self) -> u64 {
        self.table.as_ref().map_or(0, |table| table.rows())
    }

    /// Gives `sink` the index of each of the party's inputs, and its values lane by lane. Single
    /// values come first, and then the others, `block_rows` rows at a time.
    pub(crate) fn each_input(
        &self,
        block_rows: usize,
        mut sink: impl FnMut(usize, Vec<Integers>) -> Result<()>,
    ) -> Result<()> {
        self.singles.iter().try_for_each(|(input, lanes)| sink(*input, lanes.clone()))?;
        let rows = |table| self.job.plan().local_rows(self.party, table, block_rows, sink);
        self.table.as_deref().map_or(Ok(()), rows)
    }
}

#[cfg(test)]
mod tests {
    use hushmath_table::Columns;

    use super::*;
    use crate::prefhe::tests::job;

    #[test]
    fn nothing_reads_a_table_with_a_hidden_row_count_once_calls_can_begin() {
        for (output, is_hidden) in [("sum(a.x^2) + sum(b.x)", true), ("dot(a.x, b.x)", false)] {
            let align = if is_hidden { "" } else { "align = 'position'" };
            let job = job("prefhe", 9, "", &format!("{align}\noutputs.y = '{output}'"));
            let job = Arc::new(Prepared::new(job).unwrap());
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
