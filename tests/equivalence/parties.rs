//! Random parties: what they declare, and the tables that they hold.

use std::collections::{BTreeMap, BTreeSet};

use hushmath_job::Plan;
use hushmath_table::Table;
use rand::prelude::*;

use crate::expression::{PARTIES, decimal};
use crate::keys::{Overlap, repeated, spelt};

pub(crate) const LABELS: [&str; 4] = ["red", "dark blue", "o'clock", "7"];

pub(crate) struct Parties {
    pub list: Vec<Party>,
    /// Those whose rows may be paired.
    pub paired: Vec<usize>,
    alignment: Alignment,
    pub min_count: usize,
    /// Whether rows go by their keys, as they must where the parties' rows are not the same.
    pub by_key: bool,
}

pub(crate) struct Party {
    pub rows: usize,
    min_rows: usize,
    pub max_rows: usize,
    /// Each row's key, in ascending order. Without `has_key` they only number the rows.
    pub keys: Vec<u32>,
    has_key: bool,
    rows_per_key: usize,
    max_keys: Option<usize>,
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
    Join,
    OneRow,
    Unstated,
}

impl Parties {
    /// Parties whose paired tables have the same rows.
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
            let party = Party::random(random, (0..rows as u32).collect(), spare, result_bits);
            Party { has_key: alignment == Key, ..party }
        };
        let list = (0..count).map(party).collect();
        Parties { list, paired, alignment, min_count, by_key: false }
    }

    /// Parties that are joined, or that have the same keys. Some have several rows a key.
    pub(crate) fn keyed(random: &mut StdRng, result_bits: u64, min_count: usize) -> Parties {
        let is_join = random.random_ratio(5, 6);
        let count = random.random_range(2..=4);
        let paired: Vec<usize> =
            (0..count).filter(|&at| at < 2 || random.random_ratio(5, 6)).collect();
        let universe = 2 * row_count(random, Alignment::Key, min_count).max(1) as u32;
        let mut sets = vec![Overlap::Partial.draw(random, &BTreeSet::new(), universe)];
        for index in 1..count {
            let overlap = match random.random_range(0..6) {
                _ if !is_join && paired.contains(&index) => Overlap::Equal,
                0 | 1 => Overlap::Partial,
                _ => pick(random, &Overlap::ALL),
            };
            let other = if is_join { pick(random, &sets) } else { sets[0].clone() };
            sets.push(overlap.draw(random, &other, universe));
        }
        if is_join {
            sets.shuffle(random);
        }
        let party = |(index, set): (usize, &BTreeSet<u32>)| {
            let has_key = paired.contains(&index) || random.random_ratio(2, 3);
            let rows_per_key = if has_key { pick(random, &[1, 1, 1, 1, 2, 5]) } else { 1 };
            let (keys, spare) =
                (repeated(random, set, rows_per_key), pick(random, &[0, 0, 1, 2, 100]));
            let party = Party::random(random, keys, spare, result_bits);
            let max_keys =
                (rows_per_key > 1 && random.random_ratio(1, 2)).then(|| (set.len() + spare).max(1));
            Party { has_key, rows_per_key: rows_per_key.min(party.max_rows), max_keys, ..party }
        };
        let list = sets.iter().enumerate().map(party).collect();
        let alignment = if is_join { Alignment::Join } else { Alignment::Key };
        Parties { list, paired, alignment, min_count, by_key: true }
    }

    pub(crate) fn are_joined(&self) -> bool {
        self.alignment == Alignment::Join
    }

    /// Whether it has several rows a key, and so pairs through `by = key`.
    pub(crate) fn pairs_per_key(&self, party: usize) -> bool {
        self.paired.contains(&party) && self.list[party].rows_per_key > 1
    }

    /// Their lines of a job file.
    pub(crate) fn text(&self) -> String {
        let mut lines = vec![format!("min_count = {}", self.min_count)];
        match self.alignment {
            Alignment::Position => lines.push(r#"align = "position""#.to_owned()),
            Alignment::Join => lines.push(r#"align = "join""#.to_owned()),
            _ => {}
        }
        for (party, name) in self.list.iter().zip(PARTIES) {
            let Party { min_rows, max_rows, .. } = party;
            lines.push(format!("[parties.{name}]\nmin_rows = {min_rows}\nmax_rows = {max_rows}"));
            if party.has_key {
                lines.push(r#"key = ["id"]"#.to_owned());
            }
            if party.rows_per_key > 1 {
                lines.push(format!("rows_per_key = {}", party.rows_per_key));
            }
            lines.extend(party.max_keys.map(|max_keys| format!("max_keys = {max_keys}")));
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
            if party.has_key {
                order.shuffle(random);
                // A file has one spelling of each key.
                let spell = |key: u32| {
                    (
                        key,
                        if self.are_joined() { spelt(random, key) } else { (key * 7).to_string() },
                    )
                };
                let texts: BTreeMap<_, _> = party.key_set().into_iter().map(spell).collect();
                keys.push(order.iter().map(|&row| texts[&party.keys[row]].clone()).collect());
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
    /// It has the numbers `x` and `y`, a `flag`, a `team` whose labels are its own choice, and a
    /// `grade` whose labels are everyone's, in an order of its own.
    fn random(random: &mut StdRng, keys: Vec<u32>, spare: usize, result_bits: u64) -> Party {
        let rows = keys.len();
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
        let (min_rows, max_rows) = (pick(random, &[0, rows.min(1), rows]), (rows + spare).max(1));
        Party {
            rows,
            min_rows,
            max_rows,
            keys,
            has_key: false,
            rows_per_key: 1,
            max_keys: None,
            columns,
        }
    }

    pub(crate) fn key_set(&self) -> BTreeSet<u32> {
        self.keys.iter().copied().collect()
    }

    /// Each row's key, and its place among the rows of that key.
    pub(crate) fn places(&self) -> impl Iterator<Item = (u32, usize)> {
        self.keys.chunk_by(|a, b| a == b).flat_map(|rows| rows.iter().copied().zip(0..))
    }

    /// The index of the row at such a place.
    pub(crate) fn row(&self, key: u32, nth: usize) -> Option<usize> {
        let index = self.keys.partition_point(|&other| other < key) + nth;
        (self.keys.get(index) == Some(&key)).then_some(index)
    }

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
