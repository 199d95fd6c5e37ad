//! Runs the receiver's steps and gives the outputs their shapes.

use std::cmp::Ordering;
use std::collections::HashMap;

use hushmath_table::day_text;
use num_traits::{ToPrimitive, Zero};

use super::real::Real;
use super::solve::solve;
use super::{Finish, Step, StepId, WithheldSteps};
use crate::shape::{Axis, Column, Shaped};
use crate::syntax::Operator;
use crate::{Integers, Value};

/// Computes the outputs. `opened` has the values of each opening, and `row_counts` the rows of each
/// space whose count is public. An opening over rows has as many values as its space has rows, and
/// any other has one.
pub(crate) fn evaluate(
    finish: &Finish,
    outputs: &[&Shaped<StepId>],
    opened: &[&Integers],
    row_counts: &[u64],
) -> Vec<Value> {
    let widest = finish.steps.iter().map(|entry| entry.bits).max().unwrap_or(0);
    let mut evaluator = Evaluator {
        finish,
        opened,
        row_counts,
        withheld: finish.withheld(|flag| opened[flag].get(0).is_none_or(|flag| flag.is_zero())),
        precision: 256 + 2 * widest.min(4096),
        values: vec![None; finish.steps.len()],
        solutions: HashMap::new(),
        columns: HashMap::new(),
    };
    for output in outputs {
        output.each_cell(&mut |step, _| {
            if finish.steps[step.0].rows.is_some() && !evaluator.withheld.contains(*step) {
                evaluator.columns.insert(step.0, Vec::new());
            }
        });
    }

    let mut varying = Vec::new();
    for (index, entry) in finish.steps.iter().enumerate() {
        match entry.rows {
            _ if evaluator.withheld.contains(StepId(index)) => {}
            Some(party) => varying.push((index, row_counts[party])),
            None => evaluator.values[index] = evaluator.run(index, &entry.step, 0),
        }
    }
    for row in 0..varying.iter().map(|&(_, rows)| rows).max().unwrap_or(0) {
        for &(index, _) in varying.iter().filter(|&&(_, rows)| row < rows) {
            evaluator.values[index] = evaluator.run(index, &finish.steps[index].step, row as usize);
            if let Some(column) = evaluator.columns.get_mut(&index) {
                column.push(shown(finish, StepId(index), &evaluator.values));
            }
        }
    }
    outputs.iter().map(|output| evaluator.shape(output)).collect()
}

struct Evaluator<'a> {
    finish: &'a Finish,
    opened: &'a [&'a Integers],
    row_counts: &'a [u64],
    withheld: WithheldSteps,
    precision: u64,
    /// The value of each step in the current row, or `None` for `null`.
    values: Vec<Option<Real>>,
    /// What each step with several results has given.
    solutions: HashMap<usize, Vec<Option<Real>>>,
    /// Every row of the steps that vary and are outputs.
    columns: HashMap<usize, Vec<Value>>,
}

impl Evaluator<'_> {
    fn run(&mut self, index: usize, step: &Step, row: usize) -> Option<Real> {
        let get = |id: &StepId| self.values[id.0].as_ref();
        let holds = |id: &StepId| Some(get(id)?.sign() != Ordering::Equal);
        Some(match step {
            Step::Constant(number) => Real::scaled(number.digits.clone(), number.scale),
            Step::Opened { index, scale } => Real::scaled(self.opened[*index].get(row)?, *scale),
            Step::OnlyIf { value, present } => {
                get(value).filter(|_| holds(present) == Some(true))?.clone()
            }
            // One operand decides `or` by being true, and `and` by being false.
            Step::Binary(operator @ (Operator::And | Operator::Or), a, b)
                if [holds(a), holds(b)].contains(&Some(*operator == Operator::Or)) =>
            {
                Real::from(*operator == Operator::Or)
            }
            Step::Binary(operator, a, b) => get(a)?.binary(*operator, get(b)?, self.precision)?,
            Step::Power(base, exponent) => get(base)?.power(*exponent, self.precision)?,
            Step::Absolute(operand) => get(operand)?.absolute(),
            Step::Root(operand) => get(operand)?.root(self.precision)?,
            Step::Log(operand) => get(operand)?.log(self.precision)?,
            Step::Exp(operand) => get(operand)?.exp(self.precision)?,
            Step::Round(operand, decimals) => get(operand)?.round(*decimals, self.precision),
            Step::Select(condition, then, otherwise) => {
                get(if holds(condition)? { then } else { otherwise })?.clone()
            }
            Step::Present(operand) => Real::from(get(operand).is_some()),
            Step::FirstPresent(operands) => operands.iter().find_map(get)?.clone(),
            Step::Solve { size, equations } => {
                let rows = equations
                    .chunks(size + 1)
                    .map(|row| row.iter().map(|entry| get(entry)?.as_fraction()).collect());
                let solution = solve(&rows.collect::<Option<Vec<_>>>()?)?;
                self.solutions.insert(
                    index,
                    (0..*size).map(|unknown| Some(solution.get(unknown, 0).into())).collect(),
                );
                Real::from(true)
            }
            Step::Statistic(statistic, sums) => {
                let sums = sums.iter().map(|sum| get(sum)?.as_fraction());
                let figures =
                    statistic.figures(&sums.collect::<Option<Vec<_>>>()?, self.precision)?;
                self.solutions.insert(index, figures);
                Real::from(true)
            }
            Step::Unknown(step, index) | Step::Figure(step, index) => {
                self.solutions.get(&step.0)?.get(*index)?.clone()?
            }
            Step::Date(days) => get(days)?.clone(),
        })
    }

    fn shape(&self, output: &Shaped<StepId>) -> Value {
        match output {
            Shaped::Scalar(step) => self.single(*step),
            Shaped::Column(column) => Value::Column(self.column(column)),
            Shaped::Fit(column) => match self.column(column) {
                cells if cells.iter().all(|cell| *cell == Value::Null) => Value::Null,
                cells if cells.iter().all(Value::is_withheld) => Value::withheld(),
                cells => Value::Column(cells),
            },
            Shaped::Matrix(matrix) => {
                let width =
                    matrix.width.map_or(usize::MAX, |party| self.row_counts[party] as usize);
                let columns: Vec<Vec<Value>> =
                    matrix.columns.iter().take(width).map(|column| self.column(column)).collect();
                if matrix.transposed {
                    return Value::Matrix(columns);
                }
                let height =
                    columns.first().map_or_else(|| self.column(&matrix.columns[0]).len(), Vec::len);
                Value::Matrix(
                    (0..height)
                        .map(|row| columns.iter().map(|column| column[row].clone()).collect())
                        .collect(),
                )
            }
            Shaped::Groups(axes, members) => self.nest(axes, members),
            Shaped::Record(fields) => {
                let fields = fields.iter().map(|(name, field)| (name.clone(), self.shape(field)));
                match fields.collect::<Vec<_>>() {
                    fields if fields.iter().all(|(_, field)| *field == Value::Null) => Value::Null,
                    fields if fields.iter().all(|(_, field)| field.is_withheld()) => {
                        Value::withheld()
                    }
                    fields => Value::Groups(fields),
                }
            }
        }
    }

    /// The members of a `by` result, with a level of groups for each column.
    fn nest(&self, axes: &[Axis], members: &[Shaped<StepId>]) -> Value {
        let Some((Axis { labels, .. }, inner)) = axes.split_first() else {
            return self.shape(&members[0]);
        };
        let groups = members.chunks(members.len() / labels.len());
        Value::Groups(
            labels.iter().cloned().zip(groups.map(|group| self.nest(inner, group))).collect(),
        )
    }

    /// The value of a step that is the same in every row.
    fn single(&self, step: StepId) -> Value {
        if self.withheld.contains(step) {
            Value::withheld()
        } else {
            shown(self.finish, step, &self.values)
        }
    }

    fn column(&self, column: &Column<StepId>) -> Vec<Value> {
        let mut cells = Vec::new();
        for part in column {
            let rows = part.rows().map_or(1, |party| self.row_counts[party] as usize);
            match self.columns.get(&part.cell.0) {
                Some(values) => cells.extend_from_slice(values),
                None => cells.resize(cells.len() + rows, self.single(part.cell)),
            }
        }
        cells
    }
}

fn shown(finish: &Finish, step: StepId, values: &[Option<Real>]) -> Value {
    let text = values[step.0].as_ref().and_then(|real| match finish.get(step) {
        Step::Date(_) => day_text(real.as_fraction()?.floor().to_integer().to_i128()?),
        _ => Some(real.text()),
    });
    text.map_or(Value::Null, Value::Number)
}
