//! The PREFHE-AES column of table 2 in Yakupoglu and Rohloff's PREFHE paper, and one AES block
//! beside the `tfhe` library's.
//!
//! CPU time is the whole process's, so other load on the machine hardly changes it.

// A benchmark that cannot run should stop.
#![allow(clippy::unwrap_used)]

mod clock;

use std::ops::ControlFlow;
use std::time::Instant;

use hushmath_tfhe::prefhe::{Builder, Ciphertext, EvaluationKey, Program, SecretKey, Upload};
use num_bigint::BigInt;
use tfhe::shortint::gen_keys;
use tfhe::shortint::parameters::v1_8::V1_8_PARAM_MESSAGE_2_CARRY_2_KS_PBS_TUNIFORM_2M128;
use tfhe::transciphering::{AesFheRoundKeys, AesFheState, AesPlainKey, Transcipherer};

use self::clock::cpu_time;

fn main() {
    let filter = std::env::args().skip(1).find(|argument| !argument.starts_with('-'));
    let cases: [(&str, fn()); 3] = [
        ("aes table 2: one product of two 16-bit values", table_2),
        ("aes blocks, deciphered into digits", blocks),
        ("aes block in the tfhe library (minutes)", library_block),
    ];
    for (name, case) in cases {
        if filter.as_ref().is_none_or(|filter| name.contains(filter)) {
            println!("{name}");
            case();
        }
    }
}

fn table_2() {
    let (rng, mut builder) = (&mut rand::rng(), Builder::default());
    let [a, b] = [0, 1].map(|party| builder.input(party, 0.into()..=32768.into(), 1).unwrap());
    let product = builder.multiply(a, b).unwrap();
    builder.output(product, 31).unwrap();
    let program = builder.finish().unwrap();

    let (common, public, encoded) = timed("dealer (server 2), the job's keys", || {
        let common = SecretKey::generate(rng);
        let (public, encoded) = (common.public_key(rng), common.evaluation_key(rng));
        (common, public, encoded)
    });
    let (receiver, verified_receiver_key, upload) =
        timed("client, its key pair and upload", || {
            let secret = SecretKey::generate(rng);
            let upload = program.encrypt(0, &[vec![31_337.into()]], &public, rng).unwrap();
            let key = secret.public_key(rng);
            (secret, key, upload)
        });
    let uploads = [upload, program.encrypt(1, &[vec![27_182.into()]], &public, rng).unwrap()];
    let key =
        timed("server 1, expanding the keys", || EvaluationKey::from_bytes(&encoded).unwrap());
    let results = timed("server 1, AES and the product", || evaluate(&program, &key, &uploads));
    let prepared = timed("server 1, sanitising", || {
        program.prepare(&key, &results, rng, &|_, _| ControlFlow::Continue(())).unwrap()
    });
    let answer = timed("dealer (server 2), re-encryption", || {
        common.reencryptor(&verified_receiver_key).answer(0, &prepared[0].mask())
    });
    let reply = [prepared[0].complete(&answer).unwrap()];
    let outputs = timed("client, decryption", || program.decrypt(&receiver, &reply).unwrap());
    assert_eq!(outputs, [[BigInt::from(31_337 * 27_182)]]);
    let (up, down) = (program.upload_bytes(0), program.result_bytes());
    println!("  {up} bytes up, {down} down; {} bootstraps planned", program.bootstraps());
}

/// Times one block and then two, since later blocks share most of two rounds with the first.
fn blocks() {
    let rng = &mut rand::rng();
    let common = SecretKey::generate(rng);
    let key = EvaluationKey::from_bytes(&common.evaluation_key(rng)).unwrap();
    for (name, count) in [("one block", 1), ("two blocks", 2)] {
        let mut builder = Builder::default();
        let blocks = builder.input(0, 0.into()..=u128::MAX.into(), count).unwrap();
        builder.output(blocks, 128).unwrap();
        let program = builder.finish().unwrap();
        let values = [Vec::from_iter((0..count).map(|_| BigInt::from(rand::random::<u128>())))];
        let upload = [program.encrypt(0, &values, &common.public_key(rng), rng).unwrap()];
        let results = timed(name, || evaluate(&program, &key, &upload));
        assert_eq!(program.decrypt(&common, &results).unwrap(), values);
    }
}

/// Times one block in the `tfhe` library. Its encrypted key schedule is timed apart, because in
/// Hushmath the party runs the key schedule in the clear.
fn library_block() {
    let (client, server) = gen_keys(V1_8_PARAM_MESSAGE_2_CARRY_2_KS_PBS_TUNIFORM_2M128);
    let key = AesPlainKey::from(rand::random::<u128>()).encrypt(&client);
    let round_keys = timed("key schedule", || AesFheRoundKeys::new(&server, &key));
    let mut state = AesFheState::new(round_keys, rand::random::<u128>());
    timed("one block", || state.next_keystream_bits(&server, 128).unwrap());
}

fn evaluate(program: &Program, key: &EvaluationKey, uploads: &[Upload]) -> Vec<Ciphertext> {
    program.evaluate(key, uploads, &|_, _| ControlFlow::Continue(())).unwrap()
}

fn timed<T>(name: &str, work: impl FnOnce() -> T) -> T {
    let (start, cpu_start) = (Instant::now(), cpu_time());
    let outcome = work();
    println!("  {name}: {:.2?} of CPU, {:.2?} in all", cpu_time() - cpu_start, start.elapsed());
    outcome
}
