//! Packed lists of bits.

use std::fmt;
use std::ops::Range;

use zeroize::{Zeroize, Zeroizing};

use crate::Result;
use crate::error::require;
use crate::secret::low_bits;

/// One side's XOR shares of a list of bits. They are wiped when dropped.
#[derive(Clone, Default)]
pub struct Bits {
    /// The bits past the end of the last word are zero.
    words: Vec<u64>,
    len: usize,
}

impl Bits {
    /// The number of bits.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no bits.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// This side's share of one bit.
    ///
    /// # Panics
    ///
    /// If `index` is past the end.
    pub fn get(&self, index: usize) -> bool {
        assert!(index < self.len, "the index is past the end of the bits");
        self.bit(index) == 1
    }

    /// This side's shares of all the bits.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = bool> {
        (0..self.len).map(|index| self.get(index))
    }

    /// Shares of the XOR of two lists.
    ///
    /// # Panics
    ///
    /// If their lengths differ.
    pub fn xor(&self, other: &Self) -> Self {
        self.zip(other, |a, b| a ^ b)
    }

    /// The bits in a range.
    ///
    /// # Panics
    ///
    /// If the range is not within the list.
    pub fn slice(&self, range: Range<usize>) -> Self {
        assert!(range.start <= range.end && range.end <= self.len, "the range is out of bounds");
        self.padded(range)
    }

    /// The whole list, which is usually a single bit, `count` times over.
    pub fn repeat(&self, count: usize) -> Self {
        match self.len {
            1 => Self::from_words(count, |_| self.words[0].wrapping_neg()),
            _ => Self::concat(std::iter::repeat_n(self, count)),
        }
    }

    /// Several lists, end to end.
    pub fn concat<'a>(lists: impl IntoIterator<Item = &'a Self>) -> Self {
        let mut all = Self::default();
        lists.into_iter().for_each(|list| all.append(list));
        all
    }

    /// Eight bits to a byte, lowest first.
    pub fn to_bytes(&self) -> Zeroizing<Vec<u8>> {
        Zeroizing::new(self.bytes(0..self.len.div_ceil(8)))
    }

    /// Reads what [`Self::to_bytes`] wrote for `len` bits.
    pub fn from_bytes(bytes: &[u8], len: usize) -> Result<Self> {
        require(bytes.len() == len.div_ceil(8), "the bytes do not hold that number of bits")?;
        let mut bits = Self::with_capacity(len);
        bits.append_bytes(bytes, len);
        Ok(bits)
    }

    pub(crate) fn with_capacity(bits: usize) -> Self {
        Self { words: Vec::with_capacity(bits.div_ceil(64)), len: 0 }
    }

    /// Makes `len` bits from the words that `word` gives for the indices 0, 1 and so on.
    pub(crate) fn from_words(len: usize, word: impl FnMut(usize) -> u64) -> Self {
        let mut words: Vec<u64> = (0..len.div_ceil(64)).map(word).collect();
        if let Some(last) = words.get_mut(len / 64) {
            *last &= low_bits(len as u32 % 64);
        }
        Self { words, len }
    }

    /// Makes `len` bits from the lowest bit of what `bit` gives for each index.
    pub(crate) fn from_fn(len: usize, mut bit: impl FnMut(usize) -> u64) -> Self {
        Self::from_words(len, |word| {
            let indices = 64 * word..len.min(64 * word + 64);
            indices.fold(0, |word, index| word | (bit(index) & 1) << (index % 64))
        })
    }

    /// A word of the list, which is zero past the end.
    #[inline]
    pub(crate) fn word(&self, index: usize) -> u64 {
        self.words.get(index).copied().unwrap_or(0)
    }

    /// A bit as a number, which is zero past the end.
    #[inline]
    pub(crate) fn bit(&self, index: usize) -> u64 {
        self.word(index / 64) >> (index % 64) & 1
    }

    /// The `width` bits from `start` on, for a width of 1 to 64. They are zero past the end.
    #[inline]
    pub(crate) fn field(&self, start: usize, width: u32) -> u64 {
        let pair = u128::from(self.word(start / 64 + 1)) << 64 | u128::from(self.word(start / 64));
        (pair >> (start % 64)) as u64 & low_bits(width)
    }

    /// Like [`Self::slice`], with zeros past the end.
    pub(crate) fn padded(&self, range: Range<usize>) -> Self {
        Self::from_words(range.len(), |word| self.field(range.start + 64 * word, 64))
    }

    pub(crate) fn zip(&self, other: &Self, combine: impl Fn(u64, u64) -> u64) -> Self {
        assert_eq!(self.len, other.len, "the lists of bits differ in length");
        Self::from_words(self.len, |word| combine(self.words[word], other.words[word]))
    }

    /// Appends the lowest `width` bits of `value`, for a width of 1 to 64.
    #[inline]
    pub(crate) fn push(&mut self, value: u64, width: u32) {
        let (value, used) = (value & low_bits(width), self.len as u32 % 64);
        match self.words.last_mut() {
            Some(last) if used > 0 => {
                *last |= value << used;
                if used + width > 64 {
                    self.push_word(value >> (64 - used));
                }
            }
            _ => self.push_word(value),
        }
        self.len += width as usize;
    }

    pub(crate) fn append(&mut self, other: &Self) {
        self.reserve(other.words.len());
        for (index, &word) in other.words.iter().enumerate() {
            self.push(word, (other.len - 64 * index).min(64) as u32);
        }
    }

    /// Appends the first `len` bits of as many bytes as hold them.
    pub(crate) fn append_bytes(&mut self, bytes: &[u8], len: usize) {
        let (words, rest) = bytes.split_at(len / 64 * 8);
        words.as_chunks().0.iter().for_each(|&word| self.push(u64::from_le_bytes(word), 64));
        for (index, &byte) in rest.iter().enumerate() {
            self.push(byte.into(), (len % 64 - 8 * index).min(8) as u32);
        }
    }

    /// A range of the encoding that starts at a multiple of eight bytes.
    pub(crate) fn bytes(&self, range: Range<usize>) -> Vec<u8> {
        let words = &self.words[range.start / 8..range.end.div_ceil(8)];
        let mut bytes: Vec<u8> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
        bytes.truncate(range.len());
        bytes
    }

    #[inline]
    fn push_word(&mut self, word: u64) {
        self.reserve(1);
        self.words.push(word);
    }

    /// Makes room for more words. A `Vec` that grew by itself would leave an unwiped copy behind.
    #[inline]
    fn reserve(&mut self, words: usize) {
        if self.words.capacity() - self.words.len() < words {
            let mut larger = Vec::with_capacity(self.words.len() + words.max(self.words.len()));
            larger.extend_from_slice(&self.words);
            std::mem::replace(&mut self.words, larger).as_mut_slice().zeroize();
        }
    }
}

impl FromIterator<bool> for Bits {
    fn from_iter<I: IntoIterator<Item = bool>>(bits: I) -> Self {
        let bits = bits.into_iter();
        let mut all = Self::with_capacity(bits.size_hint().0);
        bits.for_each(|bit| all.push(bit.into(), 1));
        all
    }
}

impl Drop for Bits {
    fn drop(&mut self) {
        self.words.as_mut_slice().zeroize();
    }
}

impl fmt::Debug for Bits {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Bits").field("len", &self.len).finish_non_exhaustive()
    }
}
