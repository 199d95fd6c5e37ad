//! Bytes written once and read many times: in memory while few, then in a temporary file.

use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use tempfile::SpooledTempFile;

const MEMORY_BYTES: usize = 2 << 20;
const WRITE_BYTES: usize = 64 << 10;
const READ_BYTES: u64 = 32 << 10;
/// Seven bits a byte cover 128 bits in 19 bytes.
const LONGEST_NUMBER: usize = 19;

/// An append-only buffer that any number of readers can share.
///
/// Its file is not encrypted. It has no name, so that no other user can open it and a killed
/// process leaves nothing behind.
pub(crate) struct Spool {
    /// The file's position is at its end between calls.
    file: Mutex<BufWriter<SpooledTempFile>>,
    len: u64,
}

impl Default for Spool {
    fn default() -> Self {
        let file = BufWriter::with_capacity(WRITE_BYTES, SpooledTempFile::new(MEMORY_BYTES));
        Self { file: Mutex::new(file), len: 0 }
    }
}

impl Spool {
    pub(crate) fn len(&self) -> u64 {
        self.len
    }

    #[inline]
    pub(crate) fn append(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.file.get_mut().unwrap_or_else(PoisonError::into_inner).write_all(bytes)?;
        self.len += bytes.len() as u64;
        Ok(())
    }

    /// Writes out what is buffered, so that a full disk is reported here and not by a later read.
    pub(crate) fn flush(&mut self) -> io::Result<()> {
        self.file.get_mut().unwrap_or_else(PoisonError::into_inner).flush()
    }

    /// Appends the bytes in `range`, which must have been written, to `bytes`.
    pub(crate) fn copy(&self, range: Range<u64>, bytes: &mut Vec<u8>) -> io::Result<()> {
        let start = bytes.len();
        bytes.resize(start + (range.end - range.start) as usize, 0);
        let mut file = self.file.lock().unwrap_or_else(PoisonError::into_inner);
        file.seek(SeekFrom::Start(range.start))?;
        let read = file.get_mut().read_exact(&mut bytes[start..]);
        file.seek(SeekFrom::Start(self.len)).and(read)
    }

    pub(crate) fn reader(&self, range: Range<u64>) -> SpoolReader<'_> {
        SpoolReader { spool: self, unread: range, buffer: Vec::new(), position: 0 }
    }
}

/// Appends a number, seven bits a byte, lowest first.
#[inline(always)]
pub(crate) fn put_number(bytes: &mut Vec<u8>, mut number: u128) {
    // Most numbers take at most four bytes, which are made without a branch on how many.
    if number < 1 << 28 {
        let (short, start) = (number as u32, bytes.len());
        let more = (short | 1).ilog2() / 7;
        let spread =
            (0..4).fold(0, |spread, byte| spread | (short >> (7 * byte) & 0x7f) << (8 * byte));
        bytes.extend_from_slice(&(spread | (0x0080_8080 >> (24 - 8 * more))).to_le_bytes());
        return bytes.truncate(start + 1 + more as usize);
    }
    while number >= 0x80 {
        bytes.push(number as u8 | 0x80);
        number >>= 7;
    }
    bytes.push(number as u8);
}

/// Appends a length and that many bytes.
pub(crate) fn put_bytes(bytes: &mut Vec<u8>, content: &[u8]) {
    put_number(bytes, content.len() as u128);
    bytes.extend_from_slice(content);
}

/// Reads back what [`put_number`] and [`put_bytes`] wrote.
pub(crate) struct SpoolReader<'a> {
    spool: &'a Spool,
    unread: Range<u64>,
    buffer: Vec<u8>,
    position: usize,
}

impl SpoolReader<'_> {
    pub(crate) fn is_finished(&self) -> bool {
        self.unread.is_empty() && self.position == self.buffer.len()
    }

    #[inline(always)]
    pub(crate) fn number(&mut self) -> io::Result<u128> {
        // Most numbers take at most four bytes, which are read without a branch on how many.
        if let Some(&bytes) = self.buffer[self.position..].first_chunk() {
            let word = u32::from_le_bytes(bytes);
            let last_bytes = !word & 0x8080_8080;
            if last_bytes != 0 {
                self.position += last_bytes.trailing_zeros() as usize / 8 + 1;
                let own = word & (last_bytes ^ (last_bytes - 1));
                let gather =
                    |number: u32, byte: u32| number | (own >> (8 * byte) & 0x7f) << (7 * byte);
                return Ok((0..4).fold(0, gather).into());
            }
        }
        self.long_number()
    }

    fn long_number(&mut self) -> io::Result<u128> {
        let mut number = 0;
        for (index, byte) in self.peek(LONGEST_NUMBER)?.iter().enumerate() {
            number |= u128::from(byte & 0x7f) << (7 * index);
            if byte & 0x80 == 0 {
                self.position += index + 1;
                return Ok(number);
            }
        }
        Err(io::ErrorKind::UnexpectedEof.into())
    }

    pub(crate) fn bytes(&mut self, content: &mut Vec<u8>) -> io::Result<()> {
        let length = self.number()? as usize;
        content.clear();
        content.extend_from_slice(self.peek(length)?);
        self.position += content.len();
        if content.len() == length { Ok(()) } else { Err(io::ErrorKind::UnexpectedEof.into()) }
    }

    /// The next raw bytes, regardless of what they encode.
    pub(crate) fn chunk(&mut self) -> io::Result<&[u8]> {
        self.refill()?;
        self.position = self.buffer.len();
        Ok(&self.buffer)
    }

    /// The next `length` bytes, or all that are left.
    #[inline]
    fn peek(&mut self, length: usize) -> io::Result<&[u8]> {
        while self.buffer.len() - self.position < length && !self.unread.is_empty() {
            self.refill()?;
        }
        let rest = &self.buffer[self.position..];
        Ok(&rest[..length.min(rest.len())])
    }

    #[cold]
    fn refill(&mut self) -> io::Result<()> {
        self.buffer.drain(..self.position);
        self.position = 0;
        let end = self.unread.end.min(self.unread.start + READ_BYTES);
        self.spool.copy(self.unread.start..end, &mut self.buffer)?;
        self.unread.start = end;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_number_of_any_width_takes_the_fewest_groups_of_seven_bits_and_reads_back() {
        for number in (0..128).flat_map(|bits| [(1u128 << bits) - 1, 1 << bits, (1 << bits) / 3]) {
            let last = (number | 1).ilog2() / 7;
            let group = |at| (number >> (7 * at)) as u8 & 0x7f | if at < last { 0x80 } else { 0 };
            let mut bytes = vec![9];
            put_number(&mut bytes, number);
            let expected = [9].into_iter().chain((0..=last).map(group));
            assert!(bytes.iter().copied().eq(expected), "{number}");

            for after in [&[][..], &[0xff, 0xff, 0xff, 0x7f], &[1; 4]] {
                let mut spool = Spool::default();
                spool.append(&[&bytes, after].concat()).unwrap();
                let mut reader = spool.reader(0..spool.len());
                assert_eq!([reader.number().unwrap(), reader.number().unwrap()], [9, number]);
                assert_eq!(reader.peek(9).unwrap(), after);
            }
        }
    }
}
