//! The logs that a job's coordinators sign for an auditor.

use hushmath_member::Result;
use hushmath_member::audit::{event, sign_log};
use hushmath_member::life_cycle::Fact;
use hushmath_member::threads::parallel_map;
use hushmath_net::{Member, Role};
use hushmath_proto::Log;
use hushmath_proto::event::Kind;

use crate::Session;
use crate::driver::Player;

/// This daemon's log of a job, as it stands now.
pub fn own_log(session: &Session) -> Result<Log> {
    let (home, stored) = (&session.home, session.stored());
    let own = home.identity().public_key();
    // The ending is read first, so that all the events that came before it show with it.
    let ending = stored.ending()?;
    let facts = [
        (stored.owners(Fact::Joined)?, Kind::Approved),
        (stored.owners(Fact::Input)?, Kind::Submitted),
        (stored.owners(Fact::Reply)?, Kind::Released),
    ];
    let logged = stored.events()?;
    // Of a dataset, or a job that format version 1 stored, only the bare facts are known.
    let mut events = Vec::new();
    for (mut names, kind) in facts {
        for logged in logged.iter().filter(|logged| logged.kind() == kind) {
            names.remove(&logged.member);
        }
        for name in names {
            let member = session.member(&name)?;
            let is_ours = session.roster.coordinator_of(&member)?.key == own;
            events.extend(is_ours.then(|| event(kind, &member, 0, None)));
        }
    }
    events.extend(logged);
    let daemon = session.roster.by_key(&own).map(|own| own.name.clone()).unwrap_or_default();
    let log = Log { daemon, time: home.clock.now(), events, ending, signature: Vec::new() };
    Ok(sign_log(home, &session.roster.id, &session.roster.members, log))
}

/// The log of the job's server, or those of all its players.
pub(super) fn all_logs(session: &Session) -> Result<Vec<Log>> {
    let players: Vec<&Member> = session.roster.all(Role::Player).collect();
    if players.is_empty() {
        return Ok(vec![own_log(session)?]);
    }
    let log_of = |player: &Member| match player.key == session.home.identity().public_key() {
        true => own_log(session),
        false => session.role::<dyn Player>()?.log_of(session, player),
    };
    parallel_map(players, log_of).into_iter().collect()
}
