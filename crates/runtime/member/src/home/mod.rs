//! A member's folder, and what its operator can do with it.

mod approvals;
mod backup;
mod damage;
mod datasets;
mod doctor;
mod endings;
mod jobs;
mod keys;
mod members;
mod reloads;

use std::io::{ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use hushmath_net::{Identity, Member, Network, Peer, PublicKey, Role, Traffic};
use hushmath_store::{JobId, Store};
use hushmath_text::{shown, undecoded};
use parking_lot::RwLock;
use zeroize::Zeroizing;

pub use self::backup::OpenJobs;
pub use self::datasets::Dataset;
pub use self::doctor::{Finding, Verdict};
pub use self::endings::close_at;
pub use self::jobs::{HeldJob, JobState};
pub use self::keys::HeldKey;
pub use self::members::{Edited, EntryChange, MemberEdit};
pub use self::reloads::ReloadRequests;
use crate::daemons::{DaemonSpec, member_for};
use crate::life_cycle::StoredJob;
use crate::roster::Roster;
use crate::{Clock, Error, Result};

pub(crate) const NETWORK_FILE: &str = "network.toml";
/// This leaves room for some tens of thousands of members.
const MAX_FILE_BYTES: u64 = 8 << 20;

/// A member's private keys, its state and its `network.toml`.
#[derive(Clone)]
pub struct Home {
    dir: PathBuf,
    /// Clones share this, so that a reload reaches the jobs that are running.
    configuration: Arc<RwLock<Configuration>>,
    /// The identity to use in place of the current one, in a job that was opened with it.
    pinned: Option<Identity>,
    /// The member's jobs, facts and objects.
    #[doc(hidden)]
    pub store: Store,
    /// The clock by which its jobs expire.
    #[doc(hidden)]
    pub clock: Clock,
}

/// The home's private keys and its `network.toml`, as they were last read.
struct Configuration {
    /// There is at least one, and the first is the one in use.
    identities: Vec<Identity>,
    network: Arc<Network>,
}

impl Home {
    /// Opens a home that has a key and a `network.toml`.
    pub fn open(dir: impl AsRef<Path>) -> Result<Home> {
        Home::with_configuration(dir.as_ref(), Configuration::read(dir.as_ref(), None)?)
    }

    fn with_configuration(dir: &Path, configuration: Configuration) -> Result<Home> {
        Ok(Home {
            store: Store::open(dir)?,
            dir: dir.to_owned(),
            configuration: Arc::new(RwLock::new(configuration)),
            pinned: None,
            clock: Clock::default(),
        })
    }

    /// This member's entry in its `network.toml`.
    pub fn member(&self) -> Result<Member> {
        self.configuration.read().member(&self.network_file())
    }
}

/// What Hushmath's own crates need of a home.
#[doc(hidden)]
impl Home {
    /// Opens a home that is known to have the same `network.toml` as this one, without checking every
    /// key in that file again.
    pub fn open_sibling(&self, dir: &Path) -> Result<Home> {
        Home::with_configuration(dir, Configuration::read(dir, Some(self.network()))?)
    }

    /// The facts of one job here.
    pub fn stored<'a>(&'a self, id: &'a JobId) -> StoredJob<'a> {
        StoredJob { store: &self.store, id }
    }

    /// Reads the keys and `network.toml` again. If they are invalid, the old ones stay in force.
    pub fn reload(&self) -> Result<()> {
        let new = Configuration::read(&self.dir, None)?;
        let file = self.network_file();
        let before = self.member()?;
        let after = new.member(&file)?;
        if (&before.name, before.role) != (&after.name, after.role) {
            return Err(Error::invalid(format!(
                "{file} gives `{}` another name or role, which takes a restart",
                before.name
            )));
        }
        *self.configuration.write() = new;
        Ok(())
    }

    /// The home with the key that it has in a job, or `None` if it holds none of the job's keys.
    pub fn in_job(&self, roster: &Roster) -> Option<Home> {
        self.among(&roster.members)
    }

    /// The home with the key that one of these members has.
    pub(crate) fn among(&self, members: &[Member]) -> Option<Home> {
        let is_listed =
            |own: &Identity| members.iter().any(|member| member.key == own.public_key());
        let own = self.identities().into_iter().find(is_listed);
        Some(Home { pinned: Some(own?), ..self.clone() })
    }

    /// The key pair that this member authenticates with.
    pub fn identity(&self) -> Identity {
        self.pinned.clone().unwrap_or_else(|| self.configuration.read().identities[0].clone())
    }

    /// All its key pairs, with the one in use first.
    pub fn identities(&self) -> Vec<Identity> {
        self.configuration.read().identities.clone()
    }

    /// Its `network.toml`, as it was last read.
    pub fn network(&self) -> Arc<Network> {
        Arc::clone(&self.configuration.read().network)
    }

    /// A link to a daemon of a job. It expects the key that the job has pinned, at the address that
    /// `network.toml` gives today.
    pub fn dial(&self, pinned: &Member, traffic: &Traffic) -> Result<Peer> {
        let network = self.network();
        let mut daemon = pinned.clone();
        let entry = network.by_key(&pinned.key).or_else(|| network.get(&pinned.name));
        daemon.address = entry.and_then(|entry| entry.address.clone()).or(daemon.address);
        Ok(Peer::new(&self.identity(), &daemon, traffic)?)
    }

    /// A link to the server of its network, for calls that are not about a job.
    pub fn dial_server(&self) -> Result<Peer> {
        let network = self.network();
        let specs = [DaemonSpec::sole(Role::Server)];
        let server = member_for(&network, &specs[0], &specs, &self.network_file())?;
        self.dial(server, &Traffic::default())
    }

    /// The entry of a caller that must be in `network.toml`, and not just in some open job.
    pub fn caller(&self, key: &PublicKey, roles: impl Fn(Role) -> bool) -> Result<Member> {
        let entry = self.network().by_key(key).filter(|entry| roles(entry.role)).cloned();
        entry.ok_or_else(|| {
            Error::invalid(
                "its network.toml does not give the caller a role that may make this call",
            )
        })
    }

    /// The path of its `network.toml`, as messages show it.
    pub fn network_file(&self) -> String {
        shown(&self.dir.join(NETWORK_FILE))
    }
}

impl Configuration {
    fn read(dir: &Path, known: Option<Arc<Network>>) -> Result<Configuration> {
        let mut identities: Vec<Identity> =
            keys::read_all(dir)?.into_iter().map(|(_, own)| own).collect();
        let path = dir.join(NETWORK_FILE);
        let network = match known {
            Some(network) => network,
            None => Arc::new(Network::parse(&shown(&path), &read_network(&path)?)?),
        };
        // A new key comes into use when `network.toml` says so, and not when it is made.
        identities.sort_by_key(|own| {
            let entry = network.by_key(&own.public_key());
            (entry.is_none(), entry.is_some_and(|entry| entry.key != own.public_key()))
        });
        Ok(Configuration { identities, network })
    }

    fn member(&self, file: &str) -> Result<Member> {
        let key = self.identities[0].public_key();
        match self.network.by_key(&key) {
            Some(member) if member.key == key => Ok(member.clone()),
            Some(Member { name, key, .. }) => Err(Error::invalid(format!(
                "{file} gives `{name}` the key {key}, which this home does not hold"
            ))
            .with_remedy("use the home that made it, or a later backup")),
            None => Err(Error::invalid(format!("{file} has no member with this home's key {key}"))
                .with_remedy(
                    "add the entry that `hushmath keygen` printed, with `hushmath members add`",
                )),
        }
    }
}

/// Reads UTF-8 or, with a byte-order mark, UTF-16, as for a job file.
fn read_network(path: &Path) -> Result<Zeroizing<String>> {
    text_of(
        path,
        &read(path, "give `hushmath members add` the entries that `hushmath keygen` printed")?,
    )
}

fn text_of(path: &Path, bytes: &[u8]) -> Result<Zeroizing<String>> {
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    match is_malformed {
        true => Err(Error::invalid(undecoded(path, &text))),
        false => Ok(Zeroizing::new(text.into_owned())),
    }
}

fn read(path: &Path, if_missing: &str) -> Result<Zeroizing<Vec<u8>>> {
    // The buffer fits a key from the start, so that growing it leaves no copy of one behind.
    let mut bytes = Zeroizing::new(Vec::with_capacity(1024));
    match std::fs::File::open(path)
        .and_then(|file| file.take(MAX_FILE_BYTES).read_to_end(&mut bytes))
    {
        Ok(length) if (length as u64) < MAX_FILE_BYTES => Ok(bytes),
        Ok(_) => Err(too_large(&shown(path)).with_remedy("check that it is the right file")),
        Err(error) if error.kind() == ErrorKind::NotFound => {
            Err(Error::invalid(format!("{} does not exist", shown(path))).with_remedy(if_missing))
        }
        Err(error) => Err(Error::invalid(format!("cannot read {}: {error}", shown(path)))
            .with_remedy("check its permissions")),
    }
}

fn too_large(file: &str) -> Error {
    Error::invalid(format!("{file} passes the limit of {} MiB", MAX_FILE_BYTES >> 20))
}
