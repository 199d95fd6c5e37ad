//! The records of an upload and the ciphertexts of a reply, for [`crate::fuzzing`].

#![allow(clippy::unwrap_used, reason = "a panic is how a finding is reported")]

use std::rc::Rc;
use std::sync::Arc;

use hushmath_bfv::{Ciphertext, SecretKey};
use hushmath_job::{Outputs, Plan};
use hushmath_member::instance::PartyRows;
use hushmath_member::{Error, Result};
use hushmath_mutation::{Target, accepted};
use rand::SeedableRng;
use rand::rngs::StdRng;

use super::Prefhe;
use crate::samples::{MIB, job};
use crate::slots::Decrypted;

const ROWS: [u64; 2] = [3, 3];
const UPLOAD: PartyRows = PartyRows { party: 0, rows: ROWS[0] };

/// An output ciphertext as the receiver has it once decrypted: its output, its prime, whether it is
/// unsummed, and its first slots as signed bytes. Damage to a ciphertext would give only values out
/// of range.
const DECRYPTED_BYTES: usize = 3 + 8;

pub(crate) fn target() -> Target {
    let plan = Arc::new(Plan::new(job("prefhe-lite")).unwrap());
    let prefhe = Rc::new(Prefhe::new(plan).unwrap());
    let context = prefhe.context().unwrap();
    let rng = &mut StdRng::seed_from_u64(1);
    let secret = SecretKey::generate(context, rng).unwrap();
    let seeded = secret.encrypt_seeded(&context.encode(0, &[5]).unwrap(), rng).unwrap();
    let (keystream, fresh) = (seeded.to_bytes(), seeded.into_ciphertext().to_bytes());
    let mut masked = (1..1000).map(|length| vec![0; length]);
    let masked = masked.find(|zeros| prefhe.check_masked(UPLOAD, 1, zeros).is_ok()).unwrap();
    let reply = reply(&prefhe);

    let [first, second, third] = [(); 3].map(|()| prefhe.clone());
    let (good_masked, good_keystream) = (masked.clone(), keystream.clone());
    // What was accepted on upload must not fail the job later.
    Target::new(32 * MIB)
        .with("masked values", [masked], move |bytes| {
            accepted(first.check_masked(UPLOAD, 1, bytes), |()| {
                drop(first.unmask(UPLOAD, 0, bytes, &good_keystream).unwrap());
            })
        })
        .with("fresh ciphertext", [fresh], move |bytes| {
            accepted(second.check_fresh(UPLOAD, 0, bytes), |()| {
                let fresh = Ciphertext::from_bytes(second.context().unwrap(), bytes).unwrap();
                drop(fresh.multiply(&fresh).unwrap());
            })
        })
        .with("encrypted keystream", [keystream], move |bytes| {
            accepted(third.unmask(UPLOAD, 0, &good_masked, bytes), |fresh| {
                third.check_fresh(UPLOAD, 0, &fresh.to_bytes()).unwrap();
            })
        })
        .with("reply", [reply], move |bytes| {
            accepted(open(&prefhe, bytes), |outputs| assert_eq!(outputs.len(), 3))
        })
}

fn reply(prefhe: &Prefhe) -> Vec<u8> {
    let mut bytes = Vec::new();
    for (prime, outputs) in (0..).zip(&prefhe.sizing.outputs) {
        for &output in outputs {
            let layout = prefhe.sizing.reply_layout(&prefhe.plan, &ROWS);
            let unsummed = layout.planned(output, 0).with(Vec::new()).unsummed;
            bytes.extend([output as u8, prime, unsummed.into()]);
            bytes.extend([1; DECRYPTED_BYTES - 3]);
        }
    }
    bytes
}

fn open(prefhe: &Prefhe, bytes: &[u8]) -> Result<Outputs> {
    let parameters = &prefhe.sizing.parameters;
    let mut records = bytes.as_chunks().0.iter();
    prefhe.sizing.reply_layout(&prefhe.plan, &ROWS).open("the server", || {
        let &[output, prime, unsummed, ref values @ ..]: &[u8; DECRYPTED_BYTES] =
            records.next().ok_or_else(|| Error::invalid("the reply is cut"))?;
        let prime = usize::from(prime) % parameters.plaintext_moduli().len();
        let modulus = parameters.plaintext_moduli()[prime] as i64;
        let residue = |&value: &u8| i64::from(value as i8).rem_euclid(modulus) as u64;
        let mut slots: Vec<u64> = values.iter().map(residue).collect();
        slots.resize(parameters.degree(), 0);
        Ok(Decrypted { output: output.into(), prime, unsummed: unsummed != 0, slots })
    })
}
