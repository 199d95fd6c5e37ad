//! What crosses the channel: how much, how often, and that it shows nothing.

use super::*;
use crate::ot::BATCH;
use crate::{BYTES_AHEAD, Cost, LONGEST_MESSAGE, MESSAGES_AHEAD};

/// Checks the bytes and exchanges of an operation against its cost, and returns the bytes. Each side
/// receives as much as the other.
#[track_caller]
fn assert_costs<'a, T>(
    party: &mut Party<Tap<'a>>,
    cost: Cost,
    run: impl FnOnce(&mut Party<Tap<'a>>) -> Result<T>,
) -> u64 {
    party.channel().received.clear();
    let before = party.channel().exchanges;
    run(party).unwrap();
    let Tap { received, exchanges, .. } = party.channel();
    assert!(received.iter().all(|message| message.len() <= LONGEST_MESSAGE));
    let bytes = 2 * received.iter().map(|message| message.len() as u64).sum::<u64>();
    assert!(bytes.abs_diff(cost.bytes) <= bytes / 10, "{bytes} bytes for {cost:?}");
    assert_eq!(*exchanges - before, cost.exchanges);
    bytes
}

#[test]
fn costs_match_the_traffic_of_long_lists() {
    both(&MODULI, |party| {
        let connected =
            2 * party.channel().received.iter().map(|message| message.len() as u64).sum::<u64>();
        assert_eq!((connected, party.channel().exchanges), (Cost::connect().bytes, 2));
        // This fills the stock, so that what follows makes as many transfers as it uses.
        let many = party.constant_bits(true, 4 * BATCH);
        party.and(&many, &many).unwrap();

        let (n, x) = (200_000, party.constant(&1.into(), 200_000, 2));
        let (bits, moduli) = (many.slice(0..200_000), &MODULI[..2]);
        let sign = Cost::is_negative(n, 32);
        let mut bytes = assert_costs(party, sign, |party| party.is_negative(&x, 32));
        bytes += assert_costs(party, Cost::to_shares(n, moduli), |party| party.to_shares(&bits, 2));
        assert!(bytes < 250 * n && sign.exchanges <= 9);
        assert!(assert_costs(party, Cost::and(n), |party| party.and(&bits, &bits)) < 9 * n);
        assert_costs(party, Cost::is_zero(n, 9), |party| party.is_zero(&x, 9));
        assert_costs(party, Cost::decompose(n, 5), |party| party.decompose(&x, 5));
        assert_costs(party, Cost::select(n, moduli), |party| party.select(&bits, &x));
        assert_costs(party, Cost::count(n, n), |party| party.count(&bits, &[bits.len()], n, 2));
        let few = x.slice(0..6000);
        assert_costs(party, Cost::multiply(6000, moduli), |party| party.multiply(&few, &few));
    });
    assert_eq!(Cost::is_negative(u64::MAX, u32::MAX).bytes, u64::MAX);
    assert_eq!(Cost::decompose(0, 9) + Cost::count(0, 9) + Cost::and(0), Cost::default());
}

#[test]
fn short_lists_never_wait_for_transfers() {
    both(&MODULI, |party| {
        let (x, bits) = (party.constant(&1.into(), 3, 1), party.constant_bits(true, 2000));
        let before = party.channel().exchanges;
        // These are the steps of a median.
        for _ in 0..26 {
            party.and(&bits, &bits).unwrap();
            party.and(&bits, &bits).unwrap();
            party.count(&bits, &[2000], 2000, 1).unwrap();
            let negative = party.is_negative(&x, 12).unwrap();
            party.to_shares(&negative, 1).unwrap();
            party.select(&negative, &x).unwrap();
        }
        assert_eq!(party.channel().exchanges - before, 26 * 11);
    });
}

#[test]
fn more_than_the_buffer_crosses_in_both_directions() {
    both(&MODULI, |party| {
        let (a, b) = (booleans(1001, 1), booleans(1001, 2));
        let [x, y] = [&a, &b].map(|bits| share_bits(party, bits, 3).repeat(9000));
        let and = party.and(&x, &y).unwrap();
        assert!(party.channel().received.iter().map(Bytes::len).sum::<usize>() > 2 * BYTES_AHEAD);
        let expected = Vec::from_iter(a.iter().zip(&b).map(|(a, b)| a & b));
        assert_eq!(open_bits(party, &and.slice(8999 * 1001..9000 * 1001)), expected);
    });
}

#[test]
fn a_local_channel_holds_what_is_promised_and_no_more() {
    for (count, length) in [(MESSAGES_AHEAD, 1), (2, BYTES_AHEAD / 2), (1, BYTES_AHEAD + 1)] {
        let [mut near, mut far] = crate::local_channels();
        (0..count).for_each(|_| near.send(vec![0; length]).unwrap());
        let reading = std::sync::atomic::AtomicBool::new(false);
        std::thread::scope(|scope| {
            scope.spawn(|| {
                near.send(vec![1]).unwrap();
                assert!(reading.load(std::sync::atomic::Ordering::SeqCst));
            });
            // The pause only gives a channel that holds too much the time to show it.
            std::thread::sleep(std::time::Duration::from_millis(20));
            reading.store(true, std::sync::atomic::Ordering::SeqCst);
            assert_eq!(far.receive().unwrap().len(), length);
        });
        drop(near);
        assert_eq!(std::iter::from_fn(|| far.receive().ok()).count(), count);
    }
}

/// How many deviations the bytes' chi-squared statistic is above that of uniform bytes.
pub(super) fn deviations(bytes: &[u8]) -> f64 {
    let (mut counts, expected) = ([0.0; 256], bytes.len() as f64 / 256.0);
    bytes.iter().for_each(|&byte| counts[usize::from(byte)] += 1.0);
    let statistic: f64 = counts.iter().map(|count| (count - expected).powi(2) / expected).sum();
    (statistic - 255.0) / 510f64.sqrt()
}

#[test]
fn what_a_side_receives_is_uniform_whatever_the_inputs() {
    // One side's shares are zero, so the other's are the inputs themselves, all alike.
    let view = |value: i64, holder: Side| {
        both(&MODULI, |party| {
            let value = if party.side() == holder { value } else { 0 };
            let x = Shares::from_fn(4, 8192, |prime, _| {
                party.moduli.primes[prime].residue(&value.into())
            });
            let bits = Bits::from_fn(8192, |_| value as u64);
            party.channel().received.clear();
            party.is_negative(&x, 14).unwrap();
            party.is_zero(&x, 14).unwrap();
            party.decompose(&x, 3).unwrap();
            party.and(&bits, &bits).unwrap();
            party.to_shares(&bits, 4).unwrap();
            party.count(&bits, &[2; 4096], 2, 2).unwrap();
            party.select(&bits, &x).unwrap();
            party.multiply(&x.slice(0..64), &x.slice(0..64)).unwrap();
            let received = &party.channel().received;
            for (index, message) in received.iter().enumerate() {
                assert!(message.len() > 900 && deviations(message) < 5.0, "message {index}");
            }
            Vec::from_iter(received.iter().map(Bytes::len))
        })
    };
    let lengths = view(0, Side::Server);
    for holder in [Side::Server, Side::KeyHolder] {
        assert_eq!(view(16383, holder), lengths);
        assert_eq!(view(-16383, holder), lengths);
    }
    // One byte in sixteen left unmasked would show.
    let mut leaky: Vec<u8> = StdRng::seed_from_u64(1).random_iter().take(1000).collect();
    leaky.iter_mut().step_by(16).for_each(|byte| *byte = 0);
    assert!(deviations(&leaky) > 5.0);
}
