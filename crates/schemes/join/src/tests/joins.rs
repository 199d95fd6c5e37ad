//! Equal keys get equal positions, and no others do.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::{ControlFlow, Range};

use super::{Chain, keys};
use crate::lists::BATCH;
use crate::{Error, Ledger, Progress, Result};

fn assert_joins(trial: u32, helpers: u8, sets: &[Range<u32>]) {
    let positions = sets.iter().map(|set| set.len() as u32).sum();
    let mut chain = Chain::new(trial, helpers, positions);
    let mut position_of = BTreeMap::new();
    for (party, set) in (0..).zip(sets) {
        let found = chain.visit(party, set.clone()).positions;
        assert_eq!(found.len(), set.len());
        for (key, position) in set.clone().zip(found) {
            assert!(position < positions);
            assert_eq!(*position_of.entry(key).or_insert(position), position, "{sets:?}");
        }
        // The last helper may restart between parties.
        chain.ledger = Ledger::new(&chain.join, chain.ledger.tags().to_vec()).unwrap();
    }
    assert_eq!(position_of.values().collect::<BTreeSet<_>>().len(), position_of.len(), "{sets:?}");
    assert_eq!(chain.ledger.tags().len(), position_of.len());
}

#[test]
fn every_kind_of_overlap_joins_in_any_order_along_any_chain() {
    let empty = [0..0, 0..0, 0..3, 0..0];
    let disjoint = [0..3, 3..5, 5..9, 9..10];
    let equal = [0..4, 0..4, 0..4, 0..4];
    let nested = [0..7, 1..6, 2..4, 3..4];
    let partial = [0..4, 2..6, 3..8, 7..9];
    let mut trial = 0;
    for mut sets in [empty, disjoint, equal, nested, partial] {
        for (parties, helpers) in (2..=4).flat_map(|parties| (2..=4).map(move |n| (parties, n))) {
            // Each rotation of the order, forwards and backwards.
            for turn in 1..=2 * parties {
                assert_joins(trial, helpers, &sets[..parties]);
                sets[..parties].rotate_left(1);
                if turn % parties == 0 {
                    sets[..parties].reverse();
                }
                trial += 1;
            }
        }
    }
}

#[test]
fn lists_longer_than_a_batch_join() {
    assert_joins(0, 2, &[0..BATCH as u32 + 70, 4000..4200]);
}

/// Checks that a step reports so many items in all, and stops at the first report if it is told to.
fn reporting<T>(items: usize, step: impl Fn(&mut Progress) -> Result<T>) -> T {
    let mut calls = 0;
    let stopped = step(&mut |_| {
        calls += 1;
        ControlFlow::Break(())
    });
    assert_eq!((stopped.err(), calls), (Some(Error::Stopped), 1));

    let mut done = 0;
    let result = step(&mut |more| {
        done += more;
        ControlFlow::Continue(())
    });
    assert_eq!(done, items);
    result.unwrap()
}

#[test]
fn every_step_reports_its_items_and_can_be_stopped() {
    let (length, positions) = (5, BATCH + 1);
    let mut chain = Chain::new(0, 2, positions as u32);
    let (party, helper, last) = (chain.party(0, length), &chain.helpers[0], &chain.last);
    let grants = [party.grant(0), party.grant(1)];

    let tokens = reporting(positions, |progress| helper.first_tokens(progress));
    reporting(positions, |progress| helper.mix_tokens(tokens.clone(), progress));
    reporting(positions, |progress| last.keep_tokens(tokens.clone(), progress));
    let list = reporting(length, |progress| party.blind(keys(0..5), progress));
    let list = reporting(length, |progress| helper.forward(&grants[0], list.clone(), progress));
    let tags = reporting(length, |progress| last.tags(&grants[1], list.clone(), progress));
    let assigned = chain.ledger.assign(&tags).unwrap();
    let list = reporting(length, |progress| {
        last.encrypt(&grants[1], &helper.base(), &tokens, &assigned, progress)
    });
    let list = reporting(length, |progress| helper.reply(&grants[0], list.clone(), progress));
    reporting(length, |progress| party.positions(&list, progress));
}
