//! How the parties' tables pair up, for the work that has several at hand. None of it is sent.

use hushmath_job::Plan;
use hushmath_table::Table;
use hushmath_text::counted;

use super::console::Console;
use super::progress::Bar;
use crate::{Error, Result};

const SHOWN_KEYS: usize = 5;

/// A larger join has too many pairs to list, and each party is only checked for a partner.
const MOST_LISTED_PARTIES: usize = 5;

/// A party's name and its table.
type File<'a> = (&'a str, &'a Table);

/// Says how many keys joined files share, and refuses other files that do not pair. `tables` is by
/// party.
pub(super) fn check(console: &Console, plan: &Plan, tables: &[Option<Table>]) -> Result<()> {
    if plan.join().is_some() {
        return report_overlap(console, plan, tables, true);
    }
    check_keys(console, plan, tables)?;
    // Rows that share a key pair as one.
    let paired_rows =
        |table: &Table| table.key_digest().map_or(table.rows(), |_| table.key_count());
    let row_counts: Vec<_> = tables.iter().map(|table| table.as_ref().map(paired_rows)).collect();
    plan.check_row_counts(&row_counts).map_err(Error::invalid)
}

/// Warns of joined files that share no key, which is usually a matter of spelling.
pub(super) fn warn_of_no_overlap(
    console: &Console,
    plan: &Plan,
    tables: &[Option<Table>],
) -> Result<()> {
    match plan.join() {
        Some(_) => report_overlap(console, plan, tables, false),
        None => Ok(()),
    }
}

fn report_overlap(
    console: &Console,
    plan: &Plan,
    tables: &[Option<Table>],
    tells_counts: bool,
) -> Result<()> {
    let job = plan.job();
    let section = |party: usize| job.group_of(party).map_or(party, |group| group.members().start);
    for class in plan.pairings() {
        // The members of a group need share no key, unless they are joined only with each other.
        let is_one_group = class.iter().all(|&party| section(party) == section(class[0]));
        let side = |party: usize| if is_one_group { party } else { section(party) };
        let file = |&party: &usize| {
            Some((side(party), (job.parties()[party].name(), tables[party].as_ref()?)))
        };
        let files: Vec<(usize, File<'_>)> = class.iter().filter_map(file).collect();
        for (index, &(our_side, ours)) in files.iter().enumerate() {
            let is_partner = |(side, _): &&(usize, File<'_>)| *side != our_side;
            if files.len() > MOST_LISTED_PARTIES {
                let partners = files.iter().filter(is_partner);
                let mut counts =
                    partners.map(|&(_, theirs)| shared_keys(console, ours, theirs)).peekable();
                if counts.peek().is_some()
                    && counts.find(|count| !matches!(count, Ok(0))).transpose()?.is_none()
                {
                    warn(console, &format!("`{}` shares no key with another party", ours.0), &[]);
                }
                continue;
            }
            for &(_, theirs) in files[index + 1..].iter().filter(is_partner) {
                match shared_keys(console, ours, theirs)? {
                    0 => {
                        let finding = format!("`{}` and `{}` share no key", ours.0, theirs.0);
                        warn(console, &finding, &stray_keys(console, ours, theirs)?);
                    }
                    shared if tells_counts => {
                        console.tell(format_args!(
                            "{} and {} share {}.",
                            ours.0,
                            theirs.0,
                            counted(shared, "key")
                        ));
                    }
                    _ => {}
                }
            }
        }
    }
    Ok(())
}

fn warn(console: &Console, finding: &str, examples: &[String]) {
    let advice = "If they should, look for keys that are spelt differently, as with a prefix or \
                  in another format for dates.";
    console.warn([&[format!("{finding}. {advice}")], examples].concat().join("\n"));
}

fn shared_keys(console: &Console, (name, ours): File<'_>, (_, theirs): File<'_>) -> Result<u64> {
    let _bar = Bar::doing(console, name, "finding the shared keys");
    Ok(ours.key_count() - ours.keys_not_in(theirs, 0)?.count)
}

/// Refuses paired files whose keys differ, with the first few that each has alone.
fn check_keys(console: &Console, plan: &Plan, tables: &[Option<Table>]) -> Result<()> {
    for class in plan.pairings() {
        let mut keyed = class.into_iter().filter_map(|party| {
            let table = tables[party].as_ref().filter(|table| table.key_digest().is_some())?;
            Some((plan.job().parties()[party].name(), table))
        });
        let Some(first) = keyed.next() else { continue };
        let Some(other) = keyed.find(|(_, table)| table.key_digest() != first.1.key_digest())
        else {
            continue;
        };
        let mut lines = vec![plan.keys_differ().to_string()];
        lines.extend(stray_keys(console, first, other)?);
        return Err(Error::invalid(lines.join("\n")));
    }
    Ok(())
}

/// A line for each of two files that has keys which the other lacks, with the first few.
fn stray_keys(console: &Console, first: File<'_>, second: File<'_>) -> Result<Vec<String>> {
    let _bar = Bar::doing(console, first.0, "finding the keys that differ");
    let mut lines = Vec::new();
    for [(name, table), (lacking, theirs)] in [[first, second], [second, first]] {
        let stray = table.keys_not_in(theirs, SHOWN_KEYS)?;
        if stray.count > 0 {
            let (keys, shown) = (counted(stray.count, "key"), stray.first.join("; "));
            let more = if stray.count > SHOWN_KEYS as u64 { "; ..." } else { "" };
            lines.push(format!("  `{name}` has {keys} that `{lacking}` lacks: {shown}{more}"));
        }
    }
    Ok(lines)
}
