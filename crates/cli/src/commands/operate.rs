//! The commands that look after a home: `key`, `backup`, `restore` and `doctor`.

use std::path::Path;

use hushmath_node::{ErrorKind, HeldKey, Home, Verdict};
use hushmath_report::paragraph;
use hushmath_text::{counted, shown};

use super::members::print_entry;
use crate::arguments::{Key, OpenJobs};
use crate::terminal::{emit, tell};
use crate::{Error, Result};

pub(super) fn key(command: Key) -> Result<()> {
    match command {
        Key::Rotate(at) => print_entry(
            &at.open()?.rotate_key()?,
            "Give this entry to `hushmath members replace` in this home, and then in everybody's, the daemons' \
             first. Open jobs keep the keys that they have.",
        ),
        Key::List(at) => list_keys(&at.open()?),
        Key::Prune(at) => {
            let home = at.open()?;
            tell(format_args!(
                "Deleted {}.",
                counted(home.prune_keys()?.len() as u64, "former key")
            ));
            list_keys(&home)
        }
    }
}

pub(super) fn backup(home: &Home, out: &Path) -> Result<()> {
    home.back_up(out)?;
    tell(format_args!("Wrote {}. It holds the private keys and is not encrypted.", shown(out)));
    Ok(())
}

pub(super) fn restore(backup: &Path, dir: &Path, open_jobs: Option<OpenJobs>) -> Result<()> {
    let open_jobs = open_jobs.map(|choice| match choice {
        OpenJobs::Resume => hushmath_node::OpenJobs::Resume,
        OpenJobs::Abort => hushmath_node::OpenJobs::Abort,
    });
    let jobs = Home::restore(backup, dir, open_jobs)?.jobs()?.len() as u64;
    tell(format_args!(
        "Restored {}, with {}. Never use the old home beside it.",
        shown(dir),
        counted(jobs, "job")
    ));
    Ok(())
}

pub(super) async fn doctor(home: &Home) -> Result<()> {
    let findings = home.diagnose().await;
    let width = findings.iter().map(|finding| finding.subject.len()).max().unwrap_or(0);
    emit(|out| {
        findings.iter().try_for_each(|finding| {
            let (mark, text) = match &finding.verdict {
                Verdict::Sound(text) => ("ok", text.clone()),
                Verdict::Doubtful(text) => ("warning", text.clone()),
                Verdict::Faulty(error) => ("FAILED", error.to_string()),
                other => ("note", format!("{other:?}")),
            };
            writeln!(
                out,
                "{}",
                paragraph(&format!("{mark:<9}{:<width$}  ", finding.subject), &text)
            )
        })
    })?;
    let mut faults = Vec::new();
    for finding in &findings {
        if let Verdict::Faulty(error) = &finding.verdict {
            faults.push(error.kind());
        }
    }
    let kind = if faults.contains(&ErrorKind::Invalid) {
        ErrorKind::Invalid
    } else {
        ErrorKind::Temporary
    };
    match faults.len() as u64 {
        0 => Ok(()),
        count => Err(Error::new(kind, format!("{} failed", counted(count, "check")))),
    }
}

fn list_keys(home: &Home) -> Result<()> {
    let standing = |held: &HeldKey| match held {
        HeldKey { is_in_use: true, .. } => "in use",
        HeldKey { is_listed: true, .. } => "former, still in network.toml",
        HeldKey { is_newest: true, .. } => "new, not yet in network.toml",
        _ => "former",
    };
    let keys = home.keys()?;
    emit(|out| {
        keys.iter().try_for_each(|held| {
            writeln!(out, "{}  {}; {}", held.key, standing(held), counted(held.jobs as u64, "job"))
        })
    })
}
