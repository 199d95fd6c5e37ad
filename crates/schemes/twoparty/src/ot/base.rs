//! 128 base transfers of random keys: the endemic OT of Masny and Rindal (ePrint 2019/706) on
//! Ristretto. Its two messages do not depend on each other.
//!
//! The receiver sends two points, which fix two public keys, and can know the secret of only one.
//! The sender uses one secret for all transfers. That is safe because each key is hashed with its
//! transfer's number (McQuoid, Rosulek and Roy, ePrint 2021/682).

use curve25519_dalek::ristretto::{CompressedRistretto, RistrettoBasepointTable};
use curve25519_dalek::traits::IsIdentity;
use curve25519_dalek::{RistrettoPoint, Scalar};
use rand::{CryptoRng, Rng};
use subtle::{Choice, ConditionallySelectable};
use zeroize::Zeroizing;

use super::Domain;
use crate::{Error, Result};

/// An encoded point.
pub(super) type Point = [u8; 32];

pub(super) const TRANSFERS: usize = 128;

pub(super) struct Sender(Zeroizing<Scalar>);

impl Sender {
    pub(super) fn new(rng: &mut impl CryptoRng) -> (Self, Point) {
        let secret = Zeroizing::new(scalar(rng));
        let point = RistrettoPoint::mul_base(&secret).compress().0;
        (Self(secret), point)
    }

    /// Both keys of each transfer. `start` is the receiver's domain, and `session` also covers both
    /// messages.
    pub(super) fn keys(
        &self,
        start: &Domain,
        session: &Domain,
        pairs: &[[Point; 2]],
    ) -> Result<Zeroizing<Vec<[u128; 2]>>> {
        let mut keys = Zeroizing::new(Vec::with_capacity(TRANSFERS));
        for (index, pair) in pairs.iter().enumerate() {
            let key = |choice: usize| -> Result<_> {
                let offset = hash_to_curve(start, index, choice as u8, &pair[1 - choice]);
                let public = decode(&pair[choice])? + offset;
                Ok(key(session, index, choice as u8, public * *self.0))
            };
            keys.push([key(0)?, key(1)?]);
        }
        Ok(keys)
    }
}

pub(super) struct Receiver {
    choices: Zeroizing<u128>,
    secrets: Zeroizing<Vec<Scalar>>,
}

impl Receiver {
    /// Chooses by bit i of `choices` in transfer i.
    pub(super) fn new(
        start: &Domain,
        choices: u128,
        rng: &mut impl CryptoRng,
    ) -> (Self, Vec<[Point; 2]>) {
        let secrets = Zeroizing::new((0..TRANSFERS).map(|_| scalar(rng)).collect::<Vec<_>>());
        let pairs = secrets.iter().enumerate().map(|(index, secret)| {
            let choice = (choices >> index) as u8 & 1;
            let mut other = RistrettoPoint::from_uniform_bytes(&rng.random()).compress().0;
            let offset = hash_to_curve(start, index, choice, &other);
            let mut chosen = (RistrettoPoint::mul_base(secret) - offset).compress().0;
            for (a, b) in chosen.iter_mut().zip(&mut other) {
                u8::conditional_swap(a, b, Choice::from(choice));
            }
            [chosen, other]
        });
        let pairs = pairs.collect();
        (Self { choices: Zeroizing::new(choices), secrets }, pairs)
    }

    /// The chosen key of each transfer.
    pub(super) fn keys(&self, session: &Domain, sender: &Point) -> Result<Zeroizing<Vec<u128>>> {
        let table = RistrettoBasepointTable::create(&decode(sender)?);
        let keys = self.secrets.iter().enumerate().map(|(index, secret)| {
            key(session, index, (*self.choices >> index) as u8 & 1, &table * secret)
        });
        Ok(Zeroizing::new(keys.collect()))
    }
}

fn scalar(rng: &mut impl CryptoRng) -> Scalar {
    Scalar::from_bytes_mod_order_wide(&Zeroizing::new(rng.random()))
}

fn decode(point: &Point) -> Result<RistrettoPoint> {
    let point = CompressedRistretto(*point).decompress().filter(|point| !point.is_identity());
    point.ok_or(Error::Malformed("a point is not valid"))
}

fn hash_to_curve(start: &Domain, index: usize, choice: u8, other: &Point) -> RistrettoPoint {
    RistrettoPoint::from_uniform_bytes(&start.hash("point", &[&[index as u8, choice], other]))
}

fn key(session: &Domain, index: usize, choice: u8, shared: RistrettoPoint) -> u128 {
    let shared = Zeroizing::new(shared.compress());
    u128::from_le_bytes(session.hash("base key", &[&[index as u8, choice], shared.as_bytes()]))
}
