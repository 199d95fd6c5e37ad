//! The files and the flags that say how to read the parties' tables.

use std::path::{Path, PathBuf};

use hushmath_table::Source;
use hushmath_text::printable;

use super::Reading;
use crate::work::parse_decimal_mark;
use crate::{Error, Result};

impl Reading {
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
        let Some(mark) = setting(&self.decimal_mark, party, parties) else { return Ok(source) };
        Ok(source.decimal_mark(parse_decimal_mark(mark).ok_or_else(|| {
            Error::invalid(format!("--decimal-mark cannot be `{}`", printable(mark)))
                .with_remedy("give `point` or `comma`, after `PARTY=` for one party")
        })?))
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
