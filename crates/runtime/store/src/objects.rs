//! Objects: files of records, named by job, kind and owner.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use crate::checksum::{Checksum, checksum};
use crate::error::WithPath;
use crate::jobs::refuse_purged;
use crate::records::{Encoder, Reader};
use crate::reserve::Reserve;
use crate::writeback::Writeback;
use crate::{Error, JobId, ObjectName, Result, Store, files};

/// The most files that a deletion keeps open until it has released the database.
const KEPT_OPEN: usize = 32;

/// An object being written. Nobody sees it before [`Writer::commit`]; dropped, it leaves nothing.
#[derive(Debug)]
pub struct Writer {
    store: Store,
    name: ObjectName,
    path: PathBuf,
    /// This is `None` after a failed write, which may have left half a record. It is unbuffered,
    /// since a buffer would keep copies of secret records.
    encoder: Option<Encoder<NamedTempFile>>,
    reserve: Reserve,
    writeback: Writeback,
}

impl Store {
    /// Starts writing an object. `kind` and `owner` may be any text.
    pub fn create(&self, job: &JobId, kind: &str, owner: &str) -> Result<Writer> {
        let path = self.object_path(job, kind, owner);
        let temp_file = files::temp_file(&self.temp_dir())?;
        let encoder = Encoder::new(temp_file, name_hash(job, kind, owner)).at(&path)?;
        let (encoder, writeback) = (Some(encoder), Writeback::default());
        let name = ObjectName::new(job, kind, owner);
        Ok(Writer {
            store: self.clone(),
            name,
            path,
            encoder,
            reserve: Reserve::default(),
            writeback,
        })
    }

    /// Opens a committed object.
    pub fn object(&self, job: &JobId, kind: &str, owner: &str) -> Result<Option<Reader>> {
        let path = self.object_path(job, kind, owner);
        let file = files::if_present(File::open(&path)).at(&path)?;
        file.map(|file| Reader::open(file, path, name_hash(job, kind, owner))).transpose()
    }

    /// Opens an object that must be there.
    pub fn existing_object(&self, job: &JobId, kind: &str, owner: &str) -> Result<Reader> {
        let missing = || Error::Missing { path: self.object_path(job, kind, owner) };
        self.object(job, kind, owner)?.ok_or_else(missing)
    }

    /// Reads all of an object, and fails if it is damaged or missing.
    pub fn check_object(&self, name: &ObjectName) -> Result<()> {
        let reader = self.existing_object(&name.job, &name.kind, &name.owner)?;
        (0..reader.len()).try_for_each(|index| reader.read(index).map(drop))
    }

    /// Deletes one object. Readers that are open keep working, as after any deletion.
    pub fn delete_object(&self, name: &ObjectName) -> Result<()> {
        let to_delete = self.path_of(name);
        self.delete_where(&name.job, |path| path == to_delete)
    }

    /// Deletes a job's objects of one kind.
    pub fn delete_objects(&self, job: &JobId, kind: &str) -> Result<()> {
        let dir = self.kind_dir(job, kind);
        self.delete_where(job, |path| path.starts_with(&dir))
    }

    /// Deletes a job's objects of every kind.
    pub fn delete_all_objects(&self, job: &JobId) -> Result<()> {
        self.delete_where(job, |_| true)
    }

    /// Deletes a job's objects of every kind but these.
    pub fn delete_other_kinds(&self, job: &JobId, kept: &[&str]) -> Result<()> {
        let kept: Vec<PathBuf> = kept.iter().map(|kind| self.kind_dir(job, kind)).collect();
        self.delete_where(job, |path| !kept.iter().any(|dir| path.starts_with(dir)))
    }

    /// Deletes all of a job's objects but these.
    pub fn delete_other_objects(&self, job: &JobId, kept: &[ObjectName]) -> Result<()> {
        let kept: HashSet<PathBuf> = kept.iter().map(|name| self.path_of(name)).collect();
        self.delete_where(job, |path| !kept.contains(path))
    }

    /// The size of a job's objects, in bytes.
    pub fn object_bytes(&self, job: &JobId) -> Result<u64> {
        files::list_recursively(&self.job_dir(job))?.iter().map(|path| files::size(path)).sum()
    }

    pub(crate) fn sweep_purged_objects(&self) -> Result<()> {
        let dir = self.objects_dir();
        for entry in fs::read_dir(&dir).at(&dir)? {
            let entry = entry.at(&dir)?;
            let mut id = JobId::default();
            if hex::decode_to_slice(entry.file_name().as_encoded_bytes(), &mut id).is_ok() {
                match self.database.read(|tx| refuse_purged(tx, &id)) {
                    Err(Error::Purged(_)) => files::remove_dir(&entry.path())?,
                    other => other?,
                }
            }
        }
        Ok(())
    }

    /// Deletes some of a job's objects. Some files are kept open, to be closed in the background.
    fn delete_where(&self, job: &JobId, should_delete: impl Fn(&Path) -> bool) -> Result<()> {
        let dir = self.job_dir(job);
        let paths = files::list_recursively(&dir).unwrap_or_default();
        let to_delete = paths.iter().filter(|path| should_delete(path));
        let open: Vec<File> = to_delete.take(KEPT_OPEN).flat_map(File::open).collect();
        // The objects leave the manifest first, so that a crash does not make them look lost. On a
        // full disk that fails, and is tried again once deleting the files has made room.
        let unlist =
            || self.database.write(|tx| self.remove_from_manifest(tx, job, &should_delete));
        let _ = unlist();
        let deleted = self.database.write(|tx| {
            files::remove_where(&dir, &should_delete)?;
            self.remove_from_manifest(tx, job, &should_delete)
        });
        if let Err(Error::DiskFull { .. }) = deleted {
            drop(open);
            return unlist();
        }
        if !open.is_empty() {
            files::close_in_background(open);
        }
        deleted
    }
}

impl Writer {
    /// Adds a record. After a failure the writer refuses everything.
    pub fn append(&mut self, record: &[u8]) -> Result<()> {
        let mut encoder = self.take_encoder()?;
        encoder.append(record).at(&self.path)?;
        self.reserve.written(encoder.out().as_file(), record.len());
        self.writeback.written(encoder.out().as_file(), record.len()).at(&self.path)?;
        self.encoder = Some(encoder);
        Ok(())
    }

    /// Makes the object durable and visible. Returns false, and discards this object, if another
    /// writer has already committed one under this name.
    pub fn commit(self) -> Result<bool> {
        self.finish(files::publish)
    }

    /// Makes the object durable and visible in place of one that is damaged or missing.
    pub fn replace(self) -> Result<()> {
        self.finish(files::publish_over)
    }

    fn finish<T>(mut self, publish: fn(NamedTempFile, &Path) -> Result<T>) -> Result<T> {
        let temp_file = self.take_encoder()?.finish().at(&self.path)?;
        self.reserve.release(temp_file.as_file()).at(&self.path)?;
        // The long sync comes first, so that it does not hold up the database.
        self.writeback.wait().and_then(|()| temp_file.as_file().sync_all()).at(&self.path)?;
        // The write lock orders this against deletions and purges, in every process.
        self.store.database.write(|tx| {
            refuse_purged(tx, &self.name.job)?;
            self.store.add_to_manifest(tx, &self.name)?;
            files::create_dir(files::parent(&self.path))?;
            publish(temp_file, &self.path)
        })
    }

    fn take_encoder(&mut self) -> Result<Encoder<NamedTempFile>> {
        let failed = || io::Error::other("an earlier write to it failed");
        self.encoder.take().ok_or_else(failed).at(&self.path)
    }
}

fn name_hash(job: &JobId, kind: &str, owner: &str) -> Checksum {
    checksum("object", &[job, kind.as_bytes(), owner.as_bytes()])
}
