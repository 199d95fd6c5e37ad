//! Reserving a long file's blocks ahead of its writes, which then take less time.

use std::fs::File;
use std::io::{self, Seek};

use fs4::fs_std::FileExt;

const STEP_BYTES: u64 = 8 << 20;

#[derive(Debug, Default)]
pub(crate) struct Reserve {
    written: u64,
    /// The length that was last asked for.
    length: u64,
}

impl Reserve {
    /// Reserves another step, if the file is long and has used up the last.
    pub(crate) fn written(&mut self, file: &File, bytes: usize) {
        self.written += bytes as u64;
        if self.written >= self.length.max(STEP_BYTES) {
            self.length = self.written + STEP_BYTES;
            // If the disk cannot, the writes find their own blocks or report why not.
            let _ = file.allocate(self.length);
        }
    }

    /// Cuts the file off where its writing has ended.
    pub(crate) fn release(&self, mut file: &File) -> io::Result<()> {
        if self.length == 0 {
            Ok(())
        } else {
            file.stream_position().and_then(|end| file.set_len(end))
        }
    }
}
