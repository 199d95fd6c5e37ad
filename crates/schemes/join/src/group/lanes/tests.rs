//! The field at the bounds of its limbs, against big integers.

use num_bigint::BigUint;

use super::field::{Element, Wide, sum};
use super::limbs::{LIMB_BITS, Limbs};
use super::multiplier::Multiplier;
use super::vector::Vector;
use super::{Avx2, Avx512, Ifma};
use crate::derive::Key;

#[test]
fn extreme_limbs_give_true_results_within_their_bounds() {
    Ifma::detect().into_iter().for_each(check_extremes);
    Avx512::detect().into_iter().for_each(check_extremes);
    Avx2::detect().into_iter().for_each(check_extremes);
}

fn check_extremes<V: Multiplier>(vector: V) {
    let p = (BigUint::from(1u8) << 255u32) - 19u8;
    let tight = (1 << LIMB_BITS) + (1 << 18);
    let mut stream = Key::of_join(&[0; 32]).stream();
    // Lane 0 has the largest limbs. The others mix the ends of the range with the limbs of p.
    let mut draw = |bound: u64| {
        let mut limbs = [vector; 5];
        for (i, limb) in limbs.iter_mut().enumerate() {
            for (lane, value) in limb.lanes_mut().iter_mut().enumerate() {
                let mut bytes = [0; 8];
                stream.fill(&mut bytes);
                let (random, full) = (u64::from_le_bytes(bytes), (1 << LIMB_BITS) - 1);
                *value = match (lane, random >> 62) {
                    (0, _) | (3.., 0) => bound - 1,
                    (1, _) if i == 0 => full - 20 + random % 24,
                    (1, _) | (3.., 1) => full,
                    (2, _) | (3.., 2) => random % 2 * (random % bound),
                    _ => random % bound,
                };
            }
        }
        limbs
    };
    let assert_value = |found: Element<V>, expected: &dyn Fn(usize) -> BigUint| {
        assert_under::<V>(&found.0, tight);
        let mut bytes = vec![[0; 32]; V::LANES];
        V::store(&found.to_words(), bytes.iter_mut());
        for (lane, bytes) in bytes.iter().enumerate() {
            assert_eq!(BigUint::from_bytes_le(bytes), expected(lane) % &p);
        }
    };

    for _ in 0..200 {
        let [a, b] = [(); 2].map(|()| Element::<V>(draw(tight)));
        let of = value::<V>;
        assert_value(a, &|lane| of(&a.0, lane));
        for (wide, other) in [(a.wide_product(&b), b), (a.wide_square(), a)] {
            assert_under::<V>(&wide.0, 1 << 59);
            assert_value(wide.carry(), &|lane| of(&a.0, lane) * of(&other.0, lane));
        }

        let terms = [(); 3].map(|()| Wide::<V>(draw(1 << 59)));
        let total = |lane| terms.iter().map(|term| of(&term.0, lane)).sum::<BigUint>();
        let zero = Element::zero(vector).wide();
        assert_value(sum(terms, [zero]), &total);
        assert_value(sum([zero], terms), &|lane| &p - total(lane) % &p);
    }
}

fn assert_under<V: Multiplier>(limbs: &Limbs<V>, bound: u64) {
    for (i, limb) in limbs.iter().enumerate() {
        assert!(limb.lanes().iter().all(|&value| value < bound), "limb {i}: {:?}", limb.lanes());
    }
}

fn value<V: Multiplier>(limbs: &Limbs<V>, lane: usize) -> BigUint {
    let terms = limbs.iter().enumerate();
    terms.map(|(i, limb)| BigUint::from(limb.lanes()[lane]) << (i as u32 * LIMB_BITS)).sum()
}
