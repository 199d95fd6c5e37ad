//! Inputs, products and outputs.

use crate::engine::Engine;
use crate::share::{Shares, collect_zeroizing};
use crate::stock::Triple;
use crate::{Channel, Demand, Error, Field, Result, Share};

impl<C: Channel> Engine<C> {
    /// Shares the players' inputs. Each owner broadcasts its values less their masks.
    pub(crate) fn input(&mut self, counts: &[usize], mine: &[Field]) -> Result<Vec<Shares>> {
        let (me, capacity) = (self.context.network.me, self.capacity());
        if counts.len() != self.context.network.players || counts[me] != mine.len() {
            return Err(Error::Misuse(
                "the counts of inputs do not match the players or the values",
            ));
        }
        let needs = counts.iter().enumerate().map(|(owner, &n)| Demand::inputs(owner, n as u64));
        self.restock(&needs.sum())?;

        let mut inputs: Vec<Shares> =
            counts.iter().map(|&count| collect_zeroizing(count, [])).collect();
        for start in (0..counts.iter().copied().max().unwrap_or(0)).step_by(capacity) {
            let now = |owner: usize| counts[owner].saturating_sub(start).min(capacity);
            let stocks = self.masks.iter_mut().enumerate();
            let masks: Vec<_> = stocks.map(|(owner, stock)| stock.take(now(owner))).collect();
            let own = mine.iter().skip(start).zip(&*masks[me]).map(|(&x, mask)| x - mask.value);
            let lists =
                self.context.network.broadcast(Field::encode(own), |i| now(i) * Field::BYTES)?;
            for (owner, (list, masks)) in lists.iter().zip(masks).enumerate() {
                let pairs = masks.iter().zip(Field::decode(list, owner)?);
                inputs[owner].extend(pairs.map(|(mask, rest)| mask.share + self.constant(rest)));
            }
        }
        Ok(inputs)
    }

    /// Multiplies by Beaver's method: with x - a and y - b opened, x·y is c + (x - a)·y + (y -
    /// b)·a.
    pub(crate) fn multiply(&mut self, x: &[Share], y: &[Share]) -> Result<Shares> {
        if x.len() != y.len() {
            return Err(Error::Misuse("the two lists of factors differ in length"));
        }
        let (mut products, step) = (collect_zeroizing(x.len(), []), self.capacity() / 2);
        for (x, y) in x.chunks(step).zip(y.chunks(step)) {
            self.restock(&Demand::products(x.len() as u64))?;
            let triples = self.triples.take(x.len());
            let masked = triples.iter().zip(x).zip(y).flat_map(|((t, &x), &y)| [x - t.a, y - t.b]);
            let opened = self.open_unchecked(&collect_zeroizing(2 * x.len(), masked))?;
            let product = |((t, &y), &[x_a, y_b]): ((&Triple, &Share), &[Field; 2])| {
                t.c + y * x_a + t.a * y_b
            };
            products.extend(triples.iter().zip(y).zip(opened.as_chunks().0).map(product));
        }
        Ok(products)
    }

    /// Opens a random combination of the values times a random secret, which reveals only whether
    /// it is zero.
    pub(crate) fn all_zero(&mut self, shares: &[Share]) -> Result<bool> {
        self.restock(&Demand::zero_checks(1))?;
        let point = self.toss()?;
        let sum = shares.iter().fold(Share::default(), |sum, &share| sum * point + share);
        let triples = self.triples.take(1);
        let Triple { a, b, c } = triples[0];
        let gap = self.open_unchecked(&[sum - b])?[0];
        Ok(self.open(&[c + a * gap])? == [Field::ZERO])
    }

    /// Opens the values to everybody, under masks that only `receiver` can remove.
    pub(crate) fn output(
        &mut self,
        receiver: usize,
        shares: &[Share],
    ) -> Result<Option<Vec<Field>>> {
        self.restock(&Demand::outputs(receiver, shares.len() as u64))?;
        let masks = self.masks[receiver].take(shares.len());
        let masked = shares.iter().zip(&*masks).map(|(&share, mask)| share - mask.share);
        let opened = self.open(&collect_zeroizing(shares.len(), masked))?;
        let values = opened.into_iter().zip(&*masks).map(|(rest, mask)| rest + mask.value);
        Ok((receiver == self.context.network.me).then(|| values.collect()))
    }
}
