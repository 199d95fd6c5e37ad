//! The negacyclic transform beside the crate `tfhe-ntt`, on the same 49-bit prime.

// A benchmark that cannot run should stop.
#![allow(clippy::unwrap_used)]

mod race;

use criterion::Criterion;
use hushmath_ring::{Basis, Coefficients, Poly, primes_below};
use tfhe_ntt::prime64::Plan;

fn main() {
    let mut criterion = race::criterion();
    for degree in [8192, 16384, 32768] {
        transforms(&mut criterion, degree);
    }
    criterion.final_summary();
}

fn transforms(criterion: &mut Criterion, degree: usize) {
    let prime = primes_below(1 << 49, degree).next().unwrap();
    let basis = Basis::new(degree, &[prime]).unwrap();
    let plan = Plan::try_new(degree, prime).unwrap();
    let poly = Poly::<Coefficients>::uniform(&basis, &rand::random(), 0);
    let residues = poly.limbs().next().unwrap().to_vec();

    // The two order their values differently, so compare the squares that they lead to.
    let values = poly.clone().into_ntt();
    let square = values.product(&values).unwrap().into_coefficients();
    let mut peer_values = residues.clone();
    plan.fwd(&mut peer_values);
    let mut peer_square = peer_values.clone();
    plan.mul_assign_normalize(&mut peer_square, &peer_values);
    plan.inv(&mut peer_square);
    assert_eq!(square.limbs().next().unwrap(), peer_square);

    // Each side copies its input first. The peer's inverse leaves out the division by N; ours does not.
    let mut scratch = residues.clone();
    let (ours, peer) = (
        || poly.clone().into_ntt(),
        || {
            scratch.copy_from_slice(&residues);
            plan.fwd(&mut scratch);
        },
    );
    race::race(criterion, &format!("forward NTT, N = {degree}"), ours, "tfhe-ntt", peer);
    let (ours, peer) = (
        || values.clone().into_coefficients(),
        || {
            scratch.copy_from_slice(&peer_values);
            plan.inv(&mut scratch);
        },
    );
    race::race(criterion, &format!("inverse NTT, N = {degree}"), ours, "tfhe-ntt", peer);
}
