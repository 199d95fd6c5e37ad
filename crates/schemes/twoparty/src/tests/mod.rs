//! What the tests share: two parties on threads, and a channel that records and damages messages.

mod damage;
mod encrypted;
mod lists;
mod operations;
mod traffic;

use num_bigint::BigInt;
use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};

use crate::group::{Group, Prime};
use crate::{Bits, Bytes, Channel, LinkError, LocalChannel, Party, Result, Shares, Side};

/// Primes of 50, 17, 31 and 19 bits. Each is just under a power of two, so residues look like
/// uniform bits.
pub(crate) const MODULI: [u64; 4] = [(1 << 50) - 27, (1 << 17) - 1, (1 << 31) - 1, (1 << 19) - 1];

type Damage<'a> = &'a (dyn Fn(usize, &mut Vec<u8>) + Sync);

pub(crate) struct Tap<'a> {
    channel: LocalChannel,
    /// Gets the number of each message that is sent, and may change it.
    damage: Damage<'a>,
    sent: usize,
    received: Vec<Bytes>,
    /// The longest chain of messages, each sent after the one before had arrived.
    exchanges: u64,
    clocks: (std::sync::mpsc::Sender<u64>, std::sync::mpsc::Receiver<u64>),
}

impl Channel for Tap<'_> {
    fn send(&mut self, mut message: Vec<u8>) -> std::result::Result<(), LinkError> {
        (self.damage)(self.sent, &mut message);
        self.sent += 1;
        let _ = self.clocks.0.send(self.exchanges + 1);
        self.channel.send(message)
    }

    fn receive(&mut self) -> std::result::Result<Bytes, LinkError> {
        let message = self.channel.receive()?;
        self.exchanges = self.exchanges.max(self.clocks.1.recv().unwrap());
        self.received.push(message.clone());
        Ok(message)
    }
}

/// Runs both sides on their ends of a channel, which damages what the side `cheat` sends.
fn linked<'a, T: Send>(
    cheat: Side,
    damage: Damage<'a>,
    run: impl Fn(Side, Tap<'a>) -> T + Sync,
) -> [T; 2] {
    let [near, far] = crate::local_channels();
    let (there, back) = (std::sync::mpsc::channel(), std::sync::mpsc::channel());
    let run = |side, channel, clocks| {
        let damage = if side == cheat { damage } else { &|_, _: &mut Vec<u8>| () };
        run(side, Tap { channel, damage, sent: 0, received: Vec::new(), exchanges: 0, clocks })
    };
    std::thread::scope(|scope| {
        let holder = scope.spawn(|| run(Side::KeyHolder, far, (back.0, there.1)));
        [run(Side::Server, near, (there.0, back.1)), holder.join().unwrap()]
    })
}

fn connect<'a>(side: Side, tap: Tap<'a>, moduli: &[u64]) -> Result<Party<Tap<'a>>> {
    Party::connect_with(side, tap, moduli, b"test", &mut StdRng::seed_from_u64(side as u64))
}

/// What `run` gives on the server's side and on the key holder's.
pub(crate) fn both<T: Send>(
    moduli: &[u64],
    run: impl Fn(&mut Party<Tap<'_>>) -> T + Sync,
) -> [T; 2] {
    linked(Side::Server, &|_, _| (), |side, tap| run(&mut connect(side, tap, moduli).unwrap()))
}

/// This side's shares of `values`, where the server's are `servers`.
fn share_as(
    party: &Party<Tap<'_>>,
    values: &[BigInt],
    servers: &[BigInt],
    primes: usize,
) -> Shares {
    Shares::from_fn(primes, values.len(), |prime, index| {
        let holders = &values[index] - &servers[index];
        let [mine, _] = party.side().order(&servers[index], &holders);
        party.moduli.primes[prime].residue(mine)
    })
}

/// This side's part of a random sharing.
fn share(party: &Party<Tap<'_>>, values: &[BigInt], primes: usize) -> Shares {
    let servers = integers(values.len(), 50 * primes as u32 + 20);
    share_as(party, values, &servers, primes)
}

fn share_bits(party: &Party<Tap<'_>>, bits: &[bool], seed: u64) -> Bits {
    let (rng, is_server) = (&mut StdRng::seed_from_u64(seed), party.side() == Side::Server);
    bits.iter().map(|&bit| rng.random::<bool>() ^ (bit && is_server)).collect()
}

/// Random integers in 0..2^`bits`, the same on both sides.
fn integers(count: usize, bits: u32) -> Vec<BigInt> {
    let rng = &mut StdRng::seed_from_u64(count as u64 + u64::from(bits));
    let words = bits.div_ceil(32);
    let mut integer = || (0..words).fold(BigInt::ZERO, |x, _| (x << 32) + rng.random::<u32>());
    (0..count).map(|_| integer() >> (32 * words - bits)).collect()
}

fn booleans(count: usize, seed: u64) -> Vec<bool> {
    StdRng::seed_from_u64(seed).random_iter().take(count).collect()
}

fn swap(party: &mut Party<Tap<'_>>, mine: &[u8]) -> Bytes {
    party.channel().send(mine.to_vec()).unwrap();
    party.channel().receive().unwrap()
}

fn open_bits(party: &mut Party<Tap<'_>>, bits: &Bits) -> Vec<bool> {
    let theirs = Bits::from_bytes(&swap(party, &bits.to_bytes()), bits.len()).unwrap();
    theirs.xor(bits).iter().collect()
}

/// Checks that shares are reduced, and add up to `expected` modulo each of `primes` primes.
#[track_caller]
fn assert_opens_to(party: &mut Party<Tap<'_>>, x: &Shares, expected: &[BigInt], primes: usize) {
    assert_eq!((x.len(), x.primes()), (expected.len(), primes));
    let theirs = Shares::from_bytes(&swap(party, &x.to_bytes()), primes).unwrap();
    for ((mine, theirs), &modulus) in x.residues().iter().zip(theirs.residues()).zip(party.moduli())
    {
        for (index, expected) in expected.iter().enumerate() {
            assert!(mine[index] < modulus);
            let prime = Prime::new(modulus);
            let sum = prime.add(mine[index], theirs[index]);
            assert_eq!(sum, prime.residue(expected), "value {index} modulo {modulus}");
        }
    }
}
