//! Records that are needed only for a while, and can be made again after a crash.

use std::fs::File;
use std::path::PathBuf;

use crate::checksum::{Checksum, checksum};
use crate::error::WithPath;
use crate::records::{Encoder, Reader};
use crate::{Result, Store, files};

/// Writes records to a file that has no name and is never synced. It goes with its last handle.
#[derive(Debug)]
pub struct TemporaryWriter {
    encoder: Encoder<File>,
    folder: PathBuf,
}

/// Reads the records of a [`TemporaryWriter`].
#[derive(Debug)]
pub struct TemporaryReader {
    reader: Reader,
    /// This is dropped after the reader.
    _last_handle: ClosedInBackground,
}

#[derive(Debug)]
struct ClosedInBackground(Option<File>);

impl Store {
    /// Starts writing temporary records, on the disk of this store.
    pub fn temporary(&self) -> Result<TemporaryWriter> {
        let folder = self.temp_dir();
        let file = tempfile::tempfile_in(&folder).at(&folder)?;
        Ok(TemporaryWriter { encoder: Encoder::new(file, name_hash()).at(&folder)?, folder })
    }
}

impl TemporaryWriter {
    /// Adds a record, and gives its index.
    pub fn append(&mut self, record: &[u8]) -> Result<usize> {
        self.encoder.append(record).at(&self.folder)
    }

    /// Ends the writing, and gives a reader that checks each record as an object's does.
    pub fn finish(self) -> Result<TemporaryReader> {
        let file = self.encoder.finish().at(&self.folder)?;
        let last_handle = file.try_clone().ok();
        let reader = Reader::open(file, self.folder, name_hash())?;
        Ok(TemporaryReader { reader, _last_handle: ClosedInBackground(last_handle) })
    }
}

impl TemporaryReader {
    /// Reads and verifies one record.
    pub fn read(&self, index: usize) -> Result<Vec<u8>> {
        self.reader.read(index)
    }
}

impl Drop for ClosedInBackground {
    fn drop(&mut self) {
        files::close_in_background(self.0.take());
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
        let indices = [&b"one"[..], b"", b"three"].map(|record| writer.append(record).unwrap());
        assert_eq!(indices, [0, 1, 2]);
        let reader = writer.finish().unwrap();
        assert_eq!(reader.read(2).unwrap(), b"three");
        assert!(reader.read(3).is_err());
        assert_eq!(store.temp_dir().read_dir().unwrap().count(), 0);
    }
}
