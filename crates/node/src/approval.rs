//! The rosters that a participant has approved, and the one that it is about to.

use hushmath_job::Job;
use hushmath_net::{Member, Role, Traffic};
use hushmath_proto::FindRequest;
use hushmath_proto::ending::Kind;
use hushmath_proto::jobs_client::JobsClient;
use hushmath_store::NewJob;
use prost::Message;

use crate::error::listed;
use crate::hash::hash;
use crate::retention::LONGEST_GRACE;
use crate::roster::{self, Roster};
use crate::stored::decode;
use crate::transfer::{LONGEST_MESSAGE, answer};
use crate::{Error, ErrorKind, Home, Prepared, Result, front};

/// How far this host's clock may be ahead of the server's, in seconds.
const CLOCK_SLACK: u64 = 24 * 60 * 60;

/// The roster that this member has pinned for the job, or else the one in its `network.toml`.
///
/// If that lists former keys, the job may be open under those already, and only then is anybody
/// called. What comes back is taken only if `network.toml` has every key in it.
pub(crate) async fn roster_of(home: &Home, job: &Prepared) -> Result<Roster> {
    forget_expired(home)?;
    if let Some(pinned) = home.store.latest_in_slot(&own_slot(job))? {
        // Under other keys it would be a new job to the daemons, and could answer a second time.
        let roster = Roster::pinned(job, &decode(&pinned.definition.ok_or_else(Error::purged)?)?);
        if let Some(cause) = roster.as_ref().err().and_then(Error::cause_of_ending) {
            front::end(home, &pinned.id, Kind::Aborted, cause)?;
        }
        return roster;
    }
    let network = home.network();
    let current = Roster::from_network(job, &network, &home.network_file())?;
    if current.members.iter().all(|member| member.former_keys.is_empty()) {
        return Ok(current);
    }
    let (home, member) = seat(home, job.plan().job(), &current)?;
    let front = home.dial(current.front_of(&member)?, &Traffic::default())?;
    let players = current.all(Role::Player).map(|player| player.name.clone()).collect();
    let mut calls = JobsClient::new(front.channel()).max_decoding_message_size(LONGEST_MESSAGE);
    let open = match answer(
        &front,
        calls.find(FindRequest { slot: current.slot.into(), players }).await,
    ) {
        Err(error) if error.kind() == ErrorKind::NotReady => return Ok(current),
        open => open?,
    };
    // If it is another job, or has keys that are not listed, joining will say what differs.
    let vouched =
        roster::members(&open).and_then(|members| Roster::vouched(job, &members, &network));
    let is_same =
        |theirs: &Roster| theirs.slot == current.slot && open.job == job.plan().job().canonical();
    Ok(vouched.ok().filter(is_same).unwrap_or(current))
}

/// The home with the key that it has in the job, and its place there.
pub(crate) fn seat(home: &Home, job: &Job, roster: &Roster) -> Result<(Home, Member)> {
    if let Some(home) = home.in_job(roster)
        && let Some(member) = roster.by_key(&home.identity().public_key())
        && member.role == Role::Party
    {
        return Ok((home, member.clone()));
    }
    let (name, participants) = (home.member()?.name, job.participants().collect::<Vec<_>>());
    Err(Error::invalid(match participants.contains(&name.as_str()) {
        true => format!(
            "the job has a key for `{name}` that this home does not hold; use a backup that has it, or change the job's `name`"
        ),
        false => format!(
            "`{name}` is no party or receiver of this job; use the home of one of: {}",
            listed(&participants)
        ),
    }))
}

/// Keeps the roster, unless one is kept already.
pub(crate) fn pin(home: &Home, job: &Prepared, roster: &Roster, expires_at: u64) -> Result<()> {
    let definition = roster.definition().encode_to_vec();
    Ok(home
        .store
        .open_job(NewJob { id: roster.id, slot: own_slot(job), definition, expires_at })
        .map(drop)?)
}

/// A participant finds the roster that it pinned by the job alone, whatever `network.toml` now says.
pub(crate) fn own_slot(job: &Prepared) -> [u8; 32] {
    hash("hushmath approved job 1", [job.plan().job().canonical().as_bytes()])
}

/// Deletes the keys of jobs whose replies the server has deleted too.
pub(crate) fn forget_expired(home: &Home) -> Result<()> {
    for job in home.store.each_job()? {
        let job = job?;
        let needed_until = job.expires_at.saturating_add(LONGEST_GRACE + CLOCK_SLACK);
        if job.definition.is_some() && needed_until < crate::now() {
            home.store.end_job(&job.id, &[])?;
            home.store.purge(&job.id)?;
        }
    }
    Ok(())
}
