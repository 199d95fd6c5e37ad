//! The slots of a result that its receiver may see, and masks for the rest.

use hushmath_ring::Reducer;
use rand::{CryptoRng, Rng};
use zeroize::Zeroizing;

use crate::{Context, Error, Plaintext, Result};

/// What a receiver may learn from one ciphertext.
///
/// The slots form rows of `lanes` values. A row takes `lanes` slots, rounded up to a power of two.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shown {
    /// The values in the first `rows` rows.
    Rows {
        /// How many values a row has.
        lanes: usize,
        /// How many rows are shown.
        rows: usize,
    },
    /// The sum of each lane over all rows, and none of its terms.
    Sums {
        /// How many values a row has.
        lanes: usize,
    },
}

impl Shown {
    /// Draws a plaintext to add to a result. It leaves what is shown unchanged, and makes
    /// everything else uniform.
    pub fn mask(
        self,
        context: &Context,
        modulus_index: usize,
        rng: &mut impl CryptoRng,
    ) -> Result<Plaintext> {
        let (Self::Rows { lanes, .. } | Self::Sums { lanes }) = self;
        if !(1..=context.parameters().degree()).contains(&lanes) {
            return Err(Error::OutOfRange("the number of lanes"));
        }
        let uniform = context.uniform(modulus_index, &Zeroizing::new(rng.random()))?;
        let mut slots = Zeroizing::new(context.decode(&uniform)?);
        let reducer = Reducer::new(context.parameters().plaintext_prime(modulus_index));
        for lane in 0..lanes {
            let mut masks = slots[lane..].iter_mut().step_by(lanes.next_power_of_two());
            match self {
                Self::Rows { rows, .. } => masks.take(rows).for_each(|mask| *mask = 0),
                Self::Sums { .. } => {
                    let first = masks.next().ok_or(Error::OutOfRange("the number of lanes"))?;
                    *first = masks.fold(0, |rest, mask| reducer.subtract(rest, *mask));
                }
            }
        }
        context.encode(modulus_index, &slots)
    }

    /// A canonical encoding, for hashing: equal bytes mean equal values.
    pub fn to_bytes(self) -> Vec<u8> {
        let (lanes, rows) = match self {
            Self::Rows { lanes, rows } => (lanes, Some(rows)),
            Self::Sums { lanes } => (lanes, None),
        };
        [lanes].into_iter().chain(rows).flat_map(|count| (count as u64).to_le_bytes()).collect()
    }
}
