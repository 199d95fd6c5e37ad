//! Evaluates a formula in any kind of number.

use num_bigint::BigInt;
use num_traits::Zero;

use super::term::{Formula, Term, Unary};
use crate::syntax::Operator;

/// A kind of number. An operation gives `None` outside its domain.
pub(super) trait Arithmetic {
    type Number: Clone + From<bool>;
    /// Why it can fail to find a result.
    type Error;

    /// The number `digits / 10^scale`.
    fn scaled(&self, digits: &BigInt, scale: u32) -> Result<Self::Number, Self::Error>;
    fn unary(&self, unary: Unary, a: &Self::Number) -> Outcome<Self>;
    /// Any operator but `and` and `or`.
    fn binary(&self, operator: Operator, a: &Self::Number, b: &Self::Number) -> Outcome<Self>;
    fn is_zero(&self, a: &Self::Number) -> Result<bool, Self::Error>;
}

pub(super) type Outcome<A> = Result<Option<<A as Arithmetic>::Number>, <A as Arithmetic>::Error>;

/// The value of each term, or `None` where it is missing.
pub(super) fn evaluate<A: Arithmetic>(
    arithmetic: &A,
    formula: &Formula,
    operands: &[BigInt],
) -> Result<Vec<Option<A::Number>>, A::Error> {
    let mut values: Vec<Option<A::Number>> = Vec::with_capacity(formula.terms.len());
    for term in &formula.terms {
        let holds = |term: usize| {
            values[term].as_ref().map(|value| Ok(!arithmetic.is_zero(value)?)).transpose()
        };
        let value = match *term {
            Term::Constant(ref number) => Some(arithmetic.scaled(&number.digits, number.scale)?),
            Term::Operand { present: Some(present), .. } if operands[present].is_zero() => None,
            Term::Operand { index, scale, .. } => Some(arithmetic.scaled(&operands[index], scale)?),
            Term::Unary(unary, a) => match &values[a] {
                Some(a) => arithmetic.unary(unary, a)?,
                None => None,
            },
            // One operand decides `or` by being true, and `and` by being false.
            Term::Binary(operator @ (Operator::And | Operator::Or), a, b) => {
                let (decisive, truths) = (operator == Operator::Or, [holds(a)?, holds(b)?]);
                match truths.contains(&Some(decisive)) {
                    true => Some(decisive.into()),
                    false => (!truths.contains(&None)).then(|| (!decisive).into()),
                }
            }
            Term::Binary(operator, a, b) => match (&values[a], &values[b]) {
                (Some(a), Some(b)) => arithmetic.binary(operator, a, b)?,
                _ => None,
            },
            Term::Select(condition, then, otherwise) => holds(condition)?
                .and_then(|holds| values[if holds { then } else { otherwise }].clone()),
            Term::Present(a) => Some(values[a].is_some().into()),
            Term::FirstPresent(ref terms) => terms.iter().find_map(|&term| values[term].clone()),
        };
        values.push(value);
    }
    Ok(values)
}
