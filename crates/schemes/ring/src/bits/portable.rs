//! The loops on bits for any processor.

use super::COINS;

/// Residues are moved as unaligned words of this size, which can reach past the last useful byte.
const WORD: usize = size_of::<u64>();
/// How many residues are packed before they are appended.
const GROUP: usize = 64;

#[inline(always)]
pub(super) fn pack(residues: &[u64], width: usize, out: &mut Vec<u8>) {
    let mut bytes = [0; GROUP * WORD];
    for group in residues.chunks(GROUP) {
        for (index, eight) in group.as_chunks::<8>().0.iter().enumerate() {
            // Fewer than 8 bits wait in `word`, so a residue of 49 more fits.
            let mut word = 0;
            for (place, residue) in eight.iter().enumerate() {
                let (start, end) = (place * width, (place + 1) * width);
                word |= residue << (start % 8);
                bytes[index * width + start / 8..][..WORD].copy_from_slice(&word.to_le_bytes());
                word >>= 8 * (end / 8 - start / 8);
            }
        }
        out.extend_from_slice(&bytes[..group.len() / 8 * width]);
    }
}

#[inline(always)]
pub(super) fn unpack(bytes: &[u8], width: usize, residues: &mut [u64]) {
    let mut padded = [0; 8 * WORD];
    for (index, eight) in residues.as_chunks_mut::<8>().0.iter_mut().enumerate() {
        let rest = &bytes[index * width..];
        let window = rest.first_chunk().unwrap_or_else(|| {
            padded[..rest.len()].copy_from_slice(rest);
            &padded
        });
        for (place, residue) in eight.iter_mut().enumerate() {
            let start = place * width;
            let word: u64 = bytemuck::pod_read_unaligned(&window[start / 8..][..WORD]);
            *residue = (u64::from_le(word) >> (start % 8)) & ((1 << width) - 1);
        }
    }
}

#[inline(always)]
pub(super) fn toss(random: &[[u64; 6]], errors: &mut [[i8; 8]]) {
    let toss = |coins: u64| (coins & ((1 << COINS) - 1)).count_ones() as i8 - (COINS / 2) as i8;
    for (out, words) in errors.iter_mut().zip(random) {
        for (error, &word) in out.iter_mut().zip(words) {
            *error = toss(word);
        }
        // The top 16 bits of each word are still unused.
        for (error, [a, b, c]) in out[6..].iter_mut().zip(words.as_chunks().0) {
            *error = toss(a >> 48 | b >> 48 << 16 | c >> 48 << 32);
        }
    }
}
