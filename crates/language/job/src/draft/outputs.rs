//! Drafts the outputs that show a newcomer what can be asked of the samples.

use std::cmp::Reverse;
use std::collections::HashSet;

use hushmath_table::{Column, Kind};

use super::columns::{Columns, year};
use super::section::Section;
use crate::file::canonical::key;

const EXAMPLE_MEANS: usize = 3;
const EXAMPLE_LABELS: usize = 50;

/// Outputs over the columns that most parties have. None pairs two parties' rows.
pub(super) fn unpaired(columns: &Columns) -> Vec<String> {
    let mut names: Vec<&str> = columns.names().collect();
    names.sort_by_key(|name| Reverse(columns.holders(name).len()));
    let having = |test: fn(&Column) -> bool| {
        names.iter().copied().filter(move |name| test(&columns.declared(name)))
    };
    let numbers: Vec<&str> = having(|column| column.kind.is_amount()).collect();

    let counts = names.first().map(|x| output(&format!("count_{x}"), &format!("count(all.{x})")));
    let means = numbers.iter().take(EXAMPLE_MEANS);
    let means = means.map(|x| output(&format!("mean_{x}"), &format!("mean(all.{x})")));
    let groups = having(has_few_labels).next().map(|by| {
        let grouped = match numbers.iter().find(|x| columns.holders(x) == columns.holders(by)) {
            Some(x) => format!("mean(all.{x}"),
            None => format!("count(all.{by}"),
        };
        output(&format!("by_{by}"), &format!("{grouped}, by = all.{by})"))
    });
    let years = having(has_few_years)
        .next()
        .map(|x| output(&format!("years_{x}"), &format!("count(all.{x}, by = year(all.{x}))")));
    counts.into_iter().chain(means).chain(groups).chain(years).collect()
}

/// Outputs over the keys that the first two joined sections share, or two members of the only one.
pub(super) fn joined(sections: &[Section<'_>], columns: &Columns) -> Vec<String> {
    let joined: Vec<_> = sections.iter().filter(|section| section.is_joined()).take(2).collect();
    let (first, second) = match joined[..] {
        [group] => (Side::member(group, 0), Side::member(group, 1)),
        // A group pairs with a party, and not with another group.
        [party, group] if !party.is_group() && group.is_group() => {
            (Side::whole(group), Side::whole(party))
        }
        [first, second] => (Side::whole(first), Side::member(second, 0)),
        _ => return Vec::new(),
    };
    let count = format!("count({}.key, where = present({}.key))", first.name, second.name);
    let mut lines = vec![output("shared_keys", &count)];
    let mut averaged = HashSet::new();
    for (ours, theirs) in [(&first, &second), (&second, &first)] {
        let declared = |side: &Side<'_>| -> Vec<Column> {
            side.section.columns().map(|name| columns.declared(name)).collect()
        };
        let category = declared(theirs).into_iter().find(has_few_labels);
        let selection = match category.filter(|_| !theirs.section.repeats_keys()) {
            Some(category) => format!("by = {}.{}", theirs.name, category.name),
            None => format!("where = present({}.key)", theirs.party),
        };
        let numbers = declared(ours).into_iter().filter(|column| column.kind.is_amount());
        for Column { name: x, .. } in numbers.take(EXAMPLE_MEANS) {
            let value = match ours.section.repeats_keys() {
                false => format!("{}.{x}", ours.name),
                true => format!("sum({}.{x}, by = key)", ours.name),
            };
            if averaged.insert(x.clone()) {
                let mean = format!("mean({value}, {selection})");
                lines.push(output(&format!("shared_{x}_mean"), &mean));
            }
        }
    }
    lines
}

/// One side of a join.
struct Side<'a> {
    section: &'a Section<'a>,
    /// The party or the group whose columns are taken.
    name: &'a str,
    /// The party that is asked whether it has a key, as a group cannot be.
    party: &'a str,
}

impl<'a> Side<'a> {
    fn whole(section: &'a Section<'a>) -> Self {
        Side { name: &section.name, ..Side::member(section, 0) }
    }

    fn member(section: &'a Section<'a>, index: usize) -> Self {
        let party = section.members[index].party;
        Side { section, name: party, party }
    }
}

fn output(name: &str, expression: &str) -> String {
    format!("{} = \"{expression}\"", key(name))
}

fn has_few_labels(column: &Column) -> bool {
    (1..=EXAMPLE_LABELS).contains(&column.labels().len())
}

fn has_few_years(column: &Column) -> bool {
    matches!(column.kind, Kind::Number { min, max, date: true, .. }
        if ((year(max) - year(min)) as usize) < EXAMPLE_LABELS)
}
