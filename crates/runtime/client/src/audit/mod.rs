//! The record of a job that an auditor can check offline.

mod json;

use std::collections::HashMap;

use hushmath_job::Job;
use hushmath_member::audit::{check_event, check_log, coordinators};
use hushmath_member::error::peer_message;
use hushmath_member::roster::{self, is_invited};
use hushmath_member::{Error, Result};
use hushmath_net::{Member, PublicKey, Role};
use hushmath_proto::ending::Kind as EndingKind;
use hushmath_proto::{Definition, Event, Log};
use hushmath_text::printable;

/// A job, its members, and what each has done in it. Every signature in it has been checked.
///
/// It proves what the holders of its keys did. That those are the members' own keys, an auditor
/// has to learn elsewhere, such as from a `network.toml` or from the job's id.
pub struct AuditRecord {
    job: Job,
    id: [u8; 32],
    /// Those that the job was opened with, and then the parties that have joined a survey.
    members: Vec<Member>,
    logs: Vec<Log>,
}

/// One line of an [`AuditRecord`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct AuditedEvent {
    /// One of `approved`, `submitted`, `replaced`, `withdrawn`, `closed`, `released` and `cancelled`.
    pub kind: String,
    /// The participant that did it, or that a result was released to.
    pub member: String,
    /// When the daemon saw it, in seconds since 1970, if it kept that.
    pub time: Option<u64>,
    /// Whether the participant signed it. The daemon has signed every event.
    pub is_signed: bool,
}

impl AuditRecord {
    /// Checks the logs of a job, whose `definition` has its canonical form and its members.
    pub(crate) fn checked(
        job: Job,
        definition: &Definition,
        logs: Vec<Log>,
    ) -> Result<AuditRecord> {
        let (id, mut members) = (roster::id_of(definition), roster::members(definition)?);
        let coordinators = coordinators(&job, &members)?;
        if coordinators.len() != logs.len() {
            return Err(Error::invalid(
                "there is not one log for the job's server, or for each of its players",
            ));
        }
        for (daemon, log) in coordinators.iter().zip(&logs) {
            check_log(&id, &members, log, daemon)?;
        }

        let mut keys: HashMap<String, PublicKey> =
            members.iter().map(|member| (member.name.clone(), member.key)).collect();
        for event in logs.iter().flat_map(events_of) {
            if !keys.contains_key(&event.member) {
                let member =
                    Member::new(&event.member, Role::Party, PublicKey::from_bytes(&event.key)?);
                if !is_invited(&job, &member) {
                    let name = peer_message(&event.member);
                    return Err(Error::invalid(format!(
                        "a log names `{name}`, which has no part in the job"
                    )));
                }
                keys.insert(member.name.clone(), member.key);
                members.push(member);
            }
            check_event(&id, event, &keys[&event.member])?;
        }
        Ok(AuditRecord { job, id, members, logs })
    }

    /// The job, as its canonical form has it.
    pub fn job(&self) -> &Job {
        &self.job
    }

    /// The hash of the job's canonical form and of the keys that it was opened with.
    pub fn job_id(&self) -> [u8; 32] {
        self.id
    }

    /// The job's members with their keys. Of a survey's parties, it has those that joined.
    pub fn members(&self) -> &[Member] {
        &self.members
    }

    /// What has happened, in the order of time.
    pub fn events(&self) -> Vec<AuditedEvent> {
        let describe = |event: &Event| AuditedEvent {
            kind: json::word(event.kind().as_str_name()),
            member: event.member.clone(),
            time: (event.time > 0).then_some(event.time),
            is_signed: event.statement.is_some(),
        };
        let mut events: Vec<_> = self.logs.iter().flat_map(events_of).map(describe).collect();
        // One daemon's order holds even if its clock was set back.
        if self.logs.len() > 1 {
            events.sort_by_key(|event| event.time);
        }
        events
    }

    /// When the earliest of its logs was signed, in seconds since 1970. It says nothing of later.
    pub fn signed_at(&self) -> u64 {
        self.logs.iter().map(|log| log.time).min().unwrap_or_default()
    }

    /// Why the job had ended by then, if it had without being done.
    pub fn failure(&self) -> Option<String> {
        let mut endings = self.logs.iter().filter_map(|log| log.ending.as_ref());
        let failed = endings.find(|ending| ending.kind() != EndingKind::Done);
        failed.map(|ending| printable(&ending.cause).into_owned())
    }
}

fn events_of(log: &Log) -> impl Iterator<Item = &Event> {
    log.events.iter().chain(log.ending.iter().flat_map(|ending| &ending.cancellation))
}
