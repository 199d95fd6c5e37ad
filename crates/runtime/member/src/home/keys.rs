//! A home's private keys.
//!
//! `private.key` is the newest. A job keeps the keys that it was opened with, so those that came
//! before stay in `former-keys/` until nothing needs them.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use hushmath_net::{Identity, Member, PublicKey};
use hushmath_store::{Store, replace_private, write_private};
use hushmath_text::{Setting, shown};

use super::{Home, read};
use crate::stored::decode;
use crate::{Error, Result, roster};

pub(super) const KEY_FILE: &str = "private.key";
const FORMER_KEYS: &str = "former-keys";

/// A private key in a home, and what needs it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct HeldKey {
    /// Its public half.
    pub key: PublicKey,
    /// Whether it was made last.
    pub is_newest: bool,
    /// Whether new jobs use it.
    pub is_in_use: bool,
    /// Whether the home's `network.toml` has it, as `key` or among `former_keys`.
    pub is_listed: bool,
    /// How many of the home's jobs were opened with it.
    pub jobs: usize,
}

impl Home {
    /// Makes a home with a new key, and gives the key's public half. A key that is there is kept.
    pub fn create(dir: impl AsRef<Path>) -> Result<PublicKey> {
        let path = dir.as_ref().join(KEY_FILE);
        Store::open(dir).map_err(|error| match error {
            hushmath_store::Error::DiskFull { .. } => Error::temporary(error),
            _ => Error::invalid(error),
        })?;
        write_once(&path, &Identity::generate())?;
        Ok(read_identity(&path)?.public_key())
    }

    /// Makes a new key, and gives the entry that puts it into use once it is in `network.toml`.
    /// Until then, another call gives the same entry.
    pub fn rotate_key(&self) -> Result<Member> {
        let _lock = self.store.lock_exclusively()?;
        let mut entry = self.member()?;
        let path = self.dir.join(KEY_FILE);
        let newest = read_identity(&path)?;
        let is_listed = entry.keys().any(|key| key == newest.public_key());
        let new = if is_listed { Identity::generate() } else { newest.clone() };
        entry.former_keys.insert(0, std::mem::replace(&mut entry.key, new.public_key()));
        entry.check()?;
        if is_listed {
            let name = format!("{}.key", hex::encode(newest.public_key().as_bytes()));
            write_once(&self.dir.join(FORMER_KEYS).join(name), &newest)?;
            replace_private(&path, new.to_text().as_bytes())?;
        }
        Ok(entry)
    }

    /// Its keys, the newest first.
    pub fn keys(&self) -> Result<Vec<HeldKey>> {
        Ok(self.key_files()?.into_iter().map(|(_, held)| held).collect())
    }

    /// Deletes the former keys that neither `network.toml` nor any job has, and gives them.
    pub fn prune_keys(&self) -> Result<Vec<PublicKey>> {
        let _lock = self.store.lock_exclusively()?;
        // Without an entry, no key would count as listed.
        self.member()?;
        self.forget_expired()?;
        let mut pruned = Vec::new();
        for (path, held) in self.key_files()? {
            if !held.is_newest && !held.is_listed && held.jobs == 0 {
                std::fs::remove_file(&path).map_err(|error| unusable(&path, &error))?;
                pruned.push(held.key);
            }
        }
        Ok(pruned)
    }

    fn key_files(&self) -> Result<Vec<(PathBuf, HeldKey)>> {
        let network = self.network();
        let mut pinned = Vec::new();
        for definition in self.store.jobs()?.into_iter().filter_map(|job| job.definition) {
            pinned.extend(roster::members(&decode(&definition)?)?.iter().map(|member| member.key));
        }
        let mut files = Vec::new();
        for (index, (path, own)) in read_all(&self.dir)?.into_iter().enumerate() {
            let key = own.public_key();
            let entry = network.by_key(&key);
            let held = HeldKey {
                key,
                is_newest: index == 0,
                is_in_use: entry.is_some_and(|entry| entry.key == key),
                is_listed: entry.is_some(),
                jobs: pinned.iter().filter(|pinned| **pinned == key).count(),
            };
            files.push((path, held));
        }
        Ok(files)
    }
}

/// Reads every private key in a home, the newest first.
pub(super) fn read_all(dir: &Path) -> Result<Vec<(PathBuf, Identity)>> {
    let newest = dir.join(KEY_FILE);
    let former = dir.join(FORMER_KEYS);
    let mut keys = vec![(newest.clone(), read_identity(&newest)?)];
    let entries = match std::fs::read_dir(&former) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(keys),
        entries => entries.map_err(|error| unusable(&former, &error))?,
    };
    for entry in entries {
        let path = entry.map_err(|error| unusable(&former, &error))?.path();
        if path.extension().is_some_and(|extension| extension == "key") {
            let own = read_identity(&path)?;
            // A rotation that was cut off leaves a copy of the newest.
            if own.public_key() != keys[0].1.public_key() {
                keys.push((path, own));
            }
        }
    }
    Ok(keys)
}

fn write_once(path: &Path, identity: &Identity) -> Result<()> {
    match write_private(path, identity.to_text().as_bytes()) {
        Err(hushmath_store::Error::Exists { .. }) => Ok(()),
        written => Ok(written?),
    }
}

fn read_identity(path: &Path) -> Result<Identity> {
    let remedy = format!(
        "check `{}`, or make a home with `hushmath keygen` or `hushmath init`",
        Setting::Home
    );
    let bytes = read(path, &remedy)?;
    // What is not text is no key, and is refused as an empty file is.
    Identity::from_text(str::from_utf8(&bytes).unwrap_or_default())
        .map_err(|error| Error::invalid(format!("{}: {error}", shown(path))))
}

pub(super) fn unusable(path: &Path, error: &std::io::Error) -> Error {
    Error::invalid(format!("cannot use {}: {error}", shown(path)))
        .with_remedy("check its permissions")
}
