//! The time, memory and rounds that a job under `spdz` should take, and the progress of a player.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use bytes::Bytes;
use hushmath_daemon::Session;
use hushmath_member::instance::{Estimate, Resources};
use hushmath_spdz::{Channel, Demand, LinkError};

use super::Spdz;
use super::joint::SHARES_AT_ONCE;
use crate::estimate::with_common_work;
use crate::meter::Span;

/// A player's CPU seconds: to prove the MAC key, for each proven ciphertext of the preprocessing,
/// for each share of the joint step, and for each byte that it sends.
const KEY_PROOF: f64 = 1.5;
const CIPHERTEXT: f64 = 0.075;
const SHARE: f64 = 20e-9;
const BYTE: f64 = 2e-9;
/// A participant's CPU seconds for each value that it hands to its player.
const INPUT_VALUE: f64 = 0.2e-6;

/// The rounds to prove the MAC key and open the outputs, and for each proven ciphertext.
const FIXED_ROUNDS: u64 = 65;
const CIPHERTEXT_ROUNDS: u64 = 6;

impl Spdz {
    pub(super) fn resources(&self) -> Estimate {
        let rows = self.plan.most_rows();
        let (demand, shares) = (self.demand(&rows), self.shares(&rows));
        let player = KEY_PROOF
            + self.ciphertexts(&demand) as f64 * CIPHERTEXT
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
        let preprocessing = self.ciphertexts(&self.demand(rows)).saturating_mul(CIPHERTEXT_ROUNDS);
        preprocessing.saturating_add(FIXED_ROUNDS + self.online_rounds(rows)) / 2
    }

    /// The proven ciphertexts that meet a demand. Three make half as many triples as the ring's
    /// degree, and one makes that many masks.
    fn ciphertexts(&self, demand: &Demand) -> u64 {
        let degree = self.parameters.degree() as u64;
        let masks: u64 = demand.masks.values().map(|masks| masks.div_ceil(degree)).sum();
        3 * super::demand::triples(demand).div_ceil(degree / 2) + masks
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
