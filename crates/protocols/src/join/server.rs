//! The server, which is the first helper, takes each party's list along the chain and back.

use std::cell::Cell;

use hushmath_daemon::Session;
use hushmath_daemon::driver::{ComputePermit, FirstHelper};
use hushmath_join::{GRANT_BYTES, Helper, Point, Progress};
use hushmath_member::life_cycle::Fact;
use hushmath_member::threads::wait;
use hushmath_member::transfer::{self, Incoming, Sink, response_of};
use hushmath_member::{Error, Result};
use hushmath_net::{Member, SEALING_BYTES};
use hushmath_proto::join_helper_client::JoinHelperClient;
use hushmath_proto::join_step::Kind;
use hushmath_proto::{JoinStep, UploadHeader};
use hushmath_store::{Reader, Writer};
use prost::Message;
use sha2::{Digest, Sha256};

use super::state::{draw_seed, refuse, seed, take_once};
use super::{Joined, helpers, lists, reporting};

/// The fact that the last helper has the tokens.
const DEALT: Fact = Fact::OfProtocol("join-dealt");

impl FirstHelper for Joined {
    fn receive_list(
        &self,
        session: &Session,
        party: usize,
        keys: u64,
        records: Incoming,
        list: &mut Writer,
    ) -> Result<[u8; 32]> {
        let name = session.party_name(party);
        let mut records = records.limit(GRANT_BYTES + SEALING_BYTES);
        let own = records.next_record()?;
        let grant = self.grant(session, party, &own)?;
        if u64::from(grant.keys()) != keys {
            return Err(Error::malformed(name, "another number of keys than its grant has"));
        }
        list.append(&own)?;
        for _ in 1..helpers(&session.roster).len() {
            list.append(&records.next_record()?)?;
        }
        let mut records = records.limit(lists::LONGEST_RECORD);
        // Sealing is random, so the hash leaves the grants out.
        let mut digest = Sha256::new();
        let keep = |record: &[u8]| {
            digest.update(record);
            Ok(list.append(record)?)
        };
        lists::each_record(keys as usize, name, || records.next_record(), keep)?;
        records.finish().map(|()| digest.finalize().into())
    }

    fn place(
        &self,
        session: &Session,
        party: usize,
        stored: &Reader,
        permit: &ComputePermit,
        sink: &mut Sink<'_>,
    ) -> Result<()> {
        let helpers = helpers(&session.roster);
        let last = helpers.len() - 1;
        let grant = self.grant(session, party, &stored.read(0)?)?;
        let count = grant.keys() as usize;
        let is_dealt = session.stored().fact(DEALT, "")?.is_some();
        let items = helpers.len() * (2 * count + if is_dealt { 0 } else { self.positions() });
        if !is_dealt {
            draw_seed(session)?;
        }
        let own = Helper::new(&self.scheme(&session.roster), &*seed(session)?);
        let base = own.base().to_bytes();
        let chain = Chain { session, permit, party, base, done: Cell::new(0), items: items as u64 };
        // A job that is stalled is tried again and again, so no work begins while a helper is down.
        helpers[1..].iter().try_for_each(|helper| chain.open(helper))?;
        if !is_dealt {
            self.deal_tokens(&own, &chain, &helpers[1..])?;
        }

        let mut list = Vec::new();
        lists::append_stored(stored, helpers.len(), &mut list)?;
        take_once(session, "forward", Some((party, &grant)), list.as_flattened())?;
        let sender = format!("`{}`", session.party_name(party));
        list = chain.run(&sender, |progress| own.forward(&grant, list, progress))?;
        let step =
            |kind, helper| Ok::<_, Error>((helpers[helper], kind, Some(stored.read(helper)?)));
        for helper in 1..last {
            list = chain.ask::<1>(step(Kind::Forward, helper)?, list, count)?.into_flattened();
        }
        let mut reply = chain.ask(step(Kind::Forward, last)?, list, count)?;
        for helper in (1..last).rev() {
            reply = chain.ask(step(Kind::Back, helper)?, reply.into_flattened(), count)?;
        }
        take_once(session, "back", Some((party, &grant)), reply.as_flattened().as_flattened())?;
        reply = chain.run(&helpers[1].name, |progress| own.reply(&grant, reply, progress))?;
        lists::records(reply.as_flattened()).map(Vec::from).try_for_each(sink)
    }
}

impl Joined {
    /// Makes the tokens, and takes them through the `others` to the last, which keeps them.
    fn deal_tokens(&self, own: &Helper, chain: &Chain<'_>, others: &[&Member]) -> Result<()> {
        let mut tokens = chain.run("the server", |progress| own.first_tokens(progress))?;
        for (index, helper) in others.iter().enumerate() {
            let returned = if index + 1 < others.len() { self.positions() } else { 0 };
            tokens =
                chain.ask::<1>((helper, Kind::Tokens, None), tokens, returned)?.into_flattened();
        }
        chain.session.change(|transition| transition.record(DEALT, "", &[])).map(drop)
    }
}

/// The server's work on one party's list, and its calls to the other helpers.
struct Chain<'a> {
    session: &'a Session,
    permit: &'a ComputePermit,
    party: usize,
    /// The server's base for ciphertexts, encoded.
    base: Vec<u8>,
    /// How many of the `items` all helpers together have done.
    done: Cell<u64>,
    items: u64,
}

impl Chain<'_> {
    fn report(&self, items: usize) -> Result<()> {
        self.done.set(self.done.get().saturating_add(items as u64));
        self.session.report_placing(self.party, self.done.get(), self.items)
    }

    /// Runs an operation of the server's own, on a list from `sender`.
    fn run<T>(
        &self,
        sender: &str,
        operation: impl FnOnce(&mut Progress<'_>) -> Result<T, hushmath_join::Error>,
    ) -> Result<T> {
        reporting(
            |items| self.report(items),
            operation,
            |error| refuse(self.session, sender, error),
        )
    }

    fn open(&self, helper: &Member) -> Result<()> {
        let peer = self.session.dial(helper)?;
        let mut client = JoinHelperClient::new(peer.channel());
        let call = async { response_of(&peer, client.open(self.session.definition()).await) };
        self.permit.set_aside(|| wait(self.session.unless_abandoned(call))).map(drop)
    }

    /// Has a helper take a step on `list`, with the party's sealed grant if the step needs one.
    /// Gives the `returned` items of its answer.
    fn ask<const N: usize>(
        &self,
        (helper, kind, grant): (&Member, Kind, Option<Vec<u8>>),
        list: Vec<Point>,
        returned: usize,
    ) -> Result<Vec<[Point; N]>> {
        let session = self.session;
        let peer = session.dial(helper)?;
        let placed = Vec::from_iter(session.stored().owners(Fact::Placed)?);
        let step = JoinStep { kind: kind.into(), placed, base: self.base.clone() }.encode_to_vec();
        let header = UploadHeader {
            job_id: session.roster.id.into(),
            owner: session.party_name(self.party).to_owned(),
            ..UploadHeader::default()
        };
        let produce = move |sink: &mut Sink<'_>| {
            let points = lists::records(&list).map(Vec::from);
            [step].into_iter().chain(grant).chain(points).try_for_each(sink)
        };
        let call = async |stream| {
            response_of(&peer, JoinHelperClient::new(peer.channel()).ask(stream).await)
        };
        self.permit.set_aside(|| {
            let chunks = wait(session.unless_abandoned(transfer::upload(header, produce, call)))?;
            let mut answer = Incoming::reply(&peer, chunks, lists::LONGEST_RECORD);
            let mut next_record = || wait(session.unless_abandoned(answer.receive()));
            loop {
                match next_record()?[..] {
                    [] => break,
                    [a, b, c, d] => self.report(u32::from_le_bytes([a, b, c, d]) as usize)?,
                    _ => return Err(Error::malformed(peer.name(), "progress of the wrong length")),
                }
            }
            lists::read(returned, peer.name(), next_record)
        })
    }
}
