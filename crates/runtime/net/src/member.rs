//! One entry of `network.toml`.

use std::fmt;
use std::str::FromStr;

use hushmath_text::quoted;

use crate::{Address, Attestation, Invalid, PublicKey};

const MAX_NAME_BYTES: usize = 64;
const MAX_FORMER_KEYS: usize = 8;

/// A member of the network.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Member {
    /// The name by which jobs refer to it. [`check_name`] gives the rules.
    pub name: String,
    /// Its role in the network.
    pub role: Role,
    /// The key that its links are pinned to.
    pub key: PublicKey,
    /// Keys that it had before, which count as its own for as long as they are listed.
    pub former_keys: Vec<PublicKey>,
    /// Where it is dialled. Daemons have one and parties do not.
    pub address: Option<Address>,
    /// The party that it works for, if it is a player.
    pub owner: Option<String>,
    /// What its attestation must prove, if it is an enclave.
    pub attestation: Attestation,
}

impl Member {
    /// A member without any of the optional fields.
    pub fn new(name: impl Into<String>, role: Role, key: PublicKey) -> Self {
        Self {
            name: name.into(),
            role,
            key,
            former_keys: Vec::new(),
            address: None,
            owner: None,
            attestation: Attestation::default(),
        }
    }

    /// Its key, and then its former keys.
    pub fn keys(&self) -> impl Iterator<Item = PublicKey> {
        [self.key].into_iter().chain(self.former_keys.iter().copied())
    }

    /// Whether `other` has this entry's name and role, and one of its keys.
    #[doc(hidden)]
    pub fn stands_for(&self, other: &Member) -> bool {
        (&self.name, self.role) == (&other.name, other.role)
            && self.keys().any(|key| key == other.key)
    }

    /// The member's entry in `network.toml`.
    pub fn to_toml(&self) -> String {
        let name = check_name(&self.name)
            .map_or_else(|_| toml::Value::from(&*self.name).to_string(), |()| self.name.clone());
        let lines = self.fields().map(|(key, value)| format!("{key} = {value}\n"));
        format!("[members.{name}]\n{}", lines.collect::<String>())
    }

    /// The keys and values of its entry, in the order in which they are written.
    pub(crate) fn fields(&self) -> impl Iterator<Item = (&'static str, toml::Value)> {
        let former: Vec<String> = self.former_keys.iter().map(PublicKey::to_string).collect();
        [
            Some(("role", self.role.name().into())),
            self.owner.as_deref().map(|owner| ("owner", owner.into())),
            self.address.as_ref().map(|address| ("address", address.to_string().into())),
            Some(("key", self.key.to_string().into())),
            (!former.is_empty()).then(|| ("former_keys", former.into())),
        ]
        .into_iter()
        .flatten()
        .chain(self.attestation.fields())
    }

    /// Checks all that can be checked without knowing the other members.
    pub fn check(&self) -> Result<(), Invalid> {
        self.check_fields().map_err(|error| error.cause)
    }

    pub(crate) fn check_fields(&self) -> Result<(), EntryError> {
        let Self { name, role, .. } = self;
        check_name(name).map_err(|cause| EntryError { field: None, cause })?;
        let refuse = |field, why: &str| Err(EntryError::new(field, format!("{role} {name} {why}")));
        if self.former_keys.len() > MAX_FORMER_KEYS {
            let why =
                format!("has over {MAX_FORMER_KEYS} former keys; drop those that no job uses");
            return refuse("former_keys", &why);
        }
        match (role, &self.address) {
            (Role::Party, None) => {}
            (Role::Party, Some(_)) => {
                return refuse("address", "only dials out; remove its address");
            }
            (_, None) => return refuse("address", "has no address; give it one, as HOST:PORT"),
            (_, Some(address)) if address.port() == 0 => {
                return refuse(
                    "address",
                    "cannot be dialled on port 0; give the port it listens on",
                );
            }
            (_, Some(_)) => {}
        }
        let Attestation { measurement, simulated, .. } = self.attestation;
        match (role, self.attestation.first_field()) {
            (Role::Enclave, _) if measurement.is_none() && !simulated => {
                return refuse(
                    "measurement",
                    "has no measurement; add it as `make enclave` printed it",
                );
            }
            (Role::Enclave, _) | (_, None) => {}
            (_, Some(field)) => return refuse(field, "is no enclave; remove this line"),
        }
        match (role, &self.owner) {
            (Role::Player, Some(owner)) => {
                check_name(owner).map_err(|cause| EntryError { field: Some("owner"), cause })
            }
            (Role::Player, None) => {
                refuse("owner", "has no owner; name the party that it works for")
            }
            (_, Some(_)) => refuse("owner", "has an owner, as only players do; remove it"),
            (_, None) => Ok(()),
        }
    }
}

/// What is wrong with a member's entry.
pub(crate) struct EntryError {
    /// The key of the field at fault, or `None` if it is the member's name.
    pub(crate) field: Option<&'static str>,
    pub(crate) cause: Invalid,
}

impl EntryError {
    pub(crate) fn new(field: &'static str, message: String) -> Self {
        Self { field: Some(field), cause: Invalid::new(message) }
    }
}

/// What a member does. Every role except `Party` is a daemon.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Role {
    /// Brings data, receives results, or both.
    Party,
    /// Computes on ciphertexts.
    Server,
    /// Holds keys or deals randomness.
    Dealer,
    /// Re-encrypts results for their receivers.
    Proxy,
    /// Runs SPDZ on secret shares, on behalf of one party.
    Player,
    /// Holds keys inside SGX.
    Enclave,
}

impl Role {
    const ALL: [Self; 6] =
        [Self::Party, Self::Server, Self::Dealer, Self::Proxy, Self::Player, Self::Enclave];

    fn name(self) -> &'static str {
        match self {
            Self::Party => "party",
            Self::Server => "server",
            Self::Dealer => "dealer",
            Self::Proxy => "proxy",
            Self::Player => "player",
            Self::Enclave => "enclave",
        }
    }
}

impl FromStr for Role {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        Self::ALL.into_iter().find(|role| role.name() == text).ok_or_else(|| {
            let roles = Self::ALL.map(Self::name).join(", ");
            Invalid::new(format!(
                "{} is not a role; use one of {roles} (a receiver is a party)",
                quoted(text)
            ))
        })
    }
}

impl fmt::Display for Role {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// Checks a member's name, which must be safe as the name of a folder.
pub fn check_name(name: &str) -> Result<(), Invalid> {
    if name.len() <= MAX_NAME_BYTES
        && name.starts_with(|c: char| c.is_ascii_alphabetic())
        && name.bytes().all(|b| b.is_ascii_alphanumeric() || matches!(b, b'_' | b'-'))
    {
        return Ok(());
    }
    Err(Invalid::new(format!(
        "{} cannot name a member; use up to {MAX_NAME_BYTES} ASCII letters, digits, `_` and `-`, \
         starting with a letter",
        quoted(name)
    )))
}
