//! The bounds of lazy reduction, at their edges. Real inputs come nowhere near them.

use bytemuck::Pod;
use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};

use super::ntt::{REDUCING_SPAN, forward_radix4, inverse_radix4};
use super::*;
use crate::kernel::extreme_moduli;

const U: f64 = (1u64 << 49) as f64;

#[test]
fn forward_layers_never_multiply_more_than_the_limit() {
    for layers in 7..=16u32 {
        let grow = |bound: f64, factor: f64| {
            assert!(factor < 8.0, "{layers} layers");
            bound + 0.5 + factor / 16.0
        };
        let mut bound = if layers % 2 == 1 { grow(1.0, 1.0) } else { 1.0 };
        for span in (1..=layers / 2).rev().map(|pass| 1usize << (2 * pass)) {
            let reduces = span == REDUCING_SPAN && span < 1 << layers;
            bound = grow(grow(if reduces { 0.5 } else { bound }, bound), grow(bound, bound));
        }
        assert!(bound < 8.0, "{layers} layers");
    }
}

#[test]
fn operations_are_exact_and_bounded_on_their_largest_inputs() {
    fn check<S: Simd>(simd: S) {
        let rng = &mut StdRng::seed_from_u64(1);
        for modulus in extreme_moduli() {
            for _ in 0..20_000 {
                check_products(simd, modulus, rng);
                check_passes(simd, modulus, rng);
            }
        }
    }
    #[cfg(target_arch = "x86_64")]
    {
        Avx2::detect().into_iter().for_each(check);
        Avx512::detect().into_iter().for_each(check);
    }
    #[cfg(target_arch = "aarch64")]
    Neon::detect().into_iter().for_each(check);
}

fn check_products<S: Simd>(simd: S, modulus: Modulus, rng: &mut StdRng) {
    let (prime, p) = (Prime::new(simd, modulus), modulus.value() as f64);
    let vector = |value: i128| simd.splat(value as f64);
    let (a, b) = (near(8.0 * U, rng), near(p / 2.0, rng));
    let product = prime.multiply(vector(a), vector(b));
    assert_is(product, a * b, modulus, p / 2.0 + (a * b).abs() as f64 / (8.0 * U));
    assert_is(prime.reduce(vector(a)), a, modulus, p / 2.0);

    // The hardest values to centre are the neighbours of an odd multiple of p/2.
    let whole = i128::from(modulus.value());
    let tie = (a / whole - a.signum()) * whole + whole / 2 + rng.random_range(0..2);
    assert_is(prime.reduce(vector(tie)), tie, modulus, p / 2.0);

    for value in [near(p, rng), 0] {
        let words = prime.residues(vector(value));
        assert_eq!(cast_slice::<_, u64>(&[words]), vec![value.rem_euclid(whole) as u64; S::LANES]);
        assert_is(simd.doubles(words), value, modulus, p);
    }

    // Equal terms make the rounding errors pile up.
    let (start, y) = (near(U, rng), near(U / 2.0, rng));
    let mut sum = Sum::new(simd, vector(start));
    for _ in 0..Sum::<S>::TERMS {
        sum.add_product(simd, vector(y), vector(b));
    }
    assert_is(sum.reduce(prime), start + Sum::<S>::TERMS as i128 * y * b, modulus, p / 2.0);
}

fn check_passes<S: Simd>(simd: S, modulus: Modulus, rng: &mut StdRng) {
    let (prime, p) = (Prime::new(simd, modulus), modulus.value() as f64);
    let vector = |value: i128| simd.splat(value as f64);
    let family @ [own, left, right] = [(); 3].map(|()| near(p / 2.0, rng));
    let twiddles = [family.map(vector); 2];
    let times = |x: i128, twiddle: i128| x * twiddle % i128::from(modulus.value());

    // The forward pass that reduces.
    let quad @ [a, b, c, d] = [(); 4].map(|()| near(7.0 * U, rng));
    let mut input = quad.map(vector);
    input[0] = prime.reduce(input[0]);
    let (c, d) = (times(c, own), times(d, own));
    let (upper, lower) = (times(b + d, left), times(b - d, right));
    let expected = [a + c + upper, a + c - upper, a - c + lower, a - c - lower];
    for (found, expected) in
        forward_radix4(prime, [input; 2], twiddles)[0].into_iter().zip(expected)
    {
        assert_is(found, expected, modulus, 2.5 * U);
    }

    let quad @ [a, b, c, d] = [(); 4].map(|()| near(4.0 / 3.0 * U, rng));
    let (upper, lower) = (times(a - b, left), times(c - d, right));
    let expected =
        [a + b + c + d, upper + lower, times(a + b - c - d, own), times(upper - lower, own)];
    let found = inverse_radix4(prime, [quad.map(vector); 2], twiddles)[0];
    for (found, expected) in found.into_iter().zip(expected) {
        assert_is(found, expected, modulus, 4.0 / 3.0 * U);
    }
}

/// An integer of either sign, just under `bound` in magnitude.
fn near(bound: f64, rng: &mut StdRng) -> i128 {
    let largest = bound.ceil() as i128 - 1;
    let magnitude = largest - rng.random_range(0..=(largest >> 6)) * rng.random_range(0..2);
    if rng.random() { magnitude } else { -magnitude }
}

#[track_caller]
fn assert_is(found: impl Pod, expected: i128, modulus: Modulus, bound: f64) {
    let found: f64 = cast_slice(&[found])[0];
    assert!(found.abs() <= bound && found.fract() == 0.0, "{found} exceeds {bound}");
    assert_eq!((found as i128 - expected) % i128::from(modulus.value()), 0);
}
