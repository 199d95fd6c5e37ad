//! Everything that looks random is derived here, with BLAKE3.
//!
//! Members store only their seeds, so no derivation may ever change.

use blake3::{Hasher, OutputReader};
use curve25519_dalek::{RistrettoPoint, Scalar};
use zeroize::Zeroizing;

/// The key of a pseudorandom function, from which further keys, scalars and points are derived.
#[derive(Clone)]
pub(crate) struct Key(Zeroizing<[u8; 32]>);

impl Key {
    /// The key from which all that belongs to one join is derived. It is public.
    pub(crate) fn of_join(id: &[u8; 32]) -> Self {
        Self(Zeroizing::new(blake3::derive_key("hushmath private join, version 1", id)))
    }

    /// An independent key for each purpose and list of inputs.
    pub(crate) fn derive(&self, purpose: &str, inputs: &[&[u8]]) -> Self {
        let mut hasher = Zeroizing::new(Hasher::new_keyed(&self.0));
        for part in [purpose.as_bytes()].iter().chain(inputs) {
            hasher.update(&(part.len() as u64).to_le_bytes()).update(part);
        }
        Self(Zeroizing::new(hasher.finalize().into()))
    }

    /// An endless stream of bytes. A key that has one is used for nothing else.
    pub(crate) fn stream(&self) -> Zeroizing<OutputReader> {
        self.expand(&[])
    }

    /// The uniform scalar with this index. It is zero with a chance of 2^-252, which is ignored.
    pub(crate) fn scalar(&self, index: usize) -> Zeroizing<Scalar> {
        let bytes = self.wide(&(index as u64).to_le_bytes());
        Zeroizing::new(Scalar::from_bytes_mod_order_wide(&bytes))
    }

    /// A hash under a key that is public.
    pub(crate) fn hash(&self, input: &[u8]) -> [u8; 32] {
        blake3::keyed_hash(&self.0, input).into()
    }

    /// Hashes to the group, so that nobody knows a relation between two results.
    pub(crate) fn point(&self, input: &[u8]) -> RistrettoPoint {
        RistrettoPoint::from_uniform_bytes(&self.wide(input))
    }

    fn wide(&self, input: &[u8]) -> Zeroizing<[u8; 64]> {
        let mut bytes = Zeroizing::new([0; 64]);
        self.expand(input).fill(&mut *bytes);
        bytes
    }

    fn expand(&self, input: &[u8]) -> Zeroizing<OutputReader> {
        let mut hasher = Zeroizing::new(Hasher::new_keyed(&self.0));
        Zeroizing::new(hasher.update(input).finalize_xof())
    }
}
