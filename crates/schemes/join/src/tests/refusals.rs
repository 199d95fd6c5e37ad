//! Every step refuses what the protocol does not allow.

use curve25519_dalek::Scalar;

use super::{Chain, go_on, keys, seed};
use crate::group::{decode, with_group};
use crate::{Base, Error, GRANT_BYTES, Grant, Join, Ledger, Party, Point, Result};

/// Checks that a step takes a good list, and refuses each way to spoil each of its points.
fn assert_checks<const N: usize, T>(
    good: &[[Point; N]],
    step: impl Fn(Vec<[Point; N]>) -> Result<T>,
) {
    assert_eq!(step(good.to_vec()).err(), None);
    let points = good.as_flattened();
    for (index, point) in points.iter().enumerate() {
        // Setting the top bit would give a second encoding of the point, if it were ignored.
        let mut unreduced = *point;
        unreduced[31] |= 0x80;
        for (bad, error) in [
            ([0; 32], Error::Identity),
            ([1; 32], Error::Undecodable),
            (unreduced, Error::Undecodable),
            (points[(index + 1) % points.len()], Error::RepeatedPoint),
        ] {
            let mut list = good.to_vec();
            list.as_flattened_mut()[index] = bad;
            assert_eq!(step(list).err(), Some(error));
        }
    }
    let expected = good.len();
    for found in [0, expected - 1, expected + 1] {
        let list = good.iter().copied().cycle().take(found).collect();
        assert_eq!(step(list).err(), Some(Error::WrongLength { expected, found }));
    }
}

#[test]
fn every_step_checks_its_list() {
    let mut chain = Chain::new(0, 2, 3);
    let (party, visit) = (chain.party(0, 3), chain.visit(0, 0..3));
    let (helper, last, grants) = (&chain.helpers[0], &chain.last, [0, 1].map(|at| party.grant(at)));
    let (tokens, blinded) = (chain.tokens.as_chunks::<1>().0, visit.blinded.as_chunks::<1>().0);

    assert_checks(tokens, |list| helper.mix_tokens(list.into_flattened(), &mut go_on));
    assert_checks(tokens, |list| last.keep_tokens(list.into_flattened(), &mut go_on));
    assert_checks(blinded, |list| helper.forward(&grants[0], list.into_flattened(), &mut go_on));
    assert_checks(blinded, |list| last.tags(&grants[1], list.into_flattened(), &mut go_on));
    assert_checks(tokens, |list| {
        last.encrypt(&grants[1], &chain.base(), list.as_flattened(), &[0, 1, 2], &mut go_on)
    });
    assert_checks(&visit.encrypted, |list| helper.reply(&grants[0], list, &mut go_on));
    assert_checks(&visit.encrypted, |list| {
        helper.back(&grants[0], &chain.base(), list, &mut go_on)
    });
    assert_checks(&visit.reply, |list| party.positions(&list, &mut go_on));

    let encrypt =
        |assigned| last.encrypt(&grants[1], &chain.base(), &chain.tokens, assigned, &mut go_on);
    assert_eq!(encrypt(&[0, 1, 3]), Err(Error::UnknownPosition));
    assert_eq!(encrypt(&[0, 1, 1]), Err(Error::RepeatedPoint));
    assert_eq!(encrypt(&[0, 1]), Err(Error::WrongLength { expected: 3, found: 2 }));

    // A grant cannot make room for more keys than there are positions.
    let small = Chain::new(0, 2, 2);
    let forwarded = small.helpers[0].forward(&grants[0], visit.blinded.clone(), &mut go_on);
    assert_eq!(forwarded, Err(Error::TooManyKeys));
    assert_eq!(small.last.tags(&grants[1], visit.blinded, &mut go_on), Err(Error::TooManyKeys));
}

#[test]
fn a_party_checks_its_own_arguments() {
    let party = |helpers, keys| Party::new(&Join::new([0; 32], 3), &seed(0, 0), helpers, keys);
    assert_eq!(party(1, 3).err(), Some(Error::TooFewHelpers));
    assert_eq!(party(2, 4).err(), Some(Error::TooManyKeys));
    let party = party(2, 3).unwrap();
    for found in [0, 2, 5] {
        let blinded = party.blind(keys(0..found as u32), &mut go_on);
        assert_eq!(blinded, Err(Error::WrongLength { expected: 3, found }));
    }
    assert_eq!(party.blind(["a", "b", "a"].iter(), &mut go_on), Err(Error::RepeatedPoint));
}

/// G(position).
fn position_point(join: &Join, position: u32) -> Point {
    let position = position as usize;
    with_group!(join.backend, |group| join.position_hash.points(group, position..position + 1)[0])
}

#[test]
fn a_party_refuses_unknown_and_repeated_positions() {
    let chain = Chain::new(0, 2, 3);
    let party = chain.party(0, 2);
    let public_key = party.grant(0).public_key;
    let read = |positions: [u32; 2], factor: u8| {
        let encrypt = |k: u8| {
            let point =
                decode(&position_point(&chain.join, positions[usize::from(k) - 1])).unwrap();
            let plaintext = point * Scalar::from(factor).invert();
            let first = curve25519_dalek::RistrettoPoint::mul_base(&k.into());
            [first, plaintext + public_key * Scalar::from(k)].map(|half| half.compress().0)
        };
        party.positions(&[encrypt(1), encrypt(2)], &mut go_on)
    };
    // Decrypting doubles a point, so an honest reply has halves of the G(p).
    assert_eq!(read([2, 0], 2), Ok(vec![2, 0]));
    assert_eq!(read([2, 0], 3), Err(Error::UnknownPosition));
    // Zero is its own inverse here, so both plaintexts are the identity.
    assert_eq!(read([2, 0], 0), Err(Error::UnknownPosition));
    assert_eq!(read([2, 3], 2), Err(Error::UnknownPosition));
    assert_eq!(read([1, 1], 2), Err(Error::RepeatedPosition));
}

#[test]
fn a_position_is_read_only_from_a_point_that_is_whole() {
    let join = Join::new([0; 32], u32::MAX);
    let hash = &join.position_hash;
    for position in [0, 1, 1 << 16, u32::MAX] {
        let point = position_point(&join, position);
        assert!(decode(&point).is_ok() && hash.position(&point) == Some(position));
        for bit in 0..256 {
            let mut damaged = point;
            damaged[bit / 8] ^= 1 << (bit % 8);
            assert_eq!(hash.position(&damaged), None);
        }
    }
}

#[test]
fn a_ledger_that_refuses_is_unchanged() {
    let (join, [a, b, c, d]) = (Join::new([0; 32], 3), [1, 2, 3, 4].map(|byte| [byte; 32]));
    assert_eq!(Ledger::new(&join, vec![a, a]).err(), Some(Error::RepeatedPoint));
    assert_eq!(Ledger::new(&join, vec![a, b, c, d]).err(), Some(Error::TooManyKeys));

    let mut ledger = Ledger::new(&join, vec![a, b]).unwrap();
    assert_eq!(ledger.assign(&[c, c]), Err(Error::RepeatedPoint));
    assert_eq!(ledger.assign(&[c, a, a]), Err(Error::RepeatedPoint));
    assert_eq!(ledger.assign(&[[0; 32]]), Err(Error::Identity));
    assert_eq!(ledger.assign(&[c, d]), Err(Error::TooManyKeys));
    assert_eq!(ledger.tags(), [a, b]);
    assert_eq!(ledger.assign(&[b, d, a]), Ok(vec![1, 2, 0]));
    assert_eq!(ledger.tags(), [a, b, d]);
}

#[test]
fn a_grant_that_hides_nothing_or_is_damaged_is_refused() {
    let good = Chain::new(0, 2, 3).party(0, 3).grant(0).to_bytes();
    assert_eq!(good.len(), GRANT_BYTES);
    assert_eq!(Grant::from_bytes(&good).unwrap().keys(), 3);

    let reason = |bytes: &[u8]| match Grant::from_bytes(bytes) {
        Err(Error::MalformedGrant(reason)) => reason,
        _ => panic!("{bytes:?} is not refused as a grant"),
    };
    let (version, kind, factor, key) = (0..1, 1..2, 2..34, 34..66);
    for (field, word) in [(version, "version"), (kind, "kind"), (factor, "factor"), (key, "key")] {
        for byte in [0, 0xff] {
            let mut bytes = good.to_vec();
            bytes[field.clone()].fill(byte);
            assert!(reason(&bytes).contains(word));
        }
    }
    assert!((0..GRANT_BYTES).all(|length| reason(&good[..length]).contains("too soon")));
    assert!(reason(&[&good[..], &[0]].concat()).contains("trailing"));
}

#[test]
fn a_base_needs_the_proof_that_was_made_for_it_and_its_join() {
    let chain = Chain::new(0, 2, 4);
    let good = chain.base().to_bytes();
    let refusal = |join, bytes: &[u8]| Base::from_bytes(join, bytes).err();
    let other = Join::new([1; 32], 4);
    assert_eq!(refusal(&other, &good), Some(Error::UnprovenBase));
    for index in 0..good.len() {
        let mut bad = good.clone();
        bad[index] ^= 2;
        assert_eq!(refusal(&chain.join, &bad), Some(Error::UnprovenBase));
        assert_eq!(refusal(&chain.join, &good[..index]), Some(Error::UnprovenBase));
    }
    // With a party's key as the base, the second half less the first would be the token.
    let mut of_party = chain.base();
    of_party.point = chain.party(0, 4).grant(0).public_key;
    let identity = Base::new(&chain.join, &Scalar::ZERO, &chain.join.root);
    for bad in [of_party, identity] {
        assert_eq!(refusal(&chain.join, &bad.to_bytes()), Some(Error::UnprovenBase));
    }
}
