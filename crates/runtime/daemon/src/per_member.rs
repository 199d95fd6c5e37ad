//! How many of one kind of costly call each member may have in progress.

use std::sync::Arc;

use hushmath_net::PublicKey;
use tokio::sync::Semaphore;

use crate::keyed::Keyed;

/// A semaphore for each member, so that one member's calls cannot hold up another's.
pub struct PerMemberLimit {
    each: usize,
    /// Only members that hold a permit or wait for one have an entry.
    members: Keyed<PublicKey, Semaphore>,
}

impl PerMemberLimit {
    /// Allows `each` calls at once to every member.
    pub fn new(each: usize) -> Self {
        PerMemberLimit { each, members: Keyed::new() }
    }

    /// The semaphore from which this member's calls take their permits.
    pub fn of(&self, member: PublicKey) -> Arc<Semaphore> {
        self.members.share(member, || Semaphore::new(self.each))
    }
}
