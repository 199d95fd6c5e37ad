//! Refusals that several protocols share.

use hushmath_member::Error;

/// A record does not hold the values that the plan expects at its position.
pub(crate) fn other_values() -> Error {
    Error::invalid("other values than the plan has there")
}

/// The protocol was asked for a comparison. The planner refuses such a job first, with its
/// place.
pub(crate) fn cannot_compare() -> Error {
    Error::invalid("the protocol cannot compare values of different parties")
        .with_remedy("use protocol prefhe or spdz")
}
