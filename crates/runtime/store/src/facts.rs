//! Facts: small values that may be secret. Most are written once.

use rusqlite::{Params, params};

use crate::checksum::{Checksum, checksum};
use crate::database::{PAGE_BYTES, Transaction};
use crate::jobs::{self, by_id, refuse_purged};
use crate::{Error, JobId, Result, Store};

/// The kind and the owner of a fact, and its new value, or `None` to delete it.
pub type FactEdit<'a> = (&'a str, &'a str, Option<&'a [u8]>);

impl Store {
    /// Stores `value` unless this fact already has one, and returns whichever value is then stored.
    /// The job need not have been opened, but must not have been purged.
    pub fn put_once(&self, job: &JobId, kind: &str, owner: &str, value: &[u8]) -> Result<Vec<u8>> {
        self.database.write(|tx| put(tx, job, kind, owner, value))
    }

    /// Like [`Store::put_once`] for several owners in one commit, but gives `None` and does nothing
    /// if the job has ended. No process can end it in between.
    pub fn put_while_live(
        &self,
        job: &JobId,
        kind: &str,
        values: &[(&str, &[u8])],
    ) -> Result<Option<Vec<Vec<u8>>>> {
        self.while_live(job, |tx| {
            values.iter().map(|(owner, value)| put(tx, job, kind, owner, value)).collect()
        })
    }

    /// Makes all of these changes or none. It makes none, and gives false, if the job has ended.
    pub fn edit_while_live(&self, job: &JobId, edits: &[FactEdit<'_>]) -> Result<bool> {
        let edited = self.while_live(job, |tx| {
            for &(kind, owner, value) in edits {
                delete(tx, job, kind, owner)?;
                value.map(|value| put(tx, job, kind, owner, value)).transpose()?;
            }
            Ok(())
        });
        Ok(edited?.is_some())
    }

    /// Makes a change in the transaction that finds the job live, and else gives `None`.
    fn while_live<T>(
        &self,
        job: &JobId,
        change: impl Fn(&Transaction) -> Result<T>,
    ) -> Result<Option<T>> {
        self.database.write(|tx| {
            let is_live = by_id(tx, job)?.is_some_and(|job| job.ending.is_none());
            is_live.then(|| change(tx)).transpose()
        })
    }

    /// The owners of a job's facts of one kind, in order. It is far quicker than [`Store::facts`],
    /// since it reads only the index, and so checks no checksum.
    pub fn unchecked_owners(&self, job: &JobId, kind: &str) -> Result<Vec<String>> {
        let sql = "SELECT owner FROM facts WHERE job = ? AND kind = ? ORDER BY owner";
        self.database.read(|tx| tx.rows(sql, params![job, kind], |row| row.get(0)))
    }

    /// How many facts of one kind a job has.
    pub fn count_facts(&self, job: &JobId, kind: &str) -> Result<usize> {
        let sql = "SELECT count(*) FROM facts WHERE job = ? AND kind = ?";
        let counts: Vec<u32> =
            self.database.read(|tx| tx.rows(sql, params![job, kind], |row| row.get(0)))?;
        Ok(counts.into_iter().sum::<u32>() as usize)
    }

    /// Like [`Store::end_job`], but gives `None` and does nothing if the job has a fact of one of
    /// these kinds. No process can add one in between.
    pub fn end_job_unless(
        &self,
        id: &JobId,
        ending: &[u8],
        kinds: &[&str],
    ) -> Result<Option<Vec<u8>>> {
        self.database.write(|tx| {
            for kind in kinds {
                if !read_kind(tx, id, kind)?.is_empty() {
                    return Ok(None);
                }
            }
            jobs::end(tx, id, ending).map(Some)
        })
    }

    /// One fact's value.
    pub fn fact(&self, job: &JobId, kind: &str, owner: &str) -> Result<Option<Vec<u8>>> {
        self.database.read(|tx| read_one(tx, job, kind, owner))
    }

    /// The owners and values of a job's facts of one kind, ordered by owner.
    pub fn facts(&self, job: &JobId, kind: &str) -> Result<Vec<(String, Vec<u8>)>> {
        self.database.read(|tx| read_kind(tx, job, kind))
    }

    /// Deletes a job's facts of one kind, leaving no copy in any of the store's files.
    pub fn delete_facts(&self, job: &JobId, kind: &str) -> Result<()> {
        let sql = "DELETE FROM facts WHERE job = ? AND kind = ?";
        self.database.write(|tx| tx.execute(sql, params![job, kind]))
    }

    /// Deletes one fact, if it is there.
    pub fn delete_fact(&self, job: &JobId, kind: &str, owner: &str) -> Result<()> {
        self.database.write(|tx| delete(tx, job, kind, owner))
    }

    /// The ids under which facts of this kind are stored. They need not be those of opened jobs.
    pub fn ids_with(&self, kind: &str) -> Result<Vec<JobId>> {
        let sql = "SELECT DISTINCT job FROM facts WHERE kind = ?";
        self.database.read(|tx| tx.rows(sql, [kind], |row| row.get(0)))
    }

    pub(crate) fn verify_facts(&self) -> Result<()> {
        self.database.read(|tx| {
            let sql = "SELECT DISTINCT job, kind FROM facts";
            let groups: Vec<(JobId, String)> = tx.rows(sql, [], |row| row.try_into())?;
            groups.iter().try_for_each(|(job, kind)| read_kind(tx, job, kind).map(drop))
        })
    }
}

pub(crate) fn put(
    tx: &Transaction,
    job: &JobId,
    kind: &str,
    owner: &str,
    value: &[u8],
) -> Result<Vec<u8>> {
    if let Some(existing) = read_one(tx, job, kind, owner)? {
        return Ok(existing);
    }
    refuse_purged(tx, job)?;
    // When SQLite rebalances a table it can leave stale copies of rows, which `secure_delete`
    // misses. A page of padding pushes the value onto overflow pages, which never move and are
    // zeroed when freed.
    tx.execute(
        "INSERT INTO facts (job, kind, owner, padding, checksum, value)
         VALUES (?, ?, ?, zeroblob(?), ?, ?)",
        params![job, kind, owner, PAGE_BYTES, fact_checksum(job, kind, owner, value), value],
    )?;
    Ok(value.to_vec())
}

pub(crate) fn delete(tx: &Transaction, job: &JobId, kind: &str, owner: &str) -> Result<()> {
    let sql = "DELETE FROM facts WHERE job = ? AND kind = ? AND owner = ?";
    tx.execute(sql, params![job, kind, owner])
}

pub(crate) fn read_kind(
    tx: &Transaction,
    job: &JobId,
    kind: &str,
) -> Result<Vec<(String, Vec<u8>)>> {
    select(tx, job, kind, "ORDER BY owner", params![job, kind])
}

fn read_one(tx: &Transaction, job: &JobId, kind: &str, owner: &str) -> Result<Option<Vec<u8>>> {
    let mut found = select(tx, job, kind, "AND owner = ?", params![job, kind, owner])?;
    Ok(found.pop().map(|(_, value)| value))
}

fn select(
    tx: &Transaction,
    job: &JobId,
    kind: &str,
    clause: &str,
    params: impl Params,
) -> Result<Vec<(String, Vec<u8>)>> {
    let sql =
        format!("SELECT owner, value, checksum FROM facts WHERE job = ? AND kind = ? {clause}");
    let rows = tx.rows(&sql, params, |row| Ok((row.get(0)?, row.get(1)?, row.get(2)?)))?;
    let verify = |(owner, value, stored): (String, Vec<u8>, Checksum)| {
        if fact_checksum(job, kind, &owner, &value) == stored {
            return Ok((owner, value));
        }
        Err(Error::corrupt(tx.path, format!("the {kind:?} of {owner:?} fails its checksum")))
    };
    rows.into_iter().map(verify).collect()
}

fn fact_checksum(job: &JobId, kind: &str, owner: &str, value: &[u8]) -> Checksum {
    checksum("fact", &[job, kind.as_bytes(), owner.as_bytes(), value])
}
