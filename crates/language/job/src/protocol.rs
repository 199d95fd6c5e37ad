//! The protocols that a job can name, and what each can hold.

use std::fmt;
use std::str::FromStr;

use crate::Error;
use crate::error::{shorten, suggest};
use crate::limits::MAX_PARTIES;

/// How a job is computed, and so whom its parties have to trust.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Protocol {
    /// BFV under a dealer's key, re-encrypted to each receiver.
    Prefhe,
    /// PREFHE with masked uploads.
    PrefheLite,
    /// PREFHE with AES uploads, on TFHE.
    PrefheAes,
    /// PREFHE with the key holder in an SGX enclave.
    PrefheSgx,
    /// Multi-key BFV with threshold re-encryption.
    Mkbfv,
    /// Secret sharing with active security.
    Spdz,
    /// Switchable Paillier and ElGamal.
    She,
}

/// What a protocol's joint step can hold.
pub(crate) struct Capacity {
    /// Whether it can compare values of different parties.
    pub compares: bool,
    /// Whether it does so on shares, between two steps on ciphertexts. A value that is compared
    /// then has two bits fewer than `bits`, and the daemons take values apart into bits themselves.
    pub has_detour: bool,
    /// Bits of a result, and of a value that is compared. Protocols compute modulo a number, so
    /// other values on the way need not fit.
    pub bits: u64,
    pub parties: usize,
    pub receivers: usize,
    pub keeps_datasets: bool,
    /// Whether its daemons can match keys for `align = "join"`.
    pub joins: bool,
    /// Whether it can finish with a quorum of the parties.
    pub takes_quorum: bool,

    /// Whether a ciphertext has slots, which small computations should share.
    pub has_slots: bool,
}

impl Protocol {
    /// Every protocol.
    pub const ALL: &[Protocol] = &[
        Self::Prefhe,
        Self::PrefheLite,
        Self::PrefheAes,
        Self::PrefheSgx,
        Self::Mkbfv,
        Self::Spdz,
        Self::She,
    ];

    /// Its name in a job file.
    pub fn name(self) -> &'static str {
        match self {
            Self::Prefhe => "prefhe",
            Self::PrefheLite => "prefhe-lite",
            Self::PrefheAes => "prefhe-aes",
            Self::PrefheSgx => "prefhe-sgx",
            Self::Mkbfv => "mkbfv",
            Self::Spdz => "spdz",
            Self::She => "she",
        }
    }

    /// Whether each party and receiver has a player of its own, where other protocols have one server.
    #[doc(hidden)]
    pub fn has_players(self) -> bool {
        self == Self::Spdz
    }

    pub(crate) fn capacity(self) -> Capacity {
        let bfv = Capacity {
            compares: false,
            has_detour: false,
            bits: 512,
            parties: MAX_PARTIES,
            receivers: MAX_PARTIES,
            keeps_datasets: false,
            joins: false,
            takes_quorum: false,

            has_slots: true,
        };
        match self {
            Self::Prefhe | Self::PrefheLite => Capacity {
                compares: true,
                has_detour: true,
                joins: true,
                takes_quorum: true,
                ..bfv
            },
            Self::PrefheSgx => bfv,
            Self::Mkbfv => Capacity { parties: 16, joins: true, ..bfv },
            Self::PrefheAes => Capacity { compares: true, bits: 250, has_slots: false, ..bfv },
            Self::Spdz => {
                Capacity { compares: true, bits: 120, parties: 16, has_slots: false, ..bfv }
            }
            Self::She => {
                Capacity { bits: 2000, receivers: 1, keeps_datasets: true, has_slots: false, ..bfv }
            }
        }
    }

    pub(crate) fn named(name: &str) -> Result<Self, (String, String)> {
        Self::ALL.iter().copied().find(|protocol| protocol.name() == name).ok_or_else(|| {
            let names = Self::ALL.iter().map(|protocol| protocol.name());
            (format!("there is no protocol `{}`", shorten(name)), suggest(name, names))
        })
    }
}

impl FromStr for Protocol {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        Self::named(name).map_err(|(cause, remedy)| Error(format!("{cause}: {remedy}")))
    }
}

impl fmt::Display for Protocol {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.name())
    }
}
