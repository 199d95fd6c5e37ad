//! Measured noise against the bounds that the parameters rest on.

use hushmath_ring::{Coefficients, Ntt, Poly, Small};
use num_bigint::{BigInt, BigUint};

use super::*;
use crate::MAX_PLAYERS;
use crate::bgv::{Ciphertext, Scheme};
use crate::dealer::decryption::partial;
use crate::dealer::package::Package;
use crate::random::Prg;
use crate::witness::Witness;

/// The coefficients modulo p.
pub(super) fn residues(poly: &Poly<Coefficients>) -> impl Iterator<Item = Field> {
    let reduced = |value: BigInt| (value % Field::MODULUS + Field::MODULUS) % Field::MODULUS;
    poly.to_integers().into_iter().map(move |value| Field::new(reduced(value).try_into().unwrap()))
}

/// Responses at their bounds in every coefficient.
pub(super) fn worst_witness(parameters: &Parameters) -> Witness {
    let mut corner = Witness::unpack(&vec![0; Witness::packed_bytes(parameters.degree())]);
    (0..3).for_each(|part| corner.disturb(part, parameters.response_bits()[part]));
    for doubling in 0..parameters.degree().ilog2() {
        corner.add_shifted(&Witness::unpack(&corner.pack()), 1 << doubling);
    }
    corner
}

pub(super) fn largest(poly: &Poly<Coefficients>) -> BigUint {
    poly.to_integers().iter().map(BigInt::magnitude).max().unwrap().clone()
}

#[test]
fn every_modulus_holds_the_noise_and_is_well_under_the_limit() {
    let both = |players| [Parameters::new(players), Parameters::without_dealer(players)];
    for parameters in (2..=MAX_PLAYERS).flat_map(both).map(Result::unwrap) {
        let modulus: BigUint = parameters.primes().iter().product();
        assert!(parameters.flooded_noise() * 100u8 < modulus * 49u8);
        assert!(parameters.modulus_bits() * 100 <= parameters.security_limit_bits() * 97);
        assert_eq!((parameters.degree(), parameters.proof_rows()), (32768, 3));
    }
    assert!(insecure(2).modulus_bits() > insecure(2).security_limit_bits());
}

#[test]
fn the_noisiest_provable_ciphertexts_decrypt_under_the_flood() {
    for parameters in [Parameters::new(2).unwrap(), insecure(MAX_PLAYERS)] {
        let mut random = Prg::from_system().unwrap();
        let packages = packages(&parameters);
        let (scheme, degree) = (&Scheme::new(&parameters).unwrap(), parameters.degree());
        let mut secret = Poly::zero(&scheme.basis);
        packages.iter().for_each(|package| secret.add_assign(&package.key_shares[0]).unwrap());
        let noise = |parts: &[Poly<Ntt>]| {
            let mut sum = Poly::zero(&scheme.basis);
            for part in parts.iter().rev() {
                sum.mul_assign(&secret).unwrap();
                sum.add_assign(part).unwrap();
            }
            sum.into_coefficients()
        };

        // The worst responses are stretched as far as extraction can.
        let stretch = Small::from_coefficients(vec![2; degree]);
        let stretch = Poly::from_small(&scheme.basis, &stretch).unwrap().into_ntt();
        let worst = packages[0]
            .public_key
            .encrypt(&worst_witness(&parameters))
            .unwrap()
            .0
            .map(|part| part.product(&stretch).unwrap());
        let worst = Ciphertext(worst);
        let (measured, bound) = (largest(&noise(&worst.0)), parameters.proven_noise());
        assert!(measured <= bound && measured << 16 > bound);

        let product = worst.product(&worst).unwrap();
        let exact = noise(&product);
        assert!(largest(&exact) <= parameters.product_noise());

        let mut flooded = Poly::zero(&scheme.basis);
        for (me, Package { key_shares, .. }) in packages.iter().enumerate() {
            let part = partial(scheme, key_shares, me == 0, &product, &mut random).unwrap();
            flooded.add_assign(&part).unwrap();
        }
        let measured = largest(&flooded);
        assert!(
            measured <= parameters.flooded_noise() && measured > parameters.product_noise() << 64
        );
        assert!(scheme.plaintext(flooded).iter().copied().eq(residues(&exact)));
    }
}

fn packages(parameters: &Parameters) -> Vec<Package> {
    let dealt = deal(parameters, &mut rand::rng()).unwrap();
    let scheme = Scheme::new(parameters).unwrap();
    (0..dealt.len()).map(|me| Package::read(&scheme, me, &dealt[me]).unwrap()).collect()
}

#[test]
fn the_key_shares_of_any_but_all_players_are_as_wide_as_the_modulus() {
    let packages = packages(&insecure(3));
    let basis = packages[0].key_shares[0].basis();
    for players in [&[0usize][..], &[1], &[2], &[0, 1], &[0, 2], &[1, 2]] {
        for power in 0..2 {
            let mut sum = Poly::<Ntt>::zero(basis);
            for &player in players {
                sum.add_assign(&packages[player].key_shares[power]).unwrap();
            }
            let bits = largest(&sum.into_coefficients()).bits();
            assert!(bits + 3 >= basis.product().bits(), "{players:?} hold {bits} bits");
        }
    }
}

#[test]
fn every_player_floods_its_own_partial_decryption() {
    let (parameters, mut random) = (insecure(3), Prg::from_system().unwrap());
    let scheme = &Scheme::new(&parameters).unwrap();
    for (me, Package { key_shares, .. }) in packages(&parameters).iter().enumerate() {
        let zero = [(); 3].map(|()| Poly::<Ntt>::zero(&scheme.basis));
        let flood = partial(scheme, key_shares, me == 0, &zero, &mut random).unwrap();
        assert!(largest(&flood) > parameters.product_noise() << 63, "player {me}");
    }
}
