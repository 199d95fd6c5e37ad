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

use std::fmt;
use std::sync::Arc;

use num_bigint::BigInt;

pub(crate) use self::interval::Unbounded;
pub(crate) use self::range::{Analysis, OperandRange};
pub(crate) use self::term::{Formula, Term, Unary};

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
        match &self.0 {
            Kind::Bucket(breaks) => breaks.partition_point(|next| *next <= operands[0]).into(),
            Kind::Rounded(formula, decimals) => estimate::units(formula, operands, *decimals)
                .map(|units| units.map(BigInt::from))
                .unwrap_or_else(|_| precise::units(formula, operands, *decimals))
                .unwrap_or_default(),
            Kind::IsPresent(formula) => estimate::is_present(formula, operands)
                .unwrap_or_else(|_| precise::units(formula, operands, 0).is_some())
                .into(),
        }
    }

    /// Whether it sorts rows into cases, as a comparison does, rather than giving each a number.
    pub(crate) fn is_condition(&self) -> bool {
        !matches!(self.0, Kind::Rounded(..))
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
