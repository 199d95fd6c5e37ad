//! The back end that computes on tables in the clear, for a party's local step and for a trial run
//! of a whole job.

use std::collections::HashMap;
use std::ops::Range;

use hushmath_table::Table;
use num_bigint::BigInt;
use num_integer::Integer;
use num_traits::ToPrimitive;

use crate::Integers;
use crate::circuit::{Backend, Block, Circuit, Ranking, Test};
use crate::graph::{Node, Op, Source};

type Blocks<'a> =
    Box<dyn Iterator<Item = Result<hushmath_table::Block, hushmath_table::Error>> + 'a>;

/// Runs a circuit whose inputs are [`Source`]s, and hands its outputs to `sink`.
pub(crate) struct ClearBackend<'a, E> {
    pub circuit: &'a Circuit,
    pub nodes: &'a [Node],
    pub table: &'a dyn Fn(usize) -> &'a Table,
    pub block_rows: usize,
    pub sink: &'a mut dyn FnMut(usize, &Integers) -> Result<(), E>,
    /// Where each party's table is being read.
    pub cursors: HashMap<usize, Cursor<'a>>,
}

pub(crate) struct Cursor<'a> {
    start: u64,
    block: Option<hushmath_table::Block>,
    rest: Blocks<'a>,
}

impl<E: From<hushmath_table::Error>> ClearBackend<'_, E> {
    /// A column's cells in the block that begins at `start`. A pass reads its blocks in order, so
    /// that is the current block, the next, or the first.
    fn cells(
        &mut self,
        party: usize,
        column: usize,
        start: u64,
    ) -> Result<Option<&hushmath_table::Cells>, E> {
        let cursor = match self.cursors.remove(&party) {
            Some(cursor) if cursor.start == start => cursor,
            previous => {
                let continued = previous.filter(|_| start > 0).map(|cursor| cursor.rest);
                let mut rest = continued
                    .unwrap_or_else(|| Box::new((self.table)(party).blocks(self.block_rows)));
                Cursor { start, block: rest.next().transpose()?, rest }
            }
        };
        Ok(self
            .cursors
            .entry(party)
            .or_insert(cursor)
            .block
            .as_ref()
            .map(|block| &block.columns[column]))
    }
}

impl<E: From<hushmath_table::Error>> Backend for ClearBackend<'_, E> {
    type Value = Integers;
    type Error = E;

    fn block_rows(&self) -> u64 {
        self.block_rows as u64
    }

    fn input(&mut self, index: usize, block: Option<Block>) -> Result<Integers, E> {
        let Op::Source(party, source) = self.nodes[self.circuit.inputs[index].nodes[0].index()].op
        else {
            unreachable!("a circuit for the clear has only sources as inputs")
        };
        let Block { start, rows } = block.unwrap_or(Block { start: 0, rows: 1 });
        let values: Vec<i128> = match source {
            Source::Column(column) => self
                .cells(party, column, start)?
                .map(|cells| cells.values.clone())
                .unwrap_or_default(),
            Source::Present(column) => self
                .cells(party, column, start)?
                .iter()
                .flat_map(|cells| &cells.present)
                .map(|&present| present.into())
                .collect(),
            Source::RowNumber => (start..start + rows).map(i128::from).collect(),
            Source::RowCount => vec![(self.table)(party).rows().into()],
            Source::One | Source::Ones => vec![1; rows as usize],
            Source::KeyDigest(limb) => {
                let digest = (self.table)(party).key_digest().unwrap_or_default();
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
}

fn ranked(Ranking { blocks, position, scale }: &Ranking<'_, Integers>) -> BigInt {
    let mut rows = Integers::default();
    blocks.iter().for_each(|block| rows.append(block.digits[0]));
    rows.sort_descending();
    let (rank, fraction) = position.sum().div_rem(&scale.unit.into());
    let at = |rank: BigInt| rank.to_usize().and_then(|rank| rows.get(rank)).unwrap_or_default();
    let (first, second) = (at(rank.clone()), at(rank + 1));
    &first * scale.unit - fraction * (&first - second)
}
