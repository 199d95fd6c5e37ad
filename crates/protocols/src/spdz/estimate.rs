//! The time, memory and rounds that a job under `spdz` should take, and the progress of a player.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use bytes::Bytes;
use hushmath_daemon::Session;
use hushmath_member::instance::{Estimate, Resources};
use hushmath_spdz::{CHECKED_AT_ONCE, Channel, Demand, LinkError};

use super::Spdz;
use super::joint::SHARES_AT_ONCE;
use crate::estimate::with_common_work;
use crate::meter::Span;

/// A player's CPU seconds to make and prove the keys, and for each run of triples and of masks.
struct Times {
    keys: f64,
    triples: f64,
    masks: f64,
}

/// With a dealer, these hardly depend on the number of players.
const WITH_DEALER: Times = Times { keys: 1.5, triples: 0.225, masks: 0.075 };
/// Without one, a player takes this long for each peer. Only a run's owner and one peer work on each
/// of its replies, so that time is shared among all players.
const FOR_EACH_PEER: Times = Times { keys: 0.9, triples: 0.25, masks: 0.03 };
/// A player's CPU seconds for each bit of an input, for each share of the joint step, and for each
/// byte that it sends.
const INPUT_BIT: f64 = 150e-9;
const SHARE: f64 = 20e-9;
const BYTE: f64 = 2e-9;
/// A participant's CPU seconds for each value that it hands to its player.
const INPUT_VALUE: f64 = 0.2e-6;

/// The rounds to open the outputs, and to check one list of each party's input bits.
const OUTPUT_ROUNDS: u64 = 10;
const RANGE_ROUNDS: u64 = 35;

impl Spdz {
    pub(super) fn resources(&self) -> Estimate {
        let rows = self.plan.most_rows();
        let (demand, shares) = (self.demand(&rows), self.shares(&rows));
        let player = self.preprocessing_seconds(&demand)
            + self.bits_of_parties(&rows).sum::<u64>() as f64 * INPUT_BIT
            + shares as f64 * SHARE
            + self.parameters.bytes_sent(&demand) as f64 * BYTE;
        let memory = self.player_memory(&rows, shares.min(SHARES_AT_ONCE));
        let players = Resources::new(self.parameters.players() as f64 * player, memory as f64);
        let party = |party: usize| {
            Resources::new(self.input_values(party, rows[party]) as f64 * INPUT_VALUE, 0.0)
        };
        with_common_work(&self.plan, party, Resources::default(), players)
    }

    /// In a round all players send at once, so it takes half a round trip.
    pub(super) fn round_trips(&self, rows: &[u64]) -> u64 {
        let checks = self.bits_of_parties(rows).max().unwrap_or(0).div_ceil(CHECKED_AT_ONCE as u64);
        let online = checks * RANGE_ROUNDS + self.online_rounds(rows) + OUTPUT_ROUNDS;
        self.parameters.preprocessing_rounds(&self.demand(rows)).saturating_add(online) / 2
    }

    fn bits_of_parties(&self, rows: &[u64]) -> impl Iterator<Item = u64> {
        rows.iter().enumerate().map(|(party, &rows)| self.input_bits(party, rows))
    }

    /// What one player takes on average to start, and to meet a demand.
    fn preprocessing_seconds(&self, demand: &Demand) -> f64 {
        let parameters = &self.parameters;
        let runs = parameters.runs(demand);
        let (triples, masks) =
            (runs.triples as f64, runs.masks.iter().map(|&runs| runs as f64).sum::<f64>());
        let time = |each: Times, masks| each.keys + triples * each.triples + masks * each.masks;
        let players = parameters.players() as f64;
        match parameters.has_dealer() {
            true => time(WITH_DEALER, masks),
            false => (players - 1.0) * time(FOR_EACH_PEER, masks / players),
        }
    }
}

/// A channel that reports a player's progress as the share of its bytes that it has sent. Those
/// flow evenly through the key's proof, the preprocessing and the online phase.
pub(super) struct Metered<C> {
    channel: C,
    session: Arc<Session>,
    sent: u64,
    expected: ExpectedBytes,
}

/// What a player will send in an attempt. That is known only once the row counts are.
#[derive(Clone)]
pub(super) struct ExpectedBytes(Arc<AtomicU64>);

impl ExpectedBytes {
    /// Starts from the most rows, so that progress never goes back.
    pub(super) fn new(spdz: &Spdz) -> Self {
        let expected = ExpectedBytes(Arc::default());
        expected.set(spdz, &spdz.plan.most_rows());
        expected
    }

    pub(super) fn set(&self, spdz: &Spdz, rows: &[u64]) {
        self.0.store(spdz.parameters.bytes_sent(&spdz.demand(rows)), Ordering::Relaxed);
    }
}

impl<C> Metered<C> {
    pub(super) fn new(channel: C, session: Arc<Session>, expected: ExpectedBytes) -> Self {
        Metered { channel, session, sent: 0, expected }
    }
}

impl<C: Channel> Channel for Metered<C> {
    /// This also fails if the job is to stop.
    fn send(&mut self, to: usize, message: Bytes) -> Result<(), LinkError> {
        self.sent += message.len() as u64;
        Span::WHOLE
            .report(&self.session, self.sent, self.expected.0.load(Ordering::Relaxed))
            .map_err(|error| LinkError(error.to_string()))?;
        self.channel.send(to, message)
    }

    fn receive(&mut self, from: usize) -> Result<Bytes, LinkError> {
        self.channel.receive(from)
    }
}
