//! What members see does not depend on what they must not learn.

use std::collections::{BTreeMap, HashSet};

use curve25519_dalek::{RistrettoPoint, Scalar};

use super::{Chain, go_on, seed};
use crate::derive::Key;
use crate::group::decode;
use crate::shuffle::{shuffle, unshuffle};

/// Whether samples pass Pearson's test of being uniform over so many outcomes. The bound is about six
/// standard deviations above the statistic's mean.
fn look_uniform<T: Ord>(outcomes: usize, samples: impl IntoIterator<Item = T>) -> bool {
    let mut counts = BTreeMap::new();
    samples.into_iter().for_each(|sample| *counts.entry(sample).or_insert(0.0) += 1.0);
    let (total, freedom) = (counts.values().sum::<f64>(), outcomes as f64 - 1.0);
    let squares: f64 = counts.values().map(|count| count * count).sum();
    let statistic = squares * outcomes as f64 / total - total;
    counts.len() == outcomes && statistic < freedom + 6.0 * (2.0 * freedom).sqrt()
}

#[test]
fn shuffles_are_uniform_and_can_be_undone() {
    let orders = (0..4800).map(|trial| {
        let (key, mut list) = (Key::of_join(&seed(trial, 0)), [0, 1, 2, 3]);
        shuffle(&key, &mut list);
        let order = list;
        unshuffle(&key, &mut list);
        assert_eq!(list, [0, 1, 2, 3]);
        order
    });
    assert!(look_uniform(24, orders));
}

#[test]
fn one_helpers_secret_makes_positions_uniform_whatever_the_others_hold() {
    // A party with two keys comes second, and gets one of 4 · 3 pairs of distinct positions.
    let pairs = |others: std::ops::Range<u32>, honest: Option<usize>| {
        (0..240).map(move |trial| {
            let seed = |helper| seed(if honest == Some(helper) { trial } else { 0 }, helper as u8);
            let mut chain = Chain::with_seeds(trial, (0..3).map(seed).collect(), 4);
            chain.visit(0, others.clone());
            chain.visit(1, 0..2).positions
        })
    };
    for (others, honest) in [(0..0, 0), (0..2, 1), (1..3, 2), (2..4, 0)] {
        assert!(look_uniform(12, pairs(others, Some(honest))));
    }
    // With no secret among the helpers, positions do tell what the first party holds.
    assert!(!look_uniform(12, pairs(2..4, None)));
}

#[test]
fn the_last_helper_cannot_tell_which_key_is_shared() {
    let places = (0..120).map(|trial| {
        let mut chain = Chain::new(trial, 2, 5);
        chain.visit(0, 0..1);
        chain.visit(1, 0..4).assigned.iter().position(|&token| token == 0).unwrap()
    });
    assert!(look_uniform(4, places));
}

/// How many of the points are twice another.
fn doubles(points: &[RistrettoPoint]) -> usize {
    let all: HashSet<_> = points.iter().map(RistrettoPoint::compress).collect();
    points.iter().filter(|&point| all.contains(&(point + point).compress())).count()
}

/// How many of the points lie a fixed step from another.
fn steps(points: &[RistrettoPoint], step: RistrettoPoint) -> usize {
    let all: HashSet<_> = points.iter().map(RistrettoPoint::compress).collect();
    points.iter().filter(|&point| all.contains(&(point + step).compress())).count()
}

#[test]
fn related_tokens_tell_a_server_nothing() {
    // A cheating server makes the tokens B, 2·B, 3·B and so on, to recognise them later.
    let multiple = |factor: u64| RistrettoPoint::mul_base(&factor.into());
    let related = (1..=16).map(|factor| multiple(factor).compress().0).collect();
    let chain = Chain::new(0, 2, 16);
    let tokens = chain.last.keep_tokens(related, &mut go_on).unwrap();
    let (grant, assigned) = (chain.party(0, 16).grant(1), Vec::from_iter(0..16));
    let relations = |points: &[RistrettoPoint]| {
        doubles(points) + steps(points, multiple(1)) + steps(points, multiple(2))
    };

    // It would succeed if all tokens were hidden by one factor, or encrypted with one k.
    let secret = Scalar::from_bytes_mod_order([7; 32]);
    let points = || tokens.iter().map(|token| decode(token).unwrap());
    assert_eq!(relations(&Vec::from_iter(points().map(|token| token * secret))), 8);
    let pad = grant.public_key * secret;
    assert_eq!(relations(&Vec::from_iter(points().map(|token| token + pad))), 15 + 14);

    let encrypted =
        chain.last.encrypt(&grant, &chain.base(), &tokens, &assigned, &mut go_on).unwrap();
    let seen: Vec<_> = encrypted.as_flattened().iter().map(|half| decode(half).unwrap()).collect();
    assert_eq!(relations(&seen), 0);
}

#[test]
fn related_ciphertexts_do_not_undo_a_shuffle() {
    // A last helper that works with the party would look for its relations in the reply.
    let related: Vec<_> = (1..=16u64).map(|k| RistrettoPoint::mul_base(&k.into())).collect();
    assert_eq!(doubles(&related), 8);
    let list: Vec<_> =
        related.chunks(2).map(|pair| [pair[0].compress().0, pair[1].compress().0]).collect();
    let chain = Chain::new(0, 2, 8);
    let (helper, grant) = (&chain.helpers[0], chain.party(0, 8).grant(0));
    let first = helper.reply(&grant, list.clone(), &mut go_on).unwrap();
    for reply in [first, helper.back(&grant, &chain.base(), list, &mut go_on).unwrap()] {
        let seen: Vec<_> = reply.as_flattened().iter().map(|half| decode(half).unwrap()).collect();
        assert_eq!(doubles(&seen), 0);
    }
}

#[test]
fn equal_keys_meet_only_as_tags() {
    let mut chain = Chain::new(0, 3, 8);
    let [first, second] = [0, 1].map(|party| chain.visit(party, 0..4));
    assert_eq!(HashSet::<&_>::from_iter(&first.tags), HashSet::from_iter(&second.tags));
    let mut seen = HashSet::new();
    for visit in [&first, &second] {
        let back = visit.encrypted.as_flattened().iter().chain(visit.reply.as_flattened());
        let mut sent = visit.blinded.iter().chain(&visit.forwarded).chain(back);
        assert!(sent.all(|point| seen.insert(point)));
    }
    assert!(first.tags.iter().chain(&chain.tokens).all(|point| !seen.contains(point)));
}
