//! Standard output is for results, standard error for everything else.

use std::fmt::Display;
use std::io::{self, BufWriter, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::UNIX_EPOCH;

pub(crate) use hushmath_node::timestamp;
use hushmath_report::printable_json;

use crate::{Error, Result};

static HAS_EMITTED: AtomicBool = AtomicBool::new(false);

/// Whether anything has gone to standard output.
pub(crate) fn has_emitted() -> bool {
    HAS_EMITTED.load(Ordering::Relaxed)
}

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
    emit(|out| {
        format!("{json:#}").lines().try_for_each(|line| writeln!(out, "{}", printable_json(line)))
    })
}

/// Writes a line to standard error, if there is one.
pub(crate) fn tell(line: impl Display) {
    let _ = writeln!(io::stderr(), "{line}");
}

/// The present time, in RFC 3339.
pub(crate) fn now() -> String {
    timestamp(UNIX_EPOCH.elapsed().map_or(0, |elapsed| elapsed.as_secs()))
}

fn flushed(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    HAS_EMITTED.store(true, Ordering::Relaxed);
    let mut out = BufWriter::new(io::stdout().lock());
    write(&mut out).and_then(|()| out.flush())
}

fn unwritten(error: io::Error) -> Error {
    Error::temporary(format!("cannot write the output: {error}"))
}

/// Writes rows to standard output, in aligned columns under a header.
pub(crate) fn emit_table<const COLUMNS: usize>(
    header: [&str; COLUMNS],
    rows: impl Iterator<Item = [String; COLUMNS]>,
) -> Result<()> {
    let rows: Vec<_> = [header.map(str::to_owned)].into_iter().chain(rows).collect();
    let widths: [usize; COLUMNS] = std::array::from_fn(|column| {
        rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0)
    });
    emit(|out| {
        rows.iter().try_for_each(|row| {
            let cells = row.iter().zip(widths).map(|(cell, width)| format!("{cell:<width$}  "));
            writeln!(out, "{}", cells.collect::<String>().trim_end())
        })
    })
}
