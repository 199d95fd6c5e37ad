//! The negacyclic transform in Hushmath and in the crate `tfhe-ntt`, on the same 49-bit prime.

use std::cell::RefCell;
use std::rc::Rc;

use aligned_vec::AVec;
use hushmath_ring::{Basis, Coefficients, Poly, primes_below};

use crate::Operation;

/// The degrees to compare at.
pub const DEGREES: [usize; 3] = [8192, 16384, 32768];

/// What both libraries may use.
#[derive(Clone, Copy)]
pub enum Instructions {
    /// All that the processor has.
    Best,
    /// Nothing wider than AVX2.
    Avx2,
}

/// Prepares the forward and the inverse transform: first ours, and then the peer's. Returns `None`
/// if the processor lacks the instructions.
///
/// Each side copies its input first. The peer's inverse leaves out the division by N; ours does not.
pub fn operations(instructions: Instructions, degree: usize) -> Option<[Vec<Operation>; 2]> {
    let prime = primes_below(1 << 49, degree).next().unwrap();
    Some(match instructions {
        Instructions::Best => pair(
            &Basis::new(degree, &[prime]).unwrap(),
            tfhe_ntt::prime64::Plan::try_new(degree, prime).unwrap(),
        ),
        Instructions::Avx2 => pair(
            &Basis::on_kernel("avx2", degree, &[prime])?.unwrap(),
            tfhe_ntt_avx2::prime64::Plan::try_new(degree, prime).unwrap(),
        ),
    })
}

fn pair<P: Plan + 'static>(basis: &Basis, plan: P) -> [Vec<Operation>; 2] {
    let poly = Poly::<Coefficients>::uniform(basis, &rand::random(), 0);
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

    let state = &Rc::new((poly, values));
    let ours = vec![
        Operation::new(
            "forward NTT",
            state,
            |(poly, _)| poly.clone().into_ntt(),
            |(poly, _), output| output.into_coefficients().limbs().eq(poly.limbs()),
        ),
        Operation::new(
            "inverse NTT",
            state,
            |(_, values)| values.clone().into_coefficients(),
            |(poly, _), output| output.limbs().eq(poly.limbs()),
        ),
    ];

    let [residues, peer_values] = [&residues, &peer_values].map(|words| aligned(words));
    let scratch = RefCell::new(aligned(&residues));
    let state = &Rc::new(Peer { plan, residues, values: peer_values, scratch });
    let peer = vec![
        Operation::new(
            "forward NTT",
            state,
            |s| s.transform(&s.residues, P::fwd),
            |s, ()| s.scratch.borrow()[..] == s.values[..],
        ),
        Operation::new(
            "inverse NTT",
            state,
            |s| s.transform(&s.values, P::inv),
            |s, ()| {
                s.plan.normalize(&mut s.scratch.borrow_mut());
                s.scratch.borrow()[..] == s.residues[..]
            },
        ),
    ];
    [ours, peer]
}

struct Peer<P> {
    plan: P,
    residues: AVec<u64>,
    values: AVec<u64>,
    scratch: RefCell<AVec<u64>>,
}

impl<P> Peer<P> {
    fn transform(&self, input: &[u64], direction: fn(&P, &mut [u64])) {
        let mut scratch = self.scratch.borrow_mut();
        scratch.copy_from_slice(input);
        direction(&self.plan, &mut scratch);
    }
}

/// Copies words to the start of a cache line, where ours lie too. The peer is slower elsewhere.
fn aligned(words: &[u64]) -> AVec<u64> {
    AVec::from_slice(0, words)
}

/// What the two releases of the peer have in common.
trait Plan {
    fn fwd(&self, words: &mut [u64]);
    fn inv(&self, words: &mut [u64]);
    fn normalize(&self, words: &mut [u64]);
    fn mul_assign_normalize(&self, words: &mut [u64], other: &[u64]);
}

macro_rules! plans {
    ($($plan:ty),*) => {$(
        impl Plan for $plan {
            fn fwd(&self, words: &mut [u64]) {
                self.fwd(words);
            }

            fn inv(&self, words: &mut [u64]) {
                self.inv(words);
            }

            fn normalize(&self, words: &mut [u64]) {
                self.normalize(words);
            }

            fn mul_assign_normalize(&self, words: &mut [u64], other: &[u64]) {
                self.mul_assign_normalize(words, other);
            }
        }
    )*};
}

plans!(tfhe_ntt::prime64::Plan, tfhe_ntt_avx2::prime64::Plan);
