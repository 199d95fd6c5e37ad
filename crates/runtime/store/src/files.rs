//! Private files and folders that appear whole or not at all.

use std::fs::{self, DirBuilder, File, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use crate::error::{Error, Result, WithPath};

/// Writes a new file that only this user can read, atomically and durably. Missing folders are
/// created, equally private. Fails with [`Error::Exists`] rather than replace a file.
pub fn write_private(path: impl AsRef<Path>, bytes: &[u8]) -> Result<()> {
    let path = path.as_ref();
    publish_new(temp_file_with(path, bytes)?, path)
}

/// Like [`write_private`], but takes the place of a file that is there.
pub fn replace_private(path: impl AsRef<Path>, bytes: &[u8]) -> Result<()> {
    let path = path.as_ref();
    let temp_file = temp_file_with(path, bytes)?;
    temp_file.as_file().sync_all().at(path)?;
    publish_over(temp_file, path)
}

/// Durably renames a synced temporary file to `path`, replacing any file that is there.
pub(crate) fn publish_over(temp_file: NamedTempFile, path: &Path) -> Result<()> {
    temp_file.persist(path).map_err(|failed| failed.error).at(path)?;
    sync_dir(parent(path))
}

fn temp_file_with(path: &Path, bytes: &[u8]) -> Result<NamedTempFile> {
    create_dir(parent(path))?;
    let mut file = temp_file(parent(path))?;
    file.as_file_mut().write_all(bytes).at(path).map(|()| file)
}

/// Syncs a temporary file and [publishes](publish) it, but fails if `path` exists.
pub(crate) fn publish_new(temp_file: NamedTempFile, path: &Path) -> Result<()> {
    temp_file.as_file().sync_all().at(path)?;
    if publish(temp_file, path)? { Ok(()) } else { Err(Error::Exists { path: path.to_owned() }) }
}

/// A temporary file of mode 0600, which is deleted unless it is published. It is locked, so that
/// [`remove_abandoned_temp_files`] can tell that its writer is alive.
pub(crate) fn temp_file(dir: &Path) -> Result<NamedTempFile> {
    let file = NamedTempFile::new_in(dir).at(dir)?;
    file.as_file().lock().at(file.path())?;
    Ok(file)
}

/// Durably renames a synced temporary file to `path`, or returns false if `path` exists.
pub(crate) fn publish(temp_file: NamedTempFile, path: &Path) -> Result<bool> {
    let placed = match temp_file.persist_noclobber(path) {
        Ok(_) => true,
        Err(failed) if failed.error.kind() == ErrorKind::AlreadyExists => false,
        Err(failed) => return Err(failed.error).at(path),
    };
    // A writer that lost the race syncs too, since its caller will rely on a file that the winner
    // may not have synced yet.
    sync_dir(parent(path))?;
    Ok(placed)
}

/// Removes the temporary files in `dir` whose writers have died.
pub(crate) fn remove_abandoned_temp_files(dir: &Path) -> Result<()> {
    for entry in fs::read_dir(dir).at(dir)? {
        let path = entry.at(dir)?.path();
        // Over NFS, only a file that is open for writing can be locked.
        if path.is_file()
            && let Some(file) = if_present(File::options().write(true).open(&path)).at(&path)?
            && file.try_lock().is_ok()
        {
            if_present(fs::remove_file(&path)).at(&path)?;
        }
    }
    Ok(())
}

/// Durably creates `dir` and its missing ancestors, with mode 0700.
pub(crate) fn create_dir(dir: &Path) -> Result<()> {
    if dir.is_dir() {
        return Ok(());
    }
    if parent(dir) != dir {
        create_dir(parent(dir))?;
    }
    DirBuilder::new().recursive(true).mode(0o700).create(dir).at(dir)?;
    sync_dir(parent(dir))
}

/// Denies other users access to an existing folder, unless it is a shared one like `/tmp`.
pub(crate) fn restrict_dir(dir: &Path) {
    const STICKY: u32 = 0o1000;
    let mode = fs::metadata(dir).map(|metadata| metadata.permissions().mode());
    if mode.is_ok_and(|mode| mode & 0o077 != 0 && mode & STICKY == 0) {
        // A mounted volume may belong to another user. All that we put in it is private anyway.
        let _ = fs::set_permissions(dir, Permissions::from_mode(0o700));
    }
}

/// Durably removes `dir` and all in it, if it is there.
pub(crate) fn remove_dir(dir: &Path) -> Result<()> {
    if if_present(fs::remove_dir_all(dir)).at(dir)?.is_some() {
        sync_dir(parent(dir))?;
    }
    Ok(())
}

/// Durably removes some of the files under `dir`, and the folders that are then empty.
pub(crate) fn remove_where(dir: &Path, should_delete: &impl Fn(&Path) -> bool) -> Result<()> {
    let Some(entries) = if_present(fs::read_dir(dir)).at(dir)? else { return Ok(()) };
    let mut has_changed = false;
    for entry in entries {
        let entry = entry.at(dir)?;
        let path = entry.path();
        if entry.file_type().at(&path)?.is_dir() {
            remove_where(&path, should_delete)?;
        } else if should_delete(&path) {
            if_present(fs::remove_file(&path)).at(&path)?;
            has_changed = true;
        }
    }
    match fs::remove_dir(dir) {
        Ok(()) => sync_dir(parent(dir)),
        Err(error) if has_changed && error.kind() != ErrorKind::NotFound => sync_dir(dir),
        Err(_) => Ok(()),
    }
}

/// Closes deleted files on another thread, if one can be had. A file's blocks are freed at its last
/// close, which is slow for a long file.
pub(crate) fn close_in_background(files: impl Send + 'static) {
    let _ = std::thread::Builder::new().spawn(move || drop(files));
}

/// The files in `dir` and its folders. What vanishes meanwhile is left out.
pub(crate) fn list_recursively(dir: &Path) -> Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    for entry in if_present(fs::read_dir(dir)).at(dir)?.into_iter().flatten() {
        let entry = entry.at(dir)?;
        match entry.file_type().at(dir)?.is_dir() {
            true => found.extend(list_recursively(&entry.path())?),
            false => found.push(entry.path()),
        }
    }
    Ok(found)
}

/// A file's size in bytes, or zero if it does not exist.
pub(crate) fn size(path: &Path) -> Result<u64> {
    Ok(if_present(fs::metadata(path)).at(path)?.map_or(0, |metadata| metadata.len()))
}

pub(crate) fn if_present<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}

pub(crate) fn parent(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

pub(crate) fn sync_dir(dir: &Path) -> Result<()> {
    File::open(dir).and_then(|folder| folder.sync_all()).at(dir)
}
