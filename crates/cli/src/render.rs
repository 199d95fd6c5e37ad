//! A job's outputs as a table, CSV or JSON.

use std::io::{self, Write};

use hushmath_job::{Job, Outputs, Value};
use hushmath_text::printable;
use textwrap::core::display_width;

use crate::Result;
use crate::arguments::Format;
use crate::terminal::{emit, printable_json, timestamp};

/// A job answered in the clear has no `id`, since that is a hash of its members' keys too.
pub(crate) fn outputs(
    job: &Job,
    id: Option<[u8; 32]>,
    outputs: &Outputs,
    format: Format,
) -> Result<()> {
    emit(|out| match format {
        Format::Table => table(out, outputs).and_then(|()| note_withheld(out, job, outputs)),
        Format::Csv => csv(out, outputs),
        Format::Json => json(out, job, id, outputs),
    })
}

type Visit<'a> = dyn FnMut(&str, &str, Option<&str>) -> io::Result<()> + 'a;

/// Calls `visit` with the row, the column and the number of every cell of an output.
pub(crate) fn each_cell(value: &Value, visit: &mut Visit<'_>) -> io::Result<()> {
    let mut row = |name: &str, cells: &[Value]| {
        (1u64..)
            .zip(cells)
            .try_for_each(|(column, cell)| visit(name, &column.to_string(), number(cell)))
    };
    match value {
        Value::Null | Value::Number(_) => visit("", "", number(value)),
        Value::Column(cells) => (1u64..)
            .zip(cells)
            .try_for_each(|(row, cell)| visit(&row.to_string(), "", number(cell))),
        Value::Matrix(rows) => {
            (1u64..).zip(rows).try_for_each(|(index, cells)| row(&index.to_string(), cells))
        }
        Value::Groups(groups) => groups.iter().try_for_each(|(label, member)| {
            each_cell(member, &mut |index, _, cell| visit(label, index, cell))
        }),
    }
}

fn number(cell: &Value) -> Option<&str> {
    if let Value::Number(text) = cell { Some(text) } else { None }
}

fn table(out: &mut dyn Write, outputs: &Outputs) -> io::Result<()> {
    let single = |value: &Value| matches!(value, Value::Null | Value::Number(_));
    let widest_name = outputs
        .iter()
        .filter(|(_, value)| single(value))
        .map(|(name, _)| display_width(name))
        .max()
        .unwrap_or(0);
    for (name, value) in outputs {
        if single(value) {
            writeln!(
                out,
                "{name}{}  {}",
                padding(name, widest_name),
                number(value).unwrap_or("null")
            )?;
            continue;
        }
        let (mut widest_row, mut widest_cell) = (0, 0);
        each_cell(value, &mut |row, _, cell| {
            widest_row = widest_row.max(display_width(&printable(row)));
            widest_cell = widest_cell.max(cell.unwrap_or("null").len());
            Ok(())
        })?;
        write!(out, "{name}")?;
        each_cell(value, &mut |row, column, cell| {
            let (row, cell) = (printable(row), cell.unwrap_or("null"));
            if matches!(column, "" | "1") {
                write!(out, "\n  {row}{}", padding(&row, widest_row))?;
            }
            write!(out, "  {}{cell}", padding(cell, widest_cell))
        })?;
        writeln!(out, "{}", if widest_cell == 0 { "  (no rows)" } else { "" })?;
    }
    Ok(())
}

/// Ends a table that has withheld cells with the reason for them.
pub(crate) fn note_withheld(out: &mut dyn Write, job: &Job, outputs: &Outputs) -> io::Result<()> {
    let mut any = false;
    for (_, value) in outputs {
        each_cell(value, &mut |_, _, cell| {
            any |= cell == Some(Value::WITHHELD);
            Ok(())
        })?;
    }
    if any {
        let least = job.min_count();
        writeln!(
            out,
            "(withheld: it would show a group of fewer than {least} rows, which is the job's `min_count`)"
        )?;
    }
    Ok(())
}

pub(crate) fn padding(text: &str, width: usize) -> String {
    " ".repeat(width.saturating_sub(display_width(text)))
}

fn csv(out: &mut dyn Write, outputs: &Outputs) -> io::Result<()> {
    // Wrapping the writer's error would hide that a reader has gone.
    let unwrap = |error: csv::Error| match error.into_kind() {
        csv::ErrorKind::Io(error) => error,
        other => io::Error::other(format!("{other:?}")),
    };
    let mut writer = csv::Writer::from_writer(out);
    writer.write_record(["output", "row", "column", "value"]).map_err(unwrap)?;
    for (name, value) in outputs {
        let name = as_text(name);
        each_cell(value, &mut |row, column, cell| {
            writer.write_record([&name, &as_text(row), column, cell.unwrap_or("")]).map_err(unwrap)
        })?;
    }
    writer.flush()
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

/// The JSON is written without a library, since numbers keep all their digits and a column can be long.
fn json(out: &mut dyn Write, job: &Job, id: Option<[u8; 32]>, outputs: &Outputs) -> io::Result<()> {
    let finished_at =
        timestamp(std::time::UNIX_EPOCH.elapsed().map_or(0, |elapsed| elapsed.as_secs()));
    let about = serde_json::json!({
        "name": job.name(), "id": id.map(hex::encode), "protocol": job.protocol().name(), "finished_at": finished_at,
    });
    write!(out, "{{\n  \"job\": {about},\n  \"outputs\": {{")?;
    for (index, (name, value)) in outputs.iter().enumerate() {
        write!(out, "{}\n    {}: ", if index == 0 { "" } else { "," }, json_text(name))?;
        json_value(out, value)?;
    }
    writeln!(out, "\n  }}\n}}")
}

fn json_value(out: &mut dyn Write, value: &Value) -> io::Result<()> {
    match value {
        _ if value.is_withheld() => write!(out, "{}", json_text(Value::WITHHELD)),
        Value::Null | Value::Number(_) => write!(out, "{}", number(value).unwrap_or("null")),
        Value::Column(cells) => json_list(out, ['[', ']'], cells, json_value),
        Value::Matrix(rows) => json_list(out, ['[', ']'], rows, |out, cells| {
            json_list(out, ['[', ']'], cells, json_value)
        }),
        Value::Groups(groups) => json_list(out, ['{', '}'], groups, |out, (label, member)| {
            write!(out, "{}: ", json_text(label))?;
            json_value(out, member)
        }),
    }
}

fn json_list<T>(
    out: &mut dyn Write,
    [open, close]: [char; 2],
    items: &[T],
    write: impl Fn(&mut dyn Write, &T) -> io::Result<()>,
) -> io::Result<()> {
    write!(out, "{open}")?;
    for (index, item) in items.iter().enumerate() {
        write!(out, "{}", if index == 0 { "" } else { ", " })?;
        write(out, item)?;
    }
    write!(out, "{close}")
}

fn json_text(text: &str) -> String {
    printable_json(&serde_json::Value::from(text).to_string()).into_owned()
}
