//! The commands of `hushmath pool`.

#[cfg(any(test, fuzzing))]
pub mod fuzzing;
mod input;
mod listing;

use std::path::Path;

use hushmath_net::Address;
use hushmath_node::Home;
use hushmath_node::pool::{
    Content, EnrolmentKey, Pool, Receipt, Shape, create_trial_homes, delete_pool,
};
use hushmath_text::{counted, printable, shown};
use serde_json::json;

use crate::arguments::pool::{Command, Key, Place};
use crate::arguments::{Reading, Report};
use crate::terminal::{emit, emit_json, emit_or_fail, tell};
use crate::{Error, Result};

pub(super) async fn dispatch(command: Command) -> Result<()> {
    match command {
        Command::Init { dir, member, address } => init(&dir, &member, address),
        Command::Key(arguments) => key(&arguments),
        Command::Add { place, key, input, reading } => add(&place, &key, &input, &reading).await,
        Command::Receipts { place, format } => listing::receipts(&place, format),
        Command::Remove { place, receipts, addition } => {
            remove(&place, &receipts, addition.as_deref()).await
        }
        Command::Match { place, input, within, format } => {
            find_match(&place, &input, within, format).await
        }
        Command::Sum { place, format } => sum(&place, format).await,
        Command::List { at, format } => listing::pools(&at.open()?, format),
        Command::Delete(Place { home, pool }) => {
            let records = counted(delete_pool(&Home::open(home)?, &pool)?, "record");
            tell(format_args!("Deleted the pool {pool}, with {records}."));
            Ok(())
        }
    }
}

fn init(dir: &Path, members: &[String], address: Option<Address>) -> Result<()> {
    create_trial_homes(&members.iter().map(String::as_str).collect::<Vec<_>>(), dir, address)?;
    let server = shown(&dir.join("server"));
    emit(|out| writeln!(out, "# Start the server:\nhushmath-server --home {server} &"))?;
    tell(super::setup::FOR_TRIALS);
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
    let note = format!("{} for {}", input::name(input), shown(key));
    let (pool, key) = (place.open()?, EnrolmentKey::load(key)?);
    let (records, noun) = match key.shape().content() {
        Content::Bits(bits) => (input::templates(input, bits, reading)?, "template"),
        Content::Max(max) => (input::rows(input, max, key.headers(), reading)?, "row"),
        _ => return Err(Error::invalid("this command cannot read that key's kind of record")),
    };
    let added = counted(records.len() as u64, noun);
    let print = |receipts: &[Receipt]| {
        emit_or_fail(|out| receipts.iter().try_for_each(|receipt| writeln!(out, "{receipt}")))
            .map_err(|error| {
                Error::temporary(format!(
                    "{error}. The records are stored; `hushmath pool receipts` shows their receipts"
                ))
            })
    };
    pool.add_with_note(key, records, &note, print).await?;
    tell(format_args!(
        "Added {added} to the pool {}. This home keeps the receipts; `hushmath pool receipts` shows them.",
        place.pool
    ));
    Ok(())
}

async fn remove(place: &Place, receipts: &[Receipt], addition: Option<&str>) -> Result<()> {
    let pool = place.open()?;
    let removed = match addition {
        Some(id) => pool.remove_addition(id).await?,
        None => pool.remove(receipts).await.map(|()| receipts.len())?,
    };
    let records = counted(removed as u64, "record");
    tell(format_args!("Removed {records} from the pool {}.", place.pool));
    Ok(())
}

async fn find_match(place: &Place, input: &Path, within: u32, format: Report) -> Result<()> {
    let pool = place.open()?;
    let probe = match pool.own_key()?.shape().content() {
        Content::Bits(bits) => {
            <[_; 1]>::try_from(input::templates(input, bits, &Reading::default())?).map_err(
                |probes| {
                    Error::invalid(format!(
                        "{} holds {} templates; give one probe",
                        input::name(input),
                        probes.len()
                    ))
                },
            )?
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
