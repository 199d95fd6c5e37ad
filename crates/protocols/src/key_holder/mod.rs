//! What every form of PREFHE shares, whatever its cryptography: how the key holder's keys reach the
//! server and the parties, and how the server asks it to compare values or to release a result.
//!
//! The key holder is the daemon that has a job's common secret key: a dealer, or an enclave's host.

mod link;
mod protocol;
mod quorum;
mod server;
mod service;
mod signed_key;
#[cfg(test)]
mod tests;

pub(crate) use self::link::{DETOURS_AT_ONCE, Link};
pub(crate) use self::protocol::{CommonSecret, KeyHolderProtocol, KeystreamDealer, policy};
pub(crate) use self::quorum::{enrol, show_quorum};
pub(crate) use self::server::{
    accept_key, ask_blinding_factors, ask_each, ask_keystream, ask_release, close, common_key,
    compare, delete_reencryption_keys, evidence, stored_keys,
};
pub(crate) use self::service::add_service;
pub(crate) use self::signed_key::{verified_common_key, without_signature};
