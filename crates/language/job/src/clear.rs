//! The back end that computes on tables in the clear, for a party's local step and for a trial run
//! of a whole job.

use std::collections::HashMap;
use std::ops::Range;

use hushmath_table::Table;
use num_bigint::BigInt;
use num_integer::Integer;
use num_traits::ToPrimitive;

use crate::Integers;
use crate::circuit::{Backend, Block, Circuit, LocalFunction, Ranking, Test};
use crate::graph::{Node, NodeId, Op, Source};
use crate::pairing::Pairing;

type Blocks<'a> =
    Box<dyn Iterator<Item = Result<hushmath_table::Block, hushmath_table::Error>> + 'a>;

/// The tables of those spaces that a computation in the clear reads.
pub(crate) struct Tables<'a> {
    files: HashMap<usize, &'a Table>,
    /// Tables that were made from those, and take their place.
    made: HashMap<usize, Table>,
    /// How many rows each space has, or zero if it is not read.
    pub row_counts: Vec<u64>,
    /// The column of each node that is read from another table than a party's file.
    pub columns: HashMap<NodeId, usize>,
    /// Single values that are known already.
    pub singles: HashMap<NodeId, BigInt>,
}

/// Runs a circuit whose inputs are read from tables, and hands its outputs to `sink`.
pub(crate) struct ClearBackend<'a, E> {
    pub circuit: &'a Circuit,
    pub nodes: &'a [Node],
    pub tables: &'a Tables<'a>,
    pub block_rows: usize,
    pub sink: &'a mut dyn FnMut(usize, &Integers) -> Result<(), E>,
    /// Where each space's table is being read.
    pub cursors: HashMap<usize, Cursor<'a>>,
}

pub(crate) struct Cursor<'a> {
    start: u64,
    block: Option<hushmath_table::Block>,
    rest: Blocks<'a>,
}

impl<'a> Tables<'a> {
    pub(crate) fn new(pairing: &Pairing) -> Self {
        Tables {
            files: HashMap::new(),
            made: HashMap::new(),
            row_counts: vec![0; pairing.spaces()],
            columns: HashMap::new(),
            singles: HashMap::new(),
        }
    }

    pub(crate) fn set_file(&mut self, space: usize, table: &'a Table) {
        self.row_counts[space] = table.rows();
        self.files.insert(space, table);
    }

    /// Gives a space a table that has these nodes as its columns.
    pub(crate) fn set_made(&mut self, space: usize, table: Table, columns: &[NodeId]) {
        self.row_counts[space] = table.rows();
        self.columns.extend(columns.iter().copied().zip(0..));
        self.made.insert(space, table);
    }

    pub(crate) fn file(&self, space: usize) -> &'a Table {
        self.files[&space]
    }

    fn table(&self, space: usize) -> &Table {
        self.made.get(&space).unwrap_or_else(|| self.file(space))
    }
}

impl<E: From<hushmath_table::Error>> ClearBackend<'_, E> {
    /// A column's cells in the block that begins at `start`. A pass reads its blocks in order, so
    /// that is the current block, the next, or the first.
    fn cells(
        &mut self,
        space: usize,
        column: usize,
        start: u64,
    ) -> Result<Option<&hushmath_table::Cells>, E> {
        let cursor = match self.cursors.remove(&space) {
            Some(cursor) if cursor.start == start => cursor,
            previous => {
                let continued = previous.filter(|_| start > 0).map(|cursor| cursor.rest);
                let mut rest = continued
                    .unwrap_or_else(|| Box::new(self.tables.table(space).blocks(self.block_rows)));
                Cursor { start, block: rest.next().transpose()?, rest }
            }
        };
        Ok(self
            .cursors
            .entry(space)
            .or_insert(cursor)
            .block
            .as_ref()
            .map(|block| &block.columns[column]))
    }

    fn values(&mut self, space: usize, column: usize, start: u64) -> Result<Vec<i128>, E> {
        Ok(self.cells(space, column, start)?.map(|cells| cells.values.clone()).unwrap_or_default())
    }
}

impl<E: From<hushmath_table::Error>> Backend for ClearBackend<'_, E> {
    type Value = Integers;
    type Error = E;

    fn block_rows(&self) -> u64 {
        self.block_rows as u64
    }

    fn input(&mut self, index: usize, block: Option<Block>) -> Result<Integers, E> {
        let id = self.circuit.inputs[index].nodes[0];
        let (node, tables) = (&self.nodes[id.index()], self.tables);
        let Block { start, rows } = block.unwrap_or(Block { start: 0, rows: 1 });
        if let Some(value) = tables.singles.get(&id) {
            return Ok(Integers::repeat(value, 1));
        }
        // Only a local function has a constant as an operand.
        if let Op::Constant(value) = &node.op {
            return Ok(Integers::repeat(value, 1));
        }
        if let (Some(&column), Some(space)) = (tables.columns.get(&id), node.rows) {
            return Ok(self.values(space, column, start)?.into());
        }
        let Op::Source(space, source) = node.op else {
            unreachable!("every other input of a circuit for the clear is a source")
        };
        let values: Vec<i128> = match source {
            Source::Column(column) => self.values(space, column, start)?,
            Source::Present(column) => self
                .cells(space, column, start)?
                .iter()
                .flat_map(|cells| &cells.present)
                .map(|&present| present.into())
                .collect(),
            Source::RowNumber => (start..start + rows).map(i128::from).collect(),
            Source::RowCount => vec![tables.row_counts[space].into()],
            // A party has a key in each of its own rows.
            Source::One | Source::Ones | Source::Key => vec![1; rows as usize],
            Source::KeyDigest(limb) => {
                let digest = tables.file(space).key_digest().unwrap_or_default();
                vec![u16::from_le_bytes([digest[2 * limb], digest[2 * limb + 1]]).into()]
            }
        };
        Ok(values.into())
    }

    fn output(&mut self, index: usize, _: Option<Block>, value: &Integers) -> Result<(), E> {
        (self.sink)(index, value)
    }

    fn add(&mut self, a: &Integers, b: &Integers) -> Result<Integers, E> {
        Ok(a.add(b))
    }

    fn scale(&mut self, value: &Integers, factor: &BigInt) -> Result<Integers, E> {
        Ok(value.multiply(&Integers::repeat(factor, value.len())))
    }

    fn shift(&mut self, value: &Integers, constant: &BigInt) -> Result<Integers, E> {
        Ok(value.add(&Integers::repeat(constant, value.len())))
    }

    fn multiply(&mut self, pairs: &[(&Integers, &Integers)]) -> Result<Vec<Integers>, E> {
        Ok(pairs.iter().map(|(a, b)| a.multiply(b)).collect())
    }

    fn spread(&mut self, value: &Integers, rows: u64) -> Result<Integers, E> {
        Ok(Integers::repeat(&value.sum(), rows as usize))
    }

    fn sum(&mut self, value: &Integers) -> Result<Integers, E> {
        Ok(Integers::repeat(&value.sum(), 1))
    }

    fn test(&mut self, tests: &[(Test, &Integers, u64)]) -> Result<Vec<Integers>, E> {
        Ok(tests.iter().map(|(test, value, _)| value.test(*test)).collect())
    }

    fn gather(&mut self, value: &Integers, rows: Range<u64>) -> Result<Integers, E> {
        Ok(value.slice(rows.start as usize..rows.end as usize))
    }

    /// Zeros rank like the rows past the last, so those of other groups take no memory.
    fn keep(&mut self, block: &Integers) -> Result<Integers, E> {
        Ok(block.without_zeros())
    }

    fn ranked(&mut self, rankings: &[Ranking<'_, Integers>]) -> Result<Vec<Integers>, E> {
        Ok(rankings.iter().map(|ranking| Integers::repeat(&ranked(ranking), 1)).collect())
    }

    fn local(&mut self, function: &LocalFunction, operands: &[&Integers]) -> Result<Integers, E> {
        let row = |row| operands.iter().filter_map(|column| column.get(row)).collect::<Vec<_>>();
        Ok((0..operands[0].len()).map(|index| function.apply(&row(index))).collect())
    }
}

pub(crate) fn ranked(Ranking { blocks, position, scale }: &Ranking<'_, Integers>) -> BigInt {
    let mut rows = Integers::default();
    blocks.iter().for_each(|block| rows.append(block.digits[0]));
    rows.sort_descending();
    let (rank, fraction) = position.sum().div_rem(&scale.unit.into());
    let at = |rank: BigInt| rank.to_usize().and_then(|rank| rows.get(rank)).unwrap_or_default();
    let (first, second) = (at(rank.clone()), at(rank + 1));
    &first * scale.unit - fraction * (&first - second)
}
