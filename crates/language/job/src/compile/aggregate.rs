//! Aggregates: the rows that they count, with `where` and `by`, and the cells that these make.

use std::sync::Arc;

use super::by::Factor;
use super::cell::{Category, Cell, Secret};
use super::date::DayRange;
use super::lineage::Lineage;
use super::presence::Presence;
use super::subdivide::SelectedRows;
use super::withhold::Cover;
use super::{Compiler, Value};
use crate::error::{Checked, Span};
use crate::graph::NodeId;
use crate::shape::{Part, Shaped};
use crate::syntax::KEY;

/// The most decimals that the fraction of a quantile may have.
pub(super) const QUANTILE_DECIMALS: u32 = 9;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Aggregate {
    Sum,
    Count,
    Mean,
    Variance,
    Deviation,
    Dot,
    Covariance,
    Correlation,
    Regression,
    Min,
    Max,
    ArgMin,
    ArgMax,
    /// The quantile at this many billionths.
    Quantile(u32),
    TTest,
    /// A count of the rows by two columns, and its test.
    ChiSquare,
    Model,
}

/// An argument of an aggregate, its `where`, or one column of its `by`.
#[derive(Clone)]
pub(super) struct Written {
    pub value: Value,
    pub span: Span,
    /// Its place in the text that is shown for its definition.
    pub shown: Span,
}

/// The rows that an aggregate runs over.
#[derive(Clone)]
pub(super) struct Sample {
    pub segments: Vec<Segment>,
    /// The decimals of each argument.
    pub scales: Vec<u32>,
    /// The lineage of whatever is computed from these rows.
    pub lineage: Lineage,
}

/// A consecutive part of a [`Sample`]: all rows of one party, or a single row.
#[derive(Clone)]
pub(super) struct Segment {
    /// Its place among the parts of the aggregate's columns.
    pub index: usize,
    /// The space whose rows these are, or `None` for a single row.
    pub rows: Option<usize>,
    /// The node of each argument.
    pub values: Vec<NodeId>,
    /// A node that is 1 in the rows that count, and 0 in the others.
    pub weight: NodeId,
    /// Of those rows, `min_count` counts the ones in which this node is 1.
    pub support: NodeId,
}

impl Compiler<'_> {
    pub(super) fn aggregate(
        &mut self,
        aggregate: Aggregate,
        arguments: Vec<Written>,
        filter: Option<Written>,
        by: Vec<Written>,
        shown: Span,
    ) -> Checked<Value> {
        let (span, arity) = (self.graph.origin, arguments.len());
        let filter_span = filter.as_ref().map(|argument| argument.span);
        let first_by = arity + usize::from(filter.is_some());
        let operands = arguments.into_iter().chain(filter).chain(by);
        let (values, places): (_, Vec<_>) =
            operands.map(|operand| (operand.value, (operand.span, operand.shown))).unzip();
        let values = self.groups_as_columns(values)?;
        let rows = self.rows_of(&values)?;

        if aggregate.counts_every_row() {
            rows.iter()
                .try_for_each(|row| self.keep_in_join(row.rows(), "gives the number of a row"))?;
        }
        let (mut sample, counted) = self.filtered_sample(aggregate, &rows, arity, filter_span)?;
        let by = (first_by..places.len()).map(|index| self.by_column(&rows, index, places[index]));
        let by = by.collect::<Checked<Vec<_>>>()?;
        let by_of = |part: usize| by.iter().map(move |factor| factor.parts[part].0);
        let labels = (0..rows.len()).flat_map(by_of).map(|category| category.lineage);
        sample.lineage =
            self.lineages.union(counted.iter().map(|counted| counted.lineage).chain(labels));
        let predictors = match aggregate {
            Aggregate::Model => self.predictors(&rows, &places[..arity])?,
            _ => Vec::new(),
        };
        let factors: Vec<&Factor> =
            by.iter().chain(predictors.iter().filter_map(|term| term.factor.as_ref())).collect();

        let withholds = self.job.min_count() > 1;
        let is_filtered = withholds && self.note_support(aggregate, &mut sample, &counted);
        let selects = filter_span.is_some() || !factors.is_empty() || is_filtered;
        let is_covered = withholds && (selects || self.crosses_join(&rows));
        let supports: Vec<NodeId> = sample.segments.iter().map(|segment| segment.support).collect();
        if withholds && by.is_empty() {
            self.select_by_key(aggregate, &sample, &counted, filter_span.is_some(), span);
        }
        let (mut ranges, mut all_counted) = (Vec::new(), Vec::new());
        for ((segment, &counted), row) in sample.segments.iter_mut().zip(&counted).zip(&rows) {
            // A row has no effect if its `by` is missing, or if it adds zero to a sum whose rows
            // are not counted.
            let mut needed: Vec<NodeId> = by_of(segment.index).map(|by| by.present).collect();
            let conditions = [&needed[..], &[counted.exact]].concat();
            let range = self.range_factor(row, &conditions);
            ranges.push(range);
            all_counted.push([conditions, vec![range]].concat());
            if matches!(aggregate, Aggregate::Sum | Aggregate::Dot) && !is_covered {
                needed.extend(&segment.values);
            }
            segment.weight = self.choose_presence(counted, &needed);
            if range != NodeId::ONE {
                needed.push(segment.weight);
                let range = self.range_factor(row, &needed);
                segment.weight = self.graph.multiply(segment.weight, range);
            }
            let codes = factors.iter().map(|factor| factor.parts[segment.index].0.code);
            let mut uncovered = aggregate.factors(&segment.values);
            if is_covered && !predictors.is_empty() {
                let is_number =
                    |index: &usize| *index == 0 || predictors[index - 1].factor.is_none();
                uncovered =
                    (0..arity).filter(is_number).map(|index| segment.values[index]).collect();
            }
            // A model covers each of its groups, but not the rows that two of them share.
            if !is_covered || factors.len() > by.len() + 1 {
                uncovered.extend(codes.chain([segment.weight]));
            }
            self.opening.uncovered.push(uncovered);
        }

        self.note_coverage(&rows, &all_counted, shown);

        let mut cover = self.new_cover(&rows, is_covered);
        let (axes, samples) = match by.is_empty() {
            true => (Arc::default(), vec![sample]),
            false => self.split(aggregate, &sample, &factors)?,
        };
        let mut value = match aggregate {
            Aggregate::TTest => self.t_test(&axes, samples, &mut cover)?,
            Aggregate::ChiSquare => self.chi_square(&axes, samples, &mut cover)?,
            Aggregate::Model => self.model(&samples[0], &predictors, &mut cover)?,
            _ => {
                let mut members = self.reduce_each(aggregate, samples, &mut cover)?;
                if by.is_empty() {
                    members.remove(0)
                } else {
                    Shaped::Groups(Arc::clone(&axes), members)
                }
            }
        };
        if let Some(range) = aggregate.date_range(&rows) {
            value = value.try_map(&mut |days| self.dated(days, range))?;
        }
        if is_covered {
            let labels = (0..rows.len()).flat_map(by_of).map(Cell::Category);
            let cells = rows.iter().flat_map(|row| &row.cell).cloned().chain(labels);
            let counts = cover.cells.iter().flatten().map(|cell| cell.count);
            self.note_if_joint(cells.flat_map(nodes_of).chain(counts).collect(), span);
        }
        if withholds && aggregate.can_be_subtracted() {
            let segments = rows.iter().enumerate().filter_map(|(part, row)| {
                SelectedRows::of(row, by_of(part).collect(), counted[part], ranges[part])
            });
            self.select(segments.collect(), &supports, (axes, cover.cells), span);
        }
        Ok(value)
    }

    /// The operand with this index as a column of the `by`.
    fn by_column(
        &mut self,
        rows: &[Part<Vec<Cell>>],
        index: usize,
        (span, shown): (Span, Span),
    ) -> Checked<Factor> {
        // `party.key` is 1 in every row, so whoever groups by it means `by = key`.
        let is_name = |text: &str| text.chars().all(|c| c.is_alphanumeric() || "_-".contains(c));
        let names_key = self
            .written(shown)
            .split_once('.')
            .is_some_and(|(party, column)| is_name(party) && column == KEY);
        let category = |row: &Part<Vec<Cell>>| {
            let cell = &row.cell[index];
            let is_key = names_key && cell.number().is_some_and(|key| key.value == NodeId::ONE);
            self.as_category(cell).filter(|_| !is_key).ok_or_else(|| {
                let x = self.quote(shown);
                let remedy = match cell {
                    _ if is_key => "write `by = key` for a row for each key".to_owned(),
                    Cell::Date(_) => format!("take `year({x})` or `month({x})`"),
                    _ => "declare the column with `values = [...]`, or write `cut(x, [40, 65])` or `x > 0`".to_owned(),
                };
                span.fault("groups need a category or a condition", remedy)
            })
        };
        let categories = rows.iter().map(category).collect::<Checked<_>>()?;
        self.factor(categories, shown)
    }

    fn reduce_each(
        &mut self,
        aggregate: Aggregate,
        samples: Vec<Sample>,
        cover: &mut Cover,
    ) -> Checked<Vec<Value>> {
        let reduce = |mut sample| {
            self.cover(&mut sample, cover)?;
            self.reduce(aggregate, &sample)
        };
        samples.into_iter().map(reduce).collect()
    }

    /// Like [`Self::sample`], but gives only those rows that also pass the `where` at `filter`.
    pub(super) fn filtered_sample(
        &mut self,
        aggregate: Aggregate,
        rows: &[Part<Vec<Cell>>],
        arity: usize,
        filter: Option<Span>,
    ) -> Checked<(Sample, Vec<Presence>)> {
        let span = self.graph.origin;
        let (sample, mut counted) = self.sample(aggregate, rows, arity)?;
        if let Some(filter) = filter {
            for (counted, row) in counted.iter_mut().zip(rows) {
                self.graph.origin = filter;
                self.check_condition(&row.cell[arity])?;
                let condition = self.secret(&row.cell[arity])?;
                self.graph.origin = span;
                *counted = self.filter(*counted, condition);
            }
        }
        Ok((sample, counted))
    }

    /// Builds a sample in which every row counts. Also returns, for each segment, the rows in which
    /// all arguments are present.
    fn sample(
        &mut self,
        aggregate: Aggregate,
        rows: &[Part<Vec<Cell>>],
        arity: usize,
    ) -> Checked<(Sample, Vec<Presence>)> {
        let number = |(index, cell): (usize, &Cell)| match cell {
            Cell::Category(category) if aggregate.takes_category(index) => {
                Ok(Secret { value: NodeId::ONE, scale: 0, present: category.presence() })
            }
            Cell::Date(date) if aggregate.takes_dates() => Ok(date.days),
            _ => self.secret(cell),
        };
        let secrets =
            rows.iter().map(|row| row.cell[..arity].iter().enumerate().map(number).collect());
        let secrets: Vec<Vec<Secret>> = secrets.collect::<Checked<_>>()?;
        let scales: Vec<u32> = (0..arity)
            .map(|index| secrets.iter().map(|row| row[index].scale).max().unwrap_or(0))
            .collect();
        let (mut segments, mut complete) = (Vec::new(), Vec::new());
        for (row, secrets) in rows.iter().zip(secrets) {
            let values = secrets.iter().zip(&scales);
            let values = values.map(|(&secret, &scale)| self.rescale(secret, scale)).collect();
            segments.push(Segment {
                index: segments.len(),
                rows: row.rows(),
                values,
                weight: NodeId::ONE,
                support: NodeId::ONE,
            });
            let present: Vec<Presence> = secrets.iter().map(|secret| secret.present).collect();
            complete.push(self.all_present(&present));
        }
        Ok((Sample { segments, scales, lineage: Lineage::NONE }, complete))
    }
}

/// The nodes of a cell's value and of its presence.
fn nodes_of(cell: Cell) -> [NodeId; 2] {
    match (cell.number(), cell) {
        (Some(secret), _) => [secret.value, secret.present.exact],
        (_, Cell::Category(Category { code, present, .. })) => [code, present],
        _ => [NodeId::ZERO; 2],
    }
}

impl Aggregate {
    /// Whether the argument with this index may be a category.
    fn takes_category(self, index: usize) -> bool {
        matches!(
            (self, index),
            (Aggregate::Count | Aggregate::ChiSquare, _) | (Aggregate::Model, 1..)
        )
    }

    fn takes_dates(self) -> bool {
        self.picks_a_value()
            || self.counts_every_row()
            || matches!(self, Aggregate::Count | Aggregate::ChiSquare)
    }

    /// Whether its result lies among the values of its argument.
    fn picks_a_value(self) -> bool {
        matches!(self, Aggregate::Min | Aggregate::Max | Aggregate::Quantile(_))
    }

    /// The range of its result over these rows, if that is a date.
    pub(super) fn date_range(self, rows: &[Part<Vec<Cell>>]) -> Option<DayRange> {
        DayRange::of(rows.iter().map(|row| &row.cell[0])).filter(|_| self.picks_a_value())
    }

    /// Whether two such aggregates over the same argument can show the rows that only one has.
    pub(super) fn can_be_subtracted(self) -> bool {
        use Aggregate::{Count, Deviation, Mean, Sum, TTest, Variance};
        matches!(self, Count | Sum | Mean | Variance | Deviation | TTest)
    }

    /// The factors of the highest product that it takes of these arguments.
    pub(super) fn factors(self, arguments: &[NodeId]) -> Vec<NodeId> {
        match self {
            Aggregate::Count | Aggregate::ChiSquare => Vec::new(),
            Aggregate::Variance | Aggregate::Deviation | Aggregate::TTest => arguments.repeat(2),
            _ => arguments.to_vec(),
        }
    }

    pub(super) fn counts_every_row(self) -> bool {
        matches!(self, Aggregate::ArgMin | Aggregate::ArgMax)
    }

    /// Names the sums that the receiver learns in order to finish this aggregate, if there are any.
    pub(super) fn revealed_sums(self) -> Option<&'static str> {
        match self {
            Aggregate::Mean => Some("the sum and the count"),
            Aggregate::Variance | Aggregate::Deviation | Aggregate::TTest => {
                Some("the count, the sum and the sum of squares")
            }
            Aggregate::Covariance => Some("the count, both sums and the sum of products"),
            Aggregate::Correlation => {
                Some("the count, both sums, both sums of squares and the sum of products")
            }
            Aggregate::Regression => {
                Some("the count, every sum, and the sums of products with each predictor")
            }
            Aggregate::ChiSquare => Some("the count of each pair of labels"),
            Aggregate::Model => Some(
                "the count, every sum, and the sums of squares and products of the outcome and the terms",
            ),
            _ => None,
        }
    }
}
