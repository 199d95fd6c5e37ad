//! Tests of shared integers, and their bits.
//!
//! Each starts by adding an offset that makes the value y lie in 0..T/2, where T is the product of
//! the primes. The two shares of y then wrap around T exactly if either is above T/2. That one OR
//! turns them into shares modulo a power of two, and what remains is to find the carries of their sum.

use num_bigint::{BigInt, BigUint};
use zeroize::Zeroizing;

use crate::error::require;
use crate::group::{Group, Limbs, PowerOfTwo};
use crate::millionaires::{LEAF_BITS, Question};
use crate::ot::ranges;
use crate::secret::{Secret, zeros};
use crate::{Bits, Channel, Error, Party, Result, Shares, primes_for};

/// The widest values that can be tested or decomposed.
pub const MAX_BITS: u32 = 510;

/// How many values of this width are worked on together, which bounds the memory.
pub(crate) fn tests_at_once(bits: u32) -> usize {
    ((1 << 22) / bits.div_ceil(LEAF_BITS).max(1) as usize).min(1 << 18)
}

/// Calls a method with the fewest words that hold one bit more than `$bits`.
macro_rules! with_limbs {
    ($bits:expr, $party:ident.$method:ident $arguments:tt) => {
        match $bits {
            0..64 => $party.$method::<1> $arguments,
            64..128 => $party.$method::<2> $arguments,
            128..256 => $party.$method::<4> $arguments,
            _ => $party.$method::<8> $arguments,
        }
    };
}

impl<C: Channel> Party<C> {
    /// Whether each value is below zero. It must have |x| < 2^`bits`, or the answer is wrong.
    /// `bits` is at most [`MAX_BITS`], and `x` needs the primes that [`primes_for`] says.
    pub fn is_negative(&mut self, x: &Shares, bits: u32) -> Result<Bits> {
        self.attempt(|party| with_limbs!(bits, party.test(x, bits, Question::Carries)))
    }

    /// Whether each value is zero, under the same conditions as [`Self::is_negative`].
    pub fn is_zero(&mut self, x: &Shares, bits: u32) -> Result<Bits> {
        self.attempt(|party| with_limbs!(bits, party.test(x, bits, Question::AllOnes)))
    }

    /// The bits of values with 0 <= x < 2^`bits`: a list for each position, lowest first. It takes
    /// an exchange for each position. Having no sign, `x` needs only the primes for `bits` - 1.
    pub fn decompose(&mut self, x: &Shares, bits: u32) -> Result<Vec<Bits>> {
        self.attempt(|party| with_limbs!(bits, party.add_shares(x, bits)))
    }

    fn test<const L: usize>(&mut self, x: &Shares, bits: u32, question: Question) -> Result<Bits> {
        let primes = self.primes_to_test(x, bits, bits)?;
        if bits == 0 {
            return Ok(self.constant_bits(question == Question::AllOnes, x.len()));
        }
        // The top bit of x + 2^bits is clear if x is negative, and the low bits of x + 2^bits - 1
        // are all ones if x is zero.
        let offset = (BigInt::from(1) << bits) - u8::from(question == Question::AllOnes);
        let mut result = Bits::with_capacity(x.len());
        for range in ranges(x.len(), tests_at_once(bits)) {
            let y = self.modulo_power_of_two::<L>(x, range, primes, &offset, bits + 1)?;
            let answer = self.ask_of_sums(&y, bits, question)?;
            result.append(&match question {
                Question::Carries => self.not(&answer.xor(&position(&y, bits))),
                Question::AllOnes => answer,
            });
        }
        Ok(result)
    }

    /// Adds the two sides' shares with a ripple carry.
    fn add_shares<const L: usize>(&mut self, x: &Shares, bits: u32) -> Result<Vec<Bits>> {
        let primes = self.primes_to_test(x, bits, bits.saturating_sub(1))?;
        let mut result: Vec<_> = (0..bits).map(|_| Bits::with_capacity(x.len())).collect();
        for range in ranges(x.len(), tests_at_once(bits)).filter(|_| bits > 0) {
            let y = self.modulo_power_of_two::<L>(x, range, primes, &BigInt::ZERO, bits)?;
            let mut carry = self.constant_bits(false, y.len());
            for (bit, list) in (0..bits).zip(&mut result) {
                let sum = position(&y, bit).xor(&carry);
                list.append(&sum);
                if bit + 1 < bits {
                    // The majority of the server's a, the key holder's b and c is c ⊕ (a ⊕ c)(b ⊕ c).
                    let [with_a, with_b] = self.side().order(&sum, &carry);
                    carry = carry.xor(&self.and_each(with_a, &[with_b])?[0]);
                }
            }
        }
        Ok(result)
    }

    /// The primes for values of `bits` that span twice 2^`magnitude`.
    fn primes_to_test(&self, x: &Shares, bits: u32, magnitude: u32) -> Result<usize> {
        require(bits <= MAX_BITS, "values of more than 510 bits cannot be tested")?;
        let primes = primes_for(&self.moduli()[..self.primes_of(x)], magnitude);
        primes.ok_or(Error::Misuse("the shares have too few primes for values of that width"))
    }

    /// Shares of x + `offset` modulo 2^`width`, for the values in a range.
    fn modulo_power_of_two<const L: usize>(
        &mut self,
        x: &Shares,
        range: std::ops::Range<usize>,
        primes: usize,
        offset: &BigInt,
        width: u32,
    ) -> Result<Secret<Limbs<L>>> {
        let (offset, mut residues) = (self.share_of(offset), Zeroizing::new(vec![0; primes]));
        let mut shares = zeros(range.len());
        let above = Bits::from_fn(range.len(), |index| {
            for (number, (residue, prime)) in
                residues.iter_mut().zip(&self.moduli.primes).enumerate()
            {
                *residue = prime.add(self.residue(x, number, range.start + index), offset[number]);
            }
            let above;
            (shares[index], above) = self.moduli.compose(&mut residues);
            above
        });
        let modulus = Limbs::from_integer(&self.moduli()[..primes].iter().product::<BigUint>());
        let ring = PowerOfTwo::<L> { width };
        self.bit_products(&[ring], &above, |index, both| {
            let wrapped = ring.subtract(PowerOfTwo::bit(above.bit(index)), both[0]);
            shares[index] = ring.subtract(shares[index], wrapped.multiply(modulus));
        })?;
        Ok(shares)
    }
}

/// The same bit of each number.
fn position<const L: usize>(numbers: &[Limbs<L>], bit: u32) -> Bits {
    Bits::from_fn(numbers.len(), |index| numbers[index].bits_from(bit))
}
