//! Reads the files that the command line names.

use std::io::{Read, Write};
use std::path::Path;

use hushmath_job::MAX_FILE_BYTES;
use hushmath_text::{shown, undecoded};

use crate::{Error, Result};

pub(crate) fn job_text(path: &Path) -> Result<String> {
    text(path, "the job file", MAX_FILE_BYTES)
}

/// A file's text, from UTF-8 or, with a byte order mark, UTF-16. If it is longer than `limit`, so is
/// the part that is read.
pub(crate) fn text(path: &Path, what: &str, limit: usize) -> Result<String> {
    // This many bytes are enough to tell that a file is past the limit, in either encoding.
    let (mut bytes, enough) = (Vec::new(), 2 * limit as u64 + 8);
    let read = std::fs::File::open(path).and_then(|file| file.take(enough).read_to_end(&mut bytes));
    read.map_err(|error| {
        Error::invalid(format!("cannot read {what} {}: {error}; check the path", shown(path)))
    })?;
    let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
    match malformed && text.len() <= limit {
        true => Err(Error::invalid(undecoded(path, &text))),
        false => Ok(text.into_owned()),
    }
}

/// Writes a file that must not exist yet.
pub(crate) fn create(path: &Path, text: &str) -> Result<()> {
    let written =
        std::fs::File::create_new(path).and_then(|mut file| file.write_all(text.as_bytes()));
    written.map_err(|error| {
        Error::invalid(format!("cannot create {}: {error}; choose another place", shown(path)))
    })
}
