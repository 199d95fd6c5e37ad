//! Records that are needed only for a while, and can be made again after a crash.

use std::fs::File;
use std::path::PathBuf;

use crate::checksum::{Checksum, checksum};
use crate::error::WithPath;
use crate::records::{Encoder, Reader};
use crate::{Result, Store};

/// Writes records to a file that has no name and is never synced. It goes with its last handle.
#[derive(Debug)]
pub struct TemporaryWriter {
    encoder: Encoder<File>,
    folder: PathBuf,
}

impl Store {
    /// Starts writing temporary records, on the disk of this store.
    pub fn temporary(&self) -> Result<TemporaryWriter> {
        let folder = self.temp_dir();
        let file = tempfile::tempfile_in(&folder).at(&folder)?;
        Ok(TemporaryWriter { encoder: Encoder::new(file, name_hash()).at(&folder)?, folder })
    }
}

impl TemporaryWriter {
    /// Adds a record.
    pub fn append(&mut self, record: &[u8]) -> Result<()> {
        self.encoder.append(record).at(&self.folder)
    }

    /// Ends the writing, and gives a reader that checks each record as an object's does.
    pub fn finish(self) -> Result<Reader> {
        Reader::open(self.encoder.finish().at(&self.folder)?, self.folder, name_hash())
    }
}

fn name_hash() -> Checksum {
    checksum("temporary", &[])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn temporary_records_come_back_and_leave_no_file() {
        let home = tempfile::tempdir().unwrap();
        let store = Store::open(&home).unwrap();
        let mut writer = store.temporary().unwrap();
        [&b"one"[..], b"", b"three"].iter().for_each(|record| writer.append(record).unwrap());
        let reader = writer.finish().unwrap();
        assert_eq!((reader.len(), reader.read(2).unwrap()), (3, b"three".to_vec()));
        assert_eq!(store.temp_dir().read_dir().unwrap().count(), 0);
    }
}
