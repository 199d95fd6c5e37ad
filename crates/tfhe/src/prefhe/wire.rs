//! Encodings: a version, a kind, and words in a layout that the kind fixes.

use super::Error;

pub(super) const HEADER_BYTES: usize = 2;
const VERSION: u8 = 1;

#[derive(Clone, Copy)]
pub(super) enum Kind {
    SecretKey = 1,
    PublicKey = 2,
    EvaluationKey = 3,
    ReencryptionKey = 4,
    Upload = 5,
    Ciphertext = 6,
}

impl Kind {
    /// With room for `length` bytes in all, so that no copy is left behind as it grows.
    pub(super) fn header(self, length: usize) -> Vec<u8> {
        let mut bytes = Vec::with_capacity(length);
        bytes.extend([VERSION, self as u8]);
        bytes
    }

    /// What follows the header of an encoding that must have `length` bytes in all.
    pub(super) fn open(self, bytes: &[u8], length: usize) -> Result<&[u8], Error> {
        match *bytes {
            [version, ..] if version != VERSION => Err(Error::UnsupportedVersion(version)),
            [_, kind, ref rest @ ..] if kind == self as u8 && bytes.len() == length => Ok(rest),
            _ => Err(self.malformed()),
        }
    }

    pub(super) fn malformed(self) -> Error {
        Error::Malformed(match self {
            Kind::SecretKey => "secret key",
            Kind::PublicKey => "public key",
            Kind::EvaluationKey => "evaluation key",
            Kind::ReencryptionKey => "re-encryption key",
            Kind::Upload => "upload",
            Kind::Ciphertext => "ciphertext",
        })
    }
}

/// The top 16 bits of each word, rounded. In a ciphertext that adds a variance of 2^-25.6.
pub(super) fn shorten(words: &[u64]) -> Vec<u16> {
    words.iter().map(|word| (word.wrapping_add(1 << 47) >> 48) as u16).collect()
}

pub(super) fn lengthen(shorts: &[u16]) -> Vec<u64> {
    shorts.iter().map(|&short| u64::from(short) << 48).collect()
}

pub(super) fn put_shorts(bytes: &mut Vec<u8>, shorts: &[u16]) {
    shorts.iter().for_each(|short| bytes.extend(short.to_le_bytes()));
}

pub(super) fn shorts(bytes: &[u8]) -> Vec<u16> {
    bytes.as_chunks().0.iter().copied().map(u16::from_le_bytes).collect()
}
