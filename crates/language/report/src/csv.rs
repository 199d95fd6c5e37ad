//! A result as CSV, with a line for each cell.

use std::borrow::Cow;
use std::io::{self, Write};

use hushmath_job::Value;
use hushmath_text::printable;

use crate::report::Report;
use crate::table::{Cells, Row, tables};

/// A cell with all its digits. No two cells of an output have the same row and column.
#[derive(Clone, Copy, Debug)]
pub struct Cell<'a> {
    /// The name of its output.
    pub output: &'a str,
    /// Its labels, with its term or its row's number, joined by ` / `.
    pub row: &'a str,
    /// Its field or its column's number, if it has either.
    pub column: &'a str,
    /// Its text, unless it is `null`.
    pub value: Option<&'a str>,
}

impl Report<'_> {
    /// Writes a line for each cell, with labels that a spreadsheet takes as text.
    pub fn write_csv(&self, out: &mut dyn Write) -> io::Result<()> {
        // Wrapping the writer's error would hide that a reader has gone.
        let unwrap = |error: csv::Error| match error.into_kind() {
            csv::ErrorKind::Io(error) => error,
            other => io::Error::other(format!("{other:?}")),
        };
        let mut writer = csv::Writer::from_writer(out);
        writer.write_record(["output", "row", "column", "value"]).map_err(unwrap)?;

        self.each_cell(|Cell { output, row, column, value }| {
            let record = [&as_text(output), &as_text(row), column, value.unwrap_or("")];
            writer.write_record(record).map_err(unwrap)
        })?;
        writer.flush()
    }

    /// Calls `visit` with every cell of every output.
    pub fn each_cell(&self, mut visit: impl FnMut(Cell<'_>) -> io::Result<()>) -> io::Result<()> {
        for (output, value, layout) in self.outputs() {
            for table in tables(value, layout) {
                for row in table.rows() {
                    let name = row_name(&row);
                    let mut visit = |column: &str, cell: &Value| {
                        let value =
                            if let Value::Number(text) = cell { Some(text.as_str()) } else { None };
                        visit(Cell { output, row: &name, column, value })
                    };
                    match row.cells {
                        Cells::One(cell) => visit("", cell),
                        _ => (0..table.width()).try_for_each(|column| {
                            visit(&table.header(column), table.cell(&row, column))
                        }),
                    }?;
                }
            }
        }
        Ok(())
    }
}

/// Joins several labels. A slash that stands alone in one of them gets a backslash before it, and
/// one more if it has some already, so that the labels can be told apart again.
fn row_name<'a>(row: &'a Row<'_>) -> Cow<'a, str> {
    if row.labels().nth(1).is_none() {
        return row.labels().next().unwrap_or_default().into();
    }
    let escaped = |word: &str| match word.trim_start_matches('\\') {
        "/" => format!(r"\{word}"),
        _ => word.to_owned(),
    };
    let label = |label: &str| label.split(' ').map(escaped).collect::<Vec<_>>().join(" ");
    row.labels().map(label).collect::<Vec<_>>().join(" / ").into()
}

/// Puts a quote before what a spreadsheet would take for a formula. Where it splits lines at
/// semicolons, a formula can also start after one. What looks guarded or escaped already is
/// guarded or escaped again, so that no two labels come out the same.
fn as_text(label: &str) -> String {
    let digits = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    if label.strip_prefix(['-', '+']).is_some_and(|number| number.splitn(2, ['.', ',']).all(digits))
    {
        return label.to_owned();
    }
    let guard = |part: &str| {
        let formula = part
            .trim_start_matches(|c: char| c.is_whitespace() || c == '"' || c == '\'')
            .starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']);
        format!("{}{part}", if formula { "'" } else { "" })
    };
    let has_escape =
        [r"\n", r"\r", r"\t", r"\u{"].iter().any(|escape| printable(label).contains(escape));
    let label = if has_escape { label.replace('\\', r"\\") } else { label.to_owned() };
    printable(&label).split_inclusive(';').map(guard).collect()
}
