//! The kernel for x86-64 with AVX2 and FMA, which multiplies residues as doubles.
//!
//! Bounds are in the units of [`lanes`].

mod gadget;
mod lanes;
mod ntt;
#[cfg(test)]
mod tests;

use std::arch::x86_64::*;

use zeroize::Zeroizing;

use self::lanes::{Prime, Sum, Vector, Words, doubles, nearest};
pub(super) use self::ntt::Tables;
use super::{Source, Target};
use crate::Modulus;

/// Proof that this processor has AVX2 and FMA.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Supported(());

impl Supported {
    pub(super) fn detect() -> Option<Self> {
        (is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma")).then_some(Self(()))
    }
}

#[target_feature(enable = "avx2,fma")]
pub(super) fn vectorize<T>(work: impl FnOnce() -> T) -> T {
    work()
}

/// A product of residues reduces to at most 5p/8.
#[target_feature(enable = "avx2,fma")]
pub(super) fn multiply(modulus: Modulus, limb: &mut [u64], other: &[u64]) {
    let prime = Prime::new(modulus);
    for (a, &b) in limb.as_chunks_mut().0.iter_mut().zip(other.as_chunks().0) {
        *a = prime.residues(prime.multiply(doubles(*a), doubles(b)));
    }
}

/// A centred residue and eight products, of 5p/8 each, stay under 8U.
#[target_feature(enable = "avx2,fma")]
pub(super) fn sum_of_products(modulus: Modulus, limb: &mut [u64], terms: &[(&[u64], &[u64])]) {
    let prime = Prime::new(modulus);
    for (index, out) in runs_mut(limb).iter_mut().enumerate() {
        let mut sums = [_mm256_setzero_pd(); RUN];
        for group in terms.chunks(8) {
            for (a, b) in group {
                let (a, b) = (&runs(a)[index], &runs(b)[index]);
                for i in 0..RUN {
                    sums[i] = _mm256_add_pd(sums[i], prime.multiply(doubles(a[i]), doubles(b[i])));
                }
            }
            for sum in &mut sums {
                *sum = prime.reduce(*sum);
            }
        }
        for i in 0..RUN {
            out[i] = prime.residues(sums[i]);
        }
    }
}

#[target_feature(enable = "avx2,fma")]
pub(super) fn scale(modulus: Modulus, limb: &mut [u64], factor: u64) {
    let (prime, factor) = (Prime::new(modulus), _mm256_set1_pd(modulus.centre(factor) as f64));
    for a in limb.as_chunks_mut().0 {
        *a = prime.residues(prime.multiply(doubles(*a), factor));
    }
}

#[target_feature(enable = "avx2,fma")]
pub(super) fn add_scaled(modulus: Modulus, limb: &mut [u64], digits: &[u64], factor: u64) {
    let (prime, factor) = (Prime::new(modulus), _mm256_set1_pd(modulus.centre(factor) as f64));
    for (a, &digit) in limb.as_chunks_mut().0.iter_mut().zip(digits.as_chunks().0) {
        let sum = _mm256_add_pd(doubles(*a), prime.multiply(doubles(digit), factor));
        *a = prime.residues(prime.reduce(sum));
    }
}

/// The difference is under 3U/2, so its product is under p.
#[target_feature(enable = "avx2,fma")]
pub(super) fn divide(modulus: Modulus, limb: &mut [u64], own: &[u64], dropped: &Source<'_>) {
    let (prime, from) = (Prime::new(modulus), Prime::new(dropped.modulus));
    let inverse = _mm256_set1_pd(modulus.centre(dropped.factor) as f64);
    for (out, (own, rest)) in
        runs_mut(limb).iter_mut().zip(runs(own).iter().zip(runs(dropped.limb)))
    {
        let mut quotients = [inverse; RUN];
        for i in 0..RUN {
            let multiple = _mm256_sub_pd(doubles(own[i]), from.reduce(doubles(rest[i])));
            quotients[i] = prime.multiply(multiple, inverse);
        }
        for i in 0..RUN {
            out[i] = prime.residues(quotients[i]);
        }
    }
}

/// Works through blocks whose rows stay in the first-level cache. Rows and weights are centred, as
/// [`Sum`] needs.
#[target_feature(enable = "avx2,fma")]
pub(super) fn convert(sources: &[Source<'_>], targets: &mut [Target<'_>]) {
    let width = sources.len() + usize::from(sources.len() > 1);
    let total = runs(sources[0].limb).len();
    let block = total.min(8);
    let weights: Vec<Vec<f64>> =
        targets.iter().map(|target| target.weights.iter().map(|&w| w as f64).collect()).collect();
    let factors: Vec<f64> = sources.iter().map(|s| s.modulus.centre(s.factor) as f64).collect();
    // For each run of the block: its y_i, then v, then the target's own residues.
    let mut rows = Zeroizing::new(vec![[_mm256_setzero_pd(); RUN]; (width + 1) * block]);
    for start in (0..total).step_by(block) {
        for (column, (source, &factor)) in sources.iter().zip(&factors).enumerate() {
            let (prime, factor) = (Prime::new(source.modulus), _mm256_set1_pd(factor));
            for (row, x) in rows.chunks_exact_mut(width + 1).zip(&runs(source.limb)[start..]) {
                for i in 0..RUN {
                    let y = prime.reduce(prime.multiply(doubles(x[i]), factor));
                    row[column][i] = y;
                    // Not fused, and in this order, so as to round as the portable kernel does.
                    let fraction = _mm256_mul_pd(y, prime.reciprocal);
                    let sum = &mut row[sources.len()][i];
                    *sum = if column == 0 { fraction } else { _mm256_add_pd(*sum, fraction) };
                }
            }
        }
        for row in rows.chunks_exact_mut(width + 1) {
            for sum in &mut row[sources.len()] {
                *sum = nearest(*sum, _mm256_set1_pd(1.0));
            }
        }
        for (target, weights) in targets.iter_mut().zip(&weights) {
            let prime = Prime::new(target.modulus);
            for (index, row) in (start..).zip(rows.chunks_exact_mut(width + 1)) {
                if let Some(own) = target.own {
                    for (cell, &x) in row[width].iter_mut().zip(&runs(own)[index]) {
                        *cell = prime.reduce(doubles(x));
                    }
                }
                runs_mut(target.limb)[index] = weighted_sum(prime, row, weights);
            }
        }
    }
}

#[inline]
#[target_feature(enable = "avx2,fma")]
fn weighted_sum(prime: Prime, row: &[[Vector; RUN]], weights: &[f64]) -> [Words; RUN] {
    let mut totals = [_mm256_setzero_pd(); RUN];
    for (row, weights) in row.chunks(Sum::TERMS).zip(weights.chunks(Sum::TERMS)) {
        let mut sums = [Sum::new(totals[0]); RUN];
        for i in 1..RUN {
            sums[i] = Sum::new(totals[i]);
        }
        for (cells, &weight) in row.iter().zip(weights) {
            for i in 0..RUN {
                sums[i].add_product(cells[i], _mm256_set1_pd(weight));
            }
        }
        for i in 0..RUN {
            totals[i] = sums[i].reduce(prime);
        }
    }
    let mut out = [[0; 4]; RUN];
    for i in 0..RUN {
        out[i] = prime.residues(totals[i]);
    }
    out
}

/// Vectors worked on side by side, to hide each operation's latency.
const RUN: usize = 4;

fn runs(limb: &[u64]) -> &[[Words; RUN]] {
    limb.as_chunks().0.as_chunks().0
}

fn runs_mut(limb: &mut [u64]) -> &mut [[Words; RUN]] {
    limb.as_chunks_mut().0.as_chunks_mut().0
}
