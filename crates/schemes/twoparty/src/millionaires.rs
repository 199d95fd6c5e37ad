//! The millionaires' protocol of CrypTFlow2 (Rathee et al., ePrint 2020/1002).
//!
//! The sum of two private numbers carries if the one exceeds the other's complement, and is all ones
//! if they are equal. They are compared four bits at a time by a 1-out-of-16 transfer, and a tree of
//! ANDs joins those leaves.
//!
//! A leaf takes four random transfers (Naor and Pinkas). Entry j of its table is masked by bit j of
//! the four pads that the bits of j choose, so any entry but the receiver's has a bit that it lacks.

use crate::cross::Halves;
use crate::group::Limbs;
use crate::ot::{Pads, UNIT};
use crate::secret::{low_bits, zeros};
use crate::{Bits, Channel, Party, Result};

pub(crate) const LEAF_BITS: u32 = 4;

const LEAVES_IN_UNIT: usize = UNIT / LEAF_BITS as usize;

/// A table has 16 entries for "equal" in its low half, and 16 for "greater" in its high half. These
/// are the entries whose number has each bit set.
const ENTRIES_WITH_BIT: [u32; 4] = [0xaaaa_aaaa, 0xcccc_cccc, 0xf0f0_f0f0, 0xff00_ff00];

/// The first entry of each half.
const FIRST_ENTRIES: u32 = 0x0001_0001;

/// What is asked of the sum of the two sides' numbers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Question {
    Carries,
    AllOnes,
}

impl Question {
    /// How many of the answers "equal" and "greater" it needs of each part of the numbers.
    pub(crate) fn answers(self) -> usize {
        match self {
            Self::Carries => 2,
            Self::AllOnes => 1,
        }
    }

    /// The bits of a table in a message. Its first entries are zero, and are left out.
    pub(crate) fn table_bits(self) -> u32 {
        15 * self.answers() as u32
    }
}

/// For some adjacent digits of every number, shares of "equal", and then of "greater" if needed.
type Node = Vec<Bits>;

impl<C: Channel> Party<C> {
    /// Answers a question about the lowest `bits` bits, at least one, of each sum.
    pub(crate) fn ask_of_sums<const L: usize>(
        &mut self,
        mine: &[Limbs<L>],
        bits: u32,
        question: Question,
    ) -> Result<Bits> {
        let (mut nodes, len) = (self.leaves(mine, bits, question)?, mine.len());
        while nodes.len() > 1 {
            let odd = if nodes.len() % 2 == 1 { nodes.pop() } else { None };
            let pairs = nodes.as_chunks::<2>().0;
            // The lower digits decide where the higher ones are equal.
            let equal = Bits::concat(pairs.iter().map(|[_, high]| &high[0]));
            let lower = |answer: usize| Bits::concat(pairs.iter().map(|[low, _]| &low[answer]));
            let lower: Vec<_> = (0..question.answers()).map(lower).collect();
            let decided = self.and_each(&equal, &lower.iter().collect::<Vec<_>>())?;
            let joined = pairs.iter().enumerate().map(|(pair, [_, high])| {
                let mut node: Node =
                    decided.iter().map(|all| all.slice(pair * len..(pair + 1) * len)).collect();
                if question == Question::Carries {
                    node[1] = node[1].xor(&high[1]);
                }
                node
            });
            nodes = joined.chain(odd).collect();
        }
        Ok(nodes.swap_remove(0).swap_remove(question.answers() - 1))
    }

    /// Compares each digit, lowest first, in two exchanges.
    fn leaves<const L: usize>(
        &mut self,
        mine: &[Limbs<L>],
        bits: u32,
        question: Question,
    ) -> Result<Vec<Node>> {
        let Halves { sending, receiving } = self.halves(mine.len());
        let (half, places) = (sending.len(), bits.div_ceil(LEAF_BITS) as usize);
        let count = half * places;
        // The digits of a half of the numbers, place after place, with the bits of `flip` flipped.
        let digits = |numbers: std::ops::Range<usize>, flip: u64| {
            let mut digits = Bits::with_capacity(count * LEAF_BITS as usize);
            for start in (0..bits).step_by(LEAF_BITS as usize) {
                let mask = low_bits(LEAF_BITS.min(bits - start));
                for index in numbers.clone() {
                    let digit = mine.get(index).map_or(0, |number| number.bits_from(start));
                    digits.push((digit ^ flip) & mask, LEAF_BITS);
                }
            }
            digits
        };
        let digit =
            |digits: &Bits, leaf: usize| (digits.word(leaf / 16) >> (leaf % 16 * 4)) as u32 & 0xf;

        let padded = count.next_multiple_of(LEAVES_IN_UNIT);
        let (mut sent, mut received) = (zeros::<u32>(padded), zeros::<u8>(padded));
        let pad = |pads: Pads<'_>, leaf: usize, bit: usize| pads.block(4 * leaf + bit, 0)[0] as u32;
        let send = |unit: usize, [zero, one]: [Pads<'_>; 2]| {
            for leaf in 0..LEAVES_IN_UNIT {
                let masks = ENTRIES_WITH_BIT.iter().enumerate();
                sent[unit * LEAVES_IN_UNIT + leaf] = masks.fold(0, |table, (bit, entries)| {
                    table ^ pad(zero, leaf, bit) & !entries ^ pad(one, leaf, bit) & entries
                });
            }
        };
        let receive = |unit: usize, choices: u64, chosen: Pads<'_>| {
            for leaf in 0..LEAVES_IN_UNIT {
                let table = (0..4).fold(0, |table, bit| table ^ pad(chosen, leaf, bit));
                received[unit * LEAVES_IN_UNIT + leaf] =
                    entry(table, (choices >> (4 * leaf)) as u32 & 0xf);
            }
        };
        let random = self.link.transfer(count * LEAF_BITS as usize, 1, send, receive)?;
        let flips = self.link.exchange(&digits(receiving, u64::MAX).xor(&random))?;

        let (own, width) = (digits(sending, 0), question.table_bits());
        let mut tables = Bits::with_capacity(count * width as usize);
        for (leaf, kept) in sent[..count].iter_mut().enumerate() {
            let equal = 1 << digit(&own, leaf);
            let masked = reorder(equal | (equal - 1) << 16, digit(&flips, leaf)) ^ *kept;
            // The first entries become the sender's shares, and are taken off all the entries.
            let table = masked ^ ((masked & FIRST_ENTRIES) * 0xffff);
            tables.push((table >> 1 & 0x7fff | table >> 17 << 15).into(), width);
            *kept = entry(masked, 0).into();
        }
        let tables = self.link.exchange(&tables)?;
        for (leaf, share) in received[..count].iter_mut().enumerate() {
            let table = tables.field(leaf * width as usize, width) as u32;
            *share ^= entry((table & 0x7fff) << 1 | table >> 15 << 17, digit(&random, leaf));
        }

        let shares = |place: usize, answer: usize| {
            let sent = Bits::from_fn(half, |index| (sent[place * half + index] >> answer).into());
            let received =
                Bits::from_fn(half, |index| (received[place * half + index] >> answer).into());
            Bits::concat(self.side().order(&sent, &received)).slice(0..mine.len())
        };
        let node = |place| (0..question.answers()).map(|answer| shares(place, answer)).collect();
        Ok((0..places).map(node).collect())
    }
}

/// An entry of each half of a table, as two bits. Shifts take the same time for any distance.
#[inline]
fn entry(table: u32, number: u32) -> u8 {
    let both = table >> number & FIRST_ENTRIES;
    (both | both >> 15) as u8
}

/// Moves each entry j of a table to j ⊕ `flips`.
#[inline]
fn reorder(table: u32, flips: u32) -> u32 {
    ENTRIES_WITH_BIT.iter().enumerate().fold(table, |table, (bit, &entries)| {
        let distance = flips & 1 << bit;
        (table & entries) >> distance | (table & !entries) << distance
    })
}
