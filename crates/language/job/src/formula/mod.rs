//! Functions that are no arithmetic circuit, so that only a party can compute them, on its own values.
//!
//! The chief one is a rounded [`Formula`]. Each row is first tried with machine numbers that bound
//! their own error (`estimate`). A row that those cannot decide is worked out with the receiver's
//! arithmetic (`precise`). So the result never depends on the machine. When the job is planned,
//! `range` bounds the result.

mod estimate;
mod evaluate;
mod interval;
mod precise;
mod range;
mod term;
#[cfg(test)]
mod tests;

use std::cell::Cell;
use std::fmt;
use std::sync::Arc;

use num_bigint::BigInt;

use self::estimate::Undecided;
pub(crate) use self::interval::Unbounded;
pub(crate) use self::range::{Analysis, OperandRange};
pub(crate) use self::term::{Formula, Term, Unary};
use crate::syntax::Operator;

/// A function from integers to an integer, which a party applies row by row in its local step.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct LocalFunction(Kind);

#[derive(Debug, PartialEq, Eq, Hash)]
enum Kind {
    Bucket(Vec<BigInt>),
    Rounded(Arc<Formula>, i32),
    IsPresent(Arc<Formula>),
}

impl LocalFunction {
    /// How many of the ascending `breaks` are at most the one operand.
    pub(crate) fn bucket(breaks: &[BigInt]) -> Self {
        LocalFunction(Kind::Bucket(breaks.to_vec()))
    }

    /// The whole number nearest to the formula times `10^decimals`, or 0 where that is missing.
    pub(crate) fn rounded(formula: Arc<Formula>, decimals: i32) -> Self {
        LocalFunction(Kind::Rounded(formula, decimals))
    }

    /// 1, or 0 where the formula is missing.
    pub(crate) fn is_present(formula: Arc<Formula>) -> Self {
        LocalFunction(Kind::IsPresent(formula))
    }

    pub(crate) fn apply(&self, operands: &[BigInt]) -> BigInt {
        // No computation uses up 2^64 units.
        self.apply_within(operands, &Cell::new(u64::MAX)).unwrap_or_default()
    }

    /// The result, unless it takes more work than the `allowance` has left.
    pub(crate) fn apply_within(
        &self,
        operands: &[BigInt],
        allowance: &Cell<u64>,
    ) -> Option<BigInt> {
        let slowly =
            |formula, decimals| precise::units(formula, operands, decimals, allowance).ok();
        Some(match &self.0 {
            Kind::Bucket(breaks) => breaks.partition_point(|next| *next <= operands[0]).into(),
            Kind::Rounded(formula, decimals) => match estimate::units(formula, operands, *decimals)
            {
                Ok(units) => units.unwrap_or_default().into(),
                Err(Undecided) => slowly(formula, *decimals)?.unwrap_or_default(),
            },
            Kind::IsPresent(formula) => match estimate::is_present(formula, operands) {
                Ok(is_present) => is_present.into(),
                Err(Undecided) => slowly(formula, 0)?.is_some().into(),
            },
        })
    }

    /// How many terms it goes through for a row.
    pub(crate) fn terms(&self) -> usize {
        match &self.0 {
            Kind::Bucket(_) => 1,
            Kind::Rounded(formula, _) | Kind::IsPresent(formula) => formula.terms.len(),
        }
    }

    /// Whether it sorts rows into cases, as a comparison does, rather than giving each a number.
    pub(crate) fn is_condition(&self) -> bool {
        !matches!(self.0, Kind::Rounded(..))
    }

    /// The index of each operand that a formula reads as a number, and that of the operand which
    /// says where it is present.
    pub(crate) fn values(&self) -> Vec<(usize, Option<usize>)> {
        let (Kind::Rounded(formula, _) | Kind::IsPresent(formula)) = &self.0 else {
            return vec![(0, None)];
        };
        let read = |term: &Term| match *term {
            Term::Operand { index, present, .. } => Some((index, present)),
            _ => None,
        };
        formula.terms.iter().filter_map(read).collect()
    }

    /// Whether it can give a number for a row in which an operand is missing.
    pub(crate) fn asks_if_present(&self) -> bool {
        let asks = |term: &Term| {
            matches!(
                term,
                Term::Present(_)
                    | Term::FirstPresent(_)
                    | Term::Select(..)
                    | Term::Binary(Operator::And | Operator::Or, ..)
            )
        };
        matches!(&self.0, Kind::Rounded(formula, _) if formula.terms.iter().any(asks))
    }

    /// The indices of operands whose being zero makes a rounded formula zero or missing.
    pub(crate) fn factors(&self) -> Vec<usize> {
        match &self.0 {
            Kind::Bucket(_) => Vec::new(),
            Kind::Rounded(formula, _) | Kind::IsPresent(formula) => formula.factors(),
        }
    }
}

/// The text stands for the function in a plan's digest.
impl fmt::Display for LocalFunction {
    fn fmt(&self, text: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Kind::Bucket(breaks) => {
                write!(text, "bucket")?;
                breaks.iter().try_for_each(|next| write!(text, " {next:x}"))
            }
            Kind::Rounded(formula, decimals) => write!(text, "round {decimals} {formula}"),
            Kind::IsPresent(formula) => write!(text, "is present {formula}"),
        }
    }
}
