//! Whole exchanges in one process, with a look inside the replies.

use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};

use crate::mode::{DEGREE, TAG, TAG_LENGTH};
use crate::*;

const MATCHING: [Mode; 2] = [Mode::StoredKey, Mode::SentKey];

fn rng() -> StdRng {
    StdRng::seed_from_u64(7)
}

fn keys(mode: Mode, rng: &mut StdRng) -> (SecretKey, EnrolmentKey) {
    let secret = SecretKey::generate(mode, rng).unwrap();
    let enrolment = secret.enrolment_key(rng).unwrap();
    (secret, enrolment)
}

fn random_bits(rng: &mut StdRng) -> Vec<bool> {
    (0..MAX_BITS).map(|_| rng.random()).collect()
}

fn sum(secret: &SecretKey, records: &[Record], rng: &mut StdRng) -> Reply {
    let mut tally = Tally::default();
    records.iter().for_each(|record| tally.add(record).unwrap());
    secret.sum_query(rng).unwrap().total(tally, rng).unwrap()
}

/// The record with a ciphertext of `coefficients` that decrypts alike under every key.
fn trivial(mut record: Record, coefficients: &[u64]) -> Record {
    record.ciphertext.multiply_scalar(0).unwrap();
    let plaintext = record.mode.context().unwrap().encode_coefficients(0, coefficients).unwrap();
    record.ciphertext.add_plain(&plaintext).unwrap();
    record
}

#[test]
fn distances_are_exact_and_only_for_the_owner() {
    let rng = &mut rng();
    for mode in MATCHING {
        let ((secret, own), (_, foreign)) = (keys(mode, rng), keys(mode, rng));
        for probe in [random_bits(rng), vec![false; MAX_BITS], vec![true; MAX_BITS]] {
            let query = secret.match_query(&probe, rng).unwrap();
            for distance in [0, 1, 100, 101, 1023, 1024] {
                let flip = |(index, &bit): (usize, &bool)| bit ^ (index * 7 % MAX_BITS < distance);
                let template: Vec<bool> = probe.iter().enumerate().map(flip).collect();
                for (key, expected) in [(&own, Some(distance as u32)), (&foreign, None)] {
                    let record = key.encrypt_template(&template, rng).unwrap();
                    let reply = query.compare(&record, rng).unwrap();
                    assert_eq!(secret.distance(&reply), Ok(expected), "{mode:?}");
                }
            }
        }
    }
}

#[test]
fn totals_are_exact_until_one_foreign_record_spoils_them() {
    let rng = &mut rng();
    let ((secret, own), (_, foreign)) = (keys(Mode::Detect, rng), keys(Mode::Detect, rng));
    assert_eq!(secret.totals(&sum(&secret, &[], rng)), Ok(vec![0; MAX_COLUMNS]));
    let mut records: Vec<_> =
        (1..=9).map(|n| own.encrypt_row(&[n, 0, 5000], rng).unwrap()).collect();
    assert_eq!(secret.totals(&sum(&secret, &records, rng)).unwrap()[..4], [45, 0, 45_000, 0]);
    records.insert(4, foreign.encrypt_row(&[0, 0, 0], rng).unwrap());
    assert_eq!(secret.totals(&sum(&secret, &records, rng)), Err(Error::Spoiled));
}

#[test]
fn the_fullest_pool_does_not_wrap() {
    let rng = &mut rng();
    let (secret, own) = keys(Mode::Detect, rng);
    let record = own.encrypt_row(&[u32::MAX; MAX_COLUMNS], rng).unwrap();
    let mut tally = Tally::default();
    (0..MAX_RECORDS).for_each(|_| tally.add(&record).unwrap());
    assert!(matches!(tally.add(&record), Err(Error::TooMany { what: "records", .. })));
    let reply = secret.sum_query(rng).unwrap().total(tally, rng).unwrap();
    let total = u64::from(u32::MAX) * u64::from(MAX_RECORDS);
    assert_eq!(secret.totals(&reply), Ok(vec![total; MAX_COLUMNS]));
}

#[test]
fn a_trivial_ciphertext_counts_for_nobody() {
    let rng = &mut rng();
    for mode in MATCHING {
        let (secret, own) = keys(mode, rng);
        let (record, query) = (own.encrypt_template(&[], rng), secret.match_query(&[], rng));
        let (record, query) = (record.unwrap(), query.unwrap());
        let mut distance = |coefficients: &[u64]| {
            secret.distance(&query.compare(&trivial(record.clone(), coefficients), rng).unwrap())
        };
        let mut coefficients = vec![0; TAG + TAG_LENGTH];
        assert_eq!(distance(&coefficients), Ok(None));
        // The tag is all that stands in its way.
        coefficients[TAG..].copy_from_slice(&*secret.tag);
        assert_eq!(distance(&coefficients), Ok(Some(0)));
    }
    let (secret, own) = keys(Mode::Detect, rng);
    let forged = trivial(own.encrypt_row(&[], rng).unwrap(), &[1000]);
    assert_eq!(secret.totals(&sum(&secret, &[forged], rng)), Err(Error::Spoiled));
}

#[test]
fn a_reply_holds_only_the_answer_and_the_tag() {
    let rng = &mut rng();
    for mode in Mode::ALL {
        let (secret, own) = keys(mode, rng);
        let (replies, answer): (Vec<Reply>, u64) = if mode == Mode::Detect {
            let record = [own.encrypt_row(&[17], rng).unwrap()];
            ((0..8).map(|_| sum(&secret, &record, rng)).collect(), 17)
        } else {
            let record = own.encrypt_template(&[true; 17], rng).unwrap();
            let query = secret.match_query(&[], rng).unwrap();
            ((0..8).map(|_| query.compare(&record, rng).unwrap()).collect(), 17)
        };
        let whole = |reply: &Reply| secret.key.decrypt(&reply.ciphertext).unwrap();
        let whole: Vec<_> = replies.iter().map(whole).collect();
        let ([shown, tag], t) = (mode.shown(), mode.plaintext_modulus().unwrap());
        let mut buckets = [0.0; 16];
        for index in 0..DEGREE {
            let mut values: Vec<u64> = whole.iter().map(|all| all.coefficients()[index]).collect();
            if shown.contains(&index) {
                assert_eq!(values, [if index == 0 { answer } else { 0 }; 8]);
            } else if tag.contains(&index) {
                assert_eq!(values, [secret.tag[index - tag.start]; 8]);
            } else {
                values.iter().for_each(|&value| buckets[(value * 16 / t) as usize] += 1.0);
                values.dedup();
                assert!(values.len() >= 6, "{mode:?}: coefficient {index} is not masked");
            }
        }
        let mean = buckets.iter().sum::<f64>() / 16.0;
        let chi_squared: f64 = buckets.iter().map(|n| (n - mean) * (n - mean) / mean).sum();
        assert!(chi_squared < 60.0, "{mode:?}: the masks are not uniform: {buckets:?}");

        // Scaled back to the whole modulus, the noise is the flood.
        let (released, parameters) = (&replies[0].ciphertext, mode.context().unwrap().parameters());
        let dropped = &parameters.ciphertext_moduli()[released.primes()..];
        let dropped: f64 = dropped.iter().map(|&prime| (prime as f64).log2()).sum();
        let flood = secret.key.measure_noise(released).unwrap().bits() + dropped;
        assert!(flood > mode.noise().unwrap().bits() + 52.9, "{mode:?}: 2^{flood}");
    }
}

#[test]
fn products_stay_under_the_bound_that_is_flooded() {
    let rng = &mut rng();
    for mode in MATCHING {
        let (secret, own) = keys(mode, rng);
        let record = own.encrypt_template(&random_bits(rng), rng).unwrap();
        let product = secret.match_query(&random_bits(rng), rng).unwrap().product(&record).unwrap();
        assert!(secret.key.measure_noise(&product).unwrap() < mode.noise().unwrap(), "{mode:?}");
    }
}

#[test]
fn nothing_repeats_between_records_or_between_queries() {
    let rng = &mut rng();
    // The headers of an encoding and of its fields agree, and no run of bytes as long as a seed.
    let longest_run = |a: &[u8], b: &[u8]| {
        let same: Vec<bool> = a.iter().zip(b).map(|(a, b)| a == b).collect();
        same.split(|&same| !same).map(<[bool]>::len).max().unwrap()
    };
    for mode in MATCHING {
        let (secret, own) = keys(mode, rng);
        let [a, b] = [(); 2].map(|()| own.encrypt_template(&[true], rng).unwrap().to_bytes());
        assert!(longest_run(&a, &b) < 24, "{mode:?}");
        let [a, b] = [(); 2].map(|()| secret.match_query(&[true], rng).unwrap().to_bytes());
        assert!(longest_run(&a, &b) < 24, "{mode:?}");
    }
}

#[test]
fn encodings_return_and_damaged_ones_are_refused() {
    fn check<T>(bytes: &[u8], read: fn(&[u8]) -> Result<T>) -> T {
        for length in [0, 2, 5, bytes.len() / 2, bytes.len() - 1] {
            assert!(read(&bytes[..length]).is_err());
        }
        assert!(read(&[bytes, &[0]].concat()).is_err());
        assert_eq!(read(&[&[9], &bytes[1..]].concat()).err(), Some(Error::UnsupportedVersion(9)));
        for index in 1..=3 {
            let mut damaged = bytes.to_vec();
            damaged[index] ^= 0x40;
            assert!(read(&damaged).is_err());
        }
        read(bytes).unwrap()
    }
    let rng = &mut rng();
    for mode in Mode::ALL {
        let (secret, own) = keys(mode, rng);
        let secret = check(&secret.to_bytes(), SecretKey::from_bytes);
        let own = check(&own.to_bytes(), EnrolmentKey::from_bytes);
        if mode == Mode::Detect {
            let record = check(&own.encrypt_row(&[3], rng).unwrap().to_bytes(), Record::from_bytes);
            let reply = check(&sum(&secret, &[record], rng).to_bytes(), Reply::from_bytes);
            assert_eq!(secret.totals(&reply).unwrap()[0], 3);
            continue;
        }
        let record = own.encrypt_template(&[true, true], rng).unwrap();
        let mut record = check(&record.to_bytes(), Record::from_bytes);
        let query = check(&secret.match_query(&[true], rng).unwrap().to_bytes(), Query::from_bytes);
        let reply = check(&query.compare(&record, rng).unwrap().to_bytes(), Reply::from_bytes);
        assert_eq!(secret.distance(&reply), Ok(Some(1)));
        // Once stored, such a record would make every query fail.
        record.ciphertext.switch_down(1).unwrap();
        assert!(matches!(Record::from_bytes(&record.to_bytes()), Err(Error::Malformed(_))));
    }
}

#[test]
fn other_modes_and_long_inputs_are_refused() {
    let rng = &mut rng();
    let [(summer, rows), (_, stored), (sender, sent)] = Mode::ALL.map(|mode| keys(mode, rng));
    assert_eq!(rows.encrypt_template(&[true], rng).err(), Some(Error::Mode));
    assert_eq!(sent.encrypt_row(&[1], rng).err(), Some(Error::Mode));
    assert_eq!(summer.match_query(&[true], rng).err(), Some(Error::Mode));
    assert_eq!(sender.sum_query(rng).err(), Some(Error::Mode));
    let record = stored.encrypt_template(&[true], rng).unwrap();
    assert_eq!(
        sender.match_query(&[], rng).unwrap().compare(&record, rng).err(),
        Some(Error::Mode)
    );
    assert_eq!(Tally::default().add(&record), Err(Error::Mode));
    assert!(sent.encrypt_template(&[true; MAX_BITS + 1], rng).is_err());
    assert!(sender.match_query(&[true; MAX_BITS + 1], rng).is_err());
    assert!(rows.encrypt_row(&[1; MAX_COLUMNS + 1], rng).is_err());
}
