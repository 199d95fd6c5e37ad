//! Random parties: what they declare, and the tables that they hold.

use hushmath_job::Plan;
use hushmath_table::Table;
use rand::prelude::*;

use crate::expression::{PARTIES, decimal};

pub(crate) const LABELS: [&str; 4] = ["red", "dark blue", "o'clock", "7"];

pub(crate) struct Parties {
    pub list: Vec<Party>,
    /// Those whose rows may be paired.
    pub paired: Vec<usize>,
    alignment: Alignment,
    pub min_count: usize,
}

pub(crate) struct Party {
    pub rows: usize,
    min_rows: usize,
    pub max_rows: usize,
    columns: Vec<Column>,
}

/// Rows are in the order of their keys.
pub(crate) struct Column {
    name: &'static str,
    declaration: String,
    pub decimals: u32,
    /// None in a column of numbers.
    pub labels: Vec<&'static str>,
    pub cells: Vec<Option<i128>>,
}

#[derive(Clone, Copy, PartialEq)]
enum Alignment {
    Position,
    Key,
    OneRow,
    Unstated,
}

impl Parties {
    /// Each has the numbers `x` and `y`, a `flag`, a `team` whose labels are its own choice, and a
    /// `grade` whose labels are everyone's, in an order of its own.
    pub(crate) fn random(random: &mut StdRng, result_bits: u64, min_count: usize) -> Parties {
        use Alignment::{Key, OneRow, Position, Unstated};
        let alignment = pick(random, &[Position, Position, Key, Key, OneRow, Unstated]);
        let count = pick(random, &[1, 2, 2, 2, 3, 3, 4]);
        let paired: Vec<usize> =
            (0..count).filter(|_| alignment != Unstated && random.random_ratio(7, 8)).collect();
        let shared_rows = row_count(random, alignment, min_count);
        let party = |index| {
            let rows = if paired.contains(&index) {
                shared_rows
            } else {
                row_count(random, alignment, min_count)
            };
            let spare = if alignment == OneRow { 0 } else { pick(random, &[0, 0, 1, 2, 1000]) };
            let (mut teams, mut grades) = (LABELS.to_vec(), LABELS[..3].to_vec());
            teams.shuffle(random);
            teams.truncate(random.random_range(1..=LABELS.len()));
            grades.shuffle(random);
            let columns = vec![
                Column::numbers(random, "x", rows, result_bits),
                Column::numbers(random, "y", rows, result_bits),
                Column::filled(random, "flag", "min = 0, max = 1".into(), (0, 1), rows),
                Column::category(random, "team", teams, rows),
                Column::category(random, "grade", grades, rows),
            ];
            let min_rows = pick(random, &[0, rows.min(1), rows]);
            Party { rows, min_rows, max_rows: (rows + spare).max(1), columns }
        };
        let list = (0..count).map(party).collect();
        Parties { list, paired, alignment, min_count }
    }

    /// Their lines of a job file.
    pub(crate) fn text(&self) -> String {
        let mut lines = vec![format!("min_count = {}", self.min_count)];
        if self.alignment == Alignment::Position {
            lines.push(r#"align = "position""#.to_owned());
        }
        for (party, name) in self.list.iter().zip(PARTIES) {
            let Party { min_rows, max_rows, .. } = party;
            lines.push(format!("[parties.{name}]\nmin_rows = {min_rows}\nmax_rows = {max_rows}"));
            if self.alignment == Alignment::Key {
                lines.push(r#"key = ["id"]"#.to_owned());
            }
            lines.extend(party.columns.iter().map(|Column { name, declaration, .. }| {
                format!("columns.{name} = {{ {declaration} }}")
            }));
        }
        lines.join("\n")
    }

    /// Keyed tables are handed over in shuffled order.
    pub(crate) fn tables(&self, plan: &Plan, random: &mut StdRng) -> Vec<Table> {
        let table = |(index, party): (usize, &Party)| {
            let (mut order, mut keys): (Vec<usize>, _) = ((0..party.rows).collect(), Vec::new());
            if self.alignment == Alignment::Key {
                order.shuffle(random);
                keys.push(order.iter().map(|row| (row * 7).to_string()).collect());
            }
            let schema = plan.schema(index);
            let cells = |name| order.iter().map(|&row| party.column(name).cells[row]).collect();
            let columns: Vec<_> = schema.columns.iter().map(|column| cells(&column.name)).collect();
            Table::from_columns(&schema, &columns, &keys).unwrap()
        };
        self.list.iter().enumerate().map(table).collect()
    }
}

impl Party {
    pub(crate) fn column(&self, name: &str) -> &Column {
        self.columns.iter().find(|column| column.name == name).unwrap()
    }
}

impl Column {
    fn numbers(random: &mut StdRng, name: &'static str, rows: usize, result_bits: u64) -> Column {
        let reach = 1i128 << pick(random, &[1, 2, 4, 7, 10, 16, (result_bits / 5).min(110)]);
        let inner = random.random_range(0..reach);
        let (min, max) = match random.random_range(0..12) {
            0..4 => (0, reach - 1),
            4..7 => (-reach, reach),
            7 => (-reach, inner),
            8 | 9 => (inner, reach),
            10 => (-reach, -inner),
            _ => (inner, inner),
        };
        let decimals = pick(random, &[0, 0, 0, 1, 2, 4]);
        let [least, most] = [min, max].map(|bound| decimal(bound, decimals));
        let declaration = format!("min = {least}, max = {most}, decimals = {decimals}");
        Column { decimals, ..Column::filled(random, name, declaration, (min, max), rows) }
    }

    fn category(
        random: &mut StdRng,
        name: &'static str,
        labels: Vec<&'static str>,
        rows: usize,
    ) -> Column {
        let (declaration, last) = (format!("values = {labels:?}"), labels.len() as i128 - 1);
        Column { labels, ..Column::filled(random, name, declaration, (0, last), rows) }
    }

    /// A column that sits at one end of its range is what tests the bounds, and empties groups.
    fn filled(
        random: &mut StdRng,
        name: &'static str,
        mut declaration: String,
        (min, max): (i128, i128),
        rows: usize,
    ) -> Column {
        let mut missing = 0.0;
        if random.random_ratio(if name == "flag" { 2 } else { 1 }, 4) {
            declaration += ", optional = true";
            missing = pick(random, &[0.0, 0.2, 0.2, 0.5, 1.0]);
        }
        let fixed = pick(random, &[None, None, None, None, None, None, Some(min), Some(max)]);
        let cell = |_| {
            let (any, other) = (random.random_range(min..=max), random.random_range(min..=max));
            let value = fixed.unwrap_or(pick(random, &[min, max, 0.clamp(min, max), any, other]));
            (!random.random_bool(missing)).then_some(value)
        };
        let cells = (0..rows).map(cell).collect();
        Column { name, declaration, decimals: 0, labels: Vec::new(), cells }
    }
}

fn row_count(random: &mut StdRng, alignment: Alignment, min_count: usize) -> usize {
    match random.random_range(0..400) {
        0..40 => 0,
        _ if alignment == Alignment::OneRow => 1,
        // With so many, some groups have enough rows and some have not.
        40..340 if min_count > 1 => random.random_range(2 * min_count..=6 * min_count),
        40..360 => random.random_range(1..=5),
        360..399 => random.random_range(6..70),
        // Just past one block of the clear evaluator.
        _ => 2049,
    }
}

pub(crate) fn pick<T: Clone>(random: &mut StdRng, choices: &[T]) -> T {
    choices.choose(random).unwrap().clone()
}
