//! **Internal to Hushmath: any release may change it. Use `hushmath-node`.**
//!
//! The key holder of PREFHE, the paper's S2, with no I/O.
//!
//! It makes one common key for a job and never sees a ciphertext. A re-encryption key is the
//! common secret encrypted to a receiver, so it is issued only to the job's server, and only for a
//! key that a receiver of that job signed.
//!
//! ```
//! use hushmath_bfv::{Context, Parameters, ReencryptionKey, SecretKey};
//! use hushmath_keyholder::{KeyHolder, Purpose, Terms};
//! use hushmath_identity::Identity;
//!
//! let context = Context::new(&Parameters::for_depth(0, 8)?)?;
//! let (server, auditor, rng) = (Identity::generate(), Identity::generate(), &mut rand::rng());
//! let receivers = vec![auditor.public_key()];
//! let terms = Terms { job: [7; 32], server: server.public_key(), receivers };
//! let holder = KeyHolder::generate(terms, &context, rng)?;
//!
//! let key = SecretKey::generate(&context, rng)?.public_key(rng)?;
//! let signed = Purpose::Receiver.sign(&auditor, &[7; 32], &key);
//! let issued = holder.reencryption_key(&server.public_key(), &auditor.public_key(), &signed, rng)?;
//! ReencryptionKey::from_bytes(&context, &issued)?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod holder;
mod signed;

pub use holder::{EvaluationKeys, KeyHolder, Terms};
pub use signed::{Purpose, SIGNATURE_BYTES};

/// Why the key holder, or whoever checks a signed key, refuses.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Someone other than the job's server asked for a re-encryption key.
    #[error("only the job's server may ask for a re-encryption key")]
    NotTheServer,
    /// The key's owner is no receiver of the job.
    #[error("the key's owner is not a receiver of this job")]
    NotAReceiver,
    /// The key was not signed by its supposed owner, for this job and purpose.
    #[error("the key is not signed by its owner for this job")]
    BadSignature,
    /// The key's bytes do not fit the job's parameters.
    #[error(transparent)]
    Bfv(#[from] hushmath_bfv::Error),
}
