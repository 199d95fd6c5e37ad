//! SPDZ: every party and receiver has a player of its own, and the players compute on secret shares.
//! They make their own keys, or else get one from a dealer, as Gaba, Sellebjerg and Ilsøe have it.

pub(crate) mod dealer;
mod demand;
mod estimate;
mod failure;
#[cfg(any(test, fuzzing))]
pub(crate) mod fuzzing;
mod greeting;
mod joint;
mod links;
mod participant;
pub(crate) mod peers;
mod player;
mod values;

use std::sync::Arc;

use hushmath_daemon::driver::Player;
use hushmath_job::Plan;
use hushmath_member::daemons::DaemonSpec;
use hushmath_member::instance::{Cost, Estimate, Needs, PartyRows, ProtocolInstance, Trust};
use hushmath_member::life_cycle::LifeCycle;
use hushmath_member::{Error, Result, Roles};
use hushmath_net::Role;
use hushmath_spdz::{Parameters, Share};
use parking_lot::Mutex;

use self::values::{RECORD_VALUES, VALUE_BYTES};
use crate::roles;

/// The version of how values are laid out in records.
const VERSION: u8 = 1;

/// The roles of this protocol for one job.
pub(crate) fn roles(plan: Arc<Plan>) -> Result<Roles> {
    let instance = Arc::new(Spdz::new(plan)?);
    Ok(roles::common(&instance).with::<dyn Player>(instance))
}

/// One job under `spdz`.
pub(crate) struct Spdz {
    plan: Arc<Plan>,
    parameters: Parameters,
    /// The ranges of each party's inputs.
    ranges: Vec<values::Ranges>,
    /// A player keeps here, for each peer, the stream on which that peer waits for the messages of
    /// the next attempt.
    listeners: Mutex<Vec<Option<links::Outbox>>>,
    /// The dealer keeps here the packages that have yet to be fetched.
    dealt: Mutex<Option<dealer::Packages>>,
}

impl Spdz {
    pub(crate) fn new(plan: Arc<Plan>) -> Result<Self> {
        let players = plan.job().participants().count();
        let parameters = match plan.job().spdz_dealer() {
            Some(true) => Parameters::new(players),
            _ => Parameters::without_dealer(players),
        };
        let parameters = parameters.map_err(|_| {
            Error::invalid("protocol spdz needs two parties or receivers at least")
                .with_remedy("add a receiver, or use protocol prefhe")
        })?;
        let listeners = Mutex::new(vec![None; players]);
        Ok(Spdz {
            ranges: values::ranges(&plan),
            plan,
            parameters,
            listeners,
            dealt: Mutex::default(),
        })
    }

    /// The indices of the receivers' players.
    fn receivers(&self) -> impl Iterator<Item = usize> {
        let job = self.plan.job();
        job.receivers().iter().filter_map(|name| job.participants().position(|each| each == name))
    }

    /// The bytes that a player holds, if the joint step has this many shares at once.
    fn player_memory(&self, rows: &[u64], working_shares: u64) -> u64 {
        let inputs: u64 =
            rows.iter().enumerate().map(|(party, &rows)| self.input_values(party, rows)).sum();
        // An output is held as a share, a mask, a masked share and a value.
        let shares = inputs + 4 * self.output_values(rows) + working_shares;
        self.parameters.memory(&self.stock(rows)) + shares * size_of::<Share>() as u64
    }
}

impl ProtocolInstance for Spdz {
    fn daemons(&self) -> Vec<DaemonSpec> {
        let player = |owner: &str| DaemonSpec {
            name: format!("player-{owner}"),
            role: Role::Player,
            owner: Some(owner.to_owned()),
        };
        let dealer = self.parameters.has_dealer().then(|| DaemonSpec::sole(Role::Dealer));
        self.plan.job().participants().map(player).chain(dealer).collect()
    }

    fn parameters(&self) -> Vec<u8> {
        [vec![VERSION], self.parameters.to_bytes()].concat()
    }

    fn trust(&self) -> Trust {
        macro_rules! against_cheats {
            () => {
                "If players break the protocol, even all but one, the job aborts. Each party must \
                run its own player. A party can still lie. Each number that it puts in is held to \
                its range, but nothing checks that they come from one table, so `min_count` does \
                not bind a liar."
            };
        }
        let player = (
            "each player",
            "its owner's input and outputs in the clear; of the others, any public row counts, and \
             shares that are random numbers",
        );
        if !self.parameters.has_dealer() {
            let assumes = concat!(
                against_cheats!(),
                " With many players `dealer = true` under `[options]` is faster, but an outsider \
                must then run the dealer."
            );
            return Trust::new("a party's own player is dishonest", assumes, vec![player]);
        }
        let assumes = concat!(
            against_cheats!(),
            " A dealer is faster for many players, but whoever hosts it can, with one player, read \
            every input and forge outputs, so an outsider must run it. Without `dealer = true`, the \
            job needs none."
        );
        let dealer = (
            "dealer",
            "the job; it hands out shares of a key, forgets them, and sees nothing of the computation",
        );
        Trust::new("the dealer is dishonest", assumes, vec![player, dealer])
    }

    fn cost(&self) -> Cost {
        let rows = self.plan.most_rows();
        let parameters = &self.parameters;
        let demand = self.demand(&rows);
        let upload =
            |party| self.input_values(party, self.plan.row_limit(party)) * VALUE_BYTES as u64;
        let named_parameters = vec![
            ("players", parameters.players() as u64),
            ("ring_degree", parameters.degree() as u64),
            ("modulus_bits", parameters.modulus_bits().into()),
            ("modulus_bits_allowed", parameters.security_limit_bits().into()),
            ("triples", demand::triples(&demand)),
        ];
        let upload_bytes = (0..rows.len()).map(upload).collect();
        let reply_bytes = self.output_values(&rows) * VALUE_BYTES as u64;
        let daemon_bytes = parameters.bytes_sent(&demand);
        Cost::new(named_parameters, upload_bytes, reply_bytes, daemon_bytes)
            .with_round_trips(self.round_trips(&rows))
    }

    fn estimate(&self) -> Estimate {
        self.resources()
    }

    fn needs(&self, role: Role) -> Needs {
        let parameters = &self.parameters;
        if role != Role::Player {
            return Needs {
                disk: 0,
                memory: ((parameters.players() + 4) * parameters.dealt_bytes()) as u64,
            };
        }
        let rows = self.plan.most_rows();
        let cost = self.cost();
        Needs {
            disk: cost.upload_bytes.into_iter().max().unwrap_or(0) + cost.reply_bytes,
            memory: self.player_memory(&rows, joint::SHARES_AT_ONCE),
        }
    }

    fn longest_record(&self) -> usize {
        RECORD_VALUES * VALUE_BYTES
    }

    fn upload_records(&self, upload: PartyRows) -> u64 {
        self.input_values(upload.party, upload.rows).div_ceil(RECORD_VALUES as u64)
    }

    fn life_cycle(&self) -> LifeCycle {
        LifeCycle::PLAYERS
    }
}
