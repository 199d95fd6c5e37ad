//! The table of jobs. A job is live, then ended, and finally purged, which leaves only a tombstone.

use rusqlite::{Params, params};

use crate::checksum::{Checksum, checksum};
use crate::database::Transaction;
use crate::{Error, JobId, Result, Store, files};

/// A job to open.
#[derive(Clone, Debug)]
pub struct NewJob {
    /// Its id, which can be opened once only.
    pub id: JobId,
    /// A key that the caller derives from the job's name. At most one live job has each.
    pub name_key: [u8; 32],
    /// What the caller needs to carry the job on after a restart.
    pub definition: Vec<u8>,
    /// When it expires, by the caller's clock. The store only keeps the number.
    pub expires_at: u64,
}

/// A stored job.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct JobRow {
    /// The id that it was opened with.
    pub id: JobId,
    /// The name key that it was opened with.
    pub name_key: [u8; 32],
    /// The definition that it was opened with, or `None` once it is purged.
    pub definition: Option<Vec<u8>>,
    /// The expiry time that it was opened with.
    pub expires_at: u64,
    /// How it ended, or `None` while it is live.
    pub ending: Option<Vec<u8>>,
}

/// What [`Store::open_job`] did.
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use = "the job may not have been opened"]
pub enum Opened {
    /// It opened the job.
    New(JobRow),
    /// It changed nothing, because this job was opened before. The job may have ended.
    Known(JobRow),
    /// It changed nothing, because this other live job has the same name key.
    NameTaken(JobRow),
}

impl Store {
    /// Opens a job, unless its id is known or a live job has its name key.
    pub fn open_job(&self, new: NewJob) -> Result<Opened> {
        let NewJob { id, name_key, definition, expires_at } = new;
        self.database.write(|tx| {
            if let Some(known) = by_id(tx, &id)? {
                return Ok(Opened::Known(known));
            }
            if let Some(other) = select(tx, "WHERE slot = ? AND ending IS NULL", [name_key])?.pop()
            {
                return Ok(Opened::NameTaken(other));
            }
            let job =
                JobRow { id, name_key, definition: Some(definition), expires_at, ending: None };
            save(tx, &job)?;
            Ok(Opened::New(job))
        })
    }

    /// The job with this id, in whatever state.
    pub fn job(&self, id: &JobId) -> Result<Option<JobRow>> {
        self.database.read(|tx| by_id(tx, id))
    }

    /// Whether a job is open and has not ended. Unlike [`Store::job`] it leaves the definition
    /// unread, and so the checksum unchecked. A change of the job's facts checks that again.
    pub fn is_live(&self, id: &JobId) -> Result<bool> {
        let sql = "SELECT 1 FROM jobs WHERE id = ? AND ending IS NULL";
        Ok(!self.database.read(|tx| tx.rows(sql, [id], |_| Ok(())))?.is_empty())
    }

    /// The job last opened with this name key. If a live job has the key, this is it.
    pub fn latest_with_name_key(&self, name_key: &[u8; 32]) -> Result<Option<JobRow>> {
        let clause = "WHERE slot = ? ORDER BY sequence DESC LIMIT 1";
        Ok(self.database.read(|tx| select(tx, clause, [name_key]))?.pop())
    }

    /// Every job, tombstones included, oldest first.
    pub fn jobs(&self) -> Result<Vec<JobRow>> {
        self.each_job()?.collect()
    }

    /// Like [`Store::jobs`], with one job in memory at a time.
    pub fn each_job(&self) -> Result<impl Iterator<Item = Result<JobRow>>> {
        let sql = "SELECT id FROM jobs ORDER BY sequence";
        let ids: Vec<JobId> = self.database.read(|tx| tx.rows(sql, [], |row| row.get(0)))?;
        Ok(ids.into_iter().filter_map(|id| self.job(&id).transpose()))
    }

    /// The ids of the jobs that have not ended.
    pub fn live_jobs(&self) -> Result<Vec<JobId>> {
        let sql = "SELECT id FROM jobs WHERE ending IS NULL";
        self.database.read(|tx| tx.rows(sql, [], |row| row.get(0)))
    }

    /// Ends a job and frees its name key. If it had ended before, the first ending is kept and
    /// returned.
    pub fn end_job(&self, id: &JobId, ending: &[u8]) -> Result<Vec<u8>> {
        self.database.write(|tx| end(tx, id, ending))
    }

    /// Deletes an ended job's definition, facts and objects, and refuses new ones from then on.
    /// Its tombstone stays. Under an id that was never opened, it just deletes what is there.
    pub fn purge(&self, id: &JobId) -> Result<()> {
        let forget = || {
            self.database.write(|tx| {
                match by_id(tx, id)? {
                    Some(JobRow { ending: None, .. }) => return Err(Error::StillLive(*id)),
                    Some(job) => save(tx, &JobRow { definition: None, ..job })?,
                    None => {}
                }
                tx.execute("DELETE FROM facts WHERE job = ?", [id])
            })
        };
        match forget() {
            // The objects then go first, to make room for the database's journal.
            Err(Error::DiskFull { .. }) => {
                files::remove_dir(&self.job_dir(id)).and_then(|()| forget())
            }
            forgotten => forgotten,
        }?;
        // After a crash here, the next `lock` finishes the work.
        files::remove_dir(&self.job_dir(id))
    }
}

/// Fails for a purged job, so that a late writer cannot leave data that nothing would ever delete.
pub(crate) fn refuse_purged(tx: &Transaction, id: &JobId) -> Result<()> {
    let purged = select(tx, "WHERE id = ? AND definition IS NULL", [id])?;
    if purged.is_empty() { Ok(()) } else { Err(Error::Purged(*id)) }
}

pub(crate) fn end(tx: &Transaction, id: &JobId, ending: &[u8]) -> Result<Vec<u8>> {
    let job = by_id(tx, id)?.ok_or(Error::UnknownJob(*id))?;
    if let Some(first) = job.ending {
        return Ok(first);
    }
    save(tx, &JobRow { ending: Some(ending.to_vec()), ..job })?;
    Ok(ending.to_vec())
}

pub(crate) fn by_id(tx: &Transaction, id: &JobId) -> Result<Option<JobRow>> {
    Ok(select(tx, "WHERE id = ?", [id])?.pop())
}

fn select(tx: &Transaction, clause: &str, params: impl Params) -> Result<Vec<JobRow>> {
    let sql =
        format!("SELECT id, slot, definition, expires_at, ending, checksum FROM jobs {clause}");
    let rows = tx.rows(&sql, params, |row| {
        let job = JobRow {
            id: row.get(0)?,
            name_key: row.get(1)?,
            definition: row.get(2)?,
            expires_at: u64::from_be_bytes(row.get(3)?),
            ending: row.get(4)?,
        };
        Ok((job, row.get::<_, Checksum>(5)?))
    })?;
    let verify = |(job, stored): (JobRow, Checksum)| {
        if job_checksum(&job) == stored {
            return Ok(job);
        }
        Err(Error::corrupt(tx.path, format!("job {} fails its checksum", hex::encode(job.id))))
    };
    rows.into_iter().map(verify).collect()
}

fn save(tx: &Transaction, job: &JobRow) -> Result<()> {
    // SQLite's integers are signed; big-endian bytes hold every u64 and still sort.
    let expires_at = job.expires_at.to_be_bytes();
    tx.execute(
        "INSERT INTO jobs (id, slot, expires_at, definition, ending, checksum)
         VALUES (?1, ?2, ?3, ?4, ?5, ?6)
         ON CONFLICT (id) DO UPDATE SET definition = ?4, ending = ?5, checksum = ?6",
        params![job.id, job.name_key, expires_at, job.definition, job.ending, job_checksum(job)],
    )
}

fn job_checksum(job: &JobRow) -> Checksum {
    checksum(
        "job",
        &[
            &job.id,
            &job.name_key,
            &job.expires_at.to_be_bytes(),
            &[job.definition.is_some().into(), job.ending.is_some().into()],
            job.definition.as_deref().unwrap_or_default(),
            job.ending.as_deref().unwrap_or_default(),
        ],
    )
}
