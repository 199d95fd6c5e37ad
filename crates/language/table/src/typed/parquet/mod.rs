//! Reads a Parquet file, page by page.
//!
//! The `parquet` crate decodes the footer and the values. Its Arrow reader would more than double
//! the time that it takes to compile. It believes the sizes that a file states, so `footer` and
//! `pages` check those first, and it panics on some damage, which `guard` turns into an error.

mod arrow_schema;
mod column;
mod footer;
mod guard;
mod pages;
mod unpack;

use std::sync::Arc;

use hushmath_text::quoted;
use parquet::basic::Compression;
use parquet::column::page::PageReader;
use parquet::errors::Result as ParquetResult;
use parquet::file::metadata::{ColumnChunkMetaData, ParquetMetaData};
use parquet::file::reader::ChunkReader;
use parquet::file::serialized_reader::SerializedPageReader;

use self::column::{Chunk, Column};
use self::guard::{damage, guarded, refusal};
use self::pages::{Budget, Pages};
use super::block::Block;
use super::{Class, Decoder, Field, Typed};
use crate::Error;
use crate::error::Origin;
use crate::source::{Input, ONE_FILE, Stored};

struct Reader<'a, R> {
    input: Input<'a>,
    origin: Origin,
    file: Arc<R>,
    footer: ParquetMetaData,
    /// For each field that can be read, its place among the file's columns and how to read it.
    columns: Vec<Option<(usize, Column)>>,
    scan: Scan,
}

#[derive(Default)]
struct Scan {
    selected: Vec<usize>,
    budget: Arc<Budget>,
    next_group: usize,
    /// The selected columns of the current row group, and how many of its rows are still to come.
    chunks: Vec<Chunk>,
    unread: usize,
    rows: u64,
}

/// Whether a file that starts so is Parquet, and not text whose first header is like `PARENT`. What
/// follows the signature is a Thrift field, or the length of something encrypted.
pub(crate) fn is_parquet(start: &[u8]) -> bool {
    matches!(start, [b'P', b'A', b'R', b'1' | b'E', next, rest @ ..] if *next == 0x15 || rest.get(2) == Some(&0))
}

pub(crate) fn open<'a>(mut input: Input<'a>, origin: &Origin) -> Result<Typed<'a>, Error> {
    match input.stored()? {
        Stored::Bytes(bytes) => Reader::open(bytes::Bytes::from_owner(bytes), input, origin),
        Stored::File(file) => Reader::open(file, input, origin),
    }
}

impl<'a, R: ChunkReader + 'static> Reader<'a, R> {
    fn open(file: R, input: Input<'a>, origin: &Origin) -> Result<Typed<'a>, Error> {
        let footer = guarded(|| footer::read(&file)).map_err(|why| origin.fault(why))?;
        let (schema, hints) =
            (footer.file_metadata().schema_descr(), arrow_schema::hints(footer.file_metadata()));
        let roots = schema.root_schema().get_fields();
        let mut leaves = vec![None; roots.len()];
        (0..schema.num_columns()).for_each(|at| leaves[schema.get_column_root_idx(at)] = Some(at));
        let (mut fields, mut columns) = (Vec::new(), Vec::new());
        for (root, leaf) in roots.iter().zip(leaves) {
            let leaf =
                leaf.filter(|&at| root.is_primitive() && schema.column(at).max_rep_level() == 0);
            let found = leaf
                .ok_or_else(|| super::NESTED.to_owned())
                .and_then(|at| Ok((at, column::of(schema.column(at), hints.get(root.name()))?)));
            let (column, class) = match found {
                Ok((leaf, (column, class))) => (Some((leaf, column)), class),
                Err(what) => (None, Class::Unreadable(what)),
            };
            fields.push(Field { name: root.name().into(), class });
            columns.push(column);
        }
        let rows = footer.file_metadata().num_rows().unsigned_abs();
        let (origin, file, scan) = (origin.clone(), Arc::new(file), Scan::default());
        Ok(Typed::new(fields, Some(rows), Self { input, origin, file, footer, columns, scan }))
    }

    fn next_block(&mut self, block: &mut Block) -> ParquetResult<bool> {
        while self.scan.unread == 0 {
            self.scan.chunks.clear();
            let Some(group) = self.footer.row_groups().get(self.scan.next_group) else {
                return Ok(false);
            };
            self.scan.next_group += 1;
            self.scan.unread = group.num_rows().try_into()?;
            let selected = self.scan.selected.iter().filter(|_| self.scan.unread > 0);
            let chunks = selected.filter_map(|&field| self.columns[field].as_ref());
            let chunks = chunks.map(|(leaf, column)| Ok(column(self.pages(group.column(*leaf))?)));
            self.scan.chunks = chunks.collect::<ParquetResult<_>>()?;
        }
        let rows = block.begin(self.scan.unread);
        self.scan.chunks.iter_mut().try_for_each(|chunk| chunk(rows, block))?;
        self.scan.unread -= rows;
        self.scan.rows += rows as u64;
        Ok(true)
    }

    fn pages(&self, chunk: &ColumnChunkMetaData) -> ParquetResult<Box<dyn PageReader>> {
        if let Some(path) = chunk.file_path().filter(|path| !path.is_empty()) {
            let path = quoted(path);
            return Err(refusal(format!(
                "its rows are in other files, such as {path}; {ONE_FILE}"
            )));
        }
        let (start, length) = chunk.byte_range();
        if start + length > self.file.len() || chunk.num_values().try_into() != Ok(self.scan.unread)
        {
            return Err(damage("a column does not fit its row group"));
        }
        // An encrypted page starts with the length of its header, which no plain page resembles.
        if let [low, high, 0, 0] = self.file.get_bytes(start, 4)?[..]
            && u16::from_le_bytes([low, high]) > 0
        {
            return Err(footer::encrypted());
        }
        // Told that nothing is compressed, the crate checks each page's checksum and leaves the
        // unpacking to `Pages`.
        let plain =
            chunk.clone().into_builder().set_compression(Compression::UNCOMPRESSED).build()?;
        let packed = SerializedPageReader::new(self.file.clone(), &plain, self.scan.unread, None)?;
        Ok(Box::new(Pages::new(Box::new(packed), chunk, self.scan.budget.clone())))
    }
}

impl<R: ChunkReader + 'static> Decoder for Reader<'_, R> {
    fn start(&mut self, columns: &[usize], _: bool) -> Result<(), Error> {
        let budget = Arc::new(Budget::new(self.file.len()));
        self.scan = Scan { selected: columns.to_vec(), budget, ..Scan::default() };
        Ok(())
    }

    fn fill(&mut self, block: &mut Block) -> Result<bool, Error> {
        let has_rows = guarded(|| self.next_block(block)).map_err(|why| self.origin.fault(why))?;
        let all = self.footer.file_metadata().num_rows().unsigned_abs().max(1);
        let share = u128::from(self.file.len()) * u128::from(self.scan.rows) / u128::from(all);
        self.input.reach(share as u64);
        Ok(has_rows)
    }
}
