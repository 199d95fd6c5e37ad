//! Aggregates, with `where` and `by`. All but the extremes and quantiles are built from sums.

use std::collections::HashMap;

use hushmath_table::fold;

use super::category::{Labels, fold_cost};
use super::cell::{Cell, Secret};
use super::lineage::Lineage;
use super::presence::Presence;
use super::subdivide::SelectedRows;
use super::{Compiler, Value};
use crate::decimal::Decimal;
use crate::error::{Checked, Span};
use crate::finish::{Step, StepId};
use crate::graph::NodeId;
use crate::shape::{Axis, Part, Shaped};
use crate::syntax::Operator::{self, Divide, Multiply, Subtract};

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
}

/// An aggregate's `where` or `by`.
pub(super) struct NamedArgument {
    pub value: Value,
    pub span: Span,
    /// Its place in the text that is shown for its definition.
    pub shown: Span,
}

/// The rows that an aggregate runs over.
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
        arguments: Vec<Value>,
        filter: Option<NamedArgument>,
        groups: Option<NamedArgument>,
        shown: Span,
    ) -> Checked<Value> {
        let (span, arity) = (self.graph.origin, arguments.len());
        let (filter_span, groups_span) = (
            filter.as_ref().map(|argument| argument.span),
            groups.as_ref().map(|argument| argument.span),
        );
        let by_name = groups
            .as_ref()
            .map(|by| self.shown[by.shown.start..by.shown.end].to_owned())
            .unwrap_or_default();
        let extras = filter.into_iter().chain(groups).map(|argument| argument.value);
        let values = self.groups_as_columns(arguments.into_iter().chain(extras).collect())?;
        let rows = self.rows_of(&values)?;

        if aggregate.counts_every_row() {
            rows.iter()
                .try_for_each(|row| self.keep_in_join(row.rows(), "gives the number of a row"))?;
        }
        let (mut sample, counted) = self.filtered_sample(aggregate, &rows, arity, filter_span)?;
        sample.lineage = self.lineages.union(counted.iter().map(|counted| counted.lineage));
        let withholds = self.job.min_count() > 1;
        let is_filtered = withholds && self.note_support(aggregate, &mut sample, &counted);
        let selects = filter_span.or(groups_span).is_some() || is_filtered;
        let is_covered = withholds && (selects || self.crosses_join(&rows));
        let supports: Vec<NodeId> = sample.segments.iter().map(|segment| segment.support).collect();
        if withholds && groups_span.is_none() {
            self.select_by_key(aggregate, &sample, &counted, filter_span.is_some(), span);
        }
        let (mut ranges, mut all_counted) = (Vec::new(), Vec::new());
        for ((segment, &counted), row) in sample.segments.iter_mut().zip(&counted).zip(&rows) {
            // A row has no effect if its `by` is missing, or if it adds zero to a sum whose rows
            // are not counted.
            let by = match row.cell.last() {
                Some(&Cell::Category(by)) if groups_span.is_some() => Some(by),
                _ => None,
            };
            let mut factors = Vec::from_iter(by.map(|by| by.present));
            let conditions = [&factors[..], &[counted.exact]].concat();
            let range = self.range_factor(row, &conditions);
            ranges.push(range);
            all_counted.push([conditions, vec![range]].concat());
            if matches!(aggregate, Aggregate::Sum | Aggregate::Dot) && !is_covered {
                factors.extend(&segment.values);
            }
            segment.weight = self.choose_presence(counted, &factors);
            if range != NodeId::ONE {
                factors.push(segment.weight);
                let range = self.range_factor(row, &factors);
                segment.weight = self.graph.multiply(segment.weight, range);
            }
            let mut uncovered = aggregate.factors(&segment.values);
            if !is_covered {
                uncovered.extend(by.map(|by| by.code).into_iter().chain([segment.weight]));
            }
            self.opening.uncovered.push(uncovered);
        }

        self.note_coverage(&rows, &all_counted, shown);

        let unit = self.unit(rows.iter().map(Part::rows));
        let shares_keys = rows.iter().all(|row| self.is_joined(row))
            && rows.iter().any(|row| row.range != row.spaces);
        let (mut cells, mut nodes) = (Vec::new(), nodes_of(&rows));
        let mut reduce = |compiler: &mut Self, mut sample: Sample| {
            if is_covered {
                cells.push(compiler.cover(&mut sample, unit, shares_keys)?);
            }
            compiler.reduce(aggregate, &sample)
        };
        let value = match groups_span {
            Some(groups_span) => {
                let (labels, samples) = self.split(aggregate, &sample, &rows, groups_span)?;
                let members = samples.into_iter().map(|sample| reduce(self, sample));
                let axes = [Axis { name: by_name, labels, category: 0 }];
                Shaped::Groups(axes.into(), members.collect::<Checked<_>>()?)
            }
            None => reduce(self, sample)?,
        };
        if is_covered {
            nodes.extend(cells.iter().flatten().map(|cell| cell.count));
            self.note_if_joint(nodes, span);
        }
        if withholds && aggregate.can_be_subtracted() {
            let parts = rows.iter().zip(counted).zip(ranges);
            let segments = parts.filter_map(|((row, counted), range)| {
                SelectedRows::of(row, groups_span.is_some(), counted, range)
            });
            self.select(segments.collect(), &supports, cells, span);
        }
        Ok(value)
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
        let (sample, mut counted) = self.sample(rows, arity, aggregate == Aggregate::Count)?;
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
        rows: &[Part<Vec<Cell>>],
        arity: usize,
        only_counted: bool,
    ) -> Checked<(Sample, Vec<Presence>)> {
        let number = |cell: &Cell| match cell {
            Cell::Category(category) if only_counted => {
                Ok(Secret { value: NodeId::ONE, scale: 0, present: Presence::of(category.present) })
            }
            _ => self.secret(cell),
        };
        let secrets = rows.iter().map(|row| row.cell[..arity].iter().map(number).collect());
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

    /// Splits a sample into one for each label of a `by`. The labels are those that any party
    /// declares, in the order of their first mention.
    fn split(
        &mut self,
        aggregate: Aggregate,
        sample: &Sample,
        rows: &[Part<Vec<Cell>>],
        span: Span,
    ) -> Checked<(Vec<String>, Vec<Sample>)> {
        let mut places: HashMap<String, usize> = HashMap::new();
        let (mut labels, mut members): (Vec<String>, Vec<Vec<Segment>>) = Default::default();
        for (index, row) in rows.iter().enumerate() {
            let Some(&Cell::Category(category)) = row.cell.last() else {
                return Err(span.fault(
                    "`by` needs a category",
                    "name a column that is declared with `values = [...]`, or write `by = key`",
                ));
            };
            for (code, label) in self.labels(category).iter().enumerate() {
                let place = *places.entry(fold(label)).or_insert_with(|| {
                    labels.push(label.clone());
                    members.push(Vec::new());
                    labels.len() - 1
                });
                let chosen = self.has_code(category, code);
                let present = match category.labels {
                    Labels::Declared { .. } => category.present,
                    Labels::Merged(_) => NodeId::ONE,
                };
                let weight =
                    self.graph.multiply_all([sample.segments[index].weight, chosen, present]);
                self.spend(sample.scales.len() as u64 + fold_cost(label))?;
                if aggregate.counts_every_row() {
                    self.skip_to(&mut members[place], sample, index)?;
                }
                members[place].push(Segment { weight, ..sample.segments[index].clone() });
            }
        }
        let member =
            |segments| Sample { segments, scales: sample.scales.clone(), lineage: sample.lineage };
        Ok((labels, members.into_iter().map(member).collect()))
    }

    /// Adds, with weight zero, the segments before `index` that lack this label, since `argmin` and
    /// `argmax` count their rows too.
    fn skip_to(
        &mut self,
        segments: &mut Vec<Segment>,
        sample: &Sample,
        index: usize,
    ) -> Checked<()> {
        let skipped = &sample.segments[segments.len()..index];
        segments.extend(
            skipped.iter().map(|segment| Segment { weight: NodeId::ZERO, ..segment.clone() }),
        );
        self.spend(skipped.len() as u64)
    }

    fn reduce(&mut self, aggregate: Aggregate, sample: &Sample) -> Checked<Value> {
        let step = match aggregate {
            Aggregate::Count => return self.secret_moment(sample, &[]),
            Aggregate::Sum => return self.secret_moment(sample, &[0]),
            Aggregate::Dot => return self.secret_moment(sample, &[0, 1]),
            Aggregate::Min | Aggregate::Max | Aggregate::ArgMin | Aggregate::ArgMax => {
                let extreme = self.extreme(aggregate, sample);
                return Ok(sample.result(extreme));
            }
            Aggregate::Quantile(billionths) => {
                self.opening.has_quantile = true;
                let p = Decimal::new(billionths.into(), QUANTILE_DECIMALS);
                return self.quantile(sample, &p).map(|quantile| sample.result(quantile));
            }
            Aggregate::Regression => return self.regression(sample),
            Aggregate::Mean => {
                let (sum, count) = (self.moment(sample, &[0])?, self.moment(sample, &[])?);
                self.clear_step(Divide, sum, count)?
            }
            Aggregate::Variance => self.covariance(sample, 0, 0)?,
            Aggregate::Covariance => self.covariance(sample, 0, 1)?,
            Aggregate::Deviation => {
                let variance = self.covariance(sample, 0, 0)?;
                self.step(Step::Root(variance))?
            }
            Aggregate::Correlation => {
                let (xx, yy, xy) = (
                    self.scatter(sample, 0, 0)?,
                    self.scatter(sample, 1, 1)?,
                    self.scatter(sample, 0, 1)?,
                );
                let product = self.clear_step(Multiply, xx, yy)?;
                let root = self.step(Step::Root(product))?;
                self.clear_step(Divide, xy, root)?
            }
        };
        Ok(Shaped::Scalar(Cell::Finished(step)))
    }

    /// The sample covariance. It divides by n(n - 1), which is zero for fewer than two rows, and so
    /// gives `null`.
    fn covariance(&mut self, sample: &Sample, x: usize, y: usize) -> Checked<StepId> {
        let (scatter, count, one) = (
            self.scatter(sample, x, y)?,
            self.moment(sample, &[])?,
            self.reveal_node(NodeId::ONE, 0, Lineage::NONE)?,
        );
        let fewer = self.clear_step(Subtract, count, one)?;
        let pairs = self.clear_step(Multiply, count, fewer)?;
        self.clear_step(Divide, scatter, pairs)
    }

    /// Computes n Σxy - Σx Σy from the arguments with these indices.
    fn scatter(&mut self, sample: &Sample, x: usize, y: usize) -> Checked<StepId> {
        let [count, xy, x, y] =
            [&[][..], &[x, y], &[x], &[y]].map(|factors| self.moment(sample, factors));
        let (left, right) =
            (self.clear_step(Multiply, count?, xy?)?, self.clear_step(Multiply, x?, y?)?);
        self.clear_step(Subtract, left, right)
    }

    /// Least squares by the normal equations, whose unknowns are the intercept and a coefficient
    /// for each predictor.
    fn regression(&mut self, sample: &Sample) -> Checked<Value> {
        let size = sample.scales.len();
        let mut equations = Vec::new();
        for row in 0..size {
            // Argument 0 is y, which goes last; its place among the unknowns is the intercept's.
            for column in (0..size).map(|column| (column > 0).then_some(column)).chain([Some(0)]) {
                let factors: Vec<usize> =
                    (row > 0).then_some(row).into_iter().chain(column).collect();
                equations.push(self.moment(sample, &factors)?);
            }
        }
        let solution = self.step(Step::Solve { size, equations })?;
        self.spend((size as u64).pow(3))?;
        let coefficient =
            |index| Ok(Part::single(Cell::Finished(self.step(Step::Unknown(solution, index))?)));
        (0..size).map(coefficient).collect::<Checked<_>>().map(Shaped::Fit)
    }

    fn clear_step(&mut self, operator: Operator, a: StepId, b: StepId) -> Checked<StepId> {
        self.step(Step::Binary(operator, a, b))
    }

    /// Reveals a [`Self::total`] to the receiver.
    fn moment(&mut self, sample: &Sample, factors: &[usize]) -> Checked<StepId> {
        let Secret { value, scale, .. } = self.total(sample, factors)?;
        self.reveal_node(value, scale, sample.lineage)
    }

    fn secret_moment(&mut self, sample: &Sample, factors: &[usize]) -> Checked<Value> {
        Ok(Shaped::Scalar(Cell::Secret(self.total(sample, factors)?)))
    }

    /// The sum, over the rows that count, of the product of some arguments.
    pub(super) fn total(&mut self, sample: &Sample, factors: &[usize]) -> Checked<Secret> {
        self.spend(sample.segments.len() as u64)?;
        let scale =
            self.check_scale(factors.iter().map(|&factor| u64::from(sample.scales[factor])).sum())?;
        let mut sums = Vec::new();
        for segment in &sample.segments {
            let term = self.graph.multiply_all(
                factors.iter().map(|&factor| segment.values[factor]).chain([segment.weight]),
            );
            sums.push(self.sum_over(segment.rows, term));
        }
        let present = Presence::ALWAYS.with(sample.lineage);
        Ok(Secret { value: self.graph.add_all(sums), scale, present })
    }

    /// The sum of `term` over the rows of a space, or over a single row.
    pub(super) fn sum_over(&mut self, space: Option<usize>, mut term: NodeId) -> NodeId {
        let Some(space) = space else { return term };
        if self.pairing.is_joined(space) {
            term = self.graph.without_needless_presence(term);
        }
        self.graph.sum(term, space)
    }
}

/// Every node in the cells of some rows.
fn nodes_of(rows: &[Part<Vec<Cell>>]) -> Vec<NodeId> {
    let nodes = |cell: &Cell| match cell {
        Cell::Secret(secret) => [secret.value, secret.present.exact],
        Cell::Category(category) => [category.code, category.present],
        Cell::Label(_) | Cell::Finished(_) => [NodeId::ZERO; 2],
    };
    rows.iter().flat_map(|row| &row.cell).flat_map(nodes).collect()
}

impl Sample {
    /// A secret that was computed from these rows, as a value with their lineage.
    fn result(&self, secret: Secret) -> Value {
        let present = secret.present.with(self.lineage);
        Shaped::Scalar(Cell::Secret(Secret { present, ..secret }))
    }
}

impl Aggregate {
    /// Whether two such aggregates over the same argument can show the rows that only one has.
    pub(super) fn can_be_subtracted(self) -> bool {
        use Aggregate::{Count, Deviation, Mean, Sum, Variance};
        matches!(self, Count | Sum | Mean | Variance | Deviation)
    }

    /// The factors of the highest product that it takes of these arguments.
    pub(super) fn factors(self, arguments: &[NodeId]) -> Vec<NodeId> {
        match self {
            Aggregate::Count => Vec::new(),
            Aggregate::Variance | Aggregate::Deviation => arguments.repeat(2),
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
            Aggregate::Variance | Aggregate::Deviation => {
                Some("the count, the sum and the sum of squares")
            }
            Aggregate::Covariance => Some("the count, both sums and the sum of products"),
            Aggregate::Correlation => {
                Some("the count, both sums, both sums of squares and the sum of products")
            }
            Aggregate::Regression => {
                Some("the count, every sum, and the sums of products with each predictor")
            }
            _ => None,
        }
    }
}
