//! How a party's values reach the server, which is all that `prefhe` and `prefhe-lite` differ in.

use bytes::Bytes;
use hushmath_bfv::{Ciphertext, PublicKey};
use hushmath_client::{Contribution, ParticipantContext};
use hushmath_daemon::Session;
use hushmath_daemon::driver::{ComputePermit, Uploads};
use hushmath_member::instance::PartyRows;
use hushmath_member::transfer::Sink;
use hushmath_member::{Error, Result};

use super::Prefhe;
use crate::classify::Classify;
use crate::key_holder;

/// Gives the ciphertext at an index of a party's input.
pub(super) type Inputs<'a> = dyn Fn(usize, u64) -> Result<Ciphertext> + Sync + 'a;

/// One way to get the ciphertexts of a party's input to the server.
pub(super) trait UploadStrategy: Send + Sync {
    /// What the server and the dealer see, in words for a job's plan.
    fn views(&self) -> Vec<(&'static str, &'static str)>;
    /// How many records an upload has.
    fn records(&self, prefhe: &Prefhe, upload: PartyRows) -> u64;
    /// How many bytes an upload has.
    fn bytes(&self, prefhe: &Prefhe, upload: PartyRows) -> u64;
    /// Whether the dealer sends the server a ciphertext for each one of the inputs.
    fn takes_keystream(&self) -> bool;

    /// Gives, at the server, the key that parties encrypt under.
    fn input_key(&self, session: &Session) -> Result<Vec<u8>>;
    /// Checks, at a party, what the server says is from the dealer, and gives the key in it.
    fn verified_key(&self, participant: &ParticipantContext<'_>, signed: Bytes) -> Result<Bytes>;
    /// Makes the records of a party's upload.
    fn upload(
        &self,
        prefhe: &Prefhe,
        participant: &ParticipantContext<'_>,
        key: &[u8],
        contribution: &Contribution,
        sink: &mut Sink<'_>,
    ) -> Result<()>;
    /// Checks one record as it arrives at the server.
    fn check_record(
        &self,
        prefhe: &Prefhe,
        upload: PartyRows,
        index: u64,
        record: &[u8],
    ) -> Result<()>;
    /// Gets ready, at the server, to give the ciphertexts of the parties that have submitted.
    fn inputs<'a>(
        &self,
        prefhe: &'a Prefhe,
        session: &Session,
        row_counts: &'a [u64],
        uploads: &'a Uploads<'_>,
        permit: &ComputePermit,
    ) -> Result<Box<Inputs<'a>>>;
}

/// A party encrypts under the common key, and uploads the ciphertexts.
pub(super) struct Encrypted;

impl UploadStrategy for Encrypted {
    fn views(&self) -> Vec<(&'static str, &'static str)> {
        let dealer = "the job, any public row counts and the receivers' public keys; it holds the \
            job's secret key, and of the encrypted result sees only a half that looks random";
        vec![("server", SERVER_SEES), ("dealer", dealer)]
    }

    fn records(&self, prefhe: &Prefhe, upload: PartyRows) -> u64 {
        prefhe.layout(upload).records(upload)
    }

    fn bytes(&self, prefhe: &Prefhe, upload: PartyRows) -> u64 {
        self.records(prefhe, upload) * prefhe.sizing.parameters.ciphertext_bytes() as u64
    }

    fn takes_keystream(&self) -> bool {
        false
    }

    fn input_key(&self, session: &Session) -> Result<Vec<u8>> {
        key_holder::common_key(session)
    }

    fn verified_key(&self, participant: &ParticipantContext<'_>, signed: Bytes) -> Result<Bytes> {
        key_holder::verified_common_key(participant, signed)
    }

    fn upload(
        &self,
        prefhe: &Prefhe,
        _: &ParticipantContext<'_>,
        key: &[u8],
        contribution: &Contribution,
        sink: &mut Sink<'_>,
    ) -> Result<()> {
        let key = PublicKey::from_bytes(prefhe.context()?, key)
            .map_err(|error| Error::malformed("the key holder", error))?;
        prefhe.encrypt(&key, contribution, sink)
    }

    fn check_record(
        &self,
        prefhe: &Prefhe,
        upload: PartyRows,
        index: u64,
        record: &[u8],
    ) -> Result<()> {
        prefhe.check_fresh(upload, index, record)
    }

    fn inputs<'a>(
        &self,
        prefhe: &'a Prefhe,
        _: &Session,
        _: &'a [u64],
        uploads: &'a Uploads<'_>,
        _: &ComputePermit,
    ) -> Result<Box<Inputs<'a>>> {
        Ok(Box::new(|party, index| stored_ciphertext(prefhe, uploads, party, index)))
    }
}

/// Reads a record that is a whole ciphertext.
pub(super) fn stored_ciphertext(
    prefhe: &Prefhe,
    uploads: &Uploads<'_>,
    party: usize,
    index: u64,
) -> Result<Ciphertext> {
    Ciphertext::from_bytes(prefhe.context()?, &uploads.read(party, index)?).classify()
}

/// What the server sees when parties upload ciphertexts.
pub(super) const SERVER_SEES: &str =
    "the job, who calls when, any public row counts, and ciphertexts that it has no key for";
