//! Finds the bounds of a formula, and where it can be missing.

use std::collections::BTreeSet;

use num_bigint::BigInt;
use num_traits::Signed;

use super::interval::{Interval, Unbounded};
use super::term::{Formula, Term, Unary};
use crate::syntax::Operator;

/// What an operand can be where it is present.
#[derive(Clone, Debug)]
pub(crate) struct OperandRange {
    pub least: BigInt,
    pub most: BigInt,
    /// It is zero, or has at least this magnitude.
    pub gap: BigInt,
}

/// What holds of a rounded formula in every row.
pub(crate) struct Analysis {
    /// Bounds on the result where it is present, in units of its last decimal.
    pub units: [BigInt; 2],
    pub domain: Domain,
}

/// Where a term is present.
#[derive(Clone)]
pub(crate) struct Domain {
    /// It is missing where one of the operands with these indices is zero.
    pub flags: BTreeSet<usize>,
    /// Whether it is present everywhere else.
    pub is_complete: bool,
}

impl Formula {
    /// Analyses the formula rounded to so many decimals. `operand` gives the range of the operand
    /// with an index, in the rows where the one with the other index is not zero.
    pub(crate) fn analyse(
        &self,
        decimals: i32,
        mut operand: impl FnMut(usize, Option<usize>) -> OperandRange,
    ) -> Result<Analysis, Unbounded> {
        let (mut intervals, mut domains) = (Vec::new(), Vec::new());
        for term in &self.terms {
            domains.push(domain(term, &intervals, &domains));
            intervals.push(interval(term, &intervals, &mut operand)?);
        }
        let last = self.terms.len() - 1;
        Ok(Analysis { units: intervals[last].units(decimals), domain: domains.swap_remove(last) })
    }
}

fn interval(
    term: &Term,
    of: &[Interval],
    operand: &mut impl FnMut(usize, Option<usize>) -> OperandRange,
) -> Result<Interval, Unbounded> {
    match *term {
        Term::Constant(ref number) => {
            Interval::scaled([&number.digits, &number.digits, &BigInt::ZERO], number.scale)
        }
        Term::Operand { index, scale, present } => {
            let OperandRange { least, most, gap } = operand(index, present);
            Interval::scaled([&least, &most, &gap], scale)
        }
        Term::Unary(Unary::Power(exponent), a) => of[a].power(exponent),
        Term::Unary(Unary::Absolute, a) => Ok(of[a].absolute()),
        Term::Unary(Unary::Root, a) => of[a].root(),
        Term::Unary(Unary::Log, a) => of[a].log(),
        Term::Unary(Unary::Exp, a) => of[a].exp(),
        Term::Unary(Unary::Round(decimals), a) => of[a].round(decimals),
        Term::Binary(Operator::Add, a, b) => of[a].add(&of[b]),
        Term::Binary(Operator::Subtract, a, b) => of[a].add(&of[b].negate()),
        Term::Binary(Operator::Multiply, a, b) => of[a].multiply(&of[b]),
        Term::Binary(Operator::Divide, a, b) => of[a].multiply(&of[b].reciprocal()?),
        Term::Binary(Operator::Compare(_) | Operator::And | Operator::Or, ..)
        | Term::Present(_) => Interval::condition(),
        Term::Select(_, a, b) => of[a].union(&of[b]),
        Term::FirstPresent(ref terms) => {
            terms[1..].iter().try_fold(of[terms[0]].clone(), |all, &term| all.union(&of[term]))
        }
    }
}

fn domain(term: &Term, intervals: &[Interval], of: &[Domain]) -> Domain {
    let only =
        |flag: Option<usize>| Domain { flags: flag.into_iter().collect(), is_complete: true };
    let (domain, can_fail) = match *term {
        Term::Constant(_) | Term::Present(_) => (only(None), false),
        Term::Operand { present, .. } => (only(present), false),
        Term::Unary(Unary::Root, a) => (of[a].clone(), intervals[a].least.is_negative()),
        Term::Unary(Unary::Log, a) => (of[a].clone(), !intervals[a].least.is_positive()),
        Term::Unary(_, a) => (of[a].clone(), false),
        Term::Binary(Operator::And | Operator::Or, a, b) => (of[a].either(&of[b]), false),
        Term::Binary(operator, a, b) => {
            (of[a].both(&of[b]), operator == Operator::Divide && intervals[b].has_zero())
        }
        Term::Select(condition, a, b) => {
            let [then, otherwise] = [a, b].map(|branch| of[condition].both(&of[branch]));
            (then.either(&otherwise), false)
        }
        Term::FirstPresent(ref terms) => {
            let all = terms[1..].iter().fold(of[terms[0]].clone(), |all, &a| all.either(&of[a]));
            let is_complete = terms.iter().any(|&a| of[a].is_complete && of[a].flags == all.flags);
            (Domain { is_complete, ..all }, false)
        }
    };
    Domain { is_complete: domain.is_complete && !can_fail, ..domain }
}

impl Domain {
    /// That of a term which needs two others.
    fn both(&self, other: &Domain) -> Domain {
        let is_complete = self.is_complete && other.is_complete;
        Domain { flags: &self.flags | &other.flags, is_complete }
    }

    /// That of a term which needs one or the other, depending on the row.
    fn either(&self, other: &Domain) -> Domain {
        let is_complete = self.is_complete && other.is_complete && self.flags == other.flags;
        Domain { flags: &self.flags & &other.flags, is_complete }
    }
}
