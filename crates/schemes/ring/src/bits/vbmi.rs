//! The loops on bits for AVX-512 with VBMI, whose permutation of bytes moves eight residues at once.
//!
//! Calling code for instructions that are detected at run time, and masked loads, need `unsafe`.
#![allow(unsafe_code)]

use std::arch::x86_64::*;
use std::array::from_fn;

use bytemuck::cast;

use super::COINS;
use crate::kernel::Ifma;

/// How many vectors are packed before they are appended.
const GROUP: usize = 32;

/// Defines functions that are compiled for the instructions.
macro_rules! with_instructions {
    ($(fn $name:ident($($argument:ident: $kind:ty),*) $body:block)*) => {
        $(pub(super) fn $name(_: Ifma, $($argument: $kind),*) {
            #[target_feature(enable = "avx512f,avx512bw,avx512vbmi,avx512vpopcntdq")]
            fn enabled($($argument: $kind),*) $body
            // SAFETY: The token proves the instructions present.
            unsafe { enabled($($argument),*) }
        })*
    };
}

with_instructions! {
    // A residue has at least 8 bits, so only neighbours share a byte. The even residues are moved to
    // their bytes by one permutation, and the odd ones by another.
    fn pack(residues: &[u64], width: usize, out: &mut Vec<u8>) {
        let (mut sources, mut masks) = ([[0u8; 64]; 2], [0u64; 2]);
        for place in 0..8 {
            let bytes = place * width / 8..((place + 1) * width).div_ceil(8);
            for (byte, source) in bytes.zip(8 * place as u8..) {
                sources[place % 2][byte] = source;
                masks[place % 2] |= 1 << byte;
            }
        }
        let (sources, shifts): ([__m512i; 2], _) = (cast(sources), shifts(width));
        let mut bytes = [0; GROUP * 64];
        for group in residues.as_chunks::<8>().0.chunks(GROUP) {
            for (index, &eight) in group.iter().enumerate() {
                let shifted = _mm512_sllv_epi64(cast(eight), shifts);
                let even = _mm512_maskz_permutexvar_epi8(masks[0], sources[0], shifted);
                let odd = _mm512_maskz_permutexvar_epi8(masks[1], sources[1], shifted);
                let packed: [u8; 64] = cast(_mm512_or_si512(even, odd));
                bytes[index * width..][..64].copy_from_slice(&packed);
            }
            out.extend_from_slice(&bytes[..group.len() * width]);
        }
    }

    fn unpack(bytes: &[u8], width: usize, residues: &mut [u64]) {
        let sources = cast::<[u8; 64], _>(from_fn(|byte| (byte / 8 * width / 8 + byte % 8) as u8));
        let (shifts, low) = (shifts(width), _mm512_set1_epi64((1 << width) - 1));
        for (eight, packed) in residues.as_chunks_mut::<8>().0.iter_mut().zip(bytes.chunks_exact(width)) {
            let spread = _mm512_permutexvar_epi8(sources, load(packed));
            *eight = cast(_mm512_and_si512(_mm512_srlv_epi64(spread, shifts), low));
        }
    }

    // Six lanes take the words themselves, and each other lane the top two bytes of three words.
    fn toss(random: &[[u64; 6]], errors: &mut [[i8; 8]]) {
        let sources = cast::<[u8; 64], _>(from_fn(|byte| match (byte / 8, byte % 8) {
            (0..6, _) => byte as u8,
            (lane, at) => (8 * (3 * (lane - 6) + at / 2) + 6 + at % 2) as u8,
        }));
        let coins = _mm512_set1_epi64((1 << COINS) - 1);
        let half = _mm512_set1_epi64((COINS / 2).into());
        for (out, words) in errors.iter_mut().zip(random) {
            let spread = _mm512_permutexvar_epi8(sources, load(bytemuck::bytes_of(words)));
            let heads = _mm512_popcnt_epi64(_mm512_and_si512(spread, coins));
            let narrow: [[i8; 8]; 2] = cast(_mm512_cvtepi64_epi8(_mm512_sub_epi64(heads, half)));
            *out = narrow[0];
        }
    }
}

/// For each of eight residues, the bit of its first byte at which it starts.
fn shifts(width: usize) -> __m512i {
    cast::<[u64; 8], _>(from_fn(|place| (place * width % 8) as u64))
}

/// Loads fewer than 64 bytes, with zeros after them.
#[target_feature(enable = "avx512f,avx512bw")]
fn load(bytes: &[u8]) -> __m512i {
    // SAFETY: Only the bytes under the mask are read, and it is no longer than the slice.
    unsafe { _mm512_maskz_loadu_epi8((1 << (bytes.len() % 64)) - 1, bytes.as_ptr().cast()) }
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng};

    use super::*;
    use crate::Generator;
    use crate::bits::portable;
    use crate::kernel::Kernel;

    #[test]
    fn every_loop_agrees_with_its_portable_twin() {
        let Kernel::Ifma(ifma) = Kernel::detect() else { return };
        let mut rng = Generator::from_seed([1; 32]);
        for (width, count) in (8..=49).flat_map(|width| [(width, 8), (width, 8 * GROUP + 72)]) {
            let mut residues: Vec<u64> =
                (0..count).map(|_| rng.random_range(0..1 << width)).collect();
            residues[..3].fill((1 << width) - 1);
            let (mut ours, mut twin) = (vec![9], vec![9]);
            pack(ifma, &residues, width, &mut ours);
            portable::pack(&residues, width, &mut twin);
            assert_eq!(ours, twin, "{width}");
            let mut read = [(); 2].map(|()| vec![1; count]);
            unpack(ifma, &twin[1..], width, &mut read[0]);
            portable::unpack(&twin[1..], width, &mut read[1]);
            assert!(read[0] == residues && read[1] == residues, "{width}");
        }
        let random: Vec<[u64; 6]> =
            (0..99).map(|_| rng.random()).chain([[0; 6], [!0; 6]]).collect();
        let (mut ours, mut twin) = ([[0; 8]; 101], [[0; 8]; 101]);
        toss(ifma, &random, &mut ours);
        portable::toss(&random, &mut twin);
        assert_eq!(ours, twin);
        assert_eq!(ours[99..], [[-21; 8], [21; 8]]);
    }
}
