//! Exact arithmetic on encrypted vectors of integers, with proxy re-encryption.
//!
//! This is BFV, the scheme of Brakerski, Fan and Vercauteren, in RNS form throughout. A
//! [`Plaintext`] holds N *slots* modulo one plaintext prime, and operations act on all slots at
//! once. Keys do not depend on that prime, so values too wide for one are computed modulo several
//! under the same keys, and joined by [`Parameters::combine`].
//!
//! Ciphertexts do not track their noise. Evaluate the circuit once on a [`NoiseModel`] instead.
//! That chooses the [`Parameters`], and gives the noise bound that [`Ciphertext::release`] hides by
//! flooding.
//!
//! ```
#![doc = include_str!("../examples/totals.rs")]
//! ```
//!
//! A [`ReencryptionKey`] and its receiver's secret together decrypt every ciphertext.
//! [`Ciphertext::prepare`] therefore splits the release between the server and the holder of the
//! secret key, so that the server never has a re-encryption key.
//!
//! # Security
//!
//! Parameters stay 3% under the limits for 128-bit security with ternary secrets (Bossuat et al.,
//! ePrint 2024/463), special primes included. Security is against passive attackers: ciphertexts are
//! malleable by design, and whoever may have chosen ones decrypted can learn the key. Pass a
//! generator that the system seeded, such as [`rand::rng`].
//!
//! Every operation runs on the calling thread, and every type is `Send + Sync`.

mod choose;
mod ciphertext;
mod coefficients;
mod context;
mod error;
mod excerpt;
mod keys;
mod model;
mod noise;
mod parameters;
mod plaintext;
mod product;
mod release;
mod rerandomized;
mod seeded;
mod shares;
mod shown;
mod switching;
mod wire;

pub use ciphertext::Ciphertext;
pub use context::Context;
pub use error::Error;
pub use excerpt::Excerpt;
pub use keys::{PublicKey, SecretKey};
pub use model::NoiseModel;
pub use noise::Noise;
pub use parameters::Parameters;
pub use plaintext::Plaintext;
pub use product::Products;
pub use release::{Half, Prepared};
pub use rerandomized::RerandomizedKey;
pub use seeded::SeededCiphertext;
pub use shares::ShareRequest;
pub use shown::Shown;
pub use switching::{ReencryptionKey, RelinearizationKey, Rotation, RotationKey};

// These appear in signatures, so a caller needs the very versions that this crate has.
pub use {num_bigint, rand, zeroize};

/// What `hushmath-mkbfv` builds on, together with the methods that are hidden from these pages.
/// They skip checks that the rest of this crate makes, and may change in any release.
#[doc(hidden)]
pub mod shared {
    pub use crate::choose::{Candidates, even_widths, search};
    pub use crate::context::{Level, auxiliary_primes};
    pub use crate::keys::rerandomize;
    pub use crate::parameters::{Product, allowed_bits, magnitude, total_width};
    pub use crate::switching::SwitchingKey;
    pub use crate::wire::{Fingerprint, HEADER, ReadPoly, begin_with, decode_with};
}

type Result<T> = std::result::Result<T, Error>;
