//! The stream cipher behind the masks of `prefhe-lite` and the scratch space of a detour.

use aes::Aes256;
use aes::cipher::{KeyIvInit, StreamCipher};

/// AES-256-CTR, with `nonce` as the counter's upper half.
pub(super) fn cipher(key: &[u8; 32], nonce: u64) -> impl StreamCipher {
    ctr::Ctr64BE::<Aes256>::new(key.into(), &(u128::from(nonce) << 64).to_be_bytes().into())
}
