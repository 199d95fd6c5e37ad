//! The kernels in plain Rust.

use std::array;

use aes::Aes128Enc;
use aes::cipher::BlockCipherEncrypt;

use super::{Block, Coefficients, Column, Folded, Sums, Tile, xor};

/// How many blocks are encrypted in one call, so that the processor can overlap them.
const AT_ONCE: usize = 16;

fn encrypt(cipher: &Aes128Enc, block: impl Fn(usize) -> Block) -> [Block; AT_ONCE] {
    let mut blocks: [aes::Block; AT_ONCE] = array::from_fn(|index| {
        let [low, high] = block(index).map(u128::from);
        (high << 64 | low).to_le_bytes().into()
    });
    cipher.encrypt_blocks(&mut blocks);
    blocks.map(|block| u128::from_le_bytes(block.into())).map(|x| [x as u64, (x >> 64) as u64])
}

pub(super) fn hash(
    cipher: &Aes128Enc,
    rows: &[Block],
    offset: Block,
    first: u64,
    pads: &mut [Block],
) {
    for start in (0..rows.len()).step_by(AT_ONCE) {
        let inner = encrypt(cipher, |row| xor(rows[start + row], offset));
        for (block, pads) in pads.chunks_exact_mut(rows.len()).enumerate() {
            let tweak = |row| [first + (start + row) as u64, block as u64];
            let outer = encrypt(cipher, |row| xor(inner[row], tweak(row)));
            for row in 0..AT_ONCE {
                pads[start + row] = xor(outer[row], inner[row]);
            }
        }
    }
}

pub(super) fn fold(ciphers: &[Aes128Enc], first: u64, tiles: &mut [Folded]) {
    tiles.fill(Folded::default());
    for (tiles, first) in tiles.chunks_mut(AT_ONCE / 2).zip((first..).step_by(AT_ONCE / 2)) {
        for (index, cipher) in ciphers.iter().enumerate() {
            let stream = encrypt(cipher, |block| [first + block as u64 / 2, block as u64 % 2]);
            for ((all, some), &column) in tiles.iter_mut().zip(stream.as_flattened().as_chunks().0)
            {
                *all = xor(*all, column);
                for bit in (0..4).filter(|bit| index >> bit & 1 == 1) {
                    some[bit] = xor(some[bit], column);
                }
            }
        }
    }
}

/// Transposes each square of 64 by 64 bits, by swapping ever smaller quarters (Eklundh's method),
/// and then puts the squares' rows in order.
#[inline(always)]
pub(super) fn transpose(tile: &mut Tile) {
    let mut squares = *tile;
    for rows in squares.as_chunks_mut::<64>().0 {
        swap_quarters::<32>(rows);
        swap_quarters::<16>(rows);
        swap_quarters::<8>(rows);
        swap_quarters::<4>(rows);
        swap_quarters::<2>(rows);
        swap_quarters::<1>(rows);
    }
    for (transfer, block) in tile.as_flattened_mut().as_chunks_mut().0.iter_mut().enumerate() {
        let (word, row) = (transfer / 64, transfer % 64);
        *block = [squares[row][word], squares[64 + row][word]];
    }
}

#[inline(always)]
fn swap_quarters<const SIZE: usize>(rows: &mut [Column; 64]) {
    let mask = u64::MAX / ((1 << SIZE) + 1);
    for square in rows.chunks_exact_mut(2 * SIZE) {
        let (upper, lower) = square.split_at_mut(SIZE);
        for (a, b) in upper.as_flattened_mut().iter_mut().zip(lower.as_flattened_mut()) {
            let difference = (*a >> SIZE ^ *b) & mask;
            *a ^= difference << SIZE;
            *b ^= difference;
        }
    }
}

#[inline(always)]
pub(super) fn accumulate(
    columns: &[Column],
    coefficients: &Coefficients,
    sums: &mut [Sums],
    product: impl Fn(u64, u64) -> u128,
) {
    for (column, sums) in columns.iter().zip(sums) {
        for (coefficients, sum) in coefficients.iter().zip(sums) {
            *sum = column.iter().zip(coefficients).fold(*sum, |sum, (&a, &b)| sum ^ product(a, b));
        }
    }
}

/// Multiplies polynomials over GF(2) in constant time. In integer products of every fifth bit, the
/// carries stay within the gaps, which are then masked away.
#[inline]
pub(super) fn carryless_product(a: u64, b: u64) -> u128 {
    const EVERY_FIFTH: u128 = 0x2108_4210_8421_0842_1084_2108_4210_8421;
    let part = |word: u64, class: usize| u128::from(word & (EVERY_FIFTH << class) as u64);
    (0..5).fold(0, |product, class| {
        let terms = (0..5).map(|left| part(a, left) * part(b, (5 + class - left) % 5));
        product | terms.fold(0, |sum, term| sum ^ term) & EVERY_FIFTH << class
    })
}
