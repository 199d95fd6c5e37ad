//! SPDZ: computing on secret shares, safely even if all players but one cheat.
//!
//! Each [`Player`] makes multiplication triples with the others, and uses those to compute on
//! [`Share`]s of [`Field`] elements. Every share carries a MAC, so cheating ends in an [`Error`] and
//! not in a wrong answer. Players talk through a [`Channel`].
//!
//! There are two ways to make the triples. With [`Player::start_without_dealer`], each player has keys
//! of its own, as in LowGear (Keller, Pastro and Rotaru, ePrint 2017/1230). With [`Player::start`], a
//! trusted dealer [`deal`]s shares of one key, which is faster for many players. That is the protocol
//! of Damgård, Pastro, Smart and Zakarias, as Gaba, Sellebjerg and Ilsøe present it in "Multiparty
//! Computation based on Ring-LWE" (2022).
//!
//! ```
//! use hushmath_spdz::{Field, InputRange, LocalChannel, Parameters, Player, Result};
//!
//! // Real uses take `Parameters::without_dealer`, a fresh session and a hash of the computation.
//! let parameters = Parameters::insecure_without_dealer(3)?;
//! let (session, plan) = ([7; 32], [8; 32]);
//!
//! // Each player has a number from -10 to 10, and the first learns x0 * x1 + x2.
//! let ranges = vec![vec![InputRange::new(Field::from_i128(-10), 20)]; 3];
//! let play = |me: usize, channel| -> Result<_> {
//!     let mut player = Player::start_without_dealer(&parameters, me, session, &plan, channel)?;
//!     let x = player.input_within(&ranges, &[Field::from_i128([6, -7, 2][me])])?;
//!     let product = player.multiply(&x[0], &x[1])?;
//!     player.output(0, &[product[0] + x[2][0]])
//! };
//! let answers = std::thread::scope(|scope| {
//!     let channels = LocalChannel::mesh(3).into_iter().enumerate();
//!     let threads: Vec<_> = channels.map(|(me, c)| scope.spawn(move || play(me, c))).collect();
//!     threads.into_iter().map(|thread| thread.join().unwrap()).collect::<Result<Vec<_>>>()
//! })?;
//! assert_eq!(answers, [Some(vec![Field::from_i128(-40)]), None, None]);
//! # Ok::<(), hushmath_spdz::Error>(())
//! ```
//!
//! # What is not promised
//!
//! A dealer must be honest, and forget the key. Without one, security also rests on Overdrive's
//! assumption that nobody can compute more than affine functions on a ciphertext of this scheme.
//!
//! A player can give any value of its range as an input. It can also stop the computation at any time,
//! even when it has its own output and others lack theirs, and it can stop some honest players while
//! the rest finish. Many checks cannot say who cheated, and a lost link may lead to an honest player
//! who has caught somebody else.
//!
//! # Statistical security
//!
//! A bad MAC key passes its proof with a chance of 2^-42, and a bad public key or any other bad
//! ciphertext with 2^-48. A wrong triple, MAC, opening or input passes its check with under 2^-100. A
//! comparison of up to 64 bits is wrong with a chance of 2^-63 at most, and a wider one with 2^-105.
//!
//! Without a dealer, a crafted reply can test a guess about a peer's keys or about triples that are not
//! yet used. It learns k bits with a chance of 2^-k, and otherwise those keys and triples are destroyed.
//!
//! What the others see is within 2^-43 of independent of a player's secrets for each proof, and within
//! 2^-50 for each decryption, or each round of replies. These distances add up. With a dealer, 32,768
//! triples take one proof and eight decryptions. Without, they take seven rounds of replies, and up to
//! six such runs share two proofs.

mod bgv;
mod commitment;
mod compare;
mod context;
mod cost;
mod dealer;
mod demand;
mod engine;
mod error;
mod field;
mod local;
mod lowgear;
mod network;
mod online;
mod parameters;
mod player;
mod preprocess;
mod proof;
mod random;
mod range;
mod share;
mod slots;
mod stock;
#[cfg(test)]
mod tests;
mod witness;

pub use bytes::Bytes;
pub use dealer::package::deal;
pub use demand::Demand;
pub use error::{Check, Error, LinkError, Result};
pub use field::Field;
pub use local::LocalChannel;
pub use network::{Channel, MESSAGES_AHEAD};
pub use parameters::{MAX_PLAYERS, Parameters};
pub use player::Player;
#[doc(hidden)]
pub use range::CHECKED_AT_ONCE;
pub use range::InputRange;
pub use share::Share;
#[doc(hidden)]
pub use stock::Runs;

// These appear in signatures, so a caller needs the very versions that this crate has.
pub use {rand, zeroize};
