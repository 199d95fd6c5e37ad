//! Every kernel against schoolbook arithmetic on big integers.

use num_bigint::{BigInt, BigUint};
use num_integer::Integer;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};

use super::{agreed, primes};
use crate::kernel::Kernel;
use crate::*;

fn widths(count: std::ops::Range<usize>) -> impl Strategy<Value = Vec<u32>> {
    prop::collection::vec(prop_oneof![Just(49), 20..=49u32], count)
}

/// Makes a polynomial whose residues are uniform, extreme, or one extreme throughout, depending on
/// the seed.
fn awkward<F>(basis: &Basis, seed: u64) -> Poly<F> {
    let mut rng = StdRng::seed_from_u64(seed);
    let fill = |modulus: Modulus, limb: &mut [u64]| {
        let p = modulus.value();
        let extremes = [p - 1, p / 2, p / 2 + 1, 1, 0];
        limb.fill_with(|| match seed % 3 {
            0 => rng.random_range(0..p),
            1 => extremes[rng.random_range(0..5)],
            _ => extremes[(seed / 3 % 5) as usize],
        });
    };
    Poly::from_limbs(basis, fill).unwrap()
}

fn residues<F>(poly: &Poly<F>) -> Vec<Vec<u64>> {
    poly.limbs().map(<[u64]>::to_vec).collect()
}

#[track_caller]
fn assert_congruent(poly: &Poly<Coefficients>, expected: impl IntoIterator<Item = BigInt>) {
    let expected: Vec<BigInt> = expected.into_iter().collect();
    for (modulus, limb) in poly.basis().moduli().zip(poly.limbs()) {
        let p = BigInt::from(modulus.value());
        let expected: Vec<u64> =
            expected.iter().map(|x| x.mod_floor(&p).try_into().unwrap()).collect();
        assert_eq!(limb, expected);
    }
}

fn schoolbook(a: &[BigInt], b: &[BigInt]) -> Vec<BigInt> {
    let mut product = vec![BigInt::ZERO; a.len()];
    for (i, x) in a.iter().enumerate() {
        for (j, y) in b.iter().enumerate() {
            product[(i + j) % a.len()] += if i + j < a.len() { x * y } else { -x * y };
        }
    }
    product
}

/// Whether `value / divisor` is so near a tie that a converter may round it either way.
fn near_tie(value: &BigInt, divisor: &BigInt) -> bool {
    let distance: BigInt = value.mod_floor(divisor) * 2 - divisor;
    distance.magnitude() << 38u8 <= *divisor.magnitude()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn products_match_schoolbook(log in 7..9u32, widths in widths(1..4), seeds: [u64; 2], terms in 0..20usize) {
        for kernel in Kernel::supported() {
            let basis = Basis::with_kernel(1 << log, &primes(1 << log, &widths), kernel)?;
            let [a, b] = seeds.map(|seed| awkward::<Coefficients>(&basis, seed));
            let expected = schoolbook(&a.to_integers(), &b.to_integers());
            let (mut a, b) = (a.into_ntt(), b.into_ntt());
            let sum = Poly::sum_of_products(&basis, &vec![(&a, &b); terms])?;
            assert_congruent(&sum.into_coefficients(), expected.iter().map(|x| x * terms));
            a.mul_assign(&b)?;
            assert_congruent(&a.into_coefficients(), expected);
        }
    }

    #[test]
    fn pointwise_products_of_extremes_are_exact(widths in widths(1..4), seeds: [u64; 2], terms in 1..40usize) {
        for kernel in Kernel::supported() {
            let basis = Basis::with_kernel(128, &primes(128, &widths), kernel)?;
            let [a, b] = seeds.map(|seed| awkward::<Ntt>(&basis, seed));
            let sum = Poly::sum_of_products(&basis, &vec![(&a, &b); terms])?;
            let mut product = a.clone();
            product.mul_assign(&b)?;
            let [a, b, sum, product] = [&a, &b, &sum, &product].map(residues);
            for (i, p) in basis.moduli().enumerate() {
                for j in 0..128 {
                    prop_assert_eq!(product[i][j], p.multiply(a[i][j], b[i][j]));
                    prop_assert_eq!(sum[i][j], p.multiply(product[i][j], terms as u64));
                }
            }
        }
    }

    #[test]
    fn linear_operations_match_integers(widths in widths(1..4), seeds: [u64; 2], factor: u64, small in prop::collection::vec(any::<i8>(), 128)) {
        for kernel in Kernel::supported() {
            let basis = Basis::with_kernel(128, &primes(128, &widths), kernel)?;
            let [mut a, b] = seeds.map(|seed| awkward::<Coefficients>(&basis, seed));
            let (x, y) = (a.to_integers(), b.to_integers());
            assert_congruent(&a, x.clone());
            assert_congruent(&Poly::from_integers(&basis, &x)?, x.clone());
            a.add_assign(&b)?;
            assert_congruent(&a, (0..128).map(|i| &x[i] + &y[i]));
            a.sub_assign(&b)?;
            a.negate();
            assert_congruent(&a, x.iter().map(|x| -x));
            a.add_small(&Small::from_coefficients(small.clone()))?;
            assert_congruent(&a, (0..128).map(|i| small[i] - &x[i]));
            a.scale(|_| factor);
            assert_congruent(&a, (0..128).map(|i| (small[i] - &x[i]) * factor));
        }
    }

    #[test]
    fn automorphisms_substitute(seed: u64, half in 0..1000usize) {
        let basis = Basis::new(128, &primes(128, &[49, 20]))?;
        let poly = awkward::<Coefficients>(&basis, seed);
        let mut expected = vec![BigInt::ZERO; 128];
        for (i, x) in poly.to_integers().into_iter().enumerate() {
            let power = i * (2 * half + 1);
            expected[power % 128] = if power % 256 < 128 { x } else { -x };
        }
        assert_congruent(&poly.automorphism(2 * half + 1)?, expected);
    }

    #[test]
    fn conversions_match_integers(from in prop_oneof![widths(1..3), widths(3..30)], to in widths(1..4), seed: u64, numerator: u64, switch: bool) {
        let all = primes(128, &[from.clone(), to].concat());
        agreed(|kernel| {
            let whole = Basis::with_kernel(128, &all, kernel).unwrap();
            let to = whole.slice(from.len()..all.len()).unwrap();
            let from = whole.slice(0..from.len()).unwrap();
            let poly = awkward::<Coefficients>(&whole, seed);
            let short = poly.restrict(&from).unwrap();
            let q = BigInt::from(from.product());

            let lifted = Converter::lift(&from, &whole).unwrap().apply(&short).unwrap();
            for (x, lifted) in short.to_integers().into_iter().zip(lifted.to_integers()) {
                assert!(lifted == x || near_tie(&x, &q) && (lifted - x).magnitude() == q.magnitude());
            }

            let (numerator, input) = if switch { (to.product(), &short) } else { (numerator.into(), &poly) };
            let scaled = Converter::scale(&numerator, &from, &to).unwrap().apply(input).unwrap();
            for (x, scaled) in input.to_integers().into_iter().zip(scaled.to_integers()) {
                let x = x * BigInt::from(numerator.clone());
                let is = |value: BigInt| (value - &scaled).is_multiple_of(&to.product().into());
                let (floor, nearest) = (x.div_floor(&q), (&x + &q / 2u8).div_floor(&q));
                assert!(is(nearest) || near_tie(&x, &q) && (is(&floor + 1) || is(floor)));
            }
            (residues(&lifted), residues(&scaled))
        });
    }

    #[test]
    fn gadget_products_match_their_steps(log in 7..10u32, widths in widths(2..30), each in 1..16usize, seeds: [u64; 3]) {
        let (all, count) = (primes(1 << log, &widths), widths.len() - 1);
        for kernel in Kernel::supported() {
            let whole = Basis::with_kernel(1 << log, &all, kernel)?;
            let poly = awkward::<Coefficients>(&whole.slice(0..count)?, seeds[0]);
            let lift = |first: usize| {
                let digit = poly.restrict(&whole.slice(first..count.min(first + each))?)?;
                Ok(Poly::from_integers(&whole, &digit.to_integers())?.into_ntt())
            };
            let digits = (0..count).step_by(each).map(lift).collect::<Result<Vec<_>>>()?;
            let keys: Vec<_> = (0..count as u64).map(|digit| [1, 2].map(|part| awkward(&whole, seeds[part] / 2 + 3 * digit))).collect();
            for (part, sum) in poly.gadget_products(&whole, each, &keys)?.iter().enumerate() {
                let pairs: Vec<_> = digits.iter().zip(keys.iter().map(|key| &key[part])).collect();
                prop_assert_eq!(residues(sum), residues(&Poly::sum_of_products(&whole, &pairs)?.into_coefficients()));
            }
            prop_assert!(poly.gadget_products(&whole, each, &keys[..digits.len() - 1]).is_err());
        }
    }

    #[test]
    fn dropping_one_prime_rounds_exactly(widths in widths(2..4), seed: u64) {
        for kernel in Kernel::supported() {
            let whole = Basis::with_kernel(128, &primes(128, &widths), kernel)?;
            let (dropped, kept) = (whole.slice(0..1)?, whole.slice(1..widths.len())?);
            let (poly, q) = (awkward::<Coefficients>(&whole, seed), BigInt::from(dropped.product()));
            let nearest = poly.to_integers().into_iter().map(|x| (x + &q / 2u8).div_floor(&q));
            assert_congruent(&Converter::scale(&1u8.into(), &dropped, &kept)?.apply(&poly)?, nearest);
        }
    }

    #[test]
    fn packing_is_exact(widths in prop::collection::vec(14..=49u32, 1..3), seed: u64) {
        for kernel in Kernel::supported() {
            let basis = Basis::with_kernel(128, &primes(128, &widths), kernel)?;
            let poly = awkward::<Ntt>(&basis, seed);
            let (mut expected, mut length) = (BigUint::ZERO, 0);
            for (modulus, limb) in basis.moduli().zip(poly.limbs()) {
                for &residue in limb {
                    expected |= BigUint::from(residue) << length;
                    length += modulus.bits() as usize;
                }
            }
            let mut bytes = Vec::new();
            poly.pack(&mut bytes);
            prop_assert_eq!(bytes.len() * 8, length);
            prop_assert_eq!(BigUint::from_bytes_le(&bytes), expected);
            prop_assert_eq!(residues(&Poly::<Ntt>::unpack(&basis, &bytes)?), residues(&poly));
        }
    }
}

#[test]
fn transforms_evaluate_at_the_roots_at_every_degree() {
    for degree in (7..=16).map(|log| 1 << log) {
        let primes = [primes(degree, &[49]), primes_from(0, degree).take(1).collect()].concat();
        agreed(|kernel| {
            let basis = &Basis::with_kernel(degree, &primes, kernel).unwrap();
            let results = (0..15).map(|seed| {
                let poly = awkward::<Coefficients>(basis, seed);
                let values = poly.clone().into_ntt();
                for ((p, limb), values) in basis.moduli().zip(poly.limbs()).zip(values.limbs()) {
                    let exponent = (2 * 7919 * seed + 1) % (2 * degree as u64);
                    let point = p.power(p.root(degree), exponent);
                    let horner = |sum, &x| (p.multiply(sum, point) + x) % p.value();
                    let expected = limb.iter().rev().fold(0, horner);
                    assert_eq!(values[basis.position(exponent as usize)], expected);
                }
                assert_eq!(residues(&values.clone().into_coefficients()), residues(&poly));
                (residues(&values), residues(&awkward::<Ntt>(basis, seed).into_coefficients()))
            });
            results.collect::<Vec<_>>()
        });
    }
}

/// The transforms with IFMA start at N = 4096, and their bounds depend on how a prime divides 2^49.
#[test]
fn kernels_agree_on_long_limbs_for_primes_of_any_size() {
    for degree in [4096, 8192] {
        let limits = [64, 56, 48, 33, 32, 22, 1].map(|sixty_fourths: u64| sixty_fourths << 43);
        let primes = limits.map(|limit| primes_below(limit, degree).next().unwrap());
        let primes = [&primes[..], &[65537]].concat();
        agreed(|kernel| {
            let basis = &Basis::with_kernel(degree, &primes, kernel).unwrap();
            [0, 1, 2, 5, 8].map(|seed| {
                let poly = awkward::<Coefficients>(basis, seed);
                let keys = vec![[seed, 3].map(|seed| awkward(basis, seed)); primes.len()];
                let sums = poly.gadget_products(basis, 1 + seed as usize % 4, &keys).unwrap();
                let inverse = awkward::<Ntt>(basis, seed).into_coefficients();
                (residues(&poly.to_ntt()), residues(&inverse), sums.each_ref().map(residues))
            })
        });
    }
}

#[test]
fn digits_add_up_under_their_weights() {
    for kernel in Kernel::supported() {
        let basis = Basis::with_kernel(128, &primes(128, &[49, 30]), kernel).unwrap();
        let low: Vec<u64> = (0..128).map(|index| (1 << 49) - 1 - index).collect();
        let high: Vec<u64> = (0..128).map(|index| index << 42).collect();
        let weight = |row, q: Modulus| if row == 0 { 1 } else { q.negate(1 << 49) };
        let poly = Poly::from_digits(&basis, &[&low, &high], weight).unwrap();
        let expected = low.iter().zip(&high).map(|(&low, &high)| low - (BigInt::from(high) << 49));
        assert_congruent(&poly, expected);

        let refusal = |row: &[u64]| Poly::from_digits(&basis, &[row], weight).unwrap_err();
        assert_eq!(refusal(&[1 << 49; 128]), Error::Unreduced);
        assert_eq!(refusal(&low[1..]), Error::Length { expected: 128, found: 127 });
    }
}
