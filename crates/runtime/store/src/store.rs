//! A store's folder, and where each of its files lies in it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::checksum::checksum;
use crate::database::{self, Database};
use crate::error::WithPath;
use crate::{Error, JobId, ObjectName, Result, files};

pub(crate) const STATE_FILE: &str = "state.db";
const OBJECTS: &str = "objects";

/// The state kept in one folder. Clones share a database connection.
#[derive(Clone, Debug)]
pub struct Store {
    pub(crate) dir: PathBuf,
    pub(crate) database: Arc<Database>,
}

impl Store {
    /// Opens the store in `dir`, creating it if need be. Only this user can read it.
    pub fn open(dir: impl AsRef<Path>) -> Result<Self> {
        let dir = std::path::absolute(&dir).at(dir.as_ref())?;
        files::create_dir(&dir)?;
        files::restrict_dir(&dir);
        // The database is made first. Starting afresh without it would forget what was accepted.
        if dir.join(OBJECTS).exists() && !dir.join(STATE_FILE).exists() {
            return Err(Error::corrupt(&dir.join(STATE_FILE), "it is missing"));
        }
        let database = Arc::new(Database::open(dir.join(STATE_FILE), &database::STATE)?);
        let store = Self { dir, database };
        files::create_dir(&store.temp_dir())?;
        files::create_dir(&store.objects_dir())?;
        Ok(store)
    }

    /// A number that changes whenever another connection has written. Clones of this store share
    /// its connection.
    pub fn data_version(&self) -> Result<i64> {
        let rows = self.database.read(|tx| tx.rows("PRAGMA data_version", [], |row| row.get(0)));
        Ok(rows?.pop().unwrap_or_default())
    }

    /// How many more bytes this user may write to the store's disk.
    pub fn available_bytes(&self) -> Result<u64> {
        fs4::available_space(&self.dir).at(&self.dir)
    }

    /// The size of the store's disk, in bytes.
    pub fn total_bytes(&self) -> Result<u64> {
        fs4::total_space(&self.dir).at(&self.dir)
    }

    /// The folder for files that need not outlive the process.
    pub fn temp_dir(&self) -> PathBuf {
        self.dir.join("tmp")
    }

    pub(crate) fn objects_dir(&self) -> PathBuf {
        self.dir.join(OBJECTS)
    }

    pub(crate) fn job_dir(&self, job: &JobId) -> PathBuf {
        self.objects_dir().join(hex::encode(job))
    }

    pub(crate) fn kind_dir(&self, job: &JobId, kind: &str) -> PathBuf {
        self.job_dir(job).join(file_name(kind))
    }

    pub(crate) fn object_path(&self, job: &JobId, kind: &str, owner: &str) -> PathBuf {
        self.kind_dir(job, kind).join(file_name(owner))
    }

    pub(crate) fn path_of(&self, name: &ObjectName) -> PathBuf {
        self.object_path(&name.job, &name.kind, &name.owner)
    }
}

/// The file name for a kind or an owner: a readable prefix for operators, and a hash that keeps any
/// two texts apart on any file system.
fn file_name(text: &str) -> String {
    let plain = |c: &char| c.is_ascii_alphanumeric() || matches!(c, '_' | '-');
    let readable: String = text.chars().filter(plain).take(64).collect();
    format!("{readable}_{}", hex::encode(&checksum("file name", &[text.as_bytes()])[..16]))
}
