//! Makes the tables that are no party's file: those with a row for each key, and those whose rows
//! are the positions of a join.
//!
//! Such a table has a column for each node that is read from it, and is made in one pass over the
//! file. A value by key can use a total of other values by key, which takes a pass before it.

use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap, HashMap};
use std::sync::Arc;

use hushmath_table::{Arrangement, Error, MAX_CELLS, Table};
use num_bigint::BigInt;
use num_traits::ToPrimitive;

use super::Plan;
use super::run::{CLEAR_BLOCK_ROWS, local_inputs};
use crate::Integers;
use crate::clear::Tables;
use crate::error::Checked;
use crate::graph::{Fold, Node, NodeId, Op, Source};

/// The most passes over a party's file that its values by key may take.
const MAX_PASSES: usize = 16;
/// A single value is carried in cells of this many bits.
const LIMB_BITS: u64 = 120;

/// The columns of the table that [`Plan::arrange`] makes for a party.
struct Layout {
    /// The nodes that have a value for each key.
    columns: Vec<NodeId>,
    /// The party's single values that enter its rows. They follow in the first row, in limbs.
    singles: Vec<NodeId>,
}

impl Plan {
    /// The table that [`Plan::local_rows`] takes, which has the party's public row count. `table`
    /// was read with its [`Plan::schema`]. A joined party, and no other, gives the position of each
    /// of its [`Table::keys`].
    #[doc(hidden)]
    pub fn arrange(
        &self,
        party: usize,
        table: Arc<Table>,
        positions: Option<&[u32]>,
    ) -> Result<Arc<Table>, Error> {
        let (space, pairing) = (self.public_spaces[party], &self.program.pairing);
        let wanted = pairing.is_joined(space).then(|| table.key_count());
        if positions.map(|positions| positions.len() as u64) != wanted {
            let cause = "a joined party needs a position for each of its keys, and others none";
            return Err(Error::Schema(cause.into()));
        }
        if pairing.is_file(space) {
            return Ok(table);
        }
        let Layout { columns, singles } = self.layout(party);
        let tables =
            self.own_tables(party, &table, &[self.folded(&columns), singles.clone()].concat())?;
        let mut limbs = Vec::new();
        for (&id, value) in singles.iter().zip(self.collect(&singles, &tables)?) {
            limbs.extend(to_limbs(value.sum(), self.limbs(id)));
        }
        self.gather(&tables, party, &columns, &limbs, positions).map(Arc::new)
    }

    /// What [`Plan::local_rows`] reads, given the table that [`Plan::arrange`] made.
    pub(super) fn arranged_tables<'a>(
        &self,
        party: usize,
        arranged: &'a Table,
        roots: &[NodeId],
    ) -> Result<Tables<'a>, Error> {
        let space = self.public_spaces[party];
        if self.program.pairing.is_file(space) {
            return self.own_tables(party, arranged, roots);
        }
        let Layout { columns, singles } = self.layout(party);
        let mut tables = Tables::new(&self.program.pairing);
        tables.set_file(space, arranged);
        tables.columns = columns.iter().copied().zip(0..).collect();
        let first = arranged.blocks(1).next().transpose()?;
        let cells = first.iter().flat_map(|row| row.columns.iter().skip(columns.len()));
        let mut limbs = cells.map(|cells| cells.values[0]);
        for id in singles {
            let limbs: Vec<i128> = limbs.by_ref().take(self.limbs(id)).collect();
            let value =
                limbs.into_iter().rfold(BigInt::ZERO, |high, low| (high << LIMB_BITS) + low);
            tables.singles.insert(id, value);
        }
        Ok(tables)
    }

    /// The tables from which a party computes `roots`, each with its own rows in their own order.
    pub(super) fn own_tables<'a>(
        &self,
        party: usize,
        file: &'a Table,
        roots: &[NodeId],
    ) -> Result<Tables<'a>, Error> {
        let (nodes, pairing) = (&self.program.nodes, &self.program.pairing);
        let (mut tables, space) = (Tables::new(pairing), pairing.key_space(party));
        tables.set_file(party, file);
        if space == party {
            return Ok(tables);
        }
        tables.row_counts[space] = file.key_count();
        let folds = passes(nodes, roots);
        for pass in 1..=folds.iter().map(|&(_, pass)| pass).max().unwrap_or(0) {
            let due = folds.iter().filter(|&&(_, theirs)| theirs <= pass);
            let due: Vec<NodeId> = due.map(|&(id, _)| id).collect();
            let table = self.gather(&tables, party, &due, &[], None)?;
            tables.set_made(space, table, &due);
        }
        Ok(tables)
    }

    /// The tables from which the whole job computes `roots` in the clear.
    pub(super) fn all_tables<'a>(
        &self,
        files: &'a [Table],
        roots: &[NodeId],
    ) -> Result<Tables<'a>, Error> {
        let (nodes, pairing) = (&self.program.nodes, &self.program.pairing);
        let mut read: HashMap<usize, Vec<NodeId>> = HashMap::new();
        for id in behind(nodes, roots, |node| !node.is_read()) {
            let node = &nodes[id.index()];
            if let Some(space) = node.rows.filter(|_| node.is_read()) {
                read.entry(space).or_default().push(id);
            }
        }
        let mut positions = self.positions_in_the_clear(files)?;
        let mut tables = Tables::new(pairing);
        for (party, file) in files.iter().enumerate() {
            tables.set_file(party, file);
            let space = pairing.key_space(party);
            if !pairing.is_file(space) {
                let columns = read.remove(&space).unwrap_or_default();
                let own = self.own_tables(party, file, &self.folded(&columns))?;
                let positions = positions.remove(&party);
                let table = self.gather(&own, party, &columns, &[], positions.as_deref())?;
                tables.set_made(space, table, &columns);
            }
        }
        Ok(tables)
    }

    /// Refuses values by key that would take too many passes, or too large a table.
    pub(super) fn check_values_by_key(&self) -> Checked<()> {
        let (nodes, pairing) = (&self.program.nodes, &self.program.pairing);
        let mut cells = vec![0; pairing.spaces()];
        for (id, pass) in passes(nodes, &self.roots()) {
            let Node { rows: Some(space), origin, .. } = nodes[id.index()] else { continue };
            if pass > MAX_PASSES {
                let cause = format!(
                    "values by key build on one another more deeply than the limit of {MAX_PASSES}"
                );
                return Err(origin.fault(cause, "split the job"));
            }
            cells[space] += self.job.parties[pairing.party_of(space)].most_keys();
            if cells[space] > MAX_CELLS {
                return Err(origin.fault(
                    "here a party's values by key, with one for each group that `min_count` covers, pass the limit of 100 million cells",
                    "lower `max_keys`, use fewer labels, or split the job",
                ));
            }
        }
        Ok(())
    }

    fn layout(&self, party: usize) -> Layout {
        let nodes = &self.program.nodes;
        let (_, roots) = local_inputs(&self.circuit, party, true);
        let found = behind(nodes, &roots, |node| node.rows.is_some() && !node.is_read());
        let (mut columns, singles): (Vec<_>, _) =
            found.into_iter().partition(|id| nodes[id.index()].rows.is_some());
        columns.retain(|id| nodes[id.index()].is_read());
        Layout { columns, singles }
    }

    /// The nodes over a file's rows that some values by key are made of.
    fn folded(&self, columns: &[NodeId]) -> Vec<NodeId> {
        columns.iter().flat_map(|id| self.program.nodes[id.index()].op.operands()).collect()
    }

    fn limbs(&self, id: NodeId) -> usize {
        (self.program.nodes[id.index()].bounds.bits() / LIMB_BITS + 1) as usize
    }

    /// A table with the `columns` of each of a party's keys, at `positions` or else in their order.
    /// The cells of `extra` follow in its first row.
    fn gather(
        &self,
        tables: &Tables<'_>,
        party: usize,
        columns: &[NodeId],
        extra: &[i128],
        positions: Option<&[u32]>,
    ) -> Result<Table, Error> {
        // What a key's rows are folded into, and the index of the column that it goes to.
        let (mut operands, mut folds) = (Vec::new(), Vec::new());
        let mut start = vec![Some(0); columns.len()];
        for (index, &id) in columns.iter().enumerate() {
            let (fold, operand) = match self.program.nodes[id.index()].op {
                Op::PerKey(fold, operand) => (fold, operand),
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
            positions,
            arrangement: Arrangement::new(start.len()),
            row: start.clone(),
            start,
            folds,
            done: 0,
            rows_left: 0,
        };
        let mut block = Vec::new();
        self.walk_clear(&operands, tables, CLEAR_BLOCK_ROWS, &mut |_, values: &Integers| {
            block.push(values.to_small().ok_or_else(out_of_range)?);
            if block.len() == operands.len() {
                gatherer.take(&block, Vec::len(&block[0]) as u64)?;
                block.clear();
            }
            Ok::<_, Error>(())
        })?;
        if operands.is_empty() {
            gatherer.take(&[], file.rows())?;
        }
        let Gatherer { mut arrangement, mut start, .. } = gatherer;
        let (Some(positions), Some(join)) = (positions, self.join()) else {
            return arrangement.finish(file.key_count());
        };
        if !extra.is_empty() && !positions.contains(&0) {
            start[..columns.len()].fill(None);
            arrangement.push(0, &start)?;
        }
        arrangement.finish(join.positions().into())
    }

    /// The positions of each joined party's keys, found by merging them in their order.
    fn positions_in_the_clear(&self, files: &[Table]) -> Result<HashMap<usize, Vec<u32>>, Error> {
        let parties = self.join().map_or(&[][..], |join| join.parties());
        let mut keys: Vec<_> = parties.iter().map(|&party| files[party].keys()).collect();
        let (mut heap, mut positions) = (BinaryHeap::new(), vec![Vec::new(); parties.len()]);
        let mut advance = |index: usize, heap: &mut BinaryHeap<_>| -> Result<(), Error> {
            heap.extend(keys[index].next().transpose()?.map(|(key, _)| Reverse((key, index))));
            Ok(())
        };
        (0..parties.len()).try_for_each(|index| advance(index, &mut heap))?;
        let mut position = 0;
        while let Some(Reverse((key, index))) = heap.pop() {
            positions[index].push(position);
            advance(index, &mut heap)?;
            position += u32::from(heap.peek().is_some_and(|Reverse((next, _))| *next != key));
        }
        Ok(parties.iter().copied().zip(positions).collect())
    }
}

/// Folds the rows of a file key by key, as they stream past.
struct Gatherer<'a, K> {
    keys: K,
    positions: Option<&'a [u32]>,
    arrangement: Arrangement,
    /// The cells of a key before any of its rows.
    start: Vec<Option<i128>>,
    /// For each column of a block, the cell that it is folded into, and how.
    folds: Vec<(usize, Fold)>,
    /// The cells of the current key so far.
    row: Vec<Option<i128>>,
    /// How many keys are done.
    done: usize,
    /// How many rows the current key still has.
    rows_left: u64,
}

impl<K: Iterator<Item = Result<(Vec<u8>, u64), Error>>> Gatherer<'_, K> {
    /// Takes the next `rows` rows, column by column.
    fn take(&mut self, block: &[Vec<i128>], rows: u64) -> Result<(), Error> {
        for row in 0..rows as usize {
            if self.rows_left == 0 {
                let Some((_, rows)) = self.keys.next().transpose()? else {
                    return Err(Error::Schema("the table was read without its key".into()));
                };
                self.rows_left = rows;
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
                let position = self.positions.map_or(self.done as u64, |all| all[self.done].into());
                self.arrangement.push(position, &self.row)?;
                self.done += 1;
            }
        }
        Ok(())
    }
}

fn out_of_range() -> Error {
    Error::Schema("the table has values outside the ranges that the job declares".into())
}

/// `roots`, and the operands of each node found that `descends` holds for.
fn behind(nodes: &[Node], roots: &[NodeId], descends: fn(&Node) -> bool) -> BTreeSet<NodeId> {
    let (mut found, mut stack) = (BTreeSet::new(), roots.to_vec());
    while let Some(id) = stack.pop() {
        let node = &nodes[id.index()];
        if found.insert(id) && descends(node) {
            stack.extend(node.op.operands());
        }
    }
    found
}

/// Each value by key behind `roots`, with the pass that can compute it, counted from 1.
fn passes(nodes: &[Node], roots: &[NodeId]) -> Vec<(NodeId, usize)> {
    let (mut passes, mut folds) = (HashMap::new(), Vec::new());
    for id in behind(nodes, roots, |_| true) {
        let op = &nodes[id.index()].op;
        let before: usize = op.operands().iter().map(|id| passes[id]).max().unwrap_or(0);
        let is_fold = matches!(op, Op::PerKey(..));
        passes.insert(id, before + usize::from(is_fold));
        folds.extend(is_fold.then_some((id, before + 1)));
    }
    folds
}

/// A value in `count` limbs, lowest first. Only the last has a sign.
fn to_limbs(value: BigInt, count: usize) -> impl Iterator<Item = i128> {
    (0..count).map(move |index| {
        let high = &value >> (index as u64 * LIMB_BITS);
        let limb =
            if index + 1 < count { high & BigInt::from((1u128 << LIMB_BITS) - 1) } else { high };
        limb.to_i128().unwrap_or(i128::MAX)
    })
}
