//! The format of an object's file. Numbers are little-endian.
//!
//! ```text
//! header    "hushmath", format version (u32)
//! records   each: its bytes, checksum(name, index, bytes)
//! index     where each record ends (u64 each), checksum(name, those)
//! trailer   number of records (u64), checksum(name, that, where the trailer starts)
//! ```
//!
//! The name is a hash of job, kind and owner. Read from the end, each length is verified before it
//! decides the size of an allocation.
//!
//! A checksum has no key, and guards against damage and mix-ups. From version 2 on it covers the
//! XXH3-128 hash of the bytes, which takes a fraction of BLAKE3's time. Version 1 covers the bytes.

use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use twox_hash::XxHash3_128;

use crate::checksum::{Checksum, checksum};
use crate::error::{Error, Result, WithPath};

const MAGIC: &[u8; 8] = b"hushmath";
const VERSION: u32 = 2;
const HEADER_BYTES: u64 = 12;
const CHECKSUM_BYTES: u64 = size_of::<Checksum>() as u64;
const TRAILER_BYTES: u64 = 8 + CHECKSUM_BYTES;

/// A reader of a committed object. It takes eight bytes of memory a record, and may be used from
/// many threads at once.
#[derive(Debug)]
pub struct Reader {
    file: File,
    path: PathBuf,
    name: Checksum,
    version: u32,
    ends: Vec<u64>,
}

impl Reader {
    /// The number of records.
    pub fn len(&self) -> usize {
        self.ends.len()
    }

    /// Whether there are no records.
    pub fn is_empty(&self) -> bool {
        self.ends.is_empty()
    }

    /// Reads and verifies one record.
    pub fn read(&self, index: usize) -> Result<Vec<u8>> {
        let Some(&end) = self.ends.get(index) else {
            return Err(Error::NoSuchRecord { path: self.path.clone(), index, len: self.len() });
        };
        let start = index.checked_sub(1).map_or(HEADER_BYTES, |previous| self.ends[previous]);
        self.section(Section::Record(index), start, end)
    }

    pub(crate) fn open(file: File, path: PathBuf, name: Checksum) -> Result<Self> {
        let mut header = [0; HEADER_BYTES as usize];
        file.read_exact_at(&mut header, 0).at(&path)?;
        let [magic @ .., a, b, c, d] = header;
        let found = u32::from_le_bytes([a, b, c, d]);
        if magic != *MAGIC || found == 0 {
            return Err(Error::corrupt(&path, "it is not a Hushmath object"));
        }
        if found > VERSION {
            return Err(Error::Newer { path, found, supported: VERSION });
        }

        let size = file.metadata().at(&path)?.len();
        let reader = Self { file, path, name, version: found, ends: Vec::new() };
        let trailer_start = size.saturating_sub(TRAILER_BYTES);
        let trailer = reader.section(Section::Trailer(trailer_start), trailer_start, size)?;
        let count = numbers(&trailer).next().unwrap_or_default();
        let index_bytes = count.saturating_mul(8).saturating_add(CHECKSUM_BYTES);
        let index_start = trailer_start.saturating_sub(index_bytes);
        let index = reader.section(Section::Index, index_start, trailer_start)?;
        let ends: Vec<u64> = numbers(&index).collect();
        if !ends.is_sorted() || *ends.last().unwrap_or(&HEADER_BYTES) != index_start {
            return Err(Error::corrupt(&reader.path, "its index does not fit its records"));
        }
        Ok(Self { ends, ..reader })
    }

    /// Reads `start..end`, and verifies and strips the checksum that closes it.
    fn section(&self, section: Section, start: u64, end: u64) -> Result<Vec<u8>> {
        let mut bytes = vec![0; end.saturating_sub(start) as usize];
        self.file.read_exact_at(&mut bytes, start).at(&self.path)?;
        match bytes.split_last_chunk() {
            Some((body, stored)) if section.checksum(self.version, &self.name, body) == *stored => {
                bytes.truncate(body.len());
                Ok(bytes)
            }
            _ => Err(Error::corrupt(&self.path, section.mismatch_message())),
        }
    }
}

#[derive(Debug)]
pub(crate) struct Encoder<W> {
    out: W,
    name: Checksum,
    position: u64,
    ends: Vec<u64>,
}

impl<W: Write> Encoder<W> {
    pub(crate) fn new(mut out: W, name: Checksum) -> io::Result<Self> {
        out.write_all(MAGIC)?;
        out.write_all(&VERSION.to_le_bytes())?;
        Ok(Self { out, name, position: HEADER_BYTES, ends: Vec::new() })
    }

    /// Adds a record, and gives its index.
    pub(crate) fn append(&mut self, record: &[u8]) -> io::Result<usize> {
        let index = self.ends.len();
        self.section(Section::Record(index), record)?;
        self.ends.push(self.position);
        Ok(index)
    }

    pub(crate) fn out(&self) -> &W {
        &self.out
    }

    pub(crate) fn finish(mut self) -> io::Result<W> {
        let index: Vec<u8> = self.ends.iter().flat_map(|end| end.to_le_bytes()).collect();
        self.section(Section::Index, &index)?;
        self.section(Section::Trailer(self.position), &(self.ends.len() as u64).to_le_bytes())?;
        Ok(self.out)
    }

    fn section(&mut self, section: Section, body: &[u8]) -> io::Result<()> {
        self.out.write_all(body)?;
        self.out.write_all(&section.checksum(VERSION, &self.name, body))?;
        self.position += body.len() as u64 + CHECKSUM_BYTES;
        Ok(())
    }
}

#[derive(Clone, Copy)]
enum Section {
    Record(usize),
    Index,
    /// The number is the offset at which the trailer starts.
    Trailer(u64),
}

impl Section {
    fn checksum(self, version: u32, name: &Checksum, body: &[u8]) -> Checksum {
        let (purpose, place) = match self {
            Self::Record(index) => ("record", index as u64),
            Self::Index => ("index", 0),
            Self::Trailer(start) => ("trailer", start),
        };
        let place = place.to_le_bytes();
        match version {
            1 => checksum(purpose, &[name, &place, body]),
            _ => {
                let hash = XxHash3_128::oneshot(body).to_le_bytes();
                checksum(purpose, &[name, &place, &version.to_le_bytes(), &hash])
            }
        }
    }

    fn mismatch_message(self) -> String {
        match self {
            Self::Record(index) => format!("record {index} fails its checksum"),
            Self::Index => "its index fails its checksum".into(),
            Self::Trailer(_) => "it was cut, altered or swapped with another file".into(),
        }
    }
}

fn numbers(bytes: &[u8]) -> impl Iterator<Item = u64> {
    bytes.as_chunks().0.iter().copied().map(u64::from_le_bytes)
}
