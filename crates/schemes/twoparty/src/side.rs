//! The two sides of a computation.

/// Which of the two a [`Party`](crate::Party) is. They differ only in what they do with BFV, and in that the
/// server's share holds public constants.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    /// Holds the ciphertexts and the public key.
    Server,
    /// Holds the secret key.
    KeyHolder,
}

impl Side {
    /// The peer's side.
    pub fn other(self) -> Self {
        match self {
            Self::Server => Self::KeyHolder,
            Self::KeyHolder => Self::Server,
        }
    }

    /// Puts the server's first, of something that is this side's and something that is the peer's.
    pub(crate) fn order<T>(self, mine: T, theirs: T) -> [T; 2] {
        match self {
            Self::Server => [mine, theirs],
            Self::KeyHolder => [theirs, mine],
        }
    }
}
