//! Modular arithmetic on vectors of 52-bit integers.
//!
//! A lane stands for an integer modulo 2^52. Its top twelve bits hold stray carries, which the
//! multiplier ignores, so nothing clears them until a transform ends.
//!
//! Bounds are in units of P, the largest multiple of the prime p under 2^49. So 8P < 2^52, and
//! P > 2^48. A value is *near* k if it lies within P of kP. What is multiplied or reduced must lie
//! in 0..8P.

use std::arch::x86_64::__m512i;

use bytemuck::cast;

use crate::Modulus;
use crate::kernel::simd::Ifma;

pub(super) type Vector = __m512i;

/// A factor w in the form that [`Prime::add_product`] takes: w + p, and the ceiling of 2^52 w / p.
pub(super) fn factor(modulus: Modulus, w: u64) -> [u64; 2] {
    let p = modulus.value();
    [w + p, (u128::from(w) << 52).div_ceil(p.into()) as u64]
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
    pub(super) value: Vector,
    negated: Vector,
    /// The ceiling of 2^52 / p.
    reciprocal: Vector,
    /// Leaves a result within p of p.
    positive: Near,
}

impl Prime {
    pub(super) fn new(ifma: Ifma, modulus: Modulus) -> Self {
        let (p, [_, reciprocal]) = (modulus.value(), factor(modulus, 1));
        let [value, negated, reciprocal] = [p, p.wrapping_neg(), reciprocal].map(|x| cast([x; 8]));
        let positive = Near { centre: value, quotient: cast([-1i64; 8]) };
        Self { ifma, value, negated, reciprocal, positive }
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

    /// The residue of any value in 0..8P.
    #[inline(always)]
    pub(super) fn residues(self, a: Vector) -> Vector {
        self.correct(self.reduce(a, self.positive))
    }

    /// The residue of a value in 0..2p.
    #[inline(always)]
    pub(super) fn correct(self, a: Vector) -> Vector {
        let a = self.clear(a);
        self.ifma.min(a, self.ifma.sub(a, self.value))
    }

    /// Clears the stray carries.
    #[inline(always)]
    pub(super) fn clear(self, a: Vector) -> Vector {
        self.ifma.and(a, self.ifma.repeat(&[(1 << 52) - 1]))
    }
}
