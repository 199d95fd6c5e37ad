//! The settings that a remedy can point to.
//!
//! One setting is a flag to the command line and a field or an argument to a program that embeds
//! the libraries. A library writes a [`Setting`] into its message, and the program says how each is
//! spelt. That holds for the whole process, since a daemon words its refusals before it sends them.

use std::fmt;
use std::sync::OnceLock;

static SPELLING: OnceLock<fn(Setting) -> &'static str> = OnceLock::new();

/// Something that a user can set to put an error right. It displays as the program spells it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "`in_libraries` names the documented item behind each")]
pub enum Setting {
    Home,
    Wait,
    Force,
    Replace,
    ResumeOpenJobs,
    AbortOpenJobs,
    Sheet,
    DecimalMark,
    Encoding,
    KeepTotals,
    MaxJobs,
    MaxStored,
    MaxQueries,
    MaxRate,
    MaxConnections,
    JobLifetime,
    EnclaveImage,
    SimulateEnclave,
    Pccs,
    PoolName,
    PoolBits,
    PoolMax,
    PoolColumns,
}

impl Setting {
    /// Has all later messages spell settings so. Only the first call counts.
    pub fn spell_with(spelling: fn(Setting) -> &'static str) {
        SPELLING.get_or_init(|| spelling);
    }

    fn in_libraries(self) -> &'static str {
        match self {
            Setting::Home => "dir",
            Setting::Wait => "Client::waiting",
            Setting::Force => "force",
            Setting::Replace => "Client::replacing",
            Setting::ResumeOpenJobs => "OpenJobs::Resume",
            Setting::AbortOpenJobs => "OpenJobs::Abort",
            Setting::Sheet => "Source::sheet",
            Setting::DecimalMark => "Source::decimal_mark",
            Setting::Encoding => "Source::encoding",
            Setting::KeepTotals => "Source::keep_totals",
            Setting::MaxJobs => "Options::max_jobs",
            Setting::MaxStored => "Options::max_stored",
            Setting::MaxQueries => "Options::max_queries",
            Setting::MaxRate => "Options::max_rate",
            Setting::MaxConnections => "Options::max_connections",
            Setting::JobLifetime => "Options::job_lifetime",
            Setting::EnclaveImage => "Options::enclave_image or EnclaveSetup::image",
            Setting::SimulateEnclave => "EnclaveSetup::simulated",
            Setting::Pccs => "Options::pccs",
            Setting::PoolName => "the pool's name",
            Setting::PoolBits => "Content::Bits",
            Setting::PoolMax => "Content::Max",
            Setting::PoolColumns => "the headers",
        }
    }
}

impl fmt::Display for Setting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(SPELLING.get().map_or(self.in_libraries(), |spelling| spelling(*self)))
    }
}
