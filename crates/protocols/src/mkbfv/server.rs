//! The server computes on ciphertexts under many keys, and has the proxies re-encrypt the result.

use hushmath_daemon::Session;
use hushmath_daemon::driver::{ComputePermit, Coordinator, SingleServer, Uploads};
use hushmath_member::instance::PartyRows;
use hushmath_member::{Error, Result};
use hushmath_mkbfv::{
    Answer, Ciphertext, Context, Prepared, PublicKey, RelinearizationKey, RotationKey,
};
use hushmath_net::{Member, Role};
use hushmath_store::Writer;
use prost::Message;
use rayon::prelude::*;

use super::Mkbfv;
use super::estimate::Stage;
use super::masker::OutputMasker;
use super::parts::KeyPart;
use super::proxy::BATCH;
use super::quorum::Quorum;
use crate::classify::Classify;
use crate::proxy;
use crate::proxy::ProxyLink;
use crate::slots::{Evaluation, InputChunk, Keys, PlannedCiphertext, Sizing, StoredResult};

/// The kind of the objects that hold, for each plaintext prime, the output ciphertexts, masked and
/// ready for the proxies. All receivers get the same, and a proxy answers about one result for each
/// receiver.
const RESULT: &str = "result";

impl Coordinator for Mkbfv {
    fn open(&self, session: &Session) -> Result<()> {
        proxy::announce(session)
    }

    fn close(&self, session: &Session) -> Result<()> {
        proxy::close(session)
    }

    fn check_record(
        &self,
        session: &Session,
        upload: PartyRows,
        index: u64,
        record: &[u8],
    ) -> Result<()> {
        let context = self.context(&session.roster)?;
        let party = upload.party;
        let fits = match self.parts_of(party).nth(index as usize) {
            Some((prime, part)) => {
                let expected = (party, prime);
                record.len() == part.bytes(&self.parameters)
                    && match part {
                        KeyPart::Public => PublicKey::from_bytes(&context, record)
                            .is_ok_and(|key| (key.party(), key.modulus_index()) == expected),
                        KeyPart::Relinearization => {
                            RelinearizationKey::from_bytes(&context, record)
                                .is_ok_and(|key| (key.party(), key.modulus_index()) == expected)
                        }
                        KeyPart::Rotation(rotation) => RotationKey::from_bytes(&context, record)
                            .is_ok_and(|key| {
                                (key.party(), key.modulus_index()) == expected
                                    && key.rotation() == rotation
                            }),
                        KeyPart::Mask { .. } | KeyPart::Share { .. } => true,
                    }
            }
            // The ciphertexts follow the keys.
            None => {
                let layout = &self.sizing.for_upload(upload.rows).layout;
                let prime = layout.describe(upload, index - self.key_records(party))?.prime;
                record.len() == self.parameters.fresh_bytes()
                    && Ciphertext::from_bytes(&context, record).is_ok_and(|found| {
                        found.modulus_index() == prime && found.parties().eq([party])
                    })
            }
        };
        if fits {
            Ok(())
        } else {
            Err(Error::invalid("another key or ciphertext than the plan has there"))
        }
    }
}

impl SingleServer for Mkbfv {
    fn memory(&self, threads: usize) -> u64 {
        self.server_memory(threads)
    }

    fn evaluate(
        &self,
        session: &Session,
        row_counts: &[u64],
        uploads: &Uploads<'_>,
        _: &ComputePermit,
    ) -> Result<()> {
        let context = self.context(&session.roster)?;
        let Sizing { circuit, layout, outputs, .. } = self.sizing.for_rows(row_counts);
        let meter = self.meter(session, row_counts, Stage::Evaluate);
        let compute = |prime: usize, result: &mut Writer| {
            let (public, keys) = self.keys(&context, uploads, prime)?;
            let load = |wanted: InputChunk| {
                meter.advance(1)?;
                let party = circuit.inputs()[wanted.input].party;
                let bytes =
                    uploads.read(party, self.key_records(party) + layout.index_of(wanted))?;
                Ciphertext::from_bytes(&context, &bytes).classify()
            };
            let reply_layout = self.sizing.reply_layout(&self.plan, row_counts);
            let mut masker = OutputMasker::new(&context, reply_layout, &public, result);
            let mut push = |output, ciphertext: &Ciphertext, _| {
                meter.advance(1)?;
                masker.push(output, ciphertext)
            };
            let evaluation = Evaluation {
                circuit,
                context: context.bfv(),
                keys: &keys,
                prime,
                outputs: &outputs[prime],
                row_counts,
            };
            evaluation.run(&load, &mut push)?;
            masker.flush()
        };
        (0..self.parts.len()).into_par_iter().try_for_each(|prime| {
            session
                .object_made_once(RESULT, &prime.to_string(), |result| compute(prime, result))
                .map(drop)
        })
    }

    fn retire_uploads(&self, session: &Session, uploads: &Uploads<'_>) -> Result<()> {
        self.keep_sealed(session, uploads)
    }

    fn release(
        &self,
        session: &Session,
        name: &str,
        row_counts: &[u64],
        reply: &mut Writer,
    ) -> Result<()> {
        let context = self.context(&session.roster)?;
        let primes = 0..self.parts.len();
        let receiver =
            self.plan.job().receivers().iter().position(|each| each == name).unwrap_or_default();
        for mask in primes
            .clone()
            .flat_map(|prime| self.read_sealed(session, prime, KeyPart::Mask { receiver }))
        {
            reply.append(&mask?)?;
        }
        let proxies: Vec<&Member> = session.roster.all(Role::Proxy).collect();
        let open = |proxy: usize| ProxyLink::open(session, proxies[proxy]);
        let mut quorum = Quorum::new(proxies.len(), self.parameters.threshold());
        let meter = self.meter(session, row_counts, Stage::Release);
        for prime in primes {
            let result = StoredResult::new(session.object(RESULT, &prime.to_string())?)?;
            let layout = self.sizing.reply_layout(&self.plan, row_counts);
            for (header, batch) in layout.batches(prime, BATCH) {
                let load = |planned: &PlannedCiphertext| {
                    let bytes = result.read(planned.output, planned.chunk)?;
                    Prepared::from_bytes(&context, &bytes).classify()
                };
                let prepared: Vec<Prepared> = batch.iter().map(load).collect::<Result<_>>()?;
                let ask = |proxy: usize, link: &ProxyLink<'_>| {
                    let shares =
                        self.read_sealed(session, prime, KeyPart::Share { receiver, proxy });
                    let question = [Ok(header.encode_to_vec())]
                        .into_iter()
                        .chain(shares)
                        .chain(prepared.iter().map(|each| Ok(each.request().to_bytes())));
                    let mut records = link.ask(name, question.collect::<Result<_>>()?)?;
                    let mut next = || {
                        Answer::from_bytes(&context, &records.next_record()?)
                            .map_err(|error| records.malformed(error))
                    };
                    let answers: Vec<Answer> =
                        prepared.iter().map(|_| next()).collect::<Result<_>>()?;
                    records.finish().map(|()| answers.into_iter())
                };
                let mut answers = quorum.ask(open, ask)?;
                for (planned, prepared) in batch.into_iter().zip(&prepared) {
                    let answers: Vec<Answer> =
                        answers.iter_mut().filter_map(Iterator::next).collect();
                    let combined = prepared
                        .combine(&answers)
                        .map_err(|error| Error::malformed("a proxy", error))?;
                    reply.append(&planned.with(combined.to_bytes()).encode_to_vec())?;
                    meter.advance(1)?;
                }
            }
        }
        Ok(())
    }
}

impl Mkbfv {
    fn keys(
        &self,
        context: &Context,
        uploads: &Uploads<'_>,
        prime: usize,
    ) -> Result<(Vec<PublicKey>, Keys<RelinearizationKey, RotationKey>)> {
        let mut public = Vec::new();
        let mut keys = Keys { relinearization: Vec::new(), rotations: Vec::new() };
        for &part in self.parts[prime].iter().take_while(|part| !part.is_sealed()) {
            for bytes in self.read(uploads, prime, part) {
                match part {
                    KeyPart::Public => {
                        public.push(PublicKey::from_bytes(context, &bytes?).classify()?)
                    }
                    KeyPart::Relinearization => keys
                        .relinearization
                        .push(RelinearizationKey::from_bytes(context, &bytes?).classify()?),
                    _ => keys.rotations.push(RotationKey::from_bytes(context, &bytes?).classify()?),
                }
            }
        }
        Ok((public, keys))
    }
}
