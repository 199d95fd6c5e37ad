//! One random job with its tables, and the check of its outputs.

use hushmath_job::{Error, Job, Outputs, Plan, Protocol};
use hushmath_table::Table;
use rand::prelude::*;

use crate::compare::agrees;
use crate::direct::Direct;
use crate::expression::Expression;
use crate::generate::Generator;
use crate::parties::Parties;

/// Outputs drawn for each job.
const OUTPUTS: usize = 8;

/// What a generated job may ask of its protocol.
#[derive(Clone, Copy)]
pub(crate) struct Room {
    pub protocol: Protocol,
    /// Whether it compares values of different parties.
    pub compares: bool,
    /// Bits of a result.
    pub bits: u64,
    /// Levels of products between parties.
    pub depth: u32,
}

/// What became of the outputs that were drawn.
#[derive(Debug, Default)]
pub(crate) struct Tally {
    pub checked: usize,
    /// Those of `checked` that need a product between parties.
    pub joint: usize,
    pub too_large: usize,
    pub refusals: Vec<String>,
}

/// Draws the job of `seed`, has `run` answer it from its text and tables, and checks the answer.
pub(crate) fn check(
    seed: u64,
    room: Room,
    tally: &mut Tally,
    run: &mut impl FnMut(&str, Vec<Table>) -> Outputs,
) {
    let mut random = StdRng::seed_from_u64(seed);
    let parties = Parties::random(&mut random, room.bits);
    let mut generator =
        Generator { random: &mut random, parties: &parties, compares: room.compares, lets: vec![] };
    let mut report = Report { seed, job: String::new() };
    let mut outputs = Vec::new();
    for _ in 0..OUTPUTS {
        let known = generator.lets.len();
        let output = generator.output();
        report.job = text(room, &generator, std::slice::from_ref(&output));
        match plan(&report.job) {
            Ok(plan) if fits(&plan, room) => {
                tally.joint += usize::from(plan.circuit().depth() > 0);
                outputs.push(output);
                continue;
            }
            Err(error) if !error.to_string().contains(" bits") => {
                tally.refusals.push(format!("seed {seed}: {error}"))
            }
            _ => tally.too_large += 1,
        }
        generator.lets.truncate(known);
    }
    if outputs.is_empty() {
        return;
    }

    report.job = text(room, &generator, &outputs);
    let plan = plan(&report.job).unwrap_or_else(|error| panic!("{error}"));
    let values = run(&report.job, parties.tables(&plan, &mut random));
    assert_eq!(values.len(), outputs.len());
    for (index, ((name, value), output)) in values.iter().zip(&outputs).enumerate() {
        assert_eq!(*name, format!("o{index}"));
        let mut direct = Direct { parties: &parties.list, rounded: false };
        let answer = direct.evaluate(output);
        assert!(agrees(value, &answer, direct.rounded), "{name} is {value:?}, not {answer:?}");
    }
    tally.checked += outputs.len();
}

pub(crate) fn plan(job_text: &str) -> Result<Plan, Error> {
    Plan::new(Job::parse("generated.toml", job_text)?)
}

fn fits(plan: &Plan, room: Room) -> bool {
    let circuit = plan.circuit();
    circuit.depth() <= room.depth && circuit.outputs().iter().all(|output| output.bits <= room.bits)
}

fn text(room: Room, generator: &Generator<'_>, outputs: &[Expression]) -> String {
    let lets =
        (0..).zip(&generator.lets).map(|(index, (_, value))| format!("v{index} = \"{value}\"\n"));
    let outputs = (0..).zip(outputs).map(|(index, value)| format!("o{index} = \"{value}\"\n"));
    format!(
        "name = \"generated\"\nprotocol = \"{}\"\nreceivers = [\"auditor\"]\n{}\n[let]\n{}[outputs]\n{}",
        room.protocol,
        generator.parties.text(),
        lets.collect::<String>(),
        outputs.collect::<String>()
    )
}

/// Prints the case if anything panics, the code under test included.
struct Report {
    seed: u64,
    job: String,
}

impl Drop for Report {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!(
                "{}\n# To run this case alone, set HUSHMATH_SEEDS={1}..{2}",
                self.job,
                self.seed,
                self.seed + 1
            );
        }
    }
}
