//! The server, the paper's S1: it computes on ciphertexts and re-encrypts the result.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use hushmath_bfv::{Ciphertext, PublicKey, ReencryptionKey, RelinearizationKey, RotationKey};
use hushmath_keyholder::Purpose;
use hushmath_net::{Peer, Role};
use hushmath_proto::key_holder_client::KeyHolderClient;
use hushmath_proto::{JobRef, Piece, UploadHeader};
use hushmath_store::{Reader, Writer};
use prost::Message;
use rayon::prelude::*;
use tonic::transport::Channel;

use super::Prefhe;
use crate::daemon::Session;
use crate::front::{Central, Uploads, run_central};
use crate::roster::fingerprint;
use crate::scheme::{Front, Running, Scheme};
use crate::slots::{self, Blinding, Keys, mask};
use crate::stored::decode;
use crate::transfer::{self, Incoming, answer, wait};
use crate::{Error, ErrorKind, Result};

/// One object: the signed common public key, and then the evaluation keys.
const KEYS: &str = "keys";
/// An object for each receiver: its signed public key, and the re-encryption key to it.
const REENCRYPTION: &str = "reencryption";
/// An object for each plaintext prime: [`Piece`]s under the common key, guards first.
const RESULT: &str = "result";

impl Front for Prefhe {
    fn open(&self, session: &Session) -> Result<()> {
        self.stored_keys(session).map(drop)
    }

    fn input_key(&self, session: &Session) -> Result<Vec<u8>> {
        Ok(self.stored_keys(session)?.read(0)?)
    }

    fn accept_key(&self, session: &Session, receiver: &str, key: &[u8]) -> Result<()> {
        self.receiver_key(session, receiver, key)?;
        let stored = session.object_made_once(REENCRYPTION, receiver, |stored| {
            let dealer = session.dial(session.roster.with_role(Role::Dealer)?)?;
            let header = UploadHeader {
                job_id: session.roster.id.into(),
                key_fingerprint: fingerprint(&self.input_key(session)?),
                owner: receiver.to_owned(),
                ..UploadHeader::default()
            };
            let (record, call) = (key.to_vec(), |records| async {
                answer(&dealer, calls(&dealer).reencryption(records).await)
            });
            let issued = Incoming::reply(
                &dealer,
                wait(transfer::upload(header, |sink| sink(record), call))?,
                self.longest_record(),
            )
            .only()?;
            ReencryptionKey::from_bytes(self.context()?, &issued)
                .map_err(|error| Error::malformed(dealer.name(), error))?;
            stored.append(key)?;
            Ok(stored.append(&issued)?)
        })?;
        if stored.read(0)? == key { Ok(()) } else { Err(Error::changed_key(receiver)) }
    }

    fn check_record(
        &self,
        _: &Session,
        (party, _): (usize, u64),
        index: u64,
        record: &[u8],
    ) -> Result<()> {
        self.check_fresh(party, index, record)
    }

    fn run(&self, session: Arc<Session>) -> Running {
        run_central::<Self>(session)
    }

    fn close(&self, session: &Session) -> Result<()> {
        session.delete_objects(&[REENCRYPTION, RESULT, KEYS])?;
        let dealer = session.dial(session.roster.with_role(Role::Dealer)?)?;
        match answer(
            &dealer,
            wait(calls(&dealer).close(JobRef { job_id: session.roster.id.into() })),
        ) {
            // It never had the job, or has deleted it by itself.
            Err(error) if matches!(error.kind(), ErrorKind::NotReady | ErrorKind::Ended) => Ok(()),
            closed => closed.map(drop),
        }
    }
}

impl Central for Prefhe {
    fn evaluate(&self, session: &Session, row_counts: &[u64], uploads: &Uploads<'_>) -> Result<()> {
        let stored = self.stored_keys(session)?;
        let keys = self.evaluation_keys((1..stored.len()).map(|index| Ok(stored.read(index)?)))?;
        let total = row_counts
            .iter()
            .enumerate()
            .map(|(party, &rows)| self.upload_records(party, rows))
            .sum();
        let loaded = AtomicU64::new(0);
        let record = |party, index| {
            session.computed(loaded.fetch_add(1, Ordering::Relaxed), total)?;
            uploads.read(party, index)
        };
        (0..self.sizing.outputs.len()).into_par_iter().try_for_each(|prime| {
            let write = |result: &mut Writer| {
                self.compute(&keys, prime, row_counts, &record, &mut |piece| {
                    Ok(result.append(&piece.encode_to_vec())?)
                })
            };
            session.object_made_once(RESULT, &prime.to_string(), write).map(drop)
        })
    }

    fn release(
        &self,
        session: &Session,
        receiver: &str,
        row_counts: &[u64],
        _: &Uploads<'_>,
        reply: &mut Writer,
    ) -> Result<()> {
        let stored = session.object(REENCRYPTION, receiver)?;
        let keys = (
            self.receiver_key(session, receiver, &stored.read(0)?)?,
            ReencryptionKey::from_bytes(self.context()?, &stored.read(1)?)?,
        );
        for prime in 0..self.sizing.outputs.len() {
            let result = session.object(RESULT, &prime.to_string())?;
            let pieces = (0..result.len()).map(|index| decode(&result.read(index)?));
            self.reencrypt(&keys, row_counts, pieces, &mut |piece| {
                Ok(reply.append(&piece.encode_to_vec())?)
            })?;
        }
        Ok(())
    }
}

impl Prefhe {
    pub(super) fn check_fresh(&self, party: usize, index: u64, record: &[u8]) -> Result<()> {
        let ciphertext = Ciphertext::from_bytes(self.context()?, record).map_err(Error::invalid)?;
        let fresh = record.len() == self.sizing.parameters.ciphertext_bytes()
            && !ciphertext.needs_relinearization()
            && Some(ciphertext.modulus_index()) == self.sizing.layout.prime_of(party, index);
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
        let circuit = self.plan.circuit();
        let load = |input: usize, chunk| {
            let bytes = record(
                circuit.inputs()[input].party,
                self.sizing.layout.record(input, prime, chunk),
            )?;
            Ok(Ciphertext::from_bytes(&keys.context, &bytes)?)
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
            keys,
            &load,
            &mut store,
        )
    }

    /// Masks, blinds, re-encrypts and floods the result under one plaintext prime. Under the first
    /// prime, a blinded guard goes ahead as the verdict on the parties' keys.
    pub(super) fn reencrypt(
        &self,
        (receiver, key): &(PublicKey, ReencryptionKey),
        row_counts: &[u64],
        pieces: impl Iterator<Item = Result<Piece>>,
        sink: &mut dyn FnMut(Piece) -> Result<()>,
    ) -> Result<()> {
        let (context, outputs) = (self.context()?, self.plan.circuit().outputs());
        let (mut blinding, mut queue) = (Blinding::default(), Vec::new());
        let mut chunks = vec![0; outputs.len()];
        let mut pieces = pieces.peekable();
        while let Some(piece) = pieces.next().transpose()? {
            let (index, ciphertext) =
                (piece.output as usize, Ciphertext::from_bytes(context, &piece.ciphertext)?);
            if outputs[index].is_guard {
                blinding.0.push(ciphertext.clone());
            }
            if !outputs[index].is_guard
                || (Some(index) == self.verdict() && ciphertext.modulus_index() == 0)
            {
                queue.push((piece, ciphertext, chunks[index]));
                chunks[index] += 1;
            }
            let guards_are_in = !outputs[index].is_guard;
            if pieces.peek().is_some()
                && !(guards_are_in && queue.len() >= 4 * rayon::current_num_threads())
            {
                continue;
            }
            let release = |(piece, mut ciphertext, chunk): (Piece, Ciphertext, u64)| {
                let (output, rng) = (&outputs[piece.output as usize], &mut rand::rng());
                blinding.apply(context, &mut ciphertext, rng)?;
                if !output.is_guard {
                    mask(
                        context,
                        &mut ciphertext,
                        (output.shape, piece.unsummed),
                        (row_counts, chunk),
                        rng,
                    )?;
                }
                Ok(Piece {
                    ciphertext: ciphertext
                        .release(key, receiver, self.sizing.noise, rng)?
                        .to_bytes()
                        .into(),
                    ..piece
                })
            };
            queue
                .par_drain(..)
                .map(release)
                .collect::<Result<Vec<_>>>()?
                .into_iter()
                .try_for_each(&mut *sink)?;
        }
        Ok(())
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
        Ok(Keys { context: context.clone(), relinearization, rotations })
    }

    /// Fetched from the dealer the first time.
    fn stored_keys(&self, session: &Session) -> Result<Reader> {
        session.object_made_once(KEYS, "common", |stored| {
            let dealer = session.dial(session.roster.with_role(Role::Dealer)?)?;
            let chunks = answer(&dealer, wait(calls(&dealer).open(session.definition())))?;
            let mut records = Incoming::reply(&dealer, chunks, self.longest_record());
            let (public, signer) = (records.next()?, session.roster.with_role(Role::Dealer)?.key);
            Purpose::Common
                .verify(&signer, &session.roster.id, self.context()?, &public)
                .map_err(|error| Error::malformed(dealer.name(), error))?;
            stored.append(&public)?;
            for _ in 0..self.sizing.keys.count() {
                stored.append(&records.next()?)?;
            }
            records.finish()
        })
    }

    fn receiver_key(&self, session: &Session, receiver: &str, signed: &[u8]) -> Result<PublicKey> {
        Ok(Purpose::Receiver.verify(
            &session.roster.named(receiver)?.key,
            &session.roster.id,
            self.context()?,
            signed,
        )?)
    }
}

fn calls(dealer: &Peer) -> KeyHolderClient<Channel> {
    KeyHolderClient::new(dealer.channel())
}
