//! The primes that values are shared modulo, and the way from residues back to an integer.

use num_bigint::BigUint;

use crate::error::require;
use crate::group::{Group, Limbs, Prime};
use crate::{Error, Result};

/// The most moduli that a [`Party`](crate::Party) takes.
pub const MAX_PRIMES: usize = 32;

/// The fewest leading `moduli` whose product exceeds 2^(`bits` + 2), or `None` if all are too few.
/// A test of values with |x| < 2^`bits` needs that many.
pub fn primes_for(moduli: &[u64], bits: u32) -> Option<usize> {
    let mut product = BigUint::from(1u8);
    let last = moduli.iter().position(|&modulus| {
        product *= modulus;
        product.bits() > u64::from(bits) + 2 + u64::from(product.count_ones() == 1)
    });
    last.map(|index| index + 1)
}

pub(crate) struct Moduli {
    pub(crate) values: Vec<u64>,
    pub(crate) primes: Vec<Prime>,
    /// For each prime, the inverses of the earlier ones.
    inverses: Vec<Vec<u64>>,
}

impl Moduli {
    pub(crate) fn new(values: &[u64]) -> Result<Self> {
        require((1..=MAX_PRIMES).contains(&values.len()), "there must be 1 to 32 moduli")?;
        let suits = |value: &u64| (1 << 16..1 << 50).contains(value) && value % 2 == 1;
        require(values.iter().all(suits), "each modulus must be a prime of 17 to 50 bits")?;
        let inverses = values.iter().enumerate().map(|(index, &modulus)| {
            let invert = |&earlier: &u64| {
                BigUint::from(earlier).modinv(&modulus.into())?.iter_u64_digits().next()
            };
            values[..index].iter().map(invert).collect()
        });
        let inverses = inverses.collect::<Option<_>>();
        Ok(Self {
            values: values.to_vec(),
            primes: values.iter().copied().map(Prime::new).collect(),
            inverses: inverses.ok_or(Error::Misuse("the moduli must be different primes"))?,
        })
    }

    /// The first `count` primes, which must be at least one.
    pub(crate) fn first(&self, count: usize) -> Result<Vec<Prime>> {
        let first = self.primes.get(..count).filter(|_| count > 0);
        Ok(first.ok_or(Error::Misuse("the primes must be 1 or more of the moduli"))?.to_vec())
    }

    /// Takes the residues of an integer y in 0..T, where T is the product of as many primes, and
    /// returns the low words of y and the bit y > T/2. The residues are overwritten.
    ///
    /// Garner's method gives y's digits in the mixed radix of the primes. Those of (T - 1)/2 are
    /// (p - 1)/2 for each prime p, so the borrow of a subtraction compares the two.
    #[inline]
    pub(crate) fn compose<const L: usize>(&self, residues: &mut [u64]) -> (Limbs<L>, u64) {
        let mut above = 0;
        for index in 0..residues.len() {
            let prime = self.primes[index];
            let steps = residues.iter().zip(&self.inverses[index]);
            let digit = steps.fold(residues[index], |rest, (&digit, &inverse)| {
                prime.multiply(prime.subtract(rest, prime.reduce(digit)), inverse)
            });
            residues[index] = digit;
            above = (prime.value / 2).wrapping_sub(digit + above) >> 63;
        }
        let digits = residues.iter().zip(&self.values).rev();
        (digits.fold(Limbs::default(), |y, (&digit, &radix)| y.multiply_add(radix, digit)), above)
    }
}
