//! Messages that are damaged on the way, and peers that do not agree.

use super::*;
use crate::Error;

/// Runs each kind of exchange, with transfers made ahead and made on demand.
fn script(side: Side, tap: Tap<'_>) -> Result<Vec<usize>> {
    let party = &mut connect(side, tap, &MODULI)?;
    let (x, many) = (party.constant(&5.into(), 3, 2), party.constant_bits(true, 5000));
    let outcome = (|| {
        party.and(&many, &many)?;
        let negative = party.is_negative(&x, 7)?;
        party.count(&negative, &[3], 3, 2)?;
        party.multiply(&x, &x)
    })();
    if let Err(error) = outcome {
        let sent = party.channel().sent;
        assert!(matches!(party.and(&many, &many), Err(Error::Misuse(_))));
        assert_eq!(party.channel().sent, sent);
        return Err(error);
    }
    Ok(party.channel().received.iter().map(Bytes::len).collect())
}

#[test]
fn a_damaged_message_never_panics_or_hangs_and_damaged_transfers_are_caught() {
    let [lengths, _] = linked(Side::Server, &|_, _| (), script).map(Result::unwrap);
    // The greeting, the trees, the first stock, transfers on demand, and new stock after an exchange.
    let transfers = [0, 1, 2, 3, 5];
    assert!(lengths.len() > 12 && transfers.iter().all(|&index| lengths[index] > 4000));
    for index in 0..lengths.len() {
        let cheat = [Side::Server, Side::KeyHolder][index % 2];
        let outcome = |damage: fn(&mut Vec<u8>)| {
            let damage = |sent, message: &mut Vec<u8>| {
                if sent == index {
                    damage(message);
                }
            };
            let [server, holder] = linked(cheat, &damage, script);
            let [_, honest] = cheat.order(server, holder);
            honest.err()
        };
        let shortened = outcome(|message| message.truncate(message.len() - 1));
        assert_eq!(shortened, Some(Error::Malformed("its length is wrong")), "message {index}");
        let refusal = if transfers.contains(&index) {
            outcome(|message| message[1000] ^= 2)
        } else {
            outcome(|message| message.fill(255))
        };
        match refusal {
            Some(Error::CheckFailed | Error::Malformed(_)) => (),
            None => assert!(!transfers.contains(&index), "message {index}"),
            Some(other) => panic!("message {index}: {other}"),
        }
    }
}

#[test]
fn nothing_is_sent_after_transfers_that_fail_their_check() {
    let damage = |sent, message: &mut Vec<u8>| message[0] ^= u8::from(sent == 3);
    let [_, (refusal, sent)] = linked(Side::Server, &damage, |side, tap| {
        let mut party = connect(side, tap, &MODULI).unwrap();
        let bits = party.constant_bits(true, 5000);
        (party.and(&bits, &bits).err(), party.into_channel().sent)
    });
    // Its fourth message was its own transfers, which do not depend on the peer's.
    assert_eq!((refusal, sent), (Some(Error::CheckFailed), 4));
}

#[test]
fn a_residue_beyond_its_prime_is_refused() {
    let damage = |sent, message: &mut Vec<u8>| {
        message.iter_mut().filter(|_| sent == 3).for_each(|byte| *byte = 255)
    };
    let [_, refusal] = linked(Side::Server, &damage, |side, tap| {
        let mut party = connect(side, tap, &MODULI).unwrap();
        party.to_shares(&party.constant_bits(true, 1), 1).err()
    });
    assert_eq!(refusal, Some(Error::Malformed("a residue is too large")));
}

#[test]
fn the_sides_must_agree_on_their_terms() {
    let terms: [(Side, &[u64], &[u8]); 3] = [
        (Side::Server, &MODULI, b"job"),
        (Side::KeyHolder, &MODULI[..3], b"job"),
        (Side::KeyHolder, &MODULI, b"another job"),
    ];
    for theirs in terms {
        let refusals = linked(Side::Server, &|_, _| (), |end, tap| {
            let (side, moduli, context) = if end == Side::Server { terms[0] } else { theirs };
            Party::connect(side, tap, moduli, context).err()
        });
        let expected = Error::Malformed("it is for another side, context, moduli or version");
        assert_eq!(refusals, [Some(expected.clone()), Some(expected)]);
    }
}

#[test]
fn each_connection_has_new_secrets() {
    let greeting = || {
        let [near, mut far] = crate::local_channels();
        far.send(Vec::new()).unwrap();
        assert!(Party::connect(Side::Server, near, &MODULI, b"job").is_err());
        far.receive().unwrap()
    };
    let (first, second) = (greeting(), greeting());
    assert!(first.chunks(32).zip(second.chunks(32)).skip(1).all(|(a, b)| a != b));
}
