//! The online phase: inputs, the circuit on shares, and outputs.

use std::ops::Range;

use hushmath_job::circuit::{Backend, Block, Order, Test};
use hushmath_member::Result;
use hushmath_spdz::{Channel, Field, Player, Share};
use num_bigint::BigInt;
use zeroize::Zeroizing;

use super::Spdz;
use super::demand::width;
use super::failure::Failure;
use super::values::{RECORD_VALUES, decode, residue};

/// Blocks are as long as this many shares allow.
pub(super) const SHARES_AT_ONCE: u64 = 1 << 22;
const BLOCK_ROWS: Range<u64> = 16..1 << 17;

type Shares = Zeroizing<Vec<Share>>;

/// One player's online phase.
pub(super) struct OnlinePhase<'a, C> {
    spdz: &'a Spdz,
    player: &'a mut Player<C>,
    rows: &'a [u64],
    block_rows: u64,
    /// The shares of each party's inputs. Each value is shared once and kept, since a player that
    /// was asked twice could give two.
    inputs: Vec<Shares>,
    places: Vec<Place>,
    outputs: Vec<Shares>,
}

/// Where the values of one input are among its party's.
#[derive(Clone, Copy, Default)]
struct Place {
    first: usize,
    /// The distance from one row's value to the next.
    stride: usize,
}

impl<'a, C: Channel> OnlinePhase<'a, C> {
    /// Shares all inputs, and checks their ranges. `record` reads a record of this player's own input.
    pub(super) fn new(
        spdz: &'a Spdz,
        player: &'a mut Player<C>,
        me: usize,
        rows: &'a [u64],
        record: impl Fn(u64) -> Result<Vec<u8>>,
    ) -> Result<Self, Failure> {
        let mut totals: Vec<u64> =
            rows.iter().enumerate().map(|(party, &rows)| spdz.input_values(party, rows)).collect();
        totals.resize(spdz.parameters.players(), 0);
        let mut inputs: Vec<Shares> =
            totals.iter().map(|&total| Vec::with_capacity(total as usize).into()).collect();
        for index in 0..totals.iter().max().map_or(0, |most| most.div_ceil(RECORD_VALUES as u64)) {
            let mut ranges = vec![Vec::new(); totals.len()];
            for (party, &rows) in rows.iter().enumerate() {
                ranges[party] = spdz.ranges_in_record(party, rows, index);
            }
            let count = ranges[me].len();
            let mine = Zeroizing::new(if count == 0 { Vec::new() } else { record(index)? });
            let shares = player.input_within(&ranges, &decode(&mine, count)?)?;
            for (input, more) in inputs.iter_mut().zip(shares) {
                input.extend_from_slice(&Zeroizing::new(more));
            }
        }

        let circuit = spdz.plan.circuit();
        let mut places = vec![Place::default(); circuit.inputs().len()];
        for (singles, columns) in (0..rows.len()).map(|party| spdz.inputs_of(party)) {
            for (first, &input) in singles.iter().chain(&columns).enumerate() {
                places[input] = Place { first, stride: columns.len().max(1) };
            }
        }
        let block_rows =
            (SHARES_AT_ONCE / spdz.shares_per_row().max(1)).clamp(BLOCK_ROWS.start, BLOCK_ROWS.end);
        let room = |count: u64| Vec::with_capacity(count as usize).into();
        let outputs =
            circuit.outputs().iter().map(|output| room(output.shape.count(rows))).collect();
        Ok(OnlinePhase { spdz, player, rows, block_rows, inputs, places, outputs })
    }

    /// Computes shares of all that a receiver gets. If the parties' keys differ, every player
    /// learns that and nothing is computed.
    pub(super) fn compute(mut self) -> Result<Shares, Failure> {
        let circuit = self.spdz.plan.circuit();
        let guards: Vec<usize> = circuit.guards().collect();
        let values: Vec<usize> = (0..circuit.values().len()).collect();
        if !guards.is_empty() {
            let guards = self.walk(&guards)?;
            if !self.player.all_zero(&guards)? {
                return Err(Failure::Unpaired(self.spdz.plan.keys_differ()));
            }
        }
        self.walk(&values)
    }

    fn walk(&mut self, outputs: &[usize]) -> Result<Shares, Failure> {
        self.spdz.plan.circuit().walk(outputs, self.rows, Order::ByLevel, self)?;
        Ok(concatenated(outputs.iter().map(|&index| &self.outputs[index])))
    }
}

impl<C: Channel> Backend for OnlinePhase<'_, C> {
    type Value = Shares;
    type Error = Failure;

    fn block_rows(&self) -> u64 {
        self.block_rows
    }

    fn input(&mut self, index: usize, block: Option<Block>) -> Result<Shares, Failure> {
        let Place { first, stride } = self.places[index];
        let Block { start, rows } = block.unwrap_or(Block { start: 0, rows: 1 });
        let shares = &self.inputs[self.spdz.plan.circuit().inputs()[index].party];
        wiped((start..start + rows).map(|row| shares[first + row as usize * stride]))
    }

    fn output(&mut self, index: usize, _: Option<Block>, value: &Shares) -> Result<(), Failure> {
        self.outputs[index].extend_from_slice(value);
        Ok(())
    }

    fn add(&mut self, a: &Shares, b: &Shares) -> Result<Shares, Failure> {
        wiped(a.iter().zip(b.iter()).map(|(&a, &b)| a + b))
    }

    fn scale(&mut self, value: &Shares, factor: &BigInt) -> Result<Shares, Failure> {
        let factor: Field = residue(factor);
        wiped(value.iter().map(|&share| share * factor))
    }

    fn shift(&mut self, value: &Shares, constant: &BigInt) -> Result<Shares, Failure> {
        let constant = self.player.add_constant(Share::default(), residue(constant));
        wiped(value.iter().map(|&share| share + constant))
    }

    fn multiply(&mut self, pairs: &[(&Shares, &Shares)]) -> Result<Vec<Shares>, Failure> {
        let left = pairs.iter().map(|pair| pair.0);
        let right = pairs.iter().map(|pair| pair.1);
        let products =
            Shares::from(self.player.multiply(&concatenated(left.clone()), &concatenated(right))?);
        let mut rest = products.iter().copied();
        left.map(|operand| wiped(rest.by_ref().take(operand.len()))).collect()
    }

    fn spread(&mut self, value: &Shares, rows: u64) -> Result<Shares, Failure> {
        Ok(vec![value[0]; rows as usize].into())
    }

    fn sum(&mut self, value: &Shares) -> Result<Shares, Failure> {
        wiped([value.iter().fold(Share::default(), |sum, &share| sum + share)])
    }

    fn test(&mut self, tests: &[(Test, &Shares, u64)]) -> Result<Vec<Shares>, Failure> {
        let of_kind = |kind| tests.iter().filter(move |test| test.0 == kind);
        let asked = |kind| {
            let bits = of_kind(kind).flat_map(|test| vec![width(test.2); test.1.len()]);
            (concatenated(of_kind(kind).map(|test| test.1)), bits.collect::<Vec<_>>())
        };
        let (values, bits) = asked(Test::Negative);
        let negative = Shares::from(self.player.is_negative_within(&values, &bits)?);
        let (values, bits) = asked(Test::Zero);
        let zero = Shares::from(self.player.is_zero_within(&values, &bits)?);
        let mut negative = negative.iter().copied();
        let mut zero = zero.iter().copied();
        let answer = |&(test, operand, _): &(Test, &Shares, u64)| {
            wiped(if test == Test::Zero { &mut zero } else { &mut negative }.take(operand.len()))
        };
        tests.iter().map(answer).collect()
    }

    fn gather(&mut self, value: &Shares, rows: Range<u64>) -> Result<Shares, Failure> {
        Ok(value[rows.start as usize..rows.end as usize].to_vec().into())
    }
}

/// Collects shares into a list that is wiped when it is dropped.
fn wiped(shares: impl IntoIterator<Item = Share>) -> Result<Shares, Failure> {
    Ok(Zeroizing::new(shares.into_iter().collect()))
}

fn concatenated<'a>(lists: impl Iterator<Item = &'a Shares>) -> Shares {
    lists.map(|list| &list[..]).collect::<Vec<_>>().concat().into()
}
