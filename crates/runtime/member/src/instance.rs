//! What every member derives from a job under its protocol.

use std::ops::Add;
use std::time::Duration;

use hushmath_job::Plan;
use hushmath_net::Role;

use crate::daemons::DaemonSpec;
use crate::life_cycle::LifeCycle;

/// One job under one protocol: its parameters, and what follows from them. The steps that members
/// take are in a trait for each role.
pub trait ProtocolInstance: Send + Sync {
    /// The daemons that the job needs.
    fn daemons(&self) -> Vec<DaemonSpec>;
    /// The stages that the job goes through, and what they wait for.
    fn life_cycle(&self) -> LifeCycle {
        LifeCycle::SINGLE_SERVER
    }
    /// An encoding of all that members must agree on beyond the plan.
    fn parameters(&self) -> Vec<u8>;
    /// Whom the parties have to trust.
    fn trust(&self) -> Trust;
    /// The parameters, and the sizes that follow from them.
    fn cost(&self) -> Cost;
    /// The time and memory to expect.
    fn estimate(&self) -> Estimate;
    /// What a daemon in this role must have free to take the job.
    fn needs(&self, role: Role) -> Needs;
    /// A bound on the bytes of any record that is sent for the job.
    fn longest_record(&self) -> usize;
    /// How many records an upload has.
    fn upload_records(&self, upload: PartyRows) -> u64;
}

/// An upload's party and row count, which together with the plan determine its records.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PartyRows {
    /// The index of the party in the job.
    pub party: usize,
    /// Its row count, or zero if the plan hides that.
    pub rows: u64,
}

impl PartyRows {
    /// The longest upload that the plan allows a party.
    pub fn most(plan: &Plan, party: usize) -> Self {
        PartyRows { party, rows: plan.row_limit(party) }
    }
}

/// What a daemon must have free for a job.
pub struct Needs {
    /// The bytes that the job can take in the daemon's home.
    pub disk: u64,
    /// The bytes that the job takes in memory, on one thread.
    pub memory: u64,
}

/// Whom the parties of a job have to trust.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Trust {
    /// The condition that completes the sentence "Inputs stay private unless".
    pub private_unless: &'static str,
    /// What else is taken on trust, as a sentence.
    pub assumes: &'static str,
    /// Each daemon, and what it sees.
    pub daemons: Vec<(&'static str, &'static str)>,
    /// If the job has a private join, who could learn which row keys are shared, as a sentence.
    pub join: Option<&'static str>,
}

/// A job's parameters, and its sizes in bytes when every party brings its most rows.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Cost {
    /// The security level, in bits.
    pub security_bits: u32,
    /// The scheme's parameters by name.
    pub parameters: Vec<(&'static str, u64)>,
    /// What each party uploads.
    pub upload_bytes: Vec<u64>,
    /// What each receiver downloads.
    pub reply_bytes: u64,
    /// What the busiest daemon sends to other daemons, roughly.
    pub daemon_bytes: u64,
    /// How often a daemon waits for another's answer, roughly, beside the few calls that open and
    /// close every job. Each wait takes the round-trip time of their link.
    pub round_trips: u64,
}

/// The time and memory to expect when every party brings its most rows, on machines with two cores
/// of an AMD EPYC with AVX2.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Estimate {
    /// What the busiest party takes to read its file and to submit.
    pub party: Resources,
    /// What a receiver takes to join and to get the result.
    pub receiver: Resources,
    /// The CPU time of all daemons together, and the memory of the one that needs most.
    pub daemons: Resources,
}

/// CPU time and memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Resources {
    /// The time on all cores together.
    pub cpu_time: Duration,
    /// The most bytes that the process holds at once.
    pub memory: u64,
}

#[doc(hidden)]
impl Estimate {
    /// Takes the fields in their order.
    pub fn new(party: Resources, receiver: Resources, daemons: Resources) -> Self {
        Estimate { party, receiver, daemons }
    }
}

#[doc(hidden)]
impl Resources {
    /// Estimates are worked out in floating point, which cannot overflow. Both figures saturate.
    pub fn new(seconds: f64, bytes: f64) -> Self {
        let cpu_time = Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX);
        Resources { cpu_time, memory: bytes as u64 }
    }

    /// The greater time, and the greater memory.
    pub fn max(self, other: Self) -> Self {
        Resources {
            cpu_time: self.cpu_time.max(other.cpu_time),
            memory: self.memory.max(other.memory),
        }
    }
}

/// Both figures saturate.
impl Add for Resources {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Resources {
            cpu_time: self.cpu_time.saturating_add(other.cpu_time),
            memory: self.memory.saturating_add(other.memory),
        }
    }
}

#[doc(hidden)]
impl Trust {
    /// Takes the fields in their order.
    pub fn new(
        private_unless: &'static str,
        assumes: &'static str,
        daemons: Vec<(&'static str, &'static str)>,
    ) -> Self {
        Trust { private_unless, assumes, daemons, join: None }
    }
}

#[doc(hidden)]
impl Cost {
    /// Every protocol has its parameters chosen for 128 bits of security.
    pub fn new(
        parameters: Vec<(&'static str, u64)>,
        upload_bytes: Vec<u64>,
        reply_bytes: u64,
        daemon_bytes: u64,
    ) -> Self {
        Cost {
            security_bits: 128,
            parameters,
            upload_bytes,
            reply_bytes,
            daemon_bytes,
            round_trips: 0,
        }
    }

    /// Sets [`Cost::round_trips`].
    pub fn with_round_trips(self, round_trips: u64) -> Self {
        Cost { round_trips, ..self }
    }
}
