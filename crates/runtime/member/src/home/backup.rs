//! Backing a home up to one file, and restoring it.

use std::path::{Path, PathBuf};

use hushmath_job::Job;
use hushmath_net::Role;
use hushmath_proto::Definition;
use hushmath_proto::ending::Kind;
use hushmath_store::{JobId, Store};
use hushmath_text::{Setting, shown};

use super::damage::{Damage, report};
use super::keys::{self, KEY_FILE};
use super::{Home, NETWORK_FILE, read_network};
use crate::stored::decode;
use crate::{Error, Result};

/// What becomes of the jobs that a daemon had open when its backup was made.
///
/// The daemon has forgotten all that came after. If such a job went on to release a result, it
/// could now take another input and release a second, and two that differ in one row give that row
/// away.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum OpenJobs {
    /// They go on. This is safe if none of them has released a result since. One with a join ends
    /// all the same, since the daemon may have forgotten positions, and rows would pair falsely.
    /// So does a survey that was not closed, since inputs may have been withdrawn. In other jobs, an
    /// input that was replaced since has to be replaced again.
    Resume,
    /// They end. Replies that they had released stay.
    Abort,
}

impl Home {
    /// Writes the home as it is at one moment to a new file, private keys included. Its daemon can
    /// run meanwhile.
    ///
    /// If stored objects are damaged or missing, the file is written all the same, and the error
    /// names them.
    pub fn back_up(&self, to: &Path) -> Result<()> {
        let mut texts = vec![(NETWORK_FILE.into(), read_network(&self.dir.join(NETWORK_FILE))?)];
        for (path, own) in keys::read_all(&self.dir)? {
            texts.push((path.strip_prefix(&self.dir).unwrap_or(&path).to_owned(), own.to_text()));
        }
        let others: Vec<(PathBuf, &[u8])> =
            texts.iter().map(|(path, text)| (PathBuf::clone(path), text.as_bytes())).collect();
        let mut damage = self.damage()?;
        for unread in self.store.back_up(to, &others)?.into_iter().map(Damage::from) {
            if unread.path.is_none() || damage.iter().all(|named| named.path != unread.path) {
                damage.push(unread);
            }
        }
        report(&format!("the backup {} was written", shown(to)), &damage)
    }

    /// Makes a home from a backup, in a folder that is new or empty. Unless it is told what to do
    /// with them, it refuses the backup of a daemon that had jobs open.
    ///
    /// If objects were damaged or missing when the backup was made, the home is restored all the
    /// same, and the error names them. [`Home::open`] then opens it.
    pub fn restore(backup: &Path, dir: &Path, open_jobs: Option<OpenJobs>) -> Result<Home> {
        if !backup.is_file() {
            let backup = shown(backup);
            return Err(Error::invalid(format!("{backup} is no file"))
                .with_remedy("give one that `hushmath backup` wrote"));
        }
        Store::restore(backup, dir, KEY_FILE, |staged| {
            Home::open(staged)?.handle_open_jobs(open_jobs)
        })?;
        let home = Home::open(dir)?;
        report(&format!("the home {} was restored", shown(dir)), &home.damage()?).map(|()| home)
    }

    /// Checks a restored home before it is put in place, and deals with its open jobs.
    fn handle_open_jobs(&self, open_jobs: Option<OpenJobs>) -> Result<()> {
        self.store.verify()?;
        let live = self.store.live_jobs()?;
        if live.is_empty() || self.member().is_ok_and(|member| member.role == Role::Party) {
            return Ok(());
        }
        let cause = "the job was aborted, because a daemon was restored from a backup";
        match open_jobs {
            Some(OpenJobs::Resume) => live.iter().try_for_each(|id| self.end_unless_resumable(id)),
            Some(OpenJobs::Abort) => {
                live.iter().try_for_each(|id| self.end_job(id, Kind::Aborted, cause))
            }
            None => Err(Error::invalid(format!(
                "the backup has open jobs ({}). One that has since released a result could \
                 release a second, and two answers that differ in one row give that row away",
                live.len()
            ))
            .with_remedy(format!(
                "Add `{}` if none has, and else `{}`. A join or an open survey ends either way, and \
                 an input that was replaced since must be replaced again",
                Setting::ResumeOpenJobs,
                Setting::AbortOpenJobs
            ))),
        }
    }

    fn end_unless_resumable(&self, id: &JobId) -> Result<()> {
        let definition = self.store.job(id)?.and_then(|job| job.definition).unwrap_or_default();
        let Ok(job) = Job::from_canonical(&decode::<Definition>(&definition)?.job) else {
            return Ok(());
        };
        let what = if job.aligns_by_join() {
            "a join"
        } else if job.min_parties().is_some()
            && self.member()?.role == Role::Server
            && !self.stored(id).has_final_inputs(&job)?
        {
            "an open survey"
        } else {
            return Ok(());
        };
        let cause = format!(
            "the job was aborted, because a daemon was restored from a backup, and {what} cannot go on from one"
        );
        self.end_job(id, Kind::Aborted, &cause)
    }
}
