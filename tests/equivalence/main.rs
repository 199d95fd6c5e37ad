//! Random jobs on random tables give what a direct evaluation of their expressions gives.
//!
//! The direct evaluation shares no code with the planner. `HUSHMATH_SEEDS=0..100000` runs those
//! seeds in place of the usual ones.

#![allow(clippy::panic, clippy::unwrap_used)]

mod calendar;
mod case;
mod compare;
mod direct;
mod encrypted;
mod expression;
mod features;
mod generate;
#[path = "../../crates/language/job/tests/job/joint.rs"]
#[expect(dead_code, reason = "the job crate's own tests use the rest")]
mod joint;
mod keys;
mod labels;
mod parties;
mod rows;
mod withhold;

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;

use hushmath_job::circuit::Order;
use hushmath_job::{Job, Outputs, Protocol};
use hushmath_node::Prepared;
use hushmath_table::Table;
use rand::prelude::*;

use self::case::{Case, Room, Tally, plan};
use self::features::Feature;

/// Protocols whose plans differ, and how many jobs to run under each without encryption.
const IN_THE_CLEAR: &[(Protocol, u64)] = &[
    (Protocol::Prefhe, 500),
    (Protocol::Mkbfv, 450),
    (Protocol::PrefheAes, 300),
    (Protocol::Spdz, 200),
];

/// Each protocol, and how many jobs to run through its daemons besides those picked for a feature.
const ENCRYPTED: &[(Protocol, u64)] = &[
    (Protocol::Prefhe, 12),
    (Protocol::PrefheLite, 6),
    (Protocol::PrefheSgx, 4),
    (Protocol::Mkbfv, 4),
    #[cfg(feature = "she")]
    (Protocol::She, 3),
    (Protocol::Spdz, 2),
];

/// The same two lists, for jobs that join or have several rows a key.
const JOINS_IN_THE_CLEAR: &[(Protocol, u64)] = &[(Protocol::Prefhe, 400), (Protocol::Mkbfv, 250)];
const JOINS_ENCRYPTED: &[(Protocol, u64)] =
    &[(Protocol::Prefhe, 4), (Protocol::PrefheLite, 2), (Protocol::Mkbfv, 2)];

/// The seeds of jobs with few outputs, which are searched for a [`Feature`] that others lack.
const SMALL_JOBS: Range<u64> = 1_000_000..1_004_000;
/// Likewise, the seeds of jobs that have nothing but a study's outputs.
const STUDIES: Range<u64> = 2_000_000..2_004_000;

#[test]
fn every_protocol_gives_the_direct_answer() {
    for &(protocol, cases) in ENCRYPTED {
        check_encrypted(room(protocol), cases);
    }
}

#[test]
fn every_protocol_that_joins_gives_the_direct_answer() {
    for &(protocol, cases) in JOINS_ENCRYPTED {
        check_encrypted(Room { by_key: true, ..room(protocol) }, cases);
    }
}

#[test]
fn the_clear_evaluator_and_the_joint_circuit_give_the_direct_answer() {
    for &(protocol, cases) in IN_THE_CLEAR {
        check_in_the_clear(room(protocol), cases);
    }
}

#[test]
fn joins_in_the_clear_give_the_direct_answer() {
    for &(protocol, cases) in JOINS_IN_THE_CLEAR {
        check_in_the_clear(Room { by_key: true, ..room(protocol) }, cases);
    }
}

fn check_encrypted(room: Room, cases: u64) {
    let runtime = tokio::runtime::Runtime::new().unwrap();
    // Under `spdz`, every other job has a dealer.
    let options =
        ["", if room.protocol == Protocol::Spdz { "options.dealer = true\n" } else { "" }];
    let mut options = options.into_iter().cycle();
    check(room, cases, |job_text, tables| {
        let job_text = format!("{}{job_text}", options.next().unwrap());
        runtime.block_on(encrypted::run(&job_text, tables))
    });
}

fn check_in_the_clear(room: Room, cases: u64) {
    check(Room { depth: 8, is_clear: true, ..room }, cases, |job_text, tables| {
        let plan = plan(job_text).unwrap();
        if room.protocol == Protocol::PrefheAes {
            // Too slow to run, but its program must hold every job that the planner accepts.
            Prepared::new(Job::parse("job.toml", job_text).unwrap()).unwrap();
        }
        let outputs = plan.run_clear(&tables).unwrap();
        let read: Vec<_> = tables.into_iter().map(Arc::new).collect();
        let arranged = joint::arrange(&plan, &read, &mut StdRng::seed_from_u64(0));
        let both: Vec<_> = read.iter().zip(&arranged).map(|(a, b)| [&**a, &**b]).collect();
        let longest = arranged.iter().map(|table| table.rows()).max().unwrap();
        for (order, block_rows) in [(Order::DepthFirst, 2), (Order::ByLevel, 3)] {
            let joint = joint::run_arranged(&plan, &both, order, block_rows + longest / 4);
            assert_eq!(joint.outputs(), outputs, "{order:?}");
        }
        outputs
    });
}

/// What a protocol is promised to hold, at a depth that keeps its keys small.
fn room(protocol: Protocol) -> Room {
    let compares = !matches!(protocol, Protocol::PrefheSgx | Protocol::Mkbfv | Protocol::She);
    let bits = if protocol == Protocol::Spdz { 120 } else { 200 };
    Room { protocol, compares, by_key: false, is_clear: false, bits, depth: 3 }
}

/// Checks what `run` makes of some jobs' text and tables.
fn check(room: Room, cases: u64, mut run: impl FnMut(&str, Vec<Table>) -> Outputs) {
    let chosen = std::env::var("HUSHMATH_SEEDS").ok().map(|seeds| {
        let (first, end) = seeds.split_once("..").unwrap();
        first.parse().unwrap()..end.parse().unwrap()
    });
    let mut tally = Tally::default();
    for seed in chosen.clone().unwrap_or(0..cases) {
        Case::draw(seed, room).check(&mut tally, &mut run);
    }
    // A few jobs rarely have every feature, so further ones are picked for those that they lack.
    let mut further =
        SMALL_JOBS.zip(STUDIES).flat_map(<[u64; 2]>::from).map(|seed| Case::draw(seed, room));
    // Under `she` each job is slow, and withholds only in its parties' local steps, as under `mkbfv`.
    let searches = chosen.is_none() && room.protocol != Protocol::She;
    let mut candidates = Vec::new();
    while searches && tally.features.len() < room.features().len() {
        let news = |case: &Case| {
            let is_new = |&feature: &&Feature| !tally.features.contains_key(feature);
            case.features().filter(is_new).collect::<BTreeSet<_>>().len()
        };
        candidates.retain(|case| news(case) > 0);
        let kept = candidates.len();
        candidates.extend(further.by_ref().take(50));
        assert!(candidates.len() > kept, "a feature is never met: {tally:?}");
        candidates.sort_by_cached_key(news);
        if let Some(mut best) = candidates.pop_if(|best| news(best) > 0) {
            best.narrow(room, |feature| !tally.features.contains_key(feature));
            best.check(&mut tally, &mut run);
        }
    }
    let refusals = std::mem::take(&mut tally.refusals);
    let summary = format!(
        "{}: {tally:?}; {} refused\n{}",
        room.protocol,
        refusals.len(),
        refusals[..refusals.len().min(5)].join("\n")
    );
    println!("{summary}");
    let Tally { checked, joint, compared, too_large, undecided, .. } = tally;
    let is_telling = refusals.len() * 100 <= checked
        && too_large * 8 <= checked
        && undecided * 20 <= checked
        && joint * 8 > checked
        && (compared * 8 > checked) == room.compares;
    assert!(is_telling || chosen.is_some(), "{summary}");
}
