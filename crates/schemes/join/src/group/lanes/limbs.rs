//! Products and carries modulo p = 2^255 − 19, in five limbs of 51 bits.
//!
//! Limbs are *tight* if each is under 2^51 + 2^18, and *wide* if each is under 2^59. What passes 2^255
//! wraps around to the lowest limb, times 19.

use super::multiplier::Multiplier;
use super::vector::Vector;

pub(super) type Limbs<V> = [V; 5];

pub(super) const LIMB_BITS: u32 = 51;
const FULL: u64 = (1 << LIMB_BITS) - 1;

/// The limbs of p.
pub(super) const P: Limbs<u64> = [FULL - 18, FULL, FULL, FULL, FULL];

/// A loop over the limbs that is sure to be unrolled, so that its indices and conditions cost nothing.
macro_rules! for_each_limb {
    (|$index:ident| $body:expr) => {
        for_each_limb!($index, $body, 0 1 2 3 4)
    };
    ($index:ident, $body:expr, $($value:literal)*) => {{
        $({
            let $index: usize = $value;
            $body;
        })*
    }};
}

/// The wide product of tight limbs.
#[inline(always)]
pub(super) fn product<V: Multiplier>(a: &Limbs<V>, b: &Limbs<V>) -> Limbs<V> {
    let mut columns = [[a[0].splat(0); 2]; 9];
    for_each_limb!(|i| for_each_limb!(|j| {
        columns[i + j] = V::add_product(columns[i + j], a[i], b[j]);
    }));
    wrap(&columns)
}

/// The wide square of tight limbs.
#[inline(always)]
pub(super) fn square<V: Multiplier>(a: &Limbs<V>) -> Limbs<V> {
    let mut columns = [[a[0].splat(0); 2]; 9];
    for_each_limb!(|i| for_each_limb!(|j| if i < j {
        columns[i + j] = V::add_product(columns[i + j], a[i], a[j]);
    }));
    // Twice a tight limb may not fit the multiplier, so the sums are doubled instead.
    for [lows, highs] in &mut columns {
        (*lows, *highs) = (*lows << 1, *highs << 1);
    }
    for_each_limb!(|i| columns[2 * i] = V::add_product(columns[2 * i], a[i], a[i]));
    wrap(&columns)
}

/// Makes limbs tight. All carry at once: a carry is under 2^13, and 19 times that is under 2^18.
#[inline(always)]
pub(super) fn carry<V: Vector>(limbs: Limbs<V>) -> Limbs<V> {
    let mut tight = limbs;
    for_each_limb!(|i| {
        let (kept, carry) = (split(limbs[i]).0, split(limbs[(i + 4) % 5]).1);
        tight[i] = kept + if i == 0 { times_19(carry) } else { carry };
    });
    tight
}

/// The low 51 bits, and those above them.
#[inline(always)]
pub(super) fn split<V: Vector>(limb: V) -> (V, V) {
    (limb & limb.splat(FULL), limb >> LIMB_BITS)
}

#[inline(always)]
pub(super) fn times_19<V: Vector>(limb: V) -> V {
    limb + (limb << 1) + (limb << 4)
}

/// Wide limbs from the sums of the halves of all products of limbs i and j, for each i + j.
///
/// In units of 2^50, a low half is under 4 and a high half adds under 2.01 to the next column. The lowest
/// limb can be the largest: it has one low half, and 19 times four low and five high halves. That is
/// under 500, and 2^59 is 512. Signed low halves are within ±1, which puts a limb between −77 and 268.
/// Then 64p is added, whose limbs are nearly 128.
#[inline(always)]
fn wrap<V: Multiplier>(columns: &[[V; 2]; 9]) -> Limbs<V> {
    let zero = columns[0][0].splat(0);
    let mut limbs = [zero; 5];
    for_each_limb!(|i| {
        let (mut own, mut wrapped) = (columns[i][0], columns[i + 4][1] << V::HIGH_SHIFT);
        if i > 0 {
            own = own + (columns[i - 1][1] << V::HIGH_SHIFT);
        }
        if i < 4 {
            wrapped = wrapped + columns[i + 5][0];
        }
        // So many low and high halves have gone into this limb.
        let (lows, highs) = ((i + 1 + 19 * (4 - i)) as u64, (i + 19 * (5 - i)) as u64);
        let [low, high] = V::EXCESS;
        let excess = low.wrapping_mul(lows).wrapping_add(high.wrapping_mul(highs) << V::HIGH_SHIFT);
        let padding = if V::LOW_IS_SIGNED { 64 * P[i] } else { 0 };
        limbs[i] = own + times_19(wrapped) + zero.splat(padding.wrapping_sub(excess));
    });
    limbs
}
