//! Writes a node as a sum of terms, each of which is zero except where some codes have given values.

use std::collections::HashMap;
use std::rc::Rc;

use num_bigint::BigInt;
use num_traits::{One, ToPrimitive};

use crate::graph::{Node, NodeId, Op, Test};

/// Past these limits a node is computed in every row, as a whole. They bound the stack, and how much
/// larger than the graph the terms can be.
const MOST_LEVELS: usize = 8;
const MOST_TERMS_OF_A_PRODUCT: usize = 16;
const LARGEST_OPERAND: usize = 64;

/// A multiple of a product of powers in the rows that meet all `selectors`, and zero elsewhere.
#[derive(Clone)]
pub(super) struct Term {
    pub coefficient: BigInt,
    /// These are sorted, so that the cells of one `by` test their codes in the same order.
    pub selectors: Vec<Selector>,
    pub factors: Vec<(NodeId, u32)>,
}

/// The rows in which the node `code` has a `value`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Selector {
    /// A source behind the code. It keeps a condition beside its negation, if their codes differ.
    source: NodeId,
    pub code: NodeId,
    pub value: i128,
}

/// The terms of a graph's nodes, as far as they have been asked for.
pub(super) struct Expander<'a> {
    nodes: &'a [Node],
    known: HashMap<NodeId, Rc<[Term]>>,
    /// The node that stands for all that are these multiples plus a constant, and its own constant.
    codes: HashMap<&'a [(NodeId, BigInt)], (NodeId, &'a BigInt)>,
}

impl<'a> Expander<'a> {
    pub(super) fn new(nodes: &'a [Node]) -> Self {
        Expander { nodes, known: HashMap::new(), codes: HashMap::new() }
    }

    /// Terms whose sum is the node in every row.
    pub(super) fn terms(&mut self, id: NodeId) -> Rc<[Term]> {
        self.expand(id, MOST_LEVELS)
    }

    fn expand(&mut self, id: NodeId, levels: usize) -> Rc<[Term]> {
        if let Some(terms) = self.known.get(&id) {
            return Rc::clone(terms);
        }
        let node = &self.nodes[id.index()];
        let terms = match &node.op {
            _ if node.rows.is_none() || levels == 0 => None,
            // A negation is one selector, where its two terms would double those of a product.
            Op::Linear(_, parts) if parts.len() == 1 && node.bounds.within(0, 1) => None,
            Op::Linear(constant, parts) => self.sum(constant, parts, levels - 1),
            Op::Product(factors) => Some(self.product(factors, levels - 1)),
            _ => None,
        };
        let terms: Rc<[Term]> = terms.unwrap_or_else(|| vec![self.whole(id, 1)]).into();
        self.known.insert(id, Rc::clone(&terms));
        terms
    }

    /// The terms of a sum, if any of them selects rows.
    fn sum(
        &mut self,
        constant: &BigInt,
        parts: &[(NodeId, BigInt)],
        levels: usize,
    ) -> Option<Vec<Term>> {
        let mut terms = Vec::from_iter((*constant != BigInt::ZERO).then(|| Term::of(constant)));
        for (id, factor) in parts {
            let factor = Term::of(factor);
            terms.extend(
                self.operand(*id, levels, usize::MAX).iter().map(|term| term.times(&factor)),
            );
        }
        terms.iter().any(|term| !term.selectors.is_empty()).then_some(terms)
    }

    fn product(&mut self, factors: &[(NodeId, u32)], levels: usize) -> Vec<Term> {
        let mut terms = vec![Term::of(&BigInt::one())];
        let mut common = terms[0].clone();
        for &(id, exponent) in factors {
            let node = &self.nodes[id.index()];
            // Of sums, only a condition is multiplied out. The labels of `coalesce` are such.
            let can_select = node.bounds.within(0, 1) || matches!(node.op, Op::Product(_));
            let theirs = match can_select && exponent == 1 {
                true => self.operand(id, levels, MOST_TERMS_OF_A_PRODUCT / terms.len()),
                false => [self.whole(id, exponent)].into(),
            };
            if let [only] = &*theirs {
                common.multiply(only);
            } else {
                let pairs = terms.iter().flat_map(|a| theirs.iter().map(move |b| a.times(b)));
                terms = pairs.collect();
            }
        }
        terms.iter().map(|term| term.times(&common)).collect()
    }

    /// The terms of an operand, or the operand as one term if they are too many or too large.
    fn operand(&mut self, id: NodeId, levels: usize, most_terms: usize) -> Rc<[Term]> {
        let terms = self.expand(id, levels);
        let size = |term: &Term| 1 + term.selectors.len() + term.factors.len();
        let fits = terms.len() <= most_terms.min(LARGEST_OPERAND)
            && terms.iter().map(size).sum::<usize>() <= LARGEST_OPERAND;
        if fits { terms } else { [self.whole(id, 1)].into() }
    }

    /// A power of a node as one term.
    fn whole(&mut self, id: NodeId, exponent: u32) -> Term {
        let mut term = Term::of(&BigInt::one());
        match self.selector(id) {
            Some((selector, value)) => {
                term.selectors.push(selector);
                term.coefficient = BigInt::from(value).pow(exponent);
            }
            None => term.factors.push((id, exponent)),
        }
        term
    }

    /// The rows in which a node is not zero, and its value there, if that is always 1 or always -1.
    fn selector(&mut self, id: NodeId) -> Option<(Selector, i8)> {
        let nodes = self.nodes;
        let node = &nodes[id.index()];
        let sign = match &node.bounds {
            _ if node.rows.is_none() => return None,
            bounds if bounds.within(0, 1) => 1,
            bounds if bounds.within(-1, 0) => -1,
            _ => return None,
        };
        // The graph writes a test for zero among up to three values as `1 - gap^2`.
        let gap = match &node.op {
            &Op::Test(Test::Zero, gap) => Some(gap),
            Op::Linear(constant, parts) if constant.is_one() => match &parts[..] {
                [(square, factor)] if (-factor).is_one() => match &nodes[square.index()].op {
                    Op::Product(factors) if matches!(factors[..], [(_, 2)]) => Some(factors[0].0),
                    _ => None,
                },
                _ => None,
            },
            _ => None,
        };
        let (code, value) = match gap {
            Some(gap) if sign == 1 => self.solve(gap, 0)?,
            _ => self.solve(id, sign)?,
        };
        let first_operand = |id: &NodeId| nodes[id.index()].op.operands().first().copied();
        let source = std::iter::successors(Some(code), first_operand).take(MOST_LEVELS).last()?;
        Some((Selector { source, code, value }, sign))
    }

    /// A code, and the value that it has exactly where `id` has `value`. Nodes that differ by a
    /// constant get the same code.
    fn solve(&mut self, id: NodeId, value: i8) -> Option<(NodeId, i128)> {
        let Op::Linear(constant, parts) = &self.nodes[id.index()].op else {
            return Some((id, value.into()));
        };
        let rest = value - constant;
        let (code, value) = match &parts[..] {
            [(code, sign)] if sign.magnitude().is_one() => (*code, rest * sign),
            _ => {
                let (code, its_constant) = *self.codes.entry(parts).or_insert((id, constant));
                (code, rest + its_constant)
            }
        };
        Some((code, value.to_i128()?))
    }
}

impl Term {
    fn of(constant: &BigInt) -> Term {
        Term { coefficient: constant.clone(), selectors: Vec::new(), factors: Vec::new() }
    }

    fn multiply(&mut self, other: &Term) {
        self.coefficient *= &other.coefficient;
        self.selectors.extend(&other.selectors);
        self.factors.extend(&other.factors);
    }

    fn times(&self, other: &Term) -> Term {
        let mut product = self.clone();
        product.multiply(other);
        product.selectors.sort_unstable();
        product.selectors.dedup();
        product
    }
}
