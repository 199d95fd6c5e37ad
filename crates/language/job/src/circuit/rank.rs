//! Finds the value at a rank with no comparison for each row.
//!
//! A *search* keeps the rows that agree with the bits that it has chosen so far. From the top bit
//! down it counts those whose next bit is 1, and compares that one number with the rank. If the
//! rank is lower, the bit is 1. If not, the bit is 0, and the count is taken off the rank.
//!
//! A ranking has two searches, for the ranks on either side of its position. Where they part, the
//! second goes on to the greatest of its rows, so what is left of its position is the fraction by
//! which to interpolate.

use num_bigint::BigInt;

use super::{Backend, RankScale, Test};

/// A search among rows that are sorted from the greatest down, and followed by zeros without end.
///
/// Its result is `unit` times the value at the zero-based rank `position / unit`, interpolated
/// linearly between two ranks.
#[non_exhaustive]
pub struct Ranking<'a, V> {
    /// The rows.
    pub blocks: Vec<KeptRows<'a, V>>,
    /// A single value that is not negative.
    pub position: &'a V,
    /// The unit, and the widths of the values.
    pub scale: RankScale,
}

/// A block of rows, as [`Backend::keep`] gave it.
#[non_exhaustive]
pub struct KeptRows<'a, V> {
    /// How many rows it has.
    pub rows: u64,
    /// Their bits, lowest first. For the clear and for a detour, it has the whole values instead.
    pub digits: Vec<&'a V>,
}

/// The rows that each search has left. Both searches of a ranking are dealt with together.
pub trait Candidates<B: Backend> {
    /// For each of the `active` rankings and each of its searches, the number of rows that are left
    /// and have a 1 at `bit`.
    fn count_ones(
        &mut self,
        backend: &mut B,
        active: &[usize],
        bit: u64,
    ) -> Result<Vec<B::Value>, B::Error>;
    /// Has each of those searches keep the rows that have its `chosen` value at `bit`.
    fn narrow(
        &mut self,
        backend: &mut B,
        active: &[usize],
        bit: u64,
        chosen: &[B::Value],
    ) -> Result<(), B::Error>;
}

/// The number of searches that a ranking has.
pub const SEARCHES: usize = 2;

/// The state of one search.
struct Search<V> {
    position: V,
    /// The bits that are chosen so far, as a number.
    value: V,
}

/// Computes the result of each ranking. They share their rounds of tests and products.
pub fn descend<B: Backend>(
    backend: &mut B,
    rankings: &[Ranking<'_, B::Value>],
    candidates: &mut impl Candidates<B>,
) -> Result<Vec<B::Value>, B::Error> {
    let mut searches = Vec::new();
    for Ranking { position, scale, .. } in rankings {
        for offset in [0, scale.unit] {
            let value = backend.scale(position, &BigInt::ZERO)?;
            searches.push(Search { position: backend.shift(position, &offset.into())?, value });
        }
    }
    let widest = rankings.iter().map(|ranking| ranking.scale.value_bits).max().unwrap_or(0);
    for bit in (0..widest).rev() {
        let active: Vec<usize> =
            (0..rankings.len()).filter(|&index| bit < rankings[index].scale.value_bits).collect();
        let moving =
            || searches_of(&active).map(|search| (search, rankings[search / SEARCHES].scale));
        let (mut passed, mut gaps) = (Vec::new(), Vec::new());
        for ((search, scale), count) in moving().zip(candidates.count_ones(backend, &active, bit)?)
        {
            let rows = backend.scale(&count, &scale.unit.into())?;
            gaps.push(subtract(backend, &searches[search].position, &rows)?);
            passed.push(rows);
        }
        let tests =
            moving().zip(&gaps).map(|((_, scale), gap)| (Test::Negative, gap, scale.position_bits));
        let chosen = backend.test(&tests.collect::<Vec<_>>())?;
        let restored = backend.multiply(&chosen.iter().zip(&passed).collect::<Vec<_>>())?;
        for (index, (search, _)) in moving().enumerate() {
            let step = backend.scale(&chosen[index], &(BigInt::from(1) << bit))?;
            searches[search] = Search {
                position: backend.add(&gaps[index], &restored[index])?,
                value: backend.add(&searches[search].value, &step)?,
            };
        }
        if bit > 0 {
            candidates.narrow(backend, &active, bit, &chosen)?;
        }
    }

    let pairs = searches.as_chunks::<SEARCHES>().0;
    let gaps = pairs.iter().map(|[first, second]| subtract(backend, &first.value, &second.value));
    let gaps: Vec<B::Value> = gaps.collect::<Result<_, _>>()?;
    let fractions = pairs.iter().map(|[_, second]| &second.position);
    let descents = backend.multiply(&fractions.zip(&gaps).collect::<Vec<_>>())?;
    let interpolate = |index: usize| {
        let whole = backend.scale(&pairs[index][0].value, &rankings[index].scale.unit.into())?;
        subtract(backend, &whole, &descents[index])
    };
    (0..rankings.len()).map(interpolate).collect()
}

/// The indices of these rankings' searches, among those of all rankings.
pub fn searches_of(rankings: &[usize]) -> impl Iterator<Item = usize> {
    rankings.iter().flat_map(|ranking| SEARCHES * ranking..SEARCHES * (ranking + 1))
}

pub(super) fn subtract<B: Backend>(
    backend: &mut B,
    a: &B::Value,
    b: &B::Value,
) -> Result<B::Value, B::Error> {
    let minus_b = backend.scale(b, &BigInt::from(-1))?;
    backend.add(a, &minus_b)
}

/// Candidates in any arithmetic, for rows that come as bits: two products for each row and bit.
pub struct ByProducts<'a, V> {
    rankings: &'a [Ranking<'a, V>],
    /// For each search and block, a 1 in the rows that are left. A search has no entries before it
    /// has chosen a bit.
    alive: Vec<Vec<V>>,
    /// The same for those of them that have a 1 at the current bit.
    ones: Vec<Vec<V>>,
}

impl<'a, V> ByProducts<'a, V> {
    /// Starts with every row left.
    pub fn new(rankings: &'a [Ranking<'a, V>]) -> Self {
        let empty = || (0..SEARCHES * rankings.len()).map(|_| Vec::new()).collect();
        ByProducts { rankings, alive: empty(), ones: empty() }
    }

    fn blocks(&self, search: usize) -> &'a [KeptRows<'a, V>] {
        &self.rankings[search / SEARCHES].blocks
    }
}

impl<B: Backend> Candidates<B> for ByProducts<'_, B::Value> {
    fn count_ones(
        &mut self,
        backend: &mut B,
        active: &[usize],
        bit: u64,
    ) -> Result<Vec<B::Value>, B::Error> {
        let mut pairs = Vec::new();
        for search in searches_of(active) {
            let digits = self.blocks(search).iter().map(|block| block.digits[bit as usize]);
            pairs.extend(self.alive[search].iter().zip(digits));
        }
        let mut products = backend.multiply(&pairs)?.into_iter();
        let mut counts = Vec::new();
        for search in searches_of(active) {
            let blocks = self.blocks(search);
            self.ones[search] = match self.alive[search].len() {
                0 => {
                    let copies =
                        blocks.iter().map(|block| backend.keep(block.digits[bit as usize]));
                    copies.collect::<Result<_, _>>()?
                }
                count => products.by_ref().take(count).collect(),
            };
            let mut count =
                backend.scale(self.rankings[search / SEARCHES].position, &BigInt::ZERO)?;
            for ones in &self.ones[search] {
                let more = backend.sum(ones)?;
                count = backend.add(&count, &more)?;
            }
            counts.push(count);
        }
        Ok(counts)
    }

    /// What is left is `zeros + chosen * (ones - zeros)`.
    fn narrow(
        &mut self,
        backend: &mut B,
        active: &[usize],
        _: u64,
        chosen: &[B::Value],
    ) -> Result<(), B::Error> {
        let (mut all_zeros, mut factors) = (Vec::new(), Vec::new());
        for (search, chosen) in searches_of(active).zip(chosen) {
            for (index, ones) in self.ones[search].iter().enumerate() {
                let minus_ones = backend.scale(ones, &BigInt::from(-1))?;
                let zeros = match self.alive[search].get(index) {
                    Some(alive) => backend.add(alive, &minus_ones)?,
                    None => backend.shift(&minus_ones, &BigInt::from(1))?,
                };
                let chosen = backend.spread(chosen, self.blocks(search)[index].rows)?;
                factors.push((chosen, subtract(backend, ones, &zeros)?));
                all_zeros.push(zeros);
            }
        }
        let steps = backend.multiply(&factors.iter().map(|(a, b)| (a, b)).collect::<Vec<_>>())?;
        let mut left = all_zeros.iter().zip(&steps).map(|(zeros, step)| backend.add(zeros, step));
        for search in searches_of(active) {
            self.alive[search] =
                left.by_ref().take(self.ones[search].len()).collect::<Result<_, _>>()?;
        }
        Ok(())
    }
}
