//! The kernel for any processor, on 64-bit integers. A prime p is under 2^49, which leaves 15 bits
//! for lazy reduction.

use zeroize::Zeroizing;

use super::operands::{Digit, ROUNDER, Source, Target};
use super::twiddles::Twiddles;
use crate::Modulus;

pub(super) struct Tables {
    modulus: Modulus,
    forward: Vec<ShoupFactor>,
    inverse: Vec<ShoupFactor>,
    normalizer: ShoupFactor,
}

impl Tables {
    pub(super) fn new(modulus: Modulus, twiddles: &Twiddles) -> Self {
        let table = |values: &[u64]| values.iter().map(|&w| ShoupFactor::new(modulus, w)).collect();
        Self {
            modulus,
            forward: table(&twiddles.forward),
            inverse: table(&twiddles.inverse),
            normalizer: ShoupFactor::new(modulus, twiddles.normalizer),
        }
    }

    /// Each layer adds at most 2p to a value, so 16 layers stay under 33p < 2^55.
    pub(super) fn forward(&self, limb: &mut [u64], source: Option<&[u64]>) {
        source.inspect(|source| limb.copy_from_slice(source));
        let p = self.modulus.value();
        for level in 0..limb.len().ilog2() {
            layer(limb, &self.forward[1 << level..2 << level], |x, y, twiddle| {
                let product = twiddle.times(y, p);
                (x + product, x + 2 * p - product)
            });
        }
        let one = ShoupFactor::new(self.modulus, 1);
        limb.iter_mut().for_each(|x| *x = one.times_reduced(*x, p));
        transpose(limb);
    }

    /// Values stay under 2p from layer to layer, and under 4p within one.
    pub(super) fn inverse(&self, limb: &mut [u64]) {
        let p = self.modulus.value();
        transpose(limb);
        for level in (0..limb.len().ilog2()).rev() {
            layer(limb, &self.inverse[1 << level..2 << level], |x, y, twiddle| {
                (wrap((x + y).wrapping_sub(2 * p), 2 * p), twiddle.times(x + 2 * p - y, p))
            });
        }
        limb.iter_mut().for_each(|x| *x = self.normalizer.times_reduced(*x, p));
    }
}

#[inline(always)]
fn layer(
    limb: &mut [u64],
    twiddles: &[ShoupFactor],
    butterfly: impl Fn(u64, u64, ShoupFactor) -> (u64, u64),
) {
    let span = limb.len() / twiddles.len();
    for (node, &twiddle) in limb.chunks_exact_mut(span).zip(twiddles) {
        let (low, high) = node.split_at_mut(span / 2);
        for (x, y) in low.iter_mut().zip(high) {
            (*x, *y) = butterfly(*x, *y, twiddle);
        }
    }
}

fn transpose(limb: &mut [u64]) {
    for run in limb.as_chunks_mut::<16>().0 {
        *run = std::array::from_fn(|index| run[index % 4 * 4 + index / 4]);
    }
}

pub(super) fn gadget_products(
    tables: &Tables,
    mut sums: [&mut [u64]; 2],
    digits: &[Digit<'_>],
    scratch: &mut [u64],
) {
    let (reducer, offset) = (Barrett::new(tables.modulus), lift_offset(tables.modulus.value()));
    sums.iter_mut().for_each(|sum| sum.fill(0));
    for digit in digits {
        scratch.fill(0);
        for place in &digit.places {
            for (out, &x) in scratch.iter_mut().zip(place.limb) {
                let x = offset.wrapping_add(centre(x, place.modulus.value()) as u64);
                *out = reducer.reduce(u128::from(*out) + u128::from(x) * u128::from(place.factor));
            }
        }
        tables.forward(scratch, None);
        for (sum, key) in sums.iter_mut().zip(digit.keys) {
            for (sum, (&x, &key)) in sum.iter_mut().zip(scratch.iter().zip(key)) {
                *sum = reducer.reduce(u128::from(*sum) + u128::from(x) * u128::from(key));
            }
        }
    }
}

pub(super) fn multiply(modulus: Modulus, limb: &mut [u64], other: &[u64]) {
    let reducer = Barrett::new(modulus);
    for (a, &b) in limb.iter_mut().zip(other) {
        *a = reducer.reduce(u128::from(*a) * u128::from(b));
    }
}

/// A residue and 2^12 products stay under 2^62 p.
pub(super) fn sum_of_products(modulus: Modulus, limb: &mut [u64], terms: &[(&[u64], &[u64])]) {
    let reducer = Barrett::new(modulus);
    for (index, out) in limb.iter_mut().enumerate() {
        *out = terms.chunks(1 << 12).fold(0, |sum, group| {
            let products = group.iter().map(|(a, b)| u128::from(a[index]) * u128::from(b[index]));
            reducer.reduce(u128::from(sum) + products.sum::<u128>())
        });
    }
}

pub(super) fn scale(modulus: Modulus, limb: &mut [u64], factor: u64) {
    let factor = ShoupFactor::new(modulus, factor);
    limb.iter_mut().for_each(|a| *a = factor.times_reduced(*a, modulus.value()));
}

pub(super) fn add_scaled(modulus: Modulus, limb: &mut [u64], digits: &[u64], factor: u64) {
    let (p, factor) = (modulus.value(), ShoupFactor::new(modulus, factor));
    for (a, &digit) in limb.iter_mut().zip(digits) {
        *a = wrap((*a + factor.times_reduced(digit, p)).wrapping_sub(p), p);
    }
}

pub(super) fn divide(modulus: Modulus, limb: &mut [u64], own: &[u64], dropped: &Source<'_>) {
    let (p, inverse) = (modulus.value(), ShoupFactor::new(modulus, dropped.factor));
    let offset = lift_offset(p);
    for (out, (&own, &rest)) in limb.iter_mut().zip(own.iter().zip(dropped.limb)) {
        let multiple = (own + offset).wrapping_sub(centre(rest, dropped.modulus.value()) as u64);
        *out = inverse.times_reduced(multiple, p);
    }
}

/// A multiple of p that makes any centred residue positive, and keeps it under 2^51.
fn lift_offset(p: u64) -> u64 {
    (1u64 << 49).div_ceil(p) * p
}

/// A sum has at most 130 terms of magnitude under 2^48 p, so adding 2^56 p makes it positive and
/// leaves it under 2^62 p.
pub(super) fn convert(sources: &[Source<'_>], targets: &mut [Target<'_>]) {
    const BLOCK: usize = 64;
    let width = sources.len() + usize::from(sources.len() > 1);
    let factors: Vec<_> = sources.iter().map(|s| ShoupFactor::new(s.modulus, s.factor)).collect();
    let reducers: Vec<_> = targets.iter().map(|target| Barrett::new(target.modulus)).collect();
    let mut rows = Zeroizing::new(vec![0i64; width * BLOCK]);
    let mut fractions = Zeroizing::new([0.0; BLOCK]);
    for start in (0..sources[0].limb.len()).step_by(BLOCK) {
        fractions.fill(0.0);
        for (column, (source, factor)) in sources.iter().zip(&factors).enumerate() {
            let q = source.modulus.value();
            let reciprocal = 1.0 / q as f64;
            let cells = rows.chunks_exact_mut(width).zip(&mut *fractions);
            for ((row, fraction), &x) in cells.zip(&source.limb[start..]) {
                row[column] = centre(factor.times_reduced(x, q), q);
                *fraction += row[column] as f64 * reciprocal;
            }
        }
        if sources.len() > 1 {
            for (row, fraction) in rows.chunks_exact_mut(width).zip(&*fractions) {
                row[width - 1] = (fraction + ROUNDER).to_bits() as i64 - ROUNDER.to_bits() as i64;
            }
        }
        for (target, reducer) in targets.iter_mut().zip(&reducers) {
            let offset = i128::from(target.modulus.value()) << 56;
            let term = |(&y, &weight): (&i64, &i64)| i128::from(y) * i128::from(weight);
            for (index, row) in (start..).zip(rows.chunks_exact(width)) {
                let mut sum = offset + row.iter().zip(target.weights).map(term).sum::<i128>();
                if let Some(own) = target.own {
                    sum += term((&(own[index] as i64), &target.weights[width]));
                }
                target.limb[index] = reducer.reduce(sum as u128);
            }
        }
    }
}

/// Applies an automorphism: X^j gets the coefficient of X^(j · `step`), with X^N = -1. The signs
/// are applied in a separate loop, which the compiler can vectorize.
#[inline(always)]
pub(super) fn permute(p: u64, image: &mut [u64], source: &[u64], step: usize) {
    const BLOCK: usize = 128;
    let Some(mask) = source.len().checked_sub(1) else { return };
    let offsets: [usize; BLOCK] = std::array::from_fn(|index| index.wrapping_mul(step));
    for (index, block) in image.as_chunks_mut::<BLOCK>().0.iter_mut().enumerate() {
        let first = (index * BLOCK).wrapping_mul(step);
        let mut power = first;
        for out in &mut *block {
            *out = source[power & mask];
            power = power.wrapping_add(step);
        }
        for (out, offset) in block.iter_mut().zip(&offsets) {
            let sign = u64::from(first.wrapping_add(*offset) & source.len() != 0).wrapping_neg();
            *out = wrap((*out ^ sign).wrapping_sub(sign), p);
        }
    }
}

/// Takes a two's complement value in -p..p to 0..p, without a branch.
#[inline(always)]
pub(crate) fn wrap(value: u64, p: u64) -> u64 {
    value.wrapping_add(p & ((value as i64 >> 63) as u64))
}

/// Takes a residue to its representative nearest to zero, without a branch.
#[inline(always)]
pub(super) fn centre(residue: u64, p: u64) -> i64 {
    wrap(residue.wrapping_sub(p / 2 + 1), p) as i64 - (p / 2) as i64
}

/// A factor w with Shoup's quotient, the floor of 2^64 w / p.
#[derive(Clone, Copy)]
struct ShoupFactor {
    value: u64,
    quotient: u64,
}

impl ShoupFactor {
    fn new(modulus: Modulus, value: u64) -> Self {
        let value = value % modulus.value();
        Self { value, quotient: ((u128::from(value) << 64) / u128::from(modulus.value())) as u64 }
    }

    /// Returns a value under 2p that is congruent to w · `a`, for any `a`.
    #[inline(always)]
    fn times(self, a: u64, p: u64) -> u64 {
        let quotient = ((u128::from(a) * u128::from(self.quotient)) >> 64) as u64;
        a.wrapping_mul(self.value).wrapping_sub(quotient.wrapping_mul(p))
    }

    #[inline(always)]
    fn times_reduced(self, a: u64, p: u64) -> u64 {
        wrap(self.times(a, p).wrapping_sub(p), p)
    }
}

/// Barrett's reduction, of values under 2^62 p.
struct Barrett {
    p: u64,
    shift: u32,
    reciprocal: u64,
}

impl Barrett {
    fn new(modulus: Modulus) -> Self {
        let (p, shift) = (modulus.value(), modulus.bits() - 1);
        Self { p, shift, reciprocal: ((1u128 << (64 + shift)) / u128::from(p)) as u64 }
    }

    /// The quotient's estimate is short by at most 2, so the first remainder is under 3p.
    #[inline(always)]
    fn reduce(&self, value: u128) -> u64 {
        let top = (value >> (self.shift % 64)) as u64;
        let quotient = ((u128::from(top) * u128::from(self.reciprocal)) >> 64) as u64;
        let remainder = (value as u64).wrapping_sub(quotient.wrapping_mul(self.p));
        let remainder = wrap(remainder.wrapping_sub(self.p), self.p);
        wrap(remainder.wrapping_sub(self.p), self.p)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::kernel::extreme_moduli;

    proptest! {
        #[test]
        fn lazy_products_and_reductions_keep_their_bounds(a: u64, w: u64, gap: u32) {
            for modulus in extreme_moduli() {
                let p = modulus.value();
                for (a, w) in [(a, w), (u64::MAX - u64::from(gap), p - 1)] {
                    let product = ShoupFactor::new(modulus, w).times(a, p);
                    prop_assert!(product < 2 * p);
                    prop_assert_eq!(product % p, modulus.multiply(a, w));
                }
                let limit = u128::from(p) << 62;
                for value in [u128::from(a) * u128::from(w) % limit, limit - 1 - u128::from(gap)] {
                    let reduced = Barrett::new(modulus).reduce(value);
                    prop_assert_eq!(u128::from(reduced), value % u128::from(p));
                }
            }
        }
    }
}
