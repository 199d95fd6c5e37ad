//! Standard output is for results, standard error for everything else.

use std::fmt::Display;
use std::io::{self, BufWriter, Write};
use std::time::{Duration, UNIX_EPOCH};

use crate::{Error, Result};

/// Writes to standard output. A reader that has gone, as `head` does, is no error.
pub(crate) fn emit(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    flushed(write).or_else(|error| {
        if error.kind() == io::ErrorKind::BrokenPipe { Ok(()) } else { Err(unwritten(error)) }
    })
}

/// Like [`emit`], for what is lost unless somebody reads it.
pub(crate) fn emit_or_fail(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    flushed(write).map_err(unwritten)
}

pub(crate) fn emit_json(json: &serde_json::Value) -> Result<()> {
    emit(|out| writeln!(out, "{json:#}"))
}

/// Writes a line to standard error, if there is one.
pub(crate) fn tell(line: impl Display) {
    let _ = writeln!(io::stderr(), "{line}");
}

/// `text` in lines of a readable length, the first after `lead` and the others under it.
pub(crate) fn paragraph(lead: &str, text: &str) -> String {
    let indent = " ".repeat(textwrap::core::display_width(lead));
    let options = textwrap::Options::new(96)
        .word_splitter(textwrap::WordSplitter::NoHyphenation)
        .break_words(false);
    textwrap::fill(text, options.initial_indent(lead).subsequent_indent(&indent))
}

/// In RFC 3339, which ends with the year 9999.
pub(crate) fn timestamp(seconds: u64) -> String {
    const LAST: u64 = 253_402_300_799;
    humantime::format_rfc3339_seconds(UNIX_EPOCH + Duration::from_secs(seconds.min(LAST)))
        .to_string()
}

fn flushed(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let mut out = BufWriter::new(io::stdout().lock());
    write(&mut out).and_then(|()| out.flush())
}

fn unwritten(error: io::Error) -> Error {
    Error::temporary(format!("cannot write the output: {error}"))
}
