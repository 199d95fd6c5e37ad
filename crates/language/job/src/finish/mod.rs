//! The last step: what a receiver computes in the clear from the integers that it is given.

mod evaluate;
mod real;
pub(crate) mod series;
mod solve;
mod statistics;

use std::collections::HashMap;

use num_traits::Signed;

pub(crate) use self::evaluate::evaluate;
pub(crate) use self::real::Real;
pub(crate) use self::statistics::Statistic;
use crate::decimal::Decimal;
use crate::error::Span;
use crate::graph::{Node, NodeId};
use crate::syntax::Operator;

/// The most bits that a fraction's numerator and denominator may have together.
pub(crate) const MAX_FINISH_BITS: u64 = 1 << 16;
/// The bits that a logarithm or an exponential counts for at least.
const INEXACT_BITS: u64 = 256;

/// The index of a step. A step's operands all have lower ids.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct StepId(usize);

/// One operation of the receiver. It gives `null` if an operand is `null`, except that `and`, `or`
/// and `Select` follow SQL, and that two steps ask for `null`.
#[derive(Clone, Debug)]
pub(crate) enum Step {
    Constant(Decimal),
    /// One of [`Finish::openings`], divided by `10^scale`.
    Opened {
        index: usize,
        scale: u32,
    },
    /// The `value`, or `null` where `present` is zero.
    OnlyIf {
        value: StepId,
        present: StepId,
    },
    Binary(Operator, StepId, StepId),
    Power(StepId, u32),
    Absolute(StepId),
    Root(StepId),
    /// The natural logarithm.
    Log(StepId),
    Exp(StepId),
    /// The operand to this many decimals, half to even. Fewer than none gives tens or hundreds.
    Round(StepId, i32),
    Select(StepId, StepId, StepId),
    /// 1 if the operand is not `null`, and else 0.
    Present(StepId),
    /// The first operand that is not `null`.
    FirstPresent(Vec<StepId>),
    /// Linear equations in `size` unknowns, row by row, each with its right-hand side last.
    Solve {
        size: usize,
        equations: Vec<StepId>,
    },
    /// The unknown with this index, in the solution of a `Solve` step.
    Unknown(StepId, usize),
    /// A test or a model, from its sums.
    Statistic(Statistic, Vec<StepId>),
    /// The figure with this index, among those of a `Statistic` step. Nothing is computed from it.
    Figure(StepId, usize),
    /// A number of days since 1970-01-01, which prints as the day that it falls in.
    Date(StepId),
}

/// Whether the receiver is given a step's value, or a zero in its place.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Shown {
    Always,
    Never,
    /// It is shown if the opening with this index is not zero.
    If(usize),
}

/// A secret that the receiver learns.
#[derive(Clone, Debug)]
pub(crate) struct Opening {
    pub node: NodeId,
    /// The expression that first needed it.
    pub origin: Span,
    rows: Option<usize>,
    bits: u64,
}

/// The receiver's program: the secrets that are opened to it, and the steps that it runs on them.
#[derive(Clone, Debug, Default)]
pub(crate) struct Finish {
    steps: Vec<StepInfo>,
    pub openings: Vec<Opening>,
    opened: HashMap<NodeId, usize>,
}

#[derive(Clone, Debug)]
struct StepInfo {
    step: Step,
    /// A space over whose rows the step varies.
    rows: Option<usize>,
    /// An upper bound on the bits of its value.
    bits: u64,
    is_condition: bool,
    shown: Shown,
}

impl Finish {
    /// Gives `node` to the receiver, and returns its index among the openings.
    pub(crate) fn open(&mut self, id: NodeId, node: &Node, origin: Span) -> usize {
        *self.opened.entry(id).or_insert_with(|| {
            self.openings.push(Opening {
                node: id,
                origin,
                rows: node.rows,
                bits: node.bounds.bits(),
            });
            self.openings.len() - 1
        })
    }

    /// Adds a step that will read `node` unless that is withheld. It opens nothing, and must be
    /// settled before the program runs.
    pub(crate) fn reserve(&mut self, node: &Node, scale: u32) -> StepId {
        self.steps.push(StepInfo {
            step: Step::Constant(Decimal::new(0.into(), 0)),
            rows: node.rows,
            bits: node.bounds.bits() + decimal_bits(scale),
            is_condition: false,
            shown: Shown::Never,
        });
        StepId(self.steps.len() - 1)
    }

    /// Says what a reserved step reads, and when that is shown.
    pub(crate) fn settle(&mut self, reserved: StepId, step: Step, shown: Shown) {
        let entry = &mut self.steps[reserved.0];
        (entry.step, entry.shown) = (step, shown);
    }

    /// Finds the steps that are withheld, or are computed from one that is. `is_zero` says whether
    /// the opening with an index is zero.
    pub(crate) fn withheld(&self, is_zero: impl Fn(usize) -> bool) -> WithheldSteps {
        let mut withheld = WithheldSteps(Vec::with_capacity(self.steps.len()));
        for entry in &self.steps {
            withheld.0.push(match entry.shown {
                Shown::Always => entry.step.operands().into_iter().any(|id| withheld.contains(id)),
                Shown::Never => true,
                Shown::If(flag) => is_zero(flag),
            });
        }
        withheld
    }

    /// Adds a step, and returns its id and an upper bound on the bits of its value.
    pub(crate) fn push(&mut self, step: Step) -> (StepId, u64) {
        let operands = step.operands();
        let mut rows = operands.iter().find_map(|id| self.steps[id.0].rows);
        let widths = operands.iter().map(|id| self.steps[id.0].bits);
        let bits = match &step {
            Step::Constant(number) => number.digits.bits() + decimal_bits(number.scale),
            Step::Opened { index, scale } => {
                rows = self.openings[*index].rows;
                self.openings[*index].bits + decimal_bits(*scale)
            }
            Step::Power(_, exponent) => widths.sum::<u64>() * u64::from(*exponent),
            Step::Binary(Operator::Compare(_) | Operator::And | Operator::Or, ..)
            | Step::Present(_) => 1,
            Step::Log(_) | Step::Exp(_) => widths.sum::<u64>().max(INEXACT_BITS),
            Step::Round(_, decimals) => {
                widths.sum::<u64>() + 2 * decimal_bits(decimals.unsigned_abs())
            }
            Step::Binary(..) => widths.sum::<u64>() + 1,
            Step::Solve { size, .. } => 2 * *size as u64 * (widths.max().unwrap_or(0) + 6),
            Step::Statistic(statistic, sums) => {
                statistic.bits(sums.len(), widths.max().unwrap_or(0))
            }
            Step::Figure(..) => 0,
            _ => widths.max().unwrap_or(0),
        };
        let is_condition = match &step {
            Step::Binary(Operator::Compare(_) | Operator::And | Operator::Or, ..)
            | Step::Present(_) => true,
            Step::FirstPresent(steps) => steps.iter().all(|step| {
                let is_flag = |number: &Decimal| {
                    number.scale == 0 && number.digits.bits() <= 1 && !number.digits.is_negative()
                };
                self.is_condition(*step)
                    || matches!(&self.steps[step.0].step, Step::Constant(number) if is_flag(number))
            }),
            // `not c` is `1 - c`.
            Step::Binary(Operator::Subtract, one, condition) => {
                let unit = Decimal::new(1.into(), 0);
                matches!(&self.steps[one.0].step, Step::Constant(number) if *number == unit)
                    && self.is_condition(*condition)
            }
            _ => false,
        };
        self.steps.push(StepInfo { step, rows, bits, is_condition, shown: Shown::Always });
        (StepId(self.steps.len() - 1), bits)
    }

    pub(crate) fn get(&self, step: StepId) -> &Step {
        &self.steps[step.0].step
    }

    pub(crate) fn is_condition(&self, step: StepId) -> bool {
        self.steps[step.0].is_condition
    }
}

/// A set of steps.
pub(crate) struct WithheldSteps(Vec<bool>);

impl WithheldSteps {
    pub(crate) fn contains(&self, step: StepId) -> bool {
        self.0[step.0]
    }
}

/// An upper bound on the bits of `10^scale`.
fn decimal_bits(scale: u32) -> u64 {
    u64::from(scale) * 10 / 3 + 1
}

impl Step {
    pub(crate) fn operands(&self) -> Vec<StepId> {
        match *self {
            Step::Constant(_) | Step::Opened { .. } => Vec::new(),
            Step::Power(a, _)
            | Step::Absolute(a)
            | Step::Root(a)
            | Step::Log(a)
            | Step::Exp(a)
            | Step::Round(a, _)
            | Step::Unknown(a, _)
            | Step::Figure(a, _)
            | Step::Date(a)
            | Step::Present(a) => vec![a],
            Step::OnlyIf { value: a, present: b } | Step::Binary(_, a, b) => vec![a, b],
            Step::Select(a, b, c) => vec![a, b, c],
            Step::Solve { equations: ref steps, .. }
            | Step::FirstPresent(ref steps)
            | Step::Statistic(_, ref steps) => steps.clone(),
        }
    }
}
