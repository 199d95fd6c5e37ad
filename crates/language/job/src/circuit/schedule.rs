//! The order in which gates run, and when their values can be dropped.
//!
//! Rows stream: a *pass* runs some gates on one block of rows after another, and leaves only its
//! sums behind. A gate on rows that needs such a sum waits for a later pass.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::{Circuit, Gate, Shape};

/// How the walker orders gates.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    /// One gate at a time, each as late as can be, so that few values are held.
    DepthFirst,
    /// The gates of one level and kind in one batch, so that an interactive protocol needs few
    /// rounds.
    ByLevel,
}

/// Steps that run once, or once for each block of some rows.
pub(super) struct Pass {
    pub rows: Option<Shape>,
    pub steps: Vec<Step>,
    /// Single values that nothing needs after the last block.
    pub last_used: Vec<usize>,
}

pub(super) struct Step {
    pub action: Action,
    /// Wires that nothing needs after this step.
    pub last_used: Vec<usize>,
}

pub(super) enum Action {
    /// Computes these wires as one batch. There are several only if all are products, all tests,
    /// all maxima or all rankings.
    Compute(Vec<usize>),
    Output(usize),
}

/// A wire to compute, and the output that it is, if any.
type Target = (usize, Option<usize>);

/// Orders the gates that `outputs` need. Outputs over the same rows come in one pass, in the order
/// given.
pub(super) fn schedule(circuit: &Circuit, outputs: &[usize], order: Order) -> Vec<Pass> {
    let wires = &circuit.wires;
    let mut stages = vec![0; wires.len()];
    for (index, wire) in wires.iter().enumerate() {
        stages[index] = wire.gate.operands().map(|operand| stages[operand]).max().unwrap_or(0)
            + usize::from(wire.gate.reduces());
    }
    let targets = || outputs.iter().map(|&output| (circuit.outputs[output].wire, Some(output)));
    let last_rows = targets()
        .filter(|&(wire, _)| wires[wire].shape.rows.is_some())
        .map(|(wire, _)| stages[wire])
        .max();

    // Within a stage, single values sort before rows.
    let mut passes: BTreeMap<(usize, Option<Shape>), Vec<Target>> = BTreeMap::new();
    for (wire, output) in targets() {
        let key = wires[wire]
            .shape
            .rows
            .map_or((stages[wire], None), |_| (last_rows.unwrap_or(0), Some(wires[wire].shape)));
        passes.entry(key).or_default().push((wire, output));
    }
    let live = circuit.needed_by(outputs);
    for (index, wire) in wires.iter().enumerate().filter(|&(index, _)| live[index]) {
        for operand in wire.gate.operands() {
            let shape = wires[operand].shape;
            if wire.gate.reduces() {
                passes.entry((stages[operand], Some(shape))).or_default().push((index, None));
            } else if shape.rows.is_none() && wire.shape.rows.is_some() {
                passes.entry((stages[operand], None)).or_default().push((operand, None));
            }
        }
    }

    let mut computed = vec![false; wires.len()];
    let pass = |((_, rows), targets): ((usize, Option<Shape>), Vec<Target>)| {
        let actions = depth_first(circuit, &targets, &mut computed);
        let actions = if order == Order::ByLevel { by_level(circuit, actions) } else { actions };
        Pass {
            rows,
            steps: actions
                .into_iter()
                .map(|action| Step { action, last_used: Vec::new() })
                .collect(),
            last_used: Vec::new(),
        }
    };
    let mut passes: Vec<Pass> = passes.into_iter().map(pass).collect();
    mark_last_uses(circuit, &mut passes);
    passes
}

impl Circuit {
    /// The inputs that `outputs` depend on, in order.
    pub fn inputs_of(&self, outputs: &[usize]) -> Vec<usize> {
        if self.wires.is_empty() {
            return Vec::new();
        }
        let live = self.wires.iter().zip(self.needed_by(outputs)).filter(|(_, needed)| *needed);
        live.filter_map(
            |(wire, _)| if let Gate::Input(input) = wire.gate { Some(input) } else { None },
        )
        .collect()
    }

    fn needed_by(&self, outputs: &[usize]) -> Vec<bool> {
        let mut needed = vec![false; self.wires.len()];
        outputs.iter().for_each(|&output| needed[self.outputs[output].wire] = true);
        for (index, wire) in self.wires.iter().enumerate().rev() {
            if needed[index] {
                wire.gate.operands().for_each(|operand| needed[operand] = true);
            }
        }
        needed
    }
}

/// Orders one pass's gates depth first. Single values stay `computed` for later passes, while rows
/// are computed again.
fn depth_first(circuit: &Circuit, targets: &[Target], computed: &mut [bool]) -> Vec<Action> {
    let (mut actions, mut rows) = (Vec::new(), Vec::new());
    for &(target, output) in targets {
        let mut stack = vec![(target, false)];
        while let Some((index, ready)) = stack.pop() {
            let wire = &circuit.wires[index];
            if computed[index] {
                continue;
            } else if ready {
                computed[index] = true;
                rows.extend(wire.shape.rows.map(|_| index));
                actions.push(Action::Compute(vec![index]));
            } else {
                stack.push((index, true));
                stack.extend(wire.gate.operands().rev().map(|operand| (operand, false)));
            }
        }
        actions.extend(output.map(Action::Output));
    }
    rows.into_iter().for_each(|index| computed[index] = false);
    actions
}

/// Regroups a pass's actions, so that the gates of each level that take rounds form one batch for
/// each kind.
fn by_level(circuit: &Circuit, actions: Vec<Action>) -> Vec<Action> {
    #[derive(PartialEq, Eq, PartialOrd, Ord)]
    enum Kind {
        Products,
        Tests,
        Maxima,
        Rankings,
        Free,
    }
    let mut levels: HashMap<usize, usize> = HashMap::new();
    let mut batches: BTreeMap<(usize, Kind), Vec<usize>> = BTreeMap::new();
    let (computations, outputs): (Vec<_>, Vec<_>) =
        actions.into_iter().partition(|action| matches!(action, Action::Compute(_)));
    for index in computations.iter().flat_map(|action| action.computes()).copied() {
        let gate = &circuit.wires[index].gate;
        let kind = match gate {
            Gate::Multiply(..) => Kind::Products,
            Gate::Test(..) => Kind::Tests,
            Gate::Max(..) => Kind::Maxima,
            Gate::Ranked { .. } => Kind::Rankings,
            _ => Kind::Free,
        };
        let ready =
            gate.operands().filter_map(|operand| levels.get(&operand).copied()).max().unwrap_or(0);
        let level = ready + usize::from(kind != Kind::Free);
        levels.insert(index, level);
        batches.entry((level, kind)).or_default().push(index);
    }
    let split = |((_, kind), wires): ((usize, Kind), Vec<usize>)| match kind {
        Kind::Free => wires.into_iter().map(|wire| Action::Compute(vec![wire])).collect(),
        _ => vec![Action::Compute(wires)],
    };
    batches.into_iter().flat_map(split).chain(outputs).collect()
}

/// Finds the last use of each wire, after which its value can be dropped.
fn mark_last_uses(circuit: &Circuit, passes: &mut [Pass]) {
    let mut used_later = HashSet::new();
    for pass in passes.iter_mut().rev() {
        let mut rows_used_later = HashSet::new();
        for step in pass.steps.iter_mut().rev() {
            let used: Vec<usize> = match &step.action {
                Action::Compute(wires) => {
                    wires.iter().flat_map(|&wire| circuit.wires[wire].gate.operands()).collect()
                }
                Action::Output(output) => vec![circuit.outputs[*output].wire],
            };
            for wire in used {
                match (circuit.wires[wire].shape.rows, pass.rows) {
                    (Some(_), _) if rows_used_later.insert(wire) => step.last_used.push(wire),
                    (None, None) if used_later.insert(wire) => step.last_used.push(wire),
                    (None, Some(_)) if used_later.insert(wire) => pass.last_used.push(wire),
                    _ => {}
                }
            }
        }
    }
}

impl Action {
    fn computes(&self) -> &[usize] {
        match self {
            Action::Compute(wires) => wires,
            Action::Output(_) => &[],
        }
    }
}
