//! A result as JSON. It is written without a library, since numbers keep all their digits and a
//! column can be long.

use std::borrow::Cow;
use std::io::{self, Write};

use hushmath_job::Value;
use hushmath_text::printable;
use serde_json::json;

use crate::report::Report;
use crate::table::{Kind, tables};

impl Report<'_> {
    /// Writes the job's name and id, and the outputs with all their digits.
    pub fn write_json(&self, out: &mut dyn Write) -> io::Result<()> {
        let job = self.plan.job();
        let about = json!({
            "name": job.name(), "id": self.origin.id(), "protocol": job.protocol().name(), "finished_at": self.finished_at,
            "parties": self.parties,
        });
        write!(out, "{{\n  \"job\": {about},\n  \"outputs\": {{")?;
        for (index, (name, value, _)) in self.outputs().enumerate() {
            write!(out, "{}\n    {}: ", if index == 0 { "" } else { "," }, json_text(name))?;
            json_value(out, value)?;
        }
        writeln!(out, "\n  }}\n}}")
    }

    /// Writes one output as a data frame: the `levels` of its index, its `columns`, and `rows` that
    /// each have their labels and then their cells. Of a model, that is the table of its terms.
    pub fn write_frame(&self, output: &str, out: &mut dyn Write) -> io::Result<()> {
        let found = self.outputs().find(|(name, ..)| *name == output);
        let table = found.and_then(|(_, value, layout)| tables(value, layout).into_iter().next());
        let table = table.ok_or(io::ErrorKind::NotFound)?;
        let columns: Vec<_> = (0..table.width()).map(|column| table.header(column)).collect();
        let (levels, columns) = (json!(table.label_headers), json!(columns));
        write!(out, r#"{{"levels": {levels}, "columns": {columns}, "rows": ["#)?;
        for (index, row) in table.rows().enumerate() {
            let mut labels: Vec<_> = table.labels(&row).map(|label| json!(label)).collect();
            if let (Kind::Rows, Some(last)) = (table.kind, labels.last_mut()) {
                *last = json!(last.as_str().and_then(|number| number.parse::<u64>().ok()));
            }
            write!(out, "{}[{}, ", if index == 0 { "" } else { ", " }, json!(labels))?;
            let cells: Vec<_> = (0..table.width()).map(|column| table.cell(&row, column)).collect();
            json_list(out, ['[', ']'], &cells, |out, cell| json_value(out, cell))?;
            write!(out, "]")?;
        }
        write!(out, "]}}")
    }
}

/// A line of JSON with escapes for the control characters that JSON allows, too.
pub fn printable_json(line: &str) -> Cow<'_, str> {
    if printable(line) == line {
        return Cow::Borrowed(line);
    }
    let escape = |character: char| match character.to_string() {
        plain if printable(&plain) == plain => plain,
        control => control.encode_utf16().map(|unit| format!("\\u{unit:04x}")).collect(),
    };
    line.chars().map(escape).collect()
}

fn json_value(out: &mut dyn Write, value: &Value) -> io::Result<()> {
    match value {
        Value::Null => write!(out, "null"),
        Value::Number(text) if value.is_withheld() || value.is_date() => {
            write!(out, "{}", json_text(text))
        }
        Value::Number(text) => write!(out, "{text}"),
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
