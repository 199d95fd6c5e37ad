//! Random oblivious transfers in both directions, and the exchanges that carry everything else.
//!
//! The two sides always use as many transfers in one direction as in the other, and send messages of
//! the same length at the same time. So they run the same code, and do the same work.

mod base;
mod extension;
mod setup;
mod stock;
#[cfg(test)]
mod tests;
mod tree;

use std::ops::Range;

use rand::CryptoRng;
use zeroize::Zeroizing;

pub(crate) use self::extension::message_bytes;
use self::extension::{Receiver, Sender};
use self::setup::Greeted;
pub(crate) use self::setup::SETUP_BYTES;
use self::stock::{Batch, Stock};
pub(crate) use self::stock::{Pads, UNIT};
use crate::error::check_length;
use crate::kernel::{Block, TILE};
use crate::{BYTES_AHEAD, Bits, Channel, LONGEST_MESSAGE, MESSAGES_AHEAD, Result, Side};

/// The fewest transfers that are kept in stock, in each direction.
pub(crate) const LEAST_STOCK: usize = 1 << 12;

/// The most transfers in one message, and the most that are kept in stock.
pub(crate) const BATCH: usize = 1 << 18;

/// How many messages a side sends before it reads one.
const WINDOW: usize = BYTES_AHEAD / LONGEST_MESSAGE;

const _: () = assert!(WINDOW <= MESSAGES_AHEAD && message_bytes(BATCH) <= LONGEST_MESSAGE);

/// A key that makes hashes independent of those for any other purpose or session.
struct Domain([u8; 32]);

impl Domain {
    fn new(moduli: &[u64], context: &[u8]) -> Self {
        let moduli: Vec<u8> = moduli.iter().flat_map(|modulus| modulus.to_le_bytes()).collect();
        Self(blake3::derive_key("hushmath-twoparty version 1", &[]))
            .within("terms", &[&moduli, context])
    }

    fn stream(&self, label: &str, parts: &[&[u8]]) -> Zeroizing<blake3::OutputReader> {
        let mut hasher = Zeroizing::new(blake3::Hasher::new_keyed(&self.0));
        for part in [label.as_bytes()].iter().chain(parts) {
            hasher.update(&(part.len() as u64).to_le_bytes()).update(part);
        }
        Zeroizing::new(hasher.finalize_xof())
    }

    fn hash<const N: usize>(&self, label: &str, parts: &[&[u8]]) -> [u8; N] {
        let mut hash = [0; N];
        self.stream(label, parts).fill(&mut hash);
        hash
    }

    fn within(&self, label: &str, parts: &[&[u8]]) -> Self {
        Self(self.hash(label, parts))
    }

    fn of_side(&self, side: Side) -> Self {
        self.within("side", &[&[side as u8]])
    }
}

/// A channel with oblivious transfers on it.
pub(crate) struct Link<C> {
    pub(crate) channel: C,
    sender: Sender,
    receiver: Receiver,
    sending: Stock,
    receiving: Stock,
    /// How many transfers have been used in each direction.
    used: usize,
}

impl<C: Channel> Link<C> {
    pub(crate) fn connect(
        side: Side,
        mut channel: C,
        moduli: &[u64],
        context: &[u8],
        rng: &mut impl CryptoRng,
    ) -> Result<Self> {
        let (greeted, greeting) = Greeted::new(side, Domain::new(moduli, context), rng);
        channel.send(greeting)?;
        let (keyed, mut receiver, trees) = greeted.answer(&channel.receive()?, rng)?;
        let (mut sending, mut receiving) = (Stock::default(), Stock::default());
        let (batch, message) = receiver.extend(LEAST_STOCK);
        receiving.push(batch);
        channel.send(trees)?;
        channel.send(message)?;
        let mut sender = keyed.finish(&channel.receive()?)?;
        sending.push(sender.extend(LEAST_STOCK, &channel.receive()?)?);
        Ok(Self { channel, sender, receiver, sending, receiving, used: 0 })
    }

    /// Sends `mine`, and returns the peer's bits, which are as many. New transfers travel along
    /// when the stock is low, so that most operations need no exchange to make theirs.
    pub(crate) fn exchange(&mut self, mine: &Bits) -> Result<Bits> {
        let pieces: Vec<_> = ranges(mine.len(), 8 * LONGEST_MESSAGE).collect();
        let wanted = (self.used / 4).clamp(LEAST_STOCK, BATCH);
        let lacking = wanted.saturating_sub(self.sending.len()).next_multiple_of(TILE);
        let messages = pieces.len() + usize::from(lacking > wanted / 8);
        let mut theirs = Bits::with_capacity(mine.len());
        let make = |index: usize| match pieces.get(index) {
            Some(piece) => mine.bytes(piece.start / 8..piece.end.div_ceil(8)),
            None => {
                let (batch, message) = self.receiver.extend(lacking);
                self.receiving.push(batch);
                message
            }
        };
        stream(&mut self.channel, messages, make, |index, message| {
            match pieces.get(index) {
                Some(piece) => {
                    check_length(message, piece.len().div_ceil(8))?;
                    theirs.append_bytes(message, piece.len());
                }
                None => self.sending.push(self.sender.extend(lacking, message)?),
            }
            Ok(())
        })?;
        Ok(theirs)
    }

    /// Makes sure that `count` transfers are in stock, for several calls of [`Self::transfer`].
    pub(crate) fn reserve(&mut self, count: usize) -> Result<()> {
        self.extend(count, |_| (), |_| ())
    }

    /// Uses `count` random transfers in each direction, rounded up to whole [`UNIT`]s, with pads of
    /// `blocks` blocks. Returns this side's random choices.
    ///
    /// `sent` gets each unit's number and both its pads, once they have passed the check. `received`
    /// gets each unit's number, its choices and the chosen pads. They keep what they need, so a
    /// long run of transfers is never in memory at once.
    pub(crate) fn transfer(
        &mut self,
        count: usize,
        blocks: usize,
        mut sent: impl FnMut(usize, [Pads<'_>; 2]),
        mut received: impl FnMut(usize, u64, Pads<'_>),
    ) -> Result<Bits> {
        let units = count.div_ceil(UNIT);
        let (mut to_send, mut to_receive) = (0..units, 0..units);
        let buffer = || Zeroizing::new(vec![[Block::default(); UNIT]; blocks].into_boxed_slice());
        let (mut zero, mut one, mut chosen) = (buffer(), buffer(), buffer());
        let (delta, mut choices) = (self.sender.delta.clone(), Bits::with_capacity(count));
        let mut send = |unit, batch: &Batch, start| {
            batch.hash(start, Block::default(), zero.as_flattened_mut());
            batch.hash(start, *delta, one.as_flattened_mut());
            sent(unit, [Pads(&zero), Pads(&one)]);
        };
        let mut receive = |unit: usize, batch: &Batch, start: usize| {
            batch.hash(start, Block::default(), chosen.as_flattened_mut());
            choices.push(batch.choices[start / UNIT], (count - unit * UNIT).min(UNIT) as u32);
            received(unit, batch.choices[start / UNIT], Pads(&chosen));
        };
        self.extend(
            units * UNIT,
            |stock| stock.drain(&mut to_send, &mut send),
            |stock| stock.drain(&mut to_receive, &mut receive),
        )?;
        self.used = self.used.saturating_add(units * UNIT);
        Ok(choices)
    }

    /// Makes what the stock lacks of `count` transfers. Each role's function sees its stock at the
    /// start, and after each new batch.
    fn extend(
        &mut self,
        count: usize,
        mut sending: impl FnMut(&mut Stock),
        mut receiving: impl FnMut(&mut Stock),
    ) -> Result<()> {
        let lacking = count.saturating_sub(self.sending.len()).next_multiple_of(TILE);
        let batches: Vec<_> = ranges(lacking, BATCH).collect();
        sending(&mut self.sending);
        receiving(&mut self.receiving);
        let make = |index: usize| {
            let (batch, message) = self.receiver.extend(batches[index].len());
            self.receiving.push(batch);
            receiving(&mut self.receiving);
            message
        };
        stream(&mut self.channel, batches.len(), make, |index, message| {
            self.sending.push(self.sender.extend(batches[index].len(), message)?);
            sending(&mut self.sending);
            Ok(())
        })
    }
}

/// Sends and receives `count` messages. Neither side gets more than a [`WINDOW`] ahead of what it
/// has read, so they cannot both be blocked in sending.
fn stream(
    channel: &mut impl Channel,
    count: usize,
    mut make: impl FnMut(usize) -> Vec<u8>,
    mut read: impl FnMut(usize, &[u8]) -> Result<()>,
) -> Result<()> {
    let mut unsent = 0..count;
    for index in 0..count {
        for next in unsent.by_ref().take(if index == 0 { WINDOW } else { 1 }) {
            channel.send(make(next))?;
        }
        read(index, &channel.receive()?)?;
    }
    Ok(())
}

/// Cuts `0..len` into ranges of `size`, and a shorter last one.
pub(crate) fn ranges(len: usize, size: usize) -> impl Iterator<Item = Range<usize>> + Clone {
    (0..len).step_by(size).map(move |start| start..len.min(start + size))
}
