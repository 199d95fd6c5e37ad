//! Whole joins in one process.

mod determinism;
mod joins;
mod privacy;
mod refusals;

use std::ops::{ControlFlow, Range};

use crate::group::Backend;
use crate::{Base, Ciphertext, Helper, Join, LastHelper, Ledger, Party, Point};

fn go_on(_: usize) -> ControlFlow<()> {
    ControlFlow::Continue(())
}

/// Distinct seeds for each member in each trial.
fn seed(trial: u32, member: u8) -> [u8; 32] {
    let mut seed = [member; 32];
    seed[..4].copy_from_slice(&trial.to_le_bytes());
    seed
}

fn keys(numbers: Range<u32>) -> impl Iterator<Item = [u8; 4]> {
    numbers.map(u32::to_le_bytes)
}

/// The helpers of one join, and what they store.
struct Chain {
    trial: u32,
    join: Join,
    helpers: Vec<Helper>,
    last: LastHelper,
    tokens: Vec<Point>,
    ledger: Ledger,
}

/// What a party and the last helper send and find in one visit.
#[derive(Debug, PartialEq)]
struct Visit {
    blinded: Vec<Point>,
    forwarded: Vec<Point>,
    tags: Vec<Point>,
    assigned: Vec<u32>,
    encrypted: Vec<Ciphertext>,
    reply: Vec<Ciphertext>,
    positions: Vec<u32>,
}

impl Chain {
    fn new(trial: u32, helpers: u8, positions: u32) -> Self {
        Self::with_backend(trial, helpers, positions, Backend::fastest())
    }

    fn with_backend(trial: u32, helpers: u8, positions: u32, backend: Backend) -> Self {
        let mut join = Join::new([9; 32], positions);
        join.backend = backend;
        Self::of_join(trial, (0..helpers).map(|helper| seed(trial, helper)).collect(), join)
    }

    fn with_seeds(trial: u32, seeds: Vec<[u8; 32]>, positions: u32) -> Self {
        Self::of_join(trial, seeds, Join::new([9; 32], positions))
    }

    fn of_join(trial: u32, mut seeds: Vec<[u8; 32]>, join: Join) -> Self {
        let last = LastHelper::new(&join, &seeds.pop().unwrap());
        let helpers: Vec<_> = seeds.iter().map(|seed| Helper::new(&join, seed)).collect();
        let mut tokens = helpers[0].first_tokens(&mut go_on).unwrap();
        for helper in &helpers[1..] {
            tokens = helper.mix_tokens(tokens, &mut go_on).unwrap();
        }
        let tokens = last.keep_tokens(tokens, &mut go_on).unwrap();
        let ledger = Ledger::new(&join, Vec::new()).unwrap();
        Self { trial, join, helpers, last, tokens, ledger }
    }

    /// The base reaches the helpers as bytes.
    fn base(&self) -> Base {
        Base::from_bytes(&self.join, &self.helpers[0].base().to_bytes()).unwrap()
    }

    fn party(&self, index: u8, keys: usize) -> Party {
        let seed = seed(self.trial, 100 + index);
        Party::new(&self.join, &seed, self.helpers.len() + 1, keys as u32).unwrap()
    }

    fn visit(&mut self, index: u8, numbers: Range<u32>) -> Visit {
        let party = self.party(index, numbers.len());
        // Grants reach the helpers as bytes.
        let grant = |helper| crate::Grant::from_bytes(&party.grant(helper).to_bytes()).unwrap();
        let blinded = party.blind(keys(numbers), &mut go_on).unwrap();
        let chain = || self.helpers.iter().enumerate();
        let forwarded = chain().fold(blinded.clone(), |list, (place, helper)| {
            helper.forward(&grant(place), list, &mut go_on).unwrap()
        });
        let last = grant(self.helpers.len());
        let tags = self.last.tags(&last, forwarded.clone(), &mut go_on).unwrap();
        let assigned = self.ledger.assign(&tags).unwrap();
        let base = self.base();
        let encrypted =
            self.last.encrypt(&last, &base, &self.tokens, &assigned, &mut go_on).unwrap();
        let reply = chain().rev().fold(encrypted.clone(), |list, (place, helper)| match place {
            0 => helper.reply(&grant(place), list, &mut go_on).unwrap(),
            _ => helper.back(&grant(place), &base, list, &mut go_on).unwrap(),
        });
        let positions = party.positions(&reply, &mut go_on).unwrap();
        Visit { blinded, forwarded, tags, assigned, encrypted, reply, positions }
    }
}
