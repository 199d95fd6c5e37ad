//! Hands the `parquet` crate a column's pages, once they are unpacked and known to be within limits.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use bytes::Bytes;
use parquet::basic::{CompressionCodec, Encoding};
use parquet::column::page::{Page, PageMetadata, PageReader};
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::ColumnChunkMetaData;

use super::guard::{damage, refusal};
use super::unpack::{skip, unpack, varint};
use crate::gzip;

/// Some programs write a row group's column as one page.
const MAX_PAGE_BYTES: usize = 256 << 20;
/// Each text in a page of shared prefixes may be as long as the page, and is decoded to a copy.
const MAX_PREFIXED_PAGE_BYTES: usize = 16 << 20;
/// For the current page and the dictionary of every column together.
const MAX_HELD_BYTES: u64 = 1 << 30;
/// What the crate keeps at most for each value of a dictionary, and of a page that lists lengths.
const DICTIONARY_VALUE_BYTES: u64 = 32;
const LENGTH_BYTES: u64 = 8;

/// What one scan of a file may unpack.
#[derive(Default)]
pub(super) struct Budget {
    packed: u64,
    unpacked: AtomicU64,
    held: AtomicU64,
}

pub(super) struct Pages {
    packed: Box<dyn PageReader>,
    codec: CompressionCodec,
    has_levels: bool,
    /// How many values, missing ones included, the footer says are still to come.
    values: u64,
    budget: Arc<Budget>,
    /// This column's share of what is held: for its latest page, and for its dictionary.
    held: [u64; 2],
}

impl Budget {
    pub(super) fn new(file_bytes: u64) -> Self {
        Self { packed: file_bytes, ..Self::default() }
    }
}

impl Pages {
    pub(super) fn new(
        packed: Box<dyn PageReader>,
        chunk: &ColumnChunkMetaData,
        budget: Arc<Budget>,
    ) -> Self {
        Self {
            packed,
            codec: chunk.compression_codec(),
            has_levels: chunk.column_descr().max_def_level() > 0,
            values: chunk.num_values().unsigned_abs(),
            budget,
            held: [0; 2],
        }
    }

    fn admit(&mut self, mut page: Page) -> Result<Page> {
        let limit = match page.encoding() {
            Encoding::DELTA_BYTE_ARRAY => MAX_PREFIXED_PAGE_BYTES,
            _ => MAX_PAGE_BYTES,
        };
        match &mut page {
            Page::DataPage { buf, .. } | Page::DictionaryPage { buf, .. } => {
                self.unpack(buf, 0, limit)?;
            }
            Page::DataPageV2 {
                buf,
                def_levels_byte_len,
                rep_levels_byte_len,
                is_compressed,
                ..
            } => {
                let levels = *def_levels_byte_len as usize + *rep_levels_byte_len as usize;
                let plain = if *is_compressed { levels } else { buf.len() };
                self.unpack(buf, plain, limit)?;
            }
        }
        let (bytes, count) = (page.buffer().len() as u64, u64::from(page.num_values()));
        let overstated = || damage("a page overstates its number of values");
        let value_bytes = if page.is_dictionary_page() {
            (count <= bytes + 1).then_some(DICTIONARY_VALUE_BYTES).ok_or_else(overstated)?
        } else {
            self.values = self.values.checked_sub(count).ok_or_else(overstated)?;
            self.length_bytes(&page).ok_or_else(overstated)?
        };
        self.hold(usize::from(page.is_dictionary_page()), bytes + count * value_bytes)?;
        let unpacked = self.budget.unpacked.fetch_add(bytes, Relaxed) + bytes;
        gzip::check_ratio(self.budget.packed, unpacked).map_err(refusal)?;
        Ok(page)
    }

    /// Unpacks all but the first `plain` bytes of a page.
    fn unpack(&self, page: &mut Bytes, plain: usize, limit: usize) -> Result<()> {
        let mut fits = page.len() <= limit;
        if fits && self.codec != CompressionCodec::UNCOMPRESSED && plain < page.len() {
            let mut unpacked = page[..plain].to_vec();
            fits = unpack(self.codec, &page[plain..], &mut unpacked, limit - plain)?;
            *page = unpacked.into();
        }
        if fits { Ok(()) } else { Err(too_large("a page unpacks to", limit as u64)) }
    }

    fn hold(&mut self, slot: usize, bytes: u64) -> Result<()> {
        self.budget.held.fetch_sub(std::mem::replace(&mut self.held[slot], bytes), Relaxed);
        match self.budget.held.fetch_add(bytes, Relaxed) + bytes {
            ..=MAX_HELD_BYTES => Ok(()),
            _ => Err(too_large("the columns' pages and dictionaries take", MAX_HELD_BYTES)),
        }
    }

    /// What the crate allocates for each value of a data page. Two encodings start with lists of
    /// lengths, whose counts it believes, so this is `None` if they have more than the page.
    fn length_bytes(&self, page: &Page) -> Option<u64> {
        let lists = match page.encoding() {
            Encoding::DELTA_LENGTH_BYTE_ARRAY => 1,
            Encoding::DELTA_BYTE_ARRAY => 2,
            _ => return Some(0),
        };
        let (mut bytes, most) = (&page.buffer()[..], u64::from(page.num_values()));
        let levels = match *page {
            Page::DataPageV2 { def_levels_byte_len, rep_levels_byte_len, .. } => {
                u64::from(def_levels_byte_len) + u64::from(rep_levels_byte_len)
            }
            _ if !self.has_levels => 0,
            Page::DataPage { def_level_encoding: Encoding::RLE, .. } => {
                4 + u64::from(u32::from_le_bytes(*bytes.first_chunk()?))
            }
            _ => most.div_ceil(8),
        };
        skip(&mut bytes, levels)?;
        let is_sound = bytes.is_empty()
            || (1..=lists).all(|nth| deltas(&mut bytes, most, nth < lists).is_some());
        is_sound.then_some(LENGTH_BYTES)
    }
}

/// Checks that a list in the encoding `DELTA_BINARY_PACKED` has `most` numbers at most, and passes
/// over it if another follows.
fn deltas(bytes: &mut &[u8], most: u64, is_followed: bool) -> Option<()> {
    let [block, parts, count, _first] = [(); 4].map(|()| varint(bytes));
    let part = block?.checked_div(parts?).filter(|&part| part > 0)?;
    let mut left = count.filter(|&count| count <= most)?.saturating_sub(1);
    while is_followed && left > 0 {
        varint(bytes)?;
        for &bits in bytes.split_off(..parts?.try_into().ok()?)? {
            if left > 0 {
                skip(bytes, part.checked_mul(bits.into())? / 8)?;
                left = left.saturating_sub(part);
            }
        }
    }
    Some(())
}

fn too_large(what: &str, limit: u64) -> ParquetError {
    let limit = limit >> 20;
    refusal(format!("{what} more than the limit of {limit} MiB; save smaller row groups"))
}

impl PageReader for Pages {
    fn get_next_page(&mut self) -> Result<Option<Page>> {
        self.packed.get_next_page()?.map(|page| self.admit(page)).transpose()
    }

    fn peek_next_page(&mut self) -> Result<Option<PageMetadata>> {
        self.packed.peek_next_page()
    }

    fn skip_next_page(&mut self) -> Result<()> {
        self.get_next_page().map(drop)
    }
}

impl Iterator for Pages {
    type Item = Result<Page>;

    fn next(&mut self) -> Option<Self::Item> {
        self.get_next_page().transpose()
    }
}

impl Drop for Pages {
    fn drop(&mut self) {
        self.budget.held.fetch_sub(self.held.iter().sum(), Relaxed);
    }
}
