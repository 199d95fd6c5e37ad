//! Drafts one declaration for each column, wide enough for every sample that has it.

use std::collections::{BTreeMap, HashMap};

use hushmath_table::{Column, Content, Kind, MAX_DIGITS, SurveyColumn, day_text, fold, parse_day};
use num_bigint::BigInt;
use num_traits::ToPrimitive;

use crate::decimal::power_of_ten;

const LONGEST_IDENTIFIER: usize = 60;

/// A drafted range of dates starts and ends at a multiple of this many years.
const YEARS_STEP: u32 = 5;

#[derive(Default)]
pub(super) struct Columns {
    /// In the order of first mention.
    names: Vec<String>,
    shared: HashMap<String, Shared>,
}

struct Shared {
    holders: Vec<usize>,
    optional: bool,
    seen: Observed,
}

#[derive(Clone)]
enum Observed {
    Numbers(Extent),
    /// The years of the earliest and of the latest date.
    Dates(u32, u32),
    /// Each label's first spelling, by its folded form.
    Labels(BTreeMap<String, String>),
}

#[derive(Clone, Copy)]
struct Extent {
    /// No value's magnitude is above this whole number.
    magnitude: u128,
    negative: bool,
    decimals: u32,
    round: bool,
    /// Whether a file has `true` or `false`, which only a column from 0 to 1 reads.
    truths: bool,
}

impl Columns {
    /// Gives the column's name in the job, or the reason for leaving it out.
    pub(super) fn add(&mut self, party: usize, column: &SurveyColumn) -> Result<String, String> {
        let seen = Observed::of(column)?;
        let stem = identifier(&column.header);
        // A column named `key` would hide the party's key from expressions.
        let mut name = if stem == "key" { "column_key".to_owned() } else { stem.clone() };
        // The name is shared with other parties' columns, where one declaration can suit them all.
        for suffix in 2.. {
            let Some(shared) = self.shared.get_mut(&name) else { break };
            if shared.holders.last() != Some(&party)
                && let Some(both) = shared.seen.merged(&seen)
            {
                shared.holders.push(party);
                shared.optional |= column.has_missing;
                shared.seen = both;
                return Ok(name);
            }
            name = format!("{stem}_{suffix}");
        }
        self.names.push(name.clone());
        let shared = Shared { holders: vec![party], optional: column.has_missing, seen };
        self.shared.insert(name.clone(), shared);
        Ok(name)
    }

    pub(super) fn names(&self) -> impl Iterator<Item = &str> {
        self.names.iter().map(String::as_str)
    }

    pub(super) fn holders(&self, name: &str) -> &[usize] {
        &self.shared[name].holders
    }

    pub(super) fn declared(&self, name: &str) -> Column {
        let Shared { optional, seen, .. } = &self.shared[name];
        let kind = match seen {
            Observed::Numbers(extent) => extent.rounded_outward(),
            &Observed::Dates(first, last) => years_rounded_outward(first, last),
            Observed::Labels(labels) => {
                Kind::Category { labels: labels.values().cloned().collect() }
            }
        };
        let mut column = Column::new(name, kind);
        column.optional = *optional;
        column
    }
}

impl Observed {
    fn of(column: &SurveyColumn) -> Result<Observed, String> {
        let flag =
            Extent { magnitude: 1, negative: false, decimals: 0, round: false, truths: true };
        Ok(match &column.content {
            Content::Other(reason) => return Err(without_cell(reason)),
            &Content::Numbers { least, greatest, decimals, round }
                if !super::is_identifier(column) =>
            {
                let scaled = least.unsigned_abs().max(greatest.unsigned_abs());
                let magnitude = scaled.div_ceil(10u128.saturating_pow(decimals));
                Observed::Numbers(Extent {
                    magnitude,
                    negative: least < 0,
                    decimals,
                    round,
                    truths: false,
                })
            }
            Content::Numbers { .. } | Content::Identifiers => {
                return Err("it tells rows apart, as a name or a number does".into());
            }
            &Content::Dates { earliest, latest, .. } => {
                Observed::Dates(year(earliest), year(latest))
            }
            Content::Booleans => Observed::Numbers(flag),
            Content::Labels(labels) => {
                Observed::Labels(labels.iter().map(|label| (fold(label), label.clone())).collect())
            }
        })
    }

    fn merged(&self, other: &Observed) -> Option<Observed> {
        match (self, other) {
            (Observed::Numbers(a), Observed::Numbers(b)) => {
                let both = Extent {
                    magnitude: a.magnitude.max(b.magnitude),
                    negative: a.negative || b.negative,
                    decimals: a.decimals.max(b.decimals),
                    round: a.round || b.round,
                    truths: a.truths || b.truths,
                };
                (!both.truths || both.is_flag()).then_some(Observed::Numbers(both))
            }
            (&Observed::Dates(a, b), &Observed::Dates(c, d)) => {
                Some(Observed::Dates(a.min(c), b.max(d)))
            }
            (Observed::Labels(a), Observed::Labels(b)) => {
                Some(Observed::Labels(b.clone().into_iter().chain(a.clone()).collect()))
            }
            _ => None,
        }
    }
}

impl Extent {
    fn is_flag(self) -> bool {
        self.magnitude == 1 && !self.negative && self.decimals == 0
    }

    /// A declaration that reveals only the order of magnitude, and whether any value is negative.
    fn rounded_outward(self) -> Kind {
        let reach =
            if self.is_flag() { 1.into() } else { generous_power_of_ten(&self.magnitude.into()) };
        let spare_digits = MAX_DIGITS.saturating_sub(reach.to_string().len() as u32);
        let decimals = self.decimals.min(spare_digits);
        let widest = 10i128.pow(MAX_DIGITS) - 1;
        let max = (reach * power_of_ten(decimals)).to_i128().map_or(widest, |max| max.min(widest));
        let round = self.round || decimals < self.decimals;
        Kind::number(if self.negative { -max } else { 0 }, max, decimals, round)
    }
}

/// The year of a day since 1970-01-01.
pub(super) fn year(day: i128) -> u32 {
    day_text(day).and_then(|text| text[..4].parse().ok()).unwrap_or_default()
}

/// A declaration with one to five whole years to spare at each end.
fn years_rounded_outward(first: u32, last: u32) -> Kind {
    let first = first.saturating_sub(1) / YEARS_STEP * YEARS_STEP;
    let last = (last + 2).next_multiple_of(YEARS_STEP) - 1;
    let day = |year: u32, rest: &str| {
        parse_day(&format!("{:04}-{rest}", year.clamp(1, 9999))).unwrap_or_default()
    };
    Kind::date(day(first, "01-01"), day(last, "12-31"))
}

/// The least power of ten, from 10 up, that is at least twice `value`.
pub(super) fn generous_power_of_ten(value: &BigInt) -> BigInt {
    let mut power = BigInt::from(10);
    while power < value * 2 {
        power *= 10;
    }
    power
}

/// Turns a header such as "Body mass (g)" into a name such as `body_mass_g`.
pub(super) fn identifier(header: &str) -> String {
    let folded = fold(header);
    let words = folded.split(|character: char| !character.is_alphanumeric());
    let mut name = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("_");
    if !name.starts_with(char::is_alphabetic) {
        name.insert_str(0, "column_");
    }
    name[..name.floor_char_boundary(LONGEST_IDENTIFIER)].trim_end_matches('_').to_owned()
}

/// Removes the cell that a survey's reason may quote, since cells are private and a job file is
/// passed around.
fn without_cell(reason: &str) -> String {
    let reason = hushmath_text::printable(reason);
    match (reason.find('"'), reason.rfind("\" in row ")) {
        (Some(start), Some(end)) => format!("{}the cell{}", &reason[..start], &reason[end + 1..]),
        _ => reason.into_owned(),
    }
}
