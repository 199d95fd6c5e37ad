//! Which rows an aggregate ranges over, where rows go by their keys.

use std::collections::BTreeSet;

use crate::expression::Expression;
use crate::parties::Party;

/// A row, named so that it is the same in every aggregate that has it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Row {
    /// Its part of a concatenation.
    pub part: usize,
    pub key: u32,
    /// Its place among the rows of its key.
    pub nth: usize,
}

/// What some operands name row by row.
#[derive(Default)]
pub(crate) struct Named {
    /// What stands outside any concatenation.
    outside: Span,
    parts: Vec<Span>,
}

#[derive(Default)]
struct Span {
    parties: BTreeSet<usize>,
    /// The key and the `nth` of each row that any of the parties has.
    rows: BTreeSet<(u32, usize)>,
}

impl Named {
    pub(crate) fn by<'a>(
        operands: impl Iterator<Item = &'a Expression>,
        parties: &[Party],
    ) -> Named {
        let mut named = Named::default();
        operands.for_each(|operand| named.add(operand, None, parties));
        named
    }

    /// Every key that a named party has, or each member's rows if there is a concatenation.
    /// This is `None` for operands that name no party row by row.
    pub(crate) fn rows(&self) -> Option<Vec<Row>> {
        let rows = self.spans().iter().enumerate().flat_map(|(part, span)| {
            // A single number in a concatenation is one row.
            let single = span.parties.is_empty().then_some((0, 0));
            span.rows.iter().copied().chain(single).map(move |(key, nth)| Row { part, key, nth })
        });
        (self.has_parts() || !self.outside.parties.is_empty()).then(|| rows.collect())
    }

    /// Each set of two parties or more whose rows meet.
    pub(crate) fn pairings(&self) -> Vec<BTreeSet<usize>> {
        let sets = self.spans().iter().map(|span| &span.parties | &self.outside.parties);
        sets.filter(|parties| parties.len() > 1).collect()
    }

    pub(crate) fn has_parts(&self) -> bool {
        !self.parts.is_empty()
    }

    pub(crate) fn pairs_a_concatenation(&self) -> bool {
        self.has_parts() && !self.outside.parties.is_empty()
    }

    fn spans(&self) -> &[Span] {
        if self.parts.is_empty() { std::slice::from_ref(&self.outside) } else { &self.parts }
    }

    fn add(&mut self, expression: &Expression, part: Option<usize>, parties: &[Party]) {
        match expression {
            &Expression::Column(Some(party), name) => {
                let span = self.span(part);
                span.parties.insert(party);
                span.rows.extend(parties[party].places().filter(|row| name != "key" || row.1 == 0));
            }
            &Expression::Column(None, name) => (0..parties.len()).for_each(|party| {
                self.add(&Expression::Column(Some(party), name), Some(party), parties);
            }),
            Expression::Call("concat", members) => {
                for (part, member) in members.iter().enumerate() {
                    self.span(Some(part));
                    self.add(member, Some(part), parties);
                }
            }
            // Its coefficients are a list of their own.
            Expression::Call("poly", arguments) => self.add(&arguments[1], part, parties),
            Expression::PerKey { party, .. } => {
                self.add(&Expression::Column(Some(*party), "key"), part, parties);
            }
            _ => expression.operands().iter().for_each(|operand| self.add(operand, part, parties)),
        }
    }

    fn span(&mut self, part: Option<usize>) -> &mut Span {
        let Some(part) = part else { return &mut self.outside };
        self.parts.resize_with(self.parts.len().max(part + 1), Span::default);
        &mut self.parts[part]
    }
}

/// How many keys have some of the rows. Each part of a concatenation has keys of its own.
pub(crate) fn key_count<'a>(rows: impl IntoIterator<Item = &'a Row>) -> usize {
    rows.into_iter().map(|row| (row.part, row.key)).collect::<BTreeSet<_>>().len()
}
