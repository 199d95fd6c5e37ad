//! A private join: each party learns, for each of its keys, a position in a common table. Equal keys
//! get equal positions, and no party learns which of its keys another has.
//!
//! A chain of at least two helpers does the work: one [`Helper`] or more, and a [`LastHelper`] with its
//! [`Ledger`]. Each [`Party`] visits once, in any order.
//!
//! ```
#![doc = include_str!("../examples/customers.rs")]
//! ```
//!
//! # The protocol
//!
//! The group is ristretto255, written additively. G(p) and H(key) hash to it, under the join's id.
//!
//! 1. Once for the join, starting from G(0) to G(M − 1), each helper but the last multiplies the list by
//!    its secret sᵢ and shuffles it. The last shuffles these *tokens* too, and keeps them.
//! 2. A party gives each helper a [`Grant`] with a secret uᵢ and its ElGamal key Y, and sends each H(key) / Πuᵢ,
//!    in a random order.
//! 3. Each helper but the last multiplies the list by uᵢ and by its secret aᵢ, and shuffles it.
//! 4. The last multiplies by its uᵢ, which gives *tags*. A tag that it has seen keeps its token, and a
//!    new one gets the next. It encrypts the tokens to Y.
//! 5. On the way back, each helper divides by sᵢ, re-randomises, and undoes its shuffle. The first
//!    helper's [`Base`] spares it half of that division.
//! 6. The party decrypts, and reads p from each G(p), for G is a hash that can be read backwards.
//!
//! The crate does no I/O, and works on rayon's pool. Every result follows from a seed and the
//! arguments, whatever the release, the processor and the number of threads, so a member that has stored
//! its seed can repeat any answer. No step holds more than 160 bytes a position, with its arguments,
//! beside 2 MB of tables. With AVX-512 or AVX2, it works on eight or four points at once.
//!
//! # Security
//!
//! While all follow the protocol and one helper keeps its secrets, under decisional Diffie-Hellman
//! with the hashes as random oracles:
//!
//! - **A party** learns distinct positions, which are uniform whatever the others hold.
//! - **Each helper** learns how many keys each party has.
//! - **The last helper** also learns how many keys each set of parties shares, but not which. Together
//!   with a party it does learn which, if either of them cheats.
//!
//! A helper that cheats can pair rows falsely, and nothing shows that. Secret scalars meet only
//! constant-time code, but shuffles and look-ups read memory at addresses that depend on secrets. The
//! protocol has had no proof or outside review.
//!
//! The caller must:
//!
//! - draw each seed at random, keep it secret, and delete it when the join is over;
//! - authenticate and encrypt every message, and let only its own helper read a grant;
//! - have each helper take **one grant and one list from each party**, since two lists that differ in one
//!   key tell the last helper whether that key is shared;
//! - store the ledger's tags before it answers, and **never go back to an older ledger**, which would give
//!   a token out again and so pair different keys.

mod base;
mod derive;
mod error;
mod grant;
mod group;
mod helper;
mod join;
mod last_helper;
mod ledger;
mod lists;
mod party;
mod position;
mod shuffle;
#[cfg(test)]
mod tests;

pub use base::Base;
pub use error::{Error, Result};
pub use grant::{GRANT_BYTES, Grant};
pub use group::Point;
pub use helper::Helper;
pub use join::Join;
pub use last_helper::LastHelper;
pub use ledger::Ledger;
pub use lists::{Ciphertext, Progress};
pub use party::Party;

// This appears in a signature, so a caller needs the very version that this crate has.
pub use zeroize;
