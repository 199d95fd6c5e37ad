//! The crate as its users see it, against loopback servers that the tests start.
#![cfg(test)]

mod entries;
mod harness;
mod links;
mod liveness;
mod network_file;
mod records;

use proptest::test_runner::{Config, RngSeed};

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
