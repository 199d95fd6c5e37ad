//! Unpacks a page without believing the size that it states.

use std::io::Read;

use flate2::bufread::MultiGzDecoder;
use lz4_flex::block::DecompressError;
use parquet::basic::CompressionCodec;
use parquet::errors::Result;

use super::guard::{damage, refusal};

/// No byte of Snappy stands for more than this many.
const SNAPPY_RATIO: usize = 22;

/// Appends what `packed` holds to `page`, or returns false if that is more than `limit` bytes.
pub(super) fn unpack(
    codec: CompressionCodec,
    packed: &[u8],
    page: &mut Vec<u8>,
    limit: usize,
) -> Result<bool> {
    let start = page.len();
    let mut drain =
        |stream: &mut dyn Read| Ok(stream.take(limit as u64 + 1).read_to_end(page)? <= limit);
    match codec {
        _ if packed.is_empty() => Ok(true),
        CompressionCodec::GZIP => drain(&mut MultiGzDecoder::new(packed)),
        CompressionCodec::ZSTD => drain(&mut zstd::Decoder::with_buffer(packed)?),
        CompressionCodec::SNAPPY => {
            let unsound = |_| damage("a page does not unpack");
            let length = snap::raw::decompress_len(packed).map_err(unsound)?;
            if length / SNAPPY_RATIO > packed.len() {
                return Err(damage("a page overstates its size"));
            } else if length <= limit {
                page.resize(start + length, 0);
                snap::raw::Decoder::new()
                    .decompress(packed, &mut page[start..])
                    .map_err(unsound)?;
            }
            Ok(length <= limit)
        }
        // Under its older name, some writers put LZ4 in Hadoop's frames and some do not.
        CompressionCodec::LZ4 if let Some(blocks) = hadoop_blocks(packed) => {
            blocks.into_iter().try_fold(true, |fits, block| {
                Ok(fits && lz4(block, page, limit - (page.len() - start))?)
            })
        }
        CompressionCodec::LZ4 | CompressionCodec::LZ4_RAW => lz4(packed, page, limit),
        other => Err(refusal(format!(
            "the Parquet file is compressed with {}; save it with snappy, zstd, gzip or lz4",
            format!("{other:?}").to_lowercase()
        ))),
    }
}

/// A block of LZ4 does not say how long it is, so the room for it grows until it fits.
fn lz4(block: &[u8], page: &mut Vec<u8>, limit: usize) -> Result<bool> {
    let (start, mut room) = (page.len(), block.len().max(1));
    loop {
        room = room.saturating_mul(4).min(limit);
        page.resize(start + room, 0);
        match lz4_flex::decompress_into(block, &mut page[start..]) {
            Ok(length) => {
                page.truncate(start + length);
                return Ok(true);
            }
            Err(DecompressError::OutputTooSmall { .. }) if room < limit => {}
            Err(DecompressError::OutputTooSmall { .. }) => return Ok(false),
            Err(_) => return Err(damage("a page does not unpack")),
        }
    }
}

/// Each of Hadoop's frames has its unpacked length, its packed length and its block.
fn hadoop_blocks(mut packed: &[u8]) -> Option<Vec<&[u8]>> {
    let mut blocks = Vec::new();
    while !packed.is_empty() {
        let (&[.., a, b, c, d], mut rest) = packed.split_first_chunk::<8>()?;
        blocks.push(rest.split_off(..u32::from_be_bytes([a, b, c, d]) as usize)?);
        packed = rest;
    }
    Some(blocks)
}

/// Reads a number that has seven bits a byte, lowest first.
pub(super) fn varint(bytes: &mut &[u8]) -> Option<u64> {
    let last = bytes.iter().take(10).position(|byte| byte & 0x80 == 0)?;
    let digits = bytes.split_off(..=last)?.iter().rev();
    Some(digits.fold(0, |number, byte| number << 7 | u64::from(byte & 0x7f)))
}

pub(super) fn skip(bytes: &mut &[u8], length: u64) -> Option<()> {
    bytes.split_off(..length.try_into().ok()?).map(drop)
}
