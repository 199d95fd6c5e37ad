//! The labels that a category has, whatever the tables hold.

use std::collections::BTreeSet;

use crate::calendar::{iso, period};
use crate::expression::Expression::{
    self, Call, Column, Date, Infix, Label, Number, PerKey, Prefix,
};
use crate::expression::decimal;
use crate::parties::Parties;

/// A category or a condition that rows are grouped by.
#[derive(Clone)]
pub(crate) struct Grouping {
    column: Expression,
    pub labels: Vec<String>,
}

impl Grouping {
    pub(crate) fn new(column: &Expression, parties: &Parties) -> Grouping {
        Grouping { column: column.clone(), labels: labels(column, parties) }
    }

    pub(crate) fn is(&self, other: &Grouping) -> bool {
        self.column.to_string() == other.column.to_string()
    }

    /// The label of `outer` that takes in one of these, if this grouping subdivides that.
    pub(crate) fn widened(&self, label: &str, outer: &Grouping) -> Option<String> {
        match (&self.column, &outer.column) {
            _ if self.is(outer) => Some(label.to_owned()),
            (Call(_, own), Call(_, theirs)) if own[0].to_string() != theirs[0].to_string() => None,
            (Call("month", _), Call("year", _)) => Some(label[..4].to_owned()),
            (Call("cut", own), Call("cut", theirs)) => {
                let (own, theirs) = (breaks(own), breaks(theirs));
                let passed = &own[..self.labels.iter().position(|own| own == label)?];
                let index = theirs.iter().filter(|at| passed.contains(at)).count();
                theirs.iter().all(|at| own.contains(at)).then(|| outer.labels[index].clone())
            }
            _ => None,
        }
    }
}

/// Every label of a category or a condition, in the order in which they print.
pub(crate) fn labels(column: &Expression, parties: &Parties) -> Vec<String> {
    let mentions: Vec<_> = (0..longest_concat(column).max(parties.list.len()))
        .flat_map(|part| mentions(column, part, parties))
        .collect();
    let is_first = |&index: &usize| !mentions[..index].contains(&mentions[index]);
    (0..mentions.len()).filter(is_first).map(|index| mentions[index].clone()).collect()
}

/// The most parts that any `concat` in an expression has.
fn longest_concat(column: &Expression) -> usize {
    match column.resolved() {
        Call("concat", parts) => parts.len(),
        other => other.operands().iter().map(|own| longest_concat(own)).max().unwrap_or(0),
    }
}

/// The labels that it has in one part of a concatenation.
fn mentions(column: &Expression, part: usize, parties: &Parties) -> Vec<String> {
    match column.resolved() {
        _ if !column.is_category() => vec!["false".into(), "true".into()],
        Label(label) => vec![label.clone()],
        Column(party, name) => {
            let labels = &parties.list[party.unwrap_or(part)].column(name).labels;
            labels.iter().map(|&label| label.into()).collect()
        }
        Call("concat", parts) => {
            parts.get(part).map_or(Vec::new(), |own| mentions(own, part, parties))
        }
        Call("cut", arguments) => {
            let breaks = breaks(arguments);
            let between = breaks.windows(2).map(|pair| format!("[{},{})", pair[0], pair[1]));
            let (first, last) =
                (format!("<{}", breaks[0]), format!(">={}", breaks.last().unwrap()));
            [first].into_iter().chain(between).chain([last]).collect()
        }
        Call(unit @ ("year" | "month"), arguments) => {
            let periods = days(&arguments[0], parties).into_iter().map(|day| period(unit, day));
            periods.collect::<BTreeSet<_>>().into_iter().collect()
        }
        other => other.operands().iter().flat_map(|own| mentions(own, part, parties)).collect(),
    }
}

/// The breaks among the arguments of a `cut`.
fn breaks(arguments: &[Expression]) -> Vec<String> {
    arguments[1].items().iter().map(plain).collect()
}

/// A break as a label has it, with no trailing zeros.
fn plain(constant: &Expression) -> String {
    match *constant {
        Number(digits, scale @ 1..) if digits.is_multiple_of(10) => {
            plain(&Number(digits / 10, scale - 1))
        }
        Number(digits, scale) => decimal(digits as i128, scale),
        Prefix("-", ref inner) => format!("-{}", plain(inner)),
        Date(day) => iso(day),
        _ => panic!("{constant} is no break"),
    }
}

/// Every day that the declarations allow for a column of dates, which may have days added.
fn days(dates: &Expression, parties: &Parties) -> Vec<i128> {
    match dates.resolved() {
        Column(party, name) => {
            let ranges = parties.holders(*party).iter().map(|party| party.column(name).range);
            ranges.flat_map(|(min, max)| min..=max).collect()
        }
        Call("concat", parts) => parts.iter().flat_map(|part| days(part, parties)).collect(),
        PerKey { argument, .. } => days(argument, parties),
        Infix(left, "+", right) if let Number(shift, 0) = **right => {
            days(left, parties).iter().map(|day| day + shift as i128).collect()
        }
        _ => panic!("{dates} has no declared range"),
    }
}
