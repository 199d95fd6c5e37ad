//! G(p), a hash from positions to the group that can be read backwards.
//!
//! A party then needs no table of all positions, so its work does not grow with the others' tables.
//!
//! The construction is PSS-R's padding (Bellare and Rogaway, Eurocrypt 1996). A candidate encoding is
//! 190 bits of a hash of the position and an attempt's number, and those two numbers masked by a hash
//! of the 190 bits. G(p) is the first candidate that encodes a point, as one in four does. With random
//! oracles that is a uniform point, which a reduction can program like any hash to the group.

use std::ops::Range;

use crate::derive::Key;
use crate::group::{Group, Point};

/// Where an encoding holds the masked numbers.
const MASKED: Range<usize> = 8..16;

#[derive(Clone)]
pub(crate) struct PositionHash {
    check: Key,
    mask: Key,
}

impl PositionHash {
    pub(crate) fn new(join: &Key) -> Self {
        Self { check: join.derive("position check", &[]), mask: join.derive("position mask", &[]) }
    }

    /// G(p) for each position. Its time depends on them, so it is only for going through all of them.
    pub(crate) fn points(&self, group: impl Group, positions: Range<usize>) -> Vec<Point> {
        let mut points = vec![Point::default(); positions.len()];
        let mut pending = Vec::from_iter(positions.clone());
        let mut attempt = 0;
        while !pending.is_empty() {
            let candidate = |&position: &usize| self.candidate(attempt << 32 | position as u64);
            let candidates = Vec::from_iter(pending.iter().map(candidate));
            for (position, candidate) in pending.iter().zip(&candidates) {
                points[position - positions.start] = *candidate;
            }
            let outcomes = pending.into_iter().zip(group.decodable(&candidates));
            pending = outcomes
                .filter_map(|(position, is_point)| (!is_point).then_some(position))
                .collect();
            attempt += 1;
        }
        points
    }

    /// The position that has this point as a candidate, if any. It does the same work for each.
    pub(crate) fn position(&self, point: &Point) -> Option<u32> {
        let mut masked = [0; 8];
        masked.copy_from_slice(&point[MASKED]);
        let numbers = u64::from_le_bytes(masked) ^ self.mask(*point);
        (self.candidate(numbers) == *point).then_some(numbers as u32)
    }

    /// The high half of `numbers` is the attempt, and the low half the position.
    fn candidate(&self, numbers: u64) -> Point {
        let mut bytes = self.check.hash(&numbers.to_le_bytes());
        // Every encoding is even and below 2^255.
        bytes[0] &= 0xfe;
        bytes[31] &= 0x7f;
        let masked = numbers ^ self.mask(bytes);
        bytes[MASKED].copy_from_slice(&masked.to_le_bytes());
        bytes
    }

    fn mask(&self, mut bytes: Point) -> u64 {
        bytes[MASKED].fill(0);
        let mut mask = [0; 8];
        mask.copy_from_slice(&self.mask.hash(&bytes)[..8]);
        u64::from_le_bytes(mask)
    }
}
