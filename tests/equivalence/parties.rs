//! Random parties: what they declare, and the tables that they hold.

mod column;

use std::collections::{BTreeMap, BTreeSet};

use hushmath_job::Plan;
use hushmath_table::Table;
use rand::prelude::*;

use self::column::Column;
use crate::expression::{GROUP, PARTIES};
use crate::keys::{Overlap, repeated, spelt};

pub(crate) const LABELS: [&str; 4] = ["red", "dark blue", "o'clock", "7"];
/// The `min_count` of a job that does not give one.
pub(crate) const DEFAULT_MIN_COUNT: usize = 5;

pub(crate) struct Parties {
    pub list: Vec<Party>,
    /// Those whose rows may be paired.
    pub paired: Vec<usize>,
    /// Those that are declared together, who are the first or the last of the list.
    pub group: Vec<usize>,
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

/// What the parties are drawn for.
#[derive(Clone, Copy)]
pub(crate) struct Purpose {
    pub result_bits: u64,
    pub min_count: usize,
    /// Whether the tables are long and varied enough for a test or a model to have an answer.
    pub is_ample: bool,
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
    pub(crate) fn random(random: &mut StdRng, purpose: Purpose) -> Parties {
        use Alignment::{Key, OneRow, Position, Unstated};
        let alignment = pick(random, &[Position, Position, Key, Key, OneRow, Unstated]);
        let count = pick(random, &[1, 2, 2, 2, 3, 3, 4]);
        let paired: Vec<usize> =
            (0..count).filter(|_| alignment != Unstated && random.random_ratio(7, 8)).collect();
        let shared_rows = row_count(random, alignment, purpose);
        let party = |index| {
            let rows = if paired.contains(&index) {
                shared_rows
            } else {
                row_count(random, alignment, purpose)
            };
            let spare = if alignment == OneRow { 0 } else { pick(random, &[0, 0, 1, 2, 1000]) };
            let party = Party::random(random, (0..rows as u32).collect(), spare, purpose);
            Party { has_key: alignment == Key, ..party }
        };
        let list = (0..count).map(party).collect();
        let (group, min_count) = (Vec::new(), purpose.min_count);
        Parties { list, paired, group, alignment, min_count, by_key: false }
            .grouped(random, purpose)
    }

    /// Parties that are joined, or that have the same keys. Some have several rows a key.
    pub(crate) fn keyed(random: &mut StdRng, purpose: Purpose) -> Parties {
        let is_join = random.random_ratio(5, 6);
        let count = random.random_range(2..=4);
        let paired: Vec<usize> =
            (0..count).filter(|&at| at < 2 || random.random_ratio(5, 6)).collect();
        let universe = 2 * row_count(random, Alignment::Key, purpose).max(1) as u32;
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
            let party = Party::random(random, keys, spare, purpose);
            let max_keys =
                (rows_per_key > 1 && random.random_ratio(1, 2)).then(|| (set.len() + spare).max(1));
            Party { has_key, rows_per_key: rows_per_key.min(party.max_rows), max_keys, ..party }
        };
        let list = sets.iter().enumerate().map(party).collect();
        let alignment = if is_join { Alignment::Join } else { Alignment::Key };
        let (group, min_count) = (Vec::new(), purpose.min_count);
        Parties { list, paired, group, alignment, min_count, by_key: true }.grouped(random, purpose)
    }

    /// Now and then gives some parties one declaration, which has room for each of their tables.
    fn grouped(mut self, random: &mut StdRng, purpose: Purpose) -> Parties {
        let (count, size) = (self.list.len(), pick(random, &[1, 2, 2, 2, 3]).min(self.list.len()));
        let members = pick(random, &[0..size, count - size..count]);
        let role = |member: usize| (self.paired.contains(&member), self.list[member].has_key);
        if random.random_ratio(3, 5) || members.clone().any(|at| role(at) != role(members.start)) {
            return self;
        }
        self.group = members.clone().collect();
        let members = &mut self.list[members];
        let most = |limit: fn(&Party) -> usize| members.iter().map(limit).max().unwrap();
        let (max_rows, rows_per_key) =
            (most(|party| party.max_rows), most(|party| party.rows_per_key));
        let max_keys =
            (rows_per_key > 1).then(|| most(|party| party.max_keys.unwrap_or(party.max_rows)));
        let min_rows = members.iter().map(|party| party.min_rows).min().unwrap();
        let declared = members[0].columns.clone();
        for party in members {
            let columns = declared
                .iter()
                .map(|column| column.filled(random, party.rows, purpose.is_ample))
                .collect();
            let keys = party.keys.clone();
            *party = Party { min_rows, max_rows, rows_per_key, max_keys, columns, keys, ..*party };
        }
        self
    }

    /// One party, or all.
    pub(crate) fn holders(&self, party: Option<usize>) -> &[Party] {
        party.map_or(&self.list, |party| &self.list[party..=party])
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
        let mut lines = Vec::new();
        if self.min_count != DEFAULT_MIN_COUNT {
            lines.push(format!("min_count = {}", self.min_count));
        }
        match self.alignment {
            Alignment::Position => lines.push(r#"align = "position""#.to_owned()),
            Alignment::Join => lines.push(r#"align = "join""#.to_owned()),
            _ => {}
        }
        for (index, party) in self.list.iter().enumerate() {
            let members: Vec<_> = self.group.iter().map(|&member| PARTIES[member]).collect();
            lines.push(match self.group.iter().position(|&member| member == index) {
                None => format!("[parties.{}]", PARTIES[index]),
                Some(0) => format!("[groups.{GROUP}]\nmembers = {members:?}"),
                Some(_) => continue,
            });
            let Party { min_rows, max_rows, .. } = party;
            lines.push(format!("min_rows = {min_rows}\nmax_rows = {max_rows}"));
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

    /// Their keys and cells, as comments on the job file.
    pub(crate) fn comments(&self) -> String {
        let mut lines = Vec::new();
        for (party, name) in self.list.iter().zip(PARTIES) {
            lines.push(format!("# {name}.id: {:?}", party.keys));
            lines.extend(
                party
                    .columns
                    .iter()
                    .map(|column| format!("# {name}.{}: {}", column.name, column.text())),
            );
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
    /// It has the numbers `x` and `y`, a `flag`, a `day`, a `team` whose labels are its own choice,
    /// and a `grade` whose labels are everyone's, in an order of its own.
    fn random(random: &mut StdRng, keys: Vec<u32>, spare: usize, purpose: Purpose) -> Party {
        let rows = keys.len();
        let (mut teams, mut grades) = (LABELS.to_vec(), LABELS[..3].to_vec());
        teams.shuffle(random);
        teams.truncate(random.random_range(1..=LABELS.len()));
        grades.shuffle(random);
        let declared = [
            Column::numbers(random, "x", purpose.result_bits),
            Column::numbers(random, "y", purpose.result_bits),
            Column::declared(random, "flag", "min = 0, max = 1".into(), (0, 1)),
            Column::dates(random, "day"),
            Column::category(random, "team", teams),
            Column::category(random, "grade", grades),
        ];
        let columns = declared.map(|column| column.filled(random, rows, purpose.is_ample)).into();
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

fn row_count(random: &mut StdRng, alignment: Alignment, purpose: Purpose) -> usize {
    let Purpose { min_count, is_ample, .. } = purpose;
    match random.random_range(0..400) {
        _ if is_ample && alignment != Alignment::OneRow => random.random_range(10..=24),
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
