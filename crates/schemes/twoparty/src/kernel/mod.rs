//! The inner loops of OT extension. Each has a portable form, and faster ones that are chosen at run
//! time by what the processor has.

#[cfg(target_arch = "aarch64")]
mod arm;
mod portable;
#[cfg(test)]
mod tests;
#[cfg(target_arch = "x86_64")]
mod x86;

use aes::Aes128Enc;
use aes::cipher::KeyInit;

/// 128 bits, lowest word first.
pub(crate) type Block = [u64; 2];

/// The transfers in a tile.
pub(crate) const TILE: usize = 256;

/// One bit for each transfer of a tile.
pub(crate) type Column = [u64; TILE / 64];

/// 128 columns or, once transposed, a block for each transfer.
pub(crate) type Tile = [Column; 128];

/// The consistency check is this many independent hashes to GF(2^64).
pub(crate) const CHECKS: usize = 3;

/// For each hash, a public coefficient for each word of a column.
pub(crate) type Coefficients = [Column; CHECKS];

/// For each hash, a sum of carry-less products that is not yet reduced.
pub(crate) type Sums = [u128; CHECKS];

/// The XOR of sixteen streams, and for each bit of their indices the XOR of those where it is set.
pub(crate) type Folded = (Column, [Column; 4]);

/// An AES-128 key, expanded for the fastest code that this processor runs.
pub(crate) enum Cipher {
    /// The `aes` crate uses AES-NI or Arm's instructions if it can, and constant-time code if not.
    Portable(Box<Aes128Enc>),
    #[cfg(target_arch = "x86_64")]
    Vaes(x86::RoundKeys),
}

impl Cipher {
    pub(crate) fn new(key: u128) -> Self {
        #[cfg(target_arch = "x86_64")]
        if let Some(keys) = x86::RoundKeys::new(key) {
            return Self::Vaes(keys);
        }
        Self::portable(key)
    }

    fn portable(key: u128) -> Self {
        Self::Portable(Box::new(Aes128Enc::new(&key.to_le_bytes().into())))
    }

    /// Hashes each of `rows`, XORed with `offset`, to as many blocks as `pads` has room for. The
    /// pads hold every row's first block, then every row's second, and so on. The number of rows
    /// must be a multiple of 16.
    ///
    /// This is the tweakable correlation-robust hash π(π(x) ⊕ tweak) ⊕ π(x) of Guo, Katz, Wang and
    /// Yu (ePrint 2019/074). The tweak is the row's number, counted from `first`, and the block's.
    pub(crate) fn hash(&self, rows: &[Block], offset: Block, first: u64, pads: &mut [Block]) {
        match self {
            Self::Portable(cipher) => portable::hash(cipher, rows, offset, first, pads),
            #[cfg(target_arch = "x86_64")]
            Self::Vaes(keys) => keys.hash(rows, offset, first, pads),
        }
    }
}

/// Sixteen streams of AES in counter mode.
pub(crate) enum Streams {
    Portable(Vec<Aes128Enc>),
    #[cfg(target_arch = "x86_64")]
    Vaes(Box<x86::SixteenKeys>),
}

impl Streams {
    pub(crate) fn new(seeds: &[u128; 16]) -> Self {
        #[cfg(target_arch = "x86_64")]
        if let Some(keys) = x86::SixteenKeys::new(seeds) {
            return Self::Vaes(Box::new(keys));
        }
        Self::portable(seeds)
    }

    fn portable(seeds: &[u128; 16]) -> Self {
        Self::Portable(
            seeds.iter().map(|seed| Aes128Enc::new(&seed.to_le_bytes().into())).collect(),
        )
    }

    /// Folds the streams' bits for each tile from number `first` on.
    pub(crate) fn fold(&self, first: u64, tiles: &mut [Folded]) {
        match self {
            Self::Portable(ciphers) => portable::fold(ciphers, first, tiles),
            #[cfg(target_arch = "x86_64")]
            Self::Vaes(keys) => keys.fold(first, tiles),
        }
    }
}

/// Turns a tile's columns into a block for each transfer, whose bit i comes from column i.
pub(crate) fn transpose(tile: &mut Tile) {
    #[cfg(target_arch = "x86_64")]
    if x86::transpose(tile) {
        return;
    }
    portable::transpose(tile);
}

/// Adds the carry-less products of each column's words and the coefficients to that column's sums.
pub(crate) fn accumulate(columns: &[Column], coefficients: &Coefficients, sums: &mut [Sums]) {
    #[cfg(target_arch = "x86_64")]
    if x86::accumulate_wide(columns, coefficients, sums)
        || x86::accumulate(columns, coefficients, sums)
    {
        return;
    }
    #[cfg(target_arch = "aarch64")]
    if arm::accumulate(columns, coefficients, sums) {
        return;
    }
    portable::accumulate(columns, coefficients, sums, portable::carryless_product);
}

/// Reduces a sum of products modulo x^64 + x^4 + x^3 + x + 1.
pub(crate) fn reduce(sum: u128) -> u64 {
    let fold = |sum: u128| {
        let high = sum >> 64;
        u128::from(sum as u64) ^ high ^ high << 1 ^ high << 3 ^ high << 4
    };
    fold(fold(sum)) as u64
}

#[inline]
pub(crate) fn xor<const N: usize>(a: [u64; N], b: [u64; N]) -> [u64; N] {
    std::array::from_fn(|word| a[word] ^ b[word])
}
