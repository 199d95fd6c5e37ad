//! Reduces the rows of one cell to its value. All but the extremes and quantiles are built from sums.

use super::aggregate::{Aggregate, QUANTILE_DECIMALS, Sample};
use super::cell::{Cell, Secret};
use super::lineage::Lineage;
use super::presence::Presence;
use super::{Compiler, Value};
use crate::decimal::Decimal;
use crate::error::Checked;
use crate::finish::{Step, StepId};
use crate::graph::NodeId;
use crate::shape::{Part, Shaped};
use crate::syntax::Operator::{self, Divide, Multiply, Subtract};

impl Compiler<'_> {
    pub(super) fn reduce(&mut self, aggregate: Aggregate, sample: &Sample) -> Checked<Value> {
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
            Aggregate::TTest | Aggregate::ChiSquare | Aggregate::Model => {
                unreachable!("a test or a model takes several cells at once")
            }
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
    pub(super) fn moment(&mut self, sample: &Sample, factors: &[usize]) -> Checked<StepId> {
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

impl Sample {
    /// A secret that was computed from these rows, as a value with their lineage.
    fn result(&self, secret: Secret) -> Value {
        let present = secret.present.with(self.lineage);
        Shaped::Scalar(Cell::Secret(Secret { present, ..secret }))
    }
}
