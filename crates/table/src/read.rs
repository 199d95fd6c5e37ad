//! Reads a plain comma-separated file.

use crate::builder::Builder;
use crate::error::Heading;
use crate::text::is_missing;
use crate::{Error, Kind, Schema, Source, Table, fold};

pub(crate) fn read(source: &Source, schema: &Schema) -> Result<Table, Error> {
    let origin = source.origin();
    let mut bytes = Vec::new();
    source.open()?.read_at(0, 1 << 30, &mut bytes)?;
    let text = String::from_utf8_lossy(&bytes);
    let mut lines = text.lines();
    let header: Vec<_> = lines.next().unwrap_or_default().split(',').map(fold).collect();
    let find = |text: &str| match header.iter().position(|cell| *cell == fold(text)) {
        Some(index) => Ok(Heading { index, text: text.into() }),
        None => Err(origin.fault(format!("no column {text:?}; check the header")).on(1)),
    };
    let headings =
        schema.columns.iter().map(|c| find(c.heading())).collect::<Result<Vec<_>, _>>()?;
    let keys = schema.key.iter().map(|key| find(key)).collect::<Result<Vec<_>, _>>()?;
    let mut builder = Builder::new(schema, &origin, &keys);
    for (line, row) in (2..).zip(lines) {
        builder.begin_row(line)?;
        let cells: Vec<_> = row.split(',').map(str::trim).collect();
        let cell = |heading: &Heading| cells.get(heading.index).copied().unwrap_or_default();
        for (column, heading) in schema.columns.iter().zip(&headings) {
            match parse(cell(heading), &column.kind) {
                None if !is_missing(cell(heading)) => {
                    builder.refuse_cell(heading, || "the value does not fit the column".into());
                }
                value if column.admits(value) => builder.cell(value),
                value => builder.refuse_cell(heading, || column.objection(value)),
            }
        }
        keys.iter().for_each(|heading| builder.key_part(heading, cell(heading)));
        builder.end_row()?;
    }
    builder.finish()
}

fn parse(text: &str, kind: &Kind) -> Option<i128> {
    match kind {
        Kind::Category { labels } => {
            Some(labels.iter().position(|l| fold(l) == fold(text))? as i128)
        }
        Kind::Number { decimals, .. } => {
            let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
            let (fraction, width) = (fraction.trim_end_matches('0'), *decimals as usize);
            let fits = !text.is_empty() && fraction.len() <= width;
            format!("{whole}{fraction:0<width$}").parse().ok().filter(|_| fits)
        }
    }
}
