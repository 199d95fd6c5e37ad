//! The rows that a search by rank has left, as shared bits in the scratch space.
//!
//! The rows of all parties, and of all rankings of one width, are put end to end. So the number of
//! exchanges grows with neither the parties nor the groups.

use hushmath_job::circuit::{Candidates, Ranking, SEARCHES, searches_of};
use hushmath_member::Error;
use hushmath_twoparty::{Bits, Channel, Shares};

use super::backend::{Back, Failure, Value};
use super::scratch::Extent;

/// A batch is closed once it has this many rows.
pub(super) const BATCH_ROWS: usize = 1 << 17;

/// The candidates of some rankings.
pub(super) struct BitPlanes {
    batches: Vec<Batch>,
    /// The bit that each search chose last. The next count applies it, in the same pass.
    chosen: Vec<Bits>,
}

/// Rows that are worked on together.
struct Batch {
    /// The ranking and the length of each run of rows.
    runs: Vec<(usize, usize)>,
    /// For each bit of the values, lowest first, that bit of all rows.
    planes: Vec<Extent>,
    /// Which rows are left in the first searches, and then in the second. At first all are.
    alive: Option<Extent>,
}

impl BitPlanes {
    /// Takes the rows apart into bits.
    pub(super) fn new<C: Channel>(
        back: &mut Back<'_, C>,
        rankings: &[Ranking<'_, Value>],
    ) -> Result<Self, Failure> {
        let mut blocks = Vec::new();
        for (index, ranking) in rankings.iter().enumerate() {
            blocks.extend(
                ranking.blocks.iter().map(|block| (ranking.scale.value_bits, index, block)),
            );
        }
        blocks.sort_by_key(|&(bits, ..)| bits);
        let mut blocks = blocks.into_iter().peekable();
        let mut batches = Vec::new();
        while let Some(&(bits, ..)) = blocks.peek() {
            let (mut runs, mut values, mut rows) = (Vec::<(usize, usize)>::new(), Vec::new(), 0);
            while let Some((_, ranking, block)) =
                blocks.next_if(|next| next.0 == bits && rows < BATCH_ROWS)
            {
                let [&Value::Kept(extent, primes)] = block.digits[..] else {
                    return Err(Error::bug("rows to rank were not kept whole").into());
                };
                values.push(Shares::from_bytes(&back.scratch.read(extent)?, primes)?);
                rows += block.rows as usize;
                match runs.last_mut() {
                    Some((last, length)) if *last == ranking => *length += block.rows as usize,
                    _ => runs.push((ranking, block.rows as usize)),
                }
            }
            let planes = back.party.decompose(&Shares::concat(&values), bits as u32)?;
            let planes = planes.iter().map(|plane| back.scratch.append(&plane.to_bytes()));
            batches.push(Batch { runs, planes: planes.collect::<Result<_, _>>()?, alive: None });
        }
        let chosen = vec![back.party.constant_bits(false, 1); SEARCHES * rankings.len()];
        Ok(BitPlanes { batches, chosen })
    }
}

impl Batch {
    fn rows(&self) -> usize {
        self.runs.iter().map(|&(_, length)| length).sum()
    }

    /// The search and the length of each run, in the order of [`Batch::alive`].
    fn searches(&self) -> impl Iterator<Item = (usize, usize)> {
        let runs = |side| {
            self.runs.iter().map(move |&(ranking, length)| (SEARCHES * ranking + side, length))
        };
        (0..SEARCHES).flat_map(runs)
    }

    /// One bit of all rows, once for each search.
    fn plane<C: Channel>(&self, back: &mut Back<'_, C>, bit: usize) -> Result<Bits, Failure> {
        let plane = Bits::from_bytes(&back.scratch.read(self.planes[bit])?, self.rows())?;
        Ok(Bits::concat([&plane; SEARCHES]))
    }

    /// The rows that have a 1 at `bit`, of those that agree with what was `chosen` for the bit above.
    fn ones<C: Channel>(
        &mut self,
        back: &mut Back<'_, C>,
        bit: usize,
        chosen: &[Bits],
    ) -> Result<Bits, Failure> {
        let plane = self.plane(back, bit)?;
        if bit + 1 == self.planes.len() {
            return Ok(plane);
        }
        let wanted: Vec<Bits> =
            self.searches().map(|(search, length)| chosen[search].repeat(length)).collect();
        let differs = self.plane(back, bit + 1)?.xor(&Bits::concat(&wanted));
        let mut alive = back.party.not(&differs);
        if let Some(extent) = self.alive {
            let before = Bits::from_bytes(&back.scratch.read(extent)?, alive.len())?;
            alive = back.party.and(&before, &alive)?;
        }
        self.alive = Some(back.scratch.replace(self.alive.unwrap_or_default(), &alive.to_bytes())?);
        Ok(back.party.and(&alive, &plane)?)
    }
}

impl<C: Channel> Candidates<Back<'_, C>> for BitPlanes {
    fn count_ones(
        &mut self,
        back: &mut Back<'_, C>,
        active: &[usize],
        bit: u64,
    ) -> Result<Vec<Value>, Failure> {
        let (bit, primes) = (bit as usize, back.primes());
        let mut totals = vec![back.party.constant(&0.into(), 1, primes); self.chosen.len()];
        for batch in self.batches.iter_mut().filter(|batch| bit < batch.planes.len()) {
            let ones = batch.ones(back, bit, &self.chosen)?;
            let lengths: Vec<usize> = batch.searches().map(|(_, length)| length).collect();
            let most = lengths.iter().max().map_or(0, |&most| most as u64);
            let counts = back.party.count(&ones, &lengths, most, primes)?;
            for (run, (search, _)) in batch.searches().enumerate() {
                totals[search] = back.party.add(&totals[search], &counts.slice(run..run + 1))?;
            }
        }
        Ok(searches_of(active).map(|search| totals[search].clone().into()).collect())
    }

    fn narrow(
        &mut self,
        _: &mut Back<'_, C>,
        active: &[usize],
        _: u64,
        chosen: &[Value],
    ) -> Result<(), Failure> {
        for (search, chosen) in searches_of(active).zip(chosen) {
            let chosen = chosen.of_bit().ok_or_else(|| Error::bug("a test gave no bit"))?;
            self.chosen[search] = chosen.bits.clone();
        }
        Ok(())
    }
}
