//! A job with its plan and its protocol's parameters.

use std::sync::Arc;
use std::time::Duration;

use hushmath_job::{Job, Plan, Protocol};
use sha2::{Digest, Sha256};

use crate::error::install;
use crate::scheme::Scheme;
use crate::{Error, Home, Member, Result, protocols, seat};

/// A job that is ready to run. Every member derives the same one from the job file.
pub struct Prepared {
    plan: Arc<Plan>,
    /// Or the cargo feature that this build lacks for it.
    scheme: Result<Arc<dyn Scheme>, &'static str>,
}

/// Whom the parties of a job have to trust.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Trust {
    /// Completes "Inputs stay private unless".
    pub private_unless: &'static str,
    /// What else is taken on trust, as a sentence.
    pub assumes: &'static str,
    /// Each daemon, and what it sees.
    pub daemons: Vec<(&'static str, &'static str)>,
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
}

impl Prepared {
    /// Plans a job and chooses its parameters. A job under a protocol that this build lacks can
    /// be prepared, and so checked in the clear, but not run.
    pub fn new(job: Job) -> Result<Self> {
        let plan = Arc::new(Plan::new(job)?);
        let scheme = match protocols::builder(plan.job().protocol()) {
            Ok(build) => Ok(build(Arc::clone(&plan))?),
            Err(feature) => Err(feature),
        };
        Ok(Prepared { plan, scheme })
    }

    /// The job's plan.
    pub fn plan(&self) -> &Plan {
        &self.plan
    }

    /// Whom the parties have to trust.
    pub fn trust(&self) -> Result<Trust> {
        Ok(self.scheme()?.trust())
    }

    /// The daemons that a member with this home would use for the job: those that it approved if
    /// it has joined, and else those in its `network.toml`. This calls nobody.
    pub fn daemons(&self, home: &Home) -> Result<Vec<Member>> {
        seat::daemons_of(home, self)
    }

    /// The parameters, and the sizes that follow from them.
    pub fn cost(&self) -> Result<Cost> {
        Ok(self.scheme()?.cost())
    }

    /// Under a slow protocol, about how much CPU time the daemons spend at the most rows.
    pub fn cpu_time(&self) -> Option<Duration> {
        self.scheme.as_ref().ok()?.cpu_time()
    }

    /// The other protocols that could run the job, and whether this build has each.
    #[doc(hidden)]
    pub fn alternatives(&self) -> Vec<(Protocol, bool)> {
        let job = self.plan.job();
        let fits = |&protocol: &Protocol| {
            !protocols::is_built(protocol)
                || Job::from_canonical(&job.canonical())
                    .is_ok_and(|job| Prepared::new(job.with_protocol(protocol)).is_ok())
        };
        let others =
            self.plan.protocols().into_iter().filter(|&protocol| protocol != job.protocol());
        others.filter(fits).map(|protocol| (protocol, protocols::is_built(protocol))).collect()
    }

    pub(crate) fn scheme(&self) -> Result<&dyn Scheme> {
        self.scheme.as_deref().map_err(|feature| {
            let protocol = self.plan.job().protocol();
            Error::invalid(format!(
                "this build does not have protocol {protocol}; add it with {}",
                install(feature)
            ))
        })
    }

    pub(crate) fn digest(&self) -> Result<Vec<u8>> {
        Ok(Sha256::new_with_prefix(self.plan.digest())
            .chain_update(self.scheme()?.parameters())
            .finalize()
            .to_vec())
    }
}
