//! Steps that no answer depends on, but that secrecy does.

use std::collections::HashSet;
use std::sync::mpsc;

use num_bigint::BigInt;

use super::wire::edit_messages;
use super::*;
use crate::context::Context;
use crate::dealer::Joint;
use crate::dealer::decryption::Decryptor;
use crate::dealer::package::Package;
use crate::network::Network;
use crate::proof::{Keys, Shape, Source};
use crate::random::Prg;
use crate::witness::Witness;

#[test]
fn the_same_calls_on_the_same_values_never_send_the_same_number_twice() {
    // More than half a run of triples, so that the second product spans two.
    const COUNT: usize = 600;
    let each = Demand::products(COUNT as u64) + Demand::zero_tests(1) + Demand::zero_checks(1);
    let demand = each.clone() + each + Demand::inputs(0, 4 * COUNT as u64);
    let results = run(2, |me, player| {
        player.preprocess(&demand)?;
        let (record, sent) = mpsc::channel();
        edit_messages(move |_, _, bytes| record.send(bytes.clone()).unwrap());
        let x = vec![Share::default(); COUNT];
        for _ in 0..2 {
            share(player, me, 2, &[0; COUNT])?;
            player.multiply(&x, &x)?;
            player.is_zero(&x[..1])?;
            player.all_zero(&x)?;
            player.output(0, &x)?;
        }
        Ok(sent.try_iter().flatten().collect::<Vec<u8>>())
    });
    for sent in results {
        let sent = sent.unwrap();
        let numbers = sent.as_chunks::<{ Field::BYTES }>().0;
        assert!(numbers.len() > 6 * COUNT);
        assert_eq!(numbers.iter().collect::<HashSet<_>>().len(), numbers.len());
    }
}

#[test]
fn each_response_in_a_proof_has_a_wide_mask_of_its_own() {
    // Without a dealer, a batch has a proof of its key too.
    assert_responses_are_masked(&insecure(2), 1);
    assert_responses_are_masked(&no_dealer(2), 2);
}

fn assert_responses_are_masked(parameters: &Parameters, proofs: usize) {
    let length = Witness::packed_bytes(parameters.degree());
    let results = run_with(
        parameters,
        |_| (),
        |_, player| {
            let (record, sent) = mpsc::channel();
            edit_messages(move |_, _, bytes| record.send(bytes.clone()).unwrap());
            player.preprocess(&Demand::products(1))?;
            Ok(sent.try_iter().filter(|bytes| bytes.len() == length + blake3::OUT_LEN).collect())
        },
    );
    for responses in results {
        let responses: Vec<Vec<u8>> = responses.unwrap();
        assert_eq!(responses.len(), proofs * parameters.proof_rows());
        for (index, first) in responses.iter().enumerate() {
            for second in &responses[..index] {
                // X^N is -1.
                let mut difference = Witness::unpack(&first[..length]);
                difference.add_shifted(&Witness::unpack(&second[..length]), parameters.degree());
                for narrow in [[196, 255, 255], [255, 63, 255], [255, 255, 68]] {
                    assert!(!difference.is_within(narrow));
                }
            }
        }
    }
}

#[test]
fn one_honest_player_in_any_place_makes_a_toss_unforeseeable() {
    let parameters = insecure(3);
    for honest in 0..3 {
        let toss_coins = |me: usize, wire| {
            let mut random =
                if me == honest { Prg::from_system().unwrap() } else { Prg::new(b"known") };
            Network::new(&parameters, me, SESSION, wire).toss_coins(&mut random).unwrap().field()
        };
        let (first, second) =
            (on_threads(&parameters, toss_coins), on_threads(&parameters, toss_coins));
        assert_eq!(first, [first[honest]; 3]);
        assert_ne!(first[honest], second[honest]);
    }
}

/// Noise of Q/2 in every coefficient can pass a proof, and no flood would hide it. Doubling removes it.
#[test]
fn proven_ciphertexts_are_doubled_and_still_hold_the_sum_of_the_shares() {
    let parameters = insecure(2);
    let packages = deal(&parameters, &mut rand::rng()).unwrap();
    let parts = on_threads(&parameters, |me, wire| {
        let mut context = Context::new(&parameters, me, SESSION, wire).unwrap();
        let package = Package::read(&context.scheme, me, &packages[me]).unwrap();
        let proven =
            context.prove(Keys::Joint(&package.public_key), Shape::Full, &[Source::Everyone]);
        let proven = Joint::all(proven.unwrap()).remove(0);
        let [c0, c1] = &proven.ciphertext.0;
        let mut part = c1.product(&package.key_shares[0]).unwrap();
        if me == 0 {
            part.add_assign(c0).unwrap();
        }
        (part.into_coefficients(), proven.share)
    });
    let mut noisy = parts[0].0.clone();
    noisy.add_assign(&parts[1].0).unwrap();
    for (index, value) in noisy.to_integers().into_iter().enumerate() {
        let plaintext = parts[0].1[index] + parts[1].1[index];
        assert!(!value.bit(0));
        assert_eq!((value - plaintext.to_u128()) % Field::MODULUS, BigInt::ZERO);
    }
}

/// If the others withheld nothing, the collector would hold the whole MAC. Of a mask that it owns,
/// that gives it the MAC key.
#[test]
fn every_player_withholds_a_share_of_each_mac() {
    let parameters = insecure(2);
    let packages = deal(&parameters, &mut rand::rng()).unwrap();
    let shares = on_threads(&parameters, |me, wire| {
        let mut context = Context::new(&parameters, me, SESSION, wire).unwrap();
        let package = Package::read(&context.scheme, me, &packages[me]).unwrap();
        let mut prove = |shape, source| {
            Joint::all(context.prove(Keys::Joint(&package.public_key), shape, &[source]).unwrap())
        };
        let key = prove(Shape::Constant, Source::Everyone).remove(0);
        let masks = prove(Shape::Full, Source::Only(0));
        let Context { network, scheme, random } = &mut context;
        let mut decryptor = Decryptor { network, scheme, key_shares: &package.key_shares, random };
        decryptor.macs(&key.ciphertext, &masks).unwrap().remove(0)
    });
    assert!(shares.iter().all(|share| !share.contains(&Field::ZERO)));
}
