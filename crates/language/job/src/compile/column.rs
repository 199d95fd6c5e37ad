//! Reads `party.column`, `group.column` and `all.column`.

use std::collections::BTreeSet;

use hushmath_table::{Column, Kind};

use super::category::Labels;
use super::cell::{Category, Cell, Secret};
use super::date::{Date, DayRange};
use super::lineage::Lineage;
use super::presence::Presence;
use super::{Compiler, Value};
use crate::error::{Checked, shorten, suggest};
use crate::graph::{Bounds, NodeId, Source};
use crate::shape::{Part, Shaped};
use crate::syntax::{Identifier, KEY};

impl Compiler<'_> {
    pub(super) fn column(&mut self, party: &Identifier, column: &Identifier) -> Checked<Value> {
        let job = self.job;
        let candidates = match (job.party(&party.text), job.group(&party.text)) {
            (Some(index), _) => index..index + 1,
            (_, Some(group)) => group.members(),
            _ if party.text == "all" => 0..job.parties.len(),
            _ => {
                let groups = job.groups().iter().map(|group| group.name());
                let names =
                    groups.chain(job.parties.iter().map(|party| party.name())).chain(["all"]);
                let cause = format!("there is no party `{}`", shorten(&party.text));
                return Err(party.span.fault(cause, suggest(&party.text, names)));
            }
        };
        self.spend((candidates.len() + job.parties.len() / 64) as u64)?;
        let position = |party: usize| {
            job.parties[party].schema.columns.binary_search_by(|c| c.name.cmp(&column.text))
        };
        let mut holders: Vec<(usize, Option<usize>)> = candidates
            .clone()
            .filter_map(|party| Some((party, Some(position(party).ok()?))))
            .collect();
        if holders.is_empty() && column.text == KEY {
            let keyed =
                candidates.clone().filter(|&party| !job.parties[party].schema.key.is_empty());
            holders.extend(keyed.map(|party| (party, None)));
        }
        if holders.is_empty() {
            let declared = job.parties[candidates].iter().flat_map(|party| &party.schema.columns);
            let names: BTreeSet<&str> = declared.map(|column| column.name.as_str()).collect();
            let owner = if party.text == "all" {
                "no party has a".into()
            } else {
                format!("`{}` has no", party.text)
            };
            let cause = format!("{owner} column `{}`", shorten(&column.text));
            let remedy = match column.text.as_str() {
                KEY => r#"give the party a key, as in `key = ["id"]`"#.to_owned(),
                text => suggest(text, names),
            };
            return Err(column.span.fault(cause, remedy));
        }
        if party.text == "all" {
            self.concatenations
                .insert(column.text.clone(), holders.iter().map(|&(party, _)| party).collect());
        }
        let parts = holders.into_iter().map(|(party, column)| match column {
            Some(column) => Ok(Part::over(party, self.cell(party, column))),
            None => self.key_column(party),
        });
        let parts: Vec<_> = parts.collect::<Checked<_>>()?;
        self.check_uniform(&parts)?;
        Ok(Shaped::Column(parts))
    }

    fn cell(&mut self, party: usize, index: usize) -> Cell {
        let column = &self.job.parties[party].schema.columns[index];
        let present = match column.optional {
            true => self.graph.source(party, Source::Present(index), Bounds::new(0, 1)),
            false => self.graph.has_key(party),
        };
        let bounds = column_bounds(column, self.pairing.is_joined(party));
        let value = self.graph.source(party, Source::Column(index), bounds);
        self.graph.note_zero_unless(value, present, declared_bounds(column));
        match column.kind {
            Kind::Number { min: first, max: last, date: true, .. } => {
                let days = Secret { value, scale: 0, present: Presence::of(present) };
                Cell::Date(Date { days, range: DayRange { first, last } })
            }
            Kind::Number { decimals, .. } => {
                Cell::Secret(Secret { value, scale: decimals, present: Presence::of(present) })
            }
            Kind::Category { .. } => Cell::Category(Category {
                code: value,
                present,
                labels: Labels::Declared { party, column: index },
                lineage: Lineage::NONE,
            }),
        }
    }

    /// The column `party.key`.
    fn key_column(&mut self, party: usize) -> Checked<Part<Cell>> {
        let space = self.pairing.key_space(party);
        if space != party && self.job.parties[party].dataset().is_some() {
            return Err(self.dataset_by_key(party));
        }
        let present = Presence::of(self.graph.has_key(space));
        Ok(Part::over(space, Cell::Secret(Secret { value: NodeId::ONE, scale: 0, present })))
    }
}

/// The bounds of a column's values, which include zero if a cell may be missing.
pub(super) fn column_bounds(column: &Column, is_joined: bool) -> Bounds {
    let bounds = declared_bounds(column);
    if column.optional || is_joined { bounds.union(&Bounds::new(0, 0)) } else { bounds }
}

fn declared_bounds(column: &Column) -> Bounds {
    match &column.kind {
        Kind::Number { min, max, .. } => Bounds::new(*min, *max),
        Kind::Category { labels } => Bounds::new(0, labels.len() - 1),
    }
}
