//! What a party tells one helper in secret.

use curve25519_dalek::traits::IsIdentity;
use curve25519_dalek::{RistrettoPoint, Scalar};
use hushmath_codec::Header;
use zeroize::Zeroizing;

use crate::error::{Error, Result};
use crate::group::{Point, decode};
use crate::join::Join;
use crate::lists::{check_length, check_points};

/// The length of an encoded [`Grant`].
pub const GRANT_BYTES: usize = Header::BYTES + 32 + 32 + 4;

const HEADER: Header = Header { version: 1, kind: 1 };

/// What a party seals to one helper: that helper's factor of its blinding, its ElGamal key, and the
/// length of its list. Whoever has all of a party's grants can test guesses of its keys.
#[derive(Clone)]
pub struct Grant {
    /// uᵢ, which is not zero.
    pub(crate) factor: Zeroizing<Scalar>,
    /// Y, which is not the identity.
    pub(crate) public_key: RistrettoPoint,
    pub(crate) keys: u32,
}

impl Grant {
    /// How many keys the party has.
    pub fn keys(&self) -> u32 {
        self.keys
    }

    /// Encodes the grant, in [`GRANT_BYTES`] bytes.
    pub fn to_bytes(&self) -> Zeroizing<Vec<u8>> {
        let mut bytes = Zeroizing::new(HEADER.start(GRANT_BYTES));
        bytes.extend(self.factor.as_bytes());
        bytes.extend(self.public_key.compress().as_bytes());
        bytes.extend(self.keys.to_le_bytes());
        bytes
    }

    /// Decodes a grant, and refuses a factor or a key that would hide nothing.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        HEADER.decode(bytes, |reader| {
            let factor = Option::from(Scalar::from_canonical_bytes(reader.array()?))
                .map(Zeroizing::new)
                .filter(|factor: &Zeroizing<Scalar>| **factor != Scalar::ZERO)
                .ok_or(Error::MalformedGrant("its factor is zero or not reduced"))?;
            let public_key = decode(&reader.array()?)
                .ok()
                .filter(|point| !point.is_identity())
                .ok_or(Error::MalformedGrant("its key is the identity or no point"))?;
            Ok(Self { factor, public_key, keys: reader.u32()? })
        })
    }

    /// Checks a list that should have `N` points for each of the party's keys.
    pub(crate) fn check<const N: usize>(&self, join: &Join, list: &[[Point; N]]) -> Result<()> {
        check_length(list.len(), self.keys)?;
        join.check_room(list.len())?;
        check_points(list.as_flattened())
    }
}
