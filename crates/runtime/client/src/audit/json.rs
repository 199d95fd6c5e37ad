//! An audit record as a JSON file.

use std::time::UNIX_EPOCH;

use hushmath_member::roster::{self, is_invited};
use hushmath_member::{Error, Result};
use hushmath_net::{Member, PublicKey};
use hushmath_proto::{self as proto, Definition, ending, event};
use hushmath_text::printable;
use serde::{Deserialize, Serialize};

use super::AuditRecord;

const VERSION: u32 = 1;

#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
struct Record {
    version: u32,
    job: Job,
    members: Vec<Entry>,
    logs: Vec<Log>,
}

#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
struct Job {
    name: String,
    id: String,
    /// The lines of its canonical form.
    definition: Vec<String>,
}

#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    name: String,
    role: String,
    key: String,
}

#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
struct Log {
    daemon: String,
    events: Vec<Event>,
    ending: Option<Ending>,
    signed_at: Option<String>,
    signature: String,
}

#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
struct Ending {
    state: String,
    cause: String,
    at: Option<String>,
    cancellation: Option<Event>,
}

#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
struct Event {
    event: String,
    member: String,
    at: Option<String>,
    statement: Option<Statement>,
}

#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
struct Statement {
    signed_at: Option<String>,
    detail: String,
    signature: String,
}

impl AuditRecord {
    /// The record as the text of a file.
    pub fn to_json(&self) -> String {
        // Nothing in a record can fail to be written.
        serde_json::to_string_pretty(&self.written()).unwrap_or_default() + "\n"
    }

    /// Reads what [`AuditRecord::to_json`] wrote, and checks it without calling anybody. It fails if
    /// anything was changed but the layout of the text.
    pub fn from_json(text: &str) -> Result<AuditRecord> {
        let invalid = |cause: &str| {
            Error::invalid(format!("the record does not verify: {}", printable(cause))).with_remedy(
                "it was altered or damaged, so get it again as `hushmath audit` saved it",
            )
        };
        let unreadable = |error: serde_json::Error| invalid(&error.to_string());
        let value: serde_json::Value = serde_json::from_str(text).map_err(unreadable)?;
        if value["version"].as_u64().is_some_and(|version| version > VERSION.into()) {
            return Err(Error::invalid("the record is from a newer Hushmath, or was altered")
                .with_remedy("upgrade to check it"));
        }
        // Unlike the value, this refuses a field that is there twice.
        let written: Record = serde_json::from_str(text).map_err(unreadable)?;
        let record = written.read().map_err(|error| invalid(error.cause()))?;
        // This covers what no signature does: whatever follows from the rest, and each spelling.
        match serde_json::to_value(record.written()).map_err(unreadable)? == value {
            true => Ok(record),
            false => Err(invalid("it differs from what its signed parts say")),
        }
    }

    fn written(&self) -> Record {
        let entry = |member: &Member| Entry {
            name: member.name.clone(),
            role: member.role.to_string(),
            key: member.key.to_string(),
        };
        let definition = self.job.canonical().lines().map(str::to_owned).collect();
        Record {
            version: VERSION,
            job: Job { name: self.job.name().to_owned(), id: hex::encode(self.id), definition },
            members: self.members.iter().map(entry).collect(),
            logs: self.logs.iter().map(Log::of).collect(),
        }
    }
}

impl Record {
    fn read(&self) -> Result<AuditRecord> {
        let canonical = self.job.definition.join("\n") + "\n";
        let job = hushmath_job::Job::from_canonical(&canonical)
            .map_err(|_| Error::invalid("its job is no valid one"))?;
        let member =
            |entry: &Entry| Ok(Member::new(&entry.name, entry.role.parse()?, entry.key.parse()?));
        let members: Vec<Member> = self.members.iter().map(member).collect::<Result<_>>()?;
        let keys = members.iter().map(|member| (member.name.as_str(), member.key)).collect();
        let founders = members.iter().filter(|member| !is_invited(&job, member));
        let members = founders.map(roster::public_member).collect();
        let logs = self.logs.iter().map(|log| log.read(&keys)).collect();
        AuditRecord::checked(
            job,
            &Definition { job: canonical, members, ..Definition::default() },
            logs,
        )
    }
}

/// The members' keys by name. Below, whatever cannot be read is left empty, and then fails its
/// signature or the comparison.
type Keys<'a> = std::collections::HashMap<&'a str, PublicKey>;

impl Log {
    fn of(log: &proto::Log) -> Log {
        let ending = log.ending.as_ref().map(|ending| Ending {
            state: word(ending.kind().as_str_name()),
            cause: ending.cause.clone(),
            at: timestamp(ending.time),
            cancellation: ending.cancellation.as_ref().map(Event::of),
        });
        Log {
            daemon: log.daemon.clone(),
            events: log.events.iter().map(Event::of).collect(),
            ending,
            signed_at: timestamp(log.time),
            signature: hex::encode(&log.signature),
        }
    }

    fn read(&self, keys: &Keys) -> proto::Log {
        let ending = self.ending.as_ref().map(|ending| proto::Ending {
            kind: ending::Kind::from_str_name(&constant(&ending.state)).unwrap_or_default().into(),
            cause: ending.cause.clone(),
            time: seconds(ending.at.as_deref()),
            cancellation: ending.cancellation.as_ref().map(|event| event.read(keys)),
        });
        proto::Log {
            daemon: self.daemon.clone(),
            time: seconds(self.signed_at.as_deref()),
            events: self.events.iter().map(|event| event.read(keys)).collect(),
            ending,
            signature: hex::decode(&self.signature).unwrap_or_default(),
        }
    }
}

impl Event {
    fn of(event: &proto::Event) -> Event {
        let statement = event.statement.as_ref().map(|statement| Statement {
            signed_at: timestamp(statement.time),
            detail: hex::encode(&statement.detail),
            signature: hex::encode(&statement.signature),
        });
        let (member, at) = (event.member.clone(), timestamp(event.time));
        Event { event: word(event.kind().as_str_name()), member, at, statement }
    }

    fn read(&self, keys: &Keys) -> proto::Event {
        let statement = self.statement.as_ref().map(|statement| proto::Statement {
            time: seconds(statement.signed_at.as_deref()),
            detail: hex::decode(&statement.detail).unwrap_or_default(),
            signature: hex::decode(&statement.signature).unwrap_or_default(),
        });
        proto::Event {
            kind: event::Kind::from_str_name(&constant(&self.event)).unwrap_or_default().into(),
            member: self.member.clone(),
            key: keys
                .get(self.member.as_str())
                .map(|key| key.as_bytes().into())
                .unwrap_or_default(),
            time: seconds(self.at.as_deref()),
            statement,
        }
    }
}

/// The word for a constant of the wire format: `approved` for `KIND_APPROVED`.
pub(super) fn word(constant: &str) -> String {
    constant.trim_start_matches("KIND_").to_lowercase()
}

fn constant(word: &str) -> String {
    format!("KIND_{}", word.to_uppercase())
}

/// A time of zero was not kept.
fn timestamp(seconds: u64) -> Option<String> {
    (seconds > 0).then(|| hushmath_member::timestamp(seconds))
}

fn seconds(timestamp: Option<&str>) -> u64 {
    let time = timestamp.and_then(|text| humantime::parse_rfc3339(text).ok());
    time.and_then(|time| time.duration_since(UNIX_EPOCH).ok()).unwrap_or_default().as_secs()
}
