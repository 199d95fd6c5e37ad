//! A generator that is fast at the long requests which samplers make.

use aes::Aes256Enc;
use aes::cipher::{Array, BlockCipherEncrypt, KeyInit};
use rand::rand_core::impls::{next_u32_via_fill, next_u64_via_fill};
use rand::{CryptoRng, RngCore, SeedableRng};
use zeroize::Zeroizing;

use crate::Seed;

const BLOCK_BYTES: usize = 16;

/// AES-256 in counter mode, with a little-endian counter from zero. Each request starts a new block.
pub struct Generator {
    cipher: Aes256Enc,
    counter: u64,
}

impl SeedableRng for Generator {
    type Seed = Seed;

    fn from_seed(seed: Seed) -> Self {
        Self { cipher: Aes256Enc::new((&*Zeroizing::new(seed)).into()), counter: 0 }
    }
}

impl RngCore for Generator {
    fn next_u32(&mut self) -> u32 {
        next_u32_via_fill(self)
    }

    fn next_u64(&mut self) -> u64 {
        next_u64_via_fill(self)
    }

    fn fill_bytes(&mut self, bytes: &mut [u8]) {
        let (blocks, rest) = bytes.as_chunks_mut::<BLOCK_BYTES>();
        for (block, counter) in blocks.iter_mut().zip(self.counter..) {
            *block = u128::from(counter).to_le_bytes();
        }
        self.counter += blocks.len() as u64;
        self.cipher.encrypt_blocks(Array::cast_slice_from_core_mut(blocks));
        if !rest.is_empty() {
            let mut block = Zeroizing::new([0; BLOCK_BYTES]);
            self.fill_bytes(&mut *block);
            rest.copy_from_slice(&block[..rest.len()]);
        }
    }
}

impl CryptoRng for Generator {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn requests_of_any_length_take_the_blocks_of_counter_mode_once_each() {
        let block = |counter: u128| {
            let mut block = counter.to_le_bytes().into();
            Aes256Enc::new(&[7; 32].into()).encrypt_block(&mut block);
            block
        };
        let (mut generator, mut next) = (Generator::from_seed([7; 32]), 0);
        for length in [0, 3, 16, 5000, 8] {
            let mut bytes = vec![0; length];
            generator.fill_bytes(&mut bytes);
            assert!(bytes.into_iter().eq((next..).flat_map(block).take(length)));
            next += length.div_ceil(BLOCK_BYTES) as u128;
        }
    }
}
