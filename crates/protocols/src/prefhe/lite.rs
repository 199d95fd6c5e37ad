//! `prefhe-lite`: uploads of a few bytes a value.
//!
//! A party sends the server its values plus a keystream, and seals the keystream's key to the
//! dealer. The dealer encrypts the keystream's negative under the common key, and the server adds
//! what it was sent. That gives the ciphertexts that the party would have uploaded under `prefhe`.
//!
//! An upload is the sealed key, and then a record for each of those ciphertexts: its values row by
//! row, each in as many bits as the plaintext prime has.

use bytes::Bytes;
use hushmath_client::{Contribution, ParticipantContext};
use hushmath_daemon::Session;
use hushmath_daemon::driver::{ComputePermit, Uploads};
use hushmath_member::Result;
use hushmath_member::instance::PartyRows;
use hushmath_member::threads::batches;
use hushmath_member::transfer::Sink;
use rayon::prelude::*;

use super::Prefhe;
use super::upload::{Progress, UploadStrategy};
use crate::key_holder;

/// The kind of the objects that hold the ciphertexts of each party's input.
pub(super) const UNMASKED: &str = "unmasked";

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

    fn expand(
        &self,
        prefhe: &Prefhe,
        session: &Session,
        row_counts: &[u64],
        uploads: &Uploads<'_>,
        permit: &ComputePermit,
        progress: &Progress<'_>,
    ) -> Result<Option<&'static str>> {
        permit.set_aside(|| {
            let mut present =
                row_counts.iter().enumerate().filter(|(party, _)| !uploads.is_absent(*party));
            present.try_for_each(|(party, &rows)| {
                unmask_upload(prefhe, session, PartyRows { party, rows }, uploads, progress)
            })
        })?;
        Ok(Some(UNMASKED))
    }
}

/// Has the dealer encrypt a party's keystream, and stores the ciphertexts of the party's input.
fn unmask_upload(
    prefhe: &Prefhe,
    session: &Session,
    upload: PartyRows,
    uploads: &Uploads<'_>,
    progress: &Progress<'_>,
) -> Result<()> {
    let party = upload.party;
    session.object_made_once(UNMASKED, &party.to_string(), |stored| {
        let mut keystream = key_holder::ask_keystream(session, upload, uploads.read(party, 0)?)?;
        for batch in batches(prefhe.layout(upload).records(upload)) {
            let batch: Vec<_> =
                batch.map(|index| Ok((index, keystream.next_record()?))).collect::<Result<_>>()?;
            let unmask = |(index, keystream): (u64, Bytes)| {
                prefhe.unmask(upload, index, &uploads.read(party, 1 + index)?, &keystream)
            };
            for ciphertext in batch.into_par_iter().map(unmask).collect::<Result<Vec<_>>>()? {
                progress()?;
                stored.append(&ciphertext)?;
            }
        }
        keystream.finish()
    })?;
    Ok(())
}
