//! Fisher-Yates shuffles that follow from a key. A library's shuffle may change between releases.

use zeroize::Zeroizing;

use crate::derive::Key;

/// Puts the list in a uniformly random order.
pub(crate) fn shuffle<T>(key: &Key, list: &mut [T]) {
    for (index, &other) in swaps(key, list.len()).iter().enumerate() {
        list.swap(index, other as usize);
    }
}

/// Undoes [`shuffle`] with the same key.
pub(crate) fn unshuffle<T>(key: &Key, list: &mut [T]) {
    for (index, &other) in swaps(key, list.len()).iter().enumerate().rev() {
        list.swap(index, other as usize);
    }
}

/// For each index, a uniform index that is no greater. No list is longer than `u32::MAX`.
fn swaps(key: &Key, length: usize) -> Zeroizing<Vec<u32>> {
    let mut stream = key.stream();
    let mut word = || {
        let mut bytes = [0; 8];
        stream.fill(&mut bytes);
        u64::from_le_bytes(bytes)
    };
    Zeroizing::new((0..length).map(|index| below(index as u64 + 1, &mut word) as u32).collect())
}

/// A uniform number below `bound`, by Lemire's method: the high half of a product, which is drawn
/// again in the few cases that would favour some results.
fn below(bound: u64, mut word: impl FnMut() -> u64) -> u64 {
    let surplus = bound.wrapping_neg() % bound;
    loop {
        let product = u128::from(word()) * u128::from(bound);
        if product as u64 >= surplus {
            return (product >> 64) as u64;
        }
    }
}
