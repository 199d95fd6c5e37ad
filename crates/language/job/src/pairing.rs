//! Which parties' rows a job pairs with one another, and how many rows each may then have.
//!
//! A *space* is a list of rows that a column can run over. The rows of a party's file are the space
//! that has the party's index. A party with several rows a key has a second space, with a row for
//! each key, and only that one pairs. Its index is the party's plus the number of parties.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use crate::error::{Checked, Span};
use crate::file::Job;
use crate::join::Join;

#[derive(Clone, Debug)]
pub(crate) struct Pairing {
    /// For each space, that of the first party whose rows are paired with it.
    representatives: Vec<usize>,
    /// How many rows each space may have.
    row_counts: Vec<RangeInclusive<u64>>,
    /// For each party, the space that has a row for each of its keys.
    key_spaces: Vec<usize>,
    join: Option<Join>,
}

impl Pairing {
    /// No rows are paired yet, but the parties of `join` have theirs at its positions.
    pub(crate) fn new(job: &Job, join: Option<Join>) -> Self {
        let files = job.parties.iter().map(|party| party.schema.min_rows..=party.schema.max_rows);
        let mut row_counts: Vec<_> =
            files.chain(job.parties.iter().map(|party| party.key_counts())).collect();
        if job.min_parties.is_some() {
            // An absent party counts as an empty table.
            row_counts.iter_mut().for_each(|rows| *rows = 0..=*rows.end());
        }
        let count = job.parties.len();
        let key_space = |party: usize| match job.parties[party].schema.rows_per_key {
            1 => party,
            _ => party + count,
        };
        if let Some(join) = &join {
            let positions = u64::from(join.positions());
            for &party in join.parties() {
                row_counts[key_space(party)] = positions..=positions;
            }
        }
        let key_spaces = (0..count).map(key_space).collect();
        Pairing { representatives: (0..2 * count).collect(), row_counts, key_spaces, join }
    }

    pub(crate) fn join(&self) -> Option<&Join> {
        self.join.as_ref()
    }

    /// The number of spaces.
    pub(crate) fn spaces(&self) -> usize {
        self.row_counts.len()
    }

    pub(crate) fn party_of(&self, space: usize) -> usize {
        space % self.key_spaces.len()
    }

    /// The space that has a row for each of a party's keys.
    pub(crate) fn key_space(&self, party: usize) -> usize {
        self.key_spaces[party]
    }

    /// Whether a key can have several rows in this space.
    pub(crate) fn repeats_keys(&self, space: usize) -> bool {
        self.key_space(self.party_of(space)) != space
    }

    /// If the rows of a space are the positions of a join, how many of them its party can hold.
    pub(crate) fn joined_keys(&self, space: usize) -> Option<u64> {
        let keys = self.join.as_ref()?.key_counts(self.party_of(space))?;
        (!self.repeats_keys(space)).then_some(*keys.end())
    }

    pub(crate) fn is_joined(&self, space: usize) -> bool {
        self.joined_keys(space).is_some()
    }

    /// Whether the rows of a space are those of a party's file, as it was read.
    pub(crate) fn is_file(&self, space: usize) -> bool {
        self.party_of(space) == space && !self.is_joined(space)
    }

    /// The space that stands for all that are paired with this one.
    pub(crate) fn representative(&self, space: usize) -> usize {
        self.representatives[space]
    }

    pub(crate) fn row_count(&self, space: usize) -> &RangeInclusive<u64> {
        &self.row_counts[space]
    }

    /// The most rows that a space can have if they pair.
    pub(crate) fn most_rows(&self, space: usize) -> u64 {
        *self.row_counts[self.representative(space)].end().min(self.row_counts[space].end())
    }

    /// The sets of two or more parties whose rows are paired.
    pub(crate) fn classes(&self) -> Vec<Vec<usize>> {
        let mut classes: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
        for (party, &space) in self.key_spaces.iter().enumerate() {
            classes.entry(self.party_of(self.representative(space))).or_default().push(party);
        }
        classes.into_values().filter(|class| class.len() > 1).collect()
    }

    /// Records that the expression at `span` pairs two spaces, if the job allows that. Neither may
    /// repeat keys.
    pub(crate) fn pair(&mut self, job: &Job, a: usize, b: usize, span: Span) -> Checked<()> {
        let mut representatives = [a, b].map(|space| self.representative(space));
        representatives.sort_by_key(|&space| self.party_of(space));
        let [kept, merged] = representatives;
        if kept == merged {
            return Ok(());
        }
        let [first, second] = [a, b].map(|space| &job.parties[self.party_of(space)]);
        let pairs = format!("this pairs the rows of `{}` and `{}`", first.name(), second.name());
        if job.min_parties.is_some() {
            return Err(span.fault(
                format!(
                    "{pairs}, and a job with `min_parties` must be able to finish without either"
                ),
                "drop `min_parties`, or aggregate each party's columns apart, as in `sum(all.x)`",
            ));
        }
        let (keys, other_keys) = (first.schema.key.len(), second.schema.key.len());
        if keys > 0 && other_keys > 0 && keys != other_keys {
            let cause = format!("{pairs}, whose keys have {keys} and {other_keys} columns");
            return Err(
                span.fault(cause, "give both a `key` of the same columns, in the same order")
            );
        }
        let keyless = [first, second].into_iter().find(|party| party.schema.key.is_empty());
        if let Some(keyless) = keyless.filter(|_| job.aligns_by_join()) {
            return Err(span.fault(
                format!("{pairs}, but `{}` has no key, so a join pairs it with nobody", keyless.name()),
                r#"give it a key, as in `key = ["id"]`, or aggregate its column first, as in `sum(party.x)`"#,
            ));
        }
        let single = first.schema.max_rows == 1 && second.schema.max_rows == 1;
        if !(job.aligns_by_position() || single || keyless.is_none()) {
            return Err(span.fault(
                format!("{pairs}, but the job does not say how"),
                r#"give both parties a key, as in `key = ["id"]`, or put `align = "position"` at the top of the job"#,
            ));
        }
        let (ours, theirs) = (&self.row_counts[a], &self.row_counts[b]);
        if !job.aligns_by_join() && (ours.start() > theirs.end() || theirs.start() > ours.end()) {
            let cause = format!("{pairs}, which can never be equally many");
            return Err(span.fault(cause, "let their `min_rows` and `max_rows` overlap"));
        }
        self.representatives
            .iter_mut()
            .filter(|representative| **representative == merged)
            .for_each(|representative| *representative = kept);
        Ok(())
    }

    /// Records that a matrix operation needs exactly `count` rows in a party's file.
    pub(crate) fn require_rows(
        &mut self,
        job: &Job,
        party: usize,
        count: u64,
        span: Span,
    ) -> Checked<()> {
        if job.min_parties.is_some() {
            let name = job.parties[party].name();
            return Err(span.fault(
                format!("this needs {count} rows from `{name}`, and a job with `min_parties` must be able to finish without it"),
                "drop `min_parties`, or use aggregates",
            ));
        }
        let allowed = &self.row_counts[party];
        if !allowed.contains(&count) {
            let (name, least, most) = (job.parties[party].name(), allowed.start(), allowed.end());
            let cause = format!(
                "the shapes do not fit: this needs {count} rows from `{name}`, which has {least} to {most}"
            );
            return Err(
                span.fault(cause, "check the order of the matrices, `transpose`, and `max_rows`")
            );
        }
        self.row_counts[party] = count..=count;
        Ok(())
    }
}
