//! How another process has a home's daemon reload, and learns that it has.
//!
//! The daemon holds a lock for as long as it takes requests, which the system drops when it dies. A
//! request is an empty file. The daemon deletes those that it saw before it reloaded, or renames
//! them if it could not. No process id is involved, so this works across containers too.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::Home;
use super::keys::unusable;
use crate::{Error, Result};

const FOLDER: &str = "reloads";
const LOCK_FILE: &str = "reloads.lock";
const ASKED: &str = "asked";
const REFUSED: &str = "refused";
const PATIENCE: Duration = Duration::from_secs(30);
const POLL_INTERVAL: Duration = Duration::from_millis(20);

/// A daemon's end of the requests. While it exists, others take the daemon to be running.
#[doc(hidden)]
pub struct ReloadRequests {
    folder: PathBuf,
    _lock: File,
}

#[doc(hidden)]
impl Home {
    /// Starts to take requests. The caller must hold the store's lock, and reload afterwards.
    pub fn take_reload_requests(&self) -> Result<ReloadRequests> {
        let (folder, path) = (self.dir.join(FOLDER), self.dir.join(LOCK_FILE));
        fs::create_dir_all(&folder).map_err(|error| unusable(&folder, &error))?;
        let lock = File::options().append(true).create(true).open(&path);
        let lock = lock.and_then(|file| file.lock().map(|()| file));
        Ok(ReloadRequests { folder, _lock: lock.map_err(|error| unusable(&path, &error))? })
    }
}

impl ReloadRequests {
    /// Calls `reload` once if any requests wait, answers them, and says whether there were any.
    pub fn answer(&self, reload: impl FnOnce() -> Result<()>) -> Result<bool> {
        let files = fs::read_dir(&self.folder).into_iter().flatten().flatten();
        let is_request = |path: &PathBuf| path.extension().is_some_and(|end| end == ASKED);
        let requests: Vec<PathBuf> = files.map(|file| file.path()).filter(is_request).collect();
        if requests.is_empty() {
            return Ok(false);
        }
        let outcome = reload();
        for request in requests {
            // Whoever asked may have given up, and taken the request back.
            let _ = match outcome {
                Ok(()) => fs::remove_file(&request),
                Err(_) => fs::rename(&request, request.with_extension(REFUSED)),
            };
        }
        outcome.map(|()| true)
    }
}

/// Waits until the daemon of the home in `dir` has reloaded. It gives `false` if none is running.
pub(super) fn request(dir: &Path) -> Result<bool> {
    let (folder, lock) = (dir.join(FOLDER), dir.join(LOCK_FILE));
    let is_running = || is_locked(&lock).map_err(|error| unusable(&lock, &error));
    if !is_running()? {
        return Ok(false);
    }
    let request = tempfile::Builder::new().suffix(&format!(".{ASKED}")).tempfile_in(&folder);
    let request = request.map_err(|error| unusable(&folder, &error))?.into_temp_path();
    let asked_at = Instant::now();
    while request.try_exists().map_err(|error| unusable(&request, &error))? {
        if !is_running()? {
            return Ok(false);
        }
        if asked_at.elapsed() > PATIENCE {
            let seconds = PATIENCE.as_secs();
            return Err(Error::temporary(format!("its daemon has not answered for {seconds} s"))
                .with_remedy("repeat this command, or restart the daemon"));
        }
        std::thread::sleep(POLL_INTERVAL);
    }
    match fs::remove_file(request.with_extension(REFUSED)) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(true),
        _ => Err(Error::invalid("its daemon refused to reload, and keeps the entries that it had")
            .with_remedy("see why in its log; a new name or role of its own takes a restart")),
    }
}

fn is_locked(path: &Path) -> io::Result<bool> {
    let file = match File::open(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(false),
        file => file?,
    };
    match file.try_lock_shared() {
        Ok(()) => Ok(false),
        Err(TryLockError::WouldBlock) => Ok(true),
        Err(TryLockError::Error(error)) => Err(error),
    }
}
