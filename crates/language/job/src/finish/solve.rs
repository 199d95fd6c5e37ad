//! Exact linear equations.

use num_bigint::BigInt;
use num_integer::Integer;
use num_rational::BigRational;
use num_traits::{One, Zero};

/// The unknowns of some equations, for each of their right-hand sides.
pub(super) struct Solution {
    /// The eliminated rows, whose right-hand sides are now the numerators.
    rows: Vec<Vec<BigInt>>,
    denominator: BigInt,
}

impl Solution {
    pub(super) fn get(&self, unknown: usize, side: usize) -> BigRational {
        BigRational::new(
            self.rows[unknown][self.rows.len() + side].clone(),
            self.denominator.clone(),
        )
    }
}

/// Solves equations given as rows of coefficients, each followed by its right-hand sides. Gives
/// `None` unless there is exactly one solution.
///
/// Bareiss's elimination divides exactly at each step, so that no fraction needs reducing.
pub(super) fn solve(equations: &[Vec<&BigRational>]) -> Option<Solution> {
    let mut rows: Vec<Vec<BigInt>> =
        equations.iter().map(|row| without_denominators(row)).collect();
    let size = rows.len();
    let mut previous = BigInt::one();
    for step in 0..size {
        let usable = (step..size).find(|&row| !rows[row][step].is_zero())?;
        rows.swap(step, usable);
        let pivot = rows[step].clone();
        for (_, row) in rows.iter_mut().enumerate().filter(|&(index, _)| index != step) {
            for column in step + 1..row.len() {
                row[column] =
                    (&row[column] * &pivot[step] - &row[step] * &pivot[column]) / &previous;
            }
        }
        previous = pivot[step].clone();
    }
    Some(Solution { rows, denominator: previous })
}

/// Multiplies a row by the least common multiple of its denominators.
fn without_denominators(row: &[&BigRational]) -> Vec<BigInt> {
    let common = row.iter().fold(BigInt::one(), |common, entry| common.lcm(entry.denom()));
    row.iter().map(|entry| entry.numer() * (&common / entry.denom())).collect()
}
