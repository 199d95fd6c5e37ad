//! Field elements between a participant and its own player.
//!
//! An input is the party's single values, and then its other inputs row by row. A reply is one
//! output after another. Both are cut into full records, and a last one that may be shorter.

use std::ops::RangeInclusive;

use hushmath_job::Plan;
use hushmath_job::circuit::{Input, Output};
use hushmath_member::Result;
use hushmath_spdz::{Field, InputRange};
use num_bigint::BigInt;
use num_integer::Integer;
use num_traits::ToPrimitive;
use zeroize::Zeroizing;

use super::Spdz;
use crate::refusals::other_values;

pub(super) const VALUE_BYTES: usize = size_of::<u128>();
pub(super) const RECORD_VALUES: usize = 1 << 16;

impl Spdz {
    /// A party's inputs to the circuit: the single values, and those over rows.
    pub(super) fn inputs_of(&self, party: usize) -> (Vec<usize>, Vec<usize>) {
        let inputs = self.plan.circuit().inputs();
        (0..inputs.len())
            .filter(|&index| inputs[index].party == party)
            .partition(|&index| inputs[index].shape.rows.is_none())
    }

    /// How many values a party's input of so many rows has.
    pub(super) fn input_values(&self, party: usize, rows: u64) -> u64 {
        let (singles, columns) = self.inputs_of(party);
        singles.len() as u64 + columns.len() as u64 * rows
    }

    /// The range of each value in record `index` of a party's input. A party computes these values
    /// from its columns, and the plan derives their ranges from the declared ones.
    pub(super) fn ranges_in_record(&self, party: usize, rows: u64, index: u64) -> Vec<InputRange> {
        let (singles, columns) = &self.ranges[party];
        let range = |position: u64| match position.checked_sub(singles.len() as u64) {
            Some(position) => columns[(position % columns.len() as u64) as usize],
            None => singles[position as usize],
        };
        let count = in_record(self.input_values(party, rows), index);
        (index * RECORD_VALUES as u64..).take(count).map(range).collect()
    }

    /// Refuses a record of a party's input that the other players would abort the job for.
    pub(super) fn check_values(
        &self,
        party: usize,
        rows: u64,
        index: u64,
        record: &[u8],
    ) -> Result<()> {
        let ranges = self.ranges_in_record(party, rows, index);
        let values = decode(record, ranges.len())?;
        let is_within =
            ranges.iter().zip(values.iter()).all(|(range, &value)| range.contains(value));
        is_within.then_some(()).ok_or_else(other_values)
    }

    /// How many bits a party's input of so many rows is shared as.
    pub(super) fn input_bits(&self, party: usize, rows: u64) -> u64 {
        let bits =
            |ranges: &[InputRange]| ranges.iter().map(|range| range.bits() as u64).sum::<u64>();
        let (singles, columns) = &self.ranges[party];
        bits(singles) + bits(columns) * rows
    }

    /// The outputs that a receiver gets, each with how many values it has.
    pub(super) fn outputs<'a>(
        &'a self,
        rows: &'a [u64],
    ) -> impl Iterator<Item = (&'a Output, u64)> {
        self.plan.circuit().values().iter().map(|output| (output, output.shape.count(rows)))
    }

    pub(super) fn output_values(&self, rows: &[u64]) -> u64 {
        self.outputs(rows).map(|(_, count)| count).sum()
    }
}

/// The ranges of a party's inputs: those of its single values, and of its values over rows.
pub(super) type Ranges = (Vec<InputRange>, Vec<InputRange>);

/// The ranges of each party.
pub(super) fn ranges(plan: &Plan) -> Vec<Ranges> {
    let mut parties = vec![Ranges::default(); plan.job().parties().len()];
    for input in plan.circuit().inputs() {
        let ((singles, columns), range) = (&mut parties[input.party], allowed(input));
        // A range that is wider than the field leaves no element out.
        let span = (range.end() - range.start()).to_u128().unwrap_or(u128::MAX);
        let ranges = if input.shape.rows.is_none() { singles } else { columns };
        ranges.push(InputRange::new(residue(range.start()), span));
    }
    parties
}

/// What a party may give as an input.
pub(super) fn allowed(input: &Input) -> RangeInclusive<BigInt> {
    input.constant.clone().map_or_else(|| input.range.clone(), |value| value.clone()..=value)
}

/// How many of `total` values record `index` has.
pub(super) fn in_record(total: u64, index: u64) -> usize {
    total.saturating_sub(index * RECORD_VALUES as u64).min(RECORD_VALUES as u64) as usize
}

pub(super) fn residue(value: &BigInt) -> Field {
    match value.to_i128() {
        Some(small) => Field::from_i128(small),
        None => Field::new(value.mod_floor(&Field::MODULUS.into()).to_u128().unwrap_or_default()),
    }
}

pub(super) fn encode(values: &[Field]) -> Vec<u8> {
    values.iter().flat_map(|value| value.to_u128().to_le_bytes()).collect()
}

pub(super) fn decode(record: &[u8], count: usize) -> Result<Zeroizing<Vec<Field>>> {
    let numbers = || record.as_chunks().0.iter().map(|bytes| u128::from_le_bytes(*bytes));
    if record.len() != count * VALUE_BYTES || numbers().any(|number| number >= Field::MODULUS) {
        return Err(other_values());
    }
    Ok(Zeroizing::new(numbers().map(Field::new).collect()))
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use hushmath_job::Job;

    use super::*;

    #[test]
    fn a_party_cannot_move_the_rank_of_a_median() {
        let party = "{ min_rows = 3, max_rows = 3, columns.x = { min = 0, max = 100000 } }";
        let text = format!(
            "name = 't'\nprotocol = 'spdz'\nreceivers = ['a']\nparties.a = {party}\n\
             parties.b = {party}\noutputs.y = 'median(all.x)'"
        );
        let plan = Plan::new(Job::parse("job.toml", &text).unwrap()).unwrap();
        let (singles, _) = &ranges(&plan)[0];
        assert_eq!(singles.iter().map(|range| range.bits()).collect::<Vec<_>>(), [0]);
    }

    #[test]
    fn each_value_of_an_input_is_held_to_its_own_range_across_records() {
        let text = "name = 't'\nprotocol = 'spdz'\nreceivers = ['a']\nalign = 'position'\n\
            parties.a = { max_rows = 40000, columns = { x = { min = -3, max = 4 }, \
            y = { min = 10, max = 12 } } }\n\
            parties.b = { max_rows = 40000, columns = { x = { min = 0, max = 9 } } }\n\
            outputs = { p = 'dot(a.x, b.x)', q = 'dot(a.y, b.x)', r = 'sum(a.x) * sum(b.x)' }\n";
        let plan = Plan::new(Job::parse("job.toml", text).unwrap()).unwrap();
        let spdz = Spdz::new(Arc::new(plan)).unwrap();
        let (singles, columns) = spdz.inputs_of(0);
        assert_eq!((singles.len(), columns.len()), (1, 2));
        let inputs = singles.iter().chain(columns.iter().cycle().take(80_000));
        let ranges: Vec<_> = inputs.map(|&i| &spdz.plan.circuit().inputs()[i].range).collect();

        for (index, ranges) in (0..).zip(ranges.chunks(RECORD_VALUES)) {
            let check = |values: &[Field]| spdz.check_values(0, 40_000, index, &encode(values));
            let least = ranges.iter().map(|range| residue(range.start())).collect::<Vec<_>>();
            let most = ranges.iter().map(|range| residue(range.end())).collect::<Vec<_>>();
            for (values, step) in [(least, -Field::ONE), (most, Field::ONE)] {
                check(&values).unwrap();
                for place in [0, 1, 2, values.len() - 1] {
                    let mut beyond = values.clone();
                    beyond[place] += step;
                    assert!(check(&beyond).is_err(), "record {index}, value {place}");
                }
            }
        }
    }
}
