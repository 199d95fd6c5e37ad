//! Reads the files that the command line names.

use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use hushmath_job::{Job, MAX_FILE_BYTES, Protocol};
use hushmath_node::Prepared;
use hushmath_table::{DecimalMark, Source, Table};
use hushmath_text::{printable, shown, undecoded};
use rayon::prelude::*;

use crate::arguments::{JobFile, Local, Reading};
use crate::progress::Bar;
use crate::terminal::tell;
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

pub(crate) fn prepare(
    path: &Path,
    text: &str,
    protocol: Option<Protocol>,
) -> Result<Arc<Prepared>> {
    let job = Job::parse(&path.to_string_lossy(), text)?;
    let protocol = protocol.unwrap_or(job.protocol());
    let job = job.with_protocol(protocol);
    job.warnings().iter().for_each(|warning| tell(format_args!("warning: {warning}")));
    Prepared::new(job).map(Arc::new)
}

/// Writes a file that must not exist yet.
pub(crate) fn create(path: &Path, text: &str) -> Result<()> {
    let written =
        std::fs::File::create_new(path).and_then(|mut file| file.write_all(text.as_bytes()));
    written.map_err(|error| {
        Error::invalid(format!("cannot create {}: {error}; choose another place", shown(path)))
    })
}

impl JobFile {
    pub(crate) fn prepare(&self) -> Result<Arc<Prepared>> {
        prepare(&self.path, &job_text(&self.path)?, self.protocol)
    }
}

impl Local {
    /// The file of each party that has one.
    pub(crate) fn paths(&self, job: &Job) -> Result<Vec<Option<&Path>>> {
        check_distinct(&self.input)?;
        let mut paths = vec![None; job.parties().len()];
        for (name, path) in &self.input {
            let party = job.party(name).ok_or_else(|| {
                let names: Vec<&str> =
                    job.parties().iter().map(|party| party.name()).take(20).collect();
                Error::invalid(format!(
                    "--input names `{}`, which is no party of the job; use one of: {}",
                    printable(name),
                    names.join(", ")
                ))
            })?;
            paths[party] = Some(path.as_path());
        }
        Ok(paths)
    }

    /// Reads all files, and fails with the faults of every one.
    pub(crate) fn tables(&self, job: &Prepared, paths: &[Option<&Path>]) -> Result<Vec<Table>> {
        let read = |(party, path): (_, &Option<_>)| Some(self.reading.table(job, party, (*path)?));
        let (mut tables, mut errors) = (Vec::new(), Vec::new());
        for outcome in paths.par_iter().enumerate().filter_map(read).collect::<Vec<_>>() {
            outcome.map_or_else(|error| errors.push(error), |table| tables.push(table));
        }
        let messages: Vec<String> = errors.iter().take(10).map(Error::to_string).collect();
        errors
            .first()
            .map_or(Ok(tables), |first| Err(Error::new(first.kind(), messages.join("\nerror: "))))
    }
}

impl Reading {
    pub(crate) fn table(&self, job: &Prepared, party: usize, path: &Path) -> Result<Table> {
        let parties = job.plan().job().parties();
        let names: Vec<&str> = parties.iter().map(|party| party.name()).collect();
        let bar = Bar::new(names[party]);
        Ok(Table::read(
            &self.source(names[party], &names, path)?.on_progress(bar.reading()),
            &job.plan().schema(party),
        )?)
    }

    pub(crate) fn source(&self, party: &str, parties: &[&str], path: &Path) -> Result<Source> {
        let mut source = Source::new(path);
        if let Some(sheet) = setting(&self.sheet, party, parties) {
            source = source.sheet(sheet);
        }
        if let Some(encoding) = setting(&self.encoding, party, parties) {
            source = source.encoding(encoding);
        }
        match setting(&self.keep_totals, party, parties) {
            None | Some("no" | "false") => {}
            Some("yes" | "true") => source = source.keep_totals(),
            Some(other) => {
                return Err(Error::invalid(format!(
                    "--keep-totals cannot be `{}`; give it alone, or with `yes` or `no`, after `PARTY=` for one party",
                    printable(other)
                )));
            }
        }
        Ok(match setting(&self.decimal_mark, party, parties) {
            None => source,
            Some("point" | ".") => source.decimal_mark(DecimalMark::Point),
            Some("comma" | ",") => source.decimal_mark(DecimalMark::Comma),
            Some(other) => {
                let other = printable(other);
                return Err(Error::invalid(format!(
                    "--decimal-mark cannot be `{other}`; give `point` or `comma`, after `PARTY=` for one party"
                )));
            }
        })
    }
}

pub(crate) fn check_distinct(inputs: &[(String, PathBuf)]) -> Result<()> {
    for (index, (name, path)) in inputs.iter().enumerate() {
        if inputs[..index].iter().any(|(earlier, _)| earlier == name) {
            return Err(Error::invalid(format!(
                "`{}` is given two files; give each party one, with --input PARTY=FILE",
                printable(name)
            )));
        }
        if path == Path::new("-") && inputs[..index].iter().any(|(_, earlier)| earlier == path) {
            return Err(Error::invalid("two parties read standard input; give all but one a file"));
        }
    }
    Ok(())
}

/// The value given as `party=value`, or else the one given for everybody.
fn setting<'a>(given: &'a [String], party: &str, parties: &[&str]) -> Option<&'a str> {
    let split = |text: &'a String| match text.split_once('=') {
        Some((name, value)) if parties.contains(&name) => (Some(name), value),
        _ => (None, text.as_str()),
    };
    given
        .iter()
        .map(split)
        .filter(|(name, _)| name.is_none_or(|name| name == party))
        .max_by_key(|(name, _)| name.is_some())
        .map(|(_, value)| value)
}
