//! Which keys a participant takes a job's members to have, and which plan the job.

use hushmath_member::roster::{self, Roster};
use hushmath_member::stored::decode;
use hushmath_member::transfer::{LONGEST_MESSAGE, response_of};
use hushmath_member::{Error, ErrorKind, Home, PreparedJob, Result};
use hushmath_net::Traffic;
use hushmath_proto::Definition;
use hushmath_proto::ending::Kind;
use hushmath_proto::jobs_client::JobsClient;

/// The job and its roster as this member has pinned them, or else by its `network.toml`.
///
/// The job may already be open under former keys that this file lists, or under a former plan, and
/// only then is the coordinator asked. Its answer is accepted only if `network.toml` has every key in
/// it, and this release can derive the plan.
pub(crate) async fn as_opened(home: &Home, job: PreparedJob) -> Result<(PreparedJob, Roster)> {
    home.forget_expired()?;
    if let Some(pinned) = home.approval(job.plan().job())? {
        // Under other keys it would be a new job to the daemons, and could answer a second time.
        let definition: Definition = decode(&pinned.definition.ok_or_else(Error::purged)?)?;
        let job = job.as_opened(&definition.plan_digest);
        let roster = Roster::pinned(&job, &definition);
        if let Some(cause) = roster.as_ref().err().and_then(Error::cause_of_ending) {
            home.end_job(&pinned.id, Kind::Aborted, cause)?;
        }
        return Ok((job, roster?));
    }
    let network = home.network();
    let with_own =
        |roster: Roster| Ok::<_, Error>(roster.with_own(job.plan().job(), home.member()?));
    let current = with_own(Roster::from_network(&job, &network, &home.network_file())?)?;
    let has_former_keys = current.members.iter().any(|member| !member.former_keys.is_empty());
    if !has_former_keys && job.plan().former().is_none() {
        return Ok((job, current));
    }
    let (home, member) = home.as_participant(job.plan().job(), &current)?;
    let coordinator = home.dial(current.coordinator_of(&member)?, &Traffic::default())?;

    let mut calls =
        JobsClient::new(coordinator.channel()).max_decoding_message_size(LONGEST_MESSAGE);

    let open = match response_of(&coordinator, calls.find(current.find_request()).await) {
        Err(error) if error.kind() == ErrorKind::NotReady => return Ok((job, current)),
        // A former plan is rare, so a client that would wait for the coordinator is not kept from it.
        Err(error) if error.kind() == ErrorKind::Temporary && !has_former_keys => {
            return Ok((job, current));
        }
        open => open?,
    };
    // If it is another job, or has keys that are not listed, joining will say what differs.
    if open.job != job.plan().job().canonical() {
        return Ok((job, current));
    }
    let opened = job.clone().as_opened(&open.plan_digest);
    let verified =
        roster::members(&open).and_then(|members| Roster::verified(&opened, &members, &network));
    Ok(match verified {
        Ok(theirs) if theirs.name_key == current.name_key => (opened, with_own(theirs)?),
        _ => (job, current),
    })
}
