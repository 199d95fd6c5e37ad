//! Tables 1 to 3 of Checri, Bultel, Sirdey and Boudguiga (SECRYPT 2023), beside their times.
//!
//! Times are the process's CPU time over all threads, so other load hardly changes them, and they
//! compare with the authors' times on one core. Evaluation includes preparing the keys, but no
//! disk and no link. Records are under three keys, and every answer is checked. The rows on TFHE need
//! `--features tfhe`. An argument picks rows: `cargo bench --bench pool -- "table 2"`.

// A benchmark that cannot run should stop.
#![allow(clippy::unwrap_used)]

mod clock;

use hushmath_pool::{Mode, Query, Record, Reply, SecretKey};
use rand::{Rng, rng};
use rayon::prelude::*;

use self::clock::cpu_time;

const BITS: [usize; 4] = [16, 32, 64, 1024];
const RECORDS: [usize; 4] = [5, 10, 50, 100];
const KEYS: usize = 3;

fn main() {
    for (bits, paper) in BITS.into_iter().zip([0.59, 0.62, 0.66, 0.83]) {
        row(format!("table 1, BFV, {bits} bits"), || {
            const RUNS: usize = 30;
            let seconds = on_bfv(Mode::SentKey, bits, RUNS)[0] / RUNS as f64;
            format!("distance {seconds:.4} s (paper {paper})")
        });
    }
    let papers = [
        (Mode::StoredKey, "stored-key", [4.05, 8.10, 40.57, 81.10], [0.13, 0.25, 1.27, 2.53]),
        (Mode::SentKey, "sent-key", [4.06, 8.25, 40.58, 81.20], [0.13, 0.26, 1.26, 2.52]),
    ];
    for (mode, name, evaluations, decryptions) in papers {
        for (index, records) in RECORDS.into_iter().enumerate() {
            row(format!("table 2, {name}, {records} records"), || {
                let [evaluation, decryption] = on_bfv(mode, 1024, records);
                let (paper, paper_decryption) = (evaluations[index], decryptions[index]);
                format!(
                    "evaluation {evaluation:.3} s (paper {paper}), decryption {decryption:.3} s (paper {paper_decryption})"
                )
            });
        }
    }
    #[cfg(feature = "tfhe")]
    compact::tables();
}

/// Returns the seconds that evaluation and decryption take.
fn on_bfv(mode: Mode, bits: usize, records: usize) -> [f64; 2] {
    let secrets = [(); KEYS].map(|()| SecretKey::generate(mode, &mut rng()).unwrap());
    let keys = secrets.each_ref().map(|secret| secret.enrolment_key(&mut rng()).unwrap());
    let (probe, templates) =
        (template(bits), (0..records).map(|_| template(bits)).collect::<Vec<_>>());
    let stored = templates.iter().zip(keys.iter().cycle());
    let stored: Vec<_> = stored
        .map(|(bits, key)| key.encrypt_template(bits, &mut rng()).unwrap().to_bytes())
        .collect();
    let query = secrets[0].match_query(&probe, &mut rng()).unwrap().to_bytes();

    let (replies, evaluation) = timed(|| {
        let query = Query::from_bytes(&query).unwrap();
        let compare =
            |bytes: &Vec<u8>| query.compare(&Record::from_bytes(bytes).unwrap(), &mut rng());
        stored.par_iter().map(|bytes| compare(bytes).unwrap().to_bytes()).collect::<Vec<_>>()
    });
    let (distances, decryption) = timed(|| {
        let read =
            |bytes: &Vec<u8>| secrets[0].distance(&Reply::from_bytes(bytes).unwrap()).unwrap();
        replies.iter().filter_map(read).collect::<Vec<_>>()
    });
    let own = templates.iter().step_by(KEYS);
    assert_eq!(distances, own.map(|template| distance(template, &probe)).collect::<Vec<_>>());
    [evaluation, decryption]
}

#[cfg(feature = "tfhe")]
mod compact {
    use hushmath_tfhe::pool::{Evaluator, SecretKey};

    use super::*;

    pub(super) fn tables() {
        for (bits, paper) in BITS.into_iter().zip([0.27, 0.28, 0.33, 1.51]) {
            row(format!("table 1, TFHE, {bits} bits"), || {
                let [distance, threshold] = one_distance(bits);
                format!(
                    "distance {distance:.5} s (paper {paper}), and its threshold {threshold:.3} s"
                )
            });
        }
        let papers = [
            (16, [21.93, 44.37, 227.27, 458.88]),
            (32, [25.34, 52.88, 268.43, 530.99]),
            (64, [35.23, 73.23, 361.55, 727.74]),
        ];
        for (assurance, papers) in papers {
            for (records, paper) in RECORDS.into_iter().zip(papers) {
                row(format!("table 3, 2^-{assurance}, {records} records"), || {
                    let [query, evaluation] = any_match(assurance, records);
                    format!(
                        "evaluation {evaluation:.1} s (paper {paper}), making the query {query:.1} s"
                    )
                });
            }
        }
    }

    fn one_distance(bits: usize) -> [f64; 2] {
        const RUNS: usize = 100;
        let (secret, probe, template) =
            (SecretKey::generate(&mut rng()), template(bits), template(bits));
        let record =
            secret.enrolment_key(&mut rng()).encrypt_template(&template, &mut rng()).unwrap();
        let expected = distance(&template, &probe);
        let query = secret.match_query(&probe, expected, &mut rng()).unwrap();
        let (found, seconds) = timed(|| [(); RUNS].map(|()| query.distance(&record)));
        assert_eq!(secret.decrypt_distance(&found[0]), Ok(expected));
        let evaluator = Evaluator::new(secret.evaluation_key(&mut rng()));
        let (near, threshold) = timed(|| evaluator.within(&query, &found[0]));
        assert_eq!(secret.decrypt_bit(&near), Ok(true));
        [seconds / RUNS as f64, threshold]
    }

    /// Returns the seconds that making the query and evaluating it take, whatever matches.
    fn any_match(assurance: usize, records: usize) -> [f64; 2] {
        let secrets = [(); KEYS].map(|()| SecretKey::generate(&mut rng()));
        let keys = secrets.each_ref().map(|secret| secret.enrolment_key(&mut rng()));
        let templates: Vec<_> = (0..records).map(|_| template(1024)).collect();
        let stored = templates.iter().zip(keys.iter().cycle());
        let stored: Vec<_> =
            stored.map(|(bits, key)| key.encrypt_template(bits, &mut rng()).unwrap()).collect();
        // At 2^-64 the probe equals another key's record, which must not match. At lower assurances
        // it could match by chance, so there the probe is the requester's own record.
        let owner = usize::from(assurance == 64);
        let ((key, query), making) = timed(|| {
            let query = secrets[0].match_query(&templates[owner], 100, &mut rng()).unwrap();
            (secrets[0].evaluation_key(&mut rng()), query)
        });
        let (found, evaluation) =
            timed(|| Evaluator::insecure_with_assurance(key, assurance).any_match(&query, &stored));
        assert_eq!(secrets[0].decrypt_bit(&found), Ok(owner == 0));
        [making, evaluation]
    }
}

fn row(name: String, measure: impl FnOnce() -> String) {
    let filter = std::env::args().skip(1).find(|argument| !argument.starts_with('-'));
    if filter.is_none_or(|filter| name.contains(&filter)) {
        println!("{name:<34}{}", measure());
    }
}

fn timed<T>(work: impl FnOnce() -> T) -> (T, f64) {
    let (start, value) = (cpu_time(), work());
    (value, (cpu_time() - start).as_secs_f64())
}

fn template(bits: usize) -> Vec<bool> {
    (0..bits).map(|_| rng().random()).collect()
}

fn distance(a: &[bool], b: &[bool]) -> u32 {
    a.iter().zip(b).filter(|(a, b)| a != b).count() as u32
}
