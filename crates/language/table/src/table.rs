//! A checked table, and its rows in blocks.

use std::{fmt, io};

use sha2::{Digest, Sha256};

use crate::spool::{Spool, SpoolReader};
use crate::stop::Stop;
use crate::{Error, key};

/// Rows that have all passed their schema's checks, in key order if the schema has a key.
pub struct Table {
    /// The cells row after row, each as [`encode_cell`] gives it.
    cells: Spool,
    rows: u64,
    headers: Vec<String>,
    keys: Keys,
    digest: [u8; 32],
    /// What would have ended its reading also ends any work on its rows.
    pub(crate) stop: Stop,
}

/// The distinct keys of a table. The default is that of a table without a key.
#[derive(Default)]
pub(crate) struct Keys {
    /// Each encoded key, in order, followed by its number of rows.
    pub(crate) list: Spool,
    pub(crate) count: u64,
    pub(crate) digest: Option<[u8; 32]>,
}

/// Consecutive rows of a table.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Block {
    /// How many rows, at least one.
    pub rows: usize,
    /// The columns, in the schema's order.
    pub columns: Vec<Cells>,
}

/// One column of a [`Block`].
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Cells {
    /// Scaled numbers or labels' indices; 0 where the cell is missing.
    pub values: Vec<i128>,
    /// False where the cell is missing.
    pub present: Vec<bool>,
}

/// The keys that one table has and another lacks.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct UnmatchedKeys {
    /// How many there are.
    pub count: u64,
    /// The first few, quoted and printable.
    pub first: Vec<String>,
}

impl Table {
    /// The number of rows.
    pub fn rows(&self) -> u64 {
        self.rows
    }

    /// The header that each of the schema's columns was read from, as the file spells it.
    #[doc(hidden)]
    pub fn headers(&self) -> &[String] {
        &self.headers
    }

    /// The number of distinct keys, which is 0 if the schema has no key.
    #[doc(hidden)]
    pub fn key_count(&self) -> u64 {
        self.keys.count
    }

    /// Each distinct encoded key in the table's order, with the number of its rows, which are
    /// consecutive. An error ends the iteration.
    #[doc(hidden)]
    pub fn keys(&self) -> impl Iterator<Item = Result<(Vec<u8>, u64), Error>> + '_ {
        let mut reader = self.keys.list.reader(0..self.keys.list.len());
        let mut left = self.keys.count;
        std::iter::from_fn(move || {
            left = left.checked_sub(1)?;
            let mut key = Vec::new();
            let rows = reader.bytes(&mut key).and_then(|()| reader.number());
            if rows.is_err() {
                left = 0;
            }
            Some(rows.map(|rows| (key, rows as u64)).map_err(Error::Temporary))
        })
    }

    /// Its distinct keys that `other` lacks, with the first `shown` of them.
    #[doc(hidden)]
    pub fn keys_not_in(&self, other: &Self, shown: usize) -> Result<UnmatchedKeys, Error> {
        let mut theirs = other.keys();
        let (mut their_key, mut stray) = (Vec::new(), UnmatchedKeys::default());
        for ours in self.keys() {
            let (our_key, _) = ours?;
            while their_key < our_key
                && let Some(next) = theirs.next()
            {
                (their_key, _) = next?;
            }
            if their_key != our_key {
                stray.count += 1;
                stray.first.extend((stray.first.len() < shown).then(|| key::describe(&our_key)));
            }
        }
        Ok(stray)
    }

    /// SHA-256 of the set of distinct keys, if the schema has a key. The order of the file's rows
    /// and the names of the key's columns do not enter it.
    #[doc(hidden)]
    pub fn key_digest(&self) -> Option<[u8; 32]> {
        self.keys.digest
    }

    /// SHA-256 of the values and keys, however the file spelt them. It is the same in every
    /// release. A small table can be guessed from it, so it is as private as the table.
    #[doc(hidden)]
    pub fn digest(&self) -> [u8; 32] {
        self.digest
    }

    /// The rows from the start, `rows_per_block` (at least one) at a time, with a shorter last
    /// block. Any number of these may run at once. An error ends the iteration.
    #[doc(hidden)]
    pub fn blocks(&self, rows_per_block: usize) -> impl Iterator<Item = Result<Block, Error>> + '_ {
        let mut reader = self.cells.reader(0..self.cells.len());
        let mut left = self.rows;
        std::iter::from_fn(move || {
            let rows = left.min(rows_per_block.max(1) as u64);
            if rows == 0 {
                return None;
            }
            let block = self.stop.check().and_then(|()| {
                read_block(&mut reader, rows as usize, self.headers.len()).map_err(Error::Temporary)
            });
            left = if block.is_ok() { left - rows } else { 0 };
            Some(block)
        })
    }

    pub(crate) fn new(
        mut cells: Spool,
        rows: u64,
        headers: Vec<String>,
        mut keys: Keys,
    ) -> Result<Self, Error> {
        cells.flush().and(keys.list.flush()).map_err(Error::Temporary)?;
        let mut digest = Sha256::new_with_prefix("hushmath table 1");
        digest.update(rows.to_le_bytes());
        digest.update((headers.len() as u64).to_le_bytes());
        let mut reader = cells.reader(0..cells.len());
        while !reader.is_finished() {
            digest.update(reader.chunk().map_err(Error::Temporary)?);
        }
        if let Some(set) = keys.digest {
            digest.update(set);
            // Where keys repeat, the set does not say which rows belong to which key.
            let mut reader = keys.list.reader(0..keys.list.len());
            while keys.count != rows && !reader.is_finished() {
                digest.update(reader.chunk().map_err(Error::Temporary)?);
            }
        }
        Ok(Self {
            cells,
            rows,
            headers,
            keys,
            digest: digest.finalize().into(),
            stop: Stop::default(),
        })
    }
}

/// Shows nothing of the values.
impl fmt::Debug for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Table")
            .field("rows", &self.rows)
            .field("columns", &self.headers.len())
            .finish()
    }
}

/// A zigzag encoding that maps missing, 0, -1, 1, -2, ... to 0, 1, 2, 3, 4, ..., so that small
/// values are short. It needs `|value| < 2^126`. Digests cover this encoding, so it must never
/// change.
#[inline]
pub(crate) fn encode_cell(value: Option<i128>) -> u128 {
    value.map_or(0, |value| ((value << 1) ^ (value >> 127)) as u128 + 1)
}

fn decode_cell(code: u128) -> Option<i128> {
    code.checked_sub(1).map(|code| (code >> 1) as i128 ^ -((code & 1) as i128))
}

fn read_block(reader: &mut SpoolReader<'_>, rows: usize, width: usize) -> io::Result<Block> {
    let empty = |_| Cells { values: Vec::with_capacity(rows), present: Vec::with_capacity(rows) };
    let mut columns: Vec<_> = (0..width).map(empty).collect();
    for _ in 0..rows {
        for cells in &mut columns {
            let value = decode_cell(reader.number()?);
            cells.values.push(value.unwrap_or(0));
            cells.present.push(value.is_some());
        }
    }
    Ok(Block { rows, columns })
}
