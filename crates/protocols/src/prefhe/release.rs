//! The server's side of a release, under one plaintext prime.
//!
//! It masks, blinds and floods the result once, and stores it. For each receiver it then sends the
//! key holder the half c1 of each output ciphertext, and adds c0 to the answer. The key holder
//! masks, blinds and floods too, so neither daemon can undo it all for a receiver.

use bytes::Bytes;
use hushmath_bfv::{Ciphertext, Plaintext, Prepared, PublicKey};
use hushmath_keyholder::{check_shares, checks};
use hushmath_member::transfer::Sink;
use hushmath_member::{Error, Result};
use hushmath_proto::{OutputCiphertext, Question};
use rayon::prelude::*;

use super::Prefhe;
use crate::classify::Classify;
use crate::slots::{PlannedCiphertext, blind, mask_output};

/// Gives one ciphertext of an output of the joint step, by its index among that output's.
type ReadResult<'a> = dyn Fn(usize, u64) -> Result<Bytes> + Sync + 'a;
/// Asks the key holder for a number of blinding factors, with the request for its shares of the
/// guards.
type AskFactors<'a> = dyn Fn(&Question, &[u8], usize) -> Result<Vec<Bytes>> + 'a;
/// Asks the key holder to re-encrypt the halves of a batch.
type AskRelease<'a> = dyn Fn(&Question, Vec<Vec<u8>>) -> Result<Vec<Bytes>> + 'a;

impl Prefhe {
    /// Gives `sink` the request for the guards' shares, if there are guards, and then each
    /// ciphertext of the reply as a [`Prepared`] one.
    pub(super) fn prepare_result(
        &self,
        common: &PublicKey,
        prime: usize,
        row_counts: &[u64],
        read: &ReadResult<'_>,
        ask: &AskFactors<'_>,
        sink: &mut Sink<'_>,
    ) -> Result<()> {
        let context = self.context()?;
        let load =
            |output, chunk| Ciphertext::from_bytes(context, &read(output, chunk)?).classify();
        let layout = self.sizing.reply_layout(&self.plan, row_counts);
        let guards: Vec<Ciphertext> =
            layout.sizing.circuit.guards().map(|guard| load(guard, 0)).collect::<Result<_>>()?;
        let (shares, request) = self.share_guards(common, &guards)?;
        if self.is_guarded() {
            sink(request.clone())?;
        }
        for (question, batch) in layout.batches(prime, self.batch_size()) {
            let factors = match batch.len() * shares.len() {
                0 => Vec::new(),
                count => ask(&question, &request, count)?,
            };
            let prepare = |(index, planned): (usize, PlannedCiphertext)| {
                let mut ciphertext = load(planned.output, planned.chunk)?;
                mask_output(context, &guards, planned.shown, &mut ciphertext)?;
                self.add_blinding(&shares, &factors[index * shares.len()..], &mut ciphertext)?;
                let prepared = ciphertext.prepare(common, self.sizing.noise, &mut rand::rng());
                Ok(prepared.classify()?.to_bytes())
            };
            let prepared: Vec<_> =
                batch.into_par_iter().enumerate().map(prepare).collect::<Result<_>>()?;
            prepared.into_iter().try_for_each(&mut *sink)?;
        }
        Ok(())
    }

    /// Gives `sink` the ciphertexts of a reply. `read` gives a record of [`Self::prepare_result`].
    pub(super) fn release_result(
        &self,
        prime: usize,
        row_counts: &[u64],
        read: &(dyn Fn(usize) -> Result<Vec<u8>> + Sync),
        ask: &AskRelease<'_>,
        sink: &mut dyn FnMut(OutputCiphertext) -> Result<()>,
    ) -> Result<()> {
        let context = self.context()?;
        let guards = self.is_guarded().then(|| read(0)).transpose()?;
        let layout = self.sizing.reply_layout(&self.plan, row_counts);
        for (question, batch) in layout.batches(prime, self.batch_size()) {
            let first = usize::from(self.is_guarded()) + question.first as usize;
            let load = |index| Prepared::from_bytes(context, &read(index)?).classify();
            let prepared: Vec<Prepared> =
                (first..first + batch.len()).into_par_iter().map(load).collect::<Result<_>>()?;
            let halves = prepared.iter().map(|prepared| prepared.half().to_bytes());
            let answers = ask(&question, guards.iter().cloned().chain(halves).collect())?;
            let complete =
                |((planned, prepared), answer): ((PlannedCiphertext, Prepared), Bytes)| {
                    let reply = Ciphertext::from_bytes(context, &answer)
                        .and_then(|answer| prepared.complete(answer));
                    Ok(planned.with(reply.map_err(from_key_holder)?.to_bytes()))
                };
            let completed = batch.into_par_iter().zip(prepared).zip(answers).map(complete);
            completed.collect::<Result<Vec<_>>>()?.into_iter().try_for_each(&mut *sink)?;
        }
        Ok(())
    }

    /// Splits the guards into additive shares. It gives the server's share of each check, and the
    /// encoded request from which the key holder gets its own.
    pub(super) fn share_guards(
        &self,
        common: &PublicKey,
        guards: &[Ciphertext],
    ) -> Result<(Vec<Plaintext>, Vec<u8>)> {
        let context = self.context()?;
        let Some(first) = guards.first() else {
            return Ok(Default::default());
        };
        let mut combined = first.clone();
        blind(context, guards, &mut combined)?;
        let exact = checks(context.parameters(), first.modulus_index());
        let (share, request) =
            combined.into_share(common, self.sizing.noise, exact, &mut rand::rng()).classify()?;
        Ok((check_shares(context, &share).classify()?, request.to_bytes()))
    }

    /// Adds the server's share of each check, times the key holder's encrypted factor for it.
    pub(super) fn add_blinding(
        &self,
        shares: &[Plaintext],
        factors: &[Bytes],
        ciphertext: &mut Ciphertext,
    ) -> Result<()> {
        for (share, factor) in shares.iter().zip(factors) {
            let mut blinded =
                Ciphertext::from_bytes(self.context()?, factor).map_err(from_key_holder)?;
            blinded.multiply_plain(share).map_err(from_key_holder)?;
            if blinded.needs_relinearization() {
                return Err(from_key_holder(hushmath_bfv::Error::NeedsRelinearization));
            }
            ciphertext.add_assign(&blinded).map_err(from_key_holder)?;
        }
        Ok(())
    }
}

fn from_key_holder(error: hushmath_bfv::Error) -> Error {
    Error::malformed("the key holder", error)
}
