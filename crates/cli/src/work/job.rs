//! Reads a job file.

use std::path::Path;
use std::sync::Arc;

use hushmath_job::{Job, Protocol};
use hushmath_node::Prepared;

use super::console::Console;
use super::progress::Bar;
use crate::{Result, files};

/// Reads and plans a job, under another protocol than its file's if one is given.
pub fn read_job(
    console: &Console,
    path: &Path,
    protocol: Option<Protocol>,
) -> Result<Arc<Prepared>> {
    prepare(console, path, &files::job_text(path)?, protocol)
}

pub(crate) fn prepare(
    console: &Console,
    path: &Path,
    text: &str,
    protocol: Option<Protocol>,
) -> Result<Arc<Prepared>> {
    let job = Job::parse(&path.to_string_lossy(), text)?;
    let protocol = protocol.unwrap_or(job.protocol());
    let job = job.with_protocol(protocol);
    job.warnings().iter().for_each(|warning| console.warn(warning));
    let _bar = Bar::doing(console, "job", "planning");
    Prepared::new(job).map(Arc::new)
}

/// Reads a job's fingerprint. A part will not do, since another job could be made to share it.
pub fn parse_fingerprint(text: &str) -> Result<[u8; 32], &'static str> {
    hex::FromHex::from_hex(text.trim())
        .map_err(|_| "give all 64 hex digits from the first line of `hushmath plan`")
}
