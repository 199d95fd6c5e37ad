//! The kernels with AVX2, VAES and carry-less multiplication. A function that returns false, or no
//! keys, has done nothing because the processor lacks a feature.

// Calling code that needs a feature of the processor is unsafe, and so is viewing words as a vector.
#![allow(unsafe_code)]

use std::arch::x86_64::*;
use std::mem::transmute;

use zeroize::Zeroizing;

use super::{Block, Coefficients, Column, Folded, Sums, Tile, portable};

/// This many vectors go through AES together, which hides the latency of its instructions.
const AT_ONCE: usize = 8;

#[inline(always)]
fn vector(words: Column) -> __m256i {
    // SAFETY: Both types are 32 bytes, for which any bits are valid.
    unsafe { transmute(words) }
}

#[inline(always)]
fn words(vector: __m256i) -> Column {
    // SAFETY: Both types are 32 bytes, for which any bits are valid.
    unsafe { transmute(vector) }
}

#[inline(always)]
fn half(integer: u128) -> __m128i {
    // SAFETY: Both types are 16 bytes, for which any bits are valid.
    unsafe { transmute(integer) }
}

#[inline(always)]
fn integer(half: __m128i) -> u128 {
    // SAFETY: Both types are 16 bytes, for which any bits are valid.
    unsafe { transmute(half) }
}

/// An expanded AES-128 key. One exists only if the processor has AES-NI, AVX2 and VAES.
pub(crate) struct RoundKeys(Zeroizing<[u128; 11]>);

impl RoundKeys {
    pub(super) fn new(key: u128) -> Option<Self> {
        let supported = is_x86_feature_detected!("aes")
            && is_x86_feature_detected!("avx2")
            && is_x86_feature_detected!("vaes");
        // SAFETY: The processor has the features.
        supported.then(|| unsafe { Self::expand(key) })
    }

    pub(super) fn hash(&self, rows: &[Block], offset: Block, first: u64, pads: &mut [Block]) {
        // SAFETY: The keys exist, so the processor has the features.
        unsafe { hash(self, rows, offset, first, pads) }
    }

    #[target_feature(enable = "aes,avx2")]
    fn expand(key: u128) -> Self {
        let mut keys = Zeroizing::new([key; 11]);
        for (round, constant) in [1, 2, 4, 8, 16, 32, 64, 128, 27, 54].into_iter().enumerate() {
            // With the rotated last word in every column, a last round is just SubWord and the XOR.
            let last = _mm_shuffle_epi8(half(keys[round]), _mm_set1_epi32(0x0c0f_0e0d));
            let substituted = integer(_mm_aesenclast_si128(last, _mm_set1_epi32(constant)));
            let pairs = keys[round] ^ keys[round] << 32;
            keys[round + 1] = pairs ^ pairs << 64 ^ substituted;
        }
        Self(keys)
    }
}

/// The keys of [`Streams`](super::Streams).
pub(crate) struct SixteenKeys([RoundKeys; 16]);

impl SixteenKeys {
    pub(super) fn new(seeds: &[u128; 16]) -> Option<Self> {
        RoundKeys::new(0)?;
        // SAFETY: Keys could be made, so the processor has the features.
        Some(Self(seeds.each_ref().map(|&seed| unsafe { RoundKeys::expand(seed) })))
    }

    pub(super) fn fold(&self, first: u64, tiles: &mut [Folded]) {
        // SAFETY: The keys exist, so the processor has the features.
        unsafe { fold(&self.0, first, tiles) }
    }
}

/// Encrypts both blocks of each vector under the key that `keys` gives for the vector's index.
#[inline]
#[target_feature(enable = "avx2,vaes")]
fn encrypt<'a>(
    keys: impl Fn(usize) -> &'a RoundKeys,
    mut state: [__m256i; AT_ONCE],
) -> [__m256i; AT_ONCE] {
    let key = |index, round: usize| _mm256_broadcastsi128_si256(half(keys(index).0[round]));
    for (index, vector) in state.iter_mut().enumerate() {
        *vector = _mm256_xor_si256(*vector, key(index, 0));
    }
    // With the rounds unrolled, the compiler runs short of registers and stops interleaving.
    for round in 1..std::hint::black_box(10).min(10) {
        for (index, vector) in state.iter_mut().enumerate() {
            *vector = _mm256_aesenc_epi128(*vector, key(index, round));
        }
    }
    for (index, vector) in state.iter_mut().enumerate() {
        *vector = _mm256_aesenclast_epi128(*vector, key(index, 10));
    }
    state
}

#[target_feature(enable = "avx2,vaes")]
fn hash(keys: &RoundKeys, rows: &[Block], [low, high]: Block, first: u64, pads: &mut [Block]) {
    let (offset, step) = (vector([low, high, low, high]), vector([2, 0, 2, 0]));
    let groups = rows.as_flattened().as_chunks().0.as_chunks::<AT_ONCE>().0;
    let pads = pads.as_flattened_mut();
    let pads = pads.as_chunks_mut().0.as_chunks_mut::<AT_ONCE>().0;
    for (index, group) in groups.iter().enumerate() {
        let mut inner = [offset; AT_ONCE];
        for (inner, &pair) in inner.iter_mut().zip(group) {
            *inner = _mm256_xor_si256(*inner, vector(pair));
        }
        let (inner, row) = (encrypt(|_| keys, inner), first + (2 * AT_ONCE * index) as u64);
        for (pads, block) in pads[index..].iter_mut().step_by(groups.len()).zip(0..) {
            let (mut outer, mut tweak) = (inner, vector([row, block, row + 1, block]));
            for outer in &mut outer {
                *outer = _mm256_xor_si256(*outer, tweak);
                tweak = _mm256_add_epi64(tweak, step);
            }
            let outer = encrypt(|_| keys, outer);
            for pair in 0..AT_ONCE {
                pads[pair] = words(_mm256_xor_si256(outer[pair], inner[pair]));
            }
        }
    }
}

#[target_feature(enable = "avx2,vaes")]
fn fold(keys: &[RoundKeys; 16], first: u64, tiles: &mut [Folded]) {
    let xor = |a, b| _mm256_xor_si256(a, b);
    for (folded, tile) in tiles.iter_mut().zip(first..) {
        let counters = [vector([tile, 0, tile, 1]); AT_ONCE];
        let mut sums = [_mm256_setzero_si256(); 5];
        for keys in keys.as_chunks::<AT_ONCE>().0 {
            let [a, b, c, d, e, f, g, h] = encrypt(|index| &keys[index], counters);
            let (cd, gh) = (xor(c, d), xor(g, h));
            let efgh = xor(xor(e, f), gh);
            let all = xor(xor(xor(a, b), cd), efgh);
            let odd = xor(xor(b, d), xor(f, h));
            // The top bit of an index is set in the second eight, whose sum is the last one kept.
            sums = [
                xor(sums[0], all),
                xor(sums[1], odd),
                xor(sums[2], xor(cd, gh)),
                xor(sums[3], efgh),
                all,
            ];
        }
        *folded =
            (words(sums[0]), [words(sums[1]), words(sums[2]), words(sums[3]), words(sums[4])]);
    }
}

pub(super) fn transpose(tile: &mut Tile) -> bool {
    let supported = is_x86_feature_detected!("avx2");
    if supported {
        // SAFETY: The processor has the feature.
        unsafe { transpose_avx2(tile) };
    }
    supported
}

/// Takes the portable kernel's steps, three at a time on eight rows that stay in registers.
#[target_feature(enable = "avx2")]
fn transpose_avx2(tile: &mut Tile) {
    let mut squares = [_mm256_setzero_si256(); 128];
    for start in (0..8).chain(64..72) {
        let mut rows = [_mm256_setzero_si256(); 8];
        for (index, row) in rows.iter_mut().enumerate() {
            *row = vector(tile[start + 8 * index]);
        }
        swap_quarters::<32, 4>(&mut rows);
        swap_quarters::<16, 2>(&mut rows);
        swap_quarters::<8, 1>(&mut rows);
        for (index, row) in rows.into_iter().enumerate() {
            squares[start + 8 * index] = row;
        }
    }
    for rows in squares.as_chunks_mut().0 {
        swap_quarters::<4, 4>(rows);
        swap_quarters::<2, 2>(rows);
        swap_quarters::<1, 1>(rows);
    }
    for pair in 0..32 {
        let [a, b] = [squares[2 * pair], squares[2 * pair + 1]];
        let [c, d] = [squares[64 + 2 * pair], squares[65 + 2 * pair]];
        let even = (_mm256_unpacklo_epi64(a, c), _mm256_unpacklo_epi64(b, d));
        let odd = (_mm256_unpackhi_epi64(a, c), _mm256_unpackhi_epi64(b, d));
        tile[pair] = words(_mm256_permute2x128_si256::<0x20>(even.0, even.1));
        tile[32 + pair] = words(_mm256_permute2x128_si256::<0x20>(odd.0, odd.1));
        tile[64 + pair] = words(_mm256_permute2x128_si256::<0x31>(even.0, even.1));
        tile[96 + pair] = words(_mm256_permute2x128_si256::<0x31>(odd.0, odd.1));
    }
}

/// Swaps runs of `SIZE` bits between the rows that are `APART`.
#[inline]
#[target_feature(enable = "avx2")]
fn swap_quarters<const SIZE: i32, const APART: usize>(rows: &mut [__m256i; 8]) {
    let mask = vector([u64::MAX / ((1 << SIZE) + 1); 4]);
    for pair in 0..4 {
        let upper = pair / APART * 2 * APART + pair % APART;
        let (a, b) = (rows[upper], rows[upper + APART]);
        let difference = _mm256_and_si256(_mm256_xor_si256(_mm256_srli_epi64::<SIZE>(a), b), mask);
        rows[upper] = _mm256_xor_si256(a, _mm256_slli_epi64::<SIZE>(difference));
        rows[upper + APART] = _mm256_xor_si256(b, difference);
    }
}

/// Makes one product with each instruction.
pub(super) fn accumulate(
    columns: &[Column],
    coefficients: &Coefficients,
    sums: &mut [Sums],
) -> bool {
    #[target_feature(enable = "pclmulqdq")]
    fn run(columns: &[Column], coefficients: &Coefficients, sums: &mut [Sums]) {
        portable::accumulate(columns, coefficients, sums, |a, b| {
            integer(_mm_clmulepi64_si128::<0>(half(a.into()), half(b.into())))
        });
    }
    let supported = is_x86_feature_detected!("pclmulqdq");
    if supported {
        // SAFETY: The processor has the feature.
        unsafe { run(columns, coefficients, sums) };
    }
    supported
}

/// Makes two products with each instruction.
pub(super) fn accumulate_wide(
    columns: &[Column],
    coefficients: &Coefficients,
    sums: &mut [Sums],
) -> bool {
    #[target_feature(enable = "avx2,vpclmulqdq")]
    fn run(columns: &[Column], coefficients: &Coefficients, sums: &mut [Sums]) {
        for (&column, sums) in columns.iter().zip(sums) {
            for (&coefficients, sum) in coefficients.iter().zip(sums) {
                let (a, b) = (vector(column), vector(coefficients));
                let both = _mm256_xor_si256(
                    _mm256_clmulepi64_epi128::<0x00>(a, b),
                    _mm256_clmulepi64_epi128::<0x11>(a, b),
                );
                let low = _mm_xor_si128(half(*sum), _mm256_castsi256_si128(both));
                *sum = integer(_mm_xor_si128(low, _mm256_extracti128_si256::<1>(both)));
            }
        }
    }
    let supported = is_x86_feature_detected!("avx2") && is_x86_feature_detected!("vpclmulqdq");
    if supported {
        // SAFETY: The processor has the features.
        unsafe { run(columns, coefficients, sums) };
    }
    supported
}
