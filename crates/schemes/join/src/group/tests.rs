//! Every backend that this processor has, against single operations of `curve25519-dalek`.

use curve25519_dalek::{RistrettoPoint, Scalar};
use num_bigint::BigUint;

use super::{Backend, Group, Point, decode, with_group};
use crate::derive::Key;
use crate::error::Error;

/// Defines a test that runs its body with each backend's group.
macro_rules! for_each_group {
    ($(fn $name:ident($group:ident) $body:block)*) => {$(
        #[test]
        fn $name() {
            fn check($group: impl Group) $body
            for backend in Backend::available() {
                println!("{backend:?}");
                with_group!(backend, |group| check(group));
            }
        }
    )*};
}

for_each_group! {
    fn just_the_encodings_of_points_decode(group) {
        let mut encodings = edge_encodings();
        encodings.extend(hashes(1, 200).as_flattened().as_chunks().0.iter().map(|&(mut bytes): &Point| {
            (bytes[0], bytes[31]) = (bytes[0] & 0xfe, bytes[31] & 0x7f);
            bytes
        }));
        let expected = Vec::from_iter(encodings.iter().map(|bytes| decode(bytes).is_ok()));
        assert_eq!(group.decodable(&encodings), expected);

        encodings.retain(|bytes| decode(bytes).is_ok());
        assert!(encodings.len() > 80);
        let points = encodings.iter().map(|bytes| decode(bytes).unwrap());
        assert_points(group, &group.decode(&encodings).unwrap(), points);
    }

    fn one_bad_encoding_in_any_place_refuses_the_list(group) {
        for place in 0..19 {
            let mut encodings = encode(&points(2, 19));
            encodings[place][31] |= 0x80;
            assert_eq!(group.decode(&encodings).err(), Some(Error::Undecodable));
        }
    }

    fn hashes_map_to_the_same_points(group) {
        let mut hashes = hashes(3, 101);
        let edges = edge_encodings();
        for (edge, other) in edges.iter().zip(edges.iter().rev()) {
            hashes.push([*edge, *other].as_flattened().try_into().unwrap());
            hashes.push([*edge, *edge].as_flattened().try_into().unwrap());
        }
        assert_points(group, &group.map(&hashes), hashes.iter().map(RistrettoPoint::from_uniform_bytes));
    }

    fn any_scalar_multiplies_a_list_of_any_length(group) {
        for (index, factor) in scalars().iter().enumerate() {
            let mut points = points(index as u8, index % 18);
            points.insert(points.len() / 2, RistrettoPoint::default());
            let products = group.multiply(group.decode(&encode(&points)).unwrap(), factor);
            assert_points(group, &products, points.iter().map(|point| point * factor));
        }
    }

    fn each_scalar_multiplies_the_base(group) {
        let (base, scalars) = (points(4, 1)[0], scalars());
        let table = group.table(&base);
        for count in [0, 1, 7, 8, 9, scalars.len()] {
            let products = group.multiply_base(&table, &scalars[..count]);
            assert_points(group, &products, scalars[..count].iter().map(|factor| base * factor));
        }
    }

    // A sum of opposites may be any of the four points of the curve that stand for the identity.
    fn equal_and_opposite_points_add_like_any_others(group) {
        let (hashes, first, mut second) = (hashes(5, 61), points(5, 61), points(6, 61));
        for index in (0..60).step_by(3) {
            (second[index], second[index + 1]) = (first[index], -first[index + 1]);
        }
        let sums = group.add(group.map(&hashes), &group.decode(&encode(&second)).unwrap());
        assert_points(group, &sums, first.iter().zip(&second).map(|(a, b)| a + b));
    }
}

fn assert_points<G: Group>(
    group: G,
    found: &G::Points,
    expected: impl Iterator<Item = RistrettoPoint>,
) {
    let expected = encode(&Vec::from_iter(expected.map(|point| point + point)));
    let mut encodings = vec![[0xff; 32]; expected.len()];
    group.encode_doubles(found, encodings.iter_mut());
    assert_eq!(encodings, expected);
}

fn encode(points: &[RistrettoPoint]) -> Vec<Point> {
    points.iter().map(|point| point.compress().0).collect()
}

fn hashes(seed: u8, count: usize) -> Vec<[u8; 64]> {
    Key::of_join(&[seed; 32]).wide_hashes((0..count as u32).map(u32::to_le_bytes)).to_vec()
}

fn points(seed: u8, count: usize) -> Vec<RistrettoPoint> {
    hashes(seed, count).iter().map(RistrettoPoint::from_uniform_bytes).collect()
}

/// Small scalars and their opposites, each digit in every place, the highest bit, and random ones.
fn scalars() -> Vec<Scalar> {
    let mut scalars = Vec::from([0u8, 1, 7, 8, 9, 16].map(Scalar::from));
    scalars.extend([1u8, 2, 8].map(|small| -Scalar::from(small)));
    for digit in 1..16 {
        let mut bytes = [0x11 * digit; 32];
        bytes[31] = digit;
        scalars.push(Scalar::from_bytes_mod_order(bytes));
    }
    scalars.push(scalars[scalars.len() - 1] + Scalar::ONE);
    scalars.extend(Key::of_join(&[0; 32]).scalars(0..10).iter());
    scalars
}

/// The numbers around 0, p, 2^255 and 2^256, the square roots of −1, and other forms of true encodings.
fn edge_encodings() -> Vec<Point> {
    let top = BigUint::from(1u8) << 255u32;
    let p = &top - 19u8;
    let root = BigUint::from(2u8).modpow(&(&p >> 2u8), &p);
    let mut numbers = vec![&p - &root, root];
    for step in 0..24u8 {
        numbers.extend([step.into(), &p - step, &p + step, &top + step, &top + &top - 1u8 - step]);
    }
    for encoding in encode(&points(7, 4)) {
        let s = BigUint::from_bytes_le(&encoding);
        let inverse = s.modpow(&(&p - 2u8), &p);
        numbers.extend([&p - &s, &p + &s, &top + &s, &p - &inverse, inverse]);
    }
    let bytes = |number: BigUint| {
        let bytes = number.to_bytes_le();
        std::array::from_fn(|index| bytes.get(index).copied().unwrap_or(0))
    };
    numbers.into_iter().map(bytes).collect()
}
