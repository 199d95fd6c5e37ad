//! Lists of points as records, on the wire and in objects.

use hushmath_join::Point;
use hushmath_member::{Error, Result};
use hushmath_store::Reader;

const POINTS_PER_RECORD: usize = 8192;
pub(super) const LONGEST_RECORD: usize = POINTS_PER_RECORD * size_of::<Point>();

pub(super) fn records(points: &[Point]) -> impl Iterator<Item = &[u8]> {
    points.chunks(POINTS_PER_RECORD).map(<[Point]>::as_flattened)
}

/// Hands `take` each record of a list of so many `points`, which `sender` has made.
pub(super) fn each_record<R: AsRef<[u8]>>(
    points: usize,
    sender: &str,
    mut next_record: impl FnMut() -> Result<R>,
    mut take: impl FnMut(&[u8]) -> Result<()>,
) -> Result<()> {
    (0..points).step_by(POINTS_PER_RECORD).try_for_each(|first| {
        let record = next_record()?;
        if record.as_ref().len() != POINTS_PER_RECORD.min(points - first) * size_of::<Point>() {
            return Err(Error::malformed(sender, "a list of points of the wrong length"));
        }
        take(record.as_ref())
    })
}

/// Reads `count` items of `N` points each, from the records that `sender` has made.
pub(super) fn read<const N: usize, R: AsRef<[u8]>>(
    count: usize,
    sender: &str,
    next_record: impl FnMut() -> Result<R>,
) -> Result<Vec<[Point; N]>> {
    let mut items = Vec::with_capacity(count);
    each_record(N * count, sender, next_record, |record| {
        items.extend_from_slice(record.as_chunks().0.as_chunks().0);
        Ok(())
    })?;
    Ok(items)
}

/// Like [`read`], for single points.
pub(super) fn read_points<R: AsRef<[u8]>>(
    count: usize,
    sender: &str,
    next_record: impl FnMut() -> Result<R>,
) -> Result<Vec<Point>> {
    read::<1, R>(count, sender, next_record).map(Vec::into_flattened)
}

/// Appends the points that an object has from its record `first` on.
pub(super) fn append_stored(object: &Reader, first: usize, points: &mut Vec<Point>) -> Result<()> {
    points.reserve_exact(object.len().saturating_sub(first) * POINTS_PER_RECORD);
    for index in first..object.len() {
        points.extend_from_slice(object.read(index)?.as_chunks().0);
    }
    Ok(())
}
