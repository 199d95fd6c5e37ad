//! Making triples, masks and bits: what is the same with a dealer and without.

use rayon::prelude::*;

use crate::engine::{Engine, Supply};
use crate::random::{Prg, SEED_BYTES};
use crate::share::collect_zeroizing;
use crate::stock::{Batch, Mask, Runs, Triple};
#[cfg(test)]
use crate::tests::hooks::{Point, tamper};
use crate::{Channel, Check, Demand, Error, Field, Result, Share};

impl<C: Channel> Engine<C> {
    /// Makes whatever the stock lacks to meet `demand`.
    pub(crate) fn restock(&mut self, demand: &Demand) -> Result<()> {
        if demand.masks.keys().any(|&owner| owner >= self.context.network.players) {
            return Err(Error::Misuse("a mask's owner is not one of the players"));
        }
        loop {
            let bits = self.bits.shortfall(demand.bits);
            let runs = self.missing_runs(demand, bits);
            if runs.triples > 0 || runs.masks.iter().any(|&runs| runs > 0) {
                let Batch { kept, spent, masks } = match &self.supply {
                    Supply::LowGear(supply) => supply.batch(&mut self.context, &runs),
                    Supply::Dealt(supply) => supply.batch(&mut self.context, &runs),
                }?;
                if !kept.is_empty() {
                    self.sacrifice(&kept, &spent)?;
                    self.triples.add(kept);
                }
                for (owner, shares) in masks {
                    self.rerandomize_masks(owner, &shares)?;
                }
            } else if bits > 0 {
                self.make_bits(bits.min(self.capacity() as u64) as usize)?;
            } else {
                return Ok(());
            }
        }
    }

    fn missing_runs(&self, demand: &Demand, bits: u64) -> Runs {
        let triples = self.triples.shortfall(demand.triples.saturating_add(bits));
        let masks =
            demand.masks.iter().map(|(&owner, &count)| (owner, self.masks[owner].shortfall(count)));
        self.context.scheme.parameters.runs(&Demand { triples, bits: 0, masks: masks.collect() })
    }

    /// Checks each triple (a, b, c) by sacrificing a triple (f, g, h), whose g may be b. With errors
    /// e in c and e' in h, the residue is t·e - e'.
    ///
    /// The residues are never opened. Without a dealer, a cheater can make e a peer's secret key. It
    /// would read that peer's share of the MAC key with it, in time to forge the opening.
    fn sacrifice(&mut self, kept: &[Triple], spent: &[Triple]) -> Result<()> {
        let (t, pairs) = (self.toss()?, || kept.iter().zip(spent));
        let masked = pairs().flat_map(|(kept, spent)| [kept.a * t - spent.a, kept.b - spent.b]);
        let opened = self.open_unchecked(&collect_zeroizing(2 * kept.len(), masked))?;
        let residue = |((kept, spent), &[rho, sigma]): ((&Triple, &Triple), &[Field; 2])| {
            kept.c * t - spent.c - spent.a * sigma - spent.b * rho - self.constant(sigma * rho)
        };
        let residues =
            collect_zeroizing(kept.len(), pairs().zip(opened.as_chunks().0).map(residue));
        self.require_zero(Check::Sacrifice, &residues)
    }

    /// Stocks input masks, after re-randomising their shares.
    ///
    /// At first the owner's share is a mask's whole value, so opening a sum of inputs would show
    /// each term. The owner therefore hands every peer a random part of it, as a seed.
    fn rerandomize_masks(&mut self, owner: usize, shares: &[Share]) -> Result<()> {
        let (me, players) = (self.context.network.me, self.context.network.players);
        let seeds: Vec<_> =
            (0..players).filter(|_| me == owner).map(|_| self.context.random.seed()).collect();
        let payload = |peer: usize| seeds.get(peer).map_or(Vec::new(), |seed| seed.to_vec());
        let payloads = (0..players).map(payload).collect();
        let received =
            self.context.network.scatter(payloads, |i| usize::from(i == owner) * SEED_BYTES)?;

        let whole = shares.iter().map(|&share| Mask { share, value: share.value });
        let mut masks = collect_zeroizing(shares.len(), whole);
        let given = seeds.iter().map(|seed| (&seed[..], -Field::ONE));
        for (seed, sign) in given.chain([(&received[owner][..], Field::ONE)]) {
            let parts = Prg::new(seed).fields(shares.len());
            masks.iter_mut().zip(&*parts).for_each(|(mask, &part)| mask.share.value += part * sign);
        }
        self.masks[owner].add(masks);
        Ok(())
    }

    /// Turns triples into bits. Opening a² = c + a·(a - b) leaves only the sign of a hidden.
    fn make_bits(&mut self, count: usize) -> Result<()> {
        let triples = self.triples.take(count);
        let gaps =
            self.open_unchecked(&collect_zeroizing(count, triples.iter().map(|t| t.a - t.b)))?;
        let squares =
            collect_zeroizing(count, triples.iter().zip(gaps).map(|(t, gap)| t.c + t.a * gap));
        #[cfg(test)]
        let squares = tamper(Point::Squares, squares);
        let squares = self.open_unchecked(&squares)?;
        self.check_macs(Check::Mac)?;

        // Zero has no inverse root. Its triple gives no bit, and `restock` makes up for that.
        let roots: Vec<_> = squares.into_par_iter().map(Field::inverse_square_root).collect();
        let half = self.constant(Field::HALF);
        let bit = |(t, root): (&Triple, Option<Field>)| Some(t.a * (root? * Field::HALF) + half);
        self.bits.add(collect_zeroizing(count, triples.iter().zip(roots).filter_map(bit)));
        Ok(())
    }
}
