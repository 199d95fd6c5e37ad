//! Limits on a job file that several parts of the crate enforce.

/// The size of the longest job file, in bytes.
pub const MAX_FILE_BYTES: usize = 1 << 20;
/// The size of the longest [`Job::canonical`](crate::Job::canonical) form, which repeats a party's
/// name on each of its lines.
pub const MAX_CANONICAL_BYTES: usize = 6 << 20;

pub(crate) const MAX_MEMBER_NAME_BYTES: usize = 64;
pub(crate) const MAX_NESTING: usize = 200;
pub(crate) const MAX_PARTIES: usize = 1000;
pub(crate) const MAX_POSITIONS: u32 = 20_000_000;
pub(crate) const MAX_PROXIES: u64 = 8;
