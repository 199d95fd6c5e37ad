//! One random job with its tables, and the check of its outputs.

use std::collections::{BTreeMap, BTreeSet};

use hushmath_job::{Error, Job, Outputs, Plan, Protocol};
use hushmath_table::Table;
use rand::prelude::*;

use crate::compare::agrees;
use crate::direct::{Answer, Direct};
use crate::expression::Expression;
use crate::features::{Evaluated, Feature};
use crate::generate::Generator;
use crate::parties::{DEFAULT_MIN_COUNT, Parties, Purpose};
use crate::withhold::{Selection, Verdict};
use crate::{SMALL_JOBS, STUDIES};

/// Levels of products that are allowed on top for a job that compares, such as to pick a cell.
const LEVELS_AFTER_TESTS: u32 = 6;

/// What a generated job may ask of its protocol.
#[derive(Clone, Copy)]
pub(crate) struct Room {
    pub protocol: Protocol,
    /// Whether it compares values of different parties.
    pub compares: bool,
    /// Whether it joins its parties, or has several rows a key.
    pub by_key: bool,
    /// Whether it runs without encryption, so that there is time for every rare case.
    pub is_clear: bool,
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
    /// Those of `checked` that compare values of different parties.
    pub compared: usize,
    /// How many of `checked` have each feature.
    pub features: BTreeMap<Feature, usize>,
    /// Those of which the rules leave open whether a cell is withheld.
    pub undecided: usize,
    pub too_large: usize,
    pub refusals: Vec<String>,
}

/// A job, its tables and its answers.
pub(crate) struct Case {
    report: Report,
    /// The job file up to its outputs.
    head: String,
    parties: Parties,
    random: StdRng,
    outputs: Vec<Expected>,
    too_large: usize,
    refusals: Vec<String>,
}

/// An output, and how its plan would be if it were alone in the job.
#[derive(Clone)]
pub(crate) struct Drawn {
    pub expression: Expression,
    is_joint: bool,
    pub compares: bool,
    /// Whether it has inputs from several parties.
    pub is_shared: bool,
}

struct Expected {
    drawn: Drawn,
    /// This is `None` if the rules leave open whether some cell is withheld.
    answer: Option<Answer>,
    rounded: bool,
    features: Vec<Feature>,
}

impl Case {
    pub(crate) fn draw(seed: u64, room: Room) -> Case {
        let outputs = if SMALL_JOBS.contains(&seed) { 3 } else { 8 };
        let mut random = StdRng::seed_from_u64(seed);
        // Where nothing is compared, withholding leaves the daemons little to do.
        let counts = if room.compares {
            [1, 3, 1, 2, 1, 3, 1, DEFAULT_MIN_COUNT]
        } else {
            [1, 1, 1, 3, 1, 1, 1, 2]
        };
        let min_count = counts[seed as usize % counts.len()];
        let draw = if room.by_key { Parties::keyed } else { Parties::random };
        let is_study = STUDIES.contains(&seed) || random.random_ratio(1, 6);
        let is_family = is_study && min_count > 1 && random.random_ratio(1, 3);
        let is_ample = is_study && random.random_ratio(2, 3);
        let parties = draw(&mut random, Purpose { result_bits: room.bits, min_count, is_ample });
        // Under PREFHE, a job that compares nothing runs in another way.
        let has_two_ways = matches!(room.protocol, Protocol::Prefhe | Protocol::PrefheLite);
        let compares = room.compares && !(has_two_ways && seed.is_multiple_of(4));
        // In such a job nothing but a value by key calls for the default `min_count`.
        let is_plain = min_count == DEFAULT_MIN_COUNT && !parties.are_joined() && random.random();
        let filtered =
            (0..parties.list.len()).find(|&party| is_plain && parties.pairs_per_key(party));
        let mut generator = Generator {
            random: &mut random,
            parties: &parties,
            compares,
            lets: vec![],
            family: None,
        };
        let mut report =
            Report { seed, job: String::new(), tables: parties.comments(), is_current: true };
        let (mut drawn, mut too_large, mut refusals) = (Vec::new(), 0, Vec::new());
        for _ in 0..outputs {
            let (known, family) = (generator.lets.len(), generator.family.clone());
            let expression = match filtered {
                Some(party) => generator.filtered_only_by_key(party),
                None if is_family => generator.family_member(),
                None if is_study => generator.study_output(),
                None => generator.output(),
            };
            report.job = text(&head(room, &generator), [&expression]);
            match plan(&report.job) {
                Ok(plan) if fits(&plan, room) => {
                    let (depth, compares) = (plan.circuit().depth(), plan.circuit().compares());
                    let inputs = plan.circuit().inputs();
                    let is_shared = inputs.iter().any(|input| input.party != inputs[0].party);
                    drawn.push(Drawn { expression, is_joint: depth > 0, compares, is_shared });
                    continue;
                }
                // The generator does not keep each `where` and `by` to one party.
                Err(error) if !room.compares && error.to_string().contains("`min_count`") => {}
                // Nor does it know where `present` or `coalesce` asks this, which the language refuses.
                Err(error) if error.to_string().contains("whether a concatenation has a key") => {}
                Err(error) if !error.to_string().contains(" bits") => {
                    refusals.push(format!("seed {seed}: {error}"))
                }
                _ => too_large += 1,
            }
            // A new family may use the definitions that are dropped.
            generator.lets.truncate(known);
            generator.family = family;
        }
        let head = head(room, &generator);
        report.job = text(&head, drawn.iter().map(|output| &output.expression));
        let outputs = Expected::all(drawn, &parties, room);
        report.is_current = false;
        Case { report, head, parties, random, outputs, too_large, refusals }
    }

    /// Drops the outputs that add no wanted feature, unless another output owes one to them.
    pub(crate) fn narrow(&mut self, room: Room, is_wanted: impl Fn(&Feature) -> bool) {
        let mut wanted = BTreeSet::new();
        let adds = |output: &&Expected| {
            let before = wanted.len();
            wanted.extend(output.features.iter().copied().filter(&is_wanted));
            wanted.len() > before
        };
        let kept = self.outputs.iter().filter(adds).map(|output| output.drawn.clone()).collect();
        let outputs = Expected::all(kept, &self.parties, room);
        if wanted
            .iter()
            .all(|feature| outputs.iter().any(|output| output.features.contains(feature)))
        {
            self.report.job =
                text(&self.head, outputs.iter().map(|output| &output.drawn.expression));
            self.outputs = outputs;
        }
    }

    pub(crate) fn features(&self) -> impl Iterator<Item = &Feature> {
        self.outputs.iter().flat_map(|output| &output.features)
    }

    /// Has `run` answer the job from its text and tables, and checks the answer.
    pub(crate) fn check(
        mut self,
        tally: &mut Tally,
        run: &mut impl FnMut(&str, Vec<Table>) -> Outputs,
    ) {
        self.report.is_current = true;
        tally.too_large += self.too_large;
        tally.refusals.append(&mut self.refusals);
        if self.outputs.is_empty() {
            return;
        }
        let plan = plan(&self.report.job).unwrap_or_else(|error| panic!("{error}"));
        let values = run(&self.report.job, self.parties.tables(&plan, &mut self.random));
        assert_eq!(values.len(), self.outputs.len());
        for (index, ((name, value), output)) in values.iter().zip(&self.outputs).enumerate() {
            assert_eq!(*name, format!("o{index}"));
            let Some(answer) = &output.answer else {
                tally.undecided += 1;
                continue;
            };
            assert!(agrees(value, answer, output.rounded), "{name} is {value:?}, not {answer:?}");
            tally.checked += 1;
            tally.joint += usize::from(output.drawn.is_joint);
            tally.compared += usize::from(output.drawn.compares);
        }
        self.features().for_each(|&feature| *tally.features.entry(feature).or_default() += 1);
    }
}

impl Expected {
    /// The answers of a job that has these outputs.
    fn all(drawn: Vec<Drawn>, parties: &Parties, room: Room) -> Vec<Expected> {
        let mut survey = Direct::new(parties, 1, &[]);
        drawn.iter().for_each(|output| drop(survey.evaluate(&output.expression)));
        let expect = |output| Expected::of(output, parties, &survey.met.selections, room);
        drawn.into_iter().map(expect).collect()
    }

    /// `job` has every aggregate of the job, with nothing withheld.
    fn of(drawn: Drawn, parties: &Parties, job: &[Selection], room: Room) -> Expected {
        let mut direct = Direct::new(parties, parties.min_count, job);
        let (answer, met) = (direct.evaluate(&drawn.expression), direct.met);
        let answer = if drawn.expression.is_date() { answer.into_dates() } else { answer };
        let answer = (!met.verdicts.contains(&Verdict::Undecided)).then_some(answer);
        let features = answer.as_ref().map_or(Vec::new(), |answer| {
            Evaluated { drawn: &drawn, answer, met: &met, parties, job }.features(room)
        });
        Expected { drawn, answer, rounded: met.rounded, features }
    }
}

pub(crate) fn plan(job_text: &str) -> Result<Plan, Error> {
    Plan::new(Job::parse("generated.toml", job_text)?)
}

fn fits(plan: &Plan, room: Room) -> bool {
    let circuit = plan.circuit();
    let depth = room.depth + if circuit.compares() { LEVELS_AFTER_TESTS } else { 0 };
    circuit.depth() <= depth && circuit.outputs().iter().all(|output| output.bits <= room.bits)
}

fn head(room: Room, generator: &Generator<'_>) -> String {
    let lets =
        (0..).zip(&generator.lets).map(|(index, (_, value))| format!("v{index} = \"{value}\"\n"));
    format!(
        "name = \"generated\"\nprotocol = \"{}\"\nreceivers = [\"auditor\"]\n{}\n[let]\n{}",
        room.protocol,
        generator.parties.text(),
        lets.collect::<String>()
    )
}

fn text<'a>(head: &str, outputs: impl IntoIterator<Item = &'a Expression>) -> String {
    let outputs = (0..).zip(outputs).map(|(index, value)| format!("o{index} = \"{value}\"\n"));
    format!("{head}[outputs]\n{}", outputs.collect::<String>())
}

/// Prints the case if anything panics, the code under test included.
struct Report {
    seed: u64,
    job: String,
    tables: String,
    /// Whether it is being drawn or checked, and not just waiting to be picked.
    is_current: bool,
}

impl Drop for Report {
    fn drop(&mut self) {
        if self.is_current && std::thread::panicking() {
            eprintln!(
                "{}{}\n# To run this case alone, set HUSHMATH_SEEDS={}..{}",
                self.job,
                self.tables,
                self.seed,
                self.seed + 1
            );
        }
    }
}
