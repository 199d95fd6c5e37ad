//! What members sign so that a job can be shown to an auditor: a participant's statements, and a
//! coordinator's log of them.

use hushmath_job::Job;
use hushmath_net::{Member, PublicKey, Role};
use hushmath_proto::event::Kind;
use hushmath_proto::{Definition, Event, Log, Statement};
use hushmath_store::JobId;
use prost::Message;

use crate::clock::LAST_SECOND;
use crate::error::peer_message;
use crate::life_cycle::is_coordinator;
use crate::{Error, Home, Result, roster};

const STATEMENT: &str = "statement 1";
const LOG: &str = "log 1";
const LONGEST_DETAIL: usize = 32;

/// What a participant states.
#[derive(Clone, Copy)]
pub enum Act {
    /// It approves the job. The detail is its job file's fingerprint.
    Approve,
    /// It submits the input whose tag is the detail, as its first or in place of another.
    Submit,
    /// It closes a survey.
    Close,
    /// It cancels the job, or in a survey withdraws its input.
    Cancel,
}

impl Act {
    /// The statement that the member with this home and this name does this now.
    pub fn state(self, home: &Home, job: &JobId, name: &str, detail: &[u8]) -> Statement {
        let time = home.clock.now();
        let signature = self
            .with_parts(job, name, time, detail, |parts| home.identity().sign(STATEMENT, parts));
        Statement { time, detail: detail.into(), signature: signature.into() }
    }

    /// Gives `take` what a statement's signature covers.
    fn with_parts<T>(
        self,
        job: &JobId,
        name: &str,
        time: u64,
        detail: &[u8],
        take: impl FnOnce(&[&[u8]]) -> T,
    ) -> T {
        take(&[job, self.word().as_bytes(), name.as_bytes(), &time.to_be_bytes(), detail])
    }

    fn behind(kind: Kind) -> Option<Act> {
        match kind {
            Kind::Approved => Some(Act::Approve),
            Kind::Submitted | Kind::Replaced => Some(Act::Submit),
            Kind::Closed => Some(Act::Close),
            Kind::Withdrawn | Kind::Cancelled => Some(Act::Cancel),
            Kind::Released | Kind::Unspecified => None,
        }
    }

    fn word(self) -> &'static str {
        match self {
            Act::Approve => "approve",
            Act::Submit => "submit",
            Act::Close => "close",
            Act::Cancel => "cancel",
        }
    }
}

/// An event of a member, at this time.
pub fn event(kind: Kind, member: &Member, time: u64, statement: Option<Statement>) -> Event {
    let (key, member) = (member.key.as_bytes().into(), member.name.clone());
    Event { kind: kind.into(), member, key, time, statement }
}

/// Checks an event's statement, if it has one, under the key of its member.
pub fn check_event(job: &JobId, event: &Event, key: &PublicKey) -> Result<()> {
    let holds = |Statement { time, detail, signature }: &Statement| {
        Act::behind(event.kind()).is_some_and(|act| {
            let verify = |parts: &[&[u8]]| key.verify(STATEMENT, parts, signature);
            // A time that a record cannot write would spoil that record for everybody.
            *time <= LAST_SECOND
                && detail.len() <= LONGEST_DETAIL
                && act.with_parts(job, &event.member, *time, detail, verify).is_ok()
        })
    };
    if event.key == key.as_bytes() && event.statement.as_ref().is_none_or(holds) {
        return Ok(());
    }
    let name = peer_message(&event.member);
    Err(Error::invalid(format!(
        "a statement in the name of `{name}` was not signed by it for this job"
    )))
}

/// Signs a log with the key of this home, and with it the roles of the job's `members`, which the
/// job's id does not cover.
pub fn sign_log(home: &Home, job: &JobId, members: &[Member], log: Log) -> Log {
    let signature = home.identity().sign(LOG, &[job, &roles(members), &unsigned(&log)]);
    Log { signature: signature.into(), ..log }
}

/// The log of a player that does not have this job yet, signed with the key that the job has for it.
pub fn empty_log(home: &Home, definition: &Definition) -> Result<Log> {
    let members = roster::members(definition)?;
    let players = members.iter().filter(|member| member.role == Role::Player);
    let mut held = players.filter_map(|own| Some((own, home.among(std::slice::from_ref(own))?)));
    let (own, home) = held
        .next()
        .ok_or_else(|| Error::invalid("it holds the key of none of the job's players"))?;
    let log = Log { daemon: own.name.clone(), time: home.clock.now(), ..Log::default() };
    Ok(sign_log(&home, &roster::id_of(definition), &members, log))
}

/// The daemons whose logs make up a job's record, among the `members` that it was opened with.
///
/// The job's id fixes their names, keys and order, but not their roles. So it is a member's place
/// that makes it a coordinator, and nobody can sign a log by claiming that role.
pub fn coordinators<'a>(job: &Job, members: &'a [Member]) -> Result<&'a [Member]> {
    let (role, count) = match job.protocol().has_players() {
        true => (Role::Player, job.participants().count()),
        false => (Role::Server, 1),
    };
    let in_place = || {
        let (participants, daemons) =
            members.split_at_checked(roster::founding_participants(job).count())?;
        let (coordinators, others) = daemons.split_at_checked(count)?;
        let names = participants.iter().map(|member| member.name.as_str());
        (names.eq(roster::founding_participants(job))
            && participants.iter().all(|member| member.role == Role::Party)
            && coordinators.iter().all(|member| member.role == role)
            && others
                .iter()
                .all(|member| member.role != Role::Party && !is_coordinator(member.role)))
        .then_some(coordinators)
    };
    in_place()
        .ok_or_else(|| Error::invalid("the members do not have the roles that the job gives them"))
}

/// Checks that a log is this daemon's, for this job and the roles of these `members`.
pub fn check_log(job: &JobId, members: &[Member], log: &Log, daemon: &Member) -> Result<()> {
    let parts = [job, &roles(members)[..], &unsigned(log)];
    if log.daemon == daemon.name && daemon.key.verify(LOG, &parts, &log.signature).is_ok() {
        return Ok(());
    }
    Err(Error::invalid(format!("the log of `{}` is not as that daemon signed it", daemon.name)))
}

/// A line for each daemon. Everybody else is a party.
fn roles(members: &[Member]) -> Vec<u8> {
    let daemons = members.iter().filter(|member| member.role != Role::Party);
    daemons.flat_map(|Member { name, role, .. }| format!("{name} {role}\n").into_bytes()).collect()
}

/// Fields are encoded in the order of their numbers, and empty ones are left out. So a log keeps
/// these bytes when its message gains a field.
fn unsigned(log: &Log) -> Vec<u8> {
    Log { signature: Vec::new(), ..log.clone() }.encode_to_vec()
}
