//! Preprocessing without a dealer: LowGear, from Overdrive (Keller, Pastro and Rotaru, ePrint
//! 2017/1230).
//!
//! Each player encrypts its share of one factor under a key of its own. Every peer multiplies that
//! by its share of the other factor and sends it back, which leaves the two with shares of the
//! product.
//!
//! Nothing proves that a reply was made in that way. A cheater can add any ciphertext under the same
//! key to it, or one that decrypts to the secret key, and see what follows. So two rules hold here:
//!
//! - What a player has decrypted enters no opening until a check has passed that tells a peer no
//!   more than that it did. A failed check can show more, and so destroys every key.
//! - Each batch of triples has fresh keys. Otherwise a cheater could add the encryption of a triple
//!   that has masked an input since, and test a guess of that input by whether the job goes on.

pub(crate) mod authenticate;
pub(crate) mod keys;

use zeroize::Zeroizing;

use self::authenticate::MacKeys;
use self::keys::OwnKeys;
use crate::context::Context;
use crate::field::Secrets;
use crate::proof::{Proven, Shape};
use crate::share::{Shares, collect_zeroizing};
use crate::stock::{Batch, Runs, Triple};
#[cfg(test)]
use crate::tests::hooks::{Point, tamper};
use crate::{Channel, Field, Result, Share};

/// A run of triples authenticates b, and two pairs of a and a·b.
pub(crate) const LISTS_PER_RUN: usize = 5;
/// The most runs of one owner's masks that share a check.
pub(crate) const MASK_RUNS_AT_ONCE: u64 = 4;

/// What a player keeps between batches.
pub(crate) struct LowGear(MacKeys);

impl LowGear {
    /// Makes the MAC key, and the keys that its shares are encrypted under. Returns this player's
    /// share too.
    pub(crate) fn start(context: &mut Context<impl Channel>) -> Result<(Self, Zeroizing<Field>)> {
        let mac_keys = MacKeys::generate(context)?;
        let share = mac_keys.own_share();
        Ok((Self(mac_keys), share))
    }

    /// Makes some of the runs, triples first.
    pub(crate) fn batch(&self, context: &mut Context<impl Channel>, runs: &Runs) -> Result<Batch> {
        match runs.triples.min(context.scheme.parameters.runs_per_key()) {
            0 => self.masks(context, &runs.masks),
            runs => self.triples(context, runs as usize),
        }
    }

    /// Makes triples in pairs that have the same b, so that one proven ciphertext serves both.
    fn triples(&self, context: &mut Context<impl Channel>, runs: usize) -> Result<Batch> {
        let (count, players) =
            (context.scheme.parameters.triples_per_run(), context.network.players);
        let keys = OwnKeys::generate(context)?;
        let room = || collect_zeroizing(runs * count, []);
        let mut batch = Batch { kept: room(), spent: room(), masks: Vec::new() };
        for b in keys.prove(context, Shape::Full, runs)? {
            let b_slots = context.scheme.slots.evaluate(b.share.clone());
            let [a, c] = random_multiple(context, &keys, &b, &b_slots)?;
            let [f, h] = random_multiple(context, &keys, &b, &b_slots)?;
            let lists: [_; LISTS_PER_RUN] = [&b_slots, &a, &c, &f, &h];
            let values = lists.into_iter().flat_map(|list| &list[..count]).copied();
            let values = collect_zeroizing(LISTS_PER_RUN * count, values);

            let macs = self.0.authenticate(context, &values, &vec![values.len(); players])?;
            let share = |list: usize, slot: usize| {
                let index = list * count + slot;
                let mac = macs.iter().fold(Field::ZERO, |sum, macs| sum + macs[index]);
                Share { value: values[index], mac }
            };
            for slot in 0..count {
                let b = share(0, slot);
                batch.kept.push(Triple { a: share(1, slot), b, c: share(2, slot) });
                batch.spent.push(Triple { a: share(3, slot), b, c: share(4, slot) });
            }
        }
        Ok(batch)
    }

    fn masks(&self, context: &mut Context<impl Channel>, runs: &[u64]) -> Result<Batch> {
        let (me, per_run) = (context.network.me, context.scheme.parameters.masks_per_run());
        let counts: Vec<_> =
            runs.iter().map(|&runs| runs.min(MASK_RUNS_AT_ONCE) as usize * per_run).collect();
        let values = context.random.fields(counts[me]);
        let macs = self.0.authenticate(context, &values, &counts)?;
        let shares = |(owner, macs): (usize, Secrets)| -> (usize, Shares) {
            let value = |index: usize| if owner == me { values[index] } else { Field::ZERO };
            let shares = macs.iter().enumerate().map(|(i, &mac)| Share { value: value(i), mac });
            (owner, collect_zeroizing(macs.len(), shares))
        };
        let owners = macs.into_iter().enumerate().filter(|(_, macs)| !macs.is_empty());
        Ok(Batch { masks: owners.map(shares).collect(), ..Batch::default() })
    }
}

/// Returns the slots of this player's shares of a random a, and of a·b.
fn random_multiple(
    context: &mut Context<impl Channel>,
    keys: &OwnKeys,
    b: &Proven,
    b_slots: &[Field],
) -> Result<[Secrets; 2]> {
    let a = context.random.fields(b_slots.len());
    let mut cross_terms = Zeroizing::new(vec![Field::ZERO; a.len()]);
    for pair in keys.multiply(context, &b.ciphertexts, &a, |_| true)? {
        for part in [pair.withheld, pair.received] {
            cross_terms.iter_mut().zip(part.iter()).for_each(|(sum, &term)| *sum += term);
        }
    }
    let [a, mut product] = [a, cross_terms].map(|values| context.scheme.slots.evaluate(values));
    for ((product, &a), &b) in product.iter_mut().zip(a.iter()).zip(b_slots) {
        *product += a * b;
    }
    #[cfg(test)]
    let product = tamper(Point::Product, product);
    Ok([a, product])
}
