//! Random jobs on random tables give what a direct evaluation of their expressions gives.
//!
//! The direct evaluation shares no code with the planner. `HUSHMATH_SEEDS=0..100000` runs those
//! seeds in place of the usual ones.

#![allow(clippy::panic, clippy::unwrap_used)]

mod case;
mod compare;
mod direct;
mod encrypted;
mod expression;
mod generate;
#[path = "../../crates/language/job/tests/job/joint.rs"]
#[expect(dead_code, reason = "the job crate's own tests use the rest")]
mod joint;
mod keys;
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

use self::case::{Case, Feature, Room, Tally, plan};

/// Protocols whose plans differ, and how many jobs to run under each without encryption.
const IN_THE_CLEAR: &[(Protocol, u64)] = &[
    (Protocol::Prefhe, 600),
    (Protocol::Mkbfv, 600),
    (Protocol::PrefheAes, 500),
    (Protocol::Spdz, 300),
];

/// Each protocol, and how many jobs to run through its daemons.
const ENCRYPTED: &[(Protocol, u64)] = &[
    (Protocol::Prefhe, 24),
    (Protocol::PrefheLite, 12),
    (Protocol::PrefheSgx, 8),
    (Protocol::Mkbfv, 8),
    #[cfg(feature = "she")]
    (Protocol::She, 3),
    (Protocol::Spdz, 3),
];

/// The same two lists, for jobs that join or have several rows a key.
const JOINS_IN_THE_CLEAR: &[(Protocol, u64)] = &[(Protocol::Prefhe, 500), (Protocol::Mkbfv, 300)];
const JOINS_ENCRYPTED: &[(Protocol, u64)] =
    &[(Protocol::Prefhe, 6), (Protocol::PrefheLite, 3), (Protocol::Mkbfv, 3)];

/// The seeds of jobs with few outputs, which are searched for a [`Feature`] that others lack.
const SMALL_JOBS: Range<u64> = 1_000_000..1_002_000;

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
    check(room, cases, |job_text, tables| runtime.block_on(encrypted::run(job_text, tables)));
}

fn check_in_the_clear(room: Room, cases: u64) {
    check(Room { depth: 8, ..room }, cases, |job_text, tables| {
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
    Room { protocol, compares, by_key: false, bits, depth: 3 }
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
    let mut further = SMALL_JOBS.map(|seed| Case::draw(seed, room));
    // Under `she` each job is slow, and withholds only in its parties' local steps, as under `mkbfv`.
    let searches = chosen.is_none() && room.protocol != Protocol::She;
    while searches && tally.features.len() < room.features().len() {
        let news = |case: &Case| {
            let is_new = |&feature: &&Feature| !tally.features.contains_key(feature);
            case.features().filter(is_new).collect::<BTreeSet<_>>().len()
        };
        let best = further.by_ref().take(100).max_by_key(news);
        let best = best.unwrap_or_else(|| panic!("a feature is never met: {tally:?}"));
        if news(&best) > 0 {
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
