//! One of three players cheats, and a named check stops both of the others.

use std::fmt::Debug;

use hushmath_ring::{Coefficients, Poly};

use super::hooks::{Point, cheat_at};
use super::wire::{copy_from, edit_messages, take_sent};
use super::*;
use crate::Check;
use crate::proof::Shape;
use crate::share::Shares;
use crate::witness::{Witness, lift};

pub(super) const CHEATER: usize = 2;

#[track_caller]
pub(super) fn assert_caught<T: Debug>(results: Vec<Result<T>>, check: Check) {
    let culprit = (check == Check::Commitment).then_some(CHEATER);
    for result in &results[..CHEATER] {
        assert_eq!(result.as_ref().err(), Some(&Error::Check { check, culprit }));
    }
}

/// Like [`assert_caught`], for a check that says who cheated.
#[track_caller]
pub(super) fn assert_named<T: Debug>(results: Vec<Result<T>>, check: Check) {
    for result in &results[..CHEATER] {
        assert_eq!(result.as_ref().err(), Some(&Error::Check { check, culprit: Some(CHEATER) }));
    }
}

/// With a dealer, the cheater runs `cheat` before it starts. Then all make triples, bits and masks.
fn preprocess_with(cheat: impl Fn() + Sync) -> Vec<Result<()>> {
    let demand = Demand { bits: 1, ..Demand::products(1) } + Demand::inputs(CHEATER, 1);
    let prepare = |me| {
        if me == CHEATER {
            cheat();
        }
    };
    run_with(&insecure(3), prepare, |_, player| player.preprocess(&demand))
}

/// All share 6 and 7, and then `play`, knowing whether they are the cheater.
fn online<T: Send>(
    play: impl Fn(bool, &mut Player, Share, Share) -> Result<T> + Sync,
) -> Vec<Result<T>> {
    run(3, |me, player| {
        player.preprocess(&(Demand::products(2) + Demand::inputs(0, 4)))?;
        let shares = share(player, me, 3, &[6, 7])?;
        take_sent();
        play(me == CHEATER, player, shares[0], shares[1])
    })
}

fn wrong_value(cheat: bool, share: Share) -> Share {
    Share { value: share.value + Field::new(cheat.into()), ..share }
}

fn wrong_mac(cheat: bool, share: Share) -> Share {
    Share { mac: share.mac + Field::new(cheat.into()), ..share }
}

/// Adds 2^`bits` to the second coefficient of one part of the cheater's last witness.
pub(super) fn disturb_witness(point: Point, part: usize, bits: u32) {
    cheat_at(point, move |witnesses: &mut Vec<Option<Witness>>| {
        witnesses.iter_mut().flatten().last().unwrap().disturb(part, bits);
    });
}

/// Adds one to every slot.
fn increment(partial: &mut Poly<Coefficients>) {
    let mut one = vec![Field::ZERO; partial.basis().degree()];
    one[0] = Field::ONE;
    partial.add_assign(&lift(partial.basis(), &one).unwrap()).unwrap();
}

#[test]
fn a_wrong_share_or_mac_is_caught_before_the_output_opens() {
    for spoil in [wrong_value, wrong_mac] {
        let results = online(|cheat, player, x, y| {
            let product = player.multiply(&[spoil(cheat, x)], &[y])?;
            // No other message is as long as the shares of five values.
            let result = player.output(0, &[product[0]; 5]);
            assert!(!take_sent().contains(&(5 * Field::BYTES + blake3::OUT_LEN)));
            result
        });
        assert_caught(results, Check::Mac);
    }
}

#[test]
fn errors_that_cancel_in_a_sum_are_caught() {
    let results = online(|cheat, player, x, y| {
        let product = player.multiply(&[wrong_value(cheat, x)], &[-wrong_value(cheat, y)])?;
        player.open(&product)
    });
    assert_caught(results, Check::Mac);
}

#[test]
fn a_wrong_output_is_caught() {
    for spoil in [wrong_value, wrong_mac] {
        assert_caught(online(|cheat, p, x, _| p.output(0, &[spoil(cheat, x)])), Check::Output);
        assert_caught(online(|cheat, p, x, _| p.open(&[spoil(cheat, x)])), Check::Output);
    }
}

#[test]
fn a_value_cannot_be_passed_off_as_zero() {
    let results = online(|cheat, player, x, y| player.all_zero(&[wrong_value(cheat, x - y)]));
    assert_caught(results, Check::Mac);
}

#[test]
fn openings_are_checked_before_they_pile_up() {
    let products = 3 * no_dealer(3).message_capacity();
    let results = online(|cheat, player, x, y| {
        player.preprocess(&Demand::products(products as u64))?;
        player.multiply(&vec![wrong_value(cheat, x); products], &vec![y; products]).map(drop)
    });
    assert_caught(results, Check::Mac);
}

#[test]
fn a_wrong_triple_with_right_macs_is_caught() {
    assert_caught(preprocess_with(|| cheat_at(Point::Reshare, increment)), Check::Sacrifice);
}

#[test]
fn a_wrong_triple_is_caught_even_if_its_partner_in_the_sacrifice_is_right() {
    // With i² = -1, each of X^(N/2) + i and X^(N/2) - i is zero in one half of the slots.
    for i in [Field::root_of_unity(4), -Field::root_of_unity(4)] {
        let spoil = move |partial: &mut Poly<Coefficients>| {
            let degree = partial.basis().degree();
            let mut error = vec![Field::ZERO; degree];
            (error[0], error[degree / 2]) = (i, Field::ONE);
            partial.add_assign(&lift(partial.basis(), &error).unwrap()).unwrap();
        };
        assert_caught(preprocess_with(|| cheat_at(Point::Reshare, spoil)), Check::Sacrifice);
    }
}

#[test]
fn a_wrong_partial_decryption_of_a_mac_is_caught() {
    for (index, check) in [Check::Mac, Check::Sacrifice, Check::Sacrifice].into_iter().enumerate() {
        let results = run_dealt(3, |me, player| {
            if me == CHEATER {
                cheat_at(Point::Macs, move |partials: &mut Vec<_>| increment(&mut partials[index]));
            }
            player.preprocess(&Demand::products(1))
        });
        assert_caught(results, check);
    }
}

#[test]
fn a_wrong_mac_of_a_mask_is_caught_when_the_mask_is_used() {
    for as_input in [true, false] {
        let results = run_dealt(3, |me, player| {
            if me == CHEATER {
                cheat_at(Point::Macs, |partials: &mut Vec<_>| increment(&mut partials[0]));
            }
            if as_input {
                let x = share(player, me, 3, &[6])?;
                player.open(&x).map(drop)
            } else {
                player.output(0, &[Share::default()]).map(drop)
            }
        });
        assert_caught(results, Check::Output);
    }
}

#[test]
fn a_partial_decryption_of_pure_noise_is_caught() {
    let garble = |partial: &mut Poly<Coefficients>| {
        *partial = Poly::uniform(partial.basis(), &rand::random(), 0);
    };
    assert_caught(preprocess_with(|| cheat_at(Point::Reshare, garble)), Check::Sacrifice);
}

#[test]
fn a_wrong_square_gives_no_bit() {
    let spoil = |squares: &mut Shares| squares[0] = wrong_value(true, squares[0]);
    assert_caught(preprocess_with(|| cheat_at(Point::Squares, spoil)), Check::Mac);
}

#[test]
fn a_ciphertext_out_of_bounds_is_caught() {
    for shape in [Shape::Full, Shape::Constant] {
        for (part, bits) in insecure(3).response_bits().into_iter().enumerate() {
            let cheat = || disturb_witness(Point::Encryption(shape), part, bits + 1);
            assert_caught(preprocess_with(cheat), Check::ProofBounds);
        }
    }
}

#[test]
fn a_false_proof_is_caught() {
    let full = (0..3).map(|part| (Shape::Full, part));
    for (shape, part) in full.chain([(Shape::Constant, 1), (Shape::Constant, 2)]) {
        let cheat = || disturb_witness(Point::Response(shape), part, 0);
        assert_caught(preprocess_with(cheat), Check::ProofEquation);
    }
}

#[test]
fn a_mac_key_that_is_not_constant_is_caught() {
    let cheat = || disturb_witness(Point::Encryption(Shape::Constant), 0, 0);
    assert_caught(preprocess_with(cheat), Check::ConstantKey);
}

#[test]
fn a_copied_commitment_is_caught() {
    // The cheater copies another's commitment: first one to a ciphertext, then one to a coin.
    let copy = |cheat: bool| cheat.then(|| copy_from(0));
    let results = online(|cheat, player, _, _| {
        copy(cheat);
        player.preprocess(&Demand::products(1024))
    });
    assert_caught(results, Check::Commitment);
    let results = online(|cheat, player, x, _| {
        copy(cheat);
        player.all_zero(&[x])
    });
    assert_caught(results, Check::Commitment);
}

#[test]
fn a_ciphertext_changed_after_its_commitment_is_caught() {
    let longest = insecure(3).longest_message();
    let cheat = || edit_messages(move |_, _, bytes| bytes[0] ^= u8::from(bytes.len() == longest));
    assert_caught(preprocess_with(cheat), Check::Commitment);
}

#[test]
fn different_inputs_to_different_peers_are_caught() {
    let results = run(3, |me, player| {
        player.preprocess(&Demand::inputs(CHEATER, 1))?;
        if me == CHEATER {
            edit_messages(|round, to, bytes| bytes[0] ^= u8::from((round, to) == (0, 1)));
        }
        let counts = [0, 0, 1];
        let shares = player.input(&counts, &[Field::ONE][..counts[me]])?;
        player.open(&shares[CHEATER])
    });
    assert_caught(results, Check::Broadcast);
}

#[test]
fn nobody_decrypts_after_being_told_different_masked_products() {
    let parameters = insecure(3);
    let announcement = parameters.degree() * Field::BYTES + blake3::OUT_LEN;
    let results = run_dealt(3, |me, player| {
        if me == CHEATER {
            // It is this player's turn to collect the first masked product.
            edit_messages(move |_, to, bytes| {
                bytes[0] ^= u8::from((bytes.len(), to) == (announcement, 1))
            });
        }
        let result = player.preprocess(&Demand::products(1));
        let is_partial = |&length: &usize| length == parameters.poly_bytes() + blake3::OUT_LEN;
        assert_eq!(take_sent().into_iter().filter(is_partial).count(), usize::from(me != CHEATER));
        result
    });
    assert_caught(results, Check::Broadcast);
}

#[test]
fn one_honest_player_in_any_place_catches_all_the_others() {
    let cheats: [(fn(), Check); 7] = [
        (|| disturb_witness(Point::Encryption(Shape::Constant), 0, 0), Check::ConstantKey),
        (|| disturb_witness(Point::Encryption(Shape::Full), 1, 72), Check::ProofBounds),
        (|| disturb_witness(Point::Response(Shape::Full), 0, 0), Check::ProofEquation),
        (|| cheat_at(Point::Reshare, increment), Check::Sacrifice),
        (|| cheat_at(Point::Macs, |all: &mut Vec<_>| increment(&mut all[0])), Check::Mac),
        (|| cheat_at(Point::Squares, |all: &mut Shares| all[0].value += Field::ONE), Check::Mac),
        (|| (), Check::Output),
    ];
    for honest in 0..3 {
        for (cheat, check) in cheats {
            let prepare = |me| {
                if me != honest {
                    cheat();
                }
            };
            let mut results = run_with(&insecure(3), prepare, |me, player| {
                player.preprocess(&Demand { bits: 1, ..Demand::default() })?;
                player.open(&[wrong_value(me != honest, Share::default())])
            });
            assert_eq!(results.remove(honest), Err(Error::Check { check, culprit: None }));
        }
    }
}

#[test]
fn no_damaged_message_gives_a_wrong_answer_or_a_panic() {
    let edits: [fn(&mut Vec<u8>); 3] = [
        |bytes| bytes[0] ^= 1,
        |bytes| bytes.iter_mut().rev().skip(blake3::OUT_LEN).for_each(|byte| *byte = u8::MAX),
        |bytes| bytes.iter_mut().rev().skip(blake3::OUT_LEN).for_each(|byte| *byte = 0),
    ];
    let play = |me: usize, player: &mut Player, (target, edit): (usize, fn(&mut Vec<u8>))| {
        take_sent();
        if me == 1 {
            edit_messages(move |round, _, bytes| {
                if round == target {
                    edit(bytes);
                }
            });
        }
        player.preprocess(&(Demand::products(1) + Demand::inputs(0, 1) + Demand::inputs(1, 1)))?;
        let x = player.input(&[1, 1], &fields(&[6 + me as i128]))?;
        let product = player.multiply(&x[0], &x[1])?;
        Ok((player.open(&product)?, take_sent()))
    };
    for parameters in [no_dealer(2), insecure(2)] {
        let run = |damage| run_with(&parameters, |_| (), |me, player| play(me, player, damage));
        let (_, lengths) = run((0, |_| ())).remove(1).unwrap();
        for (round, &length) in lengths.iter().enumerate() {
            // Two responses of a proof, or two replies, stand for those that follow.
            if length > parameters.poly_bytes() / 2 && lengths[..round].ends_with(&[length; 2]) {
                continue;
            }
            // A message with no payload has only its hash to damage.
            for &edit in if length > blake3::OUT_LEN { &edits[..] } else { &edits[..1] } {
                let honest = run((round, edit)).remove(0);
                // Noise can absorb a change, and so can a slot that is never used.
                assert!(honest.is_err() || honest.is_ok_and(|(answer, _)| answer == fields(&[42])));
            }
        }
    }
}
