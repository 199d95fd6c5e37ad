//! What can go wrong.

/// The result of anything here that can fail.
pub type Result<T> = std::result::Result<T, Error>;

/// Why a [`Channel`](crate::Channel) could not send or receive.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct LinkError(pub String);

/// Why a computation stopped. A [`Party`](crate::Party) that has given one refuses all further work.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The channel failed.
    #[error("the link to the peer failed: {0}")]
    Link(#[from] LinkError),
    /// The peer sent something that the protocol does not allow.
    #[error("the peer sent a malformed message: {0}")]
    Malformed(&'static str),
    /// The peer cheated in an oblivious transfer, or its message was damaged.
    #[error("the peer's oblivious transfers failed their check")]
    CheckFailed,
    /// The caller passed something that the operation does not take.
    #[error("{0}")]
    Misuse(&'static str),
    /// BFV refused the caller's keys, parameters or ciphertexts.
    #[error(transparent)]
    Bfv(#[from] hushmath_bfv::Error),
}

/// Gives [`Error::Misuse`] unless the condition holds.
pub(crate) fn require(condition: bool, otherwise: &'static str) -> Result<()> {
    if condition { Ok(()) } else { Err(Error::Misuse(otherwise)) }
}

/// Checks that a message from the peer is as long as the protocol makes it.
pub(crate) fn check_length(message: &[u8], expected: usize) -> Result<()> {
    if message.len() == expected { Ok(()) } else { Err(Error::Malformed("its length is wrong")) }
}
