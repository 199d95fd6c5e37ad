//! Multiplication by secret scalars, a signed digit of four bits at a time.

use curve25519_dalek::Scalar;
use zeroize::Zeroizing;

use super::edwards::{Addend, Edwards};
use super::multiplier::Multiplier;
use super::vector::{Words, vectorized};

const DIGITS: usize = 64;
const DIGIT_BITS: u32 = 4;

/// A scalar in each lane, as digits from −8 to 7. Each is stored with 8 added.
pub(super) struct Digits<V: Multiplier>(Zeroizing<Words<V>>);

impl<V: Multiplier> Digits<V> {
    pub(super) fn new<'a>(vector: V, scalars: impl IntoIterator<Item = &'a Scalar>) -> Self {
        let mut words = Zeroizing::new(vector.load(scalars.into_iter().map(Scalar::as_bytes)));
        // Adding 8 to every digit cannot overflow, since a scalar is under 2^253.
        for lane in 0..V::LANES {
            let mut total = 0;
            for word in words.iter_mut() {
                total = (total >> 64) + u128::from(word.lanes()[lane]) + 0x8888_8888_8888_8888;
                word.lanes_mut()[lane] = total as u64;
            }
        }
        Self(words)
    }

    /// The magnitude of a digit, and a mask of the lanes in which it is negative.
    #[inline(always)]
    fn get(&self, place: usize) -> (V, V) {
        let word = self.0[place / 16] >> ((place % 16) as u32 * DIGIT_BITS);
        let (stored, eight) = (word & word.splat(15), word.splat(8));
        let is_negative = (stored & eight).equals(word.splat(0));
        (((stored - eight) ^ is_negative) - is_negative, is_negative)
    }
}

/// Multiplies each lane's point by that lane's scalar.
pub(super) fn multiply<V: Multiplier>(point: &Edwards<V>, digits: &Digits<V>) -> Edwards<V> {
    let multiples = Multiples::new(point);
    let mut product = Edwards::identity(point.vector());
    for place in (1..DIGITS).rev() {
        product = product.add(&multiples.select(digits, place)).doubled(DIGIT_BITS);
    }
    product.add(&multiples.select(digits, 0))
}

/// The multiples of one point for every place of a digit, so that its products need no doubling.
pub(crate) struct Table<V: Multiplier>(Vec<Multiples<V>>);

impl<V: Multiplier> Table<V> {
    pub(super) fn new(mut base: Edwards<V>) -> Self {
        let places = (0..DIGITS).map(|_| {
            let multiples = Multiples::new(&base);
            base = base.doubled(DIGIT_BITS);
            multiples
        });
        Self(places.collect())
    }

    pub(super) fn multiply(&self, vector: V, scalars: &[Digits<V>]) -> Zeroizing<Vec<Edwards<V>>> {
        let mut products = Zeroizing::new(vec![Edwards::identity(vector); scalars.len()]);
        // In this order, the multiples for one place stay in the nearest cache.
        for (place, multiples) in self.0.iter().enumerate() {
            for (product, digits) in products.iter_mut().zip(scalars) {
                *product = product.add(&multiples.select(digits, place));
            }
        }
        products
    }
}

/// A point times 1 to 8.
struct Multiples<V: Multiplier>([Addend<V>; 8]);

impl<V: Multiplier> Multiples<V> {
    fn new(point: &Edwards<V>) -> Self {
        let (mut addends, mut multiple) = ([point.addend(); 8], *point);
        for index in 1..8 {
            multiple = multiple.add(&addends[0]);
            addends[index] = multiple.addend();
        }
        Self(addends)
    }

    /// The point times a digit. It reads every multiple, whatever the digit.
    fn select(&self, digits: &Digits<V>, place: usize) -> Addend<V> {
        let vector = digits.0[0];
        vectorized!(vector, {
            let (magnitude, is_negative) = digits.get(place);
            let mut chosen = Addend::identity(vector);
            for (factor, multiple) in (1..).zip(&self.0) {
                chosen = chosen.replace_if(magnitude.equals(vector.splat(factor)), multiple);
            }
            chosen.negate_if(is_negative)
        })
    }
}
