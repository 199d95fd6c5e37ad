//! Arithmetic on single secret words.

use crate::Modulus;
use crate::kernel::wrap;

/// Reduces words modulo a prime, with no branch, and with no division, whose time depends on its
/// operands on some processors.
#[derive(Clone, Copy, Debug)]
pub struct Reducer {
    prime: u64,
    reciprocal: u64,
    /// The residue of -2^63.
    least: u64,
}

impl Reducer {
    /// Prepares to reduce modulo this prime.
    pub fn new(modulus: Modulus) -> Self {
        let prime = modulus.value();
        Self { prime, reciprocal: u64::MAX / prime, least: modulus.negate(1 << 63) }
    }

    /// The residue of a word.
    #[inline]
    pub fn unsigned(self, word: u64) -> u64 {
        // Barrett's quotient is short by at most one.
        let quotient = ((u128::from(word) * u128::from(self.reciprocal)) >> 64) as u64;
        self.subtract(word.wrapping_sub(quotient.wrapping_mul(self.prime)), self.prime)
    }

    /// The residue of a signed word.
    #[inline]
    pub fn signed(self, word: i64) -> u64 {
        self.add(self.unsigned(word as u64 ^ (1 << 63)), self.least)
    }

    /// The sum of two residues.
    #[inline]
    pub fn add(self, a: u64, b: u64) -> u64 {
        self.subtract(a.wrapping_add(b), self.prime)
    }

    /// The difference of two residues.
    #[inline]
    pub fn subtract(self, a: u64, b: u64) -> u64 {
        wrap(a.wrapping_sub(b), self.prime)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_agrees_with_division_around_every_edge() {
        for prime in [257, 40961, 65537, (1 << 48) + 21, (1 << 49) - 81] {
            let reducer = Reducer::new(Modulus::new(prime).unwrap());
            let edges = [0, prime, 1 << 63, (1 << 63) / prime * prime, u64::MAX / prime * prime];
            let near = |edge: u64| (-2..=2).map(move |step| edge.wrapping_add_signed(step));
            let words: Vec<u64> = edges.into_iter().flat_map(near).collect();
            for &word in words.iter().chain(&words.iter().map(|word| !word).collect::<Vec<_>>()) {
                assert_eq!(reducer.unsigned(word), word % prime);
                let signed = word as i64;
                assert_eq!(reducer.signed(signed), signed.rem_euclid(prime as i64) as u64);
                for (a, b) in words.iter().map(|other| (word % prime, other % prime)) {
                    assert_eq!(reducer.add(a, b), (a + b) % prime);
                    assert_eq!(reducer.subtract(a, b), (a + prime - b) % prime);
                }
            }
        }
    }
}
