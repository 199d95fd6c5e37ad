//! Room for the shares that a daemon needs again later, so that its memory does not grow with the
//! rows.

use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;

use hushmath_member::{Error, Result};
use tempfile::SpooledTempFile;
use zeroize::Zeroizing;

/// Up to this many bytes stay in memory.
pub(super) const MEMORY_BYTES: usize = 16 << 20;

/// Byte strings in memory while they are few, and then in a file that has no name. One daemon's
/// shares are uniformly random, so the file is not encrypted.
pub(super) struct Scratch {
    file: SpooledTempFile,
    end: u64,
}

/// Where a byte string is. The default is an empty one.
#[derive(Clone, Copy, Default)]
pub(super) struct Extent {
    start: u64,
    length: usize,
    room: usize,
}

impl Scratch {
    /// A file, if it comes to that, is made in `folder`.
    pub(super) fn new(folder: &Path) -> Scratch {
        Scratch { file: SpooledTempFile::new_in(MEMORY_BYTES, folder), end: 0 }
    }

    pub(super) fn append(&mut self, bytes: &[u8]) -> Result<Extent> {
        self.replace(Extent::default(), bytes)
    }

    /// Writes over an earlier string if there is room, and else at the end.
    pub(super) fn replace(&mut self, mut extent: Extent, bytes: &[u8]) -> Result<Extent> {
        if bytes.len() > extent.room {
            (extent.start, extent.room) = (self.end, bytes.len());
            self.end += bytes.len() as u64;
        }
        self.file.seek(SeekFrom::Start(extent.start)).map_err(failed)?;
        self.file.write_all(bytes).map_err(failed)?;
        Ok(Extent { length: bytes.len(), ..extent })
    }

    pub(super) fn read(&mut self, extent: Extent) -> Result<Zeroizing<Vec<u8>>> {
        let mut bytes = Zeroizing::new(vec![0; extent.length]);
        self.file.seek(SeekFrom::Start(extent.start)).map_err(failed)?;
        self.file.read_exact(&mut bytes).map_err(failed)?;
        Ok(bytes)
    }
}

fn failed(error: io::Error) -> Error {
    Error::temporary(format!("cannot use a temporary file in the daemon's home: {error}"))
        .with_remedy("free some room on its disk")
}
