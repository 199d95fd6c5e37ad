//! Finds how an output can expose single rows. It goes by what is computed, not by how the
//! expression is written.

use std::collections::BTreeSet;

use hushmath_table::Kind;

use super::Plan;
use crate::formula::LocalFunction;
use crate::graph::{Node, NodeId, Op, Source};

/// A way in which what the receivers are given can expose single rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Exposure {
    /// They are given a value for each of some party's rows.
    EveryRow,
    /// It takes rows one by one, as `matmul`, `poly` and `argmax` do, or sums a table of one row.
    SingleRows,
    /// It depends on the least or the greatest value in some rows, or on a quantile of them.
    Extreme,
    /// A condition decides which rows count in an aggregate, and `min_count` does not cover it.
    SmallGroups,
    /// An aggregate multiplies columns, or takes a high power of one, so that rows count unequally.
    WeightedRows,
}

/// What the analysis knows of a node and of all that it depends on.
#[derive(Clone, Default)]
struct Trace {
    /// The exposures of the aggregates that it depends on.
    exposures: BTreeSet<Exposure>,
    row: RowTrace,
}

/// How a node depends on the row that it stands for.
#[derive(Clone, Copy, Default)]
struct RowTrace {
    columns: Columns,
    /// Its degree as a polynomial in those columns.
    degree: u32,
    has_condition: bool,
    has_missing_cells: bool,
    has_row_number: bool,
    /// The first and the last of the joined spaces that it reads.
    joined: Option<(usize, usize)>,
    /// Whether it asks if one of those has the key.
    has_key: bool,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Columns {
    #[default]
    None,
    One {
        party: usize,
        column: usize,
    },
    Several,
}

impl Plan {
    /// For each of the program's definitions, the exposures of all that it hands to the receivers.
    pub(super) fn exposures(&self) -> Vec<BTreeSet<Exposure>> {
        let mut traces: Vec<Trace> = Vec::new();
        for node in &self.program.nodes {
            traces.push(self.trace(node, &traces));
        }
        // The graph does not tell `sum(x, where = c)` from `sum(x * c)`, though `min_count` covers
        // only the first. Nor does it tell the tests that find a quantile from conditions. So in
        // both cases the rows that aggregates take are traced by themselves.
        let (mut all, mut all_uncovered): (Vec<BTreeSet<_>>, Vec<BTreeSet<_>>) = Default::default();
        for opened in &self.program.opened {
            let mut exposures = BTreeSet::new();
            for id in &opened.nodes {
                exposures.extend(&traces[id.index()].exposures);
                exposures.extend(self.program.nodes[id.index()].rows.map(|_| Exposure::EveryRow));
            }
            let products = opened.uncovered.iter().map(|factors| {
                let factors = factors.iter().filter(|&&id| id != NodeId::ONE);
                self.product_trace(&factors.map(|&id| (id, 1)).collect::<Vec<_>>(), &traces)
            });
            let products: Vec<RowTrace> = products.collect();
            let mut uncovered: BTreeSet<_> =
                products.iter().filter_map(|row| row.exposure()).collect();
            let crosses_join =
                self.job.min_count() == 1 && products.iter().any(|row| row.crosses_join());
            uncovered.extend(crosses_join.then_some(Exposure::SmallGroups));
            uncovered.extend(opened.has_quantile.then_some(Exposure::Extreme));
            let used = opened.through.iter().chain(&opened.through_round);
            uncovered.extend(used.flat_map(|&earlier| &all_uncovered[earlier]));
            let has_quantile = uncovered.contains(&Exposure::Extreme);
            if (self.job.min_count() > 1 || has_quantile)
                && exposures.remove(&Exposure::SmallGroups)
            {
                exposures.extend(&uncovered);
            }
            exposures.extend(has_quantile.then_some(Exposure::Extreme));
            exposures.extend(opened.through.iter().flat_map(|&earlier| &all[earlier]));
            all.push(exposures);
            all_uncovered.push(uncovered);
        }
        all
    }

    fn trace(&self, node: &Node, traces: &[Trace]) -> Trace {
        let (nodes, mut trace) = (&self.program.nodes, Trace::default());
        let pairing = &self.program.pairing;
        for operand in node.op.operands() {
            trace.exposures.extend(&traces[operand.index()].exposures);
            trace.row = trace.row.with(traces[operand.index()].row);
        }
        match &node.op {
            Op::Constant(_) | Op::Linear(..) => {}
            &Op::Source(space, source) => trace.row = self.source_trace(space, source, node),
            Op::PerKey(..) => {}
            Op::Test(..) => trace.row.has_condition = node.rows.is_some(),
            Op::Local(..) if node.rows.is_none() => {}
            // Rounding is a staircase of comparisons, and `1 / x` or `exp(x)` can be steeper than
            // any power.
            Op::Local(function, operands) => {
                if !function.asks_if_present() {
                    trace.row = self.values_trace(function, operands, traces);
                }
                trace.row.has_condition |= function.is_condition() || node.bounds.has_at_most(3);
                trace.row.degree = u32::MAX;
            }
            Op::Product(factors) => trace.row = self.product_trace(factors, traces),
            Op::Ranked(_) => {
                trace.exposures.extend(trace.row.exposure());
                trace.exposures.extend(trace.row.crosses_join().then_some(Exposure::SmallGroups));
                trace.row = RowTrace::default();
            }
            Op::Sum(operand) | Op::Max(operand, _) => {
                let most_rows = nodes[operand.index()]
                    .rows
                    .filter(|_| !trace.row.crosses_join())
                    .map(|space| pairing.joined_keys(space).unwrap_or(pairing.most_rows(space)));
                trace.exposures.extend(trace.row.crosses_join().then_some(Exposure::SmallGroups));
                trace.exposures.extend(match most_rows {
                    Some(1) => Some(Exposure::SingleRows),
                    _ => trace.row.exposure(),
                });
                trace.exposures.extend(matches!(node.op, Op::Max(..)).then_some(Exposure::Extreme));
                trace.row = RowTrace::default();
            }
        }
        if let Some(space) = node.rows.filter(|&space| node.is_read() && pairing.is_joined(space)) {
            trace.row.joined = Some((space, space));
        }
        trace
    }

    /// The trace of a function's operands, without the flags that only say where each is present.
    /// Those leave rows out of an aggregate, as they do for any other operator.
    fn values_trace(
        &self,
        function: &LocalFunction,
        operands: &[NodeId],
        traces: &[Trace],
    ) -> RowTrace {
        let factors = |index: usize| match &self.program.nodes[operands[index].index()].op {
            Op::Product(factors) => factors.clone(),
            _ => vec![(operands[index], 1)],
        };
        let trace = |(value, present): (usize, Option<usize>)| {
            let (mut value, flags) = (factors(value), present.map(factors).unwrap_or_default());
            value.retain(|factor| !flags.contains(factor));
            self.product_trace(&value, traces)
        };
        function.values().into_iter().map(trace).fold(RowTrace::default(), RowTrace::with)
    }

    fn product_trace(&self, factors: &[(NodeId, u32)], traces: &[Trace]) -> RowTrace {
        let mut product = RowTrace::default();
        for &(id, exponent) in factors {
            let factor = traces[id.index()].row;
            let degree = product.degree.saturating_add(factor.degree.saturating_mul(exponent));
            product = RowTrace { degree, ..product.with(factor) };
            // A factor of up to three values is compared by arithmetic, with no test.
            product.has_condition |= factors != [(id, 1)]
                && factor.degree > 0
                && self.program.nodes[id.index()].bounds.has_at_most(3);
        }
        product
    }

    fn source_trace(&self, party: usize, source: Source, node: &Node) -> RowTrace {
        let none = RowTrace::default();
        match source {
            Source::Column(column) => {
                let kind = &self.job.parties[party].schema.columns[column].kind;
                let has_condition =
                    matches!(kind, Kind::Category { .. }) || node.bounds.has_at_most(2);
                RowTrace {
                    columns: Columns::One { party, column },
                    degree: 1,
                    has_condition,
                    ..none
                }
            }
            Source::Present(column) => RowTrace {
                columns: Columns::One { party, column },
                has_missing_cells: true,
                ..none
            },
            Source::Key => RowTrace { has_key: true, ..none },
            Source::RowNumber => RowTrace { has_row_number: true, ..none },
            Source::RowCount | Source::One | Source::Ones | Source::KeyDigest(_) => none,
        }
    }
}

impl RowTrace {
    fn with(self, other: RowTrace) -> RowTrace {
        RowTrace {
            columns: match (self.columns, other.columns) {
                (Columns::None, columns) | (columns, Columns::None) => columns,
                (ours, theirs) if ours == theirs => ours,
                _ => Columns::Several,
            },
            degree: self.degree.max(other.degree),
            has_condition: self.has_condition || other.has_condition,
            has_missing_cells: self.has_missing_cells || other.has_missing_cells,
            has_row_number: self.has_row_number || other.has_row_number,
            joined: (self.joined.into_iter().chain(other.joined))
                .reduce(|ours, theirs| (ours.0.min(theirs.0), ours.1.max(theirs.1))),
            has_key: self.has_key || other.has_key,
        }
    }

    /// Whether it reads several parties of a join, who may share only a few keys.
    fn crosses_join(self) -> bool {
        self.joined.is_some_and(|(first, last)| first != last)
    }

    /// The exposure of an aggregate over such rows. One column's sum and sum of squares have none,
    /// since they treat all its cells alike.
    fn exposure(self) -> Option<Exposure> {
        let several = self.columns == Columns::Several;
        if self.has_row_number {
            Some(Exposure::SingleRows)
        } else if self.has_condition
            || self.has_missing_cells && several
            || self.has_key && self.crosses_join()
        {
            Some(Exposure::SmallGroups)
        } else {
            (self.degree > 2 || self.degree == 2 && several).then_some(Exposure::WeightedRows)
        }
    }
}
