//! `hushmath members`: the entries in a home's `network.toml`.

use std::fs::File;
use std::io::{IsTerminal, stdin};
use std::path::{Path, PathBuf};

use hushmath_net::Member;
use hushmath_node::{Edited, EntryChange, Home, MemberEdit};
use hushmath_report::paragraph;
use hushmath_text::{did_you_mean, shown};
use serde_json::json;

use crate::arguments::Report;
use crate::arguments::members::{Command, Editing};
use crate::terminal::{emit, emit_json, emit_table, tell};
use crate::{Error, Result};

pub(super) fn dispatch(command: Command) -> Result<()> {
    match command {
        Command::Add(given) => edit(&given.at, &MemberEdit::Add(read(&given.files)?)),
        Command::Replace(given) => edit(&given.at, &MemberEdit::Replace(read(&given.files)?)),
        Command::Remove { names, former_keys: false, at } => edit(&at, &MemberEdit::Remove(names)),
        Command::Remove { names, at, .. } => edit(&at, &MemberEdit::RemoveFormerKeys(names)),
        Command::List { home, format } => list(&home, format),
    }
}

/// Prints a member's own entry, and then its fingerprint and what to do `next` on standard error.
pub(super) fn print_entry(entry: &Member, next: &str) -> Result<()> {
    emit(|out| write!(out, "{}", entry.to_toml()))?;
    tell(format_args!("Fingerprint of `{}`: {}", entry.name, entry.fingerprint()));
    tell(paragraph("", next));
    Ok(())
}

fn read(files: &[PathBuf]) -> Result<Vec<Member>> {
    let mut entries = Vec::new();
    for path in files {
        entries.extend(if path == Path::new("-") {
            if stdin().is_terminal() {
                tell("Paste the entries, and end with Ctrl-D on a line of its own.");
            }
            Home::read_entries(Path::new("standard input"), stdin())?
        } else {
            let file = File::open(path).map_err(|error| {
                Error::invalid(format!("cannot read {}: {error}", shown(path)))
                    .with_remedy("give a file with what `hushmath keygen` printed")
            })?;
            Home::read_entries(path, file)?
        });
    }
    Ok(entries)
}

fn edit(at: &Editing, edit: &MemberEdit) -> Result<()> {
    let Edited { entries, has_own_entry, is_daemon_running, .. } =
        Home::edit_members(&at.home, edit, &at.fingerprint)?;
    let row = |(entry, change): &(Member, EntryChange)| {
        let change = match change {
            EntryChange::Added => "added",
            EntryChange::Replaced => "replaced",
            EntryChange::Removed => "removed",
            EntryChange::Unchanged => "unchanged",
        };
        [entry.name.clone(), entry.role.to_string(), entry.fingerprint().to_string(), change.into()]
    };
    if !entries.is_empty() {
        emit_table(["name", "role", "fingerprint", "entry"], entries.iter().map(row))?;
    }

    match edit {
        MemberEdit::Remove(names) | MemberEdit::RemoveFormerKeys(names) => {
            let members = Home::members(&at.home)?;
            let known: Vec<&str> = members.iter().map(|member| member.name.as_str()).collect();
            let is_absent = |name: &&String| entries.iter().all(|(entry, _)| entry.name != **name);
            for name in names.iter().filter(is_absent) {
                let hint =
                    did_you_mean(name, &known).map_or(".".into(), |hint| format!("; {hint}"));
                tell(format_args!("warning: `{name}` has no entry here{hint}"));
            }
        }
        _ if at.fingerprint.is_empty() => tell(
            "Compare each fingerprint with its member, by telephone or another way that you trust.",
        ),
        _ => {}
    }
    if !has_own_entry {
        tell(
            "warning: this home's own entry is missing; add the one that `hushmath keygen` printed",
        );
    }
    tell(match is_daemon_running {
        true => "The daemon that runs on this home has reloaded network.toml.",
        false => "No daemon runs on this home.",
    });
    Ok(())
}

fn list(home: &Path, format: Report) -> Result<()> {
    let members = Home::members(home)?;
    let address = |member: &Member| member.address.as_ref().map(ToString::to_string);
    if let Report::Json = format {
        let entry = |member: &Member| {
            let former: Vec<_> = member.former_keys.iter().map(ToString::to_string).collect();
            json!({
                "name": member.name, "role": member.role.to_string(), "fingerprint": member.fingerprint().to_string(),
                "address": address(member), "owner": member.owner, "key": member.key.to_string(), "former_keys": former,
            })
        };
        return emit_json(&members.iter().map(entry).collect());
    }
    if members.is_empty() {
        tell("This home has no entries. Add some with `hushmath members add`.");
        return Ok(());
    }
    let row = |member: &Member| {
        let role = match &member.owner {
            Some(owner) => format!("player of {owner}"),
            None => member.role.to_string(),
        };
        let address = address(member).unwrap_or_else(|| "-".to_owned());
        let former = member.former_keys.len().to_string();
        [member.name.clone(), role, member.fingerprint().to_string(), address, former]
    };
    emit_table(["name", "role", "fingerprint", "address", "former keys"], members.iter().map(row))
}
