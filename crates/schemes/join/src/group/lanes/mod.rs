//! The group with a point in each lane of a SIMD vector.
//!
//! All lanes take the same steps, so no instruction moves data between them. Secrets choose between
//! values only through masks.

mod edwards;
mod field;
mod limbs;
mod multiplier;
mod multiply;
mod ristretto;
#[cfg(test)]
mod tests;
mod vector;
mod x86;

use curve25519_dalek::{RistrettoPoint, Scalar};
use zeroize::Zeroizing;

use self::edwards::Edwards;
use self::multiplier::Multiplier;
use self::multiply::{Digits, Table};
pub(crate) use self::x86::{Avx2, Avx512, Ifma};
use super::{Group, Point};
use crate::error::{Error, Result};

/// The backend whose vectors are `V`. Lanes past the end of a list are filled from zeros.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Lanes<V>(V);

impl<V: Multiplier> Lanes<V> {
    pub(crate) fn detect() -> Option<Self> {
        V::detect().map(Self)
    }

    /// The points of up to a vector of encodings, and a mask of the lanes that hold one.
    fn decode_vector(self, encodings: &[Point]) -> (Edwards<V>, V) {
        ristretto::decode(self.0.load(encodings))
    }
}

impl<V: Multiplier> Group for Lanes<V> {
    type Points = Zeroizing<Vec<Edwards<V>>>;
    type Table = Table<V>;

    fn decode(self, encodings: &[Point]) -> Result<Self::Points> {
        let mut points = Zeroizing::new(Vec::with_capacity(encodings.len().div_ceil(V::LANES)));
        for encodings in encodings.chunks(V::LANES) {
            let (point, is_valid) = self.decode_vector(encodings);
            if is_valid.lanes().contains(&0) {
                return Err(Error::Undecodable);
            }
            points.push(point);
        }
        Ok(points)
    }

    fn decodable(self, encodings: &[Point]) -> Vec<bool> {
        let mut all = Vec::with_capacity(encodings.len());
        for encodings in encodings.chunks(V::LANES) {
            let (_, is_valid) = self.decode_vector(encodings);
            all.extend(is_valid.lanes()[..encodings.len()].iter().map(|&mask| mask != 0));
        }
        all
    }

    fn map(self, hashes: &[[u8; 64]]) -> Self::Points {
        let points = hashes.chunks(V::LANES).map(|hashes| {
            let halves = hashes.as_flattened().as_chunks().0;
            let map = |half| ristretto::map(self.0.load(halves.iter().skip(half).step_by(2)));
            map(0).add(&map(1).addend())
        });
        Zeroizing::new(points.collect())
    }

    fn add(self, mut points: Self::Points, others: &Self::Points) -> Self::Points {
        for (point, other) in points.iter_mut().zip(others.iter()) {
            *point = point.add(&other.addend());
        }
        points
    }

    fn multiply(self, mut points: Self::Points, factor: &Scalar) -> Self::Points {
        let digits = Digits::new(self.0, std::iter::repeat_n(factor, V::LANES));
        points.iter_mut().for_each(|point| *point = multiply::multiply(point, &digits));
        points
    }

    fn table(self, base: &RistrettoPoint) -> Self::Table {
        Table::new(self.decode_vector(&vec![base.compress().0; V::LANES]).0)
    }

    fn multiply_base(self, base: &Self::Table, factors: &[Scalar]) -> Self::Points {
        let digits = factors.chunks(V::LANES).map(|factors| Digits::new(self.0, factors));
        base.multiply(self.0, &Vec::from_iter(digits))
    }

    fn encode_doubles<'a>(
        self,
        points: &Self::Points,
        mut slots: impl Iterator<Item = &'a mut Point>,
    ) {
        ristretto::encode_doubles(points, |words| V::store(&words, &mut slots));
    }
}
