//! A member's long-term Ed25519 key, and its public half.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use ed25519_dalek::{Signature, Signer, SigningKey, VerifyingKey};
use hmac::digest::Key;
use hmac::{Hmac, Mac};
use rand::{RngCore, TryRngCore, rngs::OsRng};
use sha2::{Digest, Sha256, Sha512};
use zeroize::Zeroizing;

use crate::Invalid;

/// How the text of a private key begins. Its version follows.
pub const PRIVATE_KEY_TAG: &str = "hushmath-private-key-v";
const KEY_TAG: &str = "ed25519:";
/// The key also signs TLS handshakes, which start with a space, and a certificate, which starts
/// with `0`. The first byte of this tag keeps our messages apart from both.
const SIGNATURE_TAG: &[u8] = b"hushmath signature v1\0";
const MAC_KEY_TAG: &[u8] = b"hushmath mac key v1";

/// A member's private key. Clones share one copy, which is wiped when the last is dropped.
#[derive(Clone)]
pub struct Identity(pub(crate) Arc<SigningKey>);

impl Identity {
    /// A fresh key from the operating system's generator.
    pub fn generate() -> Self {
        let mut seed = Zeroizing::new([0; 32]);
        OsRng.unwrap_err().fill_bytes(&mut *seed);
        Self(Arc::new(SigningKey::from_bytes(&seed)))
    }

    /// The text of the key file: a version, the secret, and the public key, which doubles as a
    /// checksum.
    pub fn to_text(&self) -> Zeroizing<String> {
        let secret = Zeroizing::new(hex::encode(self.0.as_bytes()));
        let public = self.public_key().to_string();
        Zeroizing::new([PRIVATE_KEY_TAG, "1\n", &secret, "\n", &public, "\n"].concat())
    }

    /// Reads what [`Identity::to_text`] wrote.
    pub fn from_text(text: &str) -> Result<Self, Invalid> {
        let mut words = text.trim_start_matches('\u{feff}').split_whitespace();
        match words.next().and_then(|word| word.strip_prefix(PRIVATE_KEY_TAG)?.parse::<u32>().ok())
        {
            Some(1) => {}
            Some(2..) => {
                return Err(Invalid::new("this key file is from a newer Hushmath; upgrade"));
            }
            _ => {
                return Err(Invalid::new(
                    "this is not a Hushmath key file; make one with `hushmath keygen`",
                ));
            }
        }
        let mut seed = Zeroizing::new([0; 32]);
        if let (Some(secret), Some(public), None) = (words.next(), words.next(), words.next())
            && hex::decode_to_slice(secret, &mut *seed).is_ok()
        {
            let identity = Self(Arc::new(SigningKey::from_bytes(&seed)));
            if public.parse() == Ok(identity.public_key()) {
                return Ok(identity);
            }
        }
        Err(Invalid::new("this key file is damaged; restore it from a backup"))
    }

    /// The key by which other members know this one.
    pub fn public_key(&self) -> PublicKey {
        PublicKey(self.0.verifying_key().to_bytes())
    }

    /// Signs a list of byte strings. The signature holds for no other list and no other context.
    pub fn sign(&self, context: &str, parts: &[&[u8]]) -> [u8; 64] {
        self.sign_raw(&signed_message(context, parts))
    }

    /// An HMAC-SHA-256 tag over a list of byte strings, under a key that is derived from this one.
    pub fn mac(&self, context: &str, parts: &[&[u8]]) -> [u8; 32] {
        let derived =
            hmac_with_key(self.0.as_bytes()).chain_update(MAC_KEY_TAG).finalize().into_bytes();
        let mut mac = hmac_with_key(&Zeroizing::new(derived.into()));
        encode(context, parts, |bytes| mac.update(bytes));
        mac.finalize().into_bytes().into()
    }

    /// Signs a message as it is. This is only for TLS, whose messages differ from those of
    /// [`Identity::sign`] in their first byte.
    #[doc(hidden)]
    pub fn sign_raw(&self, message: &[u8]) -> [u8; 64] {
        self.0.sign(message).to_bytes()
    }
}

impl fmt::Debug for Identity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Identity").field("public_key", &self.public_key()).finish_non_exhaustive()
    }
}

/// A member's public key, written `ed25519:<hex>`. It is always a point of full prime order.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct PublicKey([u8; 32]);

impl PublicKey {
    /// Reads a key, refusing those that no honest key generation gives.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Invalid> {
        VerifyingKey::try_from(bytes)
            .ok()
            .filter(|key| !key.is_weak() && key.to_edwards().is_torsion_free())
            .map(|key| Self(key.to_bytes()))
            .ok_or_else(|| {
                Invalid::new("this is not a sound Ed25519 key; copy it again from its owner")
            })
    }

    /// The key's standard encoding.
    pub fn as_bytes(&self) -> &[u8; 32] {
        &self.0
    }

    /// Checks a signature made by [`Identity::sign`].
    #[doc(hidden)]
    pub fn verify(&self, context: &str, parts: &[&[u8]], signature: &[u8]) -> Result<(), Invalid> {
        if self.verifies_raw(&signed_message(context, parts), signature) {
            return Ok(());
        }
        Err(Invalid::new(format!(
            "the signature was not made by {self} for this message; check that every member's \
             network.toml has the same keys"
        )))
    }

    /// Checks a signature made by [`Identity::sign_raw`].
    #[doc(hidden)]
    pub fn verifies_raw(&self, message: &[u8], signature: &[u8]) -> bool {
        VerifyingKey::from_bytes(&self.0)
            .and_then(|key| key.verify_strict(message, &Signature::from_slice(signature)?))
            .is_ok()
    }
}

impl FromStr for PublicKey {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let mut bytes = [0; 32];
        match text.strip_prefix(KEY_TAG).map(|digits| hex::decode_to_slice(digits, &mut bytes)) {
            Some(Ok(())) => Self::from_bytes(&bytes),
            // The text is not echoed: it may be a private key pasted by mistake.
            _ => Err(Invalid::new(format!(
                "a key is `{KEY_TAG}` and 64 hex digits; copy it as `hushmath keygen` printed it"
            ))),
        }
    }
}

impl fmt::Display for PublicKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{KEY_TAG}{}", hex::encode(self.0))
    }
}

impl fmt::Debug for PublicKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// The domain-separated message that stands for a context and its parts. They are hashed first, so
/// that parts of many megabytes are never copied.
pub(crate) fn signed_message(context: &str, parts: &[&[u8]]) -> Vec<u8> {
    let mut hash = Sha512::new();
    encode(context, parts, |bytes| hash.update(bytes));
    [SIGNATURE_TAG, &hash.finalize()].concat()
}

/// HMAC pads a short key with zeros to one block. Padding it here allows the constructor that
/// cannot fail.
fn hmac_with_key(key: &[u8; 32]) -> Hmac<Sha256> {
    let mut block = Zeroizing::new([0; 64]);
    block[..32].copy_from_slice(key);
    Hmac::new(Key::<Hmac<Sha256>>::from_slice(&*block))
}

/// Puts its length before each part, so that no two lists share an encoding.
fn encode(context: &str, parts: &[&[u8]], mut write: impl FnMut(&[u8])) {
    for part in [context.as_bytes()].iter().chain(parts) {
        write(&(part.len() as u64).to_le_bytes());
        write(part);
    }
}
