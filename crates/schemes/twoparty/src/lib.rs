//! Comparisons and products on values that two sides share, with neither learning any of them.
//!
//! The *server* holds BFV ciphertexts, and the *key holder* their secret key. Each is a [`Party`]
//! on one end of a [`Channel`]. They [split](Party::split) ciphertexts into additive [`Shares`]
//! modulo the plaintext primes, compute on those and on shared [`Bits`], and [join](Party::join) the
//! results into ciphertexts again. Nothing else needs BFV, and [`Cost`] says what each step takes.
//!
//! ```
#![doc = include_str!("../examples/overdrawn.rs")]
//! ```
//!
//! The crate does no I/O. Work with BFV runs on rayon's pool, and the rest on the calling thread.
//! Long lists are worked on in parts, so an operation needs about 60 MB at most, beyond its operands
//! and its result.
//!
//! # Security
//!
//! No value is ever opened. A side that cheats learns nothing from the messages, but it can change
//! the result as it likes, and nothing shows that. So whoever sees a result must not be on a cheat's
//! side: the result could be an input. Lengths, widths and the order of operations are public. The
//! caller must authenticate and encrypt the channel.
//!
//! - **Oblivious transfer** is SoftSpokenOT (Roy, ePrint 2022/192) with k = 4, over the endemic base
//!   transfers of Masny and Rindal (ePrint 2019/706), with 128-bit keys. It has both the check of the
//!   punctured PRF and that of the subspace VOLE, and a transfer is used only after they have passed.
//!   The hashes are modelled as random oracles, and AES as an ideal cipher.
//! - **A failed check** tells a cheat whether it guessed some bits of a secret of this connection. So
//!   a party refuses all work after an error, and a new connection has new secrets. Treat
//!   [`Error::CheckFailed`] as final, and do not retry without limit.
//! - **Every other message** is masked by a pad that its reader lacks, or is a fresh encryption, or
//!   is the part c1 of a ciphertext that has just been re-randomised. That looks uniform even to a
//!   key holder that made a bad key. It comes with a seed that is drawn again with a chance of
//!   N·2^-35, to keep rounding exact, so under a bad key the seed is only that close to uniform.
//! - **The key holder encrypts its shares**, which a cheating server can make depend on the secret key.
//!   BFV is assumed to hide such messages like any other.
//! - **Timing.** No branch or memory address depends on a share, a choice or a key, but for that redraw.
//!
//! The parts are published and proven. Their composition here has had no proof or outside review.

mod bits;
mod channel;
mod compare;
mod cost;
mod cross;
mod encrypted;
mod error;
mod group;
mod kernel;
mod millionaires;
mod moduli;
mod ot;
mod party;
mod products;
mod secret;
mod shares;
mod side;
#[cfg(test)]
mod tests;

pub use bits::Bits;
pub use bytes::Bytes;
pub use channel::{
    BYTES_AHEAD, Channel, LONGEST_MESSAGE, LocalChannel, MESSAGES_AHEAD, local_channels,
};
pub use compare::MAX_BITS;
pub use cost::Cost;
pub use encrypted::{Key, joined_noise, product_noise};
pub use error::{Error, LinkError, Result};
pub use moduli::{MAX_PRIMES, primes_for};
pub use party::Party;
pub use shares::Shares;
pub use side::Side;

// These appear in signatures, so a caller needs the very versions that this crate has.
pub use {bytes, hushmath_bfv, num_bigint, zeroize};
