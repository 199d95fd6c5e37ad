//! The scales of values on the 64-bit torus, and the layout of a tag.

use std::ops::Range;

use super::MAX_BITS;
use crate::lattice::{DEGREE, DIGIT_UNIT, GLWE_SIZE, INTEGERS, Secret};
use tfhe::core_crypto::prelude::*;

const _: () = assert!(INTEGERS.glwe_dimension.0 + 1 == GLWE_SIZE.0 && DEGREE == 2 * MAX_BITS);

/// The scale of bits and digits: 1/32 of the torus. A bootstrap tells such steps apart, at the
/// parameters' failure rate, even if its input has the noise variance of 25 bootstraps.
pub(super) const STEP: u64 = DIGIT_UNIT;

/// The scale of a template's bits and of distances, the longest of which is a quarter of the torus.
pub(super) const FINE_STEP: u64 = 1 << 52;

/// The gadget of a query's probe. At base 2^16, rounding would leave a distance too noisy for its
/// threshold when the probe's bits are all equal.
pub(super) const PROBE_BASE: DecompositionBaseLog = DecompositionBaseLog(18);
pub(super) const PROBE_LEVELS: DecompositionLevelCount = DecompositionLevelCount(2);

/// A tag is this many uniform points of the torus, each good for five bits of assurance.
pub(super) const TAG_LENGTH: usize = 13;

/// The coefficients of a record, and of a query's reference, that hold the tag.
pub(super) const TAG: Range<usize> = MAX_BITS..MAX_BITS + TAG_LENGTH;

pub(super) fn zeros(length: usize) -> Secret {
    vec![0; length].into()
}
