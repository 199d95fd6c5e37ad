//! Functions that are no arithmetic circuit, so that only a party can compute them, on its own values.

use std::fmt;

use num_bigint::BigInt;

/// A function from integers to an integer, which a party applies row by row in its local step.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct LocalFunction(Kind);

#[derive(Debug, PartialEq, Eq, Hash)]
enum Kind {
    /// How many of these ascending breaks are at most the one operand.
    Bucket(Vec<BigInt>),
}

impl LocalFunction {
    pub(crate) fn bucket(breaks: &[BigInt]) -> Self {
        LocalFunction(Kind::Bucket(breaks.to_vec()))
    }

    pub(crate) fn apply(&self, operands: &[BigInt]) -> BigInt {
        match &self.0 {
            Kind::Bucket(breaks) => breaks.partition_point(|next| *next <= operands[0]).into(),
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
        }
    }
}
