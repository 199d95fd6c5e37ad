//! Walks the back on shares. The server and the dealer run the same code, step for step.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;

use bytes::Bytes;
use hushmath_bfv::Ciphertext;
use hushmath_job::circuit::{Backend, Block, Order, Ranking, Test, descend};
use hushmath_member::{Error, Result};
use hushmath_twoparty::{Bits, Channel, Key, Party, Shares, Side, primes_for};
use num_bigint::BigInt;

use super::Detour;
use super::conversion::Converted;
use super::cut::Cut;
use super::ranking::{BATCH_ROWS, BitPlanes};
use super::scratch::{Extent, Scratch};

/// Fewer products than this are cheaper by oblivious transfer than under encryption.
const FEWEST_ENCRYPTED_PRODUCTS: usize = 1024;
/// This goes up with any change to the messages of a detour.
const MESSAGES_VERSION: u64 = 1;

/// Reads a ciphertext of the cut, by its output, its prime, and its index among that output's.
pub(super) type ReadCut<'a> = dyn Fn(usize, usize, u64) -> Result<Bytes> + Sync + 'a;
/// Takes the next ciphertext, under its prime, of the reply's output with this index.
pub(super) type ResultSink<'a> = dyn FnMut(usize, &Ciphertext) -> Result<()> + 'a;

/// Why a walk stopped.
#[derive(Debug)]
pub(super) enum Failure {
    /// The two-party protocol did, perhaps because of the peer.
    Protocol(hushmath_twoparty::Error),
    /// Something failed at this daemon.
    Local(Error),
}

impl From<hushmath_twoparty::Error> for Failure {
    fn from(error: hushmath_twoparty::Error) -> Self {
        Failure::Protocol(error)
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Failure::Local(error)
    }
}

/// One daemon's attempt at the back. Only the server reads ciphertexts.
pub(super) struct Attempt<'a> {
    pub job: &'a [u8],
    pub row_counts: &'a [u64],
    pub key: Key<'a>,
    pub read: &'a ReadCut<'a>,
    /// The folder for a temporary file.
    pub scratch: &'a Path,
    /// How many rows to take at a time, which is a power of two.
    pub block_rows: u64,
}

/// The circuit's back end on shares.
pub(super) struct Back<'a, C> {
    pub detour: &'a Detour,
    pub party: Party<C>,
    pub key: Key<'a>,
    pub row_counts: &'a [u64],
    pub block_rows: u64,
    pub scratch: Scratch,
    pub cut: &'a Cut,
    pub read: &'a ReadCut<'a>,
    /// What is at hand of each output of the cut.
    pub converted: Vec<Converted>,
    /// For each output of the back, the output of the reply that has it.
    pub reply_places: Vec<usize>,
    /// For each output of the reply, the lanes or blocks that wait for the rest of a ciphertext.
    pub pending: Vec<Vec<(usize, Shares)>>,
    pub sink: &'a mut ResultSink<'a>,
}

/// What a wire carries.
pub(super) enum Value {
    /// If the values are a function of one bit each, the bits come with them.
    Shared(Shares, Option<OfBit>),
    /// Shares in the scratch space, under so many primes.
    Kept(Extent, usize),
}

/// Values that are `factor * bit + offset`. A product with them takes only two oblivious transfers.
pub(super) struct OfBit {
    pub bits: Bits,
    factor: BigInt,
    offset: BigInt,
}

impl Detour {
    /// Whether so many products of shares are made under encryption, and not by oblivious transfer.
    pub(super) fn encrypts_products(&self, count: u64) -> bool {
        self.multiplies_encrypted && count >= FEWEST_ENCRYPTED_PRODUCTS as u64
    }

    /// Connects to the other daemon, and walks the back with it. Only the server's `sink` is given
    /// anything.
    pub(super) fn walk_back(
        &self,
        attempt: Attempt<'_>,
        mut channel: impl Channel,
        sink: &mut ResultSink<'_>,
    ) -> Result<(), Failure> {
        let Attempt { job, row_counts, key, read, scratch, block_rows } = attempt;
        check_same_steps(&mut channel, block_rows)?;
        let side = if matches!(key, Key::Server { .. }) { Side::Server } else { Side::KeyHolder };
        let hushmath_job::Detour { back, reply, .. } = &self.circuits;
        let mut reply_places = vec![0; back.outputs().len()];
        for (index, output) in reply.outputs().iter().enumerate() {
            output.roots.iter().for_each(|&root| reply_places[root] = index);
        }
        let cut = self.cut(row_counts);
        let mut backend = Back {
            detour: self,
            party: Party::connect(side, channel, self.parameters().plaintext_moduli(), job)?,
            key,
            row_counts,
            block_rows,
            scratch: Scratch::new(scratch),
            cut: &cut,
            read,
            converted: cut.outputs.iter().map(|_| Converted::default()).collect(),
            reply_places,
            pending: vec![Vec::new(); reply.outputs().len()],
            sink,
        };
        let outputs: Vec<usize> = (0..back.outputs().len()).collect();
        back.walk(&outputs, row_counts, Order::ByLevel, &mut backend)
    }
}

/// Compares the numbers that decide which messages are sent, and which are in no digest of the job, so
/// that a release can tune them. Daemons that differ in them wait for an upgrade, and do not take each
/// other for cheats.
fn check_same_steps(channel: &mut impl Channel, block_rows: u64) -> Result<(), Failure> {
    let numbers =
        [MESSAGES_VERSION, block_rows, FEWEST_ENCRYPTED_PRODUCTS as u64, BATCH_ROWS as u64];
    let ours: Vec<u8> = numbers.into_iter().flat_map(u64::to_le_bytes).collect();
    let theirs = channel.send(ours.clone()).and_then(|()| channel.receive());
    if theirs.map_err(hushmath_twoparty::Error::Link)? == ours {
        return Ok(());
    }
    let differ = Error::temporary("the server and the dealer compare values in different ways");
    Err(differ.with_remedy("run the same version of Hushmath at both").into())
}

impl Value {
    pub(super) fn shares(&self) -> Result<&Shares> {
        match self {
            Value::Shared(shares, _) => Ok(shares),
            Value::Kept(..) => Err(Error::bug("kept rows were computed on")),
        }
    }

    pub(super) fn of_bit(&self) -> Option<&OfBit> {
        match self {
            Value::Shared(_, of_bit) => of_bit.as_ref(),
            Value::Kept(..) => None,
        }
    }

    /// New shares, with what `derive` makes of this value's bits if it has any.
    fn with(&self, shares: Shares, derive: impl FnOnce(&OfBit) -> OfBit) -> Value {
        Value::Shared(shares, self.of_bit().map(derive))
    }
}

impl From<Shares> for Value {
    fn from(shares: Shares) -> Self {
        Value::Shared(shares, None)
    }
}

impl<C: Channel> Back<'_, C> {
    pub(super) fn primes(&self) -> usize {
        self.detour.parameters().plaintext_moduli().len()
    }

    /// The products of pairs that are under equally many primes, end to end. In each pair the first
    /// is a function of bits if `by_bits`.
    fn products(
        &mut self,
        pairs: &[(&Value, &Value)],
        by_bits: bool,
        primes: usize,
    ) -> Result<Shares, Failure> {
        let together = |values: Vec<&Value>| -> Result<Shares> {
            let shares = values.into_iter().map(Value::shares).collect::<Result<Vec<_>>>()?;
            Ok(Shares::concat(shares).with_primes(primes))
        };
        let right = together(pairs.iter().map(|pair| pair.1).collect())?;
        if by_bits {
            let bits = pairs.iter().filter_map(|pair| pair.0.of_bit()).map(|of_bit| &of_bit.bits);
            return Ok(self.party.select(&Bits::concat(bits), &right)?);
        }
        let left = together(pairs.iter().map(|pair| pair.0).collect())?;
        Ok(match self.detour.encrypts_products(left.len() as u64) {
            true => self.party.multiply_encrypted(self.key, &left, &right)?,
            false => self.party.multiply(&left, &right)?,
        })
    }
}

impl<C: Channel> Backend for Back<'_, C> {
    type Value = Value;
    type Error = Failure;

    fn block_rows(&self) -> u64 {
        self.block_rows
    }

    fn input(&mut self, index: usize, block: Option<Block>) -> Result<Value, Failure> {
        self.load(index, block).map(Value::from)
    }

    fn output(&mut self, index: usize, block: Option<Block>, value: &Value) -> Result<(), Failure> {
        self.store(index, block, value.shares()?)
    }

    fn add(&mut self, a: &Value, b: &Value) -> Result<Value, Failure> {
        Ok(self.party.add(a.shares()?, b.shares()?)?.into())
    }

    fn scale(&mut self, value: &Value, by: &BigInt) -> Result<Value, Failure> {
        let shares = self.party.scale(value.shares()?, by);
        Ok(value.with(shares, |OfBit { bits, factor, offset }| OfBit {
            bits: bits.clone(),
            factor: factor * by,
            offset: offset * by,
        }))
    }

    fn shift(&mut self, value: &Value, by: &BigInt) -> Result<Value, Failure> {
        let shares = self.party.shift(value.shares()?, by);
        Ok(value.with(shares, |OfBit { bits, factor, offset }| OfBit {
            bits: bits.clone(),
            factor: factor.clone(),
            offset: offset + by,
        }))
    }

    /// Pairs of one kind and with equally many primes share their exchanges.
    fn multiply(&mut self, pairs: &[(&Value, &Value)]) -> Result<Vec<Value>, Failure> {
        let pairs: Vec<_> = pairs
            .iter()
            .map(|&(a, b)| if b.of_bit().is_some() { (b, a) } else { (a, b) })
            .collect();
        let mut batches: BTreeMap<(bool, usize), Vec<usize>> = BTreeMap::new();
        for (index, (a, b)) in pairs.iter().enumerate() {
            let primes = a.shares()?.primes().min(b.shares()?.primes());
            batches.entry((a.of_bit().is_some(), primes)).or_default().push(index);
        }
        let mut results = BTreeMap::new();
        for ((by_bits, primes), indices) in batches {
            let batch: Vec<_> = indices.iter().map(|&index| pairs[index]).collect();
            let (products, mut start) = (self.products(&batch, by_bits, primes)?, 0);
            for (index, (a, b)) in indices.into_iter().zip(batch) {
                let b = b.shares()?;
                let mut product = products.slice(start..start + b.len());
                start += b.len();
                if let Some(OfBit { factor, offset, .. }) = a.of_bit() {
                    let party = &self.party;
                    product = party.add(&party.scale(&product, factor), &party.scale(b, offset))?;
                }
                results.insert(index, Value::from(product));
            }
        }
        Ok(results.into_values().collect())
    }

    fn spread(&mut self, value: &Value, rows: u64) -> Result<Value, Failure> {
        let shares = value.shares()?.repeat(rows as usize);
        Ok(value.with(shares, |OfBit { bits, factor, offset }| OfBit {
            bits: bits.repeat(rows as usize),
            factor: factor.clone(),
            offset: offset.clone(),
        }))
    }

    fn sum(&mut self, value: &Value) -> Result<Value, Failure> {
        Ok(self.party.sum(value.shares()?).into())
    }

    /// Tests of one kind that need equally many primes share their exchanges, at the widest's width.
    fn test(&mut self, tests: &[(Test, &Value, u64)]) -> Result<Vec<Value>, Failure> {
        let moduli = self.detour.parameters().plaintext_moduli();
        let mut batches: BTreeMap<(bool, Option<usize>), Vec<usize>> = BTreeMap::new();
        for (index, &(test, _, bits)) in tests.iter().enumerate() {
            batches
                .entry((test == Test::Zero, primes_for(moduli, bits as u32)))
                .or_default()
                .push(index);
        }
        let mut answers = Vec::new();
        for (&(is_zero, _), indices) in &batches {
            let operands = indices.iter().map(|&index| tests[index].1.shares());
            let operands = Shares::concat(operands.collect::<Result<Vec<_>>>()?);
            let bits = indices.iter().map(|&index| tests[index].2 as u32).max().unwrap_or(0);
            answers.push(match is_zero {
                true => self.party.is_zero(&operands, bits)?,
                false => self.party.is_negative(&operands, bits)?,
            });
        }
        let answers = Bits::concat(&answers);
        let numbers = self.party.to_shares(&answers, self.primes())?;
        let (mut results, mut start) = (BTreeMap::new(), 0);
        for index in batches.into_values().flatten() {
            let range = start..start + tests[index].1.shares()?.len();
            start = range.end;
            let of_bit =
                OfBit { bits: answers.slice(range.clone()), factor: 1.into(), offset: 0.into() };
            results.insert(index, Value::Shared(numbers.slice(range), Some(of_bit)));
        }
        Ok(results.into_values().collect())
    }

    fn gather(&mut self, value: &Value, rows: Range<u64>) -> Result<Value, Failure> {
        Ok(value.shares()?.slice(rows.start as usize..rows.end as usize).into())
    }

    fn keep(&mut self, block: &Value) -> Result<Value, Failure> {
        let shares = block.shares()?;
        Ok(Value::Kept(self.scratch.append(&shares.to_bytes())?, shares.primes()))
    }

    fn ranked(&mut self, rankings: &[Ranking<'_, Value>]) -> Result<Vec<Value>, Failure> {
        let mut candidates = BitPlanes::new(self, rankings)?;
        descend(self, rankings, &mut candidates)
    }
}
