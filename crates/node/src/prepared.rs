//! A job with its plan and its protocol's parameters.

use std::sync::Arc;
use std::time::Duration;

use hushmath_job::{Job, Plan, Protocol};
use sha2::{Digest, Sha256};

use crate::error::install;
use crate::scheme::{self, Cost, Scheme, Trust};
use crate::{Error, Result};

/// A job that is ready to run. Every member derives the same one from the job file.
pub struct Prepared {
    plan: Arc<Plan>,
    scheme: Option<Arc<dyn Scheme>>,
}

impl Prepared {
    /// Plans a job and chooses its parameters. A job under a protocol that this build lacks can
    /// be prepared, and so checked in the clear, but not run.
    pub fn new(job: Job) -> Result<Self> {
        let plan = Arc::new(Plan::new(job)?);
        Ok(Prepared { scheme: scheme::prepare(&plan).transpose()?, plan })
    }

    /// The job's plan.
    pub fn plan(&self) -> &Plan {
        &self.plan
    }

    /// Whom the parties have to trust.
    pub fn trust(&self) -> Result<Trust> {
        Ok(self.scheme()?.trust())
    }

    /// The parameters, and the sizes that follow from them.
    pub fn cost(&self) -> Result<Cost> {
        Ok(self.scheme()?.cost())
    }

    /// Under a slow protocol, about how much CPU time the daemons spend at the most rows.
    pub fn cpu_time(&self) -> Option<Duration> {
        self.scheme.as_ref()?.cpu_time()
    }

    /// The other protocols that could run the job, and whether this build has each.
    #[doc(hidden)]
    pub fn alternatives(&self) -> Vec<(Protocol, bool)> {
        let job = self.plan.job();
        let fits = |&protocol: &Protocol| {
            !scheme::is_built(protocol)
                || Job::from_canonical(&job.canonical())
                    .is_ok_and(|job| Prepared::new(job.with_protocol(protocol)).is_ok())
        };
        let others =
            self.plan.protocols().into_iter().filter(|&protocol| protocol != job.protocol());
        others.filter(fits).map(|protocol| (protocol, scheme::is_built(protocol))).collect()
    }

    pub(crate) fn scheme(&self) -> Result<&dyn Scheme> {
        self.scheme.as_deref().ok_or_else(|| {
            let protocol = self.plan.job().protocol();
            let feature = scheme::feature(protocol);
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
