//! A player's state: the MAC key, the preprocessed material, and the only code that opens shares.

use zeroize::Zeroizing;

use crate::context::Context;
use crate::dealer::Dealt;
use crate::field::Secrets;
use crate::lowgear::LowGear;
use crate::share::collect_zeroizing;
use crate::stock::{Mask, Stock, Triple};
use crate::{Channel, Check, Field, Result, Share};

/// The MAC check of openings is deferred until they would fill this many messages.
const UNCHECKED_MESSAGES: usize = 4;

/// The state of a player that has not failed. Dropping it wipes every secret.
pub(crate) struct Engine<C> {
    pub(crate) context: Context<C>,
    pub(crate) supply: Supply,
    pub(crate) triples: Stock<Triple>,
    pub(crate) bits: Stock<Share>,
    /// The input masks, by the index of the player who knows them.
    pub(crate) masks: Vec<Stock<Mask>>,
    mac_key: Zeroizing<Field>,
    /// For each opening since the last check, a share of its MAC less the key times its value.
    unchecked: Vec<Secrets>,
    unchecked_count: usize,
}

/// Where triples and masks come from.
pub(crate) enum Supply {
    LowGear(Box<LowGear>),
    Dealt(Box<Dealt>),
}

impl<C: Channel> Engine<C> {
    pub(crate) fn new(context: Context<C>, supply: Supply, mac_key: Zeroizing<Field>) -> Box<Self> {
        Box::new(Self {
            masks: (0..context.network.players).map(|_| Stock::default()).collect(),
            context,
            supply,
            triples: Stock::default(),
            bits: Stock::default(),
            mac_key,
            unchecked: Vec::new(),
            unchecked_count: 0,
        })
    }

    /// Tosses a public field element.
    pub(crate) fn toss(&mut self) -> Result<Field> {
        Ok(self.context.network.toss_coins(&mut self.context.random)?.field())
    }

    /// A share of a public value.
    #[inline]
    pub(crate) fn constant(&self, value: Field) -> Share {
        let own = if self.context.network.me == 0 { value } else { Field::ZERO };
        Share { value: own, mac: *self.mac_key * value }
    }

    /// The field elements that fit in one message.
    pub(crate) fn capacity(&self) -> usize {
        self.context.scheme.parameters.message_capacity()
    }

    /// Opens values that random masks hide. They may be wrong until [`Self::check_macs`] passes.
    pub(crate) fn open_unchecked(&mut self, shares: &[Share]) -> Result<Vec<Field>> {
        self.open_for(Check::Mac, shares)
    }

    /// Opens values that no mask hides, such as outputs. A cheater's earlier error could make them
    /// reveal something else about the inputs, so MACs are checked before as well as after.
    pub(crate) fn open(&mut self, shares: &[Share]) -> Result<Vec<Field>> {
        self.check_macs(Check::Mac)?;
        let values = self.open_for(Check::Output, shares)?;
        self.check_macs(Check::Output)?;
        Ok(values)
    }

    /// Checks that the values are zero, by their MACs alone. If one is not, the players see only a
    /// multiple of the MAC key, when they are bound to their own parts already.
    pub(crate) fn require_zero(&mut self, check: Check, shares: &[Share]) -> Result<()> {
        self.check_macs(Check::Mac)?;
        self.unchecked.push(collect_zeroizing(shares.len(), shares.iter().map(|share| share.mac)));
        self.unchecked_count += shares.len();
        self.check_macs(check)
    }

    /// Checks a random combination of the openings since the last check, without opening the key.
    pub(crate) fn check_macs(&mut self, check: Check) -> Result<()> {
        if std::mem::take(&mut self.unchecked_count) == 0 {
            return Ok(());
        }
        // The errors are the coefficients of a polynomial of degree under 2^21, so a random point
        // is hardly ever a root.
        let point = self.toss()?;
        let unchecked = std::mem::take(&mut self.unchecked);
        let terms = unchecked.iter().flat_map(|batch| batch.iter());
        let own = terms.fold(Field::ZERO, |sum, &term| sum * point + term);
        let parts = self
            .context
            .network
            .commit_and_reveal(Field::encode([own].into_iter()), &mut self.context.random)?;
        check.require(add_up(&parts)? == [Field::ZERO])
    }

    fn open_for(&mut self, check: Check, shares: &[Share]) -> Result<Vec<Field>> {
        let mut values = Vec::with_capacity(shares.len());
        for shares in shares.chunks(self.capacity()) {
            if self.unchecked_count >= UNCHECKED_MESSAGES * self.capacity() {
                self.check_macs(check)?;
            }
            let own = Field::encode(shares.iter().map(|share| share.value));
            let opened =
                add_up(&self.context.network.broadcast(own, |_| shares.len() * Field::BYTES)?)?;
            let excess = |(share, &value): (&Share, _)| share.mac - *self.mac_key * value;
            let excesses = collect_zeroizing(shares.len(), shares.iter().zip(&opened).map(excess));
            self.unchecked.push(excesses);
            self.unchecked_count += shares.len();
            values.extend(opened);
        }
        Ok(values)
    }
}

/// Adds up the players' encoded lists, which are equally long, element by element.
fn add_up(lists: &[bytes::Bytes]) -> Result<Vec<Field>> {
    let mut sums = Field::decode(&lists[0], 0)?;
    for (peer, list) in lists.iter().enumerate().skip(1) {
        sums.iter_mut().zip(Field::decode(list, peer)?).for_each(|(sum, term)| *sum += term);
    }
    Ok(sums)
}
