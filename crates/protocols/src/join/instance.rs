//! What the join adds to a job's trust, sizes and times.

use hushmath_join::{Ciphertext, Point};
use hushmath_member::daemons::DaemonSpec;
use hushmath_member::instance::{
    Cost, Estimate, Needs, PartyRows, ProtocolInstance, Resources, Trust,
};
use hushmath_member::life_cycle::LifeCycle;
use hushmath_net::Role;

use super::Joined;

/// The version of the join's messages, and of how it hashes keys.
const VERSION: u8 = 1;

const POINT_BYTES: u64 = size_of::<Point>() as u64;
const CIPHERTEXT_BYTES: u64 = size_of::<Ciphertext>() as u64;
/// A bound on what any member holds for each position.
const POSITION_BYTES: u64 = 128;

/// A party's seconds for each of its keys. Like the helpers' figures, it is for AVX2, and is about
/// four times what a processor with AVX-512 IFMA takes.
const PARTY_KEY: f64 = 50e-6;
/// The seconds for each position of the last helper, and of every other.
const LAST_HELPER: f64 = 50e-6;
const HELPER: f64 = 105e-6;

const KEY_COUNTS: &str = "how many keys each joined party has";
const OVERLAPS: &str = "how many keys each joined party has, and the size of the overlap of each \
    set of those parties, however small; not which keys those are";

impl ProtocolInstance for Joined {
    fn daemons(&self) -> Vec<DaemonSpec> {
        self.protocol.daemons()
    }

    fn life_cycle(&self) -> LifeCycle {
        LifeCycle::JOINED
    }

    fn parameters(&self) -> Vec<u8> {
        [self.protocol.parameters(), vec![VERSION]].concat()
    }

    fn trust(&self) -> Trust {
        let mut trust = self.protocol.trust();
        trust.daemons.push(("server, in the join", KEY_COUNTS));
        trust.daemons.extend(match &self.daemons()[..] {
            [_, last] if last.role == Role::Dealer => vec![("dealer, in the join", OVERLAPS)],
            [_, _] => vec![("the proxy, in the join", OVERLAPS)],
            _ => vec![
                ("the last proxy, in the join", OVERLAPS),
                ("every other proxy, in the join", KEY_COUNTS),
            ],
        });
        trust.join = Some(
            "While all follow the protocol, nobody learns which keys the parties share unless all \
             daemons collude. A daemon and a party together can learn it if either of them cheats.",
        );
        trust
    }

    fn cost(&self) -> Cost {
        let mut cost = self.protocol.cost();
        for (party, keys) in self.most_keys() {
            cost.upload_bytes[party] += keys * POINT_BYTES;
        }
        // The server sends tokens and keys to every other helper, and ciphertexts to all but the last.
        let others = self.daemons().len() as u64 - 1;
        let each = others * 2 * POINT_BYTES + (others - 1) * CIPHERTEXT_BYTES;
        cost.daemon_bytes = cost.daemon_bytes.saturating_add(self.positions() as u64 * each);
        // The tokens go round once. For each party it opens the job, and sends a list there and back.
        cost.round_trips += others + (3 * others - 1) * self.join.parties().len() as u64;
        cost
    }

    fn estimate(&self) -> Estimate {
        let mut estimate = self.protocol.estimate();
        let positions = self.positions() as f64;
        let keys = self.most_keys().map(|(_, keys)| keys).max().unwrap_or(0) as f64;
        let helpers = (self.daemons().len() - 1) as f64 * HELPER + LAST_HELPER;
        let memory = positions * POSITION_BYTES as f64;
        estimate.party = estimate.party + Resources::new(keys * PARTY_KEY, memory);
        estimate.daemons = estimate.daemons + Resources::new(positions * helpers, memory);
        estimate
    }

    fn needs(&self, role: Role) -> Needs {
        let Needs { disk, memory } = self.protocol.needs(role);
        let positions = self.positions() as u64;
        Needs {
            disk: disk + positions * (POINT_BYTES + CIPHERTEXT_BYTES),
            memory: memory.max(positions * POSITION_BYTES),
        }
    }

    fn longest_record(&self) -> usize {
        self.protocol.longest_record()
    }

    fn upload_records(&self, upload: PartyRows) -> u64 {
        self.protocol.upload_records(upload)
    }
}

impl Joined {
    /// Each joined party, and the most keys that it can have.
    fn most_keys(&self) -> impl Iterator<Item = (usize, u64)> {
        let most = |&party: &usize| Some((party, *self.join.key_counts(party)?.end()));
        self.join.parties().iter().filter_map(most)
    }
}
