//! Everything that looks random is derived here, with BLAKE3.
//!
//! Members store only their seeds, so no derivation may ever change.

use std::ops::Range;

use blake3::{Hasher, OutputReader};
use curve25519_dalek::Scalar;
use zeroize::Zeroizing;

/// The key of a pseudorandom function, from which further keys, scalars and hashes are derived.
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
        Zeroizing::new(Zeroizing::new(Hasher::new_keyed(&self.0)).finalize_xof())
    }

    /// The uniform scalar with this index. It is zero with a chance of 2^-252, which is ignored.
    pub(crate) fn scalar(&self, index: usize) -> Zeroizing<Scalar> {
        Zeroizing::new(self.scalars(index..index + 1)[0])
    }

    /// The scalars with these indices.
    pub(crate) fn scalars(&self, indices: Range<usize>) -> Zeroizing<Vec<Scalar>> {
        let hashes = self.wide_hashes(indices.map(|index| (index as u64).to_le_bytes()));
        Zeroizing::new(hashes.iter().map(Scalar::from_bytes_mod_order_wide).collect())
    }

    /// A hash under a key that is public.
    pub(crate) fn hash(&self, input: &[u8]) -> [u8; 32] {
        blake3::keyed_hash(&self.0, input).into()
    }

    /// 64 uniform bytes for each input.
    pub(crate) fn wide_hashes(
        &self,
        inputs: impl ExactSizeIterator<Item = impl AsRef<[u8]>>,
    ) -> Zeroizing<Vec<[u8; 64]>> {
        // Wiping a hasher takes longer than a hash, so one serves all inputs.
        let mut hasher = Zeroizing::new(Hasher::new_keyed(&self.0));
        let mut hashes = Zeroizing::new(vec![[0; 64]; inputs.len()]);
        for (hash, input) in hashes.iter_mut().zip(inputs) {
            Zeroizing::new(hasher.reset().update(input.as_ref()).finalize_xof()).fill(hash);
        }
        hashes
    }
}
