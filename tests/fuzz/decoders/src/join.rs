//! The grants and lists of a private join.

use std::ops::ControlFlow;

use hushmath_join::{Base, Ciphertext, Grant, Helper, Join, LastHelper, Ledger, Party, Point};
use hushmath_mutation::{Target, accepted};

use crate::{MIB, leaked};

const KEYS: usize = 3;
const POSITIONS: usize = 4;

/// A step refuses its list or gives one as long, and a party never takes a position that is not there.
pub fn join() -> Target {
    let join = leaked(Join::new([0; 32], POSITIONS as u32));
    let helper = leaked(Helper::new(join, &[1; 32]));
    let last = leaked(LastHelper::new(join, &[2; 32]));
    let party = leaked(Party::new(join, &[3; 32], 2, KEYS as u32).unwrap());
    let [near, far] = leaked([party.grant(0), party.grant(1)]);

    let tokens = helper.first_tokens(&mut go_on).unwrap();
    let blinded = party.blind(["a", "b", "c"].iter(), &mut go_on).unwrap();
    let encrypted = last.encrypt(far, &helper.base(), &tokens, &[0, 1, 2], &mut go_on).unwrap();
    let reply = helper.reply(near, encrypted.clone(), &mut go_on).unwrap();

    // A step builds tables of multiples for every SIMD lane, whose size does not depend on its list.
    Target::new(2 * MIB)
        .with_exact("grant", [near.to_bytes()], |bytes| {
            Grant::from_bytes(bytes).map(|grant| grant.to_bytes().to_vec())
        })
        .with_exact("base", [helper.base().to_bytes()], |bytes| {
            Base::from_bytes(join, bytes).map(|base| base.to_bytes())
        })
        .with("tokens", [tokens.as_flattened()], |bytes| {
            let is_kept = last.keep_tokens(points(bytes), &mut go_on).is_ok();
            let mixed = helper.mix_tokens(points(bytes), &mut go_on);
            assert_eq!(mixed.is_ok(), is_kept);
            accepted(mixed, |tokens| assert_eq!(tokens.len(), POSITIONS))
        })
        .with("blinded keys", [blinded.as_flattened()], |bytes| {
            accepted(helper.forward(near, points(bytes), &mut go_on), |list| {
                assert_eq!(list.len(), KEYS);
            })
        })
        .with("forwarded keys", [blinded.as_flattened()], |bytes| {
            accepted(last.tags(far, points(bytes), &mut go_on), |tags| {
                assert_eq!(
                    Ledger::new(join, Vec::new()).unwrap().assign(&tags).unwrap(),
                    [0, 1, 2]
                );
            })
        })
        .with("encrypted tokens", [encrypted.as_flattened().as_flattened()], |bytes| {
            accepted(helper.reply(near, ciphertexts(bytes), &mut go_on), |list| {
                assert_eq!(list.len(), KEYS);
            })
        })
        .with("reply", [reply.as_flattened().as_flattened()], |bytes| {
            accepted(party.positions(&ciphertexts(bytes), &mut go_on), |mut positions| {
                positions.sort_unstable();
                positions.dedup();
                assert!(positions.len() == KEYS && positions[KEYS - 1] < POSITIONS as u32);
            })
        })
}

fn go_on(_: usize) -> ControlFlow<()> {
    ControlFlow::Continue(())
}

fn points(bytes: &[u8]) -> Vec<Point> {
    bytes.as_chunks().0.to_vec()
}

fn ciphertexts(bytes: &[u8]) -> Vec<Ciphertext> {
    points(bytes).as_chunks().0.to_vec()
}
