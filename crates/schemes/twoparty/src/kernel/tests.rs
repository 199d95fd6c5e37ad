//! Each kernel against its definition, and against its portable twin.

use std::array;

use aes::cipher::BlockCipherEncrypt;
use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};

use super::*;

fn aes(key: u128, [low, high]: Block) -> Block {
    let mut block = (u128::from(high) << 64 | u128::from(low)).to_le_bytes().into();
    Aes128Enc::new(&key.to_le_bytes().into()).encrypt_block(&mut block);
    let block = u128::from_le_bytes(block.into());
    [block as u64, (block >> 64) as u64]
}

fn schoolbook(a: u64, b: u64) -> u128 {
    (0..64).filter(|bit| b >> bit & 1 == 1).fold(0, |sum, bit| sum ^ u128::from(a) << bit)
}

#[test]
fn the_hash_has_a_tweak_for_each_row_and_block() {
    let rng = &mut StdRng::seed_from_u64(1);
    let (key, offset, rows): (u128, Block, [Block; 48]) = rng.random();
    let first = (1 << 32) - 16;
    let expected: [Block; 3 * 48] = array::from_fn(|index| {
        let inner = aes(key, xor(rows[index % 48], offset));
        xor(aes(key, xor(inner, [first + index as u64 % 48, index as u64 / 48])), inner)
    });
    for cipher in [Cipher::new(key), Cipher::portable(key)] {
        let mut pads = [Block::default(); 3 * 48];
        cipher.hash(&rows, offset, first, &mut pads);
        assert_eq!(pads, expected);
    }
}

#[test]
fn streams_are_folded_by_the_bits_of_their_indices() {
    let seeds: [u128; 16] = StdRng::seed_from_u64(2).random();
    let expected: [Folded; 11] = array::from_fn(|tile| {
        let sum = |mask: usize| {
            let streams = (0..16).filter(|index| index & mask == mask).map(|index| {
                let [[a, b], [c, d]] =
                    [0, 1].map(|half| aes(seeds[index], [5 + tile as u64, half]));
                [a, b, c, d]
            });
            streams.fold(Column::default(), xor)
        };
        (sum(0), [1, 2, 4, 8].map(sum))
    });
    for streams in [Streams::new(&seeds), Streams::portable(&seeds)] {
        let mut folded = [([7; 4], [[7; 4]; 4]); 11];
        streams.fold(5, &mut folded);
        assert_eq!(folded, expected);
    }
}

#[test]
fn transposing_gives_each_transfer_its_bit_of_every_column() {
    let columns: Tile = StdRng::seed_from_u64(3).random();
    for kernel in [transpose, portable::transpose] {
        let mut rows = columns;
        kernel(&mut rows);
        for (transfer, row) in rows.as_flattened().chunks(2).enumerate() {
            for (bit, column) in columns.iter().enumerate() {
                let expected = column[transfer / 64] >> (transfer % 64) & 1;
                assert_eq!(row[bit / 64] >> (bit % 64) & 1, expected);
            }
        }
    }
}

#[test]
fn carryless_products_agree() {
    let rng = &mut StdRng::seed_from_u64(4);
    let (mut columns, mut coefficients, start): ([Column; 9], Coefficients, [Sums; 9]) =
        rng.random();
    (columns[0], coefficients[0]) = ([u64::MAX; 4], [u64::MAX; 4]);
    let run = |kernel: &dyn Fn(&mut [Sums])| {
        let mut sums = start;
        kernel(&mut sums);
        sums
    };
    let by = |product: fn(u64, u64) -> u128| {
        run(&|sums| portable::accumulate(&columns, &coefficients, sums, product))
    };
    assert_ne!(by(schoolbook), start);
    assert_eq!(by(portable::carryless_product), by(schoolbook));
    assert_eq!(run(&|sums| accumulate(&columns, &coefficients, sums)), by(schoolbook));
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("pclmulqdq") {
        let narrow = run(&|sums| assert!(x86::accumulate(&columns, &coefficients, sums)));
        assert_eq!(narrow, by(schoolbook));
    }
}

#[test]
fn sums_are_reduced_in_a_field() {
    // The polynomial is irreducible if x^(2^64) is x and x^(2^32) - x has an inverse.
    let multiply = |a, b| reduce(schoolbook(a, b));
    let square = |a, times| (0..times).fold(a, |a, _| multiply(a, a));
    assert_eq!(square(2, 64), 2);
    let element = square(2, 32) ^ 2;
    assert_eq!((0..64).fold(1, |power, times| multiply(power, square(element, times))), 1);
    assert_eq!(reduce(1 << 64), 0b11011);
}
