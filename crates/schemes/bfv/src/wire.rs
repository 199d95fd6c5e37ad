//! The start of every encoding: a format version, a kind, and a fingerprint of the parameters.

use hushmath_codec::{Header, Reader};
use hushmath_ring::{Basis, Poly, Seed};

use crate::{Context, Error, Result};

const VERSION: u8 = 1;

/// The start of a hash of the parameters. It catches mistakes, not forgeries.
pub type Fingerprint = [u8; 8];

/// The length of the version, the kind and the fingerprint.
pub const HEADER: usize = Header::BYTES + size_of::<Fingerprint>();
/// The length of a ciphertext's header, which adds its modulus index and its numbers of parts and
/// of primes.
pub(crate) const CIPHERTEXT_HEADER: usize = HEADER + 3;
/// The length of the header of a key that is not secret, which adds a seed.
pub(crate) const KEY_HEADER: usize = HEADER + size_of::<Seed>();

/// The second byte of an encoding. Numbers from 32 on are left to `hushmath-mkbfv`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Parameters = 1,
    SecretKey = 2,
    PublicKey = 3,
    RelinearizationKey = 4,
    RotationKey = 5,
    ReencryptionKey = 6,
    Ciphertext = 7,
    RerandomizedKey = 8,
    Half = 9,
    ShareRequest = 10,
    Excerpt = 11,
    /// Kind 12 had a seed that expands otherwise, and must not pass for this.
    SeededCiphertext = 13,
}

/// Starts an encoding, with room for `capacity` bytes in all.
pub(crate) fn begin(context: &Context, kind: Kind, capacity: usize) -> Vec<u8> {
    begin_with(context.fingerprint(), kind as u8, capacity)
}

/// Checks what [`begin`] wrote, lets `read` take the fields, and checks that nothing is left.
pub(crate) fn decode<T>(
    context: &Context,
    kind: Kind,
    bytes: &[u8],
    read: impl FnOnce(&mut Reader<'_>) -> Result<T>,
) -> Result<T> {
    decode_with(context.fingerprint(), kind as u8, bytes, read)
}

/// Starts an encoding under any fingerprint, with room for `capacity` bytes in all.
pub fn begin_with(fingerprint: Fingerprint, kind: u8, capacity: usize) -> Vec<u8> {
    let mut bytes = header(kind).start(capacity);
    bytes.extend(fingerprint);
    bytes
}

/// Checks what [`begin_with`] wrote, lets `read` take the fields, and checks that nothing is left.
pub fn decode_with<T, E: From<Error> + From<hushmath_codec::Error>>(
    fingerprint: Fingerprint,
    kind: u8,
    bytes: &[u8],
    read: impl FnOnce(&mut Reader<'_>) -> std::result::Result<T, E>,
) -> std::result::Result<T, E> {
    header(kind).decode(bytes, |reader| {
        if reader.array()? != fingerprint {
            return Err(Error::ParameterMismatch.into());
        }
        read(reader)
    })
}

/// The version and the kind alone, which is all that the parameters themselves start with.
pub(crate) fn header(kind: u8) -> Header {
    Header { version: VERSION, kind }
}

/// Reads the index of a plaintext prime.
pub(crate) fn modulus_index(context: &Context, reader: &mut Reader<'_>) -> Result<usize> {
    let index = usize::from(reader.u8()?);
    let is_known = index < context.parameters().plaintext_moduli().len();
    if is_known { Ok(index) } else { Err(Error::Malformed("there is no such plaintext prime")) }
}

/// Lets a [`Reader`] read packed polynomials.
pub trait ReadPoly {
    /// Reads the next polynomial, and refuses one with an unreduced residue.
    fn poly<F>(&mut self, basis: &Basis) -> Result<Poly<F>>;
}

impl ReadPoly for Reader<'_> {
    fn poly<F>(&mut self, basis: &Basis) -> Result<Poly<F>> {
        Poly::unpack(basis, self.take(basis.packed_bytes())?)
            .map_err(|_| Error::Malformed("a residue is not below its modulus"))
    }
}
