//! Every operation against plain integers.

use super::*;
use crate::compare::tests_at_once;
use crate::products::{COUNTED_AT_ONCE, RESIDUES_AT_ONCE};
use crate::{Error, MAX_PRIMES, local_channels, primes_for};

const LENGTHS: [usize; 6] = [0, 1, 2, 63, 129, 1001];

/// The most primes, and the narrowest that hold the widest values between them.
fn narrow_moduli() -> Vec<u64> {
    hushmath_ring::primes_from(1 << 16, 1).take(MAX_PRIMES).collect()
}

fn wide_moduli() -> Vec<u64> {
    MODULI.into_iter().chain(hushmath_ring::primes_below(1 << 49, 1).take(9)).collect()
}

/// The ends of 0..2^`bits`, powers of two and their neighbours, and some random values.
fn magnitudes(bits: u32) -> Vec<BigInt> {
    let powers =
        [0, 3, 4, 63, 64, bits / 2, bits.saturating_sub(1), bits].map(|n| BigInt::from(1) << n);
    let near = powers.iter().flat_map(|power| [power - 1, power.clone(), power + 1]);
    near.chain(integers(7, bits)).filter(|x| x.bits() <= bits.into()).collect()
}

/// Each value with the server's share at each place where a share, or a share with the offset of a
/// test, wraps around or crosses half of the modulus; and at random.
fn at_the_edges(
    party: &Party<Tap<'_>>,
    values: &[BigInt],
    bits: u32,
    primes: usize,
) -> (Vec<BigInt>, Shares) {
    let (modulus, offset) =
        (party.moduli()[..primes].iter().product::<BigInt>(), BigInt::from(1) << bits);
    let (mut all, mut servers) = (Vec::new(), Vec::new());
    for (value, random) in values.iter().zip(integers(values.len(), 600)) {
        let centres = [BigInt::ZERO, -&offset, value.clone()];
        let centres = centres.into_iter().flat_map(|centre| [&centre + &modulus / 2, centre]);
        servers.extend(centres.flat_map(|centre| [-1, 0, 1, 2].map(|step| &centre + step)));
        servers.push(random);
        all.resize(servers.len(), value.clone());
    }
    let shares = share_as(party, &all, &servers, primes);
    (all, shares)
}

#[test]
fn signs_zeros_and_bits_are_exact_at_every_edge() {
    let widths = [0, 1, 2, 4, 5, 13, 32, 47, 48, 63, 64, 127, 128, 200, 255, 256, 510];
    for (moduli, widths) in [(wide_moduli(), &widths[..]), (narrow_moduli(), &[14, 15, 510])] {
        both(&moduli, |party| {
            for &bits in widths {
                let (primes, positive) = (primes_for(&moduli, bits).unwrap(), magnitudes(bits));
                let signed: Vec<_> = positive.iter().flat_map(|x| [-x, x.clone()]).collect();
                let (values, x) = at_the_edges(party, &signed, bits, primes);
                let negative = party.is_negative(&x, bits).unwrap();
                let expected = Vec::from_iter(values.iter().map(|x| *x < BigInt::ZERO));
                assert_eq!(open_bits(party, &negative), expected, "{bits} bits");
                let zero = party.is_zero(&x, bits).unwrap();
                let expected = Vec::from_iter(values.iter().map(|x| *x == BigInt::ZERO));
                assert_eq!(open_bits(party, &zero), expected, "{bits} bits");

                let primes = primes_for(&moduli, bits.saturating_sub(1)).unwrap();
                let (values, x) = at_the_edges(party, &positive, bits, primes);
                let positions = party.decompose(&x, bits).unwrap();
                let expected =
                    (0..bits).flat_map(|bit| values.iter().map(move |x| x.bit(bit.into())));
                assert_eq!(open_bits(party, &Bits::concat(&positions)), Vec::from_iter(expected));
            }
        });
    }
}

#[test]
fn tests_take_any_length_and_spare_primes() {
    both(&MODULI, |party| {
        for len in LENGTHS.into_iter().chain([tests_at_once(3) + 3]) {
            let values: Vec<_> =
                (0..len).map(|index| BigInt::from(index * index % 11) - 5).collect();
            let x = share(party, &values, if len > 2000 { 1 } else { 4 });
            let (negative, zero) =
                (party.is_negative(&x, 3).unwrap(), party.is_zero(&x, 3).unwrap());
            let positions = party.decompose(&party.shift(&x, &5.into()), 4).unwrap();
            let opened =
                open_bits(party, &Bits::concat([&negative, &zero].into_iter().chain(&positions)));
            assert_eq!((opened.len(), positions.len()), (6 * len, 4));
            for index in 0..len {
                let (bit, value) = (|list: usize| opened[list * len + index], index * index % 11);
                assert_eq!((bit(0), bit(1)), (value < 5, value == 5));
                assert_eq!(
                    (0..4).map(|place| usize::from(bit(2 + place)) << place).sum::<usize>(),
                    value
                );
            }
        }
    });
}

#[test]
fn bits_are_combined_and_converted() {
    both(&MODULI, |party| {
        for len in LENGTHS {
            let (a, b) = (booleans(len, 1), booleans(len, 2));
            let (x, y) = (share_bits(party, &a, 3), share_bits(party, &b, 4));
            let and = party.and(&x, &party.not(&y)).unwrap().xor(&party.constant_bits(true, len));
            assert_eq!(
                open_bits(party, &and),
                Vec::from_iter(a.iter().zip(&b).map(|(a, b)| !a | b))
            );
            for primes in [1, 4] {
                let integers = party.to_shares(&x, primes).unwrap();
                assert_opens_to(
                    party,
                    &integers,
                    &Vec::from_iter(a.iter().map(|&a| a.into())),
                    primes,
                );
            }
        }
    });
}

#[test]
fn runs_are_counted_up_to_their_bound() {
    both(&MODULI, |party| {
        let mut check = |bits: &[bool], lengths: &[usize], most, primes| {
            let counts = party.count(&share_bits(party, bits, 1), lengths, most, primes).unwrap();
            let mut rest = bits.iter();
            let ones =
                lengths.iter().map(|&n| rest.by_ref().take(n).filter(|&&bit| bit).count().into());
            assert_opens_to(party, &counts, &Vec::from_iter(ones), primes);
        };
        check(&[], &[], 0, 1);
        check(&[], &[0, 0], 5, 2);
        check(&[false; 40], &[2; 20], 0, 4);
        for most in [1, 2, 3, 255, 256] {
            check(&vec![true; 41 * most], &[most; 41], most as u64, 4);
        }
        check(&booleans(1001, 2), &[0, 500, 1, 0, 499, 1, 0], u64::MAX, 3);
        // These counts exceed the second prime, and a run crosses from one part to the next.
        check(&booleans(COUNTED_AT_ONCE + 9, 3), &[COUNTED_AT_ONCE - 4, 13], 1 << 21, 2);
    });
}

#[test]
fn integers_are_added_selected_and_multiplied() {
    both(&MODULI, |party| {
        for (len, primes) in
            LENGTHS.into_iter().flat_map(|len| [(len, 1), (len, 4)]).chain([(2500, 4)])
        {
            let (mut a, mut b) = (integers(len, 130), integers(len, 131));
            for (index, (a, b)) in a.iter_mut().zip(&mut b).enumerate().take(9) {
                (*a, *b) = (BigInt::from(index % 3) - 1, BigInt::from(index / 3) - 1);
            }
            let (x, y) = (share(party, &a, 4), share(party, &b, primes));
            let each = |value: &dyn Fn(usize) -> BigInt| Vec::from_iter((0..len).map(value));

            let product = party.multiply(&x, &y).unwrap();
            assert_opens_to(party, &product, &each(&|i| &a[i] * &b[i]), primes);
            let bits = booleans(len, 1);
            let selected = party.select(&share_bits(party, &bits, 2), &y).unwrap();
            assert_opens_to(party, &selected, &each(&|i| &b[i] * u8::from(bits[i])), primes);

            let big = BigInt::from(-3) << 200u8;
            let sum = party.add(&party.scale(&x, &big), &party.shift(&y, &big)).unwrap();
            let sum = party.add(&party.constant(&7.into(), len, 9), &sum).unwrap();
            assert_opens_to(party, &sum, &each(&|i| &a[i] * &big + &b[i] + &big + 7), primes);
            assert_opens_to(party, &party.sum(&y), &[b.iter().sum()], primes);
        }
    });
}

#[test]
fn residues_need_not_be_reduced() {
    both(&MODULI, |party| {
        let x = Shares::from_residues(vec![vec![u64::MAX]; 5]).unwrap();
        let value = BigInt::from(u64::MAX) * 2u8;
        let selected = party.select(&party.constant_bits(true, 1), &x).unwrap();
        let square = party.multiply(&x, &x).unwrap();
        let all = Shares::concat([&selected, &square, &party.sum(&x), &party.add(&x, &x).unwrap()]);
        assert_opens_to(
            party,
            &all,
            &[value.clone(), &value * &value, value.clone(), value * 2],
            4,
        );
    });
}

#[test]
fn long_lists_with_many_primes_go_in_parts() {
    both(&narrow_moduli(), |party| {
        let bits = booleans(2 * RESIDUES_AT_ONCE / MAX_PRIMES + 3, 1);
        let shared = share_bits(party, &bits, 2);
        let ones = party.to_shares(&shared, MAX_PRIMES).unwrap();
        let selected = party.select(&shared, &party.shift(&ones, &6.into())).unwrap();
        let expected = Vec::from_iter(bits.iter().map(|&bit| (7 * u8::from(bit)).into()));
        assert_opens_to(party, &selected, &expected, MAX_PRIMES);
    });
}

#[test]
fn misuse_is_refused_and_ends_the_party() {
    type Call = fn(&mut Party<Tap<'_>>, &Shares, &Bits) -> Option<Error>;
    let calls: [Call; 13] = [
        |party, x, _| party.add(x, &x.repeat(2)).err(),
        |party, x, _| party.multiply(x, &x.repeat(2)).err(),
        |party, x, _| party.multiply(x, &x.with_primes(0)).err(),
        |party, x, _| party.is_negative(&x.with_primes(1), 48).err(),
        |party, x, _| party.is_zero(x, 511).err(),
        |party, x, _| party.decompose(&x.with_primes(1), 49).err(),
        |party, x, bits| party.select(&bits.repeat(2), x).err(),
        |party, _, bits| party.and(bits, &bits.repeat(2)).err(),
        |party, _, bits| party.to_shares(bits, 0).err(),
        |party, _, bits| party.to_shares(bits, 14).err(),
        |party, _, bits| party.count(bits, &[2], 2, 1).err(),
        |party, _, bits| party.count(bits, &[usize::MAX, 2], 2, 1).err(),
        |party, _, bits| party.count(bits, &[1], 1, 0).err(),
    ];
    for call in calls {
        both(&wide_moduli(), |party| {
            let (x, bits) = (party.constant(&1.into(), 1, 13), party.constant_bits(true, 1));
            assert!(matches!(call(party, &x, &bits), Some(Error::Misuse(_))));
            let ended = Some(Error::Misuse("the party has failed; connect again"));
            assert_eq!(
                [party.and(&bits, &bits).err(), party.add(&x, &x).err()],
                [ended.clone(), ended]
            );
        });
    }
    let too_many = Vec::from_iter(hushmath_ring::primes_from(1 << 16, 1).take(MAX_PRIMES + 1));
    for moduli in [&[][..], &[65521], &[1 << 20], &[(1 << 50) + 55], &[65537, 65537], &too_many] {
        let [channel, _] = local_channels();
        assert!(matches!(
            Party::connect(Side::Server, channel, moduli, b""),
            Err(Error::Misuse(_))
        ));
    }
}
