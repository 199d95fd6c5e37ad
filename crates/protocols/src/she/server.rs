//! The server runs the evaluator, and carries each proxy's share to it.

use std::ops::Range;

use bytes::Bytes;
use hushmath_daemon::Session;
use hushmath_daemon::driver::{ComputePermit, Coordinator, SingleServer, Uploads};
use hushmath_job::circuit::Block;
use hushmath_member::hash::fingerprint;
use hushmath_member::instance::PartyRows;
use hushmath_member::life_cycle::objects::KEYS;
use hushmath_member::{Error, ErrorKind, Result};
use hushmath_net::Role;
use hushmath_proto::OutputCiphertext;
use hushmath_she::{Evaluator, LinkError, Output, Release, ServerShare};
use hushmath_store::Writer;
use prost::Message;

use super::backend::Walk;
use super::estimate::Progress;
use super::keys::Published;
use super::{BLOCK_ROWS, PARAMETERS, She};
use crate::classify::Classify;
use crate::proxy;
use crate::proxy::ProxyLink;
use crate::refusals::other_values;
use crate::slots::InputChunk;

/// The kind of the object that has the records of the reply.
const RESULT: &str = "result";

impl Coordinator for She {
    fn open(&self, session: &Session) -> Result<()> {
        proxy::announce(session)
    }

    fn input_key(&self, session: &Session) -> Result<Vec<u8>> {
        let receiver = &self.receiver(&session.roster)?.name;
        let stored = session.home.store.object(&session.roster.id, KEYS, "")?;
        let not_ready = || {
            Error::new(ErrorKind::NotReady, format!("not ready: waiting for {receiver} to join"))
        };
        Ok(stored.ok_or_else(not_ready)?.read(0)?)
    }

    fn accept_key(&self, session: &Session, receiver: &str, key: &[u8]) -> Result<()> {
        self.server_share(session, &self.read_published(&session.roster, key)?)?;
        let stored = session.object_made_once(KEYS, "", |stored| Ok(stored.append(key)?))?;
        if stored.read(0)? == key { Ok(()) } else { Err(Error::changed_key(receiver)) }
    }

    fn check_record(
        &self,
        session: &Session,
        upload: PartyRows,
        index: u64,
        bytes: &[u8],
    ) -> Result<()> {
        let record = self.layout.describe(upload, index)?;
        let key = self.read_published(&session.roster, &self.input_key(session)?)?.public;
        let values = key
            .check(&self.dry_run()?.declarations[record.input], bytes)
            .map_err(Error::invalid)?;
        if values == record.values { Ok(()) } else { Err(other_values()) }
    }
}

impl SingleServer for She {
    fn evaluate(
        &self,
        session: &Session,
        row_counts: &[u64],
        uploads: &Uploads<'_>,
        permit: &ComputePermit,
    ) -> Result<()> {
        let key = self.input_key(session)?;
        for party in self.plan.job().parties() {
            let input = session.stored().input(party.name())?;
            if input.is_some_and(|input| input.key_fingerprint != fingerprint(&key)) {
                return Err(session.abort(format!(
                    "the dataset of `{}` is under a key that the receiver's home no longer has; \
                     restore that home from a backup, or upload a new dataset",
                    party.name()
                )));
            }
        }
        let published = self.read_published(&session.roster, &key)?;
        session
            .object_made_once(RESULT, "", |result| {
                self.compute(session, &published, row_counts, uploads, permit, result)
            })
            .map(drop)
    }

    fn release(&self, session: &Session, _: &str, _: &[u64], reply: &mut Writer) -> Result<()> {
        let result = session.object(RESULT, "")?;
        (0..result.len()).try_for_each(|index| Ok(reply.append(&result.read(index)?)?))
    }
}

impl She {
    fn compute(
        &self,
        session: &Session,
        published: &Published,
        row_counts: &[u64],
        uploads: &Uploads<'_>,
        permit: &ComputePermit,
        result: &mut Writer,
    ) -> Result<()> {
        let circuit = self.plan.circuit();
        let declarations = &self.dry_run()?.declarations;
        let rng = &mut rand::rng();
        let proxies = session.roster.all(Role::Proxy).map(|proxy| ProxyLink::open(session, proxy));
        let proxies = permit.set_aside(|| proxies.collect::<Result<Vec<_>>>())?;
        let receiver = &self.receiver(&session.roster)?.name;
        let progress = Progress::new(self, session, row_counts)?;
        let link = |proxy: usize, request| {
            let ask = || {
                proxies[proxy]
                    .ask(receiver, vec![published.proxies[proxy].clone(), request])?
                    .only()
            };
            let is_last = proxy + 1 == proxies.len();
            let count = |answer: Bytes| {
                progress.answered(if is_last { answer.len() } else { 0 })?;
                Ok(Vec::from(answer))
            };
            permit.set_aside(ask).and_then(count).map_err(|error| LinkError(error.to_string()))
        };
        let share = self.server_share(session, published)?;
        let mut evaluator = Evaluator::new(&share, link, rng);

        let mut load = |evaluator: &mut Evaluator<'_>, input: usize, block: Option<Block>| {
            progress.read(block.map_or(1, |block| block.rows))?;
            let chunk = block.map_or(0, |block| block.start / BLOCK_ROWS as u64);
            let index = self.layout.index_of(InputChunk { input, prime: 0, chunk });
            let bytes = uploads.read(circuit.inputs()[input].party, index)?;
            evaluator.input(input, &declarations[input], &bytes).classify()
        };
        let mut walk =
            |outputs: Range<usize>, store: &mut dyn FnMut(usize, Vec<Output>) -> Result<()>| {
                let outputs: Vec<usize> = outputs.collect();
                Walk {
                    evaluator: &mut evaluator,
                    block_rows: BLOCK_ROWS as u64,
                    load: &mut load,
                    store,
                    waiting: Vec::new(),
                }
                .run(&self.plan, &outputs, row_counts)
            };

        let mut guards = Vec::new();
        walk(circuit.guards(), &mut |_, rows| {
            guards.extend(rows);
            Ok(())
        })?;
        let release = Release::new(&published.public, &guards, rng).classify()?;
        result.append(&release.verdict(rng).to_bytes())?;
        walk(0..circuit.values().len(), &mut |output, rows| {
            let ciphertext: Vec<u8> = release
                .seal(&rows, rng)
                .classify()?
                .iter()
                .flat_map(|sealed| sealed.to_bytes())
                .collect();
            progress.sealed(rows.len())?;
            let record = OutputCiphertext {
                output: output as u32,
                unsummed: false,
                ciphertext: ciphertext.into(),
            };
            if rows.is_empty() { Ok(()) } else { Ok(result.append(&record.encode_to_vec())?) }
        })
    }

    fn server_share(&self, session: &Session, published: &Published) -> Result<ServerShare> {
        let share =
            ServerShare::from_bytes(PARAMETERS, &self.unseal(session, &published.server)?).ok();
        let fits = |share: &ServerShare| {
            *share.public_key() == published.public && share.proxies() == published.proxies.len()
        };
        share
            .filter(fits)
            .ok_or_else(|| Error::malformed("the receiver", "a share that is not one of its key"))
    }
}
