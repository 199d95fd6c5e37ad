//! Reads a Parquet file's footer, which describes its columns and says where their pages are.

use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::{
    ParquetMetaData, ParquetMetaDataOptions, ParquetMetaDataReader, ParquetStatisticsPolicy,
};
use parquet::file::reader::ChunkReader;

use super::guard::{damage, refusal};
use super::unpack::{skip, varint};

const MAX_FOOTER_BYTES: u64 = 32 << 20;
/// The `parquet` crate follows nested columns by recursion, which a deep nest would overflow.
const MAX_DEPTH: usize = 64;

/// The footer's length and the signature follow it.
const TAIL_BYTES: u64 = 8;

/// Thrift's numbers for the list of columns in the footer, and for a column's number of children.
const SCHEMA: u64 = 2;
const CHILDREN: u64 = 5;

pub(super) fn read(file: &impl ChunkReader) -> Result<ParquetMetaData> {
    let end = file.len().saturating_sub(TAIL_BYTES);
    let length = match file.get_bytes(end, TAIL_BYTES as usize).as_deref() {
        Ok(&[a, b, c, d, b'P', b'A', b'R', b'1']) => u32::from_le_bytes([a, b, c, d]).into(),
        Ok([.., b'P', b'A', b'R', b'E']) => return Err(encrypted()),
        _ => return Err(refusal("the Parquet file is cut short; copy or save it again")),
    };
    let start =
        end.checked_sub(length).ok_or_else(|| damage("its footer is longer than itself"))?;
    if length > MAX_FOOTER_BYTES {
        return Err(refusal(format!(
            "the Parquet footer passes the limit of {} MiB; save fewer columns, or larger row groups",
            MAX_FOOTER_BYTES >> 20
        )));
    }
    let bytes = file.get_bytes(start, length as usize)?;
    if depth(&bytes).ok_or_else(|| damage("its list of columns does not decode"))? > MAX_DEPTH {
        let cause = format!("a column is nested deeper than the limit of {MAX_DEPTH} levels");
        return Err(refusal(format!("{cause}; save the file without it")));
    }
    let options = ParquetMetaDataOptions::new()
        .with_schema(ParquetMetaDataReader::decode_schema(&bytes)?)
        .with_column_stats_policy(ParquetStatisticsPolicy::SkipAll)
        .with_size_stats_policy(ParquetStatisticsPolicy::SkipAll);
    let footer = ParquetMetaDataReader::decode_metadata_with_options(&bytes, Some(&options))?;
    let mut rows = footer.row_groups().iter().map(|group| group.num_rows());
    let rows = rows.try_fold(0i64, |sum, rows| sum.checked_add(rows).filter(|_| rows >= 0));
    if rows != Some(footer.file_metadata().num_rows()) {
        return Err(damage("its counts of rows disagree"));
    }
    Ok(footer)
}

pub(super) fn encrypted() -> ParquetError {
    refusal("the Parquet file is encrypted; save a copy without encryption")
}

/// How deeply the columns are nested. They are listed depth first, each with its number of children.
fn depth(mut footer: &[u8]) -> Option<usize> {
    let (bytes, mut id) = (&mut footer, 0);
    while let kind = field(bytes, &mut id)?
        && id != SCHEMA
    {
        skip_value(bytes, kind, 0)?;
    }
    let (mut awaited, mut deepest) = (Vec::<u64>::new(), 0);
    for _ in 0..list(bytes)?.0 {
        let (mut id, mut children) = (0, 0);
        while let kind @ 1.. = field(bytes, &mut id)? {
            match id {
                CHILDREN => children = varint(bytes)? / 2,
                _ => skip_value(bytes, kind, 0)?,
            }
        }
        awaited.last_mut().into_iter().for_each(|count| *count -= 1);
        awaited.push(children);
        deepest = deepest.max(awaited.len());
        while awaited.pop_if(|count| *count == 0).is_some() {}
    }
    Some(deepest)
}

/// Reads the start of a field in Thrift's compact protocol, and gives its type, or 0 after the last.
fn field(bytes: &mut &[u8], id: &mut u64) -> Option<u8> {
    let header = *bytes.split_off_first()?;
    *id = match header {
        1..16 => varint(bytes)? / 2,
        _ => *id + u64::from(header >> 4),
    };
    Some(header & 15)
}

/// Reads the start of a list, and gives its length and the type of its items.
fn list(bytes: &mut &[u8]) -> Option<(u64, u8)> {
    let header = *bytes.split_off_first()?;
    Some((if header >> 4 == 15 { varint(bytes)? } else { (header >> 4).into() }, header & 15))
}

fn skip_value(bytes: &mut &[u8], kind: u8, depth: usize) -> Option<()> {
    match kind {
        _ if depth > MAX_DEPTH => None,
        // These are true and false, a byte, integers, a float, and a string.
        1 | 2 => Some(()),
        3 => skip(bytes, 1),
        4..=6 => varint(bytes).map(drop),
        7 => skip(bytes, 8),
        8 => varint(bytes).and_then(|length| skip(bytes, length)),
        // In a list or a set, true and false take a byte.
        9 | 10 => {
            let (length, kind) = list(bytes)?;
            (0..length).try_for_each(|_| skip_value(bytes, kind.max(3), depth + 1))
        }
        12 => {
            while let kind @ 1.. = field(bytes, &mut 0)? {
                skip_value(bytes, kind, depth + 1)?;
            }
            Some(())
        }
        _ => None,
    }
}
