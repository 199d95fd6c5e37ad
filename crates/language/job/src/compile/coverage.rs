//! Says in words which keys of a join an aggregate covers, for those who approve the job.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::Compiler;
use crate::error::Span;
use crate::file::Group;
use crate::graph::NodeId;
use crate::shape::{Column, Part};

/// Past this many parties, an aggregate's keys are described without finding out which it needs.
const MOST_PARTIES_EXAMINED: usize = 16;

/// The rows that one aggregate covers.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub struct Coverage {
    /// The aggregate, written like [`Disclosure::expression`](crate::Disclosure::expression).
    pub aggregate: String,
    /// Its rows in words, such as "the keys that both a and b have". Missing cells and the other
    /// conditions of a `where` can leave some of them out.
    pub rows: String,
}

impl Compiler<'_> {
    /// Notes in words which keys the aggregate at `shown` covers, in a job with a join. For each
    /// part, `weights` has the factors of a product that is 1 in the rows that count.
    pub(super) fn note_coverage<C>(
        &mut self,
        column: &Column<C>,
        weights: &[Vec<NodeId>],
        shown: Span,
    ) {
        if !self.job.aligns_by_join() {
            return;
        }
        let parts = column.iter().zip(weights).filter(|(part, _)| part.rows().is_some());
        let mut seen = BTreeSet::new();
        // A group whose members all have a part of the column is named once, in their place.
        let own = |part: &Part<C>| Some(self.pairing.party_of(*part.range.first()?));
        let parties: BTreeSet<usize> = column.iter().filter_map(own).collect();
        let has_all = |group: &&Group| group.members().all(|member| parties.contains(&member));
        let groups: Vec<&Group> = self.job.groups().iter().filter(has_all).collect();
        let mut phrases: Vec<_> =
            parts.map(|(part, weight)| self.keys_in_words(part, weight, &groups)).collect();
        phrases.retain(|phrase| seen.insert(phrase.clone()));
        if !phrases.is_empty() {
            let aggregate = self.written(shown).to_owned();
            self.coverage
                .insert(Arc::new(Coverage { aggregate, rows: phrases.join(", and then ") }));
        }
    }

    fn keys_in_words<C>(&mut self, part: &Part<C>, weight: &[NodeId], groups: &[&Group]) -> String {
        let job = self.job;
        let own = part.range.first().map(|&space| self.pairing.party_of(space));
        let name_of = |party: usize| {
            let group =
                groups.iter().find(|group| own == Some(party) && group.members().contains(&party));
            group.map_or(job.parties[party].name(), |group| group.name())
        };
        if !self.is_joined(part) || part.spaces.len() == 1 {
            let space = part.spaces[0];
            let party = self.pairing.party_of(space);
            let is_keys =
                !job.parties[party].schema.key.is_empty() && !self.pairing.repeats_keys(space);
            return format!(
                "all of {}'s {}",
                name_of(party),
                if is_keys { "keys" } else { "rows" }
            );
        }
        let (mut needed, mut lacking, mut others) = (Vec::new(), Vec::new(), Vec::new());
        let examines =
            part.spaces.len() <= MOST_PARTIES_EXAMINED && !weight.contains(&NodeId::ZERO);
        for &space in part.spaces.iter() {
            let mut is_zero_if = |has_key| {
                examines && weight.iter().any(|&id| self.graph.is_zero_if(id, space, has_key))
            };
            if is_zero_if(false) {
                needed.push(space);
            } else if is_zero_if(true) {
                lacking.push(space);
            } else if part.range.contains(&space) {
                others.push(space);
            }
        }
        if part.range.iter().all(|space| lacking.contains(space)) {
            return "no keys".to_owned();
        }
        if needed.iter().any(|space| part.range.contains(space)) {
            others.clear();
        } else if others.len() == 1 {
            needed.append(&mut others);
        }
        let pairing = &self.pairing;
        let name = |space: usize| name_of(pairing.party_of(space));
        let list = |spaces: &[usize], last_word: &str| {
            let mut spaces = spaces.to_vec();
            spaces.sort_by_key(|&space| pairing.party_of(space));
            let names: Vec<&str> = spaces.into_iter().map(name).collect();
            match names.split_last() {
                Some((last, rest)) if !rest.is_empty() => {
                    format!("{} {last_word} {last}", rest.join(", "))
                }
                _ => names.concat(),
            }
        };
        let mut clauses = Vec::new();
        match (needed.len(), others.len() + lacking.len()) {
            (0, _) => {}
            (1, 0) => return format!("all of {}'s keys", name(needed[0])),
            (1, _) => clauses.push(format!("{} has", name(needed[0]))),
            (2, _) => clauses.push(format!("both {} have", list(&needed, "and"))),
            _ => clauses.push(format!("{} all have", list(&needed, "and"))),
        }
        clauses.extend((!others.is_empty()).then(|| format!("{} has", list(&others, "or"))));
        let lack = if lacking.len() == 1 { "lacks" } else { "lack" };
        clauses.extend((!lacking.is_empty()).then(|| format!("{} {lack}", list(&lacking, "and"))));
        format!("the keys that {}", clauses.join(" and "))
    }
}
