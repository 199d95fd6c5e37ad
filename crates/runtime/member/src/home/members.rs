//! Adding, replacing and removing the entries of a home's `network.toml`.

use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
use std::path::Path;

use hushmath_net::{Fingerprint, Member, Network, PublicKey, check_name};
use hushmath_store::Store;
use hushmath_text::shown;
use tempfile::NamedTempFile;
use zeroize::Zeroizing;

use super::{Home, MAX_FILE_BYTES, NETWORK_FILE, keys, read_network, reloads, text_of, too_large};
use crate::{Error, Result};

/// What a new file starts with.
const PREAMBLE: &str = "version = 1\n";

/// A change to a home's `network.toml`. Repeating one changes nothing more.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum MemberEdit {
    /// Adds entries. One that differs from the entry of its name is refused.
    Add(Vec<Member>),
    /// Puts entries in place of those of their names. The home's own is also found by its key.
    Replace(Vec<Member>),
    /// Removes the entries of these names.
    Remove(Vec<String>),
    /// Removes only the `former_keys` of these names' entries.
    RemoveFormerKeys(Vec<String>),
}

/// What [`Home::edit_members`] did.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Edited {
    /// The entries that the edit named, with what became of each. A name without one is left out.
    pub entries: Vec<(Member, EntryChange)>,
    /// Whether the file has the home's own entry, without which the home cannot be used.
    pub has_own_entry: bool,
    /// Whether a daemon runs on the home. If so, it has the entries now.
    pub is_daemon_running: bool,
}

/// What became of an entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EntryChange {
    /// It is new.
    Added,
    /// It took the place of another.
    Replaced,
    /// It is gone.
    Removed,
    /// It was there already.
    Unchanged,
}

impl Home {
    /// Reads one or more entries as `hushmath keygen` prints them, in UTF-8 or, with a byte-order
    /// mark, UTF-16. Errors call the source `name`.
    pub fn read_entries(name: &Path, source: impl Read) -> Result<Vec<Member>> {
        let (file, mut bytes) = (shown(name), Zeroizing::new(Vec::with_capacity(1024)));
        let length = source.take(MAX_FILE_BYTES).read_to_end(&mut bytes).map_err(|error| {
            Error::invalid(format!("cannot read {file}: {error}")).with_remedy("check the path")
        })?;
        if length as u64 == MAX_FILE_BYTES {
            return Err(too_large(&file).with_remedy("check that it is the right file"));
        }
        // Files that were joined end to end have a byte-order mark each.
        let text = Zeroizing::new(text_of(name, &bytes)?.replace('\u{feff}', ""));
        let entries = Member::parse_entries(&file, &text)?;
        if entries.is_empty() {
            return Err(Error::invalid(format!("{file} has no entry"))
                .with_remedy("give what `hushmath keygen` or `hushmath key rotate` printed"));
        }
        Ok(entries)
    }

    /// The entries in the `network.toml` of the home in `dir`, which may still lack its own.
    pub fn members(dir: impl AsRef<Path>) -> Result<Vec<Member>> {
        keys::read_all(dir.as_ref())?;
        let path = dir.as_ref().join(NETWORK_FILE);
        Ok(Member::parse_entries(&shown(&path), &current_text(&path)?)?)
    }

    /// Changes the `network.toml` of the home in `dir`, which is created if need be, and waits until
    /// a daemon that runs there has reloaded it. The file keeps its comments and its order, and
    /// takes all of the edit or none.
    ///
    /// Unless `fingerprints` is empty, each entry that is given or removed must have one of them.
    /// This call blocks, and a [`Home`] that is open elsewhere than in a daemon does not see it.
    pub fn edit_members(
        dir: impl AsRef<Path>,
        edit: &MemberEdit,
        fingerprints: &[Fingerprint],
    ) -> Result<Edited> {
        let dir = dir.as_ref();
        // This comes first, so that a folder that is no home is not made into one.
        keys::read_all(dir)?;
        let edited = edit_file(dir, edit, fingerprints)?;
        let is_daemon_running = reloads::request(dir).map_err(|error| {
            let file = shown(&dir.join(NETWORK_FILE));
            Error::new(error.kind(), format!("{file} is as asked, but {}", error.cause()))
                .with_remedy(error.remedy().unwrap_or("restart the daemon"))
        })?;
        Ok(Edited { is_daemon_running, ..edited })
    }
}

fn edit_file(dir: &Path, edit: &MemberEdit, fingerprints: &[Fingerprint]) -> Result<Edited> {
    let _turn = Store::open(dir)?.lock_exclusively()?;
    let path = dir.join(NETWORK_FILE);
    let file = shown(&path);
    // A link is followed, and stays. Homes that link to one file take turns by its folder, where the
    // file system can lock one.
    let target = fs::canonicalize(&path).unwrap_or_else(|_| path.clone());
    let folder = target.parent().unwrap_or(dir);
    let _shared_turn = File::open(folder).and_then(|folder| folder.lock().map(|()| folder));

    let text = current_text(&path)?;
    let before = Member::parse_entries(&file, &text)?;
    let held = keys::read_all(dir)?.iter().map(|(_, own)| own.public_key()).collect();
    let mut draft = Draft { file: &file, held, fingerprints, members: before.clone() };
    let entries = draft.apply(edit)?;
    let has_own_entry = draft.check()?;
    let network = Network::new(draft.members)
        .map_err(|why| Error::invalid(format!("{file} was not changed, since then {why}")))?;

    if network.members() != before {
        let edited = network.written_over(&text).ok_or_else(|| {
            Error::invalid(format!("{file} is laid out in a way that only an editor can change"))
                .with_remedy("start each member with a line `[members.NAME]`")
        })?;
        if edited.len() as u64 >= MAX_FILE_BYTES {
            return Err(too_large(&format!("the new {file}")).with_remedy("remove some members"));
        }
        let staged = stage(folder, &target, &edited).map_err(|error| unwritten(&file, &error))?;
        // An editor takes no lock.
        if current_text(&path)? != text {
            return Err(Error::temporary(format!("another program has just changed {file}"))
                .with_remedy("try again"));
        }
        let placed = staged.persist(&target).map_err(io::Error::from);
        placed
            .and_then(|_| File::open(folder)?.sync_all())
            .map_err(|error| unwritten(&file, &error))?;
    }
    Ok(Edited { entries, has_own_entry, is_daemon_running: false })
}

/// A home's entries, while they are edited.
struct Draft<'a> {
    file: &'a str,
    /// The keys whose private halves the home has.
    held: Vec<PublicKey>,
    fingerprints: &'a [Fingerprint],
    members: Vec<Member>,
}

impl Draft<'_> {
    fn apply(&mut self, edit: &MemberEdit) -> Result<Vec<(Member, EntryChange)>> {
        let mut done = Vec::new();
        match edit {
            MemberEdit::Add(entries) | MemberEdit::Replace(entries) => {
                for entry in distinct(entries)? {
                    entry.check()?;
                    self.check_fingerprint(entry)?;
                    let is_new = matches!(edit, MemberEdit::Add(_));
                    let change = if is_new { self.add(entry) } else { self.replace(entry) }?;
                    done.push((entry.clone(), change));
                }
            }
            MemberEdit::Remove(names) | MemberEdit::RemoveFormerKeys(names) => {
                for name in names {
                    check_name(name)?;
                    let Some(index) = self.position(name) else { continue };
                    done.push(match edit {
                        MemberEdit::Remove(_) => self.remove(index, names)?,
                        _ => self.remove_former_keys(index)?,
                    });
                }
            }
        }
        Ok(done)
    }

    fn add(&mut self, entry: &Member) -> Result<EntryChange> {
        let Some(index) = self.position(&entry.name) else {
            self.members.push(entry.clone());
            return Ok(EntryChange::Added);
        };
        let old = &self.members[index];
        if old == entry {
            return Ok(EntryChange::Unchanged);
        }
        let difference = match old.fingerprint() == entry.fingerprint() {
            true => "another address".to_owned(),
            false => {
                format!("the fingerprint {} and not {}", old.fingerprint(), entry.fingerprint())
            }
        };
        Err(Error::invalid(format!("{} has `{}` already, with {difference}", self.file, old.name))
            .with_remedy("if that member confirms the new entry, use `hushmath members replace`"))
    }

    fn replace(&mut self, entry: &Member) -> Result<EntryChange> {
        let (file, name, is_held) = (self.file, &entry.name, self.held.contains(&entry.key));
        let own = self.members.iter().position(|member| self.is_own(member));
        let index = self.position(name).or(own.filter(|_| is_held)).ok_or_else(|| {
            Error::invalid(format!("{file} has no `{name}` to replace"))
                .with_remedy("use `hushmath members add`")
        })?;
        if own == Some(index) && !is_held {
            return Err(not_held(name));
        }
        let old = std::mem::replace(&mut self.members[index], entry.clone());
        Ok(if old == *entry { EntryChange::Unchanged } else { EntryChange::Replaced })
    }

    fn remove(&mut self, index: usize, names: &[String]) -> Result<(Member, EntryChange)> {
        let Member { name, key, .. } = &self.members[index];
        self.check_fingerprint(&self.members[index])?;
        if self.held.contains(key) {
            return Err(Error::invalid(format!(
                "`{name}` is this home's own entry, which it needs"
            ))
            .with_remedy("to leave, have the other members remove it from theirs"));
        }
        let is_orphaned =
            |player: &&Member| player.owner.as_ref() == Some(name) && !names.contains(&player.name);
        if let Some(player) = self.members.iter().find(is_orphaned) {
            return Err(Error::invalid(format!("`{name}` is the owner of `{}`", player.name))
                .with_remedy("remove both at once"));
        }
        Ok((self.members.remove(index), EntryChange::Removed))
    }

    fn remove_former_keys(&mut self, index: usize) -> Result<(Member, EntryChange)> {
        let mut entry = self.members[index].clone();
        entry.former_keys.clear();
        // The entry's owner may have read its fingerprint out before or after doing the same.
        self.check_fingerprint(&entry).or_else(|_| self.check_fingerprint(&self.members[index]))?;
        self.replace(&entry).map(|change| (entry, change))
    }

    /// Checks that the home is at most one member, whose key it holds, and says whether it is one.
    fn check(&self) -> Result<bool> {
        let own: Vec<&Member> = self.members.iter().filter(|member| self.is_own(member)).collect();
        match own[..] {
            [] => Ok(false),
            [own] if self.held.contains(&own.key) => Ok(true),
            [own] => Err(not_held(&own.name)),
            [first, second, ..] => Err(Error::invalid(format!(
                "both `{}` and `{}` would have a key of this home",
                first.name, second.name
            ))
            .with_remedy(
                "give each member its own home, or rename this one with `hushmath members replace`",
            )),
        }
    }

    fn check_fingerprint(&self, entry: &Member) -> Result<()> {
        let found = entry.fingerprint();
        if self.fingerprints.is_empty() || self.fingerprints.contains(&found) {
            return Ok(());
        }
        Err(Error::invalid(format!(
            "the entry of `{}` has the fingerprint {found}, which was not given, so nothing was changed",
            entry.name
        ))
        .with_remedy("compare it with that member again, and do not trust the entry if it differs"))
    }

    fn position(&self, name: &str) -> Option<usize> {
        self.members.iter().position(|member| member.name == name)
    }

    fn is_own(&self, member: &Member) -> bool {
        member.keys().any(|key| self.held.contains(&key))
    }
}

/// The entries without repeats, unless two of one name differ.
fn distinct(entries: &[Member]) -> Result<Vec<&Member>> {
    let mut distinct: Vec<&Member> = Vec::new();
    for entry in entries {
        match distinct.iter().find(|earlier| earlier.name == entry.name) {
            None => distinct.push(entry),
            Some(earlier) if *earlier == entry => {}
            Some(_) => {
                return Err(Error::invalid(format!(
                    "two different entries are given for `{}`",
                    entry.name
                ))
                .with_remedy("ask that member which is right, and give only that one"));
            }
        }
    }
    Ok(distinct)
}

/// The text of a `network.toml`, or what a new one starts with if there is none.
fn current_text(path: &Path) -> Result<Zeroizing<String>> {
    match fs::symlink_metadata(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(PREAMBLE.to_owned().into()),
        _ => read_network(path),
    }
}

/// Writes a durable file that can take the place of `target`, with its permissions and, if this user
/// may give them, its owner and group.
fn stage(folder: &Path, target: &Path, text: &str) -> io::Result<NamedTempFile> {
    let mut staged = NamedTempFile::new_in(folder)?;
    staged.write_all(text.as_bytes())?;
    let old = fs::metadata(target).ok();
    let like = old.clone().map_or_else(|| fs::metadata(folder), Ok)?;
    let _ = fchown(staged.as_file(), Some(like.uid()), Some(like.gid()));
    let permissions = old.map_or(Permissions::from_mode(0o644), |old| old.permissions());
    staged.as_file().set_permissions(permissions)?;
    staged.as_file().sync_all().map(|()| staged)
}

fn not_held(name: &str) -> Error {
    Error::invalid(format!(
        "`{name}` is this home's own entry, and would have a key that the home does not hold"
    ))
    .with_remedy("use the entry that `hushmath key rotate` printed in this home")
}

fn unwritten(file: &str, error: &io::Error) -> Error {
    let cause = format!("cannot write {file}: {error}");
    match error.kind() {
        ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem => {
            Error::invalid(cause).with_remedy("check the permissions of the folder that holds it")
        }
        _ => Error::temporary(cause).with_remedy("check the disk, and try again"),
    }
}
