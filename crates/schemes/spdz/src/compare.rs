//! Sign tests and zero tests on shared values.
//!
//! As in Rabbit (Makri, Rotaru, Vercauteren and Wagh, ePrint 2021/119), a value is opened under a mask
//! r of 128 shared bits, and the public sum is compared with r bit by bit. Since p is so close to
//! 2^128, r is a uniform field element but for a chance of 2^-105. It hides any value, even one that
//! a player made huge on purpose.
//!
//! If a value's magnitude has k bits, the sum wraps around p with a further chance of 2^(k - 127) at most.
//! So for a narrow value only the low bits are compared. The answer is a bit whatever the value is.

use crate::engine::Engine;
use crate::share::{Shares, collect_zeroizing};
use crate::{Channel, Demand, Error, Field, Result, Share};

pub(crate) const MASK_BITS: usize = u128::BITS as usize;
/// A wider value is compared in all its bits, where wrapping around does no harm.
const WIDEST_NARROW: u32 = 64;

/// How many bits are compared for a value whose magnitude has `bits` bits. They are taken in pairs.
pub(crate) fn width(bits: u32) -> usize {
    if bits > WIDEST_NARROW { MASK_BITS } else { bits.max(1).next_multiple_of(2) as usize }
}

/// A value that has been opened under its mask.
struct Masked<'a> {
    sum: u128,
    /// The mask's bits, lowest first.
    mask: &'a [Share],
    width: usize,
    one: &'a Share,
}

/// How each value's mask compares with its sum, in spans of neighbouring bits, lowest first.
struct Spans {
    /// How many spans each value has.
    counts: Vec<usize>,
    equal: Shares,
    /// Whether the mask is greater. A zero test leaves this empty.
    greater: Shares,
}

impl<C: Channel> Engine<C> {
    /// Tests each value's sign, which is one bit of the opened sum c less the mask r.
    ///
    /// For a narrow value that is bit k, which takes a borrow if r exceeds c in the bits below. A
    /// wide value v is doubled: as p is odd, v is negative exactly when 2v mod p is odd. That number
    /// is c - r, plus p if r exceeds c. So one comparison suffices where Rabbit has two.
    pub(crate) fn is_negative(&mut self, values: &[Share], bits: &[u32]) -> Result<Shares> {
        self.test(values, bits, Demand::negative_tests_within, |engine, masked| {
            let borrows = engine.mask_exceeds_sum(masked)?;
            let differs =
                masked.iter().map(|value| *value.one - value.agrees(value.width % MASK_BITS));
            let differs = collect_zeroizing(masked.len(), differs);
            let both = engine.multiply(&differs, &borrows)?;
            let either = |i: usize| differs[i] + borrows[i] - both[i] - both[i];
            Ok(collect_zeroizing(masked.len(), (0..masked.len()).map(either)))
        })
    }

    /// Tests each value for zero, which it is exactly when the opened sum equals the mask.
    pub(crate) fn is_zero(&mut self, values: &[Share], bits: &[u32]) -> Result<Shares> {
        self.test(values, bits, Demand::zero_tests_within, |engine, masked| {
            let counts: Vec<_> = masked.iter().map(|value| value.width).collect();
            let equal = masked.iter().flat_map(|value| (0..value.width).map(|i| value.agrees(i)));
            let equal = collect_zeroizing(counts.iter().sum(), equal);
            Ok(engine.join(Spans { counts, equal, greater: Shares::default() })?.equal)
        })
    }

    /// Opens the values under masks, as many at a time as fit a message, and collects the answers.
    fn test(
        &mut self,
        values: &[Share],
        bits: &[u32],
        demand: fn(u64, u32) -> Demand,
        answer: impl Fn(&mut Self, &[Masked<'_>]) -> Result<Shares>,
    ) -> Result<Shares> {
        if values.len() != bits.len() {
            return Err(Error::Misuse("the values and their widths differ in number"));
        }
        let (mut answers, step) =
            (collect_zeroizing(values.len(), []), self.capacity() / MASK_BITS);
        for (values, bits) in values.chunks(step).zip(bits.chunks(step)) {
            self.restock(&bits.iter().map(|&bits| demand(1, bits)).sum())?;
            let masks = self.bits.take(values.len() * MASK_BITS);
            let masks = || masks.chunks(MASK_BITS).zip(bits.iter().copied().map(width));
            let add_mask = |(&value, (mask, width)): (&Share, (&[Share], usize))| {
                let value = if width == MASK_BITS { value + value } else { value };
                value + mask.iter().rfold(Share::default(), |high, &bit| high + high + bit)
            };
            let sums = collect_zeroizing(values.len(), values.iter().zip(masks()).map(add_mask));
            let (sums, one) = (self.open_unchecked(&sums)?, self.constant(Field::ONE));
            let masked =
                |(sum, (mask, width))| Masked { sum: Field::to_u128(sum), mask, width, one: &one };
            let masked: Vec<_> = sums.into_iter().zip(masks()).map(masked).collect();
            answers.extend_from_slice(&answer(self, &masked)?);
        }
        Ok(answers)
    }

    /// Compares each mask with its opened sum, in the bits of its width.
    fn mask_exceeds_sum(&mut self, masked: &[Masked<'_>]) -> Result<Shares> {
        let counts: Vec<_> = masked.iter().map(|value| value.width / 2).collect();
        let count = counts.iter().sum();
        let pairs =
            || masked.iter().flat_map(|value| (0..value.width).step_by(2).map(move |i| (value, i)));
        // The sum's bits are public, so one product serves both questions about two single bits.
        let high_equal = collect_zeroizing(count, pairs().map(|(value, i)| value.agrees(i + 1)));
        let low_bits = collect_zeroizing(count, pairs().map(|(value, i)| value.mask[i]));
        let products = self.multiply(&high_equal, &low_bits)?;
        let (mut equal, mut greater) = (collect_zeroizing(count, []), collect_zeroizing(count, []));
        for (((value, i), &product), &high_equal) in pairs().zip(&*products).zip(&*high_equal) {
            let unless_set = |i, share| if value.is_set(i) { Share::default() } else { share };
            greater.push(unless_set(i + 1, value.mask[i + 1]) + unless_set(i, product));
            equal.push(if value.is_set(i) { product } else { high_equal - product });
        }
        Ok(self.join(Spans { counts, equal, greater })?.greater)
    }

    /// Joins neighbouring spans until each value has one. The mask is greater in a joint span if it
    /// is greater in the high half, or equal there and greater in the low half.
    fn join(&mut self, mut spans: Spans) -> Result<Spans> {
        while spans.equal.len() > spans.counts.len() {
            let Spans { counts, equal, greater } = &spans;
            // Each new span starts at an old one, and takes in the next if the value has that.
            let (mut joins, mut first) = (Vec::new(), 0);
            for &count in counts {
                joins.extend((0..count).step_by(2).map(|i| (first + i, i + 1 < count)));
                first += count;
            }
            let lows = || joins.iter().filter(|join| join.1).map(|join| join.0);
            let lists = || [equal, greater].into_iter().filter(|list| !list.is_empty());
            let factors = || lists().flat_map(|list| lows().map(|i| (equal[i + 1], list[i])));
            let count = lists().count() * lows().count();
            let products = self.multiply(
                &collect_zeroizing(count, factors().map(|pair| pair.0)),
                &collect_zeroizing(count, factors().map(|pair| pair.1)),
            )?;

            let mut products = products.iter().copied();
            let mut joined = |list: &[Share], keeps_high: bool| {
                let span = |&(low, is_pair): &(usize, bool)| match is_pair {
                    false => list.get(low).copied(),
                    true if keeps_high => Some(products.next()? + list[low + 1]),
                    true => products.next(),
                };
                collect_zeroizing(joins.len(), joins.iter().map_while(span))
            };
            let counts = counts.iter().map(|count| count.div_ceil(2)).collect();
            spans = Spans { counts, equal: joined(equal, false), greater: joined(greater, true) };
        }
        Ok(spans)
    }
}

impl Masked<'_> {
    fn is_set(&self, bit: usize) -> bool {
        self.sum >> bit & 1 == 1
    }

    /// Whether the mask's bit equals the sum's.
    fn agrees(&self, bit: usize) -> Share {
        if self.is_set(bit) { self.mask[bit] } else { *self.one - self.mask[bit] }
    }
}
