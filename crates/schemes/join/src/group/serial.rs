//! One point at a time, with `curve25519-dalek`. It runs anywhere, and tests hold the others to it.

use curve25519_dalek::ristretto::{CompressedRistretto, RistrettoBasepointTable};
use curve25519_dalek::{RistrettoPoint, Scalar};
use zeroize::Zeroizing;

use super::{Group, Point};
use crate::error::{Error, Result};

pub(crate) fn decode(point: &Point) -> Result<RistrettoPoint> {
    CompressedRistretto(*point).decompress().ok_or(Error::Undecodable)
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Serial;

impl Group for Serial {
    type Points = Zeroizing<Vec<RistrettoPoint>>;
    type Table = RistrettoBasepointTable;

    fn decode(self, encodings: &[Point]) -> Result<Self::Points> {
        let mut points = Zeroizing::new(Vec::with_capacity(encodings.len()));
        for encoding in encodings {
            points.push(decode(encoding)?);
        }
        Ok(points)
    }

    fn decodable(self, encodings: &[Point]) -> Vec<bool> {
        encodings.iter().map(|encoding| decode(encoding).is_ok()).collect()
    }

    fn map(self, hashes: &[[u8; 64]]) -> Self::Points {
        Zeroizing::new(hashes.iter().map(RistrettoPoint::from_uniform_bytes).collect())
    }

    fn add(self, mut points: Self::Points, others: &Self::Points) -> Self::Points {
        points.iter_mut().zip(others.iter()).for_each(|(point, other)| *point += other);
        points
    }

    fn multiply(self, mut points: Self::Points, factor: &Scalar) -> Self::Points {
        points.iter_mut().for_each(|point| *point *= factor);
        points
    }

    fn table(self, base: &RistrettoPoint) -> Self::Table {
        RistrettoBasepointTable::create(base)
    }

    fn multiply_base(self, base: &Self::Table, factors: &[Scalar]) -> Self::Points {
        Zeroizing::new(factors.iter().map(|factor| base * factor).collect())
    }

    fn encode_doubles<'a>(self, points: &Self::Points, slots: impl Iterator<Item = &'a mut Point>) {
        for (slot, encoded) in slots.zip(RistrettoPoint::double_and_compress_batch(points.iter())) {
            *slot = encoded.0;
        }
    }
}
