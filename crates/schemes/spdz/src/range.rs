//! Inputs that are shown to lie in their ranges.
//!
//! An owner inputs a value as bits, whose weights add up to the range's span and leave no gap. It
//! remains to check that b·(b - 1) = 0 for each of them. A random combination turns that into one
//! inner product of two lists that the owner knows. The owner then halves the lists again and again,
//! at the cost of two more inputs each time, as in the proofs of Boneh, Boyle, Corrigan-Gibbs, Gilboa
//! and Ishai (ePrint 2019/188). Triples multiply out what is left, so a bit costs a mask and hardly
//! any of a triple.

use std::ops::{Add, Mul};

use zeroize::{Zeroize, Zeroizing};

use crate::engine::Engine;
use crate::field::Secrets;
use crate::share::{Shares, collect_zeroizing};
#[cfg(test)]
use crate::tests::hooks::{Point, tamper};
use crate::{Channel, Check, Demand, Error, Field, Result, Share};

/// The most bits of one owner that share a check.
pub const CHECKED_AT_ONCE: usize = 1 << 17;
/// Lists of this length are not halved any more.
pub(crate) const SHORT_LIST: usize = 256;

/// The values that an input may have: consecutive field elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct InputRange {
    least: Field,
    span: u128,
}

impl InputRange {
    /// The range from `least` to `least + span`, both included. It can be the whole field.
    pub fn new(least: Field, span: u128) -> Self {
        Self { least, span: span.min(Field::MODULUS - 1) }
    }

    /// How many bits a value of this range is given as.
    pub fn bits(self) -> usize {
        (u128::BITS - self.span.leading_zeros()) as usize
    }

    /// Whether the range has this value.
    pub fn contains(self, value: Field) -> bool {
        (value - self.least).to_u128() <= self.span
    }

    /// The weights are powers of two, but for the last, which makes them add up to the span.
    fn last_weight(self) -> u128 {
        self.span - ((1 << self.bits().saturating_sub(1)) - 1)
    }

    /// The bits of a value that the range contains, lowest first.
    fn split(self, value: Field) -> impl Iterator<Item = Field> {
        let (offset, last) = ((value - self.least).to_u128(), self.bits().saturating_sub(1));
        let top = offset >> last;
        let bits = (offset - top * self.last_weight()) | top << last;
        (0..self.bits()).map(move |bit| Field::new(bits >> bit & 1))
    }

    /// How far the value that has these bits is above the least.
    fn offset(self, bits: &[Share]) -> Share {
        let Some((&top, rest)) = bits.split_last() else { return Share::default() };
        rest.iter().rfold(Share::default(), |high, &bit| high + high + bit)
            + top * Field::new(self.last_weight())
    }
}

impl<C: Channel> Engine<C> {
    /// Shares a value for each of every player's ranges, and checks that it lies there.
    pub(crate) fn input_within(
        &mut self,
        ranges: &[Vec<InputRange>],
        mine: &[Field],
    ) -> Result<Vec<Shares>> {
        let me = self.context.network.me;
        if ranges.len() != self.context.network.players || ranges[me].len() != mine.len() {
            return Err(Error::Misuse("the ranges do not match the players or the values"));
        }
        if !ranges[me].iter().zip(mine).all(|(range, &value)| range.contains(value)) {
            return Err(Error::Misuse("one of this player's own inputs is outside its range"));
        }
        let mut inputs: Vec<Shares> =
            ranges.iter().map(|ranges| collect_zeroizing(ranges.len(), [])).collect();
        while inputs.iter().zip(ranges).any(|(done, all)| done.len() < all.len()) {
            let next = inputs.iter().zip(ranges).map(|(done, all)| first_check(&all[done.len()..]));
            let (ranges, counts): (Vec<_>, Vec<_>) = next.unzip();
            let needs = counts.iter().enumerate();
            self.restock(&needs.map(|(i, &bits)| Demand::one_range_check(i, bits)).sum())?;

            let own = ranges[me].iter().zip(&mine[inputs[me].len()..]);
            let own = collect_zeroizing(counts[me], own.flat_map(|(range, &x)| range.split(x)));
            #[cfg(test)]
            let own = tamper(Point::Bits, own);
            let bits = self.input(&counts, &own)?;
            for ((inputs, ranges), bits) in inputs.iter_mut().zip(ranges).zip(&bits) {
                let mut rest = &bits[..];
                for range in ranges {
                    let bits = rest.split_off(..range.bits()).unwrap_or_default();
                    inputs.push(range.offset(bits) + self.constant(range.least));
                }
            }
            self.check_bits(bits, own)?;
        }
        Ok(inputs)
    }

    /// Checks that each player's shared values are bits. `own` are this player's in the clear.
    fn check_bits(&mut self, bits: Vec<Shares>, own: Secrets) -> Result<()> {
        let (me, point) = (self.context.network.me, self.toss()?);
        let minus_one = self.constant(-Field::ONE);
        let mut own = Lists::of_bits(own, -Field::ONE, point);
        let mut lists: Vec<_> =
            bits.into_iter().map(|bits| Lists::of_bits(bits, minus_one, point)).collect();
        // What the inner product of each owner's lists is, if it has been honest.
        let mut claims = Zeroizing::new(vec![Share::default(); lists.len()]);

        while lists.iter().any(Lists::is_long) {
            let counts: Vec<_> =
                lists.iter().map(|lists| 2 * usize::from(lists.is_long())).collect();
            let crossed = own.crossed();
            #[cfg(test)]
            let crossed = tamper(Point::Crossed, crossed);
            let crossed = self.input(&counts, &crossed[..counts[me]])?;
            let x = self.toss()?;
            own.halve(x);
            for ((lists, claim), crossed) in lists.iter_mut().zip(claims.iter_mut()).zip(crossed) {
                if let [constant, square] = crossed[..] {
                    lists.halve(x);
                    *claim = (square * x + *claim) * x + constant;
                }
            }
        }

        let count = lists.iter().map(|lists| lists.left.len()).sum();
        let left = collect_zeroizing(count, lists.iter().flat_map(|lists| &*lists.left).copied());
        let right = collect_zeroizing(count, lists.iter().flat_map(|lists| &*lists.right).copied());
        let products = self.multiply(&left, &right)?;
        let mut products = products.iter();
        for (claim, lists) in claims.iter_mut().zip(&lists) {
            *claim = products.by_ref().take(lists.left.len()).fold(*claim, |rest, &xy| rest - xy);
        }
        // What is left of a claim is zero, or else depends on the cheater's values alone.
        let mut errors = self.open(&claims)?.into_iter().enumerate();
        errors.try_for_each(|(owner, error)| Check::Range.require_of(owner, error == Field::ZERO))
    }
}

/// As many of the first ranges as one check covers, and their bits.
fn first_check(ranges: &[InputRange]) -> (&[InputRange], usize) {
    let mut bits = 0;
    for (index, range) in ranges.iter().enumerate() {
        if bits + range.bits() > CHECKED_AT_ONCE {
            return (&ranges[..index], bits);
        }
        bits += range.bits();
    }
    (ranges, bits)
}

/// The two lists of an inner product, as shares or in the clear.
struct Lists<T: Zeroize> {
    left: Zeroizing<Vec<T>>,
    right: Zeroizing<Vec<T>>,
}

impl<T: Zeroize + Copy + Default + Add<Output = T> + Mul<Field, Output = T>> Lists<T> {
    /// The lists whose inner product is the sum of `point`^k · b_k · (b_k - 1).
    fn of_bits(mut bits: Zeroizing<Vec<T>>, minus_one: T, point: Field) -> Self {
        let right = collect_zeroizing(bits.len(), bits.iter().map(|&bit| bit + minus_one));
        let mut power = Field::ONE;
        for bit in bits.iter_mut() {
            (*bit, power) = (*bit * power, power * point);
        }
        Self { left: bits, right }
    }

    fn is_long(&self) -> bool {
        self.left.len() > SHORT_LIST
    }

    /// Replaces neighbours u, u' on the left by u + x·u', and w, w' on the right by x·w + w'. The
    /// inner product z becomes Σ u·w' + x·z + x²·Σ u'·w, so a wrong z stays wrong but for two x.
    fn halve(&mut self, x: Field) {
        let half = self.left.len().div_ceil(2);
        for i in 0..half {
            let second = |list: &[T]| list.get(2 * i + 1).copied().unwrap_or_default();
            self.left[i] = self.left[2 * i] + second(&self.left) * x;
            self.right[i] = self.right[2 * i] * x + second(&self.right);
        }
        self.left.truncate(half);
        self.right.truncate(half);
    }
}

impl Lists<Field> {
    /// The two sums that [`Self::halve`] adds to the inner product.
    fn crossed(&self) -> Zeroizing<[Field; 2]> {
        let mut sums = Zeroizing::new([Field::ZERO; 2]);
        for (&[u, u2], &[w, w2]) in self.left.as_chunks().0.iter().zip(self.right.as_chunks().0) {
            sums[0] += u * w2;
            sums[1] += u2 * w;
        }
        sums
    }
}
