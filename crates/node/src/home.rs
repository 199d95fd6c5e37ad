//! A member's folder.

use std::io::{ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use hushmath_net::{Identity, Member, Network, Peer, PublicKey, Traffic};
use hushmath_store::{Store, write_private};
use hushmath_table::printable;
use zeroize::Zeroizing;

use crate::{Error, Result};

const KEY_FILE: &str = "private.key";
pub(crate) const NETWORK_FILE: &str = "network.toml";
/// Room for some tens of thousands of members.
const MAX_FILE_BYTES: u64 = 8 << 20;

/// A member's private key, its state and its `network.toml`.
#[derive(Clone)]
pub struct Home {
    dir: PathBuf,
    pub(crate) identity: Identity,
    pub(crate) network: Arc<Network>,
    pub(crate) store: Store,
}

impl Home {
    /// Makes a home with a new key, and gives the key's public half. A key that is there is kept.
    pub fn create(dir: impl AsRef<Path>) -> Result<PublicKey> {
        let path = dir.as_ref().join(KEY_FILE);
        Store::open(dir).map_err(Error::invalid)?;
        match write_private(&path, Identity::generate().to_text().as_bytes()) {
            Ok(()) | Err(hushmath_store::Error::Exists { .. }) => {
                Ok(read_identity(&path)?.public_key())
            }
            Err(error) => Err(error.into()),
        }
    }

    /// Opens a home that has a key and a `network.toml`.
    pub fn open(dir: impl AsRef<Path>) -> Result<Home> {
        let dir = dir.as_ref().to_owned();
        let identity = read_identity(&dir.join(KEY_FILE))?;
        let path = dir.join(NETWORK_FILE);
        let text =
            read(&path, "put there the entries that `hushmath keygen` printed for all members")?;
        let network = Arc::new(Network::parse(&shown(&path), &text)?);
        Ok(Home { store: Store::open(&dir)?, dir, identity, network })
    }

    /// This member's entry in its `network.toml`.
    pub fn member(&self) -> Result<&Member> {
        let key = self.identity.public_key();
        self.network.by_key(&key).ok_or_else(|| {
            let file = self.network_file();
            Error::invalid(format!("{file} has no member with this home's key {key}; add the entry that `hushmath keygen` printed"))
        })
    }

    /// A link to a daemon that a job has pinned. Its key is the pinned one, but it may have moved.
    pub(crate) fn dial(&self, pinned: &Member, traffic: &Traffic) -> Result<Peer> {
        Ok(Peer::new(&self.identity, self.network.by_key(&pinned.key).unwrap_or(pinned), traffic)?)
    }

    /// For messages.
    pub(crate) fn network_file(&self) -> String {
        shown(&self.dir.join(NETWORK_FILE))
    }
}

pub(crate) fn shown(path: &Path) -> String {
    printable(&path.to_string_lossy()).into_owned()
}

fn read_identity(path: &Path) -> Result<Identity> {
    let text =
        read(path, "check `--home`, or make a home with `hushmath keygen` or `hushmath init`")?;
    Identity::from_text(&text).map_err(|error| Error::invalid(format!("{}: {error}", shown(path))))
}

fn read(path: &Path, if_missing: &str) -> Result<Zeroizing<String>> {
    // Room for a key from the start, so that growing leaves no copy of one behind.
    let mut text = Zeroizing::new(String::with_capacity(1024));
    match std::fs::File::open(path)
        .and_then(|file| file.take(MAX_FILE_BYTES).read_to_string(&mut text))
    {
        Ok(length) if (length as u64) < MAX_FILE_BYTES => Ok(text),
        Ok(_) => Err(Error::invalid(format!(
            "{} passes the limit of 8 MiB; check that it is the right file",
            shown(path)
        ))),
        Err(error) if error.kind() == ErrorKind::NotFound => {
            Err(Error::invalid(format!("{} does not exist; {if_missing}", shown(path))))
        }
        Err(error) => Err(Error::invalid(format!(
            "cannot read {}: {error}; it must be readable UTF-8 text",
            shown(path)
        ))),
    }
}
