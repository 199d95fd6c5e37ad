//! Decoding, encoding and the map to the group, by the formulas of RFC 9496 and in its letters.

use zeroize::Zeroizing;

use super::edwards::{D, Edwards};
use super::field::Element;
use super::multiplier::Multiplier;
use super::vector::{Words, vectorized};

/// i, a square root of −1.
const SQRT_MINUS_ONE: [u64; 4] =
    [0xc4ee1b274a0ea0b0, 0x2f431806ad2fe478, 0x2b4d00993dfbd7a7, 0x2b8324804fc1df0b];
/// The odd square root of −1 − d.
const SQRT_MINUS_ONE_MINUS_D: [u64; 4] =
    [0x7e97f6a0497b2e1b, 0xaf9d8e0c1b7854bd, 0x0f3cfcc931f5d1fd, 0x376931bf2b8348ac];
/// A square root of 1 / (−1 − d).
const INVERSE_SQRT_MINUS_ONE_MINUS_D: [u64; 4] =
    [0x99c8fdaa805d40ea, 0x9d2f16175a4172be, 0x16c27b91fe01d840, 0x786c8905cfaffca2];

/// The points, and a mask of the lanes that encode one.
pub(super) fn decode<V: Multiplier>(encoding: Words<V>) -> (Edwards<V>, V) {
    let vector = encoding[0];
    vectorized!(vector, {
        let (one, d) = (Element::one(vector), Element::constant(vector, D));
        let s = Element::from_words(encoding);
        let mut is_canonical = vector.splat(u64::MAX);
        for (reduced, given) in s.to_words().into_iter().zip(encoding) {
            is_canonical = is_canonical & reduced.equals(given);
        }

        let s_squared = s.square();
        let (u1, u2) = (one - s_squared, one + s_squared);
        let u2_squared = u2.square();
        let v = -(d * u1.square()) - u2_squared;
        let (inverse_root, is_square) = root_of_ratio(one, v * u2_squared);
        let x_factor = inverse_root * u2;
        let x = ((s + s) * x_factor).abs();
        let y = u1 * inverse_root * x_factor * v;

        let is_refused = s.is_negative() | (x * y).is_negative() | y.is_zero();
        (Edwards::affine(x, y), is_canonical & is_square & is_refused.equals(vector.splat(0)))
    })
}

/// Elligator, on the low 255 bits. The sum of two results is uniform.
pub(super) fn map<V: Multiplier>(hash: Words<V>) -> Edwards<V> {
    let vector = hash[0];
    vectorized!(vector, {
        let (one, d) = (Element::one(vector), Element::constant(vector, D));
        let t = Element::from_words(hash);
        let r = Element::constant(vector, SQRT_MINUS_ONE) * t.square();
        let u = (r + one) * (one - d.square());
        let v = (-one - r * d) * (r + d);
        let (root, is_square) = root_of_ratio(u, v);
        let s = (-(root * t).abs()).replace_if(is_square, &root);
        let c = r.replace_if(is_square, &-one);
        let n = c * (r - one) * (d - one).square() - v;
        let s_squared = s.square();
        Edwards {
            x_numerator: (s + s) * v,
            x_denominator: n * Element::constant(vector, SQRT_MINUS_ONE_MINUS_D),
            y_numerator: one - s_squared,
            y_denominator: one + s_squared,
        }
    })
}

/// Gives `take` the encodings of twice each vector of points, in order.
///
/// Encoding needs a square root of 1 / ((Z² − Y²)·(XY)²). If a doubling has left x as the fraction E / G,
/// then Z² − Y² = (−1 − d)·(EG)² by the curve's equation. So the root is a constant over EG·XY, and
/// one inversion serves all the vectors.
pub(super) fn encode_doubles<V: Multiplier>(points: &[Edwards<V>], mut take: impl FnMut(Words<V>)) {
    let mut doubles = Zeroizing::new(Vec::with_capacity(points.len()));
    let mut inverses = Zeroizing::new(Vec::with_capacity(points.len()));
    for point in points {
        let double = point.doubled(1);
        let coordinates @ [x, y, ..] = double.extended();
        doubles.push(coordinates);
        inverses.push(double.x_numerator * double.x_denominator * x * y);
    }
    invert_all(&mut inverses);
    for (double, inverse) in doubles.iter().zip(inverses.iter()) {
        take(encode(double, inverse));
    }
}

/// Encodes a double from its extended coordinates and the inverse of EG·XY.
fn encode<V: Multiplier>(&[x, y, z, t]: &[Element<V>; 4], inverse: &Element<V>) -> Words<V> {
    let vector = x.vector();
    vectorized!(vector, {
        let i = Element::constant(vector, SQRT_MINUS_ONE);
        let scale = Element::constant(vector, INVERSE_SQRT_MINUS_ONE_MINUS_D);
        let inverse_root = scale * *inverse;
        let (first, second) = (inverse_root * (z + y) * (z - y), inverse_root * x * y);
        let z_inverse = first * second * t;
        let rotates = (t * z_inverse).is_negative();
        let (x, y) = (x.replace_if(rotates, &(i * y)), y.replace_if(rotates, &(i * x)));
        let factor = second.replace_if(rotates, &(first * scale));
        (factor * (z - y.negate_if((x * z_inverse).is_negative()))).abs().to_words()
    })
}

/// Inverts every element, by Montgomery's trick. Zero, which the identity gives, stays zero and
/// spoils no other.
fn invert_all<V: Multiplier>(elements: &mut [Element<V>]) {
    let Some(vector) = elements.first().map(Element::vector) else { return };
    vectorized!(vector, {
        let (zero, one) = (Element::zero(vector), Element::one(vector));
        let mut earlier = Zeroizing::new(Vec::with_capacity(elements.len()));
        let mut product = one;
        for element in &*elements {
            earlier.push(product);
            product = product * element.replace_if(element.is_zero(), &one);
        }
        let mut inverse = product.invert();
        for (element, &earlier) in elements.iter_mut().zip(earlier.iter()).rev() {
            let is_zero = element.is_zero();
            let next = inverse * element.replace_if(is_zero, &one);
            *element = (inverse * earlier).replace_if(is_zero, &zero);
            inverse = next;
        }
    });
}

/// The even square root of u / v if there is one, and else that of i·u / v, with a mask of the lanes
/// of the first kind. If u or v is zero so is the root, which is of the first kind only if u is.
fn root_of_ratio<V: Multiplier>(u: Element<V>, v: Element<V>) -> (Element<V>, V) {
    vectorized!(u.vector(), {
        let i = Element::constant(u.vector(), SQRT_MINUS_ONE);
        // The square of this is u / v times a fourth root of 1.
        let root = u * (u * v).power_for_root();
        let check = v * root.square();
        let (is_u, is_minus_u) = ((check - u).is_zero(), (check + u).is_zero());
        let is_minus_i_u = (check + i * u).is_zero();
        (root.replace_if(is_minus_u | is_minus_i_u, &(i * root)).abs(), is_u | is_minus_u)
    })
}
