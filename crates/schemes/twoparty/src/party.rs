//! One side of a computation, and what it can do without its peer.

use std::fmt;
use std::sync::atomic::{AtomicBool, Ordering};

use num_bigint::BigInt;

use crate::error::require;
use crate::group::Group;
use crate::moduli::Moduli;
use crate::ot::Link;
use crate::{Bits, Channel, Result, Shares, Side};

/// One side of a computation. Both sides make the same calls in the same order, with lists of the
/// same lengths and the same public arguments.
///
/// Lists are combined value by value, and a result has the fewer primes of its operands. Arithmetic
/// is modulo the product of those primes. Any list may be empty. After an error, everything that can
/// fail does.
pub struct Party<C> {
    side: Side,
    pub(crate) moduli: Moduli,
    pub(crate) link: Link<C>,
    failed: AtomicBool,
}

impl<C: Channel> Party<C> {
    /// Makes fresh base transfers in both directions, in two exchanges.
    ///
    /// The sides must give the same `moduli`, which are up to [`MAX_PRIMES`](crate::MAX_PRIMES)
    /// different primes of 17 to 50 bits, and the same `context`, which names the computation.
    pub fn connect(side: Side, channel: C, moduli: &[u64], context: &[u8]) -> Result<Self> {
        Self::connect_with(side, channel, moduli, context, &mut rand::rng())
    }

    /// All the randomness of the transfers comes from `rng`, so a test can repeat them.
    pub(crate) fn connect_with(
        side: Side,
        channel: C,
        moduli: &[u64],
        context: &[u8],
        rng: &mut impl rand::CryptoRng,
    ) -> Result<Self> {
        let moduli = Moduli::new(moduli)?;
        let link = Link::connect(side, channel, &moduli.values, context, rng)?;
        Ok(Self { side, moduli, link, failed: AtomicBool::new(false) })
    }

    /// Which side this is.
    pub fn side(&self) -> Side {
        self.side
    }

    /// The moduli that it connected with.
    pub fn moduli(&self) -> &[u64] {
        &self.moduli.values
    }

    /// The channel. No message is left unread between operations, so the caller may send its own
    /// there, if the peer reads them at the same point.
    pub fn channel(&mut self) -> &mut C {
        &mut self.link.channel
    }

    /// Ends the computation, and gives the channel back.
    pub fn into_channel(self) -> C {
        self.link.channel
    }

    /// Shares of `count` copies of a public value, modulo the first `primes` moduli, or all of them
    /// if they are fewer.
    pub fn constant(&self, value: &BigInt, count: usize, primes: usize) -> Shares {
        let residues = self.share_of(value);
        Shares::from_fn(primes.min(residues.len()), count, |prime, _| residues[prime])
    }

    /// Adds two lists of the same length.
    pub fn add(&self, a: &Shares, b: &Shares) -> Result<Shares> {
        let primes = self.check_usable().and_then(|()| self.common_primes(a, b));
        let primes = primes.inspect_err(|_| self.failed.store(true, Ordering::Relaxed))?;
        Ok(Shares::from_fn(primes, a.len(), |prime, index| {
            let (a, b) = (self.residue(a, prime, index), self.residue(b, prime, index));
            self.moduli.primes[prime].add(a, b)
        }))
    }

    /// Multiplies each value by a public one.
    pub fn scale(&self, x: &Shares, factor: &BigInt) -> Shares {
        let primes = &self.moduli.primes;
        let factors: Vec<_> = primes.iter().map(|prime| prime.residue(factor)).collect();
        Shares::from_fn(self.primes_of(x), x.len(), |prime, index| {
            primes[prime].multiply(self.residue(x, prime, index), factors[prime])
        })
    }

    /// Adds a public value to each.
    pub fn shift(&self, x: &Shares, term: &BigInt) -> Shares {
        let terms = self.share_of(term);
        Shares::from_fn(self.primes_of(x), x.len(), |prime, index| {
            self.moduli.primes[prime].add(self.residue(x, prime, index), terms[prime])
        })
    }

    /// The total of a list, as a list of one value.
    pub fn sum(&self, x: &Shares) -> Shares {
        Shares::from_fn(self.primes_of(x), 1, |prime, _| {
            let terms = (0..x.len()).map(|index| self.residue(x, prime, index));
            terms.fold(0, |sum, term| self.moduli.primes[prime].add(sum, term))
        })
    }

    /// Flips each bit.
    pub fn not(&self, bits: &Bits) -> Bits {
        bits.xor(&self.constant_bits(true, bits.len()))
    }

    /// Shares of `count` copies of a public bit.
    pub fn constant_bits(&self, value: bool, count: usize) -> Bits {
        Bits::from_words(count, |_| if value && self.side == Side::Server { u64::MAX } else { 0 })
    }

    /// Runs an operation unless an earlier one failed. A peer that could fail one check after
    /// another would learn a secret of the transfers bit by bit.
    pub(crate) fn attempt<T>(&mut self, run: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.check_usable()?;
        // This also holds if the channel panics and the caller carries on.
        *self.failed.get_mut() = true;
        let result = run(self)?;
        *self.failed.get_mut() = false;
        Ok(result)
    }

    /// This side's share of a public value, modulo each prime.
    pub(crate) fn share_of(&self, value: &BigInt) -> Vec<u64> {
        let value = if self.side == Side::Server { value } else { &BigInt::ZERO };
        self.moduli.primes.iter().map(|prime| prime.residue(value)).collect()
    }

    /// One residue of a list, reduced.
    #[inline]
    pub(crate) fn residue(&self, x: &Shares, prime: usize, index: usize) -> u64 {
        self.moduli.primes[prime].reduce(x.residues[prime][index])
    }

    pub(crate) fn primes_of(&self, x: &Shares) -> usize {
        x.primes().min(self.moduli.primes.len())
    }

    /// The primes of a result of two lists, which must be equally long.
    pub(crate) fn common_primes(&self, a: &Shares, b: &Shares) -> Result<usize> {
        same_length(a.len(), b.len())?;
        Ok(self.primes_of(a).min(b.primes()))
    }

    fn check_usable(&self) -> Result<()> {
        require(!self.failed.load(Ordering::Relaxed), "the party has failed; connect again")
    }
}

pub(crate) fn same_length(a: usize, b: usize) -> Result<()> {
    require(a == b, "the lists differ in length")
}

impl<C> fmt::Debug for Party<C> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Party").field("side", &self.side).finish_non_exhaustive()
    }
}
