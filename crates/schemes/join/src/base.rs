//! The base of the ciphertexts' first halves, on their way back to the first helper.
//!
//! That helper would have to divide both halves of each ciphertext by its s. If the others make the
//! first half from B / s in place of B, it is divided already, which saves a tenth of a join's time.
//!
//! A first helper that gave a multiple of a party's key Y as the base could decrypt the tokens. So it
//! proves, by Schnorr's proof, that it knows its base as a multiple of B. It could then have made the
//! first halves itself from those under B, and learns nothing more from them.

use curve25519_dalek::traits::IsIdentity;
use curve25519_dalek::{RistrettoPoint, Scalar};
use hushmath_codec::Header;

use crate::derive::Key;
use crate::error::{Error, Result};
use crate::group::{Point, decode};
use crate::join::Join;

const HEADER: Header = Header { version: 1, kind: 2 };

/// What the first helper gives the others to encrypt with, and its proof. It is no secret.
#[derive(Clone)]
pub struct Base {
    pub(crate) point: RistrettoPoint,
    commitment: Point,
    response: Scalar,
}

impl Base {
    /// The base `factor`·B. The proof's nonce follows from `secrets`, which serve no other factor.
    pub(crate) fn new(join: &Join, factor: &Scalar, secrets: &Key) -> Self {
        let (point, nonce) = (RistrettoPoint::mul_base(factor), secrets.scalar(0));
        let commitment = RistrettoPoint::mul_base(&nonce).compress().0;
        let response = *nonce + challenge(join, &point, &commitment) * factor;
        Self { point, commitment, response }
    }

    /// Encodes the base.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = HEADER.start(Header::BYTES + 3 * size_of::<Point>());
        bytes.extend([self.point.compress().0, self.commitment, self.response.to_bytes()].concat());
        bytes
    }

    /// Decodes a base, and checks its proof for this join.
    pub fn from_bytes(join: &Join, bytes: &[u8]) -> Result<Self> {
        let parts = HEADER.decode(bytes, |reader| -> Result<[Point; 3]> {
            Ok([reader.array()?, reader.array()?, reader.array()?])
        });
        let [point, commitment, response] = parts.map_err(|_| Error::UnprovenBase)?;
        let point = decode(&point).ok().filter(|point| !point.is_identity());
        let response = Option::from(Scalar::from_canonical_bytes(response));
        let (point, response) = point.zip(response).ok_or(Error::UnprovenBase)?;
        let expected =
            RistrettoPoint::mul_base(&response) - challenge(join, &point, &commitment) * point;
        if expected.compress().0 != commitment {
            return Err(Error::UnprovenBase);
        }
        Ok(Self { point, commitment, response })
    }
}

fn challenge(join: &Join, point: &RistrettoPoint, commitment: &Point) -> Scalar {
    *join.root.derive("base challenge", &[point.compress().as_bytes(), commitment]).scalar(0)
}
