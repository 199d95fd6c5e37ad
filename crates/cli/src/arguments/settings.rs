//! The flags that stand for the settings in the libraries' messages.

use hushmath_text::Setting;

/// How the command line spells a setting.
pub fn flag(setting: Setting) -> &'static str {
    match setting {
        Setting::Home => "--home",
        Setting::Wait => "--wait",
        Setting::Force => "--force",
        Setting::Replace => "--replace",
        Setting::ResumeOpenJobs => "--open-jobs resume",
        Setting::AbortOpenJobs => "--open-jobs abort",
        Setting::Sheet => "--sheet",
        Setting::DecimalMark => "--decimal-mark",
        Setting::Encoding => "--encoding",
        Setting::KeepTotals => "--keep-totals",
        Setting::MaxJobs => "--max-jobs",
        Setting::MaxStored => "--max-stored",
        Setting::MaxQueries => "--max-queries",
        Setting::MaxRate => "--max-rate",
        Setting::MaxConnections => "--max-connections",
        Setting::JobLifetime => "--expire-after",
        Setting::EnclaveImage => "--enclave-image",
        Setting::SimulateEnclave => "--simulate-enclave",
        Setting::Pccs => "--pccs",
        Setting::PoolName => "--pool",
        Setting::PoolBits => "--bits",
        Setting::PoolMax => "--max",
        Setting::PoolColumns => "--columns",
    }
}
