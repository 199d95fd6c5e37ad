//! `ttest`, `chisq` and `lm`: the sums that each needs. The receiver does the rest.

use super::aggregate::{Aggregate, Sample};
use super::by::Factor;
use super::cell::Cell;
use super::lineage::Lineage;
use super::withhold::Cover;
use super::{Compiler, Value};
use crate::error::{Checked, Span};
use crate::finish::{Statistic, Step, StepId};
use crate::graph::NodeId;
use crate::shape::{Axis, Part, Shaped};

/// The most terms that a model may have besides its intercept.
pub(super) const MAX_TERMS: usize = 64;
const INTERCEPT: &str = "intercept";

/// An argument of `lm` after the first.
pub(super) struct Predictor {
    name: String,
    /// The groups that it splits the rows into, if it is a category or a condition.
    pub factor: Option<Factor>,
    /// Whether it is a category. A condition is one term, like any number.
    has_labels: bool,
}

/// One column of a model's design.
struct Term {
    name: String,
    /// The index of the argument that it comes from.
    argument: usize,
    scale: u32,
    /// Its node in each segment.
    values: Vec<NodeId>,
}

impl Compiler<'_> {
    /// Compiles Welch's test on a sample for each label.
    pub(super) fn t_test(
        &mut self,
        axes: &[Axis],
        samples: Vec<Sample>,
        cover: &mut Cover,
    ) -> Checked<Value> {
        if axes.len() != 1 || samples.len() != 2 {
            return Err(self.fault(
                "`ttest` needs a `by` of one column with exactly two labels",
                "pick two with a condition, as in `ttest(x, by = g == 'b', where = g == 'a' or g == 'b')`",
            ));
        }
        let sums = self.sums_of_cells(samples, cover, &[&[], &[0], &[0, 0]])?;
        self.test(Statistic::Welch, sums)
    }

    /// Compiles Pearson's test on a sample for each pair of labels.
    pub(super) fn chi_square(
        &mut self,
        axes: &[Axis],
        samples: Vec<Sample>,
        cover: &mut Cover,
    ) -> Checked<Value> {
        let counts = self.sums_of_cells(samples, cover, &[&[]])?;
        self.test(Statistic::ChiSquare { columns: axes[1].labels.len() }, counts)
    }

    /// Reveals these sums of each cell, unless any of the cells is withheld.
    fn sums_of_cells(
        &mut self,
        mut samples: Vec<Sample>,
        cover: &mut Cover,
        sums: &[&[usize]],
    ) -> Checked<Vec<StepId>> {
        let (lineage, mut steps) = (self.cover_all(&mut samples, cover)?, Vec::new());
        for mut sample in samples {
            sample.lineage = lineage;
            for factors in sums {
                steps.push(self.moment(&sample, factors)?);
            }
        }
        Ok(steps)
    }

    /// Makes each sample a cell, and gives the lineage of what is computed from them all.
    fn cover_all(&mut self, samples: &mut [Sample], cover: &mut Cover) -> Checked<Lineage> {
        samples.iter_mut().try_for_each(|sample| self.cover(sample, cover))?;
        Ok(self.lineages.union(samples.iter().map(|sample| sample.lineage)))
    }

    fn test(&mut self, statistic: Statistic, sums: Vec<StepId>) -> Checked<Value> {
        let figures = self.step(Step::Statistic(statistic, sums))?;
        self.record(figures, 0, statistic.fields()).map(Shaped::Record)
    }

    /// Names the figures of a statistic from the one with the index `first` onwards.
    fn record(
        &mut self,
        figures: StepId,
        first: usize,
        names: &[&str],
    ) -> Checked<Vec<(String, Value)>> {
        let field = |(name, index): (&&str, usize)| {
            let step = self.step(Step::Figure(figures, index))?;
            Ok((name.to_string(), Shaped::Scalar(Cell::Finished(step))))
        };
        names.iter().zip(first..).map(field).collect()
    }

    /// Describes the arguments of `lm` after the first. `places` has each argument's place in the
    /// file and in the shown text.
    pub(super) fn predictors(
        &mut self,
        rows: &[Part<Vec<Cell>>],
        places: &[(Span, Span)],
    ) -> Checked<Vec<Predictor>> {
        let (mut predictors, mut terms) = (Vec::new(), 0);
        for (index, &(span, shown)) in places.iter().enumerate().skip(1) {
            let name = self.written(shown).to_owned();
            let cells = rows.iter().map(|row| &row.cell[index]);
            let has_labels = cells.clone().all(|cell| matches!(cell, Cell::Category(_)));
            let is_condition = cells.clone().all(|cell| self.check_condition(cell).is_ok())
                && !cells.clone().all(|cell| self.as_constant(cell).is_some());
            let categories = cells.filter(|_| has_labels || is_condition);
            let categories: Vec<_> = categories.filter_map(|cell| self.as_category(cell)).collect();
            let factor =
                (!categories.is_empty()).then(|| self.factor(categories, shown)).transpose()?;
            terms += factor.as_ref().map_or(1, |factor| factor.axis.labels.len() - 1);
            if terms > MAX_TERMS {
                return Err(span.fault(
                    format!("with this the model has {terms} terms, past the limit of {MAX_TERMS}"),
                    "use fewer predictors or labels; a category has a term for each label but its first",
                ));
            }
            if name == INTERCEPT {
                return Err(span.fault(
                    "every model has a term named `intercept` already",
                    "rename this definition",
                ));
            }
            predictors.push(Predictor { name, factor, has_labels });
        }
        Ok(predictors)
    }

    /// Compiles a linear model. It is withheld if a label of a category, or either side of a
    /// condition, has too few of its rows.
    pub(super) fn model(
        &mut self,
        sample: &Sample,
        predictors: &[Predictor],
        cover: &mut Cover,
    ) -> Checked<Value> {
        let mut cells = vec![sample.clone()];
        let mut terms = Vec::new();
        for (Predictor { name, factor, has_labels }, argument) in predictors.iter().zip(1..) {
            if let Some(factor) = factor {
                cells.extend(self.split(Aggregate::Model, sample, &[factor])?.1);
            }
            match factor.as_ref().filter(|_| *has_labels) {
                Some(factor) => {
                    terms.extend(self.indicator_terms(factor, argument).into_iter().skip(1))
                }
                None => terms.push(Term::of(sample, argument, name)),
            }
        }
        terms.push(Term::of(sample, 0, ""));
        let mut design = sample.clone();
        design.lineage = self.cover_all(&mut cells, cover)?;
        design.scales = terms.iter().map(|term| term.scale).collect();
        for (index, segment) in design.segments.iter_mut().enumerate() {
            segment.values = terms.iter().map(|term| term.values[index]).collect();
        }

        // The intercept's column is all ones, and so is no factor.
        let columns: Vec<Option<usize>> =
            [None].into_iter().chain((0..terms.len()).map(Some)).collect();
        let mut products = Vec::new();
        for (row, &a) in columns.iter().enumerate() {
            for &b in &columns[..=row] {
                let factors: Vec<usize> = a.into_iter().chain(b).collect();
                products.push(match factors[..] {
                    // No row has two labels of one category.
                    [a, b] if a != b && terms[a].argument == terms[b].argument => {
                        self.reveal_node(NodeId::ZERO, 0, Lineage::NONE)?
                    }
                    _ => self.moment(&design, &factors)?,
                });
            }
        }
        let size = terms.len();
        let statistic = Statistic::LinearModel { size };
        let figures = self.step(Step::Statistic(statistic, products))?;
        self.spend(2 * (size as u64).pow(3))?;

        let names =
            [INTERCEPT].into_iter().chain(terms[..size - 1].iter().map(|term| term.name.as_str()));
        let mut coefficients = Vec::new();
        for (name, first) in
            names.zip((statistic.fields().len()..).step_by(Statistic::TERM_FIELDS.len()))
        {
            let fields = self.record(figures, first, &Statistic::TERM_FIELDS)?;
            coefficients.push((name.to_owned(), Shaped::Record(fields)));
        }
        let mut fields = vec![("terms".to_owned(), Shaped::Record(coefficients))];
        fields.extend(self.record(figures, 0, statistic.fields())?);
        Ok(Shaped::Record(fields))
    }

    /// A term for each label of a category, which is 1 in the rows that have it.
    fn indicator_terms(&mut self, Factor { axis, parts }: &Factor, argument: usize) -> Vec<Term> {
        let term = |label| Term {
            name: format!("{}={label}", axis.name),
            argument,
            scale: 0,
            values: vec![NodeId::ZERO; parts.len()],
        };
        let mut terms: Vec<Term> = axis.labels.iter().map(term).collect();
        for (segment, (category, order)) in parts.iter().enumerate() {
            for (code, &place) in order.iter().enumerate() {
                terms[place].values[segment] = self.has_code(*category, code);
            }
        }
        terms
    }
}

impl Term {
    fn of(sample: &Sample, argument: usize, name: &str) -> Term {
        let values = sample.segments.iter().map(|segment| segment.values[argument]).collect();
        Term { name: name.to_owned(), argument, scale: sample.scales[argument], values }
    }
}
