//! One random job with its tables, and the check of its outputs.

use std::collections::BTreeMap;

use hushmath_job::{Error, Job, Outputs, Plan, Protocol};
use hushmath_table::Table;
use rand::prelude::*;

use crate::SMALL_JOBS;
use crate::compare::agrees;
use crate::direct::{Answer, Direct, Met};
use crate::expression::Expression;
use crate::generate::Generator;
use crate::keys::Overlap;
use crate::parties::Parties;
use crate::withhold::{Selection, Verdict};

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
    /// Bits of a result.
    pub bits: u64,
    /// Levels of products between parties.
    pub depth: u32,
}

/// What the outputs of some jobs must have among them. Under a protocol that compares, only an
/// output that does so between parties counts for the first five.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Feature {
    /// It shows a quantile of two rows or more.
    Quantile,
    /// It has a cell with too few rows.
    Small,
    /// It has a cell that would leave too few rows if it were subtracted.
    Subtracted,
    /// It is computed from a withheld value.
    Derived,
    /// It has a cell that `min_count` covers, and that is shown.
    Shown,
    /// It shows a cell that joins two parties whose keys lie so.
    Overlap(Overlap),
    /// It shows a cell that joins so many parties.
    Joins(usize),
    /// It shows a cell that pairs a concatenation with a party.
    PairedConcatenation,
    /// It shows a cell that pairs a party through `by = key`, in a join or not.
    PerKey { is_joined: bool },
    /// It has a cell with too few rows, which only a join puts under `min_count`.
    SmallJoin,
    /// It has a cell with enough rows and too few keys.
    FewKeys,
}

impl Room {
    pub(crate) fn features(self) -> Vec<Feature> {
        use Feature::*;
        if !self.by_key {
            return vec![Quantile, Small, Subtracted, Derived, Shown];
        }
        let mut features = vec![Joins(2), Joins(3), Joins(4), PairedConcatenation, FewKeys];
        features.extend(crate::keys::Overlap::ALL.map(Overlap));
        features.extend([false, true].map(|is_joined| PerKey { is_joined }));
        if self.compares {
            features.extend([Subtracted, SmallJoin]);
        }
        features
    }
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
    parties: Parties,
    random: StdRng,
    outputs: Vec<Expected>,
    too_large: usize,
    refusals: Vec<String>,
}

/// An output, and how its plan would be if it were alone in the job.
struct Drawn {
    expression: Expression,
    is_joint: bool,
    compares: bool,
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
        let counts =
            if room.compares { [1, 3, 1, 2, 1, 3, 1, 5] } else { [1, 1, 1, 3, 1, 1, 1, 2] };
        let min_count = counts[seed as usize % counts.len()];
        let draw = if room.by_key { Parties::keyed } else { Parties::random };
        let parties = draw(&mut random, room.bits, min_count);
        // Under PREFHE, a job that compares nothing runs in another way.
        let has_two_ways = matches!(room.protocol, Protocol::Prefhe | Protocol::PrefheLite);
        let compares = room.compares && !(has_two_ways && seed.is_multiple_of(4));
        let mut generator = Generator {
            random: &mut random,
            parties: &parties,
            compares,
            lets: vec![],
            family: None,
        };
        let mut report = Report { seed, job: String::new() };
        let (mut drawn, mut too_large, mut refusals) = (Vec::new(), 0, Vec::new());
        for _ in 0..outputs {
            let (known, family) = (generator.lets.len(), generator.family.clone());
            let expression = generator.output();
            report.job = text(room, &generator, [&expression]);
            match plan(&report.job) {
                Ok(plan) if fits(&plan, room) => {
                    let (depth, compares) = (plan.circuit().depth(), plan.circuit().compares());
                    drawn.push(Drawn { expression, is_joint: depth > 0, compares });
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
        report.job = text(room, &generator, drawn.iter().map(|output| &output.expression));

        let mut survey = Direct::new(&parties, 1, &[]);
        drawn.iter().for_each(|output| drop(survey.evaluate(&output.expression)));
        let expect = |output| Expected::of(output, &parties, &survey.met.selections, room);
        let outputs = drawn.into_iter().map(expect).collect();
        Case { report, parties, random, outputs, too_large, refusals }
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
    /// `job` has every aggregate of the job, with nothing withheld.
    fn of(drawn: Drawn, parties: &Parties, job: &[Selection], room: Room) -> Expected {
        let mut direct = Direct::new(parties, parties.min_count, job);
        let (answer, met) = (direct.evaluate(&drawn.expression), direct.met);
        let has = |verdict| parties.min_count > 1 && met.verdicts.contains(&verdict);
        let is_aggregate = matches!(drawn.expression, Expression::Aggregate { .. });
        let has_feature = |feature: &Feature| match feature {
            _ if has(Verdict::Undecided) => false,
            Feature::Overlap(overlap) => {
                parties.are_joined() && overlaps(&met, parties).any(|met| met == *overlap)
            }
            Feature::Joins(count) => {
                parties.are_joined() && met.pairings.iter().any(|set| set.len() == *count)
            }
            Feature::PairedConcatenation => met.paired_concatenation,
            Feature::PerKey { is_joined } => {
                let has_repeats =
                    |&party: &usize| parties.list[party].places().any(|(_, nth)| nth > 0);
                *is_joined == parties.are_joined()
                    && drawn.expression.to_string().contains("by = key")
                    && met.pairings.iter().flatten().any(has_repeats)
            }
            Feature::SmallJoin => met.small_join,
            Feature::FewKeys => met.few_keys,
            _ if drawn.compares != room.compares => false,
            Feature::Quantile => met.quantile,
            Feature::Small => has(Verdict::Small),
            Feature::Subtracted => has(Verdict::Subtracted),
            Feature::Derived => !is_aggregate && (has(Verdict::Small) || has(Verdict::Subtracted)),
            Feature::Shown => has(Verdict::Shown),
        };
        let features = room.features().into_iter().filter(has_feature).collect();
        let answer = (!has(Verdict::Undecided)).then_some(answer);
        Expected { drawn, answer, rounded: met.rounded, features }
    }
}

/// How the keys lie of each two parties whose rows have met.
fn overlaps(met: &Met, parties: &Parties) -> impl Iterator<Item = Overlap> {
    let keys = |party: usize| parties.list[party].key_set();
    let pairs = met.pairings.iter().flat_map(|set| {
        set.iter().flat_map(|&first| set.range(first + 1..).map(move |&second| (first, second)))
    });
    pairs.map(move |(first, second)| Overlap::of(&keys(first), &keys(second)))
}

pub(crate) fn plan(job_text: &str) -> Result<Plan, Error> {
    Plan::new(Job::parse("generated.toml", job_text)?)
}

fn fits(plan: &Plan, room: Room) -> bool {
    let circuit = plan.circuit();
    let depth = room.depth + if circuit.compares() { LEVELS_AFTER_TESTS } else { 0 };
    circuit.depth() <= depth && circuit.outputs().iter().all(|output| output.bits <= room.bits)
}

fn text<'a>(
    room: Room,
    generator: &Generator<'_>,
    outputs: impl IntoIterator<Item = &'a Expression>,
) -> String {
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
