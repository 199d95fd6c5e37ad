//! Finds the greatest of some rows by a tournament. Several columns share its rounds.

use super::rank::subtract;
use super::{Backend, Test};

/// The rows of a block, with the bits of a difference between two of them.
pub(super) type Contest<'a, V> = (&'a V, u64);

/// The maximum of each block, all of `rows` rows. It compares their first half with their last
/// until one row is left.
pub(super) fn greatest<B: Backend>(
    backend: &mut B,
    blocks: &[Contest<'_, B::Value>],
    rows: u64,
) -> Result<Vec<B::Value>, B::Error> {
    if rows == 1 {
        return blocks.iter().map(|(value, _)| backend.sum(value)).collect();
    }
    let half = rows.div_ceil(2);
    let (mut first, mut last) = (Vec::new(), Vec::new());
    for (value, _) in blocks {
        first.push(backend.gather(value, 0..half)?);
        last.push(backend.gather(value, rows - half..rows)?);
    }
    let bits = || blocks.iter().map(|&(_, bits)| bits);
    let winners = greater(backend, &first.iter().zip(bits()).collect::<Vec<_>>(), &last)?;
    drop((first, last));
    greatest(backend, &winners.iter().zip(bits()).collect::<Vec<_>>(), half)
}

/// The greater of two values in each row, as `a - [a < b] * (a - b)`.
pub(super) fn greater<B: Backend>(
    backend: &mut B,
    left: &[Contest<'_, B::Value>],
    right: &[B::Value],
) -> Result<Vec<B::Value>, B::Error> {
    let gaps = left.iter().zip(right).map(|((a, _), b)| subtract(backend, a, b));
    let gaps: Vec<B::Value> = gaps.collect::<Result<_, _>>()?;
    let tests = gaps.iter().zip(left).map(|(gap, &(_, bits))| (Test::Negative, gap, bits));
    let behind = backend.test(&tests.collect::<Vec<_>>())?;
    let deficits = backend.multiply(&behind.iter().zip(&gaps).collect::<Vec<_>>())?;
    left.iter().zip(&deficits).map(|((a, _), deficit)| subtract(backend, a, deficit)).collect()
}
