//! A job under one of this build's protocols.

use std::time::Duration;

use hushmath_daemon::ProtocolTable;
use hushmath_job::{Job, Plan, Protocol};
use hushmath_member::{PreparedJob, Result};
use hushmath_protocols::Protocols;

use crate::{Cost, Estimate, Home, Member, Trust};

/// A job that is ready to run. Every member derives the same one from the job file.
pub struct Prepared(PreparedJob);

impl Prepared {
    /// Plans a job and chooses its parameters. A job under a protocol that this build lacks can
    /// be prepared, and so checked in the clear, but not run.
    pub fn new(job: Job) -> Result<Self> {
        Protocols.prepare(job).map(Prepared)
    }

    /// The job's plan.
    pub fn plan(&self) -> &Plan {
        self.0.plan()
    }

    /// Whom the parties have to trust.
    pub fn trust(&self) -> Result<Trust> {
        Ok(self.0.instance()?.trust())
    }

    /// The daemons that a member with this home would use for the job: those that it approved if
    /// it has joined, and else those in its `network.toml`. This calls nobody.
    pub fn daemons(&self, home: &Home) -> Result<Vec<Member>> {
        home.daemons_for(&self.0)
    }

    /// The parameters, and the sizes that follow from them.
    pub fn cost(&self) -> Result<Cost> {
        Ok(self.0.instance()?.cost())
    }

    /// The time and memory to expect when every party brings its most rows.
    pub fn estimate(&self) -> Result<Estimate> {
        Ok(self.0.instance()?.estimate())
    }

    /// About how much CPU time the daemons spend at the most rows, if this build has the protocol.
    pub fn cpu_time(&self) -> Option<Duration> {
        Some(self.estimate().ok()?.daemons.cpu_time)
    }

    /// The other protocols that could run the job, and whether this build has each.
    #[doc(hidden)]
    pub fn alternatives(&self) -> Vec<(Protocol, bool)> {
        let job = self.plan().job();
        let fits = |&protocol: &Protocol| {
            !Protocols.is_built(protocol)
                || Job::from_canonical(&job.canonical())
                    .is_ok_and(|job| Prepared::new(job.with_protocol(protocol)).is_ok())
        };
        let others =
            self.plan().protocols().into_iter().filter(|&protocol| protocol != job.protocol());
        others.filter(fits).map(|protocol| (protocol, Protocols.is_built(protocol))).collect()
    }
}

/// This is how a [`Client`](crate::Client) and a [`Contribution`](crate::Contribution) take it.
#[doc(hidden)]
impl AsRef<PreparedJob> for Prepared {
    fn as_ref(&self) -> &PreparedJob {
        &self.0
    }
}
