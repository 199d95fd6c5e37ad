//! The grammar of `hushmath members`.

use std::path::PathBuf;

use clap::{Args, Subcommand};
use hushmath_net::Fingerprint;

use super::Report;

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Add the entries that `keygen` printed; creates network.toml if need be
    Add(Entries),
    /// Put entries in place of those of the same names, as after `key rotate`
    Replace(Entries),
    /// Remove entries, which shuts those members out
    Remove {
        /// The members' names
        #[arg(value_name = "NAME", required = true)]
        names: Vec<String>,
        /// Remove only the keys that they had before a `key rotate`
        #[arg(long)]
        former_keys: bool,
        #[command(flatten)]
        at: Editing,
    },
    /// Show each entry with its fingerprint
    List {
        /// This member's home
        #[arg(long)]
        home: PathBuf,
        /// How to print it
        #[arg(long, value_enum, default_value_t)]
        format: Report,
    },
}

#[derive(Args)]
pub(crate) struct Entries {
    /// Files with one or more entries each, or - for standard input
    #[arg(value_name = "FILE", required = true)]
    pub files: Vec<PathBuf>,
    #[command(flatten)]
    pub at: Editing,
}

#[derive(Args)]
pub(crate) struct Editing {
    /// The home to change; a daemon that runs there takes the change at once
    #[arg(long)]
    pub home: PathBuf,
    /// Do nothing unless the entry has this fingerprint; give one for each entry
    #[arg(long, value_name = "DIGITS")]
    pub fingerprint: Vec<Fingerprint>,
}
