//! The errors of this crate, and the checks that catch cheating.

/// Why a call failed. Players are named by their index.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The channel could not reach a peer.
    #[error("the link to player {peer} failed: {cause}")]
    Link {
        /// The player at the other end.
        peer: usize,
        /// What the channel said.
        cause: LinkError,
    },
    /// A message had the wrong length, or held an unreduced number.
    #[error("player {peer} sent a malformed message")]
    Malformed {
        /// The sender.
        peer: usize,
    },
    /// Somebody departed from the protocol.
    #[error("{check}{}", culprit.map(|index| format!(" (player {index})")).unwrap_or_default())]
    Check {
        /// The check that noticed.
        check: Check,
        /// The player who cheated, if known. Many checks are on sums over all players, and cannot
        /// tell.
        culprit: Option<usize>,
    },
    /// The dealer's package is damaged, or is for another player, version or set of parameters.
    #[error("the dealer's package is not one for this player and these parameters")]
    Package,
    /// The caller's arguments are invalid.
    #[error("{0}")]
    Misuse(&'static str),
    /// An earlier call failed.
    #[error("an earlier failure destroyed the MAC key")]
    KeyDestroyed,
    /// The system gave no random bytes.
    #[error("the system's random generator failed")]
    Randomness,
    /// Polynomial arithmetic refused its operands. No input should cause this.
    #[error(transparent)]
    #[doc(hidden)]
    Ring(#[from] hushmath_ring::Error),
}

/// The checks by which cheating is caught.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Check {
    /// All players mean to compute the same.
    #[error("a player has another plan")]
    Plan,
    /// A player's own public key has a short secret and a short error.
    #[error("a public key is malformed")]
    KeyProof,
    /// A player has authenticated the same values with every peer.
    #[error("a player's MACs do not fit the values that it claims")]
    Authentication,
    /// Every input lies in its range.
    #[error("an input is outside its range")]
    Range,
    /// All players hold one public key.
    #[error("the players hold different public keys")]
    PublicKey,
    /// All players are in one session, and have received the same broadcasts.
    #[error("the players have not all received the same broadcasts")]
    Broadcast,
    /// What a player reveals is what it committed to.
    #[error("a revealed value does not match its commitment")]
    Commitment,
    /// The responses in a proof are small, and so the noise in the ciphertexts is.
    #[error("a ciphertext is out of bounds")]
    ProofBounds,
    /// The responses in a proof encrypt to what the challenge asks for.
    #[error("a proof of plaintext knowledge is false")]
    ProofEquation,
    /// The encrypted MAC key is the same in every slot.
    #[error("the encrypted MAC key is not a constant")]
    ConstantKey,
    /// The third share of each triple is the product of the other two.
    #[error("a multiplication triple is wrong")]
    Sacrifice,
    /// The values opened on the way to a result match their MACs.
    #[error("an opened value does not match its MAC")]
    Mac,
    /// A result matches its MAC.
    #[error("an output does not match its MAC")]
    Output,
}

/// A [`Channel`](crate::Channel)'s account of why it failed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct LinkError(pub String);

/// The result of a call that can fail.
pub type Result<T> = std::result::Result<T, Error>;

impl Check {
    pub(crate) fn require(self, holds: bool) -> Result<()> {
        if holds { Ok(()) } else { Err(Error::Check { check: self, culprit: None }) }
    }

    pub(crate) fn require_of(self, player: usize, holds: bool) -> Result<()> {
        if holds { Ok(()) } else { Err(Error::Check { check: self, culprit: Some(player) }) }
    }
}
