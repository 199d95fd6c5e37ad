//! Modular arithmetic on vectors of 52-bit integers.
//!
//! A lane stands for an integer modulo 2^52. Its top twelve bits hold stray carries, which the
//! multiplier ignores, so nothing needs to clear them.
//!
//! Bounds are in units of P, the largest multiple of the prime p under 2^49. So 8P < 2^52, and
//! P > 2^48. A value is *near* k if it lies within P of kP. What is multiplied or reduced must lie
//! in 0..8P.

use std::arch::x86_64::__m512i;

use bytemuck::cast;

use crate::Modulus;
use crate::kernel::simd::Ifma;
use crate::modulus::wrapping_inverse;

pub(super) type Vector = __m512i;

/// A factor w in the form that [`Prime::add_product`] takes: w + p, and the ceiling of 2^52 w / p.
pub(super) fn factor(modulus: Modulus, w: u64) -> [u64; 2] {
    let p = modulus.value();
    [w + p, (u128::from(w) << 52).div_ceil(p.into()) as u64]
}

/// -2^52 modulo p, which [`Prime::divide`] divides by.
pub(super) fn divisor(modulus: Modulus) -> u64 {
    modulus.negate(1 << 52)
}

/// The constants that leave a result near some k.
#[derive(Clone, Copy)]
pub(super) struct Near {
    /// kP.
    pub(super) centre: Vector,
    /// -kP / p.
    quotient: Vector,
}

impl Near {
    /// Takes a k for each lane.
    pub(super) fn new(modulus: Modulus, k: [i64; 8]) -> Self {
        let (unit, p) = (unit(modulus), modulus.value() as i64);
        Self { centre: cast(k.map(|k| k * unit)), quotient: cast(k.map(|k| -k * (unit / p))) }
    }
}

/// For each value of a lane's bits 48 to 51, the multiple of P that takes the lane near some k.
#[derive(Clone, Copy)]
pub(super) struct Steps([Vector; 2]);

impl Steps {
    pub(super) fn new(modulus: Modulus, k: i64) -> Self {
        let unit = unit(modulus);
        // The least value with these bits lands in the P below kP, and the rest within 2^48 of it.
        let step = |bits: usize| (k - 1 - ((bits as i64) << 48) / unit) * unit;
        Self(cast::<[i64; 16], _>(std::array::from_fn(step)))
    }
}

/// P.
pub(super) fn unit(modulus: Modulus) -> i64 {
    ((1 << Modulus::MAX_BITS) / modulus.value() * modulus.value()) as i64
}

/// A prime's constants, in every lane.
#[derive(Clone, Copy)]
pub(super) struct Prime {
    pub(super) ifma: Ifma,
    value: Vector,
    negated: Vector,
    /// The ceiling of 2^52 / p.
    reciprocal: Vector,
    /// The inverse of p modulo 2^52.
    inverse: Vector,
}

impl Prime {
    pub(super) fn new(ifma: Ifma, modulus: Modulus) -> Self {
        let (p, [_, reciprocal]) = (modulus.value(), factor(modulus, 1));
        let [value, negated, reciprocal] = [p, p.wrapping_neg(), reciprocal].map(|x| cast([x; 8]));
        let inverse = cast([wrapping_inverse(p); 8]);
        Self { ifma, value, negated, reciprocal, inverse }
    }

    /// The whole [`factor`], from its second word.
    #[inline(always)]
    pub(super) fn factor(self, ratio: Vector) -> [Vector; 2] {
        [self.ifma.add_high(self.value, ratio, self.value), ratio]
    }

    /// Adds to `sum` a value that is congruent to aw, and smaller than p in magnitude.
    ///
    /// This is Shoup's product, which the rounding up in [`factor`] centres. The quotient is added to
    /// `a`, which saves clearing a register, and the p in the factor makes up for that.
    #[inline(always)]
    pub(super) fn add_product(self, sum: Vector, a: Vector, [w, ratio]: [Vector; 2]) -> Vector {
        let ifma = self.ifma;
        ifma.add_low(ifma.add_low(sum, a, w), ifma.add_high(a, a, ratio), self.negated)
    }

    /// Reduces with two multiplications.
    #[inline(always)]
    pub(super) fn reduce(self, a: Vector, near: Near) -> Vector {
        self.ifma.add_low(a, self.ifma.add_high(near.quotient, a, self.reciprocal), self.negated)
    }

    /// Reduces with three instructions that leave the multipliers free.
    #[inline(always)]
    pub(super) fn step(self, a: Vector, Steps([first, second]): Steps) -> Vector {
        self.ifma.add(a, self.ifma.pick(first, self.ifma.top(a), second))
    }

    /// The residue of `a` over the [`divisor`], by Montgomery's reduction: if mp ends in the 52 bits of
    /// `a`, its high half is (mp - a) / 2^52, which is under p and so needs no correction.
    #[inline(always)]
    pub(super) fn divide(self, a: Vector) -> Vector {
        let (ifma, zero) = (self.ifma, self.ifma.splat(0));
        ifma.add_high(zero, ifma.add_low(zero, a, self.inverse), self.value)
    }

    /// The residue of aw.
    #[inline(always)]
    pub(super) fn multiply(self, a: Vector, factor: [Vector; 2]) -> Vector {
        let ifma = self.ifma;
        let product = ifma.and(self.add_product(self.value, a, factor), ifma.splat((1 << 52) - 1));
        ifma.min(product, ifma.sub(product, self.value))
    }
}
