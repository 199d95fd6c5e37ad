//! Lists of encoded points: checking them, and working through them in parallel.

use std::collections::HashSet;
use std::ops::ControlFlow;

use curve25519_dalek::ristretto::CompressedRistretto;
use curve25519_dalek::{RistrettoPoint, Scalar};
use rayon::prelude::*;
use zeroize::Zeroizing;

use crate::error::{Error, Result};

/// An element of ristretto255, in its only encoding.
pub type Point = [u8; 32];

/// An ElGamal ciphertext: k times a base, and the plaintext plus k·Y.
pub type Ciphertext = [Point; 2];

/// Is told, on the calling thread and every few thousand items, how many more items are done.
/// `Break` ends the step with [`Error::Stopped`].
///
/// The calls of one step add up to the length of its list.
pub type Progress<'a> = dyn FnMut(usize) -> ControlFlow<()> + 'a;

/// How many items are done between two reports of progress.
pub(crate) const BATCH: usize = 4096;

/// How many items a thread takes at once. Their encodings share one inversion.
const CHUNK: usize = 64;

const IDENTITY: Point = [0; 32];

pub(crate) fn check_length(found: usize, expected: u32) -> Result<()> {
    let expected = expected as usize;
    if found == expected { Ok(()) } else { Err(Error::WrongLength { expected, found }) }
}

/// Refuses the identity and repeats. A point has one encoding, so comparing bytes is enough.
pub(crate) fn check_points(points: &[Point]) -> Result<()> {
    // The standard hasher has a random key, so a peer cannot choose points that collide.
    let mut seen = HashSet::with_capacity(points.len());
    points.iter().try_for_each(|point| match point {
        &IDENTITY => Err(Error::Identity),
        _ if seen.insert(point) => Ok(()),
        _ => Err(Error::RepeatedPoint),
    })
}

pub(crate) fn decode(point: &Point) -> Result<RistrettoPoint> {
    CompressedRistretto(*point).decompress().ok_or(Error::Undecodable)
}

/// Writes the encoding of *twice* each point, which needs no square root and so is many times
/// faster than encoding the point itself.
pub(crate) fn encode_doubles(points: &[RistrettoPoint], into: &mut [Point]) {
    for (slot, encoded) in into.iter_mut().zip(RistrettoPoint::double_and_compress_batch(points)) {
        *slot = encoded.0;
    }
}

/// Halves a factor, to make up for the doubling in [`encode_doubles`].
pub(crate) fn half(factor: &Scalar) -> Zeroizing<Scalar> {
    Zeroizing::new(factor * Scalar::from(2u8).invert())
}

/// Multiplies every point by `factor`, in place.
pub(crate) fn multiply(list: &mut [Point], factor: &Scalar, progress: &mut Progress) -> Result<()> {
    let half = half(factor);
    replace_by_doubles(list, progress, |_, point| Ok(decode(point)? * *half))
}

/// Replaces each point by twice what `work` makes of its index and its old value.
pub(crate) fn replace_by_doubles(
    list: &mut [Point],
    progress: &mut Progress,
    work: impl Fn(usize, &Point) -> Result<RistrettoPoint> + Sync,
) -> Result<()> {
    let (items, _) = list.as_chunks_mut::<1>();
    replace_tuples_by_doubles(items, progress, |index, [point]| Ok([work(index, point)?]))
}

/// Like [`replace_by_doubles`], for items of several points.
pub(crate) fn replace_tuples_by_doubles<const N: usize>(
    list: &mut [[Point; N]],
    progress: &mut Progress,
    work: impl Fn(usize, &[Point; N]) -> Result<[RistrettoPoint; N]> + Sync,
) -> Result<()> {
    for_each_chunk(list, progress, |start, chunk| {
        let mut points = Zeroizing::new(Vec::with_capacity(N * chunk.len()));
        for (index, item) in (start..).zip(&*chunk) {
            points.extend(work(index, item)?);
        }
        encode_doubles(&points, chunk.as_flattened_mut());
        Ok(())
    })
}

/// Calls `work` in parallel with each chunk of the list, and the index of the chunk's first item.
pub(crate) fn for_each_chunk<T: Send>(
    list: &mut [T],
    progress: &mut Progress,
    work: impl Fn(usize, &mut [T]) -> Result<()> + Sync,
) -> Result<()> {
    for (start, batch) in (0..).step_by(BATCH).zip(list.chunks_mut(BATCH)) {
        let chunks = batch.par_chunks_mut(CHUNK).with_max_len(1).enumerate();
        chunks.try_for_each(|(index, chunk)| work(start + index * CHUNK, chunk))?;
        if progress(batch.len()).is_break() {
            return Err(Error::Stopped);
        }
    }
    Ok(())
}
