//! Reveals secrets to the receiver, and records that for the disclosure that the parties approve.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::cell::{Cell, Secret};
use super::coverage::Coverage;
use super::held::Read;
use super::lineage::Lineage;
use super::{Compiler, Operand, Value};
use crate::decimal::Decimal;
use crate::error::{Checked, Span};
use crate::finish::{MAX_FINISH_BITS, Step, StepId};
use crate::graph::NodeId;
use crate::syntax::Operator;

/// Each output's disclosure spells out all its operands, so a note costs this much of the planner's
/// budget for every `NOTE_BYTES` of its text.
const NOTE_COST: u64 = 8;
const NOTE_BYTES: usize = 256;

/// What a definition hands to the receiver.
#[derive(Clone)]
pub(crate) struct Revealed {
    /// Descriptions of the operands that the receiver learns because it finishes them in the clear.
    pub operands: BTreeSet<Arc<str>>,
    /// The rows that its aggregates cover, in a job with a join.
    pub coverage: BTreeSet<Arc<Coverage>>,
    /// Its place in `Program::opened`.
    pub index: usize,
}

/// The secrets that a definition hands to the receiver.
#[derive(Default)]
pub(crate) struct OpenedNodes {
    /// They are listed as they are when nothing is withheld.
    pub nodes: Vec<NodeId>,
    /// The factors of each row-wise product that its aggregates take, apart from what `min_count`
    /// covers.
    pub uncovered: Vec<Vec<NodeId>>,
    /// Whether it takes a median or another quantile.
    pub has_quantile: bool,
    /// The definitions that it uses, by their place in `Program::opened`.
    pub through: Vec<usize>,
    /// Those that it uses only in what a party rounds, so that it hands over nothing that they do.
    pub through_round: Vec<usize>,
}

impl Compiler<'_> {
    /// An operand of a step that the receiver finishes. It may be a secret total only if `totals_allowed`.
    pub(super) fn clear_operand(&mut self, cell: &Cell, totals_allowed: bool) -> Checked<StepId> {
        if let Cell::Secret(secret) = cell {
            let ids = [secret.value, secret.present.exact, secret.present.strict];
            let varies = ids.iter().any(|&id| self.graph.node(id).rows.is_some());
            if self.as_constant(cell).is_none() && (varies || !totals_allowed) {
                if !self.holding.is_on {
                    return Err(self.secret_after_clear());
                }
                let step = self.reveal(cell)?;
                self.holding.bar(step, self.graph.origin);
                return Ok(step);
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
        let (lineage, present) = (present.lineage, self.choose_presence(present, &[]));
        let shown = self.graph.multiply(value, present);
        let value = self.reveal_node(shown, scale, lineage)?;
        if present == NodeId::ONE {
            return Ok(value);
        }
        let present = self.reveal_node(present, 0, lineage)?;
        self.step(Step::OnlyIf { value, present })
    }

    pub(super) fn reveal_node(
        &mut self,
        id: NodeId,
        scale: u32,
        lineage: Lineage,
    ) -> Checked<StepId> {
        let read = Read { node: id, scale, lineage };
        if self.holding.is_on && (lineage != Lineage::NONE || self.graph.as_constant(id).is_none())
        {
            return self.hold(read);
        }
        self.keep_value_in_join(id)?;
        if lineage != Lineage::NONE {
            return self.reveal_if_shown(read);
        }
        self.opening.nodes.push(id);
        let step = self.read(id, scale);
        self.step(step)
    }

    /// Refuses to hand the receiver a node that varies over the positions of a join.
    pub(super) fn keep_value_in_join(&self, id: NodeId) -> Checked<()> {
        self.keep_in_join(self.graph.node(id).rows, "hands the receiver a value for each key")
    }

    /// The step that reads a node, which is opened unless it is a constant.
    pub(super) fn read(&mut self, id: NodeId, scale: u32) -> Step {
        match self.graph.as_constant(id) {
            Some(value) => Step::Constant(Decimal::new(value.clone(), scale)),
            None => {
                let index = self.finish.open(id, self.graph.node(id), self.graph.origin);
                Step::Opened { index, scale }
            }
        }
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
    pub(super) fn note_operands(&mut self, operator: Operator, operands: [Operand; 2]) {
        let mut clear = operator == Operator::Divide;
        for operand in operands {
            operand.value.each_cell(&mut |cell, _| clear |= matches!(cell, Cell::Finished(_)));
        }
        operands
            .into_iter()
            .filter(|_| clear)
            .for_each(|operand| self.note_revealed(operand.value, operand.shown));
    }

    pub(super) fn note_revealed(&mut self, value: &Value, shown: Span) {
        let (mut secret, mut rows) = (false, false);
        value.each_cell(&mut |cell, party| {
            if matches!(cell, Cell::Secret(_)) && self.as_constant(cell).is_none() {
                secret = true;
                rows |= party.is_some();
            }
        });
        if secret {
            self.note(if rows { "every row of" } else { "the value of" }, shown, "");
        }
    }

    /// Notes that the receiver learns something of the expression at `shown`.
    pub(super) fn note(&mut self, before: &str, shown: Span, after: &str) {
        let expression = self.written(shown);
        self.operands.insert(format!("{before} `{expression}`{after}").into());
    }

    /// Records that the current definition reveals whatever a `[let]` that it uses does.
    pub(super) fn note_use(&mut self, used: Revealed) -> Checked<()> {
        let coverage = used.coverage.iter().map(|note| note.aggregate.len() + note.rows.len());
        let lengths = used.operands.iter().map(|operand| operand.len()).chain(coverage);
        let lengths = lengths.map(|length| length.div_ceil(NOTE_BYTES) as u64);
        self.spend(NOTE_COST * lengths.sum::<u64>())?;
        self.operands.extend(used.operands);
        self.coverage.extend(used.coverage);
        self.opening.through.push(used.index);
        Ok(())
    }

    pub(super) fn end_definition(&mut self) -> Revealed {
        self.opened.push(std::mem::take(&mut self.opening));
        Revealed {
            operands: std::mem::take(&mut self.operands),
            coverage: std::mem::take(&mut self.coverage),
            index: self.opened.len() - 1,
        }
    }
}
