//! Backs up a whole store to one file, and restores it.
//!
//! A backup is laid out like an object. For each file it has a record with its path, records with its
//! bytes, and an empty one.

use std::fs::{self, File};
use std::io::{self, BufWriter, IntoInnerError, Read, Write};
use std::path::{Component, Path, PathBuf};

use tempfile::NamedTempFile;

use crate::checksum::{Checksum, checksum};
use crate::error::WithPath;
use crate::pools::POOLS_FILE;
use crate::records::{Encoder, Reader};
use crate::store::STATE_FILE;
use crate::{Error, Result, Store, files};

const CHUNK_BYTES: u64 = 1 << 20;
/// A fresh volume may have this entry and still count as empty.
const LOST_AND_FOUND: &str = "lost+found";

impl Store {
    /// Writes the store, as it is at one moment, to a new file that only this user can read. Its
    /// daemon can run meanwhile. `others` are more files to restore beside it, by relative path.
    ///
    /// An unreadable object does not stop the backup. The returned errors say why each such object
    /// is left out or cut short.
    pub fn back_up(&self, to: &Path, others: &[(PathBuf, &[u8])]) -> Result<Vec<Error>> {
        if to.exists() {
            return Err(Error::Exists { path: to.to_owned() });
        }
        self.verify()?;
        // Objects come and go under the write lock, and one that is open outlasts its deletion.
        let mut unread = Vec::new();
        let (state, objects) = self.database.write(|tx| {
            let mut objects = Vec::new();
            for path in files::list_recursively(&self.objects_dir())? {
                match files::if_present(File::open(&path)).at(&path) {
                    Ok(file) => objects.extend(file.map(|file| (path, file))),
                    Err(error) => unread.push(error),
                }
            }
            Ok((tx.image()?, objects))
        })?;

        let temp_file = BufWriter::new(files::temp_file(files::parent(to))?);
        let mut writer =
            BackupWriter { out: Encoder::new(temp_file, backup_name_hash()).at(to)?, to };
        writer.add(Path::new(STATE_FILE), &state[..])?;
        for (path, file) in objects {
            let read =
                writer.add_readable_part(path.strip_prefix(&self.dir).unwrap_or(&path), file)?;
            unread.extend(read.at(&path).err());
        }
        if self.dir.join(POOLS_FILE).exists() {
            writer.add(Path::new(POOLS_FILE), self.copy_pools(files::parent(to))?)?;
        }
        others.iter().try_for_each(|(path, bytes)| writer.add(path, *bytes))?;
        let temp_file =
            writer.out.finish().at(to)?.into_inner().map_err(IntoInnerError::into_error);
        files::publish_new(temp_file.at(to)?, to).map(|()| unread)
    }

    /// Copies the pools' database. The copy is not made with `files::temp_file`, whose lock would block
    /// SQLite's own on macOS and NFS.
    fn copy_pools(&self, dir: &Path) -> Result<NamedTempFile> {
        let copy = NamedTempFile::new_in(dir).at(dir)?;
        self.pools()?.database.copy_to(copy.path()).map(|()| copy)
    }

    /// Unpacks a backup into a folder that is new or empty. `approve` is first given the files in a
    /// staging folder, and may change them. The entry named `last` is moved in after all others.
    pub fn restore<T, E: From<Error>>(
        backup: &Path,
        dir: &Path,
        last: &str,
        approve: impl FnOnce(&Path) -> std::result::Result<T, E>,
    ) -> std::result::Result<T, E> {
        let records =
            Reader::open(File::open(backup).at(backup)?, backup.to_owned(), backup_name_hash());
        let records = records.map_err(as_bad_backup)?;
        files::create_dir(dir)?;
        if entries(dir)?.iter().any(|name| name != Path::new(LOST_AND_FOUND)) {
            return Err(Error::NotEmpty { path: dir.to_owned() }.into());
        }
        files::restrict_dir(dir);
        let staged = tempfile::Builder::new().prefix("restoring").tempdir_in(dir).at(dir)?;
        unpack(&records, backup, staged.path()).map_err(as_bad_backup)?;
        let approved = approve(staged.path())?;

        let mut names = entries(staged.path())?;
        names.sort_by_key(|name| name == Path::new(last));
        for name in names {
            fs::rename(staged.path().join(&name), dir.join(&name)).at(dir)?;
            files::sync_dir(dir)?;
        }
        Ok(approved)
    }
}

struct BackupWriter<'a> {
    out: Encoder<BufWriter<NamedTempFile>>,
    to: &'a Path,
}

impl BackupWriter<'_> {
    fn add(&mut self, path: &Path, contents: impl Read) -> Result<()> {
        self.add_readable_part(path, contents)?.at(path)
    }

    /// Adds as much as can be read. The inner result says whether that was all.
    fn add_readable_part(
        &mut self,
        path: &Path,
        mut contents: impl Read,
    ) -> Result<io::Result<()>> {
        self.out.append(path.as_os_str().as_encoded_bytes()).at(self.to)?;
        let mut chunk = Vec::new();
        loop {
            chunk.clear();
            match contents.by_ref().take(CHUNK_BYTES).read_to_end(&mut chunk) {
                Ok(1..) => self.out.append(&chunk).map(drop).at(self.to)?,
                last => return self.out.append(&[]).at(self.to).map(|_| last.map(drop)),
            }
        }
    }
}

fn unpack(records: &Reader, backup: &Path, into: &Path) -> Result<()> {
    let mut records = (0..records.len()).map(|index| records.read(index));
    while let Some(name) = records.next() {
        let name =
            String::from_utf8(name?).ok().map(PathBuf::from).filter(|name| stays_inside(name));
        let path = into
            .join(name.ok_or_else(|| Error::corrupt(backup, "it names a path outside the home"))?);
        files::create_dir(files::parent(&path))?;
        let mut file = files::temp_file(files::parent(&path))?;
        loop {
            let cut = || Err(Error::corrupt(backup, "its last file is cut short"));
            match records.next().unwrap_or_else(cut)? {
                chunk if chunk.is_empty() => break,
                chunk => file.write_all(&chunk).at(&path)?,
            }
        }
        files::publish_new(file, &path)?;
    }
    if into.join(STATE_FILE).is_file() {
        Ok(())
    } else {
        Err(Error::corrupt(backup, "it holds no state"))
    }
}

/// No path in a home is longer than an object's: its folder, job, kind and owner.
fn stays_inside(path: &Path) -> bool {
    (1..=4).contains(&path.components().count())
        && path.components().all(|part| matches!(part, Component::Normal(_)))
}

fn entries(dir: &Path) -> Result<Vec<PathBuf>> {
    fs::read_dir(dir).at(dir)?.map(|entry| Ok(entry.at(dir)?.file_name().into())).collect()
}

fn as_bad_backup(error: Error) -> Error {
    match error {
        Error::Corrupt { path, detail } => Error::BadBackup { path, detail },
        other => other,
    }
}

fn backup_name_hash() -> Checksum {
    checksum("backup", &[])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_file_that_sqlite_copies_the_pools_to_is_not_locked() {
        let dir = tempfile::tempdir().unwrap();
        let copy = Store::open(&dir).unwrap().copy_pools(dir.path()).unwrap();
        assert!(copy.as_file().metadata().unwrap().len() > 0);
        copy.reopen().unwrap().try_lock().unwrap();
    }

    #[test]
    fn a_backup_with_sound_checksums_cannot_write_outside_the_home() {
        let dir = tempfile::tempdir().unwrap();
        let (backup, outside) = (dir.path().join("backup"), dir.path().join("outside"));
        for path in ["../../outside", outside.to_str().unwrap(), "objects/../../../outside", ""] {
            let mut out = Encoder::new(Vec::new(), backup_name_hash()).unwrap();
            for record in [path.as_bytes(), b"bytes", b""] {
                out.append(record).unwrap();
            }
            fs::write(&backup, out.finish().unwrap()).unwrap();
            let restored =
                Store::restore(&backup, &dir.path().join("home"), "", |_| Result::Ok(()));
            assert!(restored.unwrap_err().to_string().contains("outside the home"), "{path}");
            assert!(!outside.exists());
        }
    }
}
