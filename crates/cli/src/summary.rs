//! What was read from a party's file, so that its owner can see a misread. None of it is sent.

use hushmath_job::{Plan, decimal_text, legible, legible_quoted};
use hushmath_report::plan::spellings;
use hushmath_table::{Cells, Column, Kind, Table};
use hushmath_text::{counted, first_few};

use crate::Result;
use crate::progress::Bar;
use crate::terminal::tell;

const BLOCK_ROWS: usize = 2048;
const SHOWN_LABELS: usize = 20;

/// Writes the number of rows and keys, and a line for each of the party's columns, to standard error.
pub(crate) fn show(plan: &Plan, party: usize, table: &Table) -> Result<()> {
    let (name, rows) = (plan.job().parties()[party].name(), counted(table.rows(), "row"));
    tell(format_args!("{name}: {rows}, all valid"));
    show_keys(table)?;
    let columns = plan.schema(party).columns;
    let mut tallies: Vec<_> = columns.iter().map(Tally::new).collect();
    let bar = Bar::new(name);
    for (done, block) in (0..).step_by(BLOCK_ROWS).zip(table.blocks(BLOCK_ROWS)) {
        bar.advance("summing up", done, table.rows());
        tallies.iter_mut().zip(&block?.columns).for_each(|(tally, cells)| tally.add(cells));
    }
    drop(bar);
    for ((column, header), tally) in columns.iter().zip(table.headers()).zip(tallies) {
        tell(format_args!(
            "  {} is read from {}: {}, {} missing{}",
            legible(&column.name),
            legible_quoted(header),
            counted(tally.count, "value"),
            table.rows() - tally.count,
            tally.figures(column)
        ));
        spellings(column).iter().for_each(|line| tell(format_args!("      {line}")));
    }
    Ok(())
}

fn show_keys(table: &Table) -> Result<()> {
    let keys = counted(table.key_count(), "key");
    match table.key_count() {
        0 => {}
        count if count == table.rows() => tell(format_args!("  {keys}, with one row each")),
        _ => {
            let most = table.keys().try_fold(0, |most, key| key.map(|(_, rows)| rows.max(most)))?;
            tell(format_args!("  {keys}, with up to {most} rows each"));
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
        let labels = if let Kind::Category { labels } = &column.kind { labels.len() } else { 0 };
        let labels = vec![0; labels];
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

    fn figures(&self, column: &Column) -> String {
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
            &Kind::Number { decimals, .. } => {
                let text = |value| decimal_text(value, decimals);
                let sum = self.sum.map_or_else(|| "past 38 digits".to_owned(), text);
                format!("; least {}, greatest {}, sum {sum}", text(self.least), text(self.greatest))
            }
        }
    }
}
