//! The degree and the modulus, from worst-case bounds on what a cheater can get past the proofs.

use hushmath_ring::{Modulus, packed_bytes, primes_below};
use num_bigint::BigUint;

use crate::network::FRAMING_BYTES;
use crate::{Error, Field, Result};

/// The most players that a computation can have.
pub const MAX_PLAYERS: usize = 16;

/// A proof's masks are this many bits wider than what they hide.
pub(crate) const MASK_SLACK: u32 = 64;
/// Flooding noise is this many bits wider than the noise that it hides.
pub(crate) const FLOOD_SLACK: u32 = 64;
/// A proof has at least 2^42 challenges for each ciphertext, and a bad one survives only one.
pub(crate) const SOUNDNESS_BITS: usize = 42;
/// How many ciphertexts share one proof. TopGear calls it U.
pub(crate) const PROOF_BATCH: usize = 6;
/// An error is at most 21, so even with a plaintext's carry it stays under 2^5.
pub(crate) const ERROR_BITS: u32 = 5;
const LARGEST_ERROR: u32 = 21;

/// The first byte of an encoding, with a dealer and without.
const DEALER_VERSION: u8 = 1;
const LOWGEAR_VERSION: u8 = 2;
/// A player holds about this many of its peers' ciphertexts for triples at once.
const PEER_CIPHERTEXTS: usize = 30;
const DEGREE: usize = 32768;
/// The widest modulus with 128-bit security at that degree (Bossuat et al., ePrint 2024/463).
const SECURITY_LIMIT: u32 = 868;
const INSECURE_DEGREE: usize = 1024;
const INSECURE_LIMIT: u32 = 26;

/// The lattice parameters for some number of players. Every platform derives the same ones.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Parameters {
    players: usize,
    has_dealer: bool,
    degree: usize,
    primes: Vec<u64>,
}

impl Parameters {
    /// Parameters with 128-bit computational security, for 2 to [`MAX_PLAYERS`] players who make
    /// their own keys.
    pub fn without_dealer(players: usize) -> Result<Self> {
        Self::derive(players, false, DEGREE)
    }

    /// The same for players who get their key from a dealer.
    pub fn new(players: usize) -> Result<Self> {
        Self::derive(players, true, DEGREE)
    }

    /// The protocol without a dealer, in a ring so small that it hides nothing. For tests only.
    pub fn insecure_without_dealer(players: usize) -> Result<Self> {
        Self::derive(players, false, INSECURE_DEGREE)
    }

    /// The protocol with a dealer, in a ring so small that it hides nothing. For tests only.
    pub fn insecure_for_tests(players: usize) -> Result<Self> {
        Self::derive(players, true, INSECURE_DEGREE)
    }

    /// Whether the players get their key from a dealer.
    pub fn has_dealer(&self) -> bool {
        self.has_dealer
    }

    /// How many players take part.
    pub fn players(&self) -> usize {
        self.players
    }

    /// N, the number of coefficients and of slots.
    pub fn degree(&self) -> usize {
        self.degree
    }

    /// The width of the ciphertext modulus.
    pub fn modulus_bits(&self) -> u32 {
        self.primes.iter().map(|prime| prime.ilog2() + 1).sum()
    }

    /// The widest modulus that has 128-bit security at this degree.
    pub fn security_limit_bits(&self) -> u32 {
        if self.degree == DEGREE { SECURITY_LIMIT } else { INSECURE_LIMIT }
    }

    /// A versioned encoding, for digests. Equal bytes mean equal parameters.
    pub fn to_bytes(&self) -> Vec<u8> {
        let sizes = [self.players, self.degree.ilog2() as usize, self.primes.len()];
        let primes = self.primes.iter().flat_map(|prime| prime.to_le_bytes());
        let version = if self.has_dealer { DEALER_VERSION } else { LOWGEAR_VERSION };
        [version].into_iter().chain(sizes.map(|size| size as u8)).chain(primes).collect()
    }

    /// No message between players has more bytes than this.
    pub fn longest_message(&self) -> usize {
        self.ciphertext_bytes() + FRAMING_BYTES
    }

    /// Triples are made in runs of this many. With a dealer, half the slots are sacrificed.
    pub fn triples_per_run(&self) -> usize {
        if self.has_dealer { self.degree / 2 } else { self.masks_per_run() }
    }

    /// One player's masks are made in runs of this many. Without a dealer, one place goes to a check.
    pub fn masks_per_run(&self) -> usize {
        self.degree - usize::from(!self.has_dealer)
    }

    /// Without a dealer, the most runs of triples that share a key and a proof.
    pub(crate) fn runs_per_key(&self) -> u64 {
        PROOF_BATCH.min(PEER_CIPHERTEXTS / (self.players - 1)) as u64
    }

    pub(crate) fn primes(&self) -> &[u64] {
        &self.primes
    }

    pub(crate) fn poly_bytes(&self) -> usize {
        packed_bytes(self.degree, self.modulus_bits())
    }

    pub(crate) fn ciphertext_bytes(&self) -> usize {
        2 * self.poly_bytes()
    }

    /// The field elements that fit in one message.
    pub(crate) fn message_capacity(&self) -> usize {
        self.ciphertext_bytes() / Field::BYTES
    }

    /// How many rows a challenge has if its entries are zero or powers of X. TopGear calls it V.
    pub(crate) fn proof_rows(&self) -> usize {
        SOUNDNESS_BITS.div_ceil((2 * self.degree).ilog2() as usize)
    }

    /// How many players add to one proof's response, and to one decryption.
    fn contributors(&self) -> usize {
        if self.has_dealer { self.players } else { 1 }
    }

    /// The widths that the parts of a response may reach.
    pub(crate) fn response_bits(&self) -> [u32; 3] {
        let slack = MASK_SLACK + 1 + self.contributors().next_power_of_two().ilog2();
        [u128::BITS + ERROR_BITS + slack, slack, ERROR_BITS + slack]
    }

    /// Bounds on the parts x, v and e of what has passed a proof, and has then been doubled.
    /// Extraction subtracts two responses and multiplies by 2 / (X^i - X^j), which is ternary.
    fn proven_witness(&self) -> [BigUint; 3] {
        self.response_bits().map(|bits| (BigUint::from(2u8) << bits) * self.degree)
    }

    /// A bound on c0 + s·c1 for a ciphertext whose parts x, v and e have these bounds. A dealer's
    /// key is honest, but a player's own secret and error are only as short as a proof shows.
    fn noise(&self, [x, v, e]: [BigUint; 3]) -> BigUint {
        let [_, secret, key_error] = match self.has_dealer {
            true => [0, 1, LARGEST_ERROR].map(BigUint::from),
            false => self.proven_witness(),
        };
        x + (v * key_error + e * secret) * self.degree * Field::MODULUS
    }

    /// A bound on c0 + s·c1 for a ciphertext that has passed a proof, and has then been doubled.
    pub(crate) fn proven_noise(&self) -> BigUint {
        self.noise(self.proven_witness())
    }

    /// A bound for whatever is decrypted, before it is flooded. With a dealer that is a product of
    /// two proven or reshared ciphertexts, plus one. Without, it is a proven ciphertext times a
    /// plaintext, plus an honest encryption.
    pub(crate) fn product_noise(&self) -> BigUint {
        if self.has_dealer {
            let factor = self.proven_noise() + Field::MODULUS;
            return &factor * &factor * self.degree + factor;
        }
        let honest = self.noise([Field::MODULUS, 1, LARGEST_ERROR.into()].map(BigUint::from));
        self.proven_noise() * Field::MODULUS * self.degree + honest
    }

    /// A flood is p times a number of this width. Without a dealer each peer gets a reply of its
    /// own, and what those give away adds up, so the slack grows with their number.
    pub(crate) fn flood_bits(&self) -> u16 {
        let replies = if self.has_dealer { 1 } else { self.players - 1 };
        let slack = FLOOD_SLACK + replies.next_power_of_two().ilog2();
        ((self.product_noise() / Field::MODULUS).bits() + u64::from(slack)) as u16
    }

    /// A bound on what honest players decrypt, floods included.
    pub(crate) fn flooded_noise(&self) -> BigUint {
        let flood = ((BigUint::from(1u8) << self.flood_bits()) + 1u8) * Field::MODULUS;
        self.product_noise() + flood * self.contributors()
    }

    fn derive(players: usize, has_dealer: bool, degree: usize) -> Result<Self> {
        if !(2..=MAX_PLAYERS).contains(&players) {
            return Err(Error::Misuse("SPDZ needs 2 to 16 players"));
        }
        let mut parameters = Self { players, has_dealer, degree, primes: Vec::new() };
        // One bit for the sign, and one so that decryption never rounds near a tie.
        let bits = parameters.flooded_noise().bits() as u32 + 2;
        let count = bits.div_ceil(Modulus::MAX_BITS);
        let (width, wider) = (bits / count, bits % count);
        let primes = |width: u32, count| primes_below(1 << width, degree).take(count as usize);
        parameters.primes = primes(width + 1, wider).chain(primes(width, count - wider)).collect();
        Ok(parameters)
    }
}
