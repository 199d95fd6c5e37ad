//! Without a dealer: one of three players cheats in the preprocessing, and the noise of replies.

use std::cell::Cell;
use std::sync::mpsc;

use hushmath_ring::{Ntt, Poly, Small};

use super::cheating::{CHEATER, assert_caught, assert_named, disturb_witness};
use super::hooks::{Point, cheat_at};
use super::noise::{largest, residues, worst_witness};
use super::wire::{edit_messages, take_sent};
use super::*;
use crate::bgv::{Ciphertext, PublicKey, Scheme};
use crate::context::Context;
use crate::field::Secrets;
use crate::lowgear::authenticate::MacKeys;
use crate::lowgear::keys::reply;
use crate::proof::Shape;
use crate::random::Prg;
use crate::witness::{Witness, lift};
use crate::{Check, MAX_PLAYERS};

/// The packed replies to each player, and the packed ciphertexts that they are multiples of.
type Replies = (Vec<Vec<u8>>, Vec<Vec<u8>>);

/// The cheater runs `cheat` before the first keys are made, or else after. Then all make triples.
fn triples_with(at_start: bool, cheat: impl Fn() + Sync) -> Vec<Result<()>> {
    let cheat = |now: bool, me| (now && me == CHEATER).then(&cheat).unwrap_or_default();
    run_with(
        &no_dealer(3),
        |me| cheat(at_start, me),
        |me, player| {
            cheat(!at_start, me);
            player.preprocess(&Demand::products(1))
        },
    )
}

/// In its round of replies with this index, the cheater changes its reply to each of the `victims`.
/// `change` is also given the ciphertext that the reply is a multiple of.
fn change_replies(
    round: usize,
    victims: &'static [usize],
    change: fn(&mut Ciphertext, Ciphertext),
) {
    let (basis, rounds) = (Scheme::new(&no_dealer(3)).unwrap().basis, Cell::new(0));
    cheat_at(Point::Replies, move |(replies, ciphertexts): &mut Replies| {
        if rounds.replace(rounds.get() + 1) == round {
            for &victim in victims {
                let read = |bytes| Ciphertext::unpack(&basis, bytes, victim).unwrap();
                let mut reply = read(&replies[victim]);
                change(&mut reply, read(&ciphertexts[victim]));
                replies[victim] = reply.pack();
            }
        }
    });
}

/// Makes a reply that of a factor whose first coefficient is greater by one.
fn add_once_more(reply: &mut Ciphertext, ciphertext: Ciphertext) {
    reply.0.iter_mut().zip(&ciphertext.0).for_each(|(part, more)| part.add_assign(more).unwrap());
}

/// Adds the victim's secret key to what it decrypts.
fn add_secret_key(Ciphertext([_, c1]): &mut Ciphertext, _: Ciphertext) {
    c1.add_assign(&Poly::from_integers(c1.basis(), &[1.into()]).unwrap().into_ntt()).unwrap();
}

#[test]
fn players_with_another_plan_do_not_start() {
    let parameters = no_dealer(3);
    let results = on_threads(&parameters, |me, wire| {
        let plan = [u8::from(me == CHEATER); 32];
        Player::start_without_dealer(&parameters, me, SESSION, &plan, wire)
    });
    assert_named(results, Check::Plan);
}

#[test]
fn a_malformed_public_key_is_caught() {
    for at_start in [true, false] {
        // The secret is part 1 of the witness, and the error part 2.
        for part in [1, 2] {
            let bits = no_dealer(3).response_bits()[part] + 1;
            let too_long = || disturb_witness(Point::Encryption(Shape::Key), part, bits);
            assert_named(triples_with(at_start, too_long), Check::KeyProof);
            let not_the_proven_one = || disturb_witness(Point::Response(Shape::Key), part, 0);
            assert_named(triples_with(at_start, not_the_proven_one), Check::KeyProof);
        }
    }
}

#[test]
fn an_unproven_ciphertext_is_caught() {
    for shape in [Shape::Full, Shape::Constant] {
        for (part, bits) in no_dealer(3).response_bits().into_iter().enumerate() {
            let too_noisy = || disturb_witness(Point::Encryption(shape), part, bits + 1);
            assert_named(triples_with(true, too_noisy), Check::ProofBounds);
        }
        for part in [1, 2] {
            let not_the_proven_one = || disturb_witness(Point::Response(shape), part, 0);
            assert_named(triples_with(true, not_the_proven_one), Check::ProofEquation);
        }
    }
}

#[test]
fn a_share_of_the_mac_key_that_is_not_constant_is_caught() {
    let cheat = || disturb_witness(Point::Encryption(Shape::Constant), 0, 0);
    assert_named(triples_with(true, cheat), Check::ConstantKey);
}

#[test]
fn authentication_that_differs_between_peers_is_caught() {
    let caught = Err(Error::Check { check: Check::Authentication, culprit: Some(CHEATER) });
    // A run of triples has two rounds of replies for its products, and then five for its MACs.
    let triples = (2..7).map(|round| (Demand::products(1), round));
    for (demand, round) in triples.chain([(Demand::inputs(CHEATER, 1), 0)]) {
        let results = run(3, |me, player| {
            if me == CHEATER {
                change_replies(round, &[1], add_once_more);
            }
            player.preprocess(&demand)
        });
        assert_eq!(results[1], caught);
        assert!(matches!(results[0], Err(Error::Link { .. })), "{:?}", results[0]);
    }
}

#[test]
fn a_wrong_triple_is_caught() {
    // The cheater spoils the triple that is kept, or the one that is sacrificed.
    for round in [0, 1] {
        let another_factor = || change_replies(round, &[0], add_once_more);
        assert_caught(triples_with(false, another_factor), Check::Sacrifice);
    }
    let same_error_in_both = |product: &mut Secrets| product[5] += Field::ONE;
    let cheat = || cheat_at(Point::Product, same_error_in_both);
    assert_caught(triples_with(false, cheat), Check::Sacrifice);
}

#[test]
fn a_reply_that_holds_the_secret_key_stops_the_job_before_any_of_it_is_opened() {
    for (round, check) in [(0, Check::Sacrifice), (2, Check::Authentication)] {
        let results = run(3, |me, player| {
            if me == CHEATER {
                change_replies(round, &[0, 1], add_secret_key);
            }
            take_sent();
            let result = player.preprocess(&Demand::products(1));
            // After the last reply, only the sacrifice's two masked lists may be opened.
            let sent = take_sent().into_iter().rev().step_by(2);
            let sent = sent.take_while(|&length| length < no_dealer(3).poly_bytes());
            let opened = sent.filter(|&length| length > 128).map(|length| length / Field::BYTES);
            let masked =
                (check == Check::Sacrifice).then(|| 2 * no_dealer(3).triples_per_run() + 2);
            assert!(me == CHEATER || opened.eq(masked));
            result
        });
        let culprit = (check == Check::Authentication).then_some(CHEATER);
        assert_eq!(results[..CHEATER], vec![Err(Error::Check { check, culprit }); 2]);
    }
}

#[test]
fn each_batch_of_triples_proves_a_key_of_its_own() {
    let results = run(2, |_, player| {
        let (record, keys) = mpsc::channel();
        cheat_at(Point::Encryption(Shape::Key), move |_: &mut Vec<Option<Witness>>| {
            record.send(()).unwrap();
        });
        let run = no_dealer(2).triples_per_run() as u64;
        (1..=3).try_for_each(|runs| player.preprocess(&Demand::products(runs * run)))?;
        Ok(keys.try_iter().count())
    });
    assert_eq!(results, [Ok(3), Ok(3)]);
}

#[test]
fn the_combination_that_checks_authentication_is_masked() {
    let parameters = no_dealer(2);
    for count in [parameters.degree() - 1, parameters.degree()] {
        let claims = on_threads(&parameters, |me, wire| {
            let mut context = Context::new(&parameters, me, SESSION, wire).unwrap();
            let keys = MacKeys::generate(&mut context).unwrap();
            let (record, sent) = mpsc::channel();
            edit_messages(move |_, _, bytes| record.send(bytes.clone()).unwrap());
            keys.authenticate(&mut context, &vec![Field::ZERO; count], &[count; 2]).unwrap();
            sent.try_iter().find(|bytes| bytes.len() == Field::BYTES + blake3::OUT_LEN).unwrap()
        });
        assert!(claims.iter().all(|claim| claim[..Field::BYTES] != [0; Field::BYTES]));
    }
}

#[test]
fn a_reply_to_the_noisiest_provable_ciphertext_and_key_is_flooded_and_decrypts() {
    for parameters in [Parameters::without_dealer(2).unwrap(), no_dealer(MAX_PLAYERS)] {
        let (scheme, mut random) = (Scheme::new(&parameters).unwrap(), Prg::from_system().unwrap());
        let (basis, degree) = (&scheme.basis, parameters.degree());
        let stretch = Poly::from_small(basis, &Small::from_coefficients(vec![2; degree]));
        let stretch = stretch.unwrap().into_ntt();
        let worst = |key: &PublicKey| {
            let parts = key.encrypt(&worst_witness(&parameters)).unwrap().0;
            Ciphertext(parts.map(|part| part.product(&stretch).unwrap()))
        };

        let a = Poly::<Ntt>::uniform(basis, &rand::random(), 0);
        let Ciphertext([_, b]) = worst(&PublicKey([Poly::zero(basis), a.clone()]));
        let [_, v, _] = worst_witness(&parameters).to_polys(basis).unwrap();
        let mut secret = v.into_ntt().product(&stretch).unwrap();
        secret.negate();
        let noise = |Ciphertext([c0, c1]): &Ciphertext| {
            let mut sum = c1.product(&secret).unwrap();
            sum.add_assign(c0).unwrap();
            sum
        };

        // With the same witness in both, the two largest terms would cancel.
        let key = PublicKey([b, a]);
        let mut ciphertext = worst(&key);
        let [_, _, e] = worst_witness(&parameters).to_polys(basis).unwrap();
        let e = e.into_ntt().product(&stretch).unwrap();
        (0..2).for_each(|_| ciphertext.0[1].sub_assign(&e).unwrap());
        let measured = largest(&noise(&ciphertext).into_coefficients());
        assert!(measured <= parameters.proven_noise());
        assert!(measured << 4 > parameters.proven_noise());

        let factor = lift(basis, &vec![-Field::ONE; degree]).unwrap().into_ntt();
        let exact = noise(&ciphertext).product(&factor).unwrap().into_coefficients();
        assert!(largest(&exact) <= parameters.product_noise());
        assert!(largest(&exact) << 5 > parameters.product_noise());

        let (reply, withheld) = reply(&scheme, &key, &ciphertext, &factor, &mut random).unwrap();
        assert!(reply.pack()[parameters.poly_bytes()..] != bare(&ciphertext, &factor)[..]);
        let flooded = noise(&reply).into_coefficients();
        assert!(largest(&flooded) <= parameters.flooded_noise());
        assert!(
            largest(&flooded) > (parameters.product_noise() << 63) * (parameters.players() - 1)
        );
        let received = scheme.plaintext(flooded);
        assert!(!withheld.contains(&Field::ZERO));
        assert!(received.iter().zip(withheld.iter()).map(|(&a, &b)| a + b).eq(residues(&exact)));
    }
}

/// Without it, the second part is a linear equation in the factor and a ternary polynomial.
#[test]
fn the_second_part_of_a_reply_has_an_error_of_its_own() {
    let (scheme, mut random) = (Scheme::new(&no_dealer(2)).unwrap(), Prg::from_system().unwrap());
    let zero = || Poly::<Ntt>::zero(&scheme.basis);
    let (key, ciphertext) = (PublicKey([zero(), zero()]), Ciphertext([zero(), zero()]));
    let (Ciphertext([_, second]), _) =
        reply(&scheme, &key, &ciphertext, &zero(), &mut random).unwrap();
    assert!(largest(&second.into_coefficients()) >= Field::MODULUS.into());
}

/// The second part of a product that nothing has re-randomised, from which a division gives the factor.
fn bare(ciphertext: &Ciphertext, factor: &Poly<Ntt>) -> Vec<u8> {
    let mut bytes = Vec::new();
    ciphertext.0[1].product(factor).unwrap().pack(&mut bytes);
    bytes
}
