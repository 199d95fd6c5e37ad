//! The commands of `hushmath pool`.

#[cfg(any(test, fuzzing))]
pub mod fuzzing;
mod input;

use std::path::{Path, PathBuf};

use clap::{Args, Subcommand};
use hushmath_net::Address;
use hushmath_node::Home;
use hushmath_node::pool::{Content, EnrolmentKey, Mode, Pool, Receipt, Shape, create_trial_homes};
use hushmath_text::{counted, printable, shown};
use serde_json::json;

use crate::arguments::{Reading, Report};
use crate::terminal::{emit, emit_json, emit_or_fail, tell};
use crate::{Error, Result};

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Make a ready home for a server and for each member, for trials
    Init {
        /// The folder for the homes
        #[arg(long)]
        dir: PathBuf,
        /// A requester or a contributor
        #[arg(long, value_name = "NAME", required = true)]
        member: Vec<String>,
        /// The server's address [default: a free port on loopback]
        #[arg(long, value_name = "HOST:PORT")]
        address: Option<Address>,
    },
    /// Become a requester, and write the key file that contributors need
    Key(Key),
    /// Encrypt records for a requester and store all or none; prints a receipt for each
    Add {
        #[command(flatten)]
        place: Place,
        /// The requester's key file
        #[arg(long, value_name = "FILE")]
        key: PathBuf,
        /// Templates, one a line, or a table of whole numbers; - for standard input
        #[arg(long, value_name = "FILE")]
        input: PathBuf,
        #[command(flatten)]
        reading: Reading,
    },
    /// Take records out again, all or none
    Remove {
        #[command(flatten)]
        place: Place,
        /// As `pool add` printed them
        #[arg(value_name = "RECEIPT", required = true)]
        receipts: Vec<Receipt>,
    },
    /// Say whether any of this requester's templates is near a probe
    Match {
        #[command(flatten)]
        place: Place,
        /// One template; - for standard input
        #[arg(long, value_name = "FILE")]
        input: PathBuf,
        /// The most bits in which a match may differ
        #[arg(long, value_name = "BITS")]
        within: u32,
        /// How to print it
        #[arg(long, value_enum, default_value_t)]
        format: Report,
    },
    /// Add up each column of this requester's rows
    Sum {
        #[command(flatten)]
        place: Place,
        /// How to print it
        #[arg(long, value_enum, default_value_t)]
        format: Report,
    },
}

#[derive(Args)]
pub(crate) struct Place {
    /// This member's home
    #[arg(long)]
    home: PathBuf,
    /// The pool's name
    #[arg(long, value_name = "NAME")]
    pool: String,
}

#[derive(Args)]
pub(crate) struct Key {
    #[command(flatten)]
    place: Place,
    /// detect (rows), stored-key or sent-key (templates), or compact (either)
    #[arg(long)]
    mode: Mode,
    /// Records are templates of this many bits, 1024 at most
    #[arg(long, required_unless_present = "max", conflicts_with_all = ["max", "columns"])]
    bits: Option<u32>,
    /// Records are rows of whole numbers from 0 to this
    #[arg(long)]
    max: Option<u32>,
    /// The headers of the columns to add up [default: all columns, by position]
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    columns: Vec<String>,
    /// The key file to write
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
}

pub(super) async fn dispatch(command: Command) -> Result<()> {
    match command {
        Command::Init { dir, member, address } => init(&dir, &member, address),
        Command::Key(arguments) => key(&arguments),
        Command::Add { place, key, input, reading } => add(&place, &key, &input, &reading).await,
        Command::Remove { place, receipts } => {
            place.open()?.remove(&receipts).await?;
            let records = counted(receipts.len() as u64, "record");
            tell(format_args!("Removed {records} from the pool {}.", place.pool));
            Ok(())
        }
        Command::Match { place, input, within, format } => {
            find_match(&place, &input, within, format).await
        }
        Command::Sum { place, format } => sum(&place, format).await,
    }
}

fn init(dir: &Path, members: &[String], address: Option<Address>) -> Result<()> {
    create_trial_homes(&members.iter().map(String::as_str).collect::<Vec<_>>(), dir, address)?;
    let server = shown(&dir.join("server"));
    emit(|out| writeln!(out, "# Start the server:\nhushmath-server --home {server} &"))?;
    tell(
        "These homes are for trials, since one folder holds every private key. For real use, each member runs `hushmath keygen`.",
    );
    Ok(())
}

fn key(Key { place, mode, bits, max, columns, out }: &Key) -> Result<()> {
    let shape = Shape::new(*mode, bits.map_or(Content::Max(max.unwrap_or(0)), Content::Bits))?;
    let headers: Vec<String> = columns.iter().map(|header| header.trim().to_owned()).collect();
    place.open()?.enrolment_key(shape, &headers)?.save(out)?;
    tell(format_args!(
        "Give {} to your contributors, and keep it from the server: whoever has it can add records that count.",
        shown(out)
    ));
    Ok(())
}

async fn add(place: &Place, key: &Path, input: &Path, reading: &Reading) -> Result<()> {
    let (pool, key) = (place.open()?, EnrolmentKey::load(key)?);
    let (records, noun) = match key.shape().content() {
        Content::Bits(bits) => (input::templates(input, bits)?, "template"),
        Content::Max(max) => (input::rows(input, max, key.headers(), reading)?, "row"),
        _ => return Err(Error::invalid("this command cannot read that key's kind of record")),
    };
    let added = counted(records.len() as u64, noun);
    let print = |receipts: &[Receipt]| {
        emit_or_fail(|out| receipts.iter().try_for_each(|receipt| writeln!(out, "{receipt}")))
    };
    pool.add(key, records, print).await?;
    tell(format_args!(
        "Added {added} to the pool {}. Keep the receipts: nothing else can remove a record.",
        place.pool
    ));
    Ok(())
}

async fn find_match(place: &Place, input: &Path, within: u32, format: Report) -> Result<()> {
    let pool = place.open()?;
    let probe = match pool.own_key()?.shape().content() {
        Content::Bits(bits) => {
            <[_; 1]>::try_from(input::templates(input, bits)?).map_err(|probes| {
                Error::invalid(format!(
                    "{} holds {} templates; give one probe",
                    input::name(input),
                    probes.len()
                ))
            })?
        }
        // The pool refuses, and says why.
        _ => Default::default(),
    };
    let [probe] = probe;
    let found = pool.find_match(probe, within).await?;
    match (format, found.distances) {
        (Report::Json, None) => emit_json(&json!({"match": found.matched})),
        (Report::Json, Some(distances)) => {
            emit_json(&json!({"match": found.matched, "distances": distances}))
        }
        (Report::Text, distances) => emit(|out| {
            writeln!(out, "{}", if found.matched { "match" } else { "no match" })?;
            let distances: Vec<_> = distances.iter().flatten().map(u32::to_string).collect();
            if distances.is_empty() {
                Ok(())
            } else {
                writeln!(out, "distances: {}", distances.join(", "))
            }
        }),
    }
}

async fn sum(place: &Place, format: Report) -> Result<()> {
    let pool = place.open()?;
    let (totals, key) = (pool.sum().await?, pool.own_key()?);
    match (format, key.headers()) {
        (Report::Json, []) => emit_json(&json!({"totals": totals})),
        (Report::Json, headers) => emit_json(&json!({"totals": totals, "columns": headers})),
        (Report::Text, _) if totals.is_empty() => emit(|out| writeln!(out, "the pool is empty")),
        (Report::Text, headers) => emit(|out| {
            totals.iter().enumerate().try_for_each(|(index, total)| match headers.get(index) {
                Some(header) => writeln!(out, "{}: {total}", printable(header)),
                None => writeln!(out, "column {}: {total}", index + 1),
            })
        }),
    }
}

impl Place {
    fn open(&self) -> Result<Pool> {
        Pool::new(Home::open(&self.home)?, &self.pool)
    }
}
