//! A validated choice of degree and primes.

use std::fmt;

use hushmath_ring::{Modulus, Seed, packed_bytes, primes_below};
use num_bigint::{BigInt, BigUint};

use crate::wire::{self, Kind};
use crate::{Error, Noise, NoiseModel, Result};

/// For each degree, the widest modulus that gives 128-bit security.
pub(crate) const SECURITY_LIMITS: [(usize, u32); 6] =
    [(2048, 53), (4096, 106), (8192, 214), (16384, 430), (32768, 868), (65536, 1747)];

/// The narrowest prime of a ciphertext or special modulus.
pub(crate) const MIN_PRIME_BITS: u32 = 20;
const MAX_PRIMES: usize = 48;
const MAX_SPECIAL_PRIMES: usize = 16;

/// The degree N, the plaintext primes t, and the primes of the ciphertext modulus Q and of the
/// special modulus P, by which key switching divides its noise.
///
/// This is a small value; a [`Context`](crate::Context) holds the tables.
#[derive(Clone, PartialEq, Eq)]
pub struct Parameters {
    degree: usize,
    plaintext: Vec<u64>,
    ciphertext: Vec<u64>,
    special: Vec<u64>,
    /// How many primes of Q make a digit of key switching.
    digit_primes: usize,
    product: Product,
    steps: Vec<CrtStep>,
}

/// How ciphertexts are multiplied.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Product {
    /// Over the integers, and then scaled by t/Q. The operands' noises add.
    Scaled,
    /// Modulo Q, and times t, as in BGV. That is four times as fast, and the noises multiply, which
    /// for fresh operands comes to about the same. Such a product gains a factor -Q modulo t, so
    /// every plaintext is divided by that as it enters a ciphertext.
    Unscaled,
}

/// The constants of one step of Garner's CRT algorithm, which extends a value modulo the earlier
/// plaintext primes to one more.
#[derive(Clone, PartialEq, Eq)]
struct CrtStep {
    modulus: Modulus,
    /// The product of the earlier primes, and its inverse modulo this one.
    earlier: BigUint,
    inverse: u64,
    /// The largest magnitude that this prime and the earlier ones hold.
    half: BigUint,
}

impl Parameters {
    /// Parameters with these plaintext primes, which must be 1 mod 2N, and with the largest unused
    /// prime of each width, from 20 to 49 bits, for Q and for P.
    ///
    /// Key switching splits Q into digits of as many primes as P has, unless [`Self::with_digits`]
    /// follows. A modulus QP that is not 3% under the security limit is refused.
    pub fn new(
        degree: usize,
        plaintext_moduli: &[u64],
        ciphertext_widths: &[u32],
        special_widths: &[u32],
    ) -> Result<Self> {
        let parameters =
            Self::insecure_new(degree, plaintext_moduli, ciphertext_widths, special_widths)?;
        let (bits, allowed) = (parameters.total_modulus_bits(), allowed_bits(degree));
        if bits <= allowed { Ok(parameters) } else { Err(Error::Insecure { bits, allowed }) }
    }

    /// Like [`Self::new`], but for any degree from 128 and with no check of security. For tests
    /// only.
    pub fn insecure_new(
        degree: usize,
        plaintext_moduli: &[u64],
        ciphertext_widths: &[u32],
        special_widths: &[u32],
    ) -> Result<Self> {
        let require = |holds, why| if holds { Ok(()) } else { Err(Error::InvalidParameters(why)) };
        hushmath_ring::Basis::check_degree(degree)?;
        let counts = [plaintext_moduli.len(), ciphertext_widths.len()];
        require(
            counts.iter().all(|n| (1..=MAX_PRIMES).contains(n)),
            "t and Q need 1 to 48 primes",
        )?;
        let most = MAX_SPECIAL_PRIMES.min(ciphertext_widths.len());
        require((1..=most).contains(&special_widths.len()), "P needs 1 to 16 primes, up to Q's")?;
        let steps = CrtStep::for_primes(degree, plaintext_moduli)?;

        let mut used = plaintext_moduli.to_vec();
        let ciphertext = take_primes(degree, ciphertext_widths, &mut used)?;
        let special = take_primes(degree, special_widths, &mut used)?;
        let plaintext = plaintext_moduli.to_vec();
        let (digit_primes, product) = (special.len(), Product::Scaled);
        Self { degree, plaintext, ciphertext, special, digit_primes, product, steps }
            .check_decryptable()
    }

    /// Returns these parameters with `digit_primes` primes of Q in each digit of key switching.
    /// Wider digits make it faster and its keys smaller, and add as many bits of noise as they
    /// exceed P by.
    pub fn with_digits(self, digit_primes: usize) -> Result<Self> {
        if !(1..=self.ciphertext.len()).contains(&digit_primes) {
            return Err(Error::InvalidParameters("a digit needs from one prime of Q to all"));
        }
        Ok(Self { digit_primes, ..self })
    }

    pub(crate) fn with_product(self, product: Product) -> Result<Self> {
        Self { product, ..self }.check_decryptable()
    }

    /// Checks that Q is large enough to decrypt a fresh ciphertext.
    fn check_decryptable(self) -> Result<Self> {
        let model = self.noise_model();
        if model.modulus_for(model.fresh()) < self.modulus() {
            Ok(self)
        } else {
            Err(Error::InvalidParameters("Q is too small to decrypt a fresh ciphertext"))
        }
    }

    /// N: the ring's degree, and the number of slots.
    pub fn degree(&self) -> usize {
        self.degree
    }

    /// The plaintext primes. A *modulus index* is a position in this list.
    pub fn plaintext_moduli(&self) -> &[u64] {
        &self.plaintext
    }

    /// The plaintext prime at an index, which must be that of one.
    #[doc(hidden)]
    pub fn plaintext_prime(&self, index: usize) -> Modulus {
        self.steps[index].modulus
    }

    /// The primes of Q.
    pub fn ciphertext_moduli(&self) -> &[u64] {
        &self.ciphertext
    }

    /// The width of Q, as the sum of its primes' widths.
    pub fn ciphertext_modulus_bits(&self) -> u32 {
        total_width(&self.ciphertext)
    }

    /// The width of QP, on which security depends.
    pub fn total_modulus_bits(&self) -> u32 {
        total_width(&self.ciphertext) + total_width(&self.special)
    }

    /// The widest QP that gives 128-bit security at this degree, or zero if none does.
    pub fn security_limit_bits(&self) -> u32 {
        security_limit(self.degree)
    }

    /// The noise bounds under these parameters.
    pub fn noise_model(&self) -> NoiseModel {
        let digits = self.digits();
        let widest = digits.clone().map(magnitude).fold(Noise::ZERO, Noise::max);
        NoiseModel {
            degree: self.degree,
            secrets: 1,
            plaintext_modulus: self.plaintext.iter().copied().fold(0, u64::max),
            digits: digits.len(),
            digit_ratio: self.special.iter().fold(widest, |ratio, &p| ratio.times(1.0 / p as f64)),
            product: self.product,
        }
    }

    /// The noise after [`switch_down`](crate::Ciphertext::switch_down) takes a ciphertext of noise
    /// `a` from `from` primes to `to`. The model's other bounds hold for any number of primes.
    pub fn switched_noise(&self, a: Noise, from: usize, to: usize) -> Result<Noise> {
        let dropped = self.ciphertext.get(to..from).filter(|_| to > 0);
        let dropped = dropped.ok_or(Error::OutOfRange("the number of primes"))?;
        let scaled = dropped.iter().fold(a, |noise, &q| noise.times(1.0 / q as f64));
        Ok(scaled.plus(self.noise_model().rounding()))
    }

    /// How many leading plaintext primes it takes to hold every v with |v| < 2^`bits`.
    pub fn moduli_for(&self, bits: u32) -> Result<usize> {
        let widths = self.steps.iter().map(|step| (&step.half + 1u8).bits() as u32 - 1);
        let index = widths.clone().position(|width| width >= bits);
        let too_wide = || Error::ValuesTooWide { bits, most: widths.fold(0, u32::max) };
        index.map(|index| index + 1).ok_or_else(too_wide)
    }

    /// Recombines residues modulo the leading plaintext primes into the integer nearest to zero, by
    /// the Chinese remainder theorem. It takes variable time.
    pub fn combine(&self, residues: &[u64]) -> Result<BigInt> {
        let steps = self.steps.get(..residues.len());
        let Some(steps @ [.., last]) = steps else {
            return Err(Error::OutOfRange("the number of residues"));
        };
        let mut value = BigUint::ZERO;
        for (step, &residue) in steps.iter().zip(residues) {
            let t = step.modulus;
            if residue >= t.value() {
                return Err(Error::OutOfRange("a residue"));
            }
            value += &step.earlier * t.multiply(residue + t.negate(t.reduce(&value)), step.inverse);
        }
        Ok(if value > last.half {
            -BigInt::from(&last.half * 2u8 + 1u8 - value)
        } else {
            value.into()
        })
    }

    /// A canonical encoding, for hashing: equal bytes mean equal parameters.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = wire::header(Kind::Parameters as u8).start(0);
        bytes.push(self.degree.ilog2() as u8);
        for primes in [&self.plaintext, &self.ciphertext, &self.special] {
            bytes.push(primes.len() as u8);
            bytes.extend(primes.iter().flat_map(|prime| prime.to_le_bytes()));
        }
        bytes.extend([self.digit_primes as u8, self.product as u8]);
        bytes
    }

    /// Reads what [`Self::to_bytes`] wrote, and refuses whatever [`Self::new`] refuses.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let malformed = || Error::InvalidParameters("their encoding is malformed");
        let fields = wire::header(Kind::Parameters as u8).decode(bytes, |reader| {
            let log_degree = reader.u8()?;
            let mut primes = || {
                (0..reader.u8()?).map(|_| reader.u64()).collect::<std::result::Result<Vec<_>, _>>()
            };
            let primes = [primes()?, primes()?, primes()?];
            Ok::<_, hushmath_codec::Error>((log_degree, primes, reader.array()?))
        });
        let (log_degree, [plaintext, ciphertext, special], [digit_primes, product]) =
            fields.map_err(|_| malformed())?;
        let degree = 1usize.checked_shl(log_degree.into()).ok_or_else(malformed)?;
        let [ciphertext, special] = [ciphertext, special]
            .map(|primes| primes.iter().map(|&prime| total_width(&[prime])).collect::<Vec<_>>());
        let parameters = Self::new(degree, &plaintext, &ciphertext, &special)?
            .with_digits(digit_primes.into())?
            .with_product(if product == 0 { Product::Scaled } else { Product::Unscaled })?;
        if parameters.to_bytes() == bytes { Ok(parameters) } else { Err(malformed()) }
    }

    /// The size of an encoded ciphertext of two parts that has not been switched down.
    pub fn ciphertext_bytes(&self) -> usize {
        self.two_part_bytes(&self.ciphertext)
    }

    /// The size of an encoded [`SeededCiphertext`](crate::SeededCiphertext).
    pub fn seeded_ciphertext_bytes(&self) -> usize {
        wire::KEY_HEADER + 1 + packed_bytes(self.degree, self.ciphertext_modulus_bits())
    }

    /// The size of an encoded ciphertext that has been released.
    pub fn released_bytes(&self) -> usize {
        self.two_part_bytes(&self.ciphertext[..self.released_primes()])
    }

    /// The size of an encoded public key.
    pub fn public_key_bytes(&self) -> usize {
        wire::KEY_HEADER + packed_bytes(self.degree, self.total_modulus_bits())
    }

    /// The size of an encoded re-encryption key. Relinearization and rotation keys take about half.
    pub fn switching_key_bytes(&self) -> usize {
        let polys = 2 * self.digits().len();
        wire::KEY_HEADER + polys * packed_bytes(self.degree, self.total_modulus_bits())
    }

    #[doc(hidden)]
    pub fn special_moduli(&self) -> &[u64] {
        &self.special
    }

    /// The size of what [`SwitchingKey::write`](crate::shared::SwitchingKey::write) appends.
    #[doc(hidden)]
    pub fn seeded_key_bytes(&self) -> usize {
        size_of::<Seed>()
            + self.digits().len() * packed_bytes(self.degree, self.total_modulus_bits())
    }

    /// The primes of each digit of key switching.
    pub(crate) fn digits(&self) -> impl ExactSizeIterator<Item = &[u64]> + Clone {
        self.ciphertext.chunks(self.digit_primes)
    }

    pub(crate) fn digit_primes(&self) -> usize {
        self.digit_primes
    }

    #[doc(hidden)]
    pub fn product(&self) -> Product {
        self.product
    }

    /// The magnitude of Q, for comparison with noise.
    #[doc(hidden)]
    pub fn modulus(&self) -> Noise {
        magnitude(&self.ciphertext)
    }

    /// How many primes of Q a released ciphertext keeps.
    pub(crate) fn released_primes(&self) -> usize {
        let (least, all) = (self.noise_model().released_modulus(), self.ciphertext.len());
        (1..all).find(|&count| magnitude(&self.ciphertext[..count]) >= least).unwrap_or(all)
    }

    fn two_part_bytes(&self, primes: &[u64]) -> usize {
        wire::CIPHERTEXT_HEADER + 2 * packed_bytes(self.degree, total_width(primes))
    }
}

impl fmt::Debug for Parameters {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Parameters")
            .field("degree", &self.degree)
            .field("plaintext", &self.plaintext)
            .field("ciphertext", &self.ciphertext)
            .field("special", &self.special)
            .field("digit_primes", &self.digit_primes)
            .field("product", &self.product)
            .finish()
    }
}

impl CrtStep {
    fn for_primes(degree: usize, primes: &[u64]) -> Result<Vec<Self>> {
        let mut product = BigUint::from(1u8);
        let step = |&prime| {
            let (modulus, earlier) = (Modulus::for_degree(prime, degree)?, product.clone());
            product *= prime;
            match modulus.invert(modulus.reduce(&earlier)) {
                0 => Err(Error::InvalidParameters("a plaintext prime is repeated")),
                inverse => Ok(Self { modulus, earlier, inverse, half: &product >> 1u8 }),
            }
        };
        primes.iter().map(step).collect()
    }
}

/// The widest QP that is 3% under the security limit.
pub fn allowed_bits(degree: usize) -> u32 {
    security_limit(degree) * 97 / 100
}

/// The magnitude of a product of primes, for comparison with noise.
pub fn magnitude(primes: &[u64]) -> Noise {
    primes.iter().fold(Noise::new(1.0), |product, &prime| product.times(prime as f64))
}

fn security_limit(degree: usize) -> u32 {
    SECURITY_LIMITS.iter().find(|&&(own, _)| own == degree).map_or(0, |&(_, limit)| limit)
}

/// The sum of some primes' widths.
pub fn total_width(primes: &[u64]) -> u32 {
    primes.iter().map(|prime| u64::BITS - prime.leading_zeros()).sum()
}

/// Picks the largest prime of each width that is not yet in `used`, and adds it there.
fn take_primes(degree: usize, widths: &[u32], used: &mut Vec<u64>) -> Result<Vec<u64>> {
    let mut primes: Vec<u64> = Vec::new();
    for &width in widths {
        if !(MIN_PRIME_BITS..=Modulus::MAX_BITS).contains(&width) {
            return Err(Error::InvalidParameters("primes of Q and P need 20 to 49 bits"));
        }
        let limit = primes.iter().rfind(|prime| prime.ilog2() + 1 == width);
        let prime = primes_below(limit.copied().unwrap_or(1 << width), degree)
            .take_while(|prime| prime.ilog2() + 1 == width)
            .find(|prime| !used.contains(prime))
            .ok_or(Error::InvalidParameters("there are too few primes of that width"))?;
        primes.push(prime);
    }
    used.extend(&primes);
    Ok(primes)
}
