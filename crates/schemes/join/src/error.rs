//! What can go wrong.

/// The result of anything here that can fail.
pub type Result<T> = std::result::Result<T, Error>;

/// Why a step gave no result. It is displayed as a noun phrase, to follow words such as "the server sent".
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The caller's [`Progress`](crate::Progress) asked to stop.
    #[error("a list whose processing was stopped")]
    Stopped,
    /// A list is not as long as the grant or the join says.
    #[error("a list of length {found}, where {expected} was expected")]
    WrongLength {
        /// The length that the list should have.
        expected: usize,
        /// The length that it has.
        found: usize,
    },
    /// A list holds the group's identity, which no multiplication hides.
    #[error("the identity point")]
    Identity,
    /// A list holds bytes that encode no point.
    #[error("a point that does not decode")]
    Undecodable,
    /// A list holds a point twice. From [`Party::blind`](crate::Party::blind), it means a repeated key.
    #[error("a repeated point")]
    RepeatedPoint,
    /// A party, or all parties together, have more keys than the join has positions.
    #[error("more keys than the join has positions")]
    TooManyKeys,
    /// A reply or an assignment names something that is no position of this join.
    #[error("an unknown position")]
    UnknownPosition,
    /// A reply gives two keys the same position.
    #[error("a repeated position")]
    RepeatedPosition,
    /// The bytes are not a grant, for this reason.
    #[error("a malformed grant ({0})")]
    MalformedGrant(&'static str),
    /// The bytes are no base that the first helper has proven for this join.
    #[error("a base without a valid proof")]
    UnprovenBase,
    /// A single helper would learn the keys.
    #[error("a chain of fewer than two helpers")]
    TooFewHelpers,
}

impl From<hushmath_codec::Error> for Error {
    fn from(error: hushmath_codec::Error) -> Self {
        Self::MalformedGrant(error.reason())
    }
}
