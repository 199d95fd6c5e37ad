//! What a formula is made of.

use std::collections::BTreeSet;
use std::fmt;

use crate::decimal::Decimal;
use crate::syntax::{Comparison, Operator};

/// A real function of some integers, its *operands*. Its value is that of its last term.
#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct Formula {
    pub terms: Vec<Term>,
}

/// One operation, on earlier terms that are given by their indices. Missing values pass through it
/// as the language says.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Term {
    Constant(Decimal),
    /// The operand with this index, divided by `10^scale`. It is missing where the operand with the
    /// index `present` is zero.
    Operand {
        index: usize,
        scale: u32,
        present: Option<usize>,
    },
    Unary(Unary, usize),
    Binary(Operator, usize, usize),
    /// A condition, and the terms for when it holds and when it does not.
    Select(usize, usize, usize),
    Present(usize),
    FirstPresent(Vec<usize>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Unary {
    Power(u32),
    Absolute,
    Root,
    Log,
    Exp,
    /// To this many decimals.
    Round(i32),
}

impl Formula {
    /// The indices of operands whose being zero makes the formula zero or missing.
    pub(super) fn factors(&self) -> Vec<usize> {
        let (mut wanted, mut factors) = (BTreeSet::from([self.terms.len() - 1]), Vec::new());
        while let Some(term) = wanted.pop_last() {
            match self.terms[term] {
                Term::Operand { index, present, .. } => {
                    factors.extend(present.into_iter().chain([index]));
                }
                Term::Unary(Unary::Exp | Unary::Power(0), _) => {}
                Term::Unary(_, a) => wanted.extend([a]),
                Term::Binary(Operator::Multiply | Operator::Divide, a, b) => wanted.extend([a, b]),
                _ => {}
            }
        }
        factors
    }
}

impl fmt::Display for Formula {
    fn fmt(&self, text: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.terms.iter().try_for_each(|term| match term {
            Term::Constant(number) => write!(text, "({number})"),
            Term::Operand { index, scale, present: None } => write!(text, "(read {index} {scale})"),
            Term::Operand { index, scale, present: Some(present) } => {
                write!(text, "(read {index} {scale} if {present})")
            }
            Term::Unary(Unary::Power(exponent), a) => write!(text, "(power {a} {exponent})"),
            Term::Unary(Unary::Absolute, a) => write!(text, "(abs {a})"),
            Term::Unary(Unary::Root, a) => write!(text, "(sqrt {a})"),
            Term::Unary(Unary::Log, a) => write!(text, "(log {a})"),
            Term::Unary(Unary::Exp, a) => write!(text, "(exp {a})"),
            Term::Unary(Unary::Round(decimals), a) => write!(text, "(round {a} {decimals})"),
            Term::Binary(operator, a, b) => write!(text, "({} {a} {b})", symbol(*operator)),
            Term::Select(condition, a, b) => write!(text, "(if {condition} {a} {b})"),
            Term::Present(a) => write!(text, "(present {a})"),
            Term::FirstPresent(terms) => write!(text, "(coalesce {terms:?})"),
        })
    }
}

fn symbol(operator: Operator) -> &'static str {
    match operator {
        Operator::Or => "or",
        Operator::And => "and",
        Operator::Compare(Comparison::Less) => "<",
        Operator::Compare(Comparison::AtMost) => "<=",
        Operator::Compare(Comparison::Greater) => ">",
        Operator::Compare(Comparison::AtLeast) => ">=",
        Operator::Compare(Comparison::Equal) => "==",
        Operator::Compare(Comparison::Unequal) => "!=",
        Operator::Add => "+",
        Operator::Subtract => "-",
        Operator::Multiply => "*",
        Operator::Divide => "/",
    }
}
