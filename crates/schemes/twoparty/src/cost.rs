//! What the operations cost, for planning and for progress bars.

use std::iter::Sum;
use std::ops::{Add, AddAssign, Mul};

use hushmath_bfv::Parameters;

use crate::compare::tests_at_once;
use crate::encrypted::part_bytes;
use crate::kernel::TILE;
use crate::millionaires::{LEAF_BITS, Question};
use crate::ot::{BATCH, LEAST_STOCK, SETUP_BYTES, message_bytes};
use crate::products::{
    ANDS_AT_ONCE, COUNTED_AT_ONCE, RESIDUES_AT_ONCE, count_width, products_at_once,
};

// These times were measured on an AMD EPYC with VAES, and cover both sides.
const CONNECT_NANOSECONDS: u64 = 50_000_000;
const TRANSFER_NANOSECONDS: u64 = 40;
/// Masking, packing and unmasking a residue.
const RESIDUE_NANOSECONDS: u64 = 30;
// The steps with BFV, for each coefficient and prime of a ciphertext.
const SPLIT_NANOSECONDS: u64 = 65;
const JOIN_NANOSECONDS: u64 = 35;
const PRODUCT_NANOSECONDS: u64 = 160;

/// The rough cost of an operation of a [`Party`](crate::Party), over both sides. Each function is
/// named after its operation, and `count` is the length of the list. Sums saturate.
///
/// Transfers that are made ahead and never used add up to 2 MB to a whole computation.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Cost {
    /// The bytes sent in both directions together.
    pub bytes: u64,
    /// The processor time of both sides together, on a recent x86 server.
    pub nanoseconds: u64,
    /// How often a side must wait for a message to cross the link. Each is half a round trip.
    pub exchanges: u64,
}

impl Cost {
    /// The base transfers, and the first stock.
    pub fn connect() -> Self {
        let bytes = 2 * (SETUP_BYTES + message_bytes(LEAST_STOCK)) as u64;
        Self { bytes, nanoseconds: CONNECT_NANOSECONDS, exchanges: 2 }
    }

    /// Signs of values with |x| < 2^`bits`.
    pub fn is_negative(count: u64, bits: u32) -> Self {
        Self::test(count, bits, Question::Carries)
    }

    /// Zero tests of values with |x| < 2^`bits`.
    pub fn is_zero(count: u64, bits: u32) -> Self {
        Self::test(count, bits, Question::AllOnes)
    }

    /// The bits of values under 2^`bits`.
    pub fn decompose(count: u64, bits: u32) -> Self {
        let Some(carries) = bits.checked_sub(1) else { return Self::default() };
        Self::in_parts(count, tests_at_once(bits), |count| {
            Self::wrap(count, bits) + Self::and(count) * carries.into()
        })
    }

    /// ANDs of bits.
    pub fn and(count: u64) -> Self {
        Self::in_parts(count, ANDS_AT_ONCE, |count| Self::step(2 * count, 1, 0))
    }

    /// Bits to integers modulo all of `moduli`.
    pub fn to_shares(count: u64, moduli: &[u64]) -> Self {
        let primes = moduli.len().max(1);
        Self::in_parts(count, 2 * RESIDUES_AT_ONCE / primes, |count| {
            Self::step(count, width(moduli), primes as u64)
        })
    }

    /// Counting `count` bits, in a few runs with up to `most` ones each. For many runs, add
    /// [`Self::to_shares`] of their number.
    pub fn count(count: u64, most: u64) -> Self {
        let width = count_width(most.min(count)).into();
        let totals = Self::step(count.min(1), 64, 1);
        Self::in_parts(count, COUNTED_AT_ONCE, |count| Self::step(count, width, 1)) + totals
    }

    /// Bits times integers modulo all of `moduli`.
    pub fn select(count: u64, moduli: &[u64]) -> Self {
        let primes = moduli.len().max(1);
        Self::in_parts(count, RESIDUES_AT_ONCE / primes, |count| {
            Self::step(2 * count, width(moduli), primes as u64)
        })
    }

    /// Products modulo all of `moduli`, by oblivious transfer.
    pub fn multiply(count: u64, moduli: &[u64]) -> Self {
        // Each prime takes a transfer for each of its bits, and each of those carries a residue.
        let squares: u64 = moduli.chunks(1).map(|prime| width(prime).pow(2)).sum();
        let width = width(moduli);
        Self::in_parts(count, products_at_once(width as usize), |count| {
            Self::step(2 * count * width, squares.div_ceil(width.max(1)), 1)
        })
    }

    /// Products modulo the first `primes` plaintext primes, by BFV.
    pub fn multiply_encrypted(count: u64, parameters: &Parameters, primes: usize) -> Self {
        let pieces = count.div_ceil(parameters.degree() as u64).saturating_mul(primes as u64);
        let cost = Self::ciphertext(parameters, 3, PRODUCT_NANOSECONDS) * pieces;
        Self { exchanges: 2 * pieces.min(1), ..cost }
    }

    /// `count` ciphertexts to shares. The server never waits, so this counts no exchange.
    pub fn split(count: u64, parameters: &Parameters) -> Self {
        Self::ciphertext(parameters, 1, SPLIT_NANOSECONDS) * count
    }

    /// Shares to `count` ciphertexts. The key holder never waits, so this counts no exchange.
    pub fn join(count: u64, parameters: &Parameters) -> Self {
        Self::ciphertext(parameters, 1, JOIN_NANOSECONDS) * count
    }

    fn ciphertext(parameters: &Parameters, parts: u64, nanoseconds: u64) -> Self {
        let residues = (parameters.degree() * parameters.ciphertext_moduli().len()) as u64;
        let bytes = parts * part_bytes(parameters) as u64;
        Self { bytes, nanoseconds: residues * nanoseconds, exchanges: 0 }
    }

    fn test(count: u64, bits: u32, question: Question) -> Self {
        if bits == 0 {
            return Self::default();
        }
        Self::in_parts(count, tests_at_once(bits), |count| {
            let mut nodes = u64::from(bits.div_ceil(LEAF_BITS));
            let tables = Self {
                bytes: count * nodes * u64::from(question.table_bits()) / 8,
                nanoseconds: count * nodes * RESIDUE_NANOSECONDS,
                exchanges: 1,
            };
            let choices = Self::step(count * nodes * u64::from(LEAF_BITS), 0, 0);
            let mut cost = Self::wrap(count, bits.saturating_add(1)) + choices + tables;
            while nodes > 1 {
                cost += Self::step(2 * count * (nodes / 2), question.answers() as u64, 0);
                nodes = nodes.div_ceil(2);
            }
            cost
        })
    }

    /// Moving shares from the primes to a power of two.
    fn wrap(count: u64, width: u32) -> Self {
        Self::step(count, width.into(), 2 * u64::from(width.div_ceil(64)))
    }

    /// An exchange that uses `transfers`, in both directions together. Each carries the receiver's
    /// bit and `bits` of the sender's, which hold some `residues`. More transfers than the stock
    /// holds take another exchange to make.
    fn step(transfers: u64, bits: u64, residues: u64) -> Self {
        let extension = 8 * (message_bytes(TILE) - message_bytes(0)) / TILE;
        Self {
            bytes: (transfers * (extension as u64 + 1 + bits)).div_ceil(8),
            nanoseconds: transfers * (TRANSFER_NANOSECONDS + residues * RESIDUE_NANOSECONDS),
            exchanges: transfers.min(1) + u64::from(transfers > 2 * BATCH as u64),
        }
    }

    /// The cost of a list that is worked on in parts of `size`.
    fn in_parts(count: u64, size: usize, part: impl Fn(u64) -> Self) -> Self {
        let size = size.max(1) as u64;
        let rest = if count.is_multiple_of(size) { Self::default() } else { part(count % size) };
        part(size) * (count / size) + rest
    }
}

/// The bits of a residue of each modulus, together.
fn width(moduli: &[u64]) -> u64 {
    moduli.iter().map(|modulus| u64::from(u64::BITS - modulus.leading_zeros())).sum()
}

impl Add for Cost {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            bytes: self.bytes.saturating_add(other.bytes),
            nanoseconds: self.nanoseconds.saturating_add(other.nanoseconds),
            exchanges: self.exchanges.saturating_add(other.exchanges),
        }
    }
}

impl AddAssign for Cost {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl Mul<u64> for Cost {
    type Output = Self;

    fn mul(self, times: u64) -> Self {
        Self {
            bytes: self.bytes.saturating_mul(times),
            nanoseconds: self.nanoseconds.saturating_mul(times),
            exchanges: self.exchanges.saturating_mul(times),
        }
    }
}

impl Sum for Cost {
    fn sum<I: Iterator<Item = Self>>(costs: I) -> Self {
        costs.fold(Self::default(), Add::add)
    }
}
