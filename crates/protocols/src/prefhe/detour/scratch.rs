//! Room for the shares that a daemon needs again later, so that its memory does not grow with the
//! rows.

use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;

use aes::cipher::StreamCipher;
use hushmath_member::{Error, Result};
use tempfile::SpooledTempFile;
use zeroize::Zeroizing;

use crate::prefhe::cipher::cipher;

/// Up to this many bytes stay in memory.
pub(super) const MEMORY_BYTES: usize = 16 << 20;

/// Byte strings in memory while they are few, and then in a file that has no name.
///
/// Both daemons' shares together are the inputs, and freed blocks of a disk outlast a job. So the
/// strings are encrypted, under a key that is only ever in memory.
pub(super) struct Scratch {
    file: SpooledTempFile,
    end: u64,
    key: Zeroizing<[u8; 32]>,
    writes: u64,
}

/// Where a byte string is. The default is an empty one.
#[derive(Clone, Copy, Default)]
pub(super) struct Extent {
    start: u64,
    length: usize,
    room: usize,
    /// The number of the write, which is the nonce.
    write: u64,
}

impl Scratch {
    /// A file, if it comes to that, is made in `folder`.
    pub(super) fn new(folder: &Path) -> Scratch {
        Scratch {
            file: SpooledTempFile::new_in(MEMORY_BYTES, folder),
            end: 0,
            key: Zeroizing::new(rand::random()),
            writes: 0,
        }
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
        self.writes += 1;
        let mut encrypted = bytes.to_vec();
        cipher(&self.key, self.writes).apply_keystream(&mut encrypted);
        self.file.seek(SeekFrom::Start(extent.start)).map_err(failed)?;
        self.file.write_all(&encrypted).map_err(failed)?;
        Ok(Extent { length: bytes.len(), write: self.writes, ..extent })
    }

    pub(super) fn read(&mut self, extent: Extent) -> Result<Zeroizing<Vec<u8>>> {
        let mut bytes = Zeroizing::new(vec![0; extent.length]);
        self.file.seek(SeekFrom::Start(extent.start)).map_err(failed)?;
        self.file.read_exact(&mut bytes).map_err(failed)?;
        cipher(&self.key, extent.write).apply_keystream(&mut bytes);
        Ok(bytes)
    }
}

fn failed(error: io::Error) -> Error {
    Error::temporary(format!("cannot use a temporary file in the daemon's home: {error}"))
        .with_remedy("free some room on its disk")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn strings_come_back_whole_from_the_disk_where_they_lie_encrypted() {
        let folder = tempfile::tempdir().unwrap();
        let mut scratch = Scratch::new(folder.path());
        let (short, long) = (scratch.append(&[1; 64]).unwrap(), vec![2; MEMORY_BYTES]);
        let kept = scratch.append(&long).unwrap();
        let on_disk = |scratch: &mut Scratch| {
            let mut bytes = [0; 32];
            scratch.file.rewind().and_then(|()| scratch.file.read_exact(&mut bytes)).unwrap();
            bytes
        };
        let before = on_disk(&mut scratch);
        let short = scratch.replace(short, &[1; 40]).unwrap();
        assert!(scratch.file.is_rolled() && before != [1; 32] && before != on_disk(&mut scratch));
        assert_eq!(*scratch.read(short).unwrap(), [1; 40]);
        let grown = scratch.replace(short, &[3; 65]).unwrap();
        assert_eq!(*scratch.read(grown).unwrap(), [3; 65]);
        assert!(*scratch.read(kept).unwrap() == long);
    }
}
