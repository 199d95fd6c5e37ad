//! What a plan says of the parties' tables.

use std::ops::Range;

use hushmath_job::{Plan, legible, legible_name, legible_quoted};
use hushmath_table::{Column, Kind};
use hushmath_text::counted;

use crate::outline::{Item, Section};

pub(super) fn section(plan: &Plan) -> Section {
    let parties = plan.job().sections().map(|(name, members)| contribution(plan, name, members));
    Section::new(
        "What each party brings",
        parties.chain(row_notes(plan).into_iter().map(Item::prose)),
    )
}

/// The least and the greatest value that a column may have, unless it is a category.
pub fn bounds(column: &Column) -> Option<[String; 2]> {
    let Kind::Number { min, max, .. } = column.kind else { return None };
    Some([min, max].map(|bound| column.shown(bound)))
}

/// A sentence for each entry of a column's `missing`, `aliases` and `format`.
pub fn spellings(column: &Column) -> Vec<String> {
    let missing = column.missing.iter().map(|text| format!("{} is missing", legible_quoted(text)));
    let aliases = column.aliases.iter().map(|(alias, meaning)| {
        format!("{} stands for {}", legible_quoted(alias), legible_quoted(meaning))
    });
    let format = column.format.iter().map(|format| format!("a date is {}", legible_quoted(format)));
    missing.chain(aliases).chain(format).map(|rule| format!("In the file, {rule}.")).collect()
}

/// The names of the parties with these indices.
pub fn names<'a>(plan: &'a Plan, parties: &[usize]) -> Vec<&'a str> {
    parties.iter().map(|&party| plan.job().parties()[party].name()).collect()
}

fn contribution(plan: &Plan, name: &str, members: Range<usize>) -> Item {
    let declarations = declarations(plan, members.start, name);
    if plan.job().group_of(members.start).is_none() {
        return Item::prose(format!(": {}", rows(plan, members.start)))
            .about(name)
            .with(declarations);
    }
    // An output can name one member, and so fix its row count or make that visible.
    let members: Vec<usize> = members.collect();
    let mut alike: Vec<(String, Vec<usize>)> = Vec::new();
    for &member in &members {
        let rows = rows(plan, member);
        match alike.iter_mut().find(|class| class.0 == rows) {
            Some(class) => class.1.push(member),
            None => alike.push((rows, vec![member])),
        }
    }
    let of_class = |(rows, class): &(String, Vec<usize>)| {
        let who = if class == &members {
            "Each member".to_owned()
        } else {
            names(plan, class).join(", ")
        };
        Item::prose(format!("{who}: {rows}"))
    };
    Item::prose(format!(": a group, whose members are {}.", names(plan, &members).join(", ")))
        .about(name)
        .with(alike.iter().map(of_class))
        .with(declarations)
}

/// How many rows a party may bring, and who sees how many it does.
fn rows(plan: &Plan, party: usize) -> String {
    let schema = plan.schema(party);
    let least = if schema.min_rows < schema.max_rows {
        format!("{} to ", schema.min_rows)
    } else {
        String::new()
    };
    let seen = match (plan.is_joined(party), plan.counts_keys(party), plan.rows_are_public(party)) {
        (true, ..) => {
            "The daemons see how many keys it has. The job's participants see only the join's number of positions, and what the outputs show"
        }
        (_, true, _) => "Its number of keys is visible to the daemons and the job's participants",
        (.., true) => "Its row count is visible to the daemons and the job's participants",
        _ => "Its row count is hidden, but for what the outputs show",
    };
    let mut limits = format!("{least}{}", counted(schema.max_rows, "row"));
    let most_keys = plan.job().parties()[party].most_keys();
    if most_keys < schema.max_rows {
        limits += &format!(", up to {}", counted(most_keys, "key"));
    }
    if schema.rows_per_key > 1 {
        limits += &format!(", up to {} rows a key", schema.rows_per_key);
    }
    format!("{limits}. {seen}.")
}

/// A party's key, columns and dataset. Expressions have `name` before its columns.
fn declarations(plan: &Plan, party: usize, name: &str) -> Vec<Item> {
    let schema = plan.schema(party);
    let key = (!schema.key.is_empty())
        .then(|| format!("Its key is read from {}.", quoted_list(&schema.key)));
    let column = |column: &Column| {
        Item::line(format!(" is read from {}: {}", legible_quoted(column.heading()), cells(column)))
            .about(format!("{name}.{}", legible(&column.name)))
            .with(spellings(column).into_iter().map(Item::line))
    };
    let dataset = plan.job().parties()[party].dataset().map(|dataset| {
        let dataset = legible_name(dataset);
        format!(
            "The server keeps them encrypted as the dataset {dataset}, until the party deletes it."
        )
    });
    let columns = schema.columns.iter().map(column);
    key.map(Item::line).into_iter().chain(columns).chain(dataset.map(Item::line)).collect()
}

/// What a column's cells may hold.
fn cells(column: &Column) -> String {
    let range = bounds(column).unwrap_or_default().join(" to ");
    let values = match &column.kind {
        Kind::Category { labels } => format!("one of {}", quoted_list(labels)),
        Kind::Number { date: true, .. } => format!("a date from {range}"),
        &Kind::Number { decimals, round, .. } => {
            let digits = if round { "rounded to" } else { "with" };
            format!("{range}, {digits} {}", counted(decimals.into(), "decimal"))
        }
    };
    if column.optional { values + ", or missing" } else { values }
}

fn quoted_list(texts: &[String]) -> String {
    texts.iter().map(|text| legible_quoted(text)).collect::<Vec<_>>().join(", ")
}

fn row_notes(plan: &Plan) -> Vec<String> {
    let pairing = |class: Vec<usize>| {
        if let Some(join) = plan.join() {
            return format!(
                "The rows of {} are joined on their keys, which stay private, over {} positions. Their sets of keys may differ.",
                names(plan, &class).join(", "),
                join.positions()
            );
        }
        let keyed = class.iter().filter(|&&party| !plan.schema(party).key.is_empty());
        let how = match keyed.count() {
            0 | 1 => "by position",
            _ => "on their keys, which stay private; the job fails if their sets of keys differ",
        };
        format!("The rows of {} are paired {how}.", names(plan, &class).join(", "))
    };
    let concatenation = |(column, parties)| {
        let (column, parties) = (legible(column), names(plan, parties).join(", "));
        format!("all.{column} is the column of {parties}, end to end.")
    };
    plan.pairings()
        .into_iter()
        .map(pairing)
        .chain(not_joined(plan))
        .chain(plan.concatenations().map(concatenation))
        .collect()
}

/// Names the parties that a job with `align = "join"` leaves out of it, if there are any.
fn not_joined(plan: &Plan) -> Option<String> {
    let parties = 0..plan.job().parties().len();
    let others: Vec<usize> = parties.filter(|&party| !plan.is_joined(party)).collect();
    (plan.job().aligns_by_join() && !others.is_empty()).then(|| match plan.join() {
        Some(_) => format!(
            "No output pairs the rows of {}, so they are not joined.",
            names(plan, &others).join(", ")
        ),
        None => "No output pairs the rows of two parties, so no join takes place.".to_owned(),
    })
}
