//! The server's side: running a query on records, whatever their keys.

use hushmath_bfv::{Ciphertext, PublicKey, RelinearizationKey};
use rand::{CryptoRng, Rng};
use zeroize::Zeroizing;

use crate::mode::DEGREE;
use crate::wire::{self, Kind};
use crate::{Error, MAX_RECORDS, Mode, Record, Result, at_most};

/// What a requester sends to the server.
#[derive(Clone, Debug)]
pub struct Query {
    pub(crate) mode: Mode,
    /// For the encryption of zero that covers each reply.
    pub(crate) public: PublicKey,
    /// Absent in mode [`Mode::Detect`].
    pub(crate) probe: Option<Ciphertext>,
    /// In mode [`Mode::SentKey`] only.
    pub(crate) evaluation: Option<RelinearizationKey>,
}

/// A running sum of rows.
#[derive(Clone, Debug, Default)]
pub struct Tally {
    records: u32,
    sum: Option<Ciphertext>,
}

/// An answer and a tag. Its other coefficients are uniform, and its noise is flooded.
#[derive(Clone, Debug)]
pub struct Reply {
    pub(crate) mode: Mode,
    /// How many records it was computed from.
    pub(crate) records: u32,
    pub(crate) ciphertext: Ciphertext,
}

impl Query {
    /// The mode that the query was made for.
    pub fn mode(&self) -> Mode {
        self.mode
    }

    /// The distance between the probe and one template.
    pub fn compare(&self, record: &Record, rng: &mut impl CryptoRng) -> Result<Reply> {
        self.release(self.product(record)?, 1, rng)
    }

    /// The totals of the rows in `tally`.
    pub fn total(&self, tally: Tally, rng: &mut impl CryptoRng) -> Result<Reply> {
        self.mode.require_rows()?;
        let sum = match tally.sum {
            Some(sum) => sum,
            None => self.public.encrypt(&self.mode.context()?.encode_coefficients(0, &[])?, rng)?,
        };
        self.release(sum, tally.records, rng)
    }

    /// An encoding whose size depends on the mode alone.
    pub fn to_bytes(&self) -> Vec<u8> {
        let probe = self.probe.as_ref().map(Ciphertext::to_bytes).unwrap_or_default();
        let evaluation = self.evaluation.as_ref().map(|key| key.to_bytes()).unwrap_or_default();
        wire::write(Kind::Query, self.mode, &[&self.public.to_bytes(), &probe, &evaluation])
    }

    /// Reads what [`Self::to_bytes`] wrote.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let (mode, [public, probe, evaluation]) = wire::read(Kind::Query, bytes)?;
        let context = mode.context()?;
        Ok(Self {
            mode,
            public: PublicKey::from_bytes(context, public)?,
            probe: wire::optional(mode != Mode::Detect, probe, |bytes| {
                wire::read_fresh(mode, bytes)
            })?,
            evaluation: wire::optional(mode == Mode::SentKey, evaluation, |bytes| {
                RelinearizationKey::from_bytes(context, bytes)
            })?,
        })
    }

    pub(crate) fn product(&self, record: &Record) -> Result<Ciphertext> {
        self.mode.require(record.mode)?;
        let mut product = record.ciphertext.multiply(self.probe.as_ref().ok_or(Error::Mode)?)?;
        match &record.evaluation {
            Some(stored) => stored.relinearize(&mut product)?,
            None => product.relinearize(self.evaluation.as_ref().ok_or(Error::Mode)?)?,
        }
        Ok(product)
    }

    /// A product's other coefficients are sums over parts of the template, and would give it away.
    fn release(
        &self,
        mut answer: Ciphertext,
        records: u32,
        rng: &mut impl CryptoRng,
    ) -> Result<Reply> {
        let mode = self.mode;
        let t = mode.plaintext_modulus()?;
        let mut mask = Zeroizing::new(vec![0; DEGREE]);
        mask.fill_with(|| rng.random_range(0..t));
        mode.shown().into_iter().for_each(|range| mask[range].fill(0));
        answer.add_plain(&mode.context()?.encode_coefficients(0, &mask)?)?;
        let ciphertext = answer.release_to_owner(&self.public, mode.noise()?, rng)?;
        Ok(Reply { mode, records, ciphertext })
    }
}

impl Tally {
    /// Adds a row, up to [`MAX_RECORDS`] of them.
    pub fn add(&mut self, record: &Record) -> Result<()> {
        record.mode.require_rows()?;
        at_most(self.records as usize + 1, MAX_RECORDS as usize, "records")?;
        match &mut self.sum {
            Some(sum) => sum.add_assign(&record.ciphertext)?,
            None => self.sum = Some(record.ciphertext.clone()),
        }
        self.records += 1;
        Ok(())
    }
}

impl Reply {
    /// An encoding whose size depends on the mode alone.
    pub fn to_bytes(&self) -> Vec<u8> {
        let fields: [&[u8]; 2] = [&self.records.to_le_bytes(), &self.ciphertext.to_bytes()];
        wire::write(Kind::Reply, self.mode, &fields)
    }

    /// Reads what [`Self::to_bytes`] wrote.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let (mode, [records, ciphertext]) = wire::read(Kind::Reply, bytes)?;
        let possible = if mode == Mode::Detect { 0..=MAX_RECORDS } else { 1..=1 };
        let records = records.try_into().ok().map(u32::from_le_bytes);
        let records = records.filter(|records| possible.contains(records));
        Ok(Self {
            mode,
            records: records.ok_or(Error::Malformed("its number of records is out of range"))?,
            ciphertext: Ciphertext::from_bytes(mode.context()?, ciphertext)?,
        })
    }
}
