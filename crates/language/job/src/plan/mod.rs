//! A job split into its local, joint and finishing steps.

mod arrange;
mod capacity;
mod cells;
mod detour;
mod digest;
mod disclosure;
mod exposure;
mod fitting;
mod gather;
mod run;

use std::collections::BTreeSet;
use std::ops::RangeInclusive;
use std::sync::Arc;

use hushmath_table::{Columns, Schema, Table};

pub use self::detour::Detour;
pub use self::disclosure::{Disclosure, Let};
pub use self::exposure::Exposure;
pub use self::run::{RunError, Unpaired};
use crate::circuit::{Circuit, Leaves, Lowering, packs};
use crate::compile::{Program, compile};
use crate::error::{Checked, Span};
use crate::graph::NodeId;
use crate::shape::Shaped;
use crate::{Error, Job, Join, Layout, Protocol};

/// How a job is computed. Every member derives the same plan from the job by itself.
///
/// Methods that take a party take its index in [`Job::parties`], and panic if there is none such.
pub struct Plan {
    job: Arc<Job>,
    program: Arc<Program>,
    /// The roots of its outputs are indices into the openings.
    circuit: Arc<Circuit>,
    public_rows: Vec<bool>,
    /// For each party, the space whose rows it uploads, or else that of its file.
    public_spaces: Vec<usize>,
    /// The party by whose real row count the circuit is packed anew, if that pays.
    fits_rows_of: Option<usize>,
}

impl Plan {
    /// Checks the job's expressions and that its protocol can hold them.
    pub fn new(job: Job) -> Result<Plan, Error> {
        let program = compile(&job).map_err(|fault| job.text.render(fault))?;
        capacity::check(&job, &program).map_err(|fault| job.text.render(fault))?;

        let roots = roots(&program);
        let capacity = job.protocol().capacity();
        let leaves =
            if job.protocol() == Protocol::PrefheAes { Leaves::Narrow } else { Leaves::Local };
        let apart = (0..roots.len()).map(|index| vec![index]).collect();
        let mut circuit = joint_circuit(&program, leaves, apart);
        // A detour packs its own circuits.
        let is_packed = capacity.has_slots && !compares(&program, &circuit);
        if is_packed {
            let pairing = &program.pairing;
            let all: Vec<usize> = (0..roots.len()).collect();
            let packs =
                packs(&program.nodes, pairing, &roots, &all, |space| pairing.most_rows(space));
            // Packs do not share work with one another, so the packed circuit can be the dearer one.
            circuit = std::cmp::min_by_key(
                circuit,
                joint_circuit(&program, leaves, packs),
                Circuit::cost,
            );
        }

        let spaces =
            public_spaces(&job, &program, &circuit).map_err(|fault| job.text.render(fault))?;
        let public_rows = spaces.iter().map(Option::is_some).collect();
        let public_spaces =
            spaces.iter().zip(0..).map(|(space, file)| space.unwrap_or(file)).collect();
        let (job, program, circuit) = (Arc::new(job), Arc::new(program), Arc::new(circuit));
        let plan = Plan { job, program, circuit, public_rows, public_spaces, fits_rows_of: None };
        plan.check_values_by_key().map_err(|fault| plan.job.text.render(fault))?;
        Ok(Plan { fits_rows_of: is_packed.then(|| plan.party_to_fit()).flatten(), ..plan })
    }

    /// The job that this is the plan of.
    pub fn job(&self) -> &Job {
        &self.job
    }

    /// The join, if the job has `align = "join"` and its outputs pair some parties.
    pub fn join(&self) -> Option<&Join> {
        self.program.pairing.join()
    }

    /// Whether a party is one of the join's.
    #[doc(hidden)]
    pub fn is_joined(&self, party: usize) -> bool {
        self.join().is_some_and(|join| join.key_counts(party).is_some())
    }

    /// How each output is arranged, in the order of the job file.
    #[doc(hidden)]
    pub fn layouts(&self) -> Vec<Layout> {
        let layout = |index: usize| self.program.outputs[index].layout.clone();
        self.file_order().into_iter().map(layout).collect()
    }

    /// The joint step.
    #[doc(hidden)]
    pub fn circuit(&self) -> &Arc<Circuit> {
        &self.circuit
    }

    /// Whether the joint step compares values, or withholds cells that several parties fill.
    #[doc(hidden)]
    pub fn compares(&self) -> bool {
        compares(&self.program, &self.circuit)
    }

    /// The node of each secret that the receiver is given.
    fn roots(&self) -> Vec<NodeId> {
        roots(&self.program)
    }

    /// What a party's file must hold: its declarations, and any row count that a matrix demands.
    pub fn schema(&self, party: usize) -> Schema {
        let mut schema = Schema::clone(&self.job.parties[party].schema);
        if self.program.pairing.is_file(party) && self.job.min_parties.is_none() {
            (schema.min_rows, schema.max_rows) =
                self.program.pairing.row_count(party).clone().into_inner();
        }
        schema
    }

    /// The table of no rows that an absent party of a survey counts as.
    pub fn empty_table(&self, party: usize) -> Result<Table, hushmath_table::Error> {
        let mut schema = self.schema(party);
        schema.min_rows = 0;
        let names = schema.columns.iter().map(|column| &column.name).chain(&schema.key);
        let names: BTreeSet<&String> = names.collect();
        let columns = names.into_iter().fold(Columns::new(), |all, name| all.with(name, [0; 0]));
        columns.to_table(&schema)
    }

    /// The most rows that each party can have in a job that ends with a result.
    #[doc(hidden)]
    pub fn most_rows(&self) -> Vec<u64> {
        self.public_spaces.iter().map(|&space| self.program.pairing.most_rows(space)).collect()
    }

    /// The most rows that a party can hand to [`Plan::local_rows`].
    #[doc(hidden)]
    pub fn row_limit(&self, party: usize) -> u64 {
        *self.program.pairing.row_count(self.public_spaces[party]).end()
    }

    /// Whether the joint step or an output needs a party's row count, which the daemons and the
    /// job's participants then see. That of a joined party is the join's number of positions.
    pub fn rows_are_public(&self, party: usize) -> bool {
        self.public_rows[party]
    }

    /// Whether a party with several rows a key brings a row for each key to the joint step, so
    /// that its public row count is not that of its file.
    pub fn counts_keys(&self, party: usize) -> bool {
        self.public_spaces[party] != party
    }

    /// The row counts that a party may state to the daemons: zero alone if its count is private.
    #[doc(hidden)]
    pub fn public_row_counts(&self, party: usize) -> RangeInclusive<u64> {
        match self.public_rows[party] {
            true => self.program.pairing.row_count(self.public_spaces[party]).clone(),
            false => 0..=0,
        }
    }

    /// The protocols whose operations and sizes suit this job, its own among them.
    pub fn protocols(&self) -> Vec<Protocol> {
        capacity::Requirements::of(&self.job, &self.program).protocols()
    }

    /// Refuses the job because its circuit is too deep, pointing at the deepest expression.
    #[doc(hidden)]
    pub fn too_deep(&self, remedy: &str) -> Error {
        let outputs = self.circuit.values().iter();
        let deepest =
            outputs.max_by_key(|output| (self.circuit.wires[output.wire].depth, output.bits));
        let origin = deepest
            .map(|output| self.program.finish.openings[output.roots[0]].origin)
            .unwrap_or_default();
        let (depth, protocol) = (self.circuit.depth(), self.job.protocol());
        let cause = format!(
            "this needs {depth} levels of products between parties, more than protocol {protocol} can hold"
        );
        self.job.text.render(origin.fault(cause, remedy))
    }
}

fn compares(program: &Program, circuit: &Circuit) -> bool {
    circuit.compares() || program.joint_withholding.is_some()
}

fn roots(program: &Program) -> Vec<NodeId> {
    program.finish.openings.iter().map(|opening| opening.node).collect()
}

fn joint_circuit(program: &Program, leaves: Leaves<'_>, packs: Vec<Vec<usize>>) -> Circuit {
    let mut lowering = Lowering::new(&program.nodes, &program.pairing, leaves);
    let roots = roots(program);
    program.stored.iter().for_each(|(source, bounds)| lowering.input(*source, bounds));
    packs.into_iter().for_each(|pack| lowering.output(&roots, pack));
    program.guards.iter().for_each(|&guard| lowering.guard(guard));
    lowering.finish()
}

/// For each party, the space whose row count the joint step or an output needs, if any.
fn public_spaces(job: &Job, program: &Program, circuit: &Circuit) -> Checked<Vec<Option<usize>>> {
    let pairing = &program.pairing;
    let mut spaces = vec![None; job.parties.len()];
    for party in pairing.classes().concat() {
        spaces[party] = Some(pairing.key_space(party));
    }
    let nodes = circuit.inputs.iter().flat_map(|input| &input.nodes);
    let nodes = nodes.map(|id| &program.nodes[id.index()]);
    let mut uses: Vec<(Option<usize>, Span)> = nodes.map(|node| (node.rows, node.origin)).collect();
    for (output, definition) in program.outputs.iter().zip(&job.outputs) {
        let span = definition.expression.span;
        output.steps.each_cell(&mut |_, space| uses.push((space, span)));
        if let Shaped::Matrix(matrix) = &output.steps {
            uses.push((matrix.width, span));
        }
    }
    for (space, span) in uses.into_iter().filter_map(|(space, span)| Some((space?, span))) {
        let party = pairing.party_of(space);
        if *spaces[party].get_or_insert(space) != space {
            return Err(span.fault(
                format!(
                    "the job needs both the rows of `{}` and its rows by key one by one, in a step between parties or in an output, and a party uploads only one of those",
                    job.parties[party].name()
                ),
                "use `by = key` in both places, keep one of them to that party's own columns, or split the job",
            ));
        }
    }
    Ok(spaces)
}
