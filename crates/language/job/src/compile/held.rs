//! Holds back what the argument of a `round` would hand to the receiver.
//!
//! The argument is compiled into the receiver's steps like any other expression, but those that
//! read a secret are only reserved. If one party can compute the rounded value, the steps become its
//! formula, and nothing is ever opened. Otherwise they are *released* to the receiver.

use std::collections::{HashMap, HashSet};

use super::Compiler;
use super::lineage::Lineage;
use crate::error::{Checked, Span};
use crate::finish::{Shown, Step, StepId};
use crate::graph::NodeId;

#[derive(Default)]
pub(super) struct Holding {
    /// Whether the expression being compiled serves only as part of the argument of a `round`.
    pub is_on: bool,
    /// What each reserved step reads, and whether it was held back.
    reads: HashMap<StepId, (Read, bool)>,
    /// The operands that a party may use and the receiver may not, each with the operation's place.
    barred: HashMap<StepId, Span>,
}

/// The secret that a step reads: `node / 10^scale`.
#[derive(Clone, Copy)]
pub(super) struct Read {
    pub node: NodeId,
    pub scale: u32,
    pub lineage: Lineage,
}

impl Holding {
    /// Records a step that the receiver is given unless it is withheld.
    pub(super) fn note_opened(&mut self, step: StepId, read: Read) {
        self.reads.insert(step, (read, false));
    }

    pub(super) fn bar(&mut self, step: StepId, span: Span) {
        self.barred.insert(step, span);
    }
}

impl Compiler<'_> {
    /// A step that stands for a secret, and opens nothing until it is released.
    pub(super) fn hold(&mut self, read: Read) -> Checked<StepId> {
        let step = self.finish.reserve(self.graph.node(read.node), read.scale);
        self.holding.reads.insert(step, (read, true));
        self.spend(4)?;
        Ok(step)
    }

    /// What a step reads, if it only reads a secret.
    pub(super) fn read_by(&self, step: StepId) -> Option<Read> {
        match (self.holding.reads.get(&step), self.finish.get(step)) {
            (Some(&(read, _)), _) => Some(read),
            (None, &Step::Opened { index, scale }) => {
                Some(Read { node: self.finish.openings[index].node, scale, lineage: Lineage::NONE })
            }
            _ => None,
        }
    }

    /// The steps that `roots` are computed from, with themselves. Each comes after its operands, in
    /// an order that does not depend on when they were compiled.
    pub(super) fn steps_behind(&mut self, roots: &[StepId]) -> Checked<Vec<StepId>> {
        let (mut order, mut seen) = (Vec::new(), HashSet::new());
        let mut stack: Vec<_> = roots.iter().map(|&root| (root, false)).collect();
        while let Some((step, is_ready)) = stack.pop() {
            if is_ready {
                order.push(step);
            } else if seen.insert(step) {
                let operands = self.finish.get(step).operands();
                self.spend(1 + operands.len() as u64)?;
                stack.push((step, true));
                stack.extend(operands.into_iter().rev().map(|operand| (operand, false)));
            }
        }
        Ok(order)
    }

    /// The place of an operation in `steps` that the receiver may not be given the operands of.
    pub(super) fn barred_among(&self, steps: &[StepId]) -> Option<Span> {
        steps.iter().find_map(|step| self.holding.barred.get(step).copied())
    }

    /// Hands the receiver what has been held back among `steps`.
    pub(super) fn release(&mut self, steps: &[StepId]) -> Checked<()> {
        if let Some(span) = self.barred_among(steps) {
            self.graph.origin = span;
            return Err(self.secret_after_clear());
        }
        for &step in steps {
            let Some(&(read, true)) = self.holding.reads.get(&step) else { continue };
            self.keep_value_in_join(read.node)?;
            if read.lineage == Lineage::NONE {
                self.opening.nodes.push(read.node);
                let value = self.read(read.node, read.scale);
                self.finish.settle(step, value, Shown::Always);
            } else {
                self.open_if_shown(step, read);
            }
        }
        Ok(())
    }
}
