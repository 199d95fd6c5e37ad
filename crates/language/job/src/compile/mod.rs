//! Compiles a job's expressions into a graph of secret integers, and into the steps that finish
//! them in the clear.

mod aggregate;
mod align;
mod blank;
mod by;
mod by_key;
mod category;
mod cell;
mod coalesce;
mod column;
mod coverage;
mod cut;
mod dataset;
mod date;
mod expression;
mod extreme;
mod formula;
mod functions;
mod groups;
mod held;
mod inference;
mod joined;
mod lineage;
mod matrix;
mod moments;
mod order;
mod presence;
mod quantile;
mod rest;
mod reveal;
mod round;
mod signatures;
mod subdivide;
mod support;
mod unknown;
mod withhold;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use self::category::{DerivedCategories, Labels};
use self::cell::Cell;
pub use self::coverage::Coverage;
use self::expression::Operand;
use self::held::Holding;
use self::lineage::Lineages;
use self::presence::NullLogic;
pub(crate) use self::reveal::OpenedNodes;
use self::reveal::Revealed;
use self::withhold::Withholding;
use crate::decimal::MAX_DIGITS;
use crate::error::{Checked, Fault, Span, shorten};
use crate::file::{Definition, Job};
use crate::finish::{Finish, StepId};
use crate::graph::{Bounds, ExceededLimit, Graph, MAX_BITS, Node, NodeId, Source};
use crate::join::Join;
use crate::layout::{Entry, Layout};
use crate::pairing::Pairing;
use crate::shape::Shaped;

type Value = Shaped<Cell>;

/// A compiled job.
pub(crate) struct Program {
    pub nodes: Vec<Node>,
    pub finish: Finish,
    /// The outputs, in the order of `Job::outputs`.
    pub outputs: Vec<CompiledOutput>,
    /// The indices in `Job::lets` of those that some output uses.
    pub used_lets: Vec<usize>,
    /// What each of those definitions and each output reveals, in the order in which they were
    /// compiled.
    pub opened: Vec<OpenedNodes>,
    /// The differences between the digests of paired parties' row keys. All are zero if the keys
    /// match.
    pub guards: Vec<NodeId>,
    /// What the parties with a dataset upload.
    pub stored: Vec<(NodeId, Bounds)>,
    pub pairing: Pairing,
    /// The parties behind each `all.column`.
    pub concatenations: BTreeMap<String, Vec<usize>>,
    /// The first aggregate whose small groups no party can withhold alone.
    pub joint_withholding: Option<Span>,
}

pub(crate) struct CompiledOutput {
    pub steps: Shaped<StepId>,
    pub revealed: Revealed,
    pub layout: Layout,
}

pub(crate) fn compile(job: &Job) -> Checked<Program> {
    let order = order::lets(job)?;
    if !job.aligns_by_join() {
        return compile_with(job, order, None, NullLogic::default());
    }
    // Which parties are joined decides what their columns are, so a first try finds whom the
    // outputs pair. If that fails, the try with a join of those found so far says better why.
    let mut trial = Compiler::new(job, None, NullLogic::strict());
    let tried = trial.definitions(&order.0).map(drop);
    let join = Join::new(job, &trial.pairing.classes())?;
    drop(trial);
    let program = compile_with(job, order, join, NullLogic::default())?;
    tried.map(|()| program)
}

fn compile_with(
    job: &Job,
    (used, unused): (Vec<usize>, Vec<usize>),
    join: Option<Join>,
    logic: NullLogic,
) -> Checked<Program> {
    let mut compiler = Compiler::new(job, join.clone(), logic);
    let stored = compiler.stored();
    let outputs = compiler.definitions(&used)?;
    compiler.withhold()?;
    // The plan's digest covers every node, and must not depend on those that were only tried out.
    if compiler.logic.was_needless() {
        drop(compiler);
        return compile_with(job, (used, unused), join, NullLogic::strict());
    }
    let guards = compiler.guards()?;

    // A `let` that no output uses is checked, but must neither reveal nor pair anything. Nor may it
    // narrow a bound, which it could do on the strength of a pairing that nobody then checks.
    let (finish, pairing, concatenations) =
        (compiler.finish.clone(), compiler.pairing.clone(), compiler.concatenations.clone());
    let opened = std::mem::take(&mut compiler.opened);
    let joint_withholding = compiler.withholding.joint;
    let nodes = (!unused.is_empty()).then(|| compiler.graph.nodes().to_vec());
    unused.into_iter().try_for_each(|index| compiler.define(index))?;
    Ok(Program {
        nodes: nodes.unwrap_or_else(|| compiler.graph.into_nodes()),
        finish,
        outputs,
        used_lets: used,
        opened,
        guards,
        stored,
        pairing,
        concatenations,
        joint_withholding,
    })
}

struct Compiler<'a> {
    job: &'a Job,
    graph: Graph,
    finish: Finish,
    pairing: Pairing,
    logic: NullLogic,
    lineages: Lineages,
    withholding: Withholding,
    holding: Holding,
    /// For each `[let]`, whether it serves only in the arguments of `round`.
    only_rounded: Vec<bool>,
    lets: Vec<Option<(Value, Revealed)>>,
    /// The text of the definition being compiled.
    shown: &'a str,
    /// What that definition has revealed so far, in words.
    operands: BTreeSet<Arc<str>>,
    /// The rows that its aggregates cover, in words.
    coverage: BTreeSet<Arc<Coverage>>,
    /// What it has revealed so far, as nodes.
    opening: OpenedNodes,
    /// What each earlier definition revealed.
    opened: Vec<OpenedNodes>,
    concatenations: BTreeMap<String, Vec<usize>>,
    derived: DerivedCategories,
    /// A number for each category that stands in a `by`, by its labels in each part.
    by_categories: HashMap<Vec<Labels>, usize>,
    /// For each space that repeats keys, an operand of the current operation that runs over it,
    /// and its place in `shown`.
    repeated_keys: HashMap<usize, (Cell, Span)>,
}

impl<'job> Compiler<'job> {
    fn new(job: &'job Job, join: Option<Join>, logic: NullLogic) -> Self {
        let pairing = Pairing::new(job, join);
        Compiler {
            job,
            graph: Graph::new(&pairing),
            finish: Finish::default(),
            pairing,
            logic,
            lineages: Lineages::default(),
            withholding: Withholding::default(),
            holding: Holding::default(),
            only_rounded: order::only_rounded(job),
            lets: vec![None; job.lets.len()],
            shown: "",
            operands: BTreeSet::new(),
            coverage: BTreeSet::new(),
            opening: OpenedNodes::default(),
            opened: Vec::new(),
            concatenations: BTreeMap::new(),
            derived: DerivedCategories::default(),
            by_categories: HashMap::new(),
            repeated_keys: HashMap::new(),
        }
    }

    /// Compiles the `[let]` definitions with these indices, and then the outputs.
    fn definitions(&mut self, lets: &[usize]) -> Checked<Vec<CompiledOutput>> {
        lets.iter().try_for_each(|&index| self.define(index))?;
        self.job.outputs.iter().map(|output| self.output(output)).collect()
    }

    fn define(&mut self, index: usize) -> Checked<()> {
        let definition = &self.job.lets[index];
        self.shown = &definition.shown;
        self.holding.is_on = self.only_rounded[index];
        let value = self.evaluate(&definition.expression)?;
        self.holding.is_on = false;
        self.lets[index] = Some((value, self.end_definition()));
        Ok(())
    }

    fn output(&mut self, output: &'job Definition) -> Checked<CompiledOutput> {
        self.shown = &output.shown;
        let value = self.evaluate(&output.expression)?;
        let mut spaces = Vec::new();
        value.each_cell(&mut |_, space| spaces.push(space));
        spaces
            .into_iter()
            .try_for_each(|space| self.keep_in_join(space, "has a value for each key"))?;
        let steps = value.try_map(&mut |cell| match cell {
            Cell::Date(date) => self.reveal_date(*date),
            _ => self.reveal(cell),
        })?;
        self.within_limits()?;
        Ok(CompiledOutput { steps, revealed: self.end_definition(), layout: value.layout() })
    }

    /// The nodes that are all zero if paired parties have the same row keys. A join needs none.
    fn guards(&mut self) -> Checked<Vec<NodeId>> {
        let mut guards = Vec::new();
        for class in self.pairing.classes().into_iter().filter(|_| !self.job.aligns_by_join()) {
            let mut keyed =
                class.into_iter().filter(|&party| !self.job.parties[party].schema.key.is_empty());
            let Some(first) = keyed.next() else { continue };
            for (party, limb) in
                keyed.flat_map(|party| (0..KEY_DIGEST_LIMBS).map(move |limb| (party, limb)))
            {
                let [a, b] = [first, party].map(|party| {
                    self.graph.source(party, Source::KeyDigest(limb), Bounds::new(0, u16::MAX))
                });
                guards.push(self.graph.subtract(a, b));
            }
        }
        self.within_limits()?;
        Ok(guards)
    }

    /// Counts `work` against the planner's budget, and fails once that is used up.
    fn spend(&mut self, work: u64) -> Checked<()> {
        self.graph.spend(work);
        self.within_limits()
    }

    /// Charges the budget for a value's cells. Decimals count too, since they stand for a power of
    /// ten that long.
    fn spend_on(&mut self, value: &Value) -> Checked<()> {
        let mut work = 0;
        value.each_cell(&mut |cell, _| {
            work +=
                if let Cell::Secret(secret) = cell { 1 + u64::from(secret.scale / 8) } else { 1 }
        });
        self.spend(work)
    }

    fn within_limits(&self) -> Checked<()> {
        match self.graph.exceeded {
            None => Ok(()),
            Some(ExceededLimit::Bits) => Err(self.fault(
                format!(
                    "the declared ranges let this pass the limit of {MAX_BITS} bits for a value"
                ),
                "lower the exponent or the number of factors, or narrow the ranges",
            )),
            Some(ExceededLimit::Work) => Err(self.fault(
                "here the job expands past the limit of about half a million operations",
                "split the job, or use fewer labels, repeated parts and matrix entries",
            )),
        }
    }

    fn check_scale(&self, scale: u64) -> Checked<u32> {
        u32::try_from(scale).ok().filter(|&scale| scale <= MAX_DIGITS).ok_or_else(|| {
            self.fault(
                format!("this passes the limit of {MAX_DIGITS} decimals"),
                "lower the exponent or the decimals",
            )
        })
    }

    /// The text at `shown`.
    fn written(&self, shown: Span) -> &'job str {
        &self.shown[shown.start..shown.end]
    }

    /// The text at `shown`, short enough for a message.
    fn quote(&self, shown: Span) -> String {
        shorten(self.written(shown))
    }

    fn fault(&self, cause: impl Into<String>, remedy: impl Into<String>) -> Fault {
        self.graph.origin.fault(cause, remedy)
    }
}

impl Value {
    fn layout(&self) -> Layout {
        let mut entry = Entry::Exact;
        self.each_cell(&mut |cell, _| {
            entry = entry.max(match cell {
                Cell::Finished(_) => Entry::Finished,
                Cell::Date(_) => Entry::Date,
                _ => Entry::Exact,
            });
        });
        let mut by = Vec::new();
        match self {
            Shaped::Groups(axes, _) => by.extend(axes.iter().map(|axis| axis.name.clone())),
            Shaped::Record(fields) if matches!(fields[..], [(_, Shaped::Record(_)), ..]) => {
                entry = Entry::Model;
            }
            Shaped::Record(_) => entry = Entry::Record,
            _ => {}
        }
        Layout { by, entry }
    }
}

/// Two sets of keys that differ pass for equal with probability 2^-64. A limb has 16 bits so that
/// a difference of two is below every protocol's modulus.
const KEY_DIGEST_LIMBS: usize = 4;
