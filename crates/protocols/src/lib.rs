//! **Internal to Hushmath: any release may change it. Use `hushmath-node`.**
//!
//! Hushmath's protocols. Each has a folder, in which it runs a scheme through the roles that the
//! client and the daemon define. [`Protocols`] is the table of them all. The README names the paper
//! that each implements.
//!
//! ```
//! use hushmath_daemon::ProtocolTable;
//! use hushmath_job::Protocol;
//! use hushmath_protocols::Protocols;
//!
//! assert!(Protocols.is_built(Protocol::Prefhe));
//! assert_eq!(Protocols.is_built(Protocol::She), cfg!(feature = "she"));
//! ```

mod classify;
#[cfg(test)]
mod coalition;
mod estimate;
mod features;
#[cfg(any(test, fuzzing))]
pub mod fuzzing;
mod join;
mod key_holder;
mod meter;
mod mkbfv;
pub mod pool;
mod prefhe;
#[cfg(feature = "tfhe")]
mod prefhe_aes;
mod prefhe_sgx;
mod proxy;
mod question;
mod refusals;
mod roles;
#[cfg(any(test, fuzzing))]
mod samples;
#[cfg(feature = "she")]
mod she;
mod slots;
mod spdz;
mod table;
#[cfg(test)]
mod testing;

pub use self::prefhe_sgx::EnclaveSetup;
pub use self::table::Protocols;
