//! Shares of one side's bit times the other side's value, from one random transfer and one exchange.
//!
//! The sender has the pads m0 and m1 and the value v. The receiver has a random choice r, the pad
//! that it chooses, and the bit c. At the same time, the sender sends u = v + m0 - m1 and the
//! receiver sends d = c ⊕ r. The receiver's pad plus r·u is m0 + r·v, so the two have shares of r·v,
//! and c·v is that if d is 0, and v minus that if d is 1. Each message is masked by something that
//! its reader cannot know, whatever that reader has sent.

use std::ops::Range;

use crate::group::Group;
use crate::ot::{Pads, UNIT};
use crate::secret::{Secret, zeros};
use crate::{Bits, Channel, Party, Result};

/// Products in both directions that await the peer's message. Each of this side's `choices`
/// multiplies one of the peer's values in each group, and the other way round.
pub(crate) struct Offer<'a, G: Group, V> {
    groups: &'a [G],
    /// Gives this side's value for an index and a group's number.
    value: V,
    /// Where the offer starts in the message.
    start: usize,
    random: Bits,
    flips: Bits,
    products: Products<G>,
}

/// Shares of products, with those of one index in all groups next to each other.
pub(crate) struct Products<G: Group> {
    /// This side's values times the peer's choices.
    pub(crate) sent: Secret<G::Element>,
    /// The peer's values times this side's choices.
    pub(crate) received: Secret<G::Element>,
}

impl<G: Group, V: Fn(usize, usize) -> G::Element> Offer<'_, G, V> {
    pub(crate) fn finish(self, theirs: &Bits) -> Result<Products<G>> {
        let Self { groups, value, mut start, random, flips, mut products } = self;
        let their_flips = start + flips.len() * width(groups);
        for index in 0..flips.len() {
            let (choice, flip) = (random.bit(index), flips.bit(index));
            let their_flip = theirs.bit(their_flips + index);
            for (number, &group) in groups.iter().enumerate() {
                let at = index * groups.len() + number;
                let (zero, chosen) = (products.sent[at], products.received[at]);
                let flipped = group.add(value(index, number), zero);
                products.sent[at] = G::choose(their_flip, group.negate(zero), flipped);
                let share =
                    G::choose(choice, chosen, group.add(chosen, group.read(theirs, start)?));
                products.received[at] = G::choose(flip, share, group.negate(share));
                start += group.width() as usize;
            }
        }
        Ok(products)
    }
}

fn width(groups: &[impl Group]) -> usize {
    groups.iter().map(|group| group.width() as usize).sum()
}

/// A list in two halves, for work that takes transfers in one direction only. The server sends for
/// the first half and the key holder for the second, which is padded to the same length.
pub(crate) struct Halves {
    pub(crate) sending: Range<usize>,
    pub(crate) receiving: Range<usize>,
}

impl<C: Channel> Party<C> {
    pub(crate) fn halves(&self, len: usize) -> Halves {
        let half = len.div_ceil(2);
        let [sending, receiving] = self.side().order(0..half, half..2 * half);
        Halves { sending, receiving }
    }

    /// Appends this side's part of some products to `message`.
    pub(crate) fn offer<'a, G: Group, V: Fn(usize, usize) -> G::Element>(
        &mut self,
        groups: &'a [G],
        choices: &Bits,
        value: V,
        message: &mut Bits,
    ) -> Result<Offer<'a, G, V>> {
        let (count, start) = (choices.len(), message.len());
        let (mut sent, mut received) = (zeros(count * groups.len()), zeros(count * groups.len()));
        let indices = |unit: usize| unit * UNIT..count.min((unit + 1) * UNIT);
        let element = |pads: Pads<'_>, index: usize, number: usize| {
            groups[number].uniform(|block| pads.block(index % UNIT, number * G::BLOCKS + block))
        };
        let send = |unit, [zero, one]: [Pads<'_>; 2]| {
            for index in indices(unit) {
                for (number, &group) in groups.iter().enumerate() {
                    let (zero, one) = (element(zero, index, number), element(one, index, number));
                    group
                        .write(group.subtract(group.add(value(index, number), zero), one), message);
                    sent[index * groups.len() + number] = zero;
                }
            }
        };
        let receive = |unit, _, chosen: Pads<'_>| {
            for index in indices(unit) {
                for number in 0..groups.len() {
                    received[index * groups.len() + number] = element(chosen, index, number);
                }
            }
        };
        let random = self.link.transfer(count, groups.len() * G::BLOCKS, send, receive)?;
        let flips = choices.xor(&random);
        message.append(&flips);
        let products = Products { sent, received };
        Ok(Offer { groups, value, start, random, flips, products })
    }

    /// Makes one offer, and finishes it.
    pub(crate) fn cross<G: Group>(
        &mut self,
        groups: &[G],
        choices: &Bits,
        value: impl Fn(usize, usize) -> G::Element,
    ) -> Result<Products<G>> {
        let mut message = Bits::with_capacity(choices.len() * (width(groups) + 1));
        let offer = self.offer(groups, choices, value, &mut message)?;
        offer.finish(&self.link.exchange(&message)?)
    }

    /// Multiplies each of this side's bits by the peer's bit in the same place. `visit` gets each
    /// index in order, with the shares of its product in every group.
    pub(crate) fn bit_products<G: Group>(
        &mut self,
        groups: &[G],
        mine: &Bits,
        mut visit: impl FnMut(usize, &[G::Element]),
    ) -> Result<()> {
        let Halves { sending, receiving } = self.halves(mine.len());
        let value = |index, _| G::bit(mine.bit(sending.start + index));
        let Products { sent, received } = self.cross(groups, &mine.padded(receiving), value)?;
        let [first, second] = self.side().order(&sent, &received);
        let products = first.chunks_exact(groups.len()).chain(second.chunks_exact(groups.len()));
        products.take(mine.len()).enumerate().for_each(|(index, shares)| visit(index, shares));
        Ok(())
    }

    /// Shares of the AND of `common` with each of `others`, for one transfer each way and bit. This
    /// is the same product in GF(2), on 64 bits at a time.
    pub(crate) fn and_each(&mut self, common: &Bits, others: &[&Bits]) -> Result<Vec<Bits>> {
        let (len, lanes) = (common.len(), others.len());
        let words = || zeros::<u64>(len.div_ceil(UNIT) * lanes);
        let (mut zero, mut one, mut chosen) = (words(), words(), words());
        let keep = |words: &mut [u64], unit: usize, pads: Pads<'_>| {
            (0..lanes).for_each(|lane| words[unit * lanes + lane] = pads.bits(lane));
        };
        let send = |unit, pads: [Pads<'_>; 2]| {
            keep(&mut zero, unit, pads[0]);
            keep(&mut one, unit, pads[1]);
        };
        let random =
            self.link.transfer(len, 1, send, |unit, _, pads| keep(&mut chosen, unit, pads))?;
        let mut message = Bits::with_capacity(len * (lanes + 1));
        message.append(&common.xor(&random));
        for (lane, other) in others.iter().enumerate() {
            message.append(&Bits::from_words(len, |word| {
                other.word(word) ^ zero[word * lanes + lane] ^ one[word * lanes + lane]
            }));
        }
        let theirs = self.link.exchange(&message)?;
        let products = others.iter().enumerate().map(|(lane, other)| {
            Bits::from_words(len, |word| {
                let [flips, masked] =
                    [0, lane + 1].map(|part| theirs.field(part * len + 64 * word, 64));
                let pads = zero[word * lanes + lane] ^ chosen[word * lanes + lane];
                pads ^ other.word(word) & (common.word(word) ^ flips) ^ random.word(word) & masked
            })
        });
        Ok(products.collect())
    }
}
