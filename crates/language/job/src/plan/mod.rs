//! A job split into its local, joint and finishing steps.

mod capacity;
mod detour;
mod digest;
mod disclosure;
mod exposure;
mod fitting;
mod run;

use std::ops::RangeInclusive;
use std::sync::Arc;

use hushmath_table::Schema;

pub use self::detour::Detour;
pub use self::disclosure::{Disclosure, Let};
pub use self::exposure::Exposure;
pub use self::run::{RunError, Unpaired};
use crate::circuit::{Circuit, Leaves, Lowering, packs};
use crate::compile::{Program, compile};
use crate::graph::NodeId;
use crate::shape::Shaped;
use crate::{Error, Job, Protocol};

/// How a job is computed. Every member derives the same plan from the job by itself.
///
/// Methods that take a party take its index in [`Job::parties`], and panic if there is none such.
pub struct Plan {
    job: Arc<Job>,
    program: Arc<Program>,
    /// The roots of its outputs are indices into the openings.
    circuit: Arc<Circuit>,
    public_rows: Vec<bool>,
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
                packs(&program.nodes, pairing, &roots, &all, |party| pairing.most_rows(party));
            // Packs do not share work with one another, so the packed circuit can be the dearer one.
            circuit = std::cmp::min_by_key(
                circuit,
                joint_circuit(&program, leaves, packs),
                Circuit::cost,
            );
        }

        let public_rows = public_rows(&job, &program, &circuit);
        let (job, program, circuit) = (Arc::new(job), Arc::new(program), Arc::new(circuit));
        let plan = Plan { job, program, circuit, public_rows, fits_rows_of: None };
        Ok(Plan { fits_rows_of: is_packed.then(|| plan.party_to_fit()).flatten(), ..plan })
    }

    /// The job that this is the plan of.
    pub fn job(&self) -> &Job {
        &self.job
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
        let mut schema = self.job.parties[party].schema.clone();
        (schema.min_rows, schema.max_rows) =
            self.program.pairing.row_count(party).clone().into_inner();
        schema
    }

    /// The most rows that each party can have in a job that ends with a result.
    #[doc(hidden)]
    pub fn most_rows(&self) -> Vec<u64> {
        (0..self.job.parties.len()).map(|party| self.program.pairing.most_rows(party)).collect()
    }

    /// Whether the joint step or an output needs a party's row count, which the daemons and the
    /// job's participants then see.
    pub fn rows_are_public(&self, party: usize) -> bool {
        self.public_rows[party]
    }

    /// The row counts that a party may state to the daemons: zero alone if its count is private.
    #[doc(hidden)]
    pub fn public_row_counts(&self, party: usize) -> RangeInclusive<u64> {
        if self.public_rows[party] { self.program.pairing.row_count(party).clone() } else { 0..=0 }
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

fn public_rows(job: &Job, program: &Program, circuit: &Circuit) -> Vec<bool> {
    let mut parties = program.pairing.classes().concat();
    parties.extend(circuit.inputs.iter().filter_map(|input| input.shape.rows));
    for output in &program.outputs {
        output.steps.each_cell(&mut |_, party| parties.extend(party));
        if let Shaped::Matrix(matrix) = &output.steps {
            parties.extend(matrix.width);
        }
    }
    let mut public = vec![false; job.parties.len()];
    parties.into_iter().for_each(|party| public[party] = true);
    public
}
