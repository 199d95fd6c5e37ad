//! Misuse, damaged packages, malformed messages and lost links.

use super::wire::edit_messages;
use super::*;
use crate::bgv::Scheme;
use crate::dealer::package::Package;
use crate::{Check, MAX_PLAYERS};

#[test]
fn only_two_to_sixteen_players_have_parameters() {
    for players in [0, 1, MAX_PLAYERS + 1, usize::MAX] {
        assert!(matches!(Parameters::new(players), Err(Error::Misuse(_))));
    }
}

#[test]
fn a_package_serves_only_its_player_and_parameters() {
    let parameters = insecure(3);
    let package = deal(&parameters, &mut rand::rng()).unwrap().remove(1);
    let refusal = |parameters: &Parameters, me, bytes: &[u8]| {
        Package::read(&Scheme::new(parameters).unwrap(), me, bytes).err()
    };
    assert_eq!(package.len(), parameters.dealt_bytes());
    assert_eq!(refusal(&parameters, 1, &package), None);
    assert_eq!(refusal(&parameters, 0, &package), Some(Error::Package));
    assert_eq!(refusal(&insecure(4), 1, &package), Some(Error::Package));

    let cut = &package[..package.len() - 8];
    let next_version = [&[2], &package[1..]].concat();
    for bytes in [&[], cut, &[cut, &[0xff; 8]].concat(), &[cut, &[0; 9]].concat(), &next_version] {
        assert_eq!(refusal(&parameters, 1, bytes), Some(Error::Package));
    }
}

#[test]
fn parameters_serve_only_their_own_kind_of_preprocessing() {
    assert!(matches!(deal(&no_dealer(2), &mut rand::rng()), Err(Error::Misuse(_))));
    let channel = LocalChannel::default();
    let start = crate::Player::start_without_dealer(&insecure(2), 0, SESSION, &[0; 32], channel);
    assert!(matches!(start, Err(Error::Misuse(_))));
}

#[test]
fn players_with_different_keys_or_sessions_do_not_start() {
    let parameters = insecure(2);
    let deals = [(); 2].map(|()| deal(&parameters, &mut rand::rng()).unwrap());
    for (check, stride) in [(Check::PublicKey, 1), (Check::Broadcast, 0)] {
        let errors = on_threads(&parameters, |me, wire| {
            let (session, package) = ([(me * (1 - stride)) as u8; 32], &deals[me * stride][me]);
            Player::start(&parameters, me, session, package, wire).err()
        });
        assert_eq!(errors, vec![Some(Error::Check { check, culprit: None }); 2]);
    }
}

#[test]
fn misuse_is_refused_and_destroys_the_key() {
    let calls: [fn(&mut Player) -> Result<()>; 7] = [
        |player| player.input_within(&[Vec::new()], &[]).map(drop),
        |player| player.is_zero_within(&[Share::default()], &[]).map(drop),
        |player| player.input(&[0], &[]).map(drop),
        |player| player.input(&[1, 1], &[]).map(drop),
        |player| player.multiply(&[Share::default()], &[]).map(drop),
        |player| player.output(2, &[]).map(drop),
        |player| player.preprocess(&Demand::inputs(usize::MAX, 1)),
    ];
    for call in calls {
        assert!(
            run(2, |_, player| call(player)).iter().all(|r| matches!(r, Err(Error::Misuse(_))))
        );
    }
}

#[test]
fn a_malformed_message_names_its_sender() {
    let edits: [fn(&mut Vec<u8>); 4] = [
        Vec::clear,
        |bytes| bytes.push(0),
        |bytes| bytes.truncate(bytes.len() - 1),
        |bytes| bytes[..Field::BYTES].copy_from_slice(&Field::MODULUS.to_le_bytes()),
    ];
    for edit in edits {
        let results = run(3, |me, player| {
            if me == 1 {
                edit_messages(move |_, _, bytes| edit(bytes));
            }
            player.open(&[Share::default()])
        });
        assert_eq!([&results[0], &results[2]], [&Err(Error::Malformed { peer: 1 }); 2]);
    }
}

#[test]
fn a_lost_link_names_the_peer_and_destroys_the_key() {
    let results = run(3, |me, player| player.open(&[Share::default()][..usize::from(me != 1)]));
    for result in [&results[0], &results[2]] {
        assert!(matches!(result, Err(Error::Link { peer: 1, .. })), "{result:?}");
    }
}

#[test]
fn huge_demands_and_their_costs_saturate() {
    let huge = Demand::negative_tests(u64::MAX) + Demand::inputs(0, u64::MAX);
    assert_eq!(huge.clone() + huge.clone(), huge);
    assert_eq!(Demand::inputs_within(0, u64::MAX).masks[&0], u64::MAX);
    for parameters in [Parameters::new, Parameters::without_dealer] {
        let parameters = parameters(MAX_PLAYERS).unwrap();
        assert_eq!([parameters.bytes_sent(&huge), parameters.memory(&huge)], [u64::MAX; 2]);
    }
}

#[test]
fn a_share_does_not_print() {
    assert_eq!(format!("{:?}", Share { value: Field::ONE, mac: Field::ONE }), "Share { .. }");
}
