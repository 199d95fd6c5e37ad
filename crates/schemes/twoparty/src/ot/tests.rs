//! The transfers, and their checks against a peer that cheats with care.

use std::collections::HashSet;

use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};

use super::extension::TREES;
use super::setup::Keyed;
use super::*;
use crate::tests::{MODULI, both};
use crate::{Error, Party};

/// The server as the extension's receiver, its trees, and the key holder that awaits them.
fn greeted(alter: impl Fn(&mut [u8])) -> Result<(Receiver, Vec<u8>, Keyed)> {
    let rng = &mut StdRng::seed_from_u64(1);
    let (server, mut first) = Greeted::new(Side::Server, Domain::new(&[], b""), rng);
    let (holder, second) = Greeted::new(Side::KeyHolder, Domain::new(&[], b""), rng);
    let (_, receiver, trees) = server.answer(&second, rng)?;
    alter(&mut first);
    Ok((receiver, trees, holder.answer(&first, rng)?.0))
}

fn connected() -> (Receiver, Sender) {
    let (receiver, trees, keyed) = greeted(|_| ()).unwrap();
    (receiver, keyed.finish(&trees).unwrap())
}

#[test]
fn the_receiver_has_the_chosen_pad_and_no_pad_comes_twice() {
    // The lengths take transfers from the stock, across its end, and from several new batches.
    let lengths = [1, 64, 4000, 300, 2 * BATCH + 65];
    let sides = both(&MODULI, |party: &mut Party<_>| {
        lengths.map(|count| {
            let (mut sent, mut received) = (Vec::new(), Vec::new());
            let last =
                |pads: Pads<'_>| [pads.block(0, 0), pads.block(0, 1), pads.block(UNIT - 1, 1)];
            let send = |_, pads: [Pads<'_>; 2]| sent.push(pads.map(last));
            let receive = |_, choices, pads: Pads<'_>| received.push((choices, last(pads)));
            let choices = party.link.transfer(count, 2, send, receive).unwrap();
            assert_eq!((choices.len(), sent.len()), (count, count.div_ceil(UNIT)));
            assert!((0..count / UNIT).all(|unit| choices.word(unit) == received[unit].0));
            (sent, received)
        })
    });
    let mut seen = HashSet::new();
    for (sender, receiver) in [(&sides[0], &sides[1]), (&sides[1], &sides[0])] {
        for ((sent, _), (_, received)) in sender.iter().zip(receiver) {
            for (pads, &(choices, chosen)) in sent.iter().zip(received) {
                let (first, last) = (pads[choices as usize & 1], pads[choices as usize >> 63]);
                assert_eq!(chosen, [first[0], first[1], last[2]]);
                assert!(pads.as_flattened().iter().all(|&pad| seen.insert(pad)));
                assert!(seen.insert([choices, 0]));
            }
        }
    }
}

#[test]
fn a_wrong_point_is_refused_or_spoils_the_trees() {
    for point in [1, 2, 257] {
        for invalid in [[0; 32], [255; 32]] {
            let refusal = greeted(|greeting| greeting.as_chunks_mut().0[point] = invalid).err();
            assert_eq!(refusal, Some(Error::Malformed("a point is not valid")));
        }
        let valid = |greeting: &mut [u8]| greeting.copy_within(96..128, 32 * point);
        let (_, trees, keyed) = greeted(valid).unwrap();
        assert_eq!(keyed.finish(&trees).err(), Some(Error::CheckFailed));
    }
}

#[test]
fn a_tree_passes_only_if_its_seeds_are_the_committed_ones() {
    let (domain, rng) = (Domain::new(&[], b""), &mut StdRng::seed_from_u64(2));
    let keys: [[u128; 2]; tree::DEPTH] = rng.random();
    let (seeds, honest) = tree::grow(&domain, &keys, rng);
    for missing in 0..16 {
        let taken = |level: usize| !missing >> level & 1;
        let chosen = std::array::from_fn(|level| keys[level][taken(level)]);
        let rebuild = |message| {
            let (rebuilt, passed) = tree::rebuild(&domain, &chosen, missing as u8, &message);
            assert!(!rebuilt.contains(&seeds[missing]));
            ((1..16).all(|index| rebuilt[index] == seeds[index ^ missing]), bool::from(passed))
        };
        assert_eq!(rebuild(honest), (true, true));
        for (field, half) in (0..honest.len()).flat_map(|field| [(field, 0), (field, 1)]) {
            let mut message = honest;
            message[field][half] ^= 1 << 77;
            // A wrong sum gives wrong seeds to those who take it, which would show a bit of Δ.
            let unharmed = field >= tree::DEPTH || half != taken(field);
            assert_eq!(rebuild(message), (unharmed, unharmed && field < tree::DEPTH));
        }
    }
}

#[test]
fn one_wrong_tree_stops_the_setup() {
    for tree in [0, TREES - 1] {
        let (_, mut trees, keyed) = greeted(|_| ()).unwrap();
        let level = tree * size_of::<tree::Message>() + 32;
        trees[level] ^= 1;
        trees[level + 16] ^= 1;
        assert_eq!(keyed.finish(&trees).err(), Some(Error::CheckFailed));
    }
}

#[test]
fn inconsistent_choices_pass_only_by_guessing_four_bits_of_delta() {
    let (mut receiver, mut sender) = connected();
    let (delta, mut caught) = (*sender.delta, 0);
    for tree in 1..TREES {
        // The cheat changes its choice for one tree alone, and then proves as an honest side would.
        // It tries every word of a tile, and the words that pad the hashes.
        for word in [0, 1, 2, 3, 4 * (TREES - 1) + 3, 8 * (TREES - 1), 8 * (TREES - 1) + 2] {
            let byte = 32 * (tree - 1) + 8 * word + tree % 8;
            let (_, message) = receiver.extend_with(2 * TILE, |differences| differences[byte] ^= 4);
            let guessed = delta[tree / 16] >> (tree % 16 * 4) & 0xf == 0;
            let refusal = sender.extend(2 * TILE, &message).err();
            assert_eq!(refusal, (!guessed).then_some(Error::CheckFailed));
            caught += usize::from(!guessed);
        }
    }
    assert!(caught > 150);
}

#[test]
fn the_challenge_and_the_proof_cover_the_whole_message() {
    let (mut receiver, mut sender) = connected();
    let length = message_bytes(TILE);
    // No hash reads the last word of the padding, which ends where the proof's 56 bytes start.
    for byte in (0..length).step_by(29).chain(length - 64..length) {
        let (_, mut message) = receiver.extend(TILE);
        message[byte] ^= 1 << (byte % 8);
        assert_eq!(sender.extend(TILE, &message).err(), Some(Error::CheckFailed), "byte {byte}");
    }
    let (_, message) = receiver.extend(TILE);
    assert!(matches!(sender.extend(TILE, &message[1..]), Err(Error::Malformed(_))));
    assert!(sender.extend(TILE, &message).is_ok());
    assert_eq!(sender.extend(TILE, &message).err(), Some(Error::CheckFailed), "a replay");
}

#[test]
fn the_hash_of_the_choices_is_masked() {
    // With no choices to hash, what is sent is the mask itself. No transfer may use those bits.
    let (mut receiver, _) = connected();
    let mut seen = HashSet::new();
    for _ in 0..20 {
        let (batch, message) = receiver.extend(0);
        let hash = message[message.len() - 56..][..24].as_chunks().0.iter();
        let hash: Vec<_> = hash.copied().map(u64::from_le_bytes).collect();
        assert_eq!((&hash[..], batch.unused.len()), (&batch.choices[..3], 0));
        assert!(hash.into_iter().all(|word| seen.insert(word)));
    }
}
