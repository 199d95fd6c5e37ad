//! **Internal to Hushmath: any release may change it. Use `hushmath-node`.**
//!
//! A member's durable state. It holds *jobs*; their *facts*, which are small write-once values in
//! SQLite; their *objects*, which are files of large records such as ciphertexts; and *pools* of
//! encrypted records. Facts and objects are named by a job, a kind and an owner, all of which the
//! caller chooses.
//!
//! Whatever a call reports as stored has reached the disk, undamaged data is never replaced, and
//! everything read back is checked against a checksum. Calls block, so async code should make them
//! on a blocking thread. Several processes may share a store, though only one daemon.
//!
//! ```
//! use hushmath_store::{NewJob, Opened, Store};
//!
//! let home = tempfile::tempdir()?;
//! let store = Store::open(home.path())?;
//! let id = [1; 32];
//! let job = NewJob { id, name_key: [2; 32], definition: b"payroll".to_vec(), expires_at: 99 };
//! assert!(matches!(store.open_job(job)?, Opened::New(_)));
//!
//! assert_eq!(store.put_once(&id, "key", "acme", b"first")?, b"first");
//! assert_eq!(store.put_once(&id, "key", "acme", b"second")?, b"first");
//!
//! let mut writer = store.create(&id, "input", "acme")?;
//! writer.append(b"a ciphertext")?;
//! assert!(writer.commit()?);
//! let reader = store.object(&id, "input", "acme")?.ok_or("no input")?;
//! assert_eq!(reader.read(0)?, b"a ciphertext");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod backup;
mod checksum;
mod database;
mod error;
mod facts;
mod files;
mod jobs;
mod locks;
mod manifest;
mod names;
mod objects;
mod pools;
mod queries;
mod records;
mod reserve;
mod store;
mod temporary;
mod writeback;

pub use error::{Error, Result};
pub use facts::FactEdit;
pub use files::{replace_private, write_private};
pub use jobs::{JobRow, NewJob, Opened};
pub use locks::Lock;
pub use names::{JobId, ObjectName};
pub use objects::Writer;
pub use pools::{Batch, Committed, Listing, Pools, RecordId, Summary};
pub use records::Reader;
pub use store::Store;
pub use temporary::{TemporaryReader, TemporaryWriter};
