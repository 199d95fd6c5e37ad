//! Makes tables that have a row for each of a party's keys.
//!
//! Such a table has a column for each node that is read from it, and is made in one pass over the
//! file. A value by key can use a total of other values by key, which takes a pass before it.

use std::collections::{BTreeSet, HashMap};

use hushmath_table::{Arrangement, Error, MAX_CELLS, Table};

use super::Plan;
use super::run::CLEAR_BLOCK_ROWS;
use crate::Integers;
use crate::clear::Tables;
use crate::error::Checked;
use crate::graph::{Fold, Node, NodeId, Op, Source};

/// The most passes over a party's file that its values by key may take.
const MAX_PASSES: usize = 16;

impl Plan {
    /// The tables from which a party computes `roots`, each with its own rows in their own order,
    /// and the reductions behind those roots.
    pub(super) fn own_tables<'a>(
        &self,
        party: usize,
        file: &'a Table,
        roots: &[NodeId],
    ) -> Result<Tables<'a>, Error> {
        let (nodes, pairing) = (&self.program.nodes, &self.program.pairing);
        let (mut tables, space) = (Tables::new(pairing), pairing.key_space(party));
        tables.set_file(party, file);
        if space != party {
            tables.row_counts[space] = file.key_count();
            self.reduce(self.reductions_of_files(roots), &mut tables)?;
            let folds = passes(nodes, roots, |id| tables.singles.contains_key(&id));
            for pass in 1..=folds.iter().map(|&(_, pass)| pass).max().unwrap_or(0) {
                let due = folds.iter().filter(|&&(_, theirs)| theirs <= pass);
                let due: Vec<NodeId> = due.map(|&(id, _)| id).collect();
                let table = self.gather(&tables, party, &due, &[])?;
                tables.set_made(space, table, &due);
            }
        }
        self.reduce_all(roots, &mut tables)?;
        Ok(tables)
    }

    /// Refuses values by key that would take too many passes, or too large a table.
    pub(super) fn check_values_by_key(&self) -> Checked<()> {
        let (nodes, pairing) = (&self.program.nodes, &self.program.pairing);
        if (0..self.job.parties.len()).all(|party| !pairing.repeats_keys(party)) {
            return Ok(());
        }
        let (mut cells, roots) = (vec![0; pairing.spaces()], self.roots());
        let reduced: BTreeSet<_> =
            self.reductions_of_files(&roots).into_values().flatten().collect();
        let stored = behind(nodes, &roots, |id, _| !reduced.contains(&id));
        for (id, pass) in passes(nodes, &roots, |_| false) {
            let Node { rows: Some(space), origin, .. } = nodes[id.index()] else { continue };
            if pass > MAX_PASSES {
                let cause = format!(
                    "values by key build on one another more deeply than the limit of {MAX_PASSES}"
                );
                return Err(origin.fault(cause, "split the job"));
            }
            if stored.contains(&id) {
                cells[space] += self.job.parties[pairing.party_of(space)].most_keys();
            }
            if cells[space] > MAX_CELLS {
                return Err(origin.fault(
                    "here a party's values by key pass the limit of 100 million cells",
                    "lower `max_keys`, use fewer labels, or split the job",
                ));
            }
        }
        Ok(())
    }

    /// The nodes over a file's rows that some values by key are made of.
    pub(super) fn folded(&self, columns: &[NodeId]) -> Vec<NodeId> {
        columns.iter().flat_map(|id| self.program.nodes[id.index()].op.operands()).collect()
    }

    /// A table with the `columns` of each of a party's keys, in their order. The cells of `extra`
    /// follow in every row.
    pub(super) fn gather(
        &self,
        tables: &Tables<'_>,
        party: usize,
        columns: &[NodeId],
        extra: &[i128],
    ) -> Result<Table, Error> {
        // What a key's rows are folded into, and the index of the column that it goes to.
        let (mut operands, mut folds) = (Vec::new(), Vec::new());
        let mut start = vec![Some(0); columns.len()];
        for (index, &id) in columns.iter().enumerate() {
            let (fold, operand) = match self.program.nodes[id.index()].op {
                Op::PerKey(fold, operand, _) => (fold, operand),
                Op::Source(_, Source::Key) => {
                    start[index] = Some(1);
                    continue;
                }
                _ => (Fold::Sum, id),
            };
            operands.push(operand);
            folds.push((index, fold));
        }
        start.extend(extra.iter().copied().map(Some));

        let file = tables.file(party);
        let mut gatherer = Gatherer {
            keys: file.keys(),
            arrangement: Arrangement::new(start.len()),
            row: start.clone(),
            start,
            folds,
            done: 0,
            rows_left: 0,
        };
        let mut block: Vec<Vec<i128>> = Vec::new();
        self.walk_clear(&operands, tables, CLEAR_BLOCK_ROWS, &mut |_, values: &Integers| {
            block.push(values.to_small().ok_or_else(out_of_range)?);
            if block.len() == operands.len() {
                gatherer.take(&block, values.len() as u64)?;
                block.clear();
            }
            Ok::<_, Error>(())
        })?;
        if operands.is_empty() {
            gatherer.take(&[], file.rows())?;
        }
        gatherer.arrangement.finish(file.key_count())
    }
}

/// Folds the rows of a file key by key, as they stream past.
struct Gatherer<K> {
    keys: K,
    arrangement: Arrangement,
    /// The cells of a key before any of its rows.
    start: Vec<Option<i128>>,
    /// For each column of a block, the cell that it is folded into, and how.
    folds: Vec<(usize, Fold)>,
    /// The cells of the current key so far.
    row: Vec<Option<i128>>,
    /// How many keys are done.
    done: u64,
    /// How many rows the current key still has.
    rows_left: u64,
}

impl<K: Iterator<Item = Result<(Vec<u8>, u64), Error>>> Gatherer<K> {
    /// Takes the next `rows` rows, column by column.
    fn take(&mut self, block: &[Vec<i128>], rows: u64) -> Result<(), Error> {
        for row in 0..rows as usize {
            if self.rows_left == 0 {
                self.rows_left = rows_of_next(&mut self.keys)?;
                self.row.clone_from(&self.start);
            }
            for (&(index, fold), column) in self.folds.iter().zip(block) {
                self.row[index] = self.row[index].map(|so_far| match fold {
                    Fold::Sum => so_far.saturating_add(column[row]),
                    Fold::Max => so_far.max(column[row]),
                });
            }
            self.rows_left -= 1;
            if self.rows_left == 0 {
                self.arrangement.push(self.done, &self.row)?;
                self.done += 1;
            }
        }
        Ok(())
    }
}

/// How many rows the next of a table's keys has.
pub(super) fn rows_of_next(
    keys: &mut impl Iterator<Item = Result<(Vec<u8>, u64), Error>>,
) -> Result<u64, Error> {
    let next = keys.next().transpose()?.map(|(_, rows)| rows);
    next.ok_or_else(|| Error::Schema("the table was read without its key".into()))
}

fn out_of_range() -> Error {
    Error::Schema("the table has values outside the ranges that the job declares".into())
}

/// `roots`, and the operands of each node found that `descends` holds for.
pub(super) fn behind(
    nodes: &[Node],
    roots: &[NodeId],
    descends: impl Fn(NodeId, &Node) -> bool,
) -> BTreeSet<NodeId> {
    let (mut found, mut stack) = (BTreeSet::new(), roots.to_vec());
    while let Some(id) = stack.pop() {
        let node = &nodes[id.index()];
        if found.insert(id) && descends(id, node) {
            stack.extend(node.op.operands());
        }
    }
    found
}

/// Each value by key behind `roots`, with the pass that can compute it, counted from 1. Those
/// that only `known` nodes need are left out.
fn passes(
    nodes: &[Node],
    roots: &[NodeId],
    known: impl Fn(NodeId) -> bool,
) -> Vec<(NodeId, usize)> {
    let (mut passes, mut folds) = (HashMap::new(), Vec::new());
    for id in behind(nodes, roots, |id, _| !known(id)) {
        let op = &nodes[id.index()].op;
        let operands = if known(id) { Vec::new() } else { op.operands() };
        let before: usize = operands.iter().map(|id| passes[id]).max().unwrap_or(0);
        let is_fold = matches!(op, Op::PerKey(..));
        passes.insert(id, before + usize::from(is_fold));
        folds.extend(is_fold.then_some((id, before + 1)));
    }
    folds
}
