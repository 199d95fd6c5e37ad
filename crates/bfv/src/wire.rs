//! What all encodings share: a format version, a kind, and a fingerprint of the parameters.

use hushmath_ring::{Basis, Poly, Seed};

use crate::{Context, Error, Result};

pub(crate) const VERSION: u8 = 1;

/// The start of a hash of the parameters. It catches mistakes, not forgeries.
pub(crate) type Fingerprint = [u8; 8];

pub(crate) const HEADER: usize = 2 + size_of::<Fingerprint>();
/// A ciphertext goes on with its modulus index and its numbers of parts and of primes.
pub(crate) const CIPHERTEXT_HEADER: usize = HEADER + 3;
/// A key that is not secret goes on with a seed.
pub(crate) const KEY_HEADER: usize = HEADER + size_of::<Seed>();

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Parameters = 1,
    SecretKey = 2,
    PublicKey = 3,
    RelinearizationKey = 4,
    RotationKey = 5,
    ReencryptionKey = 6,
    Ciphertext = 7,
}

/// Starts an encoding, with room for `capacity` bytes in all.
pub(crate) fn begin(context: &Context, kind: Kind, capacity: usize) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(capacity);
    bytes.extend([VERSION, kind as u8]);
    bytes.extend(context.fingerprint());
    bytes
}

/// The unread rest of an encoding.
pub(crate) struct Reader<'a>(&'a [u8]);

const TOO_SHORT: Error = Error::Malformed("it ends too soon");

impl<'a> Reader<'a> {
    /// Checks the header, runs `read` on the rest, and checks that nothing is left.
    pub(crate) fn whole<T>(
        context: &Context,
        kind: Kind,
        bytes: &'a [u8],
        read: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let mut reader = Self(bytes);
        let [version, found] = reader.array()?;
        if version != VERSION {
            return Err(Error::UnsupportedVersion(version));
        }
        if found != kind as u8 {
            return Err(Error::Malformed("it is another kind of object"));
        }
        if reader.array()? != context.fingerprint() {
            return Err(Error::ParameterMismatch);
        }
        let value = read(&mut reader)?;
        if reader.0.is_empty() { Ok(value) } else { Err(Error::Malformed("it has trailing bytes")) }
    }

    pub(crate) fn array<const N: usize>(&mut self) -> Result<[u8; N]> {
        self.take(N)?.try_into().map_err(|_| TOO_SHORT)
    }

    pub(crate) fn take(&mut self, length: usize) -> Result<&'a [u8]> {
        self.0.split_off(..length).ok_or(TOO_SHORT)
    }

    pub(crate) fn poly<F>(&mut self, basis: &Basis) -> Result<Poly<F>> {
        Poly::unpack(basis, self.take(basis.packed_bytes())?)
            .map_err(|_| Error::Malformed("a residue is not below its modulus"))
    }
}
