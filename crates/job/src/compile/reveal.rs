//! Where secrets pass to the receiver, and the notes that tell the parties so.

use super::cell::{Cell, Secret};
use super::{Compiler, Value};
use crate::decimal::Decimal;
use crate::error::{Checked, Span};
use crate::finish::{MAX_FINISH_BITS, Step, StepId};
use crate::graph::Id;
use crate::syntax::Operator;

impl Compiler<'_> {
    /// An operand of a step that the receiver finishes. It may be a secret total only if `totals_allowed`.
    pub(super) fn clear_operand(&mut self, cell: &Cell, totals_allowed: bool) -> Checked<StepId> {
        if let Cell::Secret(secret) = cell {
            let varies =
                [secret.value, secret.present].iter().any(|&id| self.graph.node(id).rows.is_some());
            if self.as_constant(cell).is_none() && (varies || !totals_allowed) {
                return Err(self.secret_after_clear());
            }
        }
        self.reveal(cell)
    }

    /// Hands a cell to the receiver. The caller notes it, unless it is an output.
    pub(super) fn reveal(&mut self, cell: &Cell) -> Checked<StepId> {
        if let Cell::Finished(step) = cell {
            return Ok(*step);
        }
        let Secret { value, scale, present } = self.secret(cell)?;
        let shown = self.graph.multiply(value, present);
        let value = self.reveal_node(shown, scale)?;
        if present == Id::ONE {
            return Ok(value);
        }
        let present = self.reveal_node(present, 0)?;
        self.step(Step::OnlyIf { value, present })
    }

    pub(super) fn reveal_node(&mut self, id: Id, scale: u32) -> Checked<StepId> {
        let step = match self.graph.as_constant(id) {
            Some(value) => Step::Constant(Decimal::new(value.clone(), scale)),
            None => self.finish.opening(id, self.graph.node(id), scale, self.graph.origin),
        };
        self.step(step)
    }

    pub(super) fn step(&mut self, step: Step) -> Checked<StepId> {
        let (id, bits) = self.finish.push(step);
        if bits > MAX_FINISH_BITS {
            let cause = format!("this passes the limit of {MAX_FINISH_BITS} bits for a fraction");
            return Err(self.fault(cause, "lower the exponent, or combine fewer quotients"));
        }
        self.spend(4 + (bits / 256).pow(2))?;
        Ok(id)
    }

    /// Notes the secret operands that `operator` will hand to the receiver.
    pub(super) fn note_operands(&mut self, operator: Operator, operands: [(&Value, Span); 2]) {
        let mut clear = operator == Operator::Divide;
        for (value, _) in operands {
            value.each_cell(&mut |cell, _| clear |= matches!(cell, Cell::Finished(_)));
        }
        operands
            .into_iter()
            .filter(|_| clear)
            .for_each(|(value, span)| self.note_revealed(value, span));
    }

    pub(super) fn note_revealed(&mut self, value: &Value, span: Span) {
        let (mut secret, mut rows) = (false, false);
        value.each_cell(&mut |cell, party| {
            if matches!(cell, Cell::Secret(_)) && self.as_constant(cell).is_none() {
                secret = true;
                rows |= party.is_some();
            }
        });
        if secret {
            self.note(format!(
                "{} of `{}`",
                if rows { "every row" } else { "the value" },
                self.job.text.quote(span)
            ));
        }
    }
}
