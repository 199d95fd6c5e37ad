//! Turns steps that were compiled for the receiver into a formula that one party rounds by itself.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::Arc;

use super::Compiler;
use super::cell::Secret;
use super::held::Read;
use super::lineage::Lineage;
use super::presence::Presence;
use crate::decimal::power_of_ten;
use crate::error::{Checked, Fault};
use crate::finish::{Step, StepId};
use crate::formula::{Analysis, Formula, LocalFunction, Term, Unary, Unbounded};
use crate::graph::{Bounds, MAX_BITS, NodeId, Owner};

/// What bounding one term costs of the planner's budget.
const TERM_COST: u64 = 100;

/// A formula with the nodes that are its operands.
pub(super) struct OwnFormula {
    formula: Arc<Formula>,
    operands: Vec<NodeId>,
    lineage: Lineage,
}

impl OwnFormula {
    pub(super) fn is_constant(&self) -> bool {
        self.operands.is_empty()
    }
}

impl Compiler<'_> {
    /// The formula for a step, if one party has all that it reads and can do all that it does.
    pub(super) fn own_formula(&mut self, root: StepId) -> Checked<Option<OwnFormula>> {
        let steps = self.steps_behind(&[root])?;
        let reads: Vec<Read> = steps.iter().filter_map(|&step| self.read_by(step)).collect();
        if self.graph.owner_of(reads.iter().map(|read| read.node)) == Owner::Joint {
            return Ok(None);
        }
        let (mut terms, mut operands) = (Numbered::default(), Numbered::default());
        let mut places: HashMap<StepId, usize> = HashMap::new();
        for step in steps {
            // A step that only reads gets a term once another needs it.
            let mut place = |compiler: &mut Self, step: StepId| match compiler.read_by(step) {
                Some(Read { node, scale, .. }) => {
                    terms.place(Term::Operand { index: operands.place(node), scale, present: None })
                }
                None => places[&step],
            };
            let term = match self.finish.get(step).clone() {
                _ if self.read_by(step).is_some() => {
                    if step == root {
                        place(self, step);
                    }
                    continue;
                }
                Step::Constant(number) => Term::Constant(number),
                Step::OnlyIf { value, present } => {
                    let (Some((value, scale)), Some((present, _))) =
                        (self.node_of(value), self.node_of(present))
                    else {
                        return Ok(None);
                    };
                    let index = operands.place(value);
                    Term::Operand { index, scale, present: Some(operands.place(present)) }
                }
                Step::Binary(operator, a, b) => {
                    Term::Binary(operator, place(self, a), place(self, b))
                }
                Step::Power(a, exponent) => Term::Unary(Unary::Power(exponent), place(self, a)),
                Step::Absolute(a) => Term::Unary(Unary::Absolute, place(self, a)),
                Step::Root(a) => Term::Unary(Unary::Root, place(self, a)),
                Step::Log(a) => Term::Unary(Unary::Log, place(self, a)),
                Step::Exp(a) => Term::Unary(Unary::Exp, place(self, a)),
                Step::Round(a, decimals) => Term::Unary(Unary::Round(decimals), place(self, a)),
                Step::Select(a, b, c) => {
                    Term::Select(place(self, a), place(self, b), place(self, c))
                }
                Step::Present(a) => Term::Present(place(self, a)),
                Step::FirstPresent(steps) => {
                    Term::FirstPresent(steps.into_iter().map(|step| place(self, step)).collect())
                }
                _ => return Ok(None),
            };
            places.insert(step, terms.place(term));
        }
        Ok(Some(OwnFormula {
            formula: Arc::new(Formula { terms: terms.items }),
            operands: operands.items,
            lineage: self.lineages.union(reads.iter().map(|read| read.lineage)),
        }))
    }

    /// The node and the decimals of a step that is a secret or a constant.
    fn node_of(&mut self, step: StepId) -> Option<(NodeId, u32)> {
        match (self.read_by(step), self.finish.get(step)) {
            (Some(read), _) => Some((read.node, read.scale)),
            (None, Step::Constant(number)) => {
                Some((self.graph.constant(number.digits.clone()), number.scale))
            }
            _ => None,
        }
    }

    /// The rounded formula, as a secret that its party computes.
    pub(super) fn round_locally(&mut self, own: OwnFormula, decimals: i32) -> Checked<Secret> {
        let OwnFormula { formula, operands, lineage } = own;
        self.spend(TERM_COST * formula.terms.len() as u64)?;
        let analysis = formula.analyse(decimals, |index, present| {
            let present = present.map_or(NodeId::ONE, |index| operands[index]);
            self.graph.range_where(operands[index], present)
        });
        let Analysis { units: [least, most], domain } =
            analysis.map_err(|reason| self.unbounded(reason))?;

        let mut flags: Vec<NodeId> = domain.flags.iter().map(|&index| operands[index]).collect();
        if !domain.is_complete {
            let function = Arc::new(LocalFunction::is_present(Arc::clone(&formula)));
            flags.push(self.graph.local(function, operands.clone(), Bounds::new(0, 1)));
        }
        let (present, where_present) = (self.graph.multiply_all(flags), Bounds { least, most });
        let bounds = match present {
            NodeId::ONE => where_present.clone(),
            _ => where_present.union(&Bounds::new(0, 0)),
        };
        let function = Arc::new(LocalFunction::rounded(formula, decimals));
        let units = self.graph.local(function, operands, bounds);
        self.graph.note_zero_unless(units, present, where_present);
        Ok(Secret {
            value: self.graph.scale(units, power_of_ten(decimals.min(0).unsigned_abs())),
            scale: decimals.max(0).unsigned_abs(),
            present: Presence::of(present).with(lineage),
        })
    }

    fn unbounded(&self, reason: Unbounded) -> Fault {
        let near_zero = |what: &str, example: &str| {
            self.fault(
                format!("the declared ranges do not keep {what} here away from zero, so the result has no bounds"),
                format!("narrow the ranges, or round that first, as in `{example}`"),
            )
        };
        match reason {
            Unbounded::Divisor => near_zero("a divisor", "x / round(y, 6)"),
            Unbounded::Logarithm => near_zero("the argument of a `log`", "log(round(x, 6))"),
            Unbounded::TooLarge => self.fault(
                format!("the declared ranges let a part of this pass the limit of {MAX_BITS} bits for a value"),
                "narrow the ranges, or scale the argument of `exp` down",
            ),
        }
    }
}

/// Items without repeats, in the order in which they first came.
struct Numbered<T> {
    items: Vec<T>,
    places: HashMap<T, usize>,
}

impl<T> Default for Numbered<T> {
    fn default() -> Self {
        Numbered { items: Vec::new(), places: HashMap::new() }
    }
}

impl<T: Clone + Eq + Hash> Numbered<T> {
    fn place(&mut self, item: T) -> usize {
        *self.places.entry(item).or_insert_with_key(|item| {
            self.items.push(item.clone());
            self.items.len() - 1
        })
    }
}
