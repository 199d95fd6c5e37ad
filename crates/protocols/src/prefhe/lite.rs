//! `prefhe-lite`: uploads of a few bytes a value.
//!
//! A party sends the server its values plus a keystream, and seals the keystream's key to the
//! dealer. The dealer encrypts the keystream's negative with the common secret, which lets a seed
//! stand for half of each ciphertext. The server adds what it was sent, and so has ciphertexts of the
//! party's values.
//!
//! An upload is the sealed key, and then a record for each of those ciphertexts: its values row by
//! row, each in as many bits as the plaintext prime has.

use bytes::Bytes;
use hushmath_client::{Contribution, ParticipantContext};
use hushmath_daemon::Session;
use hushmath_daemon::driver::{ComputePermit, Uploads};
use hushmath_member::Result;
use hushmath_member::instance::PartyRows;
use hushmath_member::transfer::Sink;
use hushmath_store::Reader;

use super::Prefhe;
use super::estimate::Stage;
use super::upload::{Inputs, UploadStrategy};
use crate::key_holder;

/// A party masks its values, and the server and the dealer make the ciphertexts together.
pub(super) struct Masked;

impl UploadStrategy for Masked {
    fn views(&self) -> Vec<(&'static str, &'static str)> {
        let server = "the job, who calls when, any public row counts, and masked values and \
            ciphertexts that it has no key for";
        let dealer = "the job, any public row counts and the receivers' public keys; it holds the \
            keys of the job and of the masks, sees no masked value, and of the encrypted result \
            sees only a half that looks random";
        vec![("server", server), ("dealer", dealer)]
    }

    fn records(&self, prefhe: &Prefhe, upload: PartyRows) -> u64 {
        1 + prefhe.layout(upload).records(upload)
    }

    fn bytes(&self, prefhe: &Prefhe, upload: PartyRows) -> u64 {
        prefhe.masked_bytes(upload)
    }

    fn takes_keystream(&self) -> bool {
        true
    }

    /// A party needs no key but the dealer's own, which the job's roster has.
    fn input_key(&self, _: &Session) -> Result<Vec<u8>> {
        Ok(Vec::new())
    }

    fn verified_key(&self, _: &ParticipantContext<'_>, _: Bytes) -> Result<Bytes> {
        Ok(Bytes::new())
    }

    fn upload(
        &self,
        prefhe: &Prefhe,
        participant: &ParticipantContext<'_>,
        _: &[u8],
        contribution: &Contribution,
        sink: &mut Sink<'_>,
    ) -> Result<()> {
        prefhe.mask(participant, contribution, sink)
    }

    fn check_record(
        &self,
        prefhe: &Prefhe,
        upload: PartyRows,
        index: u64,
        record: &[u8],
    ) -> Result<()> {
        prefhe.check_masked(upload, index, record)
    }

    fn inputs<'a>(
        &self,
        prefhe: &'a Prefhe,
        session: &Session,
        row_counts: &'a [u64],
        uploads: &'a Uploads<'_>,
        permit: &ComputePermit,
    ) -> Result<Box<Inputs<'a>>> {
        let (keystreams, starts) =
            permit.set_aside(|| fetch_keystreams(prefhe, session, row_counts, uploads))?;
        Ok(Box::new(move |party, index| {
            let upload = PartyRows { party, rows: row_counts[party] };
            let keystream = keystreams.read((starts[party] + index) as usize)?;
            prefhe.unmask(upload, index, &uploads.read(party, 1 + index)?, &keystream)
        }))
    }
}

/// Has the dealer encrypt every party's keystream, and gives the records with the index of each
/// party's first. They are not made durable, since the dealer can encrypt them again.
fn fetch_keystreams(
    prefhe: &Prefhe,
    session: &Session,
    row_counts: &[u64],
    uploads: &Uploads<'_>,
) -> Result<(Reader, Vec<u64>)> {
    let meter = prefhe.meter(session, row_counts, Stage::Keystreams);
    let (mut records, mut starts, mut written) = (session.home.store.temporary()?, Vec::new(), 0);
    for (party, &rows) in row_counts.iter().enumerate() {
        starts.push(written);
        if uploads.is_absent(party) {
            continue;
        }
        let upload = PartyRows { party, rows };
        let mut stream = key_holder::ask_keystream(session, upload, uploads.read(party, 0)?)?;
        for _ in 0..prefhe.layout(upload).records(upload) {
            records.append(&stream.next_record()?)?;
            meter.advance(1)?;
            written += 1;
        }
        stream.finish()?;
    }
    Ok((records.finish()?, starts))
}
