//! The inner products of key switching for one limb, fused with the NTT so that they stay in cache.

use bytemuck::cast;

use super::lanes::Prime;
use super::{Operands, RUN, Simd, Transform, runs, runs_mut, words};
use crate::Modulus;
use crate::kernel::operands::{Digit, Source};

/// A product of a residue and a centred one is at most 9U/16. A centred residue and this many stay under 8U.
const LAZY_TERMS: usize = 12;

type Run<S> = [<S as Simd>::Words; RUN];

/// Each digit is lifted as its transform reads it, and is multiplied as the transform ends.
/// Between digits the sums hold the bits of doubles.
#[inline(always)]
pub(in crate::kernel) fn gadget_products<S: Simd>(
    tables: &impl Transform<S>,
    [left, right]: [&mut [u64]; 2],
    digits: &[Digit<'_>],
    scratch: &mut [u64],
) {
    let (simd, modulus) = (tables.simd(), tables.modulus());
    let prime = Prime::new(simd, modulus);
    let place = inlined!(|source| DigitTerm::new(simd, source, modulus));
    for (index, digit) in digits.iter().enumerate() {
        let mut done = 0;
        let finish = inlined!(|span: &mut [S::Words]| {
            let (values, range) = (span.as_chunks().0, done..done + span.len() / RUN);
            let sums =
                [&mut runs_mut::<S>(left)[range.clone()], &mut runs_mut::<S>(right)[range.clone()]];
            let keys = digit.keys.map(|key| &runs::<S>(key)[range.clone()]);
            let kept = inlined!(|total| cast(total));
            let ended = inlined!(|total| prime.residues(prime.reduce(total)));
            match (index, index + 1 == digits.len()) {
                (0, false) => accumulate::<S, false>(prime, values, keys, sums, kept),
                (0, true) => accumulate::<S, false>(prime, values, keys, sums, ended),
                (_, true) => accumulate::<S, true>(prime, values, keys, sums, ended),
                _ if (index + 1) % LAZY_TERMS == 0 => {
                    let reduced = inlined!(|total| cast(prime.reduce(total)));
                    accumulate::<S, true>(prime, values, keys, sums, reduced);
                }
                _ => accumulate::<S, true>(prime, values, keys, sums, kept),
            }
            done = range.end;
        });
        let keys = Operands::new(scratch, digit.keys);
        match &digit.places[..] {
            [] => {}
            [only] => {
                let only = place(only);
                tables.forward_with(scratch, inlined!(move |at, _| only.centred(at)), keys, finish);
            }
            [low, high] => {
                let (low, high) = (place(low), place(high));
                let read = inlined!(move |at, _| high.added(prime, low.centred(at), at));
                tables.forward_with(scratch, read, keys, finish);
            }
            [low, next, middle @ .., high] => {
                let (low, next, high) = (place(low), place(next), place(high));
                next.add_to(prime, scratch, inlined!(|at, _| low.centred(at)));
                for source in middle {
                    place(source).add_to(prime, scratch, inlined!(|_, sum| cast(sum)));
                }
                let read = inlined!(move |at, x| high.added(prime, cast(x), at));
                tables.forward_with(scratch, read, keys, finish);
            }
        }
    }
}

/// One mixed-radix term of a digit: a limb, its prime, and its weight modulo the target prime.
#[derive(Clone, Copy)]
struct DigitTerm<'a, S: Simd> {
    prime: Prime<S>,
    limb: &'a [S::Words],
    weight: S::Vector,
}

impl<'a, S: Simd> DigitTerm<'a, S> {
    #[inline(always)]
    fn new(simd: S, source: &Source<'a>, target: Modulus) -> Self {
        let weight = simd.splat(target.centre(source.factor) as f64);
        Self { prime: Prime::new(simd, source.modulus), limb: words::<S>(source.limb), weight }
    }

    #[inline(always)]
    fn centred(self, at: usize) -> S::Vector {
        self.prime.reduce(self.prime.simd.doubles(self.limb[at]))
    }

    /// Adds this term to `sum`, whose magnitude must be under U, and returns the centred residue.
    #[inline(always)]
    fn added(self, prime: Prime<S>, sum: S::Vector, at: usize) -> S::Vector {
        prime.reduce(prime.simd.add(sum, prime.multiply(self.centred(at), self.weight)))
    }

    /// Adds this term to what `sum` gives for each vector, and stores the doubles' bits in `limb`.
    #[inline(always)]
    fn add_to(self, prime: Prime<S>, limb: &mut [u64], sum: impl Fn(usize, S::Words) -> S::Vector) {
        for (index, run) in runs_mut::<S>(limb).iter_mut().enumerate() {
            for (at, x) in (index * RUN..).zip(run) {
                *x = cast(self.added(prime, sum(at, *x), at));
            }
        }
    }
}

/// Multiplies the values by each key and stores the products in that key's sum. If `ADDS` is set,
/// they are added to what the sum holds already.
#[inline(always)]
fn accumulate<S: Simd, const ADDS: bool>(
    prime: Prime<S>,
    values: &[Run<S>],
    keys: [&[Run<S>]; 2],
    [left, right]: [&mut [Run<S>]; 2],
    store: impl Fn(S::Vector) -> S::Words,
) {
    let simd = prime.simd;
    let operands = left.iter_mut().zip(keys[0]).zip(right.iter_mut().zip(keys[1]));
    for (values, (left, right)) in values.iter().zip(operands) {
        let mut values: [S::Vector; RUN] = cast(*values);
        for x in &mut values {
            *x = prime.reduce(*x);
        }
        for (sum, key) in [left, right] {
            let mut totals = values;
            for i in 0..RUN {
                totals[i] = prime.multiply(simd.doubles(key[i]), values[i]);
                if ADDS {
                    totals[i] = simd.add(totals[i], cast(sum[i]));
                }
            }
            for i in 0..RUN {
                sum[i] = store(totals[i]);
            }
        }
    }
}
