//! Products of bits and integers, by oblivious transfer.

use crate::cross::Products;
use crate::error::require;
use crate::group::{Group, Limbs, PowerOfTwo, Prime};
use crate::ot::{BATCH, UNIT, ranges};
use crate::party::same_length;
use crate::secret::{choose, low_bits, zeros};
use crate::{Bits, Channel, Party, Result, Shares};

// Long lists are worked on in parts of these sizes, which bound the memory.
pub(crate) const ANDS_AT_ONCE: usize = 1 << 23;
pub(crate) const COUNTED_AT_ONCE: usize = 1 << 21;
pub(crate) const RESIDUES_AT_ONCE: usize = 1 << 20;

impl<C: Channel> Party<C> {
    /// The AND of two lists of bits.
    pub fn and(&mut self, a: &Bits, b: &Bits) -> Result<Bits> {
        self.attempt(|party| {
            same_length(a.len(), b.len())?;
            let mut result = Bits::with_capacity(a.len());
            for range in ranges(a.len(), ANDS_AT_ONCE) {
                result.append(&party.and_each(&a.slice(range.clone()), &[&b.slice(range)])?[0]);
            }
            Ok(result)
        })
    }

    /// Each bit as the integer 0 or 1, modulo the first `primes` moduli.
    pub fn to_shares(&mut self, bits: &Bits, primes: usize) -> Result<Shares> {
        // The XOR of the shares a and b is a + b - 2ab.
        self.attempt(|party| {
            party.with_bit_products(bits, primes, |prime, index, product| {
                prime.subtract(bits.bit(index), prime.add(product, product))
            })
        })
    }

    /// The number of ones in each run of `bits`, modulo the first `primes` moduli. The runs follow
    /// each other, and their `lengths` add up to that of the list. No run may have more than `most`
    /// ones, or its count is wrong.
    pub fn count(
        &mut self,
        bits: &Bits,
        lengths: &[usize],
        most: u64,
        primes: usize,
    ) -> Result<Shares> {
        self.attempt(|party| {
            party.moduli.first(primes)?;
            let total = lengths.iter().try_fold(0usize, |total, &length| total.checked_add(length));
            require(total == Some(bits.len()), "the runs do not add up to the list's length")?;
            // The counts are first shared modulo 2^(width + 1), which is over twice any of them.
            let width = count_width(most.min(bits.len() as u64));
            let mut totals = zeros::<u64>(lengths.len());
            let mut runs =
                lengths.iter().enumerate().flat_map(|(run, &n)| std::iter::repeat_n(run, n));
            for range in ranges(bits.len(), COUNTED_AT_ONCE) {
                let mine = bits.slice(range);
                // A product is doubled, so it needs one bit less than a count.
                party.bit_products(&[PowerOfTwo::<1> { width }], &mine, |index, product| {
                    let (Limbs([product]), run) = (product[0], runs.next().unwrap_or(0));
                    totals[run] =
                        totals[run].wrapping_add(mine.bit(index)).wrapping_sub(product << 1);
                })?;
            }
            // Two such shares wrap around exactly if the top bit of either is set.
            let tops = Bits::from_fn(totals.len(), |run| totals[run] >> width);
            party.with_bit_products(&tops, primes, |prime, run, both| {
                let wrapped = prime.subtract(tops.bit(run), both);
                let excess = prime.multiply(prime.add(wrapped, wrapped), prime.reduce(1 << width));
                prime.subtract(prime.reduce(totals[run] & low_bits(width + 1)), excess)
            })
        })
    }

    /// Each value where its bit is 1, and zero where it is 0.
    pub fn select(&mut self, bits: &Bits, x: &Shares) -> Result<Shares> {
        self.attempt(|party| {
            same_length(bits.len(), x.len())?;
            let primes = party.moduli.first(party.primes_of(x))?;
            let mut result = Shares::zeros(primes.len(), x.len());
            for range in ranges(x.len(), RESIDUES_AT_ONCE / primes.len()) {
                // With this side's shares a and x, and the peer's b, (a ⊕ b)·x = a·x + b·(1 - 2a)·x.
                let (start, mine) = (range.start, bits.slice(range));
                let share =
                    |index, prime: usize| primes[prime].reduce(x.residues[prime][start + index]);
                let Products { sent, received } = party.cross(&primes, &mine, |index, prime| {
                    let share = share(index, prime);
                    choose(mine.bit(index), share, primes[prime].negate(share))
                })?;
                for (number, (prime, list)) in primes.iter().zip(&mut result.residues).enumerate() {
                    for index in 0..mine.len() {
                        let own = choose(mine.bit(index), 0, share(index, number));
                        let at = index * primes.len() + number;
                        list[start + index] = prime.add(own, prime.add(sent[at], received[at]));
                    }
                }
            }
            Ok(result)
        })
    }

    /// Multiplies two short lists by Gilboa's method, with a transfer each way for every bit of the
    /// primes. [`Self::multiply_encrypted`] is cheaper for long lists.
    pub fn multiply(&mut self, x: &Shares, y: &Shares) -> Result<Shares> {
        self.attempt(|party| {
            let primes = party.moduli.first(party.common_primes(x, y)?)?;
            let mut result = party.own_products(x, y, primes.len());
            let widths = primes.iter().map(|prime| prime.width() as usize);
            for range in ranges(x.len(), products_at_once(widths.clone().sum())) {
                let transfers =
                    widths.clone().map(|width| (width * range.len()).next_multiple_of(UNIT));
                party.link.reserve(transfers.sum())?;
                let (mut message, mut offers) = (Bits::default(), Vec::new());
                for (number, prime) in primes.iter().enumerate() {
                    // Each bit of this side's y chooses the peer's x times that bit's weight.
                    let (width, mut choices) = (prime.width() as usize, Bits::default());
                    let mut multiples = zeros::<u64>(range.len() * width);
                    for (index, multiples) in range.clone().zip(multiples.chunks_exact_mut(width)) {
                        choices.push(party.residue(y, number, index), prime.width());
                        let mut multiple = party.residue(x, number, index);
                        multiples.fill_with(|| {
                            let doubled = prime.add(multiple, multiple);
                            std::mem::replace(&mut multiple, doubled)
                        });
                    }
                    let (group, value) = (&primes[number..=number], move |at, _| multiples[at]);
                    offers.push(party.offer(group, &choices, value, &mut message)?);
                }
                let theirs = party.link.exchange(&message)?;
                for ((offer, prime), list) in
                    offers.into_iter().zip(&primes).zip(&mut result.residues)
                {
                    let (Products { sent, received }, width) =
                        (offer.finish(&theirs)?, prime.width());
                    let terms = sent.chunks(width as usize).zip(received.chunks(width as usize));
                    for (sum, (sent, received)) in list[range.clone()].iter_mut().zip(terms) {
                        *sum = prime.reduce(*sum + sent.iter().chain(received).sum::<u64>());
                    }
                }
            }
            Ok(result)
        })
    }

    /// The products of this side's own shares.
    pub(crate) fn own_products(&self, x: &Shares, y: &Shares, primes: usize) -> Shares {
        Shares::from_fn(primes, x.len(), |prime, index| {
            let (x, y) = (self.residue(x, prime, index), self.residue(y, prime, index));
            self.moduli.primes[prime].multiply(x, y)
        })
    }

    /// Makes shares from what `residue` gives for a prime, an index, and a share of the product of
    /// the two sides' bits at that index.
    fn with_bit_products(
        &mut self,
        mine: &Bits,
        primes: usize,
        residue: impl Fn(Prime, usize, u64) -> u64,
    ) -> Result<Shares> {
        let primes = self.moduli.first(primes)?;
        let mut result = Shares::zeros(primes.len(), mine.len());
        for range in ranges(mine.len(), 2 * RESIDUES_AT_ONCE / primes.len()) {
            self.bit_products(&primes, &mine.slice(range.clone()), |offset, products| {
                let index = range.start + offset;
                for ((list, &prime), &product) in
                    result.residues.iter_mut().zip(&primes).zip(products)
                {
                    list[index] = residue(prime, index, product);
                }
            })?;
        }
        Ok(result)
    }
}

/// The bits of a count of up to `most`. No list has 2^63 bits.
pub(crate) fn count_width(most: u64) -> u32 {
    (most.max(1).ilog2() + 1).min(63)
}

/// How many products fit a stock of transfers that is not quite full, for primes of `width` bits together.
pub(crate) fn products_at_once(width: usize) -> usize {
    BATCH / 4 * 3 / width.max(1)
}
