//! Evaluation keys, bootstrapping, and the operators on bits.

use std::fmt;

use rand::CryptoRng;
use rayon::prelude::*;
use tfhe::core_crypto::commons::math::random::Seed;
use tfhe::core_crypto::prelude::*;

use super::ciphertext::{Glwe, Lwe};
use super::parameters::{STEP, TAG_LENGTH};
use super::wire::{self, Kind};
use super::{Bit, Result, SecretKey};
use crate::lattice::{DEGREE, GLWE_SIZE, INTEGERS, TORUS, binary_secret, seeder};
use crate::sanitise::Sanitiser;

/// How many steps half of the torus holds, and so how many entries a table has.
const ENTRIES: usize = 16;

/// What the server needs to bootstrap under a requester's key: 30 MB, with its masks as seeds.
///
/// A server that is given the same one twice knows that both queries are one requester's.
#[derive(Clone)]
pub struct EvaluationKey {
    /// Two 128-bit seeds, as two words each: the key-switching key's, and then the bootstrapping
    /// key's.
    seeds: Vec<u64>,
    switching: Vec<u64>,
    bootstrapping: Vec<u64>,
}

/// An [`EvaluationKey`], expanded to 90 MB for use. Whatever it returns is under that key.
pub struct Evaluator {
    /// The key-switching key is rounded to 32 bits, which halves the time of a switch. That adds
    /// 2^-19 to its variance, and no bootstrap here uses up the noise that the parameters allow its
    /// input.
    switching: LweKeyswitchKeyOwned<u32>,
    bootstrapping: FourierLweBootstrapKeyOwned,
    pub(super) sanitiser: Sanitiser,
    /// How many points of a tag are tested.
    pub(super) tested: usize,
}

impl SecretKey {
    /// Draws an evaluation key, which takes about a second. No two can be linked.
    pub fn evaluation_key(&self, rng: &mut dyn CryptoRng) -> EvaluationKey {
        // The short key exists only between a key switch and a rotation, so nobody keeps it.
        let short = binary_secret(INTEGERS.lwe_dimension.0, rng);
        let short = LweSecretKey::from_container(&short[..]);
        let [seeds, switching, bootstrapping] = EvaluationKey::WORDS;
        let seeds = (0..seeds).map(|_| rng.next_u64()).collect();
        let empty = EvaluationKey {
            seeds,
            switching: vec![0; switching],
            bootstrapping: vec![0; bootstrapping],
        };
        let seeds = empty.seeds.clone();
        let (mut switching, mut bootstrapping) = empty.into_seeded();
        let (ring, noise) = (self.ring_key(), &mut seeder(rng));
        let (short_noise, ring_noise) =
            (INTEGERS.lwe_noise_distribution, INTEGERS.glwe_noise_distribution);
        let long = ring.as_lwe_secret_key();
        generate_seeded_lwe_keyswitch_key(&long, &short, &mut switching, short_noise, noise);
        par_generate_seeded_lwe_bootstrap_key(&short, &ring, &mut bootstrapping, ring_noise, noise);
        let (switching, bootstrapping) =
            (switching.into_container(), bootstrapping.into_container());
        EvaluationKey { seeds, switching, bootstrapping }
    }
}

impl EvaluationKey {
    /// The length of the encoding.
    pub const BYTES: usize = wire::size(Self::WORDS[0] + Self::WORDS[1] + Self::WORDS[2]);

    const WORDS: [usize; 3] = [
        4,
        DEGREE * INTEGERS.ks_level.0,
        INTEGERS.lwe_dimension.0 * INTEGERS.pbs_level.0 * GLWE_SIZE.0 * DEGREE,
    ];

    /// An encoding of [`Self::BYTES`] bytes.
    pub fn to_bytes(&self) -> Vec<u8> {
        wire::write(Kind::EvaluationKey, &[&self.seeds, &self.switching, &self.bootstrapping])
    }

    /// Reads what [`Self::to_bytes`] wrote.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let [seeds, switching, bootstrapping] =
            wire::read(Kind::EvaluationKey, bytes, Self::WORDS)?;
        Ok(Self { seeds, switching, bootstrapping })
    }

    fn into_seeded(self) -> (SeededLweKeyswitchKeyOwned<u64>, SeededLweBootstrapKeyOwned<u64>) {
        let seed =
            |at: usize| Seed(u128::from(self.seeds[at]) << 64 | u128::from(self.seeds[at + 1]));
        let switching = SeededLweKeyswitchKey::from_container(
            self.switching,
            INTEGERS.ks_base_log,
            INTEGERS.ks_level,
            INTEGERS.lwe_dimension.to_lwe_size(),
            seed(0).into(),
            TORUS,
        );
        let bootstrapping = SeededLweBootstrapKey::from_container(
            self.bootstrapping,
            GLWE_SIZE,
            INTEGERS.polynomial_size,
            INTEGERS.pbs_base_log,
            INTEGERS.pbs_level,
            seed(2).into(),
            TORUS,
        );
        (switching, bootstrapping)
    }
}

impl Evaluator {
    /// Expands a key.
    pub fn new(key: EvaluationKey) -> Self {
        let (switching, seeded) = key.into_seeded();
        let mut bootstrapping = FourierLweBootstrapKey::new(
            INTEGERS.lwe_dimension,
            GLWE_SIZE,
            INTEGERS.polynomial_size,
            INTEGERS.pbs_base_log,
            INTEGERS.pbs_level,
        );
        let expanded = seeded.par_decompress_into_lwe_bootstrap_key();
        par_convert_standard_lwe_bootstrap_key_to_fourier(&expanded, &mut bootstrapping);
        let sanitiser = Sanitiser::new(expanded.as_ref()[Glwe::WORDS..][..Glwe::WORDS].to_vec());
        drop(expanded);
        let round = |word: &u64| (word.wrapping_add(1 << 31) >> 32) as u32;
        let switching = LweKeyswitchKey::from_container(
            switching.par_decompress_into_lwe_keyswitch_key().as_ref().iter().map(round).collect(),
            INTEGERS.ks_base_log,
            INTEGERS.ks_level,
            INTEGERS.lwe_dimension.to_lwe_size(),
            CiphertextModulus::new_native(),
        );
        Self { switching, bootstrapping, sanitiser, tested: TAG_LENGTH }
    }

    /// Like [`Self::new`], but a foreign record passes with a probability of up to 2^-`bits`, for 1
    /// to 65 bits. For measurements only.
    #[doc(hidden)]
    pub fn insecure_with_assurance(key: EvaluationKey, bits: usize) -> Self {
        Self { tested: bits.div_ceil(5).clamp(1, TAG_LENGTH), ..Self::new(key) }
    }

    /// The conditional key switch: the same bit if `bit` is under this key, and otherwise a random
    /// bit. Either way the result is a valid bit under this key. One bootstrap.
    ///
    /// The operators on bits take only bits that are valid under this key, so pass others through
    /// here first.
    pub fn conditional_key_switch(&self, bit: &Bit) -> Bit {
        Bit(self.switch_digit(bit.0.clone(), 1))
    }

    /// Selects `value` if `condition` is 1, and `default` otherwise. It takes one bootstrap.
    pub fn select(&self, condition: &Bit, value: &Bit, default: &Bit) -> Bit {
        // This sum has the noise variance of 16 + 4 + 1 bootstraps.
        let packed = default.0.clone().plus(2, &value.0).plus(4, &condition.0);
        Bit(self.look_up(packed, |bits| if bits >= 4 { bits >> 1 & 1 } else { bits & 1 }))
    }

    /// Computes whether any of `bits` is 1. It takes one bootstrap for every 14 of them.
    pub fn any(&self, bits: &[Bit]) -> Bit {
        let merge = |group: &[Bit]| {
            let count = Lwe::sum(group.iter().map(|bit| &bit.0));
            Bit(self.look_up(count, |count| u64::from(count > 0)))
        };
        match bits {
            [] => Bit::trivial(false),
            [only] => only.clone(),
            _ => self.any(&bits.par_chunks(ENTRIES - 1).map(merge).collect::<Vec<_>>()),
        }
    }

    /// The conditional key switch of a digit from 0 to `most`.
    ///
    /// Half of all foreign inputs lie in the upper half of the torus, where a bootstrap negates its
    /// table. This table is centred on zero, so negation takes a valid digit to a valid digit. For
    /// a bit it is the sign function.
    pub(super) fn switch_digit(&self, digit: Lwe, most: u64) -> Lwe {
        let centre = most * STEP / 2;
        let table = |entry: u64| (entry.min(most) * STEP).wrapping_sub(centre);
        self.bootstrap(digit.shift(STEP / 2), &table).shift(centre)
    }

    /// Bootstraps an input of x steps, for x from 0 to 15, to `table(x)` steps. For an input of x +
    /// 16 steps the result is negated.
    pub(super) fn look_up(&self, input: Lwe, table: impl Fn(u64) -> u64) -> Lwe {
        self.bootstrap(input.shift(STEP / 2), &|entry| table(entry) * STEP)
    }

    /// Bootstraps to one step if the input lies in the upper half of the torus, and to zero
    /// otherwise.
    pub(super) fn top_bit(&self, input: Lwe) -> Lwe {
        self.bootstrap(input, &|_| (STEP / 2).wrapping_neg()).shift(STEP / 2)
    }

    /// Bootstraps to the torus point `table(x)`, where x is the input in steps, rounded down.
    fn bootstrap(&self, input: Lwe, table: &dyn Fn(u64) -> u64) -> Lwe {
        let mut short = LweCiphertext::new(
            0,
            self.switching.output_lwe_size(),
            self.switching.ciphertext_modulus(),
        );
        keyswitch_lwe_ciphertext_with_scalar_change(&self.switching, &input.view(), &mut short);
        // The parameters' failure rate is for this switch, which takes out the rounding's mean.
        let order = INTEGERS.polynomial_size.to_blind_rotation_input_modulus_log();
        let rounded = lwe_ciphertext_centered_binary_modulus_switch::<u32, usize, _>(short, order);
        let mut rotated = Glwe::zero();
        for (entry, run) in (0..).zip(rotated.0[DEGREE..].chunks_mut(DEGREE / ENTRIES)) {
            run.fill(table(entry));
        }
        blind_rotate_assign(&rounded, &mut rotated.view_mut(), &self.bootstrapping);
        rotated.coefficient(0)
    }
}

impl fmt::Debug for EvaluationKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("EvaluationKey").finish_non_exhaustive()
    }
}

impl fmt::Debug for Evaluator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Evaluator").finish_non_exhaustive()
    }
}
