//! Sorts rows by key in bounded memory: sorted runs go to a spool, and are merged from there.
//!
//! The crates for external sorting did worse. On five million rows with 16-byte keys, in runs of
//! about 16 MiB on one thread, this took 1.0 s of processor time, `extsort` 0.5 took 3.4 s and
//! `ext-sort` 0.1 took 7 s. Killed midway, `extsort` also left its rows in files that every user
//! could read, whereas a spool's file has no name.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;
use std::io;
use std::ops::Range;

use crate::spool::{Spool, SpoolReader, put_bytes, put_number};

/// The memory for one sorted run. The merge takes 32 KiB a run, a five-hundredth of what it sorts.
const RUN_BYTES: usize = 16 << 20;

#[derive(Default)]
pub(crate) struct Sorter {
    /// The keys and cells of the run being gathered.
    arena: Vec<u8>,
    entries: Vec<ArenaEntry>,
    spool: Spool,
    runs: Vec<Range<u64>>,
}

/// A row, ordered by its key, its spelling, its cells and its line. So the order of the cells does
/// not depend on the order of the file.
#[derive(Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Entry {
    /// The start of the key, which decides most comparisons without following a pointer.
    prefix: u128,
    pub(crate) key: Vec<u8>,
    /// How the file has the key, if `key` is a normal form.
    pub(crate) spelling: Vec<u8>,
    pub(crate) cells: Vec<u8>,
    pub(crate) line: u64,
}

/// An [`Entry`] whose key, spelling and cells lie end to end in the arena.
struct ArenaEntry {
    prefix: u128,
    line: u64,
    start: usize,
    key_length: u32,
    spelling_length: u32,
    cells_length: u32,
}

impl Sorter {
    pub(crate) fn push(&mut self, key: &[u8], line: u64, cells: &[u8]) -> io::Result<()> {
        self.push_spelt(key, &[], line, cells)
    }

    pub(crate) fn push_spelt(
        &mut self,
        key: &[u8],
        spelling: &[u8],
        line: u64,
        cells: &[u8],
    ) -> io::Result<()> {
        self.entries.push(ArenaEntry {
            prefix: prefix(key),
            line,
            start: self.arena.len(),
            key_length: key.len() as u32,
            spelling_length: spelling.len() as u32,
            cells_length: cells.len() as u32,
        });
        self.arena.extend_from_slice(key);
        self.arena.extend_from_slice(spelling);
        self.arena.extend_from_slice(cells);
        if self.arena.len() + size_of_val(&self.entries[..]) >= RUN_BYTES {
            self.end_run()?;
        }
        Ok(())
    }

    /// Visits every row in order.
    pub(crate) fn drain(
        mut self,
        mut visit: impl FnMut(&Entry) -> io::Result<()>,
    ) -> io::Result<()> {
        self.end_run()?;
        let mut readers: Vec<_> =
            self.runs.iter().map(|run| self.spool.reader(run.clone())).collect();
        let mut heads = BinaryHeap::new();
        for (run, reader) in readers.iter_mut().enumerate() {
            let mut entry = Box::<Entry>::default();
            if entry.advance(reader)? {
                heads.push(Reverse((entry, run)));
            }
        }
        while let Some(mut head) = heads.peek_mut() {
            let Reverse((entry, run)) = &mut *head;
            visit(entry)?;
            if !entry.advance(&mut readers[*run])? {
                PeekMut::pop(head);
            }
        }
        Ok(())
    }

    fn end_run(&mut self) -> io::Result<()> {
        let rank = |entry: &ArenaEntry| {
            let (key, rest) = self.arena[entry.start..].split_at(entry.key_length as usize);
            let (spelling, rest) = rest.split_at(entry.spelling_length as usize);
            (key, spelling, &rest[..entry.cells_length as usize], entry.line)
        };
        self.entries
            .sort_unstable_by(|a, b| a.prefix.cmp(&b.prefix).then_with(|| rank(a).cmp(&rank(b))));
        let start = self.spool.len();
        let mut record = Vec::new();
        for entry in self.entries.drain(..) {
            let (key, spelling, cells, line) = rank(&entry);
            record.clear();
            [key, spelling, cells].iter().for_each(|part| put_bytes(&mut record, part));
            put_number(&mut record, line.into());
            self.spool.append(&record)?;
        }
        self.arena.clear();
        self.runs.push(start..self.spool.len());
        Ok(())
    }
}

impl Entry {
    /// Overwrites this entry with the run's next row, or returns false if there is none.
    fn advance(&mut self, run: &mut SpoolReader<'_>) -> io::Result<bool> {
        if run.is_finished() {
            return Ok(false);
        }
        run.bytes(&mut self.key)?;
        self.prefix = prefix(&self.key);
        run.bytes(&mut self.spelling)?;
        run.bytes(&mut self.cells)?;
        self.line = run.number()? as u64;
        Ok(true)
    }
}

fn prefix(key: &[u8]) -> u128 {
    let mut start = [0; 16];
    let length = key.len().min(start.len());
    start[..length].copy_from_slice(&key[..length]);
    u128::from_be_bytes(start)
}
