//! Lists of shared integers.

use std::fmt;
use std::ops::Range;

use zeroize::{Zeroize, Zeroizing};

use crate::error::require;
use crate::{MAX_PRIMES, Result};

/// One side's additive shares of a list of integers, modulo the first [`primes`](Self::primes) of a
/// [`Party`](crate::Party)'s moduli. They are wiped when dropped.
#[derive(Clone)]
pub struct Shares {
    pub(crate) residues: Vec<Vec<u64>>,
    len: usize,
}

impl Shares {
    /// Takes a list of residues for each prime. A residue need not be reduced.
    pub fn from_residues(residues: Vec<Vec<u64>>) -> Result<Self> {
        let shares = Self { len: residues.first().map_or(0, Vec::len), residues };
        check_primes(shares.primes())?;
        let same = shares.residues.iter().all(|list| list.len() == shares.len);
        require(same, "the primes have different numbers of residues")?;
        Ok(shares)
    }

    /// A list of residues for each prime.
    pub fn residues(&self) -> &[Vec<u64>] {
        &self.residues
    }

    /// The number of values.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no values.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// How many of the moduli the values have residues for.
    pub fn primes(&self) -> usize {
        self.residues.len()
    }

    /// The values in a range.
    ///
    /// # Panics
    ///
    /// If the range is not within the list.
    pub fn slice(&self, range: Range<usize>) -> Self {
        let residues = self.residues.iter().map(|list| list[range.clone()].to_vec()).collect();
        Self { residues, len: range.len() }
    }

    /// The whole list, which is usually a single value, `count` times over.
    pub fn repeat(&self, count: usize) -> Self {
        let residues = self.residues.iter().map(|list| list.repeat(count)).collect();
        Self { residues, len: self.len * count }
    }

    /// Several lists end to end, with the fewest primes that any of them has. No lists at all give
    /// an empty one with [`MAX_PRIMES`].
    pub fn concat<'a>(lists: impl IntoIterator<Item = &'a Self>) -> Self {
        let lists: Vec<_> = lists.into_iter().collect();
        let primes = lists.iter().map(|list| list.primes()).fold(MAX_PRIMES, usize::min);
        let join = |prime: usize| {
            lists.iter().map(|list| &list.residues[prime][..]).collect::<Vec<_>>().concat()
        };
        let len = lists.iter().map(|list| list.len).sum();
        Self { residues: (0..primes).map(join).collect(), len }
    }

    /// The same values without the primes after the first `primes`.
    pub fn with_primes(&self, primes: usize) -> Self {
        Self { residues: self.residues.iter().take(primes).cloned().collect(), len: self.len }
    }

    /// Eight bytes for each residue, prime after prime.
    pub fn to_bytes(&self) -> Zeroizing<Vec<u8>> {
        let mut bytes = Zeroizing::new(Vec::with_capacity(8 * self.len * self.primes()));
        for list in &self.residues {
            bytes.extend(list.iter().flat_map(|residue| residue.to_le_bytes()));
        }
        bytes
    }

    /// Reads what [`Self::to_bytes`] wrote for this number of primes.
    pub fn from_bytes(bytes: &[u8], primes: usize) -> Result<Self> {
        check_primes(primes)?;
        require(bytes.len().is_multiple_of(8 * primes), "the bytes do not hold whole values")?;
        let (words, len) = (bytes.as_chunks().0, bytes.len() / (8 * primes));
        Ok(Self::from_fn(primes, len, |prime, index| {
            u64::from_le_bytes(words[prime * len + index])
        }))
    }

    /// Makes shares from what `residue` gives for each prime and index.
    pub(crate) fn from_fn(
        primes: usize,
        len: usize,
        residue: impl Fn(usize, usize) -> u64,
    ) -> Self {
        let list = |prime| (0..len).map(|index| residue(prime, index)).collect();
        Self { residues: (0..primes).map(list).collect(), len }
    }

    pub(crate) fn zeros(primes: usize, len: usize) -> Self {
        Self::from_fn(primes, len, |_, _| 0)
    }
}

fn check_primes(primes: usize) -> Result<()> {
    require((1..=MAX_PRIMES).contains(&primes), "shares need 1 to 32 primes")
}

impl Drop for Shares {
    fn drop(&mut self) {
        self.residues.iter_mut().for_each(|list| list.as_mut_slice().zeroize());
    }
}

impl fmt::Debug for Shares {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut shares = f.debug_struct("Shares");
        shares.field("len", &self.len).field("primes", &self.primes()).finish_non_exhaustive()
    }
}
