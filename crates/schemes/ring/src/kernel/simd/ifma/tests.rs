//! The bounds of the arithmetic on 52-bit integers, at their edges.

use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};

use super::lanes::{Near, Steps, divisor, unit};
use super::*;
use crate::kernel::extreme_moduli;

#[test]
fn products_and_reductions_keep_their_bounds_whatever_the_carries() {
    let Some(ifma) = Ifma::detect() else { return };
    let rng = &mut StdRng::seed_from_u64(1);
    for modulus in extreme_moduli() {
        let (prime, p, unit) = (Prime::new(ifma, modulus), modulus.value() as i64, unit(modulus));
        // Reductions change their step at the multiples of P and of 2^48.
        let edges = (0..=8).map(|k| k * unit).chain((0..16).map(|k| k << 48));
        let edges = edges.flat_map(|edge| [edge - 1, edge, edge + 1]);
        let random: Vec<i64> = (0..2000).map(|_| rng.random_range(0..8 * unit)).collect();
        for a in edges.chain(random).filter(|a| (0..8 * unit).contains(a)) {
            let vector: Vector = cast([a + (rng.random::<i64>() << 52); 8]);
            let check = |found: Vector, expected: u64, centre: i64, bound: i64| {
                let offset = cast::<_, [i64; 8]>(found)[0].wrapping_sub(centre) << 12 >> 12;
                assert!((-bound..bound).contains(&offset), "{a} modulo {p}");
                assert_eq!(offset.rem_euclid(p), expected as i64 % p);
            };
            for k in [-1, 1, 3, 4] {
                let (near, centre) = (Near::new(modulus, [k; 8]), k * unit);
                check(prime.reduce(vector, near), a as u64, centre, p);
                check(prime.step(vector, Steps::new(modulus, k)), a as u64, centre, unit);
                for w in [0, 1, p - 1, rng.random_range(0..p)].map(|w| w as u64) {
                    let factor = factor(modulus, w).map(|half| cast([half; 8]));
                    assert_eq!(
                        cast::<_, [u64; 16]>(prime.factor(factor[1])),
                        cast::<_, [u64; 16]>(factor)
                    );
                    let product = prime.add_product(near.centre, vector, factor);
                    let expected = modulus.multiply(a as u64, w);
                    check(product, expected, centre, p);
                    assert_eq!(cast::<_, [u64; 8]>(prime.multiply(vector, factor)), [expected; 8]);
                }
            }
            let quotient = modulus.multiply(a as u64, modulus.invert(divisor(modulus)));
            assert_eq!(cast::<_, [u64; 8]>(prime.divide(vector)), [quotient; 8]);
        }
    }
}
