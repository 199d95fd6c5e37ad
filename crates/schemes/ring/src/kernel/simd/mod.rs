//! The kernel for AVX2, AVX-512 and NEON, which multiplies residues as doubles. A processor with
//! IFMA runs only its transforms on integers.
//!
//! Bounds are in the units of [`lanes`]. Every function and closure that touches a vector is
//! inlined, so that it is compiled inside [`Simd::vectorize`].

/// Marks a closure to be inlined.
macro_rules! inlined {
    ($closure:expr) => {{
        #[inline(always)]
        $closure
    }};
}

mod gadget;
#[cfg(target_arch = "x86_64")]
pub(super) mod ifma;
mod instructions;
mod lanes;
mod ntt;
mod prefetch;
#[cfg(test)]
mod tests;

use bytemuck::{Zeroable, cast_slice, cast_slice_mut};
use zeroize::Zeroizing;

pub(super) use self::gadget::gadget_products;
pub(crate) use self::instructions::*;
use self::lanes::{Prime, Sum, nearest};
pub(super) use self::ntt::Tables;
use self::prefetch::Operands;
use super::operands::{Source, Target};
use crate::Modulus;

/// One prime's tables for the NTT. The methods must be called inside [`Simd::vectorize`].
pub(super) trait Transform<S: Simd> {
    fn simd(&self) -> S;
    fn modulus(&self) -> Modulus;

    /// Writes the NTT of `source` to `limb`. With no source, it transforms `limb` in place.
    fn forward(&self, limb: &mut [u64], source: Option<&[u64]>);

    /// Runs the forward transform on the values that `read` gives for each vector's index and
    /// contents, which must be centred residues of some prime. `finish` gets the result a span at a
    /// time, in order, as doubles under 8U, when that span of `operands` has been prefetched.
    fn forward_with(
        &self,
        limb: &mut [u64],
        read: impl Fn(usize, S::Words) -> S::Vector,
        operands: Operands,
        finish: impl FnMut(&mut [S::Words]),
    );

    fn inverse(&self, limb: &mut [u64]);
}

/// A product of residues reduces to at most 5p/8.
#[inline(always)]
pub(super) fn multiply<S: Simd>(simd: S, modulus: Modulus, limb: &mut [u64], other: &[u64]) {
    let prime = Prime::new(simd, modulus);
    for (a, &b) in words_mut::<S>(limb).iter_mut().zip(words::<S>(other)) {
        *a = prime.residues(prime.multiply(simd.doubles(*a), simd.doubles(b)));
    }
}

/// A centred residue and eight products, of 5p/8 each, stay under 8U.
#[inline(always)]
pub(super) fn sum_of_products<S: Simd>(
    simd: S,
    modulus: Modulus,
    limb: &mut [u64],
    terms: &[(&[u64], &[u64])],
) {
    let prime = Prime::new(simd, modulus);
    for (index, out) in runs_mut::<S>(limb).iter_mut().enumerate() {
        let mut sums = [simd.splat(0.0); RUN];
        for group in terms.chunks(8) {
            for (a, b) in group {
                let (a, b) = (&runs::<S>(a)[index], &runs::<S>(b)[index]);
                for i in 0..RUN {
                    sums[i] =
                        simd.add(sums[i], prime.multiply(simd.doubles(a[i]), simd.doubles(b[i])));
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

#[inline(always)]
pub(super) fn scale<S: Simd>(simd: S, modulus: Modulus, limb: &mut [u64], factor: u64) {
    let (prime, factor) = (Prime::new(simd, modulus), simd.splat(modulus.centre(factor) as f64));
    for a in words_mut::<S>(limb) {
        *a = prime.residues(prime.multiply(simd.doubles(*a), factor));
    }
}

#[inline(always)]
pub(super) fn add_scaled<S: Simd>(
    simd: S,
    modulus: Modulus,
    limb: &mut [u64],
    digits: &[u64],
    factor: u64,
) {
    let (prime, factor) = (Prime::new(simd, modulus), simd.splat(modulus.centre(factor) as f64));
    for (a, &digit) in words_mut::<S>(limb).iter_mut().zip(words::<S>(digits)) {
        let sum = simd.add(simd.doubles(*a), prime.multiply(simd.doubles(digit), factor));
        *a = prime.residues(prime.reduce(sum));
    }
}

/// The difference is under 3U/2, so its product is under p.
#[inline(always)]
pub(super) fn divide<S: Simd>(
    simd: S,
    modulus: Modulus,
    limb: &mut [u64],
    own: &[u64],
    dropped: &Source<'_>,
) {
    let (prime, from) = (Prime::new(simd, modulus), Prime::new(simd, dropped.modulus));
    let inverse = simd.splat(modulus.centre(dropped.factor) as f64);
    for (out, (own, rest)) in
        runs_mut::<S>(limb).iter_mut().zip(runs::<S>(own).iter().zip(runs::<S>(dropped.limb)))
    {
        let mut quotients = [inverse; RUN];
        for i in 0..RUN {
            let multiple = simd.sub(simd.doubles(own[i]), from.reduce(simd.doubles(rest[i])));
            quotients[i] = prime.multiply(multiple, inverse);
        }
        for i in 0..RUN {
            out[i] = prime.residues(quotients[i]);
        }
    }
}

/// Converts between bases, in blocks whose rows stay in the first-level cache. Rows and weights are
/// centred, as [`Sum`] needs.
#[inline(always)]
pub(super) fn convert<S: Simd>(simd: S, sources: &[Source<'_>], targets: &mut [Target<'_>]) {
    let width = sources.len() + usize::from(sources.len() > 1);
    let total = runs::<S>(sources[0].limb).len();
    let block = total.min(32 / S::LANES);
    let weights: Vec<Vec<f64>> =
        targets.iter().map(|target| target.weights.iter().map(|&w| w as f64).collect()).collect();
    let factors: Vec<f64> = sources.iter().map(|s| s.modulus.centre(s.factor) as f64).collect();
    // For each run of the block: its y_i, then v, then the target's own residues.
    let mut rows = Zeroizing::new(vec![[simd.splat(0.0); RUN]; (width + 1) * block]);
    for start in (0..total).step_by(block) {
        for (column, (source, &factor)) in sources.iter().zip(&factors).enumerate() {
            let (prime, factor) = (Prime::new(simd, source.modulus), simd.splat(factor));
            for (row, x) in rows.chunks_exact_mut(width + 1).zip(&runs::<S>(source.limb)[start..]) {
                for i in 0..RUN {
                    let y = prime.reduce(prime.multiply(simd.doubles(x[i]), factor));
                    row[column][i] = y;
                    // Not fused, and in this order, so as to round as the portable kernel does.
                    let fraction = simd.mul(y, prime.reciprocal);
                    let sum = &mut row[sources.len()][i];
                    *sum = if column == 0 { fraction } else { simd.add(*sum, fraction) };
                }
            }
        }
        for row in rows.chunks_exact_mut(width + 1) {
            for sum in &mut row[sources.len()] {
                *sum = nearest(simd, *sum, simd.splat(1.0));
            }
        }
        for (target, weights) in targets.iter_mut().zip(&weights) {
            let prime = Prime::new(simd, target.modulus);
            for (index, row) in (start..).zip(rows.chunks_exact_mut(width + 1)) {
                if let Some(own) = target.own {
                    for (cell, &x) in row[width].iter_mut().zip(&runs::<S>(own)[index]) {
                        *cell = prime.reduce(simd.doubles(x));
                    }
                }
                runs_mut::<S>(target.limb)[index] = weighted_sum(prime, row, weights);
            }
        }
    }
}

#[inline(always)]
fn weighted_sum<S: Simd>(
    prime: Prime<S>,
    row: &[[S::Vector; RUN]],
    weights: &[f64],
) -> [S::Words; RUN] {
    let simd = prime.simd;
    let mut totals = [simd.splat(0.0); RUN];
    for (row, weights) in row.chunks(Sum::<S>::TERMS).zip(weights.chunks(Sum::<S>::TERMS)) {
        let mut sums = [Sum::new(simd, totals[0]); RUN];
        for i in 1..RUN {
            sums[i] = Sum::new(simd, totals[i]);
        }
        for (cells, &weight) in row.iter().zip(weights) {
            for i in 0..RUN {
                sums[i].add_product(simd, cells[i], simd.splat(weight));
            }
        }
        for i in 0..RUN {
            totals[i] = sums[i].reduce(prime);
        }
    }
    let mut out = [S::Words::zeroed(); RUN];
    for i in 0..RUN {
        out[i] = prime.residues(totals[i]);
    }
    out
}

/// How many vectors are processed together, to hide each operation's latency.
const RUN: usize = 4;

#[inline(always)]
fn words<S: Simd>(limb: &[u64]) -> &[S::Words] {
    cast_slice(limb)
}

#[inline(always)]
fn words_mut<S: Simd>(limb: &mut [u64]) -> &mut [S::Words] {
    cast_slice_mut(limb)
}

#[inline(always)]
fn runs<S: Simd>(limb: &[u64]) -> &[[S::Words; RUN]] {
    words::<S>(limb).as_chunks().0
}

#[inline(always)]
fn runs_mut<S: Simd>(limb: &mut [u64]) -> &mut [[S::Words; RUN]] {
    words_mut::<S>(limb).as_chunks_mut().0
}
