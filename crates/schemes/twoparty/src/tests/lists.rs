//! Lists and residues, without a peer.

use super::*;
use crate::{Error, MAX_PRIMES, primes_for};

#[test]
fn residues_are_reduced_at_the_extremes() {
    let rng = &mut StdRng::seed_from_u64(1);
    for modulus in MODULI.into_iter().chain([65537, (1 << 49) + 69]) {
        let (prime, edges) = (Prime::new(modulus), [0, 1, modulus / 2, modulus - 1]);
        let random: [u64; 200] = rng.random();
        for any in edges.into_iter().chain([modulus, u64::MAX]).chain(random) {
            assert_eq!(prime.reduce(any), any % modulus);
            for residue in edges.into_iter().chain([any % modulus]) {
                let expected = u128::from(residue) * u128::from(any >> 4) % u128::from(modulus);
                assert_eq!(prime.multiply(residue, any >> 4), expected as u64);
            }
        }
        let blocks = [[0, 0], [0, 1 << 63], [u64::MAX; 2]];
        assert_eq!(blocks.map(|block| prime.uniform(|_| block)), [0, modulus / 2, modulus - 1]);
    }
}

#[test]
fn the_primes_for_a_width_exceed_it_by_two_bits() {
    let primes = [0, 47, 48, 64, 65, 114, 115, u32::MAX].map(|bits| primes_for(&MODULI, bits));
    assert_eq!(primes, [Some(1), Some(1), Some(2), Some(2), Some(3), Some(4), None, None]);
    assert_eq!([14, 15].map(|bits| primes_for(&[65537], bits)), [Some(1), None]);
    assert_eq!([1 << 16, 3 << 16].map(|modulus| primes_for(&[modulus], 14)), [None, Some(1)]);
    assert_eq!(primes_for(&[], 0), None);
}

#[test]
fn bits_are_cut_and_joined_anywhere() {
    let plain = booleans(200, 1);
    let (bits, list) =
        (plain.iter().copied().collect::<Bits>(), |bits: Bits| Vec::from_iter(bits.iter()));
    for start in [0, 1, 63, 64, 65, 200] {
        for end in [start, start + 1, start + 64, start + 71, 200].map(|end| end.min(200)) {
            let (part, expected) = (bits.slice(start..end), &plain[start..end]);
            assert_eq!(list(part.repeat(67)), expected.repeat(67));
            assert_eq!(list(Bits::from_bytes(&part.to_bytes(), part.len()).unwrap()), expected);
            assert_eq!(
                list(Bits::concat([&bits.slice(0..start), &part, &bits.slice(end..200)])),
                plain
            );
        }
    }
    assert_eq!(*Bits::from_bytes(&[255, 255], 9).unwrap().to_bytes(), [255, 1]);
    assert!(matches!(Bits::from_bytes(&[0, 0], 8), Err(Error::Misuse(_))));
    assert_eq!(format!("{bits:?}"), "Bits { len: 200, .. }");
}

#[test]
fn shares_are_cut_and_joined() {
    let x = Shares::from_residues(vec![vec![1, 2, 3], vec![4, 5, 6]]).unwrap();
    assert_eq!(x.slice(1..2).repeat(2).residues(), [[2, 2], [5, 5]]);
    assert_eq!(Shares::concat([&x.slice(2..3), &x.with_primes(1)]).residues(), [[3, 1, 2, 3]]);
    assert_eq!(Shares::concat([&Shares::concat([]), &x.with_primes(9)]).residues(), x.residues());
    assert_eq!(Shares::from_bytes(&x.to_bytes(), 2).unwrap().residues(), x.residues());
    assert_eq!(format!("{x:?}"), "Shares { len: 3, primes: 2, .. }");
    for wrong in [
        Shares::from_residues(vec![]),
        Shares::from_residues(vec![vec![]; MAX_PRIMES + 1]),
        Shares::from_residues(vec![vec![1], vec![]]),
        Shares::from_bytes(&[0; 24], 2),
        Shares::from_bytes(&[], 0),
    ] {
        assert!(matches!(wrong, Err(Error::Misuse(_))));
    }
}
