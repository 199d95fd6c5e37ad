//! The products of key switching, in one limb and without leaving the cache.

use std::arch::x86_64::*;

use bytemuck::cast;

use super::lanes::{Prime, Vector, Words, doubles};
use super::{RUN, Tables, runs, runs_mut};
use crate::kernel::Digit;

/// A product of a residue and a centred one is at most 9U/16. A centred residue and this many stay under 8U.
const LAZY_TERMS: usize = 12;

type Run = [Words; RUN];

impl Tables {
    /// Each digit is centred as its transform reads it, and is multiplied as the transform ends.
    /// Between digits the sums hold the bits of doubles.
    #[target_feature(enable = "avx2,fma")]
    pub(in crate::kernel) fn gadget_products(
        &self,
        [left, right]: [&mut [u64]; 2],
        digits: &[Digit<'_>],
        scratch: &mut [u64],
    ) {
        let prime = Prime::new(self.modulus);
        for (index, digit) in digits.iter().enumerate() {
            let (from, source) = (Prime::new(digit.modulus), digit.limb.as_chunks().0);
            let mut done = 0;
            self.forward_with(
                scratch,
                move |at, _| from.reduce(doubles(source[at])),
                |span| {
                    let (values, range) = (span.as_chunks().0, done..done + span.len() / RUN);
                    let sums =
                        [&mut runs_mut(left)[range.clone()], &mut runs_mut(right)[range.clone()]];
                    let keys = digit.keys.map(|key| &runs(key)[range.clone()]);
                    let kept = |total| cast(total);
                    let ended = |total| prime.residues(prime.reduce(total));
                    match (index, index + 1 == digits.len()) {
                        (0, false) => accumulate::<false>(prime, values, keys, sums, kept),
                        (0, true) => accumulate::<false>(prime, values, keys, sums, ended),
                        (_, true) => accumulate::<true>(prime, values, keys, sums, ended),
                        _ if (index + 1) % LAZY_TERMS == 0 => {
                            accumulate::<true>(prime, values, keys, sums, |total| {
                                cast(prime.reduce(total))
                            });
                        }
                        _ => accumulate::<true>(prime, values, keys, sums, kept),
                    }
                    done = range.end;
                },
            );
        }
    }
}

/// Stores the values' products with each key in its sum, on top of what is there if it `ADDS`.
#[inline]
#[target_feature(enable = "avx2,fma")]
fn accumulate<const ADDS: bool>(
    prime: Prime,
    values: &[Run],
    keys: [&[Run]; 2],
    [left, right]: [&mut [Run]; 2],
    store: impl Fn(Vector) -> Words,
) {
    let operands = left.iter_mut().zip(keys[0]).zip(right.iter_mut().zip(keys[1]));
    for (values, (left, right)) in values.iter().zip(operands) {
        let mut values: [Vector; RUN] = cast(*values);
        for x in &mut values {
            *x = prime.reduce(*x);
        }
        for (sum, key) in [left, right] {
            let mut totals = values;
            for i in 0..RUN {
                totals[i] = prime.multiply(doubles(key[i]), values[i]);
                if ADDS {
                    totals[i] = _mm256_add_pd(totals[i], cast(sum[i]));
                }
            }
            for i in 0..RUN {
                sum[i] = store(totals[i]);
            }
        }
    }
}
