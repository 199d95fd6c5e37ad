//! Which objects a coordinator must have, and how one that is damaged or missing is repaired.

use hushmath_job::Job;
use hushmath_proto::Definition;
use hushmath_proto::ending::Kind;
use hushmath_store::{ObjectName, Store};

use super::datasets;
use super::objects::{
    INPUT, JOIN_SEED, JOIN_TAGS, JOIN_TOKENS, KEY_LIST, KEYS, RECEIVER_KEY, REENCRYPTION, REPLY,
};
use super::stored_job::StoredJob;
use crate::Result;
use crate::error::peer_message;
use crate::stored::decode;

/// How an object at a coordinator can be repaired.
#[derive(PartialEq, Eq)]
pub enum Repair {
    /// This party submits again.
    Resubmit(String),
    /// The receiver joins again.
    Rejoin,
    /// The daemon makes it again.
    Remake,
    /// Only a backup has it.
    Restore,
    /// Nothing has it, since a join does not go on from a backup.
    StartOver,
}

impl Repair {
    /// The repair that a damaged object needs, as its job now stands.
    pub fn of(store: &Store, name: &ObjectName) -> Result<Repair> {
        let job = store.job(&name.job)?;
        let is_dataset = job.is_none();
        let is_live = job.is_some_and(|job| job.ending.is_none());
        let awaits_result = is_live && !StoredJob { store, id: &name.job }.has_used_inputs()?;
        Ok(match name.kind.as_str() {
            INPUT if is_dataset || awaits_result => {
                let party = name.owner.rsplit_once('-').map_or("", |(party, _)| party);
                Repair::Resubmit(peer_message(party))
            }
            KEY_LIST if awaits_result => Repair::Resubmit(peer_message(&name.owner)),
            // If these were made again, a party's positions would not match an earlier party's.
            JOIN_SEED | JOIN_TOKENS | JOIN_TAGS => Repair::StartOver,
            _ if !is_live => Repair::Restore,
            KEYS if name.owner.is_empty() => Repair::Rejoin,
            RECEIVER_KEY | REENCRYPTION => Repair::Rejoin,
            KEYS | REPLY => Repair::Remake,
            _ if awaits_result => Repair::Remake,
            _ => Repair::Restore,
        })
    }

    /// The remedy to give whoever meets the damage.
    pub fn advice(&self) -> String {
        let backup = "copy the file back from a backup";
        match self {
            Repair::Resubmit(party) => {
                format!("have `{party}` submit the same values again, or {backup}")
            }
            Repair::Rejoin => format!("have the receiver `join` again, or {backup}"),
            Repair::Remake => {
                format!("the daemon makes it again when it is next asked for, or else {backup}")
            }
            Repair::Restore => format!("{backup}, or compute again under a new `name`"),
            Repair::StartOver => "cancel the job, and compute again under a new `name`".to_owned(),
        }
    }
}

/// The uploads and replies that recorded facts refer to, and that must therefore be there.
pub(crate) fn required_objects(store: &Store) -> Result<Vec<ObjectName>> {
    let mut names = datasets::uploads(store)?;
    for job in store.each_job()? {
        let hushmath_store::JobRow { id, definition: Some(definition), .. } = job? else {
            continue;
        };
        let stored = StoredJob { store, id: &id };
        let ending = stored.ending()?;
        if ending.as_ref().is_none_or(|ending| ending.kind() == Kind::Done) {
            names.extend(stored.replies()?);
        }
        if ending.is_some() || stored.has_used_inputs()? {
            continue;
        }
        let job = Job::from_canonical(&decode::<Definition>(&definition)?.job)?;
        for (party, input) in job.parties().iter().zip(stored.inputs(&job)?) {
            let input = input.filter(|_| party.dataset().is_none());
            names.extend(input.map(|input| ObjectName::new(&id, INPUT, &input.attempt)));
        }
    }
    Ok(names)
}
