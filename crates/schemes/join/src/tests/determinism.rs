//! A member that has only its seed can repeat any answer.

use std::collections::HashSet;

use rayon::ThreadPoolBuilder;

use super::{Chain, go_on, keys, seed};
use crate::group::Backend;
use crate::{Helper, Join, Party};

#[test]
fn a_retry_gives_the_same_bytes_on_any_processor_and_number_of_threads() {
    let run = |threads, backend| {
        ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(|| {
            let mut chain = Chain::with_backend(0, 3, 400, backend);
            let visits = [chain.visit(0, 0..200), chain.visit(1, 150..300)];
            // By now the ledger has the other party's tags too.
            assert_eq!(chain.visit(0, 0..200), visits[0]);
            (chain.tokens, visits)
        })
    };
    let expected = run(1, Backend::fastest());
    Backend::available().for_each(|backend| assert_eq!(run(5, backend), expected, "{backend:?}"));
}

/// If this fails, a join that is under way would not survive an upgrade.
#[test]
fn no_release_changes_the_bytes() {
    let mut chain = Chain::new(0, 3, 8);
    let visit = chain.visit(0, 0..5);
    let digest = |bytes: &[u8]| blake3::hash(bytes).to_hex()[..16].to_owned();
    let digests = [
        digest(&chain.party(0, 5).grant(1).to_bytes()),
        digest(chain.tokens.as_flattened()),
        digest(visit.blinded.as_flattened()),
        digest(visit.tags.as_flattened()),
        digest(visit.encrypted.as_flattened().as_flattened()),
        digest(visit.reply.as_flattened().as_flattened()),
    ];
    let expected = [
        "de59185af695b7a8",
        "33aee5da3a1bfc47",
        "d21b130b63e1d590",
        "177f605d1eaa89fb",
        "40e73b73b6408541",
        "41aa571447b40d08",
    ];
    assert_eq!(digests, expected);
    assert_eq!(visit.positions, [2, 4, 5, 7, 0]);
}

#[test]
fn a_seed_gives_nothing_of_one_join_to_another() {
    let mut seen = HashSet::new();
    for join in [Join::new([1; 32], 4), Join::new([2; 32], 4), Join::new([1; 32], 5)] {
        let tokens = Helper::new(&join, &seed(0, 0)).first_tokens(&mut go_on).unwrap();
        let party = Party::new(&join, &seed(0, 0), 2, 4).unwrap();
        let blinded = party.blind(keys(0..4), &mut go_on).unwrap();
        assert!(tokens.into_iter().chain(blinded).all(|point| seen.insert(point)));
    }
}

#[test]
fn other_plaintexts_get_other_randomness() {
    let mut chain = Chain::new(0, 2, 4);
    let (party, visit) = (chain.party(0, 3), chain.visit(0, 0..3));

    // The first halves are the randomness alone, and only the last plaintext differs.
    let other = chain
        .last
        .encrypt(&party.grant(1), &chain.base(), &chain.tokens, &[0, 1, 3], &mut go_on)
        .unwrap();
    assert_eq!(visit.assigned, [0, 1, 2]);
    assert!(other.iter().zip(&visit.encrypted).all(|(new, old)| new[0] != old[0]));

    let mut changed = visit.encrypted;
    changed[2][1] = other[2][1];
    let other = chain.helpers[0].reply(&party.grant(0), changed, &mut go_on).unwrap();
    assert!(other.iter().zip(&visit.reply).all(|(new, old)| new[0] != old[0]));
}
