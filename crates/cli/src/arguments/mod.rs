//! The command line's grammar and help.

pub(crate) mod members;
pub(crate) mod pool;
mod reading;
mod settings;

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, CommandFactory, Parser, Subcommand, ValueEnum};
use hushmath_job::Protocol;
use hushmath_net::{Address, Role};
use hushmath_node::Home;

pub(crate) use self::reading::check_distinct;
pub use self::settings::flag;
use crate::work::parse_fingerprint;

const EXIT_CODES: &str = "Exit codes:
  0  done
  1  failed for now, such as a peer that is down: try again
  2  the call, the job or the data is wrong, or the caller is not allowed
  3  not ready
  4  the job has ended for good without a result";

/// Exact answers from data that several organisations may not pool.
///
/// Start with `hushmath demo`.
#[derive(Parser)]
#[command(name = "hushmath", version = version(), after_help = EXIT_CODES)]
pub(crate) struct Arguments {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Run a built-in study with real daemons; needs no files
    Demo,
    /// Draft a job file from samples of the parties' files
    New(New),
    /// Say what a job reads, who learns what from it, and what it costs
    Plan {
        #[command(flatten)]
        job: JobFile,
        /// Also name the daemons that this member's home would use, with addresses and keys
        #[arg(long)]
        home: Option<PathBuf>,
        /// How to print it
        #[arg(long, value_enum, default_value_t)]
        format: PlanFormat,
    },
    /// Check a job and the files given; with all of them, answer it in the clear
    Check(Local),
    /// Run a job on this machine, with a process for each daemon
    Run {
        #[command(flatten)]
        local: Local,
        #[command(flatten)]
        enclave: Enclave,
    },
    /// Make a member's home and key, and print its entry for network.toml
    Keygen(Keygen),
    /// Add, replace, remove or list the entries in a home's network.toml
    #[command(subcommand)]
    Members(members::Command),
    /// Make a ready home for every member of a job, for trials
    Init {
        #[command(flatten)]
        job: JobFile,
        /// The folder for the homes and a copy of the job file
        #[arg(long)]
        dir: PathBuf,
        /// A daemon's address [default: a free port on loopback]
        #[arg(long, value_name = "NAME=HOST:PORT", value_parser = named_address)]
        address: Vec<(String, Address)>,
        #[command(flatten)]
        enclave: Enclave,
    },
    /// Approve a job; a receiver also publishes its key
    Join(Change),
    /// Join a job and upload this party's input; returns once it is durable
    Submit {
        #[command(flatten)]
        at: JobAtHome,
        /// This party's file: CSV, .csv.gz, .xlsx, Parquet, or - for standard input
        #[arg(long, value_name = "FILE")]
        input: PathBuf,
        #[command(flatten)]
        reading: Reading,
        /// Wait for whatever must come first, such as daemons that are starting
        #[arg(long)]
        wait: bool,
        /// Replace the input that this party has submitted, if the computation has not begun
        #[arg(long)]
        replace: bool,
        /// How to print what was read, and what became of it
        #[arg(long, value_enum, default_value_t)]
        format: Report,
    },
    /// Say who has submitted, and what is waited for
    Status {
        #[command(flatten)]
        at: JobAtHome,
        /// How to print it
        #[arg(long, value_enum, default_value_t)]
        format: Report,
    },
    /// Fetch and decrypt a job's result; can be repeated
    Result {
        #[command(flatten)]
        at: JobAtHome,
        /// Wait for the parties that have not submitted
        #[arg(long)]
        wait: bool,
        /// Wait, but no longer than this
        #[arg(long, value_name = "SECONDS", value_parser = seconds)]
        timeout: Option<Duration>,
        /// How to print it
        #[arg(long, value_enum, default_value_t)]
        format: Format,
    },
    /// As a receiver, have a survey go on with the parties that have submitted
    Close(Change),
    /// End a job before any result is released; a party of a survey only withdraws its input
    Cancel(Change),
    /// Save the signed record of who approved a job and what became of it, or check such a record
    Audit(Audit),
    /// List or delete the datasets that a party keeps at the server
    #[command(subcommand)]
    Dataset(Dataset),
    /// Keep records for many requesters on one server, which cannot tell whose each is
    #[command(subcommand)]
    Pool(pool::Command),
    /// List, cancel or purge the jobs that a home holds
    #[command(subcommand)]
    Jobs(Jobs),
    /// Check a home, and try every daemon in its network.toml
    Doctor(AtHome),
    /// Change a member's key, without stranding a job
    #[command(subcommand)]
    Key(Key),
    /// Write a home to one file; its daemon can run meanwhile
    Backup {
        #[command(flatten)]
        at: AtHome,
        /// The new file, which will hold the private keys
        #[arg(long, value_name = "FILE")]
        out: PathBuf,
    },
    /// Make a home from a backup
    Restore {
        /// The file that `hushmath backup` wrote
        backup: PathBuf,
        /// A folder that is new or empty
        #[arg(long)]
        home: PathBuf,
        /// What becomes of the jobs that a daemon had open
        #[arg(long, value_enum)]
        open_jobs: Option<OpenJobs>,
    },
    /// Print a script that completes these commands in a shell
    Completions { shell: clap_complete::Shell },
    /// One of the daemons of `run`
    #[command(hide = true)]
    ChildDaemon { deployment: PathBuf, name: String, enclave_image: Option<PathBuf> },
}

#[derive(Subcommand)]
pub(crate) enum Dataset {
    /// Show each dataset, and what a job over it must declare
    List(AtHome),
    /// Delete a dataset for good
    Delete {
        /// Its name in job files
        name: String,
        #[command(flatten)]
        at: AtHome,
    },
}

#[derive(Subcommand)]
pub(crate) enum Jobs {
    /// Show each job, how it stands and what it stores here
    List {
        #[command(flatten)]
        at: AtHome,
        /// How to print it
        #[arg(long, value_enum, default_value_t)]
        format: Report,
    },
    /// End a job, and delete its inputs and keys; released replies stay until a purge
    Cancel {
        /// Its name, or the start of its id
        job: String,
        #[command(flatten)]
        at: AtHome,
    },
    /// Delete all that the home holds of a job that has ended, its result too
    Purge {
        /// Its name, or the start of its id
        job: String,
        #[command(flatten)]
        at: AtHome,
        /// In a participant's home: do not ask its server or player whether the job has ended
        #[arg(long)]
        force: bool,
    },
}

#[derive(Subcommand)]
pub(crate) enum Key {
    /// Make a new key, and print the entry for network.toml that puts it into use
    Rotate(AtHome),
    /// Show each key in the home, and what needs it
    List(AtHome),
    /// Delete the former keys that neither network.toml nor any job has
    Prune(AtHome),
}

#[derive(Clone, Copy, ValueEnum)]
pub(crate) enum OpenJobs {
    /// They go on; safe if none has released a result since the backup
    Resume,
    /// They end
    Abort,
}

#[derive(Args)]
pub(crate) struct AtHome {
    /// This member's home
    #[arg(long)]
    home: PathBuf,
}

impl AtHome {
    pub(crate) fn open(&self) -> crate::Result<Home> {
        Home::open(&self.home)
    }
}

#[derive(Args)]
pub(crate) struct JobFile {
    /// The job file
    #[arg(value_name = "JOB")]
    pub path: PathBuf,
    /// Use this protocol, not the file's
    #[arg(long)]
    pub protocol: Option<Protocol>,
}

/// A job with its parties' files, all on this machine.
#[derive(Args)]
pub(crate) struct Local {
    #[command(flatten)]
    pub job: JobFile,
    /// A party's file: CSV, .csv.gz, .xlsx, Parquet, or - for standard input
    #[arg(long, value_name = "PARTY=FILE", value_parser = named_file)]
    pub input: Vec<(String, PathBuf)>,
    #[command(flatten)]
    pub reading: Reading,
    /// How to print the result
    #[arg(long, value_enum, default_value_t)]
    pub format: Format,
}

/// A job, and a member of it.
#[derive(Args)]
pub(crate) struct JobAtHome {
    /// The job file
    pub job: PathBuf,
    /// This member's home
    #[arg(long)]
    pub home: PathBuf,
    /// Do nothing unless the job file has this fingerprint, from `hushmath plan`
    #[arg(long, value_name = "HEX", value_parser = parse_fingerprint)]
    pub fingerprint: Option<[u8; 32]>,
}

/// A member's change to a job.
#[derive(Args)]
pub(crate) struct Change {
    #[command(flatten)]
    pub at: JobAtHome,
    /// How to print how the job then stands
    #[arg(long, value_enum, default_value_t)]
    pub format: Report,
}

#[derive(Args)]
pub(crate) struct Audit {
    /// The job file
    #[arg(required_unless_present = "verify", requires = "home")]
    pub job: Option<PathBuf>,
    /// This member's home; with --verify, a home whose network.toml must have the record's keys
    #[arg(long)]
    pub home: Option<PathBuf>,
    /// Write the record to this new file, not to standard output
    #[arg(long, value_name = "FILE")]
    pub out: Option<PathBuf>,
    /// Check this record without calling anybody, and exit 2 if it was altered
    #[arg(long, value_name = "FILE", conflicts_with_all = ["job", "out"])]
    pub verify: Option<PathBuf>,
}

#[derive(Args, Default)]
pub(crate) struct Reading {
    /// The sheet of a workbook to read, where several fit
    #[arg(long, value_name = "[PARTY=]SHEET")]
    pub sheet: Vec<String>,
    /// How to read a number like 1,234, where the file leaves doubt
    #[arg(long, value_name = "[PARTY=]point|comma")]
    pub decimal_mark: Vec<String>,
    /// The encoding of a text file that is not UTF-8, such as windows-1252
    #[arg(long, value_name = "[PARTY=]ENCODING")]
    pub encoding: Vec<String>,
    /// Read a row that adds up others as data; for one party, write PARTY=yes
    #[arg(long, value_name = "[PARTY=]yes|no", num_args = 0..=1)]
    pub keep_totals: Vec<String>,
}

/// The command line, with `yes` written out for a bare `--keep-totals`, so that a file's name after
/// it is not taken for its value.
pub(crate) fn spelt_out(mut words: Vec<OsString>) -> Vec<OsString> {
    for at in 0..words.len() {
        let next = words.get(at + 1).and_then(|word| word.to_str()).unwrap_or_default();
        let is_value = matches!(next, "yes" | "no") || next.contains('=') && !next.starts_with('-');
        if words[at] == "--keep-totals" && !is_value {
            words[at].push("=yes");
        }
    }
    words
}

/// Whether the command line has `--format json`, however wrong the rest of it is.
pub(crate) fn asks_for_json(words: &[OsString]) -> bool {
    words.iter().any(|word| word == "--format=json")
        || words.windows(2).any(|pair| pair == ["--format", "json"])
}

#[derive(Args)]
pub(crate) struct New {
    /// Samples, each of a party that is named after its file
    #[arg(value_name = "FILE", required_unless_present = "input")]
    pub files: Vec<PathBuf>,
    /// A party and its sample
    #[arg(long, value_name = "PARTY=FILE", value_parser = named_file)]
    pub input: Vec<(String, PathBuf)>,
    #[command(flatten)]
    pub reading: Reading,
    /// The job's name
    #[arg(long, default_value = "study")]
    pub name: String,
    /// Write the draft to this new file, not to standard output
    #[arg(long, value_name = "FILE")]
    pub out: Option<PathBuf>,
}

#[derive(Args)]
pub(crate) struct Keygen {
    /// The folder for the member's key and state
    #[arg(long)]
    pub home: PathBuf,
    /// The member's name, as job files have it
    #[arg(long)]
    pub name: String,
    /// party (receivers too), server, dealer, proxy, player or enclave
    #[arg(long, default_value = "party")]
    pub role: Role,
    /// Where others reach a daemon
    #[arg(long, value_name = "HOST:PORT")]
    pub address: Option<Address>,
    /// The party that a player computes for
    #[arg(long, value_name = "NAME")]
    pub owner: Option<String>,
    #[command(flatten)]
    pub enclave: Enclave,
}

#[derive(Args)]
#[command(next_help_heading = "For prefhe-sgx")]
pub(crate) struct Enclave {
    /// The enclave's image, from `make enclave`
    #[arg(long, value_name = "FILE")]
    pub enclave_image: Option<PathBuf>,
    /// Do without SGX, and so without any protection: for trials
    #[arg(long)]
    pub simulate_enclave: bool,
}

#[derive(Clone, Copy, Default, ValueEnum)]
pub(crate) enum Format {
    #[default]
    Table,
    Csv,
    Json,
    Html,
}

#[derive(Clone, Copy, Default, ValueEnum)]
pub(crate) enum PlanFormat {
    #[default]
    #[value(alias = "table")]
    Text,
    Json,
    Html,
}

#[derive(Clone, Copy, Default, ValueEnum)]
pub(crate) enum Report {
    #[default]
    #[value(alias = "table")]
    Text,
    Json,
}

/// With what a report of a fault or of a speed needs.
pub(crate) fn version() -> String {
    let all = [
        ("sgx", cfg!(feature = "sgx")),
        ("she", cfg!(feature = "she")),
        ("tfhe", cfg!(feature = "tfhe")),
    ];
    let features: Vec<&str> = all.into_iter().filter_map(|(name, on)| on.then_some(name)).collect();
    format!(
        "{} (features: {}; SIMD: {})",
        env!("CARGO_PKG_VERSION"),
        if features.is_empty() { "none".to_owned() } else { features.join(", ") },
        hushmath_ring::kernel_name()
    )
}

pub(crate) fn completions(shell: clap_complete::Shell) -> crate::Result<()> {
    // The generator panics if it cannot write.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Arguments::command(), "hushmath", &mut script);
    crate::terminal::emit(|out| out.write_all(&script))
}

fn named_file(text: &str) -> Result<(String, PathBuf), String> {
    let named = text.split_once('=').filter(|(name, file)| !name.is_empty() && !file.is_empty());
    named
        .map(|(name, file)| (name.to_owned(), file.into()))
        .ok_or_else(|| "name the party too, as in acme=pay.csv".to_owned())
}

fn named_address(text: &str) -> Result<(String, Address), String> {
    let (name, address) =
        text.split_once('=').ok_or("name the daemon too, as in server=10.0.0.5:7400")?;
    Ok((name.to_owned(), address.parse().map_err(|error| format!("{error}"))?))
}

fn seconds(text: &str) -> Result<Duration, String> {
    let duration = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    duration.ok_or_else(|| "give a number of seconds, such as 60".to_owned())
}
