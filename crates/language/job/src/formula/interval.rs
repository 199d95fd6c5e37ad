//! Interval arithmetic on real numbers, which also tracks how near to zero they can come.

use num_bigint::BigInt;
use num_integer::Integer;
use num_rational::BigRational;
use num_traits::{One, Signed, Zero};

use crate::decimal::{power_of_ten, ten_to};
use crate::finish::Real;
use crate::finish::series::{self, magnitude, times_power_of_two};

/// No value may pass 2 to this power, and one below its inverse is not told from zero.
const MAX_MAGNITUDE: i64 = 4096;
/// The bits that are kept of an end that has grown long, or that is no fraction.
const KEPT_BITS: i64 = 96;

/// Why a formula has no bounds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Unbounded {
    /// Nothing keeps a divisor away from zero.
    Divisor,
    /// Nothing keeps the argument of a logarithm away from zero.
    Logarithm,
    TooLarge,
}

/// What is known of a number wherever it is present.
#[derive(Clone, Debug)]
pub(super) struct Interval {
    pub least: BigRational,
    pub most: BigRational,
    /// The number is zero, or has at least this magnitude.
    gap: BigRational,
    /// If this is known, the number is a fraction.
    denominator: Option<Denominator>,
}

/// A denominator that is `fixed` times a whole number from 1 to `varying`.
#[derive(Clone, Debug)]
struct Denominator {
    fixed: BigInt,
    varying: BigInt,
}

type Bounded = Result<Interval, Unbounded>;

impl Interval {
    /// Whole numbers from `least` to `most` with this gap, divided by `10^scale`.
    pub(super) fn scaled([least, most, gap]: [&BigInt; 3], scale: u32) -> Bounded {
        let fixed = power_of_ten(scale);
        let [least, most, gap] =
            [least, most, gap].map(|digits| BigRational::new(digits.clone(), fixed.clone()));
        Interval::new(least, most, gap, Some(Denominator { fixed, varying: BigInt::one() }))
    }

    pub(super) fn condition() -> Bounded {
        Interval::scaled([&BigInt::ZERO, &BigInt::one(), &BigInt::one()], 0)
    }

    pub(super) fn has_zero(&self) -> bool {
        !self.least.is_positive() && !self.most.is_negative()
    }

    pub(super) fn union(&self, other: &Interval) -> Bounded {
        Interval::new(
            (&self.least).min(&other.least).clone(),
            (&self.most).max(&other.most).clone(),
            (&self.gap).min(&other.gap).clone(),
            self.denominator_with(other, BigInt::lcm, |a, b| a.max(b).clone()),
        )
    }

    pub(super) fn negate(&self) -> Interval {
        Interval { least: -&self.most, most: -&self.least, ..self.clone() }
    }

    pub(super) fn absolute(&self) -> Interval {
        let least = if self.has_zero() { BigRational::zero() } else { self.gap.clone() };
        Interval { least, most: self.largest(), ..self.clone() }
    }

    pub(super) fn add(&self, other: &Interval) -> Bounded {
        // Numbers of one sign cannot cancel.
        let are_both = |has: fn(&Interval) -> bool| has(self) && has(other);
        let one_sign = are_both(|a| !a.least.is_negative()) || are_both(|a| !a.most.is_positive());
        Interval::new(
            &self.least + &other.least,
            &self.most + &other.most,
            if one_sign { (&self.gap).min(&other.gap).clone() } else { BigRational::zero() },
            self.denominator_with(other, BigInt::lcm, |a, b| a * b),
        )
    }

    pub(super) fn multiply(&self, other: &Interval) -> Bounded {
        let [[a, b], [c, d]] =
            [&self.least, &self.most].map(|end| [end * &other.least, end * &other.most]);
        let mut corners = [a, b, c, d];
        corners.sort();
        let [least, _, _, most] = corners;
        let denominator = self.denominator_with(other, |a, b| a * b, |a, b| a * b);
        Interval::new(least, most, &self.gap * &other.gap, denominator)
    }

    pub(super) fn power(&self, exponent: u32) -> Bounded {
        match exponent {
            0 => Interval::scaled([&BigInt::one(); 3], 0),
            1 => Ok(self.clone()),
            _ => {
                let half = self.power(exponent / 2)?.absolute();
                half.multiply(&half)?.multiply(&self.power(exponent % 2)?)
            }
        }
    }

    /// The inverses of the numbers other than zero.
    pub(super) fn reciprocal(&self) -> Bounded {
        let inverses = |side: &Interval| match side.positive_part() {
            Some([least, _]) if least.is_zero() => Err(Unbounded::Divisor),
            part => Ok(part.map(|[least, most]| [most.recip(), least.recip()])),
        };
        let (least, most) = match (inverses(&self.negate())?, inverses(self)?) {
            (Some([_, below]), Some([_, above])) => (-below, above),
            (Some([near, far]), None) => (-far, -near),
            (None, Some([near, far])) => (near, far),
            (None, None) => return Interval::nothing(),
        };
        // The numerator becomes the denominator.
        let denominator = self.denominator.as_ref().map(|denominator| Denominator {
            fixed: BigInt::one(),
            varying: (self.largest() * denominator.largest()).ceil().to_integer(),
        });
        Interval::new(least, most, self.largest().recip(), denominator)
    }

    pub(super) fn root(&self) -> Bounded {
        let Some([gap, most]) = self.positive_part() else { return Interval::nothing() };
        let root = |x: &BigRational| {
            let digits = ((x.numer() * x.denom()) << (4 * KEPT_BITS)).sqrt();
            BigRational::new(digits, x.denom() << (2 * KEPT_BITS))
        };
        let gap = below(&root(&gap));
        let least = if self.has_zero() { BigRational::zero() } else { gap.clone() };
        Interval::new(least, above(&root(&most)), gap, None)
    }

    pub(super) fn log(&self) -> Bounded {
        let Some(ends) = self.positive_part() else { return Interval::nothing() };
        if ends[0].is_zero() {
            return Err(Unbounded::Logarithm);
        }
        let [least, most] = ends.map(|end| series::log(&end, KEPT_BITS as u64 + 8));
        // A fraction other than 1 is at least 1/q from it, and log(1 + 1/q) is above 1/(q + 1).
        let gap = self.denominator.as_ref().map_or_else(BigRational::zero, |denominator| {
            BigRational::new(BigInt::one(), denominator.largest() + 1)
        });
        Interval::new(below(&least), above(&most), gap, None)
    }

    pub(super) fn exp(&self) -> Bounded {
        // At these ends the result is too large, or is not told from zero.
        let limit = BigRational::from(BigInt::from(MAX_MAGNITUDE));
        let [least, most] = [&self.least, &self.most]
            .map(|end| series::exp(end.clamp(&-&limit, &limit), KEPT_BITS as u64 + 8));
        Interval::new(below(&least), above(&most), BigRational::zero(), None)
    }

    pub(super) fn round(&self, decimals: i32) -> Bounded {
        let [least, most] = self.units(decimals).map(|units| ten_to(-decimals) * units);
        let fixed = power_of_ten(decimals.max(0).unsigned_abs());
        let denominator = Denominator { fixed, varying: BigInt::one() };
        Interval::new(least, most, ten_to(-decimals), Some(denominator))
    }

    /// Both ends times `10^decimals`, to the nearest whole number.
    pub(super) fn units(&self, decimals: i32) -> [BigInt; 2] {
        [&self.least, &self.most].map(|end| Real::from(end.clone()).units(decimals, 0))
    }

    fn new(
        least: BigRational,
        most: BigRational,
        gap: BigRational,
        denominator: Option<Denominator>,
    ) -> Bounded {
        if magnitude(&least).max(magnitude(&most)) > MAX_MAGNITUDE {
            return Err(Unbounded::TooLarge);
        }
        let denominator =
            denominator.filter(|known| known.largest().bits() <= MAX_MAGNITUDE as u64);
        let step = denominator.as_ref().map(|known| BigRational::from(known.largest()).recip());
        let gap = gap.max(least.clone()).max(-&most).max(step.unwrap_or_default());
        Ok(Interval {
            least: shortened(least),
            most: -shortened(-most),
            gap: shortened(gap),
            denominator,
        })
    }

    /// The interval of a number that is zero, if it is ever present.
    fn nothing() -> Bounded {
        Interval::scaled([&BigInt::ZERO; 3], 0)
    }

    fn largest(&self) -> BigRational {
        self.least.abs().max(self.most.abs())
    }

    /// Bounds on those of the numbers that are above zero, if any are.
    fn positive_part(&self) -> Option<[BigRational; 2]> {
        let has_any = self.most.is_positive() && self.gap <= self.most;
        has_any.then(|| [self.gap.clone(), self.most.clone()])
    }

    fn denominator_with(
        &self,
        other: &Interval,
        fixed: fn(&BigInt, &BigInt) -> BigInt,
        varying: fn(&BigInt, &BigInt) -> BigInt,
    ) -> Option<Denominator> {
        let (a, b) = (self.denominator.as_ref()?, other.denominator.as_ref()?);
        Some(Denominator {
            fixed: fixed(&a.fixed, &b.fixed),
            varying: varying(&a.varying, &b.varying),
        })
    }
}

impl Denominator {
    fn largest(&self) -> BigInt {
        &self.fixed * &self.varying
    }
}

/// A number that is at most `x`, and is short enough to compute with.
fn shortened(x: BigRational) -> BigRational {
    match magnitude(&x) < -MAX_MAGNITUDE {
        true if x.is_negative() => times_power_of_two((-1).into(), -MAX_MAGNITUDE),
        true => BigRational::zero(),
        false if x.numer().bits().min(x.denom().bits()) > 4 * KEPT_BITS as u64 => below(&x),
        false => x,
    }
}

/// A number of [`KEPT_BITS`] that is below `x` by at least its last bit, unless `x` is zero. That
/// makes up for the error of an `x` that has more bits.
fn below(x: &BigRational) -> BigRational {
    let shift = KEPT_BITS - magnitude(x);
    let floor = (x.numer() << shift.max(0)).div_floor(&(x.denom() << (-shift).max(0)));
    times_power_of_two(floor - u8::from(!x.is_zero()), -shift)
}

fn above(x: &BigRational) -> BigRational {
    -below(&-x)
}
