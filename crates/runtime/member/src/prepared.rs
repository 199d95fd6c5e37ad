//! A job with its plan, and its protocol's steps for each role.

use std::sync::{Arc, OnceLock};

use hushmath_job::Plan;
use sha2::{Digest, Sha256};
use tonic::Extensions;

use crate::instance::ProtocolInstance;
use crate::{Error, Result};

/// The implementations of a protocol's roles for one job, keyed by each role's trait.
///
/// A layer asks for the trait that it defines, such as `dyn Participant` at a client, so none needs
/// to know the others' roles or any protocol.
#[derive(Clone)]
pub struct Roles(Extensions);

impl Roles {
    /// Starts with the [`ProtocolInstance`], which every member needs.
    pub fn new(instance: Arc<dyn ProtocolInstance>) -> Self {
        Roles(Extensions::new()).with(instance)
    }

    /// Adds a role, or replaces it.
    pub fn with<R: ?Sized + Send + Sync + 'static>(mut self, role: Arc<R>) -> Self {
        self.0.insert(role);
        self
    }

    /// Looks up a role. A daemon can be called about a job of any protocol, so a missing role is
    /// the caller's mistake.
    fn get<R: ?Sized + Send + Sync + 'static>(&self) -> Result<&Arc<R>> {
        self.0.get().ok_or_else(Error::not_in_protocol)
    }
}

/// Derives a protocol's roles from a plan.
pub type RolesBuilder = fn(Arc<Plan>) -> Result<Roles>;

/// A job that is ready to run. Every member derives the same one from the job file.
#[derive(Clone)]
pub struct PreparedJob {
    plan: Arc<Plan>,
    /// An error if this build lacks the job's protocol. It can still check the job in the clear.
    roles: Result<Roles>,
    /// What derived the roles, and can derive those of a former plan.
    build: Option<RolesBuilder>,
    /// Hashing a large plan takes long, and all clones share the result.
    digest: Arc<OnceLock<[u8; 32]>>,
}

impl PreparedJob {
    /// Takes the roles that were derived from `plan`, or else why this build cannot run it.
    pub fn new(plan: Arc<Plan>, roles: Result<Roles>) -> Self {
        PreparedJob { plan, roles, build: None, digest: Arc::default() }
    }

    /// Derives the roles from `plan`.
    pub fn built(plan: Arc<Plan>, build: RolesBuilder) -> Result<Self> {
        let roles = build(Arc::clone(&plan))?;
        Ok(PreparedJob { build: Some(build), ..PreparedJob::new(plan, Ok(roles)) })
    }

    /// The job under the plan that it was opened with, which has this digest. That is the current
    /// plan, unless an earlier release opened the job and planned it otherwise.
    pub fn as_opened(self, digest: &[u8]) -> PreparedJob {
        let has_digest = |job: &PreparedJob| job.digest().is_ok_and(|own| own == digest);
        let former = self.plan.former().zip(self.build).filter(|_| !has_digest(&self));
        let former =
            former.and_then(|(plan, build)| PreparedJob::built(Arc::new(plan), build).ok());
        former.filter(has_digest).unwrap_or(self)
    }

    /// The job's plan.
    pub fn plan(&self) -> &Plan {
        &self.plan
    }

    /// The protocol's steps for one role.
    pub fn role<R: ?Sized + Send + Sync + 'static>(&self) -> Result<&R> {
        Ok(self.roles.as_ref().map_err(Error::clone)?.get::<R>()?)
    }

    /// The same job with one role replaced, as by a test that watches it.
    pub fn with_role<R: ?Sized + Send + Sync + 'static>(self, role: Arc<R>) -> Self {
        PreparedJob { roles: self.roles.map(|roles| roles.with(role)), ..self }
    }

    /// What every member derives from the job under its protocol.
    pub fn instance(&self) -> Result<&(dyn ProtocolInstance + 'static)> {
        self.role()
    }

    /// A hash of the plan and the parameters, by which members check that they derived the same.
    pub fn digest(&self) -> Result<Vec<u8>> {
        let instance = self.instance()?;
        let hash =
            || Sha256::new_with_prefix(self.plan.digest()).chain_update(instance.parameters());
        Ok(self.digest.get_or_init(|| hash().finalize().into()).to_vec())
    }
}

impl AsRef<PreparedJob> for PreparedJob {
    fn as_ref(&self) -> &PreparedJob {
        self
    }
}
