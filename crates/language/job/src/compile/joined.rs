//! The rules of a join: which keys an aggregate ranges over, and what must not leave it.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::cell::Cell;
use super::{Compiler, Value};
use crate::error::{Checked, Span};
use crate::graph::NodeId;
use crate::plan::Coverage;
use crate::shape::{Column, Part, Shaped};

/// Past this many parties, an aggregate's keys are described without finding out which it needs.
const MOST_PARTIES_EXAMINED: usize = 16;

impl Compiler<'_> {
    /// The factor that keeps a product of `factors` to the keys that `part` ranges over. It is 1 if
    /// the product is zero elsewhere anyway, as it is outside a join.
    pub(super) fn range_factor<C>(&mut self, part: &Part<C>, factors: &[NodeId]) -> NodeId {
        if !self.is_joined(part) {
            return NodeId::ONE;
        }
        let is_implied = match &*part.range {
            _ if part.range == part.spaces => self.graph.vanishes(factors.iter().copied()),
            &[member] => factors.iter().any(|&id| self.graph.is_zero_if(id, member, false)),
            _ => false,
        };
        if is_implied { NodeId::ONE } else { self.graph.any_has_key(&part.range) }
    }

    /// `id` times a [`Self::range_factor`]. Outside a join this adds nothing to the plan.
    pub(super) fn within_range(&mut self, id: NodeId, range: NodeId) -> NodeId {
        if range == NodeId::ONE { id } else { self.graph.multiply(id, range) }
    }

    /// Whether a column pairs the rows of several parties of a join.
    pub(super) fn crosses_join<C>(&self, column: &Column<C>) -> bool {
        self.job.aligns_by_join() && column.iter().any(|part| part.spaces.len() > 1)
    }

    pub(super) fn is_joined<C>(&self, part: &Part<C>) -> bool {
        part.rows().is_some_and(|space| self.pairing.is_joined(space))
    }

    /// Refuses what `shows` something of single rows, if those are the positions of a join.
    pub(super) fn keep_in_join(&self, rows: Option<usize>, shows: &str) -> Checked<()> {
        let Some(space) = rows.filter(|&space| self.pairing.is_joined(space)) else {
            return Ok(());
        };
        let name = self.job.parties[self.pairing.party_of(space)].name();
        Err(self.fault(
            format!(
                "only aggregates leave a join, since its rows would tell a party which of its keys matched, and this {shows} of `{name}`"
            ),
            "use an aggregate such as `sum`, `count` or `max`, and divide last",
        ))
    }

    /// Marks a concatenation if it is missing only where a member lacks the key. Asking whether it
    /// is missing is then asking for that.
    pub(super) fn note_asking_for_key(&mut self, value: &mut Value) {
        let Shaped::Column(column) = value else { return };
        let mut is_key = |part: &Part<Cell>| {
            let present = match &part.cell {
                Cell::Secret(secret) => secret.present.exact,
                Cell::Category(category) => category.present,
                Cell::Label(_) | Cell::Finished(_) => return false,
            };
            self.is_joined(part) && present == self.graph.any_has_key(&part.range)
        };
        if column.len() > 1 && column.iter().all(&mut is_key) {
            column.iter_mut().for_each(|part| part.asks_for_key = true);
        }
    }

    /// Refuses a concatenation that is paired with another party, if it was asked for its keys.
    pub(super) fn check_asking_for_key<C>(&self, column: &Column<C>) -> Checked<()> {
        if column.iter().any(|part| part.asks_for_key && part.range != part.spaces) {
            return Err(self.fault(
                "this asks whether a concatenation has a key, but paired with another party it ranges over its members' own keys, so it always has",
                "ask each member, as in `present(a.key) or present(b.key)`",
            ));
        }
        Ok(())
    }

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
        let mut phrases: Vec<_> =
            parts.map(|(part, weight)| self.keys_in_words(part, weight)).collect();
        phrases.retain(|phrase| seen.insert(phrase.clone()));
        if !phrases.is_empty() {
            let aggregate = self.shown[shown.start..shown.end].to_owned();
            self.coverage
                .insert(Arc::new(Coverage { aggregate, rows: phrases.join(", and then ") }));
        }
    }

    fn keys_in_words<C>(&mut self, part: &Part<C>, weight: &[NodeId]) -> String {
        let job = self.job;
        let name = |space: usize| job.parties[space % job.parties.len()].name();
        if !self.is_joined(part) || part.spaces.len() == 1 {
            let space = part.spaces[0];
            let party = &job.parties[self.pairing.party_of(space)];
            let is_keys = !party.schema.key.is_empty() && !self.pairing.repeats_keys(space);
            return format!("all of {}'s {}", party.name(), if is_keys { "keys" } else { "rows" });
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
        let list = |spaces: &[usize], last_word: &str| {
            let names: Vec<&str> = spaces.iter().map(|&space| name(space)).collect();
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
