//! Results, and their way from the common key to a receiver.

use num_bigint::BigInt;
use num_traits::{One, Zero};
use rand::CryptoRng;
use rayon::prelude::*;
use tfhe::core_crypto::prelude::*;

use super::keys::Compact;
use super::range::MOST_DIGITS;
use super::wire::{HEADER_BYTES, Kind, lengthen, put_shorts, shorten, shorts};
use super::{Error, Program, PublicKey, SecretKey};
use crate::aes::lattice::{DEGREE, DIGIT_UNIT, Gadget, Lwe, Secret, TORUS, put_words, words};

/// A result has 16 bits a word, so one level is exact. The switch adds a variance of 2^-45.
const GADGET: Gadget = Gadget { bits: 16, levels: 1 };
const DIGIT_BYTES: usize = 2 * (DEGREE + 1);

/// One encrypted integer of a result, under the common key or a receiver's.
#[derive(Clone)]
pub struct Ciphertext(Vec<u16>);

/// The common secret encrypted to a receiver. Whoever has the receiver's key must never see it.
pub struct ReencryptionKey {
    receiver: PublicKey,
    secret: Compact,
}

impl SecretKey {
    /// The key that switches results from this key to `receiver`.
    pub fn reencryption_key(
        &self,
        receiver: &PublicKey,
        rng: &mut dyn CryptoRng,
    ) -> ReencryptionKey {
        let weighted = Secret::new(self.bits().iter().map(|bit| bit * GADGET.weight(0)).collect());
        ReencryptionKey { receiver: receiver.clone(), secret: receiver.encrypt(&weighted, rng) }
    }
}

impl ReencryptionKey {
    /// The length of its encoding.
    pub const BYTES: usize = PublicKey::BYTES + 8 * 2 * DEGREE;

    /// The results under the receiver's key, each digit added to a fresh encryption of zero.
    pub fn reencrypt(&self, results: &[Ciphertext], rng: &mut dyn CryptoRng) -> Vec<Ciphertext> {
        let ((bits, levels), size) = (GADGET.typed(), LweSize(DEGREE + 1));
        let key = LweKeyswitchKey::from_container(
            self.secret.expanded_words(),
            bits,
            levels,
            size,
            TORUS,
        );
        let switch = |(digit, mut zero): (&Lwe, Lwe)| {
            let mut switched = Lwe::new(0, size, TORUS);
            keyswitch_lwe_ciphertext(&key, digit, &mut switched);
            lwe_ciphertext_add_assign(&mut zero, &switched);
            zero
        };
        let reencrypt = |result: &Ciphertext| {
            let digits = result.digits();
            let zeros = self.receiver.encrypt(&vec![0; digits.len()], rng).expand();
            Ciphertext::new(&digits.par_iter().zip(zeros).map(switch).collect::<Vec<_>>())
        };
        results.iter().map(reencrypt).collect()
    }

    /// Its encoding.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = Kind::ReencryptionKey.header(Self::BYTES);
        put_words(&mut bytes, self.receiver.0.as_ref());
        put_words(&mut bytes, &self.secret.0);
        bytes
    }

    /// Reads what [`ReencryptionKey::to_bytes`] gave.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
        let (receiver, secret) = Kind::ReencryptionKey
            .open(bytes, Self::BYTES)?
            .split_at(PublicKey::BYTES - HEADER_BYTES);
        Ok(ReencryptionKey {
            receiver: PublicKey::from_words(receiver),
            secret: Compact(words(secret)),
        })
    }
}

impl Ciphertext {
    /// Its encoding.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = Kind::Ciphertext.header(Self::bytes(self.digit_count()));
        bytes.push(self.digit_count() as u8);
        put_shorts(&mut bytes, &self.0);
        bytes
    }

    /// Reads what [`Ciphertext::to_bytes`] gave.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
        let digits = bytes.get(HEADER_BYTES).copied().map_or(0, usize::from);
        let rest = Kind::Ciphertext.open(bytes, Self::bytes(digits))?;
        if !(1..=MOST_DIGITS).contains(&digits) {
            return Err(Kind::Ciphertext.malformed());
        }
        Ok(Ciphertext(shorts(&rest[1..])))
    }

    /// From digits of two bits, the lowest first.
    pub(super) fn new(digits: &[Lwe]) -> Self {
        Ciphertext(digits.iter().flat_map(|digit| shorten(digit.as_ref())).collect())
    }

    pub(super) const fn bytes(digits: usize) -> usize {
        HEADER_BYTES + 1 + digits * DIGIT_BYTES
    }

    /// Each digit's message and error.
    pub(super) fn phases(&self, key: &SecretKey) -> Secret {
        let key = LweSecretKey::from_container(key.bits());
        Secret::new(
            self.digits().iter().map(|digit| decrypt_lwe_ciphertext(&key, digit).0).collect(),
        )
    }

    fn digit_count(&self) -> usize {
        self.0.len() / (DEGREE + 1)
    }

    fn digits(&self) -> Vec<Lwe> {
        self.0.chunks(DEGREE + 1).map(|digit| Lwe::from_container(lengthen(digit), TORUS)).collect()
    }

    fn decrypt(&self, key: &SecretKey, digits: usize, is_signed: bool) -> Result<BigInt, Error> {
        if self.digit_count() != digits {
            return Err(Error::Mismatch("a result is not as wide as the program makes it"));
        }
        let mut value = BigInt::zero();
        for phase in self.phases(key).iter().rev() {
            // The error's deviation is below a hundredth of a unit, so a quarter is never reached.
            let raised = phase.wrapping_add(DIGIT_UNIT / 4);
            if raised >= 4 * DIGIT_UNIT || raised % DIGIT_UNIT >= DIGIT_UNIT / 2 {
                return Err(Error::WrongKey);
            }
            value = value * 4 + raised / DIGIT_UNIT;
        }
        let wraps = is_signed && value.bit(2 * digits as u64 - 1);
        Ok(if wraps { value - (BigInt::one() << (2 * digits)) } else { value })
    }
}

impl Program {
    /// The values of each output, or [`Error::Withheld`] if a guard was not zero.
    pub fn decrypt(
        &self,
        key: &SecretKey,
        results: &[Ciphertext],
    ) -> Result<Vec<Vec<BigInt>>, Error> {
        if results.len() as u64 != self.results() {
            return Err(Error::Mismatch("the results are not as many as the program makes"));
        }
        let (mut results, mut outputs) = (results.iter(), Vec::new());
        for output in &self.outputs {
            let node = &self.nodes[output.node];
            let values = results.by_ref().take(node.count as usize);
            let values =
                values.map(|value| value.decrypt(key, output.digits, node.range.is_signed()));
            outputs.push(values.collect::<Result<Vec<_>, _>>()?);
        }
        if self.is_guarded && outputs.remove(0) != [BigInt::one()] {
            return Err(Error::Withheld);
        }
        Ok(outputs)
    }
}
