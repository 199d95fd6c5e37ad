//! The server, the paper's S1: it computes on ciphertexts, and has the key holder release the result.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use bytes::Bytes;
use hushmath_bfv::{Ciphertext, PublicKey, RelinearizationKey, RotationKey};
use hushmath_keyholder::SIGNATURE_BYTES;
use hushmath_proto::{Piece, Question};
use hushmath_store::{Reader, Writer};
use prost::Message;
use rayon::prelude::*;

use super::Prefhe;
use crate::daemon::Session;
use crate::front::{Central, Turn, Uploads};
use crate::scheme::{Front, Running};
use crate::slots::{self, StoredPieces};
use crate::threads::batches;
use crate::{Error, Result, dealt};

/// An object for each plaintext prime: [`Piece`]s under the common key, guards first.
pub(super) const RESULT: &str = "result";
/// An object for each plaintext prime: the records of [`Prefhe::prepare_result`]. They serve every receiver.
pub(super) const PREPARED: &str = "prepared";
/// Under `prefhe-lite`, an object for each party: the ciphertexts of its input.
const UNMASKED: &str = "unmasked";

type Keys = slots::Keys<RelinearizationKey, RotationKey>;

impl Front for Prefhe {
    fn open(&self, session: &Session) -> Result<()> {
        dealt::stored_keys(session).map(drop)
    }

    fn input_key(&self, session: &Session) -> Result<Vec<u8>> {
        if self.lite { Ok(Vec::new()) } else { dealt::common_key(session) }
    }

    fn accept_key(&self, session: &Session, receiver: &str, key: &[u8]) -> Result<()> {
        dealt::accept_key(session, receiver, key)
    }

    fn check_record(
        &self,
        _: &Session,
        upload: (usize, u64),
        index: u64,
        record: &[u8],
    ) -> Result<()> {
        if self.lite {
            self.check_masked(upload, index, record)
        } else {
            self.check_fresh(upload, index, record)
        }
    }

    fn run(&self, session: Arc<Session>) -> Running {
        dealt::run::<Self>(session)
    }

    fn close(&self, session: &Session) -> Result<()> {
        session.delete_objects(&[RESULT, PREPARED, UNMASKED])?;
        dealt::close(session)
    }
}

impl Central for Prefhe {
    fn memory(&self, threads: usize) -> Option<u64> {
        Some(self.server_memory(threads))
    }

    fn evaluate(
        &self,
        session: &Session,
        row_counts: &[u64],
        uploads: &Uploads<'_>,
        turn: &Turn,
    ) -> Result<()> {
        let records = self.sizing.layout.all_records(row_counts);
        let done = AtomicU64::new(0);
        let progress = || {
            session.computed(done.fetch_add(1, Ordering::Relaxed), records << u8::from(self.lite))
        };
        if self.lite {
            let mut each_party = row_counts.iter().copied().enumerate();
            turn.set_aside(|| {
                each_party.try_for_each(|upload| {
                    self.unmask_all(session, upload, uploads, progress).map(drop)
                })
            })?;
        }
        let stored = dealt::stored_keys(session)?;
        let keys = self.evaluation_keys((1..stored.len()).map(|index| Ok(stored.read(index)?)))?;
        let uploads = if self.lite { &uploads.derived(UNMASKED) } else { uploads };
        let record = |party, index| progress().and_then(|()| uploads.read(party, index));
        (0..self.sizing.outputs.len()).into_par_iter().try_for_each(|prime| {
            let write = |result: &mut Writer| {
                self.compute(&keys, prime, row_counts, &record, &mut |piece| {
                    Ok(result.append(&piece.encode_to_vec())?)
                })
            };
            session.object_made_once(RESULT, &prime.to_string(), write).map(drop)
        })
    }

    fn retire_uploads(&self, session: &Session, _: &Uploads<'_>) -> Result<()> {
        session.delete_objects(&[UNMASKED])
    }

    fn prepare(&self, session: &Session, row_counts: &[u64], turn: &Turn) -> Result<()> {
        let signed = dealt::common_key(session)?;
        let key = &signed[..signed.len().saturating_sub(SIGNATURE_BYTES)];
        let common = PublicKey::from_bytes(self.context()?, key)?;
        let ask = |question: &Question, guards: &[u8], count| {
            let records = vec![question.encode_to_vec(), guards.to_vec()];
            turn.set_aside(|| {
                let call =
                    |mut calls: dealt::Calls, records| async move { calls.blind(records).await };
                dealt::ask_dealer(session, "", 0, records, call)?.exactly(count)
            })
        };
        for prime in 0..self.sizing.outputs.len() {
            session.object_made_once(PREPARED, &prime.to_string(), |prepared| {
                let result = StoredPieces::new(session.object(RESULT, &prime.to_string())?)?;
                let read = |output, chunk| result.read(output, chunk);
                let mut store = |record: Vec<u8>| Ok(prepared.append(&record)?);
                self.prepare_result(&common, prime, row_counts, &read, &ask, &mut store)
            })?;
        }
        // It has no masks, so it holds each term of a sum.
        session.delete_objects(&[RESULT])
    }

    fn release(
        &self,
        session: &Session,
        receiver: &str,
        row_counts: &[u64],
        reply: &mut Writer,
    ) -> Result<()> {
        let ask =
            |question: &Question, records| dealt::ask_release(session, receiver, question, records);
        for prime in 0..self.sizing.outputs.len() {
            let prepared = session.object(PREPARED, &prime.to_string())?;
            let read = |index| Ok(prepared.read(index)?);
            let mut store = |piece: Piece| Ok(reply.append(&piece.encode_to_vec())?);
            self.release_result(prime, row_counts, &read, &ask, &mut store)?;
        }
        Ok(())
    }
}

impl Prefhe {
    pub(super) fn check_fresh(
        &self,
        upload: (usize, u64),
        index: u64,
        record: &[u8],
    ) -> Result<()> {
        let ciphertext = Ciphertext::from_bytes(self.context()?, record).map_err(Error::invalid)?;
        let fresh = record.len() == self.sizing.parameters.ciphertext_bytes()
            && !ciphertext.needs_relinearization()
            && ciphertext.modulus_index() == self.sizing.layout.describe(upload, index)?.prime;
        if fresh {
            Ok(())
        } else {
            Err(Error::invalid("a ciphertext of another kind than the plan has there"))
        }
    }

    /// Runs the joint step under one plaintext prime. `record` gives one of a party's upload.
    pub(super) fn compute(
        &self,
        keys: &Keys,
        prime: usize,
        row_counts: &[u64],
        record: &(dyn Fn(usize, u64) -> Result<Vec<u8>> + Sync),
        sink: &mut dyn FnMut(Piece) -> Result<()>,
    ) -> Result<()> {
        let (circuit, context) = (self.plan.circuit(), self.context()?);
        let load = |input: usize, chunk| {
            let bytes = record(
                circuit.inputs()[input].party,
                self.sizing.layout.record(input, prime, chunk),
            )?;
            Ok(Ciphertext::from_bytes(context, &bytes)?)
        };
        let mut store = |output: usize, ciphertext: &Ciphertext, unsummed| {
            sink(Piece {
                output: output as u32,
                unsummed,
                ciphertext: ciphertext.to_bytes().into(),
            })
        };
        slots::evaluate(
            circuit,
            (prime, &self.sizing.outputs[prime]),
            row_counts,
            (context, keys),
            &load,
            &mut store,
        )
    }

    /// `records` has the relinearization key if the plan needs one, and then the rotation keys.
    pub(super) fn evaluation_keys(
        &self,
        mut records: impl Iterator<Item = Result<Vec<u8>>>,
    ) -> Result<Keys> {
        let context = self.context()?;
        let first =
            if self.sizing.keys.relinearization { records.next().transpose()? } else { None };
        let relinearization =
            first.map(|key| RelinearizationKey::from_bytes(context, &key)).transpose()?;
        let rotations = records
            .map(|key| Ok(RotationKey::from_bytes(context, &key?)?))
            .collect::<Result<_>>()?;
        Ok(Keys { relinearization: relinearization.into_iter().collect(), rotations })
    }

    /// Has the dealer encrypt a party's keystream, and stores the input's ciphertexts.
    fn unmask_all(
        &self,
        session: &Session,
        (party, rows): (usize, u64),
        uploads: &Uploads<'_>,
        progress: impl Fn() -> Result<()>,
    ) -> Result<Reader> {
        session.object_made_once(UNMASKED, &party.to_string(), |stored| {
            let (name, parcel) = (&session.roster.members[party].name, uploads.read(party, 0)?);
            let mut keystream = dealt::ask_dealer(
                session,
                name,
                rows,
                vec![parcel],
                |mut calls, records| async move { calls.keystream(records).await },
            )?;
            for batch in batches(self.sizing.layout.records(party, rows)) {
                let batch: Vec<_> =
                    batch.map(|index| Ok((index, keystream.next()?))).collect::<Result<_>>()?;
                let unmask = |(index, keystream): (u64, Bytes)| {
                    self.unmask((party, rows), index, &uploads.read(party, 1 + index)?, &keystream)
                };
                for ciphertext in batch.into_par_iter().map(unmask).collect::<Result<Vec<_>>>()? {
                    progress()?;
                    stored.append(&ciphertext)?;
                }
            }
            keystream.finish()
        })
    }
}
