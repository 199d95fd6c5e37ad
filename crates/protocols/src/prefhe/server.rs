//! The server, which is S1 in the PREFHE paper. It computes on ciphertexts, and has the key holder
//! release the result.

use std::sync::Arc;

use hushmath_bfv::{Ciphertext, PublicKey, RelinearizationKey, RotationKey};
use hushmath_client::Contribution;
use hushmath_daemon::Session;
use hushmath_daemon::driver::{ComputePermit, Coordinator, SingleServer, Uploads};
use hushmath_member::instance::PartyRows;
use hushmath_member::roster::is_invited;
use hushmath_member::{Error, Result};
use hushmath_proto::{Event, Evidence, OutputCiphertext, Question};
use hushmath_store::Writer;
use hushmath_twoparty::Key;
use prost::Message;
use rayon::prelude::*;

use super::Prefhe;
use super::detour::CUT;
use super::estimate::Stage;
use super::upload::{Inputs, stored_ciphertext};
use crate::classify::Classify;
use crate::slots::{Evaluation, InputChunk, Part, StoredResult};
use crate::{key_holder, slots};

/// The kind of the objects that hold, for each plaintext prime, the [`OutputCiphertext`]s under the
/// common key, guards first.
pub(super) const RESULT: &str = "result";
/// The kind of the objects that hold the ciphertexts of each party that is absent from a survey.
const ABSENT: &str = "absent";
/// The kind of the objects in which version 0.1 kept the inputs' ciphertexts under `prefhe-lite`.
const UNMASKED: &str = "unmasked";
/// The owner of the one result that a detour leaves, which has the ciphertexts of all primes.
const EVERY_PRIME: &str = "all";
/// The kind of the objects that hold, for each plaintext prime, the records of
/// [`Prefhe::prepare_result`]. They serve every receiver.
pub(super) const PREPARED: &str = "prepared";

type Keys = slots::Keys<RelinearizationKey, RotationKey>;

impl Coordinator for Prefhe {
    fn open(&self, session: &Session) -> Result<()> {
        key_holder::stored_keys(session).map(drop)
    }

    fn enrol(&self, session: &Session, approval: &Event) -> Result<()> {
        key_holder::enrol(session, approval)
    }

    fn input_key(&self, session: &Session) -> Result<Vec<u8>> {
        self.uploads.input_key(session)
    }

    fn evidence(&self, session: &Session) -> Result<Evidence> {
        key_holder::evidence(session)
    }

    fn accept_key(&self, session: &Session, receiver: &str, key: &[u8]) -> Result<()> {
        key_holder::accept_key(session, receiver, key)
    }

    fn check_record(
        &self,
        _: &Session,
        upload: PartyRows,
        index: u64,
        record: &[u8],
    ) -> Result<()> {
        self.uploads.check_record(self, upload, index, record)
    }

    fn migrate(&self, session: &Session) -> Result<()> {
        if session.object(UNMASKED, "0").is_ok() {
            session.delete_objects(UNMASKED)?;
        }
        key_holder::delete_reencryption_keys(session)
    }

    fn close(&self, session: &Session) -> Result<()> {
        key_holder::close(session)
    }
}

impl SingleServer for Prefhe {
    fn memory(&self, threads: usize) -> u64 {
        self.server_memory(threads)
    }

    fn evaluate(
        &self,
        session: &Session,
        row_counts: &[u64],
        uploads: &Uploads<'_>,
        permit: &ComputePermit,
    ) -> Result<()> {
        permit.set_aside(|| key_holder::show_quorum(session))?;
        self.compute_once(session, row_counts, uploads, permit)?;
        let Some(detour) = &self.detour else { return Ok(()) };
        let public = &self.common_key(session)?;
        let key = Key::Server { context: self.context()?, public, bound: self.sizing.noise };
        let meter = self.meter(session, row_counts, Stage::Detour);
        let advance = |bytes| meter.advance(bytes);
        let write =
            |result: &mut Writer| detour.run_at_server(session, key, row_counts, &advance, result);
        permit.set_aside(|| session.object_made_once(RESULT, EVERY_PRIME, write).map(drop))
    }

    fn retire_uploads(&self, session: &Session, _: &Uploads<'_>) -> Result<()> {
        session.delete_objects(ABSENT)?;
        session.delete_objects(CUT)
    }

    fn prepare(&self, session: &Session, row_counts: &[u64], permit: &ComputePermit) -> Result<()> {
        let common = self.common_key(session)?;
        let ask = |question: &Question, guards: &[u8], count| {
            permit.set_aside(|| {
                key_holder::ask_blinding_factors(session, question, guards)?.exactly(count)
            })
        };
        let meter = self.meter(session, row_counts, Stage::Prepare);
        let prepare = |prime: usize| {
            session
                .object_made_once(PREPARED, &prime.to_string(), |prepared| {
                    let detour = self.detour.as_ref();
                    let owner = detour.map_or(prime.to_string(), |_| EVERY_PRIME.to_owned());
                    let result = StoredResult::new(session.object(RESULT, &owner)?)?;
                    let key =
                        |output| detour.map_or(output, |detour| detour.result_key(output, prime));
                    let read = |output, chunk| {
                        meter.advance(1).and_then(|()| result.read(key(output), chunk))
                    };
                    let mut store = |record: Vec<u8>| Ok(prepared.append(&record)?);
                    self.prepare_result(&common, prime, row_counts, &read, &ask, &mut store)
                })
                .map(drop)
        };
        let mut primes = 0..self.sizing.outputs.len();
        // With guards each prime waits for the key holder, and the permit is set aside for one only.
        if self.is_reply_short(row_counts) && !self.is_guarded() {
            primes.into_par_iter().try_for_each(prepare)?;
        } else {
            primes.try_for_each(prepare)?;
        }
        // The unprepared result has no masks, so it holds each term of a sum.
        session.delete_objects(RESULT)
    }

    fn release(
        &self,
        session: &Session,
        receiver: &str,
        row_counts: &[u64],
        reply: &mut Writer,
    ) -> Result<()> {
        // A key holder that was restored can have lost what it was shown.
        key_holder::show_quorum(session)?;
        if is_invited(self.plan.job(), &session.member(receiver)?) {
            session
                .stored()
                .approval(receiver)?
                .map_or(Ok(()), |approval| key_holder::enrol(session, &approval))?;
        }
        let ask = |question: &Question, records| {
            key_holder::ask_release(session, receiver, question, records)
        };
        let meter = self.meter(session, row_counts, Stage::Release);
        let release = |prime: usize, sink: &mut dyn FnMut(OutputCiphertext) -> Result<()>| {
            let prepared = session.object(PREPARED, &prime.to_string())?;
            let read = |index| meter.advance(1).and_then(|()| Ok(prepared.read(index)?));
            self.release_result(prime, row_counts, &read, &ask, sink)
        };
        let mut store =
            |ciphertext: OutputCiphertext| Ok(reply.append(&ciphertext.encode_to_vec())?);
        let primes = self.sizing.outputs.len();
        if !self.is_reply_short(row_counts) {
            return (0..primes).try_for_each(|prime| release(prime, &mut store));
        }
        let gather = |prime| {
            let mut made = Vec::new();
            release(prime, &mut |ciphertext| {
                made.push(ciphertext);
                Ok(())
            })?;
            Ok(made)
        };
        key_holder::ask_each(primes, gather)
            .try_for_each(|made| made?.into_iter().try_for_each(&mut store))
    }
}

impl Prefhe {
    /// Whether all of a reply fits the memory of one batch. Then its primes are worked on together,
    /// since each has too few ciphertexts to keep the cores busy.
    fn is_reply_short(&self, row_counts: &[u64]) -> bool {
        self.reply_records(row_counts) <= self.batch_size() as u64
    }

    /// Stores what [`Prefhe::compute`] gives under each prime, unless an earlier attempt has.
    fn compute_once(
        &self,
        session: &Session,
        row_counts: &[u64],
        uploads: &Uploads<'_>,
        permit: &ComputePermit,
    ) -> Result<()> {
        let kind = if self.detour.is_some() { CUT } else { RESULT };
        let is_missing = |prime: &usize| session.object(kind, &prime.to_string()).is_err();
        let primes: Vec<usize> = (0..self.sizing.outputs.len()).filter(is_missing).collect();
        if primes.is_empty() {
            return Ok(());
        }
        let absent = self.encrypt_absent(session, uploads)?;
        let present = self.uploads.inputs(self, session, row_counts, uploads, permit)?;
        let stored = key_holder::stored_keys(session)?;
        let keys = self.evaluation_keys((1..stored.len()).map(|index| Ok(stored.read(index)?)))?;
        let meter = self.meter(session, row_counts, Stage::Evaluate);
        let inputs = |party, index| {
            meter.advance(1)?;
            match uploads.is_absent(party) {
                true => stored_ciphertext(self, &absent, party, index),
                false => present(party, index),
            }
        };
        primes.into_par_iter().try_for_each(|prime| {
            let write = |result: &mut Writer| {
                self.compute(&keys, prime, row_counts, &inputs, &mut |ciphertext| {
                    meter.advance(1)?;
                    Ok(result.append(&ciphertext.encode_to_vec())?)
                })
            };
            session.object_made_once(kind, &prime.to_string(), write).map(drop)
        })
    }

    /// Stores, for each party that a survey goes on without, what it would upload from an empty table.
    fn encrypt_absent<'a>(&self, session: &Session, uploads: &Uploads<'a>) -> Result<Uploads<'a>> {
        let parties =
            (0..self.plan.job().parties().len()).filter(|&party| uploads.is_absent(party));
        let parties: Vec<usize> = parties.collect();
        if !parties.is_empty() {
            let (key, job) = (self.common_key(session)?, Arc::new(session.job.clone()));
            parties.into_iter().try_for_each(|party| {
                let write = |stored: &mut Writer| {
                    session.check_wanted()?;
                    let empty = Arc::new(self.plan.empty_table(party)?);
                    let contribution = Contribution::new(Arc::clone(&job), party, empty)?;
                    self.encrypt(&key, &contribution, &mut |record| Ok(stored.append(&record)?))
                };
                session.object_made_once(ABSENT, &party.to_string(), write).map(drop)
            })?;
        }
        Ok(uploads.derived(ABSENT))
    }

    fn common_key(&self, session: &Session) -> Result<PublicKey> {
        let signed = key_holder::common_key(session)?;
        PublicKey::from_bytes(self.context()?, key_holder::without_signature(&signed)).classify()
    }

    /// Checks that a record is a fresh ciphertext, under the prime that the plan has at its index.
    pub(super) fn check_fresh(&self, upload: PartyRows, index: u64, record: &[u8]) -> Result<()> {
        let ciphertext = Ciphertext::from_bytes(self.context()?, record).map_err(Error::invalid)?;
        let fresh = record.len() == self.sizing.parameters.ciphertext_bytes()
            && !ciphertext.needs_relinearization()
            && ciphertext.modulus_index() == self.layout(upload).describe(upload, index)?.prime;
        if fresh {
            Ok(())
        } else {
            Err(Error::invalid("a ciphertext of another kind than the plan has there"))
        }
    }

    /// Runs what the joint step does on ciphertexts, under one plaintext prime: all of it, or the
    /// front of its detour.
    pub(super) fn compute(
        &self,
        keys: &Keys,
        prime: usize,
        row_counts: &[u64],
        inputs: &Inputs<'_>,
        sink: &mut dyn FnMut(OutputCiphertext) -> Result<()>,
    ) -> Result<()> {
        let context = self.context()?;
        for Part { sizing, outputs, numbers } in self.parts(row_counts) {
            let circuit = &sizing.circuit;
            let load = |wanted: InputChunk| {
                inputs(circuit.inputs()[wanted.input].party, sizing.layout.index_of(wanted))
            };
            let mut store = |output: usize, ciphertext: &Ciphertext, unsummed| {
                let ciphertext = ciphertext.to_bytes().into();
                sink(OutputCiphertext { output: numbers[output] as u32, unsummed, ciphertext })
            };
            let outputs = &outputs[prime];
            Evaluation { circuit, context, keys, prime, outputs, row_counts }
                .run(&load, &mut store)?;
        }
        Ok(())
    }

    /// What the server computes on ciphertexts, when the parties have these row counts.
    pub(super) fn parts(&self, row_counts: &[u64]) -> Vec<Part<'_>> {
        if let Some(detour) = &self.detour {
            return detour.parts(row_counts);
        }
        let sizing = self.sizing.for_rows(row_counts);
        let numbers = (0..sizing.circuit.outputs().len()).collect();
        vec![Part { sizing, outputs: sizing.outputs.clone(), numbers }]
    }

    /// `records` has the relinearization key if the plan needs one, and then the rotation keys.
    pub(super) fn evaluation_keys(
        &self,
        mut records: impl Iterator<Item = Result<Vec<u8>>>,
    ) -> Result<Keys> {
        let context = self.context()?;
        let first =
            if self.sizing.keys.relinearization { records.next().transpose()? } else { None };
        let relinearization = first
            .map(|key| RelinearizationKey::from_bytes(context, &key))
            .transpose()
            .classify()?;
        let rotations = records
            .map(|key| RotationKey::from_bytes(context, &key?).classify())
            .collect::<Result<_>>()?;
        Ok(Keys { relinearization: relinearization.into_iter().collect(), rotations })
    }
}
