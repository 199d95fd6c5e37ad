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
use hushmath_store::TemporaryReader;
use parking_lot::Mutex;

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
        let keystreams =
            permit.set_aside(|| Keystreams::fetch(prefhe, session, row_counts, uploads))?;
        Ok(Box::new(move |party, index| {
            let upload = PartyRows { party, rows: row_counts[party] };
            let keystream = keystreams.read(party, index)?;
            prefhe.unmask(upload, index, &uploads.read(party, 1 + index)?, &keystream)
        }))
    }
}

/// Every party's encrypted keystream. They are not durable, since the dealer can encrypt them again.
struct Keystreams {
    records: TemporaryReader,
    /// For each party, the indices of its records.
    indices: Vec<Vec<usize>>,
}

impl Keystreams {
    fn fetch(
        prefhe: &Prefhe,
        session: &Session,
        row_counts: &[u64],
        uploads: &Uploads<'_>,
    ) -> Result<Self> {
        let meter = prefhe.meter(session, row_counts, Stage::Keystreams);
        let records = Mutex::new(session.home.store.temporary()?);
        let fetch = |party| {
            let mut indices = Vec::new();
            if uploads.is_absent(party) {
                return Ok(indices);
            }
            let upload = PartyRows { party, rows: row_counts[party] };
            let mut stream = key_holder::ask_keystream(session, upload, uploads.read(party, 0)?)?;
            for _ in 0..prefhe.layout(upload).records(upload) {
                let record = stream.next_record()?;
                indices.push(records.lock().append(&record)?);
                meter.advance(1)?;
            }
            stream.finish().map(|()| indices)
        };
        let indices = key_holder::ask_each(row_counts.len(), fetch).collect::<Result<_>>()?;
        Ok(Keystreams { records: records.into_inner().finish()?, indices })
    }

    fn read(&self, party: usize, index: u64) -> Result<Vec<u8>> {
        Ok(self.records.read(self.indices[party][index as usize])?)
    }
}
