//! `prefhe-lite`: uploads of a few bytes a value.
//!
//! A party sends the server its values plus a keystream, and seals the keystream's key to the
//! dealer. The dealer encrypts the keystream's negative with the common secret, which lets a seed
//! stand for half of each ciphertext. The server adds what it was sent, and so has ciphertexts of the
//! party's values.
//!
//! An upload is the sealed key, and then a record for each of those ciphertexts: its values row by
//! row, each in as many bits as the plaintext prime has.

use std::fs::File;
use std::io::Write;
use std::os::unix::fs::FileExt;

use bytes::Bytes;
use hushmath_client::{Contribution, ParticipantContext};
use hushmath_daemon::Session;
use hushmath_daemon::driver::{ComputePermit, Uploads};
use hushmath_member::Result;
use hushmath_member::instance::PartyRows;
use hushmath_member::transfer::Sink;
use tempfile::tempfile_in;

use super::Prefhe;
use super::estimate::Stage;
use super::upload::{Inputs, UploadStrategy};
use crate::key_holder;
use crate::refusals::no_temporary_file;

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
        let keystreams =
            permit.set_aside(|| Keystreams::fetch(prefhe, session, row_counts, uploads))?;
        Ok(Box::new(move |party, index| {
            let upload = PartyRows { party, rows: row_counts[party] };
            let masked = uploads.read(party, 1 + index)?;
            prefhe.unmask(upload, index, &masked, &keystreams.read(party, index)?)
        }))
    }
}

/// The encrypted keystreams of all parties, in a file that has no name. They are not made durable,
/// since the dealer can encrypt them again.
struct Keystreams {
    file: File,
    record_bytes: usize,
    /// For each party, how many records come before its own.
    starts: Vec<u64>,
}

impl Keystreams {
    fn fetch(
        prefhe: &Prefhe,
        session: &Session,
        row_counts: &[u64],
        uploads: &Uploads<'_>,
    ) -> Result<Self> {
        let meter = prefhe.meter(session, row_counts, Stage::Keystreams);
        let record_bytes = prefhe.sizing.parameters.seeded_ciphertext_bytes();
        let mut file = tempfile_in(session.home.store.temp_dir()).map_err(no_temporary_file)?;
        let (mut starts, mut written) = (Vec::new(), 0);
        for (party, &rows) in row_counts.iter().enumerate() {
            starts.push(written);
            if uploads.is_absent(party) {
                continue;
            }
            let upload = PartyRows { party, rows };
            let mut stream = key_holder::ask_keystream(session, upload, uploads.read(party, 0)?)?;
            for _ in 0..prefhe.layout(upload).records(upload) {
                let record = stream.next_record()?;
                if record.len() != record_bytes {
                    return Err(stream.malformed("a ciphertext of the wrong length"));
                }
                meter.advance(1)?;
                file.write_all(&record).map_err(no_temporary_file)?;
                written += 1;
            }
            stream.finish()?;
        }
        Ok(Keystreams { file, record_bytes, starts })
    }

    fn read(&self, party: usize, index: u64) -> Result<Vec<u8>> {
        let mut record = vec![0; self.record_bytes];
        let start = (self.starts[party] + index) * self.record_bytes as u64;
        self.file.read_exact_at(&mut record, start).map_err(no_temporary_file)?;
        Ok(record)
    }
}
