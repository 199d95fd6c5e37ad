//! **Internal to Hushmath: any release may change it. Use `hushmath-node`.**
//!
//! A member's long-term Ed25519 key, and its three uses: signatures, MACs, and authenticated
//! encryption to another member. The crate has no I/O, so that the enclave can use it too.
//!
//! ```
//! use hushmath_identity::Identity;
//!
//! let acme = Identity::generate();
//! let signature = acme.sign("greeting 1", &[b"hello"]);
//! acme.public_key().verify("greeting 1", &[b"hello"], &signature)?;
//! # Ok::<(), hushmath_identity::Invalid>(())
//! ```

mod identity;
mod invalid;
mod sealing;

pub use identity::{Identity, PRIVATE_KEY_TAG, PublicKey};
pub use invalid::Invalid;
pub use sealing::SEALING_BYTES;
