//! `hushmath audit`: saves a job's signed record, or checks one.

use std::path::Path;

use hushmath_job::legible;
use hushmath_node::{AuditRecord, AuditedEvent, Home, Role, short_id};
use hushmath_report::{padding, paragraph};
use hushmath_text::{counted, shown};

use crate::arguments::{Audit, JobAtHome};
use crate::terminal::{emit, emit_or_fail, tell, timestamp};
use crate::{Error, Result, files};

/// This is well above what the longest job and its longest log take.
const MAX_RECORD_BYTES: usize = 64 << 20;

pub(super) async fn audit(Audit { job, home, out, verify }: Audit) -> Result<()> {
    match (verify, job.zip(home.clone())) {
        (Some(record), _) => check(&record, home.as_deref()),
        (_, Some((job, home))) => {
            save(&JobAtHome { job, home, fingerprint: None }, out.as_deref()).await
        }
        _ => Err(Error::invalid("give a job file and --home, or --verify and a record")),
    }
}

async fn save(at: &JobAtHome, out: Option<&Path>) -> Result<()> {
    let record = at.open()?.client(false).await?.audit().await?;
    let Some(path) = out else {
        return emit_or_fail(|out| out.write_all(record.to_json().as_bytes()));
    };
    files::create(path, &record.to_json())?;
    tell(format_args!(
        "Saved {} of job {} ({}) to {}.",
        counted(record.events().len() as u64, "event"),
        record.job().name(),
        short_id(&record.job_id()),
        shown(path)
    ));
    Ok(())
}

fn check(path: &Path, home: Option<&Path>) -> Result<()> {
    let text = files::text(path, "the record", MAX_RECORD_BYTES)?;
    if text.len() > MAX_RECORD_BYTES {
        let limit = MAX_RECORD_BYTES >> 20;
        return Err(Error::invalid(format!(
            "{} passes the limit of {limit} MiB for a record; check the path",
            shown(path)
        )));
    }
    let record = AuditRecord::from_json(&text)?;
    let trust = match home.map(Home::open).transpose()? {
        Some(home) => compare_keys(&record, &home)?,
        None => "Anybody can make a record with keys of their own. Compare the job's id or these keys with ones that you trust, or add --home.".to_owned(),
    };
    let width = record.members().iter().map(|member| member.name.len()).max().unwrap_or(0);
    emit(|out| {
        writeln!(out, "The record of job {} is intact.", legible(record.job().name()))?;
        writeln!(out, "  id      {}", hex::encode(record.job_id()))?;
        writeln!(out, "  as of   {}\n\nEvents", timestamp(record.signed_at()))?;
        for AuditedEvent { kind, member, time, is_signed, .. } in record.events() {
            let time = time.map_or("(time not kept)".to_owned(), timestamp);
            let note = if is_signed { "" } else { "  (on the daemon's word)" };
            writeln!(out, "  {time:<20}  {kind:<9}  {member}{note}")?;
        }
        if let Some(cause) = record.failure() {
            writeln!(out, "{}", paragraph("  ", &format!("The job has ended: {cause}.")))?;
        }
        writeln!(out, "\nMembers")?;
        for member in record.members() {
            let (role, gap) = (member.role.to_string(), padding(&member.name, width));
            writeln!(out, "  {}{gap}  {role:<7}  {}", member.name, member.key)?;
        }
        writeln!(out, "\n{}", paragraph("", &trust))
    })
}

/// Fails unless a home's `network.toml` has the record's daemons, and no other key for any member.
fn compare_keys(record: &AuditRecord, home: &Home) -> Result<String> {
    let (network, file) = (home.network(), home.network_file());
    let mut unknown = 0;
    for member in record.members() {
        match network.get(&member.name) {
            Some(known) if known.stands_for(member) => {}
            None if member.role == Role::Party => unknown += 1,
            _ => {
                return Err(Error::invalid(format!(
                    "{file} does not have `{}` with the key in the record; trust the record only if that key was once its own",
                    member.name
                )));
            }
        }
    }
    Ok(match unknown {
        0 => format!("{file} has all these keys."),
        _ => format!(
            "{file} has the daemons' keys, and no entry for {}.",
            counted(unknown, "participant")
        ),
    })
}
