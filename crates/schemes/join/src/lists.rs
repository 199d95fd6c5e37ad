//! Lists of encoded points: checking them, and working through them in parallel.

use std::collections::HashSet;
use std::ops::{ControlFlow, Range};

use curve25519_dalek::Scalar;
use rayon::prelude::*;
use zeroize::Zeroizing;

use crate::error::{Error, Result};
use crate::group::{Backend, Group, Point, with_group};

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
const CHUNK: usize = 128;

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

/// Halves a factor, to make up for the doubling in [`Group::encode_doubles`].
pub(crate) fn half(factor: &Scalar) -> Zeroizing<Scalar> {
    Zeroizing::new(factor * Scalar::from(2u8).invert())
}

/// Multiplies every point by `factor`, in place.
pub(crate) fn multiply(
    backend: Backend,
    list: &mut [Point],
    factor: &Scalar,
    progress: &mut Progress,
) -> Result<()> {
    let half = half(factor);
    with_group!(backend, |group| {
        replace_by_doubles(group, list, progress, |_, old| {
            Ok(group.multiply(group.decode(old)?, &half))
        })
    })
}

/// Decodes the first halves of the ciphertexts, and their second halves.
pub(crate) fn decode_halves<G: Group>(group: G, list: &[Ciphertext]) -> Result<[G::Points; 2]> {
    let decode = |half: usize| group.decode(&Vec::from_iter(list.iter().map(|item| item[half])));
    Ok([decode(0)?, decode(1)?])
}

/// Replaces each chunk of points by twice what `work` makes of their indices and old values.
pub(crate) fn replace_by_doubles<G: Group>(
    group: G,
    list: &mut [Point],
    progress: &mut Progress,
    work: impl Fn(Range<usize>, &[Point]) -> Result<G::Points> + Sync,
) -> Result<()> {
    let (items, _) = list.as_chunks_mut::<1>();
    replace_tuples_by_doubles(group, items, progress, |indices, old| {
        Ok([work(indices, old.as_flattened())?])
    })
}

/// Like [`replace_by_doubles`], for items of several points. `work` gives a list for each part of an item.
pub(crate) fn replace_tuples_by_doubles<G: Group, const N: usize>(
    group: G,
    list: &mut [[Point; N]],
    progress: &mut Progress,
    work: impl Fn(Range<usize>, &[[Point; N]]) -> Result<[G::Points; N]> + Sync,
) -> Result<()> {
    for_each_chunk(list, progress, |start, chunk| {
        for (part, points) in work(start..start + chunk.len(), chunk)?.iter().enumerate() {
            group.encode_doubles(points, chunk.iter_mut().map(|item| &mut item[part]));
        }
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
