//! Tracks the rows in which a cell is present, that is, not missing. `and`, `or` and `if` follow
//! SQL's three-valued logic.
//!
//! Other operators are *strict*: their result is missing if any operand is. That rule is a plain
//! product, which each party can fold into what it uploads anyway, and it often gives the same
//! answer as SQL's: `where = p and q` drops a row whether that is false or missing. So a cell
//! carries both forms, and an aggregate or an output takes the strict one if that provably does.

use std::collections::HashMap;

use super::Compiler;
use super::cell::Secret;
use super::lineage::Lineage;
use crate::graph::{EqualityProver, NodeId};
use crate::syntax::Operator;

/// When a cell has a value. Its two nodes are 1 or 0, and are the same node unless `and`, `or` or `if` is behind the cell.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Presence {
    /// This is 1 where the cell is present by SQL's rules.
    pub exact: NodeId,
    /// This is 1 where no operand behind the cell is missing, which implies that the cell is
    /// present.
    pub strict: NodeId,
    /// The cell is withheld as a whole if one of these is. Unlike a missing operand, a withheld one
    /// always passes that on, even to an `or` that the other operand decides.
    pub lineage: Lineage,
}

/// The compiler's state for SQL's three-valued logic.
#[derive(Default)]
pub(super) struct NullLogic {
    /// Set once the whole job is known to have the same answers under the strict rule.
    strict_suffices: bool,
    /// Whether an exact form was built, and whether one was taken.
    built: bool,
    taken: bool,
    cases: EqualityProver,
    /// For the value and presence of a result of `and` or `or`, a shallower form of their product.
    truths: HashMap<[NodeId; 2], NodeId>,
}

impl Presence {
    pub(super) const ALWAYS: Presence = Presence::of(NodeId::ONE);

    pub(super) const fn of(id: NodeId) -> Presence {
        Presence { exact: id, strict: id, lineage: Lineage::NONE }
    }

    /// The same rows, of a value that has this lineage.
    pub(super) fn with(self, lineage: Lineage) -> Presence {
        Presence { lineage, ..self }
    }

    /// Applies `step` to both forms.
    pub(super) fn map(self, mut step: impl FnMut(NodeId) -> NodeId) -> Presence {
        let strict = step(self.strict);
        let exact = if self.has_one_form() { strict } else { step(self.exact) };
        Presence { exact, strict, ..self }
    }

    fn has_rows_of(self, other: Presence) -> bool {
        self.with(other.lineage) == other
    }

    fn has_one_form(self) -> bool {
        self.exact == self.strict
    }
}

impl NullLogic {
    pub(super) fn strict() -> NullLogic {
        NullLogic { strict_suffices: true, ..NullLogic::default() }
    }

    /// Whether exact forms were added to the graph, and none of them was used.
    pub(super) fn was_needless(&self) -> bool {
        self.built && !self.taken
    }
}

impl Compiler<'_> {
    /// The presence of a strict operator's result.
    pub(super) fn all_present(&mut self, operands: &[Presence]) -> Presence {
        let strict = self.graph.multiply_all(operands.iter().map(|operand| operand.strict));
        let lineage = self.lineages.union(operands.iter().map(|operand| operand.lineage));
        if operands.iter().all(|operand| operand.has_one_form()) {
            return Presence::of(strict).with(lineage);
        }
        let exact = self.graph.multiply_all(operands.iter().map(|operand| operand.exact));
        Presence { exact, strict, lineage }
    }

    /// Compiles `a and b`, or `a or b`. Where one operand decides the result, the other's value has
    /// no effect, so `value` is right even if that one is missing.
    pub(super) fn and_or(&mut self, operator: Operator, a: Secret, b: Secret) -> Secret {
        let is_and = operator == Operator::And;
        let mut present = self.all_present(&[a.present, b.present]);
        let value = match is_and {
            true => self.graph.multiply(a.value, b.value),
            false => self.graph.any([a.value, b.value]),
        };
        if !a.present.has_rows_of(b.present) && !self.logic.strict_suffices {
            let ([a_true, a_false], [b_true, b_false]) = (self.outcomes(a), self.outcomes(b));
            let (trues, falses, graph) = ([a_true, b_true], [a_false, b_false], &mut self.graph);
            let [is_true, is_false] = match is_and {
                true => [graph.multiply_all(trues), graph.any(falses)],
                false => [graph.any(trues), graph.multiply_all(falses)],
            };
            present.exact = graph.one_of([is_true, is_false]);
            self.logic.truths.insert([value, present.exact], is_true);
            self.logic.truths.insert([graph.not(value), present.exact], is_false);
        }
        Secret { value, scale: 0, present }
    }

    /// The presence of `if(condition, then, otherwise)`.
    pub(super) fn branch_present(
        &mut self,
        condition: Secret,
        then: Presence,
        otherwise: Presence,
    ) -> Presence {
        let mut present = self.all_present(&[condition.present, then, otherwise]);
        if !then.has_rows_of(otherwise) && !self.logic.strict_suffices {
            let [is_true, is_false] = self.outcomes(condition);
            let taken = [
                self.graph.multiply(is_true, then.exact),
                self.graph.multiply(is_false, otherwise.exact),
            ];
            present.exact = self.graph.one_of(taken);
        }
        present
    }

    /// Those of `rows` in which `condition` is true.
    pub(super) fn filter(&mut self, rows: Presence, condition: Secret) -> Presence {
        let Secret { value, present, .. } = condition;
        let strict = self.graph.multiply_all([rows.strict, value, present.strict]);
        let lineage = self.lineages.union([rows.lineage, present.lineage]);
        if rows.has_one_form() && present.has_one_form() {
            return Presence::of(strict).with(lineage);
        }
        let is_true = self.truth(value, present.exact);
        Presence { exact: self.graph.multiply(rows.exact, is_true), strict, lineage }
    }

    /// Chooses the strict form if it provably equals the exact one in every row in which none of
    /// `factors` is zero, and otherwise the exact form.
    pub(super) fn choose_presence(&mut self, present: Presence, factors: &[NodeId]) -> NodeId {
        let Presence { exact, strict, .. } = present;
        if present.has_one_form() || self.logic.cases.agree(&self.graph, exact, strict, factors) {
            return strict;
        }
        self.logic.taken = true;
        exact
    }

    /// The nodes that are 1 where a condition is true, and where it is false. Both are 0 where it
    /// is missing.
    fn outcomes(&mut self, condition: Secret) -> [NodeId; 2] {
        let Secret { value, present, .. } = condition;
        self.logic.built = true;
        self.logic.cases.introduce(&self.graph, [present.strict, value]);
        [value, self.graph.not(value)].map(|value| self.truth(value, present.exact))
    }

    fn truth(&mut self, value: NodeId, present: NodeId) -> NodeId {
        let known = self.logic.truths.get(&[value, present]).copied();
        known.unwrap_or_else(|| self.graph.multiply(value, present))
    }
}
