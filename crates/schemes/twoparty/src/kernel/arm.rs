//! Carry-less products by Arm's PMULL.

// Calling code that needs a feature of the processor is unsafe.
#![allow(unsafe_code)]

use std::arch::aarch64::vmull_p64;
use std::arch::is_aarch64_feature_detected;

use super::{Coefficients, Column, Sums, portable};

/// Returns false, having done nothing, if the processor lacks PMULL.
pub(super) fn accumulate(
    columns: &[Column],
    coefficients: &Coefficients,
    sums: &mut [Sums],
) -> bool {
    #[target_feature(enable = "neon,aes")]
    fn run(columns: &[Column], coefficients: &Coefficients, sums: &mut [Sums]) {
        portable::accumulate(columns, coefficients, sums, |a, b| vmull_p64(a, b));
    }
    let supported = is_aarch64_feature_detected!("neon") && is_aarch64_feature_detected!("aes");
    if supported {
        // SAFETY: The processor has the features.
        unsafe { run(columns, coefficients, sums) };
    }
    supported
}
