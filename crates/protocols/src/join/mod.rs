//! The private join, which gives each party a position in a common table for each of its row keys.
//! It runs before the joint step of `prefhe`, `prefhe-lite` or `mkbfv`.
//!
//! The *helpers* are the job's daemons in the order of its roster: the server, and then the dealer
//! or every proxy. The server is the only one that parties call, and it calls each of the others.
//! A party seals a *grant* to each helper, which has that helper's exponent for the party's list and
//! the key that its positions come back under.

mod helper;
mod instance;
mod ledger;
mod lists;
mod party;
mod server;
mod service;
mod state;
#[cfg(test)]
mod tests;

use std::ops::{ControlFlow, RangeInclusive};
use std::sync::Arc;

use hushmath_client::JoinedParty;
use hushmath_daemon::driver::FirstHelper;
use hushmath_job::Plan;
use hushmath_join::{Join, Progress};
use hushmath_member::instance::ProtocolInstance;
use hushmath_member::roster::Roster;
use hushmath_member::{Error, Result, Roles};
use hushmath_net::{Member, Role};
use parking_lot::Mutex;

pub(crate) use self::service::add_service;

/// What a grant is sealed for, beside the job's id.
const GRANT_CONTEXT: &str = "join grant 1";

/// Adds the roles of the join to those of `protocol`, if the plan has one.
pub(crate) fn with_roles(
    roles: Roles,
    plan: &Arc<Plan>,
    protocol: Arc<dyn ProtocolInstance>,
) -> Roles {
    let Some(join) = plan.join() else { return roles };
    let (plan, join) = (Arc::clone(plan), join.clone());
    let joined = Arc::new(Joined { plan, join, protocol, turn: Mutex::default() });
    roles
        .with::<dyn ProtocolInstance>(joined.clone())
        .with::<dyn JoinedParty>(joined.clone())
        .with::<dyn FirstHelper>(joined.clone())
        .with::<Joined>(joined)
}

/// One job with a join.
struct Joined {
    plan: Arc<Plan>,
    join: hushmath_job::Join,
    /// The protocol that computes on the joined table.
    protocol: Arc<dyn ProtocolInstance>,
    /// A helper takes one step at a time. That bounds its memory, and keeps the last one from
    /// giving a token out twice.
    turn: Mutex<()>,
}

impl Joined {
    fn scheme(&self, roster: &Roster) -> Join {
        Join::new(roster.id, self.join.positions())
    }

    fn positions(&self) -> usize {
        self.join.positions() as usize
    }

    /// How many keys a party may have.
    fn key_counts(&self, party: usize) -> Result<RangeInclusive<u64>> {
        self.join.key_counts(party).ok_or_else(|| {
            let name = self.plan.job().parties()[party].name();
            Error::invalid(format!("the job does not join the rows of `{name}`"))
        })
    }
}

fn helpers(roster: &Roster) -> Vec<&Member> {
    roster.members.iter().filter(|member| member.role != Role::Party).collect()
}

/// Runs a long operation of the scheme, which tells `report` how many more items it has done, and
/// stops if that fails. `blame` makes the error if the operation refuses its input.
fn reporting<T>(
    mut report: impl FnMut(usize) -> Result<()>,
    operation: impl FnOnce(&mut Progress<'_>) -> Result<T, hushmath_join::Error>,
    blame: impl FnOnce(hushmath_join::Error) -> Error,
) -> Result<T> {
    let mut reported = Ok(());
    let outcome = operation(&mut |items| {
        reported = report(items);
        if reported.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    });
    reported.and_then(|()| outcome.map_err(blame))
}
