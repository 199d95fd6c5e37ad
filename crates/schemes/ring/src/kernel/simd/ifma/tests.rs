//! The bounds of the arithmetic on 52-bit integers, at their edges.

use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};

use super::inverse::{CENTRES, FLOORS};
use super::lanes::divisor;
use super::*;
use crate::kernel::extreme_moduli;

#[test]
fn products_and_reductions_keep_their_bounds_whatever_the_carries() {
    let Some(ifma) = Ifma::detect() else { return };
    let rng = &mut StdRng::seed_from_u64(1);
    let value = |vector: Vector| cast::<_, [i64; 8]>(vector)[0] << 12 >> 12;
    for modulus in extreme_moduli() {
        let (prime, p) = (Prime::new(ifma, modulus), modulus.value() as i64);
        let (zero, limit) = (prime.zero(), units(modulus, 8));
        let random: Vec<i64> = (0..2000).map(|_| rng.random_range(0..limit)).collect();
        for a in [0, 1, p - 1, p, limit - p, limit - 1].into_iter().chain(random) {
            let vector: Vector = cast([a + (rng.random::<i64>() << 52); 8]);
            let quotient = modulus.multiply(a as u64, modulus.invert(divisor(modulus)));
            let reduced = prime.reduce(zero, prime.encode(zero, vector));
            assert_eq!(cast::<_, [u64; 8]>(reduced), [quotient; 8]);
            for w in [0, 1, p - 1, rng.random_range(0..p)].map(|w| w as u64) {
                let factor = Factor::new(modulus, w);
                let added = prime.decode(prime.add_product(zero, vector, factor.splat(ifma)));
                let product = value(added);
                assert!(product.abs() < p, "{a} times {w} modulo {p}");
                assert_eq!(product.rem_euclid(p) as u64, modulus.multiply(a as u64, w));
                assert_eq!(value(prime.subtract_product(zero, vector, &factor)), -product);
            }
        }
    }
}

#[test]
fn inverse_layers_multiply_and_reduce_only_what_is_in_range() {
    /// Joins siblings, given the least and the greatest value of each in units of P.
    fn join(mut ranges: Vec<[i64; 2]>) {
        while ranges.len() > 1 {
            let butterfly = |[x, y]: &[[i64; 2]; 2]| {
                assert!(y[0] - x[1] >= 0 && y[1] - x[0] <= 8, "{y:?} - {x:?}");
                [x[0] + y[0], x[1] + y[1]]
            };
            ranges = ranges.as_chunks().0.iter().map(butterfly).collect();
        }
        assert!(ranges[0][0] >= 0 && ranges[0][1] <= 8, "{ranges:?}");
    }
    for siblings in [2, 4, 8] {
        join(FLOORS[8 - siblings..].iter().map(|&k| [k, k + 1]).collect());
        join(CENTRES[4 - siblings / 2..].iter().map(|&k| [k - 1, k + 1]).collect());
    }
}
