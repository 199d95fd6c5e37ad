//! What `network.toml` demands of an enclave.

use std::fmt;
use std::str::FromStr;

use hushmath_text::quoted;

use crate::Invalid;

/// What an enclave's attestation must prove before a party encrypts under its key. Members that are
/// not enclaves have the default value.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Attestation {
    /// The image that it must run. Only a simulated enclave may have none.
    pub measurement: Option<Measurement>,
    /// Whether it may be simulated, and so protect nothing.
    pub simulated: bool,
    /// The statuses of Intel's trusted computing base (TCB), besides `UpToDate`, that its platform
    /// may have.
    pub accept_tcb: Vec<TcbStatus>,
    /// The lowest TCB evaluation number that is accepted in Intel's rating of its platform.
    pub min_tcb_evaluation: Option<u32>,
}

impl Attestation {
    /// The first attestation key that this member's entry in `network.toml` would have, if any.
    pub(crate) fn first_field(&self) -> Option<&'static str> {
        self.fields().next().map(|(name, _)| name)
    }

    pub(crate) fn fields(&self) -> impl Iterator<Item = (&'static str, toml::Value)> {
        let statuses: Vec<&str> = self.accept_tcb.iter().map(|status| status.0).collect();
        [
            self.measurement.map(|measurement| ("measurement", measurement.to_string().into())),
            self.simulated.then(|| ("simulated", true.into())),
            (!statuses.is_empty()).then(|| ("accept_tcb", statuses.into())),
            self.min_tcb_evaluation.map(|number| ("min_tcb_evaluation", number.into())),
        ]
        .into_iter()
        .flatten()
    }
}

/// An image's MRENCLAVE, written as 64 hex digits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Measurement(pub [u8; 32]);

impl FromStr for Measurement {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let mut bytes = [0; 32];
        hex::decode_to_slice(text, &mut bytes).map(|()| Self(bytes)).map_err(|_| {
            Invalid::new("a measurement is 64 hex digits; copy it as `make enclave` printed it")
        })
    }
}

impl fmt::Display for Measurement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&hex::encode(self.0))
    }
}

/// Intel's verdict on a platform's patches and settings, by Intel's name. `Revoked` is never one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TcbStatus(&'static str);

impl TcbStatus {
    /// The one status that is always accepted.
    pub const UP_TO_DATE: Self = Self("UpToDate");

    const NAMES: [&str; 6] = [
        Self::UP_TO_DATE.0,
        "SWHardeningNeeded",
        "ConfigurationNeeded",
        "ConfigurationAndSWHardeningNeeded",
        "OutOfDate",
        "OutOfDateConfigurationNeeded",
    ];
}

impl FromStr for TcbStatus {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        Self::NAMES.into_iter().find(|name| *name == text).map(Self).ok_or_else(|| {
            let names = Self::NAMES.join(", ");
            Invalid::new(format!("{} is no status to accept; use one of {names}", quoted(text)))
        })
    }
}
