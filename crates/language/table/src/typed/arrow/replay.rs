//! Keeps the blocks of a stream that can be read only once, for a second scan.

use std::io;
use std::ops::Range;

use crate::row::CellKind;
use crate::spool::Spool;
use crate::typed::block::Block;

/// The kinds of cell that a [`Block`] writes.
const KINDS: [CellKind; 9] = [
    CellKind::Text,
    CellKind::Scaled,
    CellKind::Exact,
    CellKind::Number,
    CellKind::Date { milliseconds: 0 },
    CellKind::Plain,
    CellKind::Instant,
    CellKind::Rounded,
    CellKind::Unusable,
];

/// A cell is stored as its kind's place in [`KINDS`], and its length in two bytes.
const CELL_BYTES: usize = 3;

#[derive(Default)]
pub(super) struct Replay {
    spool: Spool,
    /// Each block's number of rows, and where its cells and then their texts lie in the spool.
    blocks: Vec<(usize, Range<u64>)>,
    /// How many blocks the current scan has had.
    pub(super) played: usize,
    buffer: Vec<u8>,
}

impl Replay {
    pub(super) fn record(&mut self, block: &Block) -> io::Result<()> {
        let (start, first) = (self.spool.len(), block.row(0, 0));
        self.buffer.clear();
        for column in 0..first.spans.len() {
            for row in 0..block.rows() {
                let span = &block.row(row, 0).spans[column];
                let kind = KINDS.iter().position(|&kind| kind == span.kind).unwrap_or(0);
                let [low, high] = (span.range.len() as u16).to_le_bytes();
                self.buffer.extend_from_slice(&[kind as u8, low, high]);
            }
        }
        self.spool.append(&self.buffer)?;
        self.spool.append(first.bytes)?;
        self.blocks.push((block.rows(), start..self.spool.len()));
        self.played += 1;
        Ok(())
    }

    /// Fills the block from the record, or returns false if all of that has been played.
    pub(super) fn play(&mut self, block: &mut Block) -> io::Result<bool> {
        let Some((rows, range)) = self.blocks.get(self.played) else { return Ok(false) };
        self.played += 1;
        self.buffer.clear();
        self.spool.copy(range.clone(), &mut self.buffer)?;
        let cells = block.begin(*rows) * block.row(0, 0).spans.len();
        let (cells, mut texts) = self.buffer.split_at(cells * CELL_BYTES);
        for &[kind, low, high] in cells.as_chunks::<CELL_BYTES>().0 {
            let text;
            (text, texts) = texts.split_at(u16::from_le_bytes([low, high]).into());
            block.cell(text, KINDS[usize::from(kind)]);
        }
        Ok(true)
    }
}
