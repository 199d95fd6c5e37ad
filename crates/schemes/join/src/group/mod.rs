//! Arithmetic in ristretto255 on many points at once, which is nearly all of a join's time.
//!
//! Every backend gives the same bytes. Single points are left to `curve25519-dalek`.

mod backend;
#[cfg(target_arch = "x86_64")]
mod lanes;
mod serial;
#[cfg(test)]
mod tests;

use curve25519_dalek::{RistrettoPoint, Scalar};

pub(crate) use self::backend::{Backend, with_group};
pub(crate) use self::serial::decode;
use crate::error::Result;

/// An element of ristretto255, in its only encoding.
pub type Point = [u8; 32];

/// The group's operations on short lists. Their time and the addresses that they read depend only on
/// the list's length, and on whether its points decode.
pub(crate) trait Group: Copy + Sync {
    /// A list of decoded points, which is wiped when it is dropped.
    type Points;
    /// Multiples of one public point.
    type Table: Sync;

    /// Decodes every point, or fails. The identity is a point like any other.
    fn decode(self, encodings: &[Point]) -> Result<Self::Points>;

    /// Whether each of these encodes a point.
    fn decodable(self, encodings: &[Point]) -> Vec<bool>;

    /// Maps uniform bytes to uniform points, as RFC 9496 derives an element.
    fn map(self, hashes: &[[u8; 64]]) -> Self::Points;

    /// Adds two lists of one length, point by point.
    fn add(self, points: Self::Points, others: &Self::Points) -> Self::Points;

    /// Multiplies every point by one factor.
    fn multiply(self, points: Self::Points, factor: &Scalar) -> Self::Points;

    /// Prepares `base` for [`Self::multiply_base`].
    fn table(self, base: &RistrettoPoint) -> Self::Table;

    /// Multiplies one point by each factor.
    fn multiply_base(self, base: &Self::Table, factors: &[Scalar]) -> Self::Points;

    /// Fills a slot for each point with the encoding of *twice* that point, which needs no square
    /// root and so is many times faster than encoding the point itself.
    fn encode_doubles<'a>(self, points: &Self::Points, slots: impl Iterator<Item = &'a mut Point>);
}
