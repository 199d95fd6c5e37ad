//! Reads templates and rows, and checks a whole file before anything is sent.

use std::io::Read;
use std::path::Path;

use hushmath_node::pool::{MAX_COLUMNS, MAX_RECORDS};
use hushmath_table::{Column, Kind, Schema, Source, Table, survey};
use hushmath_text::shown;

use crate::arguments::Reading;
use crate::{Error, Result};

/// Room for a full pool of the longest templates, in UTF-16.
const MAX_FILE_BYTES: u64 = 136 << 20;
/// The comma comes last, since it may stand inside a number.
const SEPARATORS: [char; 4] = [';', '\t', '|', ','];

/// Lines of `bits` characters `0` and `1`.
pub(super) fn templates(path: &Path, bits: u32) -> Result<Vec<Vec<u32>>> {
    each_line(path, &text(&read(path)?), "template", |line| {
        let indent = line.chars().take_while(|character| character.is_whitespace()).count();
        let bit = |(index, character): (usize, char)| {
            let column = indent + index + 1;
            character.to_digit(2).ok_or_else(|| {
                format!(", column {column}: a template has only the characters 0 and 1")
            })
        };
        let template = line.trim().chars().enumerate().map(bit).collect::<Result<Vec<_>, _>>()?;
        match template.len() {
            length if length == bits as usize => Ok(template),
            length => Err(format!(": this template has {length} bits, and the pool's have {bits}")),
        }
    })
}

/// The columns under `headers`. Without any, all columns in order, under a header or not.
pub(super) fn rows(
    path: &Path,
    max: u32,
    headers: &[String],
    reading: &Reading,
) -> Result<Vec<Vec<u32>>> {
    let bytes = read(path)?;
    if headers.is_empty() && opens_with_a_number(&text(&bytes)) {
        return bare_rows(path, &text(&bytes), max);
    }
    let source = reading.configure(Source::from_bytes(name(path), bytes), "", &[])?;
    let headers = match headers {
        [] => survey(&source)?.columns.into_iter().map(|column| column.header).collect(),
        named => named.to_vec(),
    };
    if headers.len() > MAX_COLUMNS {
        return Err(Error::invalid(format!("{}{}", name(path), too_wide())));
    }
    let kind = Kind::number(0, max.into(), 0, false);
    let column = |name: String| Column::new(name, kind.clone());
    let columns = headers.into_iter().map(column).collect();
    let schema = Schema::new(columns, 1, MAX_RECORDS as u64);
    let mut rows = Vec::new();
    for block in Table::read(&source, &schema).map_err(about_the_pool)?.blocks(4096) {
        let block = block?;
        let row =
            |index: usize| block.columns.iter().map(|cells| cells.values[index] as u32).collect();
        rows.extend((0..block.rows).map(row));
    }
    Ok(rows)
}

pub(super) fn name(path: &Path) -> String {
    if path == Path::new("-") { "standard input".to_owned() } else { shown(path) }
}

/// The reader of tables speaks of a job file, and a pool has none to change.
fn about_the_pool(error: hushmath_table::Error) -> Error {
    let error = Error::from(error);
    let reword = |fault: &str| match fault.rsplit_once("; ") {
        Some((cause, remedy)) if remedy.contains('`') => format!("{cause}; correct the file"),
        _ => fault.to_owned(),
    };
    let message = error.to_string().lines().map(reword).collect::<Vec<_>>().join("\n");
    Error::new(error.kind(), message.replace("the job ", "the pool "))
}

/// Taking a line with any number in it for a header could silently drop a row.
fn opens_with_a_number(text: &str) -> bool {
    let is_number = |cell: &str| cell.trim().trim_matches('"').parse::<f64>().is_ok();
    text.lines()
        .find(|line| !line.trim().is_empty())
        .is_none_or(|line| line.split(SEPARATORS).any(is_number))
}

fn bare_rows(path: &Path, text: &str, max: u32) -> Result<Vec<Vec<u32>>> {
    let (mut width, separator) =
        (None, SEPARATORS.into_iter().find(|&each| text.contains(each)).unwrap_or(','));
    each_line(path, text, "row", |line| {
        let value = |(index, cell): (usize, &str)| {
            let value = cell.parse().ok().filter(|&value| value <= max);
            value.ok_or_else(|| {
                format!(", column {}: give a whole number from 0 to {max}", index + 1)
            })
        };
        let row = line
            .split(separator)
            .map(unquoted)
            .enumerate()
            .map(value)
            .collect::<Result<Vec<u32>, _>>()?;
        match *width.get_or_insert(row.len()) {
            width if width > MAX_COLUMNS => Err(too_wide()),
            width if width == row.len() => Ok(row),
            width => Err(format!(": this row has {} values, and the first has {width}", row.len())),
        }
    })
}

/// A lone quote stays, so that a number with a separator inside its quotes is refused.
fn unquoted(cell: &str) -> &str {
    cell.trim().strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(cell.trim())
}

fn too_wide() -> String {
    format!(": a row has {MAX_COLUMNS} columns at most")
}

/// A record for each line that is not blank. `parse` says what follows the line's number in an error.
fn each_line(
    path: &Path,
    text: &str,
    noun: &str,
    mut parse: impl FnMut(&str) -> Result<Vec<u32>, String>,
) -> Result<Vec<Vec<u32>>> {
    let mut records = Vec::new();
    for (number, line) in (1..).zip(text.lines()).filter(|(_, line)| !line.trim().is_empty()) {
        let record = match records.len() {
            MAX_RECORDS => Err(format!(": a pool holds {MAX_RECORDS} records at most")),
            _ => parse(line),
        };
        records
            .push(record.map_err(|fault| {
                Error::invalid(format!("{}, line {number}{fault}", name(path)))
            })?);
    }
    if records.is_empty() {
        return Err(Error::invalid(format!("{} holds no {noun}; give one a line", name(path))));
    }
    Ok(records)
}

/// From UTF-8 or, with a byte order mark, UTF-16, with any line end.
fn text(bytes: &[u8]) -> String {
    encoding_rs::UTF_8.decode(bytes).0.replace("\r\n", "\n").replace('\r', "\n")
}

fn read(path: &Path) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let read = if path == Path::new("-") {
        std::io::stdin().take(MAX_FILE_BYTES).read_to_end(&mut bytes)
    } else {
        std::fs::File::open(path).and_then(|file| file.take(MAX_FILE_BYTES).read_to_end(&mut bytes))
    };
    match read {
        Ok(length) if (length as u64) < MAX_FILE_BYTES => Ok(bytes),
        Ok(_) => Err(Error::invalid(format!(
            "{} passes the limit of 136 MiB; check that it is the right file",
            name(path)
        ))),
        Err(error) => {
            Err(Error::invalid(format!("cannot read {}: {error}; check the path", name(path))))
        }
    }
}
