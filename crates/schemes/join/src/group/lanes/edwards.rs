//! The group law of the curve −x² + y² = 1 + d·x²·y².
//!
//! The formulas are those of Hisil, Wong, Carter and Dawson (Asiacrypt 2008). They hold for all
//! points, so no lane needs a special case.

use zeroize::Zeroize;

use super::field::{Element, Wide, sum};
use super::multiplier::Multiplier;
use super::vector::vectorized;

/// d = −121665 / 121666.
pub(super) const D: [u64; 4] =
    [0x75eb4dca135978a3, 0x00700a4d4141d8ab, 0x8cc740797779e898, 0x52036cee2b6ffe73];

/// A point in each lane, with x and y as fractions. Each operation multiplies out only those of the
/// extended coordinates X, Y, Z and T that it needs, where x = X / Z, y = Y / Z and xy = T / Z.
#[derive(Clone, Copy)]
pub(crate) struct Edwards<V: Multiplier> {
    pub(super) x_numerator: Element<V>,
    pub(super) x_denominator: Element<V>,
    pub(super) y_numerator: Element<V>,
    pub(super) y_denominator: Element<V>,
}

/// A point that is ready to be added to others.
#[derive(Clone, Copy)]
pub(super) struct Addend<V: Multiplier> {
    y_plus_x: Element<V>,
    y_minus_x: Element<V>,
    twice_z: Element<V>,
    twice_d_t: Element<V>,
}

impl<V: Multiplier> Edwards<V> {
    #[inline(always)]
    pub(super) fn affine(x: Element<V>, y: Element<V>) -> Self {
        let one = Element::one(x.vector());
        Self { x_numerator: x, x_denominator: one, y_numerator: y, y_denominator: one }
    }

    pub(super) fn identity(vector: V) -> Self {
        vectorized!(vector, Self::affine(Element::zero(vector), Element::one(vector)))
    }

    /// Some vector, to make others from.
    #[inline(always)]
    pub(super) fn vector(&self) -> V {
        self.x_numerator.vector()
    }

    /// X, Y, Z and T.
    pub(super) fn extended(&self) -> [Element<V>; 4] {
        vectorized!(
            self.vector(),
            [self.x().carry(), self.y().carry(), self.z().carry(), self.t().carry()]
        )
    }

    /// The point times 2^`times`.
    pub(super) fn doubled(&self, times: u32) -> Self {
        vectorized!(self.vector(), {
            let mut point = *self;
            for _ in 0..times {
                let (x, y, z) = (point.x().carry(), point.y().carry(), point.z().carry());
                let (xx, yy, zz) = (x.wide_square(), y.wide_square(), z.wide_square());
                let xy = x.wide_product(&y);
                point = Self {
                    x_numerator: sum([xy, xy], []),
                    x_denominator: sum([yy], [xx]),
                    y_numerator: sum([yy, xx], []),
                    y_denominator: sum([zz, zz, xx], [yy]),
                };
            }
            point
        })
    }

    pub(super) fn add(&self, other: &Addend<V>) -> Self {
        vectorized!(self.vector(), {
            let (x, y) = (self.x(), self.y());
            let (y_plus_x, y_minus_x) = (sum([y, x], []), sum([y], [x]));
            let (z, t) = (self.z().carry(), self.t().carry());
            let sums = y_plus_x.wide_product(&other.y_plus_x);
            let differences = y_minus_x.wide_product(&other.y_minus_x);
            let (zz, tt) = (z.wide_product(&other.twice_z), t.wide_product(&other.twice_d_t));
            Self {
                x_numerator: sum([sums], [differences]),
                x_denominator: sum([zz, tt], []),
                y_numerator: sum([sums, differences], []),
                y_denominator: sum([zz], [tt]),
            }
        })
    }

    pub(super) fn addend(&self) -> Addend<V> {
        vectorized!(self.vector(), {
            let [x, y, z, t] = self.extended();
            let d_t = Element::constant(self.vector(), D) * t;
            Addend { y_plus_x: y + x, y_minus_x: y - x, twice_z: z + z, twice_d_t: d_t + d_t }
        })
    }

    #[inline(always)]
    fn x(&self) -> Wide<V> {
        self.x_numerator.wide_product(&self.y_denominator)
    }

    #[inline(always)]
    fn y(&self) -> Wide<V> {
        self.y_numerator.wide_product(&self.x_denominator)
    }

    #[inline(always)]
    fn z(&self) -> Wide<V> {
        self.x_denominator.wide_product(&self.y_denominator)
    }

    #[inline(always)]
    fn t(&self) -> Wide<V> {
        self.x_numerator.wide_product(&self.y_numerator)
    }
}

impl<V: Multiplier> Addend<V> {
    #[inline(always)]
    pub(super) fn identity(vector: V) -> Self {
        let (one, two) = (Element::one(vector), Element::constant(vector, [2, 0, 0, 0]));
        Self { y_plus_x: one, y_minus_x: one, twice_z: two, twice_d_t: Element::zero(vector) }
    }

    /// `other` in the lanes of the mask, and `self` in the rest.
    #[inline(always)]
    pub(super) fn replace_if(self, mask: V, other: &Self) -> Self {
        Self {
            y_plus_x: self.y_plus_x.replace_if(mask, &other.y_plus_x),
            y_minus_x: self.y_minus_x.replace_if(mask, &other.y_minus_x),
            twice_z: self.twice_z.replace_if(mask, &other.twice_z),
            twice_d_t: self.twice_d_t.replace_if(mask, &other.twice_d_t),
        }
    }

    /// Negates x, and so T, in the lanes of the mask.
    #[inline(always)]
    pub(super) fn negate_if(self, mask: V) -> Self {
        Self {
            y_plus_x: self.y_plus_x.replace_if(mask, &self.y_minus_x),
            y_minus_x: self.y_minus_x.replace_if(mask, &self.y_plus_x),
            twice_z: self.twice_z,
            twice_d_t: self.twice_d_t.negate_if(mask),
        }
    }
}

impl<V: Multiplier> Zeroize for Edwards<V> {
    fn zeroize(&mut self) {
        self.x_numerator.zeroize();
        self.x_denominator.zeroize();
        self.y_numerator.zeroize();
        self.y_denominator.zeroize();
    }
}
