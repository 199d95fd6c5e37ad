//! What was read from a party's table, so that its owner can see a misread. None of it is sent.

use hushmath_job::{Plan, legible, legible_quoted};
use hushmath_report::plan::spellings;
use hushmath_table::{Cells, Column, Kind, Table};
use hushmath_text::{counted, first_few};
use serde_json::{Map, Value, json};

use super::console::Console;
use super::progress::Bar;
use crate::Result;

const BLOCK_ROWS: usize = 2048;
const SHOWN_LABELS: usize = 20;

/// Tells the number of rows and keys, and a line for each of the party's columns. It gives the same as JSON.
pub(super) fn show(console: &Console, plan: &Plan, party: usize, table: &Table) -> Result<Value> {
    let (name, rows) = (plan.job().parties()[party].name(), counted(table.rows(), "row"));
    console.tell(format_args!("{name}: {rows}, all valid"));
    show_keys(console, table)?;
    let columns = plan.schema(party).columns;
    let mut tallies: Vec<_> = columns.iter().map(Tally::new).collect();
    let bar = Bar::new(console, name);
    for (done, block) in (0..).step_by(BLOCK_ROWS).zip(table.blocks(BLOCK_ROWS)) {
        bar.advance("summing up", done, table.rows());
        tallies.iter_mut().zip(&block?.columns).for_each(|(tally, cells)| tally.add(cells));
    }
    drop(bar);
    let mut described = Map::new();
    for ((column, header), tally) in columns.iter().zip(table.headers()).zip(tallies) {
        let missing = table.rows() - tally.count;
        console.tell(format_args!(
            "  {} is read from {}: {}, {missing} missing{}",
            legible(&column.name),
            legible_quoted(header),
            counted(tally.count, "value"),
            tally.in_words(column)
        ));
        spellings(column).iter().for_each(|line| console.tell(format_args!("      {line}")));
        let mut entry = json!({"header": header, "values": tally.count, "missing": missing});
        tally.figures(column).into_iter().for_each(|(name, figure)| entry[name] = figure);
        described.insert(column.name.clone(), entry);
    }
    let keys = table.key_digest().map(|_| table.key_count());
    Ok(json!({"rows": table.rows(), "keys": keys, "columns": described}))
}

fn show_keys(console: &Console, table: &Table) -> Result<()> {
    let keys = counted(table.key_count(), "key");
    match table.key_count() {
        0 => {}
        count if count == table.rows() => console.tell(format_args!("  {keys}, with one row each")),
        _ => {
            let most = table.keys().try_fold(0, |most, key| key.map(|(_, rows)| rows.max(most)))?;
            console.tell(format_args!("  {keys}, with up to {most} rows each"));
        }
    }
    Ok(())
}

struct Tally {
    count: u64,
    least: i128,
    greatest: i128,
    /// The sum of the values, or `None` once it has passed 38 digits.
    sum: Option<i128>,
    labels: Vec<u64>,
}

impl Tally {
    fn new(column: &Column) -> Self {
        let labels = vec![0; column.labels().len()];
        Self { count: 0, least: i128::MAX, greatest: i128::MIN, sum: Some(0), labels }
    }

    fn add(&mut self, cells: &Cells) {
        for (&value, _) in cells.values.iter().zip(&cells.present).filter(|(_, present)| **present)
        {
            self.count += 1;
            (self.least, self.greatest) = (self.least.min(value), self.greatest.max(value));
            self.sum = self.sum.and_then(|sum| sum.checked_add(value));
            if let Some(count) = self.labels.get_mut(value as usize) {
                *count += 1;
            }
        }
    }

    /// Numbers are strings here, so that they keep all their digits.
    fn figures(&self, column: &Column) -> Vec<(&'static str, Value)> {
        let bound = |value| json!((self.count > 0).then(|| column.shown(value)));
        let range = || vec![("min", bound(self.least)), ("max", bound(self.greatest))];
        match &column.kind {
            Kind::Category { labels } => {
                let counts = labels.iter().zip(&self.labels);
                vec![("labels", counts.map(|(label, &count)| (label.as_str(), count)).collect())]
            }
            Kind::Number { date: true, .. } => range(),
            Kind::Number { .. } => {
                let sum = json!(self.sum.map(|sum| column.shown(sum)));
                [range(), vec![("sum", sum)]].concat()
            }
        }
    }

    fn in_words(&self, column: &Column) -> String {
        match &column.kind {
            _ if self.count == 0 => String::new(),
            Kind::Category { labels } => {
                let counts = labels.iter().zip(&self.labels).filter(|(_, count)| **count > 0);
                let counts: Vec<_> = counts
                    .map(|(label, count)| format!("{count} {}", legible_quoted(label)))
                    .collect();
                format!("; {}", first_few(counts.into_iter(), SHOWN_LABELS))
            }
            Kind::Number { date: true, .. } => {
                let (earliest, latest) = (column.shown(self.least), column.shown(self.greatest));
                format!("; earliest {earliest}, latest {latest}")
            }
            Kind::Number { .. } => {
                let text = |value| column.shown(value);
                let sum = self.sum.map_or_else(|| "past 38 digits".to_owned(), text);
                format!("; least {}, greatest {}, sum {sum}", text(self.least), text(self.greatest))
            }
        }
    }
}
