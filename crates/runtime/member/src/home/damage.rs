//! Finding the objects of a home that are damaged or missing.

use std::collections::BTreeSet;
use std::path::PathBuf;

use hushmath_job::Job;
use hushmath_proto::Definition;
use hushmath_store::ObjectName;

use super::Home;
use crate::error::peer_message;
use crate::life_cycle::{Repair, datasets, is_coordinator, required_objects};
use crate::stored::decode;
use crate::{Error, Result, short_id};

/// A stored file that cannot be read as it was written.
pub(super) struct Damage {
    /// The file, if the store's error names one.
    pub path: Option<PathBuf>,
    /// What to tell the operator.
    pub error: Error,
}

impl From<hushmath_store::Error> for Damage {
    fn from(error: hushmath_store::Error) -> Self {
        use hushmath_store::Error::{Corrupt, Io, Missing};
        let path = match &error {
            Corrupt { path, .. } | Io { path, .. } | Missing { path } => Some(path.clone()),
            _ => None,
        };
        Damage { path, error: error.into() }
    }
}

impl Home {
    /// Reads every object, and returns those that are not as they were written, with their
    /// remedies.
    pub(super) fn damage(&self) -> Result<Vec<Damage>> {
        let check = |name| self.store.check_object(&name).err().map(|error| (name, error));
        let damaged: Vec<_> = self.expected_objects()?.into_iter().filter_map(check).collect();
        // A running daemon may have deleted some meanwhile.
        let expected = self.expected_objects()?;
        let mut found = Vec::new();
        for (name, error) in damaged {
            if expected.contains(&name) {
                let Damage { path, error } = error.into();
                found.push(Damage { path, error: self.describe(&name, error)? });
            }
        }
        Ok(found)
    }
    fn is_coordinator(&self) -> bool {
        self.member().is_ok_and(|member| is_coordinator(member.role))
    }

    fn expected_objects(&self) -> Result<BTreeSet<ObjectName>> {
        let mut names = self.store.objects()?;
        names.extend(required_objects(&self.store)?);
        Ok(names)
    }

    /// Says which object `error` is about, and how it can be repaired.
    fn describe(&self, name: &ObjectName, error: Error) -> Result<Error> {
        let whose = match self.store.job(&name.job)?.and_then(|job| job.definition) {
            Some(definition) => {
                let job = Job::from_canonical(&decode::<Definition>(&definition)?.job)?;
                format!("job {} ({})", job.name(), short_id(&name.job))
            }
            None => match datasets::at(&self.store, &name.job)? {
                Some(dataset) => format!("the dataset `{}`", peer_message(&dataset.name)),
                None => "the datasets".to_owned(),
            },
        };
        let object = format!("the stored {} of {whose}", peer_message(&name.kind));
        let Some(file) = error.damaged_file() else {
            return Ok(Error::temporary(format!("{object}: {error}")));
        };
        let repair = Repair::of(&self.store, name)?;
        let applies = self.is_coordinator() || repair == Repair::StartOver;
        let repair = if applies { repair } else { Repair::Restore };
        Ok(Error::temporary(format!("{object}: {file}")).with_remedy(repair.advice()))
    }
}

/// Fails if there is any damage, and names it after saying what was `done` all the same.
pub(super) fn report(done: &str, damage: &[Damage]) -> Result<()> {
    let lines: String = damage.iter().map(|each| format!("\n  {}", each.error)).collect();
    match damage {
        [] => Ok(()),
        _ => Err(Error::temporary(format!("{done}, and all in it is sound but for this:{lines}"))),
    }
}
