//! The products of key switching, in one limb and without leaving the cache.

use std::arch::x86_64::*;

use bytemuck::cast;

use super::lanes::{Prime, Vector, Words, doubles};
use super::{RUN, Tables, runs, runs_mut};
use crate::Modulus;
use crate::kernel::{Digit, Source};

/// A product of a residue and a centred one is at most 9U/16. A centred residue and this many stay under 8U.
const LAZY_TERMS: usize = 12;

type Run = [Words; RUN];

impl Tables {
    /// Each digit is lifted as its transform reads it, and is multiplied as the transform ends.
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
            let mut done = 0;
            let finish = |span: &mut [Words]| {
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
            };
            match &digit.places[..] {
                [] => {}
                [only] => {
                    let only = Place::new(only, self.modulus);
                    self.forward_with(scratch, move |at, _| only.centred(at), finish);
                }
                [low, high] => {
                    let [low, high] = [low, high].map(|place| Place::new(place, self.modulus));
                    let read = move |at, _| high.added(prime, low.centred(at), at);
                    self.forward_with(scratch, read, finish);
                }
                [low, next, middle @ .., high] => {
                    let [low, next, high] = [low, next, high].map(|p| Place::new(p, self.modulus));
                    next.add_to(prime, scratch, |at, _| low.centred(at));
                    for place in middle {
                        Place::new(place, self.modulus).add_to(prime, scratch, |_, sum| cast(sum));
                    }
                    self.forward_with(scratch, move |at, x| high.added(prime, cast(x), at), finish);
                }
            }
        }
    }
}

/// One term of a digit.
#[derive(Clone, Copy)]
struct Place<'a> {
    prime: Prime,
    limb: &'a [Words],
    weight: Vector,
}

impl<'a> Place<'a> {
    #[inline]
    #[target_feature(enable = "avx2,fma")]
    fn new(source: &Source<'a>, target: Modulus) -> Self {
        let weight = _mm256_set1_pd(target.centre(source.factor) as f64);
        Self { prime: Prime::new(source.modulus), limb: source.limb.as_chunks().0, weight }
    }

    #[inline]
    #[target_feature(enable = "avx2,fma")]
    fn centred(self, at: usize) -> Vector {
        self.prime.reduce(doubles(self.limb[at]))
    }

    /// The centred residue of this term plus a `sum` that is under 1.
    #[inline]
    #[target_feature(enable = "avx2,fma")]
    fn added(self, prime: Prime, sum: Vector, at: usize) -> Vector {
        prime.reduce(_mm256_add_pd(sum, prime.multiply(self.centred(at), self.weight)))
    }

    /// Leaves the bits of doubles.
    #[inline]
    #[target_feature(enable = "avx2,fma")]
    fn add_to(self, prime: Prime, limb: &mut [u64], sum: impl Fn(usize, Words) -> Vector) {
        for (index, run) in runs_mut(limb).iter_mut().enumerate() {
            for (at, x) in (index * RUN..).zip(run) {
                *x = cast(self.added(prime, sum(at, *x), at));
            }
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
