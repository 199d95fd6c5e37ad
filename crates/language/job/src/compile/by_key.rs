//! `sum`, `count`, `min` and `max` with `by = key`, which give a row for each of a party's keys.
//!
//! A party with several rows a key computes them in its local step, and pairs only through them.

use super::aggregate::{Aggregate, Segment, Written};
use super::cell::{Cell, Secret};
use super::presence::Presence;
use super::{Compiler, Value};
use crate::error::{Checked, Fault, Span, shorten};
use crate::graph::{Fold, NodeId, Owner};
use crate::shape::{Part, Shaped};

/// The most bits of a value for one key, which a table must hold.
const MAX_PER_KEY_BITS: u64 = 126;

impl Compiler<'_> {
    /// Compiles an aggregate with `by = key`.
    pub(super) fn by_key(
        &mut self,
        aggregate: Aggregate,
        argument: Value,
        filter: Option<Written>,
    ) -> Checked<Value> {
        let filter_span = filter.as_ref().map(|filter| filter.span);
        let values: Vec<Value> = [argument].into_iter().chain(filter.map(|f| f.value)).collect();
        self.check_one_party(&values)?;
        let rows = self.rows_of(&values)?;
        let (sample, counted) = self.filtered_sample(aggregate, &rows, 1, filter_span)?;
        let mut parts = Vec::new();
        for ((row, segment), counted) in rows.iter().zip(sample.segments).zip(counted) {
            let space = self.keyed_space(row)?;
            let segment = Segment { weight: self.choose_presence(counted, &[]), ..segment };
            let (value, present) = self.fold(aggregate, &segment, filter_span.is_some(), space)?;
            let scale = if aggregate == Aggregate::Count { 0 } else { sample.scales[0] };
            let present = Presence::of(present).with(counted.lineage);
            let key_space = self.pairing.key_space(self.pairing.party_of(space));
            let mut cell = Cell::Secret(Secret { value, scale, present });
            if let Some(range) = aggregate.date_range(std::slice::from_ref(row)) {
                cell = self.dated(&cell, range)?;
            }
            parts.push(self.blank_if_empty(Part::over(key_space, cell)));
        }
        Ok(Shaped::Column(parts))
    }

    /// Refuses `by = key` on an aggregate that does not take it. `argument` is its first one.
    pub(super) fn check_by_key(&self, aggregate: Option<Aggregate>, argument: Span) -> Checked<()> {
        use Aggregate::{Count, Dot, Max, Mean, Min, Sum};
        let x = self.quote(argument);
        let remedy = match aggregate {
            Some(Sum | Count | Min | Max) => return Ok(()),
            Some(Mean) => format!(
                "a mean is finished in the clear, so round it, as in `round(sum({x}, by = key) / count({x}, by = key), 2)`, or multiply out, as in `sum({x}, by = key) > 10 * count({x}, by = key)`"
            ),
            Some(Dot) => "write it as `sum(x * y, by = key)`".to_owned(),
            _ => format!(
                "take one of those first, as in `sum({x}, by = key)`, and then aggregate over the keys"
            ),
        };
        Err(self.fault("only `sum`, `count`, `min` and `max` take `by = key`", remedy))
    }

    /// Whether a party can compute all of `ids` in its local step.
    pub(super) fn is_local(&self, party: usize, ids: impl IntoIterator<Item = NodeId>) -> bool {
        self.job.parties[party].dataset().is_none()
            && [Owner::Anyone, Owner::Party(party)].contains(&self.graph.owner_of(ids.into_iter()))
    }

    /// Remembers how the operands of the next operation are written, for [`Self::check_pairs`].
    pub(super) fn note_repeated_keys<'v>(
        &mut self,
        operands: impl IntoIterator<Item = (&'v Value, Span)>,
    ) {
        self.repeated_keys.clear();
        for (value, shown) in operands {
            value.each_cell(&mut |cell, space| {
                if let Some(space) = space.filter(|&space| self.pairing.repeats_keys(space)) {
                    self.repeated_keys.entry(space).or_insert_with(|| (cell.clone(), shown));
                }
            });
        }
    }

    /// Refuses to pair a space in which a key can have several rows, and shows what to write.
    pub(super) fn check_pairs(&self, space: usize) -> Checked<()> {
        if !self.pairing.repeats_keys(space) {
            return Ok(());
        }
        let party = &self.job.parties[space];
        let rewrite = match self.repeated_keys.get(&space) {
            Some((cell, shown)) => self.rewrite_by_key(cell, &self.quote(*shown)),
            None => format!("`sum({}.x, by = key)`, and pair that", party.name()),
        };
        Err(self.fault(
            format!(
                "`{}` has up to {} rows a key, so its rows do not pair with a column that has one",
                party.name(),
                party.schema.rows_per_key
            ),
            format!("make one row a key with `sum`, `count`, `min` or `max`, as in {rewrite}"),
        ))
    }

    fn rewrite_by_key(&self, cell: &Cell, text: &str) -> String {
        match cell {
            Cell::Category(category) => {
                let label = shorten(&self.labels(*category)[0]).replace('\'', "''");
                format!(
                    "`where = max({text} == '{label}', by = key)`, with an output for each label"
                )
            }
            _ if matches!(cell, Cell::Date(_)) || self.check_condition(cell).is_ok() => {
                format!("`max({text}, by = key)`, and pair that")
            }
            _ => format!("`sum({text}, by = key)`, and pair that"),
        }
    }

    /// Refuses an argument and a `where` that are the columns of different parties.
    fn check_one_party(&self, values: &[Value]) -> Checked<()> {
        let [Shaped::Column(argument), Shaped::Column(filter)] = values else { return Ok(()) };
        let party = |part: &Part<Cell>| part.rows().map(|space| self.pairing.party_of(space));
        let is_alike = argument.iter().map(party).eq(filter.iter().map(party));
        if is_alike { Ok(()) } else { Err(self.several_parties()) }
    }

    fn several_parties(&self) -> Fault {
        self.fault(
            "`by = key` needs the rows of one party",
            "give it only that party's columns, and use the others' in the aggregate around it",
        )
    }

    /// The one space that a part runs over, whose party must have a key.
    fn keyed_space(&self, row: &Part<Vec<Cell>>) -> Checked<usize> {
        let &[space] = &*row.spaces else { return Err(self.several_parties()) };
        let party = &self.job.parties[self.pairing.party_of(space)];
        if party.schema.key.is_empty() {
            return Err(self.fault(
                format!("`by = key` needs a key, and `{}` has none", party.name()),
                r#"give it one, as in `key = ["id"]`, with `rows_per_key` if a key has several rows"#,
            ));
        }
        Ok(space)
    }

    /// The value and the presence of an aggregate for each key of a segment in `space`.
    pub(super) fn fold(
        &mut self,
        aggregate: Aggregate,
        &Segment { ref values, weight, .. }: &Segment,
        has_filter: bool,
        space: usize,
    ) -> Checked<(NodeId, NodeId)> {
        let filter = (has_filter && self.job.min_count() > 1).then_some(weight);
        let has_key = self.graph.has_key(self.pairing.key_space(self.pairing.party_of(space)));
        let repeats = self.pairing.repeats_keys(space);
        if filter.is_some() && !repeats {
            return Err(self.fault(
                "this has one row a key already, so `by = key` would only hide its `where` from `min_count`",
                "drop `by = key`, and give the `where` to the aggregate around it",
            ));
        }
        match aggregate {
            Aggregate::Min | Aggregate::Max if repeats => {
                // Values are raised to 0 or more, so that rows which do not count can be 0.
                let sign = if aggregate == Aggregate::Min { -1 } else { 1 };
                let value = self.graph.scale(values[0], sign);
                let least = self.graph.bounds(value).least.clone();
                let raised = self.graph.shift(value, -&least);
                let masked = self.graph.multiply(raised, weight);
                let greatest = self.per_key(Fold::Max, masked, filter, space)?;
                let present = match weight {
                    NodeId::ONE => has_key,
                    _ => self.per_key(Fold::Max, weight, filter, space)?,
                };
                let value = self.graph.shift(greatest, least);
                Ok((self.graph.scale(value, sign), present))
            }
            Aggregate::Min | Aggregate::Max => {
                Ok((values[0], self.graph.multiply(weight, has_key)))
            }
            _ => {
                let value = if aggregate == Aggregate::Count { NodeId::ONE } else { values[0] };
                let term = self.graph.multiply(value, weight);
                Ok((
                    if repeats { self.per_key(Fold::Sum, term, filter, space)? } else { term },
                    has_key,
                ))
            }
        }
    }

    fn per_key(
        &mut self,
        fold: Fold,
        id: NodeId,
        filter: Option<NodeId>,
        party: usize,
    ) -> Checked<NodeId> {
        let declared = &self.job.parties[party];
        if declared.dataset().is_some() {
            return Err(self.dataset_by_key(party));
        }
        if !self.is_local(party, filter.into_iter().chain([id])) {
            return Err(self.fault(
                format!(
                    "`{}` computes this for each key by itself, so it cannot use another party's values",
                    declared.name()
                ),
                "use those outside the aggregate that has `by = key`",
            ));
        }
        let folded = self.graph.per_key(fold, id, filter, party, declared.schema.rows_per_key);
        let bits = self.graph.bounds(folded).bits();
        if bits > MAX_PER_KEY_BITS {
            return Err(self.fault(
                format!(
                    "this can need {bits} bits, past the limit of {MAX_PER_KEY_BITS} for a value by key"
                ),
                "narrow the ranges, or use fewer decimals, factors or `rows_per_key`",
            ));
        }
        Ok(folded)
    }

    pub(super) fn dataset_by_key(&self, party: usize) -> Fault {
        self.fault(
            format!(
                "the rows of `{}` cannot be gathered by key, since a dataset has no local step",
                self.job.parties[party].name()
            ),
            "drop `dataset`, or store a table that has one row a key",
        )
    }
}
