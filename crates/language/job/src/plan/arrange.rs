//! Makes the table whose rows a party uploads, if those are its keys or the positions of a join.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap};
use std::sync::Arc;

use hushmath_table::{Arrangement, Error, Table};
use num_bigint::BigInt;
use num_traits::ToPrimitive;

use super::Plan;
use super::gather::behind;
use super::run::{CLEAR_BLOCK_ROWS, local_inputs};
use crate::clear::Tables;
use crate::graph::{Node, NodeId};

/// A single value is carried in cells of this many bits.
const LIMB_BITS: u64 = 120;

/// The columns of the table that [`Plan::arrange`] makes for a party.
struct Layout {
    /// The nodes that have a value for each key.
    columns: Vec<NodeId>,
    /// The party's single values that enter its rows. They follow in limbs, and are read from the
    /// first row.
    singles: Vec<NodeId>,
}

impl Plan {
    /// The table that [`Plan::local_rows`] takes, which has the party's public row count. `table`
    /// was read with its [`Plan::schema`].
    ///
    /// For a joined party it has a row for each of [`Table::keys`], and goes to [`Plan::place`]
    /// first. This does all the work that takes time by the rows of the file.
    #[doc(hidden)]
    pub fn arrange(&self, party: usize, table: Arc<Table>) -> Result<Arc<Table>, Error> {
        if self.program.pairing.is_file(self.public_spaces[party]) {
            return Ok(table);
        }
        let Layout { columns, singles } = self.layout(party);
        let tables =
            self.own_tables(party, &table, &[self.folded(&columns), singles.clone()].concat())?;
        self.gather(&tables, party, &columns, &self.in_limbs(&singles, &tables)?).map(Arc::new)
    }

    /// Lays what [`Plan::arrange`] gave for a joined party out at the positions of its keys. Its
    /// time depends only on the numbers of keys and of positions.
    #[doc(hidden)]
    pub fn place(&self, party: usize, arranged: &Table, positions: &[u32]) -> Result<Table, Error> {
        if !self.is_joined(party) || positions.len() as u64 != arranged.rows() {
            let cause = "a joined party needs a position for each of its keys, and others none";
            return Err(Error::Schema(cause.into()));
        }
        let Layout { columns, singles } = self.layout(party);
        let mut arrangement = at_positions(arranged, positions)?;
        if !singles.is_empty() && !positions.contains(&0) {
            // A table with no rows carries no single values, but is as good as the empty file.
            let limbs = match arranged.rows() {
                0 => self.in_limbs(&singles, &self.own_tables(party, arranged, &singles)?)?,
                _ => first_row(arranged)?.split_off(columns.len()),
            };
            let cells = columns.iter().map(|_| None).chain(limbs.into_iter().map(Some));
            arrangement.push(0, &cells.collect::<Vec<_>>())?;
        }
        arrangement.finish(self.row_limit(party))
    }

    /// What [`Plan::local_rows`] reads, given the table that [`Plan::arrange`] or [`Plan::place`] made.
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
        let mut limbs = first_row(arranged)?.into_iter().skip(columns.len());
        for id in singles {
            let limbs: Vec<i128> = limbs.by_ref().take(self.limbs(id)).collect();
            let value =
                limbs.into_iter().rfold(BigInt::ZERO, |high, low| (high << LIMB_BITS) + low);
            tables.singles.insert(id, value);
        }
        Ok(tables)
    }

    /// The tables from which the whole job computes `roots` in the clear, and the reductions behind
    /// those roots.
    pub(super) fn all_tables<'a>(
        &self,
        files: &'a [Table],
        roots: &[NodeId],
    ) -> Result<Tables<'a>, Error> {
        let (nodes, pairing) = (&self.program.nodes, &self.program.pairing);
        let mut tables = Tables::new(pairing);
        files.iter().enumerate().for_each(|(party, file)| tables.set_file(party, file));
        self.reduce(self.reductions_of_files(roots), &mut tables)?;
        let mut read: HashMap<usize, Vec<NodeId>> = HashMap::new();
        let is_needed = |id, node: &Node| !node.is_read() && !tables.singles.contains_key(&id);
        for id in behind(nodes, roots, is_needed) {
            let node = &nodes[id.index()];
            if let Some(space) = node.rows.filter(|_| node.is_read()) {
                read.entry(space).or_default().push(id);
            }
        }
        let mut positions = self.positions_in_the_clear(files)?;
        for (party, file) in files.iter().enumerate() {
            let space = pairing.key_space(party);
            if !pairing.is_file(space) {
                let columns = read.remove(&space).unwrap_or_default();
                let own = self.own_tables(party, file, &self.folded(&columns))?;
                let mut table = self.gather(&own, party, &columns, &[])?;
                if let Some(positions) = positions.remove(&party) {
                    table = at_positions(&table, &positions)?.finish(self.row_limit(party))?;
                }
                tables.set_made(space, table, &columns);
            }
        }
        self.reduce_all(roots, &mut tables)?;
        Ok(tables)
    }

    fn layout(&self, party: usize) -> Layout {
        let nodes = &self.program.nodes;
        let (_, roots) = local_inputs(&self.circuit, party, true);
        let found = behind(nodes, &roots, |_, node| node.rows.is_some() && !node.is_read());
        let (mut columns, singles): (Vec<_>, _) =
            found.into_iter().partition(|id| nodes[id.index()].rows.is_some());
        columns.retain(|id| nodes[id.index()].is_read());
        Layout { columns, singles }
    }

    fn limbs(&self, id: NodeId) -> usize {
        (self.program.nodes[id.index()].bounds.bits() / LIMB_BITS + 1) as usize
    }

    /// Computes some single values, and gives their limbs end to end.
    fn in_limbs(&self, singles: &[NodeId], tables: &Tables<'_>) -> Result<Vec<i128>, Error> {
        let values = singles.iter().zip(self.collect(singles, tables)?);
        Ok(values.flat_map(|(&id, value)| to_limbs(value.sum(), self.limbs(id))).collect())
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

/// The rows of a table, each at its position.
fn at_positions(table: &Table, positions: &[u32]) -> Result<Arrangement, Error> {
    let (mut arrangement, mut cells) = (Arrangement::new(table.headers().len()), Vec::new());
    for (block, positions) in table.blocks(CLEAR_BLOCK_ROWS).zip(positions.chunks(CLEAR_BLOCK_ROWS))
    {
        let block = block?;
        for (row, &position) in positions.iter().enumerate() {
            cells.clear();
            cells.extend(block.columns.iter().map(|column| Some(column.values[row])));
            arrangement.push(position.into(), &cells)?;
        }
    }
    Ok(arrangement)
}

/// The cells of a table's first row, or none if it has no rows.
fn first_row(table: &Table) -> Result<Vec<i128>, Error> {
    let first = table.blocks(1).next().transpose()?;
    Ok(first.iter().flat_map(|row| &row.columns).map(|cells| cells.values[0]).collect())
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
