//! The files and the flags that say how to read the parties' tables.

use std::path::{Path, PathBuf};

use hushmath_table::Source;
use hushmath_text::printable;

use super::Reading;
use crate::work::ReadSettings;
use crate::{Error, Result};

impl Reading {
    pub(crate) fn source(&self, party: &str, parties: &[&str], path: &Path) -> Result<Source> {
        let given = |values| setting(values, party, parties);
        let keep_totals = match given(&self.keep_totals) {
            None | Some("no" | "false") => false,
            Some("yes" | "true") => true,
            Some(other) => {
                return Err(Error::invalid(format!(
                    "--keep-totals cannot be `{}`; give it alone, or with `yes` or `no`, after `PARTY=` for one party",
                    printable(other)
                )));
            }
        };
        let [sheet, encoding, decimal_mark] =
            [&self.sheet, &self.encoding, &self.decimal_mark].map(|values| given(values));
        let settings = ReadSettings { sheet, encoding, decimal_mark, keep_totals };
        settings.apply(Source::new(path)).map_err(|error| {
            error.with_remedy("give `point` or `comma`, after `PARTY=` for one party")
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
